//! Each subshell's queue, and the life of a job from `busy` to `idle`.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::{Value, json};

use super::{Kernel, Parent, Request};
use crate::debugger::Errand;
use crate::wire::{self, Draft, json_bytes};
use crate::{Cell, Failure, Job};

const MAX_SUBSHELLS: usize = 256;
const MAX_WAITING_REQUESTS: usize = 100_000;
/// A failure's reply waits this long for the cells that were sent with it, which are then aborted too.
/// No cell that is sent because of the reply can be.
const FOR_STRAGGLERS: Duration = Duration::from_millis(20);
const JOBS: [&str; 9] = [
    "execute_request",
    "complete_request",
    "inspect_request",
    "is_complete_request",
    "history_request",
    "comm_info_request",
    "comm_open",
    "comm_msg",
    "comm_close",
];

#[derive(Default)]
pub struct Subshell {
    /// The main one has none, and nor has one that is being deleted.
    id: Option<String>,
    /// With whether it is aborted.
    waiting: VecDeque<(Request, bool)>,
    running: Option<Running>,
    count: u64,
}

pub struct Running {
    origin: u32,
    pub request: Request,
    cell: Option<Cell>,
    started: String,
    has_begun: bool,
    is_interrupted: bool,
    /// A failure's reply, and when it is sent.
    verdict: Option<(Bytes, Instant)>,
}

fn not_found(id: &str) -> Failure {
    Failure::new("SubshellNotFound", format!("there is no subshell '{id}'"))
}

impl Kernel {
    fn next_number(&mut self) -> u32 {
        self.last_number = self.last_number % u32::MAX + 1;
        self.last_number
    }

    fn subshell_named(&self, id: &str) -> Option<u32> {
        self.subshells
            .iter()
            .find(|(_, it)| it.id.as_deref() == Some(id))
            .map(|(&number, _)| number)
    }

    pub(super) fn running(&mut self, origin: u32) -> Option<(u32, &mut Running)> {
        let mut all = self
            .subshells
            .iter_mut()
            .filter_map(|(&number, it)| Some((number, it.running.as_mut()?)));
        all.find(|(_, running)| running.origin == origin)
    }

    pub(super) fn create_subshell(&mut self) -> Value {
        if !self.language.describe().has_subshells {
            return Failure::new("NotImplementedError", "this kernel has no subshells").content();
        } else if self.subshells.len() > MAX_SUBSHELLS {
            return Failure::new("RuntimeError", format!("the limit is {MAX_SUBSHELLS} subshells"))
                .content();
        }
        let (number, id) = (self.next_number(), uuid::Uuid::new_v4().to_string());
        self.subshells.insert(number, Subshell { id: Some(id.clone()), ..Subshell::default() });
        json!({"status": "ok", "subshell_id": id})
    }

    pub(super) fn list_subshells(&self) -> Value {
        json!({"status": "ok", "subshell_id": Vec::from_iter(self.subshells.values().flat_map(|it| &it.id))})
    }

    /// It stays until its job has ended.
    pub(super) fn delete_subshell(&mut self, id: &Value) -> Value {
        let id = id.as_str().unwrap_or_default();
        let Some(number) = self.subshell_named(id) else { return not_found(id).content() };
        self.subshells.entry(number).and_modify(|subshell| subshell.id = None);
        self.interrupt_subshells(&[number]);
        json!({"status": "ok"})
    }

    pub(super) fn enqueue(&mut self, request: Request) {
        let named = request.message.subshell.as_deref();
        let number = named.map_or(Ok(0), |id| self.subshell_named(id).ok_or_else(|| not_found(id)));
        match number.map(|number| &mut self.subshells.entry(number).or_default().waiting) {
            Ok(waiting) if waiting.len() < MAX_WAITING_REQUESTS => {
                waiting.push_back((request, false))
            }
            Ok(_) => self.refuse(
                &request,
                &Failure::new(
                    "RuntimeError",
                    format!("{MAX_WAITING_REQUESTS} requests are waiting"),
                ),
                0,
            ),
            Err(failure) => self.refuse(&request, &failure, 0),
        }
    }

    fn refuse(&mut self, request: &Request, failure: &Failure, count: u64) {
        self.set_status(request, "busy");
        self.fail(request, failure, count);
    }

    fn fail(&mut self, request: &Request, failure: &Failure, count: u64) {
        let mut content = failure.content();
        if request.message.kind == "execute_request" {
            self.publish(Some(request.message.header()), Draft::new("error", &content));
            content["execution_count"] = count.into();
        }
        if request.message.kind.ends_with("_request") {
            self.conclude(request, &content)
        } else {
            self.set_status(request, "idle")
        }
    }

    pub(super) fn interrupt(&mut self) {
        self.interrupt_subshells(&Vec::from_iter(self.subshells.keys().copied()));
    }

    /// One that comes before the job has begun waits for that, unless it is the second: something
    /// else may be keeping the language busy.
    fn interrupt_subshells(&mut self, numbers: &[u32]) {
        let mut has_interrupted = false;
        for number in numbers {
            let running = self.subshells.get_mut(number).and_then(|it| it.running.as_mut());
            if let Some(running) = running.filter(|running| running.verdict.is_none())
                && (std::mem::replace(&mut running.is_interrupted, true) || running.has_begun)
            {
                self.language.interrupt(*number);
                has_interrupted = true;
            }
        }
        if has_interrupted {
            self.outlet.errand(Errand::Interrupted);
        }
    }

    pub(super) fn note_beginning(&mut self, origin: u32) {
        let Some((number, running)) = self.running(origin) else { return };
        running.has_begun = true;
        if running.is_interrupted {
            self.language.interrupt(number);
        }
    }

    pub(super) fn note_end(&mut self, origin: u32, reply: Option<Bytes>, has_failed: bool) {
        let Some((number, running)) = self.running(origin) else { return };
        let aborts = has_failed
            && running.cell.as_ref().is_some_and(|cell| cell.stop_on_error && !cell.silent);
        match reply {
            Some(reply) if aborts => {
                running.verdict = Some((reply, Instant::now() + FOR_STRAGGLERS))
            }
            reply => self.finish(number, reply, if has_failed { "error" } else { "ok" }),
        }
    }

    fn finish(&mut self, number: u32, reply: Option<Bytes>, status: &str) {
        let Some(running) = self.subshells.get_mut(&number).and_then(|it| it.running.take()) else {
            return;
        };
        if let Some(reply) = reply {
            let metadata = running
                .cell
                .map_or(json!({}), |_| json!({"started": running.started, "status": status}));
            self.reply(&running.request, json_bytes(&metadata), reply);
        }
        self.set_status(&running.request, "idle");
    }

    /// Whose it is, when something writes to a descriptor.
    pub(super) fn likeliest_writer(&self) -> Option<&Parent> {
        let rank = |running: &Running| match &running.cell {
            Some(cell) => Some(if cell.silent { 0 } else { 2 }),
            None => running.request.message.kind.starts_with("comm_").then_some(1),
        };
        let running = self.subshells.values().flat_map(|it| &it.running);
        let likeliest = running.filter_map(|it| Some((rank(it)?, it.origin))).max();
        likeliest.and_then(|(_, origin)| self.parents.get(&origin)).or(self.latest.as_ref())
    }

    pub(super) fn verdict_deadline(&self) -> Option<Instant> {
        self.subshells
            .values()
            .filter_map(|it| Some(it.running.as_ref()?.verdict.as_ref()?.1))
            .min()
    }

    pub(super) fn advance_subshells(&mut self) {
        for number in Vec::from_iter(self.subshells.keys().copied()) {
            while self.ending.is_none() && self.advance(number).is_some() {}
        }
    }

    /// `None` if there is nothing to do for now.
    fn advance(&mut self, number: u32) -> Option<()> {
        let subshell = self.subshells.get_mut(&number)?;
        if let Some(running) = &mut subshell.running {
            let (reply, _) = running.verdict.take_if(|(_, due)| *due <= Instant::now())?;
            subshell.waiting.iter_mut().for_each(|(_, is_aborted)| *is_aborted = true);
            self.finish(number, Some(reply), "error");
            return Some(());
        }
        let (is_deleted, count) = (number != 0 && subshell.id.is_none(), subshell.count);
        let Some((request, is_aborted)) = subshell.waiting.pop_front() else {
            if is_deleted {
                self.subshells.remove(&number);
                self.language.close_subshell(number);
            }
            return None;
        };
        let kind = &*request.message.kind;
        if kind == "execute_request" && (is_aborted || is_deleted) {
            self.abort(&request, count);
        } else if let Some(content) = self.fact(kind) {
            self.settle(&request, &content);
        } else if JOBS.contains(&kind) {
            self.start(number, request, count);
        } else {
            self.note_drop(&format!("its type is {kind:.80?}"));
            ["busy", "idle"].into_iter().for_each(|state| self.set_status(&request, state));
        }
        Some(())
    }

    fn abort(&mut self, request: &Request, count: u64) {
        self.settle(request, &json!({"status": "aborted", "execution_count": count}));
    }

    fn start(&mut self, subshell: u32, mut request: Request, mut count: u64) {
        let read = || serde_path_to_error::deserialize::<_, Cell>(request.message.content());
        let mut cell = match (request.message.kind == "execute_request").then(read).transpose() {
            Ok(cell) => cell,
            Err(why) => return self.refuse(&request, &Failure::new("BadRequest", why), count),
        };
        self.set_status(&request, "busy");
        let (origin, header) = (self.next_number(), request.message.header().clone());
        let parent = Parent { header, is_silent: cell.as_ref().is_some_and(|cell| cell.silent) };
        if let Some(cell) = &mut cell {
            cell.store_history &= !cell.silent && !cell.code.trim().is_empty();
            count += u64::from(cell.store_history);
            (cell.count, cell.path) = (count, self.cells.path_of(&cell.code));
            if !cell.silent {
                self.latest = Some(parent.clone());
                let input = json!({"code": cell.code, "execution_count": count});
                self.publish(Some(&parent.header), Draft::new("execute_input", &input));
            }
        }
        let parts = std::mem::replace(&mut request.message.parts, vec![parent.header.clone()]);
        self.parents.insert(origin, parent);
        self.language.submit(Job {
            origin,
            subshell,
            kind: request.message.kind.clone(),
            cell: cell.clone(),
            parts,
        });
        let running = Running {
            origin,
            request,
            cell,
            started: wire::now(),
            has_begun: false,
            is_interrupted: false,
            verdict: None,
        };
        let subshell = self.subshells.entry(subshell).or_default();
        (subshell.running, subshell.count) = (Some(running), count);
    }

    /// Nobody is left waiting for a kernel that ends.
    pub(super) fn abandon_jobs(&mut self, failure: &Failure) {
        for Subshell { running, waiting, count, .. } in
            std::mem::take(&mut self.subshells).into_values()
        {
            running.into_iter().for_each(|running| self.fail(&running.request, failure, count));
            for (request, _) in
                waiting.iter().filter(|(it, _)| it.message.kind == "execute_request")
            {
                self.abort(request, count);
            }
        }
    }
}
