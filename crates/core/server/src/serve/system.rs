//! The log, restarting and shutting down.

use hsx_protocol::Result;
use hsx_protocol::v1::*;

use crate::connection::Standing;
use crate::journal::{Level, Note};
use crate::service::{Call, Service};

impl Service<'_> {
    /// Each connection still gets the replies that it has been given.
    pub fn send_everyone_away(&mut self, reason: &str) {
        let numbers: Vec<_> = self.sessions.iter().map(|session| session.number).collect();
        numbers.into_iter().for_each(|number| self.close_session(number, reason));
        for &id in self.steps.keys() {
            self.target.node().into_iter().for_each(|node| node.cancel_step(id));
        }
        // Those of an executive to its VM are no clients'.
        let stays =
            |it: Standing| self.is_vm && !self.is_ending && (it.is_tether || !it.is_greeted);
        self.connections
            .values_mut()
            .filter(|it| !stays(it.standing))
            .for_each(|it| it.close_soon());
    }

    pub fn end(&mut self) {
        self.log(Note::new(Level::Info, "shutting down"));
        // A host's last words are still with its target.
        if let Some(part) = self.target.concurrent() {
            part.set_audience(&Default::default());
            self.engine.advance(self.target);
            self.publish();
        }
        self.is_ending = true;
        self.send_everyone_away("shutdown");
        // Values whose debounce time is not over are saved when their tasks go.
        for pid in self.target.node().map(|node| node.pids()).unwrap_or_default() {
            let _ = self.target.terminate(pid);
        }
        self.engine.take_events(self.target);
    }
}

impl Serve<Ping> for Call<'_, '_> {
    fn serve(&mut self, _: Ping) -> Result<Pong> {
        Ok(Pong { reply: "pong".into() })
    }
}

impl Serve<ReadLog> for Call<'_, '_> {
    fn serve(&mut self, ReadLog { limit, filter_session }: ReadLog) -> Result<LogReply> {
        let mut logs = self.service.journal.read(limit, filter_session.as_deref());
        for entry in logs.iter_mut().filter(|_| self.standing.is_read_only) {
            // Either may hold the id of another's session.
            (entry.session_id, entry.command_args) = (None, None);
        }
        Ok(LogReply { logs, cleared: None })
    }
}

impl Serve<ClearLog> for Call<'_, '_> {
    fn serve(&mut self, _: ClearLog) -> Result<LogReply> {
        Ok(LogReply { logs: Vec::new(), cleared: Some(self.service.journal.clear()) })
    }
}

impl Serve<Restart> for Call<'_, '_> {
    fn serve(&mut self, Restart { targets }: Restart) -> Result<RestartReply> {
        self.node()?;
        let names = targets
            .filter(|names| !names.is_empty())
            .map_or("vm exec".to_owned(), |names| names.join(" ").to_lowercase());
        let is_named = |wanted: &str| names.split_whitespace().any(|name| name == wanted);
        let mut restart = Restarted::default();
        if is_named("vm") {
            self.node()?
                .pids()
                .into_iter()
                .try_for_each(|pid| self.service.target.terminate(pid))?;
            self.service.publish();
            restart.vm = Some("requested".into());
        }
        if is_named("exec") {
            self.service.log(Note::new(Level::Info, "restarting"));
            self.service.send_everyone_away("restart");
            self.service.engine.breakpoints().retire_all(None);
            self.service.under_dbg.clear();
            self.node()?.serve(StopClock {})?;
            restart.exec = Some("scheduled".into());
        }
        Ok(RestartReply { restart })
    }
}

impl Serve<Shutdown> for Call<'_, '_> {
    fn serve(&mut self, _: Shutdown) -> Result<Done> {
        self.node()?;
        if self.service.is_vm {
            self.service.dismiss_executives()
        } else {
            self.service.end()
        }
        Ok(Done {})
    }
}
