//! What stands in place of a host's name.

use std::fmt;

use hsx_protocol::{Error, ErrorCode, Result, v1};

use crate::Fingerprint;

pub const DEFAULT_RELAY_PORT: u16 = 9997;

#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    /// Without a fingerprint it is only good for learning the one that is shown.
    Relay {
        host: String,
        port: u16,
        pinned: Option<Fingerprint>,
    },
    Node {
        broker: Option<String>,
        name: String,
    },
}

fn invalid(why: impl fmt::Display) -> Error {
    ErrorCode::InvalidArgument.because(why)
}

/// A name is one token of a subject, so it must hold no dot and no wildcard.
pub fn check_node_name(name: &str) -> Result<()> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    if (1..=64).contains(&name.len()) && name.bytes().all(is_allowed) {
        return Ok(());
    }
    let name = v1::excerpt(name);
    Err(invalid(format!(
        "'{name}' is no node's name, which has up to 64 of a-z, A-Z, 0-9, - and _"
    )))
}

impl Route {
    pub fn parse(address: &str) -> Result<Self> {
        if address.contains('@') {
            return Err(invalid(
                "an address holds no user, password or token, as others could see it; they come from the environment or a file",
            ));
        }
        let address = address.trim();
        let (scheme, rest) = address.split_once(':').unwrap_or_default();
        let parts = rest.strip_prefix("//").map(|rest| rest.split_once('/').unwrap_or((rest, "")));
        let node = |broker, name: &str| {
            check_node_name(name).map(|()| Self::Node { broker, name: name.into() })
        };
        match (&*scheme.to_ascii_lowercase(), parts) {
            ("node", None) => node(None, rest),
            ("nats" | "tls", Some((_, ""))) => {
                Err(invalid(format!("'{address}' names no node; end it with /NODE")))
            }
            (scheme @ ("nats" | "tls"), Some((server, name))) => {
                node(Some(format!("{scheme}://{server}")), name)
            }
            ("relay", Some((server, pinned))) if !server.is_empty() => {
                let (host, port) = match server.rsplit_once(':').filter(|_| !server.ends_with(']'))
                {
                    None => (server, DEFAULT_RELAY_PORT),
                    Some((host, port)) => (
                        host,
                        port.parse().map_err(|_| invalid(format!("'{port}' is not a port")))?,
                    ),
                };
                let pinned = (!pinned.is_empty()).then(|| pinned.parse()).transpose()?;
                Ok(Self::Relay { host: host.trim_matches(['[', ']']).into(), port, pinned })
            }
            _ => Err(invalid(format!(
                "'{}' is none of relay://HOST:PORT/FINGERPRINT, nats://BROKER/NODE and node:NODE",
                v1::excerpt(address)
            ))),
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Node { broker: None, name } => write!(f, "node:{name}"),
            Self::Node { broker: Some(broker), name } => write!(f, "{broker}/{name}"),
            Self::Relay { host, port, pinned } => {
                let host = if host.contains(':') { &format!("[{host}]") } else { host };
                write!(f, "relay://{host}:{port}")?;
                pinned.iter().try_for_each(|pinned| write!(f, "/{pinned}"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn addresses_are_read_as_people_write_them() {
        let pin = "ab".repeat(32);
        for (written, meant) in [
            (" Node:bench-3 ", "node:bench-3".to_owned()),
            ("NATS://broker:4222/a_1", "nats://broker:4222/a_1".into()),
            ("relay://[::1]", "relay://[::1]:9997".into()),
            (&format!("relay://lab:1/{}", ["AB"; 32].join(":")), format!("relay://lab:1/{pin}")),
        ] {
            assert_eq!(Route::parse(written).unwrap().to_string(), meant);
        }
        for (written, complaint) in [
            ("node:a.>", "no node's name"),
            ("nats://broker", "names no node"),
            ("nats://ann:secret@broker/a", "holds no user"),
            ("relay://lab:x/", "'x' is not a port"),
            ("relay://lab/abcd", "64 hex digits"),
            ("http://lab", "is none of"),
        ] {
            let error = Route::parse(written).unwrap_err().message;
            assert!(error.contains(complaint) && !error.contains("secret"), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_is_read_is_written_back_the_same(text in "(relay://|nats://|node:)[a-c0-9é:/\\[\\]]{0,12}") {
            if let Ok(route) = Route::parse(&text) {
                prop_assert_eq!(Route::parse(&route.to_string()), Ok(route));
            }
        }
    }
}
