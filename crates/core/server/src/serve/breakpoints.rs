//! Version 1's breakpoints and watches, which are entries of the engine's one table.

use hsx_engine::Caller;
use hsx_protocol::v1::*;
use hsx_protocol::{
    Action, Breakpoint, BreakpointId, BreakpointSpec, ErrorCode, Location, Pid, Reply, Request,
    Result, Trigger,
};

use crate::service::Call;

impl Call<'_, '_> {
    /// The breakpoints that it makes belong to their task, and outlive the session.
    fn ask_engine(&mut self, request: Request) -> Result<Reply> {
        self.service.engine.answer(self.service.target, Caller::PASSING, request)
    }

    fn sites(&mut self, pid: Pid) -> Result<Vec<(BreakpointId, u32)>> {
        let mut sites = self.node()?.breakpoint_sites(pid)?;
        sites.extend(self.service.engine.breakpoints().unset_addresses(pid));
        Ok(sites)
    }

    fn clear_breakpoints(&mut self, pid: Pid, at: Option<u32>) -> Result<BreakpointsReply> {
        let doomed = self
            .sites(pid)?
            .into_iter()
            .filter(|(_, address)| at.is_none_or(|at| at & 0xFFFF == *address));
        for breakpoint in doomed.map(|(id, _)| id).collect::<std::collections::BTreeSet<_>>() {
            self.ask_engine(Request::RemoveBreakpoint { breakpoint })?;
        }
        self.serve(ListBreakpoints { pid })
    }

    fn find_watch(
        &mut self,
        pid: Pid,
        is_meant: impl Fn(BreakpointId, &Watch) -> bool,
    ) -> Result<Option<(BreakpointId, Watch)>> {
        let found =
            self.node()?.byte_watches(pid)?.into_iter().find(|(id, watch)| is_meant(*id, watch));
        Ok(found.map(|(id, watch)| (id, watch.clone())))
    }
}

impl Serve<ListBreakpoints> for Call<'_, '_> {
    fn serve(&mut self, ListBreakpoints { pid }: ListBreakpoints) -> Result<BreakpointsReply> {
        let mut breakpoints: Vec<u32> =
            self.sites(pid)?.into_iter().map(|(_, address)| address).collect();
        breakpoints.sort_unstable();
        breakpoints.dedup();
        Ok(BreakpointsReply { pid, breakpoints })
    }
}

impl Serve<SetBreakpoint> for Call<'_, '_> {
    fn serve(&mut self, SetBreakpoint { pid, addr }: SetBreakpoint) -> Result<BreakpointsReply> {
        let mut spec = BreakpointSpec::at(Location::Address(addr & 0xFFFF));
        spec.pid = Some(pid);
        // Another kind at that address may have a condition, or go with its session.
        if self.service.engine.breakpoints().find(Caller::PASSING, &spec).is_none() {
            match self.ask_engine(Request::AddBreakpoint { spec: spec.clone(), frame: None }) {
                // Version 1 takes any address, though no instruction is there.
                Err(error) if error.code == ErrorCode::NotFound => {
                    self.service.engine.breakpoints().add_unset(Caller::PASSING, spec).map(drop)
                }
                outcome => outcome.map(drop),
            }?;
        }
        self.serve(ListBreakpoints { pid })
    }
}

impl Serve<ClearBreakpoint> for Call<'_, '_> {
    fn serve(
        &mut self,
        ClearBreakpoint { pid, addr }: ClearBreakpoint,
    ) -> Result<BreakpointsReply> {
        self.clear_breakpoints(pid, Some(addr))
    }
}

impl Serve<ClearBreakpoints> for Call<'_, '_> {
    fn serve(&mut self, ClearBreakpoints { pid }: ClearBreakpoints) -> Result<BreakpointsReply> {
        self.clear_breakpoints(pid, None)
    }
}

impl Serve<AddWatch> for Call<'_, '_> {
    fn serve(
        &mut self,
        AddWatch { pid, expr: expression, r#type: kind, length }: AddWatch,
    ) -> Result<WatchReply> {
        let mut spec = BreakpointSpec::new(Trigger::Bytes { expression, kind, length });
        (spec.pid, spec.action) = (Some(pid), Action::Report);
        let added =
            Breakpoint::try_from(self.ask_engine(Request::AddBreakpoint { spec, frame: None })?)?;
        let (_, watch) = self.find_watch(pid, |id, _| id == added.id)?.unwrap_or_default();
        Ok(WatchReply { watch })
    }
}

impl Serve<RemoveWatch> for Call<'_, '_> {
    fn serve(&mut self, RemoveWatch { pid, watch: number }: RemoveWatch) -> Result<WatchReply> {
        let unknown =
            || ErrorCode::NotFound.because(format!("unknown watch {number} for pid {pid}"));
        let (breakpoint, watch) =
            self.find_watch(pid, |_, watch| watch.id == number)?.ok_or_else(unknown)?;
        self.ask_engine(Request::RemoveBreakpoint { breakpoint })?;
        Ok(WatchReply { watch })
    }
}
