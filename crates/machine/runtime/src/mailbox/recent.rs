//! A mailbox's last messages, for people to look at.

use std::collections::VecDeque;
use std::fmt;

use super::Message;

const MAX_MESSAGES: usize = 8;
/// The newest is kept, whatever its size.
const MAX_BYTES: usize = 4096;

/// They stay when they have been received. No program can see them, so comparisons and files leave
/// them out. A snapshot has them, and so they go back in time with it.
#[derive(Clone, Default)]
pub struct Recent {
    messages: VecDeque<Message>,
    bytes: usize,
}

impl Recent {
    /// Oldest first.
    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.messages.iter()
    }

    pub(super) fn note(&mut self, message: &Message) {
        self.bytes += message.payload.len();
        while (self.messages.len() == MAX_MESSAGES || self.bytes > MAX_BYTES)
            && let Some(oldest) = self.messages.pop_front()
        {
            self.bytes -= oldest.payload.len();
        }
        self.messages.push_back(message.clone());
    }
}

impl PartialEq for Recent {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Recent {}

impl fmt::Debug for Recent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("_")
    }
}
