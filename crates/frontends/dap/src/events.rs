//! From the program's news to events.

use hsx_debuggee::{Ending, Halt, News, Stream, words};
use hsxdbg::{Capability, Motion, Place, StopReason};
use serde_json::{Value, json};

use crate::Adapter;

/// Then requests have a turn.
const NEWS_PER_TURN: usize = 256;

impl Adapter {
    /// Passes on what the program has done.
    pub fn attend(&mut self) {
        for _ in 0..NEWS_PER_TURN {
            let Some(news) = self
                .debuggee
                .as_mut()
                .filter(|_| self.stage.is_started)
                .and_then(|it| it.next_news())
            else {
                return;
            };
            match news {
                News::Stopped(halt) if self.is_unwanted(&halt) => self.pass_over(&halt),
                _ if self.stage.is_disconnected => {}
                news => self.announce(news),
            }
        }
        (self.ring)();
    }

    fn announce(&mut self, news: News) {
        match news {
            News::Output(Stream::Stdout, text) => self.outbox.output("stdout", &text),
            News::Output(Stream::Stderr, text) => self.outbox.output("stderr", &text),
            News::Log(id, message) => {
                let place = self.breakpoints.place_of(id).cloned().unwrap_or_default();
                let (source, line) = self.position(None, &place);
                self.outbox.event("output", json!({"category": "console", "output": message + "\n", "source": source, "line": line}));
            }
            News::Remark(line) => self.outbox.say(line),
            News::InputWanted if std::mem::replace(&mut self.stage.has_explained_input, true) => {}
            News::InputWanted => self
                .outbox
                .say("The program waits for input. Enter a line here, or ^D to end its input."),
            News::Resumed(pid) => {
                self.references.expire_task(pid);
                self.stage.last_stopped = None;
                self.outbox
                    .event("continued", json!({"threadId": pid, "allThreadsContinued": false}));
            }
            News::Stopped(halt) => self.announce_stop(&halt),
            News::TaskEnded(pid) => {
                self.outbox.event("thread", json!({"reason": "exited", "threadId": pid}))
            }
            News::TaskAppeared(pid) => {
                self.outbox.event("thread", json!({"reason": "started", "threadId": pid}))
            }
            News::Progress(progress) => self.announce_progress(progress.percent()),
            News::BreakpointsChanged => self.follow_breakpoints(),
            News::Reloaded => self.announce_reload(),
            News::Ended(Ending::Lost(_)) if self.regain() => {}
            News::Ended(ending) => self.announce_end(&ending),
        }
    }

    fn announce_progress(&mut self, percentage: u64) {
        match &self.stage.progress {
            _ if !self.peer.supports_progress_reporting => {}
            Some(id) => self
                .outbox
                .event("progressUpdate", json!({"progressId": id, "percentage": percentage})),
            None => {
                self.stage.searches += 1;
                let id = self.stage.progress.insert(format!("search-{}", self.stage.searches));
                self.outbox.event("progressStart", json!({"progressId": id, "title": "Going back", "cancellable": true, "percentage": percentage}));
            }
        }
    }

    fn is_unwanted(&self, halt: &Halt) -> bool {
        match halt.reason {
            _ if self.stage.is_disconnected => true,
            _ if self.debuggee.as_ref().is_some_and(|it| it.is_observer()) => false,
            StopReason::Pause => false,
            _ if self.stage.configuration.no_debug => true,
            // To go on from there would lose the step.
            _ if self.debuggee.as_ref().is_some_and(|it| it.was_stepping_another(halt.pid)) => {
                false
            }
            StopReason::Fault { ref fault, .. } => {
                fault != "caught_error" && !self.stops_at_fault()
            }
            _ => false,
        }
    }

    fn pass_over(&mut self, halt: &Halt) {
        let Ok(debuggee) = self.debuggee_mut() else { return };
        // A language with errors of its own reports them itself.
        let is_unreported = !debuggee.can(Capability::Errors);
        let outcome = match halt.reason {
            StopReason::Deadlock { .. } => debuggee.kill(),
            _ => debuggee.resume(halt.pid, &Motion::Continue, false),
        };
        match (outcome, words::details(halt)) {
            (_, _) if self.stage.is_disconnected => {}
            (Err(_), _) => self.announce_stop(halt),
            (_, Some(details)) if is_unreported => {
                self.outbox.output("stderr", &format!("{details}, in {}\n", halt.place))
            }
            _ => {}
        }
    }

    pub(crate) fn announce_stop(&mut self, halt: &Halt) {
        if let Some(id) = self.stage.progress.take() {
            self.outbox.event("progressEnd", json!({"progressId": id}));
        }
        if self.breakpoints.has_pending() {
            self.follow_breakpoints();
        }
        // Finding them takes a walk of Lua's heap, which is too long for each step.
        if !matches!(halt.reason, StopReason::Step { .. })
            || !self.sources.has_announced(&halt.place)
        {
            self.announce_new_sources();
        }
        let is_all_stopped = self.debuggee.as_ref().is_some_and(|it| it.is_all_stopped());
        // A step resumes every thread, but a client would go on showing why the last one had stopped.
        if let Some(earlier) = self
            .stage
            .last_stopped
            .replace(halt.pid)
            .filter(|&earlier| earlier != halt.pid && is_all_stopped)
        {
            self.outbox
                .event("continued", json!({"threadId": earlier, "allThreadsContinued": true}));
        }
        let (hit, details) = (self.breakpoints.hit_by(&halt.reason), words::details(halt));
        let edit = self.stage.edit.take();
        let (reason, description) = match &halt.reason {
            StopReason::Step { .. } => (edit.unwrap_or("step"), None),
            StopReason::Entry => ("entry", None),
            StopReason::Pause => {
                ("pause", details.as_deref().filter(|_| halt.place == Place::default()))
            }
            StopReason::Breakpoint { .. } => {
                (hit.first().map_or("breakpoint", |(_, group)| group.stop_reason()), None)
            }
            StopReason::Watchpoint { .. } => ("data breakpoint", None),
            StopReason::Brk { .. } => ("breakpoint", details.as_deref()),
            StopReason::Fault { .. } => ("exception", None),
            StopReason::Deadlock { .. } => ("exception", Some("Deadlock")),
            StopReason::HistoryStart => ("entry", Some("Start of history")),
            StopReason::HistoryEnd => ("pause", Some("End of history")),
            StopReason::Exited { .. }
                if self.debuggee.as_ref().is_some_and(|it| it.is_at_exit()) =>
            {
                ("pause", Some("Exited"))
            }
            _ => ("step", None),
        };
        if let (StopReason::Watchpoint { .. }, Some(seen)) = (&halt.reason, &details) {
            self.outbox.say(seen);
        }
        let ids = Some(Vec::from_iter(hit.iter().map(|(id, _)| *id))).filter(|ids| !ids.is_empty());
        self.outbox.event(
            "stopped",
            json!({
                "reason": reason,
                "description": description,
                "text": details,
                "threadId": halt.pid,
                "allThreadsStopped": is_all_stopped,
                "hitBreakpointIds": ids,
            }),
        );
        let pc = halt.place.address.map(|pc| format!("{pc:#06x}"));
        self.telemetry(json!({"subsystem": "hsx-disassembly", "action": "refresh", "pc": pc}));
    }

    fn announce_end(&mut self, ending: &Ending) {
        self.references.expire();
        if let Some(Err(why)) = self.debuggee.as_mut().map(|debuggee| debuggee.tidy_up()) {
            self.outbox.say(format!("Warning: {why}"));
        }
        match ending {
            Ending::Exited(code) => self
                .outbox
                .say(format!("The program exited with code {}.", words::exit_code(*code))),
            Ending::Faulted(fault) => {
                self.outbox.say(format!("The program has ended with a fault: {fault}."))
            }
            Ending::Lost(why) => self
                .outbox
                .output("important", &format!("The connection to the program is lost: {why}.\n")),
            Ending::Killed => {}
        }
        if let Some(code) = ending.exit_code() {
            self.outbox.event("exited", json!({"exitCode": code}));
        }
        self.tell_of_connection("disconnected");
        self.outbox.event("terminated", Value::Null);
    }

    pub(crate) fn tell_of_connection(&mut self, state: &str) {
        if let Some(debuggee) = &self.debuggee {
            let address = debuggee.client().remote().ok().map(|remote| remote.options().address());
            let (host, port) =
                address.as_ref().and_then(|address| address.rsplit_once(':')).unzip();
            let details = json!({"pid": debuggee.pids()[0], "host": host, "port": port.and_then(|port| port.parse::<u16>().ok())});
            self.telemetry(
                json!({"subsystem": "hsx-connection", "state": state, "details": details}),
            );
        }
    }

    fn telemetry(&mut self, body: Value) {
        if self.defaults.sends_telemetry {
            self.outbox.event("telemetry", body);
        }
    }
}
