//! Blocks, and the branches that leave them.

use wasmparser::BrTable;

use super::{Lowered, Lowering, Words, malformed};
use crate::cc::ir::Value::{self, Const};
use crate::cc::ir::{Kind, Label, Relation, Temp};

/// A `switch` with more runs of cases than this gets a table.
const MAX_COMPARED_RUNS: usize = 4;

pub struct Block {
    label: Label,
    is_loop: bool,
    is_targeted: bool,
    pub results: Vec<Temp>,
    stack_height: usize,
}

impl Lowering<'_> {
    pub(super) fn open(&mut self, is_loop: bool, results: Vec<Temp>) {
        self.settle_stack(|_| true);
        let label = self.code.label();
        if is_loop {
            self.code.act(Kind::Label(label), Vec::new());
        }
        self.blocks.push(Block {
            label,
            is_loop,
            is_targeted: false,
            results,
            stack_height: self.stack.len(),
        });
    }

    fn hand_over(&mut self, results: &[Temp]) {
        for (&temp, &word) in results.iter().zip(self.stack.last().into_iter().flatten()) {
            self.code.push(Kind::Move, vec![temp], vec![word]);
        }
    }

    pub(super) fn close(&mut self) -> Lowered {
        let block = self.blocks.pop().ok_or_else(|| malformed("an end too many"))?;
        let is_joined = block.is_targeted && !block.is_loop;
        if self.dead_depth.is_none() {
            self.hand_over(&block.results);
        }
        if is_joined {
            self.code.act(Kind::Label(block.label), Vec::new());
            self.dead_depth = None;
        }
        self.stack.truncate(block.stack_height);
        let results =
            Vec::from_iter(block.results.iter().map(|&temp| self.code.original(Value::Temp(temp))));
        match self.dead_depth {
            None if self.blocks.is_empty() => self.give_back(results),
            _ => self.stack.extend((!results.is_empty()).then_some(results)),
        }
        Ok(())
    }

    pub(super) fn aim_at(&mut self, depth: u32) -> Lowered<Label> {
        let block = self
            .blocks
            .iter_mut()
            .nth_back(depth as usize)
            .ok_or_else(|| malformed("there is no such block"))?;
        block.is_targeted = true;
        let (label, results) =
            (block.label, if block.is_loop { Vec::new() } else { block.results.clone() });
        self.hand_over(&results);
        Ok(label)
    }

    pub(super) fn leave(&mut self, kind: Kind, operands: Words) {
        self.code.act(kind, operands);
        self.dead_depth = Some(0);
    }

    pub(super) fn switch(&mut self, table: &BrTable) -> Lowered {
        let (index, otherwise) = (self.pop_word()?, self.aim_at(table.default())?);
        let labels: Vec<Label> = table
            .targets()
            .map(|depth| self.aim_at(depth.map_err(malformed)?))
            .collect::<Lowered<_>>()?;
        let runs = Vec::from_iter(labels.chunk_by(|a, b| a == b));
        if runs.len() > MAX_COMPARED_RUNS {
            let is_beyond = self.code.test(Relation::NotBelow, index, Const(labels.len() as u32));
            self.code.branch(is_beyond, otherwise);
            self.leave(Kind::Switch(labels), vec![index]);
            return Ok(());
        }
        let mut end = 0;
        for run in runs {
            end += run.len() as u32;
            let (relation, bound) =
                if run.len() == 1 { (Relation::Equal, end - 1) } else { (Relation::Below, end) };
            let is_here = self.code.test(relation, index, Const(bound));
            self.code.branch(is_here, run[0]);
        }
        self.leave(Kind::Jump(otherwise), Vec::new());
        Ok(())
    }
}
