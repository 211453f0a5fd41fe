//! Malformed lines, wrong fields and files that are no images.

use std::io::Write;
use std::net::Shutdown;

use hsxdbg::v1;
use serde_json::{Value, json};

use crate::reference::sample;
use crate::support::{Execd, image};
use crate::wire::Wire;

const PING: &str = r#"{"cmd":"ping"}"#;
const TRIGGER_WORDS: [&str; 4] =
    ["unknown_cmd", "unsupported", "session_required", "requires 'pid'"];

#[track_caller]
fn assert_usable(wire: &mut Wire) {
    wire.send_raw(PING);
    assert_eq!(wire.reply()["reply"], "pong");
}

#[test]
fn a_malformed_line_gets_one_error_and_the_connection_stays_usable() {
    let execd = Execd::start();
    let unparsable: [&[u8]; 8] =
        [b"", b"\r", b"  ", b"ping", b"{\"cmd\":", b"{}{}", b"\0", b"{\"cmd\":\"\xc3\x28\"}"];
    for line in unparsable {
        let mut wire = execd.wire();
        wire.send_raw(line);
        assert_eq!(wire.reply()["error"], "invalid_json");
        assert_usable(&mut wire);
    }
    let mut wire = execd.wire();
    for line in [
        "null",
        "true",
        "7",
        r#""ping""#,
        r#"["ping"]"#,
        "{}",
        r#"{"cmd":[]}"#,
        r#"{"cmd":"ping","session":7}"#,
        r#"{"cmd":"ping","version":{}}"#,
    ] {
        wire.send_raw(line);
        assert_eq!(wire.reply()["status"], "error", "{line}");
        assert_usable(&mut wire);
    }
}

#[test]
fn crlf_a_byte_order_mark_split_writes_and_a_missing_last_newline_are_accepted() {
    let execd = Execd::start();
    let (mut wire, mut other) = (execd.wire(), execd.wire());
    for line in [format!("\u{feff}{PING}"), format!("{PING}\r")] {
        wire.send_raw(line);
        assert_eq!(wire.reply()["reply"], "pong");
    }
    for byte in "{\"cmd\":\"ping\",\"x\":\"é\"}\r\n".bytes() {
        wire.socket.get_mut().write_all(&[byte]).unwrap();
        // By this reply the server has had the byte on its own.
        assert_usable(&mut other);
    }
    assert_eq!(wire.reply()["reply"], "pong");
    wire.socket.get_mut().write_all(PING.as_bytes()).unwrap();
    wire.socket.get_ref().shutdown(Shutdown::Write).unwrap();
    assert_eq!(wire.reply()["reply"], "pong");
    assert!(wire.is_closed());
}

#[test]
fn a_line_may_have_4_mib_and_no_more() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    for (excess, status) in [(0, "ok"), (1, "error"), (2, "error"), (5 << 20, "error")] {
        wire.send_raw(PING.to_owned() + &" ".repeat((4 << 20) + excess - PING.len()));
        assert_eq!(wire.reply()["status"], status, "{excess} bytes over");
        assert_usable(&mut wire);
    }
}

#[test]
fn a_line_may_have_only_so_many_values_and_levels() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    for many in [json!(vec![0; 260_000]), json!(vec![json!({}); 33_000])] {
        assert!(
            wire.error(json!({"cmd": "ping", "x": many})).contains("the limit is 250000 values")
        );
    }
    wire.ok(json!({"cmd": "ping", "x": "\"{,".repeat(300_000)}));
    for (levels, is_taken) in [(127, true), (128, false), (20_000, false)] {
        let lists = ["[", "]"].map(|bracket| bracket.repeat(levels - 1)).concat();
        wire.send_raw(format!(r#"{{"cmd":"ping","x":{lists}}}"#));
        assert_eq!(
            wire.reply()["error"] == "invalid_request: the limit is 127 levels of nesting",
            !is_taken
        );
    }
}

fn odd_values() -> Vec<Value> {
    let values = json!([
        null, true, 0, -1, 0.5, 1e308, -1e308, 65535, 65536, i32::MAX, u32::MAX, 1u64 << 32, i64::MAX, i64::MIN, u64::MAX,
        "", "-0x1", "0x", "é\u{0}", "9".repeat(40), "é".repeat(5000), [], [-1], [[null]], {}, {"pid": {}},
    ]);
    serde_json::from_value(values).unwrap()
}

/// Any reply that fits the schema will do, unless the value suits no field at all.
#[track_caller]
fn assert_answered(wire: &mut Wire, mut request: Value, pointer: &str, value: Value) {
    let suits_no_field = value == json!([[null]]);
    *request.pointer_mut(pointer).unwrap() = value;
    let reply = wire.ask(request.clone());
    assert!(reply["status"] == "error" || !suits_no_field, "{request}: {reply}");
}

#[test]
fn odd_values_in_every_field_of_every_command_are_answered() {
    let execd = Execd::with(&["--no-store"]);
    // It ends, so that a step of any length does.
    let program = execd.program("brief", r#"LDI R1, 1; LDI R1, 2; RET; .value {"group":1,"id":5}"#);
    let mut other = execd.wire();
    for about in v1::entries().map(|entry| &entry.about) {
        for name in about.fields.iter().map(|field| field.key()) {
            let pid = other.load(&program);
            let mut wire = execd.session_with(&["debug", "pacing"], json!({}));
            wire.ok(json!({"cmd": "events.subscribe", "filters": {"categories": "none"}}));
            for value in odd_values() {
                let mut request = sample(about, pid);
                request[name] = Value::Null;
                assert_answered(&mut wire, request, &format!("/{name}"), value);
                if about.spelling().0 == "restart" {
                    (wire, other) = (execd.wire(), execd.wire());
                }
            }
            wire.ask(json!({"cmd": "session.close"}));
            other.ok(json!({"cmd": "restart", "targets": "vm"}));
        }
    }
    assert_usable(&mut other);
}

#[test]
fn odd_values_in_debugging_requests_and_nested_fields_are_answered() {
    let execd = Execd::start();
    let pid = execd.wire().load("counter");
    let mut wire = execd.debugger(pid);
    let page = json!({"start": 1, "count": 1});
    for request in [
        json!({"cmd": "debug.frames", "pid": pid, "page": page}),
        json!({"cmd": "debug.source", "pid": pid, "file": "counter.mvasm", "page": page}),
        json!({"cmd": "debug.variables", "parent": 1, "page": page}),
        json!({"cmd": "debug.evaluate", "frame": 1, "expression": "1"}),
        json!({"cmd": "debug.locate", "pid": pid, "location": {"address": 4}}),
        json!({"cmd": "debug.memory.read", "pid": pid, "address": 4, "length": 4}),
        json!({"cmd": "debug.memory.write", "pid": pid, "address": 4, "data": "0102"}),
        json!({"cmd": "debug.memory.examine", "pid": pid, "address": 65000, "count": 2, "width": 4}),
        json!({"cmd": "debug.disassemble", "pid": pid, "address": 4, "before": 1, "count": 2}),
        json!({"cmd": "debug.schedule", "pid": pid, "priority": 1, "quantum": 1}),
        json!({"cmd": "events.poll", "filters": {"pid": 9, "categories": "clock", "since_seq": 0}}),
        json!({"cmd": "session.open", "capabilities": {"features": [], "max_events": 2}}),
    ] {
        let mut pointers = Vec::new();
        for (key, field) in request.as_object().unwrap() {
            pointers.push(format!("/{key}"));
            pointers.extend(
                field.as_object().into_iter().flatten().map(|(inner, _)| format!("/{key}/{inner}")),
            );
        }
        for pointer in pointers {
            for value in odd_values() {
                assert_answered(&mut wire, request.clone(), &pointer, value);
            }
        }
    }
    assert_usable(&mut wire);
}

#[test]
fn a_pid_that_is_no_pid_is_refused_by_every_command_that_needs_one() {
    let execd = Execd::start();
    let mut wire = execd.session_with(&["debug"], json!({}));
    let pid = wire.load("counter");
    let needs_pid =
        |about: &&v1::About| about.fields.iter().any(|it| it.name == "pid" && it.is_required);
    for about in v1::entries().map(|entry| &entry.about).filter(needs_pid) {
        for wrong in [
            json!(-1),
            json!(1.5),
            json!("one"),
            json!([pid]),
            json!((1u64 << 32) + u64::from(pid)),
        ] {
            let mut request = sample(about, pid);
            request["pid"] = wrong;
            wire.error(request);
        }
    }
}

#[test]
fn errors_never_repeat_the_words_that_clients_react_to() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("spin");
    let mut future = std::fs::read(image("spin")).unwrap();
    future[5] = 99;
    let mut requests = vec![json!({"cmd": "load", "path": execd.write("future.hxe", future)})];
    for word in TRIGGER_WORDS {
        requests.extend([
            json!({"cmd": "load", "path": format!("{word}.hxe")}),
            json!({"cmd": "load", "path": execd.program("wrong", word)}),
            json!({"cmd": "watch", "op": "add", "pid": pid, "expr": word}),
            json!({"cmd": "bp", "op": word, "pid": pid}),
            json!({"cmd": "bp", "op": "set", "pid": pid, "addr": word}),
            json!({"cmd": "sym", "op": "addr", "pid": pid, "address": word}),
            json!({"cmd": "clock", "op": "rate", "rate": word}),
        ]);
    }
    let mut errors: Vec<_> = requests.into_iter().map(|request| wire.error(request)).collect();
    errors.retain(|text| TRIGGER_WORDS.iter().any(|word| text.to_lowercase().contains(word)));
    assert!(errors.is_empty(), "{errors:#?}");
}

#[test]
fn a_first_line_that_looks_like_http_closes_the_connection_and_runs_nothing() {
    let execd = Execd::start();
    let load = json!({"cmd": "load", "path": image("spin")});
    for start in ["POST / HTTP/1.1", "GET /x HTTP/1.0", "OPTIONS * HTTP/1.1"] {
        let mut wire = execd.wire();
        wire.send_raw(format!("{start}\r\nHost: localhost\r\n\r\n{load}"));
        assert_eq!(wire.unchecked_line(), None);
    }
    assert_eq!(execd.wire().ok(json!({"cmd": "ps"}))["tasks"]["tasks"], json!([]));
}

#[test]
fn a_folder_or_a_fifo_is_refused_without_hanging() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let pid = wire.load("spin");
    let mut paths = vec![execd.path("folder.hxe")];
    std::fs::create_dir(&paths[0]).unwrap();
    if cfg!(unix) {
        paths.extend(["pipe.hxe", "pipe.mvasm"].map(|name| execd.path(name)));
        assert!(std::process::Command::new("mkfifo").args(&paths[1..]).status().unwrap().success());
    }
    for path in paths {
        assert!(wire.error(json!({"cmd": "load", "path": path})).contains(&path));
        wire.error(json!({"cmd": "load", "path": execd.program("including", &format!(".include {path:?}"))}));
        assert_eq!(
            wire.ok(json!({"cmd": "sym", "op": "load", "pid": pid, "path": path}))["symbols"]["loaded"],
            false
        );
    }
}
