//! Timeouts, ids, states and reconnection.

use std::io::Write;
use std::net::TcpListener;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use hsxdbg::ConnectionState::*;
use hsxdbg::*;

use crate::network::{Mishap, Proxy};
use crate::support::schema::{assert_valid, definition_of};
use crate::support::shorthand::{Shorthand, assert_fails, at_function};
use crate::support::{Execd, PATIENCE, ReservedPort, image};

const MS: Duration = Duration::from_millis(1);

#[test]
fn a_missing_executive_is_named() {
    let port = ReservedPort::new();
    let outcome = Client::connect(Options::new("127.0.0.1", port.number())).map(drop);
    let complaint = format!("127.0.0.1:{}: nothing listens there", port.number());
    assert_fails(outcome, ErrorCode::Disconnected, &complaint);
}

#[test]
fn another_kind_of_server_is_told_from_an_executive() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let options = Options::new("127.0.0.1", listener.local_addr().unwrap().port());
    assert_fails(
        Client::connect(options.clone().timeout(20 * MS)).map(drop),
        ErrorCode::Timeout,
        "20ms",
    );

    let server = std::thread::spawn(move || {
        let mut second = listener.incoming().nth(1).unwrap().unwrap();
        second.write_all(b"SSH-2.0\r\n").map(|()| second)
    });
    let outcome = Client::connect(options.timeout(PATIENCE)).map(drop);
    assert_fails(outcome, ErrorCode::Disconnected, "not that of an executive");
    server.join().unwrap().unwrap();
}

#[test]
fn a_reply_that_never_comes_is_a_timeout_and_the_next_request_works() {
    let execd = Execd::start();
    let proxy = Proxy::to(&execd);
    let client = Client::connect(proxy.options.clone().timeout(2000 * MS)).unwrap();
    let pid = client.start("spin");
    proxy.plan("debug.memory.write", Mishap::NeverArrives);
    assert_fails(
        client.write_memory(pid, 0x5000, &[7]),
        ErrorCode::Timeout,
        "has not answered in 2s",
    );
    assert_eq!(client.read_memory(pid, 0x5000, 1).unwrap(), [7]);
    assert_eq!(proxy.count("debug.memory.write"), 1);
}

#[test]
fn a_change_is_never_sent_twice() {
    let execd = Execd::start();
    let proxy = Proxy::to(&execd);
    let client = Client::connect(proxy.options.clone()).unwrap();
    let pid = client.load(&image("spin")).unwrap().pid;
    proxy.plan("step", Mishap::ConnectionBreaks);
    let step = v1::Step { pid: Some(pid), steps: Some(5), source_only: None };
    assert_fails(client.remote().unwrap().request(step), ErrorCode::Uncertain, "may or may not");
    proxy.plan("debug.breakpoint.add", Mishap::ConnectionBreaks);
    assert_fails(
        client.add_breakpoint(at_function("main"), None),
        ErrorCode::Uncertain,
        "debug.breakpoint.add",
    );

    assert_eq!((client.task(pid).steps, client.breakpoints().unwrap().len()), (Some(5), 1));
    assert_eq!((proxy.count("step"), proxy.count("debug.breakpoint.add")), (1, 1));
}

#[test]
fn a_read_is_asked_again_in_the_same_session() {
    let execd = Execd::start();
    let (proxy, (tell, states)) = (Proxy::to(&execd), mpsc::channel());
    let options = proxy.options.clone().on_state(move |state| _ = tell.send(state.clone()));
    let client = Client::connect(options).unwrap();
    let pid = client.load(&image("spin")).unwrap().pid;
    proxy.plan("debug.memory.read", Mishap::ConnectionBreaks);
    assert_eq!(client.read_memory(pid, 0x4004, 1).unwrap(), [7]);
    assert_eq!((proxy.count("debug.memory.read"), proxy.count("session.open")), (2, 1));
    assert_eq!(client.ask(v1::CurrentSession {}).session.pid_locks, [pid]);

    client.remote().unwrap().close();
    let at_once = Reconnecting { attempt: 1, delay: Duration::ZERO };
    assert_eq!(Vec::from_iter(states.try_iter()), [Connected, at_once, Connected, Closed]);
    assert_fails(client.tasks(), ErrorCode::Disconnected, "closed");
}

#[test]
fn delays_double_until_the_attempts_run_out() {
    let (port, (tell, states)) = (ReservedPort::new(), mpsc::channel());
    let execd = Execd::at(&port);
    let options = execd.options().reconnect(4, 2 * MS, 10 * MS).keepalive(None);
    let client =
        Client::connect(options.on_state(move |state| _ = tell.send(state.clone()))).unwrap();
    drop(execd);
    assert_fails(client.tasks(), ErrorCode::Disconnected, "nothing listens there");

    let in_ms = |state| match state {
        Reconnecting { attempt, delay } => {
            format!("{attempt}:{}", delay.as_secs_f64().mul_add(1e3, 0.5) as u32)
        }
        other => format!("{other:?}"),
    };
    let seen = Vec::from_iter(states.try_iter().map(in_ms)).join(" ");
    assert_eq!(seen, "Connected 1:0 2:2 3:4 4:8 5:10 Disconnected");

    let _execd = Execd::at(&port);
    assert_eq!(client.tasks().unwrap(), []);
    assert_eq!(client.remote().unwrap().state(), Connected);
}

#[test]
fn closing_ends_the_wait_for_another_attempt() {
    let (port, (tell, states)) = (ReservedPort::new(), mpsc::channel());
    let execd = Execd::at(&port);
    let options = execd.options().reconnect(1, 100 * PATIENCE, 100 * PATIENCE);
    let client =
        Client::connect(options.on_state(move |state| _ = tell.send(state.clone()))).unwrap();
    drop(execd);
    let (asker, (answer, outcome)) = (client.clone(), mpsc::channel());
    std::thread::spawn(move || answer.send(asker.tasks()));
    states.iter().find(|state| matches!(state, Reconnecting { attempt: 2, .. }));
    client.remote().unwrap().close();
    assert_fails(outcome.recv_timeout(PATIENCE).unwrap(), ErrorCode::Disconnected, "cannot reach");
}

#[test]
fn a_read_outlasts_a_restart_of_the_executive() {
    let port = ReservedPort::new();
    let execd = Arc::new(Mutex::new(Some(Execd::at(&port))));
    let (options, slot) = (execd.lock().unwrap().as_ref().unwrap().options(), execd.clone());
    let options = options.reconnect(9, MS, MS).on_state(move |state| {
        if matches!(state, Reconnecting { attempt: 3, .. }) {
            *slot.lock().unwrap() = Some(Execd::at(&port));
        }
    });
    let client = Client::connect(options).unwrap();
    client.load(&image("spin")).unwrap();
    execd.lock().unwrap().take();

    assert_eq!(client.tasks().unwrap(), []);
    assert_eq!(client.remote().unwrap().session().attached, [0; 0]);
}

#[test]
fn threads_that_share_a_client_get_their_own_replies() {
    let execd = Execd::start();
    let client = execd.client();
    let pid = client.start("spin");
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let (client, address) = (client.clone(), 0x5000 + 2 * u32::from(thread));
            scope.spawn(move || {
                for round in 0..50 {
                    client.write_memory(pid, address, &[thread, round]).unwrap();
                    assert_eq!(client.read_memory(pid, address, 2).unwrap(), [thread, round]);
                }
            });
        }
    });
}

#[test]
fn requests_have_ids_of_their_own_and_fit_the_schema() {
    let execd = Execd::start();
    let proxy = Proxy::to(&execd);
    let client = Client::connect(proxy.options.clone().lossless().only_attached_tasks()).unwrap();
    let pid = client.load(&image("counter")).unwrap().pid;
    client.subscribe(Filter::new([EventType::TraceStep])).unwrap();
    client.trace(pid);
    client.add_breakpoint(at_function("bump"), None).unwrap();
    client.run(pid, Motion::Continue);
    let frame = client.frame(pid, 0).unwrap().handle;
    client.assign(frame, "total", "5", Format::Hex).unwrap();
    client
        .add_breakpoint(BreakpointSpec::watching("total", DataAccess::Write), Some(frame))
        .unwrap();
    client.run(pid, Motion::Out(frame));
    client.remote().unwrap().detach(None).unwrap();
    drop(client);

    let requests = proxy.requests();
    for request in &requests {
        assert_valid(&format!("request.{}", definition_of(request)), request);
    }
    let ids = Vec::from_iter(requests[1..].iter().map(|request| request["id"].as_u64().unwrap()));
    assert!(ids.len() > 9 && ids.is_sorted_by(|a, b| a < b), "{ids:?}");
}
