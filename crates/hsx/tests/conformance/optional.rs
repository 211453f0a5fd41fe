//! The optional parts. A target either proves one here, or refuses it with the proper code.

use hsxdbg::Motion::*;
use hsxdbg::*;

use crate::debuggee::{Debuggee, code};
use crate::manual::PROVEN;
use crate::setups::Setup;

/// The program, if its target has the part. Otherwise `probe` has to be refused.
pub fn with_part<T: std::fmt::Debug>(
    setup: Setup,
    part: Capability,
    probe: impl Fn(&Debuggee) -> Result<T>,
) -> Option<Debuggee> {
    let program = setup.launch("sums");
    if program.capabilities().unwrap().contains(&part) {
        return Some(program);
    }
    assert_eq!(code(probe(&program)), ErrorCode::Unsupported);
    None
}

pub fn only_proven_capabilities_are_advertised(setup: Setup) {
    let advertised = setup.launch("sums").capabilities().unwrap();
    assert!(
        advertised.iter().all(|capability| PROVEN.iter().any(|(proven, _)| proven == capability)),
        "{advertised:?}"
    );
}

pub fn the_machine_part_works_or_is_refused(setup: Setup) {
    let Some(mut program) =
        with_part(setup, Capability::Machine, |program| program.regions(program.pid))
    else {
        return;
    };
    let pid = program.pid;
    let pc = |program: &Debuggee| {
        program
            .registers(program.handle(0))
            .unwrap()
            .into_iter()
            .find(|r| r.name == "pc")
            .unwrap()
            .value
    };
    let code_here = program.disassemble(pid, pc(&program).unwrap(), 0, 2).unwrap();
    assert!(program.set_trace(pid, None).unwrap().enabled);
    program.go(Motion::Instruction);
    let traced = program.trace_records(pid, None).unwrap().records;
    assert_eq!(
        Vec::from_iter(traced.iter().map(|record| Some(record.pc))),
        [code_here[0].place.address]
    );
    assert_eq!(pc(&program), code_here[1].place.address);
    assert_eq!(program.disassemble(pid, pc(&program).unwrap(), 1, 2).unwrap(), code_here);

    let total =
        program.evaluate(program.handle(0), "total", Format::Natural).unwrap().address.unwrap();
    assert!(
        program
            .regions(pid)
            .unwrap()
            .iter()
            .any(|region| (region.start..region.end).contains(&total))
    );
    program.write_memory(pid, total, &[100]).unwrap();
    assert_eq!(program.read_memory(pid, total, 2).unwrap(), [100, 0]);
    assert_eq!(program.examine(pid, total, 1, 1, Format::Hex).unwrap()[0].value, "0x64");
    assert_eq!(program.run_to_exit(), 112);
}

pub fn the_watches_part_works_or_is_refused(setup: Setup) {
    let watch = |program: &Debuggee, on, action| {
        let mut spec = BreakpointSpec::watching("total", on);
        spec.action = action;
        program.add_breakpoint(spec, Some(program.handle(0)))
    };
    let Some(mut program) = with_part(setup, Capability::Watches, |program| {
        watch(program, DataAccess::Write, Action::Stop)
    }) else {
        return;
    };
    program.go_to(Over, "second");
    watch(&program, DataAccess::Change, Action::Report).unwrap();
    let has_memory = program.capabilities().unwrap().contains(&Capability::Machine);
    for (on, marker, new) in [
        (DataAccess::Write, "store", "3"),
        (DataAccess::Read, "loop", "3"),
        (DataAccess::ReadOrWrite, "store", "5"),
    ] {
        // Only an access to memory can be seen, if it changes nothing.
        if on != DataAccess::Write && !has_memory {
            assert_eq!(code(watch(&program, on, Action::Stop)), ErrorCode::Unsupported);
            continue;
        }
        let id = watch(&program, on, Action::Stop).unwrap().id;
        let StopReason::Watchpoint { watchpoints } = program.go(Continue).reason else {
            panic!("{on:?} did not stop")
        };
        assert_eq!(
            (watchpoints[0].by.as_ref().unwrap().line, watchpoints[0].new.as_str()),
            (Some(program.line(marker)), new)
        );
        program.remove_breakpoint(id).unwrap();
    }
    program.run_to_exit();
    let changes = program.events.iter().filter_map(|event| {
        if let EventKind::Watch(seen) = event {
            Some(format!("{}>{}", seen.old, seen.new))
        } else {
            None
        }
    });
    assert_eq!(changes.collect::<Vec<_>>(), ["0>3", "3>5", "5>6"]);
}

pub fn the_executive_part_works_or_is_refused(setup: Setup) {
    let Some(program) = with_part(setup, Capability::Executive, |program| program.mailboxes())
    else {
        return;
    };
    program.send(program.pid, "app:news", b"\xffhi").unwrap();
    let mailbox = program.mailboxes().unwrap().pop().unwrap();
    assert_eq!(
        (mailbox.target.as_str(), &mailbox.messages[0].data[..]),
        ("app:news", &b"\xffhi"[..])
    );
    assert_eq!(program.schedule(program.pid, Some(3), None).unwrap().priority, Some(3));

    let oid = program.values().unwrap()[0].entry.oid;
    program.set_value(oid, 0.1).unwrap();
    assert_eq!(program.values().unwrap()[0].value, "0.1");
    assert_eq!(
        program.call_command(program.commands().unwrap()[0].entry.oid).unwrap().result,
        Some(0)
    );
    assert_eq!(code(program.call_command(0xFFFF)), ErrorCode::NotFound);
}

pub fn the_loader_part_works_or_is_refused(setup: Setup) {
    let Some(mut program) = with_part(setup, Capability::Loader, |program| program.restart())
    else {
        return;
    };
    // In Python it does not exist yet.
    let total = |program: &Debuggee| {
        program.look(program.handle(0), "total", Format::Natural).map(|it| it.value)
    };
    let at_first = total(&program);
    program.break_at("after loop", |_| {});
    program.go(Continue);
    let stale = program.handle(0);
    assert_eq!(code(program.load("no such program")), ErrorCode::LoadFailed);
    assert_eq!(code(program.load_symbols(program.pid, "no such symbols")), ErrorCode::LoadFailed);

    program.restart().unwrap();
    assert_eq!((program.stop().reason, total(&program)), (StopReason::Entry, at_first));
    assert_eq!(code(program.scopes(stale)), ErrorCode::StaleHandle);
    program.go_to(Continue, "after loop");
    assert_eq!(program.breakpoints().unwrap()[0].hits, 1);
}

pub fn the_errors_part_works_or_is_refused(setup: Setup) {
    let catch = |program: &Debuggee, caught| {
        program.add_breakpoint(BreakpointSpec::new(Trigger::Errors { caught }), None)
    };
    if with_part(setup, Capability::Errors, |program| catch(program, true)).is_none() {
        return;
    }
    for (caught, stops) in [(true, &["caught", "uncaught"][..]), (false, &["uncaught"])] {
        let mut program = setup.launch("catcher");
        catch(&program, caught).unwrap();
        for marker in stops {
            let expected = StopReason::Fault {
                fault: format!("{marker}_error"),
                message: setup.unless_python("planned", "Exception: planned").into(),
            };
            assert_eq!(program.go_to(Continue, marker), expected);
        }
        assert_eq!(
            (program.run_to_exit(), program.breakpoints().unwrap()[0].hits),
            (1, stops.len() as u64)
        );
    }
}

pub fn the_input_part_works_or_is_refused(setup: Setup) {
    if with_part(setup, Capability::Input, |program| program.input(program.pid, b"")).is_none() {
        return;
    }
    let mut program = setup.launch("echo");
    program.input(program.pid, b"early\nla").unwrap();
    program.resume(program.pid, Continue).unwrap();
    while program.event() != EventKind::InputWanted {}
    assert_eq!(program.transcript(), "ylrae\n");
    program.input(program.pid, b"te").unwrap();
    program.close_input(program.pid).unwrap();
    assert_eq!(
        (program.stop().reason, program.transcript().as_str()),
        (StopReason::Exited { exit_code: 0 }, "ylrae\netal\n")
    );
}

pub fn the_node_part_works_or_is_refused(setup: Setup) {
    let Some(mut program) =
        with_part(setup, Capability::Node, |program| program.remote()?.request(v1::ClockStatus {}))
    else {
        return;
    };
    let (pid, remote) = (program.pid, program.remote().unwrap().clone());
    let other = remote
        .request(v1::Load { path: setup.program("spin").to_string_lossy().into(), symbols: None })
        .unwrap()
        .image
        .pid;
    let steps = |pid| remote.request(v1::DumpRegisters { pid }).unwrap().registers.steps;
    remote.request(v1::SetTrace { pid, mode: Some(true) }).unwrap();
    program.go_to(Over, "second");
    assert_eq!(
        (
            remote.request(v1::TraceRecords { pid, limit: None }).unwrap().trace.count as u64,
            steps(other)
        ),
        (steps(pid), 0)
    );

    program.break_at("call", |_| {});
    program.go_to(Continue, "call");
    let (stopped_at, others_then) = (steps(pid), steps(other));
    crate::support::eventually(|| (steps(other) > others_then).then_some(()));
    assert_eq!(steps(pid), stopped_at);
}
