//! Settings, traces and persistent values, and that a kill loses none.

use std::sync::mpsc;

use hsxdbg::*;
use serde_json::{Value, json};

use crate::GAUGE;
use crate::support::shorthand::{Shorthand, assert_fails, at_function};
use crate::support::{Execd, eventually};

const GAIN: u32 = 0x101;

fn change(settings: Value) -> v1::Settings {
    v1::Settings { set: settings.as_object().cloned() }
}

fn gain(client: &Client) -> f64 {
    client.ask(v1::GetValue { oid: GAIN, pid: None }).value.value.unwrap()
}

#[test]
fn settings_belong_to_a_clients_name() {
    let execd = Execd::start();
    let named = |execd: &Execd, name: &str| Client::connect(execd.options().name(name)).unwrap();
    let name = "Zoë'; DROP TABLE settings; --";
    named(&execd, name).ask(change(json!({"theme": "dark", "panes": [1, 2], "old": 1})));
    named(&execd, name).ask(change(json!({"old": null})));
    let huge = change(json!({"theme": "x".repeat(300_000)}));
    assert_fails(
        named(&execd, name).remote().unwrap().request(huge),
        ErrorCode::Refused,
        "256 KiB",
    );

    let execd = execd.crash();
    let settings = |name| Value::Object(named(&execd, name).ask(change(Value::Null)).settings);
    assert_eq!(
        [settings(name), settings("another")],
        [json!({"theme": "dark", "panes": [1, 2]}), json!({})]
    );
}

#[test]
fn a_saved_trace_can_be_imported_later() {
    let execd = Execd::start();
    let client = execd.client();
    let pid = client.start("counter");
    client.trace(pid);
    client.step(pid, 20);
    let records = client.ask(v1::ExportTrace { pid, limit: None }).trace.records;
    client.ask(v1::SaveTrace { pid, name: "first run".into() });

    let execd = execd.crash();
    let client = execd.client();
    let saved = client.ask(v1::ListSavedTraces {}).saved;
    assert_eq!((saved.len(), saved[0].name.as_str(), saved[0].count), (1, "first run", 20));
    let load = || client.remote().unwrap().request(v1::LoadTrace { name: "first run".into() });
    let import = v1::ImportTrace {
        pid: client.start("spin"),
        records: v1::Records(load().unwrap().trace.records),
        replace: None,
    };
    let without_times = |records: Vec<v1::TraceRecord>| {
        Vec::from_iter(
            records.into_iter().map(|record| (record.pc, record.regs, record.mem_access)),
        )
    };
    assert_eq!(without_times(client.ask(import).trace.records), without_times(records));
    client.ask(v1::DeleteSavedTrace { name: "first run".into() });
    assert_fails(load(), ErrorCode::NotFound, "no saved trace 'first run'");
}

#[test]
fn a_value_that_a_task_has_set_outlives_the_executive() {
    let execd = Execd::start();
    let (client, path) = (execd.client(), execd.write("gauge.mvasm", GAUGE));
    client.run(client.load(&path).unwrap().pid, Motion::Continue);
    let file = rusqlite::Connection::open(execd.path("store.db")).unwrap();
    eventually(|| {
        file.query_row("SELECT half FROM persistent_values", [], |row| row.get::<_, u16>(0)).ok()
    });

    let execd = execd.crash();
    let client = execd.client();
    client.load(&path).unwrap();
    assert_eq!(gain(&client), 3.0);
}

#[test]
fn a_kill_at_any_moment_loses_nothing_that_was_acknowledged() {
    let mut execd = Execd::start();
    let (path, mut acknowledged) = (execd.write("gauge.mvasm", GAUGE), [0u32; 3]);
    for writes_before_the_kill in [1, 2, 3, 10, 41, 72, 0] {
        let client =
            Client::connect(execd.options().reconnect(0, Default::default(), Default::default()))
                .unwrap();
        client.load(&path).unwrap();
        let setting = client.ask(change(Value::Null)).settings.get("count").and_then(Value::as_u64);
        let kept = [
            client.remember().unwrap().len() as u32,
            setting.unwrap_or(0) as u32,
            gain(&client) as u32 - 1,
        ];
        // The write that was under way may have been made too.
        assert!(
            (0..3).all(|kind| (0..=1).contains(&kept[kind].wrapping_sub(acknowledged[kind]))),
            "{kept:?} after {acknowledged:?}"
        );
        acknowledged = kept;

        let (tell, written) = mpsc::channel();
        let writer = std::thread::spawn(move || -> Result<()> {
            for kind in (0..3).cycle() {
                let count = acknowledged[kind] + 1;
                match kind {
                    0 => {
                        let mut spec = at_function("double");
                        spec.condition = Some(format!("r0 == {count}"));
                        client.add_breakpoint(spec, None).map(drop)
                    }
                    1 => client.remote()?.request(change(json!({"count": count}))).map(drop),
                    _ => client.set_value(GAIN as Oid, f64::from(count + 1)),
                }?;
                acknowledged[kind] = count;
                tell.send(acknowledged).unwrap();
                // A half counts no further than 2,048.
                if count >= kept[kind] + 250 {
                    break;
                }
            }
            Ok(())
        });
        let before = written.iter().take(writes_before_the_kill).last();
        execd.child.kill().unwrap();
        let _ = writer.join().unwrap();
        acknowledged = written.iter().last().or(before).unwrap_or(kept);
        execd = execd.crash();
    }
    assert!(acknowledged.iter().all(|&count| count >= 40), "{acknowledged:?}");
}

#[test]
fn of_two_executives_the_last_to_set_a_value_wins() {
    let first = Execd::start();
    let (second, path) =
        (Execd::with(&["--store", &first.path("store.db")]), first.write("gauge.mvasm", GAUGE));
    let clients = [first.client(), second.client()];
    clients.iter().for_each(|client| _ = client.load(&path).unwrap());
    for (which, value) in [(0, 5.0), (1, 6.0), (0, 5.0)] {
        clients[which].set_value(GAIN as Oid, value).unwrap();
    }
    let execd = first.crash();
    let client = execd.client();
    client.load(&path).unwrap();
    assert_eq!(gain(&client), 5.0);
}
