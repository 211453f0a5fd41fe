//! The figures of `docs/performance.md`, each against its target.

mod adapter;
mod compiler;
mod executive;
mod history;
mod kernel;
mod lua;
mod lua_history;
mod machine;
mod remote;
mod scale;
mod scoreboard;
mod terminal;
mod timing;
mod tui;
mod wire;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::{root, target};
use scoreboard::Scoreboard;
pub use wire::echo;

struct Workload {
    name: &'static str,
    steps: u64,
    exit_code: u32,
    /// A label in its inner loop, a condition that is never true there, and the passes through it.
    hot_line: (&'static str, &'static str, u64),
}

const WORKLOADS: [Workload; 3] = [
    Workload {
        name: "arith",
        steps: 208_000_008,
        exit_code: 721_346_351,
        hot_line: ("loop", "r12 == 0", 16_000_000),
    },
    Workload {
        name: "memory",
        steps: 213_370_671,
        exit_code: 1_097_388_852,
        hot_line: ("scan", "*(char *)(r8 + r1) > 1 && r1 < 0", 8_190_000),
    },
    Workload {
        name: "calls",
        steps: 238_885_623,
        exit_code: 9_227_465,
        hot_line: ("fib", "r1 > 35", 29_860_703),
    },
];
const TASKS: usize = 8;

fn hsx<S: AsRef<OsStr>>(arguments: impl IntoIterator<Item = S>) -> Command {
    let mut command = Command::new(target().join("release/hsx"));
    command.args(arguments).current_dir(root());
    command
}

fn vectors() -> PathBuf {
    root().join("tests/vectors/hsx/bench")
}

impl Workload {
    fn image(&self) -> PathBuf {
        vectors().join(self.name).with_extension("hxe")
    }
}

/// Eight programs that call a service every 50 instructions or so, out of step.
fn write_talkers(folder: &Path) -> Result<Vec<PathBuf>> {
    let write = |task: usize| {
        let path = folder.join(format!("talker{task}.mvasm"));
        std::fs::write(
            &path,
            format!("again:\n{}SVC 0\nJMP again", "ADD R2, R2, R1\n".repeat(45 + task)),
        )?;
        Ok(path)
    };
    (0..TASKS).map(write).collect()
}

/// `only` names one of the parts.
pub fn run(only: Option<&str>) -> Result<()> {
    type Part = fn(&mut Scoreboard) -> Result<()>;
    // A race pins this process to one core, so the parts that need two come first.
    let parts: [(&str, Part); 13] = [
        ("adapter", adapter::measure),
        ("compiler", compiler::measure),
        ("executive", executive::measure),
        ("history", history::measure_moves),
        ("kernel", kernel::measure),
        ("lua", lua::measure_delays),
        ("lua", lua_history::measure),
        ("remote", remote::measure),
        ("scale", scale::measure),
        ("tui", tui::measure),
        ("history", history::measure_recording),
        ("lua", lua::measure_slowdowns),
        ("machine", machine::measure),
    ];
    let mut board = Scoreboard::default();
    for (_, measure) in parts.into_iter().filter(|(name, _)| only.is_none_or(|only| only == *name))
    {
        measure(&mut board)?;
        println!();
    }
    ensure!(board.misses == 0, "{} figures miss their targets", board.misses);
    Ok(())
}
