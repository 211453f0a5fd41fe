//! Starting and stopping.

use std::net::TcpListener;

use hsxdbg::v1;
use serde_json::json;

use super::{Follower, program};
use crate::harness::column;
use crate::support::bench::Bench;
use crate::support::shorthand::Shorthand;
use crate::support::{HSX, Signal, eventually, is_alive, signal};

/// A VM that ignores SIGTERM, and has a child that does too.
fn stubborn() -> String {
    let script = r#"trap "" TERM; sleep 1000 & echo $! > helper.pid; "$0" vm "$@"; wait"#;
    format!("vm.command = ['sh', '-c', '{script}', '{HSX}']\ntimeouts.stop = '200ms'")
}

fn steps(done: &serde_json::Value) -> (String, String) {
    (column(&done["steps"], "component"), column(&done["steps"], "outcome"))
}

#[test]
fn components_start_in_order_and_stop_in_reverse_and_the_supervisor_with_them() {
    let bench = Bench::with("");
    assert_eq!(bench.ok("status")["health"], "stopped");
    assert_eq!(steps(&bench.ok("start exec")), ("vm exec".into(), "started started".into()));
    assert_eq!(bench.client().ask(v1::Ping {}).reply, "pong");
    let pids = ["vm", "exec", "supervisor"].map(|name| bench.pid(name));
    assert!(bench.text("status").contains(&format!("vm:     running (pid {})", pids[0])));
    assert_eq!(steps(&bench.ok("start ALL")).1, "already running already running");

    assert_eq!(bench.text("stop"), "exec: stopped\nvm: stopped\n");
    assert_eq!(pids.map(is_alive)[..2], [false; 2]);
    eventually(|| (!is_alive(pids[2])).then_some(()));
    assert_eq!(bench.text("stop"), "No supervisor is running.\n");
}

#[test]
fn tasks_outlive_the_executives_restart_and_the_executive_the_vms() {
    let bench = Bench::with(&format!("vm.programs = [{:?}]", program("spin"))).started();
    bench.write("My App.mvasm", "main:\n    RET\n");
    let loaded = bench.command("load").arg("my app.mvasm").output().unwrap();
    assert!(
        String::from_utf8_lossy(&loaded.stdout)
            .starts_with(r#"{"version":1,"status":"ok","image":{"pid":2,"#),
        "{loaded:?}"
    );
    assert!(bench.text("stack 2").contains("main      My App.mvasm:2"));
    assert_eq!(bench.ok("stack 1 1")["stack"]["frames"][0]["func_name"], "main");
    let (vm, count) = (bench.pid("vm"), || bench.client().tasks().unwrap().len());

    bench.ok("restart exec");
    assert_eq!((bench.pid("vm"), count()), (vm, 2));
    let exec = bench.pid("exec");
    bench.ok("restart vm");
    assert_eq!((bench.pid("exec"), count()), (exec, 1));
    bench.ok("stop vm");
    bench.fails("stack 1", "is not running; 'start' starts it");
    bench.fails("load nothing", "there is no file nothing");
}

#[test]
fn a_port_in_use_is_named_and_nothing_is_left_running() {
    let (bench, taken) = (Bench::with(""), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port();
    bench.fails(
        &format!("start --exec-port {port}"),
        &format!("exec cannot start: port {port} is in use"),
    );
    assert_eq!(bench.ok("status")["supervisor_pid"], json!(null));
    TcpListener::bind(("127.0.0.1", bench.vm_port.number())).unwrap();
}

#[test]
fn a_child_that_never_listens_is_killed_and_one_that_fails_is_quoted() {
    let bench = Bench::with(
        "vm.command = ['sh', '-c', 'echo $$ > mute.pid; exec sleep 1000']\ntimeouts.start = '2s'",
    );
    bench.fails(
        "start",
        "vm was killed, as it had not answered within 2s of its start: it does not listen on",
    );
    assert!(!is_alive(bench.read("mute.pid").trim().parse().unwrap()));

    bench.write("broken.mvasm", "FLY R1\n");
    bench.configure("vm.programs = ['broken.mvasm']");
    bench.fails("start", "vm exited with code 1 before it answered");
    bench.fails("start", "broken.mvasm:1");
    bench.configure("exec.command = ['/no/such/program']");
    bench.fails("start", "exec cannot start: /no/such/program: No such file");
}

#[test]
fn stopping_asks_first_and_then_kills_the_whole_group() {
    let bench = Bench::with(&stubborn()).started();
    let pids = [bench.pid("vm"), bench.read("helper.pid").trim().parse().unwrap()];
    assert_eq!(bench.text("stop vm"), "vm: killed, as it did not end when asked\n");
    eventually(|| (pids.map(is_alive) == [false; 2]).then_some(()));

    // A frozen one is woken to hear it.
    bench.ok("stop");
    bench.configure("");
    bench.ok("start");
    signal(bench.pid("vm"), Signal::STOP);
    assert_eq!(bench.text("stop vm"), "vm: stopped\n");
    assert!(bench.log("vm").ends_with("shutting down\n"));
}

#[test]
fn a_killed_supervisor_leaves_no_orphan_and_the_next_starts_at_once() {
    let bench = Bench::with(&stubborn()).started();
    let pids =
        [bench.pid("vm"), bench.pid("exec"), bench.read("helper.pid").trim().parse().unwrap()];
    signal(pids[1], Signal::STOP);
    signal(bench.pid("supervisor"), Signal::KILL);
    assert_eq!(steps(&bench.ok("start")).1, "started started");
    eventually(|| (pids.map(is_alive) == [false; 3]).then_some(()));
}

#[test]
fn a_frozen_supervisor_is_stopped_by_force() {
    let bench = Bench::with("").started();
    let pids = ["vm", "exec", "supervisor"].map(|name| bench.pid(name));
    signal(pids[2], Signal::STOP);
    bench.ok("stop");
    eventually(|| (pids.map(is_alive) == [false; 3]).then_some(()));
}

#[test]
fn commands_that_race_share_one_supervisor() {
    let bench = Bench::with("");
    let outcomes = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| bench.ok("start"))).map(|thread| thread.join().unwrap())
    });
    assert!(outcomes.iter().all(|done| done["supervisor_pid"] == outcomes[0]["supervisor_pid"]));
    assert_eq!(outcomes.iter().filter(|done| steps(done).1 == "started started").count(), 1);
}

#[test]
fn in_the_foreground_it_starts_all_and_stops_it_at_sigterm() {
    let bench = Bench::with("");
    let mut supervisor = Follower::of(&mut bench.command("supervise"));
    supervisor.sees(&["exec: started"]);
    let second = bench.command("supervise").output().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("is running already"), "{second:?}");
    bench.ok("stop");
    bench.ok("start");
    let pids = ["vm", "exec"].map(|name| bench.pid(name));
    signal(supervisor.child.id(), Signal::TERM);
    assert!(supervisor.child.wait().unwrap().success());
    assert_eq!(pids.map(is_alive), [false; 2]);
}

#[test]
fn only_its_user_can_command_a_supervisor() {
    use std::io::{Read, Write};
    use std::os::unix::fs::PermissionsExt;

    let bench = Bench::with("").started();
    let file = format!("supervisors/{}.json", bench.exec_port.number());
    assert_eq!(std::fs::metadata(bench.path(&file)).unwrap().permissions().mode() & 0o077, 0);
    let port = serde_json::from_str::<serde_json::Value>(&bench.read(&file)).unwrap()["port"]
        .as_u64()
        .unwrap();
    let (mut socket, mut reply) =
        (std::net::TcpStream::connect(("127.0.0.1", port as u16)).unwrap(), String::new());
    writeln!(
        socket,
        "{}",
        json!({"token": "", "cmd": "change", "verb": "stop", "components": ["vm"]})
            .to_string()
            .as_str()
    )
    .unwrap();
    socket.read_to_string(&mut reply).unwrap();
    assert!(reply.contains("unauthorized") && bench.of("vm")["state"] == "running", "{reply}");
}
