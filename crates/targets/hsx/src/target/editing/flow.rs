//! What the code at an address expects of the stack and the registers.

use std::collections::HashSet;

use hsx_image::isa::{Form, Instruction, Opcode, Reg, boundaries};
use hsx_runtime::cpu::{Cpu, Memory, Registers};

use crate::frames::RegisterSet;
use crate::info::{Function, ProgramInfo};

/// Of one walk. Only a loop that pushes or pops gets here.
const MAX_STATES: usize = 1 << 16;
/// They are the same all through a compiled function's body.
const FRAME_REGISTERS: [Reg; 3] = [Reg::FRAME, Reg::R11, Reg::SP_COPY];

/// Where an instruction can lead within its frame.
fn successors(code: &[u8], pc: u32, it: &Instruction) -> Vec<u32> {
    let next = pc + it.size();
    match it.opcode {
        Opcode::Ret => Vec::new(),
        Opcode::Jmp => Vec::from_iter(it.target(pc)),
        Opcode::Jz | Opcode::Jnz => it.target(pc).into_iter().chain([next]).collect(),
        _ => vec![far_target(code, pc, it).unwrap_or(next)],
    }
}

/// Compiled code jumps far through a stub, which starts with a CALL and takes the address in R14.
fn is_far_jump(code: &[u8], pc: u32) -> bool {
    let jump = Instruction::fetch(code, pc).ok().filter(|it| it.opcode == Opcode::Jmp);
    let stub = jump.and_then(|jump| jump.target(pc));
    stub.is_some_and(|stub| {
        Instruction::fetch(code, stub)
            .is_ok_and(|it| it.opcode == Opcode::Call && it.target(stub) == Some(stub + 4))
    })
}

fn far_target(code: &[u8], pc: u32, it: &Instruction) -> Option<u32> {
    let address = match it.opcode {
        Opcode::Ldi => it.imm() as u32,
        Opcode::Ldi32 => it.literal,
        _ => return None,
    };
    (it.rd == Reg::R14 && is_far_jump(code, pc + it.size())).then_some(address)
}

/// Whether every way on from `pc` pops no more than the frame's `words`, and if it `returns` all of them.
pub fn unwinds_from(info: &ProgramInfo, pc: u32, words: i64, returns: bool) -> bool {
    let code = &info.image.code;
    let (mut seen, mut pending) = (HashSet::new(), vec![(pc, words)]);
    while let Some((pc, mut words)) = pending.pop() {
        let fresh = Instruction::fetch(code, pc).ok().filter(|_| seen.insert((pc, words)));
        let Some(it) = fresh else { continue };
        words += i64::from(it.opcode == Opcode::Push) - i64::from(it.opcode == Opcode::Pop);
        if words < 0 || it.opcode == Opcode::Ret && returns && words > 0 || seen.len() > MAX_STATES
        {
            return false;
        }
        // A function that ends in a service or a call does not come back from it.
        let is_last = matches!(it.opcode, Opcode::Svc | Opcode::Call)
            && info.function_at(pc).is_some_and(|function| function.code.end == pc + 4);
        let onward = successors(code, pc, &it).into_iter().filter(|_| !is_last);
        pending.extend(onward.map(|next| (next, words)));
    }
    true
}

fn sources(it: &Instruction) -> Vec<Reg> {
    match it.opcode.form() {
        // The compiler reads any register where the value makes no difference.
        _ if (it.opcode, it.rs1) == (Opcode::Push, Reg::R12) => Vec::new(),
        _ if it.opcode == Opcode::Sbc && it.rs1 == it.rs2 => Vec::new(),
        _ if it.opcode == Opcode::Call && it.rs1 != Reg::R0 => vec![it.rs1],
        Form::Load | Form::Unary | Form::Source => vec![it.rs1],
        Form::Store | Form::Binary | Form::Compare => vec![it.rs1, it.rs2],
        _ => Vec::new(),
    }
}

/// The registers that compiled code at `pc` may read before it writes them. `None` is the flags.
pub fn needed_at(code: &[u8], pc: u32, returns_value: bool) -> Vec<Option<Reg>> {
    let general = Reg::ALL.into_iter().filter(|register| !FRAME_REGISTERS.contains(register));
    let mut needed: Vec<_> = general.map(Some).chain([None]).collect();
    needed.retain(|&register| is_read_from(code, pc, register, returns_value));
    needed
}

fn is_read_from(code: &[u8], pc: u32, register: Option<Reg>, returns_value: bool) -> bool {
    use Opcode::*;
    // Each with whether it is in the frame itself, and not in a callee.
    let (mut seen, mut pending) = (HashSet::new(), vec![(pc, true)]);
    while let Some((pc, is_own)) = pending.pop() {
        let fresh = Instruction::fetch(code, pc).ok().filter(|_| seen.insert((pc, is_own)));
        let Some(it) = fresh.filter(|_| !is_far_jump(code, pc)) else { continue };
        let (is_read, is_written) = match register {
            None => (
                matches!(it.opcode, Jz | Jnz | Adc | Sbc),
                matches!(
                    it.opcode,
                    Add | Sub | Cmp | Mul | Div | And | Or | Xor | Not | Lsl | Lsr | Asr | Call
                ),
            ),
            Some(register) => {
                let is_result = it.opcode == Ret && is_own && returns_value && register == Reg::R0;
                let written = written_with_callees(code, pc, &it);
                (
                    is_result || sources(&it).contains(&register),
                    written.intersects(RegisterSet::of([register])),
                )
            }
        };
        if is_read {
            return true;
        }
        // A callee reads its arguments.
        let is_argument = matches!(register, Some(Reg::R1 | Reg::R2 | Reg::R3));
        pending.extend(
            it.target(pc)
                .filter(|_| it.opcode == Call && is_argument)
                .map(|callee| (callee, false)),
        );
        let onward = successors(code, pc, &it).into_iter().filter(|_| !is_written);
        pending.extend(onward.map(|next| (next, is_own)));
    }
    false
}

fn written_with_callees(code: &[u8], pc: u32, it: &Instruction) -> RegisterSet {
    match it.opcode {
        Opcode::Call => RegisterSet::clobbered_by_call(code, pc),
        _ => RegisterSet::written_by(it),
    }
}

fn body(code: &[u8], function: &Function) -> impl Iterator<Item = (u32, Instruction)> {
    let starts = boundaries(code, function.body).take_while(|&at| at < function.code.end);
    starts.filter_map(|at| Some((at, Instruction::fetch(code, at).ok()?)))
}

/// By what lies between the prologue and `pc`.
pub fn written_before(code: &[u8], function: &Function, pc: u32) -> RegisterSet {
    let before = body(code, function).take_while(|&(at, _)| at < pc);
    before.fold(RegisterSet::default(), |all, (at, it)| {
        all.union(written_with_callees(code, at, &it))
    })
}

/// The registers that hold a constant or an address in the frame whenever `pc` is reached. Even
/// unoptimised code keeps those from one line to the next.
pub fn constants_at(
    code: &[u8],
    function: &Function,
    pc: u32,
    now: &Registers,
) -> [Option<u32>; 16] {
    use Opcode::*;
    let jumped_to = |(at, it): (u32, Instruction)| {
        successors(code, at, &it).into_iter().filter(move |&next| next != at + it.size())
    };
    let joins: HashSet<u32> = body(code, function).flat_map(jumped_to).collect();
    let unknown =
        Reg::ALL.map(|register| FRAME_REGISTERS.contains(&register).then(|| now[register]));
    let (mut known, mut memory) = (unknown, Memory::with_data(&[]));
    for (at, it) in body(code, function).take_while(|&(at, _)| at < pc) {
        let is_computed =
            matches!(it.opcode, Ldi | Ldi32 | Mov | Add | Sub | And | Or | Xor | Not | Lsl)
                && sources(&it).iter().all(|&source| known[source as usize].is_some());
        let regs = Registers(known.map(Option::unwrap_or_default));
        let mut cpu = Cpu { pc: at, regs, ..Cpu::default() };
        is_computed.then(|| cpu.step(code, &mut memory));
        let written = written_with_callees(code, at, &it);
        for register in Reg::ALL.into_iter().filter(|register| !FRAME_REGISTERS.contains(register))
        {
            if written.intersects(RegisterSet::of([register])) {
                known[register as usize] = is_computed.then(|| cpu.regs[register]);
            }
        }
        if matches!(it.opcode, Jmp | Ret) || joins.contains(&(at + it.size())) {
            known = unknown;
        }
    }
    known
}
