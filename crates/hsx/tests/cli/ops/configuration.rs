//! The file, the flags, and `config`.

use crate::support::bench::Bench;
use crate::support::repository;

#[test]
fn flags_override_the_file_which_overrides_the_defaults() {
    let bench = Bench::with("logging.level = 'ERROR'\nname = 'of-the-file'");
    let config = bench.ok("config --vm-port 7 --name of-the-flag")["config"].take();
    assert_eq!((&config["vm"]["port"], &config["name"]), (&7.into(), &"of-the-flag".into()));
    assert_eq!(
        (&config["logging"]["level"], &config["restart"]["limit"]),
        (&"error".into(), &5.into())
    );
    bench.write("effective.toml", &bench.text("config show"));
    assert_eq!(bench.ok("config --config effective.toml")["config"], bench.ok("config")["config"]);
    bench.fails("config --host 192.0.2.1", "--host: '192.0.2.1' is not a loopback address");
    bench.fails("status --config nowhere.toml", "nowhere.toml: no such file");
}

#[test]
fn a_file_as_windows_saves_it_is_read_like_any_other() {
    let bench = Bench::with("");
    std::fs::create_dir(bench.path("Apps")).unwrap();
    bench.write("Apps/Måler.mvasm", "main:\n RET\n");
    bench.configure("vm.programs\t=\t['apps\\måler.MVASM']");
    bench.write(
        "manager.toml",
        &format!("\u{feff}{}", bench.read("manager.toml").replace('\n', "\r\n")),
    );
    bench.ok("start");
    assert_eq!(bench.client().tasks().unwrap().len(), 1);
}

#[test]
fn a_mistake_has_its_line_and_does_not_keep_a_running_bench_from_being_stopped() {
    let bench = Bench::with("");
    bench.configure("\nvm.programs = [\n  'manager.toml',\n  'gone.hxe',\n]");
    bench.fails("start", "manager.toml:4: there is no file");

    bench.configure("");
    assert!(bench.ok("start").get("configuration_differs").is_none());
    bench.configure("restart.limit = 'many'");
    bench.fails("config", "manager.toml:1: invalid type");
    assert!(
        bench
            .text("status")
            .contains("manager.toml:1: invalid type: string \"many\", expected a whole number")
    );
    bench.configure("restart.limit = 9");
    assert!(bench.text("status").contains("began with another configuration"));
    bench.configure("restart.limit = 'many'");
    assert_eq!(bench.text("stop"), "exec: stopped\nvm: stopped\n");
}

#[test]
fn the_example_is_written_once_and_is_valid() {
    let bench = Bench::with("");
    bench.fails("config init", "exists already");
    bench.ok("config example new/example.toml");
    assert_eq!(bench.read("new/example.toml"), bench.text("config example"));
    assert_eq!(bench.ok("config --config new/example.toml")["config"]["exec"]["port"], 9998);
}

#[test]
fn the_systemd_unit_runs_a_command_that_there_is() {
    let unit = std::fs::read_to_string(repository().join("packaging/systemd/hsx-manager.service"))
        .unwrap();
    let line =
        unit.lines().find_map(|line| line.strip_prefix("ExecStart=/usr/bin/hsx manager ")).unwrap();
    assert!(Bench::with("").text(&format!("{line} --help")).starts_with("Be the supervisor"));
}
