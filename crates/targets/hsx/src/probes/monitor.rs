//! The runtime's monitor for one stretch of a run: it turns trapped instructions into stops.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use hsx_engine::BreakpointTable;
use hsx_image::isa::{Instruction, Opcode, Reg};
use hsx_protocol::{EventKind, Format, StopReason};
use hsx_runtime::cpu::{Access, Cpu, Memory};
use hsx_runtime::{Monitor, Pid, Task, Traps};

use super::reaction::Verdict;
use crate::debugged::Debugged;
use crate::expr::View;
use crate::expr::show;

/// It ends the run as soon as it has anything to say, so that its events keep their order among
/// the program's output.
pub struct Lookout<'a> {
    tasks: &'a mut BTreeMap<Pid, Debugged>,
    table: &'a mut BreakpointTable,
    /// If it is to look at only some tasks.
    pub among: Option<&'a [Pid]>,
    pub findings: Findings,
}

#[derive(Default)]
pub struct Findings {
    pub pid: Pid,
    pub events: Vec<EventKind>,
    pub stop: Option<StopReason>,
}

impl<'a> Lookout<'a> {
    pub fn new(tasks: &'a mut BTreeMap<Pid, Debugged>, table: &'a mut BreakpointTable) -> Self {
        Self { tasks, table, among: None, findings: Findings::default() }
    }

    fn heeds(&self, pid: Pid) -> bool {
        self.among.is_none_or(|among| among.contains(&pid))
    }

    fn conclude(&mut self, pid: Pid) -> ControlFlow<()> {
        self.findings.pid = pid;
        let has_news = self.findings.stop.is_some() || !self.findings.events.is_empty();
        if has_news { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// For a task that has just returned. A command's handler gives its result to the SVC, in R1.
fn result_of_call(task: &Task) -> u32 {
    const CALL_COMMAND: u16 = 0x802;
    let call = Instruction::fetch(&task.image.code, task.cpu.pc.wrapping_sub(4));
    let is_handler =
        call.is_ok_and(|call| (call.opcode, call.field) == (Opcode::Svc, CALL_COMMAND));
    task.cpu.regs[if is_handler { Reg::R1 } else { Reg::R0 }]
}

impl Monitor for Lookout<'_> {
    fn traps(&self, pid: Pid) -> Option<&Traps> {
        self.tasks.get(&pid).filter(|_| self.heeds(pid)).map(|task| &task.probes.traps)
    }

    #[inline]
    fn is_concerned(&self, pid: Pid, cpu: &Cpu, memory: &Memory) -> bool {
        self.tasks.get(&pid).is_some_and(|task| task.probes.is_concerned(View { cpu, memory }))
    }

    fn before(&mut self, task: &Task) -> ControlFlow<()> {
        let is_heeded = self.heeds(task.pid);
        let Some(Debugged { info, probes, .. }) =
            self.tasks.get_mut(&task.pid).filter(|_| is_heeded)
        else {
            return ControlFlow::Continue(());
        };
        let (cpu, events) = (&task.cpu, &mut self.findings.events);
        probes.tracer.iter_mut().for_each(|tracer| tracer.before(task));
        let is_new_pass = probes.passed.replace((cpu.steps, cpu.pc)) != probes.passed;
        let reactions = probes
            .marks
            .get(&cpu.pc)
            .filter(|_| is_new_pass)
            .map_or(&[][..], |mark| &mark.reactions);
        // A step leaves the place where it begins, so a breakpoint there neither stops nor counts.
        let step = probes.step.as_ref();
        let is_leaving =
            probes.passes_breakpoints || step.is_some_and(|step| step.is_at_origin(cpu));
        let reactions = reactions.iter().filter(|reaction| !(is_leaving && reaction.stops()));
        let stopping = reactions.filter(|reaction| {
            reaction.react(task.into(), info, self.table, events) == Verdict::Stop
        });
        let breakpoints: Vec<_> = stopping.map(|reaction| reaction.id).collect();

        if !breakpoints.is_empty() {
            self.findings.stop = Some(StopReason::Breakpoint { breakpoints });
        } else if let Some(step) = step.filter(|step| step.is_over(cpu, info)) {
            let returned = step.return_type.as_ref().and_then(|ty| {
                let bits =
                    u64::from(task.cpu.regs[Reg::R1]) << 32 | u64::from(result_of_call(task));
                show(ty.scalar().decode(bits), ty, Format::Natural, &task.memory, info).ok()
            });
            self.findings.stop = Some(StopReason::Step { returned });
        }
        self.conclude(task.pid)
    }

    fn after(&mut self, task: &Task, access: Option<&Access>) -> ControlFlow<()> {
        let is_heeded = self.heeds(task.pid);
        let Some(Debugged { info, probes, .. }) =
            self.tasks.get_mut(&task.pid).filter(|_| is_heeded)
        else {
            return ControlFlow::Continue(());
        };
        let (cpu, events) = (&task.cpu, &mut self.findings.events);
        events.extend(probes.trace(task, access));
        if let Some(step) = &mut probes.step {
            step.follow(cpu, info);
        }

        let outlived =
            probes.watches.extract_if(.., |_, watch| watch.depth() > Some(cpu.calls.depth()));
        for (id, watch) in outlived {
            let message =
                format!("watch {id} on {} is deleted, as its frame has returned", watch.expression);
            events.push(EventKind::Notice { message });
            self.table.retire(id);
            probes.is_armed = false;
        }

        let cause = access.map(|access| access.pc).or(probes.passed.map(|(_, pc)| pc));
        events.extend(probes.check_byte_watches(task, info, cause));
        let (mut watchpoints, mut has_moved) = (Vec::new(), false);
        for watch in probes.watches.values_mut().filter(|watch| watch.reaction.is_enabled) {
            let memory = watch.dependencies.memory.clone();
            let observed = watch.observe(task.into(), access, info);
            has_moved |= watch.dependencies.memory != memory;
            let Some(mut observation) = observed else { continue };
            let verdict = watch.reaction.react(task.into(), info, self.table, events);
            observation.by = cause.filter(|_| verdict != Verdict::Pass).map(|pc| info.place(pc));
            match verdict {
                Verdict::Stop => watchpoints.push(observation),
                Verdict::Report => events.push(EventKind::Watch(observation)),
                Verdict::Pass => {}
            }
        }
        if !watchpoints.is_empty() {
            self.findings.stop = Some(StopReason::Watchpoint { watchpoints });
        }
        if has_moved {
            probes.mark_memory();
        }
        probes.attend_to_depth(cpu);
        self.conclude(task.pid)
    }
}
