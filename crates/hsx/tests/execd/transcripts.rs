//! The conversations recorded from the Python executive. `tests/vectors/protocol/README.md` has their form.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Execd, eventually, repository};
use crate::wire::Wire;

type Bindings = BTreeMap<String, Value>;

fn folder() -> PathBuf {
    repository().join("tests/vectors/protocol")
}

fn filled_in(value: &Value, bindings: &Bindings) -> Value {
    match value {
        Value::String(text) => bindings.get(text).cloned().unwrap_or_else(|| {
            // In reverse, so that `$SESSION2` comes before `$SESSION`.
            let replace = |text: String, (name, value): (&String, &Value)| {
                text.replace(name, &value.as_str().map_or(value.to_string(), str::to_owned))
            };
            bindings.iter().rev().fold(text.clone(), replace).into()
        }),
        Value::Array(items) => items.iter().map(|item| filled_in(item, bindings)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key.clone(), filled_in(field, bindings))).collect()
        }
        other => other.clone(),
    }
}

/// Binds nothing unless all of it matches.
fn matches(expected: &Value, actual: Option<&Value>, bindings: &mut Bindings) -> bool {
    let mut trial = bindings.clone();
    let is_match = match (expected, actual) {
        (Value::String(any), _) if any == "$ANY" => true,
        (_, None) => false,
        (Value::String(name), Some(actual)) => match name.as_str() {
            "$NUM" => actual.is_number(),
            "$STR" => actual.is_string(),
            "$BOOL" => actual.is_boolean(),
            "$LIST" => actual.is_array(),
            "$RUNNABLE" => actual == "running" || actual == "ready",
            _ if name.starts_with('$') && !name.contains('/') => {
                trial.entry(name.clone()).or_insert(actual.clone()) == actual
            }
            _ => filled_in(expected, &trial) == *actual,
        },
        (Value::Object(fields), Some(Value::Array(items))) if fields.contains_key("$contains") => {
            let mut rest = items.iter();
            fields["$contains"]
                .as_array()
                .unwrap()
                .iter()
                .all(|wanted| rest.any(|item| matches(wanted, Some(item), &mut trial)))
        }
        (Value::Object(fields), Some(Value::Object(actual))) => {
            fields.iter().all(|(key, field)| matches(field, actual.get(key), &mut trial))
        }
        (Value::Array(wanted), Some(Value::Array(items))) => {
            wanted.len() == items.len()
                && wanted
                    .iter()
                    .zip(items)
                    .all(|(wanted, item)| matches(wanted, Some(item), &mut trial))
        }
        (_, Some(actual)) => expected == actual,
    };
    if is_match {
        *bindings = trial;
    }
    is_match
}

/// Gives the number of steps.
fn replay(execd: &Execd, name: &str) -> usize {
    let mut bindings = Bindings::from([("$DIR".to_owned(), folder().to_string_lossy().into())]);
    let (mut wires, mut steps) = (HashMap::<String, Wire>::new(), 0);
    for (number, line) in (1..).zip(std::fs::read_to_string(folder().join(name)).unwrap().lines()) {
        let line: Value = serde_json::from_str(line).unwrap();
        let Some(conn) = line["conn"].as_str() else { continue };
        let wire = wires.entry(conn.into()).or_insert_with(|| execd.wire());
        if line["disconnect"] == true {
            wires.remove(conn);
            continue;
        }
        steps += 1;
        if line["closed"] == true {
            assert!(wire.is_closed(), "{name}:{number}");
        } else if let Some(expected) = line.get("event") {
            loop {
                let event =
                    wire.event().unwrap_or_else(|| panic!("{name}:{number}: the stream has ended"));
                if matches(expected, Some(&event), &mut bindings) {
                    break;
                }
                assert!(line["next"] != true, "{name}:{number}: {event}");
            }
        } else {
            eventually(|| {
                let reply = match line["send_raw"].as_str() {
                    Some(raw) => (wire.send_raw(raw), wire.reply()).1,
                    None => wire.ask(filled_in(&line["send"], &bindings)),
                };
                let is_match = matches(&line["expect"], Some(&reply), &mut bindings);
                assert!(
                    is_match || line.get("poll").is_some(),
                    "{name}:{number}: {reply}\nexpected {}",
                    line["expect"]
                );
                is_match.then_some(())
            });
        }
    }
    steps
}

fn names() -> Vec<String> {
    let all = std::fs::read_dir(folder())
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> = all.filter(|name| name.ends_with(".jsonl")).collect();
    names.sort();
    names
}

#[test]
fn each_replays_on_an_executive_of_its_own() {
    let steps: Vec<usize> = names().iter().map(|name| replay(&Execd::start(), name)).collect();
    assert_eq!((steps.len(), steps.iter().sum::<usize>()), (13, 295));
}

#[test]
fn all_replay_on_one_executive_which_the_last_ends() {
    for flags in [&[][..], &["--version-1-only", "--no-store"]] {
        let mut execd = Execd::with(flags);
        names().iter().for_each(|name| _ = replay(&execd, name));
        assert!(execd.child.wait().unwrap().success());
    }
}

#[test]
fn all_replay_on_the_executive_of_a_split_vm_which_outlives_it() {
    let vm = Execd::vm(0, &[]);
    let mut execd = Execd::before(vm.port, 0, &[]);
    names().iter().for_each(|name| _ = replay(&execd, name));
    assert!(execd.child.wait().unwrap().success());
    assert_eq!(vm.wire().ask(serde_json::json!({"cmd": "ping"}))["reply"], "pong");
}
