//! The files, and `logs`.

use super::Follower;
use crate::harness::column;
use crate::support::bench::Bench;
use crate::support::{HSX, eventually};

#[test]
fn output_is_stamped_made_harmless_and_rotated_in_the_chosen_folder() {
    let script = r#"seq 500; printf "\033[2Jloud\377\n" >&2; exec "$0" vm "$@""#;
    let logging = "logging = { folder = 'my logs', max_size = '2 kB', keep = 2 }";
    let bench = Bench::with(&format!("vm.command = ['sh', '-c', '{script}', '{HSX}']\n{logging}"));
    bench.ok("start vm");
    bench.ok("stop");
    let files = Vec::from_iter(std::fs::read_dir(bench.path("my logs")).unwrap().flatten());
    assert_eq!(
        files.iter().filter(|file| file.file_name().to_string_lossy().starts_with("vm.")).count(),
        3
    );
    for text in files.iter().map(|file| std::fs::read_to_string(file.path()).unwrap()) {
        assert!(text.len() <= 2000 && !text.contains('\x1b'));
        assert!(
            text.lines().all(|line| line.find('Z') == Some(23) && !line[25..].contains("Z ")),
            "{text}"
        );
    }
    // It needs no supervisor, and reaches back into the older files.
    let texts = column(&bench.ok("logs vm -n 100")["lines"], "text");
    assert!(
        texts.starts_with("404 405 ") && texts.contains("loud") && texts.ends_with("shutting down"),
        "{texts}"
    );
    assert!(
        bench.text("logs").lines().last().unwrap().ends_with("manager info    the supervisor ends")
    );
}

#[test]
fn following_shows_each_line_once_and_outlasts_the_supervisor() {
    let bench = Bench::with("").started();
    let (mut all, mut exec) = (
        Follower::of(&mut bench.command("logs -f")),
        Follower::of(&mut bench.command("logs exec -f --json")),
    );
    all.sees(&["manager", "exec: started"]);
    exec.sees(&[r#""source":"exec""#, "listening on"]);
    bench.ok("stop");
    all.sees(&["vm: stopped"]);
    bench.ok("start");
    all.sees(&[&format!("exec: started (pid {})", bench.pid("exec"))]);
    assert_eq!((all.count(&["the supervisor begins"]), all.count(&["exec: started"])), (2, 2));
    exec.sees(&["shutting down"]);
    assert_eq!(exec.count(&[r#""source":"exec""#]), exec.seen.len());
}

#[test]
fn a_folder_that_goes_is_made_again_and_one_that_cannot_be_is_refused() {
    let bench = Bench::with("").started();
    eventually(|| std::fs::remove_dir_all(bench.path("logs")).ok());
    bench.ok("stop");
    assert!(bench.log("manager").contains("vm: stopped"));
    bench.fails("start --log-dir manager.toml/logs", "cannot write logs in");
}
