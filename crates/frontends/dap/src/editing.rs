//! Reloading sources, restarting a frame, forcing a return, and jumping.

use hsxdbg::{Capability, ErrorCode, FrameEdit, Location, Motion, Pid, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Adapter;
use crate::sources::Source;

#[derive(Deserialize)]
pub struct Reload {
    source: Option<Source>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RestartFrame {
    frame_id: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ForceReturn {
    frame_id: Option<u32>,
    expression: Option<String>,
}

#[derive(Deserialize)]
pub struct GotoTargets {
    source: Source,
    line: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Goto {
    thread_id: Pid,
    /// The address.
    target_id: u32,
}

impl Adapter {
    pub(crate) fn reload(&mut self, Reload { source }: Reload) -> Result<Value> {
        let file = source.map(|source| self.engines_name_for(&source)).transpose()?;
        let reload = self.debuggee_mut()?.reload(file.as_deref());
        // A dialog neither keeps a compiler's columns nor links its places.
        let reload = reload.inspect_err(|why| self.outbox.output("stderr", &format!("{why}\n")))?;
        self.outbox.say(reload.to_string());
        Ok(json!(reload))
    }

    /// After a reload, whether a request or a save has brought it.
    pub(crate) fn announce_reload(&mut self) {
        self.references.expire();
        self.follow_reload();
        self.announce_new_sources();
        self.invalidate("all");
    }

    pub(crate) fn restart_frame(
        &mut self,
        RestartFrame { frame_id }: RestartFrame,
    ) -> Result<Value> {
        let frame = self.references.frame(frame_id)?;
        self.edit(frame.pid, FrameEdit::Restart(frame.handle), "restart")
    }

    pub(crate) fn force_return(&mut self, asked: ForceReturn) -> Result<Value> {
        let (frame, values) =
            (self.frame_or_top(asked.frame_id)?, asked.expression.unwrap_or_default());
        self.edit(frame.pid, FrameEdit::Return { frame: frame.handle, values }, "step")
    }

    /// Those of the function that the current task stands in.
    pub(crate) fn goto_targets(
        &mut self,
        GotoTargets { source, line }: GotoTargets,
    ) -> Result<Value> {
        let (file, line) = (self.engines_name_for(&source)?, self.peer.line_in(line));
        let (debuggee, client) = (self.debuggee()?, self.client()?);
        if !debuggee.can(Capability::Jump) {
            return Err(ErrorCode::Unsupported.because("only an HSX program can jump to a line"));
        }
        let pid = debuggee.current_pid();
        let here = client.frame(pid, 0)?.place.function;
        let mut places = client.locate(pid, Location::Line { file, line }).unwrap_or_default();
        places.retain(|place| place.function == here);
        let targets = places.iter().filter_map(|place| {
            Some(json!({
                "id": place.address?,
                "label": place.to_string(),
                "line": self.peer.line_out(place.line?),
                "instructionPointerReference": self.memory_reference(pid, place.address?),
            }))
        });
        Ok(json!({"targets": Vec::from_iter(targets)}))
    }

    pub(crate) fn goto(&mut self, Goto { thread_id, target_id }: Goto) -> Result<Value> {
        self.edit(thread_id, FrameEdit::Jump(Location::Address(target_id)), "goto")
    }

    fn edit(&mut self, pid: Pid, edit: FrameEdit, reason: &'static str) -> Result<Value> {
        self.go(pid, &Motion::Edit(edit), false)?;
        self.stage.edit = Some(reason);
        Ok(Value::Null)
    }

    fn engines_name_for(&mut self, source: &Source) -> Result<String> {
        let file = self.sources.file_of(source)?;
        Ok(self.far_path(&file).unwrap_or(file))
    }
}
