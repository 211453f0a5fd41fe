//! How a bench stands. It travels between versions, so reading is lenient.

use std::collections::BTreeMap;
use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::config::Config;

/// In the order in which they start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Component {
    Vm,
    Exec,
    Shell,
}

impl Component {
    pub const ALL: [Self; 3] = [Self::Vm, Self::Exec, Self::Shell];

    pub fn name(self) -> &'static str {
        ["vm", "exec", "shell"][self as usize]
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Stopped,
    Starting,
    Running,
    Stopping,
    /// By itself, and the policy leaves it so.
    Exited,
    /// It waits for its next attempt.
    Restarting,
    GivenUp,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ComponentStatus {
    pub state: State,
    pub pid: Option<u32>,
    pub port: Option<u16>,
    /// By its last check, while it runs.
    pub healthy: Option<bool>,
    pub uptime_s: Option<f64>,
    /// In Unix seconds.
    pub started_at: Option<f64>,
    /// Automatic ones, since somebody last started it.
    pub restarts: u32,
    /// Of its last process.
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    /// What was last wrong with it, unless that is over.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Registration {
    pub url: String,
    pub registered: bool,
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub node: String,
    pub version: String,
    /// `healthy`, `stopped`, `starting`, `unhealthy` or `given_up`, for the VM and the executive together.
    pub health: String,
    pub supervisor_pid: Option<u32>,
    pub components: BTreeMap<Component, ComponentStatus>,
    pub nats: Option<Registration>,
    pub log_folder: String,
}

impl Status {
    /// With nothing running.
    pub fn at_rest(config: &Config) -> Self {
        let stopped = |component| {
            let port = config.address_of(component).map(|address| address.port());
            (component, ComponentStatus { port, ..Default::default() })
        };
        Self {
            node: config.name.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            health: "stopped".into(),
            supervisor_pid: None,
            components: Component::ALL.map(stopped).into(),
            nats: config
                .nats
                .as_ref()
                .map(|nats| Registration { url: nats.url.clone(), ..Default::default() }),
            log_folder: config.logging.folder.to_string_lossy().into(),
        }
    }

    /// With what follows from the rest.
    pub fn summed_up(mut self) -> Self {
        for it in self.components.values_mut() {
            it.uptime_s = it.started_at.map(|start| (hsxdbg::unix_time() - start).max(0.0));
        }
        let servers = || self.components.range(..=Component::Exec).map(|(_, it)| it);
        self.health = match () {
            () if servers().all(|it| it.healthy == Some(true)) => "healthy",
            () if servers().all(|it| it.state == State::Stopped) => "stopped",
            () if servers().any(|it| it.state == State::GivenUp) => "given_up",
            () if servers().any(|it| it.state == State::Starting && it.problem.is_none()) => {
                "starting"
            }
            () => "unhealthy",
        }
        .into();
        self
    }
}
