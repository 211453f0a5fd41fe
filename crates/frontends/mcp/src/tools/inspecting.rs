//! Tools that look at a stopped program, its source and its output.

use hsx_debuggee::names;
use hsx_debuggee::syntax::assignment;
use hsxdbg::{Capability, ErrorCode, Format, Page, Pid, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Tool, invalid, page};
use crate::views::{FrameView, VariableView, clipped, listing, next_page, surroundings};

const MAX_RESULT: usize = 4000;
const MAX_LINES: usize = 200;
const OUTPUT_PAGE_BYTES: usize = 16_000;

/// Lists the frames of a stopped task or coroutine, innermost first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stack {
    /// Needed only with several programs.
    session: Option<u32>,
    /// A task or coroutine, if not the one that has stopped.
    task: Option<Pid>,
    /// The first to give, counting from 0.
    start: Option<usize>,
    /// 50 unless given, and at most 100.
    count: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Frames {
    frames: Vec<FrameView>,
    total: usize,
    more: Option<String>,
}

impl Tool for Stack {
    const NAME: &str = "stack";
    const ONLY_READS: bool = true;
    type Reply = Frames;

    fn run(self, call: &Call) -> Result<Frames> {
        let page = page(self.start, self.count);
        let backtrace = call.with(self.session, |program| {
            program.client()?.backtrace(program.task(self.task), page)
        })?;
        let (frames, total) =
            (backtrace.frames.iter().map(FrameView::from).collect(), backtrace.total);
        Ok(Frames { frames, total, more: next_page(Self::NAME, page, total, "frames") })
    }
}

/// Lists the variables of a scope in any frame, or the elements and fields of an expression's value. It runs none of the
/// program's code.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Variables {
    /// Needed only with several programs.
    session: Option<u32>,
    /// Locals unless given. Lua also has Upvalues, Varargs and Globals, Python has Globals, and HSX has Globals and Registers.
    scope: Option<String>,
    /// Instead of a scope: a table, array or pointer to open, such as `order.items[2]`. In HSX, `*(u8 *)0x4000@16` is memory.
    expression: Option<String>,
    /// A number from the stack, if not 0.
    frame: Option<usize>,
    /// A task or coroutine, if not the one that has stopped.
    task: Option<Pid>,
    /// The first to give, counting from 0.
    start: Option<usize>,
    /// 50 unless given, and at most 100.
    count: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    variables: Vec<VariableView>,
    total: usize,
    more: Option<String>,
}

impl Tool for Variables {
    const NAME: &str = "variables";
    const ONLY_READS: bool = true;
    type Reply = Listed;

    fn run(self, call: &Call) -> Result<Listed> {
        call.with(self.session, |program| {
            let (client, frame) = (program.client()?, program.frame(self.task, self.frame)?.handle);
            let parent = match (self.scope, self.expression) {
                (Some(_), Some(_)) => {
                    return Err(invalid("`scope` and `expression` do not go together"));
                }
                (_, Some(expression)) => client.look(frame, &expression, Format::Natural)?,
                (scope, None) => {
                    let (scopes, wanted) =
                        (client.scopes(frame)?, scope.unwrap_or("Locals".into()));
                    let names =
                        Vec::from_iter(scopes.iter().map(|scope| scope.name.clone())).join(", ");
                    let missing = || {
                        ErrorCode::NotFound.because(format!(
                            "this frame has no scope '{wanted}'. Give one of {names}."
                        ))
                    };
                    scopes
                        .into_iter()
                        .find(|scope| scope.name.eq_ignore_ascii_case(&wanted))
                        .ok_or_else(missing)?
                }
            };
            let Some(children) = parent.children else {
                return Ok(Listed { variables: vec![(&parent).into()], total: 1, more: None });
            };
            let (page, total) = (page(self.start, self.count), children.count);
            let variables = client
                .variables(children.handle, page, Format::Natural)?
                .iter()
                .map(VariableView::from)
                .collect();
            Ok(Listed { variables, total, more: next_page(Self::NAME, page, total, "variables") })
        })
    }
}

/// Evaluates an expression in a frame of the stopped program, or assigns with `x = 1` and gives the new value. In a script it is Lua or Python, which may
/// call functions and be statements. In an HSX program it is C without calls, over variables, registers such as r1, and memory.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evaluate {
    /// Needed only with several programs.
    session: Option<u32>,
    /// In the program's language.
    expression: String,
    /// Show integers in hexadecimal.
    hex: Option<bool>,
    /// A number from the stack, if not 0.
    frame: Option<usize>,
    /// A task or coroutine, if not the one that has stopped.
    task: Option<Pid>,
}

#[derive(Serialize, JsonSchema)]
pub struct Evaluated {
    #[serde(flatten)]
    result: VariableView,
    /// About a name that may be misspelt.
    note: Option<String>,
    /// What it has printed.
    output: Option<String>,
    more: Option<Vec<String>>,
}

impl Tool for Evaluate {
    const NAME: &str = "evaluate";
    type Reply = Evaluated;

    fn run(self, call: &Call) -> Result<Evaluated> {
        call.with(self.session, |program| {
            let (client, frame) = (program.client()?, program.frame(self.task, self.frame)?.handle);
            let format = if self.hex == Some(true) { Format::Hex } else { Format::Natural };
            let assigned = assignment(&self.expression);
            let name = assigned.as_ref().map_or(self.expression.trim(), |(target, _)| *target);
            let note =
                names::note_on_name(client, program.task(self.task), self.frame.unwrap_or(0), name);
            let value = match assigned {
                Some((target, value)) if program.debuggee.can(Capability::Machine) => {
                    client.assign(frame, target, &value, format)
                }
                _ if program.debuggee.is_observer() => client.look(frame, &self.expression, format),
                // In a script it is a statement, which has no value of its own.
                Some((target, _)) => client
                    .evaluate(frame, &self.expression, format)
                    .map(|outcome| client.look(frame, target, format).unwrap_or(outcome)),
                None => client.evaluate(frame, &self.expression, format),
            }?;
            let mut result = VariableView::from(&value);
            result.value = clipped(&value.value, MAX_RESULT);
            let mut more = Vec::from_iter(
                (result.value != value.value)
                    .then(|| "the value is cut: call variables with this expression".into()),
            );
            program.settle();
            Ok(Evaluated {
                result,
                note,
                output: program.new_output(&mut more),
                more: Some(more).filter(|more| !more.is_empty()),
            })
        })
    }
}

/// Shows numbered lines of the program's source: around a frame's place, or from any line of any of its files. Where there
/// is no source, it shows instructions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// Needed only with several programs.
    session: Option<u32>,
    /// Any end of a path will do. Without it, the frame's file.
    file: Option<String>,
    /// The first line, counting from 1.
    start: Option<usize>,
    /// 60 unless given, and at most 200.
    count: Option<usize>,
    /// A number from the stack, if not 0.
    frame: Option<usize>,
    /// A task or coroutine, if not the one that has stopped.
    task: Option<Pid>,
}

#[derive(Serialize, JsonSchema)]
pub struct Text {
    file: Option<String>,
    /// The line with `>` is the frame's.
    text: String,
    total_lines: Option<usize>,
    more: Option<String>,
}

impl Tool for Source {
    const NAME: &str = "source";
    const ONLY_READS: bool = true;
    type Reply = Text;

    fn run(self, call: &Call) -> Result<Text> {
        call.with(self.session, |program| {
            let (client, pid, count) = (
                program.client()?,
                program.task(self.task),
                self.count.unwrap_or(60).clamp(1, MAX_LINES),
            );
            let place = if self.file.is_none() {
                program.frame(self.task, self.frame)?.place
            } else {
                Default::default()
            };
            let first =
                self.start.unwrap_or((place.line.unwrap_or(0) as usize).saturating_sub(count / 2));
            let (file, page) = (
                self.file.as_ref().or(place.path.as_ref()).or(place.file.as_ref()),
                Page { start: first.saturating_sub(1), count },
            );
            let no_file = || ErrorCode::NotFound.because("this frame has no source");
            let list = |pid| listing(client, pid, file.ok_or_else(no_file)?, page, place.line);
            // The file may be another task's.
            match list(pid).or_else(|why| {
                program.debuggee.pids().iter().find_map(|&pid| list(pid).ok()).ok_or(why)
            }) {
                Ok((text, total)) => {
                    let next = page.within(total).end;
                    let more = (next < total).then(|| {
                        format!("{} more lines: call source with start={}", total - next, next + 1)
                    });
                    Ok(Text {
                        file: place.file.as_ref().or(file).map(|file| clipped(file, 1000)),
                        text,
                        total_lines: Some(total),
                        more,
                    })
                }
                Err(why) => Ok(Text {
                    file: None,
                    text: surroundings(client, pid, &place, count / 2).ok_or(why)?,
                    total_lines: None,
                    more: None,
                }),
            }
        })
    }
}

/// Reads what the program and its log breakpoints have written, also while it runs and after its end.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadOutput {
    /// Needed only with several programs.
    session: Option<u32>,
    /// A byte offset; 0 is the program's start. Without it, what no reply has had yet.
    start: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// Standard output and error in order. Lines that start with [hsx] are the debugger's.
    output: String,
    /// Later than what was asked for if that is no longer kept.
    start: usize,
    /// The offset after it.
    end: usize,
    more: Option<String>,
}

impl Tool for ReadOutput {
    const NAME: &str = "read_output";
    const ONLY_READS: bool = true;
    type Reply = Output;

    fn run(self, call: &Call) -> Result<Output> {
        call.with(self.session, |program| {
            let (start, text) =
                program.transcript.read(self.start.unwrap_or(program.reported), OUTPUT_PAGE_BYTES);
            let (end, left) = (start + text.len(), program.transcript.end() - start - text.len());
            program.reported = program.reported.max(end);
            Ok(Output {
                output: text.into(),
                start,
                end,
                more: (left > 0)
                    .then(|| format!("{left} more bytes: call read_output with start={end}")),
            })
        })
    }
}
