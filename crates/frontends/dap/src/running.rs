//! Continuing, stepping and pausing. A thread is a task, and its id the pid.

use hsxdbg::{Capability, ErrorCode, Motion, Pid, Result, Travel};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Adapter;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Movement {
    thread_id: Option<Pid>,
    single_thread: Option<bool>,
    granularity: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TerminateThreads {
    #[serde(default)]
    thread_ids: Vec<Pid>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cancel {
    progress_id: Option<String>,
}

impl Adapter {
    pub(crate) fn go(&mut self, pid: Pid, motion: &Motion, alone: bool) -> Result<()> {
        self.debuggee_mut()?.resume(pid, motion, alone)?;
        self.references.expire();
        Ok(())
    }

    /// The task that is meant, and whether it is to run alone.
    fn mover(&self, movement: &Movement) -> Result<(Pid, bool)> {
        let debuggee = self.debuggee()?;
        let alone = movement.single_thread == Some(true)
            && debuggee.can(Capability::Machine)
            && debuggee.pids().len() > 1;
        Ok((movement.thread_id.unwrap_or(debuggee.current_pid()), alone))
    }

    pub(crate) fn resume(&mut self, movement: Movement) -> Result<Value> {
        let (pid, alone) = self.mover(&movement)?;
        self.go(pid, &Motion::Continue, alone)?;
        self.stage.last_stopped.take_if(|_| !alone);
        Ok(json!({"allThreadsContinued": !alone}))
    }

    pub(crate) fn step_over(&mut self, movement: Movement) -> Result<Value> {
        self.step(movement, Motion::Over, Motion::InstructionOver)
    }

    pub(crate) fn step_in(&mut self, movement: Movement) -> Result<Value> {
        self.step(movement, Motion::Into, Motion::Instruction)
    }

    pub(crate) fn step_instruction(&mut self, movement: Movement) -> Result<Value> {
        self.step(movement, Motion::Instruction, Motion::Instruction)
    }

    pub(crate) fn step_out(&mut self, movement: Movement) -> Result<Value> {
        let (pid, alone) = self.mover(&movement)?;
        let frame = self.client()?.frame(pid, 0)?.handle;
        self.go(pid, &Motion::Out(frame), alone).map(|()| Value::Null)
    }

    pub(crate) fn step_back(&mut self, movement: Movement) -> Result<Value> {
        let is_fine = self.debuggee()?.can(Capability::Machine)
            && movement.granularity.as_deref() == Some("instruction");
        self.travel(&movement, if is_fine { Travel::InstructionOver } else { Travel::Over })
    }

    pub(crate) fn reverse_continue(&mut self, movement: Movement) -> Result<Value> {
        self.travel(&movement, Travel::Continue)
    }

    fn travel(&mut self, movement: &Movement, travel: Travel) -> Result<Value> {
        self.go(self.mover(movement)?.0, &Motion::Travel(travel), false).map(|()| Value::Null)
    }

    /// A request is cancelled as it is read, which leaves a search.
    pub(crate) fn cancel(&mut self, Cancel { progress_id }: Cancel) -> Result<Value> {
        if progress_id.is_some() && progress_id == self.stage.progress {
            self.debuggee().and_then(|debuggee| debuggee.pause(debuggee.current_pid()))?;
        }
        Ok(Value::Null)
    }

    fn step(
        &mut self,
        movement: Movement,
        by_line: Motion,
        by_instruction: Motion,
    ) -> Result<Value> {
        let ((pid, alone), is_machine) =
            (self.mover(&movement)?, self.debuggee()?.can(Capability::Machine));
        let is_fine = is_machine && movement.granularity.as_deref() == Some("instruction");
        match self.go(pid, if is_fine { &by_instruction } else { &by_line }, alone) {
            // An executive with only version 1 has no other step.
            Err(error) if error.code == ErrorCode::Unsupported && is_machine => {
                self.go(pid, &Motion::Instruction, alone)
            }
            outcome => outcome,
        }
        .map(|()| Value::Null)
    }

    pub(crate) fn pause(&mut self, movement: Movement) -> Result<Value> {
        self.debuggee()?.pause(self.mover(&movement)?.0).map(|()| Value::Null)
    }

    pub(crate) fn terminate_threads(
        &mut self,
        TerminateThreads { thread_ids }: TerminateThreads,
    ) -> Result<Value> {
        thread_ids
            .iter()
            .try_for_each(|&pid| self.client()?.terminate(self.own_task(pid)?))
            .map(|()| Value::Null)
    }

    /// An executive has tasks that are none of this session's business.
    pub(crate) fn own_task(&self, pid: Pid) -> Result<Pid> {
        let debuggee = self.debuggee()?;
        let is_own = debuggee.pids().contains(&pid) || !debuggee.can(Capability::Machine);
        is_own
            .then_some(pid)
            .ok_or_else(|| ErrorCode::UnknownPid.because(format!("there is no thread {pid}")))
    }
}
