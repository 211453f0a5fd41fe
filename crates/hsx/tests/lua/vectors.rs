//! The sessions of `tests/vectors/lua`, in every mode.

use std::path::PathBuf;

use hsxdbg::*;
use serde_json::Value;

use crate::harness::{Debuggee, Mode};
use crate::support::lua::start;
use crate::support::repository;

fn vector(name: &Value) -> PathBuf {
    repository().join("tests/vectors/lua").join(name.as_str().unwrap())
}

fn pairs(object: &Value) -> impl Iterator<Item = (&str, &str)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (&**name, value.as_str().unwrap()))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn named<'a>(variables: &'a [Variable], name: &str) -> &'a Variable {
    variables.iter().find(|variable| variable.name == name).expect(name)
}

fn set_breakpoints(program: &Debuggee, wanted: &Value) {
    program
        .breakpoints()
        .unwrap()
        .iter()
        .for_each(|old| program.remove_breakpoint(old.id).unwrap());
    for breakpoint in items(wanted) {
        let file =
            breakpoint.get("file").map_or(program.path.clone(), vector).to_string_lossy().into();
        let mut spec = BreakpointSpec::at(Location::Line {
            file,
            line: breakpoint["line"].as_u64().unwrap() as u32,
        });
        spec.condition = breakpoint["condition"].as_str().map(String::from);
        assert!(!program.add_breakpoint(spec, None).unwrap().places.is_empty());
    }
}

/// Gives the size of the largest reply.
fn check_children(program: &Debuggee, locals: &[Variable], expected: &Value) -> usize {
    let mut largest = 0;
    let mut page = |parent: &Variable, page: fn(Children) -> Page, start: usize, count: usize| {
        let children = parent.children.unwrap();
        let whole = page(children);
        let found = program
            .variables(
                children.handle,
                Page { start: whole.start + start, count: whole.count.min(count) },
                Format::Natural,
            )
            .unwrap();
        largest = serde_json::to_vec(&found).unwrap().len().max(largest);
        found
    };
    let fields = |children: Children| Page {
        start: children.indexed,
        count: children.count - children.indexed,
    };
    let mut path = items(&expected["path"]).map(|name| name.as_str().unwrap());
    let mut parent = named(locals, path.next().unwrap()).clone();
    for name in path {
        parent = named(&page(&parent, fields, 0, usize::MAX), name).clone();
    }
    let found = page(&parent, fields, 0, usize::MAX);
    pairs(&expected["has"]).for_each(|(name, value)| assert_eq!(named(&found, name).value, value));
    let values = |variables: &[Variable]| {
        Value::from_iter(variables.iter().map(|variable| &*variable.value))
    };
    expected
        .get("named_values")
        .into_iter()
        .for_each(|expected| assert_eq!(&values(&found), expected));
    if let Some(indexed) = expected.get("indexed") {
        assert_eq!(indexed, parent.children.unwrap().indexed);
        let [start, count] = ["start", "count"].map(|key| expected[key].as_u64().unwrap() as usize);
        assert_eq!(
            values(&page(&parent, |children| Page::first(children.indexed), start, count)),
            expected["values"]
        );
    }
    largest
}

fn check_stop(program: &Debuggee, stop: &Stop, step: &Value) {
    assert_eq!(stop.place.line.map(Value::from).as_ref(), step.get("line"), "{stop:?}");
    assert_eq!(
        stop.place.path.as_ref().map(PathBuf::from),
        Some(step.get("file").map_or(program.path.clone(), vector))
    );
    let frames = program.backtrace(program.pid, Page::ALL).unwrap().frames;
    let lines: Vec<Value> =
        frames.iter().filter_map(|frame| frame.place.line.map(Value::from)).collect();
    assert!(lines.starts_with(&Vec::from_iter(items(&step["frames"]).cloned())), "{lines:?}");
    if let Some(function) = step["function"].as_str() {
        assert_eq!(
            frames[0].place.function.as_ref().unwrap().rsplit(['.', ':']).next(),
            Some(function)
        );
    }
    let locals = program.scope(0, "Locals");
    pairs(&step["locals"]).for_each(|(name, value)| assert_eq!(named(&locals, name).value, value));
    for (name, hex) in pairs(&step["bytes"]) {
        let lua = mlua::Lua::new();
        let read: mlua::LuaString = lua.load(&named(&locals, name).value).eval().unwrap();
        assert_eq!(
            read.as_bytes().iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
            hex
        );
    }
    let largest = items(&step["children"])
        .map(|expected| check_children(program, &locals, expected))
        .chain([serde_json::to_vec(&locals).unwrap().len()])
        .max();
    assert!(largest.unwrap() as u64 <= step["max_reply_bytes"].as_u64().unwrap_or(u64::MAX));
    pairs(&step["eval"])
        .for_each(|(expression, value)| assert_eq!(program.value(expression), value));
}

fn run_cases(mode: Mode) {
    let cases: Vec<Value> =
        serde_json::from_slice(&std::fs::read(vector(&"cases.json".into())).unwrap()).unwrap();
    assert_eq!(cases.len(), 8);
    // A host shares the working folder of these tests, and only this case loads from it.
    std::env::set_current_dir(vector(&"same_name".into())).unwrap();
    for case in cases {
        println!("{}", case["name"]);
        let (client, pid, hosting) = start(mode, &vector(&case["file"]));
        let mut program = Debuggee::new(vector(&case["file"]), client, pid, Box::new(hosting));
        set_breakpoints(&program, &case["breakpoints"]);
        for step in items(&case["steps"]) {
            let motion = match step["do"].as_str().unwrap() {
                "launch" | "continue" => Motion::Continue,
                "next" => Motion::Over,
                "stepIn" => Motion::Into,
                "stepOut" => Motion::Out(program.handle(0)),
                _ => {
                    set_breakpoints(&program, &step["breakpoints"]);
                    continue;
                }
            };
            let stop = program.go(motion);
            program.pid = stop.pid;
            match step.get("exit") {
                Some(_) => assert_eq!(
                    stop.reason,
                    StopReason::Exited { exit_code: case["expect_exit"].as_u64().unwrap() as u32 }
                ),
                None => check_stop(&program, &stop, step),
            }
        }
        assert_eq!(program.transcript(), case["expect_stdout"]);
    }
}

#[test]
fn every_case_passes_as_a_script() {
    run_cases(Mode::Script);
}

#[test]
fn every_case_passes_as_a_recorded_script() {
    run_cases(Mode::Recorded);
}

#[test]
fn every_case_passes_as_a_script_with_hooks_alone() {
    run_cases(Mode::Hooked);
}

#[test]
fn every_case_passes_in_a_host() {
    run_cases(Mode::Embedded);
}

#[test]
fn every_case_passes_in_a_host_over_tcp() {
    run_cases(Mode::EmbeddedOverTcp);
}
