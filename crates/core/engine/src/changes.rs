//! Telling clients, once, that what they have read is out of date.
//!
//! Only what somebody has read is looked after, so a task that nobody inspects costs nothing, and
//! one that runs costs one event for each read.

use std::collections::BTreeMap;

use hsx_protocol::{EventKind, Part, Pid};

use crate::{BreakpointTable, Target, TargetEvent};

pub(crate) type Subject = (Part, Option<Pid>);

/// Each subject that has been read since its last change, with its version then.
#[derive(Default)]
pub(crate) struct Changes(BTreeMap<Subject, Option<u64>>);

fn version(subject: Subject, target: &dyn Target, table: &BreakpointTable) -> Option<u64> {
    match subject {
        (Part::Breakpoints, _) => Some(table.version()),
        (part, pid) => target.version(part, pid),
    }
}

impl Changes {
    pub fn note_read(&mut self, subject: Subject, target: &dyn Target, table: &BreakpointTable) {
        self.0.entry(subject).or_insert_with(|| version(subject, target, table));
    }

    pub fn report(
        &mut self,
        target: &dyn Target,
        table: &BreakpointTable,
        events: &mut Vec<TargetEvent>,
    ) {
        // Without a version nothing says that it is the same.
        let is_stale = |subject: &Subject, seen: &mut Option<u64>| {
            seen.is_none() || *seen != version(*subject, target, table)
        };
        let stale = self.0.extract_if(.., is_stale);
        events.extend(stale.map(|((part, pid), _)| (pid, EventKind::Changed { part })));
    }
}
