//! When a step backwards is over. It is shown a task's instructions, newest first.

use hsx_runtime::Moment;

use crate::info::{Line, ProgramInfo};
use crate::probes::Attention;

pub struct BackStep {
    goal: Goal,
    /// Deeper instructions are of no interest, unless it goes into calls.
    depth: u64,
    /// The earliest instruction so far of the line that it has come to.
    candidate: Option<Candidate>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Instruction,
    Line { into_calls: bool },
}

#[derive(Clone, Copy)]
struct Candidate {
    moment: Moment,
    line: Line,
    /// The start of the stretch that it lies in, and whether it is at that.
    stretch: (u32, bool),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Further,
    /// Just before the instruction that it has been shown.
    Here,
    /// It has looked one too far.
    Later(Moment),
}

impl BackStep {
    /// To the last instruction at this depth or above.
    pub fn instruction(depth: u64) -> Self {
        Self { goal: Goal::Instruction, depth, candidate: None }
    }

    pub fn line(depth: u64, into_calls: bool) -> Self {
        Self { goal: Goal::Line { into_calls }, depth, candidate: None }
    }

    pub fn attention(&self, info: &ProgramInfo) -> Attention {
        match self.goal {
            // Code without lines then runs at full speed.
            Goal::Line { into_calls: true } => {
                let statements = info.lines.rows().iter().filter(|row| row.statement().is_some());
                Attention { below: 0, marks: statements.map(|row| row.pc).collect() }
            }
            _ => Attention { below: self.depth.saturating_add(1), marks: Vec::new() },
        }
    }

    /// Where it would rather end than go further for something else.
    pub fn line_start(&self) -> Option<Moment> {
        self.candidate.filter(|candidate| candidate.stretch.1).map(|candidate| candidate.moment)
    }

    pub fn judge(&mut self, moment: Moment, pc: u32, depth: u64, info: &ProgramInfo) -> Verdict {
        let Goal::Line { into_calls } = self.goal else {
            return if depth <= self.depth { Verdict::Here } else { Verdict::Further };
        };
        if depth > self.depth && !into_calls {
            return Verdict::Further;
        }
        let statement = info.lines.statement_at(pc).zip(info.lines.start_of_stretch(pc));
        if let Some(candidate) = self.candidate {
            let (stretch, is_at_start) = candidate.stretch;
            let is_earlier_pass = |(line, start)| match depth == self.depth {
                // A loop within one line passes the start of the same stretch again.
                true => line != candidate.line || is_at_start && start == stretch,
                false => is_at_start,
            };
            if depth < self.depth || statement.is_some_and(is_earlier_pass) {
                return Verdict::Later(candidate.moment);
            }
        }
        let Some((line, start)) = statement else {
            self.depth = self.depth.min(depth);
            return Verdict::Further;
        };
        // To look at the instruction before could mean crossing a long call for nothing.
        let code = info.function_at(pc).map_or(0..u32::MAX, |function| function.code.clone());
        if pc == start && !info.lines.has_other_stretches(start, code) {
            return Verdict::Here;
        }
        (self.depth, self.candidate) =
            (depth, Some(Candidate { moment, line, stretch: (start, pc == start) }));
        Verdict::Further
    }
}
