//! Changing a program while it runs: its code, and its frames.

use hsx_protocol::*;

use crate::Client;

/// With [`Capability::Reload`]. In an executive or a host, these apply to the attached tasks.
impl Client {
    /// Takes up the changes to one source, or without a `file` to all. Breakpoints follow their
    /// lines, and handles expire. A syntax or build error changes nothing.
    ///
    /// Lua swaps the changed functions in, whether it is stopped or running. HSX rebuilds and
    /// [restarts](Reload::has_restarted), so a stop follows as after [`Client::restart`].
    pub fn reload(&self, file: Option<&str>) -> Result<Reload> {
        self.call(Request::Reload { file: file.map(Into::into) })
    }

    /// Starts or ends reloading whenever a source is saved. Each time brings an [`EventKind::Notice`]
    /// and an [`EventKind::Reloaded`], or else an [`EventKind::Warning`].
    pub fn watch_sources(&self, enabled: bool) -> Result<()> {
        self.call(Request::WatchSources { enabled })
    }
}

/// Like [`Client::resume`], each returns at once and exactly one stop follows. An error changes nothing.
impl Client {
    /// Starts a frame's function again, with [`Capability::Frames`]. What it has done to anything
    /// outside the frame stays done.
    pub fn restart_frame(&self, pid: Pid, frame: Handle) -> Result<()> {
        self.resume(pid, Motion::Edit(FrameEdit::Restart(frame)))
    }

    /// Makes a frame return now, with [`Capability::Frames`]. `values` is an expression in that
    /// frame, in Lua a list of them, or empty.
    pub fn force_return(&self, pid: Pid, frame: Handle, values: &str) -> Result<()> {
        self.resume(pid, Motion::Edit(FrameEdit::Return { frame, values: values.into() }))
    }

    /// Moves to another place of the innermost function, with [`Capability::Jump`].
    pub fn jump(&self, pid: Pid, to: Location) -> Result<()> {
        self.resume(pid, Motion::Edit(FrameEdit::Jump(to)))
    }
}
