//! Where a step ends.
//!
//! Errors unwind frames without a word, and tail calls reuse them, so nothing is counted. A step
//! keeps the stack position of the innermost frame that has lived since it began. Any call shows
//! that all above its caller is gone, and whatever is called later lies above that.

use std::sync::Arc;

use hsx_engine::FrameRef;
use hsx_lua_vm::{Depth, Event, Frame, Halt, Interest, Pin, Status, Value};
use hsx_protocol::{ErrorCode, Format, Motion, Pid, Result, StopReason};

use super::sites::is_at;
use crate::code::{Source, Spot, Wanted};
use crate::inspect::{Parked, Viewer, failed};
use crate::link::Link;
use crate::lock;

pub enum Step {
    /// To the next line, in any coroutine, with what the frame that it has left gave back.
    Anywhere(Option<String>),
    Within(Box<Course>),
}

/// Which lines of its first frame end a step. Those of a caller all do.
enum Goal {
    LinesAfter(u32),
    /// The frame's end, with what it gives back.
    Return(Option<String>),
    Spots {
        spots: Vec<(Arc<Source>, Spot)>,
        in_callees: bool,
    },
}

pub struct Course {
    goal: Goal,
    thread: Pin,
    /// Of the innermost frame that has lived since the start.
    depth: Depth,
    start: usize,
    caller: usize,
    /// Of the thread's outermost Lua frame.
    floor: usize,
}

impl Step {
    fn course(&self) -> Option<&Course> {
        if let Self::Within(course) = self { Some(course) } else { None }
    }

    pub fn depth(&self) -> Option<Depth> {
        self.course().map(|course| course.depth)
    }

    fn marks(&self) -> &[(Arc<Source>, Spot)] {
        match self.course().map(|course| &course.goal) {
            Some(Goal::Spots { spots, in_callees: true }) => spots,
            _ => &[],
        }
    }

    pub fn has_marks(&self) -> bool {
        !self.marks().is_empty()
    }

    pub fn mark(&self, interest: &mut Interest) {
        self.marks().iter().for_each(|(_, spot)| interest.add_line(spot.span, spot.line));
    }

    fn returned(&self) -> Option<String> {
        match (self, self.course().map(|course| &course.goal)) {
            (Self::Anywhere(returned), _) | (_, Some(Goal::Return(returned))) => returned.clone(),
            _ => None,
        }
    }

    /// Gives what its frame has returned.
    pub fn release(self, halt: &Halt) -> Option<String> {
        let returned = self.returned();
        if let Self::Within(course) = self {
            halt.unpin(course.thread);
        }
        returned
    }

    pub fn ends_at(&self, frame: &Frame, line: u32) -> Option<StopReason> {
        let Some(Course { goal, depth, start, .. }) = self.course() else {
            return Some(StopReason::Step { returned: self.returned() });
        };
        let is_original = frame.thread.id() == depth.thread && frame.position <= depth.position;
        let is_reached = match goal {
            _ if is_original && frame.position < *start => true,
            Goal::LinesAfter(first) => is_original && line > *first,
            Goal::Return(_) => false,
            Goal::Spots { spots, in_callees } => {
                (is_original || *in_callees)
                    && spots.iter().any(|(source, spot)| is_at(source, *spot, frame, line))
            }
        };
        is_reached.then(|| StopReason::Step { returned: self.returned() })
    }

    /// Follows a call or a return. Tells whether no frame is left to stop in: the coroutine has
    /// ended, or its host has the control again.
    pub fn is_orphaned_by<'h>(
        &mut self,
        link: &Link,
        halt: &'h Halt,
        frame: &Frame<'h>,
        event: Event,
    ) -> bool {
        let Self::Within(course) = self else { return false };
        if frame.thread.id() != course.depth.thread {
            return !matches!(halt.pinned(&course.thread), Value::Thread(thread) if matches!(thread.status(), Status::Active | Status::Suspended));
        }
        match (&mut course.goal, event) {
            (Goal::Return(returned @ None), Event::Return)
                if frame.caller_position == course.caller =>
            {
                *returned = Some(Viewer::new(link, halt).list(frame.results(), Format::Natural));
            }
            // The frame has been unwound, and this call is another.
            (Goal::Return(None), Event::Call { is_tail: false })
                if frame.caller_position <= course.caller =>
            {
                course.caller = usize::MAX
            }
            _ => {}
        }
        course.depth.position = course.depth.position.min(frame.caller_position);
        frame.caller_position < course.floor && !matches!(event, Event::Call { is_tail: true })
    }
}

impl Parked<'_, '_> {
    /// It takes effect when the program is resumed.
    pub fn plan_step(&mut self, pid: Pid, motion: Motion<FrameRef>) -> Result<()> {
        let (halt, stack) = (self.halt, self.stack(pid)?);
        let (frame, goal) = match (motion, stack.first()) {
            (Motion::Into, _) | (_, None) => (None, Goal::LinesAfter(0)),
            (Motion::Over, top) => (top.copied(), Goal::LinesAfter(0)),
            (Motion::Onward, Some(top)) => (Some(*top), Goal::LinesAfter(top.line().unwrap_or(0))),
            (Motion::Out(frame), _) => (Some(self.frame(frame)?), Goal::Return(None)),
            (Motion::Until { frame, location, in_callees }, _) => {
                self.survey();
                let wanted = Wanted::new(&location, self.link().common.folder())?;
                let catalog = lock(&self.session.link.catalog);
                catalog.starts(&wanted)?;
                let spots: Vec<_> = catalog
                    .sources()
                    .flat_map(|source| {
                        wanted.spots_in(source).into_iter().map(|spot| (source.clone(), spot))
                    })
                    .collect();
                drop(catalog);
                if spots.is_empty() {
                    return Err(ErrorCode::NotFound.because(format!(
                        "{location} is not loaded yet; a breakpoint would wait for it"
                    )));
                }
                (Some(self.frame(frame)?), Goal::Spots { spots, in_callees })
            }
            _ => return Err(ErrorCode::Unsupported.because("Lua cannot be stepped that way")),
        };
        let step = match frame.filter(|frame| frame.thread.status() != Status::Failed) {
            None => Step::Anywhere(None),
            Some(Frame { thread, position, caller_position, .. }) => {
                Step::Within(Box::new(Course {
                    goal,
                    thread: halt
                        .pin(Value::Thread(thread))
                        .map_err(|failure| failed(halt, failure))?,
                    depth: Depth { thread: thread.id(), position },
                    start: position,
                    caller: caller_position,
                    floor: stack.last().map_or(0, |outermost| outermost.position),
                }))
            }
        };
        // Only a step that stays in the running main thread concerns no other.
        if step.depth().is_none_or(|depth| depth.thread != halt.main().id())
            || halt.current() != halt.main()
            || step.has_marks()
        {
            halt.rearm();
        }
        self.session.end_step(halt);
        self.session.step = Some(step);
        Ok(())
    }
}
