//! Telling a front end that there are events, without taking them.
//!
//! So the front end reads them in its own time, and after a reply can have all that came before it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hsxdbg::{Client, Error, ErrorCode, EventType, EventTypes, Filter, Result};

/// How long its thread may keep the client after it is dropped.
const LINGER: Duration = Duration::from_millis(500);

#[derive(Default)]
struct Shared {
    is_dropped: AtomicBool,
    failure: OnceLock<Error>,
}

pub struct Doorbell(Arc<Shared>);

impl Doorbell {
    pub fn start(client: &Client, ring: impl Fn() + Send + 'static) -> Result<Self> {
        let types = EventTypes::DEBUGGING.iter().chain([EventType::Changed]);
        let (events, shared) =
            (client.subscribe(Filter::new(types).capacity(1))?, Arc::<Shared>::default());
        let doorbell = Self(shared.clone());
        let listen = move || {
            while !shared.is_dropped.load(Ordering::Relaxed) && shared.failure.get().is_none() {
                match events.next_event(LINGER) {
                    Ok(None) => continue,
                    Ok(Some(_)) => {}
                    Err(error) => _ = shared.failure.set(error),
                }
                ring();
            }
        };
        let started = std::thread::Builder::new().name("doorbell".into()).spawn(listen);
        started
            .map(|_| doorbell)
            .map_err(|why| ErrorCode::Refused.because(format!("cannot start a thread: {why}")))
    }

    /// Why no more events will come.
    pub fn failure(&self) -> Option<&Error> {
        self.0.failure.get()
    }
}

impl Drop for Doorbell {
    fn drop(&mut self) {
        self.0.is_dropped.store(true, Ordering::Relaxed);
    }
}
