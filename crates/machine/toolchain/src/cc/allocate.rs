//! A register or a slot of the frame for each temporary.
//!
//! By the convention no register but R7 survives a call. But the whole program is at hand, so a value
//! stays in a register that the callee is known to leave alone.

use hsx_image::isa::Reg::{self, *};
use hsx_image::isa::written_by_service;

use super::flow::{Flow, step_back};
use super::ir::{Body, Callee, FunctionId, Kind, Step, Temp};

/// R11 points into a frame that has to be aligned, and R12 to R14 are for single steps.
const GENERAL: [Reg; 10] = [R0, R1, R2, R3, R4, R5, R6, R8, R9, R10];
pub const ARGUMENTS: [Reg; 3] = [R1, R2, R3];
pub const RESULTS: [Reg; 2] = [R0, R1];

/// A bit for each.
pub type Registers = u16;
pub const ALL: Registers = !(1 << Reg::FRAME as u8);

pub fn bit(register: Reg) -> Registers {
    1 << register as u8
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Reg),
    Slot(u32),
}

pub struct Allocation {
    /// By temporary.
    pub places: Vec<Place>,
    pub slots: u32,
}

/// Those in which a call takes its first operands.
pub fn argument_registers(callee: Callee) -> &'static [Reg] {
    match callee {
        Callee::Service { first, .. } => &Reg::ALL[first.into()..],
        _ => &ARGUMENTS,
    }
}

/// What a step overwrites beside its results' places. `of_function` tells that of a whole function.
pub fn clobbered_by(step: &Step, of_function: &dyn Fn(FunctionId) -> Registers) -> Registers {
    let Kind::Call(callee) = step.kind else { return 0 };
    let passing = argument_registers(callee).iter().take(step.operands.len()).map(|&it| bit(it));
    let by_callee = match callee {
        Callee::Function(id) => of_function(id),
        Callee::Indirect => ALL,
        Callee::Service { number, .. } => written_by_service(number) & ALL,
        Callee::Break(_) => 0,
    };
    passing.fold(by_callee, |all, one| all | one)
}

#[derive(Clone, Default)]
struct Needs {
    /// How often it is used, a loop's uses counting for more.
    weight: u64,
    rivals: Vec<Temp>,
    forbidden: Registers,
    /// Sharing a place with one of these saves a move.
    friends: Vec<Temp>,
    wish: Option<Reg>,
}

fn gather_needs(body: &Body, of_function: &dyn Fn(FunctionId) -> Registers) -> Vec<Needs> {
    let (flow, mut needs) = (Flow::of(body), vec![Needs::default(); body.temps as usize]);
    for (block, depth) in flow.blocks.iter().zip(flow.loop_depths()) {
        let mut live = flow.live_out(block);
        for step in body.steps[block.steps.clone()]
            .iter()
            .rev()
            .filter(|it| !matches!(it.kind, Kind::Note(_)))
        {
            let copied = step.temps().next().filter(|_| step.kind == Kind::Move);
            for &result in &step.results {
                for &other in live
                    .iter()
                    .chain(&step.results)
                    .filter(|&&it| it != result && Some(it) != copied)
                {
                    needs[result as usize].rivals.push(other);
                    needs[other as usize].rivals.push(result);
                }
                if let Some(copied) = copied {
                    needs[result as usize].friends.push(copied);
                    needs[copied as usize].friends.push(result);
                }
            }
            let clobbered = clobbered_by(step, of_function);
            live.iter()
                .filter(|it| !step.results.contains(it))
                .for_each(|&it| needs[it as usize].forbidden |= clobbered);
            step.temps()
                .chain(step.results.iter().copied())
                .for_each(|it| needs[it as usize].weight += 1 << (3 * depth.min(8)));

            let (taking, giving): (&[Reg], &[Reg]) = match step.kind {
                Kind::Entry => (&[], &ARGUMENTS),
                Kind::Call(callee) => (argument_registers(callee), &RESULTS),
                Kind::Return => (&RESULTS, &[]),
                _ => (&[], &[]),
            };
            let operands = step.operands.iter().map(|operand| operand.temp()).zip(taking);
            for (temp, &register) in
                operands.chain(step.results.iter().copied().map(Some).zip(giving))
            {
                temp.into_iter().for_each(|temp| needs[temp as usize].wish = Some(register));
            }
            step_back(step, &mut live);
        }
    }
    needs
}

pub fn allocate(body: &Body, of_function: &dyn Fn(FunctionId) -> Registers) -> Allocation {
    let needs = gather_needs(body, of_function);
    let mut order = Vec::from_iter((0..needs.len()).filter(|&temp| needs[temp].weight > 0));
    // What has a register in mind comes before what would only be in its way.
    order.sort_by_key(|&temp| {
        std::cmp::Reverse(needs[temp].weight * if needs[temp].wish.is_some() { 2 } else { 1 })
    });
    let (mut places, mut slots) = (vec![None::<Place>; needs.len()], 0);
    for temp in order {
        let own = &needs[temp];
        let (mut barred, mut taken_slots, mut wanted_by_others) = (own.forbidden, Vec::new(), 0);
        for &rival in &own.rivals {
            match places[rival as usize] {
                Some(Place::Register(register)) => barred |= bit(register),
                Some(Place::Slot(slot)) => taken_slots.push(slot),
                None => wanted_by_others |= needs[rival as usize].wish.map_or(0, bit),
            }
        }
        taken_slots.sort_unstable();
        let is_free = |place: &Place| match *place {
            Place::Register(register) => barred & bit(register) == 0 && GENERAL.contains(&register),
            Place::Slot(slot) => taken_slots.binary_search(&slot).is_err(),
        };
        let of_friends = || own.friends.iter().filter_map(|&friend| places[friend as usize]);
        let friends = own.friends.iter().map(|&friend| &needs[friend as usize]);
        let (wished, shunned) = friends.fold((None, wanted_by_others), |(wish, all), it| {
            (wish.or(it.wish), all | it.forbidden)
        });
        let unwanted = GENERAL.into_iter().filter(|&register| shunned & bit(register) == 0);
        let registers =
            own.wish.into_iter().chain(wished).chain(unwanted).chain(GENERAL).map(Place::Register);
        let mut choices = (of_friends().filter(|place| matches!(place, Place::Register(_))))
            .chain(registers)
            .chain(of_friends())
            .chain((0..).map(Place::Slot));
        let chosen = choices.find(is_free);
        if let Some(Place::Slot(slot)) = chosen {
            slots = slots.max(slot + 1);
        }
        places[temp] = chosen;
    }
    Allocation {
        places: places.into_iter().map(|place| place.unwrap_or(Place::Register(R0))).collect(),
        slots,
    }
}
