//! Waking the thread that draws.
//!
//! `Thread::unpark` would not do: that thread also waits on channels, which use up its token.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

#[derive(Clone, Default)]
pub struct Waker(Arc<(Mutex<bool>, Condvar)>);

impl Waker {
    pub fn wake(&self) {
        let (is_woken, changed) = &*self.0;
        *is_woken.lock().unwrap_or_else(PoisonError::into_inner) = true;
        changed.notify_one();
    }

    /// Returns at once if it has been woken since the last sleep.
    pub fn sleep(&self, until: Option<Instant>) {
        let (is_woken, changed) = &*self.0;
        let time = until.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
        let guard = is_woken.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = changed.wait_timeout_while(guard, time, |is_woken| !*is_woken);
        *waited.unwrap_or_else(PoisonError::into_inner).0 = false;
    }
}
