//! Debugging the Python compiler's images, whose symbols need repair.

use serde_json::Value;

use crate::harness::{Debugger, Folder, column, vector};

fn debug(names: &[&str]) -> Debugger {
    let paths: Vec<String> = names.iter().map(|name| vector(&format!("c/{name}.hxe"))).collect();
    Debugger::start(Folder::with(&[]), &paths.iter().map(String::as_str).collect::<Vec<_>>())
}

/// `file:line` of the first line of a vector's source that has `text`.
fn line_with(file: &str, text: &str) -> (String, usize) {
    let source = std::fs::read_to_string(vector(&format!("c/{file}"))).unwrap();
    let line = source.lines().position(|line| line.contains(text)).expect(text) + 1;
    (format!("{file}:{line}"), line)
}

#[test]
fn a_function_breakpoint_lies_after_the_prologue() {
    let mut debugger = debug(&["c_fib"]);
    debugger.refuses("print result", "bad_expression", "the frame is not set up");
    debugger.ok("break fib");
    for n in ["10", "9", "8"] {
        assert_eq!(
            (debugger.ok("continue")["line"].clone(), debugger.print("n")),
            (line_with("c_fib.c", "int a = n").1.into(), n.into())
        );
    }
    assert_eq!(debugger.column("bt", "frames", "function"), "fib fib fib main");
    debugger.ok("frame 2");
    assert_eq!(debugger.column("locals", "locals", "value"), "10 10");
}

#[test]
fn a_line_stops_once_per_pass_and_a_loop_test_on_every_one() {
    for (name, text, passes) in
        [("c_fib", "return a", 177), ("c_sort", "int left", 28), ("c_print", "while (value", 137)]
    {
        let mut debugger = debug(&[name]);
        debugger.ok(&format!("break {} hits 99999", line_with(&format!("{name}.c"), text).0));
        debugger.ok("continue");
        assert_eq!(debugger.column("breaks", "breakpoints", "hits"), passes.to_string(), "{text}");
    }
}

#[test]
fn next_and_finish_are_right_through_recursion() {
    let mut debugger = debug(&["c_fib"]);
    let (first_call, line) = line_with("c_fib.c", "a = fib");
    debugger.ok(&format!("tbreak {first_call} if n == 7"));
    debugger.ok("continue");
    assert_eq!(
        (debugger.ok("next")["line"].clone(), debugger.print("a"), debugger.print("n")),
        ((line + 1).into(), "8".into(), "7".into())
    );
    let finished = debugger.ok("finish");
    assert_eq!(
        (finished["returned"].as_str(), finished["line"].clone(), debugger.print("n")),
        (Some("13"), line.into(), "8".into())
    );
    debugger.ok("step");
    debugger.ok("step");
    assert_eq!(debugger.print("n"), "6");
}

#[test]
fn step_passes_over_code_without_lines_and_the_backtrace_goes_through_it() {
    let mut debugger = debug(&["c_print"]);
    let lines: Vec<Value> = (0..3).map(|_| debugger.ok("step")).collect();
    assert_eq!(
        (&lines[1]["output"], &lines[2]["function"]),
        (&"answer=".into(), &"print_int".into())
    );
    debugger.ok("break sys_write");
    assert_eq!(debugger.ok("continue")["line"], Value::Null);
    assert_eq!(
        debugger.column("bt", "frames", "function"),
        "sys_write print_int print_int print_int print_int main"
    );
    debugger.ok("up");
    assert_eq!(debugger.print("*(char *)out"), "49 '1'");
}

#[test]
fn an_untyped_pointer_is_indexed_as_words() {
    let mut debugger = debug(&["c_sort"]);
    debugger.ok(&format!("advance {}", line_with("c_sort.c", "return swaps").0));
    assert_eq!(
        (debugger.print("v[7]"), debugger.print("*v@3")),
        ("25".into(), "{-5, -5, -3}".into())
    );
}

#[test]
fn stepping_through_a_whole_program_changes_nothing() {
    let cases: Vec<Value> =
        serde_json::from_slice(&std::fs::read(vector("cases.json")).unwrap()).unwrap();
    for case in cases.iter().filter(|case| case["sym"].is_string() && case["load"].is_null()) {
        for command in ["step", "next", "stepi", "nexti"] {
            let mut debugger = debug(&[case["name"].as_str().unwrap()]);
            let end = debugger
                .exits(&format!("{command} 1000000"), case["exit_code"].as_u64().unwrap() as u32);
            assert_eq!(
                (&end["output"], &debugger.ok("info")["steps"]),
                (&case["stdout"], &case["steps"]),
                "{command} {}",
                case["name"]
            );
        }
    }
}

#[test]
fn the_mailbox_pair_is_stepped_across_its_waits() {
    let mut debugger = debug(&["c_consumer", "c_producer"]);
    let (receive, line) = line_with("c_consumer.c", "sys_recv(handle, &");
    debugger.ok(&format!("until {receive}"));
    assert_eq!(debugger.ok("next")["line"], line + 1);
    debugger.ok("next");
    assert_eq!(debugger.print("total"), "25");
    let end = debugger.exits("continue", 6);
    assert_eq!((&end["output"], &end["ended"][0]["exit_code"]), (&"done\n".into(), &55.into()));
}

#[test]
fn missing_broken_or_foreign_files_leave_a_working_debugger() {
    let folder = Folder::with(&[]);
    let copy = |from: &str, to: &str| folder.write(to, std::fs::read(vector(from)).unwrap());
    let warnings = |extra: &[&str]| {
        let finished =
            folder.hsx(&[&["dbg", "a.hxe", "-c", "step", "-c", "continue"], extra].concat());
        assert!(
            finished.status == 0 && finished.stdout.contains("exited with code 55"),
            "{}",
            finished.stderr
        );
        finished.stderr
    };
    copy("c/c_fib.hxe", "a.hxe");
    assert_eq!(warnings(&[]), "");
    copy("c/c_sort.sym", "a.sym");
    assert!(warnings(&[]).starts_with("warning: a.sym belongs to another image"));
    folder.write("a.sym", "{\"version\": 1,\n \"symbols\": [1");
    assert!(
        warnings(&[]).contains("a.sym is not a valid symbol file")
            && warnings(&[]).contains("line 2")
    );
    copy("c/c_fib.sym", "a.sym");
    assert_eq!(warnings(&[]).matches("cannot find the source file 'c_fib.c'").count(), 1);
    assert_eq!(warnings(&["--source-dir", &vector("c")]), "");
    folder.write("sources.json", "[");
    assert!(warnings(&[]).contains("sources.json is not a valid source list"));
}

#[test]
fn any_way_of_getting_there_keeps_the_schedule_and_logs_each_pass_once() {
    let commands = [
        "step",
        "next",
        "stepi",
        "nexti 3",
        "finish",
        "until",
        "continue",
        "task 1",
        "task 2",
        "tbreak sys_send",
        "watch r8",
        "unwatch",
    ];
    let mut seed = 1u32;
    for _ in 0..20 {
        let mut debugger = debug(&["c_consumer", "c_producer"]);
        debugger.ok(&format!("log {} \"{{total}}\"", line_with("c_consumer.c", "total += ").0));
        let mut log = Vec::new();
        while column(&debugger.ok("ps")["tasks"]["tasks"], "state") != "returned returned" {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let reply = debugger.answers(commands[(seed >> 16) as usize % commands.len()]);
            log.extend(reply["result"]["log"].as_array().cloned().unwrap_or_default());
        }
        assert_eq!(log, ["0", "25", "41", "50", "54", "55"]);
        assert_eq!(column(&debugger.ok("ps")["tasks"]["tasks"], "steps"), "255 449");
    }
}
