//! Mailboxes, standard streams, values, commands, events and the log.

use hsxdbg::Event;
use hsxdbg::v1::*;
use serde_json::{Map, Value};

use super::{listed, or_dash, row, time_of_day};
use crate::report::{Report, Tone, json};

pub const NAMESPACES: [&str; 4] = ["pid", "svc", "app", "shared"];

pub fn mailboxes(descriptors: &[Descriptor]) -> Report {
    let rows = descriptors.iter().map(|it| {
        let namespace = NAMESPACES.get(usize::from(it.namespace)).unwrap_or(&"?");
        let (bytes, mode) =
            (format!("{}/{}", it.bytes_used, it.capacity), format!("{:#x}", it.mode_mask));
        row([
            &it.descriptor_id,
            namespace,
            &or_dash(it.owner_pid),
            &it.queue_depth,
            &bytes,
            &mode,
            &it.name,
            &listed(&it.waiters),
        ])
    });
    Report::default()
        .table(
            Some(["ID", "Namespace", "Owner", "Depth", "Bytes", "Mode", "Name", "Waiting"]),
            rows,
        )
        .or_line("No mailboxes.")
}

pub fn channels(channels: &[Channel]) -> Report {
    let rows = channels.iter().map(|it| {
        row([
            &it.descriptor_id,
            &it.target,
            &it.queue_depth,
            &format!("{}/{}", it.bytes_used, it.capacity),
            &format!("{:#x}", it.mode_mask),
        ])
    });
    Report::default().table(Some(["ID", "Target", "Depth", "Bytes", "Mode"]), rows)
}

pub fn stdio(config: &StdioConfig) -> Report {
    let describe = |who: String, streams: &[StreamMode]| {
        row([&who, &listed(streams.iter().map(|it| format!("{} {}", it.stream, it.mode)))])
    };
    let defaults = describe("default".into(), config.default.as_ref().unwrap_or(&config.streams));
    let tasks = config
        .tasks
        .iter()
        .flatten()
        .map(|task| (task.pid, &task.streams))
        .chain(config.pid.zip(Some(&config.streams)));
    Report::default().table(
        None,
        [defaults]
            .into_iter()
            .chain(tasks.map(|(pid, streams)| describe(format!("task {pid}"), streams))),
    )
}

/// `group:name`, or `group:id` without a name.
pub fn entry_name(oid: u16, group: &Option<String>, name: &Option<String>) -> String {
    format!(
        "{}:{}",
        group.clone().unwrap_or((oid >> 8).to_string()),
        name.clone().unwrap_or((oid & 0xFF).to_string())
    )
}

pub fn values(values: &[ValueEntry]) -> Report {
    let rows = values.iter().map(|it| {
        let (name, range) = (
            entry_name(it.oid, &it.group_name, &it.name),
            it.min.zip(it.max).map(|(min, max)| format!("{min}..{max}")),
        );
        let (oid, flags) = (format!("{:#06x}", it.oid), format!("{:#x}", it.flags));
        row([
            &oid,
            &name,
            &or_dash(it.last_value),
            &or_dash(it.unit.as_ref()),
            &or_dash(range),
            &it.owner_pid,
            &flags,
        ])
    });
    Report::default()
        .table(Some(["OID", "Name", "Value", "Unit", "Range", "Owner", "Flags"]), rows)
        .or_line("No values.")
}

pub fn commands(commands: &[CommandEntry]) -> Report {
    let rows = commands.iter().map(|it| {
        let (oid, flags) = (format!("{:#06x}", it.oid), format!("{:#x}", it.flags));
        row([
            &oid,
            &entry_name(it.oid, &it.group_name, &it.name),
            &it.owner_pid,
            &flags,
            &it.help.clone().unwrap_or_default(),
        ])
    });
    Report::default()
        .table(Some(["OID", "Name", "Owner", "Flags", "Help"]), rows)
        .or_line("No commands.")
}

/// `key=value`, with nested objects opened up and nulls left out.
fn pairs(fields: &Map<String, Value>) -> Vec<String> {
    let pair = |(key, value): (&String, &Value)| match value {
        Value::Null => Vec::new(),
        Value::Object(inner) => pairs(inner),
        Value::String(word)
            if !word.is_empty()
                && word.chars().all(|c| c.is_alphanumeric() || "_.:/@-".contains(c)) =>
        {
            vec![format!("{key}={word}")]
        }
        Value::Number(number) if key.ends_with("pc") => {
            vec![format!("{key}={:#06x}", number.as_u64().unwrap_or(0))]
        }
        _ => vec![format!("{key}={value}")],
    };
    fields.iter().flat_map(pair).collect()
}

pub fn event_data(event: &Event) -> String {
    json(event)["data"].as_object().map(pairs).unwrap_or_default().join(" ")
}

pub fn event(event: &Event) -> (Tone, String) {
    let data = event_data(event);
    let (time, pid, kind) =
        (time_of_day(event.ts), or_dash(event.pid), event.kind.event_type().name());
    (
        Tone::Plain,
        format!("{:>6}  {time}  {pid:>3}  {kind:<15} {data}", event.seq).trim_end().into(),
    )
}

pub fn log(entries: &[LogEntry]) -> Report {
    let rows = entries.iter().map(|it| {
        let error =
            it.details.get("error").and_then(Value::as_str).map(|error| format!("failed: {error}"));
        // What every client says in the same words would bury the rest.
        let is_routine = |pair: &String| {
            ["id=", "features=", "categories="].iter().any(|key| pair.starts_with(key))
        };
        let arguments = it.command_args.iter().flat_map(pairs).filter(|pair| !is_routine(pair));
        let words = [it.message.clone()].into_iter().chain(arguments).chain(error);
        row([
            &it.seq,
            &time_of_day(it.ts),
            &it.level,
            &or_dash(it.session_number),
            &words.collect::<Vec<_>>().join(" "),
        ])
    });
    Report::default()
        .table(Some(["Seq", "Time (UTC)", "Level", "Session", "Message"]), rows)
        .or_line("The log is empty.")
}
