//! Breakpoints with ids and names, on an executive that knows only addresses.

use hsx_protocol::*;
use serde_json::json;

use super::lacks;
use crate::remote::Inner;
use crate::{build, lock};

#[derive(Clone)]
pub(super) struct Planted {
    spec: BreakpointSpec,
    sites: Vec<(Pid, u32)>,
    places: Vec<Place>,
    hits: u64,
    /// Whether it is lifted when its task is detached.
    is_own: bool,
}

impl Planted {
    fn describe(&self, id: BreakpointId) -> Result<Breakpoint> {
        let mut fields = json!(self.spec);
        (fields["id"], fields["hits"], fields["places"]) =
            (id.into(), self.hits.into(), json!(self.places));
        build(fields)
    }

    fn is_at(&self, site: (Pid, u32)) -> bool {
        self.spec.enabled && self.sites.contains(&site)
    }
}

fn require_plain(spec: &BreakpointSpec) -> Result<&Location> {
    match &spec.trigger {
        _ if spec.condition.is_some()
            || spec.hit_filter.is_some()
            || spec.temporary
            || spec.action != Action::Stop =>
        {
            Err(lacks("conditions, hit counts, log messages and temporary breakpoints"))
        }
        Trigger::Code(location) => Ok(location),
        _ => Err(lacks("watchpoints")),
    }
}

impl Inner {
    pub(super) fn address_of(&self, pid: Pid, location: &Location) -> Result<u32> {
        match location {
            Location::Address(address) => Ok(*address),
            Location::Symbol(name) => {
                let found = self.request(v1::SymbolByName { pid, name: name.clone() })?.symbol;
                let code =
                    found.filter(|symbol| symbol.r#type != "variable").map(|symbol| symbol.address);
                code.ok_or_else(|| {
                    ErrorCode::NotFound.because(format!("there is no function '{name}'"))
                })
            }
            _ => Err(lacks("breakpoints by line; name a function or an address")),
        }
    }

    /// Where the executive stops a task. The Python one unpauses a task at the first `bp` for it.
    pub(crate) fn sites_in(&self, pid: Pid) -> Result<Vec<u32>> {
        let is_paused = || self.state_of(pid).map(|task| task.state == v1::State::Paused);
        let is_first = lock(&self.fallback).listed.insert(pid);
        let was_paused = is_first && is_paused()?;
        let addresses = self.request(v1::ListBreakpoints { pid })?.breakpoints;
        if was_paused && !is_paused()? {
            self.request(v1::Pause { pid })?;
        }
        Ok(addresses)
    }

    /// With those that others have set on the attached tasks.
    pub(super) fn breakpoints(&self) -> Result<Vec<Breakpoint>> {
        let attached = self.attached();
        let pids = if attached.is_empty() {
            self.request(v1::Ps {})?.tasks.tasks.iter().map(|task| task.pid).collect()
        } else {
            attached
        };
        for pid in pids {
            for address in self.sites_in(pid)? {
                if !lock(&self.fallback)
                    .breakpoints
                    .values()
                    .any(|known| known.sites.contains(&(pid, address)))
                {
                    let mut spec = BreakpointSpec::at(Location::Address(address));
                    spec.pid = Some(pid);
                    self.enter(Planted {
                        spec,
                        sites: vec![(pid, address)],
                        places: vec![self.place(pid, address)?],
                        hits: 0,
                        is_own: false,
                    })?;
                }
            }
        }
        lock(&self.fallback).breakpoints.iter().map(|(&id, planted)| planted.describe(id)).collect()
    }

    pub(super) fn add_breakpoint(&self, spec: BreakpointSpec) -> Result<Breakpoint> {
        let (location, attached) = (require_plain(&spec)?, self.attached());
        let mut failure =
            ErrorCode::InvalidArgument.because("a breakpoint needs a pid, or an attached task");
        let pids = spec.pid.map_or(attached.clone(), |pid| vec![pid]).into_iter();
        let sites: Vec<_> = pids
            .filter_map(|pid| {
                Some((pid, self.address_of(pid, location).map_err(|error| failure = error).ok()?))
            })
            .collect();
        let is_own = attached.contains(&sites.first().ok_or(failure)?.0);
        for &(pid, addr) in sites.iter().filter(|_| spec.enabled) {
            self.sites_in(pid)?;
            self.request(v1::SetBreakpoint { pid, addr })?;
        }
        let places =
            sites.iter().map(|&(pid, address)| self.place(pid, address)).collect::<Result<_>>()?;
        self.enter(Planted { spec, sites, places, hits: 0, is_own })
    }

    fn enter(&self, planted: Planted) -> Result<Breakpoint> {
        let mut fallback = lock(&self.fallback);
        fallback.last_breakpoint += 1;
        let id = fallback.last_breakpoint;
        fallback.breakpoints.entry(id).or_insert(planted).describe(id)
    }

    fn planted(&self, id: BreakpointId) -> Result<Planted> {
        let found = lock(&self.fallback).breakpoints.get(&id).cloned();
        found.ok_or_else(|| ErrorCode::NotFound.because(format!("there is no breakpoint {id}")))
    }

    /// Makes the executive stop at these sites if any breakpoint wants that, and else not.
    fn replant(&self, sites: &[(Pid, u32)]) -> Result<()> {
        for &(pid, addr) in sites {
            let is_wanted =
                lock(&self.fallback).breakpoints.values().any(|planted| planted.is_at((pid, addr)));
            if is_wanted {
                self.request(v1::SetBreakpoint { pid, addr })
            } else {
                self.request(v1::ClearBreakpoint { pid, addr })
            }?;
        }
        Ok(())
    }

    pub(super) fn change_breakpoint(
        &self,
        id: BreakpointId,
        spec: BreakpointSpec,
    ) -> Result<Breakpoint> {
        require_plain(&spec)?;
        let changed = Planted { spec, ..self.planted(id)? };
        lock(&self.fallback).breakpoints.insert(id, changed.clone());
        self.replant(&changed.sites)?;
        changed.describe(id)
    }

    pub(super) fn remove_breakpoint(&self, id: BreakpointId) -> Result<()> {
        let sites = self.planted(id)?.sites;
        lock(&self.fallback).breakpoints.remove(&id);
        self.replant(&sites)
    }

    /// Before a task is detached.
    pub(crate) fn lift_breakpoints(&self, pid: Pid) {
        let mut lifted = Vec::new();
        lock(&self.fallback).breakpoints.retain(|_, planted| {
            lifted
                .extend(planted.sites.extract_if(.., |(owner, _)| *owner == pid && planted.is_own));
            !planted.sites.is_empty()
        });
        // The task may be gone.
        let _ = self.replant(&lifted);
    }

    /// Counts a hit of each breakpoint there, and gives their ids.
    pub(super) fn hit(&self, site: (Pid, u32)) -> Vec<BreakpointId> {
        let mut fallback = lock(&self.fallback);
        let there = fallback.breakpoints.iter_mut().filter(|(_, planted)| planted.is_at(site));
        there.map(|(&id, planted)| (id, planted.hits += 1).0).collect()
    }
}
