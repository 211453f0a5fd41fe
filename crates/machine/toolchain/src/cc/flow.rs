//! Where control can go, and which temporaries are still needed there.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::ir::{Body, Kind, Step, Temp};

pub type Live = BTreeSet<Temp>;

pub struct Block {
    pub steps: Range<usize>,
    pub successors: Vec<usize>,
    pub live_in: Live,
}

pub struct Flow {
    pub blocks: Vec<Block>,
}

/// Makes what is needed after a step into what is needed before it. Tells whether the step itself is.
pub fn step_back(step: &Step, live: &mut Live) -> bool {
    let is_wanted =
        step.results.iter().fold(false, |is_wanted, result| live.remove(result) | is_wanted);
    let is_needed = is_wanted || !step.is_pure();
    if is_needed && !matches!(step.kind, Kind::Note(_)) {
        live.extend(step.temps());
    }
    is_needed
}

impl Flow {
    /// Without what is live.
    pub fn bare(body: &Body) -> Self {
        let steps = &body.steps;
        let begins = |&index: &usize| {
            index == 0
                || matches!(steps[index].kind, Kind::Label(_))
                || !steps[index - 1].targets().is_empty()
                || !steps[index - 1].falls_through()
        };
        let starts = Vec::from_iter((0..steps.len()).filter(begins));
        let labelled = |(block, &start): (usize, &usize)| match steps[start].kind {
            Kind::Label(label) => Some((label, block)),
            _ => None,
        };
        let block_of = HashMap::<_, _>::from_iter(starts.iter().enumerate().filter_map(labelled));
        let block = |(index, &start): (usize, &usize)| {
            let end = starts.get(index + 1).copied().unwrap_or(steps.len());
            let next = (steps[end - 1].falls_through() && end < steps.len()).then_some(index + 1);
            let successors =
                steps[end - 1].targets().iter().map(|label| block_of[label]).chain(next);
            Block {
                steps: start..end,
                successors: Vec::from_iter(BTreeSet::from_iter(successors)),
                live_in: Live::new(),
            }
        };
        Self { blocks: starts.iter().enumerate().map(block).collect() }
    }

    pub fn of(body: &Body) -> Self {
        let (mut flow, mut has_changed) = (Self::bare(body), true);
        while std::mem::take(&mut has_changed) {
            for index in (0..flow.blocks.len()).rev() {
                let mut live = flow.live_out(&flow.blocks[index]);
                let block = &mut flow.blocks[index];
                body.steps[block.steps.clone()]
                    .iter()
                    .rev()
                    .for_each(|step| _ = step_back(step, &mut live));
                has_changed |= live != block.live_in;
                block.live_in = live;
            }
        }
        flow
    }

    pub fn live_out(&self, block: &Block) -> Live {
        block.successors.iter().flat_map(|&next| &self.blocks[next].live_in).copied().collect()
    }

    /// By block: in how many loops it lies. WebAssembly's loops are unbroken stretches of code.
    pub fn loop_depths(&self) -> Vec<u32> {
        let mut ends = vec![None; self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            block
                .successors
                .iter()
                .filter(|&&head| head <= index)
                .for_each(|&head| ends[head] = Some(index));
        }
        let mut depths = vec![0; self.blocks.len()];
        for (head, end) in ends.into_iter().enumerate() {
            end.into_iter().flat_map(|end| head..=end).for_each(|index| depths[index] += 1);
        }
        depths
    }
}
