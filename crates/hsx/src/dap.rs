//! `hsx dap`: joins the debug adapter to the targets.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use hsx_dap::{Defaults, Stream};

use crate::log::LevelName;
use crate::{launcher, signals};

/// For an adapter that is stuck writing to a client which no longer reads.
const FOR_ENDING: Duration = Duration::from_secs(5);

#[derive(Args)]
#[command(args_override_self = true)]
pub struct Dap {
    /// The task to attach to, if the configuration names neither a pid nor a program
    #[arg(long, value_name = "PID")]
    pid: Option<hsxdbg::Pid>,

    /// The executive's host, if the configuration names none
    #[arg(long, value_name = "HOST")]
    host: Option<String>,

    /// The executive's port, if the configuration names none
    #[arg(long, value_name = "PORT")]
    port: Option<u16>,

    /// Append the requests that fail to a file
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,

    /// With debug, log every message
    #[arg(long, value_name = "LEVEL", default_value = "info", ignore_case = true)]
    log_level: LevelName,

    /// Given by the Python tools' extension, which then gets the telemetry events that it shows
    #[arg(long, value_name = "VERSION")]
    adapter_version: Option<String>,
}

/// Existing configurations pass the adapter flags that only the Python one has.
pub fn drop_unknown_flags(mut words: Vec<OsString>) -> Vec<OsString> {
    if words.get(1).is_some_and(|command| command == "dap") {
        let (command, mut is_value) = (Dap::augment_args(clap::Command::new("dap")), false);
        let is_known = |flag: &str| {
            command
                .get_arguments()
                .any(|known| flag.strip_prefix("--") == known.get_long() && flag.starts_with("--"))
        };
        let kept = words.split_off(2).into_iter().filter(|word| {
            let text = word.to_string_lossy();
            let was_value = std::mem::replace(&mut is_value, is_known(&text));
            was_value
                || is_known(text.split('=').next().unwrap_or_default())
                || text == "--help"
                || text == "-h"
        });
        words.extend(kept);
    }
    words
}

impl Dap {
    pub fn execute(self) -> Result<u8> {
        let defaults = Defaults {
            pid: self.pid,
            host: self.host,
            port: self.port,
            workspace: std::env::var_os("HSX_WORKSPACE_ROOT").map(PathBuf::from),
            log_file: self.log_file,
            logs_protocol: self.log_level == LevelName::Debug,
            sends_telemetry: self.adapter_version.is_some(),
        };
        let stream = Stream::new(launcher::launcher(), defaults);
        let hangup = stream.hangup();
        let stop = move || {
            hangup.now();
            std::thread::sleep(FOR_ENDING);
            std::process::exit(1);
        };
        signals::stop_with(stop, true)?;
        stream.serve(std::io::stdin(), std::io::stdout().lock())?;
        Ok(0)
    }
}
