//! Property tests: the fast path and running ahead both equal one instruction at a time.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use hsx_runtime::cpu::{Access, AccessKind, Cpu, Memory, Step};
use hsx_runtime::{Executive, Halt, Monitor, Pid, Task, Traps, Unmonitored, WatchedMemory};
use proptest::prelude::*;

use crate::bench::{Bench, STANDALONE};
use crate::random::{NO_SERVICES, image, input, loaded, seeded, tasks};

/// Lets everything pass, and notes each time that a trap's subject happens.
#[derive(Debug)]
struct Witness {
    traps: Traps,
    watched: std::ops::Range<u32>,
    seen: Vec<(Pid, u64, Option<Access>)>,
}

impl Witness {
    fn new(marks: &BTreeSet<u32>, watched: u32, every_instruction: bool) -> Self {
        // Traps without watched memory take another path.
        let is_watching = watched.is_multiple_of(2);
        let watched = watched..watched + 2 * u32::from(is_watching);
        let mut memory = WatchedMemory::default();
        memory.add(AccessKind::Read, watched.clone());
        memory.add(AccessKind::Write, watched.clone());
        let marks_count = marks.len() as u64;
        let marks = Arc::new(marks.iter().map(|word| word * 4).collect());
        let traps = Traps {
            marks,
            memory: is_watching.then_some(memory),
            return_floor: marks_count % 2,
            every_instruction,
        };
        Self { traps, watched, seen: Vec::new() }
    }
}

impl Monitor for Witness {
    fn traps(&self, _: Pid) -> Option<&Traps> {
        Some(&self.traps)
    }

    /// A condition that depends on registers, flags and the step count, as a user's might.
    fn is_concerned(&self, _: Pid, cpu: &Cpu, _: &Memory) -> bool {
        (u64::from(cpu.regs.0[1]) + u64::from(cpu.flags) + cpu.steps).is_multiple_of(5)
    }

    fn before(&mut self, task: &Task) -> ControlFlow<()> {
        if self.traps.marks.contains(&task.cpu.pc)
            && self.is_concerned(task.pid, &task.cpu, &task.memory)
        {
            self.seen.push((task.pid, task.cpu.steps, None));
        }
        ControlFlow::Continue(())
    }

    fn after(&mut self, task: &Task, access: Option<&Access>) -> ControlFlow<()> {
        match access.filter(|access| access.overlaps(&self.watched)) {
            Some(access) => {
                self.seen.push((task.pid, task.cpu.steps, Some(access.clone())));
                ControlFlow::Break(())
            }
            None => ControlFlow::Continue(()),
        }
    }
}

fn budgets() -> impl Strategy<Value = Vec<u64>> {
    prop::collection::vec(prop_oneof![1..5u64, 1..200u64, 200..3000u64], 1..8)
}

fn run_to(executive: &mut Executive, position: u64, monitor: &mut impl Monitor) {
    while executive.position() < position {
        if executive.run(position - executive.position(), monitor) == Halt::Idle {
            break;
        }
        executive.take_effects();
    }
    while executive.run(0, monitor) == Halt::Monitor {}
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn the_fast_path_equals_the_reference_wherever_it_stops(image in image(NO_SERVICES), budgets in budgets()) {
        let mut bench = Bench::new(STANDALONE);
        bench.try_load(image.clone()).unwrap();
        let (mut cpu, mut memory) = (bench.task(0).cpu.clone(), bench.task(0).memory.clone());
        for budget in budgets {
            let is_quiet = (0..budget).map(|_| cpu.step(&image.code, &mut memory))
                .find(|step| !matches!(step, Step::Retired(_)));
            let halt = bench.run(budget);
            // A jump into a literal can find an SVC, which the bare processor does not perform.
            if matches!(is_quiet, Some(Step::Service(_))) {
                break;
            }
            prop_assert_eq!(&bench.task(0).cpu, &cpu);
            prop_assert_eq!(&bench.task(0).memory, &memory);
            prop_assert_eq!(halt == Halt::Yielded, is_quiet.is_none());
            if is_quiet.is_some() {
                break;
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn tasks_running_ahead_equal_tasks_taking_turns(
        tasks in tasks(),
        stops in prop::collection::vec((1..4000u64, input()), 1..8),
        marks in prop::collection::btree_set(0..60u32, 0..3),
        watched in prop_oneof![0..40u32, 0xFFE0..0xFFFCu32],
    ) {
        let mut turns = loaded(&tasks);
        let (mut watched_run, mut free_run) = (turns.clone(), turns.clone());
        watched_run.set_reporting(true);
        let mut sees_all = Witness::new(&marks, watched, true);
        let mut sees_traps = Witness::new(&marks, watched, false);
        for (budget, input) in stops {
            let position = turns.position() + budget;
            run_to(&mut turns, position, &mut sees_all);
            run_to(&mut watched_run, position, &mut sees_traps);
            run_to(&mut free_run, position, &mut Unmonitored);
            prop_assert_eq!(&sees_traps.seen, &sees_all.seen);
            prop_assert_eq!(&watched_run, &turns);
            prop_assert_eq!(&free_run, &turns);
            prop_assert_eq!(free_run.last_run(), turns.last_run());
            for executive in [&mut turns, &mut watched_run, &mut free_run] {
                let _ = executive.apply(input.clone());
            }
        }
    }
}
