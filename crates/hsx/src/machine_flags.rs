//! The flags that shape the machine, for running and debugging alike.

use clap::{Args, ValueEnum};
use hsx_target::{Config, Profile, USUAL_HISTORY_BYTES};

const MEGABYTE: usize = 1_000_000;

#[derive(Args)]
pub struct MachineFlags {
    /// Provide the sin, cos and exp services
    #[arg(long)]
    libm: bool,

    /// The limits on mailboxes, handles and taps
    #[arg(
        long,
        value_name = "PROFILE",
        env = "HSX_MAILBOX_PROFILE",
        default_value = "desktop",
        ignore_case = true
    )]
    mailbox_profile: ProfileName,
}

#[derive(Clone, Copy, ValueEnum)]
enum ProfileName {
    Desktop,
    Embedded,
}

impl MachineFlags {
    pub fn config(&self, standalone: bool) -> Config {
        let mailbox_profile = match self.mailbox_profile {
            ProfileName::Desktop => Profile::DESKTOP,
            ProfileName::Embedded => Profile::EMBEDDED,
        };
        Config { standalone, libm: self.libm, mailbox_profile }
    }
}

#[derive(Args)]
pub struct HistoryFlags {
    /// The memory that history may take, for going back; 0 keeps none [default: 64, or 256 for a recorded script]
    #[arg(long, value_name = "MB", env = "HSX_REWIND_MEMORY")]
    rewind_memory: Option<u32>,
}

impl HistoryFlags {
    pub fn chosen_bytes(&self) -> Option<usize> {
        self.rewind_memory.map(|megabytes| (megabytes as usize).saturating_mul(MEGABYTE))
    }

    /// For HSX.
    pub fn bytes(&self) -> usize {
        self.chosen_bytes().unwrap_or(USUAL_HISTORY_BYTES)
    }
}
