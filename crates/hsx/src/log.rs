//! Writing the executive's log, on a thread of its own so that a slow reader holds up no client.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use hsx_server::{Level, LogSink};
use hsx_support::text::{printable, printable_json};
use hsxdbg::v1::LogEntry;

/// Further entries are left out until the reader has caught up. Their `seq` shows it.
const QUEUED_ENTRIES: usize = 4096;

#[derive(Args)]
pub struct LogFlags {
    /// The least that is logged
    #[arg(long, value_name = "LEVEL", default_value = "info", ignore_case = true)]
    log_level: LevelName,

    /// How entries are written
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    log_format: Format,

    /// Append the log to a file, instead of standard error
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, ValueEnum)]
pub enum LevelName {
    Debug,
    Info,
    #[value(alias = "warn")]
    Warning,
    #[value(alias = "critical")]
    Error,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    /// One object a line, as `dmesg` gives it
    Json,
}

fn as_text(entry: &LogEntry) -> String {
    let time = humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_secs_f64(entry.ts));
    let session =
        entry.command.as_ref().and(entry.session_number).map(|number| format!(" session={number}"));
    let arguments = entry.command_args.iter().flatten().chain(entry.details.get_key_value("error"));
    let arguments: String = arguments.map(|(key, value)| format!(" {key}={value}")).collect();
    let line = format!(
        "{time} {:<7} {}{}{arguments}",
        entry.level,
        entry.message,
        session.unwrap_or_default()
    );
    printable(&line).replace('\n', "\\n")
}

/// Ends when the last entry has been written.
pub struct LogWriter(Receiver<()>);

impl Drop for LogWriter {
    fn drop(&mut self) {
        let _ = self.0.recv_timeout(Duration::from_secs(1));
    }
}

impl LogFlags {
    pub fn start(&self) -> Result<(LogSink, LogWriter)> {
        let mut output: Box<dyn Write + Send> = match &self.log_file {
            Some(path) => Box::new(
                File::options()
                    .create(true)
                    .append(true)
                    .open(path)
                    .with_context(|| format!("cannot write {}", path.display()))?,
            ),
            None => Box::new(io::stderr()),
        };
        let ((sender, entries), (is_writing, has_ended), format) =
            (mpsc::sync_channel(QUEUED_ENTRIES), mpsc::channel(), self.log_format);
        std::thread::Builder::new().name("log".into()).spawn(move || {
            for entry in entries {
                let line = match format {
                    Format::Text => as_text(&entry),
                    Format::Json => printable_json(&serde_json::json!(entry).to_string()),
                };
                // There is nowhere left to report a failure to report.
                let _ = output.write_all((line + "\n").as_bytes());
            }
            drop(is_writing);
        })?;
        let level =
            [Level::Debug, Level::Info, Level::Warning, Level::Error][self.log_level as usize];
        Ok((
            LogSink { level, write: Box::new(move |entry| drop(sender.try_send(entry))) },
            LogWriter(has_ended),
        ))
    }
}
