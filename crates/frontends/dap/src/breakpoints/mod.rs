//! The client's breakpoints, and how each stands with the engine.
//!
//! They outlive a program, and one that is refused is still the client's, so they have ids of their own.

mod data;
mod reloading;
mod requests;

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use hsx_debuggee::names;
use hsxdbg::{
    Breakpoint, BreakpointId, BreakpointSpec, Capability, ErrorCode, Format, Handle, Location,
    Place, Result, StopReason, Trigger,
};
use serde_json::{Value, json};

use crate::Adapter;
pub use requests::{ALL_ERRORS, UNCAUGHT_ERRORS};

/// Those that one request replaces together.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Source(String),
    Function,
    Instruction,
    Data,
    Exception,
}

impl Group {
    pub fn stop_reason(&self) -> &'static str {
        match self {
            Self::Function => "function breakpoint",
            Self::Instruction => "instruction breakpoint",
            _ => "breakpoint",
        }
    }
}

/// What a request says of one breakpoint.
struct Wish {
    /// It is the same breakpoint as an earlier one of its group with this key.
    key: String,
    spec: Result<BreakpointSpec>,
    /// Where a data trigger's names are looked up.
    frame: Option<Handle>,
}

#[derive(PartialEq)]
enum Standing {
    /// There is no program yet, or it is not being debugged.
    Waiting,
    /// The target stops there without being asked.
    Inherent,
    /// A code trigger has no place until its code is loaded.
    Planted(BreakpointId, Option<Place>),
    Failed(String),
}

enum Verdict {
    Same,
    Changed(Standing),
    Removed,
}

struct Entry {
    id: u32,
    wish: Wish,
    standing: Standing,
}

impl Entry {
    fn planted(&self) -> Option<BreakpointId> {
        if let Standing::Planted(id, _) = self.standing { Some(id) } else { None }
    }

    fn is_pending(&self) -> bool {
        matches!(
            (&self.standing, &self.wish.spec),
            (Standing::Planted(_, None), Ok(BreakpointSpec { trigger: Trigger::Code(_), .. }))
        )
    }
}

#[derive(Default)]
pub struct Breakpoints {
    groups: BTreeMap<Group, Vec<Entry>>,
    /// Of those that are planted, as each hit and each log message asks for them.
    by_engine_id: HashMap<BreakpointId, (u32, Group, Option<Place>)>,
    /// When the client has last set those of each file.
    set_at: HashMap<String, SystemTime>,
    last_id: u32,
}

impl Breakpoints {
    pub fn has_pending(&self) -> bool {
        self.groups.values().flatten().any(Entry::is_pending)
    }

    pub fn place_of(&self, id: BreakpointId) -> Option<&Place> {
        self.by_engine_id.get(&id)?.2.as_ref()
    }

    /// The client's ids for those that have caused a stop.
    pub fn hit_by(&self, reason: &StopReason) -> Vec<(u32, Group)> {
        let ids = match reason {
            StopReason::Breakpoint { breakpoints } => breakpoints.clone(),
            StopReason::Watchpoint { watchpoints } => {
                watchpoints.iter().map(|seen| seen.id).collect()
            }
            _ => Vec::new(),
        };
        ids.iter()
            .filter_map(|id| self.by_engine_id.get(id))
            .map(|(id, group, _)| (*id, group.clone()))
            .collect()
    }
}

impl Adapter {
    /// For the one that the program stands at. Until the client has chosen filters, it does.
    pub(crate) fn stops_at_fault(&self) -> bool {
        // A script stops at an uncaught error whatever a filter's condition says.
        let is_false = |condition: &String| {
            let value = self
                .frame_or_top(None)
                .and_then(|top| self.client()?.look(top.handle, condition, Format::Natural));
            value.is_ok_and(|value| matches!(&*value.value, "false" | "nil" | "False" | "None"))
        };
        let admits = |filter: &Entry| {
            filter
                .wish
                .spec
                .as_ref()
                .is_ok_and(|spec| !spec.condition.as_ref().is_some_and(is_false))
        };
        self.breakpoints
            .groups
            .get(&Group::Exception)
            .is_none_or(|filters| filters.iter().any(admits))
    }

    /// One that has not changed stays planted, and so keeps its count of hits.
    fn replace(&mut self, group: Group, wishes: Vec<Wish>) -> Value {
        let mut earlier = HashMap::<String, Vec<Entry>>::new();
        for entry in self.breakpoints.groups.remove(&group).into_iter().flatten().rev() {
            earlier.entry(entry.wish.key.clone()).or_default().push(entry);
        }
        let matched = Vec::from_iter(
            wishes.into_iter().map(|wish| (earlier.get_mut(&wish.key).and_then(Vec::pop), wish)),
        );
        earlier.values().flatten().for_each(|entry| self.lift(entry));

        let (mut entries, mut described) = (Vec::new(), Vec::new());
        for (old, wish) in matched {
            let entry = match old {
                Some(old) if old.planted().is_some() && old.wish.spec == wish.spec => old,
                Some(old) => Entry { id: old.id, standing: self.change(&old, &wish), wish },
                None => {
                    self.breakpoints.last_id += 1;
                    Entry { id: self.breakpoints.last_id, standing: self.plant(&wish), wish }
                }
            };
            described.push(self.register(&group, &entry));
            entries.push(entry);
        }
        self.breakpoints.groups.insert(group, entries);
        self.follow_breakpoints();
        Value::from_iter([("breakpoints", described)])
    }

    fn plant(&self, wish: &Wish) -> Standing {
        let (spec, debuggee) = match (&wish.spec, self.debuggee()) {
            (Err(why), _) => return Standing::Failed(why.message.clone()),
            (Ok(spec), Ok(debuggee)) if !self.stage.configuration.no_debug => (spec, debuggee),
            _ => return Standing::Waiting,
        };
        let only_hosts_need_it = debuggee.is_launched() && !debuggee.is_joined()
            || debuggee.is_observer()
            || !debuggee.can(Capability::Errors);
        if spec.trigger == (Trigger::Errors { caught: false }) && only_hosts_need_it {
            return Standing::Inherent;
        }
        let mut spec = spec.clone();
        if let Trigger::Code(Location::Address(_)) = spec.trigger {
            // An address means nothing in another task's program.
            spec.pid = spec.pid.or(Some(debuggee.current_pid()));
        }
        if let Trigger::Code(Location::Line { file, .. }) = &mut spec.trigger {
            *file = self.far_path(file).unwrap_or(file.clone());
        }
        standing(debuggee.client().add_breakpoint(spec, wish.frame))
    }

    fn change(&mut self, old: &Entry, wish: &Wish) -> Standing {
        // A data trigger's frame may be long gone, so it cannot be planted again.
        if let (
            Some(id),
            Ok(spec @ BreakpointSpec { trigger: Trigger::Data { .. }, .. }),
            Ok(client),
        ) = (old.planted(), &wish.spec, self.client())
            && let changed @ Ok(_) = client.change_breakpoint(id, spec.clone())
        {
            return standing(changed);
        }
        self.lift(old);
        self.plant(wish)
    }

    fn lift(&mut self, entry: &Entry) {
        if let Some(id) = entry.planted() {
            self.breakpoints.by_engine_id.remove(&id);
            // It may have gone with its frame, or with the program.
            let _ = self.client().and_then(|client| client.remove_breakpoint(id));
        }
    }

    /// The target's reason, which may name the function that was meant.
    fn why_pending(&self, entry: &Entry) -> Option<String> {
        let Trigger::Code(function @ Location::Symbol(_)) = &entry.wish.spec.as_ref().ok()?.trigger
        else {
            return None;
        };
        let debuggee = self.debuggee().ok().filter(|_| entry.is_pending())?;
        names::why_not_found(debuggee.client(), debuggee.current_pid(), function)
    }

    /// Notes how it stands, and gives that as the protocol has it.
    fn register(&mut self, group: &Group, entry: &Entry) -> Value {
        let why_pending = self.why_pending(entry);
        let why_pending = why_pending.as_deref().unwrap_or("the program has not loaded this code");
        let (problem, place) = match &entry.standing {
            Standing::Failed(why) => (Some(("failed", &**why)), None),
            Standing::Waiting => (Some(("pending", "no program is being debugged")), None),
            Standing::Inherent => (None, None),
            Standing::Planted(id, place) => {
                self.breakpoints.by_engine_id.insert(*id, (entry.id, group.clone(), place.clone()));
                (entry.is_pending().then_some(("pending", why_pending)), place.as_ref())
            }
        };
        let pid = entry.wish.spec.as_ref().ok().and_then(|spec| spec.pid);
        let (source, line) = place.map(|place| self.position(pid, place)).unwrap_or_default();
        let address =
            place.and_then(|place| place.address).filter(|_| *group == Group::Instruction);
        json!({
            "id": entry.id,
            "verified": problem.is_none(),
            "reason": problem.map(|(reason, _)| reason),
            "message": problem.map(|(_, message)| message),
            // A client would take another spelling of its own file for a move.
            "source": if matches!(group, Group::Source(_)) { Value::Null } else { source },
            "line": line,
            "instructionReference": address.map(|address| self.memory_reference(pid.unwrap_or(0), address)),
        })
    }

    /// Tells the client of each entry that does not stay as it is.
    fn revise(&mut self, mut judge: impl FnMut(&Self, &mut Entry) -> Verdict) {
        let mut groups = std::mem::take(&mut self.breakpoints.groups);
        for (group, entries) in &mut groups {
            entries.retain_mut(|entry| match judge(self, entry) {
                Verdict::Removed => {
                    self.lift(entry);
                    self.outbox.event("breakpoint", json!({"reason": "removed", "breakpoint": {"id": entry.id, "verified": false}}));
                    false
                }
                Verdict::Same => true,
                Verdict::Changed(standing) => {
                    entry.standing = standing;
                    let breakpoint = self.register(group, entry);
                    self.outbox.event("breakpoint", json!({"reason": "changed", "breakpoint": breakpoint}));
                    true
                }
            });
        }
        self.breakpoints.groups = groups;
    }

    /// In a program that has just been launched or attached.
    pub(crate) fn plant_all_anew(&mut self) {
        self.breakpoints.by_engine_id.clear();
        self.revise(|adapter, entry| {
            entry.wish.frame = None;
            Verdict::Changed(adapter.plant(&entry.wish))
        });
        self.follow_breakpoints();
    }

    /// Catches up with what the program or other sessions have done to them. Reading the engine's
    /// list also asks for word of its next change.
    pub(crate) fn follow_breakpoints(&mut self) {
        let has_watches =
            self.breakpoints.groups.get(&Group::Data).is_some_and(|watches| !watches.is_empty());
        if self.debuggee().is_ok_and(|it| it.is_launched())
            && !has_watches
            && !self.breakpoints.has_pending()
        {
            return;
        }
        let Ok(listed) = self.client().and_then(|client| client.breakpoints()) else { return };
        let mut listed = HashMap::<_, _>::from_iter(listed.into_iter().map(|it| (it.id, it)));
        self.revise(|_, entry| {
            match entry.planted().map(|id| listed.remove(&id).map(|now| standing(Ok(now)))) {
                Some(None) => Verdict::Removed,
                Some(Some(now)) if now != entry.standing => Verdict::Changed(now),
                _ => Verdict::Same,
            }
        });
    }

    pub(crate) fn clear_all_breakpoints(&mut self, _: serde::de::IgnoredAny) -> Result<Value> {
        let (client, is_filter) = (self.client()?.clone(), |spec: &BreakpointSpec| {
            matches!(spec.trigger, Trigger::Errors { .. })
        });
        // Those that other tools have left in its tasks go too.
        let mut cleared = 0;
        for breakpoint in client
            .breakpoints()?
            .iter()
            .filter(|it| !is_filter(&it.spec) && !matches!(it.spec.trigger, Trigger::Bytes { .. }))
        {
            match client.remove_breakpoint(breakpoint.id) {
                Err(error) if error.code == ErrorCode::NotFound => {}
                outcome => cleared += outcome.map(|()| 1)?,
            }
        }
        self.revise(|_, entry| {
            if entry.wish.spec.as_ref().is_ok_and(is_filter) {
                Verdict::Same
            } else {
                Verdict::Removed
            }
        });
        Ok(json!({"cleared": cleared}))
    }
}

fn standing(outcome: Result<Breakpoint>) -> Standing {
    outcome.map_or_else(
        |why| Standing::Failed(why.message),
        |it| Standing::Planted(it.id, it.places.into_iter().next()),
    )
}
