//! Where each pane of a layout lies on the screen.

use ratatui::layout::Rect;

use crate::config::{Axis, Content, Node};
use crate::panels::Kind;

/// A title and a row.
const LEAST_HEIGHT: u16 = 2;
const LEAST_WIDTH: u16 = 8;

pub struct Pane {
    /// With its title's row.
    pub area: Rect,
    pub tabs: Vec<Kind>,
}

/// One that has at least two parts to show.
pub struct Split {
    pub path: Vec<usize>,
    pub axis: Axis,
    pub area: Rect,
    /// Each with its index in the layout.
    pub parts: Vec<(usize, Rect)>,
}

#[derive(Default)]
pub struct Geometry {
    /// In reading order.
    pub panes: Vec<Pane>,
    /// Each comes before those inside it.
    pub splits: Vec<Split>,
}

impl Axis {
    pub fn length(self, area: Rect) -> u16 {
        if self == Self::Rows { area.height } else { area.width }
    }

    fn least(self) -> u16 {
        if self == Self::Rows { LEAST_HEIGHT } else { LEAST_WIDTH }
    }
}

impl Geometry {
    /// Panels for which `is_present` fails take no room.
    pub fn of(layout: &Node, area: Rect, is_present: &impl Fn(Kind) -> bool) -> Self {
        let mut geometry = Self::default();
        geometry.place(layout, &[], area, is_present);
        geometry
    }

    fn place(
        &mut self,
        node: &Node,
        path: &[usize],
        area: Rect,
        is_present: &impl Fn(Kind) -> bool,
    ) {
        let (axis, all) = match &node.content {
            Content::Split(axis, parts) => (*axis, parts),
            Content::Pane(panels) => {
                let tabs = Vec::from_iter(panels.iter().copied().filter(|&kind| is_present(kind)));
                return self.panes.extend((!tabs.is_empty()).then_some(Pane { area, tabs }));
            }
        };
        let shown = Vec::from_iter(
            all.iter().enumerate().filter(|(_, part)| part.panels().into_iter().any(is_present)),
        );
        // Columns have a line between them. Rows need none, as each begins with a title.
        let gap = u16::from(axis == Axis::Columns);
        let room = u64::from(
            axis.length(area).saturating_sub(gap * (shown.len() as u16).saturating_sub(1)),
        );
        let whole: u64 = shown.iter().map(|(_, part)| u64::from(part.size)).sum();
        let (mut parts, mut before) = (Vec::new(), 0);
        for (position, (index, part)) in shown.iter().enumerate() {
            let edge = |size: u64| ((size * room + whole / 2) / whole) as u16;
            let (start, length) =
                (edge(before), edge(before + u64::from(part.size)) - edge(before));
            let start = start.saturating_add(gap * position as u16);
            before += u64::from(part.size);
            let own = match axis {
                Axis::Rows => Rect { y: area.y.saturating_add(start), height: length, ..area },
                Axis::Columns => Rect { x: area.x.saturating_add(start), width: length, ..area },
            };
            parts.push((*index, own));
        }
        if parts.len() > 1 {
            self.splits.push(Split { path: path.to_vec(), axis, area, parts: parts.clone() });
        }
        for (index, own) in parts {
            self.place(&all[index], &[path, &[index]].concat(), own, is_present);
        }
    }
}

impl Split {
    /// Moves the edge after the part at `position`. The sizes become the lengths that the parts have.
    pub fn move_edge(&self, layout: &mut Node, position: usize, by: i32) {
        let Some(Content::Split(_, nodes)) =
            layout.part_mut(&self.path).map(|node| &mut node.content)
        else {
            return;
        };
        let mut lengths =
            Vec::from_iter(self.parts.iter().map(|(_, area)| i32::from(self.axis.length(*area))));
        let spare = |length: i32| (length - i32::from(self.axis.least())).max(0);
        let by = by.clamp(-spare(lengths[position]), spare(lengths[position + 1]));
        lengths[position] += by;
        lengths[position + 1] -= by;
        // The absent ones keep their share.
        let earlier: u64 = self.parts.iter().map(|(index, _)| u64::from(nodes[*index].size)).sum();
        let scaled = |size: u16| {
            (u64::from(size) * u64::from(self.axis.length(self.area)) / earlier)
                .clamp(1, u16::MAX.into()) as u16
        };
        nodes.iter_mut().for_each(|node| node.size = scaled(node.size));
        self.parts
            .iter()
            .zip(lengths)
            .for_each(|((index, _), length)| nodes[*index].size = length.max(1) as u16);
    }

    /// Where the edge after the part at `position` is drawn.
    pub fn edge(&self, position: usize) -> Rect {
        let before = self.parts[position].1;
        match self.axis {
            Axis::Rows => Rect { y: before.bottom(), height: 1, ..self.area },
            Axis::Columns => Rect { x: before.right(), width: 1, ..self.area },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn panes_share_any_window_without_overlap() {
        for layout in Config::built_in(None).layouts.values() {
            for (width, height, absent) in
                [(0, 0, 1), (1, 1, 2), (7, 3, 3), (80, 20, 16), (121, 37, 2), (999, 300, 5)]
            {
                let (area, is_present) = (Rect::new(0, 0, width, height), |kind: Kind| {
                    !(kind as usize + 1).is_multiple_of(absent)
                });
                let Geometry { panes, splits } = Geometry::of(layout, area, &is_present);
                let edges = splits
                    .iter()
                    .filter(|it| it.axis == Axis::Columns)
                    .flat_map(|it| (1..it.parts.len()).map(|at| it.edge(at - 1)));
                let pieces = Vec::from_iter(panes.iter().map(|pane| pane.area).chain(edges));
                for position in area.positions().step_by(7).filter(|_| !panes.is_empty()) {
                    assert_eq!(
                        pieces.iter().filter(|piece| piece.contains(position)).count(),
                        1,
                        "{position} of {area}"
                    );
                }
            }
        }
    }
}
