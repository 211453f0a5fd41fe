//! Numbering events, and keeping the recent ones for clients that come back.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use hsx_protocol::{Error, ErrorCode, Event, EventKind, EventType, EventTypes, Pid, Result};

use crate::filter::Filter;
use crate::sessions::Tasks;

/// Of stops and their kin, and as many of all other events.
pub const KEPT_EVENTS: usize = 4096;
const KEPT_BYTES: usize = 4 << 20;
/// Beyond this many, it is no longer known which tasks the forgotten events were about.
const MAX_PIDS_TRACKED: usize = 8192;

pub fn seq_evicted() -> Error {
    ErrorCode::Evicted.because("seq_evicted")
}

/// An event, and its line once a subscriber has needed that.
pub struct Logged {
    pub event: Event,
    line: OnceCell<Vec<u8>>,
}

impl Logged {
    pub fn new(event: Event) -> Rc<Self> {
        Rc::new(Self { event, line: OnceCell::new() })
    }

    /// Without its end.
    pub fn line(&self) -> &[u8] {
        self.line.get_or_init(|| {
            let mut line = Vec::with_capacity(320);
            self.event.write_line(&mut line);
            line
        })
    }

    /// Roughly the bytes of its line.
    pub fn weight(&self) -> usize {
        const USUAL: usize = 256;
        USUAL
            + match &self.event.kind {
                EventKind::Stdout { text }
                | EventKind::Stderr { text }
                | EventKind::Log { message: text, .. } => text.len(),
                EventKind::MemoryChanged(change) => 2 * change.length,
                EventKind::WatchUpdate(update) => 4 * update.new.0.len() + update.expr.len(),
                EventKind::Watch(seen) => seen.old.len() + seen.new.len() + seen.expression.len(),
                _ => 0,
            }
    }
}

/// Events in order, and their weight.
#[derive(Default)]
pub struct Events {
    events: VecDeque<Rc<Logged>>,
    pub weight: usize,
}

impl Events {
    pub fn len(&self) -> usize {
        self.events.len()
    }

    pub fn push(&mut self, logged: Rc<Logged>) {
        self.weight += logged.weight();
        self.events.push_back(logged);
    }

    pub fn pop_if(&mut self, is_wanted: impl FnOnce(&Event) -> bool) -> Option<Rc<Logged>> {
        let logged = self.events.pop_front_if(|logged| is_wanted(&logged.event))?;
        self.weight -= logged.weight();
        Some(logged)
    }

    pub fn pop(&mut self) -> Option<Rc<Logged>> {
        self.pop_if(|_| true)
    }

    pub fn after(&self, seq: u64) -> impl DoubleEndedIterator<Item = &Rc<Logged>> {
        self.events.range(self.events.partition_point(|logged| logged.event.seq <= seq)..)
    }
}

#[derive(Default)]
pub struct History {
    pub last_seq: u64,
    /// Apart, so that a trace cannot push a stop out.
    vital: Events,
    others: Events,
    /// The newest forgotten event of each type, and of each task.
    forgotten_types: BTreeMap<u8, u64>,
    forgotten_pids: BTreeMap<Option<Pid>, u64>,
    forgotten_of_any_pid: u64,
}

impl History {
    pub fn next_seq(&mut self) -> u64 {
        self.last_seq += 1;
        self.last_seq
    }

    pub fn record(&mut self, ts: f64, pid: Option<Pid>, kind: EventKind) -> Rc<Logged> {
        let logged = Logged::new(Event { seq: self.next_seq(), ts, pid, kind });
        let ring = if logged.event.kind.is_vital() { &mut self.vital } else { &mut self.others };
        ring.push(logged.clone());
        while ring.len() > KEPT_EVENTS || ring.weight > KEPT_BYTES {
            let Some(oldest) = ring.pop() else { break };
            let Event { seq, pid, kind, .. } = &oldest.event;
            for newest in [
                self.forgotten_types.entry(kind.event_type() as u8).or_default(),
                self.forgotten_pids.entry(*pid).or_default(),
            ] {
                *newest = (*newest).max(*seq);
            }
        }
        self.bound_forgotten_pids();
        logged
    }

    fn bound_forgotten_pids(&mut self) {
        if self.forgotten_pids.len() > MAX_PIDS_TRACKED {
            self.forgotten_of_any_pid =
                std::mem::take(&mut self.forgotten_pids).into_values().max().unwrap_or(0);
        }
    }

    /// Notes that events of these types, of these tasks or of none, may have gone unrecorded.
    pub fn note_omission(&mut self, types: EventTypes, pids: BTreeSet<Pid>) {
        let seq = self.next_seq();
        self.forgotten_types.extend(types.iter().map(|kind| (kind as u8, seq)));
        self.forgotten_pids.extend(pids.into_iter().map(Some).chain([None]).map(|pid| (pid, seq)));
        self.bound_forgotten_pids();
    }

    /// The kept events that pass the filter. With `seq`, those after it, unless one may be missing.
    pub fn since(
        &self,
        seq: Option<u64>,
        filter: &Filter,
        tasks: &Tasks,
    ) -> Result<Vec<Rc<Logged>>> {
        if let Some(seq) = seq {
            let has_lost = |kind: EventType| {
                self.forgotten_types.get(&(kind as u8)).is_some_and(|&lost| lost > seq)
            };
            let mut pids = self.forgotten_pids.iter().filter(|(_, lost)| **lost > seq);
            let is_of_its_tasks = self.forgotten_of_any_pid > seq
                || pids.any(|(&pid, _)| filter.admits_pid(pid, tasks));
            if is_of_its_tasks && filter.types.iter().any(has_lost) {
                return Err(seq_evicted());
            }
        }
        let mut found = self.after(seq.unwrap_or(0));
        found.retain(|logged| filter.admits(&logged.event, tasks));
        Ok(found)
    }

    /// All that is kept.
    pub fn after(&self, seq: u64) -> Vec<Rc<Logged>> {
        let all = [&self.vital, &self.others].into_iter().flat_map(|ring| ring.after(seq));
        let mut found = Vec::from_iter(all.cloned());
        found.sort_by_key(|logged| logged.event.seq);
        found
    }
}
