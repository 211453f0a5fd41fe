//! Sharing one transport's events among several subscribers.
//!
//! There is no thread behind it. Whoever finds its own queue empty reads the transport for all.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hsx_protocol::{Event, EventKind, EventType, EventTypes, Pid, Result, Transport};

use crate::v1::DeliveryWarning;
use crate::{gap_event, lock};

const DEFAULT_CAPACITY: usize = 4096;
/// Stops are kept beyond a queue's capacity, up to this many more.
const SPARE_FOR_STOPS: usize = 65_536;
/// For events that the engine has said are on their way.
const PROMISE_PATIENCE: Duration = Duration::from_secs(5);

/// Which events a [`Subscription`] takes, and what happens when it falls behind.
#[derive(Clone, Debug)]
#[must_use]
pub struct Filter {
    types: EventTypes,
    pids: Option<Vec<Pid>>,
    capacity: usize,
    is_lossless: bool,
}

impl Filter {
    /// These types, of every task. When 4,096 are queued, further ones are dropped, and one event
    /// for which [`Event::is_gap`] holds stands for them. Stops are kept.
    pub fn new(types: impl IntoIterator<Item = EventType>) -> Self {
        Self {
            types: types.into_iter().collect(),
            pids: None,
            capacity: DEFAULT_CAPACITY,
            is_lossless: false,
        }
    }

    /// Only the events of these tasks, and those that have no pid.
    pub fn pids(self, pids: impl IntoIterator<Item = Pid>) -> Self {
        Self { pids: Some(pids.into_iter().collect()), ..self }
    }

    /// How many events may be queued.
    pub fn capacity(self, capacity: usize) -> Self {
        Self { capacity: capacity.max(1), ..self }
    }

    /// A full queue then holds up the client's other subscribers, and in the end the connection,
    /// where [`Options::lossless`](crate::Options::lossless) decides.
    pub fn lossless(self) -> Self {
        Self { is_lossless: true, ..self }
    }

    fn admits(&self, event: &Event) -> bool {
        let is_of_its_tasks =
            self.pids.as_ref().zip(event.pid).is_none_or(|(pids, pid)| pids.contains(&pid));
        let is_loss =
            matches!(&event.kind, EventKind::Delivery(it) if it.reason == DeliveryWarning::VM_LOST);
        event.is_gap() || is_loss || self.types.contains(event.kind.event_type()) && is_of_its_tasks
    }
}

struct Queue {
    filter: Filter,
    events: VecDeque<Event>,
}

impl Queue {
    fn is_blocking(&self) -> bool {
        self.filter.is_lossless && self.events.len() >= self.filter.capacity
    }

    fn offer(&mut self, event: &Event) {
        let room = self.filter.capacity.saturating_add(if event.kind.is_vital() {
            SPARE_FOR_STOPS
        } else {
            0
        });
        if self.filter.is_lossless || self.events.len() < room {
            return self.events.push_back(event.clone());
        }
        match self.events.back_mut().filter(|last| last.is_gap()) {
            Some(Event { seq, kind: EventKind::Delivery(gap), .. }) => {
                (*seq, gap.count) =
                    (event.seq, gap.count.filter(|_| !event.is_gap()).map(|count| count + 1));
            }
            _ => self.events.push_back(gap_event(event.seq, (!event.is_gap()).then_some(1))),
        }
    }
}

#[derive(Default)]
struct State {
    queues: BTreeMap<u64, Queue>,
    last_key: u64,
    is_being_read: bool,
    /// The last event that has been shared out.
    last_seq: u64,
    sleepers: usize,
}

pub(crate) struct Hub {
    transport: Arc<dyn Transport>,
    state: Mutex<State>,
    changed: Condvar,
}

/// The key of the queue behind [`crate::Client::next_event`].
pub(crate) const OWN_QUEUE: u64 = 0;

impl Hub {
    pub fn new(transport: Arc<dyn Transport>) -> Self {
        let own =
            Queue { filter: Filter::new(EventTypes::DEBUGGING.iter()), events: VecDeque::new() };
        let state = State { queues: [(OWN_QUEUE, own)].into(), ..State::default() };
        Self { transport, state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn subscribe(self: &Arc<Self>, filter: Filter) -> Result<Subscription> {
        let (types, mut state) = (filter.types, lock(&self.state));
        state.last_key += 1;
        let subscription = Subscription { hub: self.clone(), key: state.last_key };
        state.queues.insert(subscription.key, Queue { filter, events: VecDeque::new() });
        drop(state);
        self.transport.add_event_types(types).map(|()| subscription)
    }

    pub fn next(&self, key: u64, timeout: Duration) -> Result<Option<Event>> {
        self.try_next(key, timeout).map(|(event, _)| event)
    }

    /// Without an event, also tells whether all that the engine has promised has been shared out.
    fn try_next(&self, key: u64, timeout: Duration) -> Result<(Option<Event>, bool)> {
        let (start, mut state) = (Instant::now(), lock(&self.state));
        loop {
            if let Some(queue) = state.queues.get_mut(&key) {
                // A client that never reads its own queue must not be held up by it.
                queue.filter.is_lossless |= key == OWN_QUEUE;
                if let Some(event) = queue.events.pop_front() {
                    self.wake(&state);
                    return Ok((Some(event), true));
                }
            }
            let is_blocked = state.queues.values().any(Queue::is_blocking);
            if state.is_being_read || is_blocked {
                let is_behind = state.last_seq < self.transport.promised_event();
                let patience =
                    if is_behind && !is_blocked { timeout.max(PROMISE_PATIENCE) } else { timeout };
                let Some(left) = patience.checked_sub(start.elapsed()) else {
                    return Ok((None, !is_behind && !is_blocked));
                };
                state.sleepers += 1;
                state = self
                    .changed
                    .wait_timeout(state, left)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0;
                state.sleepers -= 1;
                continue;
            }

            state.is_being_read = true;
            drop(state);
            let read = self.transport.next_event(timeout.saturating_sub(start.elapsed()));
            state = lock(&self.state);
            state.is_being_read = false;
            self.wake(&state);
            let Some(event) = read? else { return Ok((None, true)) };
            state.last_seq = event.seq;
            state
                .queues
                .values_mut()
                .filter(|queue| queue.filter.admits(&event))
                .for_each(|queue| queue.offer(&event));
            // Events for the others must not keep this one here for ever.
            let has_own = state.queues.get(&key).is_some_and(|queue| !queue.events.is_empty());
            if !has_own
                && start.elapsed() > timeout.saturating_add(Duration::from_millis(1))
                && event.seq >= self.transport.promised_event()
            {
                return Ok((None, true));
            }
        }
    }

    fn wake(&self, state: &MutexGuard<State>) {
        if state.sleepers > 0 {
            self.changed.notify_all();
        }
    }
}

/// One reader's own queue of events, from the moment it was made.
pub struct Subscription {
    hub: Arc<Hub>,
    key: u64,
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}

impl Subscription {
    /// The next event, or `None` if none comes within `timeout`.
    pub fn next_event(&self, timeout: Duration) -> Result<Option<Event>> {
        self.hub.next(self.key, timeout)
    }

    /// Passes on the events that have come, and tells whether those are all up to the last reply.
    pub(crate) fn drain(&self, mut on_event: impl FnMut(Event)) -> Result<bool> {
        let promised = self.hub.transport.promised_event();
        for count in 0.. {
            match self.hub.try_next(self.key, Duration::ZERO)? {
                (None, is_complete) => return Ok(is_complete),
                (Some(event), _) => {
                    // A task that never rests must not keep it here either.
                    let has_enough = count >= DEFAULT_CAPACITY && event.seq >= promised;
                    on_event(event);
                    if has_enough {
                        break;
                    }
                }
            }
        }
        Ok(true)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut state = lock(&self.hub.state);
        state.queues.remove(&self.key);
        self.hub.wake(&state);
    }
}
