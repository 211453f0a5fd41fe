//! Data breakpoints. A `dataId` is `PID:FRAME:EXPRESSION`, with the frame's reference.

use hsxdbg::{BreakpointSpec, Capability, DataAccess, Format, Pid, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::requests::{Clauses, Several};
use super::{Group, Wish};
use crate::Adapter;
use crate::message::invalid;
use crate::references::{FrameRef, Referent};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataBreakpointInfo {
    variables_reference: Option<u32>,
    name: String,
    frame_id: Option<u32>,
    bytes: Option<u32>,
    as_address: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Access {
    Read,
    #[default]
    Write,
    ReadWrite,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OnData {
    data_id: String,
    access_type: Option<Access>,
    #[serde(flatten)]
    clauses: Clauses,
}

impl Adapter {
    pub(crate) fn data_breakpoint_info(&mut self, asked: DataBreakpointInfo) -> Result<Value> {
        let is_machine = self.debuggee()?.can(Capability::Machine);
        // A stale reference is the client's mistake, and not a thing that cannot be watched.
        asked
            .variables_reference
            .filter(|&number| number > 0)
            .map(|number| self.references.get(number))
            .transpose()?;
        let (frame, expression) = match self.watchable(asked) {
            Ok(found) => found,
            Err(why) => return Ok(json!({"dataId": null, "description": why.message})),
        };
        // Reads are seen only in memory, and only there does it have an address.
        let is_in_memory = is_machine
            && self
                .client()?
                .look(frame.handle, &format!("&({expression})"), Format::Natural)
                .is_ok();
        Ok(json!({
            "dataId": format!("{}:{}:{expression}", frame.pid, self.references.issue(Referent::Frame(frame))),
            "description": expression,
            "accessTypes": if is_in_memory { &["read", "write", "readWrite"][..] } else { &["write"] },
            "canPersist": false,
        }))
    }

    fn watchable(&mut self, asked: DataBreakpointInfo) -> Result<(FrameRef, String)> {
        if !self.debuggee()?.can(Capability::Watches) {
            return Err(invalid("this kind of program cannot watch data"));
        }
        let (frame, expression) = match asked.variables_reference.filter(|&number| number > 0) {
            Some(container) => self.expression_of(container, &asked.name)?,
            None => (self.frame_or_top(asked.frame_id)?, asked.name),
        };
        let expression = match (asked.as_address, asked.bytes) {
            (Some(true), bytes) => format!(
                "*(u8 *){}@{}",
                Self::parse_reference(&expression, None)?.1,
                bytes.unwrap_or(1)
            ),
            (_, Some(bytes)) => format!("*(u8 *)&({expression})@{bytes}"),
            _ => expression,
        };
        self.client()?.look(frame.handle, &expression, Format::Natural).map(|_| (frame, expression))
    }

    pub(crate) fn set_data_breakpoints(&mut self, asked: Several<OnData>) -> Result<Value> {
        let wishes = asked.breakpoints.into_iter().map(|asked| self.wish_on_data(asked)).collect();
        Ok(self.replace(Group::Data, wishes))
    }

    /// Once its frame has expired, a new one can name only what is global.
    fn wish_on_data(&self, OnData { data_id, access_type, clauses }: OnData) -> Wish {
        let access = access_type.unwrap_or_default();
        let parts = match Vec::from_iter(data_id.splitn(3, ':'))[..] {
            [pid, frame, expression] => pid
                .parse::<Pid>()
                .ok()
                .zip(frame.parse().ok())
                .map(|(pid, frame)| (pid, frame, expression)),
            _ => None,
        };
        let spec = parts
            .ok_or_else(|| invalid(format!("'{data_id}' is not from dataBreakpointInfo")))
            .and_then(|(pid, _, expression)| {
                let on = match access {
                    Access::Read => DataAccess::Read,
                    Access::Write => DataAccess::Write,
                    Access::ReadWrite => DataAccess::ReadOrWrite,
                };
                let mut spec = BreakpointSpec::watching(expression, on);
                spec.pid = Some(pid);
                clauses.added_to(spec)
            });
        let frame = parts.and_then(|(_, frame, _)| self.references.frame(frame).ok());
        Wish { key: format!("{access:?} {data_id}"), spec, frame: frame.map(|frame| frame.handle) }
    }
}
