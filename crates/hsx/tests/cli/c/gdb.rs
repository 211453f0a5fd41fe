//! The same steps in GDB, on a native build, and in hsx.

use std::process::Command;

use crate::harness::{Debugger, Finished, Folder, repository, vector};

/// Each stop of `step` from the start of `main`: its line, and each expression's value or nothing.
type Walk = Vec<(u64, Vec<Option<String>>)>;

fn by_gdb(folder: &Folder, steps: usize, expressions: &[&str]) -> Walk {
    let run = |words: &[&str]| {
        Finished::from(
            Command::new(words[0])
                .args(&words[1..])
                .current_dir(folder.path(""))
                .output()
                .expect("'cargo xtask test' sets it up"),
        )
    };
    assert_eq!(run(&["clang", "-w", "-gdwarf-4", "a.c", "-o", "native"]).stderr, "");
    let mut words = Vec::from_iter(
        [
            "gdb",
            "-batch",
            "-nx",
            "native",
            "-ex",
            "skip -rfu printf",
            "-ex",
            "break main",
            "-ex",
            "run",
        ]
        .map(String::from),
    );
    for _ in 0..steps {
        let values = expressions.iter().flat_map(|it| ["echo \\n@".into(), format!("output {it}")]);
        let commands = ["echo \\n@".into(), "info line".into()]
            .into_iter()
            .chain(values)
            .chain(["echo \\n".into(), "step".into()]);
        words.extend(commands.flat_map(|command: String| ["-ex".into(), command]));
    }
    let said = run(&Vec::from_iter(words.iter().map(String::as_str))).stdout;
    let answers = Vec::from_iter(said.lines().filter_map(|line| line.strip_prefix('@')));
    let stop = |answers: &[&str]| {
        let line = answers[0]
            .split(' ')
            .nth(1)
            .and_then(|it| it.parse().ok())
            .unwrap_or_else(|| panic!("{said}"));
        (line, answers[1..].iter().map(|it| (!it.is_empty()).then(|| it.to_string())).collect())
    };
    answers.chunks(1 + expressions.len()).map(stop).collect()
}

fn by_hsx(folder: Folder, steps: usize, expressions: &[&str]) -> Walk {
    let mut debugger = Debugger::start(folder, &["a.c"]);
    debugger.ok("tbreak main");
    let mut stop = |index| {
        let line =
            debugger.ok(if index == 0 { "continue" } else { "step" })["line"].as_u64().unwrap();
        let value = |it| {
            debugger.begin(&format!("print {it}"));
            debugger.reply()["result"]["value"].as_str().map(String::from)
        };
        (line, expressions.iter().map(value).collect())
    };
    (0..steps).map(&mut stop).collect()
}

/// The expressions have to be such that none is read before it is set.
fn agrees(source: &str, steps: usize, expressions: &[&str]) {
    let folder = Folder::with(&[("a.c", &std::fs::read_to_string(source).unwrap())]);
    let expected = by_gdb(&folder, steps, expressions);
    assert!(expected.iter().any(|(_, values)| values.iter().all(Option::is_some)), "{expected:?}");
    assert_eq!(by_hsx(folder, steps, expressions), expected);
}

#[test]
fn recursion() {
    agrees(&vector("c/c_fib.c"), 30, &["n"]);
}

#[test]
fn structures_enums_and_bit_fields() {
    let source = repository().join("crates/hsx/tests/cli/c/programs/ledger.c");
    agrees(
        source.to_str().unwrap(),
        24,
        &["accounts", "*account", "amount", "account->history[1]"],
    );
}
