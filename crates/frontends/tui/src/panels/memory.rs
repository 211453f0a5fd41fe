//! A task's data memory, in hex and as text.

use std::collections::BTreeSet;
use std::ops::Range;

use hsxdbg::{Format, Pid, Region, Result, Symbol, SymbolKind};

use super::{Hints, Panel, expression, or_note};
use crate::actions::{Action, Move};
use crate::config::Role;
use crate::desk::Job;
use crate::effect::{Effect, Outcome, Question, Spot};
use crate::lookout::{Life, Reading};
use crate::widgets::{Canvas, Changes, Cursor, Line};
use crate::world::{Reader, World};

/// Every address of a task.
const MEMORY_BYTES: usize = 1 << 16;
const PAGE_ROWS: usize = 16;
/// `◆4000  `
const ADDRESS_COLUMNS: usize = 7;
/// Two digits, a blank, and the character.
const COLUMNS_PER_BYTE: usize = 4;

struct Map {
    regions: Vec<Region>,
    /// The variables, by address.
    symbols: Vec<Symbol>,
}

fn read_map(reader: &mut Reader, pid: Pid) -> Result<Map> {
    // Code has an address space of its own.
    let regions =
        reader.client.regions(pid)?.into_iter().filter(|region| region.name != "code").collect();
    let mut symbols = reader.client.symbols(pid, "").unwrap_or_default();
    symbols.retain(|symbol| symbol.kind == SymbolKind::Variable && symbol.address.is_some());
    symbols.sort_by_key(|symbol| symbol.address);
    Ok(Map { regions, symbols })
}

fn read_bytes(reader: &mut Reader, (pid, wanted): (Pid, Range<usize>)) -> Result<(usize, Vec<u8>)> {
    Ok((wanted.start, reader.cache()?.read_memory(pid, wanted.start as u32, wanted.len())?))
}

impl Map {
    /// `data, readings+4`
    fn describe(&self, address: u32) -> String {
        let Some(region) =
            self.regions.iter().find(|region| (region.start..region.end).contains(&address))
        else {
            return format!("{address:#06x}");
        };
        let before = self.symbols.iter().rev().find_map(|it| {
            Some((it, it.address.filter(|at| (region.start..=address).contains(at))?))
        });
        let symbol = before.map_or(String::new(), |(symbol, start)| match address - start {
            0 => format!(", {}", symbol.name),
            offset => format!(", {}+{offset}", symbol.name),
        });
        format!("{address:#06x}, {}{symbol}", region.name)
    }

    fn names_in(&self, row: Range<u32>) -> String {
        let regions = self
            .regions
            .iter()
            .filter(|it| it.start < it.end && row.contains(&it.start))
            .map(|it| format!("[{}]", it.name));
        let symbols = self
            .symbols
            .iter()
            .filter(|it| it.address.is_some_and(|at| row.contains(&at)))
            .map(|it| it.name.clone());
        Vec::from_iter(regions.chain(symbols)).join(" ")
    }
}

#[derive(Default)]
pub struct Memory {
    /// At first it is the start of the task's data.
    address: Option<usize>,
    has_jumped: bool,
    per_row: usize,
    cursor: Cursor,
    origins: Vec<usize>,
    bookmarks: BTreeSet<usize>,
    map: Reading<Pid, Map>,
    bytes: Reading<(Pid, Range<usize>), (usize, Vec<u8>)>,
    changes: Changes<(Pid, usize), u8>,
}

impl Memory {
    fn go(&mut self, address: usize) {
        self.origins.extend(self.address.replace(address));
        self.has_jumped = true;
    }

    fn bytes_at(&self, address: usize, most: usize) -> Option<Vec<u8>> {
        let (start, bytes) = &*self.bytes.value()?;
        Some(bytes.get(address.checked_sub(*start)?..)?.iter().take(most).copied().collect())
    }
}

fn ask_for_bytes(address: usize, now: String) -> Effect {
    let confirm = move |text: String| match hsx_cli::parse_bytes(text.trim()) {
        Ok(bytes) => {
            let what =
                format!("{} at {address:#06x}", hsx_cli::counted(bytes.len() as u64, "byte"));
            let question = format!("Write {what}?");
            let write = Job::request(move |session, client| {
                client
                    .write_memory(session.pid()?, address as u32, &bytes)
                    .map(|()| Outcome::saying(format!("Wrote {what}.")))
            });
            Effect::Confirm(question, Box::new(write.into()))
        }
        Err(error) => Effect::Refuse(error.message),
    };
    Question::new(format!("Hex bytes or \"text\" for {address:#06x}"), confirm)
        .starting_as(now)
        .into()
}

impl Panel for Memory {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        let Some(pid) = world.standing.pid else { return };
        let Some(map) =
            or_note(world.read(&mut self.map, Life::Lasting, pid, read_map), canvas, world)
        else {
            return;
        };
        let fits = |bytes: &usize| ADDRESS_COLUMNS + bytes * COLUMNS_PER_BYTE < canvas.width();
        let per_row = [16, 8].into_iter().find(fits).unwrap_or(4);
        let address = *self.address.get_or_insert(
            map.regions.iter().find(|it| it.start < it.end).map_or(0, |it| it.start as usize),
        );
        if std::mem::replace(&mut self.per_row, per_row) != per_row {
            self.cursor.top = address / per_row;
        } else if std::mem::take(&mut self.has_jumped) {
            self.cursor.jump(address / per_row, canvas.height());
        }
        self.cursor.index = address / per_row;
        let rows = self.cursor.fit(MEMORY_BYTES / per_row, canvas.height());
        let pages = self.cursor.pages(canvas.height(), PAGE_ROWS);
        let wanted = pages.start * per_row..MEMORY_BYTES.min(pages.end * per_row);
        if or_note(
            world.read(&mut self.bytes, Life::Live, (pid, wanted), read_bytes),
            canvas,
            world,
        )
        .is_none()
        {
            return;
        }
        self.changes.begin(world.stops);
        let text_x = ADDRESS_COLUMNS + 3 * per_row + 1;
        for (y, start) in rows.map(|row| row * per_row).enumerate() {
            let mark = if self.bookmarks.range(start..start + per_row).next().is_some() {
                "◆"
            } else {
                " "
            };
            canvas.put(0, y, &Line::of(Role::Past, mark).and(Role::Faint, format!("{start:04x}")));
            for (column, byte) in self.bytes_at(start, per_row).into_iter().flatten().enumerate() {
                let role = match self.changes.role((pid, start + column), byte) {
                    Role::Plain if byte == 0 => Role::Faint,
                    role => role,
                };
                let character =
                    if byte.is_ascii_graphic() || byte == b' ' { char::from(byte) } else { '·' };
                canvas.put(ADDRESS_COLUMNS + 3 * column, y, &Line::of(role, format!("{byte:02x}")));
                canvas.put(text_x + column, y, &Line::of(role, character.to_string()));
            }
            canvas.put(
                text_x + per_row + 1,
                y,
                &Line::of(Role::Name, map.names_in(start as u32..(start + per_row) as u32)),
            );
        }
        canvas
            .part(ADDRESS_COLUMNS + 3 * (address % per_row), self.cursor.row(), 2, 1)
            .tint_as_cursor();
        canvas.part(text_x + address % per_row, self.cursor.row(), 1, 1).tint_as_cursor();
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        if action == Action::GoTo {
            let go = |text: String| {
                Job::call(move |session, console| {
                    Ok(Outcome::Spot(Spot::Data(session.data_address_of(text.trim(), console)?)))
                })
            };
            return Some(
                Question::new("Go to address or variable", go).completing_as("print").into(),
            );
        }
        let address = self.address.filter(|_| self.per_row > 0)?;
        match action {
            Action::Move(Move::Left) => self.address = Some(address.saturating_sub(1)),
            Action::Move(Move::Right) => self.address = Some((address + 1).min(MEMORY_BYTES - 1)),
            Action::Move(movement) => {
                self.cursor.go(movement);
                self.address = Some(self.cursor.index * self.per_row + address % self.per_row);
            }
            Action::Open => {
                return Some(Effect::Run(Job::request(move |session, client| {
                    let words =
                        client.examine(session.pid()?, address as u32, 1, 4, Format::Unsigned)?;
                    Ok(Outcome::Spot(Spot::Data(
                        words.first().and_then(|word| word.value.parse().ok()).unwrap_or(0),
                    )))
                })));
            }
            Action::Back => (self.address, self.has_jumped) = (Some(self.origins.pop()?), true),
            Action::Edit => {
                return Some(ask_for_bytes(
                    address,
                    hex::encode(self.bytes_at(address, 1).unwrap_or_default()),
                ));
            }
            Action::Bookmark if self.bookmarks.remove(&address) => {}
            Action::Bookmark => _ = self.bookmarks.insert(address),
            Action::NextBookmark => {
                match self.bookmarks.range(address + 1..).next().or(self.bookmarks.first()) {
                    Some(&next) => self.go(next),
                    None => return Some(Effect::Refuse("no address is bookmarked".into())),
                }
            }
            Action::Refresh => {
                world.outdate(Life::Lasting);
                return Some(Effect::Say("Memory has been read again.".into()));
            }
            Action::Copy => {
                return Some(Effect::Copy(hex::encode(
                    self.bytes_at(address, self.per_row - address % self.per_row)?,
                )));
            }
            _ => return expression::act(action, format!("*{address:#06x}"), "", world),
        }
        Some(Effect::Nothing)
    }

    fn click(&mut self, x: usize, y: usize, _: &mut World) -> Option<Effect> {
        let x = x.saturating_sub(ADDRESS_COLUMNS);
        let column =
            x.checked_sub(3 * self.per_row + 1).unwrap_or(x / 3).min(self.per_row.checked_sub(1)?);
        self.cursor
            .click(y)
            .then(|| self.address = Some(self.cursor.index * self.per_row + column))
            .map(|()| Effect::Nothing)
    }

    fn hints(&self, _: &World) -> Hints {
        &[
            (Action::GoTo, "go to"),
            (Action::Edit, "edit"),
            (Action::Open, "follow"),
            (Action::Bookmark, "bookmark"),
        ]
    }

    fn caption(&self) -> String {
        self.map
            .value()
            .zip(self.address)
            .map_or(String::new(), |(map, address)| map.describe(address as u32))
    }

    fn reveal(&mut self, spot: Spot, _: &mut World) -> Effect {
        match spot {
            Spot::Data(address) if address as usize >= MEMORY_BYTES => {
                return Effect::Refuse(format!("{address:#x} is outside the memory"));
            }
            Spot::Data(address) => self.go(address as usize),
            _ => {}
        }
        Effect::Nothing
    }
}
