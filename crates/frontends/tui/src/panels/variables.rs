//! The selected frame's variables.

use hsxdbg::Capability;

use super::tree::{self, Open, Row, Rows, Step, Wanted};
use super::{Hints, Panel, expression, or_note};
use crate::actions::{Action, Move};
use crate::config::Role;
use crate::effect::{Effect, Question, Spot};
use crate::lookout::{Life, Reading};
use crate::widgets::{Canvas, Changes, Cursor, Line};
use crate::world::{VARIABLES_PAGE, World};

/// A table that holds itself could be opened for ever.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Variables {
    /// Not until the first draw, which knows the target.
    open: Option<Open>,
    cursor: Cursor,
    /// The row that the cursor goes to once the tree has been read that far.
    destination: Option<usize>,
    detail: Option<Line>,
    rows: Reading<Wanted, Rows>,
    changes: Changes<(Option<String>, Vec<String>, bool), String>,
}

/// A Lua program's globals are mostly its libraries.
fn open_at_first(world: &World) -> Open {
    let mut open = Open::default();
    let scopes = ["Locals", "Varargs", "Upvalues", "Error"]
        .into_iter()
        .chain(world.can(Capability::Machine).then_some("Globals"));
    scopes.for_each(|scope| _ = open.open(&[(scope.to_owned(), 0)]));
    open
}

fn has_children(row: &Row) -> bool {
    row.variable.children.is_some_and(|children| children.count > 0)
}

impl Variables {
    fn set_open(&mut self, path: &[Step], is_open: bool) -> Option<Effect> {
        match (self.open.as_mut()?, is_open) {
            (_, true) if path.len() > MAX_DEPTH => {
                return Some(Effect::Refuse(format!("the tree is {MAX_DEPTH} deep at most")));
            }
            (open, true) => _ = open.open(path),
            (open, false) => open.close(path),
        }
        Some(Effect::Nothing)
    }

    fn act_on(&mut self, action: Action, row: &Row, world: &World) -> Option<Effect> {
        let can_fold = has_children(row);
        match action {
            Action::Move(Move::Right) if can_fold && !row.is_open => self.set_open(&row.path, true),
            Action::Move(Move::Left) if can_fold && row.is_open => self.set_open(&row.path, false),
            Action::Open | Action::Toggle if can_fold => self.set_open(&row.path, !row.is_open),
            Action::Open => self.act_on(Action::Edit, row, world),
            Action::Move(Move::Right) => super::steer(&mut self.cursor, Move::Down),
            Action::Move(Move::Left) => {
                self.cursor.index = row.parent?;
                Some(Effect::Nothing)
            }
            Action::Copy => Some(Effect::Copy(row.variable.value.clone())),
            Action::Show(super::Kind::Memory) => {
                row.variable.address.map(|address| Effect::Reveal(Spot::Data(address)))
            }
            Action::GoTo => {
                // Only Lua counts from 1.
                let is_lua = world.can(Capability::Watches) && !world.can(Capability::Machine);
                let first = usize::from(is_lua);
                let go = move |text: String| match text.trim().replace(',', "").parse::<usize>() {
                    Ok(number) => Effect::Reveal(Spot::Element(number.saturating_sub(first))),
                    Err(_) => Effect::Refuse(format!("'{text}' is not the number of an element")),
                };
                Some(Question::new("Go to element", go).into())
            }
            _ => {
                let start = if can_fold { "" } else { &row.variable.value };
                let effect = expression::act(
                    action,
                    row.expression.clone().unwrap_or_default(),
                    start,
                    world,
                )?;
                Some(match row.expression {
                    Some(_) => effect,
                    None if row.parent.is_none() => {
                        Effect::Refuse("choose a variable first".into())
                    }
                    None => Effect::Refuse(format!("no expression reaches {}", row.variable.name)),
                })
            }
        }
    }
}

impl Panel for Variables {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        let Some((pid, frame)) = world.frame() else { return };
        self.detail = None;
        self.destination.into_iter().for_each(|row| self.cursor.jump(row, canvas.height()));
        let open = self.open.get_or_insert_with(|| open_at_first(world)).clone();
        let wanted = Wanted {
            pid,
            frame,
            open,
            rows: self.cursor.pages(canvas.height(), VARIABLES_PAGE),
            is_hex: world.is_hex,
        };
        let asked = wanted.rows.clone();
        let seen = world.read(&mut self.rows, Life::Still, wanted, tree::read);
        let Some(rows) = or_note(seen, canvas, world) else { return };
        if rows.total == 0 {
            canvas.note("No variables are known here.");
        }
        let in_view = self.cursor.fit(rows.total, canvas.height());
        self.destination.take_if(|_| !self.rows.is_awaited());
        // The tree has shrunk, and taken the view with it.
        if in_view.start < asked.start && self.destination.is_none() {
            return self.draw(canvas, world);
        }
        self.changes.begin(world.stops);
        for (y, row) in
            in_view.enumerate().filter_map(|(y, number)| Some((y, rows.shown.get(&number)?)))
        {
            let (variable, depth) = (&row.variable, row.path.len() - 1);
            let fold = if !has_children(row) {
                "  "
            } else if row.is_open {
                "▾ "
            } else {
                "▸ "
            };
            let line = Line::faint(
                " ".repeat((2 * depth).saturating_sub(1).min(canvas.width() / 2)) + fold,
            );
            if depth == 0 {
                canvas.put(0, y, &line.and(Role::Heading, &variable.name));
                continue;
            }
            let names = row.path.iter().map(|(name, _)| name.clone()).collect();
            let role = self
                .changes
                .role((rows.function.clone(), names, world.is_hex), variable.value.clone());
            let line = line
                .and(Role::Name, &variable.name)
                .and(Role::Faint, " = ")
                .and(role, &variable.value);
            canvas.put(0, y, &line);
            if y == self.cursor.row() && line.width() > canvas.width() {
                self.detail = Some(
                    Line::of(Role::Name, &variable.name)
                        .and(Role::Faint, " = ")
                        .and(role, &variable.value),
                );
            }
            let kind = Line::faint(variable.type_name.as_deref().unwrap_or_default());
            if world.can(Capability::Machine) && line.width() + kind.width() + 2 <= canvas.width() {
                canvas.put_last(y, &kind);
            }
        }
        canvas.rows(self.cursor.row(), usize::from(rows.total > 0)).tint_as_cursor();
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        match action {
            Action::Move(movement) if self.cursor.go(movement) => {
                // One that is still being read would take the cursor back.
                self.destination = None;
                Some(Effect::Nothing)
            }
            _ => self.act_on(action, self.rows.value()?.shown.get(&self.cursor.index)?, world),
        }
    }

    fn click(&mut self, _: usize, y: usize, world: &mut World) -> Option<Effect> {
        self.cursor.click(y).then(|| self.act(Action::Toggle, world))?
    }

    fn hints(&self, world: &World) -> Hints {
        const ALL: Hints = &[
            (Action::Edit, "edit"),
            (Action::Watch, "watch"),
            (Action::Hex, "hex"),
            (Action::History, "history"),
            (Action::LastWrite, "last write"),
        ];
        if world.allows(Action::History) { ALL } else { &ALL[..3] }
    }

    fn detail(&self) -> Option<Line> {
        self.detail.clone()
    }

    fn reveal(&mut self, spot: Spot, _: &mut World) -> Effect {
        let rows = self.rows.value();
        let row = rows.as_ref().and_then(|rows| rows.shown.get(&self.cursor.index));
        if let (Spot::Element(index), Some(row), Some(open)) = (spot, row, &mut self.open) {
            let (number, path) = match row.parent {
                Some(parent)
                    if !has_children(row) || row.variable.name.starts_with('[') && !row.is_open =>
                {
                    (parent, &row.path[..row.path.len() - 1])
                }
                _ => (self.cursor.index, &row.path[..]),
            };
            let count = rows
                .as_ref()
                .and_then(|rows| rows.shown.get(&number)?.variable.children)
                .map(|it| it.count);
            if let Some(count) = count.filter(|&count| index >= count) {
                return Effect::Refuse(format!("it has only {count} entries"));
            }
            // With its elements closed, each has one row.
            *open.open(path) = Open::default();
            self.destination = Some((number + 1).saturating_add(index).min(usize::MAX / 2));
        }
        Effect::Nothing
    }
}
