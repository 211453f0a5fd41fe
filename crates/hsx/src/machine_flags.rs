//! The flags that shape the machine, for running and debugging alike.

use clap::{Args, ValueEnum};
use hsx_target::{Config, Profile};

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
