//! Commands that show source, machine code and symbols.

use hsxdbg::{Capability, ErrorCode, Instruction, Location, Page, Place, Result, SymbolKind};
use serde_json::json;

use super::{Command, Completes};
use crate::args::{Args, invalid, number, without_quotes};
use crate::context::Context;
use crate::describe::{instruction_line, source_line};
use crate::report::{Report, Tone};

const LISTED_LINES: u32 = 10;
const LISTED_INSTRUCTIONS: usize = 16;

pub const COMMANDS: &[Command] = &[
    Command::new(&["list", "l"], "[LOCATION] [, LAST]", list)
        .help("Show the source around a location. Without one it starts at the current line and then goes on.")
        .completing(Completes::Locations)
        .repeating(),
    Command::new(&["disasm", "disassemble", "disas"], "[LOCATION] [COUNT] [--source]", disassemble)
        .only_with(Capability::Machine)
        .help("Show machine code around the PC, or from a location. A bare number is an address. With --source the lines stand between.")
        .completing(Completes::Locations),
    Command::new(&["symbols", "sym"], "[FILE]", symbols)
        .help("List the program's symbols, or read them from a .sym file.")
        .completing(Completes::Paths),
];

fn file_of(place: &Place) -> Option<&String> {
    place.path.as_ref().or(place.file.as_ref())
}

/// The places of the enabled breakpoints that apply to the current task.
fn breakpoint_places(cx: &Context) -> Result<Vec<Place>> {
    let pid = cx.pid()?;
    let all = cx.client.breakpoints()?.into_iter();
    let active = all.filter(|breakpoint| {
        breakpoint.spec.enabled && breakpoint.spec.pid.is_none_or(|only| only == pid)
    });
    Ok(active.flat_map(|breakpoint| breakpoint.places).collect())
}

/// Asks the current task, and then the others, as a file or function may be in any program.
fn in_any_task<T>(cx: &Context, ask: impl Fn(hsxdbg::Pid) -> Result<T>) -> Result<T> {
    ask(cx.pid()?).or_else(|error| {
        cx.client
            .tasks()?
            .iter()
            .filter(|task| task.leader.is_none())
            .find_map(|task| ask(task.pid).ok())
            .ok_or(error)
    })
}

fn start_of(cx: &Context, pid: hsxdbg::Pid, location: &Location) -> Result<Place> {
    let first = cx.client.locate(pid, location.clone())?.into_iter().next();
    first.ok_or_else(|| ErrorCode::NotFound.because(format!("there is no code at {location}")))
}

pub fn file_and_line(cx: &Context, text: &str) -> Result<(String, u32)> {
    match cx.location(text)? {
        Location::Line { file, line } => Ok((file, line)),
        location => {
            let place = in_any_task(cx, |pid| start_of(cx, pid, &location));
            let is_file = || {
                in_any_task(cx, |pid| cx.client.source(pid, without_quotes(text), Page::first(0)))
                    .is_ok()
            };
            match place {
                Err(_) if is_file() => Ok((without_quotes(text).to_owned(), 1)),
                place => place.and_then(|place| {
                    let unknown = || {
                        ErrorCode::NotFound
                            .because(format!("{location} has no source line; try 'disasm {text}'"))
                    };
                    file_of(&place).cloned().zip(place.line).ok_or_else(unknown)
                }),
            }
        }
    }
}

fn list(cx: &mut Context, mut args: Args) -> Result<Report> {
    let around = |(file, line): (String, u32)| {
        (file, line.saturating_sub(LISTED_LINES / 2 - 1).max(1), LISTED_LINES)
    };
    let (file, first, count) = match (args.rest().ok(), cx.session.next_listed.clone()) {
        (None, Some((file, line))) => (file, line, LISTED_LINES),
        (None, None) => around(cx.source_place()?),
        (Some(text), _) => match text.rsplit_once(',') {
            Some((start, last)) => {
                let ((file, first), last) = (
                    file_and_line(cx, start.trim())?,
                    number::<u32>(last.trim(), "a line number")?,
                );
                let count = last
                    .checked_sub(first.max(1))
                    .ok_or_else(|| invalid("the last line comes before the first"))?;
                (file, first.max(1), count.saturating_add(1))
            }
            None => around(file_and_line(cx, text)?),
        },
    };
    let page = Page { start: (first as usize).saturating_sub(1), count: count as usize };
    let text = in_any_task(cx, |pid| cx.client.source(pid, &file, page))?;
    if text.lines.is_empty() {
        return Err(invalid(format!("{file} ends at line {}", text.total)));
    }

    let is_at = |place: &Place, line: u32| {
        place.line == Some(line)
            && file_of(place).is_some_and(|known| {
                std::path::Path::new(known).ends_with(file.trim_start_matches("./"))
            })
    };
    // A script that has ended has its sources, but no frames.
    let (here, breakpoints) =
        (cx.session.frame().map(|frame| frame.place).unwrap_or_default(), breakpoint_places(cx)?);
    let numbered = || (first..).zip(&text.lines);
    let lines = numbered().map(|(line, text)| {
        source_line(line, text, is_at(&here, line), breakpoints.iter().any(|at| is_at(at, line)))
    });
    let fields: Vec<_> =
        numbered().map(|(line, text)| json!({"line": line, "text": text})).collect();
    let report = Report::default().with("file", &file).with("lines", fields).lines(lines);
    cx.session.next_listed = Some((file, first + text.lines.len() as u32));
    Ok(report)
}

fn disassemble(cx: &mut Context, mut args: Args) -> Result<Report> {
    let (mut words, mut count, mut with_source) = (Vec::new(), None, false);
    while let Some(word) = args.next_word() {
        match word {
            "--source" => with_source = true,
            "--count" => count = Some(args.number("a count")?),
            _ if words.is_empty() => words.push(word),
            _ if count.is_none() => count = Some(number(word, "a count")?),
            _ => return Err(args.misused()),
        }
    }
    let (pid, here) = (cx.pid()?, cx.session.frame()?.place);
    let wanted = count.unwrap_or(LISTED_INSTRUCTIONS);
    let location = |word: &&str| {
        number(word, "an address").map(Location::Address).or_else(|_| cx.location(word))
    };
    let instructions = match words.first().map(location).transpose()? {
        None => cx.client.disassemble(pid, here.address.unwrap_or(0), wanted / 3, wanted)?,
        Some(Location::Address(address)) => cx.client.disassemble(pid, address, 0, wanted)?,
        Some(location) => {
            let start = start_of(cx, pid, &location)?;
            let is_whole_function = count.is_none()
                && start
                    .function
                    .as_ref()
                    .is_some_and(|name| location == Location::Symbol(name.clone()));
            let mut found = cx.client.disassemble(
                pid,
                start.address.unwrap_or(0),
                0,
                if is_whole_function { Page::MAX_COUNT } else { wanted },
            )?;
            let length = found
                .iter()
                .take_while(|next| !is_whole_function || next.place.function == start.function)
                .count();
            found.truncate(length);
            found
        }
    };
    describe_code(cx, &instructions, with_source)
}

pub(super) fn describe_code(
    cx: &Context,
    instructions: &[Instruction],
    with_source: bool,
) -> Result<Report> {
    let (pid, here, breakpoints) = (cx.pid()?, cx.session.frame()?.place, breakpoint_places(cx)?);
    let (mut lines, mut shown) = (Vec::new(), None);
    for instruction in instructions {
        let place = &instruction.place;
        lines.extend(instruction.label.as_ref().map(|label| (Tone::Heading, format!("{label}:"))));
        let line = file_of(place).zip(place.line);
        if let Some((file, line)) =
            line.filter(|_| with_source && std::mem::replace(&mut shown, line) != line)
        {
            let text = cx
                .client
                .source(pid, file, Page { start: (line as usize).saturating_sub(1), count: 1 })
                .map(|text| text.lines)
                .unwrap_or_default();
            lines.extend(text.first().map(|text| (Tone::Aside, format!("{line:>5}  {text}"))));
        }
        lines.push(instruction_line(
            instruction,
            place.address == here.address,
            breakpoints.contains(place),
        ));
    }
    Ok(Report::default().with("instructions", instructions).lines(lines))
}

pub fn symbols(cx: &mut Context, mut args: Args) -> Result<Report> {
    let pid = cx.pid()?;
    if let Ok(path) = args.rest().map(|text| super::tasks::engines_path(cx, text)) {
        cx.client.load_symbols(pid, &path)?;
        let count = cx.client.symbols(pid, "")?.len();
        return Ok(Report::default()
            .with("count", count)
            .line(format!("Read {count} symbols from {path}.")));
    }
    let mut symbols = cx.client.symbols(pid, "")?;
    symbols.sort_by_key(|symbol| (symbol.kind == SymbolKind::Variable, symbol.address));
    let rows = symbols.iter().map(|symbol| {
        let address = symbol.address.map(|address| format!("{address:#06x}")).unwrap_or_default();
        (Tone::Plain, [address, format!("{:?}", symbol.kind).to_lowercase(), symbol.name.clone()])
    });
    let report = Report::default().with("symbols", &symbols);
    let report = match symbols.iter().any(|symbol| symbol.address.is_some()) {
        true => report.table(Some(["Address", "Kind", "Name"]), rows),
        false => report.table(
            Some(["Kind", "Name"]),
            rows.map(|(tone, [_, kind, name])| (tone, [kind, name])),
        ),
    };
    Ok(report.or_line("The program has no symbols."))
}
