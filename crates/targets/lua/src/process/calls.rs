//! What passes between the two processes, as lines of JSON. Both are the same build.

use hsx_engine::*;
use hsx_protocol::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::LuaTarget;

/// A method of the target in the script's process.
#[derive(Serialize, Deserialize)]
pub enum Call {
    Tasks,
    Resume(Pid, Motion<FrameRef>),
    Pause(Pid),
    Terminate(Pid),
    Advance,
    SetBreakpoint(BreakpointId, Location, BreakpointSpec),
    ClearBreakpoint(BreakpointId),
    Frames(Pid, Page),
    Scopes(FrameRef),
    Variables(ChildrenKey, Page, Format),
    Evaluate(FrameRef, String, Format),
    Look(FrameRef, String, Format),
    Assign(FrameRef, String, String, Format),
    Locate(Pid, Location),
    Source(Pid, String, Page),
    Sources(Pid),
    CodeLines(Pid, String),
    Symbols(Pid, String),
    SetWatch(BreakpointId, BreakpointSpec, Option<FrameRef>, bool),
    WatchedValue(BreakpointId),
    CatchErrors(BreakpointId, BreakpointSpec),
    Feed(Pid, Bytes, bool),
    Hits(BreakpointId),
    StartProfile(Pid, bool),
    StopProfile(Pid, bool),
    Profile(Pid, bool),
    Reload(Option<String>),
    Settle,
    HasSavedSources,
    RestartFrame(FrameRef),
    ForceReturn(FrameRef, String),
    Travel(Pid, Travel<FrameRef>),
    Timeline,
    ChangeBookmark(String, bool),
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// There is something to advance for. Events wait until then, so a slow client holds the script up.
    Wake,
    /// The first says whether the script could be loaded.
    Reply(Answer),
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub outcome: Result<Value>,
    pub events: Vec<TargetEvent>,
    pub news: Vec<BreakpointNews>,
}

impl Call {
    pub fn put_to(self, target: &mut LuaTarget) -> Answer {
        fn plain(outcome: Result<impl Serialize>) -> Result<Value> {
            outcome.map(|result| serde_json::to_value(result).expect("it is plain data"))
        }
        let outcome = match self {
            Self::Tasks => plain(Ok(target.tasks())),
            Self::Resume(pid, motion) => plain(target.resume(pid, motion, false)),
            Self::Pause(pid) => plain(target.pause(pid)),
            Self::Terminate(pid) => plain(target.terminate(pid)),
            Self::Advance => {
                target.advance(&mut BreakpointTable::default());
                Ok(Value::Null)
            }
            Self::SetBreakpoint(id, at, spec) => plain(target.set_breakpoint(id, &at, &spec, None)),
            Self::ClearBreakpoint(id) => {
                target.clear_breakpoint(id);
                Ok(Value::Null)
            }
            Self::Frames(pid, page) => plain(target.frames(pid, page)),
            Self::Scopes(frame) => plain(target.scopes(frame)),
            Self::Variables(parent, page, format) => plain(target.variables(parent, page, format)),
            Self::Evaluate(frame, text, format) => plain(target.evaluate(frame, &text, format)),
            Self::Look(frame, text, format) => plain(target.look(frame, &text, format)),
            Self::Assign(frame, name, value, format) => {
                plain(target.assign(frame, &name, &value, format))
            }
            Self::Locate(pid, location) => plain(target.locate(pid, &location)),
            Self::Source(pid, file, page) => plain(target.source(pid, &file, page)),
            Self::Sources(pid) => plain(target.sources(pid)),
            Self::CodeLines(pid, file) => plain(target.code_lines(pid, &file)),
            Self::Symbols(pid, prefix) => plain(target.symbols(pid, &prefix)),
            Self::SetWatch(id, spec, frame, was_global) => {
                plain(target.watch(id, &spec, frame, was_global))
            }
            Self::WatchedValue(id) => plain(Ok(target.watched_value(id))),
            Self::CatchErrors(id, spec) => plain(target.catch_errors(id, &spec, None)),
            Self::Feed(pid, data, close) => plain(target.feed(pid, data.0, close)),
            Self::Hits(id) => plain(Ok(target.hits(id))),
            Self::StartProfile(pid, with_coverage) => {
                plain(target.start_profile(pid, with_coverage))
            }
            Self::StopProfile(pid, forgets) => plain(target.stop_profile(pid, forgets)),
            Self::Profile(pid, with_spans) => plain(target.profile(pid, with_spans)),
            Self::Reload(file) => plain(target.reload(None, file.as_deref())),
            Self::Settle => {
                target.settle();
                Ok(Value::Null)
            }
            Self::HasSavedSources => plain(Ok(target.has_saved_sources(None))),
            Self::RestartFrame(frame) => plain(target.restart_frame(frame)),
            Self::ForceReturn(frame, values) => plain(target.force_return(frame, &values)),
            Self::Travel(pid, travel) => plain(target.travel(pid, travel)),
            Self::Timeline => plain(target.timeline_state()),
            Self::ChangeBookmark(name, is_set) => plain(target.change_bookmark(name, is_set)),
        };
        Answer { outcome, events: target.take_events(), news: target.take_news() }
    }
}

pub fn line_of(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("it is plain data");
    line.push(b'\n');
    line
}
