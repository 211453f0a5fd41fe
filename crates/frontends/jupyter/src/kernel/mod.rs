//! The loop that owns the sockets.

mod control;
mod prompts;
mod publisher;
mod subshells;

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

use anyhow::Result;
use bytes::Bytes;
use serde_json::{Value, json};

use crate::outlet::Mail;
use crate::sockets::{Channel, ConnectionFile, Sockets};
use crate::wire::{self, Draft, Message, Session};
use crate::{Cells, Failure, Language, News, Outlet, debugger};
use prompts::Prompt;
use publisher::Batch;
use subshells::Subshell;

/// From one socket, before the others have a turn.
const MESSAGES_PER_TURN: usize = 64;
const MAX_LOGGED_DROPS: usize = 100;

pub(crate) struct Request {
    channel: Channel,
    pub message: Message,
}

/// What output needs to know of the request that has caused it.
#[derive(Clone)]
struct Parent {
    header: Bytes,
    is_silent: bool,
}

pub struct Kernel {
    sockets: Sockets,
    bell: zmq::Socket,
    session: Session,
    ports: Value,
    outlet: Outlet,
    cells: Cells,
    language: Box<dyn Language>,
    log: Box<dyn Write>,
    drops: usize,

    subshells: BTreeMap<u32, Subshell>,
    /// Of subshells and of jobs.
    last_number: u32,
    parents: HashMap<u32, Parent>,
    /// Of the last cell that was not silent.
    latest: Option<Parent>,
    batch: Option<Batch>,
    prompts: Vec<Prompt>,
    /// The exit status.
    ending: Option<u8>,
    context: zmq::Context,
}

impl Kernel {
    /// Cells' files end in `suffix`. Dropped messages are noted in `log`.
    pub fn bind(
        connection_file: &Path,
        suffix: &'static str,
        log: Box<dyn Write>,
        start: impl FnOnce(Outlet, Cells) -> Result<Box<dyn Language>>,
    ) -> Result<Self> {
        let file = ConnectionFile::read(connection_file)?;
        let session = Session::new(&file.key, file.signature_scheme.as_deref())?;
        let (context, cells, (errands, to_debug)) =
            (zmq::Context::new(), Cells::new(suffix), mpsc::channel());
        let (outlet, bell) = Outlet::new(&context, errands)?;
        let language = start(outlet.clone(), cells.clone())?;
        debugger::spawn(outlet.clone(), cells.clone(), language.debugging(), to_debug)?;
        let (parents, latest, batch, prompts, ending) = Default::default();
        Ok(Self {
            sockets: Sockets::bind(&context, &file)?,
            bell,
            session,
            ports: file.ports(),
            outlet,
            cells,
            language,
            log,
            drops: 0,
            subshells: [(0, Subshell::default())].into(),
            last_number: 0,
            parents,
            latest,
            batch,
            prompts,
            ending,
            context,
        })
    }

    pub fn outlet(&self) -> Outlet {
        self.outlet.clone()
    }

    /// Until it is shut down, or its language has died. Gives the exit status.
    pub fn serve(mut self) -> u8 {
        let status = loop {
            self.turn();
            if let Some(status) = self.ending {
                break status;
            }
        };
        self.flush();
        self.outlet.close();
        self.language.shut_down();
        self.cells.remove();
        // The heartbeat's socket would keep the context. Its end waits for what is still queued.
        drop((self.sockets, self.bell));
        let _ = self.context.destroy();
        std::mem::forget(self.context);
        status
    }

    fn turn(&mut self) {
        let deadlines = [self.batch_deadline(), self.prompt_deadline(), self.verdict_deadline()];
        let timeout = deadlines.into_iter().flatten().min().map_or(-1, |deadline| {
            deadline.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000) as i64
        });
        let Sockets { shell, control, stdin, iopub } = &self.sockets;
        let mut polled =
            [iopub, &self.bell, control, stdin, shell].map(|it| it.as_poll_item(zmq::POLLIN));
        // A signal only makes for an empty turn.
        let _ = zmq::poll(&mut polled, timeout);
        let [has_subscriber, has_mail, channels @ ..] = polled.map(|it| it.is_readable());

        if has_subscriber {
            self.welcome_subscribers();
        }
        if has_mail {
            while wire::receive(&self.bell).is_some() {}
            self.outlet.take().into_iter().for_each(|mail| self.open(mail));
        }
        for (channel, is_readable) in
            [Channel::Control, Channel::Stdin, Channel::Shell].into_iter().zip(channels)
        {
            if is_readable {
                self.read(channel);
            }
        }
        self.flush_if_due();
        self.send_prompts();
        self.advance_subshells();
    }

    fn read(&mut self, channel: Channel) {
        for _ in 0..MESSAGES_PER_TURN {
            let Some(frames) =
                wire::receive(self.sockets.of(channel)).filter(|_| self.ending.is_none())
            else {
                return;
            };
            match (self.session.read(frames), channel) {
                (Ok(message), Channel::Stdin) => self.take_answer(&message),
                (Ok(message), _) => self.route(Request { channel, message }),
                (Err(why), _) => self.note_drop(why),
            }
        }
    }

    fn note_drop(&mut self, why: &str) {
        self.drops += 1;
        if self.drops <= MAX_LOGGED_DROPS {
            let _ = writeln!(self.log, "hsx kernel: a message was dropped, as {why}");
        }
    }

    fn open(&mut self, mail: Mail) {
        match mail {
            Mail::News(origin, news) => self.hear(origin, news),
            Mail::DebugReply(request, content) => self.conclude(&request, &content),
            Mail::DebugEvent(content) => {
                let parent = self.latest.clone().map(|parent| parent.header);
                self.publish(parent.as_ref(), Draft::new("debug_event", &content))
            }
            Mail::Interrupt => self.interrupt(),
            Mail::Stop => self.ending = self.ending.or(Some(0)),
        }
    }

    fn hear(&mut self, origin: u32, news: News) {
        match news {
            News::Begun => self.note_beginning(origin),
            News::Text(stream, text) => self.write(origin, stream, &text),
            News::Publish { kind, parts } => self.pass_on(origin, kind, parts),
            News::Prompt { number, text, is_secret } => {
                self.prompt(origin, number, &text, is_secret)
            }
            News::Withdrawn(number) => self.prompts.retain(|prompt| prompt.number != number),
            News::Done { reply, has_failed } => self.note_end(origin, reply, has_failed),
            News::Released => _ = self.parents.remove(&origin),
            News::Ended(failure) => {
                if let Some(failure) = &failure {
                    let _ = writeln!(self.log, "hsx kernel: {}", failure.message);
                }
                self.abandon_jobs(
                    &failure.clone().unwrap_or(Failure::new("SystemExit", "the kernel has ended")),
                );
                self.ending = Some(failure.is_some().into());
            }
        }
    }

    fn set_status(&mut self, request: &Request, state: &str) {
        self.publish(
            Some(request.message.header()),
            Draft::new("status", &json!({"execution_state": state})),
        );
    }

    /// Its output goes first.
    fn reply(&mut self, Request { channel, message }: &Request, metadata: Bytes, content: Bytes) {
        self.flush();
        let kind = format!("{}_reply", message.kind.trim_end_matches("_request"));
        let draft = Draft { kind, metadata, content, buffers: Vec::new() };
        let (_, frames) = self.session.write(&message.identities, Some(message.header()), draft);
        // A client that has gone needs no reply.
        let _ = wire::send(self.sockets.of(*channel), frames);
    }

    fn conclude(&mut self, request: &Request, content: &Value) {
        self.reply(request, "{}".into(), wire::json_bytes(content));
        self.set_status(request, "idle");
    }

    /// For a request that takes no time.
    fn settle(&mut self, request: &Request, content: &Value) {
        self.set_status(request, "busy");
        self.conclude(request, content);
    }
}
