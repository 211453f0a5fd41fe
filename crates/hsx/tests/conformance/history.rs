//! The timeline and the profiler.

use std::ops::ControlFlow::Continue as GoOn;

use hsxdbg::*;

use crate::debuggee::{Debuggee, code};
use crate::optional::with_part;
use crate::setups::Setup;

fn with_timeline(setup: Setup) -> Option<Debuggee> {
    with_part(setup, Capability::Timeline, |program| program.travel(program.pid, Travel::Over))
}

/// Otherwise it moves by lines, and its history cannot be listed or saved.
fn has_machine(program: &Debuggee) -> bool {
    program.capabilities().unwrap().contains(&Capability::Machine)
}

fn back(travel: Travel) -> Motion {
    Motion::Travel(travel)
}

pub fn steps_go_back_or_are_refused(setup: Setup) {
    let Some(mut program) = with_timeline(setup) else { return };
    program.break_at("after call", |spec| spec.temporary = true);
    program.go_to(Motion::Continue, "after call");
    let stale = program.handle(0);
    program.go_to(back(Travel::Over), "call");
    assert_eq!(code(program.scopes(stale)), ErrorCode::StaleHandle);
    program.go_to(back(Travel::Over), "after loop");
    program.go_to(
        back(if has_machine(&program) { Travel::Instruction } else { Travel::Into }),
        "loop end",
    );
    program.go_to(Motion::Over, "after loop");
    program.go_to(back(Travel::End), "after call");
    assert!(!program.timeline().unwrap().is_in_past);

    program.go(back(Travel::Into));
    program.go_to(back(Travel::Into), "after recursion");
    assert_eq!((program.value("n"), program.depth()), ("3".into(), 2));
    program.go(back(Travel::Into));
    assert_eq!((program.value("n"), program.depth()), ("2".into(), 3));
    program.go_to(back(Travel::Out(program.handle(1))), "call");
    assert_eq!(
        code(program.travel(program.pid, Travel::Out(program.handle(0)))),
        ErrorCode::InvalidArgument
    );
    assert_eq!(program.go_to(back(Travel::Continue), "first"), StopReason::HistoryStart);
    assert_eq!(program.go_to(back(Travel::Over), "first"), StopReason::HistoryStart);
}

pub fn breakpoints_and_watchpoints_work_backwards(setup: Setup) {
    let Some(mut program) = with_timeline(setup) else { return };
    assert_eq!(program.run_to_exit(), 12);
    let body = program.break_at("body", |spec| spec.condition = Some("n % 2 == 1".into()));
    for n in ["1", "3"] {
        assert_eq!(
            program.go_to(back(Travel::Continue), "body"),
            StopReason::Breakpoint { breakpoints: vec![body.id] }
        );
        assert_eq!(program.value("n"), n);
    }
    program.remove_breakpoint(body.id).unwrap();
    let watch = program
        .add_breakpoint(
            BreakpointSpec::watching("total", DataAccess::Change),
            Some(program.handle(0)),
        )
        .unwrap();
    for (old, new) in [("5", "6"), ("3", "5")] {
        let StopReason::Watchpoint { watchpoints } = program.go_to(back(Travel::Continue), "store")
        else {
            panic!()
        };
        assert_eq!(
            (&*watchpoints[0].old, &*watchpoints[0].new, program.value("total")),
            (old, new, old.into())
        );
    }
    program.remove_breakpoint(watch.id).unwrap();
    assert_eq!(program.run_to_exit(), 12);
    assert_eq!(program.transcript(), "done\n");
}

pub fn an_edit_in_the_past_starts_a_new_future(setup: Setup) {
    let Some(mut program) = with_timeline(setup) else { return };
    assert_eq!(program.run_to_exit(), 12);
    program.set_bookmark(program.pid, "over").unwrap();
    if !has_machine(&program) {
        program.go(back(Travel::Into));
    }
    let write = Travel::Write {
        frame: program.handle(0),
        expression: "total".into(),
        format: Format::Natural,
    };
    assert!(
        matches!(program.go_to(back(write), "store"), StopReason::Write { write } if write.new == "6")
    );
    assert!(program.write_memory(program.pid, 0xFFFF, &[1, 2]).is_err());
    assert!(program.timeline().unwrap().is_in_past);

    let stored = if has_machine(&program) { "r0" } else { "more" };
    program.assign(program.handle(0), stored, "100", Format::Natural).unwrap();
    let timeline = program.timeline().unwrap();
    assert!(
        !timeline.is_in_past && timeline.end == timeline.position && timeline.bookmarks.is_empty()
    );
    assert_eq!(program.run_to_exit(), 106);
    assert!(program.events.iter().any(
        |event| matches!(event, EventKind::Notice { message } if message.contains("new future"))
    ));
    assert_eq!(program.transcript(), "done\ndone\n");
}

pub fn a_value_has_a_history(setup: Setup) {
    let Some(mut program) = with_timeline(setup) else { return };
    if !has_machine(&program) {
        let history =
            program.value_history(program.handle(0), "total", Format::Natural, 1, |_| GoOn(()));
        return assert_eq!(
            [code(history), code(program.recording(|_| GoOn(())))],
            [ErrorCode::Unsupported; 2]
        );
    }
    program.run_to_exit();
    let history = |limit| {
        program
            .value_history(program.handle(0), "total", Format::Natural, limit, |_| GoOn(()))
            .unwrap()
    };
    let values = |history: &ValueHistory| {
        Vec::from_iter(history.changes.iter().map(|change| change.value.clone())).join(" ")
    };
    let (all, last) = (history(3), history(1));
    assert_eq!((&*all.initial, &*values(&all), all.has_more), ("0", "3 5 6", false));
    assert_eq!((&*last.initial, &*values(&last), last.has_more), ("5", "6", true));
    assert_eq!(all.changes[1].by.as_ref().unwrap().line, Some(program.line("store")));
    assert_eq!(
        program.go(back(Travel::Position(all.changes[1].position))).reason,
        StopReason::Arrived
    );
    assert_eq!(program.value("total"), "5");
    assert!(program.recording(|_| GoOn(())).unwrap().starts_with(b"HSXR"));
}

pub fn a_profile_knows_what_ran(setup: Setup) {
    let start = |program: &Debuggee| program.start_profile(program.pid, true);
    let Some(mut program) = with_part(setup, Capability::Profiler, start) else { return };
    start(&program).unwrap();
    program.break_at("after call", |_| {});
    program.go_to(Motion::Continue, "after call");
    let profile = program.profile(program.pid, false, |_| GoOn(())).unwrap();
    let [file] = &profile.files[..] else { panic!("{profile:?}") };
    let hits = |marker| {
        file.lines.iter().find(|line| line.line == program.line(marker)).map(|line| line.hits)
    };
    assert_eq!(["second", "store", "body", "no code"].map(hits), [Some(1), Some(3), Some(4), None]);
    assert_eq!(file.lines.iter().rfind(|line| line.hits == 0).is_some(), profile.has_coverage);
}
