//! Commands for variables and expressions.

use hsx_debuggee::names;
use hsx_debuggee::syntax::assignment;
use hsxdbg::{Format, Page, Result, Variable};
use serde_json::{Value, json};

use super::{Command, Completes};
use crate::args::{Args, invalid};
use crate::context::Context;
use crate::report::{Report, Tone};

const EXPANDED_CHILDREN: usize = 50;

pub const COMMANDS: &[Command] = &[
    Command::new(&["print", "p"], "[/FORMAT] EXPRESSION", print)
        .help("Show the value of an expression.")
        .completing(Completes::Expressions),
    Command::new(&["expand", "children"], "[/FORMAT] EXPRESSION [from N] [count N]", expand)
        .help("List the elements and fields of a table or an array. It shows 50 from the first, unless told otherwise.")
        .completing(Completes::Expressions),
    Command::new(&["eval", "call"], "[/FORMAT] CODE", evaluate)
        .help("Evaluate code just as it is typed. In Lua and Python it may be statements.")
        .completing(Completes::Expressions),
    Command::new(&["set"], "TARGET = EXPRESSION", set)
        .help("Change a variable, a register or memory. Operators such as += work too.")
        .completing(Completes::Expressions),
    Command::new(&["whatis", "ptype"], "EXPRESSION", type_of)
        .help("Show the type of an expression.")
        .completing(Completes::Expressions),
    Command::new(&["locals"], "[/FORMAT]", |cx, args| scope(cx, args, "locals"))
        .help("Show the selected frame's parameters, locals and varargs."),
    Command::new(&["upvalues"], "[/FORMAT]", |cx, args| scope(cx, args, "upvalues"))
        .help("Show the variables of enclosing functions that the selected Lua frame uses."),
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
    if let Some((target, value)) = assignment(text) {
        return assign(cx, target, &value, format);
    }
    let variable = cx.evaluate(text, format)?;
    let note =
        names::note_on_nil_global(&cx.client, cx.pid()?, cx.session.frame_index(), &variable);
    Ok(describe(&variable).noting(note))
}

fn assign(cx: &Context, target: &str, value: &str, format: Format) -> Result<Report> {
    let note = names::note_on_name(&cx.client, cx.pid()?, cx.session.frame_index(), target);
    Ok(describe(&cx.client.assign(cx.session.frame()?.handle, target, value, format)?).noting(note))
}

fn evaluate(cx: &mut Context, mut args: Args) -> Result<Report> {
    let result = cx.evaluate(args.rest()?, args.format()?)?;
    let has_value = result.type_name.is_some() || result.children.is_some();
    Ok(Report::of(fields(&result)).line(if has_value { &result.value } else { "Done." }))
}

fn expand(cx: &mut Context, mut args: Args) -> Result<Report> {
    let (format, text) = (args.format()?, args.until(&["from", "count"])?);
    let first: usize = if args.eat("from") { args.number("a position")? } else { 1 };
    let count = if args.eat("count") { args.number("a count")? } else { EXPANDED_CHILDREN };
    args.finish()?;
    let page = Page {
        start: first.checked_sub(1).ok_or_else(|| invalid("positions count from 1"))?,
        count,
    };
    let parent = cx.evaluate(text, Format::Natural)?;
    let Some(children) = parent.children else {
        return Ok(describe(&parent).with("children", json!([])).with("total", 0));
    };
    let variables = cx.client.variables(children.handle, page, format)?;
    let next = page.within(children.count).end;
    let more = (next < children.count).then(|| {
        (
            Tone::Aside,
            format!(
                "and {} more; 'expand {text} from {}' goes on",
                children.count - next,
                next + 1
            ),
        )
    });
    let report = Report::default()
        .with("children", variables.iter().map(fields).collect::<Vec<_>>())
        .with("total", children.count);
    Ok(report
        .lines(variables.iter().map(line))
        .lines(more)
        .or_line(&format!("It has only {}.", children.count)))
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
    assign(cx, target, &value, Format::Natural)
}

fn scope(cx: &mut Context, args: Args, name: &str) -> Result<Report> {
    args.finish()?;
    let scopes = cx.client.scopes(cx.session.frame()?.handle)?;
    let mut variables = Vec::new();
    for scope in scopes {
        let is_varargs = name == "locals" && scope.name == "Varargs";
        if let Some(children) =
            scope.children.filter(|_| is_varargs || scope.name.eq_ignore_ascii_case(name))
        {
            let mut found = cx.client.variables(children.handle, Page::ALL, args.format()?)?;
            found
                .iter_mut()
                .filter(|_| is_varargs)
                .for_each(|vararg| vararg.name.insert_str(0, "..."));
            variables.extend(found);
        }
    }
    let report = Report::default().with(name, variables.iter().map(fields).collect::<Vec<_>>());
    Ok(report.lines(variables.iter().map(line)).or_line(&format!("No {name} are known here.")))
}
