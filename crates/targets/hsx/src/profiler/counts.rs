//! One task's instructions, by address and by stack.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hsx_engine::{MAX_PROFILED_DEPTH, ProfileBuilder};
use hsx_image::isa::{Instruction, Opcode};
use hsx_protocol::Place;
use hsx_runtime::cpu::Cpu;
use hsx_runtime::{Pid, Task};

use crate::info::ProgramInfo;

pub struct Counts {
    pub pid: Pid,
    pub track: usize,
    info: Arc<ProgramInfo>,
    /// Both by word of code, with one more for all beyond it.
    function_of: Vec<usize>,
    begun: Vec<u64>,
    /// Words whose instruction ended the task without retiring, as a last RET and most faults do.
    unretired: Vec<usize>,
    /// The call depth and the function of the last instruction, unless none has run.
    last: Option<(u64, usize)>,
    /// That instruction's word, and the step count before it.
    last_begun: (usize, u64),
    /// Retired in that function, and not yet charged to it.
    uncharged: u64,
}

/// Code outside every known function is divided at the entry and wherever a CALL leads.
fn functions_by_word(task: &Task, info: &ProgramInfo, builder: &mut ProfileBuilder) -> Vec<usize> {
    let code = &task.image.code;
    let calls = info.starts.iter().filter_map(|&pc| {
        Instruction::fetch(code, pc).ok().filter(|it| it.opcode == Opcode::Call)?.target(pc)
    });
    let known = info.functions.iter().flat_map(|function| [function.code.start, function.code.end]);
    let unknown = calls.chain([0, task.image.entry]).filter(|&pc| info.function_at(pc).is_none());
    let starts =
        BTreeSet::from_iter(known.chain(unknown).chain([code.len() as u32]).map(|pc| pc / 4));
    let mut function = 0;
    let function_of = |word: u32| {
        if starts.contains(&word) || word == 0 {
            let place = info.place(word * 4);
            let unnamed = || {
                info.label_at(word * 4)
                    .map_or(format!("{}+{:#06x}", task.name, word * 4), str::to_owned)
            };
            function = builder.function(Place {
                function: place.function.or_else(|| Some(unnamed())),
                address: None,
                ..place
            });
            builder.count_calls(function, 0);
        }
        function
    };
    (0..=code.len() as u32 / 4).map(function_of).collect()
}

impl Counts {
    pub fn new(task: &Task, info: Arc<ProgramInfo>, builder: &mut ProfileBuilder) -> Self {
        let (track, function_of) = (
            builder.add_track(task.pid, task.name.clone()),
            functions_by_word(task, &info, builder),
        );
        let (begun, unretired) = (vec![0; function_of.len()], Vec::new());
        Self {
            pid: task.pid,
            track,
            info,
            function_of,
            begun,
            unretired,
            last: None,
            last_begun: (0, 0),
            uncharged: 0,
        }
    }

    fn word(&self, pc: u32) -> usize {
        (pc as usize / 4).min(self.begun.len() - 1)
    }

    #[inline]
    pub fn begin_instruction(&mut self, cpu: &Cpu, builder: &mut ProfileBuilder, now: u64) {
        let word = self.word(cpu.pc);
        let here = (cpu.calls.depth(), self.function_of[word]);
        if self.last != Some(here) {
            self.change_frame(cpu, here, builder, now);
        }
        self.begun[word] += 1;
        (self.last_begun, self.uncharged) = ((word, cpu.steps), self.uncharged + 1);
    }

    /// After a call, a return, or a jump into another function.
    fn change_frame(
        &mut self,
        cpu: &Cpu,
        (depth, function): (u64, usize),
        builder: &mut ProfileBuilder,
        now: u64,
    ) {
        let (track, callers) = (self.track, cpu.calls.records());
        builder.charge(track, std::mem::take(&mut self.uncharged));
        let is_entered = self
            .last
            .replace((depth, function))
            .map_or(cpu.steps == 0, |(earlier, _)| earlier <= depth);
        builder.count_calls(function, is_entered.into());
        let level = callers.len().min(MAX_PROFILED_DEPTH - 1);
        let is_back = builder.function_at(track, level) == Some(function);
        builder.unwind(track, level + usize::from(is_back), now);
        for call in callers.iter().take(level).skip(builder.depth(track)) {
            builder.enter(track, self.function_of[self.word(call.site.into())], now);
        }
        if !is_back {
            builder.enter(track, function, now);
        }
    }

    /// When the last instruction has ended the task. A client can still revive it.
    pub fn end(&mut self, cpu: &Cpu, builder: &mut ProfileBuilder, now: u64) {
        let (word, steps) = self.last_begun;
        if cpu.steps == steps {
            self.unretired.push(word);
            self.uncharged -= 1;
        }
        builder.charge(self.track, std::mem::take(&mut self.uncharged));
        builder.unwind(self.track, 0, now);
        self.last = None;
    }

    pub fn finish(mut self, builder: &mut ProfileBuilder, now: u64) {
        builder.charge(self.track, self.uncharged);
        builder.unwind(self.track, 0, now);
        let begun = self.begun.clone();
        std::mem::take(&mut self.unretired).into_iter().for_each(|word| self.begun[word] -= 1);
        // A line has run as often as its busiest instruction.
        let mut hits = BTreeMap::new();
        for row in self.info.lines.rows() {
            let (word, place) = (self.word(row.pc), self.info.place(row.pc));
            let Some((line, profiled)) = self.info.line_at(row.pc).zip(builder.line(place)) else {
                continue;
            };
            let most: &mut u64 = hits.entry((line.file, line.number)).or_default();
            profiled.hits += begun[word].saturating_sub(*most);
            *most = begun[word].max(*most);
            (profiled.function, profiled.cost) =
                (Some(self.function_of[word]), profiled.cost + self.begun[word]);
        }
    }
}
