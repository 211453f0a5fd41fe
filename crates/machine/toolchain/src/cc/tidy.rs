//! Taking out what is not needed, and giving each value a temporary of its own.

use std::collections::{HashMap, HashSet};

use super::flow::{Flow, step_back};
use super::ir::{Body, Kind, Label, Step, Temp, Value};

/// `is_statement` tells whether a jump after another origin is all the code of its line, as `break` is.
pub fn tidy(body: &mut Body, is_statement: &dyn Fn(u32, u32) -> bool) {
    remove_dead_steps(body);
    loop {
        let before = body.steps.len();
        shorten_jumps(body, is_statement);
        remove_unreachable(body);
        if body.steps.len() == before {
            break;
        }
    }
    remove_dead_steps(body);
    separate_values(body);
}

fn retain(body: &mut Body, is_kept: Vec<bool>) {
    let mut is_kept = is_kept.into_iter();
    body.steps.retain(|_| is_kept.next() == Some(true));
}

fn remove_dead_steps(body: &mut Body) {
    let (flow, mut is_kept) = (Flow::of(body), vec![true; body.steps.len()]);
    for block in &flow.blocks {
        let mut live = flow.live_out(block);
        for index in block.steps.clone().rev() {
            let step = &mut body.steps[index];
            if let Kind::Note(_) = step.kind {
                step.operands
                    .retain(|holder| holder.temp().is_none_or(|temp| live.contains(&temp)));
            }
            is_kept[index] = step_back(step, &mut live);
        }
    }
    retain(body, is_kept);
}

fn remove_unreachable(body: &mut Body) {
    let (flow, mut is_kept, mut pending) =
        (Flow::bare(body), vec![false; body.steps.len()], vec![0]);
    while let Some(block) = pending.pop().map(|index| &flow.blocks[index]) {
        if !is_kept[block.steps.start] {
            is_kept[block.steps.clone()].fill(true);
            pending.extend(&block.successors);
        }
    }
    retain(body, is_kept);
    let targets = HashSet::<Label>::from_iter(body.steps.iter().flat_map(Step::targets).copied());
    body.steps.retain(|step| !matches!(step.kind, Kind::Label(label) if !targets.contains(&label)));
}

fn shorten_jumps(body: &mut Body, is_statement: &dyn Fn(u32, u32) -> bool) {
    let steps = &mut body.steps;
    let is_label = |step: &Step| matches!(step.kind, Kind::Label(_));
    let idle_jump = |steps: &[Step], index: usize| match steps.get(index)?.kind {
        Kind::Jump(label) => {
            let earlier = steps[..index].iter().rfind(|step| !is_label(step))?;
            (!is_statement(earlier.origin, steps[index].origin)).then_some(label)
        }
        _ => None,
    };
    // By label: the first step after it.
    let (mut places, mut next) = (HashMap::new(), steps.len());
    for (index, step) in steps.iter().enumerate().rev() {
        match step.kind {
            Kind::Label(label) => _ = places.insert(label, next),
            _ => next = index,
        }
    }
    let onward = HashMap::<Label, Label>::from_iter(
        places.iter().filter_map(|(&label, &at)| Some((label, idle_jump(steps, at)?))),
    );
    for step in steps.iter_mut() {
        let labels = match &mut step.kind {
            Kind::Jump(label) | Kind::Branch(_, label) => std::slice::from_mut(label),
            Kind::Switch(labels) => labels,
            _ => &mut [],
        };
        // An empty loop leads to itself.
        labels
            .iter_mut()
            .for_each(|label| (0..8).for_each(|_| *label = *onward.get(label).unwrap_or(label)));
    }

    let mut is_kept = vec![true; steps.len()];
    for index in 0..steps.len() {
        let follows = |label, after: usize| {
            places[&label] > after && steps[after + 1..places[&label]].iter().all(is_label)
        };
        match (&steps[index].kind, idle_jump(steps, index), idle_jump(steps, index + 1)) {
            _ if !is_kept[index] => {}
            (_, Some(label), _) if follows(label, index) => is_kept[index] = false,
            (&Kind::Branch(relation, over), _, Some(label)) if follows(over, index + 1) => {
                (steps[index].kind, is_kept[index + 1]) =
                    (Kind::Branch(relation.negated(), label), false);
            }
            _ => {}
        }
    }
    retain(body, is_kept);
}

struct Unions(Vec<Temp>);

impl Unions {
    fn add(&mut self) -> Temp {
        self.0.push(self.0.len() as Temp);
        self.0.len() as Temp - 1
    }

    fn find(&mut self, mut member: Temp) -> Temp {
        while self.0[member as usize] != member {
            self.0[member as usize] = self.0[self.0[member as usize] as usize];
            member = self.0[member as usize];
        }
        member
    }
}

/// LLVM puts unrelated values in one local. Apart, one that has to outlive a call leaves the others in registers.
fn separate_values(body: &mut Body) {
    let (flow, mut unions) = (Flow::of(body), Unions(Vec::new()));
    let entering = |block: &super::flow::Block| {
        HashMap::<Temp, Temp>::from_iter(block.live_in.iter().map(|&temp| (temp, unions.add())))
    };
    let entries = Vec::from_iter(flow.blocks.iter().map(entering));
    for (block, mut current) in flow.blocks.iter().zip(entries.clone()) {
        for step in &mut body.steps[block.steps.clone()] {
            for operand in &mut step.operands {
                *operand = operand.temp().map_or(*operand, |temp| Value::Temp(current[&temp]));
            }
            for result in &mut step.results {
                let fresh = unions.add();
                current.insert(std::mem::replace(result, fresh), fresh);
            }
        }
        for &next in &block.successors {
            for temp in &flow.blocks[next].live_in {
                let (here, there) = (unions.find(current[temp]), unions.find(entries[next][temp]));
                unions.0[here.max(there) as usize] = here.min(there);
            }
        }
    }
    for step in &mut body.steps {
        step.results.iter_mut().for_each(|result| *result = unions.find(*result));
        for operand in &mut step.operands {
            *operand = operand.temp().map_or(*operand, |temp| Value::Temp(unions.find(temp)));
        }
    }
    body.temps = unions.0.len() as u32;
}
