//! Debuggers whose executive or VM is killed under them.

use super::program;
use crate::harness::{Debugger, Folder};
use crate::pty::Terminal;
use crate::support::bench::Bench;
use crate::support::lua::TOKEN;
use crate::support::{ReservedPort, Signal, eventually, signal};

fn bench_with(name: &str) -> Bench {
    Bench::with(&format!("vm.programs = [{:?}]", program(name))).started()
}

fn attached(bench: &Bench) -> Debugger {
    let mut debugger =
        Debugger::start(Folder::with(&[]), &["--port", &bench.exec_port.number().to_string()]);
    debugger.ok("attach 1");
    debugger
}

fn kill(bench: &Bench, component: &str) {
    let pid = bench.pid(component);
    signal(pid, Signal::KILL);
    bench.await_successor(component, pid);
}

fn await_running(bench: &Bench) {
    let client = bench.client();
    eventually(|| (client.tasks().unwrap()[0].steps > Some(1000)).then_some(()));
}

#[test]
fn the_prompt_does_not_notice_a_killed_executive_and_takes_its_task_back_from_a_new_vm() {
    let bench = bench_with("sums");
    let mut debugger = attached(&bench);
    debugger.ok("break sum if r1 == 2");
    debugger.ok("break again");
    debugger.ok("continue");
    kill(&bench, "exec");
    debugger.ok("continue");
    assert_eq!(debugger.print("i"), "2");

    kill(&bench, "vm");
    debugger.ok("continue");
    assert_eq!(debugger.print("i"), "3");
    kill(&bench, "vm");
    assert_eq!(debugger.ok("status")["status"], "connected");
    debugger.ok("until sums.mvasm:21");
    assert_eq!(debugger.column("info breakpoints", "breakpoints", "condition"), "r1 == 2 null");
}

#[test]
fn a_continue_that_is_waiting_goes_on_in_the_new_vm() {
    let bench = Bench::with("vm.programs = ['app.mvasm']");
    bench.write("app.mvasm", "main:\n    JMP main\ngoal:\n    RET\n");
    bench.ok("start");
    let mut debugger = attached(&bench);
    debugger.ok("break goal");
    debugger.begin("continue");
    await_running(&bench);
    kill(&bench, "exec");
    bench.write("app.mvasm", "main:\n    JMP goal\ngoal:\n    RET\n");
    kill(&bench, "vm");
    let stop = debugger.reply()["result"].take();
    assert_eq!((&stop["reason"], &stop["line"]), (&"breakpoint".into(), &4.into()), "{stop}");
}

#[test]
fn a_debugger_outlasts_a_bench_that_is_stopped_for_a_while() {
    let (bench, folder) = (bench_with("sums"), Folder::with(&[]));
    let port = bench.exec_port.number().to_string();
    let mut terminal = Terminal::open(&folder, &["dbg", "--no-store", "--port", &port], "1");
    terminal.press("", "hsxdbg>");
    terminal.press_and_find("attach 1\r", "<first>");
    terminal.press_and_find("break sum\r", "Breakpoint 1");
    terminal.press("", "hsxdbg>");
    bench.ok("stop");
    terminal.press_and_find("bt\r", "cannot reach an executive");
    terminal.press("", "hsxdbg>");
    bench.ok("start");
    terminal.press_and_find("continue\r", "<body>");
    assert!(
        terminal.text().contains("Attached to task 1 again, with 1 breakpoint."),
        "{}",
        terminal.text()
    );
}

#[test]
fn the_full_screen_takes_its_task_back_too() {
    let (bench, folder) = (bench_with("sums"), Folder::with(&[]));
    let port = bench.exec_port.number().to_string();
    let mut terminal = Terminal::start(
        &folder,
        &[crate::harness::HSX, "tui", "--no-store", "--port", &port, "--pid", "1"],
        (120, 40),
        "1",
    );
    terminal.press_and_find("", "▶ 11");
    terminal.press_and_find(":break again\r", "Breakpoint 1");
    terminal.press_and_find("c", "●▶ 15");
    kill(&bench, "vm");
    terminal.press_and_find("", "▶ 11");
    terminal.press_and_find("c", "●▶ 15");
}

#[test]
fn a_lua_host_that_is_started_again_gets_its_breakpoints_back() {
    let port = ReservedPort::new();
    let start_host = || {
        let (lua, (alive, death)) = (mlua::Lua::new(), std::sync::mpsc::channel::<()>());
        let host = hsx_mlua::Debugger::builder().token(TOKEN).listen(port.number()).unwrap();
        host.add(&lua, "game").unwrap();
        let frame =
            lua.load("local lives = 3\nreturn lives").set_name("@game").into_function().unwrap();
        std::thread::spawn(move || {
            while death.try_recv() == Err(std::sync::mpsc::TryRecvError::Empty) {
                frame.call::<()>(()).unwrap();
            }
            drop(lua)
        });
        (host, alive)
    };
    let (first, folder) = (start_host(), Folder::with(&[("token", TOKEN)]));
    let mut debugger =
        Debugger::start(folder, &["--port", &port.number().to_string(), "--token-file", "token"]);
    debugger.ok("break game:2");
    assert_eq!(debugger.ok("continue")["reason"], "breakpoint");
    drop(first);
    let _second = start_host();
    assert_eq!(debugger.ok("continue")["reason"], "breakpoint");
}
