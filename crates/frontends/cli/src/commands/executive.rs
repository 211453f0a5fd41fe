//! Commands for what tasks share: mailboxes, values and commands.

use hsx_support::suggest::did_you_mean;
use hsx_support::text::quoted;
use hsxdbg::{Entry, ErrorCode, Mailbox, Message, Oid, PublishedValue, Result};

use super::{Command, Completes, Needs, machine};
use crate::args::{Args, bytes_of, real, without_quotes};
use crate::context::Context;
use crate::entries;
use crate::report::{Report, Tone};
use crate::views::counted;

pub const COMMANDS: &[Command] = &[
    Command::new(&["mailboxes", "mbox"], "[all|TARGET]", mailboxes)
        .help("List the mailboxes in use, or all, or show the messages in one. Looking takes nothing out.")
        .completing(Completes::Mailboxes)
        .needing(Needs::Engine),
    Command::new(&["send"], "TARGET TEXT | TARGET --hex BYTES", send)
        .help("Send a message to a mailbox. The target 'stdin' is the current task's standard input.")
        .completing(Completes::Mailboxes),
    Command::new(&["values", "val.list"], "", values).help("List the values that tasks publish.")
        .needing(Needs::Engine),
    Command::new(&["val.get"], "VALUE", get)
        .help("Show one value, named by oid, GROUP:ID, GROUP:NAME or NAME.")
        .completing(Completes::Values)
        .needing(Needs::Engine),
    Command::new(&["val.set"], "VALUE NUMBER", set).help("Set a value, within its declared range.").completing(Completes::Values)
        .needing(Needs::Engine),
    Command::new(&["commands", "cmd.list"], "", commands).help("List the commands that tasks publish.")
        .needing(Needs::Engine),
    Command::new(&["cmd.call"], "COMMAND", call)
        .help("Run a command's handler now. It passes breakpoints and watchpoints, and its task's registers are put back afterwards.")
        .completing(Completes::PublishedCommands)
        .needing(Needs::Engine),
];

fn mailbox_table(report: Report, mailboxes: &[Mailbox]) -> Report {
    let rows = mailboxes.iter().map(|mailbox| {
        let waiters: Vec<String> = mailbox.waiters.iter().map(u32::to_string).collect();
        let bytes = format!("{}/{}", mailbox.bytes_used, mailbox.capacity);
        (
            Tone::Plain,
            [
                mailbox.id.to_string(),
                mailbox.target.clone(),
                mailbox.depth.to_string(),
                bytes,
                mailbox.mode.join("|"),
                waiters.join(", "),
            ],
        )
    });
    report.table(Some(["Id", "Target", "Messages", "Bytes", "Mode", "Waiting"]), rows)
}

fn mailboxes(cx: &mut Context, mut args: Args) -> Result<Report> {
    let mut all = cx.client.mailboxes()?;
    let wanted = args.rest().ok().map(without_quotes);
    let Some(target) = wanted.filter(|&word| word != "all") else {
        all.retain(|mailbox| {
            wanted.is_some()
                || !mailbox.built_in
                || mailbox.depth > 0
                || !mailbox.waiters.is_empty()
        });
        let report = mailbox_table(Report::default().with("mailboxes", &all), &all);
        return Ok(report.or_line("No mailbox is in use; 'mailboxes all' shows each task's own."));
    };
    let own: Vec<String> = cx
        .pid()
        .into_iter()
        .flat_map(|pid| [format!("{target}@{pid}"), format!("svc:{target}@{pid}")])
        .collect();
    let is_meant = |mailbox: &&Mailbox| {
        mailbox.target == target
            || own.contains(&mailbox.target)
            || mailbox.id.to_string() == target
    };
    let mailbox = all.iter().find(is_meant).ok_or_else(|| {
        let hint = did_you_mean(target, all.iter().map(|mailbox| mailbox.target.as_str()));
        ErrorCode::NotFound.because(format!("there is no mailbox {target}{hint}"))
    })?;
    let row = |message: &Message| {
        let sender =
            if message.sender == 0 { "host".to_owned() } else { message.sender.to_string() };
        (
            Tone::Plain,
            [
                format!("  {sender}"),
                format!("{:#x}", message.flags),
                message.channel.to_string(),
                hex::encode(&message.data),
                quoted(&message.data, '"'),
            ],
        )
    };
    let hidden = mailbox.depth - mailbox.messages.len();
    let report = mailbox_table(Report::of(mailbox), std::slice::from_ref(mailbox));
    let report = report.table(
        Some(["  From", "Flags", "Channel", "Bytes", "Text"]),
        mailbox.messages.iter().map(row),
    );
    Ok(report.lines((hidden > 0).then(|| (Tone::Aside, format!("  and {hidden} more")))))
}

fn send(cx: &mut Context, mut args: Args) -> Result<Report> {
    let target = match without_quotes(args.word()?) {
        "stdin" => "svc:stdio.in",
        other => other,
    };
    let data = if args.eat("--hex") {
        machine::parse_bytes(args.rest()?)
    } else {
        bytes_of(args.rest()?)
    }?;
    let known = cx.client.mailboxes()?;
    cx.client
        .send(cx.pid()?, target, &data)
        .map_err(|error| error.code.because(format!("cannot send to {target}: {error}")))?;
    // A message may well be sent ahead of the task that will open the mailbox.
    if cx.client.mailboxes()?.len() > known.len() {
        let hint = did_you_mean(target, known.iter().map(|mailbox| mailbox.target.as_str()));
        cx.warn(format!("this has created the mailbox {target}{hint}"));
    }
    Ok(Report::default()
        .with("length", data.len())
        .line(format!("Sent {} to {target}.", counted(data.len() as u64, "byte"))))
}

fn full_name(entry: &Entry) -> String {
    [&entry.group_name, &entry.name].into_iter().flatten().cloned().collect::<Vec<_>>().join(":")
}

fn find_value(cx: &Context, word: &str) -> Result<Oid> {
    let values: Vec<_> = cx.client.values()?.into_iter().map(|value| value.entry.into()).collect();
    entries::find(without_quotes(word), &values, "value")
}

fn value_table(report: Report, values: &[PublishedValue]) -> Report {
    let rows = values.iter().map(|value| {
        let (entry, unit) = (&value.entry, value.unit.clone().unwrap_or_default());
        let range =
            value.range.as_ref().map(|(min, max)| format!("{min}..{max}")).unwrap_or_default();
        (
            Tone::Plain,
            [
                entries::group_and_id(entry.oid),
                full_name(entry),
                value.value.clone(),
                unit,
                range,
                entry.owner.to_string(),
                entry.flags.join("|"),
            ],
        )
    });
    report.table(Some(["Id", "Name", "Value", "Unit", "Range", "Owner", "Flags"]), rows)
}

fn values(cx: &mut Context, args: Args) -> Result<Report> {
    args.finish()?;
    let values = cx.client.values()?;
    Ok(value_table(Report::default().with("values", &values), &values)
        .or_line("No task publishes a value."))
}

fn describe_value(cx: &Context, oid: Oid) -> Result<Report> {
    let mut values = cx.client.values()?;
    values.retain(|value| value.entry.oid == oid);
    Ok(value_table(Report::of(values.first()), &values))
}

fn get(cx: &mut Context, mut args: Args) -> Result<Report> {
    describe_value(cx, find_value(cx, args.rest()?)?)
}

fn set(cx: &mut Context, mut args: Args) -> Result<Report> {
    let (name, text) = (args.word()?, args.word()?);
    args.finish()?;
    let (oid, value) = (find_value(cx, name)?, real(text, "a number")?);
    cx.client
        .set_value(oid, value)
        .map_err(|error| error.code.because(format!("cannot set {name}: {error}")))?;
    describe_value(cx, oid)
}

fn commands(cx: &mut Context, args: Args) -> Result<Report> {
    args.finish()?;
    let commands = cx.client.commands()?;
    let rows = commands.iter().map(|command| {
        let (entry, [handler, help]) = (
            &command.entry,
            [&command.handler, &command.help].map(|text| text.clone().unwrap_or_default()),
        );
        (
            Tone::Plain,
            [
                entries::group_and_id(entry.oid),
                full_name(entry),
                entry.owner.to_string(),
                entry.flags.join("|"),
                handler,
                help,
            ],
        )
    });
    let report = Report::default().with("commands", &commands);
    Ok(report
        .table(Some(["Id", "Name", "Owner", "Flags", "Handler", "Help"]), rows)
        .or_line("No task publishes a command."))
}

fn call(cx: &mut Context, mut args: Args) -> Result<Report> {
    let name = args.rest()?;
    let commands: Vec<_> =
        cx.client.commands()?.into_iter().map(|command| command.entry.into()).collect();
    let oid = entries::find(without_quotes(name), &commands, "command")?;
    let outcome = cx
        .client
        .call_command(oid)
        .map_err(|error| error.code.because(format!("cannot call {name}: {error}")))?;
    let text = outcome.result.map_or(format!("{name} has no handler."), |result| {
        format!("{name} returned {}.", result as i32)
    });
    Ok(Report::of(outcome).line(text))
}
