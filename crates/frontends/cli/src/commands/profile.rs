//! The command that tells where a program has spent its instructions or its time.

use std::path::Path;

use hsx_profile::{Export, Summary, caveat, grouped, share, unit_name};
use hsxdbg::{Capability, CostUnit, ErrorCode, Profile, Result};

use super::{Command, Completes, Needs};
use crate::args::Args;
use crate::context::Context;
use crate::paths;
use crate::report::{Report, Tone};

const FUNCTIONS_SHOWN: usize = 20;
const LINES_SHOWN: usize = 10;

pub const COMMANDS: &[Command] = &[Command::new(&["profile"], "[FILE|start [coverage]|stop|clear]", profile)
    .help(
        "Show the cost of each function and line, or write it to a .svg, .folded, .json or .lcov file. \
         It covers what lies between 'start' and 'stop', and for HSX without those, or after 'clear', all of history. \
         Lua is sampled, and with 'coverage' counts its lines too.",
    )
    .completing(Completes::Paths)
    .needing(Needs::Engine)
        .taking_over()];

fn profile(cx: &mut Context, mut args: Args) -> Result<Report> {
    // An HSX profile is of all tasks.
    let replays = cx.client.capabilities()?.contains(&Capability::Machine);
    let pid = cx.pid().or_else(|error| if replays { Ok(0) } else { Err(error) })?;
    if args.eat("start") {
        let with_coverage = args.eat("coverage");
        args.finish().and_then(|()| cx.client.start_profile(pid, with_coverage))?;
        return Ok(Report::default()
            .with("started", true)
            .line("The profile begins here. Run on, and 'profile' shows it."));
    }
    if args.eat("stop") {
        args.finish().and_then(|()| cx.client.stop_profile(pid))?;
        return Ok(Report::default()
            .with("started", false)
            .line("The profile ends here, and 'profile' shows it."));
    }
    if args.eat("clear") {
        args.finish().and_then(|()| cx.client.forget_profile(pid))?;
        let text = if replays {
            "Profiles cover all of history again."
        } else {
            "The samples are dropped."
        };
        return Ok(Report::default().with("started", false).line(text));
    }
    let path = args.rest().ok().map(paths::typed);
    let path = path.as_deref().map(Path::new);
    let export = path.map(Export::of).transpose()?;
    let profile = cx.with_progress(|client, on_progress| {
        client.profile(pid, export.is_some_and(Export::needs_spans), on_progress)
    });
    let profile = profile.map_err(|why| match why.code {
        ErrorCode::NotFound if !replays => {
            why.code.because(format!("{why}; 'profile start' does that"))
        }
        _ => why,
    })?;
    match export.zip(path) {
        Some((export, path)) => Ok(Report::default()
            .with("path", path.to_string_lossy())
            .line(export.write(&profile, path)?)),
        None => Ok(describe(&profile)),
    }
}

/// Right-aligns the first `count` cells of each row, under their headings.
fn numbers_right<const N: usize>(
    headings: [&str; N],
    count: usize,
    rows: impl Iterator<Item = [String; N]>,
) -> Report {
    let mut rows = Vec::from_iter([headings.map(str::to_owned)].into_iter().chain(rows));
    for column in 0..count {
        let width = rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        rows.iter_mut().for_each(|row| row[column] = format!("{:>width$}", row[column]));
    }
    let (has_rows, tones) =
        (rows.len() > 1, [Tone::Heading].into_iter().chain(std::iter::repeat(Tone::Plain)));
    if has_rows {
        Report::default().line("").table(None, tones.zip(rows))
    } else {
        Report::default()
    }
}

/// The text has the dearest functions and lines, and the fields have all.
pub fn describe(profile: &Profile) -> Report {
    let summary = Summary::of(profile);
    let (total, is_exact) = (summary.total, summary.unit == CostUnit::Instructions);
    let functions = summary.functions.iter().take(FUNCTIONS_SHOWN).map(|it| {
        let place = it
            .file
            .as_ref()
            .zip(it.line)
            .map(|(file, line)| format!("{file}:{line}"))
            .unwrap_or_default();
        let (calls, name) =
            (it.calls.map(grouped).unwrap_or_default(), it.function.clone().unwrap_or_default());
        [
            grouped(it.own),
            share(it.own, total),
            grouped(it.total),
            share(it.total, total),
            calls,
            name,
            place,
        ]
    });
    let lines = summary.lines.iter().take(LINES_SHOWN).map(|it| {
        [
            grouped(it.cost),
            share(it.cost, total),
            format!("{}:{}", it.file, it.line),
            it.function.clone().unwrap_or_default(),
        ]
    });
    let left_out = summary
        .functions
        .len()
        .checked_sub(FUNCTIONS_SHOWN + 1)
        .map(|more| (Tone::Aside, format!("and {} more", more + 1)));
    let coverage = summary
        .coverage
        .map(|(ran, all)| format!(" {ran} of {all} lines ran."))
        .unwrap_or_default();
    let period = if is_exact { "" } else { ", one for each millisecond" };
    Report::of(&summary)
        .line(format!("{} {}{period}.{coverage}", grouped(total), unit_name(summary.unit)))
        .lines(caveat(profile).map(|text| (Tone::Aside, text)))
        .and(numbers_right(
            [
                "Self",
                "%",
                "Total",
                "%",
                if is_exact { "Calls" } else { "" },
                "Function",
                "Defined at",
            ],
            5,
            functions,
        ))
        .lines(left_out)
        .and(numbers_right(["Self", "%", "Line", "Function"], 2, lines))
}
