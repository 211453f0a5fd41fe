//! Where traps have to lie so that they report just what a line hook would.
//!
//! The hook reports an instruction unless the one before it in the same call was an earlier one of
//! the same line. Mostly that is the same for every way of getting there. Where it is not, each of
//! those ways gets a silent trap, which leaves its mark in the call.

use std::collections::BTreeMap;

use crate::bytecode::{Instruction, op};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Trap {
    /// `None` if it only leaves its mark.
    pub line: Option<u32>,
    pub mark: i32,
    /// It is silent after these marks.
    pub same_line: Vec<i32>,
}

impl Trap {
    pub fn line_after(&self, mark: i32) -> Option<u32> {
        self.line.filter(|_| !self.same_line.contains(&mark))
    }
}

/// The instruction that the hook remembers once the one at `pc` is done, and those that it may see
/// next. Some are run by the one before, and never seen: the jump of a test, an extra argument, a
/// metamethod's call, and the step of a generic `for`.
fn ways_on(code: &[Instruction], pc: usize) -> (usize, [Option<usize>; 2]) {
    let (instruction, next) = (code[pc], code.get(pc + 1));
    let ways = match instruction.opcode() {
        op::LOADKX | op::LFALSESKIP | op::NEWTABLE | op::ADDI..=op::SHR => [Some(pc + 2), None],
        op::SETLIST => [Some(pc + 1 + usize::from(instruction.k())), None],
        op::JMP => [Some(instruction.destination(pc)), None],
        op::EQ..=op::TESTSET => [Some(pc + 2), next.map(|jump| jump.destination(pc + 1))],
        op::TAILCALL..=op::RETURN1 => [None, None],
        op::FORLOOP => [Some(pc + 1), (pc + 1).checked_sub(instruction.bx())],
        op::FORPREP => [Some(pc + 1), Some(pc + 2 + instruction.bx())],
        op::TFORPREP if pc + 1 + instruction.bx() < code.len() => {
            return ways_on(code, pc + 1 + instruction.bx());
        }
        op::TFORCALL => [Some(pc + 2), next.and_then(|step| (pc + 2).checked_sub(step.bx()))],
        _ => [Some(pc + 1), None],
    };
    (pc, ways)
}

/// The mark of a call whose instruction at `pc` is under way.
pub fn mark_at(code: impl Fn(usize) -> Instruction, pc: usize) -> i32 {
    pc as i32 - i32::from(matches!(code(pc).opcode(), op::MMBIN..=op::MMBINK))
}

/// By instruction, for the lines that are `wanted`. `lines` has one for each instruction.
pub fn traps(
    code: &[Instruction],
    lines: &[u32],
    entry: usize,
    wanted: impl Fn(u32) -> bool,
) -> BTreeMap<usize, Trap> {
    // For each wanted instruction that can be reached: from where, and with which mark.
    let mut ways_in = BTreeMap::<usize, Vec<(usize, usize)>>::new();
    ways_in.extend(wanted(lines[entry]).then_some((entry, Vec::new())));
    let (mut is_seen, mut left) = (vec![false; code.len()], vec![entry]);
    while let Some(pc) = left.pop() {
        if !std::mem::replace(&mut is_seen[pc], true) {
            let (mark, ways) = ways_on(code, pc);
            for next in ways.into_iter().flatten().filter(|&next| next < code.len()) {
                left.push(next);
                if wanted(lines[next]) {
                    ways_in.entry(next).or_default().push((pc, mark));
                }
            }
        }
    }

    let mut traps = BTreeMap::new();
    let silent = |pc| Trap { line: None, mark: ways_on(code, pc).0 as i32, same_line: Vec::new() };
    for (pc, ways) in ways_in {
        let marks = ways.iter().map(|&(_, mark)| mark);
        let same_line = marks.filter(|&mark| mark < pc && lines[mark] == lines[pc]);
        let same_line = Vec::from_iter(same_line.map(|mark| mark as i32));
        if pc != entry && same_line.len() == ways.len() {
            continue;
        }
        // A function's breakpoint has to tell a call from a loop that comes back to the entry.
        if pc == entry || !same_line.is_empty() {
            ways.iter()
                .for_each(|&(from, _)| _ = traps.entry(from).or_insert_with(|| silent(from)));
        }
        traps.insert(pc, Trap { line: Some(lines[pc]), same_line, ..silent(pc) });
    }
    traps
}
