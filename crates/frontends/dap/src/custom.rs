//! Requests beyond the protocol: those of the Python tools' extension, and one for ours.

use std::collections::HashMap;

use hsx_debuggee::words;
use hsxdbg::{Capability, Pid, Result, Task};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::Adapter;
use crate::configuration::Number;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    thread_id: Option<Pid>,
    enabled: Option<bool>,
    limit: Option<Number<usize>>,
    export: Option<bool>,
}

impl Adapter {
    pub(crate) fn read_registers(&mut self, _: IgnoredAny) -> Result<Value> {
        Ok(json!({"registers": self.registers(self.frame_or_top(None)?)?}))
    }

    fn traced_task(&self, asked: &Trace) -> Result<Pid> {
        self.own_task(asked.thread_id.unwrap_or(self.debuggee()?.current_pid()))
    }

    pub(crate) fn trace_control(&mut self, asked: Trace) -> Result<Value> {
        let pid = self.traced_task(&asked)?;
        Ok(json!(self.debuggee_mut()?.set_trace(pid, asked.enabled)?))
    }

    /// Unless they are for export, records also have their `instruction` and its place.
    pub(crate) fn trace_records(&mut self, asked: Trace) -> Result<Value> {
        let (client, pid) = (self.client()?.clone(), self.traced_task(&asked)?);
        let mut trace = client.trace_records(pid, asked.limit.map(|Number(limit)| limit))?;
        if asked.export == Some(true) {
            trace.enabled = None;
            return Ok(json!(trace));
        }
        let mut code = HashMap::new();
        for record in &mut trace.records {
            let found = code
                .entry(record.pc)
                .or_insert_with(|| client.disassemble(pid, record.pc, 0, 1).ok()?.pop());
            if let Some(instruction) = found {
                let (source, line) = self.position(Some(pid), &instruction.place);
                let fields = [
                    ("instruction", json!(instruction.text)),
                    ("function", json!(instruction.place.function)),
                    ("source", source),
                    ("line", json!(line)),
                ];
                record.others.extend(fields.map(|(key, value)| (key.to_owned(), value)));
            }
        }
        Ok(json!(trace))
    }

    /// Every task, mailbox and value, also those of other sessions. Looking takes no message away.
    pub(crate) fn executive_overview(&mut self, _: IgnoredAny) -> Result<Value> {
        let (debuggee, client) = (self.debuggee()?, self.client()?);
        let task = |task: &Task| {
            let is_own = debuggee.pids().contains(&task.leader.unwrap_or(task.pid));
            let place = Some(&task.place)
                .filter(|place| **place != Default::default())
                .map(ToString::to_string);
            json!({"pid": task.pid, "name": task.name, "activity": words::activity(task), "place": place, "steps": task.steps, "isDebugged": is_own})
        };
        let is_shared = debuggee.can(Capability::Executive);
        Ok(json!({
            "tasks": Vec::from_iter(client.tasks()?.iter().map(task)),
            "mailboxes": is_shared.then(|| client.mailboxes()).transpose()?,
            "values": is_shared.then(|| client.values()).transpose()?,
        }))
    }
}
