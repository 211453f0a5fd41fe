//! The debugger's side of one task. None of it is machine state, and none of it affects a run.

use std::sync::Arc;

use hsx_protocol::{ErrorCode, Place, Result};
use hsx_runtime::Task;
use hsx_support::saves::SaveWatch;
use indexmap::IndexSet;

use crate::expr::Scope;
use crate::frames::{self, Frame, RegisterSet};
use crate::info::ProgramInfo;
use crate::probes::Probes;
use crate::target::{Container, ProgramSpec, SharedTask};

pub struct Debugged {
    /// The input that loaded its task, and the one that killed it. History can bring a task back.
    pub loaded_by: u64,
    pub killed_by: Option<u64>,
    pub info: Arc<ProgramInfo>,
    /// What a restart loads.
    pub spec: ProgramSpec,
    /// Its index among the launch's programs, if it is one of them.
    pub program: Option<usize>,
    /// Its files, as they were when it was loaded.
    pub saves: SaveWatch,
    pub probes: Probes,
    /// The address of the last BRK that it stopped on, and its step count then.
    pub brk: Option<(u32, u64)>,
    /// What each [`hsx_engine::ChildrenKey`] stands for, until it resumes.
    pub containers: IndexSet<Container>,
    pub shared: SharedTask,
}

impl Debugged {
    pub fn new(loaded_by: u64, info: ProgramInfo, spec: ProgramSpec) -> Self {
        let (killed_by, program, probes, brk, containers, shared) = Default::default();
        let mut saves = SaveWatch::default();
        info.inputs.iter().for_each(|path| saves.track(path));
        Self {
            saves,
            loaded_by,
            killed_by,
            info: info.into(),
            spec,
            program,
            probes,
            brk,
            containers,
            shared,
        }
    }

    pub fn frames<'a>(&self, task: &'a Task) -> impl Iterator<Item = Frame> + use<'a> {
        let brk = self.brk.filter(|&(at, steps)| (at + 4, steps) == (task.cpu.pc, task.cpu.steps));
        frames::unwind(task, brk.map(|(at, _)| at))
    }

    pub fn frame(&self, task: &Task, index: usize) -> Result<Frame> {
        self.frames(task)
            .nth(index)
            .ok_or_else(|| ErrorCode::NotFound.because(format!("there is no frame {index}")))
    }

    pub fn place(&self, task: &Task) -> Place {
        self.frames(task).next().map(|frame| self.info.place(frame.site)).unwrap_or_default()
    }

    pub fn scope(&self, task: &Task, index: usize) -> Result<Scope> {
        let frame = self.frame(task, index)?;
        Ok(match index {
            0 => Scope::Innermost(frame),
            _ => Scope::Caller(frame, RegisterSet::clobbered_by_call(&task.image.code, frame.site)),
        })
    }
}
