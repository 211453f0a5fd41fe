//! Where the lines of a file have gone in its next text.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

/// After that, what is left counts as one change.
const FOR_A_DIFFERENCE: Duration = Duration::from_secs(1);

/// For each old line: its new number or the nearest, and whether anything stands in its place.
/// Without any, lines stay where they are.
#[derive(Default)]
pub struct LineMap(Vec<(u32, bool)>);

pub fn trimmed_lines(text: &[u8]) -> Vec<&[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).collect()
}

impl LineMap {
    pub fn new(old: &[u8], new: &[u8]) -> Self {
        let (old, new, deadline) =
            (trimmed_lines(old), trimmed_lines(new), Instant::now() + FOR_A_DIFFERENCE);
        let mut map = Vec::new();
        for change in capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(deadline))
        {
            let (from, to) = (change.old_range(), change.new_range());
            let is_kept = !matches!(change, DiffOp::Delete { .. });
            let line = |offset: usize| {
                (to.start + offset * to.len() / from.len() + 1).min(new.len()) as u32
            };
            map.extend((0..from.len()).map(|offset| (line(offset), is_kept)));
        }
        Self(map)
    }

    /// Line 0, which stands for a chunk's main function, stays.
    pub fn line(&self, old: u32) -> u32 {
        self.entry(old).0
    }

    pub fn has_any_of(&self, first: u32, last: u32) -> bool {
        (first..=last).any(|old| self.entry(old).1)
    }

    fn entry(&self, old: u32) -> (u32, bool) {
        (old as usize)
            .checked_sub(1)
            .and_then(|index| self.0.get(index))
            .copied()
            .unwrap_or((old, true))
    }
}
