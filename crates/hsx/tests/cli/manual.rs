//! The manual says what the product does. `cargo xtask docs` makes it so.

use std::path::PathBuf;

use crate::harness::{Folder, repository};
use crate::support::keep_current;

const PROMPT: &str = "hsxdbg> ";
const FENCE: &str = "```";

#[test]
fn the_command_reference_is_current() {
    keep_current(&repository().join("docs/commands.md"), &hsx_cli::reference());
    keep_current(&repository().join("docs/shell-commands.md"), &hsx_cli::shell_reference());
}

#[test]
fn the_protocols_schema_and_reference_are_current() {
    keep_current(&repository().join("docs/protocol.schema.json"), &hsxdbg::schema::schema_text());
    keep_current(&repository().join("docs/protocol-reference.md"), &hsxdbg::schema::reference());
}

/// What the transcript's `$` command really prints, given the lines that it types at the prompt.
fn replay(folder: &Folder, transcript: &str) -> String {
    let command = transcript.lines().next().unwrap();
    let words = command.trim_start_matches("$ hsx");
    let mut arguments: Vec<&str> = words.split_whitespace().collect();
    let typed: Vec<&str> =
        transcript.lines().filter_map(|line| line.strip_prefix(PROMPT)).collect();
    if arguments[0] == "dbg" {
        arguments.extend(["-c", "# no prompt"]);
    }
    // Each run goes one line further, so what it adds is that line's answer.
    let mut printed = folder.succeeds(&arguments);
    let mut replayed = format!("{command}\n{printed}");
    for line in typed {
        arguments.extend(["-c", line]);
        let finished = folder.hsx(&arguments);
        assert_eq!(finished.stderr, "", "{line}");
        replayed += &format!(
            "{PROMPT}{line}\n{}",
            finished.stdout.strip_prefix(&printed).expect("runs repeat exactly")
        );
        printed = finished.stdout;
    }
    replayed
}

pub fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(repository().join("docs")).unwrap().map(|it| it.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    docs.chain([repository().join("README.md")]).collect()
}

pub fn with_examples() -> Folder {
    let folder = Folder::with(&[]);
    for examples in ["examples/c", "examples/mailbox", "examples/lua", "examples/python"] {
        for entry in std::fs::read_dir(repository().join(examples)).unwrap().map(Result::unwrap) {
            folder.write(
                &format!("{examples}/{}", entry.file_name().display()),
                std::fs::read(entry.path()).unwrap(),
            );
        }
    }
    folder
}

#[test]
fn every_transcript_is_what_the_product_prints() {
    let folder = with_examples();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let current = |block: &str| match block.strip_prefix("console\n") {
            Some(transcript) => format!("console\n{}", replay(&folder, transcript)),
            None => block.to_owned(),
        };
        keep_current(&page, &text.split(FENCE).map(current).collect::<Vec<_>>().join(FENCE));
    }
}

#[test]
fn the_reference_of_keys_is_current() {
    keep_current(&repository().join("docs/keys.md"), &hsx_tui::reference());
}
