//! Where each of WebAssembly's locals has ended up, step by step.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::allocate::{Allocation, Place, Registers, bit, clobbered_by};
use super::flow::Flow;
use super::ir::{Body, Cell, FunctionId, Kind, Step, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    In(Place),
    Const(u32),
    Frame(i32),
}

/// A value may be in several places, of which the first to be overwritten is then not the last.
type State = Rc<BTreeMap<Cell, Vec<Holder>>>;

/// By step: before it, and once it has overwritten what it will. It is empty if no local is of interest.
#[derive(Default)]
pub struct Whereabouts(Vec<[State; 2]>);

fn overwrite(state: &mut State, is_lost: impl Fn(Place) -> bool) {
    let is_lost = |holder: &Holder| matches!(*holder, Holder::In(place) if is_lost(place));
    if state.values().flatten().any(is_lost) {
        Rc::make_mut(state).retain(|_, holders| {
            holders.retain(|holder| !is_lost(holder));
            !holders.is_empty()
        });
    }
}

/// Gives the state in its midst.
fn pass(state: &mut State, step: &Step, places: &[Place], clobbered: Registers) -> State {
    let holder = |value: &Value| match *value {
        Value::Temp(temp) => Some(Holder::In(places[temp as usize])),
        Value::Const(bits) => Some(Holder::Const(bits)),
        Value::Frame(offset) => Some(Holder::Frame(offset)),
        Value::Function(_) => None,
    };
    let source = step.operands.first().filter(|_| step.kind == Kind::Move).and_then(holder);
    // Leaving moves the results into place, and then takes the frame down.
    let clobbered = if step.kind == Kind::Return { 0b11 } else { clobbered };
    let written = Vec::from_iter(
        step.results
            .iter()
            .map(|&temp| places[temp as usize])
            .filter(|&it| Some(Holder::In(it)) != source),
    );
    overwrite(state, |place| {
        written.contains(&place) || matches!(place, Place::Register(it) if clobbered & bit(it) != 0)
    });
    let midst = state.clone();
    match (&step.kind, source, &written[..]) {
        (Kind::Note(cell), ..) => {
            _ = Rc::make_mut(state).insert(*cell, step.operands.iter().filter_map(holder).collect())
        }
        (_, Some(source), &[copy]) if state.values().any(|holders| holders.contains(&source)) => {
            let sharing =
                Rc::make_mut(state).values_mut().filter(|holders| holders.contains(&source));
            sharing.for_each(|holders| holders.push(Holder::In(copy)));
        }
        _ => {}
    }
    midst
}

impl Whereabouts {
    pub fn of(
        body: &Body,
        allocation: &Allocation,
        of_function: &dyn Fn(FunctionId) -> Registers,
    ) -> Self {
        if !body.steps.iter().any(|step| matches!(step.kind, Kind::Note(_))) {
            return Self::default();
        }
        let (flow, mut states) = (Flow::bare(body), vec![Default::default(); body.steps.len()]);
        let (mut entries, mut pending) =
            (vec![None::<State>; flow.blocks.len()], std::collections::BTreeSet::from([0]));
        while let Some(index) = pending.pop_first() {
            let (block, mut state) =
                (&flow.blocks[index], entries[index].clone().unwrap_or_default());
            for (step, noted) in
                body.steps[block.steps.clone()].iter().zip(&mut states[block.steps.clone()])
            {
                *noted = [
                    state.clone(),
                    pass(&mut state, step, &allocation.places, clobbered_by(step, of_function)),
                ];
            }
            // Where paths meet, only that holds which holds on each.
            for &next in &block.successors {
                let mut met = entries[next].clone().unwrap_or(state.clone());
                Rc::make_mut(&mut met).retain(|cell, holders| {
                    holders
                        .retain(|holder| state.get(cell).is_some_and(|here| here.contains(holder)));
                    !holders.is_empty()
                });
                if entries[next].replace(met.clone()) != Some(met) {
                    pending.insert(next);
                }
            }
        }
        Self(states)
    }

    /// `has_begun` is for all of a step's instructions but its first.
    pub fn holder(&self, cell: Cell, step: usize, has_begun: bool) -> Option<Holder> {
        let holders = self.0.get(step)?[usize::from(has_begun)].get(&cell)?;
        // A place can be assigned to, and a slot outlasts any call.
        holders.iter().copied().min_by_key(|holder| match holder {
            Holder::In(Place::Slot(_)) => 0,
            Holder::In(_) => 1,
            _ => 2,
        })
    }
}
