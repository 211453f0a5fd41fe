//! Threads, their frames, and the scopes of those.

use hsx_debuggee::{Halt, words};
use hsxdbg::{ErrorCode, Frame, Page, Pid, Place, Result, StopReason, Task, Variable};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::Adapter;
use crate::references::{Container, FrameRef, Referent};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StackTrace {
    thread_id: Pid,
    start_frame: Option<usize>,
    levels: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scopes {
    frame_id: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExceptionInfo {
    thread_id: Pid,
}

/// In an exception's details.
const TRACEBACK_FRAMES: usize = 20;

impl Adapter {
    pub(crate) fn threads(&mut self, _: IgnoredAny) -> Result<Value> {
        let tasks = self
            .debuggee
            .as_ref()
            .map(|debuggee| debuggee.tasks())
            .transpose()?
            .unwrap_or_default();
        let is_python = self.debuggee.as_ref().is_some_and(|it| it.is_python());
        let thread = |task: &Task| {
            let name = match task.leader {
                // A Python thread has a name of its own.
                Some(_) if !is_python => format!("coroutine {}", task.name),
                _ => task.name.clone(),
            };
            let has_namesake =
                tasks.len() > 1 && (task.leader.is_some() || tasks[1].leader.is_none());
            json!({"id": task.pid, "name": if has_namesake { format!("{name} (task {})", task.pid) } else { name }})
        };
        Ok(json!({"threads": Vec::from_iter(tasks.iter().map(thread))}))
    }

    pub(crate) fn stack_trace(&mut self, asked: StackTrace) -> Result<Value> {
        let (debuggee, pid) = (self.debuggee()?, self.own_task(asked.thread_id)?);
        let page = Page {
            start: asked.start_frame.unwrap_or(0),
            count: asked.levels.filter(|&levels| levels > 0).unwrap_or(Page::MAX_COUNT),
        };
        let (frames, total) = match debuggee.client().backtrace(pid, page) {
            // A pause in native code has no frames, which is no failure.
            Err(error) if error.code == ErrorCode::Running && debuggee.is_all_stopped() => {
                (Vec::new(), 0)
            }
            outcome => outcome.map(|backtrace| (backtrace.frames, backtrace.total))?,
        };
        let frames = Vec::from_iter(frames.into_iter().map(|frame| self.stack_frame(pid, frame)));
        Ok(json!({"stackFrames": frames, "totalFrames": total}))
    }

    fn stack_frame(&mut self, pid: Pid, Frame { handle, index, place, .. }: Frame) -> Value {
        let (source, line) = self.position(Some(pid), &place);
        let bare_address = || place.address.map(|address| format!("{address:#06x}"));
        json!({
            "id": self.references.issue(Referent::Frame(FrameRef { pid, index, handle })),
            "name": place.function.clone().or_else(bare_address).unwrap_or("(native)".into()),
            "source": source,
            "line": line.unwrap_or(0),
            "column": line.map_or(0, |_| self.peer.first_column()),
            "instructionPointerReference": place.address.map(|address| self.memory_reference(pid, address)),
            "presentationHint": line.is_none().then_some("subtle"),
        })
    }

    /// Without an id, the innermost frame of the task that has stopped.
    pub(crate) fn frame_or_top(&self, id: Option<u32>) -> Result<FrameRef> {
        let debuggee = self.debuggee()?;
        let pid = debuggee.current_pid();
        let top =
            || Ok(FrameRef { pid, index: 0, handle: debuggee.client().frame(pid, 0)?.handle });
        id.filter(|&id| id > 0).map_or_else(top, |id| self.references.frame(id))
    }

    /// The same, as its task and its index there.
    pub fn frame(&self, id: Option<u32>) -> Result<(Pid, usize)> {
        self.frame_or_top(id).map(|frame| (frame.pid, frame.index))
    }

    pub(crate) fn scopes(&mut self, Scopes { frame_id }: Scopes) -> Result<Value> {
        let (debuggee, frame) = (self.debuggee()?, self.references.frame(frame_id)?);
        let listed = match debuggee.client().scopes(frame.handle) {
            Err(error) if error.code == ErrorCode::Unsupported => {
                let reference = self.references.issue(Referent::Registers(frame));
                return Ok(
                    json!({"scopes": [{"name": "Registers", "presentationHint": "registers", "variablesReference": reference, "expensive": false}]}),
                );
            }
            outcome => outcome?,
        };
        let mut returned = match debuggee.halt() {
            Some(Halt { pid, reason: StopReason::Step { returned }, .. })
                if (*pid, 0) == (frame.pid, frame.index) =>
            {
                returned.clone()
            }
            _ => None,
        };
        let has_registers = listed.iter().any(|scope| scope.name == "Registers");
        let open = |Variable { name, children, .. }| {
            let container = Container {
                returned: returned.take(),
                ..Container::new(frame, children?, Some(String::new()))
            };
            let is_empty = container.range.is_empty() && container.returned.is_none();
            (!is_empty || matches!(&*name, "Locals" | "Globals"))
                .then_some((is_empty, name, container))
        };
        let mut scopes = Vec::from_iter(listed.into_iter().filter_map(open));
        // Editors open the first scope, and most assembly has no locals.
        scopes.sort_by_key(|(is_empty, ..)| *is_empty && has_registers);
        let scope = |(_, name, container): (bool, String, Container)| {
            let hint = match &*name {
                "Locals" => Some("locals"),
                "Varargs" => Some("arguments"),
                "Registers" => Some("registers"),
                _ => None,
            };
            let reference = self.references.issue(Referent::Container(container));
            json!({"name": name, "presentationHint": hint, "variablesReference": reference, "expensive": name == "Standard library"})
        };
        Ok(json!({"scopes": Vec::from_iter(scopes.into_iter().map(scope))}))
    }

    pub(crate) fn exception_info(
        &mut self,
        ExceptionInfo { thread_id }: ExceptionInfo,
    ) -> Result<Value> {
        let (debuggee, none) = (self.debuggee()?, || {
            ErrorCode::NotFound
                .because(format!("thread {thread_id} has not stopped at an exception"))
        });
        let halt = debuggee.halt().filter(|halt| halt.pid == thread_id).ok_or_else(none)?;
        let id = match &halt.reason {
            StopReason::Fault { fault, .. } => fault,
            StopReason::Deadlock { .. } => "deadlock",
            _ => return Err(none()),
        };
        let frames = debuggee.client().backtrace(thread_id, Page::first(TRACEBACK_FRAMES))?.frames;
        let traceback =
            Vec::from_iter(frames.iter().map(|frame| Place::to_string(&frame.place))).join("\n");
        let message = words::details(halt);
        Ok(json!({
            "exceptionId": id,
            "description": message,
            "breakMode": if id == "caught_error" { "always" } else { "unhandled" },
            "details": {"message": message, "stackTrace": traceback},
        }))
    }
}
