//! The calls that led here. Its cursor selects the frame that the other panels show.

use std::ops::Range;

use hsxdbg::{Capability, Frame, Page, Pid, Result};

use super::{Hints, Panel, brief, or_note};
use crate::actions::{Action, RESTART_FRAME};
use crate::config::Role;
use crate::desk::Job;
use crate::effect::{Effect, Outcome, Spot};
use crate::lookout::{Life, Reading};
use crate::widgets::{Canvas, Cursor, Line, Table};
use crate::world::{Reader, World};

const PAGE_FRAMES: usize = 8;
/// A narrower panel leaves out the registers.
const WIDTH_FOR_REGISTERS: usize = 46;
const TABLE: Table<5> = Table::new(["", "", "", "", ""]);

struct Calls {
    /// Each with its stack pointer and its frame pointer.
    frames: Vec<(Frame, [Option<u32>; 2])>,
    total: usize,
}

fn read(
    reader: &mut Reader,
    (pid, wanted, with_registers): (Pid, Range<usize>, bool),
) -> Result<Calls> {
    let trace = reader.client.backtrace(pid, Page { start: wanted.start, count: wanted.len() })?;
    let with_pointers = |frame: Frame| {
        let registers = with_registers
            .then(|| reader.client.registers(frame.handle).ok())
            .flatten()
            .unwrap_or_default();
        let pointers =
            ["sp", "r7"].map(|name| registers.iter().find(|register| register.name == name)?.value);
        (frame, pointers)
    };
    Ok(Calls { frames: trace.frames.into_iter().map(with_pointers).collect(), total: trace.total })
}

#[derive(Default)]
pub struct Stack {
    cursor: Cursor,
    /// The session's frame as it was last seen, and the stop.
    followed: Option<((Pid, usize), u64)>,
    calls: Reading<(Pid, Range<usize>, bool), Calls>,
}

impl Stack {
    fn select(&self) -> Effect {
        Job::command(format!("frame {}", self.cursor.index)).quiet().into()
    }
}

impl Panel for Stack {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        let Some(frame @ (pid, selected)) = world.frame() else { return };
        if self.followed.replace((frame, world.stops)) != self.followed {
            self.cursor.index = selected;
        }
        let with_registers =
            world.can(Capability::Machine) && canvas.width() >= WIDTH_FOR_REGISTERS;
        let key = (pid, self.cursor.pages(canvas.height(), PAGE_FRAMES), with_registers);
        let Some(calls) =
            or_note(world.read(&mut self.calls, Life::Still, key, read), canvas, world)
        else {
            return;
        };
        if calls.total == 0 {
            canvas.note("There are no frames.");
        }
        let table = if with_registers { Table::new(["", "", "pc", "sp", "fp"]) } else { TABLE };
        table.draw(canvas, &mut self.cursor, calls.total, |index| {
            let (frame, [sp, fp]) = calls.frames.iter().find(|(frame, _)| frame.index == index)?;
            let hex = |value: Option<u32>| {
                Line::faint(
                    value
                        .filter(|_| with_registers)
                        .map_or(String::new(), |it| format!("{it:04x}")),
                )
            };
            let number = Line::of(Role::Current, if index == selected { "▶" } else { " " })
                .and(Role::Faint, index.to_string());
            let place = brief(&frame.place)
                .and(Role::Faint, if frame.place.is_tail_call { " (tail call)" } else { "" });
            Some([number, place, hex(frame.place.address), hex(*sp), hex(*fp)])
        });
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        match action {
            Action::Move(_) if world.is_moving() => None,
            Action::Move(movement) => self.cursor.go(movement).then(|| self.select()),
            Action::Open => Spot::of(world.place()?).map(Effect::Reveal),
            Action::Copy => Some(Effect::Run(Job::request(|session, client| {
                let frames = client.backtrace(session.pid()?, Page::ALL)?.frames;
                Ok(Outcome::Copy(
                    frames
                        .iter()
                        .map(|frame| format!("#{} {}\n", frame.index, frame.place))
                        .collect(),
                ))
            }))),
            _ => None,
        }
    }

    fn click(&mut self, _: usize, y: usize, _: &mut World) -> Option<Effect> {
        self.cursor.click(y).then(|| self.select())
    }

    fn hints(&self, world: &World) -> Hints {
        const ALL: Hints = &[
            (Action::Open, "source"),
            (Action::Copy, "copy"),
            (RESTART_FRAME, "again"),
            (Action::Return, "return"),
        ];
        if world.allows(Action::Return) && !world.is_observer() { ALL } else { &ALL[..2] }
    }
}
