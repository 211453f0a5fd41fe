//! The commands of the executive protocol, version 1, and the additions in their style.
//!
//! Each request is a struct whose [`Command::Reply`] is the type of its answer. Write
//! `..Default::default()` in every one, as later versions may add optional fields. Fields are named
//! as on the wire, which `docs/protocol-reference.md` describes.
//!
//! The commands by which a client keeps its own connections, session and events are not shown.

mod connections;
mod declare;
mod events;
mod execution;
mod fields;
mod inspection;
mod mailboxes;
mod registry;
mod routing;
mod sessions;
mod system;
mod tasks;
mod trace;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Result;
pub use connections::*;
pub use events::*;
pub use execution::*;
#[doc(hidden)]
pub use fields::{Field, Fields, Problem, Rule, excerpt};
pub use inspection::*;
pub use mailboxes::*;
pub use registry::*;
#[doc(hidden)]
pub use routing::*;
pub use sessions::*;
pub use system::*;
pub use tasks::*;
pub use trace::*;

/// A request, tied to the type of its reply. Only this module's types can be one.
pub trait Command: Serialize + Sized + declare::Sealed {
    /// What a success is answered with.
    type Reply: Serialize + DeserializeOwned;

    #[doc(hidden)]
    const ABOUT: About;

    #[doc(hidden)]
    fn read(fields: &Fields) -> Result<Self>;

    /// As it travels, with its `cmd` and `op`.
    #[doc(hidden)]
    fn to_json(&self) -> Map<String, Value> {
        let (cmd, op) = Self::ABOUT.spelling();
        let mut object = Map::from_iter([("cmd".to_owned(), cmd.into())]);
        object.extend((!op.is_empty()).then(|| ("op".to_owned(), op.into())));
        if let Ok(Value::Object(fields)) = serde_json::to_value(self) {
            object.extend(fields);
        }
        object
    }
}

/// Who may make a request, and whether a client may repeat it unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Access {
    Read,
    /// It reads, yet honours the lock on its `pid`.
    LockedRead,
    /// It changes only the caller's own session.
    Session,
    /// It changes what all share, whatever the locks. An observer may not.
    Shared,
    /// It changes a task. An observer may not, and it honours the lock.
    Write,
}

#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct About {
    pub name: &'static str,
    pub doc: &'static str,
    /// Each is `cmd` or `cmd op`, with `|` between spellings. An empty op is the default one.
    pub routes: &'static [&'static str],
    pub access: Access,
    pub fields: &'static [Rule],
}

impl About {
    /// Every `cmd` and `op` that mean it, the preferred first.
    pub fn spellings(&self) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        self.routes.iter().flat_map(|route| {
            let (cmds, ops) = route.split_once(' ').unwrap_or((route, ""));
            cmds.split('|').flat_map(move |cmd| ops.split('|').map(move |op| (cmd, op)))
        })
    }

    pub fn spelling(&self) -> (&'static str, &'static str) {
        self.spellings().next().unwrap_or_default()
    }
}

declare::objects! {
    /// A reply that says no more than `ok`.
    Done {}
}
