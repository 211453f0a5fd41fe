//! A seek finds the whole executive as the first pass left it, within the budget.

use std::sync::{Arc, LazyLock};

use hsx_image::Image;
use hsx_runtime::timeline::{Replayed, Snapshot, Timeline};
use hsx_runtime::{Executive, Input, Moment, Unmonitored};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::bench::{Bench, EXECUTIVE, assemble};
use crate::random::{input, loaded, seeded, tasks};

const OID: u16 = 0x101;

/// Writes a file and a value, taps a mailbox, sleeps and times out, and has a command.
static HOUSEKEEPER: LazyLock<Arc<Image>> = LazyLock::new(|| {
    assemble(
        r#".value {"group": 1, "id": 1, "name": "level", "persist_key": 7}
         .cmd {"group": 1, "id": 1, "name": "post", "handler": "post"}
         .entry main
         main: LDI32 R1, path | SVC 0x400 | MOV R8, R0
         LDI32 R1, name | SVC 0x500 | MOV R9, R1 | LDI R2, 1 | SVC 0x505
         again: SVC 0x000 | ST [R6+8], R0 | MOV R1, R8 | LDI R2, 0 | LDI R3, 900 | SVC 0x402
         LD R2, [R6+8] | LDI R1, 0x101 | SVC 0x703
         MOV R1, R9 | LDI R2, 16 | LDI R3, 8 | LDI R4, 2 | LDI R5, 0 | SVC 0x503
         LDI R0, 1 | SVC 0x600 | JMP again
         post: MOV R1, R9 | LDI R2, 8 | LDI R3, 4 | SVC 0x502 | RET
         .data | path: .asciz "log" | name: .asciz "app:m""#,
    )
});

fn any_input() -> impl Strategy<Value = Input> {
    let image = || HOUSEKEEPER.clone();
    prop_oneof![
        12 => input(),
        1 => any::<u16>().prop_map(|bits| Input::SetValue { oid: OID, bits }),
        1 => Just(Input::CallCommand(OID)),
        1 => Just(Input::Load { image: image(), name: "again".into() }),
        1 => (1..7u32, any::<bool>()).prop_map(move |(pid, keeps_pid)| Input::Reload { pid, image: image(), name: "anew".into(), keeps_pid }),
    ]
}

/// Instructions to run, microseconds to pass, and then perhaps an input.
type Stretch = (u64, u64, Option<Input>);

fn stretches() -> impl Strategy<Value = Vec<Stretch>> {
    prop::collection::vec(
        (prop_oneof![0..4u64, 0..3000u64], 0..2500u64, prop::option::of(any_input())),
        4..30,
    )
}

/// Runs live, and adds each state that it passes through to `states`.
fn live(
    executive: &mut Executive,
    timeline: &mut Timeline,
    stretches: &[Stretch],
    states: &mut Vec<Executive>,
) {
    for (budget, micros, input) in stretches {
        executive.run(*budget, &mut Unmonitored);
        executive.take_effects();
        for input in [None, Some(Input::Clock(executive.now() + micros))]
            .into_iter()
            .chain(input.clone().map(Some))
        {
            input.map(|input| executive.apply(input));
            timeline.record(executive);
            states.push(executive.clone());
        }
    }
}

fn seek(timeline: &mut Timeline, executive: &mut Executive, goal: Moment, budget: u64) {
    loop {
        match timeline.seek(executive, goal, budget) {
            Replayed::Arrived => return,
            Replayed::Diverged => panic!("replay diverged at {:?}", executive.moment()),
            _ => {}
        }
    }
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn a_seek_finds_the_whole_state_of_the_first_pass(
        tasks in tasks(),
        futures in prop::collection::vec((stretches(), prop::collection::vec((any::<Index>(), 1..5000u64), 8)), 1..3),
        budget in prop_oneof![Just(usize::MAX), 40_000..200_000usize],
        spacing in 500..20_000u64,
    ) {
        let mut executive = loaded(&tasks);
        executive.apply(Input::Load { image: HOUSEKEEPER.clone(), name: "keeper".into() }).unwrap();
        let mut timeline = Timeline::new(&mut executive, budget).spaced(spacing);
        let mut states = vec![executive.clone()];
        for (stretches, seeks) in futures {
            live(&mut executive, &mut timeline, &stretches, &mut states);
            states.retain(|state| state.moment() >= timeline.start());
            for (index, budget) in seeks {
                let expected = index.get(&states);
                prop_assert!(timeline.contains(expected.moment()));
                seek(&mut timeline, &mut executive, expected.moment(), budget);
                prop_assert_eq!(&executive, expected);
            }
            timeline.fork(&mut executive);
            states.retain(|state| state.moment() <= executive.moment());
        }
    }

    #[test]
    fn a_snapshot_that_was_tampered_with_is_refused_or_runs(
        tasks in tasks(),
        stretches in stretches(),
        changes in prop::collection::vec((any::<Index>(), any::<u8>()), 40),
    ) {
        let mut executive = loaded(&tasks);
        executive.apply(Input::Load { image: HOUSEKEEPER.clone(), name: "keeper".into() }).unwrap();
        let mut timeline = Timeline::new(&mut executive, usize::MAX);
        live(&mut executive, &mut timeline, &stretches[..4], &mut Vec::new());
        let mut bytes = Vec::new();
        ciborium::into_writer(&Snapshot::of(&executive, None), &mut bytes).unwrap();
        let restore = |bytes: &[u8]| ciborium::from_reader::<Snapshot, _>(bytes).ok()?.restore();
        prop_assert_eq!(restore(&bytes), Some(executive));
        // The state comes first, and its small numbers are single bytes.
        let state = bytes.windows(6).rposition(|key| key == b"\x65tasks").unwrap();
        let numbers = Vec::from_iter((0..state).filter(|&at| bytes[at] < 24));
        for (index, value) in changes {
            let mut tampered = bytes.clone();
            tampered[*index.get(&numbers)] = value % 24;
            if let Some(mut executive) = restore(&tampered) {
                for (budget, micros, input) in &stretches[..4] {
                    executive.run(*budget, &mut Unmonitored);
                    let _ = executive.apply(Input::Clock(executive.now() + micros));
                    input.clone().map(|input| executive.apply(input));
                }
            }
        }
    }
}

/// Changes all of 32 KiB, over and over.
fn scribbler() -> Executive {
    let mut bench = Bench::new(EXECUTIVE);
    bench.try_load(assemble("LDI R9, 1 | LDI R4, 64 | LDI32 R5, 0x7FFF | again: ADD R2, R2, R9 | ADD R1, R1, R4 | AND R1, R1, R5 | ST [R1], R2 | JMP again")).unwrap();
    bench.executive
}

#[test]
fn checkpoints_are_thinned_to_the_budget_and_the_oldest_most() {
    const BUDGET: usize = 1 << 20;
    let mut executive = scribbler();
    let mut timeline = Timeline::new(&mut executive, BUDGET).spaced(5000);
    for _ in 0..600 {
        executive.run(5000, &mut Unmonitored);
        timeline.record(&mut executive);
        assert!(timeline.bytes() <= BUDGET);
    }
    let earlier = |moment: &Moment| timeline.checkpoint_before(*moment);
    let positions =
        Vec::from_iter(std::iter::successors(Some(timeline.end()), earlier).map(|at| at.position));
    let gaps = Vec::from_iter(positions.windows(2).map(|pair| pair[0] - pair[1]));
    assert_eq!(timeline.start().position, 0);
    assert!((20..32).contains(&gaps.len()), "{gaps:?}");
    let (newer, older) = gaps.split_at(gaps.len() / 2);
    assert!(older.iter().sum::<u64>() > 3 * newer.iter().sum::<u64>() / 2, "{gaps:?}");
}

#[test]
fn the_start_moves_up_when_inputs_fill_the_budget() {
    const BUDGET: usize = 400_000;
    let mut executive = scribbler();
    let mut timeline = Timeline::new(&mut executive, BUDGET);
    for now in 0..50_000 {
        executive.run(3, &mut Unmonitored);
        executive.apply(Input::Clock(now)).unwrap();
        timeline.record(&mut executive);
        assert!(timeline.bytes() <= BUDGET);
        assert!(now < 10_000 || timeline.end().inputs - timeline.start().inputs > 2000, "{now}");
    }
    assert!(timeline.start().position > 0 && timeline.moment_at(0).is_none());
    let mut replayed = timeline.restore(timeline.start());
    while !matches!(
        timeline.replay(&mut replayed, timeline.end(), 1000, &mut Unmonitored),
        Replayed::Arrived
    ) {}
    assert_eq!(replayed, executive);
}
