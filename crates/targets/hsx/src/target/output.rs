//! From what tasks write to events of text.

use std::collections::BTreeMap;

use hsx_engine::TargetEvent;
use hsx_protocol::EventKind;
use hsx_runtime::{Effect, Pid, Stream};
use hsx_support::text::Utf8Stream;

use crate::run::describe_frame;

#[derive(Default)]
pub struct Output {
    decoders: BTreeMap<(Pid, Stream), Utf8Stream>,
}

impl Output {
    pub fn forward(&mut self, effect: Effect, events: &mut Vec<TargetEvent>) {
        match effect {
            Effect::Output { pid, stream, bytes } => {
                append(
                    events,
                    pid,
                    stream,
                    self.decoders.entry((pid, stream)).or_default().push(&bytes),
                );
            }
            Effect::CanFrame { pid, id, data } => {
                events.push((Some(pid), EventKind::Notice { message: describe_frame(id, &data) }));
            }
            Effect::Report { .. } => {}
        }
    }

    /// Sends what an ended task left in the middle of a character.
    pub fn finish(&mut self, ended: Pid, events: &mut Vec<TargetEvent>) {
        for ((pid, stream), decoder) in self.decoders.extract_if(.., |(pid, _), _| *pid == ended) {
            append(events, pid, stream, decoder.finish());
        }
    }
}

/// Joins neighbouring writes, as programs often print a byte at a time.
fn append(events: &mut Vec<TargetEvent>, pid: Pid, stream: Stream, more: String) {
    let last = events.last_mut().filter(|(from, _)| *from == Some(pid)).map(|(_, kind)| kind);
    match (stream, last) {
        _ if more.is_empty() => {}
        (Stream::Stderr, Some(EventKind::Stderr { text }))
        | (Stream::Console | Stream::Stdout, Some(EventKind::Stdout { text })) => {
            text.push_str(&more)
        }
        (Stream::Stderr, _) => events.push((Some(pid), EventKind::Stderr { text: more })),
        _ => events.push((Some(pid), EventKind::Stdout { text: more })),
    }
}
