//! The task's last instructions. A chosen row is what the other panels show.

use std::collections::BTreeMap;

use hsx_debuggee::code::{effects, flag_letters, instructions_at};
use hsx_profile::grouped;
use hsxdbg::v1::TraceRecord;
use hsxdbg::{Capability, Instruction, Pid, Place, Result};

use super::disassembly::{instruction_text, is_jump};
use super::{Hints, Panel, or_blank, or_note};
use crate::actions::{Action, Move};
use crate::desk::Job;
use crate::effect::{Effect, Question};
use crate::lookout::{Life, Reading};
use crate::widgets::{Canvas, Cursor, Line, Table};
use crate::world::{Picked, Reader, World};

const TABLE: Table<5> = Table::new([">Step", "PC", "Instruction", "Flags", "Changes"]);

#[derive(Clone, Copy, Default, PartialEq)]
enum Filter {
    #[default]
    All,
    Branches,
    Memory,
    Services,
}

impl Filter {
    fn next(self) -> Self {
        [Self::Branches, Self::Memory, Self::Services, Self::All][self as usize]
    }

    fn admits(self, record: &TraceRecord, text: &str) -> bool {
        match self {
            Self::All => true,
            Self::Branches => is_jump(text) || text == "RET",
            Self::Memory => record.mem_access.is_some(),
            Self::Services => text.starts_with("SVC"),
        }
    }
}

#[derive(Clone, PartialEq)]
struct Wanted {
    pid: Pid,
    filter: Filter,
    limit: Option<usize>,
    /// A whole trace is too dear to read at each idle look. It changes only with these.
    version: (Option<u64>, u64),
}

struct Records {
    is_on: bool,
    records: Vec<TraceRecord>,
    code: BTreeMap<u32, Instruction>,
}

fn read(reader: &mut Reader, Wanted { pid, filter, limit, .. }: Wanted) -> Result<Records> {
    let trace = reader.client.trace_records(pid, limit)?;
    let task = reader.client.tasks()?.into_iter().find(|task| task.pid == pid);
    // After a step back the buffer still has a future, and may have some steps twice.
    let mut bound = task
        .filter(|task| task.is_stopped)
        .and_then(|task| task.steps)
        .map_or(u64::MAX, |steps| steps + 1);
    let has_led_here = |record: &TraceRecord| {
        record.steps.is_none_or(|step| (step < bound).then(|| bound = step).is_some())
    };
    let mut records = Vec::from_iter(trace.records.into_iter().rev().filter(has_led_here));
    records.reverse();
    let code = instructions_at(&reader.client, pid, records.iter().map(|record| record.pc));
    records.retain(|record| filter.admits(record, code.get(&record.pc).map_or("", |it| &it.text)));
    Ok(Records { is_on: trace.enabled != Some(false), records, code })
}

#[derive(Default)]
pub struct Trace {
    switches_on: bool,
    /// The tasks whose trace it has switched on, which it does once.
    switched: Vec<Pid>,
    filter: Filter,
    cursor: Cursor,
    records: Reading<Wanted, Records>,
}

impl Trace {
    pub fn new(switches_on: bool) -> Self {
        Self { switches_on, ..Self::default() }
    }

    fn pick(&self, world: &mut World) -> Option<Effect> {
        let read = self.records.value()?;
        let record = read.records.get(self.cursor.index)?.clone();
        let mut place =
            read.code.get(&record.pc).map_or_else(Place::default, |it| it.place.clone());
        place.address = Some(record.pc);
        world.pick(Some(Picked { record, place }));
        Some(Effect::Nothing)
    }
}

impl Panel for Trace {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        let Some(pid) = world.standing.pid else { return };
        // While it runs only the end is seen, and a chosen row must not be pushed out of the list.
        let limit = (world.is_moving() && self.filter == Filter::All).then_some(canvas.height());
        let version = (world.task().and_then(|task| task.steps), world.jobs_done);
        let seen = match world.picked() {
            Some(_) => self.records.last(),
            None => world.read(
                &mut self.records,
                Life::Lasting,
                Wanted { pid, filter: self.filter, limit, version },
                read,
            ),
        };
        let Some(read) = or_note(seen, canvas, world) else { return };
        if self.switches_on
            && world.is_reachable()
            && !world.is_observer()
            && !self.switched.contains(&pid)
        {
            self.switched.push(pid);
            world.errands.push(Job::command("trace on").quiet());
        }
        if read.records.is_empty() {
            canvas.note(if read.is_on {
                "The trace is on, and has nothing yet."
            } else {
                "The trace is off."
            });
        }
        if world.picked().is_none() {
            (self.cursor.index, canvas.is_focused) = (usize::MAX, false);
        }
        TABLE.draw(canvas, &mut self.cursor, read.records.len(), |index| {
            let record = &read.records[index];
            let text = read
                .code
                .get(&record.pc)
                .map_or(format!("{:08x}", record.opcode), |it| it.text.clone());
            Some([
                Line::faint(grouped(record.steps.unwrap_or(record.seq))),
                Line::faint(format!("{:04x}", record.pc)),
                instruction_text(&text),
                or_blank(record.flags.map(flag_letters)),
                Line::plain(effects(record)),
            ])
        });
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        match action {
            // The first move chooses the last row.
            Action::Move(Move::Up) if world.picked().is_none() => self.pick(world),
            Action::Move(movement) => self.cursor.go(movement).then(|| self.pick(world))?,
            Action::Filter => {
                self.filter = self.filter.next();
                world.pick(None);
                Some(Effect::Nothing)
            }
            Action::Toggle => Some(
                Job::command(if self.records.value()?.is_on { "trace off" } else { "trace on" })
                    .into(),
            ),
            Action::Export => Some(
                Question::for_command("Export the trace to", "trace export")
                    .starting_as("trace.json")
                    .into(),
            ),
            Action::Open if world.can(Capability::Timeline) => {
                let since = world.task()?.steps?.checked_sub(world.picked()?.record.steps?)?;
                Some(Job::motion(format!("reverse-stepi {}", since + 1)).into())
            }
            _ => None,
        }
    }

    fn click(&mut self, _: usize, y: usize, world: &mut World) -> Option<Effect> {
        self.cursor.click(y).then(|| self.pick(world))?
    }

    fn hints(&self, world: &World) -> Hints {
        match world.picked() {
            Some(_) if world.can(Capability::Timeline) => {
                &[(Action::Follow, "follow"), (Action::Open, "go back there")]
            }
            Some(_) => &[(Action::Follow, "follow")],
            None => &[
                (Action::Filter, "filter"),
                (Action::Toggle, "on/off"),
                (Action::Export, "export"),
            ],
        }
    }

    fn caption(&self) -> String {
        let is_off = self.records.value().is_some_and(|read| !read.is_on);
        let filter = ["", "branches", "memory", "services"][self.filter as usize];
        [if is_off { "off" } else { "" }, filter].join(" ").trim().to_owned()
    }
}
