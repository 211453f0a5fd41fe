//! Going back takes every task along, so it needs them all, and has them until it returns.

use hsx_engine::Owner;
use hsx_protocol::{ErrorCode, Pid, Result};

use crate::service::{Call, Service};

impl Service<'_> {
    /// The session that has the executive in the past.
    fn traveller(&mut self) -> Option<Owner> {
        self.traveller.take_if(|_| {
            !self.target.timeline().is_some_and(|timeline| timeline.state().is_in_past)
        });
        self.traveller
    }

    /// Before a session lets go of a task.
    pub fn end_travel_of(&mut self, session: Owner) {
        if self.traveller() == Some(session) {
            self.target.timeline().into_iter().for_each(|timeline| timeline.return_to_present());
            self.has_released = true;
        }
    }
}

impl Call<'_, '_> {
    /// Another session's change would cost the traveller its future, and be lost with the past.
    pub fn require_access_to_the_past(&mut self) -> Result<()> {
        let Some(other) = self.service.traveller().filter(|&number| Some(number) != self.session)
        else {
            return Ok(());
        };
        let holder = self.service.sessions.get(Some(other))?.title();
        Err(ErrorCode::Locked
            .because(format!("executive_rewound: {holder} has taken the executive into the past")))
    }

    /// In the present that task runs, so it cannot be taken hold of, or be left with something that stops it.
    pub fn require_attached_if_in_past(&mut self, pid: Pid) -> Result<()> {
        self.require_access_to_the_past()?;
        match self.service.traveller().is_some() && !self.session()?.tasks.attached.contains(&pid) {
            true => Err(ErrorCode::Refused
                .because(format!("task {pid} is not attached, and can be only in the present"))),
            false => Ok(()),
        }
    }

    pub fn become_traveller(&mut self) -> Result<()> {
        let sessions = &self.service.sessions;
        let locks = sessions.locked_by_others(self.session).into_iter();
        if let Some((pid, rival)) =
            locks.min().and_then(|pid| Some((pid, sessions.rival_for(pid, self.session)?)))
        {
            return Err(ErrorCode::Locked.because(format!(
                "going back rewinds every task, and {} has task {pid} locked",
                rival.title()
            )));
        }
        self.service.traveller = self.session;
        Ok(())
    }
}
