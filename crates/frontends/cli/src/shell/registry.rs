//! The values and commands that tasks publish.

use hsxdbg::{Error, ErrorCode, Remote, Result, v1};

use super::running::real;
use super::{Call, Command, Offers, Words};
use crate::args::invalid;
use crate::entries::{self, Named};
use crate::report::Report;
use crate::views::sharing as view;

const FILTERS: &[&str] = &["[--pid PID] [--group GROUP] [--oid OID] [--name NAME]"];

pub(super) const COMMANDS: &[Command] = &[
    Command::new(&["val.list"], FILTERS, |call, words| {
        Ok(view::values(&call.ask(filters(words)?)?.values))
    })
    .help("List the values that tasks publish."),
    Command::new(&["val.get"], &["VALUE [--pid PID]"], get)
        .help("Show a value, named by oid, GROUP:ID, GROUP:NAME or NAME.")
        .offering(Offers::Values),
    Command::new(&["val.set"], &["VALUE NUMBER [--pid PID]"], set)
        .help("Set a value, within its declared range.")
        .offering(Offers::Values),
    Command::new(&["cmd.list"], FILTERS, |call, words| {
        let v1::ListValues { pid, group, oid, name } = filters(words)?;
        Ok(view::commands(&call.ask(v1::ListCommands { pid, group, oid, name })?.commands))
    })
    .help("List the commands that tasks publish."),
    Command::new(&["cmd.call"], &["COMMAND [--async] [--pid PID]"], call_command)
        .help("Run a command's handler, and show its result.")
        .offering(Offers::PublishedCommands),
];

fn filters(mut words: Words) -> Result<v1::ListValues> {
    let (pid, name) = (words.pid_option()?, words.option(&["--name"])?);
    let (group, oid) = (
        words.number_option(&["--group"], "a group's number")?,
        words.number_option(&["--oid"], "an oid")?,
    );
    words.end(v1::ListValues { pid, group, oid, name })
}

pub(super) fn values(remote: &Remote) -> Result<Vec<Named>> {
    let all = remote.request(v1::ListValues::default())?.values;
    Ok(all
        .into_iter()
        .map(|it| Named { oid: it.oid, group_name: it.group_name, name: it.name })
        .collect())
}

pub(super) fn commands(remote: &Remote) -> Result<Vec<Named>> {
    let all = remote.request(v1::ListCommands::default())?.commands;
    Ok(all
        .into_iter()
        .map(|it| Named { oid: it.oid, group_name: it.group_name, name: it.name })
        .collect())
}

/// A number is the executive's to judge.
fn oid_named(
    call: &mut Call,
    word: &str,
    list: fn(&Remote) -> Result<Vec<Named>>,
    kind: &str,
) -> Result<u32> {
    crate::args::number(word, "an oid")
        .or_else(|_| entries::find(word, &list(&call.remote()?)?, kind).map(u32::from))
}

fn failure(what: String, status: u32, message: Option<String>) -> Error {
    let usual = [
        "there is no such entry",
        "it is not permitted",
        "there is no room",
        "it is invalid",
        "it exists",
        "it is rate-limited, or not asynchronous",
    ];
    let why =
        message.as_deref().or(usual.get(status as usize - 1).copied()).unwrap_or("it has failed");
    if status == 1 { ErrorCode::NotFound } else { ErrorCode::Refused }
        .because(format!("cannot {what}: {why} (status {status})"))
}

fn describe(verb: &str, name: &str, outcome: v1::ValueOutcome) -> Result<Report> {
    match (outcome.status, outcome.value) {
        (0, Some(value)) => Ok(Report::default().line(format!("{name} = {value}"))),
        (0, None) => Ok(Report::default()
            .line(format!("{name} is not finite: {:#06x}", outcome.f16.unwrap_or(0)))),
        (status, _) => Err(failure(format!("{verb} {name}"), status, outcome.message)),
    }
}

fn get(call: &mut Call, mut words: Words) -> Result<Report> {
    let (pid, name) = (words.pid_option()?, words.word()?);
    let oid = oid_named(call, words.end(&name)?, values, "value")?;
    describe("read", &name, call.ask(v1::GetValue { oid, pid })?.value)
}

fn set(call: &mut Call, mut words: Words) -> Result<Report> {
    let (pid, name, text) = (words.pid_option()?, words.word()?, words.word()?);
    let value = real(&text).ok_or_else(|| invalid(format!("'{text}' is not a number")))?;
    let oid = oid_named(call, words.end(&name)?, values, "value")?;
    describe("set", &name, call.ask(v1::SetValue { oid, value, pid })?.value)
}

fn call_command(call: &mut Call, mut words: Words) -> Result<Report> {
    let (pid, r#async, name) =
        (words.pid_option()?, words.flag(&["--async"]).then_some(true), words.word()?);
    let oid = oid_named(call, words.end(&name)?, commands, "command")?;
    let outcome = call.ask(v1::CallCommand { oid, pid, r#async })?.command;
    match (outcome.status, outcome.result) {
        (0, Some(result)) => {
            Ok(Report::default().line(format!("{name} returned {}.", result as i32)))
        }
        (0, None) => Ok(Report::default().line(format!("{name} was called, and gave no result."))),
        (status, _) => Err(failure(format!("call {name}"), status, outcome.message)),
    }
}
