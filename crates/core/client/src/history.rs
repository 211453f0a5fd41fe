//! Going back, and the long jobs that look through a run.

use std::ops::ControlFlow;

use hsx_protocol::*;

use crate::Client;

fn another_job() -> Error {
    ErrorCode::Disconnected.because("the engine answered for another job")
}

/// With [`Capability::Timeline`].
///
/// A method with `on_progress` calls it every few milliseconds. A break cancels the job, with
/// [`ErrorCode::Cancelled`].
impl Client {
    /// Like [`Client::resume`]: it returns at once, exactly one stop follows, and a pause interrupts it.
    ///
    /// An executive stands still until it is back in the present, or an edit starts a new future. It
    /// refuses while another session has a task locked.
    pub fn travel(&self, pid: Pid, travel: Travel) -> Result<()> {
        self.resume(pid, Motion::Travel(travel))
    }

    /// How far history reaches, and where in it the program stands.
    pub fn timeline(&self) -> Result<Timeline> {
        self.call(Request::Timeline)
    }

    /// Names the point where the program stands, for [`Travel::Bookmark`], whose stop is then this task's.
    pub fn set_bookmark(&self, pid: Pid, name: &str) -> Result<()> {
        self.call(Request::SetBookmark { name: name.into(), pid })
    }

    /// Forgets a name that [`Client::set_bookmark`] has given.
    pub fn remove_bookmark(&self, name: &str) -> Result<()> {
        self.call(Request::RemoveBookmark { name: name.into() })
    }

    /// The last `limit` changes of an expression: in all of history, or for a local in its frame so far.
    pub fn value_history(
        &self,
        frame: Handle,
        expression: &str,
        format: Format,
        limit: usize,
        on_progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<ValueHistory> {
        match self.finish(
            Request::ValueHistory { frame, expression: expression.into(), format, limit },
            on_progress,
        )? {
            Work::ValueHistory(history) => Ok(history),
            _ => Err(another_job()),
        }
    }

    /// The bytes of a file that holds all of history, with its programs and their sources.
    pub fn recording(
        &self,
        on_progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Vec<u8>> {
        match self.finish(Request::Recording, on_progress)? {
            Work::Recording(Bytes(bytes)) => Ok(bytes),
            _ => Err(another_job()),
        }
    }

    fn finish(
        &self,
        mut request: Request,
        mut on_progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Work> {
        let can_settle = matches!(request, Request::Profile { .. });
        loop {
            match self.call(request)? {
                Work::Unfinished { job, progress } => {
                    let settle = on_progress(progress).is_break();
                    if settle && !can_settle {
                        return Err(ErrorCode::Cancelled.because("interrupted"));
                    }
                    request = Request::Work { job, settle };
                }
                result => return Ok(result),
            }
        }
    }
}

/// With [`Capability::Profiler`].
impl Client {
    /// Makes profiles begin here. Lua needs this, and counts lines only `with_coverage`, which slows it.
    pub fn start_profile(&self, pid: Pid, with_coverage: bool) -> Result<()> {
        self.call(Request::StartProfile { pid, coverage: with_coverage })
    }

    /// Makes profiles end here.
    pub fn stop_profile(&self, pid: Pid) -> Result<()> {
        self.call(Request::StopProfile { pid, forget: false })
    }

    /// Makes HSX profiles cover all of history again, and drops Lua's samples.
    pub fn forget_profile(&self, pid: Pid) -> Result<()> {
        self.call(Request::StopProfile { pid, forget: true })
    }

    /// Of all HSX tasks, or of one Lua. `with_spans` adds when each call and message was. A break from
    /// `on_progress` gives a [partial](Profile::partial) one.
    pub fn profile(
        &self,
        pid: Pid,
        with_spans: bool,
        on_progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Profile> {
        match self.finish(Request::Profile { pid, spans: with_spans }, on_progress)? {
            Work::Profile(profile) => Ok(*profile),
            _ => Err(another_job()),
        }
    }
}
