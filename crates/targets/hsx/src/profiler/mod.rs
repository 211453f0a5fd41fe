//! An exact profile, made by replaying history in a copy and looking at every instruction.

mod counts;

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use hsx_engine::ProfileBuilder;
use hsx_image::isa;
use hsx_protocol::{CostUnit, Flight, Profile, Progress, SpanKind};
use hsx_runtime::cpu::{Access, Cpu, Memory};
use hsx_runtime::mailbox::{MailboxId, Message};
use hsx_runtime::timeline::{Replayed, Timeline};
use hsx_runtime::{
    Effect, Executive, Halt, Input, Micros, Moment, Monitor, Pid, Report, Task, Traps,
};

use crate::info::ProgramInfo;
use crate::run::mailbox_name;
use crate::search::CHUNK;
use counts::Counts;

pub struct Profiler {
    executive: Executive,
    covered: Range<Moment>,
    counter: Counter,
    /// Each input that ended a time when all tasks waited, with the sum of such times by then.
    idle: Vec<(u64, Micros)>,
}

struct Counter {
    builder: ProfileBuilder,
    /// Both by [`Task::loaded_by`].
    programs: BTreeMap<u64, Arc<ProgramInfo>>,
    tasks: BTreeMap<u64, Counts>,
    /// Of each pid's latest task.
    tracks: BTreeMap<Pid, usize>,
    /// By track: the mailbox that it waits on, if it is not asleep, and since when.
    waits: BTreeMap<usize, (Option<String>, u64)>,
    /// The profile's own time.
    now: u64,
    /// The run has to end after a service, so that its reports get the right time.
    is_in_service: bool,
}

impl Monitor for Counter {
    const ONLY_COUNTS: bool = true;

    fn traps(&self, _: Pid) -> Option<&Traps> {
        None
    }

    fn is_concerned(&self, _: Pid, _: &Cpu, _: &Memory) -> bool {
        true
    }

    #[inline]
    fn before(&mut self, task: &Task) -> ControlFlow<()> {
        if let Some(counts) = self.tasks.get_mut(&task.loaded_by) {
            counts.begin_instruction(&task.cpu, &mut self.builder, self.now);
        }
        self.is_in_service = isa::is_service_at(&task.image.code, task.cpu.pc);
        self.now += 1;
        ControlFlow::Continue(())
    }

    fn after(&mut self, _: &Task, _: Option<&Access>) -> ControlFlow<()> {
        if std::mem::take(&mut self.is_in_service) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}

impl Counter {
    fn end_wait(&mut self, track: usize) {
        if let Some((mailbox, since)) = self.waits.remove(&track) {
            self.builder.add_span(track, SpanKind::Wait(mailbox), since, self.now);
        }
    }

    /// Starts a track for each new task, and ends those of tasks that are gone.
    fn follow_tasks(&mut self, executive: &Executive) {
        let is_gone = |loaded_by: &u64, counts: &mut Counts| {
            executive.task(counts.pid).is_none_or(|task| task.loaded_by != *loaded_by)
        };
        for (_, counts) in Vec::from_iter(self.tasks.extract_if(.., is_gone)) {
            self.end_wait(counts.track);
            counts.finish(&mut self.builder, self.now);
        }
        for task in executive.tasks() {
            self.tasks.entry(task.loaded_by).or_insert_with(|| {
                let info = self.programs.remove(&task.loaded_by);
                let counts = Counts::new(
                    task,
                    info.unwrap_or_else(|| ProgramInfo::bare(task).into()),
                    &mut self.builder,
                );
                self.tracks.insert(task.pid, counts.track);
                counts
            });
        }
    }
}

impl Profiler {
    pub fn new(
        timeline: &Timeline,
        covered: Range<Moment>,
        programs: BTreeMap<u64, Arc<ProgramInfo>>,
        with_spans: bool,
    ) -> Self {
        let (tasks, tracks, waits) = Default::default();
        let builder = ProfileBuilder::new(with_spans);
        let counter =
            Counter { builder, programs, tasks, tracks, waits, now: 0, is_in_service: false };
        Self { executive: timeline.restore(covered.start), covered, counter, idle: Vec::new() }
    }

    pub fn moment(&self) -> Moment {
        self.executive.moment()
    }

    pub fn progress(&self) -> Progress {
        let Range { start, end } = self.covered;
        Progress {
            done: self.executive.position().saturating_sub(start.position),
            total: end.position - start.position,
        }
    }

    /// It does a millisecond's work at most, and gives the profile once that is whole. The error is
    /// where replay has diverged.
    pub fn advance(&mut self, timeline: &mut Timeline) -> Result<Option<Profile>, Moment> {
        let (executive, counter) = (&mut self.executive, &mut self.counter);
        if executive.moment() < self.covered.start {
            let has_diverged =
                matches!(timeline.seek(executive, self.covered.start, CHUNK), Replayed::Diverged);
            return if has_diverged { Err(executive.moment()) } else { Ok(None) };
        }
        if executive.moment() == self.covered.start {
            executive.set_reporting(true);
            counter.follow_tasks(executive);
        }
        let earlier = executive.now();
        let is_idle = timeline.is_input_next(executive) && executive.next_to_run().is_none();
        match timeline.replay(executive, self.covered.end, CHUNK / 4, counter) {
            Replayed::Diverged => return Err(executive.moment()),
            Replayed::Arrived => return Ok(Some(self.finish())),
            Replayed::Applied(Input::Clock(_)) if is_idle && counter.now > 0 => {
                counter.now += executive.now() - earlier;
                let sum = self.idle.last().map_or(0, |(_, sum)| *sum);
                self.idle.push((executive.moment().inputs, sum + executive.now() - earlier));
            }
            Replayed::Applied(Input::Load { .. } | Input::Reload { .. } | Input::Kill(_)) => {
                counter.follow_tasks(executive)
            }
            Replayed::Ran(Halt::Ended(pid)) => {
                let task = executive.task(pid).expect("it has just run");
                if let Some(counts) = counter.tasks.get_mut(&task.loaded_by) {
                    counts.end(&task.cpu, &mut counter.builder, counter.now);
                }
            }
            _ => {}
        }
        for effect in self.executive.take_effects() {
            if let Effect::Report { pid, report } = effect {
                self.note(pid, report);
            }
        }
        Ok(None)
    }

    fn note(&mut self, pid: Pid, report: Report) {
        let Some(&track) = self.counter.tracks.get(&pid) else { return };
        let now = self.counter.now;
        match report {
            Report::Sleeping { .. } => _ = self.counter.waits.insert(track, (None, now)),
            Report::Waiting(receive) => {
                let mailbox = mailbox_name(&self.executive, receive.mailbox);
                self.counter.waits.insert(track, (Some(mailbox), now));
            }
            Report::Awoke => self.counter.end_wait(track),
            Report::WaitEnded { receive, outcome } => {
                self.counter.end_wait(track);
                outcome
                    .iter()
                    .for_each(|message| self.note_message(track, receive.mailbox, message));
            }
            Report::Received { mailbox, message, .. } => {
                self.note_message(track, mailbox, &message)
            }
            _ => {}
        }
    }

    fn note_message(
        &mut self,
        receiver: usize,
        mailbox: MailboxId,
        Message { sender, sent, .. }: &Message,
    ) {
        let idle = self.idle[..self.idle.partition_point(|(input, _)| *input <= sent.inputs)]
            .last()
            .map_or(0, |(_, sum)| *sum);
        let sent_us = sent.position.saturating_sub(self.covered.start.position) + idle;
        let sender =
            self.counter.tracks.get(sender).copied().filter(|_| *sent >= self.covered.start);
        // The instruction that is just over has received it, or sent it to a task that waited.
        let received_us = self.counter.now.saturating_sub(1).max(sent_us);
        let mailbox = mailbox_name(&self.executive, mailbox);
        self.counter.builder.add_message(|| Flight {
            mailbox,
            sender,
            sent_us,
            receiver,
            received_us,
        });
    }

    /// With what it has so far.
    pub fn finish(&mut self) -> Profile {
        let counter = &mut self.counter;
        counter.follow_tasks(&Executive::default());
        std::mem::take(&mut counter.builder).finish(counter.now, CostUnit::Instructions, true)
    }
}
