//! Where it refuses to listen, and how many clients it takes.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::{Execd, HSX, eventually};

/// What it says when it refuses to start with these flags.
fn refusal(flags: &[&str]) -> String {
    let home = tempfile::tempdir().unwrap();
    let mut command = Command::new(HSX);
    command.arg("execd").args(flags).env("HSX_HOME", home.path());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let greeting = BufReader::new(child.stdout.take().unwrap()).lines().next();
    if greeting.is_some() {
        child.kill().unwrap();
    }
    let output = child.wait_with_output().unwrap();
    assert!(greeting.is_none() && !output.status.success(), "it started: {greeting:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn it_refuses_to_listen_beyond_loopback() {
    let why = refusal(&["--listen", "0", "--listen-host", "0.0.0.0"]);
    assert!(why.contains("0.0.0.0") && why.contains("loopback"), "{why}");
}

#[test]
fn a_port_in_use_is_named_with_the_way_out() {
    let first = Execd::start();
    let port = first.port.to_string();
    let why = refusal(&["--listen", &port]);
    assert!([&port, "in use", "--listen"].iter().all(|part| why.contains(part)), "{why}");
}

#[test]
fn there_are_at_most_4096_sessions() {
    let execd = Execd::start();
    let (mut first, mut wire) = (execd.session(json!({"heartbeat_s": 300})), execd.wire());
    let open = json!({"cmd": "session.open", "heartbeat_s": 300});
    for _ in 0..4095 / 65 {
        wire.send_raw(vec![open.to_string(); 65].join("\n"));
        assert!((0..65).all(|_| wire.reply()["status"] == "ok"));
    }
    let why = wire.error(open.clone());
    assert!(why.replace(',', "").contains("4096"), "{why}");
    first.ok(json!({"cmd": "session.close"}));
    wire.ok(open);
}

#[test]
fn there_are_at_most_1000_connections() {
    // It needs nearly all of the usual 1,024 descriptors, so it runs in a process of its own.
    const ALONE: &str = "HSX_TEST_ALONE";
    if std::env::var_os(ALONE).is_none() {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "limits::there_are_at_most_1000_connections"]).env(ALONE, "1");
        let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
        return assert!(report.contains("ok. 1 passed"), "{report}");
    }
    let execd = Execd::start();
    let mut crowd: Vec<_> = (0..1000).map(|_| execd.wire()).collect();
    crowd[999].ok(json!({"cmd": "ping"}));
    let mut excess = execd.wire();
    let reply = excess.reply();
    assert!(reply["error"].as_str().unwrap().contains("1000"), "{reply}");
    assert!(excess.is_closed());
    crowd[0].ok(json!({"cmd": "ping"}));

    crowd.pop();
    eventually(|| {
        let mut wire = execd.wire();
        wire.send(json!({"cmd": "ping"}));
        wire.unchecked_line().filter(|reply| reply["reply"] == "pong")
    });
}
