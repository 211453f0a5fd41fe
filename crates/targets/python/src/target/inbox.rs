//! What a worker has said, until the engine takes it.

use std::process::ExitStatus;
use std::sync::{Condvar, Mutex, PoisonError};

use hsx_engine::Wake;
use hsx_protocol::{BreakpointId, EventKind};
use serde::Deserialize;

use crate::{Stream, Tiding, lock};

/// With this many, the program waits.
const FULL: usize = 256;

#[derive(Deserialize)]
pub(super) enum Word {
    Event(EventKind),
    Retired(BreakpointId),
    /// The last count of each breakpoint.
    Hits(Vec<(BreakpointId, u64)>),
    #[serde(skip)]
    Ended(ExitStatus),
}

#[derive(Default)]
pub struct Inbox {
    contents: Mutex<Contents>,
    has_room: Condvar,
}

#[derive(Default)]
struct Contents {
    words: Vec<Word>,
    wake: Option<Wake>,
    is_closed: bool,
}

impl Inbox {
    /// Blocks while the engine is behind. A parcel that is not for the debugger is dropped.
    pub fn hear(&self, tiding: Tiding) {
        let word = match tiding {
            Tiding::Text { stream: Stream::Stdout, text, .. } => {
                Word::Event(EventKind::Stdout { text })
            }
            Tiding::Text { text, .. } => Word::Event(EventKind::Stderr { text }),
            Tiding::Parcel { parcel, .. } => {
                let Ok(word) = serde_json::from_slice(parcel.part(1)) else { return };
                word
            }
            Tiding::Ended(status) => Word::Ended(status),
        };
        let is_full = |contents: &mut Contents| contents.words.len() >= FULL;
        let waited = self.has_room.wait_while(lock(&self.contents), is_full);
        let mut contents = waited.unwrap_or_else(PoisonError::into_inner);
        if !contents.is_closed {
            contents.words.push(word);
            contents.wake.iter().filter(|_| contents.words.len() == 1).for_each(|wake| wake());
        }
    }

    pub(super) fn set_wake(&self, wake: Option<Wake>) {
        wake.iter().for_each(|wake| wake());
        lock(&self.contents).wake = wake;
    }

    pub(super) fn take(&self) -> Vec<Word> {
        let words = std::mem::take(&mut lock(&self.contents).words);
        self.has_room.notify_all();
        words
    }

    pub(super) fn close(&self) {
        lock(&self.contents).is_closed = true;
        self.take();
    }
}
