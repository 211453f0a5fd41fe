//! Expressions that are evaluated again and again: conditions, log messages and watches.

use std::cell::OnceCell;
use std::sync::Arc;

use hsx_lua_vm::{Formula, Frame, Function, Halt, Pin, Value, Variable};
use hsx_protocol::{Format, Result};

use super::complaints::{bad, check_expression, failed};
use super::framed::{Binding, binding, make, maker, returning};
use super::{Vantage, Viewer};
use crate::link::Link;
use crate::text_of;

/// An expression that is compiled once, to be run at many stops of the same place.
pub struct Routine {
    maker: String,
    /// The function that the maker gives, once it has been needed.
    function: OnceCell<Pin>,
    names: Vec<String>,
    bindings: Vec<Binding>,
    /// It mostly gives the value with no need for Lua.
    formula: Option<Arc<Formula>>,
}

impl Routine {
    pub fn of_expression(frame: Option<&Frame>, text: &str, format: Format) -> Result<Self> {
        check_expression(text)?;
        let (plain, maker) = (
            maker(frame, "", &format!("return ({text}\n)")),
            maker(frame, "...", &returning(text, format)),
        );
        let names = hsx_lua_vm::parse(maker.as_bytes(), |main| {
            Vec::from_iter(
                main.children().take(1).flat_map(|made| made.upvalue_names()).map(text_of),
            )
        });
        let names = names.map_err(bad)?;
        let bindings =
            names.iter().map(|name| binding(frame, name).unwrap_or(Binding::Globals)).collect();
        let locate = |name: &[u8]| match binding(frame, &text_of(name))? {
            Binding::Local { register, .. } => Some(Variable::Register(register)),
            Binding::Upvalue(index) => Some(Variable::Upvalue(index)),
            Binding::Globals => Some(Variable::Globals),
            Binding::Collector | Binding::Raised => None,
        };
        let formula = (format != Format::String)
            .then(|| Formula::new(&plain, locate))
            .flatten()
            .map(Arc::new);
        Ok(Self { maker, function: OnceCell::new(), names, bindings, formula })
    }

    /// To the closure that has taken its function's place. Tells whether that has its variables.
    pub fn move_to(&mut self, function: Function) -> bool {
        self.formula = None;
        self.names.iter().zip(&mut self.bindings).all(|(name, binding)| {
            let Binding::Upvalue(_) = binding else { return true };
            let index = function
                .proto()
                .and_then(|proto| proto.upvalue_names().position(|known| known == name.as_bytes()));
            let moved =
                index.map(Binding::Upvalue).or((name == "_ENV").then_some(Binding::Globals));
            moved.map(|moved| *binding = moved).is_some()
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
        let register =
            |index| vantage.map_or(Value::Nil, |home| home.thread.slot(home.position + 1 + index));
        if let Some(value) = self
            .formula
            .as_ref()
            .and_then(|it| it.value(halt, vantage.map(|home| home.function), register))
        {
            return Ok(value);
        }
        let known = self.function.get().and_then(|pin| halt.pinned(pin).as_function());
        let function = known.map_or_else(|| make(halt, &self.maker), Ok)?;
        // In a recorded run it is gone when the halt ends.
        if known.is_none() && !halt.is_recorded() {
            let _ = self
                .function
                .set(halt.pin(Value::Function(function)).map_err(|failure| failed(halt, failure))?);
        }
        self.bindings.iter().enumerate().for_each(|(index, binding)| {
            halt.set_upvalue(function, index, binding.read(halt, vantage))
        });
        let results = halt.call(function, varargs);
        // It must keep none of the program's objects alive.
        (0..self.bindings.len()).for_each(|index| halt.set_upvalue(function, index, Value::Nil));
        Ok(results.map_err(|failure| failed(halt, failure))?.first().copied().unwrap_or(Value::Nil))
    }

    pub fn release(self, halt: &Halt) {
        self.function.into_inner().into_iter().for_each(|pin| halt.unpin(pin));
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
                    Routine::of_expression(frame, text, format)?,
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

    /// That of an expression which has been run at this instruction.
    pub fn formula(&self, frame: &Frame, text: &str) -> Option<Arc<Formula>> {
        let known = self
            .0
            .iter()
            .find(|known| (known.0, &*known.1, known.2) == (frame.pc, text, Format::Natural));
        known?.3.formula.clone()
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
