//! Reloading a Lua wherever it is: parked, running, or idle in its host.

use std::sync::mpsc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hsx_lua_vm::Presence;
use hsx_protocol::{ErrorCode, EventKind, Reload, Result};

use super::control::{FOR_A_CHANGE, FOR_A_LINE, FOR_A_TURN};
use super::{Job, Link, Phase};
use crate::lock;
use crate::reload::revisions;

impl Link {
    /// Has some work done before the program's next line. Gives how long that may take, if it is running Lua.
    pub fn visit(&self, work: Job) -> Duration {
        self.lock().visits.push(work);
        if self.ring() >= Presence::Running { FOR_A_TURN } else { FOR_A_LINE }
    }

    /// A Lua that runs is held afterwards, until [`Link::release`].
    pub fn reload(&self, file: Option<&str>) -> Result<Reload> {
        let (own, shared) = (file.map(str::to_owned), self.lock());
        let (phase, is_parked, is_travelling) =
            (shared.phase, shared.is_parked, shared.is_travelling);
        drop(shared);
        match phase {
            Phase::Stopped if is_parked => {
                return self.ask_when(false, FOR_A_CHANGE, move |parked| {
                    parked.reload(own.as_deref(), true)
                });
            }
            _ if phase.is_over() => {
                return Err(ErrorCode::Ended.because("the program has ended; restart it"));
            }
            _ if is_travelling || lock(&self.timeline).as_ref().is_some_and(|it| it.is_in_past) => {
                return Err(ErrorCode::Running
                    .because("the program may be replaying its past; pause it first"));
            }
            _ => self.lock().is_held = true,
        }

        // Whichever side takes the sender decides who reports.
        let (reply_to, reply) = mpsc::channel();
        let reply_to = Arc::new(Mutex::new(Some(reply_to)));
        let theirs = reply_to.clone();
        let patience = self.visit(Box::new(move |parked| {
            let reply_to = lock(&theirs).take();
            match (reply_to, parked.reload(own.as_deref(), false)) {
                (Some(reply_to), outcome) => _ = reply_to.send(outcome),
                (None, Ok(reload)) if reload.files.is_empty() => {}
                (None, Ok(reload)) => {
                    parked.link().emit(EventKind::Notice { message: reload.to_string() });
                    parked.link().emit(EventKind::Reloaded)
                }
                (None, Err(why)) => parked
                    .link()
                    .emit(EventKind::Warning { message: format!("nothing is reloaded: {why}") }),
            }
        }));
        if let Ok(outcome) = reply.recv_timeout(patience) {
            return outcome;
        }
        // The swap waits for this lock, and so begins with the catalog as it is left here.
        let mut catalog = lock(&self.catalog);
        if lock(&reply_to).take().is_none() {
            drop(catalog);
            return reply
                .recv_timeout(FOR_A_CHANGE)
                .map_err(|_| ErrorCode::Refused.because("the reload has not ended"))?;
        }
        let revisions = revisions(&catalog, file, self.common.folder())
            .inspect_err(|_| _ = self.lock().visits.pop())?;
        let files = revisions.iter().map(|(source, _)| source.file.clone()).collect();
        revisions.into_iter().for_each(|(source, text)| catalog.expect(&source, text));
        Ok(Reload { files, is_pending: true, ..Reload::default() })
    }

    pub fn release(&self) {
        self.lock().is_held = false;
        self.notify();
    }
}
