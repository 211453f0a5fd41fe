//! A breakpoint of any kind, as the engine's thread and each Lua share it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use hsx_engine::template::Template;
use hsx_protocol::{Action, BreakpointId, BreakpointSpec, Pid, Result};

use crate::code::Wanted;
use crate::inspect::check_expression;

/// What outlives a change of the breakpoint.
#[derive(Default)]
pub struct Tally {
    pub hits: AtomicU64,
    /// It is temporary, and has taken effect.
    is_spent: AtomicBool,
    /// A watch's last value.
    pub value: Mutex<Option<String>>,
    /// A watch names only globals.
    pub is_global: AtomicBool,
}

pub struct Point {
    pub id: BreakpointId,
    pub spec: BreakpointSpec,
    among: Option<Vec<Pid>>,
    /// For a code trigger.
    pub wanted: Option<Wanted>,
    pub message: Option<Template<String>>,
    pub tally: Arc<Tally>,
}

impl Point {
    pub fn new(
        id: BreakpointId,
        spec: &BreakpointSpec,
        among: Option<&[Pid]>,
        wanted: Option<Wanted>,
        tally: Arc<Tally>,
    ) -> Result<Arc<Self>> {
        spec.condition.as_deref().map(check_expression).transpose()?;
        let message = match &spec.action {
            Action::Log(text) => Some(Template::compile(text, |inside| {
                check_expression(inside).map(|()| inside.to_owned())
            })?),
            _ => None,
        };
        Ok(Arc::new(Self {
            id,
            spec: spec.clone(),
            among: among.map(Vec::from),
            wanted,
            message,
            tally,
        }))
    }

    pub fn is_for(&self, leader: Pid) -> bool {
        self.among.as_ref().is_none_or(|tasks| tasks.contains(&leader))
    }

    pub fn is_live(&self) -> bool {
        self.spec.enabled && !self.tally.is_spent.load(Ordering::Relaxed)
    }

    /// Counts a hit, and tells whether it takes effect.
    pub fn hit(&self) -> bool {
        let hits = self.tally.hits.fetch_add(1, Ordering::Relaxed) + 1;
        self.spec.hit_filter.is_none_or(|filter| filter.admits(hits))
            && !(self.spec.temporary && self.tally.is_spent.swap(true, Ordering::Relaxed))
    }
}
