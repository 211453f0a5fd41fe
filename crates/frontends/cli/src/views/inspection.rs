//! Registers, memory, stacks, code, symbols, watches and traces.

use hsx_debuggee::code::{effects, flag_letters};
use hsxdbg::v1::*;

use super::{address, counted, listed, or_dash, row};
use crate::report::{Report, Tone};

const BYTES_PER_ROW: usize = 16;

pub fn registers(registers: &Registers) -> Report {
    let Registers { pc, sp, flags, steps, regs, .. } = registers;
    let rows = (0..4).map(|first| {
        let cell = |column: usize| {
            format!("{:<3} {:#010x}", format!("r{}", 4 * first + column), regs[4 * first + column])
        };
        (Tone::Plain, [0, 1, 2, 3].map(cell))
    });
    Report::default()
        .line(format!(
            "pc {}  sp {}  flags {}  steps {steps}",
            address(*pc),
            address(*sp),
            flag_letters(*flags)
        ))
        .table(None, rows)
}

pub fn dump(start: u32, bytes: &[u8]) -> Report {
    let rows =
        (start..).step_by(BYTES_PER_ROW).zip(bytes.chunks(BYTES_PER_ROW)).map(|(start, bytes)| {
            let digits: Vec<String> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            let text = bytes
                .iter()
                .map(|&byte| if (b' '..=b'~').contains(&byte) { char::from(byte) } else { '.' });
            (Tone::Plain, [address(start), digits.join(" "), text.collect()])
        });
    Report::default().table(None, rows)
}

pub fn regions(map: &MemoryMap) -> Report {
    let rows = map.regions.iter().map(|it| {
        row([&it.name, &address(it.start), &address(it.end), &it.length, &it.permissions])
    });
    Report::default().table(Some(["Region", "Start", "End", "Bytes", "Access"]), rows)
}

/// `bump+12`
pub fn symbol(symbol: &Symbol) -> String {
    symbol
        .offset
        .filter(|&offset| offset > 0)
        .map_or(symbol.name.clone(), |offset| format!("{}+{offset}", symbol.name))
}

/// `counter.c:20`
pub fn line(line: &Line) -> String {
    format!("{}:{}", or_dash(line.file.as_ref()), or_dash(line.line))
}

pub fn frames<'a>(frames: impl IntoIterator<Item = &'a StackFrame>) -> Report {
    let rows = frames.into_iter().map(|frame| {
        let (function, source) =
            (or_dash(frame.symbol.as_ref().map(symbol)), or_dash(frame.line.as_ref().map(line)));
        row([
            &format!("#{}", frame.index),
            &address(frame.pc),
            &function,
            &source,
            &address(frame.sp),
            &address(frame.fp),
        ])
    });
    Report::default().table(Some(["", "PC", "Function", "Line", "SP", "FP"]), rows)
}

pub fn stack(stack: &Stack) -> Report {
    let note = match &stack.errors[..] {
        [only] if only == "frame_limit_reached" => "More frames follow.".to_owned(),
        errors => format!("Cut short: {}.", listed(errors)),
    };
    frames(&stack.frames).lines(stack.truncated.then_some((Tone::Aside, note)))
}

/// `source` gives the text of a line, where it is to stand between the instructions.
pub fn disassembly(
    code: &Disassembly,
    pc: u32,
    mut source: impl FnMut(&Line) -> Option<String>,
) -> Report {
    let (mut lines, mut shown) = (Vec::new(), None);
    for it in &code.instructions {
        lines.extend(it.label.as_ref().map(|label| (Tone::Heading, format!("{label}:"))));
        let new_line = it.line.as_ref().filter(|at| shown.replace(line(at)) != shown);
        lines.extend(
            new_line
                .and_then(|at| Some((Tone::Aside, format!("{:>5}  {}", at.line?, source(at)?)))),
        );
        let notes = listed(it.target_symbol.iter().map(symbol).chain(it.line.iter().map(line)));
        let (tone, mark) = if it.pc == pc { (Tone::Current, "=>") } else { (Tone::Plain, "  ") };
        let (text, semicolon) =
            (format!("{} {}", it.mnemonic, it.operands), if notes.is_empty() { "" } else { "; " });
        lines.push((
            tone,
            format!(" {mark} {}  {:08x}  {text:<22}{semicolon}{notes}", address(it.pc), it.word)
                .trim_end()
                .into(),
        ));
    }
    Report::default()
        .lines(lines)
        .or_line(&format!("There is no code at {}.", address(code.address)))
}

pub fn symbols<'a>(symbols: impl IntoIterator<Item = &'a Symbol>) -> Report {
    let rows = symbols.into_iter().map(|it| {
        let place = it.file.as_ref().map(|file| format!("{file}:{}", or_dash(it.line)));
        row([&address(it.address), &it.size, &it.r#type, &symbol(it), &or_dash(place)])
    });
    Report::default()
        .table(Some(["Address", "Size", "Type", "Name", "Line"]), rows)
        .or_line("No symbols.")
}

pub fn breakpoints(pid: hsxdbg::Pid, addresses: &[u32]) -> Report {
    Report::default().line(match addresses {
        [] => format!("Task {pid} has no breakpoints."),
        [only] => format!("Task {pid} has a breakpoint at {}.", address(*only)),
        _ => format!(
            "Task {pid} has breakpoints at {}.",
            listed(addresses.iter().copied().map(address))
        ),
    })
}

pub fn watches(watches: &[Watch]) -> Report {
    let rows = watches.iter().map(|it| {
        let number = (it.value.0.len() <= 8).then(|| {
            it.value.0.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
        });
        let place = listed(it.address.map(address).iter().chain(&it.location));
        row([&it.id, &it.expr, &it.r#type, &place, &hex::encode(&it.value.0), &or_dash(number)])
    });
    Report::default()
        .table(Some(["Id", "Expression", "Type", "Where", "Bytes", "Value"]), rows)
        .or_line("No watches.")
}

/// `instruction` gives a record's instruction as text, if that is known.
pub fn trace(trace: &Trace, instruction: impl Fn(&TraceRecord) -> Option<String>) -> Report {
    let rows = trace.records.iter().map(|record| {
        let (word, flags) =
            (format!("{:08x}", record.opcode), or_dash(record.flags.map(flag_letters)));
        row([
            &record.seq,
            &or_dash(record.steps),
            &address(record.pc),
            &word,
            &or_dash(instruction(record)),
            &flags,
            &effects(record),
        ])
    });
    let summary = format!(
        "{} of {}, with room for {}.",
        trace.returned,
        counted(trace.count as u64, "record"),
        trace.capacity
    );
    Report::default()
        .table(Some(["Seq", "Step", "PC", "Word", "Instruction", "Flags", "Changes"]), rows)
        .lines([(Tone::Aside, summary)])
}
