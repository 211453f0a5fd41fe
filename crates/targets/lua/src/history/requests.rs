//! What a client asks of a recorded script's history at a stop.

use std::sync::Arc;

use hsx_engine::FrameRef;
use hsx_lua_vm::Event;
use hsx_protocol::{
    BreakpointSpec, DataAccess, ErrorCode, Pid, Result, StopReason, Travel, Trigger,
};

use super::{Goal, History, Leg, Moment, Purpose, SOUGHT, Search};
use crate::inspect::Parked;
use crate::point::Point;

impl Parked<'_, '_> {
    fn history(&mut self) -> Result<&mut History> {
        self.session
            .history
            .as_mut()
            .ok_or_else(|| ErrorCode::Unsupported.because("this script is not recorded"))
    }

    /// It takes effect when the program is resumed.
    pub fn plan_travel(&mut self, pid: Pid, travel: Travel<FrameRef>) -> Result<()> {
        let (halt, has_ended) = (self.halt, matches!(self.halt.cause(), Event::Ended { .. }));
        let goal = match &travel {
            Travel::Over if !has_ended => {
                self.stack(pid)?.first().map_or(Goal::AnyLine, |top| Goal::of(top, false))
            }
            Travel::Over | Travel::Into => Goal::AnyLine,
            Travel::Out(frame)
                if frame.pid == self.link().pid && frame.index + 1 == self.stack(pid)?.len() =>
            {
                return Err(ErrorCode::InvalidArgument
                    .because("the outermost frame has no call to go back to"));
            }
            Travel::Out(frame) => Goal::of(&self.frame(*frame)?, true),
            _ => Goal::Nothing,
        };
        if let Some(call) = halt.foreign_call() {
            return Err(ErrorCode::Refused.because(format!(
                "there is no going back during {call}, which cannot be replayed"
            )));
        }
        let history = self.history()?;
        history.heed_barriers(halt);
        let (start, end) = (history.start(), history.end());
        let leg = match travel {
            Travel::Continue | Travel::Into | Travel::Over | Travel::Out(_) => {
                Leg::Searching(Search::new(goal, Purpose::Motion, history.now))
            }
            Travel::Start => Leg::Seeking(start, StopReason::HistoryStart),
            Travel::End => Leg::Seeking(end, StopReason::HistoryEnd),
            Travel::Position(position)
                if (start.position()..history.now.position()).contains(&position) =>
            {
                Leg::Searching(Search::new(
                    Goal::AnyLine,
                    Purpose::Position(Moment::at(position + 1)),
                    history.now,
                ))
            }
            Travel::Position(position)
                if (start.position()..=end.position()).contains(&position) =>
            {
                let to = if position == end.position() { end } else { Moment::at(position) };
                Leg::Seeking(to, StopReason::Arrived)
            }
            Travel::Position(position) => {
                let (start, end) = (start.position(), end.position());
                return Err(ErrorCode::InvalidArgument.because(format!(
                    "history reaches from {start} to {end}, and not to {position}"
                )));
            }
            Travel::Bookmark(name) => {
                Leg::Seeking(history.bookmarks.get(&name)?, StopReason::Arrived)
            }
            Travel::Write { frame, expression, format } => {
                let (origin, trigger) = (
                    history.now,
                    Trigger::Data {
                        expression: expression.clone(),
                        format,
                        on: DataAccess::Change,
                    },
                );
                self.watch(
                    Point::new(SOUGHT, &BreakpointSpec::new(trigger), None, None, Arc::default())?,
                    Some(frame),
                )?;
                let goal = if self.session.watches.has_home(SOUGHT) {
                    Goal::of(&self.frame(frame)?, true)
                } else {
                    goal
                };
                Leg::Searching(Search::new(goal, Purpose::Change(expression), origin))
            }
            Travel::Send => return Err(ErrorCode::Unsupported.because("Lua has no mailboxes")),
            _ => {
                return Err(ErrorCode::Unsupported
                    .because("Lua is stepped by lines, and not by instructions"));
            }
        };
        self.history()?.go(leg);
        self.session.end_step(halt);
        let mut shared = self.link().lock();
        (shared.is_travelling, shared.has_new_points) = (true, shared.has_new_points || has_ended);
        Ok(())
    }

    /// Sets one where the program stands, or removes it.
    pub fn change_bookmark(&mut self, name: String, is_set: bool) -> Result<()> {
        let (link, halt, history) = (self.session.link.clone(), self.halt, self.history()?);
        if is_set {
            history.bookmarks.set(name, history.now)?;
        } else {
            history.bookmarks.remove(&name)?;
        }
        history.publish(&link, halt, false);
        Ok(())
    }

    /// For work that changes the program. If it fails in the past, it is undone and forgets nothing.
    pub fn edit<T>(
        &mut self,
        is_of_frames: bool,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (link, halt) = (self.session.link.clone(), self.halt);
        let Some(history) = &mut self.session.history else { return work(self) };
        history.check_edit(halt)?;
        if !history.is_in_past() {
            history.begin_edit(&link, halt, false);
        }
        let done = work(self)?;
        self.history()?.begin_edit(&link, halt, is_of_frames);
        Ok(done)
    }
}
