//! What every target does: break, step, inspect, pause and terminate.

use hsxdbg::Motion::*;
use hsxdbg::*;

use crate::debuggee::{Debuggee, code};
use crate::setups::{Setup, Subject};
use crate::support::repository;

const STEP: StopReason = StopReason::Step { returned: None };

fn sums(setup: Setup) -> Debuggee {
    setup.launch("sums")
}

/// The value of `expression` at each stop, up to the exit.
fn at_each_stop(program: &mut Debuggee, expression: &str) -> Vec<String> {
    std::iter::from_fn(|| match program.go(Continue).reason {
        StopReason::Exited { .. } => None,
        _ => Some(program.value(expression)),
    })
    .collect()
}

pub fn a_program_starts_stopped_and_runs_to_its_exit(setup: Setup) {
    let mut program = sums(setup);
    assert_eq!(program.tasks().unwrap()[0].place.line, Some(program.line("first")));
    assert_eq!((program.run_to_exit(), program.transcript().as_str()), (12, "done\n"));
    assert_eq!(program.tasks().unwrap()[0].state, TaskState::Returned { exit_code: 12 });
    assert_eq!(code(program.resume(program.pid, Continue)), ErrorCode::Ended);
}

pub fn a_line_breakpoint_stops_once_per_pass(setup: Setup) {
    let mut program = sums(setup);
    let [first, in_loop] = ["first", "loop"].map(|marker| program.break_at(marker, |_| {}).id);
    assert_eq!(
        program.go_to(Continue, "first"),
        StopReason::Breakpoint { breakpoints: vec![first] }
    );
    assert_eq!(at_each_stop(&mut program, "i"), ["3", "2", "1"]);
    let listed: Vec<_> = program
        .breakpoints()
        .unwrap()
        .iter()
        .map(|breakpoint| (breakpoint.id, breakpoint.hits))
        .collect();
    assert_eq!(listed, [(first, 1), (in_loop, 3)]);
}

pub fn a_breakpoint_moves_to_the_next_line_with_code(setup: Setup) {
    let mut program = sums(setup);
    assert_eq!(
        program.break_at("no code", |_| {}).places[0].line,
        Some(program.line("after loop"))
    );
    program.go_to(Continue, "after loop");
}

pub fn a_function_breakpoint_sees_its_parameters(setup: Setup) {
    let mut program = sums(setup);
    let breakpoint =
        program.add_breakpoint(BreakpointSpec::at(Location::Symbol("sum".into())), None).unwrap();
    assert_eq!(breakpoint.places[0].line, Some(program.line("body")));
    assert_eq!(at_each_stop(&mut program, "n"), ["3", "2", "1", "0"]);
}

pub fn conditions_and_hit_filters_choose_the_pass(setup: Setup) {
    let cases: [(Option<&str>, Option<HitFilter>, &[&str]); 5] = [
        (Some("n == 2"), None, &["2"]),
        (None, Some(HitFilter::From(3)), &["1", "0"]),
        (None, Some(HitFilter::Only(3)), &["1"]),
        (None, Some(HitFilter::Every(2)), &["2", "0"]),
        (Some("n < 3"), Some(HitFilter::Only(2)), &["1"]),
    ];
    for (condition, hit_filter, expected) in cases {
        let mut program = sums(setup);
        program.break_at("body", |spec| {
            (spec.condition, spec.hit_filter) = (condition.map(String::from), hit_filter)
        });
        assert_eq!(at_each_stop(&mut program, "n"), expected);
    }
}

pub fn temporary_and_disabled_breakpoints_let_later_passes_go(setup: Setup) {
    let mut program = sums(setup);
    program.break_at("loop", |spec| spec.temporary = true);
    let mut switched = program.break_at("body", |spec| spec.enabled = false);
    let removed = program.break_at("after call", |_| {});
    program.break_at("recursion", |spec| spec.temporary = true);
    program.go_to(Continue, "loop");
    program.go_to(Continue, "recursion");

    program.remove_breakpoint(removed.id).unwrap();
    switched.spec.enabled = true;
    program.change_breakpoint(switched.id, switched.spec).unwrap();
    assert_eq!(at_each_stop(&mut program, "n"), ["2", "1", "0"]);
    assert_eq!(program.breakpoints().unwrap().len(), 1);
}

pub fn log_messages_keep_their_order_with_output(setup: Setup) {
    let mut program = sums(setup);
    program.break_at("loop", |spec| spec.action = Action::Log("{i}+{total} ".into()));
    program.run_to_exit();
    assert_eq!(program.transcript(), "3+0 2+3 1+5 done\n");
}

pub fn a_refused_breakpoint_changes_nothing(setup: Setup) {
    let mut program = sums(setup);
    let mut kept = program.break_at("body", |spec| spec.condition = Some("n == 1".into()));
    kept.spec.condition = Some("n == ".into());
    assert_eq!(code(program.add_breakpoint(kept.spec.clone(), None)), ErrorCode::BadExpression);
    assert_eq!(code(program.change_breakpoint(kept.id, kept.spec)), ErrorCode::BadExpression);
    assert_eq!(code(program.remove_breakpoint(kept.id + 1)), ErrorCode::NotFound);
    assert_eq!(at_each_stop(&mut program, "n"), ["1"]);
}

pub fn steps_go_into_over_and_out(setup: Setup) {
    let mut program = sums(setup);
    assert_eq!(program.go_to(Over, "second"), STEP);
    program.break_at("call", |_| {});
    program.go_to(Continue, "call");
    assert_eq!(program.go_to(Into, "body"), STEP);
    assert_eq!(
        program.go_to(Out(program.handle(0)), setup.unless_python("after call", "call")),
        StopReason::Step { returned: Some("6".into()) }
    );
}

pub fn steps_stay_in_their_frame_through_recursion(setup: Setup) {
    let mut program = sums(setup);
    program.break_at("recursion", |spec| {
        (spec.condition, spec.temporary) = (Some("n == 2".into()), true)
    });
    program.go_to(Continue, "recursion");
    program.go_to(Over, "after recursion");
    assert_eq!((program.value("n"), program.depth()), ("2".into(), 3));
    program.go(Over);
    program.go_to(Over, "after recursion");
    assert_eq!((program.value("n"), program.depth()), ("3".into(), 2));

    let mut program = sums(setup);
    program.break_at("body", |spec| spec.condition = Some("n == 0".into()));
    program.go_to(Continue, "body");
    program.go_to(Out(program.handle(2)), setup.unless_python("after recursion", "recursion"));
    assert_eq!(program.value("n"), "3");
}

pub fn a_breakpoint_ends_a_step(setup: Setup) {
    let mut program = sums(setup);
    program.break_at("call", |_| {});
    let inner = program.break_at("body", |spec| spec.temporary = true);
    program.go_to(Continue, "call");
    assert_eq!(program.go_to(Over, "body"), StopReason::Breakpoint { breakpoints: vec![inner.id] });
    // Nothing is left of the step that was cut short.
    assert_eq!(program.run_to_exit(), 12);
}

pub fn until_leaves_a_loop(setup: Setup) {
    let mut program = sums(setup);
    program.go_to(
        Until {
            frame: program.handle(0),
            location: program.location("loop end"),
            in_callees: false,
        },
        "loop end",
    );
    program.go_to(Onward, setup.unless_python("after loop", "loop exit"));
    program.go_to(
        Until {
            frame: program.handle(0),
            location: program.location("recursion"),
            in_callees: true,
        },
        "recursion",
    );
    let location = program.location("after recursion");
    program
        .go_to(Until { frame: program.handle(0), location, in_callees: false }, "after recursion");
    assert_eq!(program.value("n"), "3");
}

pub fn each_frame_has_its_own_locals(setup: Setup) {
    let mut program = sums(setup);
    program.break_at("body", |spec| spec.condition = Some("n == 1".into()));
    program.go(Continue);
    let trace = program.backtrace(program.pid, Page::ALL).unwrap();
    let places: Vec<_> = trace
        .frames
        .iter()
        .map(|frame| (frame.place.function.as_deref().unwrap(), frame.place.line.unwrap()))
        .collect();
    let [body, recursion, call] = ["body", "recursion", "call"].map(|marker| program.line(marker));
    assert_eq!(
        places,
        [("sum", body), ("sum", recursion), ("sum", recursion), (setup.main(), call)]
    );

    for (frame, expected) in trace.frames.iter().zip(["1", "2", "3"]) {
        let locals = program.scopes(frame.handle).unwrap().remove(0);
        let n = program
            .variables(locals.children.unwrap().handle, Page::ALL, Format::Natural)
            .unwrap()
            .remove(0);
        assert_eq!(
            (locals.name.as_str(), n.name.as_str(), n.value.as_str()),
            ("Locals", "n", expected)
        );
    }
    assert_eq!(
        program.backtrace(program.pid, Page { start: 3, count: 9 }).unwrap().frames,
        trace.frames[3..]
    );
    assert_eq!(
        code(program.evaluate(trace.frames[3].handle, "n +", Format::Natural)),
        ErrorCode::BadExpression
    );
}

pub fn children_come_in_pages(setup: Setup) {
    let mut program = sums(setup);
    program.break_at("call", |_| {});
    program.go(Continue);
    let children =
        program.evaluate(program.handle(0), "table", Format::Natural).unwrap().children.unwrap();
    let page = |start, count| -> Vec<String> {
        let variables =
            program.variables(children.handle, Page { start, count }, Format::Natural).unwrap();
        variables.into_iter().map(|variable| variable.value).collect()
    };
    assert_eq!(
        (children.count, page(1, 2), page(3, usize::MAX), page(usize::MAX, 1)),
        (4, vec!["20".into(), "30".into()], vec!["40".into()], vec![])
    );
}

pub fn an_assignment_changes_the_outcome(setup: Setup) {
    let mut program = sums(setup);
    program
        .break_at("body", |spec| (spec.condition, spec.temporary) = (Some("n == 2".into()), true));
    program.go(Continue);
    assert_eq!(
        program.assign(program.handle(0), "total", "total + 94", Format::Natural).unwrap().value,
        "100"
    );
    program.assign(program.handle(1), "n", "1003", Format::Natural).unwrap();
    // A process keeps only the low byte.
    assert_eq!(
        program.run_to_exit(),
        if setup.subject == Subject::Python { 1106 % 256 } else { 1106 }
    );
}

pub fn handles_expire_and_are_never_reused(setup: Setup) {
    let mut program = sums(setup);
    let frame = program.handle(0);
    let scope = program.scopes(frame).unwrap()[0].children.unwrap().handle;
    program.go(Over);
    let fresh =
        [program.handle(0), program.scopes(program.handle(0)).unwrap()[0].children.unwrap().handle];
    assert!(!fresh.contains(&frame) && !fresh.contains(&scope));
    assert_eq!(code(program.evaluate(frame, "1", Format::Natural)), ErrorCode::StaleHandle);
    assert_eq!(code(program.variables(scope, Page::ALL, Format::Natural)), ErrorCode::StaleHandle);
    assert_eq!(code(program.resume(program.pid, Out(frame))), ErrorCode::StaleHandle);
    assert_eq!(code(program.frame(program.pid + 1, 0)), ErrorCode::UnknownPid);
}

pub fn source_and_symbols_are_served(setup: Setup) {
    let program = sums(setup);
    let page = Page { start: program.line("loop") as usize - 1, count: 1 };
    assert!(
        program.source(program.pid, &program.file(), page).unwrap().lines[0].contains("<loop>")
    );
    let symbols = program.symbols(program.pid, "sum").unwrap();
    assert!(
        symbols
            .iter()
            .any(|symbol| (symbol.name.as_str(), symbol.kind) == ("sum", SymbolKind::Function))
    );
    assert!(
        program.locate(program.pid, Location::Symbol("sum".into())).unwrap()[0].line
            < Some(program.line("body"))
    );
    // Only the program's own files, and a script's possible modules, can be read through the debugger.
    let other =
        if matches!(setup.subject, Subject::LuaScript | Subject::RecordedLua | Subject::Python) {
            repository().join("README.md")
        } else {
            setup.program("spin")
        };
    let other = other.to_string_lossy();
    assert_eq!(code(program.source(program.pid, &other, page)), ErrorCode::NotFound);
}

pub fn a_failure_keeps_its_frames(setup: Setup) {
    let mut program = setup.launch("crash");
    // A host may well handle the error, so there it stops only on request.
    if setup.subject == Subject::EmbeddedLua {
        program
            .add_breakpoint(BreakpointSpec::new(Trigger::Errors { caught: false }), None)
            .unwrap();
    }
    assert!(matches!(program.go_to(Continue, "failure"), StopReason::Fault { .. }));
    assert_eq!(program.frame(program.pid, 1).unwrap().place.line, Some(program.line("call")));
}

pub fn a_pause_gives_exactly_one_stop(setup: Setup) {
    let mut program = setup.launch("spin");
    program.pause(program.pid).unwrap();
    program.resume(program.pid, Continue).unwrap();
    assert_eq!(code(program.frame(program.pid, 0)), ErrorCode::Running);
    assert_eq!(code(program.resume(program.pid, Continue)), ErrorCode::Running);
    while !matches!(program.event(), EventKind::Stdout { .. }) {}
    program.pause(program.pid).unwrap();
    program.pause(program.pid).unwrap();
    assert_eq!(program.stop().reason, StopReason::Pause);

    // A pause that races a breakpoint loses or wins, and either way there is one stop.
    program.break_at("loop", |_| {});
    for _ in 0..200 {
        program.resume(program.pid, Continue).unwrap();
        program.pause(program.pid).unwrap();
        assert!(matches!(program.stop().reason, StopReason::Pause | StopReason::Breakpoint { .. }));
    }
}

pub fn an_unread_client_slows_the_program_and_loses_nothing(setup: Setup) {
    let mut program = setup.launch("spin");
    program.break_at("loop", |spec| spec.action = Action::Log("tock ".into()));
    program.resume(program.pid, Continue).unwrap();
    let hits = |program: &Debuggee| program.breakpoints().unwrap()[0].hits;
    // The target gets a turn between two requests, unless it is held.
    let held_at = std::iter::repeat_with(|| (hits(&program), hits(&program)))
        .find(|(a, b)| a == b)
        .unwrap()
        .0;
    assert!(held_at < 10_000, "{held_at}");

    while program.events.len() < 4 * held_at as usize {
        program.event();
    }
    program.pause(program.pid).unwrap();
    program.stop();
    let expected = "tock tick\n".repeat(hits(&program) as usize);
    assert!(
        expected.starts_with(&program.transcript())
            && expected.len() - program.transcript().len() <= "tick\n".len()
    );
}

pub fn termination_ends_the_resume(setup: Setup) {
    let mut program = setup.launch("spin");
    program.resume(program.pid, Continue).unwrap();
    program.terminate(program.pid).unwrap();
    assert_eq!(program.stop().reason, StopReason::Terminated);
    assert!(matches!(program.events.last(), Some(EventKind::TaskEnded { exit_code: None, .. })));
    assert_eq!(program.tasks().unwrap(), []);
}

pub fn a_cache_follows_steps_and_writes(setup: Setup) {
    let mut program = sums(setup);
    let (pid, mut cache) = (program.pid, Cache::new(&program).unwrap());
    program.break_at("body", |_| {});
    for depth in [2, 3] {
        program.go(Continue);
        for _ in 0..2 {
            assert_eq!(cache.backtrace(pid).unwrap(), program.backtrace(pid, Page::ALL).unwrap());
        }
        assert_eq!(cache.backtrace(pid).unwrap().total, depth);
    }
    assert_eq!((cache.stats().misses, cache.stats().hits), (2, 4));
}
