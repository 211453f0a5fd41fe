//! What a breakpoint of any kind does once it is reached.

use hsx_engine::BreakpointTable;
use hsx_engine::template::Template;
use hsx_protocol::{Action, BreakpointId, BreakpointSpec, ErrorCode, EventKind, Result};

use crate::expr::{Node, Scope, Type, View, compile, compile_condition, show};
use crate::info::ProgramInfo;

#[derive(Clone, Debug)]
pub struct Reaction {
    pub id: BreakpointId,
    pub is_enabled: bool,
    condition: Option<Node>,
    action: Compiled,
}

#[derive(Clone, Debug)]
enum Compiled {
    Stop,
    Report,
    Log(Template<(Node, Type)>),
}

/// What a pass through a breakpoint comes to, beside any events.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Report,
    Stop,
}

impl Reaction {
    pub fn new(
        id: BreakpointId,
        spec: &BreakpointSpec,
        info: &ProgramInfo,
        scope: Scope,
    ) -> Result<Self> {
        let condition =
            spec.condition.as_ref().map(|text| compile_condition(text, info, scope)).transpose()?;
        let action = match &spec.action {
            Action::Stop => Compiled::Stop,
            Action::Report => Compiled::Report,
            Action::Log(message) => Compiled::Log(Template::compile(message, |text| {
                let expr = compile(text, info, scope)?.expr;
                Ok((expr.clone().into_node(), expr.ty))
            })?),
            _ => return Err(ErrorCode::Unsupported.because("this action is unknown to HSX")),
        };
        Ok(Self { id, is_enabled: spec.enabled, condition, action })
    }

    /// Whether the condition holds, or cannot be evaluated.
    #[inline]
    pub fn is_concerned(&self, view: View) -> bool {
        self.condition.as_ref().is_none_or(|condition| condition.evaluate(view) != Ok(0))
    }

    pub fn stops(&self) -> bool {
        matches!(self.action, Compiled::Stop)
    }

    pub fn would_report(&self, view: View) -> bool {
        self.is_enabled && matches!(self.action, Compiled::Report) && self.is_concerned(view)
    }

    pub fn react(
        &self,
        view: View,
        info: &ProgramInfo,
        table: &mut BreakpointTable,
        events: &mut Vec<EventKind>,
    ) -> Verdict {
        let id = self.id;
        match self.condition.as_ref().map_or(Ok(1), |condition| condition.evaluate(view)) {
            Err(why) => {
                events.push(EventKind::Warning {
                    message: format!("the condition of breakpoint {id} failed: {why}"),
                });
                return Verdict::Stop;
            }
            Ok(truth) if truth == 0 || !table.hit(id) => return Verdict::Pass,
            Ok(_) => {}
        }
        match &self.action {
            Compiled::Stop => Verdict::Stop,
            Compiled::Report => Verdict::Report,
            Compiled::Log(template) => {
                let message = template.render(|(node, ty), format| {
                    let shown = node
                        .evaluate(view)
                        .and_then(|value| show(value, ty, format, view.memory, info));
                    shown.unwrap_or_else(|why| format!("<{why}>"))
                });
                events.push(EventKind::Log { id, message });
                Verdict::Pass
            }
        }
    }
}
