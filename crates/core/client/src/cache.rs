//! Copies of what a client has read, kept true by events.

use std::collections::HashMap;
use std::fmt;

use hsx_protocol::*;

use crate::{Client, Filter, Subscription};

const PAGE_BYTES: u32 = 256;
/// A longer read goes straight to the engine.
const MAX_CACHED_READ: usize = 1 << 20;

/// Answers from what it has read before, and asks the engine only for what may have changed.
///
/// An answer is at least as new as the last reply that its [`Client`] has had. It takes in the
/// writes of other sessions as their events arrive. Where no event would tell of a change, as with
/// an executive that has only version 1, every answer comes from a request.
pub struct Cache {
    client: Client,
    changes: Subscription,
    tasks: HashMap<Pid, TaskCopy>,
    watches: Option<Vec<WatchValue>>,
    mailboxes: Option<Vec<Mailbox>>,
    stats: CacheStats,
}

#[derive(Default)]
struct TaskCopy {
    registers: Option<Vec<Register>>,
    backtrace: Option<Backtrace>,
    /// By address. One is short, or empty, only at the end of memory.
    pages: HashMap<u32, Vec<u8>>,
    /// The writes up to this event may be older than the pages.
    read_at: u64,
}

/// A watch that reports and does not stop.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WatchValue {
    /// Among the breakpoints.
    pub id: BreakpointId,
    /// The task that it is in.
    pub pid: Option<Pid>,
    /// As it was given.
    pub expression: String,
    /// The last, if it has had one.
    pub value: Option<String>,
}

/// How many answers have needed no request, and how many have needed one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Answers from a copy.
    pub hits: u64,
    /// Answers from a request.
    pub misses: u64,
}

impl CacheStats {
    fn get_or_fetch<T: Clone>(
        &mut self,
        copy: &mut Option<T>,
        fetch: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        *if copy.is_some() { &mut self.hits } else { &mut self.misses } += 1;
        Ok(match copy {
            Some(kept) => kept.clone(),
            None => copy.insert(fetch()?).clone(),
        })
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache").field("stats", &self.stats).finish_non_exhaustive()
    }
}

impl Cache {
    /// An empty one, with a subscription of its own.
    pub fn new(client: &Client) -> Result<Self> {
        use EventType::*;
        let changes =
            client.subscribe(Filter::new([Changed, MemoryChanged, Watch, Resumed, TaskEnded]))?;
        let (tasks, watches, mailboxes, stats) = Default::default();
        Ok(Self { client: client.clone(), changes, tasks, watches, mailboxes, stats })
    }

    /// Since it was made.
    pub fn stats(&self) -> CacheStats {
        self.stats
    }

    /// Of a stopped task's innermost frame.
    pub fn registers(&mut self, pid: Pid) -> Result<Vec<Register>> {
        self.catch_up(Some(pid))?;
        let (client, copy) = (&self.client, self.tasks.entry(pid).or_default());
        self.stats
            .get_or_fetch(&mut copy.registers, || client.registers(client.frame(pid, 0)?.handle))
    }

    /// All frames of a stopped task.
    pub fn backtrace(&mut self, pid: Pid) -> Result<Backtrace> {
        self.catch_up(Some(pid))?;
        self.stats.get_or_fetch(&mut self.tasks.entry(pid).or_default().backtrace, || {
            self.client.backtrace(pid, Page::ALL)
        })
    }

    /// Stops short at the end of memory.
    pub fn read_memory(&mut self, pid: Pid, address: u32, length: usize) -> Result<Vec<u8>> {
        self.catch_up(Some(pid))?;
        let Some(end) =
            address.checked_add(length as u32).filter(|_| (1..=MAX_CACHED_READ).contains(&length))
        else {
            return self.client.read_memory(pid, address, length);
        };
        let first = address - address % PAGE_BYTES;
        let starts = (first..end).step_by(PAGE_BYTES as usize);
        let TaskCopy { pages, read_at, .. } = self.tasks.entry(pid).or_default();
        if starts.clone().all(|start| pages.contains_key(&start)) {
            self.stats.hits += 1;
        } else {
            // All at once, so that they are of one moment.
            self.stats.misses += 1;
            let bytes =
                match self.client.read_memory(pid, first, starts.len() * PAGE_BYTES as usize) {
                    Err(error) if error.code == ErrorCode::InvalidArgument => Vec::new(),
                    read => read?,
                };
            *read_at = self.client.promised_event();
            let read = bytes.chunks(PAGE_BYTES as usize).chain(std::iter::repeat(&[][..]));
            pages.extend(starts.clone().zip(read.map(Vec::from)));
        }
        let bytes: Vec<u8> = starts
            .flat_map(|start| &pages[&start])
            .skip((address - first) as usize)
            .take(length)
            .copied()
            .collect();
        // The engine says what is wrong with an address beyond the memory.
        if bytes.is_empty() { self.client.read_memory(pid, address, length) } else { Ok(bytes) }
    }

    /// Their values follow the events that report each change.
    pub fn watches(&mut self) -> Result<Vec<WatchValue>> {
        self.catch_up(None)?;
        let mut tells_every_change = true;
        let watches = self.stats.get_or_fetch(&mut self.watches, || {
            let reporting = self
                .client
                .breakpoints()?
                .into_iter()
                .filter(|watch| watch.spec.action == Action::Report);
            let describe = |Breakpoint { id, spec, value, .. }| {
                tells_every_change &= spec.enabled
                    && spec.condition.is_none()
                    && spec.hit_filter.is_none()
                    && self.client.reports_changes(spec.pid);
                let (Trigger::Data { expression, .. } | Trigger::Bytes { expression, .. }) =
                    spec.trigger
                else {
                    return None;
                };
                Some(WatchValue { id, pid: spec.pid, expression, value })
            };
            Ok(reporting.filter_map(describe).collect())
        })?;
        self.watches.take_if(|_| !tells_every_change);
        Ok(watches)
    }

    /// As [`Client::mailboxes`] gives them.
    pub fn mailboxes(&mut self) -> Result<Vec<Mailbox>> {
        self.catch_up(None)?;
        self.stats.get_or_fetch(&mut self.mailboxes, || self.client.mailboxes())
    }

    /// Takes in the events that have come, and forgets what they cannot vouch for.
    fn catch_up(&mut self, pid: Option<Pid>) -> Result<()> {
        let mut events = Vec::new();
        let is_complete = self.changes.drain(|event| events.push(event));
        events.into_iter().for_each(|event| self.apply(event));
        if is_complete != Ok(true) || !self.client.reports_changes(None) {
            self.forget_all();
        } else if let Some(pid) = pid.filter(|&pid| !self.client.reports_changes(Some(pid))) {
            self.tasks.remove(&pid);
        }
        is_complete.map(drop)
    }

    fn forget_all(&mut self) {
        (self.tasks, self.watches, self.mailboxes) = Default::default();
    }

    fn apply(&mut self, event: Event) {
        match (event.kind, event.pid) {
            (EventKind::MemoryChanged(change), Some(pid)) => {
                let Some(copy) = self.tasks.get_mut(&pid) else { return };
                if event.seq <= copy.read_at {
                    return copy.pages.clear();
                }
                for (address, byte) in (change.address..).zip(change.data.0) {
                    let page = copy.pages.get_mut(&(address - address % PAGE_BYTES));
                    page.and_then(|page| page.get_mut((address % PAGE_BYTES) as usize))
                        .into_iter()
                        .for_each(|kept| *kept = byte);
                }
            }
            (EventKind::Watch(seen), _) => {
                let watch = self.watches.iter_mut().flatten().find(|watch| watch.id == seen.id);
                watch.into_iter().for_each(|watch| watch.value = Some(seen.new.clone()));
            }
            (EventKind::Changed { part: Part::Breakpoints }, _) => self.watches = None,
            (EventKind::Changed { part: Part::Mailboxes }, _) => self.mailboxes = None,
            (
                EventKind::Changed { part: Part::Task }
                | EventKind::Resumed
                | EventKind::TaskEnded { .. },
                pid,
            ) => {
                self.tasks.retain(|other, _| pid.is_some_and(|pid| pid != *other));
            }
            _ => self.forget_all(),
        }
    }
}
