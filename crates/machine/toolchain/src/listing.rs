//! The disassembly of a whole image, written as assembly that builds the same image again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::{self, Write};

use hsx_image::isa::{self, Instruction, Opcode};
use hsx_image::symbols::SymbolFile;
use hsx_image::{DATA_BASE, Image};
use hsx_support::text;

const BYTES_PER_ROW: usize = 8;

/// Names by address. Code and data are separate spaces, so each has its own.
#[derive(Default)]
struct Labels {
    code: BTreeMap<u32, String>,
    data: BTreeMap<u32, String>,
}

impl Labels {
    fn new(image: &Image, symbols: Option<&SymbolFile>, starts: &[u32]) -> Self {
        let mut labels = Self::default();
        let mut taken = HashSet::new();
        let mut add = |space: &mut BTreeMap<u32, String>, address: u32, name: &str| {
            space.entry(address).or_insert_with(|| {
                // Objects may each have a private label of the same name.
                let is_usable = crate::asm::is_name(name) && taken.insert(name.to_owned());
                if is_usable { name.to_owned() } else { format!(".L{}_{address:04x}", taken.len()) }
            });
        };
        let is_start = |address: &u32| starts.binary_search(address).is_ok();
        let data = DATA_BASE..DATA_BASE + image.data.len() as u32;

        if let Some(SymbolFile { symbols, .. }) = symbols {
            for variable in symbols.variables.iter().filter(|v| data.contains(&v.address)) {
                add(&mut labels.data, variable.address, &variable.name);
            }
            let functions = symbols.functions.iter().map(|f| (f.address, f.name.as_str()));
            let private = symbols.code_labels.iter().map(|l| (l.address, l.name.as_str()));
            let exported = symbols.exports().filter(|(at, _)| !labels.data.contains_key(at));
            for (address, name) in
                functions.chain(private).chain(exported).filter(|(at, _)| is_start(at))
            {
                add(&mut labels.code, address, name);
            }
        }
        let targets =
            starts.iter().filter_map(|&pc| Instruction::fetch(&image.code, pc).ok()?.target(pc));
        for target in targets.filter(is_start) {
            add(&mut labels.code, target, &format!("L{target:04x}"));
        }
        labels
    }
}

pub fn listing(image: &Image, symbols: Option<&SymbolFile>) -> String {
    let mut out = String::new();
    write_listing(&mut out, image, symbols).expect("a string takes any text");
    text::printable(&out).into_owned()
}

fn write_listing(out: &mut String, image: &Image, symbols: Option<&SymbolFile>) -> fmt::Result {
    let starts: Vec<u32> = isa::boundaries(&image.code, 0).collect();
    let labels = Labels::new(image, symbols, &starts);
    let (name, format) = (image.app_name.escape_debug(), image.format as u8);
    let (code_bytes, data_bytes) = (image.code.len(), image.data.len());
    writeln!(
        out,
        "; app \"{name}\", format {format}, {code_bytes} bytes of code, {data_bytes} of data"
    )?;
    let metadata = &image.metadata;
    metadata.values.iter().try_for_each(|value| writeln!(out, ".value {}", value.to_json()))?;
    metadata.commands.iter().try_for_each(|command| writeln!(out, ".cmd {}", command.to_json()))?;
    metadata
        .mailboxes
        .iter()
        .try_for_each(|mailbox| writeln!(out, ".mailbox {}", mailbox.to_json()))?;
    writeln!(out, ".entry {:#06x}\n.text", image.entry)?;
    write_code(out, &image.code, &starts, &labels, symbols)?;
    write_data(out, &image.data, &labels)
}

fn write_code(
    out: &mut String,
    code: &[u8],
    starts: &[u32],
    labels: &Labels,
    symbols: Option<&SymbolFile>,
) -> fmt::Result {
    let records = symbols.iter().flat_map(|symbols| &symbols.instructions);
    let lines: HashMap<u32, (&str, u32)> =
        records.filter_map(|r| Some((r.pc, (r.file.as_deref()?, r.line?)))).collect();
    let is_padding = |pc: u32| isa::word_at(code, pc) == Some(0);
    let mut shown_line = None;

    for &pc in starts {
        if let Some(label) = labels.code.get(&pc) {
            writeln!(out, "{label}:")?;
        }
        let word = isa::word_at(code, pc).unwrap_or(0);
        let Ok(instruction) = Instruction::fetch(code, pc) else {
            if !is_padding(pc) {
                writeln!(
                    out,
                    "    {:<28}; {pc:04x}  {word:08x}  no instruction",
                    format!(".org {:#06x}", pc + 4)
                )?;
            } else if !is_padding(pc + 4) || labels.code.contains_key(&(pc + 4)) {
                writeln!(out, "    .org {:#06x}", pc + 4)?;
            }
            continue;
        };
        let target = instruction.target(pc).and_then(|target| labels.code.get(&target));
        // A label cannot express a CALL that wraps around the address space.
        let wraps = instruction.opcode == Opcode::Call
            && u16::try_from(i64::from(pc) + 4 * i64::from(instruction.imm())).is_err();
        let text = match target.filter(|_| !wraps) {
            Some(label) => format!("{} {label}", instruction.opcode.mnemonic()),
            None => instruction.to_string(),
        };
        write!(out, "    {text:<28}; {pc:04x}  {word:08x}")?;
        let note = match instruction.opcode {
            Opcode::Svc => isa::service_name(instruction.field),
            Opcode::Ldi32 => labels.data.get(&instruction.literal).map(String::as_str),
            _ => None,
        };
        if let Some(&(file, line)) =
            lines.get(&pc).filter(|&line| shown_line.replace(line) != Some(line))
        {
            write!(out, "  {}:{line}", file.escape_debug())?;
        }
        note.map_or(Ok(()), |note| write!(out, "  ({note})"))?;
        writeln!(out)?;
    }
    Ok(())
}

fn write_data(out: &mut String, data: &[u8], labels: &Labels) -> fmt::Result {
    if !data.is_empty() {
        writeln!(out, ".data")?;
    }
    let mut offset = 0;
    while offset < data.len() {
        let address = DATA_BASE + offset as u32;
        if let Some(label) = labels.data.get(&address) {
            writeln!(out, "{label}:")?;
        }
        let next_label = labels.data.range(address + 1..).next();
        let rest =
            &data[offset..next_label.map_or(data.len(), |(at, _)| (at - DATA_BASE) as usize)];
        let zeros = rest.iter().take_while(|&&byte| byte == 0).count();
        if zeros >= BYTES_PER_ROW.min(rest.len()) {
            writeln!(out, "    {:<53}; {address:04x}", format!(".zero {zeros}"))?;
            offset += zeros;
            continue;
        }
        let row = &rest[..rest.len().min(BYTES_PER_ROW)];
        let numbers: Vec<String> = row.iter().map(|byte| format!("{byte:#04x}")).collect();
        let shown = |&byte: &u8| if (b' '..=b'~').contains(&byte) { char::from(byte) } else { '.' };
        let characters: String = row.iter().map(shown).collect();
        writeln!(out, "    .byte {:<47}; {address:04x}  {characters}", numbers.join(", "))?;
        offset += row.len();
    }
    Ok(())
}
