//! Stores of this and other versions, and files that are none.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use hsxdbg::*;
use rusqlite::Connection;
use serde_json::json;
use tempfile::TempDir;

use crate::GAUGE;
use crate::support::shorthand::{Shorthand, assert_fails, at_function};
use crate::support::{Execd, HSX, eventually, repository};

fn home_with_sample() -> Arc<TempDir> {
    let (home, samples) = (tempfile::tempdir().unwrap(), repository().join("tests/samples"));
    for (sample, name) in [("store-1.db", "store.db"), ("logger.hxe", "logger.hxe")] {
        std::fs::copy(samples.join(sample), home.path().join(name)).unwrap();
    }
    home.into()
}

fn alter(store: &Path, sql: &str) {
    Connection::open(store).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn a_store_of_version_1_opens_whole() {
    let home = home_with_sample();
    let program = home.path().canonicalize().unwrap().join("logger");
    alter(
        &home.path().join("store.db"),
        &format!("UPDATE breakpoints SET program = '{}'", program.display()),
    );
    let execd = Execd::start_in(home, 0, &[]);
    let client = Client::connect(execd.options().name("hsx dbg")).unwrap();
    let pid = client.load(&execd.path("logger.hxe")).unwrap().pid;

    let describe = |kept: Breakpoint| {
        let BreakpointSpec { condition, hit_filter, action, enabled, .. } = kept.spec;
        format!(
            "{:?} {:?} {condition:?} {hit_filter:?} {action:?} {enabled}",
            kept.places.first().map(Place::to_string),
            kept.value
        )
    };
    assert_eq!(
        Vec::from_iter(client.remember().unwrap().into_iter().map(describe)),
        [
            r#"Some("record at logger.mvasm:32") None Some("reading > 20") Some(From(2)) Stop true"#,
            r#"Some("receive at logger.mvasm:43") None None None Log("total {total}") false"#,
            r#"None Some("0") None None Stop true"#,
            r#"None Some("0") None None Report true"#,
        ]
    );
    assert_eq!(
        client.ask(v1::Settings { set: None }).settings["aliases"],
        json!({"go": "continue"})
    );
    let records = client.ask(v1::LoadTrace { name: "start".into() }).trace.records;
    assert_eq!(Vec::from_iter(records.iter().map(|record| record.pc)), [0, 8, 12]);
    client.ask(v1::ImportTrace { pid, records: v1::Records(records), replace: None });
    client.load(&execd.write("gauge.mvasm", GAUGE)).unwrap();
    assert_eq!(client.values().unwrap()[0].value, "2.5");
}

#[test]
fn an_unusable_store_is_reported_and_left_untouched() {
    let edit = |store: &Path, change: fn(&mut Vec<u8>)| {
        let mut bytes = std::fs::read(store).unwrap();
        change(&mut bytes);
        std::fs::write(store, bytes).unwrap();
    };
    type Harm<'a> = &'a dyn Fn(&Path);
    let harms: [(Harm, &str); 5] = [
        (
            &|store| alter(store, "PRAGMA user_version = 2"),
            "a newer hsx wrote it: it has version 2",
        ),
        (&|store| alter(store, "PRAGMA application_id = 5"), "another program's database"),
        (&|store| edit(store, |bytes| *bytes = b"notes".into()), "damaged, or no SQLite file"),
        (&|store| edit(store, |bytes| bytes.truncate(9000)), "damaged"),
        (&|store| edit(store, |bytes| bytes[4096..8192].fill(0xFF)), "damaged"),
    ];
    for (harm, complaint) in harms {
        let home = home_with_sample();
        let store = home.path().join("store.db");
        harm(&store);
        let before = std::fs::read(&store).unwrap();

        let execd = Execd::start_in(home.clone(), 0, &[]);
        let client = execd.client();
        client.load(&execd.write("gauge.mvasm", GAUGE)).unwrap();
        client.set_value(0x101, 4.0).unwrap();
        assert_fails(client.remember(), ErrorCode::StoreFailed, complaint);
        eventually(|| execd.log().contains(complaint).then_some(()));

        let mut debugger = Command::new(HSX);
        debugger.args(["dbg", "--remember", "-c", "break double", "gauge.mvasm"]);
        let output =
            debugger.current_dir(home.path()).env("HSX_HOME", home.path()).output().unwrap();
        let warning = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && warning.contains(complaint) && warning.contains("store.db"),
            "{output:?}"
        );
        drop((client, execd));
        assert!(std::fs::read(&store).unwrap() == before, "{complaint}");
    }
}

#[test]
fn executives_that_start_together_share_one_new_store() {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("état 1/store.db").to_string_lossy().into_owned();
    let path = folder.path().join("gauge.mvasm").to_string_lossy().into_owned();
    std::fs::write(&path, GAUGE).unwrap();
    let add_one = |number: u32| {
        let execd = Execd::with(&["--store", &store]);
        let (client, mut spec) = (execd.client(), at_function("double"));
        client.load(&path).unwrap();
        client.remember().unwrap();
        spec.condition = Some(format!("r0 == {number}"));
        client.add_breakpoint(spec, None).unwrap();
        client.breakpoints().unwrap().len()
    };
    std::thread::scope(|scope| (0..4).for_each(|number| _ = scope.spawn(move || add_one(number))));
    assert_eq!(add_one(4), 5);
}

#[test]
fn a_store_that_another_process_holds_fails_only_what_needs_it() {
    let execd = Execd::start();
    let client = execd.client();
    let pid = client.load(&execd.write("gauge.mvasm", GAUGE)).unwrap().pid;
    let holder = Connection::open(execd.path("store.db")).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_fails(client.set_value(0x101, 4.0), ErrorCode::StoreFailed, "set, but not saved");
    client.run(pid, Motion::Instruction);
    client.terminate(pid).unwrap();

    drop(holder);
    client.load(&execd.path("gauge.mvasm")).unwrap();
    client.set_value(0x101, 5.0).unwrap();
}

#[test]
fn nothing_is_acknowledged_once_the_store_has_been_removed() {
    let execd = Execd::start();
    let client = execd.client();
    client.load(&execd.write("gauge.mvasm", GAUGE)).unwrap();
    std::fs::remove_file(execd.path("store.db")).unwrap();
    assert_fails(client.set_value(0x101, 4.0), ErrorCode::StoreFailed, "has been removed");
}
