//! The selected frame's registers, or those after an instruction of the trace.

use hsx_debuggee::code::flag_letters;
use hsxdbg::{Pid, Result};

use super::{Hints, Kind, Panel, expression, or_note};
use crate::actions::{Action, Move};
use crate::config::Role;
use crate::effect::{Effect, Spot};
use crate::lookout::{Life, Reading};
use crate::widgets::{Canvas, Changes, Cursor, Line};
use crate::world::{Picked, Reader, World};

/// `r15 0x0000fff8` and a gap, which is doubled if there is room.
const CELL_COLUMNS: usize = 15;
const MAX_PER_ROW: usize = 4;
/// These come first, and before the numbered ones.
const SPECIAL: [&str; 3] = ["pc", "sp", "flags"];

#[derive(Clone)]
struct Cell {
    name: String,
    value: Option<u32>,
    meaning: Option<String>,
}

fn read(reader: &mut Reader, (pid, frame): (Pid, usize)) -> Result<Vec<Cell>> {
    let registers = match frame {
        0 => reader.cache()?.registers(pid)?,
        _ => reader.client.registers(reader.client.frame(pid, frame)?.handle)?,
    };
    let mut cells = Vec::from_iter(registers.into_iter().map(|it| Cell {
        name: it.name,
        value: it.value,
        meaning: it.meaning,
    }));
    cells.sort_by_key(|cell| {
        SPECIAL.iter().position(|name| *name == cell.name).unwrap_or(SPECIAL.len())
    });
    Ok(cells)
}

fn traced(Picked { record, place }: &Picked) -> Vec<Cell> {
    let cell = |name: &str, value, meaning| Cell { name: name.into(), value, meaning };
    let special = [
        cell("pc", Some(record.pc), place.function.clone()),
        cell("sp", record.regs.as_ref().and_then(|all| all.last().copied()), None),
        cell("flags", record.flags, record.flags.map(flag_letters)),
    ];
    let numbered = record
        .regs
        .iter()
        .flatten()
        .enumerate()
        .map(|(number, &value)| cell(&format!("r{number}"), Some(value), None));
    special.into_iter().chain(numbered).collect()
}

#[derive(Default)]
pub struct Registers {
    reading: Reading<(Pid, usize), Vec<Cell>>,
    changes: Changes<(Pid, usize, String), Option<u32>>,
    /// Hex suits registers, so the key that switches to it elsewhere switches from it here.
    is_decimal: bool,
    /// As they were last drawn.
    rows: Vec<Vec<Cell>>,
    cursor: Cursor,
    column: usize,
    pitch: usize,
}

impl Registers {
    fn text(&self, cell: &Cell) -> String {
        match (cell.value, &*cell.name) {
            (None, _) => "?".into(),
            (Some(flags), "flags") => flag_letters(flags),
            (Some(address), "pc" | "sp") => format!("{address:#06x}"),
            (Some(value), _) if self.is_decimal => (value as i32).to_string(),
            (Some(value), _) => format!("{value:#010x}"),
        }
    }

    fn chosen(&self) -> Option<&Cell> {
        let row = self.rows.get(self.cursor.index)?;
        row.get(self.column).or(row.last())
    }
}

impl Panel for Registers {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        let Some(frame) = world.frame() else { return };
        let cells = match world.picked() {
            Some(picked) => traced(picked),
            None => or_note(world.read(&mut self.reading, Life::Still, frame, read), canvas, world)
                .map_or(Vec::new(), |it| it.to_vec()),
        };
        // The pc has a row to itself, for its symbol.
        let (pc, others) = cells.split_at(cells.len().min(1));
        let per_row = (canvas.width() / CELL_COLUMNS).clamp(1, MAX_PER_ROW);
        self.pitch = CELL_COLUMNS + usize::from(canvas.width() + 1 >= per_row * (CELL_COLUMNS + 1));
        self.rows = pc.chunks(1).chain(others.chunks(per_row)).map(<[Cell]>::to_vec).collect();
        self.changes.begin(world.stops);
        let traced_changes =
            world.picked().map(|picked| picked.record.changed_regs.clone().unwrap_or_default());
        let in_view = self.cursor.fit(self.rows.len(), canvas.height());
        for (number, row) in self.rows.iter().enumerate() {
            for (column, cell) in row.iter().enumerate() {
                let is_named = |name: &String| {
                    name.eq_ignore_ascii_case(&cell.name)
                        || (&**name, &*cell.name) == ("PSW", "flags")
                };
                let role = match &traced_changes {
                    _ if cell.name == "pc" => Role::Plain,
                    Some(names) if names.len() < 16 && names.iter().any(is_named) => Role::Changed,
                    Some(_) => Role::Plain,
                    None => self.changes.role((frame.0, frame.1, cell.name.clone()), cell.value),
                };
                if !in_view.contains(&number) {
                    continue;
                }
                let (x, y) = (1 + column * self.pitch, number - in_view.start);
                let line =
                    Line::of(Role::Name, format!("{:<3} ", cell.name)).and(role, self.text(cell));
                let meaning =
                    cell.meaning.as_ref().filter(|_| row.len() == 1 && cell.name != "flags");
                canvas.put(
                    x,
                    y,
                    &meaning
                        .iter()
                        .fold(line.clone(), |line, it| line.and(Role::Faint, format!("  {it}"))),
                );
                if self.chosen().is_some_and(|chosen| chosen.name == cell.name) {
                    canvas.part(x, y, line.width(), 1).tint_as_cursor();
                }
            }
        }
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        let last = self.rows.get(self.cursor.index)?.len() - 1;
        match action {
            Action::Move(Move::Left) => self.column = self.column.min(last).saturating_sub(1),
            Action::Move(Move::Right) => self.column = last.min(self.column + 1),
            Action::Move(movement) => _ = self.cursor.go(movement),
            Action::Hex => self.is_decimal ^= true,
            Action::Copy => return Some(Effect::Copy(self.text(self.chosen()?))),
            Action::Show(Kind::Memory) => {
                return self
                    .chosen()
                    .filter(|cell| cell.name != "pc")?
                    .value
                    .map(|address| Effect::Reveal(Spot::Data(address)));
            }
            Action::Open | Action::Edit if world.picked().is_some() => {
                return Some(Effect::Refuse(
                    "these are the registers of a row of the trace; Esc returns to the present"
                        .into(),
                ));
            }
            _ => {
                let (cell, action) =
                    (self.chosen()?, if action == Action::Open { Action::Edit } else { action });
                let start = cell.value.map(|value| {
                    if self.is_decimal { (value as i32).to_string() } else { format!("{value:#x}") }
                });
                return expression::act(
                    action,
                    format!("${}", cell.name),
                    &start.unwrap_or_default(),
                    world,
                );
            }
        }
        Some(Effect::Nothing)
    }

    fn click(&mut self, x: usize, y: usize, _: &mut World) -> Option<Effect> {
        self.cursor.click(y).then(|| self.column = x / self.pitch).map(|()| Effect::Nothing)
    }

    fn hints(&self, _: &World) -> Hints {
        &[(Action::Open, "edit"), (Action::Hex, "decimal"), (Action::Watch, "watch")]
    }
}
