//! The Trace Event Format, which Perfetto opens: a thread for each task, and a flow for each message.

use hsxdbg::{Flight, Span, SpanKind};
use serde_json::{Value, json};

use crate::tree::Tree;

const PROCESS: u32 = 1;

/// Viewers keep thread 0 for themselves.
fn thread(track: usize) -> usize {
    track + 1
}

fn slice(track: usize, category: &str, name: &str, start_us: u64, duration_us: u64) -> Value {
    json!({"ph": "X", "pid": PROCESS, "tid": thread(track), "cat": category, "name": name, "ts": start_us, "dur": duration_us})
}

/// Each end of an arrow has to lie inside a slice, and the first before the second.
fn arrow(id: usize, flight: &Flight, outside: usize) -> [Value; 4] {
    let (sender, mailbox) = (flight.sender.unwrap_or(outside), &flight.mailbox);
    let end = |phase: &str, track: usize, time: f64| json!({"ph": phase, "bp": "e", "id": id, "pid": PROCESS, "tid": thread(track), "cat": "message", "name": mailbox, "ts": time});
    [
        slice(sender, "message", &format!("send to {mailbox}"), flight.sent_us, 1),
        end("s", sender, flight.sent_us as f64 + 0.25),
        slice(
            flight.receiver,
            "message",
            &format!("receive from {mailbox}"),
            flight.received_us,
            1,
        ),
        end("f", flight.receiver, flight.received_us as f64 + 0.75),
    ]
}

pub fn trace(tree: &Tree) -> String {
    let (tracks, messages) = (&tree.profile.tracks, &tree.profile.messages);
    let outside =
        messages.iter().any(|flight| flight.sender.is_none()).then(|| "outside".to_owned());
    let names = (0..tracks.len()).map(|track| tree.track_name(track)).chain(outside).enumerate();
    let threads = names.flat_map(|(track, name)| {
        [("thread_name", json!({"name": name})), ("thread_sort_index", json!({"sort_index": track}))]
            .map(|(what, args)| json!({"ph": "M", "pid": PROCESS, "tid": thread(track), "name": what, "args": args}))
    });
    let process =
        json!({"ph": "M", "pid": PROCESS, "name": "process_name", "args": {"name": "hsx"}});

    // Of two that start together, the outer one has to come first.
    let spans = tracks.iter().enumerate().flat_map(|(index, track)| {
        let mut spans = Vec::from_iter(track.spans.iter().rev());
        spans.sort_by_key(|span| span.start_us);
        spans.into_iter().map(move |Span { kind, start_us, duration_us, .. }| {
            let (category, name) = match kind {
                SpanKind::Call(function) => ("call", tree.names[*function].clone()),
                SpanKind::Wait(Some(mailbox)) => ("wait", format!("wait on {mailbox}")),
                _ => ("wait", "sleep".to_owned()),
            };
            slice(index, category, &name, *start_us, *duration_us)
        })
    });
    let arrows = messages.iter().zip(1..).flat_map(|(flight, id)| arrow(id, flight, tracks.len()));
    let events = Vec::from_iter(
        [process]
            .into_iter()
            .chain(threads)
            .chain(spans)
            .chain(arrows)
            .map(|event| event.to_string()),
    );
    format!("{{\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
}
