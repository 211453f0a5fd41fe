//! Turns the code at an address into one block.
//!
//! A block has one entry and many exits. It runs past untaken branches and follows JMP and direct
//! CALL, so a JMP costs nothing and short loops unroll.

use std::collections::BTreeSet;

use hsx_image::isa::{Instruction, Opcode, Reg};

use super::op::{Alu, Link, Op, Transfer};

/// An operation, and the state of the block just before it.
pub struct Translated {
    pub op: Op,
    pub pc: u32,
    /// Instructions of the block that have run.
    pub done: u8,
    /// For a branch: its destination, and `done` once it is taken.
    pub taken: Option<(u32, u8)>,
}

pub struct Block {
    pub ops: Vec<Translated>,
    /// Instructions that run if no branch is taken.
    pub length: u8,
}

pub fn translate(code: &[u8], entry: u32, max_length: u8, marks: &BTreeSet<u32>) -> Block {
    let mut ops = Vec::new();
    let (mut pc, mut done) = (entry, 0);
    loop {
        let mut emit = |op, taken| ops.push(Translated { op, pc, done, taken });
        if done == max_length {
            emit(Op::Goto(Link::default()), Some((pc, done)));
            break;
        }
        if marks.contains(&pc) {
            emit(Op::Mark, None);
        }
        let Ok(instruction) = Instruction::fetch(code, pc) else {
            emit(Op::Decline, None);
            break;
        };
        let target = instruction.target(pc);
        let follows = matches!(instruction.opcode, Opcode::Jmp | Opcode::Call);
        let op = select(instruction, pc);
        if let Some(op) = op {
            emit(op, target.filter(|_| !follows).map(|target| (target, done + 1)));
        }
        match op {
            Some(Op::Decline) => break,
            Some(Op::Return | Op::CallRegister { .. }) => {
                done += 1;
                break;
            }
            _ => done += 1,
        }
        pc = target.filter(|_| follows).unwrap_or(pc + instruction.size());
    }
    drop_dead_flags(&mut ops);
    let mut ops = fuse_branches(ops);
    // Leading JMPs have no operation. Stopping before the first must still mean "at the entry".
    if ops[0].done > 0 {
        let op = Op::Move { d: Reg::R0, a: Reg::R0 };
        ops.insert(0, Translated { op, pc: entry, done: 0, taken: None });
    }
    Block { ops, length: done }
}

fn select(instruction: Instruction, pc: u32) -> Option<Op> {
    use Opcode::*;
    let Instruction { opcode, rd: d, rs1: a, rs2: b, literal, .. } = instruction;
    let (alu, offset, site) = (Alu { d, a, b }, instruction.imm(), pc as u16);
    let load = Transfer { register: d, base: a, offset };
    let store = Transfer { register: b, base: a, offset };
    Some(match opcode {
        Ldi => Op::Set { d, value: offset as u32 },
        Ldi32 => Op::Set { d, value: literal },
        Mov => Op::Move { d, a },
        Ld => Op::Load32(load),
        Ldh => Op::Load16(load),
        Ldb => Op::Load8(load),
        St => Op::Store32(store),
        Sth => Op::Store16(store),
        Stb => Op::Store8(store),
        Push => Op::Push(a),
        Pop => Op::Pop(d),
        Add => Op::AddFlags(alu),
        Sub => Op::SubFlags(alu),
        Mul => Op::MulFlags(alu),
        Div => Op::DivFlags(alu),
        And => Op::AndFlags(alu),
        Or => Op::OrFlags(alu),
        Xor => Op::XorFlags(alu),
        Not => Op::NotFlags(alu),
        Lsl => Op::LslFlags(alu),
        Lsr => Op::LsrFlags(alu),
        Asr => Op::AsrFlags(alu),
        Adc => Op::AdcFlags(alu),
        Sbc => Op::SbcFlags(alu),
        Cmp => Op::Compare { a, b },
        Fadd | Fsub | Fmul | Fdiv | I2f | F2i => Op::Float(opcode, alu),
        Jmp => return None,
        Jz => Op::IfZero(Link::default()),
        Jnz => Op::IfNotZero(Link::default()),
        Call if a == Reg::R0 => Op::Call { site },
        Call => Op::CallRegister { site, base: a, offset: offset * 4 },
        Ret => Op::Return,
        Svc | Brk => Op::Decline,
    })
}

/// Walks backwards, tracking whether anything can still see Z, N and V, and whether it can see C.
/// Every operation that may leave the block sees them all.
fn drop_dead_flags(ops: &mut [Translated]) {
    let (mut others_seen, mut carry_seen) = (true, true);
    for Translated { op, .. } in ops.iter_mut().rev() {
        let (plain, reads_carry) = match *op {
            Op::Set { .. } | Op::Move { .. } | Op::Float(..) => continue,
            Op::AddFlags(alu) => (Op::Add(alu), false),
            Op::SubFlags(alu) => (Op::Sub(alu), false),
            Op::MulFlags(alu) => (Op::Mul(alu), false),
            Op::AndFlags(alu) => (Op::And(alu), false),
            Op::OrFlags(alu) => (Op::Or(alu), false),
            Op::XorFlags(alu) => (Op::Xor(alu), false),
            // A shift by 0 passes the old C on.
            Op::LslFlags(alu) => (Op::Lsl(alu), carry_seen),
            Op::LsrFlags(alu) => (Op::Lsr(alu), carry_seen),
            Op::AsrFlags(alu) => (Op::Asr(alu), carry_seen),
            Op::NotFlags(_) | Op::Compare { .. } => (*op, false),
            Op::AdcFlags(_) | Op::SbcFlags(_) => (*op, true),
            _ => {
                (others_seen, carry_seen) = (true, true);
                continue;
            }
        };
        if !others_seen && !carry_seen {
            *op = plain;
        }
        (others_seen, carry_seen) = (false, reads_carry);
    }
}

/// Joins each branch with the operations that compute its condition. None of those can leave the
/// block, so the joined operation still runs whole or not at all.
fn fuse_branches(ops: Vec<Translated>) -> Vec<Translated> {
    let mut fused: Vec<Translated> = Vec::with_capacity(ops.len());
    for next in ops {
        let back = |distance: usize| Some(fused.get(fused.len().checked_sub(distance)?)?.op);
        let (op, absorbed) = match (back(2), back(1), next.op) {
            (_, Some(Op::Compare { a, b }), Op::IfZero(to)) => (Op::IfEqual { a, b, to }, 1),
            (_, Some(Op::Compare { a, b }), Op::IfNotZero(to)) => (Op::IfNotEqual { a, b, to }, 1),
            (_, Some(Op::SubFlags(alu)), Op::IfNotZero(to)) => (Op::SubIfNotZero(alu, to), 1),
            (Some(Op::Compare { a, b }), Some(Op::AdcFlags(Alu { d, a: z, b: z2 })), branch)
                if z == z2 =>
            {
                match branch {
                    Op::IfZero(to) => (Op::IfBelow { a, b, d, z, to }, 2),
                    Op::IfNotZero(to) => (Op::IfNotBelow { a, b, d, z, to }, 2),
                    _ => (branch, 0),
                }
            }
            _ => (next.op, 0),
        };
        let first = fused.drain(fused.len() - absorbed..).next();
        let (pc, done) = first.map_or((next.pc, next.done), |first| (first.pc, first.done));
        fused.push(Translated { op, pc, done, taken: next.taken });
    }
    fused
}
