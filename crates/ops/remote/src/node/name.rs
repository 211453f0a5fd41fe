//! Keeping a name to one node, as two would both carry out every command.
//!
//! A broker has no registry. So a node keeps asking who bears its name, and gives way to an elder.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures_util::StreamExt;
use hsx_protocol::{Error, ErrorCode, Result};
use hsx_routes::{Bus, subjects};
use tokio::time::{Instant, timeout_at};

/// A request for the status with this in it is answered with a [`Claim`].
pub const QUESTION: &[u8] = b"who";

const TIME_FOR_A_NAMESAKE: Duration = Duration::from_secs(2);
const BETWEEN_QUESTIONS: Duration = Duration::from_secs(1);

/// Of two claims to one name, the elder's sorts first.
pub struct Claim {
    name: String,
    text: String,
}

fn taken(name: &str) -> Error {
    ErrorCode::Refused
        .because(format!("another node is registered as '{name}'; give this one another name"))
}

impl Claim {
    /// Silence is no objection: anybody who listens in on a subject keeps the broker from saying that it is free.
    pub async fn make(bus: &Bus, name: &str) -> Result<Self> {
        match bus.ask_node((name, subjects::STATUS), Vec::new(), TIME_FOR_A_NAMESAKE).await {
            Ok(_) => return Err(taken(name)),
            Err(why) if why.code == ErrorCode::Unauthorized => return Err(why),
            Err(_) => {}
        }
        let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        let text = format!("{name} {since:020} {}", bus.client.server_info().client_id);
        Ok(Self { name: name.into(), text })
    }

    pub fn answer(&self) -> Vec<u8> {
        self.text.clone().into()
    }

    /// Ends when an elder turns up. `on_echo` is called whenever the broker has shown that it knows this node.
    pub async fn defend(&self, bus: &Bus, on_echo: impl Fn()) -> Error {
        let (subject, prefix) =
            (subjects::of_node(&self.name, subjects::STATUS), format!("{} ", self.name));
        loop {
            let until = Instant::now() + BETWEEN_QUESTIONS;
            if let Ok((mut replies, _)) = bus.ask(&subject, QUESTION.into()).await {
                while let Ok(Some(reply)) = timeout_at(until, replies.next()).await {
                    let (theirs, own) = (&reply.payload[..], self.text.as_bytes());
                    if theirs == own && bus.is_connected() {
                        on_echo();
                    } else if theirs.starts_with(prefix.as_bytes()) && theirs < own {
                        return taken(&self.name);
                    }
                }
            }
            tokio::time::sleep_until(until).await;
        }
    }
}
