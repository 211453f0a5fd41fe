//! Running a command's handler in the task that owns it.

use hsx_image::isa::{self, Reg};
use hsx_image::metadata::Oid;

use super::{Executive, Refusal};
use crate::mailbox::{Handle, Message};
use crate::registry::Failure;
use crate::task::HandlerCall;
use crate::{Ending, Pid, Report, TaskState, Unmonitored};

/// Instructions that a handler may run when the host calls it.
const HOST_CALL_BUDGET: u64 = 1_000_000;
/// Nobody takes its effects until it has returned, so they are bounded too.
const HOST_CALL_SERVICES: usize = 10_000;
const HOST_CALL_OUTPUT_BYTES: usize = 1 << 20;
const MAX_NESTED_HANDLERS: usize = 64;

impl Executive {
    /// Enters a handler as if the SVC that just retired were a CALL. It then runs like any other
    /// code of the task: it takes turns, may wait, and stops at breakpoints.
    pub(crate) fn enter_handler(
        &mut self,
        index: usize,
        (oid, handler): (Oid, u32),
        reply: Option<Handle>,
    ) -> Result<(), Failure> {
        let task = &mut self.tasks[index];
        let cpu = &mut task.cpu;
        let (regs, flags, sp, pc, depth) = (cpu.regs, cpu.flags, cpu.sp, cpu.pc, cpu.calls.depth());
        if task.handlers.len() == MAX_NESTED_HANDLERS {
            return Err(Failure::Failed);
        }
        let site = pc.saturating_sub(4) & 0xFFFF;
        cpu.push_call(site, &mut task.memory).map_err(|_| Failure::Failed)?;
        cpu.pc = handler;
        task.handlers.push(HandlerCall { oid, regs, flags, sp, pc, depth, reply });
        Ok(())
    }

    /// After a handler's RET: puts the caller's registers back, and hands it the result.
    pub(super) fn finish_handler_if_returned(&mut self, index: usize) {
        let task = &mut self.tasks[index];
        let cpu = &mut task.cpu;
        let Some(call) = task.handlers.pop_if(|call| call.depth == cpu.calls.depth()) else {
            return;
        };
        let (pid, result) = (task.pid, cpu.regs[Reg::R0]);
        (cpu.regs, cpu.flags, cpu.sp, cpu.pc) = (call.regs, call.flags, call.sp, call.pc);
        cpu.regs[Reg::R0] = 0;
        cpu.regs[Reg::R1] = call.reply.map_or(result, u32::from);
        self.complete_command(pid, call.oid, call.reply, Some(result));
    }

    /// An asynchronous call's outcome is posted to `reply`: oid, status 0 and any result.
    pub(crate) fn complete_command(
        &mut self,
        pid: Pid,
        oid: Oid,
        reply: Option<Handle>,
        result: Option<u32>,
    ) {
        self.report(pid, || Report::CommandCompleted { oid, result, has_failed: false });
        let Some(handle) = reply else { return };
        let mut payload = [oid.to_le_bytes(), [0, 0]].concat();
        payload.extend(result.into_iter().flat_map(u32::to_le_bytes));
        // A full mailbox loses the result, as it would any message.
        let _ = self.send((pid, handle), Message::new(pid, &payload));
    }

    pub(super) fn call_for_host(&mut self, oid: Oid) -> Result<Option<u32>, Refusal> {
        let command = self.registry.command(oid)?;
        command.check_caller(command.owner)?;
        let (owner, handler) = (command.owner, command.handler);
        let index = self.index_of(owner).ok_or(Failure::Missing)?;
        self.report(owner, || Report::CommandInvoked(oid));
        let Some(handler) = handler else {
            self.complete_command(owner, oid, None, None);
            return Ok(None);
        };

        let task = &mut self.tasks[index];
        let cpu = task.cpu.clone();
        let handlers = std::mem::take(&mut task.handlers);
        let state = std::mem::replace(&mut task.state, TaskState::Ready);
        let notices = std::mem::take(&mut self.work.notices);
        self.work.must_not_wait = true;

        let result = self.run_handler_alone(index, (oid, handler));
        if result.is_err() {
            self.report(owner, || Report::CommandCompleted { oid, result: None, has_failed: true });
        }

        self.work.toil += self.tasks[index].cpu.steps - cpu.steps;
        self.work.must_not_wait = false;
        self.work.notices = notices;
        (self.tasks[index].cpu, self.tasks[index].handlers) = (cpu, handlers);
        self.set_state(index, state.clone());
        if let TaskState::Receiving(receive) = state {
            // The handler may have sent what its own task is waiting for.
            self.serve_waiters(receive.mailbox);
        }
        result.map(Some)
    }

    fn run_handler_alone(&mut self, index: usize, handler: (Oid, u32)) -> Result<u32, Refusal> {
        self.enter_handler(index, handler, None)?;
        let last_step = self.tasks[index].cpu.steps + HOST_CALL_BUDGET;
        let mut services = 0;
        self.work.output_bytes = 0;
        while !self.tasks[index].handlers.is_empty() {
            let task = &mut self.tasks[index];
            task.run_quietly(last_step - task.cpu.steps, &Unmonitored, None);
            let at = task.cpu.pc;
            services += usize::from(isa::is_service_at(&task.image.code, at));
            let spent = match () {
                _ if task.cpu.steps == last_step => {
                    Some((HOST_CALL_BUDGET as usize, "instructions"))
                }
                _ if services > HOST_CALL_SERVICES => Some((HOST_CALL_SERVICES, "services")),
                _ if self.work.output_bytes > HOST_CALL_OUTPUT_BYTES => {
                    Some((HOST_CALL_OUTPUT_BYTES, "bytes of output"))
                }
                _ => None,
            };
            if let Some((limit, unit)) = spent {
                return Err(Refusal::Handler {
                    what: format!("had not returned after {limit} {unit},"),
                    at,
                });
            }
            if self.execute(index).is_break() {
                let what = match self.tasks[index].state {
                    TaskState::Ended(Ending::Faulted { fault, .. }) => {
                        format!("faulted with {fault}")
                    }
                    TaskState::Ended(_) => "tried to exit".to_owned(),
                    _ => "met a BRK".to_owned(),
                };
                return Err(Refusal::Handler { what, at });
            }
            self.work.notices.clear();
        }
        Ok(self.tasks[index].cpu.regs[Reg::R1])
    }
}
