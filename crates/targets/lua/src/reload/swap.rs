//! Giving one chunk its new text.
//!
//! The text is compiled and not run. A function whose own code is the same stays, with its new lines.
//! Each closure of one that differs gets the new code, and keeps its variables.

use std::collections::{BTreeMap, HashMap, HashSet};

use hsx_engine::LineMap;
use hsx_lua_vm::{EVALUATION, Frame, Function, Halt, Proto, Table};
use hsx_protocol::ChangeOutcome::{self, Added, Refused, Removed, Waiting};
use hsx_protocol::{CodeChange, Result};

use super::matching::{Fate, Revision};
use super::outline::{outline, statements};
use super::variables::{NEEDS_A_RUN, Variables};
use crate::code::{Label, Shape, Source, Survivor, code_in};
use crate::inspect::failed;
use crate::text_of;

const ENDS_AS_IT_BEGAN: &str =
    "a call that is under way ends with the old code, unless its frame is restarted";
const IS_STILL_MADE: &str =
    "the call that is under way around it goes on making closures of the old code";
const IS_A_KEY: &str =
    "a loop is going through a table that has it as a key, which the swap would upset";

pub struct Swapped<'h> {
    pub changes: Vec<CodeChange>,
    /// Each closure that has been given new code, and what it is now.
    pub closures: Vec<(Function<'h>, Function<'h>)>,
    pub survivors: Vec<Survivor>,
    pub main: Proto<'h>,
}

struct Swap<'a, 'h> {
    halt: &'h Halt<'h>,
    revision: &'a Revision<'a, 'h>,
    fates: HashMap<Proto<'h>, Fate>,
    frames: Vec<Frame<'h>>,
    /// The tables that `for` loops are going through.
    traversed: Vec<Table<'h>>,
    variables: Variables<'a, 'h>,
    /// By line and name, each with its gravest outcome.
    report: BTreeMap<(u32, String), (ChangeOutcome, Option<String>)>,
}

fn traversed_in<'h>(frame: &Frame<'h>) -> Vec<Table<'h>> {
    let visible = frame.proto().into_iter().flat_map(|proto| proto.locals_at(frame.pc));
    let states = visible.enumerate().filter(|(_, local)| local.name == b"(for state)");
    states.filter_map(|(register, _)| frame.register(register).as_table()).collect()
}

/// A call that has not begun is going to be restarted, and so does not wait.
pub fn swap<'h>(
    halt: &'h Halt<'h>,
    source: &Source,
    text: &[u8],
    has_begun: impl Fn(&Frame<'h>) -> bool,
) -> Result<Swapped<'h>> {
    let census = halt.census();
    let live = Vec::from_iter(
        census.protos.into_iter().filter(|proto| proto.chunk_name() == Some(&source.chunk_name)),
    );
    let frames =
        Vec::from_iter(census.threads.into_iter().flat_map(|thread| thread.frames(usize::MAX)));
    let closures = halt.closures_of(&live);

    let compile = |code, name| {
        halt.load(code, name).map(|main| outline(main.proto().expect("a chunk is Lua"), code))
    };
    let (code, old_code) =
        (code_in(text), source.text().filter(|_| !source.has_other_code()).map(code_in));
    let new = compile(code, &source.chunk_name).map_err(|failure| failed(halt, failure))?;
    let (old_code, old) =
        old_code.and_then(|code| Some((code, compile(code, EVALUATION.to_bytes()).ok()?))).unzip();
    let lines = old_code
        .map(|old| LineMap::new(text_of(old).lines(), text_of(code).lines()))
        .unwrap_or_default();
    let revision = &Revision::new(source, old.unwrap_or_default(), new, lines);

    let (fates, traversed) =
        (revision.fates(&live), frames.iter().flat_map(traversed_in).collect());
    let variables = Variables::new(halt, revision, old_code, &fates, &closures, &frames);
    let mut swap =
        Swap { halt, revision, fates, frames, traversed, variables, report: BTreeMap::new() };
    let (made, mut stuck) = swap.make_closures(&closures, has_begun);
    swap.add_functions(code);
    if old_code.is_some_and(|old| statements(old, &revision.old) != statements(code, &revision.new))
    {
        match swap.variables.running.is_empty() {
            true => swap.note(0, Refused, "a statement outside the functions has changed, and is not run again; set can change a variable"),
            false => {
                swap.note(0, Waiting, "it runs its new statements only if its frame is restarted")
            }
        }
    }
    let now = halt.supersede(&made);
    stuck.extend(live.iter().filter(|proto| matches!(swap.fates[proto], Fate::Same(_))));
    let survivors = swap.settle_the_rest(stuck);

    let change = |((line, function), (outcome, why))| CodeChange {
        function,
        file: source.file.clone(),
        line,
        outcome,
        why,
    };
    Ok(Swapped {
        changes: swap.report.into_iter().map(change).collect(),
        closures: made.into_iter().map(|(old, _)| old).zip(now).collect(),
        survivors,
        main: revision.new[0].proto,
    })
}

impl<'h> Swap<'_, 'h> {
    fn note_at(&mut self, name: Option<&str>, line: u32, outcome: ChangeOutcome, why: &str) {
        let key = (line.max(1), name.map_or_else(|| format!("<function {line}>"), str::to_owned));
        let gravity = |outcome| [Waiting, Refused].iter().position(|&it| it == outcome);
        if self.report.get(&key).is_none_or(|(known, _)| gravity(*known) < gravity(outcome)) {
            self.report.insert(key, (outcome, (!why.is_empty()).then(|| why.into())));
        }
    }

    fn note(&mut self, index: usize, outcome: ChangeOutcome, why: &str) {
        let written = &self.revision.new[index];
        self.note_at(written.name(), written.span().first_line, outcome, why);
    }

    fn note_old(&mut self, proto: Proto, outcome: ChangeOutcome, why: &str) {
        let (name, line) = (
            self.revision.label_of(proto).and_then(Label::name),
            self.revision.lines.line(proto.span().first_line),
        );
        self.note_at(name, line, outcome, why);
    }

    /// Gives each closure with its successor, and the code that some closure goes on having.
    fn make_closures(
        &mut self,
        closures: &[Function<'h>],
        has_begun: impl Fn(&Frame<'h>) -> bool,
    ) -> (Vec<(Function<'h>, Function<'h>)>, Vec<Proto<'h>>) {
        let mut calls = HashMap::new();
        self.frames.iter().for_each(|frame| {
            *calls.entry(frame.function.address()).or_insert(false) |= has_begun(frame)
        });
        let keys = self.traversed.iter().flat_map(|table| table.entries());
        let keys: HashSet<_> =
            keys.filter_map(|(key, _)| Some(key.as_function()?.address())).collect();
        let (mut made, mut stuck) = (Vec::new(), HashSet::new());
        for (&closure, proto) in
            closures.iter().filter_map(|closure| Some((closure, closure.proto()?)))
        {
            let call = calls.get(&closure.address());
            let would_move = |index: usize| {
                call.is_some() || !closure.has_room_for(self.revision.new[index].proto)
            };
            match self.fates[&proto] {
                Fate::Same(_) => continue,
                Fate::Removed if self.revision.origin(proto).is_none() => {}
                Fate::Removed => {
                    self.note_old(proto, Removed, "whatever holds it keeps its old code")
                }
                Fate::Unknown => {
                    self.note_old(proto, Refused, "nothing tells which of the new functions it is")
                }
                Fate::Changed(index) if keys.contains(&closure.address()) && would_move(index) => {
                    self.note(index, Refused, IS_A_KEY)
                }
                Fate::Changed(index) => match self.variables.closure(index, Some(closure)) {
                    Err(why) => self.note(index, Refused, &why),
                    Ok(new) => {
                        made.push((closure, new));
                        if call != Some(&true) {
                            continue;
                        } else if index != 0 {
                            self.note(index, Waiting, ENDS_AS_IT_BEGAN);
                        }
                    }
                },
            }
            stuck.insert(proto);
        }
        for (proto, fate) in self.fates.clone() {
            // What is left of an earlier reload is no news, unless its function has changed again.
            let is_known = |index: usize| {
                self.revision.source.survivor(proto).is_some()
                    && self
                        .revision
                        .origin(proto)
                        .is_some_and(|old| old.proto.is_like(self.revision.new[index].proto))
            };
            if let Fate::Changed(index @ 1..) = fate
                && !is_known(index)
            {
                self.note(index, ChangeOutcome::Swapped, "");
            }
        }
        (made, stuck.into_iter().collect())
    }

    /// Those that the file would have defined, had they been there when it ran.
    fn add_functions(&mut self, code: &[u8]) {
        let (new, lines) = (&self.revision.new, Vec::from_iter(code.split(|&byte| byte == b'\n')));
        let of_live = self.fates.values().filter_map(|fate| fate.index());
        let known: HashSet<_> =
            self.revision.pairs.iter().flatten().copied().chain(of_live).collect();
        let is_local =
            |name: &str| new[0].proto.locals().any(|local| local.name == name.as_bytes());
        for (&index, pc) in new[0].children.iter().zip(new[0].proto.closure_pcs()) {
            if known.contains(&index) || new[index].name().is_none_or(is_local) {
                continue;
            }
            // One that is indented may depend on a condition.
            let first =
                lines.get(new[index].span().first_line as usize - 1).and_then(|line| line.first());
            match first.is_none_or(u8::is_ascii_whitespace) {
                true => self.note(index, Refused, NEEDS_A_RUN),
                false => match self.variables.install(index, pc, &self.traversed) {
                    Ok(()) => self.note(index, Added, ""),
                    Err(why) => self.note(index, Refused, &why),
                },
            }
        }
        std::mem::take(&mut self.variables.added)
            .into_iter()
            .for_each(|index| self.note(index, Added, ""));
    }

    /// Old code that can still run gets the new text's lines, and makes closures of the new functions. The rest is retired.
    fn settle_the_rest(&mut self, mut left: Vec<Proto<'h>>) -> Vec<Survivor> {
        let (halt, Revision { new, lines, .. }) = (self.halt, self.revision);
        let (mut seen, mut survivors) = (HashSet::new(), Vec::new());
        while let Some(proto) = left.pop() {
            let Some(&fate) = self.fates.get(&proto).filter(|_| seen.insert(proto)) else {
                continue;
            };
            for (slot, child) in Vec::from_iter(proto.children().enumerate()) {
                match (fate, self.fates.get(&child).copied()) {
                    (Fate::Same(index), own)
                        if own != Some(Fate::Same(new[index].children[slot])) =>
                    {
                        halt.adopt(proto, slot, new[new[index].children[slot]].proto, true);
                    }
                    (_, Some(Fate::Changed(index)))
                        if halt.adopt(proto, slot, new[index].proto, false) => {}
                    (_, own) => {
                        let may_make_it = |frame: &Frame| {
                            frame.proto() == Some(proto) && proto.may_make_child(slot, frame.pc)
                        };
                        if let Some(Fate::Changed(index)) = own
                            && self.frames.iter().any(may_make_it)
                        {
                            self.note(index, Waiting, IS_STILL_MADE);
                        }
                        left.push(child);
                    }
                }
            }
            if let Fate::Same(index) = fate {
                let (same, span) = (new[index].proto, new[index].span());
                halt.renumber(
                    proto,
                    (span.first_line, span.last_line),
                    &Vec::from_iter(same.lines_from(0)),
                );
            } else {
                let label = self.revision.label_of(proto).cloned();
                let (span, own) = (
                    proto.span(),
                    Vec::from_iter(proto.lines_from(0).map(|line| lines.line(line))),
                );
                halt.renumber(
                    proto,
                    (lines.line(span.first_line), lines.line(span.last_line)),
                    &own,
                );
                let written = fate.index().map(|index| new[index].span());
                survivors.push(Survivor {
                    address: proto.address(),
                    shape: Shape::of(proto),
                    written,
                    label,
                });
            }
        }
        self.fates
            .keys()
            .filter(|proto| !seen.contains(proto))
            .for_each(|&proto| halt.retire(proto));
        survivors
    }
}
