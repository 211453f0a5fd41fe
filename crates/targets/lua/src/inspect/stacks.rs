//! Coroutines as tasks, and their frames.

use std::rc::Rc;

use hsx_engine::FrameRef;
use hsx_lua_vm::{Frame, Status, Thread};
use hsx_protocol::{ErrorCode, EventKind, Page, Pid, Place, Result, Task, TaskState};

use super::{Parked, Viewer};
use crate::code::is_hidden;
use crate::lock;

/// Beyond this, the newest that are suspended are left out.
const MAX_LISTED_COROUTINES: usize = 10_000;
/// Native functions, and a message handler, above the innermost line of the program.
const NEAR_THE_TOP: usize = 16;

fn is_programs(frame: &Frame) -> bool {
    frame.proto().is_some_and(|proto| !proto.chunk_name().is_some_and(is_hidden))
}

/// Drops hidden code, and the native calls that lead to the program's outermost line.
pub fn keep_shown(frames: &mut Vec<Frame>) {
    frames.retain(|frame| frame.proto().is_none() || is_programs(frame));
    frames.truncate(frames.iter().rposition(is_programs).map_or(0, |outermost| outermost + 1));
}

impl<'h> Parked<'_, 'h> {
    fn frames_of(
        &self,
        thread: Thread<'h>,
        count: usize,
    ) -> impl Iterator<Item = Frame<'h>> + use<'h> {
        let handlers = if thread == self.halt.current() { self.halt.handler_frames() } else { 0 };
        thread.frames(count).into_iter().skip(handlers).skip_while(|frame| !is_programs(frame))
    }

    /// From the innermost line of the program to its outermost. So frame 0 has the locals that matter,
    /// also where that line has called `error` or `yield`.
    pub fn stack_of(&mut self, thread: Thread<'h>) -> Rc<[Frame<'h>]> {
        if !self.stacks.contains_key(&thread.id()) {
            let mut frames = Vec::from_iter(self.frames_of(thread, usize::MAX));
            keep_shown(&mut frames);
            self.stacks.insert(thread.id(), frames.into());
        }
        self.stacks[&thread.id()].clone()
    }

    pub fn stack(&mut self, pid: Pid) -> Result<Rc<[Frame<'h>]>> {
        let thread = self
            .session
            .pids
            .thread(self.link(), self.halt, pid)
            .ok_or_else(|| ErrorCode::UnknownPid.because(format!("there is no task {pid}")))?;
        Ok(self.stack_of(thread))
    }

    pub fn frame(&mut self, FrameRef { pid, index }: FrameRef) -> Result<Frame<'h>> {
        self.stack(pid)?.get(index).copied().ok_or_else(|| {
            ErrorCode::NotFound.because(format!("there is no frame {index} any more"))
        })
    }

    /// A function is called what its definition calls it, or else what its library or its caller does.
    pub fn places_of(&self, frames: &[Frame<'h>]) -> Vec<Place> {
        let (link, mut call_names) = (self.link(), None);
        let viewer = Viewer::new(link, self.halt).sharing(&self.library);
        let place = |(index, frame): (usize, &Frame<'h>)| {
            let source = frame
                .proto()
                .and_then(|proto| Some((lock(&link.catalog).source_of(proto)?, proto.span())));
            let mut place = source
                .as_ref()
                .map(|(source, span)| source.place(*span, frame.line().unwrap_or(0)))
                .unwrap_or_default();
            if source.is_none_or(|(source, span)| source.name_of(span).is_none()) {
                let by_caller = || {
                    call_names.get_or_insert_with(|| frame.thread.call_names(frames))[index]
                        .clone()
                        .filter(|name| name != "?")
                };
                place.function = viewer
                    .library_name(frame.function)
                    .or_else(by_caller)
                    .or(place.function)
                    .or(Some("?".into()));
            }
            place
        };
        frames.iter().enumerate().map(place).collect()
    }

    pub fn places(&mut self, pid: Pid, page: Page) -> Result<(Vec<Place>, usize)> {
        let stack = self.stack(pid)?;
        let frames = &stack[page.within(stack.len())];
        let places = self.places_of(frames).into_iter().zip(frames);
        Ok((
            places
                .map(|(place, frame)| Place { is_tail_call: frame.is_tail_call, ..place })
                .collect(),
            stack.len(),
        ))
    }

    fn top_place(&self, thread: Thread<'h>) -> Place {
        let top = Vec::from_iter(self.frames_of(thread, NEAR_THE_TOP).take(1));
        self.places_of(&top).pop().unwrap_or_default()
    }

    /// The task and the place of the stop.
    pub fn whereabouts(&mut self) -> (Pid, Place) {
        let (thread, link) = (self.halt.current(), self.session.link.clone());
        let top = self.frames_of(thread, NEAR_THE_TOP).next();
        let source = top.and_then(|frame| lock(&link.catalog).source_of(frame.proto()?));
        if let Some(source) = source.filter(|source| source.is_newly_known_stale()) {
            link.emit(EventKind::Warning {
                message: format!(
                    "{} has changed since it was loaded, so its lines may not match until a reload",
                    source.file
                ),
            });
        }
        (self.session.pids.of(&link, self.halt, thread), self.top_place(thread))
    }

    /// The state's own task, as `own` describes it, and then each coroutine that has frames.
    pub fn tasks(&mut self, own: Task) -> Vec<Task> {
        let (halt, link) = (self.halt, self.session.link.clone());
        let mut threads = halt.census().threads;
        threads.retain(|&thread| thread != halt.main() && thread.status() != Status::Empty);
        threads.reverse();
        self.session.pids.keep(&link, &threads);
        let mut room = MAX_LISTED_COROUTINES;
        threads.retain(|thread| {
            thread.status() == Status::Active
                || room.checked_sub(1).map(|left| room = left).is_some()
        });

        let describe = |thread: Thread<'h>| {
            let state = match thread.status() {
                Status::Active if thread != halt.current() => TaskState::Resuming,
                Status::Suspended => TaskState::Suspended,
                Status::Failed => TaskState::Faulted { fault: "error".into() },
                _ => TaskState::Ready,
            };
            let task = Task {
                pid: self.session.pids.of(&link, halt, thread),
                state,
                place: self.top_place(thread),
                ..own.clone()
            };
            if thread == halt.main() {
                return task;
            }
            let body = Vec::from_iter(self.stack_of(thread).last().copied());
            let name = self
                .places_of(&body)
                .pop()
                .and_then(|place| place.function)
                .unwrap_or("coroutine".into());
            Task { leader: Some(own.pid), name, ..task }
        };
        let mut tasks: Vec<Task> = [halt.main()].into_iter().chain(threads).map(describe).collect();
        tasks.sort_by_key(|task| task.pid);
        tasks
    }
}
