//! Turns the code at an address into one block.
//!
//! A block has one entry and many exits. It follows the likely way at each branch, and through JMP
//! and direct CALL, so a JMP costs nothing and short loops unroll.

use std::collections::BTreeSet;

use hsx_image::isa::{Instruction, Opcode, Reg};

use super::op::{Kind, Op, Routine};

/// A loop is unrolled to at least this length, and by whole passes so that its block leads to itself.
const UNROLLED_LENGTH: u8 = 24;

/// An operation, and the state of the block just before it.
pub struct Translated {
    pub op: Op,
    pub pc: u32,
    /// Instructions of the block that have run.
    pub done: u8,
    /// For an exit: its destination, and `done` once it is taken.
    pub taken: Option<(u32, u8)>,
}

pub struct Block {
    pub ops: Vec<Translated>,
    /// Instructions that run if no exit is taken.
    pub length: u8,
}

pub fn translate(code: &[u8], entry: u32, max_length: u8, marks: &BTreeSet<u32>) -> Block {
    let Block { mut ops, length } = follow(code, entry, max_length, marks);
    drop_dead_flags(&mut ops);
    let mut ops = fuse_branches(ops);
    // Leading JMPs have no operation. Stopping before the first must still mean "at the entry".
    if ops[0].done > 0 {
        ops.insert(0, Translated { op: Op::new(Kind::Move), pc: entry, done: 0, taken: None });
    }
    choose_routines(&mut ops);
    Block { ops, length }
}

fn follow(code: &[u8], mut pc: u32, max_length: u8, marks: &BTreeSet<u32>) -> Block {
    let (mut ops, mut done, mut closes_loop) = (Vec::new(), 0, false);
    loop {
        let mut emit = |op, taken| ops.push(Translated { op, pc, done, taken });
        if done == max_length || closes_loop && done >= UNROLLED_LENGTH {
            emit(Op::new(Kind::Goto), Some((pc, done)));
            return Block { ops, length: done };
        }
        if marks.contains(&pc) {
            emit(Op::new(Kind::Mark), None);
        }
        let fetched = Instruction::fetch(code, pc).ok();
        let Some(instruction) =
            fetched.filter(|it| !matches!(it.opcode, Opcode::Svc | Opcode::Brk))
        else {
            emit(Op::new(Kind::Decline), None);
            return Block { ops, length: done };
        };
        let (following, target) = (pc + instruction.size(), instruction.target(pc));
        let (mut op, mut next, mut side_exit) = (select(instruction, pc), following, None);
        match (instruction.opcode, &mut op, target) {
            // A branch backwards usually closes a loop, so the block takes it, and leaves if not.
            (Opcode::Jz | Opcode::Jnz, Some(op), Some(target)) if target <= pc => {
                op.kind = if op.kind == Kind::IfZero { Kind::IfNotZero } else { Kind::IfZero };
                (next, side_exit) = (target, Some(following));
            }
            (Opcode::Jz | Opcode::Jnz, ..) => side_exit = target,
            _ => next = target.unwrap_or(following),
        }
        if let Some(op) = op {
            emit(op, side_exit.map(|exit| (exit, done + 1)));
            if matches!(op.kind, Kind::Return | Kind::CallRegister) {
                return Block { ops, length: done + 1 };
            }
        }
        closes_loop = next <= pc && instruction.opcode != Opcode::Call;
        (pc, done) = (next, done + 1);
    }
}

fn select(instruction: Instruction, pc: u32) -> Option<Op> {
    use Opcode::*;
    let Instruction { opcode, rd: d, rs1: a, rs2: b, literal, .. } = instruction;
    let offset = instruction.imm().into();
    let kind = match opcode {
        Ldi | Ldi32 => Kind::Set,
        Mov => Kind::Move,
        Ld => Kind::Load32,
        Ldh => Kind::Load16,
        Ldb => Kind::Load8,
        St => Kind::Store32,
        Sth => Kind::Store16,
        Stb => Kind::Store8,
        Push => Kind::Push,
        Pop => Kind::Pop,
        Add => Kind::AddFlags,
        Sub => Kind::SubFlags,
        Mul => Kind::MulFlags,
        Div => Kind::DivFlags,
        And => Kind::AndFlags,
        Or => Kind::OrFlags,
        Xor => Kind::XorFlags,
        Not => Kind::NotFlags,
        Lsl => Kind::LslFlags,
        Lsr => Kind::LsrFlags,
        Asr => Kind::AsrFlags,
        Adc => Kind::AdcFlags,
        Sbc => Kind::SbcFlags,
        Cmp => Kind::Compare,
        Fadd | Fsub | Fmul | Fdiv | I2f | F2i => Kind::Float,
        Jmp => return None,
        Jz => Kind::IfZero,
        Jnz => Kind::IfNotZero,
        Call if a == Reg::R0 => Kind::Call,
        Call => Kind::CallRegister,
        Ret => Kind::Return,
        Svc | Brk => Kind::Decline,
    };
    let value = match opcode {
        Ldi => offset as u32,
        Ldi32 => literal,
        _ => pc,
    };
    Some(Op { opcode, d, a, b, value, offset, ..Op::new(kind) })
}

/// Walks backwards, tracking whether anything can still see Z, N and V, and whether it can see C.
/// Every operation that may leave the block sees them all.
fn drop_dead_flags(ops: &mut [Translated]) {
    use Kind::*;
    let (mut others_seen, mut carry_seen) = (true, true);
    for Translated { op, .. } in ops.iter_mut().rev() {
        let (plain, reads_carry) = match op.kind {
            Set | Move | Float => continue,
            AddFlags => (Add, false),
            SubFlags => (Sub, false),
            MulFlags => (Mul, false),
            AndFlags => (And, false),
            OrFlags => (Or, false),
            XorFlags => (Xor, false),
            // A shift by 0 passes the old C on.
            LslFlags => (Lsl, carry_seen),
            LsrFlags => (Lsr, carry_seen),
            AsrFlags => (Asr, carry_seen),
            NotFlags | Compare => (op.kind, false),
            AdcFlags | SbcFlags => (op.kind, true),
            _ => {
                (others_seen, carry_seen) = (true, true);
                continue;
            }
        };
        if !others_seen && !carry_seen {
            op.kind = plain;
        }
        (others_seen, carry_seen) = (false, reads_carry);
    }
}

/// Joins each branch with the comparison before it. That cannot leave the block, so the joined
/// operation still runs whole or not at all.
fn fuse_branches(ops: Vec<Translated>) -> Vec<Translated> {
    use Kind::*;
    let mut fused: Vec<Translated> = Vec::with_capacity(ops.len());
    for next in ops {
        let is_jz = next.op.kind == IfZero;
        let (op, absorbed) = match &fused[..] {
            _ if !is_jz && next.op.kind != IfNotZero => (next.op, 0),
            [.., last] if last.op.kind == Compare => {
                (Op { kind: if is_jz { IfEqual } else { IfNotEqual }, ..last.op }, 1)
            }
            [.., Translated { op: compare, .. }, Translated { op: add, .. }]
                if (compare.kind, add.kind) == (Compare, AdcFlags) && add.a == add.b =>
            {
                (
                    Op {
                        kind: if is_jz { IfBelow } else { IfNotBelow },
                        d: add.d,
                        z: add.a,
                        ..*compare
                    },
                    2,
                )
            }
            _ => (next.op, 0),
        };
        let first = fused.drain(fused.len() - absorbed..).next();
        let (pc, done) = first.map_or((next.pc, next.done), |first| (first.pc, first.done));
        fused.push(Translated { op, pc, done, taken: next.taken });
    }
    fused
}

/// Every operation is offered its successor, as a run may start at any of them.
fn choose_routines(ops: &mut [Translated]) {
    let mut successor = None;
    for Translated { op, .. } in ops.iter_mut().rev() {
        let pair = successor.replace(op.kind).and_then(|second| Routine::pair(op.kind, second));
        op.routine = pair.unwrap_or(Routine::single(op.kind));
    }
}
