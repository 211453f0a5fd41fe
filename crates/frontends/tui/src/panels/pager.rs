//! Scrolling and searching through lines that keep coming.

use std::ops::Range;

use hsx_cli::time_of_day;

use super::{Hints, Kind};
use crate::actions::{Action, Move};
use crate::config::Role;
use crate::effect::{Effect, Question, Spot};
use crate::widgets::{Canvas, Line, Scrollback, matches};

/// The number of a line, and which of its rows.
type Row = (usize, usize);

/// It stays within the lines, or just after them.
fn moved(
    (mut line, row): Row,
    by: isize,
    lines: &Range<usize>,
    height_of: impl Fn(usize) -> usize,
) -> Row {
    let mut row = row as isize + by;
    while row < 0 && line > lines.start {
        line -= 1;
        row += height_of(line) as isize;
    }
    while line < lines.end && row >= height_of(line) as isize {
        row -= height_of(line) as isize;
        line += 1;
    }
    (line, row.max(0) as usize)
}

#[derive(Default)]
pub struct Pager {
    /// Without one, the view follows the end.
    top: Option<Row>,
    /// Rows to move by at the next draw, which knows how lines wrap.
    scrolled: isize,
    /// The lines and the height, as last drawn.
    in_view: Range<usize>,
    height: usize,
    needle: String,
    found: Option<usize>,
    shows_times: bool,
}

impl Pager {
    /// `is_shared` is whether lines need their writer's pid.
    pub fn draw(&mut self, canvas: &mut Canvas, lines: &Scrollback, is_shared: bool) {
        let (numbers, width, height) =
            (lines.numbers(), canvas.width().saturating_sub(1), canvas.height());
        let rows_of = |number: usize| {
            let Some(entry) = lines.get(number) else { return Vec::new() };
            let time = if self.shows_times {
                format!("{} ", time_of_day(entry.time))
            } else {
                String::new()
            };
            let writer =
                entry.pid.filter(|_| is_shared).map_or(String::new(), |pid| format!("{pid}│"));
            let text = Line::printed(entry.role, entry.shown()).marking(&self.needle);
            Line::faint(time + &writer).then(&text).wrapped(width)
        };
        let moved = |from, by| moved(from, by, &numbers, |number| rows_of(number).len());
        let last_top = moved((numbers.end, 0), -(height as isize));
        let top = self.top.map_or(last_top, |top| top.max((numbers.start, 0)));
        let top = moved(top, std::mem::take(&mut self.scrolled)).min(last_top);
        (self.top, self.height) = ((top < last_top).then_some(top), height);

        let rows = (top.0..numbers.end)
            .flat_map(|number| rows_of(number).into_iter().map(move |row| (number, row)));
        self.in_view = top.0..top.0;
        for (y, (number, row)) in rows.skip(top.1).take(height).enumerate() {
            canvas.put(1, y, &row);
            self.in_view.end = number + 1;
        }
        if let below @ 1.. = numbers.end - self.in_view.end {
            canvas.put_last(
                height.saturating_sub(1),
                &Line::of(Role::Key, format!(" ↓ {} more ", hsx_profile::grouped(below as u64))),
            );
        }
    }

    pub fn show_from(&mut self, number: usize) {
        self.top = Some((number, 0));
    }

    /// The first search looks back from the end of the view, as the newest match is mostly the one.
    fn search(&mut self, lines: &Scrollback, is_backwards: bool) -> Effect {
        let (numbers, from) = (lines.numbers(), self.found.unwrap_or(self.in_view.end));
        let split = (from + usize::from(!is_backwards)).clamp(numbers.start, numbers.end);
        let mut order = (split..numbers.end).chain(numbers.start..split);
        let has_it = |number: &usize| {
            lines.get(*number).is_some_and(|entry| !matches(&entry.text, &self.needle).is_empty())
        };
        self.found = if is_backwards { order.rfind(has_it) } else { order.find(has_it) };
        match self.found {
            Some(found) if self.in_view.contains(&found) => {}
            Some(found) => {
                (self.top, self.scrolled) = (Some((found, 0)), -(self.height as isize) / 2)
            }
            None => {
                return Effect::Refuse(format!(
                    "'{}' is not here",
                    std::mem::take(&mut self.needle)
                ));
            }
        }
        Effect::Nothing
    }

    pub fn act(&mut self, action: Action, lines: &Scrollback, kind: Kind) -> Option<Effect> {
        let page = self.height.saturating_sub(1).max(1) as isize;
        match action {
            Action::Move(Move::Up) => self.scrolled -= 1,
            Action::Move(Move::Down) => self.scrolled += 1,
            Action::Move(Move::PageUp) => self.scrolled -= page,
            Action::Move(Move::PageDown) => self.scrolled += page,
            Action::Move(Move::First) => self.show_from(0),
            Action::Move(Move::Last) | Action::Follow => self.top = None,
            Action::Hex => self.shows_times ^= true,
            Action::Search => {
                return Some(
                    Question::new("Search", move |text| Effect::Reveal(Spot::Text(kind, text)))
                        .into(),
                );
            }
            Action::NextMatch | Action::PreviousMatch if !self.needle.is_empty() => {
                return Some(self.search(lines, action == Action::NextMatch));
            }
            Action::Back if !self.needle.is_empty() => self.needle.clear(),
            Action::Copy => {
                let shown = self.in_view.clone().filter_map(|number| lines.get(number));
                return Some(Effect::Copy(
                    shown.map(|entry| format!("{}\n", entry.shown())).collect(),
                ));
            }
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    pub fn reveal(&mut self, spot: Spot, lines: &Scrollback) -> Effect {
        match spot {
            Spot::Text(_, needle) => {
                (self.needle, self.found) = (needle, None);
                return self.search(lines, true);
            }
            Spot::Logged(number) => self.show_from(number),
            _ => {}
        }
        Effect::Nothing
    }

    pub fn hints(&self, usual: Hints) -> Hints {
        const SEARCHING: Hints = &[
            (Action::NextMatch, "earlier match"),
            (Action::PreviousMatch, "later"),
            (Action::Back, "end search"),
        ];
        if self.needle.is_empty() { usual } else { SEARCHING }
    }
}
