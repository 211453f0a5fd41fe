//! Commands for variables and expressions.

use hsxdbg::{Format, Page, Result, Variable};
use serde_json::{Value, json};

use super::{Command, Completes};
use crate::args::{Args, assignment};
use crate::context::Context;
use crate::report::{Report, Tone};

pub const COMMANDS: &[Command] = &[
    Command::new(&["print", "p"], "[/FORMAT] EXPRESSION", print)
        .help("Show the value of an expression.")
        .completing(Completes::Expressions),
    Command::new(&["set"], "TARGET = EXPRESSION", set)
        .help("Change a variable, a register or memory. Operators such as += work too.")
        .completing(Completes::Expressions),
    Command::new(&["whatis", "ptype"], "EXPRESSION", type_of)
        .help("Show the type of an expression.")
        .completing(Completes::Expressions),
    Command::new(&["locals"], "[/FORMAT]", |cx, args| scope(cx, args, "locals"))
        .help("Show the selected frame's parameters and locals."),
    Command::new(&["globals"], "[/FORMAT]", |cx, args| scope(cx, args, "globals"))
        .help("Show the program's global variables."),
];

fn fields(variable: &Variable) -> Value {
    json!({"name": variable.name, "value": variable.value, "type": variable.type_name})
}

fn line(variable: &Variable) -> (Tone, String) {
    (Tone::Plain, format!("{} = {}", variable.name, variable.value))
}

pub(super) fn describe(variable: &Variable) -> Report {
    Report::of(fields(variable)).lines([line(variable)])
}

fn print(cx: &mut Context, mut args: Args) -> Result<Report> {
    let (format, text) = (args.format()?, args.rest()?);
    Ok(describe(&match assignment(text) {
        Some((target, value)) => {
            cx.client.assign(cx.session.frame()?.handle, target, &value, format)?
        }
        None => cx.evaluate(text, format)?,
    }))
}

fn type_of(cx: &mut Context, mut args: Args) -> Result<Report> {
    let variable = cx.evaluate(args.rest()?, Format::Natural)?;
    Ok(Report::of(fields(&variable)).line(variable.type_name.unwrap_or_default()))
}

fn set(cx: &mut Context, mut args: Args) -> Result<Report> {
    // GDB's `set var x = 1`, unless `var` is itself the target.
    let mut after_keyword = args.clone();
    if (after_keyword.eat("var") || after_keyword.eat("variable"))
        && !after_keyword.peek().is_some_and(|word| word.starts_with('='))
    {
        args = after_keyword;
    }
    let (target, value) = assignment(args.rest()?).ok_or_else(|| args.misused())?;
    Ok(describe(&cx.client.assign(cx.session.frame()?.handle, target, &value, Format::Natural)?))
}

fn scope(cx: &mut Context, args: Args, name: &str) -> Result<Report> {
    args.finish()?;
    let scopes = cx.client.scopes(cx.session.frame()?.handle)?;
    let variables = match scopes
        .iter()
        .find(|scope| scope.name.eq_ignore_ascii_case(name))
        .and_then(|scope| scope.children)
    {
        Some(children) => cx.client.variables(children.handle, Page::ALL, args.format()?)?,
        None => Vec::new(),
    };
    let report = Report::default().with(name, variables.iter().map(fields).collect::<Vec<_>>());
    Ok(report
        .lines(variables.iter().map(line))
        .or_line(&format!("The symbols name no {name} here.")))
}
