//! The instructions around an address.

use hsxdbg::{Instruction, Location, Pid, Result};

use super::breakpoints::{jump_to, run_to, toggle_at};
use super::{Follower, Hints, Panel, gutter, or_note};
use crate::actions::{Action, Move};
use crate::config::Role;
use crate::desk::Job;
use crate::effect::{Effect, Outcome, Question, Spot};
use crate::lookout::{Life, Reading};
use crate::widgets::{Canvas, Cursor, Line};
use crate::world::{Reader, World};

const TEXT_COLUMNS: usize = 19;
/// A narrower panel has labels among the notes, and no column for them.
const WIDTH_FOR_LABELS: usize = 56;
const MAX_LABEL_COLUMNS: usize = 16;

fn address(instruction: &Instruction) -> u32 {
    instruction.place.address.unwrap_or(0)
}

fn read(reader: &mut Reader, (pid, at, height): (Pid, u32, usize)) -> Result<Vec<Instruction>> {
    reader.client.disassemble(pid, at, height + 1, 3 * height + 2)
}

/// With its mnemonic set off.
pub fn instruction_text(text: &str) -> Line {
    let (mnemonic, operands) = text.split_at(text.find(' ').unwrap_or(text.len()));
    Line::of(Role::Keyword, mnemonic).and(Role::Plain, operands)
}

pub fn is_jump(text: &str) -> bool {
    text.starts_with('J') || text.starts_with("CALL")
}

#[derive(Default)]
pub struct Disassembly {
    /// The cursor is an address, as its index changes with each stretch that is read.
    chosen: u32,
    has_jumped: bool,
    cursor: Cursor,
    /// That of the first row in view.
    top: u32,
    origins: Vec<u32>,
    follower: Follower,
    code: Reading<(Pid, u32, usize), Vec<Instruction>>,
    function: String,
}

impl Disassembly {
    fn go(&mut self, address: u32) {
        (self.chosen, self.has_jumped) = (address, true);
    }

    fn at_cursor(&self) -> Option<Instruction> {
        self.code.value()?.get(self.cursor.index).cloned()
    }

    fn take_cursor(&mut self) {
        let Some(code) = self.code.value() else { return };
        let address_of = |index: usize| code.get(index).or(code.last()).map_or(0, address);
        (self.chosen, self.top) = (address_of(self.cursor.index), address_of(self.cursor.top));
    }
}

impl Panel for Disassembly {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        if let Some(address) = self.follower.news(world).and_then(|place| place.address) {
            self.origins.clear();
            self.go(address);
        }
        let Some(pid) = world.standing.pid else { return };
        let seen =
            world.read(&mut self.code, Life::Lasting, (pid, self.chosen, canvas.height()), read);
        let Some(code) = or_note(seen, canvas, world) else { return };
        let index_of =
            |wanted: u32| code.partition_point(|it| address(it) <= wanted).saturating_sub(1);
        (self.cursor.top, self.cursor.index) = (index_of(self.top), index_of(self.chosen));
        if self.has_jumped {
            self.cursor.jump(self.cursor.index, canvas.height());
            self.has_jumped =
                code.get(self.cursor.index).is_none_or(|it| address(it) != self.chosen);
        }
        let shown = &code[self.cursor.fit(code.len(), canvas.height())];
        self.top = shown.first().map_or(0, address);
        self.function = self.at_cursor().and_then(|it| it.place.function).unwrap_or_default();

        let label = |it: &Instruction| {
            Line::of(
                Role::Function,
                it.label.as_ref().map_or(String::new(), |name| format!("{name}: ")),
            )
        };
        let widest = code
            .iter()
            .map(|it| label(it).width())
            .max()
            .filter(|_| canvas.width() >= WIDTH_FOR_LABELS);
        let label_columns = widest.unwrap_or(0).min(MAX_LABEL_COLUMNS);
        let current = world.place().and_then(|place| place.address);
        for (y, instruction) in shown.iter().enumerate() {
            let here = &instruction.place;
            // The same address in another task's program is another place.
            let enabled = world
                .marks()
                .filter(|(place, _)| (place.address, &place.file) == (here.address, &here.file))
                .map(|(_, it)| it);
            canvas.put(
                0,
                y,
                &gutter(enabled, current == here.address, world)
                    .and(Role::Faint, format!("{:#06x}", address(instruction))),
            );
            canvas.part(10, y, label_columns, 1).put(0, 0, &label(instruction));
            let text = instruction_text(&instruction.text);
            let padding = " ".repeat(TEXT_COLUMNS.saturating_sub(text.width()) + 1);
            let line_above = y.checked_sub(1).and_then(|above| shown[above].place.line);
            let new_line =
                here.line.filter(|_| here.line != line_above).map(|line| format!("line {line}"));
            let notes = Vec::from_iter(instruction.note.clone().into_iter().chain(new_line));
            let mut tail = if label_columns == 0 { label(instruction) } else { Line::default() };
            tail = tail.and(Role::Comment, notes.join(", "));
            let line =
                if tail.width() > 0 { text.and(Role::Plain, padding).then(&tail) } else { text };
            canvas.put(10 + label_columns, y, &line);
            if current == here.address && !world.is_moving() {
                canvas.rows(y, 1).tint(Role::CurrentLine);
            }
        }
        canvas.part(2, self.cursor.row(), 6, 1).tint_as_cursor();
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        match action {
            Action::Move(Move::First) => self.go(0),
            Action::Move(movement) => {
                self.has_jumped = false;
                self.cursor.go(movement).then(|| self.take_cursor())?
            }
            Action::Breakpoint | Action::Toggle => {
                return Some(toggle_at(Location::Address(address(&self.at_cursor()?))));
            }
            Action::Jump => {
                return Some(jump_to(Location::Address(address(&self.at_cursor()?))));
            }
            Action::RunToCursor => {
                return Some(run_to(Location::Address(address(&self.at_cursor()?))));
            }
            Action::GoTo => {
                let go = |text: String| {
                    Job::call(move |session, console| {
                        Ok(Outcome::Spot(Spot::Code(
                            session.code_address_of(text.trim(), console)?,
                        )))
                    })
                };
                return Some(
                    Question::new("Go to address or function", go).completing_as("disasm").into(),
                );
            }
            Action::Open => {
                let text = self.at_cursor()?.text;
                let target = text
                    .rsplit(' ')
                    .next()
                    .filter(|_| is_jump(&text))
                    .and_then(hsx_support::text::integer);
                let Some(target) = target else {
                    return Some(Effect::Refuse(
                        "this is no jump or call to a fixed address".into(),
                    ));
                };
                self.origins.push(self.chosen);
                self.go(target as u32);
            }
            Action::Back => match self.origins.pop() {
                Some(origin) => self.go(origin),
                None => world.pick(None),
            },
            Action::Copy => {
                return self
                    .at_cursor()
                    .map(|it| Effect::Copy(format!("{:#06x}  {}", address(&it), it.text)));
            }
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    fn click(&mut self, x: usize, y: usize, world: &mut World) -> Option<Effect> {
        self.cursor.click(y).then(|| self.take_cursor())?;
        (x < 2).then(|| self.act(Action::Breakpoint, world))?
    }

    fn hints(&self, _: &World) -> Hints {
        &[
            (Action::GoTo, "go to"),
            (Action::Open, "follow"),
            (Action::Back, "back"),
            (Action::RunToCursor, "run to"),
        ]
    }

    fn caption(&self) -> String {
        self.function.clone()
    }

    fn reveal(&mut self, spot: Spot, world: &mut World) -> Effect {
        self.follower.news(world);
        if let Spot::Code(address) = spot {
            self.origins.push(self.chosen);
            self.go(address);
        }
        Effect::Nothing
    }
}
