//! The chosen row of a list, and the part of the list that is in view.

use std::ops::Range;

use crate::actions::Move;

/// Rows that are kept in view around a place that the program has gone to.
const MARGIN: usize = 3;

#[derive(Default)]
pub struct Cursor {
    pub index: usize,
    pub top: usize,
    count: usize,
    height: usize,
    /// The rows of the panel that lie above the list.
    offset: usize,
}

impl Cursor {
    /// Before each draw. Gives the rows in view.
    pub fn fit(&mut self, count: usize, height: usize) -> Range<usize> {
        (self.count, self.height) = (count, height);
        self.index = self.index.min(count.saturating_sub(1));
        self.top = self.top_for(height).min(count.saturating_sub(height));
        self.top..count.min(self.top + height)
    }

    /// The same, for a list that has `offset` rows above it.
    pub fn fit_below(&mut self, offset: usize, count: usize, height: usize) -> Range<usize> {
        self.offset = offset;
        self.fit(count, height.saturating_sub(offset))
    }

    fn top_for(&self, height: usize) -> usize {
        self.top.clamp((self.index + 1).saturating_sub(height.max(1)), self.index)
    }

    /// Whole pages around what will be in view, so that most moves need nothing new to be read.
    pub fn pages(&self, height: usize, page: usize) -> Range<usize> {
        let top = self.top_for(height);
        top.saturating_sub(height) / page * page..(top + 2 * height).next_multiple_of(page)
    }

    /// Tells whether the move is one that a list has.
    pub fn go(&mut self, movement: Move) -> bool {
        let page = self.height.saturating_sub(1).max(1) as isize;
        match movement {
            Move::Up => self.choose(self.index.saturating_sub(1)),
            Move::Down => self.choose(self.index + 1),
            Move::PageUp => self.scroll(-page),
            Move::PageDown => self.scroll(page),
            Move::First => self.choose(0),
            Move::Last => self.choose(usize::MAX),
            Move::Left | Move::Right => return false,
        }
        true
    }

    fn choose(&mut self, index: usize) {
        self.index = index.min(self.count.saturating_sub(1));
    }

    fn scroll(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows);
        self.choose(self.index.saturating_add_signed(rows));
    }

    /// Tells whether the list has anything on that row of the panel.
    pub fn click(&mut self, y: usize) -> bool {
        let row = y.checked_sub(self.offset).filter(|&row| row < self.height);
        row.map(|row| self.top + row)
            .filter(|&index| index < self.count)
            .map(|index| self.index = index)
            .is_some()
    }

    /// The view stays if the row is well inside it, and is otherwise centred on it.
    pub fn jump(&mut self, index: usize, height: usize) {
        let margin = MARGIN.min(height / 4);
        if index < self.top + margin || index + margin >= self.top + height {
            self.top = index.saturating_sub(height / 2);
        }
        self.index = index;
    }

    /// The row of the panel that it is on.
    pub fn row(&self) -> usize {
        self.offset + self.index.saturating_sub(self.top)
    }
}
