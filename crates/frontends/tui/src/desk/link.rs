//! Whether the session's engine can be reached, and when to try again if it cannot.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use hsx_cli::{Holdings, Session};
use hsx_debuggee::Doorbell;
use hsxdbg::{Capability, Client, Error, ErrorCode, Pid};

use super::Letter;

const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(2);

#[derive(Clone, Default, PartialEq)]
pub enum Connection {
    #[default]
    Opening,
    Launched,
    Connected {
        address: String,
        is_observer: bool,
    },
    /// It is tried again by itself.
    Lost {
        address: String,
    },
    /// The user has said `disconnect`.
    Closed,
}

/// Where the session is.
#[derive(Clone, Default)]
pub struct Standing {
    pub connection: Connection,
    /// With a number that changes whenever what was read from it can no longer be trusted.
    pub client: Option<(Client, u64)>,
    pub capabilities: Vec<Capability>,
    pub attached: Vec<Pid>,
    pub pid: Option<Pid>,
    pub frame: usize,
    pub restarts: u64,
}

struct Outage {
    next_attempt: Instant,
    delay: Duration,
}

pub struct Link {
    letters: Sender<Letter>,
    doorbell: Option<Doorbell>,
    has_rung: Arc<AtomicBool>,
    /// The session's number for the client that the doorbell is on.
    adopted: Option<u64>,
    adoptions: u64,
    outage: Option<Outage>,
    holdings: Holdings,
    standing: Standing,
}

impl Link {
    pub(super) fn new(letters: Sender<Letter>) -> Self {
        let (doorbell, has_rung, adopted, adoptions, outage, holdings, standing) =
            Default::default();
        Self { letters, doorbell, has_rung, adopted, adoptions, outage, holdings, standing }
    }

    /// Before the events are read, so that a later one rings again.
    pub fn answer_door(&mut self) {
        self.has_rung.store(false, Ordering::SeqCst);
        if self.doorbell.as_ref().is_some_and(|doorbell| doorbell.failure().is_some()) {
            self.go_down();
        }
    }

    pub fn is_up(&self) -> bool {
        self.doorbell.is_some()
    }

    /// What a command that needs the engine is told meanwhile.
    pub fn outage(&self) -> Option<Error> {
        self.outage
            .as_ref()
            .map(|_| ErrorCode::Disconnected.because("nothing was done, as the connection is lost"))
    }

    pub fn time_to_next_attempt(&self) -> Option<Duration> {
        self.outage
            .as_ref()
            .map(|outage| outage.next_attempt.saturating_duration_since(Instant::now()))
    }

    pub fn is_attempt_due(&self) -> bool {
        self.time_to_next_attempt() == Some(Duration::ZERO)
    }

    fn go_down(&mut self) {
        self.doorbell = None;
        self.outage.get_or_insert(Outage { next_attempt: Instant::now(), delay: FIRST_DELAY });
    }

    pub fn note_failure(&mut self, error: &Error) {
        let is_lost = matches!(
            error.code,
            ErrorCode::Disconnected | ErrorCode::SessionRequired | ErrorCode::Uncertain
        );
        // A `connect` that fails leaves the session that there was, so the attempt only finds it well.
        if is_lost && self.standing.connection != Connection::Launched {
            self.go_down();
        }
    }

    /// A command has worked, so what the session holds now is what the user wants.
    pub fn note_success(&mut self, session: &Session) {
        let is_another = self.adopted != Some(session.client().1);
        if is_another || self.outage.is_none() && !session.has_lost(&self.holdings) {
            let _ = session
                .note_holdings(&mut self.holdings)
                .map_err(|error| self.note_failure(&error));
        }
    }

    pub fn take_holdings(&mut self) -> Holdings {
        std::mem::take(&mut self.holdings)
    }

    pub fn note_attempt(&mut self, session: &Session, holdings: Holdings, failure: Option<&Error>) {
        self.holdings = holdings;
        if let Some(outage) = self.outage.as_mut().filter(|_| failure.is_some()) {
            outage.next_attempt = Instant::now() + outage.delay;
            outage.delay = LONGEST_DELAY.min(2 * outage.delay);
            // A client that an attempt has got halfway with is no reason to stop trying.
            self.adopted = Some(session.client().1);
        } else {
            self.adopted = None;
            self.note_success(session);
        }
    }

    fn adopt(&mut self, client: &Client) -> hsxdbg::Result<()> {
        let (letters, has_rung) = (self.letters.clone(), self.has_rung.clone());
        let ring = move || {
            if !has_rung.swap(true, Ordering::SeqCst) {
                let _ = letters.send(Letter::Ring);
            }
        };
        self.standing.capabilities = client.capabilities()?;
        (self.doorbell, self.outage) = (Some(Doorbell::start(client, ring)?), None);
        self.adoptions += 1;
        self.standing.client = Some((client.clone(), self.adoptions));
        Ok(())
    }

    /// Looks the session over, and gives its standing unless the screen has that already.
    pub fn changed_standing(&mut self, session: &Session) -> Option<Standing> {
        let summary = |it: &Standing| {
            (
                it.connection.clone(),
                it.client.as_ref().map(|it| it.1),
                it.attached.clone(),
                it.pid,
                it.frame,
                it.restarts,
            )
        };
        let (before, (client, number)) = (summary(&self.standing), session.client());
        let is_well = match self.adopted.replace(number) {
            Some(adopted) if adopted == number => !session.has_lost(&self.holdings),
            _ => self.adopt(client).is_ok(),
        };
        if !is_well {
            self.go_down();
        }
        self.outage.take_if(|_| !session.wants_connection());

        let own = client.remote().map(|remote| remote.session()).ok();
        self.standing.connection = match (session.address(), &own) {
            (None, _) => Connection::Launched,
            (Some(address), _) if self.outage.is_some() => Connection::Lost { address },
            (Some(address), Some(own)) => {
                Connection::Connected { address, is_observer: own.observer }
            }
            (Some(_), None) => Connection::Closed,
        };
        self.standing.restarts = session.restarts();
        // Through an outage the screen keeps what it had.
        if self.outage.is_none() {
            self.standing.attached = own.map_or(Vec::new(), |own| own.attached);
            (self.standing.pid, self.standing.frame) = (session.pid().ok(), session.frame_index());
        }
        if self.standing.connection == Connection::Closed {
            (self.standing.client, self.standing.capabilities) = (None, Vec::new());
        }
        (summary(&self.standing) != before).then(|| self.standing.clone())
    }
}
