//! Stacks, registers, memory, code and symbols.

use hsxdbg::{ErrorCode, Page, Pid, Result, v1};

use super::Form;
use crate::args::{Args, invalid, number};
use crate::commands::{self, examine_at};
use crate::context::Context;
use crate::report::Report;
use crate::shell::inspecting::address_named;
use crate::shell::words::Words;
use crate::views::inspection as view;

const DEFAULT_FRAMES: i64 = 32;
const DEFAULT_COUNT: usize = 16;

pub const FORMS: &[Form] = &[
    Form {
        command: "bt",
        usages: &["bt PID [--frames N]", "stack bt|info PID", "stack frame|up|down PID ..."],
        help: "Show a task's calls, or its selected frame.",
        run: stack,
    },
    Form {
        command: "frame",
        usages: &["frame PID NUMBER"],
        help: "Select a frame.",
        run: |cx, _, words| select(cx, "frame", words),
    },
    Form {
        command: "up",
        usages: &["up PID [--count N]"],
        help: "Select a caller's frame.",
        run: |cx, _, words| select(cx, "up", words),
    },
    Form {
        command: "down",
        usages: &["down PID [--count N]"],
        help: "Select a callee's frame.",
        run: |cx, _, words| select(cx, "down", words),
    },
    Form {
        command: "regs",
        usages: &["regs PID [NAME [VALUE]]"],
        help: "Show a task's registers, or show or set one.",
        run: registers,
    },
    Form {
        command: "mem",
        usages: &[
            "mem regions PID",
            "mem read PID ADDRESS [--count ITEMS] [--format x|d|i|s] [--width N]",
            "mem dump PID START END",
            "mem write PID ADDRESS HEX",
        ],
        help: "List regions, or read or write data memory.",
        run: memory,
    },
    Form {
        command: "x",
        usages: &["x[/COUNT FORMAT SIZE] PID ADDRESS"],
        help: "Examine memory.",
        run: examine,
    },
    Form {
        command: "disasm",
        usages: &["disasm PID [ADDRESS|SYMBOL] [--count N] [--source]"],
        help: "Show machine code.",
        run: disassemble,
    },
    Form {
        command: "symbols",
        usages: &["symbols [FILE|PID]"],
        help: "Name a .sym file for the tasks of later commands, or list a task's symbols.",
        run: symbols,
    },
];

fn stack(cx: &mut Context, _: &str, mut words: Words) -> Result<Report> {
    if let Some(op) =
        words.choice(&["bt|backtrace", "frame", "up", "down", "info"]).filter(|op| *op != "bt")
    {
        return select(cx, op, words);
    }
    let (frames, pid) = (words.number_option(&["--frames"], "a number of frames")?, words.pid()?);
    let max =
        Some(frames.or(words.optional_number("a number of frames")?).unwrap_or(DEFAULT_FRAMES));
    cx.use_chosen_symbols(pid)?;
    let stack = cx.remote()?.request(words.end(v1::Unwind { pid, max })?)?.stack;
    Ok(Report::of(&stack).with("stack", &stack).and(view::stack(&stack)))
}

fn select(cx: &mut Context, op: &str, mut words: Words) -> Result<Report> {
    let (count, pid) = (words.number_option(&["--count"], "a count")?, words.pid()?);
    let (given, from) =
        (count.or(words.optional_number::<usize>("a number")?), cx.session.frame_of(pid));
    let frames = cx.remote()?.request(words.end(v1::Unwind { pid, max: Some(64) })?)?.stack.frames;
    let outermost = frames.len().saturating_sub(1);
    let index = match op {
        "up" => from.saturating_add(given.unwrap_or(1)).min(outermost),
        "down" => from.saturating_sub(given.unwrap_or(1)),
        _ => given.unwrap_or(from.min(outermost)),
    };
    let frame = frames.get(index).ok_or_else(|| {
        ErrorCode::NotFound
            .because(format!("there is no frame {index}; the outermost is {outermost}"))
    })?;
    cx.session.selected_frames.insert(pid, index);
    Ok(view::frames([frame]).with("frame", frame))
}

fn registers(cx: &mut Context, _: &str, mut words: Words) -> Result<Report> {
    let (pid, name, remote) = (words.pid()?, words.optional(), cx.remote()?);
    let value = words.optional_number("a number")?;
    let (reg, value) = match words.end((name, value))? {
        (Some(reg), Some(value)) => {
            (reg.clone(), remote.request(v1::SetRegister { pid, reg, value })?.value)
        }
        (Some(reg), None) => (reg.clone(), remote.request(v1::GetRegister { pid, reg })?.value),
        (None, _) => {
            let registers = remote.request(v1::DumpRegisters { pid })?.registers;
            return Ok(view::registers(&registers).with("registers", registers));
        }
    };
    Ok(Report::default()
        .with("name", &reg)
        .with("value", value.to_string())
        .line(format!("{reg} = {value:#010x}")))
}

fn address(cx: &mut Context, pid: Pid, words: &mut Words) -> Result<u32> {
    cx.use_chosen_symbols(pid)?;
    address_named(&cx.remote()?, pid, &words.word()?)
}

fn memory(cx: &mut Context, _: &str, mut words: Words) -> Result<Report> {
    let op = words.choice(&["regions", "read", "dump", "write"]);
    let (count, format) =
        (words.number_option(&["--count"], "a count")?, words.option(&["--format"])?);
    let (width, pid, remote) = (
        words.number_option::<usize>(&["--width"], "a width")?.unwrap_or(4),
        words.pid()?,
        cx.remote()?,
    );
    if op == Some("regions") {
        let map = remote.request(words.end(v1::ListRegions { pid })?)?.memory;
        return Ok(view::regions(&map).with("regions", &map.regions).with("memory", map));
    }
    let addr = address(cx, pid, &mut words)?;
    let length = match op {
        Some("dump") => number::<u32>(&words.word()?, "an address")?
            .checked_sub(addr)
            .ok_or_else(|| invalid("the end lies before the start"))?
            as usize,
        Some("write") => {
            let data = hsxdbg::Bytes(words.hex_bytes()?);
            let length = data.0.len();
            remote.request(v1::Poke { pid, addr, data }).map(|_| length)?
        }
        Some(_) => count.unwrap_or(DEFAULT_COUNT).saturating_mul(width),
        None => words.optional_number("a number of bytes")?.unwrap_or(DEFAULT_COUNT),
    };
    let data = remote.request(words.end(v1::Peek { pid, addr, length: Some(length) })?)?.data;
    let report = Report::default().with("pid", pid).with("address", addr).with("data", &data);
    let Some(format) = (op == Some("read")).then(|| format.unwrap_or("x".into())) else {
        return Ok(report.and(view::dump(addr, &data.0)));
    };
    let size =
        [(1, 'b'), (2, 'h'), (4, 'w'), (8, 'g')].into_iter().find(|(bytes, _)| *bytes == width);
    let (_, size) = size.ok_or_else(|| invalid("an item is 1, 2, 4 or 8 bytes wide"))?;
    let count = if format == "s" { 1 } else { length / width };
    Ok(examined(cx, &format!("{count}{format}{size}"), pid, addr)?.and(report))
}

fn examine(cx: &mut Context, modifier: &str, mut words: Words) -> Result<Report> {
    let pid = words.pid()?;
    let at = address(cx, pid, &mut words).and_then(|at| words.end(at))?;
    examined(cx, modifier, pid, at)
}

fn examined(cx: &mut Context, modifier: &str, pid: Pid, at: u32) -> Result<Report> {
    examine_at(cx, modifier, pid, at, |cx, count| code(cx, pid, Some(at), count, false))
}

fn disassemble(cx: &mut Context, _: &str, mut words: Words) -> Result<Report> {
    let (count, with_source, pid) =
        (words.number_option(&["--count"], "a count")?, words.flag(&["--source"]), words.pid()?);
    cx.use_chosen_symbols(pid)?;
    let at = (words.len() > 0).then(|| address(cx, pid, &mut words)).transpose()?;
    let count = count.or(words.optional_number("a count")?).unwrap_or(DEFAULT_COUNT);
    code(cx, pid, at, words.end(count)?, with_source)
}

fn code(
    cx: &Context,
    pid: Pid,
    addr: Option<u32>,
    count: usize,
    with_source: bool,
) -> Result<Report> {
    let remote = cx.remote()?;
    let code = remote
        .request(v1::Disassemble { pid, addr, count: Some(count as i64), ..Default::default() })?
        .disasm;
    let source = |at: &v1::Line| {
        let page =
            Page { start: (at.line.filter(|_| with_source)? as usize).checked_sub(1)?, count: 1 };
        cx.client.source(pid, at.file.as_ref()?, page).ok()?.lines.pop()
    };
    Ok(view::disassembly(&code, remote.request(v1::DumpRegisters { pid })?.registers.pc, source)
        .with("instructions", &code.instructions)
        .with("disasm", code))
}

fn symbols(cx: &mut Context, _: &str, mut words: Words) -> Result<Report> {
    let word = words.optional();
    if let Some(pid) = words.end(word.as_ref())?.and_then(|word| number(word, "a pid").ok()) {
        return cx.with_task(pid, false, |cx| commands::list_symbols(cx, Args::new("", "", "")));
    }
    if let Some(path) = word {
        hsx_support::files::read(path.as_ref())
            .map_err(|why| ErrorCode::LoadFailed.because(why))?;
        (cx.session.chosen_symbols, cx.session.given_symbols) = (Some(path.into()), Vec::new());
    }
    let path = cx.session.chosen_symbols.as_ref().map(|path| path.to_string_lossy());
    let text =
        path.as_ref().map_or("Each task has the symbols that it was loaded with.".into(), |path| {
            format!("The tasks of later commands get their symbols from {path}.")
        });
    Ok(Report::default().with("path", path).line(text))
}
