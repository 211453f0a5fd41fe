//! Compiling code as if it stood in a frame.
//!
//! It becomes a function with an upvalue for each of the frame's variables that it names. Those are
//! filled before it runs, so it reads and fails as the same code would in the program.

use std::ops::Range;

use hsx_lua_vm::{Frame, Function, Halt, Local, Thread, Value};
use hsx_protocol::{Format, Result};

use super::complaints::{bad, check_expression, failed};
use crate::code::lexer;
use crate::text_of;

/// The real one answers nothing while the collector rests.
const COLLECTGARBAGE: &str = "local bytes = ...; return function(what) \
    if what ~= 'count' then error('the collector rests while the program is stopped', 0) end return bytes / 1024 end";

/// By register.
pub(super) fn visible_locals<'h>(frame: &Frame<'h>) -> Vec<Local<'h>> {
    frame.proto().into_iter().flat_map(|proto| proto.locals_at(frame.pc)).collect()
}

pub(super) enum Binding {
    Local { register: usize, scope: Range<usize> },
    Upvalue(usize),
    Globals,
    Collector,
    Raised,
}

pub(super) fn binding(frame: Option<&Frame>, name: &str) -> Option<Binding> {
    let local = |frame: &Frame| {
        visible_locals(frame)
            .into_iter()
            .enumerate()
            .rfind(|(_, local)| local.name == name.as_bytes())
            .map(|(register, local)| Binding::Local { register, scope: local.scope })
    };
    let upvalue = |frame: &Frame| {
        frame
            .proto()?
            .upvalue_names()
            .position(|known| known == name.as_bytes())
            .map(Binding::Upvalue)
    };
    frame.and_then(|frame| local(frame).or_else(|| upvalue(frame))).or(match name {
        "_ENV" => Some(Binding::Globals),
        "_ERROR" => Some(Binding::Raised),
        "collectgarbage" => Some(Binding::Collector),
        _ => None,
    })
}

/// Where a routine's variables are.
#[derive(Clone, Copy)]
pub struct Vantage<'h> {
    pub function: Function<'h>,
    pub thread: Thread<'h>,
    pub position: usize,
}

impl<'h> Vantage<'h> {
    pub fn of(frame: &Frame<'h>) -> Self {
        Self { function: frame.function, thread: frame.thread, position: frame.position }
    }

    pub(super) fn environment(self, halt: &'h Halt, frame: Option<&Frame<'h>>) -> Value<'h> {
        binding(frame, "_ENV").map_or(Value::Nil, |binding| binding.read(halt, Some(self)))
    }
}

impl Binding {
    pub(super) fn read<'h>(&self, halt: &'h Halt, vantage: Option<Vantage<'h>>) -> Value<'h> {
        let value = match self {
            Self::Local { register, .. } => {
                vantage.map(|home| home.thread.slot(home.position + 1 + register))
            }
            Self::Upvalue(index) => vantage.and_then(|home| home.function.upvalue(*index)),
            Self::Globals => Some(halt.globals()),
            Self::Raised => {
                halt.error().or_else(|| Some(halt.globals().as_table()?.field("_ERROR")))
            }
            Self::Collector => {
                let bytes = Value::Integer(halt.bytes_in_use() as i64);
                halt.compile(COLLECTGARBAGE)
                    .and_then(|maker| halt.call(maker, &[bytes]))
                    .ok()
                    .and_then(|made| made.first().copied())
            }
        };
        value.unwrap_or(Value::Nil)
    }
}

/// A chunk that gives the code as a function, with the frame's variables that it names as upvalues.
pub(super) fn maker(frame: Option<&Frame>, parameters: &str, body: &str) -> String {
    let mut names = lexer::variables(body);
    names.retain(|name| *name != "_ENV" && binding(frame, name).is_some());
    names.push("_ENV");
    format!("local {}; return function({parameters}) {body}\nend", names.join(", "))
}

pub(super) fn make<'h>(halt: &'h Halt, maker: &str) -> Result<Function<'h>> {
    let made = halt
        .compile(maker)
        .and_then(|maker| halt.call(maker, &[]))
        .map_err(|failure| failed(halt, failure))?;
    made.first().and_then(|made| made.as_function()).ok_or_else(|| bad("the code is not whole"))
}

/// The function, and what each of its upvalues stands for.
fn compile<'h>(
    halt: &'h Halt,
    frame: Option<&Frame<'h>>,
    body: &str,
) -> Result<(Function<'h>, Vec<Binding>)> {
    let function = make(halt, &maker(frame, "...", body))?;
    let upvalues = function.proto().into_iter().flat_map(|proto| proto.upvalue_names());
    Ok((
        function,
        upvalues.map(|name| binding(frame, &text_of(name)).unwrap_or(Binding::Globals)).collect(),
    ))
}

/// [`Format::String`] asks for `tostring`, and so for any metamethod.
pub(super) fn returning(expression: &str, format: Format) -> String {
    if format == Format::String {
        format!("return ('%s'):format((function(...) return ({expression}\n) end)(...))")
    } else {
        format!("return {expression}")
    }
}

/// Runs code once, and keeps what it assigns to the frame's variables.
pub fn run_once<'h>(halt: &'h Halt, frame: &Frame<'h>, body: &str) -> Result<Vec<Value<'h>>> {
    let (function, bindings) = compile(halt, Some(frame), body)?;
    // A local that no closure has captured is nobody else's, so a copy does for it.
    let mut copies = Vec::new();
    for (ours, binding) in bindings.iter().enumerate() {
        match *binding {
            Binding::Upvalue(theirs) => {
                halt.join_upvalue((function, ours), (frame.function, theirs))
            }
            Binding::Local { register, .. }
                if halt.join_local((function, ours), frame, register) => {}
            _ => {
                let value = binding.read(halt, Some(Vantage::of(frame)));
                halt.set_upvalue(function, ours, value);
                copies.push((ours, binding, value));
            }
        }
    }
    let results = halt.call(function, &Vec::from_iter(frame.varargs()));
    for (ours, binding, before) in copies {
        if let (Binding::Local { register, .. }, Some(after)) = (binding, function.upvalue(ours))
            && after.identity() != before.identity()
        {
            frame.set_register(*register, after);
        }
    }
    results.map_err(|failure| failed(halt, failure))
}

/// Evaluates an expression that calls nothing, and so cannot change anything.
pub(super) fn look_once<'h>(
    halt: &'h Halt,
    frame: &Frame<'h>,
    expression: &str,
) -> Result<Vec<Value<'h>>> {
    check_expression(expression)?;
    let (function, bindings) = compile(halt, Some(frame), &returning(expression, Format::Natural))?;
    for (index, binding) in bindings.iter().enumerate() {
        halt.set_upvalue(function, index, binding.read(halt, Some(Vantage::of(frame))));
    }
    halt.call_alone(function, &Vec::from_iter(frame.varargs()))
        .map_err(|failure| failed(halt, failure))
}

/// Whether a name means a local or an upvalue in this frame, and not a global.
pub(super) fn is_bound(frame: &Frame, name: &str) -> bool {
    matches!(binding(Some(frame), name), Some(Binding::Local { .. } | Binding::Upvalue(_)))
}
