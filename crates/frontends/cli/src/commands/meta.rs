//! Commands about the debugger itself, and the reference that the manual includes.

use hsxdbg::{Capability, Result};
use serde_json::json;

use super::{ALL, Command, Completes, Needs};
use crate::args::{Args, invalid, without_quotes};
use crate::context::Context;
use crate::paths;
use crate::pid_first;
use crate::report::{Report, Sequel, Tone};
use crate::session::split_command;

pub const COMMANDS: &[Command] = &[
    Command::new(&["help", "h", "?"], "[COMMAND|all]", help).help("List the commands, or explain one. Those that a launched program cannot use are listed only with 'all'.").completing(Completes::Commands)
        .needing(Needs::Nothing),
    Command::new(&["alias"], "[NAME [COMMAND...]] | --clear", alias)
        .help("Give a command, with any arguments, another name. Without a command it removes NAME; without a name it lists them.")
        .completing(Completes::Commands)
        .needing(Needs::Nothing),
    Command::new(&["source"], "FILE", source).help("Run the commands in a file, up to the first that fails.").completing(Completes::Paths)
        .needing(Needs::Nothing)
        .taking_over(),
    Command::new(&["quit", "q", "exit"], "[STATUS]", quit).help("Leave. A launched program ends, and an executive's tasks are detached.")
        .needing(Needs::Nothing)
        .taking_over(),
];

/// The words in a usage line that need explaining.
const TERMS: &[(&str, &str)] = &[
    (
        "LOCATION",
        "FILE:LINE, LINE, +LINES, a function or label, 0xADDRESS or *EXPRESSION; in a script also module.function, Class.method or Class:method",
    ),
    (
        "EXPRESSION",
        "Lua or Python in a script. Otherwise C, over locals, globals, r0..r15, pc, sp, flags and memory: *(half *)r1, table[2]@4, [r7-4]",
    ),
    (
        "CONDITION",
        "an expression; only a pass on which it is true, which in C is not zero, counts as a hit",
    ),
    (
        "FORMAT",
        "x hex, d signed, u unsigned, o octal, t binary, c character, f half float, s string, a address",
    ),
];

pub fn first_sentence(help: &str) -> &str {
    help.split_once(". ").map_or(help.trim_end_matches('.'), |(first, _)| first)
}

/// Its name, and a short spelling if it has one.
fn label(command: &Command) -> String {
    let short = command.names.get(1).filter(|short| short.len() <= 2);
    short.map_or(command.name().to_owned(), |short| format!("{}, {short}", command.name()))
}

/// The commands that go with these capabilities, or all.
fn overview(capabilities: Option<Vec<Capability>>) -> Report {
    let has = |needed: Option<Capability>| {
        needed.zip(capabilities.as_ref()).is_none_or(|(needed, all)| all.contains(&needed))
    };
    let width = super::all().map(|command| label(command).len()).max().unwrap_or(0);
    let mut report =
        Report::default().with("commands", super::all().map(Command::name).collect::<Vec<_>>());
    for (title, needed, group) in ALL {
        let usable = group.iter().filter(|command| has(*needed) && has(command.capability));
        let lines = Vec::from_iter(usable.map(|command| {
            (Tone::Plain, format!("  {:<width$}  {}", label(command), first_sentence(command.help)))
        }));
        let heading = (!lines.is_empty()).then(|| (Tone::Heading, (*title).to_owned()));
        report = report.lines(heading).lines(lines);
    }
    let rest = capabilities.map(|_| "'help all' adds the commands that this program cannot use.");
    let asides =
        rest.into_iter().chain(["'help COMMAND' says more. An empty line repeats a step."]);
    report.lines(asides.map(|text| (Tone::Aside, text.to_owned())))
}

fn help(cx: &mut Context, mut args: Args) -> Result<Report> {
    let name = match args.rest() {
        Ok("all") => return Ok(overview(None)),
        Ok(name) => name,
        Err(_) if cx.session.connection.is_some() => return Ok(overview(None)),
        Err(_) => return Ok(overview(cx.client.capabilities().ok())),
    };
    let command = cx.session.find(split_command(&cx.session.expand_alias(name)).0)?;
    let (usage, aliases) = (command.usage(), &command.names[1..]);
    let also =
        (!aliases.is_empty()).then(|| (Tone::Aside, format!("Also: {}", aliases.join(", "))));
    let terms = TERMS.iter().filter(|(term, _)| usage.contains(term));
    let terms: Vec<_> = terms
        .map(|(term, meaning)| (Tone::Plain, [format!("  {term}"), (*meaning).to_owned()]))
        .collect();
    let report = Report::of(json!({"usage": usage, "help": command.help, "aliases": aliases}));
    let report =
        report.lines([(Tone::Heading, usage)]).line(command.help).table(None, terms).lines(also);
    let Some(form) = pid_first::form_of(command).filter(|_| cx.session.connection.is_some()) else {
        return Ok(report);
    };
    let usages = form.usages.iter().map(|usage| (Tone::Heading, (*usage).to_owned()));
    Ok(report.line("Without a current task:").lines(usages).line(form.help))
}

fn alias(cx: &mut Context, mut args: Args) -> Result<Report> {
    let name = args.next_word();
    args.eat("=");
    match (name, args.rest().ok().map(without_quotes)) {
        (None, _) => {}
        (Some("--clear"), None) => cx.session.aliases.clear(),
        (Some(name), None) => {
            _ = cx
                .session
                .aliases
                .remove(name)
                .ok_or_else(|| invalid(format!("there is no alias '{name}'")))?
        }
        (Some(name), Some(_))
            if super::all().any(|command| command.name() == name) || name.contains(['/', '#']) =>
        {
            return Err(invalid(format!("'{name}' cannot be an alias")));
        }
        (Some(name), Some(command)) => {
            let expansion = cx.session.expand_alias(command);
            cx.session.find(split_command(&expansion).0)?;
            cx.session.aliases.insert(name.to_owned(), expansion);
        }
    }
    if name.is_some() {
        cx.session.keep_aliases()?;
    }
    let aliases = &cx.session.aliases;
    let lines = aliases.iter().map(|(name, command)| (Tone::Plain, format!("{name} = {command}")));
    Ok(Report::default().with("aliases", aliases).lines(lines).or_line("No aliases."))
}

fn source(_: &mut Context, mut args: Args) -> Result<Report> {
    Ok(Report { sequel: Sequel::Script(paths::typed(args.rest()?).into()), ..Report::default() })
}

fn quit(_: &mut Context, mut args: Args) -> Result<Report> {
    let status = args.optional_number("a status from 0 to 255")?;
    args.finish().map(|()| Report { sequel: Sequel::Quit(status), ..Report::default() })
}

/// `docs/commands.md`
pub fn reference() -> String {
    let cell = |text: &str| text.replace('|', "\\|").replace('*', "\\*").replace('$', "\\$");
    let mut page = String::from("# Debugger commands\n\n");
    page += "<!-- Generated from the command table. Update it with: cargo xtask docs -->\n\n";
    page += "[The debugger](debugger.md) explains how they behave together.\n\n| Term | Meaning |\n|---|---|\n";
    page.extend(TERMS.iter().map(|(term, meaning)| format!("| `{term}` | {} |\n", cell(meaning))));
    for (title, _, group) in ALL {
        page += &format!("\n## {title}\n\n| Command | Also | Effect |\n|---|---|---|\n");
        for command in *group {
            let aliases: Vec<String> =
                command.names[1..].iter().map(|name| format!("`{name}`")).collect();
            page += &format!(
                "| `{}` | {} | {} |\n",
                command.usage().replace('|', "\\|"),
                aliases.join(" "),
                cell(command.help)
            );
        }
    }
    page += "\n## Without a current task\n\nConnected to an executive with no task attached, these take the place of the commands above.\n\
             Any other command that needs a task takes its pid first, as in `print 1 total`.\n\n| Command | Effect |\n|---|---|\n";
    for form in pid_first::forms() {
        let usages: Vec<String> =
            form.usages.iter().map(|usage| format!("`{}`", usage.replace('|', "\\|"))).collect();
        page += &format!("| {} | {} |\n", usages.join("<br>"), form.help);
    }
    page
}
