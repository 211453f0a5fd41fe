//! The numbers by which a client names frames and values.
//!
//! They are not the engine's handles, which start again with each launch and know no expression.

use std::collections::HashMap;
use std::ops::Range;

use hsxdbg::{Children, ErrorCode, Handle, Pid, Result};

use crate::message::invalid;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrameRef {
    pub pid: Pid,
    pub index: usize,
    pub handle: Handle,
}

/// The children of a scope or a value, or a stretch of them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Container {
    pub frame: FrameRef,
    pub handle: Handle,
    pub range: Range<usize>,
    /// Otherwise it has them all, and code may have added some since.
    pub is_group: bool,
    /// Where the named ones begin.
    pub indexed: usize,
    /// What comes before a child's accessor in its expression, if it can have one.
    pub prefix: Option<String>,
    /// What the function that was stepped out of gave back, which is listed first.
    pub returned: Option<String>,
}

impl Container {
    pub fn new(frame: FrameRef, children: Children, prefix: Option<String>) -> Self {
        Self {
            frame,
            handle: children.handle,
            range: 0..children.count,
            is_group: false,
            indexed: children.indexed,
            prefix,
            returned: None,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Referent {
    Frame(FrameRef),
    Container(Container),
    /// All that an executive with only version 1 can show.
    Registers(FrameRef),
}

impl Referent {
    fn pid(&self) -> Pid {
        let (Self::Frame(frame)
        | Self::Registers(frame)
        | Self::Container(Container { frame, .. })) = self;
        frame.pid
    }
}

/// Numbers keep rising, so a stale one is an error and never another value.
#[derive(Default)]
pub struct References {
    referents: HashMap<u32, Referent>,
    /// Asking twice gives the same number, so that a client that polls uses up no memory.
    numbers: HashMap<Referent, u32>,
    /// The expression of each child that has been listed, by its container and name.
    pub expressions: HashMap<(u32, String), Option<String>>,
    last: u32,
}

impl References {
    pub fn issue(&mut self, referent: Referent) -> u32 {
        *self.numbers.entry(referent).or_insert_with_key(|referent| {
            self.last = self.last % i32::MAX as u32 + 1;
            self.referents.insert(self.last, referent.clone());
            self.last
        })
    }

    pub fn get(&self, number: u32) -> Result<&Referent> {
        self.referents.get(&number).ok_or_else(|| {
            ErrorCode::StaleHandle
                .because(format!("reference {number} is not from the current stop"))
        })
    }

    pub fn frame(&self, number: u32) -> Result<FrameRef> {
        match self.get(number)? {
            Referent::Frame(frame) => Ok(*frame),
            _ => Err(invalid(format!("reference {number} is not a frame"))),
        }
    }

    pub fn expire(&mut self) {
        *self = Self { last: self.last, ..Self::default() };
    }

    pub fn expire_task(&mut self, pid: Pid) {
        self.referents.retain(|_, referent| referent.pid() != pid);
        self.numbers.retain(|_, number| self.referents.contains_key(number));
        self.expressions.retain(|(number, _), _| self.referents.contains_key(number));
    }
}
