//! The file's shape, and its defaults.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use hsx_support::home;
use hsxdbg::wire::{DEFAULT_PORT, DEFAULT_VM_PORT};
use serde::{Deserialize, Serialize};

use super::values::{CommandLine, Level, Policy, Port, Size, Span};

/// Of the file's format.
pub const VERSION: i64 = 1;

/// Declares tables, each key beside its default.
macro_rules! tables {
    ($($name:ident { $($key:ident: $type:ty = $default:expr,)* })*) => {$(
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a table")]
        pub struct $name { $(pub $key: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    )*};
}

const fn seconds(seconds: u64) -> Span {
    Span(Duration::from_secs(seconds))
}

fn name_of_this_machine() -> String {
    let name = home::host_name();
    let label = name.split('.').next().filter(|label| !label.is_empty()).unwrap_or("node");
    label.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect()
}

tables! {
    Config {
        version: i64 = VERSION,
        name: String = name_of_this_machine(),
        host: String = "127.0.0.1".into(),
        vm: Vm = Vm::default(),
        exec: Exec = Exec::default(),
        paths: Paths = Paths::default(),
        logging: Logging = Logging::default(),
        health: Health = Health::default(),
        restart: Restart = Restart::default(),
        timeouts: Timeouts = Timeouts::default(),
        nats: Option<Nats> = None,
    }
    Vm {
        port: Port = Port(DEFAULT_VM_PORT),
        programs: Vec<PathBuf> = Vec::new(),
        clock: bool = false,
        arguments: Vec<String> = Vec::new(),
        command: Option<Vec<String>> = None,
    }
    Exec {
        port: Port = Port(DEFAULT_PORT),
        arguments: Vec<String> = Vec::new(),
        command: Option<Vec<String>> = None,
    }
    Paths {
        working_folder: PathBuf = PathBuf::new(),
        store: Option<PathBuf> = None,
        sources: Vec<PathBuf> = Vec::new(),
    }
    Logging {
        folder: PathBuf = PathBuf::new(),
        level: Level = Level::Info,
        max_size: Size = Size(10_000_000),
        keep: u16 = 5,
    }
    Health {
        interval: Span = seconds(2),
        timeout: Span = seconds(2),
        failures: NonZeroU32 = NonZeroU32::new(3).expect("it is not 0"),
        alert: Option<CommandLine> = None,
    }
    Restart {
        policy: Policy = Policy::OnFailure,
        first_delay: Span = Span(Duration::from_millis(100)),
        longest_delay: Span = seconds(30),
        limit: u32 = 5,
        reset_after: Span = seconds(10),
    }
    Timeouts {
        start: Span = seconds(5),
        stop: Span = seconds(5),
    }
    Nats {
        url: String = String::new(),
        credentials: Option<PathBuf> = None,
        nkey_file: Option<PathBuf> = None,
        user: Option<String> = None,
        password_file: Option<PathBuf> = None,
        token_file: Option<PathBuf> = None,
        ca: Option<PathBuf> = None,
        certificate: Option<PathBuf> = None,
        key: Option<PathBuf> = None,
        insecure: bool = false,
    }
}
