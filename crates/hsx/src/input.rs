//! Standard input that can be waited for with a timeout.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

/// Nothing is read until it is first asked for, so a program that wants no input leaves it alone.
#[derive(Default)]
pub struct Input {
    chunks: Option<Receiver<Vec<u8>>>,
    unread: VecDeque<u8>,
}

fn read_in_background() -> Receiver<Vec<u8>> {
    let (sender, chunks) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = io::stdin().read(&mut buffer)
            && sender.send(buffer[..length].to_vec()).is_ok()
        {}
    });
    chunks
}

impl Input {
    /// Empty if nothing comes within `patience`, and `None` at the end.
    pub fn read(&mut self, max_length: usize, patience: Duration) -> Option<Vec<u8>> {
        if self.unread.is_empty() {
            match self.chunks.get_or_insert_with(read_in_background).recv_timeout(patience) {
                Ok(chunk) => self.unread = chunk.into(),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return None,
            }
        }
        Some(self.unread.drain(..max_length.min(self.unread.len())).collect())
    }
}
