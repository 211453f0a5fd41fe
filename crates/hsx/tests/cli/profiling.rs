//! `hsx profile`, and the debugger's command.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::harness::{Debugger, Folder, column, vector};

const NESTED: &str = "main:
    LDI R9, 1
    LDI R8, 10
again:
    CALL outer
    SUB R8, R8, R9
    JNZ again
    LDI R1, 3
    CALL down
    JZ done
    CALL never
done:
    RET
outer:
    CALL inner
    CALL inner
    RET
inner:
    ADD R2, R2, R9
    RET
down:
    SUB R1, R1, R9
    JZ bottom
    CALL down
bottom:
    RET
never:
    RET
";

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

fn export(folder: &Folder, arguments: &[&str], name: &str) -> String {
    let finished = folder.hsx(&[&["profile"], arguments, &["-o", name]].concat());
    assert!(finished.status == 0 && finished.stderr.contains(name), "{}", finished.stderr);
    text(folder, name)
}

fn summary(folder: &Folder, arguments: &[&str]) -> Value {
    serde_json::from_str::<Value>(&folder.hsx(&[&["profile", "--json"], arguments].concat()).stdout)
        .unwrap()["result"]
        .take()
}

#[test]
fn counts_are_exact_by_stack_function_and_line() {
    let folder = Folder::with(&[("a.mvasm", NESTED)]);
    let folded = "main 35\nmain;down 4\nmain;down;down 4\nmain;down;down;down 3\nmain;outer 30\nmain;outer;inner 40\n";
    assert_eq!(export(&folder, &["a.mvasm"], "a.folded"), folded);
    let functions = summary(&folder, &["a.mvasm"])["functions"].take();
    let columns = ["function", "self", "total", "calls"].map(|field| column(&functions, field));
    assert_eq!(columns, ["inner main outer down", "40 35 30 11", "40 116 70 11", "20 1 10 3"]);
    assert!(folder.succeeds(&["profile", "a.mvasm"]).contains("  20  17.2%  a.mvasm:19  inner"));

    let coverage = export(&folder, &["a.mvasm"], "A.INFO");
    for line in [
        "FN:28,never",
        "FNDA:0,never",
        "FNDA:20,inner",
        "DA:5,10",
        "DA:11,0",
        "DA:13,1",
        "DA:24,2",
        "LF:20\nLH:18\nend_of_record",
    ] {
        assert!(coverage.contains(&format!("\n{line}\n")), "{line}: {coverage}");
    }
}

#[test]
fn the_total_is_the_step_count_of_a_plain_run() {
    let folder = Folder::with(&[
        ("fault.mvasm", "LDI R1, 0\nDIV R1, R1, R1"),
        ("lost.mvasm", "CALL far\nfar: POP R1\nJMP 0"),
    ]);
    let programs = ["arith_small", "calls_small", "memory_small"]
        .map(|name| vector(&format!("bench/{name}.hxe")));
    for program in programs.iter().map(String::as_str).chain(["fault.mvasm", "lost.mvasm"]) {
        let arguments = [program, "--max-steps", "300000"];
        let run: Value = serde_json::from_str(
            &folder.hsx(&[&["run", "--json"], &arguments[..]].concat()).stdout,
        )
        .unwrap();
        assert_eq!(summary(&folder, &arguments)["total"], run["steps"], "{program}");
    }
}

#[test]
fn a_trace_has_a_track_for_each_task_and_an_arrow_for_each_message() {
    let trace: Value = serde_json::from_str(&export(
        &Folder::with_example(),
        &["logger.mvasm", "sensor.mvasm"],
        "t.json",
    ))
    .unwrap();
    let events = |phase: &'static str| {
        trace["traceEvents"].as_array().unwrap().iter().filter(move |event| event["ph"] == phase)
    };
    let threads = events("M")
        .filter(|event| event["name"] == "thread_name")
        .map(|event| event["args"]["name"].as_str().unwrap());
    assert_eq!(Vec::from_iter(threads), ["logger (task 1)", "sensor (task 2)"]);
    assert_eq!(events("s").count(), 7);
    let time = |event: &Value| event["ts"].as_f64().unwrap();
    let end = |slice: &Value| time(slice) + slice["dur"].as_f64().unwrap();
    for (start, finish) in events("s").zip(events("f")) {
        assert!(
            start["id"] == finish["id"]
                && start["tid"] == 2
                && finish["tid"] == 1
                && time(start) < time(finish)
        );
        assert!(events("X").any(
            |slice| slice["name"] == "send" && (time(slice)..end(slice)).contains(&time(start))
        ));
    }
    for (one, other) in events("X").flat_map(|one| events("X").map(move |other| (one, other))) {
        let straddles = time(one) < time(other) && time(other) < end(one) && end(one) < end(other);
        assert!(one["tid"] != other["tid"] || !straddles, "{one} {other}");
    }
    assert_eq!(
        events("X")
            .filter(|slice| slice["name"] == "sleep" && slice["dur"].as_u64() >= Some(10_000))
            .count(),
        7
    );
}

#[test]
fn the_debugger_profiles_all_of_history_or_a_part() {
    let mut dbg = Debugger::of(&[NESTED]);
    for line in ["tbreak outer", "continue", "profile start", "finish"] {
        dbg.ok(line);
    }
    assert_eq!(dbg.column("profile", "functions", "total"), "4 7 7");
    dbg.ok("profile stop");
    dbg.ok("continue");
    assert_eq!(dbg.ok("profile")["total"], 7);
    dbg.ok("profile clear");
    dbg.ok("goto 5");
    assert_eq!(dbg.ok("profile")["total"], 116);
    dbg.ok("profile 'my graph.svg'");
    assert!(
        text(&dbg.folder, "my graph.svg")
            .contains("<title>outer: 70 instructions (60.3%), of which 30 in itself</title>")
    );
    dbg.refuses("profile a.png", "invalid_argument", "the extension chooses the format");
    dbg.ok("record r");
    assert_eq!(summary(&dbg.folder, &["r"])["total"], 116);
}

const BUSY: &str = r#"local function cheap(x) return x end
local function busy(seconds)
  local deadline, x = os.clock() + seconds, 0
  while os.clock() < deadline do
    for i = 1, 30000 do x = (x * 31 + i) % 1000003 end -- under load, a call of the clock often loses the core
    cheap(x)
  end
end
local function unused()
  return 1
end
local hostile = {}
hostile["<b>&;\n"] = function() busy(0.1) end
busy(0.3)
coroutine.wrap(function() busy(0.1) end)()
hostile["<b>&;\n"]()
print(io.read("a") == "", ...)
"#;

#[test]
fn lua_is_sampled_through_coroutines_and_its_lines_are_counted() {
    let folder = Folder::with(&[("a.lua", BUSY)]);
    let finished = folder.hsx(&["profile", "a.lua", "one", "-o", "a.folded", "-o", "a.svg"]);
    assert_eq!((finished.status, &*finished.stdout), (0, "true\tone\n"), "{}", finished.stderr);
    let folded = text(&folder, "a.folded");
    let stacks = BTreeMap::from_iter(folded.lines().map(|line| {
        line.rsplit_once(' ').map(|(stack, count)| (stack, count.parse::<u64>().unwrap())).unwrap()
    }));
    assert!(stacks.keys().all(|stack| stack.starts_with("main chunk")), "{folded}");
    assert!(stacks.keys().any(|stack| stack.ends_with("<function 15>;busy")), "{folded}");
    // Samples are milliseconds of wall time. Load can add to any stack, but takes from none.
    let below = |caller: &str| -> u64 {
        stacks.iter().filter(|(stack, _)| stack.starts_with(caller)).map(|(_, count)| count).sum()
    };
    assert!(stacks.contains_key("main chunk;busy"), "{folded}");
    assert!(below("main chunk;busy") >= 240, "{folded}");
    assert!(below("main chunk;?;<function 15>;busy") >= 60, "{folded}");
    assert!(!text(&folder, "a.svg").contains("<b>"));

    let coverage = export(&folder, &["a.lua"], "a.lcov");
    for line in ["DA:3,3", "DA:10,0", "DA:14,1", "DA:17,1"] {
        assert!(coverage.contains(&format!("\n{line}\n")), "{line}: {coverage}");
    }
    folder.fails(&["dbg", "a.lua", "-c", "profile"], "'profile start' does that");
    folder.fails(
        &["dbg", "a.lua", "-c", "profile start", "-c", "profile a.lcov"],
        "start the profile with coverage",
    );
}

#[test]
fn sampling_costs_no_breakpoint_its_hit() {
    let folder = Folder::with(&[(
        "a.lua",
        "local function f(i)\n  return i\nend\nfor i = 1, 20000 do\n  for j = 1, 500 do end\n  f(i)\nend",
    )]);
    let mut dbg = Debugger::start(folder, &["a.lua"]);
    for line in ["profile start", "break a.lua:2 hits 99999", "break a.lua:6 hits 99999"] {
        dbg.ok(line);
    }
    dbg.exits("continue", 0);
    assert_eq!(dbg.column("breakpoints", "breakpoints", "hits"), "20000 20000");
    assert!(dbg.ok("profile")["total"].as_u64().unwrap() > 0);
}
