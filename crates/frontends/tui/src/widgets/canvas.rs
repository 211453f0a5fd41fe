//! A part of the screen, outside which nothing can be drawn.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};

use super::Line;
use crate::config::{Role, Theme};

pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    theme: &'a Theme,
    area: Rect,
    pub is_focused: bool,
}

fn narrow(number: usize) -> u16 {
    number.try_into().unwrap_or(u16::MAX)
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, theme: &'a Theme, area: Rect) -> Self {
        Self { area: area.intersection(buffer.area), buffer, theme, is_focused: false }
    }

    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    pub fn height(&self) -> usize {
        self.area.height.into()
    }

    /// As much of it as lies inside.
    pub fn part(&mut self, x: usize, y: usize, width: usize, height: usize) -> Canvas<'_> {
        let (x, y) = (x.min(self.width()), y.min(self.height()));
        let (width, height) =
            (narrow(width.min(self.width() - x)), narrow(height.min(self.height() - y)));
        let area = Rect { x: self.area.x + narrow(x), y: self.area.y + narrow(y), width, height };
        Canvas { buffer: self.buffer, theme: self.theme, area, is_focused: self.is_focused }
    }

    pub fn rows(&mut self, first: usize, count: usize) -> Canvas<'_> {
        self.part(0, first, usize::MAX, count)
    }

    /// One that does not fit ends in an ellipsis.
    pub fn put(&mut self, x: usize, y: usize, line: &Line) {
        if x >= self.width() || y >= self.height() {
            return;
        }
        let is_cut = x + line.width() > self.width();
        let (mut column, row) = (self.area.x + narrow(x), self.area.y + narrow(y));
        let end = self.area.right() - u16::from(is_cut);
        // A title must not take on the look of the border that it lies on.
        let afresh = |role| Style::reset().patch(self.theme.style(role));
        for (role, text) in line.spans() {
            let room = usize::from(end.saturating_sub(column));
            column = self.buffer.set_stringn(column, row, text, room, afresh(role)).0;
        }
        if is_cut {
            self.buffer.set_string(end, row, "…", afresh(Role::Faint));
        }
    }

    /// Against the right edge.
    pub fn put_last(&mut self, y: usize, line: &Line) {
        self.put(self.width().saturating_sub(line.width()), y, line);
    }

    /// Says why there is nothing else to show, and gives the rows that this took.
    pub fn note(&mut self, text: &str) -> usize {
        let lines = Line::faint(text).wrapped(self.width().saturating_sub(1));
        lines.iter().enumerate().for_each(|(y, line)| self.put(1, y, line));
        lines.len()
    }

    pub fn fill(&mut self, symbol: &str, role: Role) {
        for position in self.area.positions() {
            self.buffer[position].reset();
            self.buffer[position].set_symbol(symbol).set_style(self.theme.style(role));
        }
    }

    /// Lays a look over what has been drawn.
    pub fn tint(&mut self, role: Role) {
        let mut style = self.theme.style(role);
        // Colours that are reversed would make a patchwork of the background.
        if style.add_modifier.contains(Modifier::REVERSED) {
            style = style.fg(style.fg.unwrap_or(Color::Reset)).remove_modifier(Modifier::DIM);
        }
        self.buffer.set_style(self.area, style);
    }

    /// Shows that keys act here, if they do.
    pub fn tint_as_cursor(&mut self) {
        if self.is_focused {
            self.tint(Role::Cursor);
        }
    }
}
