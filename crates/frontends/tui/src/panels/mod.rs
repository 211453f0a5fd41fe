//! The panels, and which of them a program can fill.

mod breakpoints;
mod disassembly;
mod expression;
mod log;
mod mailboxes;
mod memory;
mod output;
mod pager;
mod registers;
mod scheduler;
mod source;
mod stack;
mod tasks;
mod trace;
mod tree;
mod values;
mod variables;
mod watches;

use std::sync::Arc;

use hsxdbg::{Capability, Place};
use serde::Deserialize;

pub use output::ask_for_input;
pub use tasks::state_of;

use crate::actions::{Action, Move};
use crate::config::{Role, find_named};
use crate::effect::{Effect, Spot};
use crate::lookout::Seen;
use crate::widgets::{Canvas, Cursor, Line};
use crate::world::World;

pub type Hints = &'static [(Action, &'static str)];

pub trait Panel {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World);

    /// `None` leaves the key to whoever else wants it.
    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect>;

    /// At a column and a row of its own.
    fn click(&mut self, x: usize, y: usize, world: &mut World) -> Option<Effect>;

    /// Its main keys, for its title.
    fn hints(&self, world: &World) -> Hints;

    /// What it shows at present.
    fn caption(&self) -> String {
        String::new()
    }

    /// What the row at the cursor has no room for.
    fn detail(&self) -> Option<Line> {
        None
    }

    fn reveal(&mut self, _: Spot, _: &mut World) -> Effect {
        Effect::Nothing
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub enum Kind {
    Source,
    Disassembly,
    Variables,
    Registers,
    Stack,
    Tasks,
    Output,
    Log,
    Watches,
    Breakpoints,
    Memory,
    Trace,
    Mailboxes,
    Values,
    Scheduler,
}

impl TryFrom<String> for Kind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        find_named("panel", &name, Self::ALL.map(|kind| (kind.name(), kind)))
    }
}

impl Kind {
    pub const ALL: [Self; 15] = {
        use Kind::*;
        [
            Source,
            Disassembly,
            Variables,
            Registers,
            Stack,
            Tasks,
            Output,
            Log,
            Watches,
            Breakpoints,
            Memory,
            Trace,
            Mailboxes,
            Values,
            Scheduler,
        ]
    };

    pub fn title(self) -> String {
        format!("{self:?}")
    }

    pub fn name(self) -> String {
        self.title().to_lowercase()
    }

    /// `traces` is whether showing the trace switches it on.
    pub fn open(self, traces: bool) -> Box<dyn Panel> {
        match self {
            Self::Source => Box::<source::Source>::default(),
            Self::Disassembly => Box::<disassembly::Disassembly>::default(),
            Self::Variables => Box::<variables::Variables>::default(),
            Self::Registers => Box::<registers::Registers>::default(),
            Self::Stack => Box::<stack::Stack>::default(),
            Self::Tasks => Box::<tasks::Tasks>::default(),
            Self::Output => Box::<output::Output>::default(),
            Self::Log => Box::<log::Log>::default(),
            Self::Watches => Box::<watches::Watches>::default(),
            Self::Breakpoints => Box::<breakpoints::Breakpoints>::default(),
            Self::Memory => Box::<memory::Memory>::default(),
            Self::Trace => Box::new(trace::Trace::new(traces)),
            Self::Mailboxes => Box::<mailboxes::Mailboxes>::default(),
            Self::Values => Box::<values::Values>::default(),
            Self::Scheduler => Box::<scheduler::Scheduler>::default(),
        }
    }

    /// Why it is absent, if it is.
    pub fn lack(self, world: &World) -> Option<&'static str> {
        use Kind::*;
        let is_machine = world.can(Capability::Machine);
        let has_executive = world.can(Capability::Executive) || world.can(Capability::Node);
        let is_of_a_task = !matches!(self, Tasks | Output | Log | Mailboxes | Values | Scheduler);
        Some(match self {
            Log | Output => return None,
            _ if world.standing.client.is_none() => "there is no connection",
            Disassembly | Registers | Memory | Trace if !is_machine => {
                "this program does not run on an HSX machine"
            }
            Mailboxes | Values | Scheduler if !has_executive => "this program has no executive",
            _ if is_of_a_task && world.standing.pid.is_none() => "there is no current task",
            Source if is_machine && !world.has_source => "none of this program's sources is found",
            // Only version 1 of the protocol has a machine and no watches.
            Variables | Watches if is_machine && !world.can(Capability::Watches) => {
                "this executive cannot evaluate expressions"
            }
            Watches if !world.can(Capability::Watches) => "this program's data cannot be watched",
            _ => return None,
        })
    }

    /// Whether what it shows is of another moment than the one that the user looks at.
    pub fn is_outdated(self, world: &World) -> bool {
        match self {
            Self::Log => false,
            Self::Output => world.is_in_past(),
            _ if !world.is_reachable() => true,
            Self::Variables | Self::Stack => world.is_moving() || world.picked().is_some(),
            Self::Registers => world.is_moving() && world.picked().is_none(),
            Self::Memory | Self::Watches => world.picked().is_some(),
            _ => false,
        }
    }
}

/// The answer. Without one, the canvas says why.
fn or_note<T>(seen: Seen<T>, canvas: &mut Canvas, world: &World) -> Option<Arc<T>> {
    match seen {
        Some(Ok(answer)) => return Some(answer),
        Some(Err(error)) => canvas.note(&error.message),
        None if world.is_moving() => canvas.note("The task is running."),
        None => 0,
    };
    None
}

/// For a panel whose only moves are those of its list.
fn steer(cursor: &mut Cursor, movement: Move) -> Option<Effect> {
    cursor.go(movement).then_some(Effect::Nothing)
}

/// The two columns before a line or an instruction. `enabled` has an item for each breakpoint there.
fn gutter(enabled: impl Iterator<Item = bool>, is_current: bool, world: &World) -> Line {
    let mark = enabled.max().map_or(" ", |is_enabled| if is_enabled { "●" } else { "○" });
    let arrow = match () {
        _ if !is_current
            || !world.is_reachable()
            || world.is_moving() && world.picked().is_none() =>
        {
            Line::plain(" ")
        }
        _ if world.picked().is_some() => Line::of(Role::Past, "▷"),
        _ if world.standing.frame > 0 => Line::of(Role::Current, "▷"),
        _ => Line::of(Role::Current, "▶"),
    };
    Line::of(Role::Breakpoint, mark).then(&arrow)
}

/// Tells a panel once of each place that it should go to.
#[derive(Default)]
struct Follower(Option<(u64, Place)>);

impl Follower {
    fn news<'a>(&mut self, world: &'a World) -> Option<&'a Place> {
        let place = world.place().filter(|_| self.0.is_none() || world.is_place_settled())?;
        let now = Some((world.arrivals, place.clone()));
        (std::mem::replace(&mut self.0, now) != self.0).then_some(place)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// `main  app.c:12`
fn brief(place: &Place) -> Line {
    let function =
        Line::plain(place.function.as_ref().map_or(String::new(), |name| format!("{name}  ")));
    match (&place.file, place.line, place.address) {
        (Some(file), Some(line), _) => {
            function.and(Role::Faint, format!("{}:{line}", file_name(file)))
        }
        (_, _, Some(address)) => function.and(Role::Faint, format!("{address:#06x}")),
        _ => function,
    }
}

fn or_blank(value: Option<impl ToString>) -> Line {
    Line::plain(value.map(|value| value.to_string()).unwrap_or_default())
}

pub fn program_name(task: &hsxdbg::Task) -> &str {
    file_name(&task.program)
}
