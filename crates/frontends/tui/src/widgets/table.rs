//! Rows in aligned columns.

use super::{Canvas, Cursor, Line};

const GAP: usize = 2;
/// No column is squeezed below this; the last ones go off the edge instead.
const LEAST_WIDTH: usize = 14;

/// A column that is empty in every row is left out.
pub struct Table<const N: usize> {
    /// One that starts with `>` heads a column that is aligned to the right.
    headings: [&'static str; N],
}

impl<const N: usize> Table<N> {
    pub const fn new(headings: [&'static str; N]) -> Self {
        Self { headings }
    }

    /// Only the rows in view are made. One may be missing, as it has not been read yet.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        cursor: &mut Cursor,
        count: usize,
        row: impl FnMut(usize) -> Option<[Line; N]>,
    ) {
        let headings = self.headings.map(|heading| Line::faint(heading.trim_start_matches('>')));
        let is_headed = canvas.height() > 2 && headings.iter().any(|heading| heading.width() > 0);
        let mut rows =
            Vec::from_iter(cursor.fit_below(is_headed.into(), count, canvas.height()).map(row));
        let mut widths: [usize; N] = std::array::from_fn(|column| {
            let widest = rows.iter().flatten().map(|row| row[column].width()).max().unwrap_or(0);
            if widest > 0 && is_headed { widest.max(headings[column].width()) } else { widest }
        });
        squeeze(&mut widths, canvas.width().saturating_sub(1));
        if is_headed {
            rows.insert(0, Some(headings));
        }
        for (y, cells) in rows.iter().enumerate() {
            let mut x = 1;
            for (column, cell) in
                cells.iter().flatten().enumerate().filter(|(column, _)| widths[*column] > 0)
            {
                let mut room = canvas.part(x, y, widths[column], 1);
                if self.headings[column].starts_with('>') {
                    room.put_last(0, cell)
                } else {
                    room.put(0, 0, cell)
                }
                x += widths[column] + GAP;
            }
        }
        if count > 0 {
            canvas.rows(cursor.row(), 1).tint_as_cursor();
        }
    }
}

/// Takes from the last column, and then from the widest, until all fit.
fn squeeze(widths: &mut [usize], room: usize) {
    widths.iter_mut().for_each(|width| *width = room.min(*width));
    let needed: usize = widths.iter().filter(|&&width| width > 0).map(|width| width + GAP).sum();
    for _ in room + GAP..needed {
        let last = widths
            .iter()
            .rposition(|&width| width > 0)
            .filter(|&last| widths[last] > LEAST_WIDTH / 2);
        let widest = (0..widths.len())
            .max_by_key(|&column| widths[column])
            .filter(|&it| widths[it] > LEAST_WIDTH);
        let Some(column) = last.or(widest) else { break };
        widths[column] -= 1;
    }
}
