//! Which events a subscriber takes.

use hsx_protocol::v1::Filters;
use hsx_protocol::{ErrorCode, Event, EventType, EventTypes, Pid, Result};

use crate::sessions::{MAX_PIDS, Tasks};

#[derive(Clone, PartialEq)]
pub struct Filter {
    pub types: EventTypes,
    /// In order.
    pub pids: Option<Vec<Pid>>,
    only_attached: bool,
}

/// What a filter without categories takes.
fn usual_types(with_debug: bool) -> EventTypes {
    let is_usual =
        |kind: &EventType| *kind != EventType::Scheduler && (with_debug || !kind.is_debug());
    EventType::ALL.iter().copied().filter(is_usual).collect()
}

impl Filter {
    /// An empty list is no filter, and an unknown name matches nothing.
    pub fn new(filters: &Filters, with_debug: bool) -> Result<Self> {
        let types = match filters.categories.as_deref() {
            None | Some([]) => usual_types(with_debug),
            Some(names) => names.iter().filter_map(|name| EventType::named(name)).collect(),
        };
        let mut pids = filters.pid.clone().filter(|pids| !pids.is_empty());
        if pids.as_ref().is_some_and(|pids| pids.len() > MAX_PIDS) {
            return Err(ErrorCode::InvalidArgument
                .because(format!("filters.pid is limited to {MAX_PIDS} pids")));
        }
        pids.iter_mut().for_each(|pids| pids.sort_unstable());
        Ok(Self { types, pids, only_attached: filters.attached == Some(true) })
    }

    /// `tasks` are those of the subscriber's session.
    pub fn admits(&self, event: &Event, tasks: &Tasks) -> bool {
        self.types.contains(event.kind.event_type()) && self.admits_pid(event.pid, tasks)
    }

    pub fn admits_pid(&self, pid: Option<Pid>, tasks: &Tasks) -> bool {
        self.pids
            .as_ref()
            .is_none_or(|pids| pid.is_some_and(|pid| pids.binary_search(&pid).is_ok()))
            && (!self.only_attached || pid.is_none_or(|pid| tasks.concerns(pid)))
    }
}
