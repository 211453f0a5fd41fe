//! Every function that the program can reach, each after those that it calls.

use std::collections::{BTreeMap, BTreeSet};

use super::allocate::{ALL, Allocation, Registers, allocate};
use super::dwarf::Dwarf;
use super::emit::{Listing, emit};
use super::frame::Frame;
use super::ir::{Body, Callee, FunctionId, Kind, Refusal};
use super::lower::{Surroundings, lower};
use super::tidy::tidy;
use super::whereabouts::Whereabouts;

/// Those that an instruction reaches from R7.
const MAX_SLOTS: u32 = 500;
const MAX_PARAMETER_WORDS: usize = 500;
const MAX_FRAME_BYTES: u32 = 40 << 10;

pub struct Translated {
    pub body: Body,
    pub frame: Frame,
    pub listing: Listing,
    pub whereabouts: Whereabouts,
    /// The most that it and its callees take, leaving out recursion and calls through pointers.
    pub stack_bytes: u32,
}

pub struct Program {
    pub functions: BTreeMap<FunctionId, Translated>,
    pub is_stack_bounded: bool,
}

fn called_by(body: &Body) -> impl Iterator<Item = FunctionId> {
    body.steps.iter().filter_map(|step| match step.kind {
        Kind::Call(Callee::Function(id)) => Some(id),
        _ => None,
    })
}

fn lower_reachable(
    around: &Surroundings,
    dwarf: &Dwarf,
    roots: &[FunctionId],
) -> Result<BTreeMap<FunctionId, Body>, Vec<Refusal>> {
    let (mut bodies, mut refusals) = (BTreeMap::new(), Vec::new());
    let (mut pending, mut seen) = (roots.to_vec(), BTreeSet::new());
    while let Some(id) = pending.pop() {
        let Some(code) = around.module.functions[id].body.as_ref().filter(|_| seen.insert(id))
        else {
            continue;
        };
        let origin = (code.range().start - around.module.code_start) as u32;
        let is_plain = dwarf.is_unoptimised(origin);
        let mut body = match lower(around, id, code, &dwarf.locals_noted_in(origin)) {
            Ok(body) => body,
            Err(refusal) => {
                refusals.push(refusal);
                continue;
            }
        };
        let line = |origin| dwarf.lines.at(origin).map(|row| (row.file, row.line));
        tidy(&mut body, &|before, origin| {
            is_plain && line(origin).is_some() && line(origin) != line(before)
        });
        let named = body.steps.iter().flat_map(|step| &step.operands);
        pending.extend(named.filter_map(|it| it.function()));
        pending.extend(called_by(&body));
        bodies.insert(id, body);
    }
    refusals.sort();
    if refusals.is_empty() { Ok(bodies) } else { Err(refusals) }
}

fn callees_first(bodies: &BTreeMap<FunctionId, Body>) -> Vec<FunctionId> {
    let (mut order, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending = Vec::from_iter(bodies.keys().map(|&id| (id, false)));
    while let Some((id, is_ready)) = pending.pop() {
        if is_ready {
            order.push(id);
        } else if let Some(body) = bodies.get(&id).filter(|_| seen.insert(id)) {
            pending.extend(
                [(id, true)].into_iter().chain(called_by(body).map(|callee| (callee, false))),
            );
        }
    }
    order
}

pub fn translate(
    around: &Surroundings,
    dwarf: &Dwarf,
    roots: &[FunctionId],
) -> Result<Program, Vec<Refusal>> {
    let mut bodies = lower_reachable(around, dwarf, roots)?;
    let mut program = Program { functions: BTreeMap::new(), is_stack_bounded: true };
    for id in callees_first(&bodies) {
        let Some(body) = bodies.remove(&id) else { continue };
        // Assembly, and a function on the way to which this one lies, may overwrite anything.
        let done = &program.functions;
        let clobbered =
            |callee| -> Registers { done.get(&callee).map_or(ALL, |it| it.listing.clobbered) };
        let (origin, allocation) = (body.steps[0].origin, allocate(&body, &clobbered));
        let frame = Frame::of(&body, allocation.slots, dwarf.is_unoptimised(origin));
        check_size(&body, &allocation, frame).map_err(|why| vec![(origin, why)])?;

        let mut deepest = 0;
        for step in &body.steps {
            let Kind::Call(callee @ (Callee::Function(_) | Callee::Indirect)) = step.kind else {
                continue;
            };
            let own = match callee {
                Callee::Function(id) if around.module.functions[id].body.is_none() => Some(0),
                Callee::Function(id) => done.get(&id).map(|it| it.stack_bytes),
                _ => None,
            };
            program.is_stack_bounded &= own.is_some();
            deepest = deepest.max(
                own.unwrap_or(0).saturating_add(4 * step.operands.len().saturating_sub(3) as u32),
            );
        }
        // With its return address, R7, and a word for a far jump.
        let stack_bytes = deepest.max(4).saturating_add(frame.bytes + 8);
        let (listing, whereabouts) = (
            emit(&body, &allocation, frame, &clobbered),
            Whereabouts::of(&body, &allocation, &clobbered),
        );
        program.functions.insert(id, Translated { body, frame, listing, whereabouts, stack_bytes });
    }
    Ok(program)
}

fn check_size(body: &Body, allocation: &Allocation, frame: Frame) -> Result<(), String> {
    if frame.bytes > MAX_FRAME_BYTES {
        Err(format!(
            "this function's variables take {} bytes, and no stack has more than {MAX_FRAME_BYTES}",
            frame.bytes
        ))
    } else if allocation.slots > MAX_SLOTS {
        Err(format!("this function has more than {MAX_SLOTS} values in use at once; split it"))
    } else if body.steps[0].results.len() > MAX_PARAMETER_WORDS {
        Err(format!("this function has more than {MAX_PARAMETER_WORDS} words of parameters"))
    } else {
        Ok(())
    }
}
