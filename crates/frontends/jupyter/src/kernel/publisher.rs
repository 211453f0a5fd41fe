//! IOPub. Neighbouring text is merged, and all else goes out at once, after the text before it.

use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::json;

use super::{Kernel, Parent};
use crate::Stream;
use crate::wire::{self, Draft};

const BATCH_TIME: Duration = Duration::from_millis(20);
const BATCH_BYTES: usize = 32 << 10;
/// What a silent request does not publish.
const OUTPUTS: [&str; 5] =
    ["execute_result", "display_data", "update_display_data", "clear_output", "error"];

pub struct Batch {
    parent: Option<Bytes>,
    stream: Stream,
    text: String,
    due: Instant,
}

impl Kernel {
    fn parent_of(&self, origin: u32) -> Option<&Parent> {
        self.parents.get(&origin).or_else(|| self.likeliest_writer())
    }

    pub(super) fn write(&mut self, origin: u32, stream: Stream, text: &str) {
        let parent = match self.parent_of(origin) {
            Some(parent) if parent.is_silent => return,
            parent => parent.map(|parent| parent.header.clone()),
        };
        if self
            .batch
            .as_ref()
            .is_some_and(|batch| (&batch.parent, batch.stream) != (&parent, stream))
        {
            self.flush();
        }
        let fresh =
            || Batch { parent, stream, text: String::new(), due: Instant::now() + BATCH_TIME };
        self.batch.get_or_insert_with(fresh).text += text;
        self.flush_if_due();
    }

    pub(super) fn pass_on(&mut self, origin: u32, kind: String, parts: Vec<Bytes>) {
        let (parent, mut parts) = (self.parent_of(origin).cloned(), parts.into_iter());
        let is_hushed = parent.as_ref().is_some_and(|it| it.is_silent) && OUTPUTS.contains(&&*kind);
        if let (Some(metadata), Some(content), false) = (parts.next(), parts.next(), is_hushed) {
            let draft = Draft { kind, metadata, content, buffers: parts.collect() };
            self.publish(parent.as_ref().map(|parent| &parent.header), draft);
        }
    }

    pub(super) fn batch_deadline(&self) -> Option<Instant> {
        self.batch.as_ref().map(|batch| batch.due)
    }

    pub(super) fn flush_if_due(&mut self) {
        if self
            .batch
            .as_ref()
            .is_some_and(|it| it.text.len() >= BATCH_BYTES || it.due <= Instant::now())
        {
            self.flush();
        }
    }

    pub(super) fn flush(&mut self) {
        if let Some(Batch { parent, stream, text, .. }) = self.batch.take() {
            let name = if stream == Stream::Stdout { "stdout" } else { "stderr" };
            self.publish(
                parent.as_ref(),
                Draft::new("stream", &json!({"name": name, "text": text})),
            );
        }
    }

    pub(super) fn publish(&mut self, parent: Option<&Bytes>, draft: Draft) {
        self.flush();
        self.broadcast(draft.kind.clone().into(), parent, draft);
    }

    fn broadcast(&mut self, topic: Bytes, parent: Option<&Bytes>, draft: Draft) {
        let (_, frames) = self.session.write(&[topic], parent, draft);
        // A subscriber whose queue is full goes without.
        let _ = wire::send(&self.sockets.iopub, frames);
    }

    pub(super) fn welcome_subscribers(&mut self) {
        while let Some(frames) = wire::receive(&self.sockets.iopub) {
            if let Some(Ok(topic)) = frames[0].strip_prefix(&[1]).map(str::from_utf8) {
                let welcome = Draft::new("iopub_welcome", &json!({"subscription": topic}));
                self.broadcast(frames[0].slice(1..), None, welcome);
            }
        }
    }
}
