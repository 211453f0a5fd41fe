//! Looking at a parked Lua, and running code in its frames.

mod children;
mod complaints;
mod containers;
mod evaluation;
mod framed;
mod routine;
mod stacks;
mod viewer;

use std::collections::HashMap;
use std::rc::Rc;

use hsx_lua_vm::{Frame, Halt, ThreadId};

use crate::link::Link;
use crate::lock;
use crate::session::Session;
pub use complaints::{check_expression, describe_error, failed};
use containers::Containers;
pub use framed::{Vantage, run_once};
pub use routine::{Routine, Routines};
pub use stacks::keep_shown;
pub use viewer::Viewer;

/// What lasts for one stop.
pub struct Parked<'s, 'h> {
    pub session: &'s mut Session,
    pub halt: &'h Halt<'h>,
    stacks: HashMap<ThreadId, Rc<[Frame<'h>]>>,
    containers: Containers<'h>,
    library: viewer::Library,
    has_surveyed: bool,
}

impl<'s, 'h> Parked<'s, 'h> {
    pub fn new(session: &'s mut Session, halt: &'h Halt<'h>) -> Self {
        Self {
            session,
            halt,
            stacks: HashMap::new(),
            containers: Containers::default(),
            library: Default::default(),
            has_surveyed: false,
        }
    }

    pub fn link(&self) -> &Link {
        &self.session.link
    }

    /// After anything may have changed: any table, the chunks that are loaded, and any coroutine.
    pub fn forget_what_was_seen(&mut self) {
        self.halt.rearm();
        self.link().lock().has_new_points = true;
        (self.has_surveyed, self.library) = Default::default();
        self.containers.forget_tables();
        self.stacks.retain(|thread, _| *thread == self.halt.current().id());
    }

    /// Brings the catalog up to date with the chunks that were loaded while no hook looked.
    pub fn survey(&mut self) {
        if !std::mem::replace(&mut self.has_surveyed, true) {
            lock(&self.session.link.catalog).add_functions(&self.halt.census().protos);
        }
    }
}
