//! Recording instructions, and moving the records to and from files.

use std::collections::HashMap;

use hsx_support::files;
use hsxdbg::v1::{self, Field};
use hsxdbg::{ErrorCode, Pid, Result};
use serde_json::Value;

use super::{Call, Command, Offers, Words};
use crate::args::{invalid, number};
use crate::paths::from_home;
use crate::report::{Report, json};
use crate::views::{counted, inspection as view, on_off, row, timestamp};

/// How many instructions one request reads, to name those in a trace.
const CODE_AT_ONCE: i64 = 64;

pub(super) const COMMANDS: &[Command] = &[
    Command::new(
        &["trace"],
        &[
            "PID [on|off]",
            "PID records [LIMIT]",
            "PID export [LIMIT] [--output FILE]",
            "PID import FILE [--append]",
            "PID save|load NAME",
            "saved",
            "delete NAME",
            "config changed-regs on|off",
            "config buffer N",
        ],
        trace,
    )
    .help("Record a task's instructions, and show, export or import the records. 'trace PID' alone switches it over. Saved traces are in the executive's store.")
    .offering(Offers::PathsAfter(&["import", "--output", "-o"])),
];

fn trace(call: &mut Call, mut words: Words) -> Result<Report> {
    match words.choice(&["config", "saved", "delete"]) {
        Some("config") => return configure_trace(call, words),
        Some("saved") => {
            let saved = call.ask(words.end(v1::ListSavedTraces {})?)?.saved;
            let rows = saved
                .iter()
                .map(|it| row([&it.name, &it.count, &timestamp(it.saved_at), &it.program]));
            return Ok(Report::default()
                .table(Some(["Name", "Records", "Saved", "Program"]), rows)
                .or_line("No trace is saved."));
        }
        Some(_) => {
            let name = words.word()?;
            return call
                .ask(words.end(v1::DeleteSavedTrace { name: name.clone() })?)
                .map(|_| Report::default().line(format!("Deleted {name}.")));
        }
        None => {}
    }
    let pid = words.pid()?;
    match words.choice(&["records|history", "export", "import", "save", "load"]) {
        Some("records") => {
            let limit = words.optional_number("a limit")?;
            let trace = call.ask(words.end(v1::TraceRecords { pid, limit })?)?.trace;
            let code = if call.as_json { HashMap::new() } else { code_of(call, pid, &trace)? };
            // Imported records may be of another program.
            Ok(view::trace(&trace, |record| {
                let (_, text) =
                    code.get(&record.pc)?.as_ref().filter(|it| it.0 == record.opcode)?;
                Some(text.clone())
            }))
        }
        Some("export") => export_trace(call, pid, words),
        Some("save") => {
            let name = words.word()?;
            let saved = call.ask(words.end(v1::SaveTrace { pid, name })?)?.saved;
            Ok(Report::default().line(format!(
                "Saved {} as {}.",
                counted(saved.count as u64, "record"),
                saved.name
            )))
        }
        Some(op) => {
            let (replace, name) = (Some(!words.flag(&["--append"])), words.word()?);
            let records = match words.end(op)? {
                "load" => v1::Records(call.look_up(v1::LoadTrace { name })?.trace.records),
                _ => read_records(&from_home(name), pid)?,
            };
            let (given, trace) =
                (records.0.len(), call.ask(v1::ImportTrace { pid, records, replace })?.trace);
            let room = if given > trace.capacity {
                "; 'trace config buffer' makes room for more"
            } else {
                ""
            };
            Ok(Report::default().line(format!(
                "Read {}. Task {pid}'s buffer holds {}{room}.",
                counted(given as u64, "record"),
                trace.count
            )))
        }
        None => {
            let mode = words.switch();
            let state = call.ask(words.end(v1::SetTrace { pid, mode })?)?.trace;
            Ok(Report::default().line(format!(
                "Task {pid}'s trace is {}, with room for {} records.",
                on_off(state.enabled),
                state.buffer_size
            )))
        }
    }
}

/// The word and the text of the task's instruction at each address in a trace.
fn code_of(
    call: &mut Call,
    pid: Pid,
    trace: &v1::Trace,
) -> Result<HashMap<u32, Option<(u32, String)>>> {
    let (remote, mut code) = (call.remote()?, HashMap::new());
    for record in &trace.records {
        if code.contains_key(&record.pc) {
            continue;
        }
        code.insert(record.pc, None);
        let (addr, count) = (Some(record.pc), Some(CODE_AT_ONCE));
        let read = remote.request(v1::Disassemble { pid, addr, count, ..Default::default() });
        for it in read.into_iter().flat_map(|read| read.disasm.instructions) {
            code.insert(it.pc, Some((it.word, format!("{} {}", it.mnemonic, it.operands))));
        }
    }
    Ok(code)
}

fn configure_trace(call: &mut Call, mut words: Words) -> Result<Report> {
    let mut request = v1::ConfigureTrace::default();
    match words.choice(&["changed-regs|changed_regs", "buffer|buffer-size|buffer_size"]) {
        Some("buffer") => {
            request.buffer_size = Some(number(&words.word()?, "a number of records")?)
        }
        Some(_) => request.changed_regs = Some(words.switch().ok_or_else(|| words.misused())?),
        None => return Err(words.misused()),
    }
    let config = call.ask(words.end(request)?)?.trace;
    Ok(Report::default().line(match config.buffer_size {
        Some(size) => format!("Each task's buffer has room for {size} records."),
        None => {
            format!("Listing changed registers is {}.", on_off(config.changed_regs == Some(true)))
        }
    }))
}

/// As JSON, which `import` reads.
fn export_trace(call: &mut Call, pid: Pid, mut words: Words) -> Result<Report> {
    let (output, limit) = (words.option(&["--output", "-o"])?, words.optional_number("a limit")?);
    let trace = call.ask(words.end(v1::ExportTrace { pid, limit })?)?.trace;
    match output {
        Some(path) => write_trace(&trace, path),
        None => Ok(Report::default()
            .line(hsx_support::text::printable_json(&format!("{:#}", json(&trace))))),
    }
}

pub fn write_trace(trace: &v1::Trace, path: String) -> Result<Report> {
    let (path, text) = (from_home(path), format!("{:#}\n", json(trace)));
    files::require_replaceable(path.as_ref(), b"{", "a trace")
        .and_then(|()| files::write_together(&[(path.as_ref(), text.as_bytes())]))
        .map_err(|why| ErrorCode::Refused.because(why))?;
    let records = counted(trace.returned as u64, "record");
    Ok(Report::default()
        .line(format!("Wrote {records} to {path}."))
        .with("path", path)
        .with("records", trace.returned))
}

/// A list of records, an object with `records`, or a whole reply of `trace export`.
fn read_records(path: &str, pid: Pid) -> Result<v1::Records> {
    let text = files::read_text(path.as_ref()).map_err(|why| ErrorCode::LoadFailed.because(why))?;
    let document: Value =
        serde_json::from_str(&text).map_err(|why| invalid(format!("{path} is not JSON: {why}")))?;
    let format = document["format"].as_str().or(document["trace"]["format"].as_str());
    if let Some(other) = format.filter(|format| *format != v1::TRACE_FORMAT) {
        let (other, known) = (v1::excerpt(other), v1::TRACE_FORMAT);
        return Err(invalid(format!(
            "{path} has the format '{other}', and this hsx reads '{known}'"
        )));
    }
    let candidates = [&document, &document["records"], &document["trace"]["records"]];
    let list = candidates
        .into_iter()
        .find_map(Value::as_array)
        .ok_or_else(|| invalid(format!("{path} has no list of records")))?;
    let read = |(number, record): (usize, &Value)| {
        let mut record = v1::TraceRecord::read(record)
            .map_err(|problem| invalid(format!("{path}, record {number}: {problem}")))?;
        record.pid = pid;
        Ok(record)
    };
    (1..).zip(list).map(read).collect::<Result<_>>().map(v1::Records)
}
