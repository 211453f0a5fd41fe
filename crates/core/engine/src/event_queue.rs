//! The events that one client has yet to read.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hsx_protocol::{ErrorCode, Event, EventTypes, Result};

/// At this length the target stops running until the client has caught up. Nothing is dropped,
/// and requests are still answered.
const HOLD_TARGET_AT: usize = 512;

#[derive(Default)]
pub struct EventQueue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    events: VecDeque<Event>,
    /// Beside [`EventTypes::DEBUGGING`].
    further_types: EventTypes,
    newest: u64,
    holds_target: bool,
    is_closed: bool,
}

pub fn engine_gone() -> hsx_protocol::Error {
    ErrorCode::Disconnected.because("the debugger engine has ended")
}

impl EventQueue {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn extend(&self, events: &[Event]) {
        let mut state = self.lock();
        let types = state.further_types.union(EventTypes::DEBUGGING);
        state
            .events
            .extend(events.iter().filter(|event| types.contains(event.kind.event_type())).cloned());
        state.newest = state.events.back().map_or(state.newest, |event| event.seq);
        state.holds_target |= state.events.len() >= HOLD_TARGET_AT;
        self.changed.notify_all();
    }

    /// The last that was queued.
    pub fn newest(&self) -> u64 {
        self.lock().newest
    }

    pub fn add_types(&self, types: EventTypes) {
        let mut state = self.lock();
        state.further_types = state.further_types.union(types);
    }

    pub fn holds_target(&self) -> bool {
        self.lock().holds_target
    }

    pub fn close(&self) {
        let mut state = self.lock();
        (state.is_closed, state.holds_target) = (true, false);
        self.changed.notify_all();
    }

    pub fn is_closed(&self) -> bool {
        self.lock().is_closed
    }

    /// Calls `release` when the queue has drained far enough for a held target to go on.
    pub fn pop(&self, timeout: Duration, release: impl FnOnce()) -> Result<Option<Event>> {
        let is_empty = |state: &mut State| state.events.is_empty() && !state.is_closed;
        let waited = self.changed.wait_timeout_while(self.lock(), timeout, is_empty);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if state.holds_target && state.events.len() <= HOLD_TARGET_AT / 2 {
            state.holds_target = false;
            release();
        }
        match state.events.pop_front() {
            None if state.is_closed => Err(engine_gone()),
            event => Ok(event),
        }
    }
}
