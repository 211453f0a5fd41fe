//! The VM RPC, which `hsx vm` speaks to whoever has not greeted it, such as the Python executive.
//!
//! It has no sessions and no streams. Its requests are mostly the executive's under other names.

use hsx_protocol::v1::{self, Body, Field, State, StepEvent, StepReply};
use hsx_protocol::{Bytes, ErrorCode, EventKind, EventType, Pid, Result};
use serde_json::{Value, json};

use crate::envelope::Object;
use crate::service::{Call, Service};

/// Those that mean what they mean to an executive.
const SHARED: &str = "ping info attach detach ps load kill sched trace dbg \
    mailbox_open mailbox_bind mailbox_send mailbox_recv mailbox_peek mailbox_tap mailbox_close \
    mailbox_snapshot mailbox_config_stdio mailbox_stdio_summary \
    val_list val_get val_set val_stats cmd_list cmd_call cmd_stats";

/// A longer step of an untraced task has no `trace_last`, as tracing would slow it a hundredfold.
const LONGEST_TRACED_STEP: u64 = 1024;

#[derive(Default)]
pub struct VmRpc {
    /// The last event that a step has told.
    told: u64,
    /// By a `pause` without a pid.
    paused: Vec<Pid>,
    /// Traced only for the step that is under way.
    lent_traces: Vec<Pid>,
}

fn field<T: Field>(object: &Object, key: &str) -> Result<Option<T>> {
    let invalid = |_| ErrorCode::InvalidArgument.because(format!("'{key}' is not valid"));
    object.get(key).filter(|it| !it.is_null()).map(|it| T::read(it).map_err(invalid)).transpose()
}

impl Service<'_> {
    /// With the machine's own events since the last step.
    pub fn vm_step_reply(&mut self, StepReply { mut result, .. }: StepReply) -> Body {
        let lent = std::mem::take(&mut self.vm_rpc.lent_traces);
        let mut trace_last = None;
        result.events.clear();
        for logged in self.history.after(self.vm_rpc.told) {
            let event = &logged.event;
            let StepEvent::Flat(flat) = event.into() else { continue };
            if let EventKind::TraceStep(_) = event.kind {
                trace_last = Some(flat.clone());
                if event.pid.is_some_and(|pid| lent.contains(&pid)) {
                    continue;
                }
            }
            let kind = event.kind.event_type();
            if !kind.is_debug() && !matches!(kind, EventType::Clock | EventType::SessionClosed) {
                result.events.push(StepEvent::Flat(flat));
            }
        }
        self.vm_rpc.told = self.history.last_seq;
        self.set_traces(&lent, false);
        result.paused |= result.executed == 0 && !self.vm_rpc.paused.is_empty();
        let mut result = json!(result);
        result["trace_last"] = trace_last.into();
        Body::of(&json!({"result": result}))
    }

    fn set_traces(&mut self, pids: &[Pid], is_on: bool) {
        for &pid in pids {
            // It may have been killed.
            let _ = self.target.node().map(|it| it.serve(v1::SetTrace { pid, mode: Some(is_on) }));
        }
    }
}

impl Call<'_, '_> {
    /// `None` if the reply comes later.
    pub fn answer_as_vm(&mut self, cmd: &str, mut object: Object) -> Result<Option<Body>> {
        let pid = field::<Pid>(&object, "pid")?;
        let executives_name = match cmd {
            "" => return Err(ErrorCode::Malformed.because("missing_cmd")),
            "connection.open" => return self.dispatch(cmd, object),
            _ if SHARED.split_whitespace().any(|shared| shared == cmd) => {
                return self.dispatch(cmd, object);
            }
            "pause" | "resume" if pid.is_some() => cmd,
            "pause" | "resume" => return self.pause_all(cmd == "pause").map(Some),
            "step" => return self.step_as_vm(pid, object),
            "reset" | "restart" => {
                self.service.vm_rpc.paused.clear();
                let vm_alone = Object::from_iter([("targets".into(), "vm".into())]);
                return self.dispatch("restart", vm_alone);
            }
            "vm_trace_last" => {
                return self.pid_or_current(pid).and_then(|_| self.dispatch(cmd, object));
            }
            "read_regs" if pid.or(self.node()?.current_pid()).is_none() => {
                return Ok(Some(Body::of(&json!({"registers": {}}))));
            }
            "dumpregs" | "read_regs" | "vm_reg_get" | "vm_reg_set" | "peek" | "poke" => cmd,
            "read_mem" => "peek",
            "write_mem" => "poke",
            "read_code" => return self.read_code(pid, &object).map(Some),
            "write_regs" => return self.write_registers(pid, &object),
            _ => return Err(ErrorCode::UnknownCommand.because(format!("unknown_cmd:{cmd}"))),
        };
        object.insert("pid".into(), self.pid_or_current(pid)?.into());
        self.dispatch(executives_name, object)
    }

    fn pid_or_current(&mut self, pid: Option<Pid>) -> Result<Pid> {
        let current = self.node()?.current_pid();
        pid.or(current).ok_or_else(|| ErrorCode::UnknownPid.because("no image loaded"))
    }

    /// Those that no debugger has locked.
    fn free_tasks(&mut self) -> Result<Vec<v1::Task>> {
        let mut tasks = self.node()?.serve(v1::Ps {})?.tasks.tasks;
        tasks.retain(|task| self.service.sessions.rival_for(task.pid, None).is_none());
        Ok(tasks)
    }

    fn pause_all(&mut self, is_pausing: bool) -> Result<Body> {
        if is_pausing {
            for task in self.free_tasks()? {
                if !matches!(task.state, State::Paused | State::Returned) {
                    self.node()?.serve(v1::Pause { pid: task.pid })?;
                    self.service.vm_rpc.paused.push(task.pid);
                }
            }
        } else {
            let paused = std::mem::take(&mut self.service.vm_rpc.paused);
            for task in self.free_tasks()?.iter().filter(|task| paused.contains(&task.pid)) {
                self.node()?.serve(v1::Resume { pid: task.pid })?;
            }
        }
        Ok(Body::of(&v1::Done {}))
    }

    fn step_as_vm(&mut self, pid: Option<Pid>, mut object: Object) -> Result<Option<Body>> {
        let count = field(&object, "steps")?.or(field(&object, "cycles")?).unwrap_or(1u64);
        object.insert("steps".into(), count.into());
        let mut lent = Vec::new();
        if count <= LONGEST_TRACED_STEP {
            let is_meant = |task: &v1::Task| !task.trace && pid.is_none_or(|pid| pid == task.pid);
            lent.extend(self.free_tasks()?.into_iter().filter(is_meant).map(|task| task.pid));
        }
        self.service.set_traces(&lent, true);
        let outcome = self.dispatch("step", object);
        match outcome {
            Ok(_) => self.service.vm_rpc.lent_traces.extend(lent),
            Err(_) => self.service.set_traces(&lent, false),
        }
        outcome
    }

    fn read_code(&mut self, pid: Option<Pid>, object: &Object) -> Result<Body> {
        let (pid, start) = (self.pid_or_current(pid)?, field(object, "addr")?.unwrap_or(0usize));
        let length = field(object, "length")?.unwrap_or(16usize);
        let code = self.node()?.code(pid)?.iter().skip(start).take(length);
        Ok(Body::of(&v1::DataReply { data: Bytes(code.copied().collect()) }))
    }

    /// All or none.
    fn write_registers(&mut self, pid: Option<Pid>, object: &Object) -> Result<Option<Body>> {
        let pid = self.pid_or_current(pid)?;
        let invalid = |why| ErrorCode::InvalidArgument.because(format!("write_regs {why}"));
        let given = object.get("registers").and_then(Value::as_object);
        let given = given.ok_or_else(|| invalid("requires a 'registers' object"))?;
        let general = field::<Vec<i64>>(given, "regs")?.unwrap_or_default();
        if general.len() > 16 {
            return Err(invalid("takes at most 16 'regs'"));
        }
        let mut writes = Vec::from_iter((0..).map(|number| number.to_string()).zip(general));
        for name in ["pc", "sp", "flags"] {
            writes.extend(field::<i64>(given, name)?.map(|value| (name.to_owned(), value)));
        }
        if writes.iter().any(|(_, value)| !(i32::MIN.into()..=u32::MAX.into()).contains(value)) {
            return Err(invalid("takes values of 32 bits"));
        }
        let of_task = || Object::from_iter([("pid".into(), pid.into())]);
        for (name, value) in writes {
            let mut write = of_task();
            write.extend([("reg".into(), name.into()), ("value".into(), value.into())]);
            self.dispatch("vm_reg_set", write)?;
        }
        self.dispatch("read_regs", of_task())
    }
}
