//! Keeping the store's persistent values in step with the machine's.

use std::time::{Duration, Instant};

use hsx_engine::require;
use hsx_protocol::{Result, v1};
use hsx_store::Store;

use crate::journal::{Level, Note};
use crate::service::Service;

/// Between writes of the values that tasks change. A client's change is written at once.
const SAVE_PERIOD: Duration = Duration::from_millis(100);
const RETRY_PERIOD: Duration = Duration::from_secs(10);

impl Service<'_> {
    /// Gives the machine the values that the store has.
    pub fn restore_values(&mut self) {
        match self.store.as_ref().ok().map(Store::values).zip(self.target.node()) {
            Some((Ok(values), node)) => {
                node.restore_values(values.clone());
                self.stored_values = values;
            }
            Some((Err(error), _)) => self.log(Note::new(Level::Error, error.message)),
            None => {}
        }
    }

    fn has_unsaved_values(&mut self) -> bool {
        self.store.is_ok()
            && self.target.node().is_some_and(|node| *node.saved_values() != self.stored_values)
    }

    pub fn save_values(&mut self) -> Result<()> {
        if self.has_unsaved_values()
            && let (Ok(store), Some(node)) = (&self.store, self.target.node())
        {
            let saved = node.saved_values();
            let changed =
                saved.iter().filter(|(key, half)| self.stored_values.get(key) != Some(half));
            store.save_values(changed.map(|(&key, &half)| (key, half)))?;
            self.stored_values.clone_from(saved);
        }
        self.values_due = None;
        Ok(())
    }

    /// For where a failure is not the request's.
    pub fn save_values_or_retry(&mut self) {
        if let Err(error) = self.save_values() {
            self.log(Note::new(Level::Error, error.message));
            self.values_due = Some(Instant::now() + RETRY_PERIOD);
        }
    }

    /// After a client has set a value, which it takes to be safe once it has its reply.
    pub fn save_set_value(&mut self, oid: u32) -> Result<()> {
        let node = require::node(self.target)?;
        let listed = node.serve(v1::ListValues { oid: Some(oid), ..Default::default() })?.values;
        let key = listed.first().map(|value| value.persist_key);
        let Some(key) = key.filter(|key| node.saved_values().contains_key(key)) else {
            return Ok(());
        };
        // Another executive may have written this key since.
        self.stored_values.remove(&key);
        self.save_values()
            .map_err(|why| why.code.because(format!("the value is set, but not saved: {why}")))
    }

    pub fn save_values_if_due(&mut self, now: Instant) {
        if self.values_due.is_some_and(|due| due <= now) {
            self.save_values_or_retry();
        } else if self.values_due.is_none() && self.has_unsaved_values() {
            self.values_due = Some(now + SAVE_PERIOD);
        }
    }
}
