//! The programs that are being debugged, by number.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hsx_debuggee::{Launcher, Origin};
use hsxdbg::{ErrorCode, Result};

use crate::session::Session;

const MAX_SESSIONS: usize = 32;

pub struct Sessions {
    launcher: Launcher,
    open: Mutex<BTreeMap<u32, Arc<Session>>>,
    last_id: AtomicU32,
}

fn has_ended(session: &Session) -> bool {
    session.with(|program| Ok(program.debuggee.has_ended())).unwrap_or(true)
}

impl Sessions {
    pub fn new(launcher: Launcher) -> Self {
        Self { launcher, open: Mutex::default(), last_id: AtomicU32::new(0) }
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<u32, Arc<Session>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// No session is locked while the list is, so a busy one holds up no other.
    pub fn all(&self) -> Vec<(u32, Arc<Session>)> {
        self.lock().clone().into_iter().collect()
    }

    /// At the limit, the oldest whose program has ended makes room.
    pub fn open(&self, origin: &Origin) -> Result<(u32, Arc<Session>)> {
        let full = || {
            ErrorCode::Refused
                .because(format!("the limit is {MAX_SESSIONS} sessions. Call end for one of them."))
        };
        let all = self.all();
        if all.len() >= MAX_SESSIONS {
            self.end(all.iter().find(|(_, session)| has_ended(session)).ok_or_else(full)?.0);
        }
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (session, mut open) = (Session::open(id, origin, &self.launcher)?, self.lock());
        if open.len() >= MAX_SESSIONS {
            return Err(full());
        }
        open.insert(id, session.clone());
        Ok((id, session))
    }

    /// Without an id, the only one whose program is alive, or else the newest.
    pub fn find(&self, id: Option<u32>) -> Result<(u32, Arc<Session>)> {
        let all = self.all();
        let listed = Vec::from_iter(all.iter().map(|(id, _)| id.to_string())).join(", ");
        let alive =
            Vec::from_iter(all.iter().filter(|(_, session)| id.is_none() && !has_ended(session)));
        let found = match id {
            Some(id) => all.iter().find(|(known, _)| *known == id),
            None => alive.first().copied().or(all.last()).filter(|_| alive.len() <= 1),
        };
        found.cloned().ok_or_else(|| {
            ErrorCode::NotFound.because(match id {
                _ if all.is_empty() => {
                    "no program is being debugged. Call launch or attach first.".into()
                }
                Some(id) => {
                    format!("there is no session {id}. Give one of these as `session`: {listed}.")
                }
                None => format!(
                    "several programs are being debugged. Give one of these as `session`: {listed}. Call end for any that you are done with."
                ),
            })
        })
    }

    pub fn end(&self, id: u32) {
        let removed = self.lock().remove(&id);
        removed.iter().for_each(|session| session.close());
    }

    pub fn end_all(&self) {
        self.all().into_iter().for_each(|(id, _)| self.end(id));
    }
}
