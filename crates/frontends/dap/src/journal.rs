//! The adapter's log file.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hsx_support::files::folder_of;
use hsx_support::home::state_file;
use hsx_support::text::printable_json;
use serde_json::Value;

/// It has the responses that failed, or with tracing every message.
#[derive(Default)]
pub struct Journal {
    file: Option<(File, PathBuf)>,
    is_tracing: bool,
}

impl Journal {
    pub fn open(&mut self, path: &Path) -> Result<(), String> {
        let open = || -> io::Result<File> {
            std::fs::create_dir_all(folder_of(path))?;
            File::options().create(true).append(true).open(path)
        };
        let file = open()
            .map_err(|why| format!("Warning: cannot write the log {}: {why}", path.display()))?;
        self.file = Some((file, path.into()));
        Ok(())
    }

    /// Says where it goes.
    pub fn start_tracing(&mut self) -> Result<String, String> {
        self.is_tracing = true;
        if self.file.is_none() {
            self.open(
                &state_file("dap.log")
                    .ok_or("Warning: there is no folder for a log; set HSX_HOME")?,
            )?;
        }
        Ok(self
            .file
            .iter()
            .map(|(_, path)| format!("The protocol is logged in {}.", path.display()))
            .collect())
    }

    pub fn is_tracing(&self) -> bool {
        self.is_tracing
    }

    pub fn note(&mut self, direction: &str, message: &Value) {
        if let Some((file, _)) =
            self.file.as_mut().filter(|_| self.is_tracing || message["success"] == false)
        {
            let (time, mut message) =
                (humantime::format_rfc3339_millis(SystemTime::now()), message.clone());
            hide_secrets(&mut message);
            // A full disk must not end the debugging.
            let _ = file.write_all(
                format!("{time} {direction} {}\n", printable_json(&message.to_string())).as_bytes(),
            );
        }
    }
}

fn hide_secrets(value: &mut Value) {
    for (key, field) in value.as_object_mut().into_iter().flatten() {
        if key == "token" || key == "env" {
            *field = "(hidden)".into()
        } else {
            hide_secrets(field)
        }
    }
}
