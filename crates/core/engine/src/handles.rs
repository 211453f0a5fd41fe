//! The numbers by which clients name frames and values.

use std::collections::HashMap;

use hsx_protocol::{ErrorCode, Handle, Pid, Result};

use crate::{ChildrenKey, FrameRef, Target, leader_of};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Referent {
    Frame(FrameRef),
    Children(Pid, ChildrenKey),
}

impl Referent {
    fn pid(self) -> Pid {
        match self {
            Self::Frame(FrameRef { pid, .. }) | Self::Children(pid, _) => pid,
        }
    }
}

#[derive(Default)]
pub struct Handles {
    referents: HashMap<Handle, Referent>,
    /// Asking twice gives the same handle, so that a client that polls uses up no memory.
    handles: HashMap<Referent, Handle>,
    last: u64,
}

impl Handles {
    pub fn for_frame(&mut self, frame: FrameRef) -> Handle {
        self.issue(Referent::Frame(frame))
    }

    pub fn for_children(&mut self, pid: Pid, key: ChildrenKey) -> Handle {
        self.issue(Referent::Children(pid, key))
    }

    pub fn frame(&self, handle: Handle) -> Result<FrameRef> {
        match self.referent(handle)? {
            Referent::Frame(frame) => Ok(frame),
            Referent::Children(..) => {
                Err(ErrorCode::InvalidArgument.because("that handle is not a frame"))
            }
        }
    }

    pub fn children(&self, handle: Handle) -> Result<(Pid, ChildrenKey)> {
        match self.referent(handle)? {
            Referent::Children(pid, key) => Ok((pid, key)),
            Referent::Frame(_) => Err(ErrorCode::InvalidArgument.because("that handle is a frame")),
        }
    }

    pub fn task_of(&self, handle: Handle) -> Result<Pid> {
        self.referent(handle).map(Referent::pid)
    }

    /// Expires the handles into one task and its coroutines, or into all.
    pub fn expire(&mut self, target: &mut dyn Target, pid: Option<Pid>) {
        self.referents
            .retain(|_, referent| pid.is_some_and(|pid| pid != leader_of(target, referent.pid())));
        self.handles.retain(|_, handle| self.referents.contains_key(handle));
    }

    fn issue(&mut self, referent: Referent) -> Handle {
        *self.handles.entry(referent).or_insert_with(|| {
            self.last += 1;
            self.referents.insert(Handle(self.last), referent);
            Handle(self.last)
        })
    }

    fn referent(&self, handle: Handle) -> Result<Referent> {
        self.referents.get(&handle).copied().ok_or_else(|| {
            ErrorCode::StaleHandle
                .because(format!("handle {} is not from the current stop", handle.0))
        })
    }
}
