//! Breakpoints and symbols that outlive a run, for the clients that ask.

use std::collections::{BTreeMap, BTreeSet};

use hsx_protocol::*;

use crate::{Caller, Engine, Identity, Owner, Target};

pub type KeptId = i64;

/// A breakpoint as it is kept for a program.
#[derive(Clone, Debug, PartialEq)]
pub struct Kept {
    /// Its `pid` only says that it was limited to one task.
    pub spec: BreakpointSpec,
    /// The text of its line, by which it is found again after an edit.
    pub line_text: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct KeptSymbols {
    /// Where the file was, which its sources are sought from.
    pub path: String,
    pub text: String,
}

/// Durable storage. A change is safe once its method has returned.
pub trait Keeper: Send {
    fn breakpoints(&self, program: &str) -> Result<Vec<(KeptId, Kept)>>;
    /// Removes `old` and adds `new`, each for its program, all at once.
    fn replace_breakpoints(&self, old: &[KeptId], new: &[(String, Kept)]) -> Result<Vec<KeptId>>;
    fn symbols(&self, build: &str) -> Result<Option<KeptSymbols>>;
    fn keep_symbols(&self, build: &str, symbols: &KeptSymbols) -> Result<()>;
}

#[derive(Default)]
pub(crate) struct Memory {
    keeper: Option<Box<dyn Keeper>>,
    /// Each caller that has asked, with the tasks whose breakpoints it has got back.
    recalled: BTreeMap<Option<Owner>, BTreeSet<Pid>>,
}

impl Memory {
    pub fn new(keeper: Box<dyn Keeper>) -> Self {
        Self { keeper: Some(keeper), ..Self::default() }
    }

    pub fn leave_other_tasks(&mut self, caller: Caller) {
        if let Some(recalled) = self.recalled.get_mut(&caller.owner) {
            recalled.retain(|&pid| caller.debugs(pid));
        }
    }

    pub fn forget(&mut self, owner: Owner) {
        self.recalled.remove(&Some(owner));
    }
}

fn identity(target: &mut dyn Target, pid: Pid) -> Option<Identity> {
    target.loader()?.identity(pid).ok()
}

pub(crate) fn source_lines(target: &mut dyn Target, pid: Pid, file: &str) -> Vec<String> {
    target.source(pid, file, Page::ALL).map(|source| source.lines).unwrap_or_default()
}

/// How a breakpoint is kept for task `pid`'s program, if it belongs to that.
pub(crate) fn to_keep(target: &mut dyn Target, pid: Pid, spec: &BreakpointSpec) -> Option<Kept> {
    let mut kept = Kept { spec: spec.clone(), line_text: None };
    let Trigger::Code(location) = &mut kept.spec.trigger else { return Some(kept) };
    let place = target.locate(pid, location).ok()?.into_iter().next()?;
    // An address means nothing after a rebuild, so its line stands for it.
    if let (Location::Line { .. } | Location::Address(_), Some(file), Some(line)) =
        (&*location, place.file, place.line.filter(|&line| line > 0))
    {
        let page = Page { start: line as usize - 1, count: 1 };
        let source = target.source(pid, &file, page).ok();
        kept.line_text = source.and_then(|source| Some(source.lines.first()?.trim().to_owned()));
        *location = Location::Line { file, line };
    }
    Some(kept)
}

/// A kept breakpoint as it applies to task `pid` now. It follows its line to the nearest with the same text.
pub(crate) fn to_set(
    target: &mut dyn Target,
    pid: Pid,
    Kept { mut spec, line_text }: Kept,
) -> BreakpointSpec {
    spec.pid = spec.pid.map(|_| pid);
    if let (Trigger::Code(Location::Line { file, line }), Some(text)) =
        (&mut spec.trigger, line_text)
    {
        let lines = source_lines(target, pid, file);
        let same = (1..).zip(&lines).filter(|(_, candidate)| candidate.trim() == text);
        *line = same
            .map(|(number, _)| number)
            .min_by_key(|number: &u32| number.abs_diff(*line))
            .unwrap_or(*line);
    }
    spec
}

impl Engine {
    pub(crate) fn start_remembering(
        &mut self,
        target: &mut dyn Target,
        caller: Caller,
    ) -> Result<()> {
        if self.memory.keeper.is_none() {
            return Err(ErrorCode::StoreFailed.because("there is no store to keep breakpoints in"));
        }
        self.memory.recalled.entry(caller.owner).or_default();
        self.recall(target, caller);
        Ok(())
    }

    /// Brings back what is kept for those of the caller's tasks that have not had it yet.
    pub(crate) fn recall(&mut self, target: &mut dyn Target, caller: Caller) {
        let Some(recalled) = self.memory.recalled.get_mut(&caller.owner) else { return };
        let pids = target.tasks().into_iter().map(|task| task.pid);
        let fresh: Vec<Pid> =
            pids.filter(|&pid| caller.debugs(pid) && recalled.insert(pid)).collect();
        for pid in fresh {
            if let Err(error) = self.recall_task(target, caller, pid) {
                self.warn(pid, format!("cannot bring back what was kept: {error}"));
            }
        }
    }

    fn recall_task(&mut self, target: &mut dyn Target, caller: Caller, pid: Pid) -> Result<()> {
        self.keep_symbols(target, pid);
        let (Some(keeper), Some(identity)) = (&self.memory.keeper, identity(target, pid)) else {
            return Ok(());
        };
        let kept = keeper.breakpoints(&identity.program)?;
        if !identity.has_symbols
            && let Some((symbols, loader)) = keeper.symbols(&identity.build)?.zip(target.loader())
            && loader.adopt_symbols(pid, &symbols).is_ok()
        {
            self.symbols_changed(target, pid);
            let message = format!("Using the symbols that were in {}.", symbols.path);
            self.events.push((Some(pid), EventKind::Notice { message }));
        }
        let mut back = BTreeSet::new();
        for (row, kept) in kept {
            let spec = to_set(target, pid, kept);
            let is_code = matches!(spec.trigger, Trigger::Code(_));
            let id = match self.breakpoints.find(caller, &spec) {
                Some(id) => id,
                None => match self.breakpoints.add(target, caller, spec.clone(), None) {
                    Ok(added) => added.id,
                    // It stays in the list, to be deleted or to bind when its code is back.
                    Err(why) if is_code => {
                        let id = self.breakpoints.add_unset(caller, spec)?;
                        self.warn(pid, format!("breakpoint {id} is not set: {why}"));
                        id
                    }
                    // A watch on a local ended with its frame.
                    Err(_) => {
                        self.replace_kept(&[row], &[])?;
                        continue;
                    }
                },
            };
            if back.insert(id) {
                self.breakpoints.kept_rows(id).into_iter().for_each(|rows| rows.push(row));
            } else {
                // The same breakpoint was set twice.
                self.replace_kept(&[row], &[])?;
            }
        }
        let count = back.len();
        if count > 0 {
            let what = if count == 1 {
                "1 breakpoint is".to_owned()
            } else {
                format!("{count} breakpoints are")
            };
            let message = format!("{what} back from last time in task {pid}; 'breaks' lists them.");
            self.events.push((Some(pid), EventKind::Notice { message }));
        }
        Ok(())
    }

    /// Brings the store up to date with a breakpoint that the caller has added or changed.
    pub(crate) fn keep(
        &mut self,
        target: &mut dyn Target,
        caller: Caller,
        breakpoint: &Breakpoint,
    ) -> Result<()> {
        let spec = &breakpoint.spec;
        let Some(recalled) = self.memory.recalled.get(&caller.owner).filter(|_| !spec.temporary)
        else {
            return Ok(());
        };
        let pids = recalled.iter().filter(|&&pid| spec.pid.is_none_or(|only| only == pid));
        let by_program: BTreeMap<String, Kept> = pids
            .filter_map(|&pid| Some((identity(target, pid)?.program, to_keep(target, pid, spec)?)))
            .collect();
        // One that matches no code for now stays as it was kept.
        if by_program.is_empty() {
            return Ok(());
        }
        let old = self.breakpoints.kept_rows(breakpoint.id).cloned().unwrap_or_default();
        let new = self.replace_kept(&old, &Vec::from_iter(by_program))?;
        self.breakpoints
            .kept_rows(breakpoint.id)
            .into_iter()
            .for_each(|rows| rows.clone_from(&new));
        Ok(())
    }

    pub(crate) fn stop_keeping(&mut self, id: BreakpointId) -> Result<()> {
        let rows = self.breakpoints.kept_rows(id).cloned().unwrap_or_default();
        if rows.is_empty() { Ok(()) } else { self.replace_kept(&rows, &[]).map(drop) }
    }

    /// So that the same build can be debugged after its symbol file has gone.
    pub(crate) fn keep_symbols(&mut self, target: &mut dyn Target, pid: Pid) {
        let Some((keeper, loader)) = self.memory.keeper.as_ref().zip(target.loader()) else {
            return;
        };
        if let Some((identity, symbols)) = loader.identity(pid).ok().zip(loader.symbol_file(pid))
            && let Err(error) = keeper.keep_symbols(&identity.build, &symbols)
        {
            self.warn(pid, format!("cannot keep the symbols: {error}"));
        }
    }

    fn replace_kept(&self, old: &[KeptId], new: &[(String, Kept)]) -> Result<Vec<KeptId>> {
        self.memory
            .keeper
            .as_ref()
            .map_or(Ok(Vec::new()), |keeper| keeper.replace_breakpoints(old, new))
    }

    fn warn(&mut self, pid: Pid, message: String) {
        self.events.push((Some(pid), EventKind::Warning { message }));
    }
}
