//! Opening and closing sessions, and attaching them to tasks.

use hsx_engine::{Owner, leader_of};
use hsx_protocol::v1::*;
use hsx_protocol::wire::feature;
use hsx_protocol::{ErrorCode, EventKind, Part, Pid, Result, unix_time};

use crate::journal::{Level, Note};
use crate::service::{Call, Service};

const DETACHED: &str = "detached";

impl Service<'_> {
    /// Takes a session's breakpoints off some of its tasks, lets those go on, and frees their locks.
    fn release(&mut self, number: Owner, pids: &[Pid], reason: &str) {
        self.end_travel_of(number);
        let existing = self.target.node().map(|node| node.pids()).unwrap_or_default();
        // A subscriber to its attached tasks hears no more of these, so its copies end here.
        pids.iter().filter(|pid| existing.binary_search(pid).is_ok()).for_each(|&pid| {
            self.announce(unix_time(), Some(pid), EventKind::Changed { part: Part::Task })
        });
        let Ok(session) = self.sessions.get_mut(Some(number)) else { return };
        let ending = SessionEnd {
            // A read-only subscriber must not get an id that can still be used.
            session: if self.token.is_some() || reason == DETACHED {
                number.to_string()
            } else {
                session.id.to_string()
            },
            client: session.client.clone(),
            reason: reason.into(),
        };
        let tasks = &mut session.tasks;
        let debugged: Vec<Pid> = tasks.attached.extract_if(.., |pid| pids.contains(pid)).collect();
        let locked: Vec<Pid> =
            pids.iter().copied().filter(|pid| tasks.locked.contains(pid)).collect();
        let found_paused: Vec<Pid> =
            tasks.found_paused.extract_if(.., |pid| pids.contains(pid)).collect();
        self.engine.follow(self.target, session.caller());
        locked.iter().for_each(|&pid| self.sessions.set_lock(number, pid, false));

        for task in self
            .target
            .tasks()
            .into_iter()
            .filter(|task| debugged.contains(&task.pid) && locked.contains(&task.pid))
        {
            if let Some(node) = self
                .target
                .node()
                .filter(|_| !(task.is_stopped && found_paused.contains(&task.pid)))
            {
                // A task that has faulted stays as it is.
                let _ = node.serve(Resume { pid: task.pid });
            }
        }
        let is_real = |pid: &Pid| existing.binary_search(pid).is_ok() || debugged.contains(pid);
        locked.into_iter().filter(is_real).for_each(|pid| {
            self.announce(unix_time(), Some(pid), EventKind::LockReleased(ending.clone()))
        });
        self.state_demand();
        self.has_released = true;
    }

    pub fn close_session(&mut self, number: Owner, reason: &str) {
        self.end_travel_of(number);
        let Ok(session) = self.sessions.get(Some(number)) else { return };
        let pids: Vec<Pid> =
            session.tasks.locked.iter().chain(&session.tasks.attached).copied().collect();
        let ending = SessionEnd {
            session: session.id.to_string(),
            client: session.client.clone(),
            reason: reason.into(),
        };
        let level =
            if reason == "expired" && !pids.is_empty() { Level::Warning } else { Level::Info };
        let note = Note::new(
            level,
            format!("{} {}", session.title(), if reason == "expired" { reason } else { "closed" }),
        );
        self.log(note.by(Some(session.tag())).with("reason", reason));
        if !pids.is_empty() {
            self.release(
                number,
                &Vec::from_iter(std::collections::BTreeSet::from_iter(pids)),
                reason,
            );
        }
        self.cancel_steps_by(number);
        self.announce(unix_time(), None, EventKind::SessionClosed(ending));
        self.end_feed(number);
        self.sessions.remove(number);
        self.engine.forget(self.target, number);
    }

    /// After a kill. A lock from `pid_lock` stays, as it may name a task that does not exist.
    pub fn forget_task(&mut self, pid: Pid) {
        self.engine.breakpoints().retire_all(Some(pid));
        self.under_dbg.remove(&pid);
        let attached = self.sessions.iter().filter(|session| session.tasks.attached.contains(&pid));
        attached
            .map(|session| session.number)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|number| self.release(number, &[pid], DETACHED));
    }
}

impl Call<'_, '_> {
    /// Makes a task one of the session's.
    pub fn take_up(&mut self, pid: Pid, is_found_paused: bool) -> Result<()> {
        let (number, is_observer) =
            self.session().map(|session| (session.number, session.is_observer))?;
        if !is_observer {
            self.require_lock(pid)?;
            self.require_attached_if_in_past(pid)?;
            self.service.sessions.set_lock(number, pid, true);
            self.service.cancel_steps_against(number, &[pid]);
        }
        let Service { sessions, engine, target, .. } = &mut *self.service;
        let session = sessions.get_mut(Some(number))?;
        if !session.tasks.attached.contains(&pid) {
            session.tasks.attached.push(pid);
            session.tasks.found_paused.extend(is_found_paused.then_some(pid));
            engine.follow(*target, session.caller());
        }
        self.service.state_demand();
        if is_observer { Ok(()) } else { self.service.target.pause(pid) }
    }

    fn describe_session(&self) -> Result<SessionReply> {
        Ok(SessionReply { session: self.session()?.describe() })
    }
}

impl Serve<OpenSession> for Call<'_, '_> {
    fn serve(&mut self, request: OpenSession) -> Result<SessionReply> {
        self.session = None;
        request.pid_lock.iter().flatten().try_for_each(|&pid| {
            self.require_full_access("lock a task")?;
            self.require_lock(pid).and_then(|()| self.require_access_to_the_past())
        })?;
        let service = &mut *self.service;
        let is_offered = |name: &&str| {
            service.has_additions && (*name != feature::STORE || service.store.is_ok())
        };
        let offered: Vec<&str> = feature::VERSION_1
            .into_iter()
            .chain(feature::ADDITIONS.into_iter().filter(is_offered))
            .collect();
        let opened = service.sessions.open(request, &offered, self.standing.is_read_only)?;
        let (mut session, note) = (
            opened.describe(),
            Note::new(Level::Info, format!("{} opened", opened.title())).by(Some(opened.tag())),
        );
        service.log(note);
        service.cancel_steps_against(session.number, &session.pid_locks);
        session.warnings.take_if(|warnings| warnings.is_empty());
        Ok(SessionReply { session })
    }
}

impl Serve<KeepAlive> for Call<'_, '_> {
    fn serve(&mut self, _: KeepAlive) -> Result<Done> {
        self.session().map(|_| Done {})
    }
}

impl Serve<CloseSession> for Call<'_, '_> {
    fn serve(&mut self, _: CloseSession) -> Result<Done> {
        self.service.close_session(self.session()?.number, "closed");
        Ok(Done {})
    }
}

impl Serve<CurrentSession> for Call<'_, '_> {
    fn serve(&mut self, _: CurrentSession) -> Result<SessionReply> {
        self.describe_session()
    }
}

impl Serve<ListSessions> for Call<'_, '_> {
    fn serve(&mut self, _: ListSessions) -> Result<SessionList> {
        let with_age = |session: Session| Session {
            id: match self.standing.is_read_only && self.session != Some(session.number) {
                true => session.number.to_string(),
                false => session.id.clone(),
            },
            age_s: Some((unix_time() - session.created_at).max(0.0)),
            ..session
        };
        Ok(SessionList {
            sessions: self
                .service
                .sessions
                .iter()
                .map(|session| with_age(session.describe()))
                .collect(),
        })
    }
}

impl Serve<TerminateSession> for Call<'_, '_> {
    fn serve(
        &mut self,
        TerminateSession { target: id }: TerminateSession,
    ) -> Result<SessionClosedReply> {
        const REASON: &str = "admin_close";
        let number = self
            .service
            .sessions
            .number_of(&id)
            .ok_or_else(|| ErrorCode::NotFound.because("session_not_found"))?;
        self.service.close_session(number, REASON);
        Ok(SessionClosedReply { closed: ClosedSession { id, reason: REASON.into() } })
    }
}

impl Serve<AttachSession> for Call<'_, '_> {
    fn serve(&mut self, AttachSession { pid }: AttachSession) -> Result<SessionReply> {
        self.require_feature(feature::DEBUG)?;
        let pid = leader_of(self.service.target, pid);
        let task = self.service.target.tasks().into_iter().find(|task| task.pid == pid);
        let task =
            task.ok_or_else(|| ErrorCode::UnknownPid.because(format!("unknown pid {pid}")))?;
        self.take_up(pid, task.is_stopped)?;
        self.describe_session()
    }
}

impl Serve<DetachSession> for Call<'_, '_> {
    fn serve(&mut self, DetachSession { pid }: DetachSession) -> Result<SessionReply> {
        self.require_feature(feature::DEBUG)?;
        let session = self.session()?;
        let pids = match pid {
            None => session.tasks.attached.clone(),
            Some(pid) if session.tasks.concerns(pid) => vec![pid],
            Some(pid) => {
                return Err(ErrorCode::NotFound.because(format!("task {pid} is not attached")));
            }
        };
        self.service.release(session.number, &pids, DETACHED);
        self.describe_session()
    }
}

impl Serve<Settings> for Call<'_, '_> {
    fn serve(&mut self, Settings { set }: Settings) -> Result<SettingsReply> {
        let (client, store) = (&self.session()?.client, self.store()?);
        set.map(|changes| store.change_settings(client, &changes)).transpose()?;
        Ok(SettingsReply { settings: store.settings(client)? })
    }
}
