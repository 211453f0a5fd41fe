//! Several tasks, and what they share.

use crate::harness::{Debugger, Folder, column, repository};

const WAITER: &str = r#"
main:
    LDI32 R1, name
    SVC 0x500
    LDI32 R2, message
    LDI R3, 4
    LDI R4, -1
    SVC 0x503           ; <receive>
    LDI32 R2, message   ; <woken>
    LD R0, [R2]
    RET
.data
name: .asciz "app:in"
message: .word 0
"#;

const SENDER: &str = r#"
main:
    LDI R0, 2
    SVC 0x600
    LDI32 R1, name
    SVC 0x500
    LDI32 R2, answer
    LDI R3, 4
    SVC 0x502           ; <send>
    RET
.data
name: .asciz "app:in"
answer: .word 42
"#;

const SPINNER: &str = "main: LDI R1, 1\nagain: ADD R0, R0, R1 ; <spin>\nJMP again";

fn example() -> Debugger {
    let paths = ["logger", "sensor"]
        .map(|name| repository().join(format!("examples/mailbox/{name}.mvasm")));
    Debugger::start(Folder::with(&[]), &paths.each_ref().map(|path| path.to_str().unwrap()))
}

#[test]
fn a_step_over_a_wait_lets_the_other_tasks_run() {
    for command in ["next", "stepi"] {
        let mut debugger = Debugger::of(&[WAITER, SENDER, SPINNER]);
        debugger.ok("until <receive>");
        assert_eq!(debugger.stops(command, "step", "<woken>")["pid"], 1);
        assert_eq!(debugger.print("message"), "42");
    }
}

#[test]
fn another_tasks_breakpoint_ends_a_step_and_becomes_current() {
    let mut debugger = Debugger::of(&[WAITER, SENDER]);
    debugger.ok("until <receive>");
    debugger.ok("break <send>");
    assert_eq!(debugger.stops("next", "breakpoint", "<send>")["pid"], 2);
    assert_eq!(
        (debugger.print("answer"), debugger.tasks("state")),
        ("42".into(), "waiting_mbx ready".into())
    );
    let waiter = debugger.ok("task a");
    debugger.assert_at(&waiter, "<receive>");
    debugger.stops("next", "step", "<woken>");
}

#[test]
fn stepping_keeps_the_schedule_unless_the_task_runs_solo() {
    let mut debugger = Debugger::of(&[SPINNER, SPINNER]);
    debugger.ok("stepi 10");
    assert_eq!(debugger.tasks("steps"), "10 11");
    debugger.ok("solo on");
    debugger.ok("stepi 10");
    assert_eq!(debugger.tasks("steps"), "20 11");
    ["solo off", "sched 2 quantum 5", "stepi 10"].iter().for_each(|line| _ = debugger.ok(line));
    assert_eq!(debugger.tasks("steps"), "30 61");
}

#[test]
fn a_breakpoint_holds_in_every_instance_unless_it_names_a_task() {
    let folder = Folder::with(&[("a.mvasm", SPINNER)]);
    let mut debugger = Debugger::start(folder, &["a.mvasm", "a.mvasm"]);
    debugger.ok("break again");
    debugger.ok("load a.mvasm");
    let mut pids =
        |count| (0..count).map(|_| debugger.ok("continue")["pid"].to_string()).collect::<String>();
    assert_eq!(pids(6), "312312");
    debugger.ok("delete");
    debugger.ok("break again task 2 if r0 == 100000");
    assert_eq!(debugger.ok("continue")["pid"], 2);
    assert_eq!(debugger.tasks("steps"), "200002 200001 200002");
}

#[test]
fn a_watchpoint_sees_what_services_read_and_write() {
    let mut debugger = Debugger::of(&[WAITER, SENDER]);
    ["watch message", "task 2", "rwatch answer"].iter().for_each(|line| _ = debugger.ok(line));
    for (pid, marker) in [(2, "<send>"), (1, "<receive>")] {
        let stop = debugger.ok("continue");
        assert_eq!(
            (stop["pid"].as_u64(), column(&stop["watchpoints"], "new")),
            (Some(pid), "42".into())
        );
        debugger.assert_at(&stop["watchpoints"][0]["by"], marker);
    }
}

#[test]
fn a_fault_stops_only_its_task_and_stays_to_be_inspected() {
    let mut debugger = Debugger::of(&["LDI R5, 7\nDIV R0, R5, R0 ; <fault>", WAITER, SENDER]);
    debugger.stops("continue", "fault", "<fault>");
    debugger.refuses("next", "ended", "task 1 has faulted");
    assert_eq!(column(&debugger.exits("continue", 42)["ended"], "pid"), "3");
    debugger.ok("task 1");
    assert_eq!(
        (debugger.print("r5"), debugger.tasks("state")),
        ("7".into(), "faulted returned returned".into())
    );
}

#[test]
fn a_deadlock_says_who_waits_on_what_and_a_message_ends_it() {
    let mut debugger = Debugger::of(&[WAITER, &WAITER.replace("app:in", "svc:stdio.in")]);
    let stop = debugger.stops("continue", "deadlock", "<receive>");
    assert_eq!(
        (column(&stop["waiting"], "pid"), column(&stop["waiting"], "mailbox")),
        ("1 2".into(), "app:in svc:stdio.in@2".into())
    );
    assert_eq!(debugger.column("mailboxes", "mailboxes", "waiters"), "[2] [1]");
    debugger.ok("send app:in --hex 07 01");
    let stop = debugger.ok("continue");
    assert_eq!(
        (stop["reason"].as_str(), stop["ended"][0]["exit_code"].as_u64()),
        (Some("deadlock"), Some(0x107))
    );
    debugger.ok("send stdin \"A\\n\"");
    debugger.exits("continue", 0x0A41);
}

#[test]
fn looking_at_a_mailbox_takes_nothing_out() {
    let mut debugger = Debugger::of(&[WAITER]);
    debugger.ok("send app:in A");
    for _ in 0..2 {
        assert_eq!(debugger.column("mailboxes app:in", "messages", "data"), "41");
    }
    debugger.refuses(
        &format!("send app:in {}", "x".repeat(57)),
        "refused",
        "larger than the mailbox",
    );
    debugger.refuses("mailboxes app:on", "not_found", "did you mean 'app:in'?");
    debugger.exits("continue", 0x41);
}

#[test]
fn a_mailbox_remembers_what_was_taken_and_forgets_it_on_the_way_back() {
    let mut debugger = example();
    debugger.ok("break record if count == 2");
    debugger.ok("continue");
    let mut look = |line| {
        debugger.ok(line);
        let mailbox = debugger.ok("mailboxes app:readings");
        (
            mailbox["depth"].clone(),
            mailbox["sent"].clone(),
            crate::harness::column(&mailbox["recent"], "data"),
        )
    };
    assert_eq!(look("frame"), (0.into(), 3.into(), "12000000 15000000 19000000".into()));
    assert_eq!(look("sender"), (0.into(), 2.into(), "12000000 15000000".into()));
}

#[test]
fn the_trace_has_what_ran_while_it_was_on() {
    let mut debugger = Debugger::of(&["LDI R1, 1\nLDI R2, 2\nLDI R3, 3\nLDI R4, 4\nRET"]);
    debugger.refuses("trace", "invalid_argument", "'trace on' starts that");
    ["stepi", "trace on", "stepi 2", "trace off", "stepi"]
        .iter()
        .for_each(|line| _ = debugger.ok(line));
    assert_eq!(debugger.column("trace", "records", "pc"), "4 8");
    assert_eq!(debugger.column("trace 1", "records", "pc"), "8");
}

#[test]
fn values_are_set_and_commands_really_run() {
    let mut debugger = example();
    for name in ["period", "1:1", "257", "1:period"] {
        assert_eq!(debugger.ok(&format!("val.get {name}"))["value"], "10");
    }
    debugger.refuses("val.set period 1001", "refused", "its range is 0..1000");
    debugger.ok("val.set period 1");
    debugger.ok("tbreak print_number if count == 2");
    debugger.ok("continue");
    assert_eq!(debugger.ok("cmd.call reset")["result"], 0);
    assert_eq!(debugger.exits("continue", 0)["output"], "21\n25\n24\n19\n22\n");
    assert_eq!(debugger.print("total"), "90");
}

#[test]
fn a_handler_that_a_task_calls_is_debugged_like_any_code() {
    let source = ".cmd {\"group\": 0, \"id\": 1, \"handler\": \"handler\"}\nmain: LDI R1, 1\nSVC 0x802 ; <call>\nMOV R0, R1 ; <back>\nRET\nhandler: LDI R0, 5 ; <inside>\nRET";
    let mut debugger = Debugger::of(&[source]);
    debugger.stops("step 2", "step", "<inside>");
    assert_eq!(debugger.column("bt", "frames", "function"), "handler main");
    assert_eq!(debugger.stops("finish", "step", "<back>")["returned"], "5");
    debugger.ok("restart");
    debugger.stops("next 2", "step", "<back>");
    debugger.exits("continue", 5);
}

#[test]
fn killing_every_task_leaves_a_way_back() {
    let mut debugger = Debugger::of(&[WAITER, SENDER]);
    debugger.ok("break <woken>");
    debugger.ok("kill");
    assert_eq!(debugger.ok("ps")["tasks"]["current_pid"], 2);
    debugger.ok("kill b");
    debugger.refuses("bt", "unknown_pid", "no task is left");
    debugger.stops("run", "breakpoint", "<woken>");
}

#[test]
fn another_tasks_names_and_files_are_within_reach() {
    let mut debugger = Debugger::of(&[WAITER, SENDER]);
    debugger.refuses(
        "print answer + 1",
        "bad_expression",
        "'answer' is in b, which 'task 2' selects",
    );
    debugger.ok("list <send>");
    assert_eq!(debugger.ok("break 3")["file"], "b.mvasm");
}

#[test]
fn a_killed_tasks_breakpoints_stay_usable_and_loading_it_again_takes_its_place() {
    let mut debugger = example();
    let sensor = debugger.ok("task 2")["program"].take();
    for line in [
        "break send",
        "watch readings",
        "kill 2",
        "disable",
        "enable 1",
        &format!("load {}", sensor.as_str().unwrap()),
    ] {
        debugger.ok(line);
    }
    assert_eq!(debugger.ok("run")["function"], "send");
    assert_eq!(debugger.tasks("name"), "logger sensor");
}

#[test]
fn an_edit_does_not_hide_a_messages_arrival_from_a_watch() {
    let mut debugger = Debugger::of(&[WAITER]);
    for line in ["watch message + 1", "continue", "send app:in A", "set r9 = 1", "condition 1 r9"] {
        debugger.ok(line);
    }
    let seen = debugger.stops("continue", "watchpoint", "<woken>")["watchpoints"].take();
    assert_eq!((column(&seen, "old"), column(&seen, "new")), ("1".into(), "66".into()));
}
