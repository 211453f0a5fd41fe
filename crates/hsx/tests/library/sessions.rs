//! Negotiation, locks, observers and keepalives.

use std::time::Duration;

use hsxdbg::*;

use crate::network::Proxy;
use crate::support::shorthand::{Shorthand, assert_fails, at_function, next};
use crate::support::{Execd, PATIENCE, eventually, image};

#[test]
fn every_addition_is_granted() {
    let execd = Execd::start();
    let client = Client::connect(execd.options().name("bench rig")).unwrap();
    let remote = client.remote().unwrap();
    let session = remote.session();
    assert!(
        wire::feature::ADDITIONS.iter().all(|name| session.features.contains(&name.to_string()))
    );
    assert_eq!((session.client.as_str(), remote.missing()), ("bench rig", Vec::new()));

    let without_store = Execd::with(&["--no-store"]);
    let client = without_store.client();
    assert_eq!(
        client.remote().unwrap().missing(),
        ["a store for breakpoints, settings and traces"]
    );
    assert_fails(client.remember(), ErrorCode::StoreFailed, "without a store");
}

#[test]
fn a_lock_conflict_names_the_holder() {
    let execd = Execd::start();
    let (owner, other) =
        (Client::connect(execd.options().name("bench rig")).unwrap(), execd.client());
    let pid = owner.load(&image("spin")).unwrap().pid;
    assert_fails(other.attach(pid), ErrorCode::Locked, "bench rig");
    assert_fails(other.write_memory(pid, 0x5000, &[1]), ErrorCode::Locked, "task 1 is locked by");
    assert_fails(other.attach(9), ErrorCode::UnknownPid, "9");

    drop(owner);
    other.attach(pid).unwrap();
    assert_eq!(other.ask(v1::ListSessions {}).sessions.len(), 1);
}

#[test]
fn an_observer_sees_the_owners_stops_and_changes_nothing() {
    let execd = Execd::start();
    let owner = execd.client();
    let observer = Client::connect(execd.options().observer(true).only_attached_tasks()).unwrap();
    let pid = owner.load(&image("counter")).unwrap().pid;
    observer.attach(pid).unwrap();
    owner.add_breakpoint(at_function("bump"), None).unwrap();
    let stop = owner.run(pid, Motion::Continue);
    assert_eq!(observer.wait_for_stop(drop).unwrap(), stop);

    let frame = observer.frame(pid, 0).unwrap().handle;
    assert_eq!(observer.evaluate(frame, "r1", Format::Natural).unwrap().value, "3");
    for outcome in [
        observer.resume(pid, Motion::Continue),
        observer.assign(frame, "r1", "4", Format::Natural).map(drop),
        observer.add_breakpoint(at_function("main"), None).map(drop),
        observer.remote().unwrap().request(v1::StopClock {}).map(drop),
    ] {
        assert_fails(outcome, ErrorCode::ReadOnly, "observer");
    }
}

#[test]
fn two_sessions_debug_the_same_program_apart() {
    let execd = Execd::start();
    let debug = |hits: u64| {
        let client = Client::connect(execd.options().only_attached_tasks()).unwrap();
        let (pid, mut spec) = (client.load(&image("counter")).unwrap().pid, at_function("bump"));
        spec.hit_filter = Some(HitFilter::Only(hits));
        client.add_breakpoint(spec, None).unwrap();
        assert_eq!(client.run(pid, Motion::Continue).pid, pid);
        assert_eq!(client.breakpoints().unwrap().len(), 1);
        let total = client.evaluate(client.frame(pid, 0).unwrap().handle, "total", Format::Natural);
        assert_eq!(client.run(pid, Motion::Continue).reason, StopReason::Exited { exit_code: 15 });
        total.unwrap().value
    };
    let totals = std::thread::scope(|scope| {
        [2, 5].map(|hits| scope.spawn(move || debug(hits))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(totals, ["3", "12"]);
}

#[test]
fn keepalives_hold_a_session_that_would_expire() {
    let execd = Execd::start();
    let brief = execd.options().heartbeat(Duration::from_secs(5));
    let (kept, watcher) = (Client::connect(brief.clone()).unwrap(), execd.client());
    let closings = watcher.subscribe(Filter::new([EventType::SessionClosed])).unwrap();
    let silent = Client::connect(brief.name("silent").keepalive(None)).unwrap();
    let pids = [&kept, &silent].map(|client| client.load(&image("spin")).unwrap().pid);

    let EventKind::SessionClosed(end) = next(&closings).kind else { panic!() };
    assert_eq!((end.client.as_str(), end.reason.as_str()), ("silent", "expired"));
    assert_eq!(kept.ask(v1::CurrentSession {}).session.pid_locks, pids[..1]);
    watcher.attach(pids[1]).unwrap();
}

#[test]
fn keepalives_follow_the_given_period() {
    let execd = Execd::start();
    let proxy = Proxy::to(&execd);
    let options =
        proxy.options.clone().heartbeat(5 * PATIENCE).keepalive(Some(Duration::from_millis(10)));
    let _client = Client::connect(options).unwrap();
    eventually(|| (proxy.count("session.keepalive") >= 3).then_some(()));
}

#[test]
fn a_session_that_was_ended_is_renewed_without_its_locks() {
    let execd = Execd::start();
    let (client, other) = (execd.client(), execd.client());
    let pid = client.load(&image("spin")).unwrap().pid;
    let ended = client.remote().unwrap().session().id;
    other.ask(v1::TerminateSession { target: ended.clone() });

    assert_fails(client.write_memory(pid, 0x5000, &[1]), ErrorCode::SessionRequired, "not done");
    assert_eq!(client.read_memory(pid, 0x5000, 1).unwrap(), [0]);
    let session = client.remote().unwrap().session();
    assert!(session.id != ended && session.attached.is_empty(), "{session:?}");
    assert_eq!([&client, &other].map(|it| it.remote().unwrap().renewals()), [1, 0]);

    let mut events = std::iter::repeat_with(|| client.next_event(PATIENCE).map(Option::unwrap));
    assert!(events.any(|event| event.unwrap().is_gap()));
    assert_fails(
        events.next().unwrap(),
        ErrorCode::SessionRequired,
        "no longer attached to task 1",
    );
}
