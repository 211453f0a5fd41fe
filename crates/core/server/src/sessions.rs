//! Who is there, and which tasks each has locked.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::time::{Duration, Instant};

use hsx_engine::{Caller, Owner};
use hsx_protocol::v1::{self, OneOrMore, OpenSession};
use hsx_protocol::wire::feature;
use hsx_protocol::{Error, ErrorCode, Pid, Result, unix_time};

use crate::feed::Feed;

pub const MAX_SESSIONS: usize = 4096;
/// Of those, so that guests cannot keep a debugger out.
const MAX_READ_ONLY_SESSIONS: usize = 1024;
/// In one list of a request.
pub const MAX_PIDS: usize = 4096;
const MAX_FEATURES: usize = 64;
const MAX_NAME_BYTES: usize = 256;

/// The tasks that a session has to do with.
#[derive(Default)]
pub struct Tasks {
    pub locked: BTreeSet<Pid>,
    /// Those that it debugs or, as an observer, follows.
    pub attached: Vec<Pid>,
    /// Those of them that were paused when it came, and that it does not resume when it leaves.
    pub found_paused: BTreeSet<Pid>,
}

impl Tasks {
    pub fn concerns(&self, pid: Pid) -> bool {
        self.locked.contains(&pid) || self.attached.contains(&pid)
    }
}

pub struct Session {
    pub id: Rc<str>,
    pub number: Owner,
    pub client: String,
    heartbeat: Duration,
    features: Vec<String>,
    pub max_events: usize,
    pub is_observer: bool,
    /// It was opened on a read-only connection.
    pub is_read_only: bool,
    instance: Rc<str>,
    warnings: Vec<String>,
    created_at: f64,
    last_seen: Instant,
    pub tasks: Tasks,
    pub feed: Option<Feed>,
    pub poll_cursor: Option<u64>,
    /// It ends then, unless its client is heard from.
    pub given_up_at: Option<Instant>,
}

impl Session {
    pub fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|granted| granted == feature)
    }

    pub fn refresh(&mut self) {
        (self.last_seen, self.given_up_at) = (Instant::now(), None);
    }

    pub fn expires_at(&self) -> Instant {
        self.given_up_at.unwrap_or(self.last_seen + self.heartbeat)
    }

    pub fn caller(&self) -> Caller<'_> {
        Caller { owner: Some(self.number), tasks: Some(&self.tasks.attached) }
    }

    /// For the log.
    pub fn tag(&self) -> (Rc<str>, u64) {
        (self.id.clone(), self.number)
    }

    /// For people.
    pub fn title(&self) -> String {
        let name =
            if self.client.is_empty() { String::new() } else { format!(" ({})", self.client) };
        format!("session {}{name}", self.number)
    }

    pub fn describe(&self) -> v1::Session {
        let pid_locks = Vec::from_iter(self.tasks.locked.iter().copied());
        v1::Session {
            id: self.id.to_string(),
            number: self.number,
            client: self.client.clone(),
            heartbeat_s: self.heartbeat.as_secs(),
            features: self.features.clone(),
            max_events: self.max_events,
            pid_lock: match pid_locks[..] {
                [] => None,
                [only] => Some(OneOrMore::One(only)),
                _ => Some(OneOrMore::More(pid_locks.clone())),
            },
            pid_locks,
            attached: self.tasks.attached.clone(),
            observer: self.is_observer,
            created_at: self.created_at,
            last_seen: (unix_time() - self.last_seen.elapsed().as_secs_f64()).max(self.created_at),
            instance: self.has(feature::DEBUG).then(|| self.instance.to_string()),
            age_s: None,
            warnings: Some(self.warnings.clone()),
        }
    }
}

#[derive(Default)]
pub struct Sessions {
    by_number: BTreeMap<Owner, Session>,
    numbers: HashMap<Rc<str>, Owner>,
    holders: HashMap<Pid, Owner>,
    /// All that have a feed, and those that have lost theirs since they were last visited.
    subscribers: BTreeSet<Owner>,
    /// None expires before this. So a turn of the loop costs nothing for sessions that are idle.
    first_expiry: Option<Instant>,
    last_number: Owner,
    instance: Option<Rc<str>>,
}

fn random_id() -> Rc<str> {
    uuid::Uuid::new_v4().to_string().into()
}

pub fn session_required() -> Error {
    ErrorCode::SessionRequired.because("session_required")
}

impl Sessions {
    /// It grants those of the `offered` features that are asked for. The caller has checked the locks.
    pub fn open(
        &mut self,
        request: OpenSession,
        offered: &[&str],
        is_read_only: bool,
    ) -> Result<&Session> {
        let OpenSession { client, pid_lock, heartbeat_s, capabilities, observer, .. } = request;
        let (client, locks, capabilities) = (
            client.unwrap_or_default(),
            pid_lock.unwrap_or_default(),
            capabilities.unwrap_or_default(),
        );
        let (asked, is_observer) =
            (capabilities.features.unwrap_or_default(), observer == Some(true) || is_read_only);
        let guests =
            if is_read_only { 1 + self.iter().filter(|it| it.is_read_only).count() } else { 0 };
        let limits = [
            (guests, MAX_READ_ONLY_SESSIONS, "read-only sessions"),
            (self.by_number.len() + 1, MAX_SESSIONS, "sessions"),
            (locks.len(), MAX_PIDS, "pids in pid_lock"),
            (asked.len(), MAX_FEATURES, "features"),
            (client.len(), MAX_NAME_BYTES, "bytes in a client's name"),
        ];
        if let Some((_, limit, what)) = limits.into_iter().find(|(count, limit, _)| count > limit) {
            return Err(ErrorCode::Refused.because(format!("the limit is {limit} {what}")));
        }
        if is_observer && !locks.is_empty() {
            return Err(ErrorCode::InvalidArgument.because("an observer takes no locks"));
        }

        let (mut features, mut warnings) = (Vec::new(), Vec::new());
        for name in asked {
            match offered.contains(&name.as_str()) {
                true if features.contains(&name) => {}
                true => features.push(name),
                false => warnings.push(format!("unsupported_feature:{}", v1::excerpt(&name))),
            }
        }
        let mut clamp = |what: &str, asked: i64, least: i64, most: i64| {
            let granted = asked.clamp(least, most);
            warnings.extend((granted != asked).then(|| format!("{what}_clamped:{granted}")));
            granted as u64
        };
        let max_events = clamp(
            "max_events",
            capabilities.max_events.unwrap_or(256).min(1 << 32) as i64,
            2,
            2048,
        ) as usize;
        let heartbeat =
            Duration::from_secs(clamp("heartbeat", heartbeat_s.unwrap_or(30.0) as i64, 5, 300));

        self.last_number += 1;
        let (id, number) = (random_id(), self.last_number);
        self.numbers.insert(id.clone(), number);
        self.holders.extend(locks.iter().map(|&pid| (pid, number)));
        let session = Session {
            id,
            number,
            client,
            heartbeat,
            features,
            max_events,
            is_observer,
            is_read_only,
            instance: self.instance.get_or_insert_with(random_id).clone(),
            warnings,
            created_at: unix_time(),
            last_seen: Instant::now(),
            tasks: Tasks { locked: locks.into_iter().collect(), ..Tasks::default() },
            feed: None,
            poll_cursor: None,
            given_up_at: None,
        };
        self.first_expiry = self.first_expiry.into_iter().chain([session.expires_at()]).min();
        Ok(self.by_number.entry(number).or_insert(session))
    }

    pub fn remove(&mut self, number: Owner) -> Option<Session> {
        let session = self.by_number.remove(&number)?;
        self.numbers.remove(&session.id);
        session.tasks.locked.iter().for_each(|pid| _ = self.holders.remove(pid));
        Some(session)
    }

    pub fn number_of(&self, id: &str) -> Option<Owner> {
        self.numbers.get(id).copied()
    }

    pub fn get(&self, number: Option<Owner>) -> Result<&Session> {
        number.and_then(|number| self.by_number.get(&number)).ok_or_else(session_required)
    }

    pub fn get_mut(&mut self, number: Option<Owner>) -> Result<&mut Session> {
        number.and_then(|number| self.by_number.get_mut(&number)).ok_or_else(session_required)
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &Session> {
        self.by_number.values()
    }

    /// To be called before a session is given a feed.
    pub fn note_subscriber(&mut self, number: Option<Owner>) {
        self.subscribers.extend(number);
    }

    /// Oldest first, each that may have a feed.
    pub fn visit_subscribers(&mut self, mut visit: impl FnMut(&mut Session)) {
        self.subscribers.retain(|number| {
            let Some(session) = self.by_number.get_mut(number) else { return false };
            visit(session);
            self.first_expiry = self.first_expiry.into_iter().chain(session.given_up_at).min();
            session.feed.is_some()
        });
    }

    /// Those that the caller has to close.
    pub fn expired(&mut self, now: Instant) -> Vec<Owner> {
        if self.first_expiry.is_none_or(|first| now < first) {
            return Vec::new();
        }
        self.first_expiry = self.iter().map(Session::expires_at).filter(|&at| at > now).min();
        self.iter().filter(|it| it.expires_at() <= now).map(|it| it.number).collect()
    }

    pub fn first_expiry(&self) -> Option<Instant> {
        self.first_expiry
    }

    /// The session that has a task locked, unless that is the caller's.
    pub fn rival_for(&self, pid: Pid, caller: Option<Owner>) -> Option<&Session> {
        self.get(self.holders.get(&pid).copied().filter(|&holder| Some(holder) != caller)).ok()
    }

    pub fn locked_by_others(&self, caller: Option<Owner>) -> Vec<Pid> {
        self.holders
            .iter()
            .filter(|(_, holder)| Some(**holder) != caller)
            .map(|(&pid, _)| pid)
            .collect()
    }

    pub fn set_lock(&mut self, number: Owner, pid: Pid, is_held: bool) {
        let Some(Session { tasks, .. }) = self.by_number.get_mut(&number) else { return };
        if is_held {
            tasks.locked.insert(pid);
            self.holders.insert(pid, number);
        } else if tasks.locked.remove(&pid) {
            self.holders.remove(&pid);
        }
    }
}
