//! The inner loop.

use hsx_image::isa::Reg;

use super::blocks::Blocks;
use super::bus::{Bus, Undo, Watch};
use super::flags::Flags;
use super::op::{Alu, Link, Op, Transfer};
use crate::cpu::{Call, Cpu, float};

#[derive(Clone, Copy)]
pub enum Exit {
    /// This operation has not run.
    Declined(usize),
    /// A branch led to this operation, whose block is longer than the fuel that was left.
    OutOfFuel(usize),
    /// A block ran to its end and went to an address that has no block yet.
    Jumped(u32),
}

/// Runs from operation `at`. Keeps all of `cpu` up to date but for its PC and step count, which
/// the caller derives from the exit and from `fuel_left`.
#[inline(never)]
pub fn execute(
    blocks: &Blocks,
    mut at: usize,
    fuel_left: &mut i64,
    cpu: &mut Cpu,
    bus: &mut Bus<impl Watch, impl Undo>,
    return_floor: usize,
) -> Exit {
    let ops = blocks.ops();
    let mut fuel = *fuel_left;
    let mut flags = Flags::unpack(cpu.flags);
    let mut sp = cpu.sp;
    let regs = &mut cpu.regs;

    let exit = loop {
        macro_rules! or_decline {
            ($attempt:expr) => {
                match $attempt {
                    Some(value) => value,
                    None => break Exit::Declined(at),
                }
            };
        }
        macro_rules! enter {
            ($op:expr, $fuel:expr) => {{
                (at, fuel) = ($op, fuel - $fuel);
                if fuel < 0 {
                    break Exit::OutOfFuel(at);
                }
                continue;
            }};
        }
        macro_rules! branch {
            ($taken:expr, $link:expr) => {
                if $taken {
                    let link: Link = $link;
                    enter!(link.op as usize, i64::from(link.fuel))
                }
            };
        }
        macro_rules! jump {
            ($pc:expr) => {
                match blocks.cached($pc) {
                    Some(entry) => enter!(entry.op(), entry.length()),
                    None => break Exit::Jumped($pc),
                }
            };
        }
        macro_rules! load {
            ($transfer:expr, $width:expr) => {{
                let Transfer { register, base, offset } = $transfer;
                let address = (regs[base] as u16).wrapping_add_signed(offset);
                regs[register] = or_decline!(bus.load(address, $width));
            }};
        }
        macro_rules! store {
            ($transfer:expr, $width:expr) => {{
                let Transfer { register, base, offset } = $transfer;
                let address = (regs[base] as u16).wrapping_add_signed(offset);
                or_decline!(bus.store(address, $width, regs[register]));
            }};
        }
        macro_rules! move_sp {
            ($to:expr) => {{
                sp = $to;
                regs[Reg::SP_COPY] = sp;
            }};
        }
        macro_rules! free_slot {
            () => {
                or_decline!(
                    u16::try_from(sp.wrapping_sub(4))
                        .ok()
                        .filter(|&slot| u32::from(slot) >= cpu.stack_limit)
                )
            };
        }
        macro_rules! top_of_stack {
            () => {
                or_decline!(bus.load(or_decline!(u16::try_from(sp).ok()), 4))
            };
        }
        macro_rules! call {
            ($site:expr) => {{
                let slot = free_slot!();
                or_decline!(cpu.calls.has_room().then_some(()));
                or_decline!(bus.store(slot, 4, u32::from($site) + 4));
                cpu.calls.push(Call { site: $site, slot, frame_pointer: regs[Reg::FRAME] });
                move_sp!(slot.into());
            }};
        }

        match ops[at] {
            Op::Set { d, value } => regs[d] = value,
            Op::Move { d, a } => regs[d] = regs[a],
            Op::Load32(transfer) => load!(transfer, 4),
            Op::Load16(transfer) => load!(transfer, 2),
            Op::Load8(transfer) => load!(transfer, 1),
            Op::Store32(transfer) => store!(transfer, 4),
            Op::Store16(transfer) => store!(transfer, 2),
            Op::Store8(transfer) => store!(transfer, 1),
            Op::Push(a) => {
                let slot = free_slot!();
                or_decline!(bus.store(slot, 4, regs[a]));
                move_sp!(slot.into());
            }
            Op::Pop(d) => {
                let value = top_of_stack!();
                move_sp!(sp + 4);
                regs[d] = value;
            }

            Op::Add(Alu { d, a, b }) => regs[d] = regs[a].wrapping_add(regs[b]),
            Op::Sub(Alu { d, a, b }) => regs[d] = regs[a].wrapping_sub(regs[b]),
            Op::Mul(Alu { d, a, b }) => regs[d] = regs[a].wrapping_mul(regs[b]),
            Op::And(Alu { d, a, b }) => regs[d] = regs[a] & regs[b],
            Op::Or(Alu { d, a, b }) => regs[d] = regs[a] | regs[b],
            Op::Xor(Alu { d, a, b }) => regs[d] = regs[a] ^ regs[b],
            Op::Lsl(Alu { d, a, b }) => regs[d] = regs[a].wrapping_shl(regs[b]),
            Op::Lsr(Alu { d, a, b }) => regs[d] = regs[a].wrapping_shr(regs[b]),
            Op::Asr(Alu { d, a, b }) => regs[d] = (regs[a] as i32).wrapping_shr(regs[b]) as u32,
            Op::AddFlags(Alu { d, a, b }) => regs[d] = flags.add(regs[a], regs[b]),
            Op::SubFlags(Alu { d, a, b }) => regs[d] = flags.sub(regs[a], regs[b]),
            Op::MulFlags(Alu { d, a, b }) => regs[d] = flags.mul(regs[a], regs[b]),
            Op::DivFlags(Alu { d, a, b }) => {
                let quotient = or_decline!((regs[a] as i32).checked_div(regs[b] as i32));
                regs[d] = flags.logical(quotient as u32);
            }
            Op::AndFlags(Alu { d, a, b }) => regs[d] = flags.logical(regs[a] & regs[b]),
            Op::OrFlags(Alu { d, a, b }) => regs[d] = flags.logical(regs[a] | regs[b]),
            Op::XorFlags(Alu { d, a, b }) => regs[d] = flags.logical(regs[a] ^ regs[b]),
            Op::NotFlags(Alu { d, a, .. }) => regs[d] = flags.logical(!regs[a]),
            Op::LslFlags(Alu { d, a, b }) => regs[d] = flags.lsl(regs[a], regs[b]),
            Op::LsrFlags(Alu { d, a, b }) => regs[d] = flags.lsr(regs[a], regs[b]),
            Op::AsrFlags(Alu { d, a, b }) => regs[d] = flags.asr(regs[a], regs[b]),
            Op::AdcFlags(Alu { d, a, b }) => regs[d] = flags.adc(regs[a], regs[b]),
            Op::SbcFlags(Alu { d, a, b }) => regs[d] = flags.adc(regs[a], !regs[b]),
            Op::Compare { a, b } => _ = flags.sub(regs[a], regs[b]),
            Op::Float(opcode, Alu { d, a, b }) => {
                regs[d] = float::compute(opcode, regs[d], regs[a], regs[b]);
            }

            Op::Goto(to) => branch!(true, to),
            Op::IfZero(to) => branch!(flags.zero(), to),
            Op::IfNotZero(to) => branch!(!flags.zero(), to),
            Op::IfEqual { a, b, to } => branch!(flags.sub(regs[a], regs[b]) == 0, to),
            Op::IfNotEqual { a, b, to } => branch!(flags.sub(regs[a], regs[b]) != 0, to),
            Op::SubIfNotZero(Alu { d, a, b }, to) => {
                regs[d] = flags.sub(regs[a], regs[b]);
                branch!(!flags.zero(), to);
            }
            Op::IfBelow { a, b, d, z, to } => {
                flags.sub(regs[a], regs[b]);
                regs[d] = flags.adc(regs[z], regs[z]);
                branch!(flags.zero(), to);
            }
            Op::IfNotBelow { a, b, d, z, to } => {
                flags.sub(regs[a], regs[b]);
                regs[d] = flags.adc(regs[z], regs[z]);
                branch!(!flags.zero(), to);
            }

            Op::Call { site } => call!(site),
            Op::CallRegister { site, base, offset } => {
                let target = u32::from((regs[base] as u16).wrapping_add_signed(offset));
                call!(site);
                jump!(target)
            }
            Op::Return => {
                let target = top_of_stack!();
                or_decline!(cpu.calls.pop_above(return_floor).then_some(()));
                move_sp!(sp + 4);
                jump!(target)
            }
            Op::Mark | Op::Decline | Op::Unlinked { .. } => break Exit::Declined(at),
        }
        at += 1;
    };
    (*fuel_left, cpu.flags, cpu.sp) = (fuel, flags.pack(), sp);
    exit
}
