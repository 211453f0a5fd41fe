//! Registers, memory, stacks, code and symbols.

use hsx_support::text;
use hsxdbg::{Bytes, ErrorCode, Pid, Remote, Result, v1};

use super::loading::symbol_file;
use super::{Call, Command, Offers, Words};
use crate::args::invalid;
use crate::report::{Report, Tone};
use crate::views::{address, counted, inspection as view};

pub(super) const COMMANDS: &[Command] = &[
    Command::new(&["dumpregs", "regs"], &["PID"], |call, mut words| {
        let pid = words.pid()?;
        Ok(view::registers(&call.ask(words.end(v1::DumpRegisters { pid })?)?.registers))
    })
    .help("Show a task's registers."),
    Command::new(&["setreg"], &["PID REGISTER VALUE"], set_register)
        .help("Set a register: r0 to r15, pc, sp or flags."),
    Command::new(&["peek"], &["PID ADDRESS [LENGTH]"], peek)
        .help("Dump data memory. Here and elsewhere, an ADDRESS may be a symbol."),
    Command::new(&["poke"], &["PID ADDRESS HEX"], poke).help("Write bytes to data memory."),
    Command::new(&["memory"], &["regions PID"], regions)
        .help("List the regions of a task's memory."),
    Command::new(&["stack"], &["PID [FRAMES]"], stack)
        .help("Show a task's calls, innermost first."),
    Command::new(&["disasm"], &["PID [ADDRESS] [COUNT] [--mode on-demand|cached]"], disassemble)
        .help("Show instructions, from the pc or an address."),
    Command::new(
        &["sym"],
        &["info PID", "addr|line PID ADDRESS", "name PID NAME", "load PID FILE"],
        symbol,
    )
    .help("Say whether a task has symbols, look one up, or read them from a file.")
    .offering(Offers::PathsAfter(&["load"])),
    Command::new(
        &["symbols"],
        &["PID [--type functions|variables|all] [--offset N] [--limit N]"],
        symbols,
    )
    .help("List a task's symbols."),
];

/// A number, or the name of a symbol.
pub(crate) fn address_named(remote: &Remote, pid: Pid, word: &str) -> Result<u32> {
    if let Some(number) = text::integer(word) {
        return u16::try_from(number)
            .map(u32::from)
            .map_err(|_| invalid(format!("{word} is not an address from 0 to 0xffff")));
    }
    let found = remote.request(v1::SymbolByName { pid, name: word.into() })?.symbol;
    found.map(|symbol| symbol.address).ok_or_else(|| {
        ErrorCode::NotFound
            .because(format!("'{word}' is neither an address nor a symbol of task {pid}"))
    })
}

impl Call<'_> {
    pub(super) fn address(&mut self, pid: Pid, words: &mut Words) -> Result<u32> {
        let word = words.word()?;
        address_named(&self.remote()?, pid, &word)
    }
}

fn set_register(call: &mut Call, mut words: Words) -> Result<Report> {
    let (pid, reg, value) = (words.pid()?, words.word()?, words.number("a number")?);
    let set = call.ask(words.end(v1::SetRegister { pid, reg: reg.clone(), value })?)?;
    Ok(Report::default().line(format!("{reg} = {:#010x}", set.value)))
}

fn peek(call: &mut Call, mut words: Words) -> Result<Report> {
    let pid = words.pid()?;
    let (addr, length) = (call.address(pid, &mut words)?, words.optional_number("a length")?);
    Ok(view::dump(addr, &call.ask(words.end(v1::Peek { pid, addr, length })?)?.data.0))
}

fn poke(call: &mut Call, mut words: Words) -> Result<Report> {
    let pid = words.pid()?;
    let (addr, bytes) = (call.address(pid, &mut words)?, words.hex_bytes()?);
    let done = format!("Wrote {} at {}.", counted(bytes.len() as u64, "byte"), address(addr));
    call.ask(v1::Poke { pid, addr, data: Bytes(bytes) }).map(|_| Report::default().line(done))
}

fn regions(call: &mut Call, mut words: Words) -> Result<Report> {
    words.choice(&["regions|region|list"]);
    let pid = words.pid()?;
    Ok(view::regions(&call.ask(words.end(v1::ListRegions { pid })?)?.memory))
}

fn stack(call: &mut Call, mut words: Words) -> Result<Report> {
    let (pid, max) = (words.pid()?, words.optional_number("a number of frames")?);
    Ok(view::stack(&call.ask(words.end(v1::Unwind { pid, max })?)?.stack))
}

fn disassemble(call: &mut Call, mut words: Words) -> Result<Report> {
    let (mode, count, pid) =
        (words.option(&["--mode"])?, words.number_option(&["--count"], "a count")?, words.pid()?);
    let addr = (words.len() > 0).then(|| call.address(pid, &mut words)).transpose()?;
    let count = count.or(words.optional_number("a count")?);
    let code = call
        .ask(words.end(v1::Disassemble { pid, addr, count, mode, ..Default::default() })?)?
        .disasm;
    Ok(view::disassembly(&code, call.look_up(v1::DumpRegisters { pid })?.registers.pc, |_| None))
}

fn symbol(call: &mut Call, mut words: Words) -> Result<Report> {
    let (op, pid) =
        (words.choice(&["info", "addr|address", "line", "name|lookup", "load"]), words.pid()?);
    let missing = |what: String| ErrorCode::NotFound.because(format!("task {pid} has no {what}"));
    let status = match op {
        Some("name") => {
            let name = words.word()?;
            let found = call.ask(words.end(v1::SymbolByName { pid, name: name.clone() })?)?.symbol;
            return Ok(view::symbols([&found.ok_or_else(|| missing(format!("symbol '{name}'")))?]));
        }
        Some("addr") => {
            let at = call.address(pid, &mut words)?;
            let found = call.ask(words.end(v1::SymbolByAddress { pid, address: at })?)?.symbol;
            return Ok(view::symbols([
                &found.ok_or_else(|| missing(format!("symbol at or below {}", address(at))))?
            ]));
        }
        Some("line") => {
            let at = call.address(pid, &mut words)?;
            let found = call.ask(words.end(v1::LineByAddress { pid, address: at })?)?.line;
            let line = found.ok_or_else(|| missing(format!("line at or below {}", address(at))))?;
            return Ok(Report::default().line(format!(
                "{}, from {}",
                view::line(&line),
                address(line.address)
            )));
        }
        Some("load") => {
            let path = symbol_file(words.word()?);
            call.ask(words.end(v1::LoadSymbols { pid, path })?)?.symbols
        }
        _ => call.ask(words.end(v1::SymbolInfo { pid })?)?.symbols,
    };
    let (path, why) = (status.path.unwrap_or_default(), status.error);
    match status.count.filter(|_| status.loaded) {
        Some(count) => Ok(Report::default()
            .line(format!("Task {pid} has {} from {path}.", counted(count as u64, "symbol")))),
        None if op == Some("load") => Err(ErrorCode::LoadFailed.because(
            why.unwrap_or(format!("there is no file {path}")) + "; the task now has no symbols",
        )),
        None => Ok(Report::default()
            .line(format!("Task {pid} has no symbols."))
            .lines(why.map(|why| (Tone::Aside, why)))),
    }
}

fn symbols(call: &mut Call, mut words: Words) -> Result<Report> {
    let (r#type, offset) =
        (words.option(&["--type"])?, words.number_option(&["--offset"], "an offset")?);
    let limit = words.number_option(&["--limit"], "a limit")?;
    words.choice(&["list"]);
    let pid = words.pid()?;
    let list = call.ask(words.end(v1::ListSymbols { pid, r#type, offset, limit })?)?.symbols;
    let part = (list.symbols.len() < list.count)
        .then(|| (Tone::Aside, format!("{} of {}.", list.symbols.len(), list.count)));
    Ok(view::symbols(&list.symbols).lines(part))
}
