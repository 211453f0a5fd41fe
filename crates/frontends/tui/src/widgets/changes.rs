//! Telling which values differ from what was shown at the stop before.

use std::collections::HashMap;
use std::hash::Hash;

use crate::config::Role;

/// Scrolling through a huge table must not keep it all.
const MAX_REMEMBERED: usize = 8192;

pub struct Changes<K, V> {
    stop: u64,
    before: HashMap<K, V>,
    now: HashMap<K, V>,
}

impl<K, V> Default for Changes<K, V> {
    fn default() -> Self {
        Self { stop: 0, before: HashMap::new(), now: HashMap::new() }
    }
}

impl<K: Hash + Eq, V: PartialEq> Changes<K, V> {
    /// Before each draw, with the number of the stop.
    pub fn begin(&mut self, stop: u64) {
        if stop != self.stop {
            // A panel that was hidden at the stop before cannot tell what has changed since.
            self.before = std::mem::take(&mut self.now);
            self.before.retain(|_, _| stop == self.stop + 1);
            self.stop = stop;
        } else if self.now.len() > MAX_REMEMBERED {
            self.now.clear();
        }
    }

    /// How the value should look.
    pub fn role(&mut self, key: K, value: V) -> Role {
        let has_changed = self.before.get(&key).is_some_and(|earlier| *earlier != value);
        self.now.insert(key, value);
        if has_changed { Role::Changed } else { Role::Plain }
    }
}
