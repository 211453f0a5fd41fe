//! All mailboxes and the handles that tasks hold on them. Waiting is the executive's business.

mod address;
mod delivery;
mod queue;
mod recent;

use std::collections::BTreeMap;

use hsx_image::metadata::mailbox_mode::READ_WRITE;
use serde::{Deserialize, Serialize};

use crate::{Micros, Pid};
pub use address::{Address, Namespace};
use delivery::Losses;
pub use delivery::Mailbox;
pub use queue::{Message, Queue};

pub type MailboxId = u32;
pub type Handle = u16;
pub(crate) type Endpoint = (Pid, Handle);

/// Opened, in this order, as every task's handles 1, 2 and 3.
pub const STDIO: [&str; 3] = ["stdio.in", "stdio.out", "stdio.err"];
const BUILT_IN_PER_TASK: usize = STDIO.len() + 1;
/// Existing nodes hold at most this many tasks. The built-in mailboxes of further ones do not count
/// against the profile, or they would use it all up.
const TASKS_COUNTED: usize = 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("the mailbox is full")]
    WouldBlock = 1,
    #[error("no such handle")]
    InvalidHandle = 2,
    #[error("the mailbox is empty")]
    NoData = 3,
    #[error("the message is larger than the mailbox")]
    TooLarge = 4,
    #[error("too many mailboxes or handles")]
    NoDescriptor = 5,
    #[error("no message came in time")]
    Timeout = 7,
    #[error("not a valid mailbox target")]
    Invalid = 0xFF,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    pub max_mailboxes: usize,
    pub max_handles_per_task: usize,
    pub tap_copies_per_second: Option<u32>,
}

impl Profile {
    pub const DESKTOP: Self =
        Self { max_mailboxes: 256, max_handles_per_task: 64, tap_copies_per_second: None };
    pub const EMBEDDED: Self =
        Self { max_mailboxes: 16, max_handles_per_task: 8, tap_copies_per_second: Some(20) };
}

impl Default for Profile {
    fn default() -> Self {
        Self::DESKTOP
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mailboxes {
    profile: Profile,
    by_id: BTreeMap<MailboxId, Mailbox>,
    ids: BTreeMap<Address, MailboxId>,
    handles: BTreeMap<Endpoint, MailboxId>,
    last_handles: BTreeMap<Pid, Handle>,
    last_id: MailboxId,
    /// Modes for the standard streams of later tasks, where the host has chosen one.
    stdio_defaults: [Option<u16>; STDIO.len()],
    version: u64,
}

impl Mailboxes {
    pub(crate) fn new(profile: Profile) -> Self {
        Self { profile, ..Self::default() }
    }

    /// By id.
    pub fn iter(&self) -> impl Iterator<Item = &Mailbox> {
        self.by_id.values()
    }

    pub fn get(&self, id: MailboxId) -> Option<&Mailbox> {
        self.by_id.get(&id)
    }

    pub fn find(&self, address: &Address) -> Option<&Mailbox> {
        self.get(*self.ids.get(address)?)
    }

    /// Each open handle, with its mailbox.
    pub fn handles(&self) -> &BTreeMap<(Pid, Handle), MailboxId> {
        &self.handles
    }

    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// How many mailboxes there may be.
    pub fn limit(&self) -> usize {
        let uncounted = self.last_handles.len().saturating_sub(TASKS_COUNTED) * BUILT_IN_PER_TASK;
        self.profile.max_mailboxes + uncounted
    }

    /// It rises whenever a mailbox may have changed.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The modes that a new task's standard streams start with.
    pub fn stdio_defaults(&self) -> [u16; STDIO.len()] {
        self.stdio_defaults.map(|mode| mode.unwrap_or(READ_WRITE))
    }

    pub(crate) fn is_consistent(&self) -> bool {
        let is_sound = |mailbox: &Mailbox| {
            mailbox
                .taps()
                .map(|(_, copies)| copies)
                .chain([&mailbox.queue])
                .all(Queue::is_consistent)
        };
        [Profile::DESKTOP, Profile::EMBEDDED].contains(&self.profile)
            && self.last_id < MailboxId::MAX / 2
            && self.version < crate::timeline::MAX_COUNT
            && self.iter().all(is_sound)
    }

    pub(crate) fn set_stdio_default(&mut self, stream: usize, mode: u16) -> Result<(), Failure> {
        *self.stdio_defaults.get_mut(stream).ok_or(Failure::Invalid)? = Some(mode);
        Ok(())
    }

    pub(crate) fn get_mut(&mut self, id: MailboxId) -> Option<&mut Mailbox> {
        self.version += 1;
        self.by_id.get_mut(&id)
    }

    pub(crate) fn behind(&mut self, endpoint: Endpoint) -> Result<&mut Mailbox, Failure> {
        let id = self.handles.get(&endpoint).copied();
        id.and_then(|id| self.get_mut(id)).ok_or(Failure::InvalidHandle)
    }

    /// Gives a new task its own mailboxes, whatever the profile's limit.
    pub(crate) fn admit(&mut self, pid: Pid) {
        for ((handle, name), mode) in (1..).zip(STDIO).zip(self.stdio_defaults()) {
            let address =
                Address { namespace: Namespace::Svc, name: name.into(), owner: Some(pid) };
            let mailbox = self.find_or_create(address);
            mailbox.configure(0, mode);
            let id = mailbox.id;
            self.attach((pid, handle), id);
        }
        self.find_or_create(Address::of_task(pid)).configure(0, READ_WRITE);
    }

    /// Closes a task's handles and removes the mailboxes that it owns. Gives the tasks that were
    /// waiting on those.
    pub(crate) fn release(&mut self, pid: Pid) -> Vec<Pid> {
        for endpoint in self.handles_of(pid).collect::<Vec<_>>() {
            let _ = self.close(endpoint);
        }
        self.last_handles.remove(&pid);
        self.version += 1;
        let mut stranded = Vec::new();
        for (_, mailbox) in self.by_id.extract_if(.., |_, m| m.address.owner == Some(pid)) {
            self.ids.remove(&mailbox.address);
            for endpoint in mailbox.endpoints() {
                self.handles.remove(endpoint);
            }
            stranded.extend(mailbox.waiters);
        }
        stranded
    }

    pub(crate) fn bind(
        &mut self,
        caller: Pid,
        target: &str,
        capacity: u16,
        mode: u16,
    ) -> Result<MailboxId, Failure> {
        let address = Address::parse(target, caller).ok_or(Failure::Invalid)?;
        if self.by_id.len() >= self.limit() && !self.ids.contains_key(&address) {
            return Err(Failure::NoDescriptor);
        }
        let mailbox = self.find_or_create(address);
        mailbox.configure(capacity, mode);
        Ok(mailbox.id)
    }

    pub(crate) fn open(&mut self, pid: Pid, target: &str) -> Result<Handle, Failure> {
        let id = self.bind(pid, target, 0, 0)?;
        let has_room = self.handles_of(pid).count() < self.profile.max_handles_per_task;
        let next = self.last_handles.get(&pid).unwrap_or(&0).checked_add(1);
        let handle = next.filter(|_| has_room).ok_or(Failure::NoDescriptor)?;
        self.attach((pid, handle), id);
        Ok(handle)
    }

    pub(crate) fn close(&mut self, endpoint: Endpoint) -> Result<(), Failure> {
        self.behind(endpoint)?.detach(endpoint);
        self.handles.remove(&endpoint);
        Ok(())
    }

    pub(crate) fn set_tap(&mut self, endpoint: Endpoint, on: bool) -> Result<(), Failure> {
        self.behind(endpoint).map(|mailbox| mailbox.set_tap(endpoint, on))
    }

    /// `from` is `None` for a sender without a handle.
    pub(crate) fn send(
        &mut self,
        to: MailboxId,
        from: Option<Endpoint>,
        message: Message,
        now: Micros,
    ) -> Result<Losses, Failure> {
        let tap_rate = self.profile.tap_copies_per_second;
        self.get_mut(to).ok_or(Failure::InvalidHandle)?.send(from, message, now, tap_rate)
    }

    pub(crate) fn receive(&mut self, endpoint: Endpoint) -> Result<Message, Failure> {
        self.behind(endpoint)?.receive(endpoint).ok_or(Failure::NoData)
    }

    fn handles_of(&self, pid: Pid) -> impl Iterator<Item = Endpoint> {
        self.handles.range((pid, 0)..=(pid, Handle::MAX)).map(|(&endpoint, _)| endpoint)
    }

    fn attach(&mut self, endpoint: Endpoint, id: MailboxId) {
        self.last_handles.insert(endpoint.0, endpoint.1);
        self.handles.insert(endpoint, id);
        if let Some(mailbox) = self.by_id.get_mut(&id) {
            mailbox.attach(endpoint);
        }
    }

    fn find_or_create(&mut self, address: Address) -> &mut Mailbox {
        self.version += 1;
        let id = *self.ids.entry(address.clone()).or_insert_with(|| {
            self.last_id += 1;
            self.last_id
        });
        self.by_id.entry(id).or_insert_with(|| Mailbox::new(id, address))
    }
}
