//! When a step is over.
//!
//! A step looks at every instruction of its own frame, and lets deeper frames run at full speed
//! until they return. Frames are told apart by call depth, which recursion cannot confuse.

use hsx_runtime::cpu::Cpu;

use crate::expr::Type;
use crate::frames::Frame;
use crate::info::{Line, ProgramInfo};

#[derive(Debug)]
pub enum Goal {
    Instruction {
        into_calls: bool,
    },
    /// With `onward`, a line before the starting point does not count.
    Line {
        into_calls: bool,
        onward: bool,
    },
    Return,
    /// Or the frame's return, if that comes first.
    Reach {
        addresses: Vec<u32>,
        in_callees: bool,
    },
}

#[derive(Debug)]
pub struct Step {
    goal: Goal,
    /// The depth of the frame being stepped.
    depth: u64,
    /// The line to get away from, and the address that would mean a new pass through it.
    line: Option<(Line, u32)>,
    /// For `onward`: the lowest address to stop at.
    floor: u32,
    /// The task's step count at the start, unless its place is an instruction that has already
    /// retired. Then merely getting its turn is progress.
    origin: Option<u64>,
    /// That of the value that it waits for.
    pub return_type: Option<Type>,
}

impl Step {
    /// Steps `frame` of a task whose processor is `cpu`.
    pub fn new(
        goal: Goal,
        frame: &Frame,
        is_mid_instruction: bool,
        cpu: &Cpu,
        info: &ProgramInfo,
    ) -> Self {
        let goal = match goal {
            // Without lines the next one might never come.
            Goal::Line { into_calls, .. } if info.line_at(frame.site).is_none() => {
                Goal::Instruction { into_calls }
            }
            goal => goal,
        };
        let floor = if let Goal::Line { onward: true, .. } = goal { frame.site + 1 } else { 0 };
        let origin = (!is_mid_instruction).then_some(cpu.steps);
        let declared = info.function_at(frame.site).and_then(|function| function.return_type_id);
        let return_type = info.types.returned(declared).filter(|_| matches!(goal, Goal::Return));
        Self {
            return_type,
            goal,
            depth: frame.depth,
            line: stretch(info, frame.site),
            floor,
            origin,
        }
    }

    pub fn is_at_origin(&self, cpu: &Cpu) -> bool {
        self.origin == Some(cpu.steps)
    }

    /// Addresses that it has to see in any frame.
    pub fn marks(&self) -> &[u32] {
        if let Goal::Reach { addresses, .. } = &self.goal { addresses } else { &[] }
    }

    /// It has to see every instruction at a call depth below this.
    pub fn attends_below(&self) -> u64 {
        match self.goal {
            Goal::Instruction { into_calls: true } => u64::MAX,
            Goal::Instruction { .. } | Goal::Line { .. } => self.depth + 1,
            Goal::Return | Goal::Reach { .. } => self.depth,
        }
    }

    /// After an instruction: moves a line step along into a callee or out to a caller.
    pub fn follow(&mut self, cpu: &Cpu, info: &ProgramInfo) {
        let Goal::Line { into_calls, .. } = self.goal else { return };
        let depth = cpu.calls.depth();
        if depth < self.depth {
            // The rest of the calling line is not a new line.
            let line = stretch(info, cpu.pc).filter(|&(_, start)| start != cpu.pc);
            (self.depth, self.line, self.floor) = (depth, line, 0);
        } else if into_calls && depth == self.depth + 1 && info.line_at(cpu.pc).is_some() {
            (self.depth, self.line) = (depth, None);
        }
    }

    /// Before an instruction.
    pub fn is_over(&self, cpu: &Cpu, info: &ProgramInfo) -> bool {
        let depth = cpu.calls.depth();
        !self.is_at_origin(cpu)
            && match &self.goal {
                Goal::Instruction { .. } | Goal::Return => depth < self.attends_below(),
                Goal::Reach { addresses, in_callees } => {
                    depth < self.depth
                        || addresses.contains(&cpu.pc) && (*in_callees || depth == self.depth)
                }
                Goal::Line { .. } => {
                    let is_new =
                        |line| self.line.is_none_or(|(old, start)| line != old || cpu.pc == start);
                    depth == self.depth
                        && cpu.pc >= self.floor
                        && info.lines.statement_at(cpu.pc).is_some_and(is_new)
                }
            }
    }
}

fn stretch(info: &ProgramInfo, pc: u32) -> Option<(Line, u32)> {
    info.lines.statement_at(pc).zip(info.lines.start_of_stretch(pc))
}
