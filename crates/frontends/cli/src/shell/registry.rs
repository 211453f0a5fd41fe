//! The values and commands that tasks publish.

use hsxdbg::{Error, ErrorCode, Pid, Remote, Result, v1};

use super::{Call, Command, Offers, Words};
use crate::args::{number, real};
use crate::entries::{self, Named};
use crate::report::Report;
use crate::views::sharing as view;

const FILTERS: &[&str] = &["[--pid PID] [--group GROUP] [--oid OID] [--name NAME]"];

pub(super) const COMMANDS: &[Command] = &[
    Command::new(&["val.list"], FILTERS, |call, words| {
        let request = filters(call, words, values)?;
        Ok(view::values(&call.ask(request)?.values))
    })
    .help("List the values that tasks publish."),
    Command::new(&["val.get"], &["VALUE [--pid PID]"], get)
        .help("Show a value, named by oid, GROUP:ID, GROUP:NAME or NAME.")
        .offering(Offers::Values),
    Command::new(&["val.set"], &["VALUE NUMBER [--pid PID]"], set)
        .help("Set a value, within its declared range.")
        .offering(Offers::Values),
    Command::new(&["cmd.list"], FILTERS, |call, words| {
        let v1::ListValues { pid, group, oid, name } = filters(call, words, commands)?;
        Ok(view::commands(&call.ask(v1::ListCommands { pid, group, oid, name })?.commands))
    })
    .help("List the commands that tasks publish."),
    Command::new(&["cmd.call"], &["COMMAND [--async] [--pid PID]"], call_command)
        .help("Run a command's handler, and show its result.")
        .offering(Offers::PublishedCommands),
];

pub(super) type Lister = fn(&Remote) -> Result<Vec<Named>>;

fn filters(call: &mut Call, mut words: Words, list: Lister) -> Result<v1::ListValues> {
    let (pid, name) = (words.pid_option()?, words.option(&["--name"])?);
    let (group, oid) = (words.option(&["--group"])?, words.number_option(&["--oid"], "an oid")?);
    let group = words.end(group)?.map(|word| {
        number(&word, "a group").or_else(|_| {
            let entries = list(&call.remote()?)?;
            let member = entries.iter().find(|entry| entry.group_name.as_ref() == Some(&word));
            let missing = || ErrorCode::NotFound.because(format!("there is no group '{word}'"));
            member.map(|entry| (entry.oid >> 8).into()).ok_or_else(missing)
        })
    });
    Ok(v1::ListValues { pid, group: group.transpose()?, oid, name })
}

pub(super) fn values(remote: &Remote) -> Result<Vec<Named>> {
    let all = remote.request(v1::ListValues::default())?.values;
    Ok(all
        .into_iter()
        .map(|it| Named {
            oid: it.oid,
            owner: it.owner_pid,
            group_name: it.group_name,
            name: it.name,
        })
        .collect())
}

pub(super) fn commands(remote: &Remote) -> Result<Vec<Named>> {
    let all = remote.request(v1::ListCommands::default())?.commands;
    Ok(all
        .into_iter()
        .map(|it| Named {
            oid: it.oid,
            owner: it.owner_pid,
            group_name: it.group_name,
            name: it.name,
        })
        .collect())
}

/// A number is the executive's to judge.
fn oid_named(
    call: &mut Call,
    word: &str,
    pid: Option<Pid>,
    list: Lister,
    kind: &str,
) -> Result<u32> {
    number(word, "an oid").or_else(|_| {
        let (own, others): (Vec<_>, Vec<_>) =
            list(&call.remote()?)?.into_iter().partition(|entry| Some(entry.owner) == pid);
        // Where several tasks use a name, `--pid` tells which is meant.
        let found = entries::find(word, &own, kind)
            .or_else(|_| entries::find(word, &Vec::from_iter(own.into_iter().chain(others)), kind));
        found.map(u32::from)
    })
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
    let oid = oid_named(call, words.end(&name)?, pid, values, "value")?;
    describe("read", &name, call.ask(v1::GetValue { oid, pid })?.value)
}

fn set(call: &mut Call, mut words: Words) -> Result<Report> {
    let (pid, name, text) = (words.pid_option()?, words.word()?, words.word()?);
    let value = real(&text, "a number")?;
    let oid = oid_named(call, words.end(&name)?, pid, values, "value")?;
    describe("set", &name, call.ask(v1::SetValue { oid, value, pid })?.value)
}

fn call_command(call: &mut Call, mut words: Words) -> Result<Report> {
    let (pid, r#async, name) =
        (words.pid_option()?, words.flag(&["--async"]).then_some(true), words.word()?);
    let oid = oid_named(call, words.end(&name)?, pid, commands, "command")?;
    let outcome = call.ask(v1::CallCommand { oid, pid, r#async })?.command;
    match (outcome.status, outcome.result) {
        (0, Some(result)) => {
            Ok(Report::default().line(format!("{name} returned {}.", result as i32)))
        }
        (0, None) => Ok(Report::default().line(format!("{name} was called, and gave no result."))),
        (status, _) => Err(failure(format!("call {name}"), status, outcome.message)),
    }
}
