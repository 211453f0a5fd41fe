//! One published value, and the rules for changing it.

use hsx_image::half;
use hsx_image::metadata::{ValueDecl, value_flags};
use serde::{Deserialize, Serialize};

use super::{Failure, Strings};
use crate::mailbox::Endpoint;
use crate::{Micros, Pid};

const UNIT_CHARACTERS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Value {
    pub declared: ValueDecl,
    pub owner: Pid,
    /// The number, as a half.
    pub bits: u16,
    /// The least time between changes.
    pub rate_ms: u16,
    pub debounce_ms: u16,
    pub(crate) subscribers: Vec<Endpoint>,
    changed_at: Option<Micros>,
    pub(super) save_at: Option<Micros>,
}

impl Value {
    pub(crate) fn new(mut declared: ValueDecl, owner: Pid) -> Self {
        declared.unit = declared.unit.map(|unit| unit.chars().take(UNIT_CHARACTERS).collect());
        let (rate_ms, debounce_ms, subscribers, changed_at, save_at) = Default::default();
        let bits = declared.init;
        Self { declared, owner, bits, rate_ms, debounce_ms, subscribers, changed_at, save_at }
    }

    /// The declared bounds, if there are any.
    pub fn range(&self) -> Option<(f64, f64)> {
        Some((half::to_f64(self.declared.min), half::to_f64(self.declared.max)))
            .filter(|&range| range != (0.0, 0.0))
    }

    pub fn get(&self, caller: Pid) -> Result<u16, Failure> {
        let may_read = caller == self.owner || self.declared.auth == 0;
        if may_read { Ok(self.bits) } else { Err(Failure::NotPermitted) }
    }

    /// Gives the old bits if the change was large enough to be stored.
    pub(crate) fn set(
        &mut self,
        caller: Pid,
        new: u16,
        now: Micros,
    ) -> Result<Option<u16>, Failure> {
        let old = self.get(caller)?;
        if self.declared.flags & value_flags::READ_ONLY != 0 {
            return Err(Failure::NotPermitted);
        }
        if self
            .changed_at
            .is_some_and(|then| now.saturating_sub(then) < Micros::from(self.rate_ms) * 1000)
        {
            return Err(Failure::Busy);
        }
        if (half::to_f64(new) - half::to_f64(old)).abs() < half::to_f64(self.declared.epsilon) {
            return Ok(None);
        }
        (self.bits, self.changed_at) = (new, Some(now));
        self.save_at = self.persistence_key().map(|_| now + Micros::from(self.debounce_ms) * 1000);
        Ok(Some(old))
    }

    pub(super) fn persistence_key(&self) -> Option<u16> {
        let key = self.declared.persist_key;
        (key != 0 && self.declared.flags & value_flags::PERSIST != 0).then_some(key)
    }

    /// The key and the bits, if a save is due by `now`.
    pub(super) fn take_due_save(&mut self, now: Micros) -> Option<(u16, u16)> {
        self.save_at.take_if(|due| *due <= now).map(|_| (self.declared.persist_key, self.bits))
    }

    pub(super) fn strings(&self) -> Strings<'_> {
        [&self.declared.name, &self.declared.group_name, &None]
    }
}
