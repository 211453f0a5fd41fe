//! Where the lines of a file have gone in its next text.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

/// After that, what is left counts as one change.
const FOR_A_DIFFERENCE: Duration = Duration::from_secs(1);
/// Of the lines of one change, old times new, among which an edited one is sought by its looks.
const MAX_COMPARISONS: usize = 2500;
const LIKENESS: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineFate {
    Same,
    Edited,
    Deleted,
}

/// For each old line: its new number or the nearest. Without any, lines stay where they are.
#[derive(Default)]
pub struct LineMap(Vec<(u32, LineFate)>);

impl LineMap {
    /// Indentation does not count.
    pub fn new<'t>(old: impl Iterator<Item = &'t str>, new: impl Iterator<Item = &'t str>) -> Self {
        let (old, new) = (Vec::from_iter(old.map(str::trim)), Vec::from_iter(new.map(str::trim)));
        let (mut map, deadline) = (Vec::new(), Instant::now() + FOR_A_DIFFERENCE);
        for change in capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(deadline))
        {
            let (from, to) = (change.old_range(), change.new_range());
            let fate = match change {
                DiffOp::Equal { .. } => LineFate::Same,
                DiffOp::Delete { .. } => LineFate::Deleted,
                _ => LineFate::Edited,
            };
            let may_compare = fate == LineFate::Edited
                && from.len() != to.len()
                && from.len() * to.len() <= MAX_COMPARISONS;
            for (offset, text) in old[from.clone()].iter().enumerate() {
                let likenesses = to
                    .clone()
                    .take_while(|_| may_compare)
                    .map(|index| (strsim::sorensen_dice(text, new[index]), index));
                let likest = likenesses
                    .filter(|(likeness, _)| *likeness >= LIKENESS)
                    .max_by(|one, other| one.0.total_cmp(&other.0));
                let index =
                    likest.map_or(to.start + offset * to.len() / from.len(), |(_, index)| index);
                map.push(((index + 1).min(new.len()).max(1) as u32, fate));
            }
        }
        Self(map)
    }

    /// Lines count from 1, and 0 stays as it is.
    pub fn follow(&self, old: u32) -> (u32, LineFate) {
        let known = (old as usize).checked_sub(1).and_then(|index| self.0.get(index));
        known.copied().unwrap_or((old, LineFate::Same))
    }

    pub fn line(&self, old: u32) -> u32 {
        self.follow(old).0
    }
}
