//! What a `launch` or an `attach` asks for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use hsx_debuggee::{Launch, Origin, Symbols, interpreter_in};
use hsxdbg::{Options, Pid, Result};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::message::invalid;

/// From the command line. A configuration's own keys go first.
#[derive(Default)]
pub struct Defaults {
    pub pid: Option<Pid>,
    pub host: Option<String>,
    pub port: Option<u16>,
    pub workspace: Option<PathBuf>,
    pub log_file: Option<PathBuf>,
    pub logs_protocol: bool,
    /// The Python tools' extension listens for `telemetry` events, which other clients complain of.
    pub sends_telemetry: bool,
}

/// Editors add keys of their own, so unknown ones are no error.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Configuration {
    #[serde(deserialize_with = "one_or_many")]
    program: Vec<PathBuf>,
    #[serde(deserialize_with = "one_or_many")]
    programs: Vec<PathBuf>,
    args: Option<Vec<String>>,
    cwd: Option<PathBuf>,
    env: Option<BTreeMap<String, Value>>,
    #[serde(alias = "sym_path")]
    sym_path: Option<PathBuf>,
    #[serde(deserialize_with = "one_or_many")]
    source_dirs: Vec<PathBuf>,
    lua: bool,
    python: Option<PathBuf>,
    just_my_code: Option<bool>,
    standalone: bool,
    libm: bool,
    record: Option<bool>,
    rewind_memory: Option<Number<u32>>,

    #[serde(deserialize_with = "one_or_many")]
    pid: Vec<Number<Pid>>,
    host: Option<String>,
    port: Option<Number<u16>>,
    token: Option<String>,
    token_file: Option<PathBuf>,
    #[serde(alias = "observer_mode")]
    observer_mode: bool,
    #[serde(alias = "keepalive_interval")]
    keepalive_interval: Option<Number<f64>>,
    #[serde(alias = "heartbeatSeconds", alias = "heartbeatInterval")]
    session_heartbeat: Option<Number<f64>>,

    workspace_folder: Value,
    workspace_root: Value,
    workspace: Value,
    log_level: Option<String>,
    trace: Value,
    pub stop_on_entry: Option<bool>,
    pub stop_on_exit: Option<bool>,
    pub no_debug: bool,
    pub watch: bool,
}

/// It may be in quotes, as that is all that a `${command:...}` can give.
#[derive(Clone, Copy)]
pub struct Number<T>(pub T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Number<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let unquoted = value.as_str().and_then(|text| serde_json::from_str(text).ok());
        T::deserialize(unquoted.unwrap_or(value)).map(Self).map_err(Error::custom)
    }
}

fn one_or_many<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> std::result::Result<Vec<T>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(Vec::new()),
        Value::String(text) if text.is_empty() => Ok(Vec::new()),
        many @ Value::Array(_) => Vec::deserialize(many),
        one => T::deserialize(one).map(|one| vec![one]),
    }
    .map_err(Error::custom)
}

impl Configuration {
    pub fn logs_protocol(&self) -> bool {
        self.trace == true
            || self.log_level.as_ref().is_some_and(|level| level.eq_ignore_ascii_case("debug"))
    }

    /// Where relative paths start.
    pub fn folder(&self, defaults: &Defaults) -> Option<PathBuf> {
        let named = [&self.workspace_folder, &self.workspace_root, &self.workspace]
            .into_iter()
            .find_map(Value::as_str);
        let workspace = named.map(PathBuf::from).or(defaults.workspace.clone());
        let cwd = self.cwd.as_ref().filter(|cwd| !cwd.as_os_str().is_empty());
        cwd.map(|cwd| workspace.clone().unwrap_or_default().join(cwd)).or(workspace)
    }

    /// Where the user's sources may be.
    pub fn source_roots(&self, defaults: &Defaults) -> impl Iterator<Item = PathBuf> {
        let folder = self.folder(defaults);
        let named = Vec::from_iter(
            self.source_dirs.iter().map(|it| folder.clone().unwrap_or_default().join(it)),
        );
        named.into_iter().chain(folder)
    }

    pub fn programs(&self, defaults: &Defaults) -> Vec<PathBuf> {
        let folder = self.folder(defaults).unwrap_or_default();
        self.program.iter().chain(&self.programs).map(|program| folder.join(program)).collect()
    }

    /// A `launch` with a pid attaches, as the Python tools' configurations expect.
    pub fn origin(&self, is_attach: bool, defaults: &Defaults) -> Result<Origin> {
        let (folder, programs) = (self.folder(defaults), self.programs(defaults));
        let resolve = |path: &PathBuf| folder.clone().unwrap_or_default().join(path);
        let symbol_file =
            self.sym_path.as_ref().filter(|path| !path.as_os_str().is_empty()).map(resolve);
        let mut pids = Vec::from_iter(self.pid.iter().map(|Number(pid)| *pid));
        if is_attach || !pids.is_empty() || programs.is_empty() && defaults.pid.is_some() {
            pids.extend(defaults.pid.filter(|_| pids.is_empty()));
            let symbols =
                symbol_file.map(Symbols::File).or(programs.into_iter().next().map(Symbols::Beside));
            return Ok(Origin::Attached {
                options: self.options(defaults)?,
                pids,
                symbols: symbols.unwrap_or_default(),
            });
        }
        if programs.is_empty() {
            return Err(invalid(
                "the configuration needs a \"program\" to launch, or a \"pid\" to attach to",
            ));
        }
        if self.host.is_some() || self.port.is_some() {
            let symbols = symbol_file.map(Symbols::File).unwrap_or_default();
            return Ok(Origin::Loaded { options: self.options(defaults)?, programs, symbols });
        }
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let variable = |(name, value): (&String, &Value)| {
            (name.clone(), (!value.is_null()).then(|| text(value)))
        };
        Ok(Origin::Launched(Launch {
            programs,
            arguments: self.args.clone().unwrap_or_default(),
            environment: self.env.iter().flatten().map(variable).collect(),
            symbols: symbol_file,
            source_roots: self.source_roots(defaults).collect(),
            is_lua: self.lua,
            python: self
                .python
                .clone()
                .filter(|path| !path.as_os_str().is_empty())
                .map(|path| interpreter_in(&folder.clone().unwrap_or_default(), path)),
            enters_libraries: self.just_my_code == Some(false),
            is_standalone: self.standalone,
            has_libm: self.libm,
            is_recorded: self.record == Some(true),
            history_bytes: match self.record {
                Some(false) => Some(0),
                _ => self
                    .rewind_memory
                    .map(|Number(megabytes)| (megabytes as usize).saturating_mul(1_000_000)),
            },
            folder,
        }))
    }

    fn options(&self, defaults: &Defaults) -> Result<Options> {
        let (host, port) = (
            self.host.as_ref().or(defaults.host.as_ref()),
            self.port.map(|Number(port)| port).or(defaults.port),
        );
        let mut options = Options::default()
            .at(host.map(String::as_str), port)
            .name("hsx dap")
            .observer(self.observer_mode);
        let seconds = |key: &str, Number(seconds)| {
            Duration::try_from_secs_f64(seconds)
                .map_err(|_| invalid(format!("{key}: {seconds} is not a number of seconds")))
        };
        if let Some(period) = self.keepalive_interval {
            // A session has to outlast the longest interval.
            let period = seconds("keepaliveInterval", period)?;
            let heartbeat = period.saturating_mul(3).max(Duration::from_secs(30));
            options = if period.is_zero() {
                options
            } else {
                options.keepalive(Some(period)).heartbeat(heartbeat)
            };
        }
        if let Some(heartbeat) = self.session_heartbeat {
            options = options.heartbeat(seconds("sessionHeartbeat", heartbeat)?);
        }
        let file = self
            .token_file
            .as_ref()
            .map(|file| self.folder(defaults).unwrap_or_default().join(file));
        let read = file.map(|file| hsx_support::token::read(&file)).transpose().map_err(invalid)?;
        Ok(self
            .token
            .clone()
            .filter(|token| !token.is_empty())
            .or(read)
            .into_iter()
            .fold(options, Options::token))
    }
}
