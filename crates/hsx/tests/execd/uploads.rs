//! Files that a client sends.

use serde_json::json;

use crate::support::Execd;

#[test]
fn a_file_comes_in_pieces_and_replaces_the_earlier_one_only_when_it_is_whole() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    let mut put = |data: &str, offset: u64, more: bool| {
        wire.ask(json!({"cmd": "upload", "name": "a b/må.txt", "data": data, "offset": offset, "more": more}))
    };
    let path = put("6f6c64", 0, false)["path"].as_str().unwrap().to_owned();
    assert_eq!(path, execd.path("uploads/a b/må.txt"));
    put("6e", 0, true);
    assert!(
        put("00", 5, false)["error"].as_str().unwrap().contains("not where its last piece ended")
    );
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
    put("6577", 1, false);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "new");
}

#[test]
fn nothing_is_written_outside_the_folder_or_beyond_the_limits() {
    let execd = Execd::start();
    let mut wire = execd.wire();
    for name in ["../escaped", "a/../../escaped", &execd.path("escaped"), ".", &"a/".repeat(65)] {
        assert!(
            wire.error(json!({"cmd": "upload", "name": name, "data": "00"}))
                .contains("a relative path"),
            "{name}"
        );
    }
    assert!(!std::fs::exists(execd.path("escaped")).unwrap());
    assert!(
        wire.error(json!({"cmd": "upload", "name": "a", "data": "00", "offset": 64 << 20}))
            .contains("64 MiB")
    );

    std::fs::create_dir_all(execd.path("uploads")).unwrap();
    std::fs::File::create(execd.path("uploads/large")).unwrap().set_len(1 << 30).unwrap();
    assert!(
        wire.error(json!({"cmd": "upload", "name": "a", "data": "00"})).contains("holds 1 GiB")
    );
    std::fs::remove_file(execd.path("uploads/large")).unwrap();
    wire.ok(json!({"cmd": "upload", "name": "a", "data": "00"}));
}
