//! What every frame needs to know of the program as a whole.

use std::sync::Arc;
use std::time::Instant;

use hsxdbg::{Breakpoint, Capability, Pid, Result, Task, Timeline, v1};

use crate::world::Reader;

/// To list more than this at each step would be felt.
const MANY_COROUTINES: usize = 256;

pub struct Overview {
    pub read_at: Instant,
    pub tasks: Arc<Vec<Task>>,
    pub breakpoints: Vec<Breakpoint>,
    pub timeline: Option<Timeline>,
    pub clock: Option<v1::Clock>,
}

impl Default for Overview {
    fn default() -> Self {
        let (tasks, breakpoints, timeline, clock) = Default::default();
        Self { read_at: Instant::now(), tasks, breakpoints, timeline, clock }
    }
}

#[derive(Clone, PartialEq)]
pub struct Wanted {
    pub capabilities: Vec<Capability>,
    /// The current task, if no other is in view.
    pub only: Option<Pid>,
}

impl Overview {
    /// A long list of coroutines that nobody looks at is kept for as long as the current task stands.
    pub fn read_after(&self, reader: &mut Reader, wanted: Wanted) -> Result<Self> {
        let (client, can) =
            (&reader.client, |capability| wanted.capabilities.contains(&capability));
        let stands =
            |pid| self.tasks.iter().any(|task| task.pid == pid) && client.frame(pid, 0).is_ok();
        let keeps_tasks = self.tasks.len() > MANY_COROUTINES
            && !can(Capability::Machine)
            && wanted.only.is_some_and(stands);
        let remote = client.remote().ok().filter(|_| can(Capability::Node));
        Ok(Self {
            tasks: if keeps_tasks { self.tasks.clone() } else { client.tasks()?.into() },
            read_at: Instant::now(),
            breakpoints: client.breakpoints().unwrap_or_default(),
            timeline: can(Capability::Timeline).then(|| client.timeline().ok()).flatten(),
            clock: remote
                .and_then(|remote| remote.request(v1::ClockStatus {}).ok())
                .map(|reply| reply.clock),
        })
    }
}
