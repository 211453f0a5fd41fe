//! The prompts of the shell and of a connected debugger, in a pseudo-terminal.

use crate::pty::Terminal;
use crate::site::Site;
use crate::support::eventually;

#[test]
fn the_shell_completes_commands_keywords_names_and_paths() {
    let site = Site::with(&["motor"]);
    site.folder.write("old traces/first.json", "[]");
    let mut terminal = site.terminal("shell");
    terminal.press("val.g\t mo\tr\t\r", "motor:rpm = 12.5\nhsx>");
    terminal.press("cmd.c\t re\t", "hsx> cmd.call reset");
    terminal.press("\x15load runoff.h\t --sy\t", "hsx> load runoff.hxe --symbols");
    terminal.press("\x15trace 1 im\t old\t\t\r", "Task 1's buffer holds 0.\nhsx>");
}

#[test]
fn the_shells_history_outlives_it() {
    let site = Site::with(&[]);
    let mut first = site.terminal("shell");
    first.press("kill 77\r", "unknown pid 77\nhsx>");
    first.press("\x04", "hsx>");
    assert!(first.child.wait().unwrap().success());
    site.terminal("shell").press("\x1b[A", "hsx> kill 77");
}

#[test]
fn ctrl_c_ends_listening_and_spares_the_shell() {
    let site = Site::with(&["noisy.mvasm"]);
    let mut terminal = site.terminal("shell");
    terminal.press("listen 1\r", "Listening; Ctrl+C stops.");
    let mut observer =
        Terminal::open(&site.folder, &["shell", "--port", &site.port, "--observer", "listen"], "");
    observer.press("", "Listening; Ctrl+C stops.");
    site.shell("step 3");
    terminal.press("", "\\x1b]0;owned\\x07!");
    assert!(!terminal.has_written("\x1b]0;"));
    observer.press("", "[1] \\x1b]0;owned\\x07!");
    observer.press("\x03", "");
    assert!(observer.child.wait().unwrap().success());

    terminal.press("\x03", "\nhsx>");
    terminal.press("events --follow -p 1\r", "Following events; Ctrl+C stops.");
    site.shell("pause 1");
    terminal.press_and_find("", "new_state=paused");
    terminal.press("\x03", "\nhsx>");
    terminal.press("ping\r", "pong\nhsx>");
    assert_eq!(site.json("session list")["sessions"].as_array().unwrap().len(), 2);
}

#[test]
fn ctrl_c_ends_a_long_step() {
    let site = Site::with(&["spin"]);
    let mut terminal = site.terminal("shell");
    terminal.press("step 1000000000000\r", "");
    eventually(|| (site.json("ps")["tasks"]["tasks"][0]["accounted_steps"] != 0).then_some(()));
    terminal.press_and_find("\x03", "\nRan ");
    terminal.press("", "\nhsx>");
    terminal.press("ping\r", "pong\nhsx>");
}

#[test]
fn the_shell_finds_a_new_executive_on_its_port() {
    let mut site = Site::with(&["spin"]);
    let mut terminal = site.terminal("shell");
    site.replace_executive();
    terminal.press("ps\r", "No tasks.\nhsx>");
}

#[test]
fn ctrl_c_pauses_the_attached_tasks_and_no_others() {
    let site = Site::with(&["spin", "spin", "noisy.mvasm"]);
    let mut terminal = site.terminal("dbg");
    assert!(terminal.text().contains("noisy.mvasm"));
    terminal.press("attach 2\r", "LDI R1, 0\nhsxdbg>");
    terminal.press("attach 3\r", "greeting\nhsxdbg>");
    terminal.press("continue\r", "\\x1b]0;owned\\x07!");
    terminal.press_and_find("\x03", "\nPaused in task 3 (noisy)");
    terminal.press("", "JMP spinning\nhsxdbg>");
    assert_eq!(site.states(), "running paused paused");

    terminal.press("detach all\r", "Detached from tasks 2, 3.\nhsxdbg>");
    assert_eq!(site.states(), "running running running");
}

#[test]
fn tab_completes_the_symbols_of_the_task_that_a_line_names() {
    let site = Site::with(&["spin", "counter"]);
    let mut terminal = site.terminal("dbg");
    terminal.press("print 2 to\t", "hsxdbg> print 2 total");
    terminal.press("\x15break add 2 bu\t", "hsxdbg> break add 2 bump");
}

#[test]
fn the_debuggers_prompt_outlives_its_executive() {
    let mut site = Site::with(&["noisy.mvasm"]);
    let mut terminal = site.terminal("dbg");
    terminal.press("attach 1\r", "greeting\nhsxdbg>");
    terminal.press("continue\r", "!");
    site.kill_executive();
    terminal.press_and_find("", "trying again");
    terminal.press("\x03", "\nhsxdbg>");
    site.replace_executive();
    terminal.press("ps\r", "No tasks.\nhsxdbg>");
}
