//! Commands for registers and raw memory.

use hsxdbg::{Cell, ErrorCode, Format, Pid, Register, Result};
use serde_json::Map;

use super::{Command, Completes, data, listing};
use crate::args::{Args, bytes_of, inside_quotes, invalid, split_count};
use crate::context::Context;
use crate::report::{Report, Tone};
use crate::views;

const DUMPED_BYTES: usize = 64;
const BYTES_PER_ROW: usize = 16;

pub const COMMANDS: &[Command] = &[
    Command::new(&["regs", "registers", "reg"], "[NAME [VALUE]]", registers)
        .help("Show the selected frame's registers, or show or set one.")
        .completing(Completes::Expressions),
    Command::new(&["mem", "memory"], "ADDRESS [LENGTH] | write ADDRESS BYTES | regions", memory)
        .help("Dump or write data memory, or list its regions. BYTES is hex digits or text in quotes.")
        .completing(Completes::Expressions),
    Command::new(&["x"], "[/COUNT FORMAT SIZE] ADDRESS", examine)
        .help("Examine memory, as in x/4xw $sp. SIZE is b, h, w or g for 1, 2, 4 or 8 bytes; the format i shows code.")
        .completing(Completes::Expressions),
];

fn register_row(register: &Register) -> (Tone, [String; 4]) {
    let (hex, decimal) = match register.value {
        Some(value) => (format!("{value:#010x}"), (value as i32).to_string()),
        None => ("<not kept>".to_owned(), String::new()),
    };
    (
        Tone::Plain,
        [register.name.clone(), hex, decimal, register.meaning.clone().unwrap_or_default()],
    )
}

pub(super) fn describe_registers(registers: &[Register]) -> Report {
    let values: Map<_, _> =
        registers.iter().map(|register| (register.name.clone(), register.value.into())).collect();
    Report::default().with("registers", values).table(None, registers.iter().map(register_row))
}

fn registers(cx: &mut Context, mut args: Args) -> Result<Report> {
    let frame = cx.session.frame()?.handle;
    let mut registers = cx.client.registers(frame)?;
    let Some(name) = args.next_word() else { return Ok(describe_registers(&registers)) };
    let name = match name.trim_start_matches('$').to_lowercase().as_str() {
        "fp" => "r7".to_owned(),
        "psw" => "flags".to_owned(),
        other => other.to_owned(),
    };
    registers.retain(|register| register.name == name);
    if registers.is_empty() {
        return Err(ErrorCode::NotFound.because(format!(
            "there is no register '{name}'; there are r0 to r15, pc, sp and flags"
        )));
    }
    args.eat("=");
    match args.rest() {
        Ok(value) => Ok(data::describe(&cx.client.assign(
            frame,
            &format!("${name}"),
            value,
            Format::Natural,
        )?)),
        Err(_) => Ok(describe_registers(&registers)),
    }
}

fn memory(cx: &mut Context, mut args: Args) -> Result<Report> {
    let pid = cx.pid()?;
    if args.eat("regions") {
        args.finish()?;
        let regions = cx.client.regions(pid)?;
        let rows = regions.iter().map(|region| {
            (
                Tone::Plain,
                [
                    region.name.clone(),
                    format!("{:#06x}", region.start),
                    format!("{:#06x}", region.end),
                    (region.end - region.start).to_string(),
                ],
            )
        });
        return Ok(Report::default()
            .with("regions", &regions)
            .table(Some(["Region", "Start", "End", "Bytes"]), rows));
    }
    let is_write = args.eat("write");
    args.eat("read");
    let address = cx.address(args.word()?)?;
    let length = if is_write {
        let bytes = parse_bytes(args.rest()?)?;
        cx.client.write_memory(pid, address, &bytes)?;
        bytes.len()
    } else {
        args.final_count(DUMPED_BYTES)?
    };

    let bytes = cx.client.read_memory(pid, address, length)?;
    Ok(views::inspection::dump(address, &bytes)
        .with("address", address)
        .with("data", hex::encode(&bytes)))
}

/// Text in quotes, or pairs of hex digits.
pub fn parse_bytes(text: &str) -> Result<Vec<u8>> {
    if inside_quotes(text).is_some() {
        return bytes_of(text);
    }
    let digits: String = text.split_whitespace().collect();
    hex::decode(digits)
        .map_err(|_| invalid(format!("'{text}' is neither pairs of hex digits nor text in quotes")))
}

fn examine(cx: &mut Context, mut args: Args) -> Result<Report> {
    let (pid, address) = (cx.pid()?, cx.address(args.rest()?)?);
    examine_at(cx, args.modifier, pid, address, |cx, count| {
        listing::describe_code(cx, &cx.client.disassemble(pid, address, 0, count)?, false)
    })
}

/// `code` shows a number of instructions, for the format `i`.
pub fn examine_at(
    cx: &Context,
    modifier: &str,
    pid: Pid,
    address: u32,
    code: impl FnOnce(&Context, usize) -> Result<Report>,
) -> Result<Report> {
    let (count, letters) = split_count(modifier, 1)?;
    let (mut format, mut width) = (Some(Format::Hex), None);
    for letter in letters.chars() {
        match (letter, "bhwg".find(letter)) {
            (_, Some(power)) => width = Some(1 << power),
            ('i', _) => format = None,
            _ => {
                format = Some(
                    Format::from_letter(letter)
                        .ok_or_else(|| invalid(format!("unknown format or size '{letter}'")))?,
                )
            }
        }
    }
    let Some(format) = format else { return code(cx, count) };
    let width = width.unwrap_or(match format {
        Format::Character => 1,
        Format::Half => 2,
        _ => 4,
    });
    let cells = cx.client.examine(pid, address, count, width, format)?;
    let per_row = if matches!(format, Format::String | Format::Address) {
        1
    } else {
        (BYTES_PER_ROW / width).min(8)
    };
    let column =
        cells.iter().map(|cell| cell.value.len()).max().filter(|_| per_row > 1).unwrap_or(0);
    let row = |row: &[Cell]| {
        let values: Vec<String> =
            row.iter().map(|cell| format!("{:>column$}", cell.value)).collect();
        (Tone::Plain, format!("{:#06x}  {}", row[0].address, values.join("  ")))
    };
    let values: Vec<&String> = cells.iter().map(|cell| &cell.value).collect();
    Ok(Report::default()
        .with("address", address)
        .with("values", values)
        .lines(cells.chunks(per_row).map(row)))
}
