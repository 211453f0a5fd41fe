//! The same programs, built by `hsx cc` and by this machine's `cc`.

use std::ops::Range;
use std::process::Command;

use crate::harness::{Finished, Folder, repository};

const CSMITH_HEADERS: &str = "-I/usr/include/csmith";
/// Most then fit, even without optimisation.
const CSMITH_FLAGS: &str = "--no-argc --max-funcs 4 --max-block-depth 3 --max-block-size 3 --max-expr-complexity 5 --max-array-dim 2";

fn output_of(command: &mut Command) -> Finished {
    command
        .output()
        .unwrap_or_else(|why| panic!("{command:?}: {why}; 'cargo xtask test' sets it up"))
        .into()
}

/// `None` if it does not end, as some of csmith's do not.
fn natively(folder: &Folder, source: &str, flags: &[&str]) -> Option<(i32, String)> {
    let built = output_of(
        Command::new("cc")
            .args(["-w", source, "-o", "native"])
            .args(flags)
            .current_dir(folder.path("")),
    );
    assert_eq!(built.status, 0, "{}", built.stderr);
    let run = output_of(
        Command::new("sh")
            .args(["-c", "ulimit -t 1; ./native; exit $?"])
            .current_dir(folder.path("")),
    );
    (run.status < 128).then_some((run.status, run.stdout))
}

fn on_the_machine(folder: &Folder) -> (i32, String) {
    let run = folder.hsx(&["run", "a.hxe"]);
    assert_eq!(run.stderr, "");
    (run.status, run.stdout)
}

fn agrees_at_every_level(name: &str) {
    let source = repository().join(format!("crates/hsx/tests/cli/c/programs/{name}.c"));
    let (folder, source) = (Folder::with(&[]), source.to_str().unwrap());
    let expected = natively(&folder, source, &["-lm"]).unwrap();
    for level in ["-O0", "-O1", "-O2", "-Os"] {
        folder.succeeds(&["cc", level, "-Wno-everything", source, "-o", "a.hxe"]);
        assert_eq!(on_the_machine(&folder), expected, "{level}");
    }
}

#[test]
fn the_language() {
    agrees_at_every_level("language")
}

#[test]
fn integers_of_every_width() {
    agrees_at_every_level("integers")
}

#[test]
fn floats_to_the_last_bit() {
    agrees_at_every_level("floats")
}

#[test]
fn the_formats_of_printf() {
    agrees_at_every_level("formats")
}

#[test]
fn strings_sorting_and_the_heap() {
    agrees_at_every_level("library")
}

fn seeds() -> Range<u32> {
    let given = std::env::var("HSX_CSMITH_SEEDS").unwrap_or("1..5".into());
    let (first, end) = given.split_once("..").expect("HSX_CSMITH_SEEDS is such as 1..301");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn programs_of_csmith() {
    let (folder, mut agreed, mut refused, mut endless) = (Folder::with(&[]), 0, 0, 0);
    for seed in seeds() {
        let mut csmith = Command::new("csmith");
        csmith.args(CSMITH_FLAGS.split(' ')).args(["--seed", &seed.to_string()]);
        folder.write("a.c", output_of(csmith.current_dir(folder.path(""))).stdout);
        // Its constants are longs, which have to be as wide as the machine's.
        let Some(expected) = natively(&folder, "a.c", &["-m32", CSMITH_HEADERS]) else {
            endless += 1;
            continue;
        };
        for level in ["-O0", "-O2"] {
            let built = folder.hsx(&["cc", level, "-Wno-everything", CSMITH_HEADERS, "a.c"]);
            if built.status == 0 {
                assert_eq!(on_the_machine(&folder), expected, "seed {seed} at {level}");
                agreed += 1;
            } else {
                assert!(built.stderr.contains(" fit"), "seed {seed} at {level}: {}", built.stderr);
                refused += 1;
            }
        }
    }
    println!("{agreed} builds agree, {refused} do not fit, and {endless} programs do not end");
    assert!(agreed > refused);
}
