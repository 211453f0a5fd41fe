//! The row above a pane: its tabs, what it shows, and its keys.

use std::ops::Range;

use crate::config::Role;
use crate::panels::Kind;
use crate::widgets::{Canvas, Line};

pub struct Title<'a> {
    /// Each with whether it has news.
    pub tabs: &'a [(Kind, bool)],
    pub active: usize,
    pub caption: String,
    /// As many of them are shown as fit.
    pub hints: Vec<Line>,
}

impl Title<'_> {
    /// Gives the columns that a click on each tab may fall in.
    pub fn draw(&self, canvas: &mut Canvas) -> Vec<(Range<usize>, Kind)> {
        let label = |index: usize| {
            let (kind, has_news) = self.tabs[index];
            let role = if index != self.active {
                Role::Faint
            } else if canvas.is_focused {
                Role::Focus
            } else {
                Role::Heading
            };
            let has_dot = has_news && index != self.active;
            Line::of(role, format!(" {}", kind.title()))
                .and(if has_dot { Role::Key } else { role }, if has_dot { "•" } else { " " })
        };
        let labels = Vec::from_iter((0..self.tabs.len()).map(label));
        let width_of = |shown: Range<usize>| labels[shown].iter().map(Line::width).sum::<usize>();
        let caption = if self.caption.is_empty() {
            Line::default()
        } else {
            Line::plain(format!(" {} ", self.caption))
        };
        // A column at each end is for the sign that there are more.
        let room = canvas.width().saturating_sub(2 + caption.width());
        let first = (0..self.active)
            .find(|&first| width_of(first..self.active + 1) <= room)
            .unwrap_or(self.active);
        let end = (self.active + 1..=labels.len())
            .rfind(|&end| width_of(first..end) <= room)
            .unwrap_or(self.active + 1);

        canvas.fill("─", Role::Border);
        let (mut x, mut targets) = (1, Vec::new());
        for (label, (kind, _)) in labels.iter().zip(self.tabs).take(end).skip(first) {
            canvas.put(x, 0, label);
            targets.push((x..x + label.width(), *kind));
            x += label.width();
        }
        for (sign, column, hidden) in [("‹", 0, first.checked_sub(1)), ("›", x, Some(end))] {
            if let Some((kind, _)) = hidden.and_then(|index| self.tabs.get(index)) {
                canvas.put(column, 0, &Line::faint(sign));
                targets.push((column..column + 1, *kind));
            }
        }
        canvas.put(x + 1, 0, &caption);
        let room = canvas.width().saturating_sub(x + caption.width() + 3);
        let hints = crate::widgets::fitting(&self.hints, room);
        if hints.width() > 0 {
            canvas.put_last(0, &hints.and(Role::Border, "─"));
        }
        targets
    }
}
