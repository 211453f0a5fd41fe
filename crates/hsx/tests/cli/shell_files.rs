//! `hsx shell`: folders, bundles and traces.

use crate::site::Site;

/// As an editor on Windows would save it.
fn with_bom_and_crlf(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn paths_are_relative_to_the_shells_folder() {
    let site = Site::with(&[]);
    site.folder.write("blå bær/spin.hxe", site.folder.read("spin.hxe"));
    let finished = site.pipe("shell", "ls\ncd 'blå bær'\npwd\nls\nload spin\ncd nowhere\n");
    assert!(finished.stdout.contains("blå bær/\n"), "{}", finished.stdout);
    assert!(
        finished.stdout.contains("blå bær\nspin.hxe\nLoaded spin as task 1"),
        "{}",
        finished.stdout
    );
    assert!(finished.stderr.starts_with("error: cannot enter nowhere"));
    site.refuses("load nothing", "no such file");
}

#[cfg(unix)]
#[test]
fn a_tilde_is_the_home_folder() {
    let site = Site::with(&[]);
    site.shows("load ~/counter --symbols ~/counter.sym", "4 symbols");
    site.shows("ls ~", "counter.hxe");
}

#[test]
fn the_load_flags_may_come_first() {
    let site = Site::with(&[]);
    site.folder.write("other.sym", site.folder.read("counter.sym"));
    site.shows("--path counter.hxe --symbols other.sym --verbose load", "other.sym");
    site.shows("--verbose reload 1", "Entry 0x0000");
}

#[test]
fn a_saved_bundle_loads_its_programs_again() {
    let site = Site::with(&[]);
    site.refuses("save pair", "nothing to save");
    site.pipe("shell", "load consumer\nload producer\n");
    site.refuses("save ../pair", "is not a name");
    site.shows("save pair", "Saved 2 programs");
    assert_eq!(site.folder.read("savefiles/pair.txt").split(|&byte| byte == b'\n').count(), 3);
    site.shell("restart vm");
    let replies = site.json("load pair");
    assert_eq!(
        [&replies[0]["image"]["app_name"], &replies[1]["image"]["app_name"]],
        ["consumer", "producer"]
    );
    site.refuses("load pair --symbols counter.sym", "is for one program");
}

#[test]
fn a_bundle_written_by_hand_is_read_or_refused_whole() {
    let site = Site::with(&[]);
    site.folder.write("mine/nær her.hxe", site.folder.read("spin.hxe"));
    site.folder.write("mine/bad.txt", "counter.hxe\n\nmissing.hxe\n");
    site.refuses(
        "load mine/bad.txt",
        "bad.txt:3: there is no file missing.hxe; nothing was loaded",
    );
    site.folder.write("mine/good.txt", with_bom_and_crlf("# two\nnær her.hxe\n\ncounter\n"));
    site.shows("load mine/good", "Loaded counter as task 2");
}

fn traced() -> Site {
    let site = Site::with(&["counter", "spin"]);
    site.shows("trace 1 on", "Task 1's trace is on, with room for 256 records.");
    site.shell("step 7 -p 1");
    site
}

#[test]
fn a_trace_shows_instructions_and_their_effects() {
    let site = traced();
    site.shows("trace 1 records", "0x0008 01800005 LDI R8, 5 ---- R8=0x5");
    site.shows("trace 1 records 1", "PUSH R7 ---- R15=0xfff0 [0xfff0] <- 0xfff8\n1 of 7 records");
    site.shows("trace config buffer 2", "room for 2 records");
    site.shows("trace config changed-regs off", "is off");
    site.shell("step 2 -p 1");
    site.shows("trace 1 records", "MOV R7, R15 ----\n");
    site.shows("trace 1 records", "2 of 2 records");
    site.shows("trace 1 off", "is off");
    site.shows("trace 1", "is on");
}

#[test]
fn every_form_of_an_export_can_be_imported() {
    let site = traced();
    site.shows("trace 1 export --output 'spor på én.json'", "Wrote 7 records");
    site.shows("trace 2 import 'spor på én.json'", "Read 7 records. Task 2's buffer holds 7.");
    // The other program's code must not be shown for them.
    site.shows("trace 2 records 1", "0x0028 40070000 - ");

    let reply = site.json("trace 1 export 2");
    let forms =
        [site.shell("trace 1 export 2"), reply["trace"]["records"].to_string(), reply.to_string()];
    for (held, text) in [9, 11, 13].into_iter().zip(forms) {
        site.folder.write("edited.json", with_bom_and_crlf(&text));
        site.shows("trace 2 import edited.json --append", &format!("holds {held}."));
    }
    site.shows("trace 2 import edited.json", "holds 2.");
}

#[test]
fn a_trace_that_this_version_exported_is_imported_whole() {
    let site = Site::with(&["counter"]);
    let sample =
        std::fs::read(crate::harness::repository().join("tests/samples/trace-1.json")).unwrap();
    site.folder.write("sample.json", &sample);
    site.shell("trace 1 import sample.json");
    let exported: serde_json::Value = serde_json::from_slice(&sample).unwrap();
    assert_eq!(site.json("trace 1 export")["trace"]["records"], exported["records"]);
}

#[test]
fn a_bad_trace_file_is_refused_with_its_place() {
    let site = traced();
    for (text, complaint) in [
        ("[{", "bad.json is not JSON"),
        ("{}", "bad.json has no list of records"),
        (r#"{"format": "hsx.trace/2", "records": []}"#, "bad.json has the format 'hsx.trace/2'"),
        ("[{\"pc\": 4}]", "bad.json, record 1:"),
    ] {
        site.folder.write("bad.json", text);
        site.refuses("trace 1 import bad.json", complaint);
    }
    site.refuses("trace 1 export -o nowhere/out.json", "cannot write");
    site.shows("trace 1 records", "7 of 7 records");
}

#[test]
fn traces_are_kept_by_name() {
    let site = traced();
    site.shows("trace 1 save first", "Saved 7 records as first.");
    site.shows("trace saved", "first 7");
    site.shows("trace 2 load first", "holds 7.");
    site.shell("trace delete first");
    site.shows("trace saved", "No trace is saved.");
}
