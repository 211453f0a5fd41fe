//! Restarting a frame, or making it return. Each ends as a step does.

use hsx_engine::FrameRef;
use hsx_lua_vm::{Frame, Function, MAX_EDIT_VALUES, Obstacle, Value};
use hsx_protocol::{Error, ErrorCode, EventKind, Motion, Result};

use crate::inspect::{Parked, check_expression, failed, run_once};

fn refusal(obstacle: Obstacle) -> Error {
    ErrorCode::Refused.because(match obstacle {
        Obstacle::NotAtALine => "no frame can be edited within a native function, such as a read that waits, nor at an error in a host; step first".into(),
        Obstacle::OtherCoroutine => "only the frames of the coroutine that has stopped can be edited".into(),
        Obstacle::NativeFrame => "that frame is a native function's, which cannot be edited".into(),
        Obstacle::NativeCaller => "native code lies between that frame and the stop, and cannot be left: a function such as pcall, or the call of a metamethod or an iterator".into(),
        Obstacle::TooManyValues => format!("the limit is {MAX_EDIT_VALUES} values"),
        Obstacle::OutOfMemory => "Lua's stack has no room for that".to_owned(),
    })
}

impl<'h> Parked<'_, 'h> {
    /// It takes effect when the program is resumed.
    pub fn plan_restart(&mut self, at: FrameRef) -> Result<()> {
        self.with_step(at, Motion::Into, Self::restart)
    }

    /// After a reload, the frame runs the new code.
    pub fn restart(&mut self, frame: &Frame<'h>) -> Result<()> {
        let parameters = (0..frame.proto().map_or(0, |proto| proto.parameter_count()))
            .map(|index| frame.register(index));
        let arguments = Vec::from_iter(parameters.chain(frame.varargs()));
        let function = self.halt.successor(frame.function).unwrap_or(frame.function);
        self.edit(true, |parked| parked.leave(frame, Some(function), &arguments))
    }

    /// With what a list of expressions gives in that frame.
    pub fn plan_return(&mut self, at: FrameRef, values: &str) -> Result<()> {
        (!values.is_empty()).then(|| check_expression(values)).transpose()?;
        self.with_step(at, Motion::Out(at), |parked, frame| {
            parked.edit(true, |parked| {
                let values = run_once(parked.halt, frame, &format!("return {values}"))?;
                parked.leave(frame, None, &values)
            })
        })
    }

    /// The step is planned first, while the frames are as it knows them.
    fn with_step(
        &mut self,
        at: FrameRef,
        motion: Motion<FrameRef>,
        edit: impl FnOnce(&mut Self, &Frame<'h>) -> Result<()>,
    ) -> Result<()> {
        let frame = self.frame(at)?;
        self.halt.can_edit(&frame).map_err(refusal)?;
        self.plan_step(at.pid, motion)?;
        edit(self, &frame).inspect_err(|_| self.session.end_step(self.halt))
    }

    fn leave(
        &mut self,
        frame: &Frame<'h>,
        function: Option<Function<'h>>,
        values: &[Value<'h>],
    ) -> Result<()> {
        for failure in self.halt.leave(frame, function, values).map_err(refusal)? {
            let message =
                format!("a __close metamethod has failed: {}", failed(self.halt, failure));
            self.link().emit(EventKind::Warning { message });
        }
        self.halt.rearm();
        Ok(())
    }
}
