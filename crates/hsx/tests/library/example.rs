//! The crate's example does what its comment says.

use std::process::Command;

use crate::support::{Execd, example, repository};

#[test]
fn follow_shows_each_call() {
    follow(Execd::start());
    follow(Execd::with(&["--version-1-only"]));
}

fn follow(execd: Execd) {
    let mut follow = Command::new(example("follow"));
    follow.args(["examples/mailbox/sensor.mvasm", "wait", &execd.port.to_string()]);
    let output = follow.current_dir(repository()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    let calls = printed.matches("in wait at sensor.mvasm:38, from main at sensor.mvasm:18\n");
    assert!(calls.count() == 7 && printed.ends_with("Exited { exit_code: 0 }\n"), "{output:?}");
    assert_eq!(execd.client().tasks().unwrap(), []);
}
