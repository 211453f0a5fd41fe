//! Calling a function in Python, and waiting for its answer.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use hsx_protocol::{ErrorCode, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Parcel, Worker};
use crate::lock;

/// Then Python is told to give up.
const FOR_AN_ANSWER: Duration = Duration::from_secs(20);
const BETWEEN_CHORES: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Calls(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    last_number: u64,
    callers: HashMap<u64, Sender<Result<Value>>>,
    is_over: bool,
}

impl Calls {
    /// Tells whether it was an answer. One that is `in_order` has come with the output.
    pub fn take_answer(&self, parcel: &Parcel, in_order: bool) -> bool {
        if parcel.name() != if in_order { &b"answer in order"[..] } else { b"answer" } {
            return false;
        }
        if let Ok((number, outcome)) = serde_json::from_slice(parcel.part(1))
            && let Some(caller) = lock(&self.0).callers.remove(&number)
        {
            let _ = caller.send(outcome);
        }
        true
    }

    pub fn give_up(&self) {
        *lock(&self.0) = Waiting { is_over: true, ..Waiting::default() };
    }
}

impl Worker {
    /// `function` has its module in front. The arguments are a list.
    pub fn call<T: DeserializeOwned>(&self, function: &str, arguments: Value) -> Result<T> {
        self.call_with(function, arguments, None)
    }

    /// With a `chore`, the answer follows what the call has printed. That has to be taken meanwhile.
    pub(crate) fn call_with<T: DeserializeOwned>(
        &self,
        function: &str,
        arguments: Value,
        mut chore: Option<&mut dyn FnMut()>,
    ) -> Result<T> {
        let (caller, answer) = mpsc::channel();
        let mut waiting = lock(&self.calls.0);
        waiting.last_number += 1;
        let (number, caller) = (waiting.last_number, (!waiting.is_over).then_some(caller));
        waiting.callers.extend(caller.map(|caller| (number, caller)));
        drop(waiting);
        self.order(
            "call",
            [json!([number, function, arguments, chore.is_some()]).to_string().into()],
        );

        let start = Instant::now();
        let value = loop {
            match answer.recv_timeout(if chore.is_some() { BETWEEN_CHORES } else { FOR_AN_ANSWER })
            {
                Ok(outcome) => break outcome?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(ErrorCode::Ended.because("the program has ended"));
                }
                Err(_) if start.elapsed() >= FOR_AN_ANSWER => {
                    lock(&self.calls.0).callers.remove(&number);
                    self.order("abort", [number.to_string().into()]);
                    let seconds = FOR_AN_ANSWER.as_secs();
                    // A `Timeout` would say that the engine is lost.
                    return Err(ErrorCode::Refused
                        .because(format!("Python has not answered in {seconds} seconds")));
                }
                Err(_) => chore.iter_mut().for_each(|chore| chore()),
            }
        };
        serde_json::from_value(value).map_err(|why| {
            ErrorCode::Malformed.because(format!("{function} has answered oddly: {why}"))
        })
    }
}
