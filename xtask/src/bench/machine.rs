//! The figures of the machine and of the debugger in process.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::timing::{self, Race, launch, median};
use super::{Scoreboard, TASKS, WORKLOADS, Workload, hsx, vectors, write_talkers};

const BREAKPOINTS: usize = 100;

/// Enters one task and eight that call a service every 50 instructions or so, out of step.
fn enter_talkers(race: &mut Race, folder: &Path) -> Result<()> {
    let paths = write_talkers(folder)?;
    for (name, count) in [("one talker", 1), ("eight talkers", TASKS)] {
        let mut run = hsx(["run", "--json", "--executive", "--max-steps", "20000000"]);
        run.args(&paths[..count]);
        race.enter(name.to_owned(), run, "max_steps".to_owned());
    }
    Ok(())
}

fn build_native(folder: &Path) -> Result<PathBuf> {
    let native = folder.join("native");
    crate::run(
        Command::new("cc").arg("-O1").arg(vectors().join("native.c")).arg("-o").arg(&native),
    )
    .context("the yardstick needs a C compiler named cc")?;
    Ok(native)
}

impl Workload {
    /// Its source, with code that never runs after it: the originals are too short for 100 breakpoints.
    fn with_cold_code(&self, folder: &Path) -> Result<PathBuf> {
        let mut source = fs::read_to_string(self.image().with_extension("mvasm"))?;
        source.extend((0..BREAKPOINTS).map(|number| format!("cold{number}: RET\n")));
        let path = folder.join(self.name).with_extension("mvasm");
        fs::write(&path, source)?;
        Ok(path)
    }

    fn enter(&self, race: &mut Race, native: &Path, folder: &Path) -> Result<()> {
        let name = |variant: &str| format!("{} {variant}", self.name);
        let finished = format!("\"exit_code\":{}", self.exit_code);
        let mut yardstick = Command::new(native);
        yardstick.arg(self.name);
        race.enter(name("native"), yardstick, self.exit_code.to_string());

        let mut run = hsx(["run", "--json"]);
        run.arg(self.image());
        race.enter(name("run"), run, finished.clone());

        let source = self.with_cold_code(folder)?;
        let mut debug = |variant: &str, commands: Vec<String>| {
            let mut command = hsx(["dbg", "--json"]);
            command
                .arg(&source)
                .args(commands.iter().flat_map(|line| ["-c", line]))
                .args(["-c", "continue"]);
            race.enter(name(variant), command, finished.clone());
        };
        debug(
            "breakpoints",
            (0..BREAKPOINTS).map(|number| format!("break cold{number}")).collect(),
        );
        debug("watchpoint", vec!["watch *0x6000".to_owned()]);
        let (label, condition, _) = self.hot_line;
        debug("condition", vec![format!("break {label} if {condition}")]);

        let mut several =
            hsx(["run", "--json", "--executive", "--max-steps", &self.steps.to_string()]);
        several.args(vec![self.image(); TASKS]);
        race.enter(name("tasks"), several, "\"stop\":\"max_steps\"".to_owned());
        Ok(())
    }
}

/// The seconds that each variant of one workload took in one round.
type Times<'a> = &'a dyn Fn(&str) -> f64;

pub fn measure(board: &mut Scoreboard) -> Result<()> {
    let mut example =
        hsx(["dbg", "--json", "examples/mailbox/logger.mvasm", "examples/mailbox/sensor.mvasm"]);
    let launches = (0..timing::ROUNDS)
        .map(|_| launch(&mut example, "continue"))
        .collect::<Result<Vec<_>>>()?;

    let folder = tempfile::tempdir()?;
    let native = build_native(folder.path())?;
    let mut race = Race::default();
    for workload in &WORKLOADS {
        workload.enter(&mut race, &native, folder.path())?;
    }
    enter_talkers(&mut race, folder.path())?;
    let seconds = race.run(timing::ROUNDS)?;
    // The median over the rounds of a figure that is worked out within each round.
    let each = |figure: &dyn Fn(&Workload, Times) -> f64| {
        WORKLOADS.each_ref().map(|workload| {
            let in_round = |round: usize| {
                figure(workload, &|variant| seconds[&format!("{} {variant}", workload.name)][round])
            };
            median((0..timing::ROUNDS).map(in_round).collect())
        })
    };
    let against_run = |variant: &str| each(&|_, time| time(variant) / time("run"));
    let condition = each(&|workload, time| {
        let (_, _, passes) = workload.hot_line;
        (time("condition") / time("run") - 1.0) * workload.steps as f64 / passes as f64
    });

    println!("| Figure | arith | memory | calls | Overall | Target |\n|---|---|---|---|---|---|");
    board.mean_of(
        "`hsx run`, ns per instruction",
        each(&|workload, time| time("run") * 1e9 / workload.steps as f64),
        None,
    );
    board.mean_of(
        "`hsx run` / native C",
        each(&|_, time| time("run") / time("native")),
        Some(10.0),
    );
    board.worst_of("100 breakpoints not hit / `hsx run`", against_run("breakpoints"), 1.1);
    board.worst_of("A quiet watchpoint / `hsx run`", against_run("watchpoint"), 1.5);
    board.worst_of("A false condition, in instructions' time", condition, 50.0);
    board.worst_of("Eight busy tasks / one, per instruction", against_run("tasks"), 4.0);
    let talkers =
        seconds["eight talkers"].iter().zip(&seconds["one talker"]).map(|(eight, one)| eight / one);
    board.row(
        "The same, with a service every 50 instructions",
        &[],
        median(talkers.collect()),
        None,
    );

    board.row(
        "Launch to stopped at entry, ms",
        &[],
        median(launches.iter().map(|(seconds, _)| seconds * 1e3).collect()),
        Some(10.0),
    );
    match launches.iter().filter_map(|(_, megabytes)| *megabytes).reduce(f64::max) {
        Some(megabytes) => board.row("Peak resident memory, MB", &[], megabytes, Some(20.0)),
        None => println!("\nPeak memory was not measured: this system has no /proc."),
    }
    Ok(())
}
