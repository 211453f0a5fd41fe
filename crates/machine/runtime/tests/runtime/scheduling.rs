//! The order of turns.

use hsx_runtime::{Halt, Input};

use crate::bench::{Bench, EXECUTIVE};

const SPIN: &str = "again: JMP again";

fn loaded(sources: &[&str]) -> Bench {
    let mut bench = Bench::new(EXECUTIVE);
    sources.iter().for_each(|source| _ = bench.load(source));
    bench
}

fn steps(bench: &Bench) -> Vec<u64> {
    bench.executive.tasks().iter().map(|task| task.cpu.steps).collect()
}

/// The pids of the next instructions, as digits.
fn order(bench: &mut Bench, count: usize) -> String {
    let mut next = || {
        let before = steps(bench);
        bench.run(1);
        (1..).zip(steps(bench)).find(|&(pid, now)| now != before[pid - 1]).unwrap().0.to_string()
    };
    (0..count).map(|_| next()).collect()
}

#[test]
fn by_default_each_runs_one_instruction_and_the_last_loaded_starts() {
    assert_eq!(order(&mut loaded(&[SPIN; 3]), 7), "3123123");
}

#[test]
fn when_a_task_blocks_the_turn_goes_to_the_first() {
    assert_eq!(order(&mut loaded(&[SPIN, "LDI R0, 9 | SVC 0x600", SPIN]), 9), "312312131");
}

#[test]
fn quantum_is_the_length_of_a_turn() {
    let mut bench = loaded(&[SPIN; 2]);
    bench.apply(Input::Schedule { pid: 1, priority: 10, quantum: 3 });
    assert_eq!(order(&mut bench, 9), "211121112");
}

#[test]
fn a_lower_priority_number_gets_more_turns_and_nobody_starves() {
    let mut bench = loaded(&[SPIN; 3]);
    bench.apply(Input::Schedule { pid: 1, priority: 0, quantum: 1 });
    bench.apply(Input::Schedule { pid: 2, priority: 255, quantum: 1 });
    bench.run((256 + 1 + 246) * 1000);
    assert_eq!(steps(&bench), [256_000, 1000, 246_000]);
}

#[test]
fn the_host_can_hold_a_task_or_run_just_one() {
    let mut bench = loaded(&[SPIN; 3]);
    bench.apply(Input::SetPaused { pid: 2, paused: true });
    assert_eq!(order(&mut bench, 4), "3131");
    bench.apply(Input::RunOnly(Some(vec![1])));
    assert_eq!(order(&mut bench, 3), "111");
    bench.apply(Input::RunOnly(Some(vec![2])));
    assert_eq!(bench.run(10), Halt::Idle);
}
