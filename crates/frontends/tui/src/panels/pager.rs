//! Scrolling and searching through lines that keep coming.

use hsx_cli::time_of_day;

use super::{Hints, Kind};
use crate::actions::{Action, Move};
use crate::config::Role;
use crate::effect::{Effect, Question, Spot};
use crate::widgets::{Canvas, Line, Scrollback, matches};

#[derive(Default)]
pub struct Pager {
    /// The number of the first line in view. Without one, the view follows the end.
    top: Option<usize>,
    /// As last drawn.
    in_view: std::ops::Range<usize>,
    /// The first line in view when it follows the end.
    last_top: usize,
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
        let (mut rows, mut first) = (Vec::new(), numbers.end);
        while first > numbers.start && rows.len() < height {
            first -= 1;
            rows.splice(..0, rows_of(first));
        }
        self.last_top = first + usize::from(rows.len() > height && first + 1 < numbers.end);
        rows.drain(..rows.len().saturating_sub(height));
        self.in_view = self.last_top..numbers.end;

        self.top = self.top.map(|top| top.max(numbers.start)).filter(|&top| top < self.last_top);
        if let Some(top) = self.top {
            (rows, self.in_view) = (Vec::new(), top..top);
            while self.in_view.end < numbers.end && rows.len() < height {
                rows.extend(rows_of(self.in_view.end));
                self.in_view.end += 1;
            }
        }
        rows.iter().enumerate().for_each(|(y, row)| canvas.put(1, y, row));
        if let below @ 1.. = numbers.end - self.in_view.end {
            canvas.put_last(
                height.saturating_sub(1),
                &Line::of(Role::Key, format!(" ↓ {} more ", hsx_profile::grouped(below as u64))),
            );
        }
    }

    pub fn show_from(&mut self, number: usize) {
        self.top = Some(number);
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
            Some(found) if self.in_view.contains(&found) => self.top = Some(self.in_view.start),
            Some(found) => self.top = Some(found.saturating_sub(self.in_view.len() / 2)),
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
        let (top, page) = (self.in_view.start, self.in_view.len().saturating_sub(1).max(1));
        match action {
            Action::Move(Move::Up) => self.top = Some(top.saturating_sub(1)),
            Action::Move(Move::Down) => self.top = Some(top + 1),
            Action::Move(Move::PageUp) => self.top = Some(top.saturating_sub(page)),
            Action::Move(Move::PageDown) => self.top = Some(top + page),
            Action::Move(Move::First) => self.top = Some(0),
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
        // Several moves may come before the next draw.
        self.in_view = self.top.map_or(self.in_view.clone(), |top| top..top + self.in_view.len());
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
