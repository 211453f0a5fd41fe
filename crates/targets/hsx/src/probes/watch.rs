//! Watchpoints and watch expressions.

use std::ops::Range;

use hsx_protocol::{
    BreakpointId, BreakpointSpec, DataAccess, ErrorCode, Format, Observation, Result, Trigger,
};
use hsx_runtime::Task;
use hsx_runtime::cpu::{Access, AccessKind};

use super::reaction::Reaction;
use crate::expr::{Dependencies, Node, Operand, Scope, Type, Unreadable, View, compile, show};
use crate::frames::{self, RegisterSet};
use crate::info::ProgramInfo;

#[derive(Clone, Debug)]
pub struct Watch {
    pub reaction: Reaction,
    /// Where its names were looked up.
    scope: Scope,
    pub expression: String,
    node: Node,
    ty: Type,
    format: Format,
    on: DataAccess,
    /// If it uses locals: their frame's depth, and the code in which they are valid.
    home: Option<(u64, Range<u32>)>,
    pub dependencies: Dependencies,
    last: Snapshot,
    /// `last`, as text.
    pub shown: String,
}

/// Enough of a value to tell whether it has changed: its number, and any bytes that it stands for.
type Snapshot = std::result::Result<(i64, Vec<u8>), Unreadable>;

/// `valid_in` is that of the watched expression. A local in the condition binds it just as well.
fn home(
    valid_in: Option<Range<u32>>,
    spec: &BreakpointSpec,
    info: &ProgramInfo,
    scope: Scope,
) -> Option<(u64, Range<u32>)> {
    let (Scope::Innermost(frame) | Scope::Caller(frame, _)) = scope else { return None };
    let of_condition = || compile(spec.condition.as_ref()?, info, scope).ok()?.valid_in;
    valid_in.or_else(of_condition).map(|code| (frame.depth, code))
}

impl Watch {
    pub fn new(
        id: BreakpointId,
        spec: &BreakpointSpec,
        info: &ProgramInfo,
        scope: Scope,
        view: View,
    ) -> Result<Self> {
        let Trigger::Data { expression, on, format } = &spec.trigger else {
            return Err(ErrorCode::Unsupported.because("this trigger is unknown to HSX"));
        };
        let compiled = compile(expression, info, scope)?;
        let (mut expr, mut on) = (compiled.expr, *on);
        match (&mut expr.operand, on) {
            (_, DataAccess::Change) => {}
            (Operand::Bits(..), _) if on != DataAccess::Write => {
                return Err(ErrorCode::BadExpression
                    .because("a bit-field shares its bytes, so only its changes can be watched"));
            }
            // Accesses are watched at one place, wherever a pointer to it may move.
            (Operand::Memory(address), _) => {
                let mut inputs = Dependencies::default();
                address.add_dependencies(view, &mut inputs);
                if matches!(scope, Scope::Global) && inputs != Dependencies::default() {
                    return Err(ErrorCode::BadExpression.because(format!(
                        "the address of {expression} depends on where the task stands"
                    )));
                }
                *address = Node::Constant(
                    address.evaluate(view).map_err(|why| ErrorCode::BadExpression.because(why))?,
                );
            }
            (_, DataAccess::Write) => on = DataAccess::Change,
            _ => {
                return Err(ErrorCode::InvalidArgument
                    .because("only something in memory can be watched for reads"));
            }
        }
        let home = home(compiled.valid_in, spec, info, scope);
        let mut watch = Self {
            reaction: Reaction::new(id, spec, info, scope)?,
            scope,
            expression: expression.clone(),
            ty: expr.ty.clone(),
            node: expr.into_node(),
            format: *format,
            on,
            home,
            dependencies: Dependencies::default(),
            last: Ok((0, Vec::new())),
            shown: String::new(),
        };
        watch.update(view, info);
        if watch.dependencies == Dependencies::default() && watch.last.is_ok() {
            return Err(ErrorCode::InvalidArgument
                .because(format!("{expression} is a constant; to watch memory, write *ADDRESS")));
        }
        Ok(watch)
    }

    /// The same watch with another condition or action, or switched on or off.
    pub fn respecified(
        &self,
        spec: &BreakpointSpec,
        info: &ProgramInfo,
        view: View,
    ) -> Result<Self> {
        let mut watch = Self {
            reaction: Reaction::new(self.reaction.id, spec, info, self.scope)?,
            ..self.clone()
        };
        watch.home = home(self.home.clone().map(|(_, code)| code), spec, info, self.scope);
        if !self.reaction.is_enabled {
            // What changed while it was off is no news.
            watch.check(view, info);
        }
        Ok(watch)
    }

    /// The call depth of the frame whose return ends it.
    pub fn depth(&self) -> Option<u64> {
        self.home.as_ref().map(|(depth, _)| *depth)
    }

    /// Whether its function runs at its depth. That may be another call of it, which nothing can tell.
    pub fn has_its_frame(&self, task: &Task, info: &ProgramInfo) -> bool {
        let function = |pc| info.function_at(pc).map(|function| function.code.start);
        let is_its_own = |(depth, code): &(u64, Range<u32>)| {
            frames::unwind(task, None)
                .any(|frame| frame.depth == *depth && function(frame.site) == function(code.start))
        };
        self.home.as_ref().is_none_or(is_its_own)
    }

    pub fn traps(&self, kind: AccessKind) -> bool {
        !matches!(
            (self.on, kind),
            (DataAccess::Read, AccessKind::Write)
                | (DataAccess::Write | DataAccess::Change, AccessKind::Read)
        )
    }

    /// After an instruction: what it did to the watched expression, if anything.
    pub fn observe(
        &mut self,
        view: View,
        access: Option<&Access>,
        info: &ProgramInfo,
    ) -> Option<Observation> {
        let memory = &self.dependencies.memory;
        let touched = access.filter(|access| {
            self.traps(access.kind) && memory.iter().any(|bytes| access.overlaps(bytes))
        });
        let access = match (self.on, touched) {
            (DataAccess::Change, _) => return self.check(view, info),
            (_, touched) if touched?.kind == AccessKind::Read => DataAccess::Read,
            _ => DataAccess::Write,
        };
        let old = self.update(view, info);
        Some(
            self.observation(
                access,
                if access == DataAccess::Read { self.shown.clone() } else { old },
            ),
        )
    }

    /// Whether it has seen the value that its expression has now.
    pub fn is_current(&self, view: View) -> bool {
        self.snapshot(view) == self.last
    }

    /// A local's register holds something else while a callee runs.
    pub fn is_away(&self, view: View) -> bool {
        let is_elsewhere = |(depth, code): &(u64, Range<u32>)| {
            view.cpu.calls.depth() != *depth || !code.contains(&view.cpu.pc)
        };
        self.dependencies.registers.intersects(RegisterSet::ALL)
            && self.home.as_ref().is_some_and(is_elsewhere)
    }

    /// It follows its register or its memory, whichever frame has the use of that.
    pub fn without_home(self) -> Self {
        Self { home: None, ..self }
    }

    /// Evaluates it again, and reports if its value is new.
    pub fn check(&mut self, view: View, info: &ProgramInfo) -> Option<Observation> {
        if self.is_away(view) {
            return None;
        }
        let now = self.snapshot(view);
        if now == self.last {
            self.find_dependencies(view);
            return None;
        }
        let old = self.update(view, info);
        Some(self.observation(DataAccess::Change, old))
    }

    fn observation(&self, access: DataAccess, old: String) -> Observation {
        let (id, expression, new) = (self.reaction.id, self.expression.clone(), self.shown.clone());
        Observation { id, expression, access, old, new, by: None }
    }

    /// The memory that an aggregate or a string with this value takes.
    fn extent(&self, value: i64, view: View) -> Range<u32> {
        let is_string = self.format == Format::String
            || self.format == Format::Natural && self.ty.is_text() && !self.ty.is_aggregate();
        let length = match self.ty {
            Type::Array(..) | Type::Record(_) => self.ty.size(),
            _ if is_string && self.on == DataAccess::Change => {
                view.memory.string(value as u16).len() as u32 + 1
            }
            _ => 0,
        };
        u32::from(value as u16)..u32::from(value as u16) + length
    }

    fn snapshot(&self, view: View) -> Snapshot {
        let value = self.node.evaluate(view)?;
        Ok((value, view.memory.read(value as u16, self.extent(value, view).len()).to_vec()))
    }

    fn find_dependencies(&mut self, view: View) {
        let mut found = Dependencies::default();
        self.node.add_dependencies(view, &mut found);
        found.memory.extend(
            self.last
                .iter()
                .map(|(value, _)| self.extent(*value, view))
                .filter(|bytes| !bytes.is_empty()),
        );
        self.dependencies = found;
    }

    /// Takes in the present value, and gives the old one as text.
    pub(super) fn update(&mut self, view: View, info: &ProgramInfo) -> String {
        self.last = self.snapshot(view);
        self.find_dependencies(view);
        let value = self.last.as_ref().map(|(value, _)| *value).map_err(|why| *why);
        let shown = value.and_then(|value| show(value, &self.ty, self.format, view.memory, info));
        std::mem::replace(&mut self.shown, shown.unwrap_or_else(|why| format!("<{why}>")))
    }
}
