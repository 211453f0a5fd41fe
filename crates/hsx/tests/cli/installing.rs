//! What a package has beside `hsx` itself.

use std::process::Command;

use crate::harness::{Finished, Folder};
use crate::support::Execd;

const MANAGER: &str = env!("CARGO_BIN_EXE_hsx-manager");
const SHELL: &str = env!("CARGO_BIN_EXE_hsx-shell");

fn run(program: impl AsRef<std::ffi::OsStr>, folder: &Folder, arguments: &[&str]) -> Finished {
    Command::new(program)
        .args(arguments)
        .env("HSX_HOME", folder.path("home"))
        .output()
        .unwrap()
        .into()
}

#[test]
fn an_entry_point_is_its_command_even_through_a_link() {
    let (folder, execd) = (Folder::with(&[]), Execd::start());
    let version = format!("hsx-manager {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(run(MANAGER, &folder, &["--version"]).stdout, version);
    std::os::unix::fs::symlink(SHELL, folder.path("sh")).unwrap();
    let refused =
        run(folder.path("sh"), &folder, &["--port", &execd.port.to_string(), "kill", "9"]);
    assert_eq!(
        (refused.status, refused.stderr.contains("unknown pid 9")),
        (1, true),
        "{}",
        refused.stderr
    );
}

#[test]
fn bash_completes_commands_and_the_flags_of_entry_points() {
    let folder = Folder::with(&[]);
    folder.write("hsx.bash", folder.succeeds(&["completions", "bash"]));
    let complete = r#". "$0"; COMP_WORDS=("$@") COMP_CWORD=1
        $(complete -p "$1" | sed 's/.*-F \([^ ]*\).*/\1/') "$1" "$2" "$1"; echo $COMPREPLY"#;
    let script = folder.path("hsx.bash").display().to_string();
    for (program, begun, whole) in
        [("hsx", "exe", "execd\n"), ("hsx-manager", "--exec", "--exec-port\n")]
    {
        assert_eq!(run("bash", &folder, &["-c", complete, &script, program, begun]).stdout, whole);
    }
}

#[test]
fn each_command_that_is_shown_has_a_man_page() {
    let folder = Folder::with(&[]);
    folder.succeeds(&["man", "new/man1"]);
    let page = |name| String::from_utf8(folder.read(&format!("new/man1/{name}.1"))).unwrap();
    assert!(
        page("hsx").contains(r"hsx\-dbg(1)") && page("hsx").contains(env!("CARGO_PKG_VERSION"))
    );
    assert!(
        page("hsx-manager-start").contains("hsx manager start")
            && page("hsx-shell").contains("port")
    );
    assert!(!folder.path("new/man1/hsx-lua-process.1").exists());
}

#[test]
fn a_first_mistake_is_told_the_way_on() {
    let folder = Folder::with(&[("a.lua", ""), ("a.py", ""), ("a.mvasm", "RET")]);
    folder.fails(&["a.lua"], "'hsx dbg FILE' debugs a program");
    folder.fails(&["run", "a.py"], "'python3 a.py' does");
    folder.fails(&["profile", "a.py"], "does not profile Python");
    folder.fails(&["dbg", "--python", "python3", "a.lua"], "a.lua is none");
    folder.fails(&["dbg", "a.mvasm", "5"], "'5' is not a further program");
}
