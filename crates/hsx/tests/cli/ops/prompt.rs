//! `manager> `, at a terminal and through a pipe.

use std::io::Write;

use super::Follower;
use crate::harness::Folder;
use crate::pty::Terminal;
use crate::support::bench::Bench;
use crate::support::{HSX, Signal, eventually, is_alive, signal};

const PROMPT: &str = "manager>";

fn prompt_of(bench: &Bench, folder: &Folder) -> Terminal {
    let home = format!("HSX_HOME={}", bench.path("").display());
    let words =
        ["env", "DISPLAY=", "WAYLAND_DISPLAY=", "HSX_SHELL_TERMINAL=", &home, HSX, "manager"];
    let mut terminal = Terminal::start(folder, &words, (120, 100), "1");
    terminal.press("", PROMPT);
    terminal
}

#[test]
fn alerts_come_while_it_waits_and_leaving_stops_all() {
    let (bench, folder) = (Bench::with(""), Folder::with(&[]));
    let mut terminal = prompt_of(&bench, &folder);
    terminal.press("star\t e\t\r", &format!("port {})\n{PROMPT}", bench.exec_port.number()));
    terminal.press("stat", "manager> stat");
    signal(bench.pid("exec"), Signal::KILL);
    terminal.press_and_find("", "] exec: was killed by signal 9; restart 1 of 5 in 100ms");
    terminal.press_and_find("", "] exec: restarted (pid");
    terminal.press_and_find("us\r", "1 restart  healthy");
    terminal.press("", PROMPT);

    // Without a display, the shell takes this terminal.
    terminal.press("console\r", "hsx>");
    terminal.press("quit\r", PROMPT);
    terminal.press_and_find("logs exec -f\r", "connected to the VM");
    terminal.press("\x03", PROMPT);
    let pids = ["vm", "exec", "supervisor"].map(|name| bench.pid(name));
    terminal.send("\x04");
    assert!(terminal.child.wait().unwrap().success());
    assert_eq!(pids.map(is_alive), [false; 3]);
}

#[test]
fn a_killed_prompt_leaves_nothing_and_one_that_came_later_leaves_all() {
    let bench = Bench::with("");
    let mut prompt = Follower::of(&mut bench.command("--json"));
    write!(prompt.child.stdin.as_ref().unwrap(), "stak 1\nstart now\nSTART\n").unwrap();
    prompt.sees(&["unknown command 'stak'; did you mean 'stack'?"]);
    prompt.sees(&["invalid value 'now'"]);
    prompt.sees(&[r#""health":"healthy""#]);
    let pids = ["vm", "exec", "supervisor"].map(|name| bench.pid(name));
    drop(prompt);
    eventually(|| (pids.map(is_alive) == [false; 3]).then_some(()));

    bench.ok("start");
    let mut later = Follower::of(&mut bench.command(""));
    write!(later.child.stdin.as_ref().unwrap(), "status\nexit\n").unwrap();
    later.sees(&["exec:", "running"]);
    assert!(later.child.wait().unwrap().success());
    assert_eq!(bench.ok("status")["health"], "healthy");
}

#[test]
fn the_shell_gets_a_terminal_that_is_stopped_with_the_rest() {
    let bench = Bench::with("");
    bench.write("terminal.sh", r#"{ echo ps; exec sleep 1000; } | "$@""#);
    let opened = bench
        .command("shell")
        .env("HSX_SHELL_TERMINAL", format!("sh '{}'", bench.path("terminal.sh").display()))
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&opened.stdout).contains("shell: started (pid"), "{opened:?}");
    eventually(|| bench.log("shell").contains("No tasks").then_some(()));
    let pid = bench.pid("shell");
    assert_eq!(bench.text("stop"), "shell: stopped\nexec: stopped\nvm: stopped\n");
    assert!(!is_alive(pid));
}
