//! An adapter on a pair of byte streams.
//!
//! One thread reads requests ahead, so that it sees a `cancel` while its request still waits. The
//! calling thread owns the adapter, and takes turns between requests and the program's news.

use std::collections::VecDeque;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use hsx_debuggee::Launcher;

use crate::framing::{read_frame, write_frame};
use crate::{Adapter, Defaults, Request};

/// Then reading waits.
const MAX_WAITING_REQUESTS: usize = 256;

#[derive(Default)]
struct Mail {
    requests: VecDeque<Request>,
    has_news: bool,
    /// How the input has ended. The requests before that are still answered.
    end_of_input: Option<io::Result<()>>,
    is_hung_up: bool,
}

#[derive(Default)]
struct Inbox {
    mail: Mutex<Mail>,
    changed: Condvar,
}

impl Inbox {
    fn when(&self, is_ready: impl Fn(&Mail) -> bool) -> MutexGuard<'_, Mail> {
        let mail = self.mail.lock().unwrap_or_else(PoisonError::into_inner);
        self.changed
            .wait_while(mail, |mail| !is_ready(mail))
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn post(&self, change: impl FnOnce(&mut Mail)) {
        change(&mut self.when(|_| true));
        self.changed.notify_all();
    }

    fn fill_from(&self, input: impl Read) -> io::Result<()> {
        let mut input = BufReader::new(input);
        while let Some(body) = read_frame(&mut input)? {
            let Some(request) = Request::parse(&body).map_err(io::Error::other)? else { continue };
            let cancelled = request.arguments.as_ref().ok().filter(|_| request.command == "cancel");
            let cancelled = cancelled.and_then(|arguments| arguments["requestId"].as_u64());
            drop(self.when(|mail| mail.requests.len() < MAX_WAITING_REQUESTS));
            self.post(|mail| {
                mail.requests
                    .iter_mut()
                    .for_each(|waiting| waiting.is_cancelled |= Some(waiting.seq) == cancelled);
                mail.requests.push_back(request);
            });
        }
        Ok(())
    }
}

/// Ends a [`Stream`] from another thread, as if its client had died.
pub struct Hangup(Arc<Inbox>);

impl Hangup {
    pub fn now(&self) {
        self.0.post(|mail| mail.is_hung_up = true);
    }
}

pub struct Stream {
    adapter: Adapter,
    inbox: Arc<Inbox>,
}

impl Stream {
    pub fn new(launcher: Launcher, defaults: Defaults) -> Self {
        let inbox = Arc::<Inbox>::default();
        let rung = inbox.clone();
        Self {
            adapter: Adapter::new(launcher, defaults, move || {
                rung.post(|mail| mail.has_news = true)
            }),
            inbox,
        }
    }

    pub fn hangup(&self) -> Hangup {
        Hangup(self.inbox.clone())
    }

    /// Until the client disconnects or dies. However it ends, the program is let go of.
    pub fn serve(
        mut self,
        input: impl Read + Send + 'static,
        output: impl Write,
    ) -> io::Result<()> {
        let (inbox, mut output) = (self.inbox.clone(), BufWriter::with_capacity(64 << 10, output));
        std::thread::Builder::new().name("requests".into()).spawn(move || {
            let outcome = inbox.fill_from(input);
            inbox.post(|mail| mail.end_of_input = Some(outcome));
        })?;
        while !self.adapter.is_finished() {
            let mut mail = self.inbox.when(|mail| {
                mail.has_news
                    || mail.is_hung_up
                    || !mail.requests.is_empty()
                    || mail.end_of_input.is_some()
            });
            if mail.is_hung_up {
                break;
            }
            let request = mail.requests.pop_front();
            let end = mail.end_of_input.take_if(|_| request.is_none());
            mail.has_news = false;
            drop(mail);
            self.inbox.changed.notify_all();

            match (request, &end) {
                (Some(request), _) => self.adapter.handle(request),
                (None, Some(Err(why))) => self.adapter.abandon(why),
                (None, _) => self.adapter.attend(),
            }
            for message in self.adapter.take_messages() {
                write_frame(&mut output, &serde_json::to_vec(&message)?)?;
            }
            output.flush()?;
            if let Some(outcome) = end.filter(|_| !self.adapter.is_disconnected()) {
                return outcome;
            }
        }
        Ok(())
    }
}
