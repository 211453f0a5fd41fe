//! Commands that need no executive, and the reference that the manual includes.

use hsxdbg::{ErrorCode, Result};

use super::{ALL, Call, Command, Offers, Words};
use crate::paths::from_home;
use crate::report::{Report, Sequel, Tone};

pub(super) const COMMANDS: &[Command] = &[
    Command::new(&["help", "?"], &["[COMMAND]"], help)
        .help("List the commands, or explain one.")
        .offering(Offers::Commands),
    Command::new(&["cd"], &["[FOLDER]"], change_folder)
        .help("Change the folder that paths are relative to.")
        .offering(Offers::Paths),
    Command::new(&["ls"], &["[FOLDER]"], list_folder)
        .help("List a folder.")
        .offering(Offers::Paths),
    Command::new(&["pwd"], &[""], |_, words| words.end(()).and_then(|()| working_folder()))
        .help("Show the working folder."),
    Command::new(&["quit", "exit", "q"], &[""], |_, words| {
        words.end(Report { sequel: Sequel::Quit(None), ..Report::silent() })
    })
    .help("Leave. The executive and its tasks go on."),
];

fn help(_: &mut Call, mut words: Words) -> Result<Report> {
    let Some(name) = words.optional() else {
        let mut report = Report::default()
            .with("commands", super::all().map(|command| command.names[0]).collect::<Vec<_>>());
        for (title, group) in ALL {
            let line = |command: &Command| {
                (
                    Tone::Plain,
                    format!(
                        "  {:<12} {}",
                        command.names[0],
                        crate::commands::first_sentence(command.help)
                    ),
                )
            };
            report =
                report.lines([(Tone::Heading, (*title).to_owned())]).lines(group.iter().map(line));
        }
        return Ok(report.lines([(
            Tone::Aside,
            "'help COMMAND' says more. --json on any line shows the executive's reply.".to_owned(),
        )]));
    };
    super::find(&words.end(name)?).map(explain)
}

pub(super) fn explain(command: &Command) -> Report {
    let also = (command.names.len() > 1)
        .then(|| (Tone::Aside, format!("Also: {}", command.names[1..].join(", "))));
    let report = Report::default().with("usage", command.usages()).with("help", command.help);
    report
        .lines(command.usages().into_iter().map(|usage| (Tone::Heading, usage)))
        .line(command.help)
        .lines(also)
}

fn working_folder() -> Result<Report> {
    let folder = std::env::current_dir()
        .map_err(|why| ErrorCode::Refused.because(format!("there is no working folder: {why}")))?;
    Ok(Report::default().with("cwd", folder.to_string_lossy()).line(folder.to_string_lossy()))
}

fn change_folder(_: &mut Call, mut words: Words) -> Result<Report> {
    let folder = from_home(words.optional().unwrap_or("~".into()));
    std::env::set_current_dir(words.end(&folder)?)
        .map_err(|why| ErrorCode::NotFound.because(format!("cannot enter {folder}: {why}")))?;
    working_folder()
}

fn list_folder(_: &mut Call, mut words: Words) -> Result<Report> {
    let folder = words.optional().map_or(".".into(), from_home);
    let entries = std::fs::read_dir(words.end(&folder)?)
        .map_err(|why| ErrorCode::NotFound.because(format!("cannot list {folder}: {why}")))?;
    let name = |entry: std::fs::DirEntry| {
        format!("{}{}", entry.file_name().display(), if entry.path().is_dir() { "/" } else { "" })
    };
    let mut names: Vec<String> = entries.flatten().map(name).collect();
    names.sort();
    Ok(Report::default()
        .with("entries", &names)
        .lines(names.into_iter().map(|name| (Tone::Plain, name))))
}

/// `docs/shell-commands.md`
pub fn reference() -> String {
    let mut page = String::from(
        "# Shell commands\n\n<!-- Generated from the command table. Update it with: cargo xtask docs -->\n\n\
         [The executive](executive.md#the-shell) explains the shell.\n",
    );
    for (title, group) in ALL {
        page += &format!("\n## {title}\n\n| Command | Also | Effect |\n|---|---|---|\n");
        for command in *group {
            let code = |text: &str| format!("`{}`", text.replace('|', "\\|"));
            let usages: Vec<String> = command.usages().iter().map(|usage| code(usage)).collect();
            let others: Vec<String> = command.names[1..].iter().map(|name| code(name)).collect();
            page += &format!(
                "| {} | {} | {} |\n",
                usages.join("<br>"),
                others.join(" "),
                command.help.replace('*', "\\*")
            );
        }
    }
    page
}
