//! `hsx tui` and `hsx monitor`: the full screen, on a debugger's session or an observer's.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use hsx_cli::Session;
use hsx_tui::{Options, Stopper, require_terminal};

use crate::connection_flags::ConnectionFlags;
use crate::session_flags::{SessionFlags, Wishes};
use crate::signals;

#[derive(Args)]
struct ScreenFlags {
    /// Layouts, keys and colours [default: .hsxdbg/tui.toml, or else tui.toml in HSX_HOME or the user's configuration folder]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The layout to start with
    #[arg(long, value_name = "NAME")]
    layout: Option<String>,
}

#[derive(Args)]
pub struct Tui {
    /// Attach to this task of the executive
    #[arg(long, value_name = "PID", conflicts_with = "programs")]
    pid: Option<u32>,

    /// Run a command at the start, after any scripts; may be repeated
    #[arg(short, long = "command", alias = "cmd", value_name = "LINE", allow_hyphen_values = true)]
    commands: Vec<String>,

    /// Run the commands in a file at the start; may be repeated
    #[arg(short = 'x', long = "execute", alias = "script", value_name = "FILE")]
    scripts: Vec<PathBuf>,

    #[command(flatten)]
    screen: ScreenFlags,

    #[command(flatten)]
    session: SessionFlags,
}

#[derive(Args)]
// It always is one.
#[command(mut_arg("observer", |flag| flag.hide(true)))]
pub struct Monitor {
    #[command(flatten)]
    screen: ScreenFlags,

    #[command(flatten)]
    connection: ConnectionFlags,
}

/// The screen tells of a lost connection and tries again by itself, so the client gives up at once.
fn for_a_screen(options: hsxdbg::Options) -> hsxdbg::Options {
    const BRIEF: Duration = Duration::from_millis(50);
    options.on_state(|_| {}).reconnect(1, BRIEF, BRIEF)
}

impl ScreenFlags {
    fn show(self, session: Session, options: Options) -> Result<u8> {
        let stopper = Stopper::default();
        let signalled = stopper.clone();
        signals::stop_with(move || signalled.stop(), true)?;
        Ok(hsx_tui::run(
            session,
            Options { config: self.config, layout: self.layout, ..options },
            &stopper,
        )?)
    }
}

impl Tui {
    pub fn execute(self) -> Result<u8> {
        require_terminal("hsx tui", "'hsx dbg' also works without one")?;
        let mut warnings = Vec::new();
        let (remembers, warn) =
            (!self.session.store.no_store, &mut |warning| warnings.push(warning));
        let session =
            self.session.open(Wishes { remembers, adjust_connection: for_a_screen, warn })?;
        let options = Options {
            pid: self.pid,
            scripts: self.scripts,
            commands: self.commands,
            history: self.session.history_file(),
            history_limit: self.session.history_limit,
            warnings,
            ..Options::default()
        };
        self.screen.show(session, options)
    }
}

impl Monitor {
    pub fn execute(self) -> Result<u8> {
        require_terminal("hsx monitor", "'hsx shell ps' also works without one")?;
        let options = for_a_screen(self.connection.options("hsx monitor")?).observer(true);
        self.screen.show(
            Session::connecting(options, None, false),
            Options { is_monitor: true, ..Options::default() },
        )
    }
}
