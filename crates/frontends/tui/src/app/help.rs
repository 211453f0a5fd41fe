//! The overlay with every key.

use hsxdbg::Capability;

use super::own_commands::OWN_COMMANDS;
use crate::actions::{self, Action, Entry, Move};
use crate::config::{Keymap, Role};
use crate::widgets::{Canvas, Line};
use crate::world::World;

const KEYS_COLUMNS: usize = 17;
const COLUMN_WIDTH: usize = 53;

#[derive(Default)]
pub struct Help {
    top: usize,
    height: usize,
}

impl Help {
    pub fn scroll(&mut self, movement: Move) {
        self.top = match movement {
            Move::Up | Move::Left => self.top.saturating_sub(1),
            Move::Down | Move::Right => self.top.saturating_add(1),
            Move::PageUp => self.top.saturating_sub(self.height),
            Move::PageDown => self.top.saturating_add(self.height),
            Move::First => 0,
            Move::Last => usize::MAX,
        };
    }

    pub fn draw(&mut self, canvas: &mut Canvas, keymap: &Keymap, world: &World, is_monitor: bool) {
        let applies = |action: Action| match action {
            _ if !action.needs().is_empty() => !is_monitor && world.allows(action),
            Action::Clock | Action::ClockFaster | Action::ClockSlower => {
                !is_monitor && world.can(Capability::Node)
            }
            Action::Show(kind) => kind.lack(world).is_none(),
            Action::Move(_) | Action::Filter => true,
            _ => {
                !is_monitor
                    || action.is_among(actions::PANELS)
                    || action.is_among(actions::ANYWHERE) && action != Action::Print
            }
        };
        let row = |entry: &Entry| {
            let keys =
                Vec::from_iter(keymap.keys(entry.action).map(|key| key.to_string())).join(" ");
            (applies(entry.action) && !keys.is_empty()).then(|| {
                Line::of(Role::Key, format!("{keys:<KEYS_COLUMNS$} ")).and(Role::Plain, entry.help)
            })
        };
        let mut lines = Vec::new();
        for (title, entries) in actions::GROUPS {
            let rows = Vec::from_iter(entries.iter().filter_map(row));
            if !rows.is_empty() {
                lines.extend(
                    [Line::of(Role::Heading, title)]
                        .into_iter()
                        .chain(rows)
                        .chain([Line::default()]),
                );
            }
        }
        lines.push(Line::of(
            Role::Heading,
            if is_monitor { "Commands" } else { "Commands, beside those that 'help' lists" },
        ));
        for (name, arguments, help) in OWN_COMMANDS {
            lines.push(Line::of(Role::Key, format!("{name} {arguments}")));
            lines.extend(
                Line::plain(help)
                    .wrapped(COLUMN_WIDTH - 4)
                    .iter()
                    .map(|it| Line::plain("  ").then(it)),
            );
        }

        canvas.fill(" ", Role::Plain);
        self.height = canvas.height().saturating_sub(1);
        let length = lines.len().div_ceil((canvas.width() / COLUMN_WIDTH).max(1));
        self.top = self.top.min(length.saturating_sub(self.height));
        for (column, lines) in lines.chunks(length).enumerate() {
            let mut part = canvas.part(1 + column * COLUMN_WIDTH, 1, COLUMN_WIDTH - 1, self.height);
            lines.iter().skip(self.top).enumerate().for_each(|(y, line)| part.put(0, y, line));
        }
        let mut title = canvas.rows(0, 1);
        title.fill("─", Role::Border);
        title.put(1, 0, &Line::of(Role::Focus, " Keys "));
        let advice = if length > self.height {
            " ↑↓ scroll, any other key closes "
        } else {
            " any key closes "
        };
        title.put_last(0, &Line::faint(advice).and(Role::Border, "─"));
    }
}
