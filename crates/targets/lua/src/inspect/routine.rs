//! Compiling code as if it stood in a frame.
//!
//! It becomes a function with an upvalue for each of the frame's variables that it names. Those are
//! filled before it runs, so it reads and fails as the same code would in the program.

use std::ops::Range;

use hsx_lua_vm::{Frame, Function, Halt, Local, Pin, Thread, Value};
use hsx_protocol::{Format, Result};

use super::Viewer;
use super::complaints::{bad, check_expression, failed};
use crate::code::lexer;
use crate::link::Link;
use crate::text_of;

/// The real one answers nothing while the collector rests.
const COLLECTGARBAGE: &str = "local bytes = ...; return function(what) \
    if what ~= 'count' then error('the collector rests while the program is stopped', 0) end return bytes / 1024 end";

/// By register.
pub(super) fn visible_locals<'h>(frame: &Frame<'h>) -> Vec<Local<'h>> {
    frame
        .proto()
        .into_iter()
        .flat_map(|proto| proto.locals())
        .filter(|local| local.scope.contains(&frame.pc))
        .collect()
}

enum Binding {
    Local { register: usize, scope: Range<usize> },
    Upvalue(usize),
    Globals,
    Collector,
    Raised,
}

fn binding(frame: Option<&Frame>, name: &str) -> Option<Binding> {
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
    fn read<'h>(&self, halt: &'h Halt, vantage: Option<Vantage<'h>>) -> Value<'h> {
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

/// The function, and what each of its upvalues stands for.
fn compile<'h>(
    halt: &'h Halt,
    frame: Option<&Frame<'h>>,
    body: &str,
) -> Result<(Function<'h>, Vec<Binding>)> {
    let mut names = lexer::variables(body);
    names.retain(|name| *name != "_ENV" && binding(frame, name).is_some());
    names.push("_ENV");
    let text = format!("local {}; return function(...) {body}\nend", names.join(", "));
    let made = halt
        .compile(&text)
        .and_then(|maker| halt.call(maker, &[]))
        .map_err(|failure| failed(halt, failure))?;
    let function = made
        .first()
        .and_then(|made| made.as_function())
        .ok_or_else(|| bad("the code is not whole"))?;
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
pub(super) fn run_once<'h>(
    halt: &'h Halt,
    frame: &Frame<'h>,
    body: &str,
) -> Result<Vec<Value<'h>>> {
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

/// An expression that is compiled once, to be run at many stops of the same place.
pub struct Routine {
    function: Pin,
    bindings: Vec<Binding>,
}

impl Routine {
    pub fn of_expression<'h>(
        halt: &'h Halt,
        frame: Option<&Frame<'h>>,
        text: &str,
        format: Format,
    ) -> Result<Self> {
        check_expression(text)?;
        let (function, bindings) = compile(halt, frame, &returning(text, format))?;
        Ok(Self {
            function: halt
                .pin(Value::Function(function))
                .map_err(|failure| failed(halt, failure))?,
            bindings,
        })
    }

    pub fn uses_locals(&self) -> bool {
        self.bindings.iter().any(|binding| matches!(binding, Binding::Local { .. }))
    }

    /// Whether it would mean the same in any frame.
    pub fn is_global<'h>(&self, halt: &'h Halt, vantage: Option<Vantage<'h>>) -> bool {
        let globals = halt.globals().identity();
        self.bindings.iter().all(|binding| {
            !matches!(binding, Binding::Local { .. } | Binding::Upvalue(_))
                || binding.read(halt, vantage).identity() == globals
        })
    }

    pub fn is_in_scope_at(&self, pc: usize) -> bool {
        self.bindings
            .iter()
            .all(|binding| !matches!(binding, Binding::Local { scope, .. } if !scope.contains(&pc)))
    }

    pub fn run<'h>(
        &self,
        halt: &'h Halt,
        vantage: Option<Vantage<'h>>,
        varargs: &[Value<'h>],
    ) -> Result<Value<'h>> {
        let function =
            halt.pinned(&self.function).as_function().expect("it is pinned until it is released");
        self.bindings.iter().enumerate().for_each(|(index, binding)| {
            halt.set_upvalue(function, index, binding.read(halt, vantage))
        });
        let results = halt.call(function, varargs);
        // It must keep none of the program's objects alive.
        (0..self.bindings.len()).for_each(|index| halt.set_upvalue(function, index, Value::Nil));
        Ok(results.map_err(|failure| failed(halt, failure))?.first().copied().unwrap_or(Value::Nil))
    }

    pub fn release(self, halt: &Halt) {
        halt.unpin(self.function);
    }
}

/// The expressions of one breakpoint in one function. A line can be entered at several
/// instructions, which may see different locals.
#[derive(Default)]
pub struct Routines(Vec<(usize, String, Format, Routine)>);

impl Routines {
    fn run_as<'h>(
        &mut self,
        halt: &'h Halt,
        frame: Option<&Frame<'h>>,
        text: &str,
        format: Format,
    ) -> Result<Value<'h>> {
        let pc = frame.map_or(0, |frame| frame.pc);
        let index = match self
            .0
            .iter()
            .position(|known| (known.0, &*known.1, known.2) == (pc, text, format))
        {
            Some(index) => index,
            None => {
                self.0.push((
                    pc,
                    text.into(),
                    format,
                    Routine::of_expression(halt, frame, text, format)?,
                ));
                self.0.len() - 1
            }
        };
        let varargs = Vec::from_iter(
            frame.filter(|_| text.contains("...")).into_iter().flat_map(Frame::varargs),
        );
        self.0[index].3.run(halt, frame.map(Vantage::of), &varargs)
    }

    pub fn run<'h>(
        &mut self,
        halt: &'h Halt,
        frame: Option<&Frame<'h>>,
        text: &str,
    ) -> Result<Value<'h>> {
        self.run_as(halt, frame, text, Format::Natural)
    }

    /// For a log message, in which a string needs no quotes.
    pub fn show<'h>(
        &mut self,
        link: &Link,
        halt: &'h Halt,
        frame: Option<&Frame<'h>>,
        text: &str,
        format: Format,
    ) -> String {
        match self.run_as(halt, frame, text, format) {
            Ok(value) => Viewer::new(link, halt)
                .fully(value, if value.as_bytes().is_some() { Format::String } else { format }),
            Err(why) => format!("<{why}>"),
        }
    }

    pub fn release(self, halt: &Halt) {
        self.0.into_iter().for_each(|(.., routine)| routine.release(halt));
    }
}
