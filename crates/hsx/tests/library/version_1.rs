//! Against an executive that grants no additions.

use hsxdbg::*;

use crate::network::Proxy;
use crate::support::shorthand::{Shorthand, assert_fails, at_function, next};
use crate::support::{Execd, image};

fn old_executive() -> Execd {
    Execd::with(&["--version-1-only"])
}

#[test]
fn breakpoints_registers_memory_and_stacks_work() {
    let execd = old_executive();
    let client = execd.client();
    let pid = client.load(&image("counter")).unwrap().pid;
    let by_name = client.add_breakpoint(at_function("bump"), None).unwrap().id;
    let by_address =
        client.add_breakpoint(BreakpointSpec::at(Location::Address(24)), None).unwrap().id;
    let hit = |id| StopReason::Breakpoint { breakpoints: vec![id] };
    let reasons = [(); 3].map(|()| client.run(pid, Motion::Continue).reason);
    assert_eq!(reasons, [hit(by_name), hit(by_address), hit(by_name)]);

    let stop = client.run(pid, Motion::Instruction);
    assert_eq!((stop.reason, stop.place.address), (StopReason::Step { returned: None }, Some(44)));
    client.run(pid, Motion::Instruction);
    let frames = client.backtrace(pid, Page::ALL).unwrap().frames;
    let places = Vec::from_iter(frames.iter().map(|frame| frame.place.to_string()));
    assert_eq!(places, ["bump at counter.mvasm:19", "main at counter.mvasm:11"]);
    assert_eq!(client.registers(frames[0].handle).unwrap()[8].value, Some(4));
    assert_eq!(client.disassemble(pid, 48, 1, 2).unwrap()[0].place.address, Some(44));
    assert_eq!(client.read_memory(pid, 0x4000, 4).unwrap(), [3, 0, 0, 0]);

    let cells = |width, format| {
        Vec::from_iter(
            client
                .examine(pid, 0x4004, 2, width, format)
                .unwrap()
                .into_iter()
                .map(|cell| cell.value),
        )
    };
    assert_eq!(
        [cells(2, Format::Hex), cells(1, Format::Signed)],
        [["0x3344", "0x1122"], ["68", "51"]]
    );

    client.write_memory(pid, 0x4000, &[100]).unwrap();
    [by_name, by_address].into_iter().for_each(|id| client.remove_breakpoint(id).unwrap());
    assert_eq!(client.run(pid, Motion::Continue).reason, StopReason::Exited { exit_code: 112 });
    assert_fails(client.registers(frames[0].handle), ErrorCode::StaleHandle, "current stop");
}

#[test]
fn what_is_missing_is_named() {
    let execd = old_executive();
    let client = execd.client();
    let pid = client.load(&image("counter")).unwrap().pid;
    let missing = client.remote().unwrap().missing();
    assert!(missing.len() == 4 && missing[0].contains("line breakpoints"), "{missing:?}");

    let line = BreakpointSpec::at(Location::Line { file: "counter.mvasm".into(), line: 10 });
    let frame = client.frame(pid, 0).unwrap().handle;
    for (outcome, what) in [
        (client.add_breakpoint(line, None).map(drop), "breakpoints by line"),
        (client.resume(pid, Motion::Over), "steps by line"),
        (client.evaluate(frame, "total", Format::Natural).map(drop), "expressions"),
        (client.remember().map(drop), "a store"),
    ] {
        assert_fails(outcome, ErrorCode::Unsupported, what);
    }
}

#[test]
fn locks_and_observers_hold() {
    let execd = old_executive();
    let (owner, other) =
        (Client::connect(execd.options().name("bench rig")).unwrap(), execd.client());
    let observer = Client::connect(execd.options().observer(true)).unwrap();
    let [pid, free] = ["spin"; 2].map(|program| owner.start(program));
    owner.attach(pid).unwrap();
    owner.add_breakpoint(at_function("main"), None).unwrap();
    assert_fails(other.attach(pid), ErrorCode::Locked, "bench rig");
    assert_fails(observer.write_memory(free, 0x5000, &[1]), ErrorCode::ReadOnly, "observer");

    drop(owner);
    assert!(!other.task(pid).is_stopped && other.breakpoints().unwrap().is_empty());
    other.attach(pid).unwrap();
}

#[test]
fn events_resume_and_the_cache_asks_each_time() {
    let execd = old_executive();
    let (proxy, other) = (Proxy::to(&execd), execd.client());
    let client = Client::connect(proxy.options.clone()).unwrap();
    let (output, mut cache) =
        (client.subscribe(Filter::new([EventType::Stdout])).unwrap(), Cache::new(&client).unwrap());
    let pid = other.start("echo");
    proxy.cut();
    other.step(pid, 4);
    assert_eq!(next(&output).kind, EventKind::Stdout { text: "ready\n".into() });

    for byte in [1, 2] {
        other.write_memory(pid, 0x5000, &[byte]).unwrap();
        assert_eq!(cache.read_memory(pid, 0x5000, 1).unwrap(), [byte]);
    }
    assert_eq!(cache.stats().hits, 0);
}
