//! Giving one chunk its new text.
//!
//! The text is compiled and not run. A function whose own code is the same stays, with its new lines.
//! Each closure of one that differs gets the new code, and keeps its variables by name.

use std::collections::{BTreeMap, HashMap, HashSet};

use hsx_lua_vm::{Frame, Function, Halt, Proto, Span};
use hsx_protocol::{ChangeOutcome, CodeChange, Result};

use super::lines::{LineMap, trimmed_lines};
use super::matching::{Written, outline, pair, statements};
use super::variables::Variables;
use crate::code::{Source, code_in};
use crate::inspect::failed;

pub struct Swapped<'h> {
    pub changes: Vec<CodeChange>,
    /// Each closure that has been given new code, and what it is now.
    pub closures: Vec<(Function<'h>, Function<'h>)>,
    /// The old code that can still run, each with the function that it stands for in the new text.
    pub survivors: Vec<(Proto<'h>, Option<Span>)>,
    pub main: Proto<'h>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Same(usize),
    Changed(usize),
    Removed,
    /// Nothing tells which of the new functions it is.
    Unknown,
}

struct Swap<'a, 'h> {
    halt: &'h Halt<'h>,
    source: &'a Source,
    old: Vec<Written>,
    new: &'a [Written],
    protos: &'a [Proto<'h>],
    lines: LineMap,
    /// For each old function, its new one.
    pairs: Vec<Option<usize>>,
    /// By line and name, each with its gravest outcome.
    report: BTreeMap<(u32, String), (ChangeOutcome, Option<String>)>,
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

    let (code, old_code) =
        (code_in(text), source.text().filter(|_| !source.has_other_code()).map(code_in));
    let main = halt.load(code, &source.chunk_name).map_err(|failure| failed(halt, failure))?;
    let (new, protos) = outline(main.proto().expect("a chunk is Lua"), code);
    let old = old_code
        .and_then(|code| hsx_lua_vm::parse(code, |main| outline(main, code).0).ok())
        .unwrap_or_default();
    let lines = old_code.map(|old| LineMap::new(old, code)).unwrap_or_default();
    let pairs = pair(&old, &new, &lines);
    let mut swap = Swap {
        halt,
        source,
        old,
        new: &new,
        protos: &protos,
        lines,
        pairs,
        report: BTreeMap::new(),
    };

    let fates = swap.fates(&live);
    let mut variables = swap.variables(&fates, &closures, &frames, old_code);
    let busy = frames
        .iter()
        .filter(|frame| has_begun(frame))
        .map(|frame| frame.function.address())
        .collect();
    let (made, mut stuck) = swap.make_closures(&fates, &closures, &busy, &mut variables);
    swap.add_functions(&fates, &mut variables, code);
    if old_code.is_some_and(|old| statements(old, &swap.old) != statements(code, &new)) {
        match variables.running.is_empty() {
            true => swap.note(
                0,
                ChangeOutcome::Refused,
                Some("its statements run only when the file is loaded again".into()),
            ),
            false => swap.note(
                0,
                ChangeOutcome::Waiting,
                Some("it runs its new statements only if its frame is restarted".into()),
            ),
        }
    }
    let now = halt.supersede(&made);
    stuck.extend(live.iter().filter(|proto| matches!(fates[proto], Fate::Same(_))));
    let survivors = swap.settle_the_rest(&live, &fates, stuck);

    let changes = swap.report.into_iter().map(|((line, function), (outcome, why))| CodeChange {
        function,
        file: source.file.clone(),
        line,
        outcome,
        why,
    });
    Ok(Swapped {
        changes: changes.collect(),
        closures: made.into_iter().map(|(old, _)| old).zip(now).collect(),
        survivors,
        main: protos[0],
    })
}

fn name_or_line(name: Option<&str>, line: u32) -> (u32, String) {
    (line.max(1), name.map_or_else(|| format!("<function {line}>"), str::to_owned))
}

impl<'a, 'h> Swap<'a, 'h> {
    fn note_at(&mut self, key: (u32, String), outcome: ChangeOutcome, why: Option<String>) {
        let gravity = |outcome| {
            [ChangeOutcome::Waiting, ChangeOutcome::Refused].iter().position(|&it| it == outcome)
        };
        if self.report.get(&key).is_none_or(|(known, _)| gravity(*known) < gravity(outcome)) {
            self.report.insert(key, (outcome, why));
        }
    }

    fn note(&mut self, index: usize, outcome: ChangeOutcome, why: Option<String>) {
        self.note_at(
            name_or_line(self.new[index].name.as_deref(), self.new[index].span.first_line),
            outcome,
            why,
        );
    }

    fn note_old(&mut self, proto: Proto, outcome: ChangeOutcome, why: &str) {
        let key = name_or_line(
            self.source.name_of(proto.span()),
            self.lines.line(proto.span().first_line),
        );
        self.note_at(key, outcome, Some(why.into()));
    }

    fn fates(&self, live: &[Proto<'h>]) -> HashMap<Proto<'h>, Fate> {
        let mut by_span = HashMap::<Span, Vec<Option<usize>>>::new();
        self.old
            .iter()
            .zip(&self.pairs)
            .for_each(|(old, &new)| by_span.entry(old.span).or_default().push(new));
        let is_like = |proto: Proto, index: usize| proto.is_like(self.protos[index]);
        let parameters =
            |proto: Proto<'h>| proto.locals().take(proto.parameter_count()).map(|local| local.name);
        let by_text = |proto: Proto<'h>| {
            let options = match self.source.stands_for(proto.span()) {
                _ if proto.span().first_line == 0 => &vec![Some(0)],
                Some(span) => by_span.get(&span)?,
                None => return Some(Fate::Removed),
            };
            let same = options.iter().flatten().find(|&&index| is_like(proto, index));
            Some(match (same, &options[..]) {
                (Some(&index), _) => Fate::Same(index),
                (_, &[only]) => only.map_or(Fate::Removed, Fate::Changed),
                _ => Fate::Unknown,
            })
        };
        // Where the old text is lost, what has not changed is known by its code.
        let by_code = |proto: Proto<'h>| {
            let same = (1..self.new.len()).filter(|&index| is_like(proto, index));
            same.min_by_key(|&index| {
                self.new[index].span.first_line.abs_diff(proto.span().first_line)
            })
            .map(Fate::Same)
        };
        let mut fates: HashMap<_, _> = live
            .iter()
            .filter_map(|&proto| Some((proto, by_text(proto).or_else(|| by_code(proto))?)))
            .collect();
        // And the rest by their parameters, if that leaves no choice.
        let taken: HashSet<_> = fates
            .values()
            .filter_map(|fate| if let Fate::Same(index) = fate { Some(*index) } else { None })
            .collect();
        let lost = Vec::from_iter(live.iter().copied().filter(|proto| !fates.contains_key(proto)));
        for &proto in &lost {
            let is_alike = |other: Proto<'h>| parameters(other).eq(parameters(proto));
            let mut options = (1..self.new.len())
                .filter(|index| !taken.contains(index) && is_alike(self.protos[*index]));
            let is_alone =
                lost.iter().all(|&other| other.span() == proto.span() || !is_alike(other));
            fates.insert(
                proto,
                options
                    .next()
                    .filter(|_| is_alone && options.next().is_none())
                    .map_or(Fate::Unknown, Fate::Changed),
            );
        }
        fates
    }

    fn variables<'t>(
        &self,
        fates: &HashMap<Proto<'h>, Fate>,
        closures: &[Function<'h>],
        frames: &[Frame<'h>],
        old_text: Option<&'t [u8]>,
    ) -> Variables<'t, 'h>
    where
        'a: 't,
    {
        let by_span: HashMap<_, _> = self.old.iter().map(|old| (old.span, old)).collect();
        let (mut kept, mut samples, mut seen) =
            (HashMap::<_, Vec<_>>::new(), HashMap::new(), HashSet::new());
        for (&closure, proto) in
            closures.iter().filter_map(|closure| Some((closure, closure.proto()?)))
        {
            let index = if let Fate::Same(index) | Fate::Changed(index) = fates[&proto] {
                Some(index)
            } else {
                None
            };
            samples.extend(index.map(|index| (index, closure)));
            let Some(written) =
                by_span.get(&proto.span()).copied().or(index.map(|index| &self.new[index]))
            else {
                continue;
            };
            for (slot, name) in proto.upvalue_names().enumerate() {
                let is_chunks =
                    written.is_chunks.iter().any(|(known, is_chunks)| known == name && *is_chunks);
                if let Some(cell) =
                    closure.cell(slot).filter(|&cell| is_chunks && seen.insert((cell, proto)))
                {
                    kept.entry(name.to_vec()).or_default().push((cell, closure));
                }
            }
        }
        let is_main = |frame: &&Frame<'h>| {
            frame
                .proto()
                .is_some_and(|proto| fates.contains_key(&proto) && proto.span().first_line == 0)
        };
        let running = Vec::from_iter(frames.iter().filter(is_main).copied());
        let has_run_once = running.len() <= 1
            && kept.iter().all(|(name, cells)| {
                name == b"_ENV" || cells.iter().all(|(cell, _)| *cell == cells[0].0)
            });
        Variables {
            halt: self.halt,
            new: self.new,
            protos: self.protos,
            kept,
            running,
            samples,
            old_text,
            has_run_once,
            added: Vec::new(),
        }
    }

    /// Gives each closure with its successor, and the code that some closure goes on having.
    fn make_closures(
        &mut self,
        fates: &HashMap<Proto<'h>, Fate>,
        closures: &[Function<'h>],
        busy: &HashSet<usize>,
        variables: &mut Variables<'_, 'h>,
    ) -> (Vec<(Function<'h>, Function<'h>)>, Vec<Proto<'h>>) {
        let (mut made, mut stuck) = (Vec::new(), HashSet::new());
        for (&closure, proto) in
            closures.iter().filter_map(|closure| Some((closure, closure.proto()?)))
        {
            match fates[&proto] {
                Fate::Same(_) => continue,
                Fate::Removed if self.source.stands_for(proto.span()).is_none() => {}
                Fate::Removed => self.note_old(
                    proto,
                    ChangeOutcome::Removed,
                    "whatever holds it keeps its old code",
                ),
                Fate::Unknown => self.note_old(
                    proto,
                    ChangeOutcome::Refused,
                    "nothing tells which of the new functions it is",
                ),
                Fate::Changed(index) => match variables.closure(index, Some(closure)) {
                    Err(why) => self.note(index, ChangeOutcome::Refused, Some(why)),
                    Ok(new) => {
                        made.push((closure, new));
                        if !busy.contains(&closure.address()) {
                            continue;
                        } else if index != 0 {
                            self.note(index, ChangeOutcome::Waiting, Some("a call that is under way ends with the old code, unless its frame is restarted".into()));
                        }
                    }
                },
            }
            stuck.insert(proto);
        }
        for fate in fates.values() {
            if let &Fate::Changed(index @ 1..) = fate {
                self.note(index, ChangeOutcome::Swapped, None);
            }
        }
        (made, stuck.into_iter().collect())
    }

    /// Those that the file would have defined, had it been there when that ran.
    fn add_functions(
        &mut self,
        fates: &HashMap<Proto<'h>, Fate>,
        variables: &mut Variables<'_, 'h>,
        code: &[u8],
    ) {
        let of_live = fates.values().filter_map(|fate| {
            if let Fate::Same(index) | Fate::Changed(index) = fate { Some(*index) } else { None }
        });
        let known: HashSet<_> = self.pairs.iter().flatten().copied().chain(of_live).collect();
        let (main, lines, trimmed) = (
            self.protos[0],
            Vec::from_iter(code.split(|&byte| byte == b'\n')),
            trimmed_lines(code),
        );
        for (index, written) in self
            .new
            .iter()
            .enumerate()
            .filter(|(index, it)| it.parent == Some(0) && !known.contains(index))
        {
            let Some(name) = written
                .name
                .as_deref()
                .filter(|name| main.locals().all(|local| local.name != name.as_bytes()))
            else {
                continue;
            };
            // One that is indented may depend on a condition.
            let heading = written.span.first_line as usize - 1;
            let outcome = match lines
                .get(heading)
                .zip(trimmed.get(heading))
                .is_some_and(|(line, trimmed)| line.starts_with(trimmed))
            {
                true => variables.install(index, name),
                false => Err("only running the file again would define it".into()),
            };
            self.note(
                index,
                if outcome.is_ok() { ChangeOutcome::Added } else { ChangeOutcome::Refused },
                outcome.err(),
            );
        }
        variables.added.iter().for_each(|&index| self.note(index, ChangeOutcome::Added, None));
    }

    /// Old code that can still run gets the new text's lines, and makes closures of the new functions. The rest is retired.
    fn settle_the_rest(
        &mut self,
        live: &[Proto<'h>],
        fates: &HashMap<Proto<'h>, Fate>,
        mut left: Vec<Proto<'h>>,
    ) -> Vec<(Proto<'h>, Option<Span>)> {
        let (halt, mut seen, mut survivors) = (self.halt, HashSet::new(), Vec::new());
        while let Some(proto) = left.pop() {
            let Some(&fate) = fates.get(&proto).filter(|_| seen.insert(proto)) else { continue };
            for (slot, child) in Vec::from_iter(proto.children().enumerate()) {
                match (fate, fates.get(&child)) {
                    (Fate::Same(index), Some(Fate::Changed(_) | Fate::Unknown | Fate::Removed)) => {
                        self.protos[index]
                            .children()
                            .nth(slot)
                            .into_iter()
                            .for_each(|new| _ = halt.adopt(proto, slot, new, true))
                    }
                    (_, Some(&Fate::Changed(index)))
                        if !halt.adopt(proto, slot, self.protos[index], false) =>
                    {
                        // A main function has mostly made its closures long ago.
                        if proto.span().first_line != 0 || !self.is_made_once(proto, slot) {
                            self.note(index, ChangeOutcome::Waiting, Some("the call that is under way around it goes on making closures of the old code".into()));
                        }
                        left.push(child);
                    }
                    (_, Some(Fate::Changed(_))) => {}
                    _ => left.push(child),
                }
            }
            let (span, new) = (
                proto.span(),
                if let Fate::Same(index) | Fate::Changed(index) = fate {
                    Some(self.protos[index])
                } else {
                    None
                },
            );
            match new.filter(|_| matches!(fate, Fate::Same(_))) {
                Some(same) => halt.renumber(
                    proto,
                    (same.span().first_line, same.span().last_line),
                    &Vec::from_iter(same.lines_from(0)),
                ),
                None => {
                    let lines =
                        Vec::from_iter(proto.lines_from(0).map(|line| self.lines.line(line)));
                    halt.renumber(
                        proto,
                        (self.lines.line(span.first_line), self.lines.line(span.last_line)),
                        &lines,
                    );
                    survivors.push((proto, new.map(Proto::span)));
                }
            }
        }
        live.iter().filter(|proto| !seen.contains(proto)).for_each(|&proto| halt.retire(proto));
        survivors
    }

    /// Whether every call of a function that is under way has passed the one place where it makes that child.
    fn is_made_once(&self, parent: Proto<'h>, slot: usize) -> bool {
        let frames =
            self.halt.census().threads.into_iter().flat_map(|thread| thread.frames(usize::MAX));
        frames
            .filter(|frame| frame.proto() == Some(parent))
            .all(|frame| !parent.may_make_child(slot, frame.pc))
    }
}
