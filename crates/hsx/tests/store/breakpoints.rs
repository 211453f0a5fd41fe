//! Breakpoints and watches come back by source position, for those who ask.

use std::path::Path;
use std::process::Command;

use hsxdbg::*;
use serde_json::Value;

use crate::GAUGE;
use crate::support::shorthand::{Shorthand, at_function};
use crate::support::{Execd, HSX};

/// Two more lines and instructions before `double`.
fn edited() -> String {
    GAUGE.replace("main:\n", "main:\n    LDI R8, 1\n    LDI R9, 2\n")
}

fn at_line(line: u32) -> BreakpointSpec {
    BreakpointSpec::at(Location::Line { file: "gauge.mvasm".into(), line })
}

fn hsx(home: &Path, arguments: &[&str]) -> String {
    let output =
        Command::new(HSX).args(arguments).current_dir(home).env("HSX_HOME", home).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The result of the last command.
fn debug(home: &Path, arguments: &[&str], commands: &[&str]) -> Value {
    let commands = commands.iter().flat_map(|line| ["-c", line]);
    let all = Vec::from_iter(["dbg", "--json"].iter().chain(arguments).copied().chain(commands));
    serde_json::from_str::<Value>(hsx(home, &all).lines().last().unwrap()).unwrap()["result"].take()
}

fn remembering(execd: &Execd, program: &str) -> (Client, Pid) {
    let client = Client::connect(execd.options().only_attached_tasks()).unwrap();
    client.remember().unwrap();
    let pid = client.load(&execd.path(program)).unwrap().pid;
    (client, pid)
}

fn lines(client: &Client) -> Vec<Option<u32>> {
    let all = client.breakpoints().unwrap();
    all.iter().map(|breakpoint| breakpoint.places.first().and_then(|place| place.line)).collect()
}

#[test]
fn a_launched_program_gets_them_back_after_a_rebuild() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let build = |source: &str| {
        std::fs::write(home.join("gauge.mvasm"), source).unwrap();
        hsx(home, &["asm", "gauge.mvasm", "-o", "gauge.hxe"]);
    };
    let again = |commands: &[&str]| debug(home, &["--remember", "gauge.hxe"], commands);
    build(GAUGE);
    again(&[
        "break gauge.mvasm:8 if r0 != 0",
        "break double",
        "watch doubled",
        "tbreak main",
        "delete 2",
        "alias go continue",
    ]);

    build(&edited());
    assert_eq!(again(&["breaks"])["breakpoints"].as_array().unwrap().len(), 2);
    assert_eq!(again(&["go"])["line"], 10);
    assert_eq!(again(&["go", "go"])["reason"], "watchpoint");
    assert_eq!(
        debug(home, &["gauge.hxe"], &["break main", "delete", "continue"])["reason"],
        "exited"
    );
    assert_eq!(again(&["disable 1", "go"])["reason"], "watchpoint");
    assert_eq!(again(&["go"])["reason"], "watchpoint");
}

#[test]
fn a_script_neither_reads_nor_makes_a_store() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("gauge.mvasm"), GAUGE).unwrap();
    debug(home.path(), &["gauge.mvasm"], &["break double"]);
    assert_eq!(std::fs::read_dir(home.path()).unwrap().count(), 1);
}

#[test]
fn an_executive_gives_them_back_after_a_crash_and_an_edit() {
    let execd = Execd::start();
    execd.write("gauge.mvasm", GAUGE);
    let (client, _) = remembering(&execd, "gauge.mvasm");
    // The address is that of line 9, and the last line is the second `RET`.
    for spec in
        [at_line(8), BreakpointSpec::at(Location::Address(20)), at_line(12), at_function("double")]
    {
        client.add_breakpoint(spec, None).unwrap();
    }
    assert_eq!(lines(&client), [8, 9, 12, 6].map(Some));

    execd.write("gauge.mvasm", edited());
    let execd = execd.crash();
    let (client, pid) = remembering(&execd, "gauge.mvasm");
    assert_eq!(lines(&client), [10, 11, 14, 8].map(Some));
    assert_eq!(client.run(pid, Motion::Continue).place.line, Some(8));
}

#[test]
fn other_clients_and_other_programs_start_clean() {
    let execd = Execd::start();
    let [path, _] = ["gauge.mvasm", "copy.mvasm"].map(|name| execd.write(name, GAUGE));
    let (client, pid) = remembering(&execd, "gauge.mvasm");
    client.add_breakpoint(at_function("double"), None).unwrap();
    client.terminate(pid).unwrap();
    drop(client);

    let (client, pid) = remembering(&execd, "copy.mvasm");
    assert_eq!(lines(&client), []);
    client.terminate(pid).unwrap();
    let plain = execd.client();
    let pid = plain.ask(v1::Load { path, symbols: None }).image.pid;
    assert_eq!(plain.ask(v1::ListBreakpoints { pid }).breakpoints, [0; 0]);
    plain.ask(v1::SetBreakpoint { pid, addr: 4 });
    plain.terminate(pid).unwrap();
    assert_eq!(lines(&remembering(&execd, "gauge.mvasm").0), [Some(6)]);
}

#[test]
fn the_debugger_shares_them_between_a_launch_and_an_executive() {
    let execd = Execd::start();
    let (home, port) = (execd.home.path(), execd.port.to_string());
    execd.write("gauge.mvasm", GAUGE);
    debug(home, &["--remember", "gauge.mvasm"], &["break gauge.mvasm:10"]);
    let remote = |flags: &[&str]| {
        debug(home, &[&["--port", &port], flags].concat(), &["load gauge.mvasm", "continue"])
    };
    assert_eq!(remote(&[])["reason"], "exited");
    execd.client().terminate(1).unwrap();
    assert_eq!(remote(&["--remember"])["line"], 10);
}

#[test]
fn one_whose_code_has_gone_waits_for_it() {
    let execd = Execd::start();
    let reload = |source: &str| {
        execd.write("gauge.mvasm", source);
        let client = execd.client();
        client.tasks().unwrap().iter().for_each(|task| client.terminate(task.pid).unwrap());
        remembering(&execd, "gauge.mvasm").0
    };
    reload(GAUGE).add_breakpoint(at_function("double"), None).unwrap();
    assert_eq!(lines(&reload("main: RET")), [None]);
    assert_eq!(lines(&reload(GAUGE)), [Some(6)]);
}

#[test]
fn a_build_keeps_its_symbols_when_their_file_has_gone() {
    let execd = Execd::start();
    execd.write("gauge.mvasm", GAUGE);
    hsx(execd.home.path(), &["asm", "gauge.mvasm", "-o", "gauge.hxe"]);
    remembering(&execd, "gauge.hxe");

    std::fs::remove_file(execd.path("gauge.sym")).unwrap();
    let execd = execd.crash();
    let (client, pid) = remembering(&execd, "gauge.hxe");
    client.add_breakpoint(at_line(8), None).unwrap();
    assert_eq!(client.run(pid, Motion::Continue).place.to_string(), "double at gauge.mvasm:8");
}
