//! Listing, loading and ending tasks, and bundles of programs.

use std::path::{Path, PathBuf};

use hsx_debuggee::absolute;
use hsx_support::files;
use hsxdbg::{ErrorCode, Result, v1};

use super::{Call, Command, Offers, Words};
use crate::args::invalid;
use crate::paths::from_home;
use crate::report::Report;
use crate::views::{self, counted};

const BUNDLE_FOLDER: &str = "savefiles";
const VERBOSE: &[&str] = &["verbose", "--verbose", "-v"];

pub(super) const COMMANDS: &[Command] = &[
    Command::new(&["ps"], &["[PID]"], list).help("List the tasks, or show one with its registers. A * marks the executive's current task."),
    Command::new(&["info"], &["[PID]"], info).help("Show the tasks and the clock, or one task with its registers."),
    Command::new(&["load", "exec"], &["PROGRAM|BUNDLE [--symbols FILE] [verbose]"], load)
        .help("Make a runnable task of an image or of assembly, or of each in a bundle. The .hxe may be left off.")
        .offering(Offers::Paths),
    Command::new(&["reload"], &["PID [verbose]"], reload).help("Kill a task, and load its file as a new one. If that fails, the task stays."),
    Command::new(&["kill"], &["PID"], kill).help("End a task, and release all that it holds."),
    Command::new(&["pause"], &["PID"], |call, mut words| {
        let pid = words.pid()?;
        Ok(views::tasks::task(&call.ask(words.end(v1::Pause { pid })?)?.task))
    })
    .help("Hold a task."),
    Command::new(&["resume"], &["PID"], resume).help("Make a task runnable. The clock or a step then runs it."),
    Command::new(&["save"], &["NAME"], save).help("Write the loaded programs' paths to the bundle savefiles/NAME.txt."),
];

fn list(call: &mut Call, words: Words) -> Result<Report> {
    if words.len() > 0 {
        return info(call, words);
    }
    let list = call.ask(v1::Ps {})?.tasks;
    Ok(views::tasks::tasks(&list.tasks, list.current_pid))
}

fn info(call: &mut Call, mut words: Words) -> Result<Report> {
    let pid = words.optional_number("a pid")?;
    let info = call.ask(words.end(v1::Info { pid })?)?.info;
    info.selected_error.clone().map_or_else(
        || Ok(views::tasks::overview(&info)),
        |why| Err(ErrorCode::UnknownPid.because(why)),
    )
}

fn locate_program(folder: &Path, name: &str) -> Option<PathBuf> {
    let file = |name: &str| files::locate(folder, name).filter(|path| !path.is_dir());
    file(name).or_else(|| file(&format!("{name}.hxe")))
}

/// The programs that a word names: itself, or those in the bundle of that name.
fn programs_named(word: &str) -> Result<Vec<PathBuf>> {
    let is_bundle = files::has_extension(word.as_ref(), "txt");
    let here = Path::new(".");
    let program = locate_program(here, word).filter(|_| !is_bundle);
    let name = if is_bundle { word.to_owned() } else { format!("{word}.txt") };
    let bundle = || {
        [here, BUNDLE_FOLDER.as_ref()].into_iter().find_map(|folder| files::locate(folder, &name))
    };
    let (None, Some(bundle)) = (&program, bundle()) else {
        return Ok(vec![program.unwrap_or(word.into())]);
    };

    let text = files::read_text(&bundle).map_err(|why| ErrorCode::LoadFailed.because(why))?;
    let lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let locate = |(number, line): (usize, &str)| {
        let found = [files::folder_of(&bundle), here]
            .into_iter()
            .find_map(|folder| locate_program(folder, line));
        found.ok_or_else(|| {
            ErrorCode::LoadFailed.because(format!(
                "{}:{number}: there is no file {line}; nothing was loaded",
                bundle.display()
            ))
        })
    };
    let programs: Vec<PathBuf> = lines.map(locate).collect::<Result<_>>()?;
    if programs.is_empty() {
        Err(ErrorCode::LoadFailed.because(format!("{} lists no program", bundle.display())))
    } else {
        Ok(programs)
    }
}

/// A symbol file that is not here may still lie beside the image.
pub(super) fn symbol_file(path: String) -> String {
    let path = from_home(path);
    if Path::new(&path).exists() { absolute(path) } else { path }
}

fn load(call: &mut Call, mut words: Words) -> Result<Report> {
    let (symbols, is_verbose) =
        (words.option(&["--symbols"])?.map(symbol_file), words.flag(VERBOSE));
    let word = words.option(&["--path"])?.map_or_else(|| words.word(), Ok)?;
    let programs = programs_named(&from_home(words.end(word)?))?;
    if symbols.is_some() && programs.len() > 1 {
        return Err(invalid("--symbols is for one program, and this bundle has several"));
    }
    for path in programs.iter().map(absolute) {
        let report = views::tasks::image(
            &call.ask(v1::Load { path, symbols: symbols.clone() })?.image,
            is_verbose,
        );
        // Each is shown at once, as a later one may fail.
        if !call.as_json {
            let _ = call.console.show(report.lines);
        }
    }
    Ok(Report::default())
}

fn reload(call: &mut Call, mut words: Words) -> Result<Report> {
    let (is_verbose, pid) = (words.flag(VERBOSE), words.pid()?);
    let reloaded = call.ask(words.end(v1::Reload { pid })?)?.reload;
    Ok(Report::default()
        .line(format!("Killed task {pid}."))
        .and(views::tasks::image(&reloaded.image, is_verbose)))
}

fn kill(call: &mut Call, mut words: Words) -> Result<Report> {
    let pid = words.pid()?;
    call.ask(words.end(v1::Kill { pid })?)
        .map(|_| Report::default().line(format!("Killed task {pid}.")))
}

fn resume(call: &mut Call, mut words: Words) -> Result<Report> {
    let pid = words.pid()?;
    let report = views::tasks::task(&call.ask(words.end(v1::Resume { pid })?)?.task);
    let is_clocked = call.look_up(v1::ClockStatus {})?.clock.running;
    Ok(if is_clocked {
        report
    } else {
        report.line("The clock is stopped; 'clock start' or 'step' runs it.")
    })
}

fn save(call: &mut Call, mut words: Words) -> Result<Report> {
    let name = words.word().and_then(|name| words.end(name))?;
    if name.is_empty() || name.contains(['/', '\\']) {
        return Err(invalid(format!("'{name}' is not a name; bundles go into {BUNDLE_FOLDER}")));
    }
    let mut programs: Vec<String> = Vec::new();
    for task in call.look_up(v1::Ps {})?.tasks.tasks {
        programs.extend((!programs.contains(&task.program)).then_some(task.program));
    }
    if programs.is_empty() {
        return Err(ErrorCode::Refused.because("no program is loaded, so there is nothing to save"));
    }
    let path = Path::new(BUNDLE_FOLDER).join(if files::has_extension(name.as_ref(), "txt") {
        name
    } else {
        name + ".txt"
    });
    let failed = |why: &dyn std::fmt::Display| ErrorCode::Refused.because(why);
    std::fs::create_dir_all(BUNDLE_FOLDER)
        .map_err(|why| failed(&format!("cannot create {BUNDLE_FOLDER}: {why}")))?;
    files::write_together(&[(&path, (programs.join("\n") + "\n").as_bytes())])
        .map_err(|why| failed(&why))?;
    let saved =
        format!("Saved {} to {}.", counted(programs.len() as u64, "program"), path.display());
    Ok(Report::default().with("path", absolute(&path)).with("programs", programs).line(saved))
}
