//! The configuration in effect: the defaults, under the file, under the flags.

mod file;
mod values;

use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::RangedI64ValueParser;
use hsx_support::{files, home, settings, token};
use hsxdbg::{Broker, Result};

use crate::invalid;
use crate::status::Component;
pub use file::{Config, Logging};
use file::{Nats, VERSION};
use values::Port;
pub use values::{CommandLine, Level, Policy};

pub const EXAMPLE: &str = include_str!("example.toml");
pub const FILE_NAME: &str = "manager.toml";

#[derive(Args, Clone, Default)]
pub struct Flags {
    /// The configuration [default: manager.toml in HSX_HOME or the user's configuration folder]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,

    /// The executive's port, which also tells one supervisor from another [default: 9998]
    #[arg(long, global = true, value_name = "PORT", value_parser = port())]
    pub(crate) exec_port: Option<u16>,

    /// The VM's port [default: 9999]
    #[arg(long, global = true, value_name = "PORT", value_parser = port())]
    vm_port: Option<u16>,

    /// The loopback address of both [default: 127.0.0.1]
    #[arg(long, global = true, value_name = "HOST")]
    host: Option<String>,

    /// The folder for the logs
    #[arg(long, global = true, value_name = "DIR")]
    log_dir: Option<PathBuf>,

    /// The least that is logged: debug, info, warning or error
    #[arg(long, global = true, value_name = "LEVEL", value_parser = |word: &str| Level::try_from(word.to_owned()))]
    log_level: Option<Level>,

    /// What a cluster calls this machine [default: its host name]
    #[arg(long, global = true, value_name = "NAME")]
    name: Option<String>,

    /// A NATS server to register at
    #[arg(long, global = true, value_name = "URL")]
    nats: Option<String>,
}

fn port() -> RangedI64ValueParser<u16> {
    RangedI64ValueParser::new().range(1..=65535)
}

/// The dotted path of the key that is wrong, and why.
type Mistake = (String, String);

fn ensure(holds: bool, key: &str, why: impl ToString) -> std::result::Result<(), Mistake> {
    if holds { Ok(()) } else { Err((key.into(), why.to_string())) }
}

impl Flags {
    /// The one that is named, or else the user's if there is one.
    pub(crate) fn file(&self) -> Option<PathBuf> {
        let path = self
            .config
            .clone()
            .or_else(|| home::config_file(FILE_NAME).filter(|it| it.exists()))?;
        Some(path.canonicalize().or_else(|_| std::path::absolute(&path)).unwrap_or(path))
    }

    /// Each that is given: the key that it overrides, its spelling and its value.
    fn given(&self) -> impl Iterator<Item = (&'static str, &'static str, OsString)> {
        let number = |port: Option<u16>| port.map(|port| port.to_string().into());
        let flags = [
            ("", "--config", self.config.clone().map(OsString::from)),
            ("exec.port", "--exec-port", number(self.exec_port)),
            ("vm.port", "--vm-port", number(self.vm_port)),
            ("host", "--host", self.host.clone().map(OsString::from)),
            ("logging.folder", "--log-dir", self.log_dir.clone().map(OsString::from)),
            (
                "logging.level",
                "--log-level",
                self.log_level.map(|level| <&str>::from(level).into()),
            ),
            ("name", "--name", self.name.clone().map(OsString::from)),
            ("nats.url", "--nats", self.nats.clone().map(OsString::from)),
        ];
        flags.into_iter().filter_map(|(key, flag, value)| Some((key, flag, value?)))
    }

    /// For a supervisor.
    pub(crate) fn words(&self) -> impl Iterator<Item = OsString> {
        self.given().map(|(_, flag, value)| OsString::from_iter([flag.into(), "=".into(), value]))
    }

    /// Those that change a setting, for comparing.
    pub(crate) fn overrides(&self) -> impl Iterator<Item = String> {
        self.given()
            .filter(|(key, ..)| !key.is_empty())
            .map(|(key, _, value)| format!("{key}={}", value.display()))
    }

    /// With `checks_files`, all that it names has to be there.
    pub(crate) fn load(&self, checks_files: bool) -> Result<Config> {
        let path = self.file();
        let text = path.as_deref().map(files::read_text).transpose().map_err(invalid)?;
        self.apply(path.as_deref(), &text.unwrap_or_default(), checks_files)
    }

    fn apply(&self, path: Option<&Path>, text: &str, checks_files: bool) -> Result<Config> {
        let in_file =
            |why: String| invalid(format!("{}:{why}", path.unwrap_or("".as_ref()).display()));
        let (mut config, places): (Config, _) = settings::parse(text, VERSION).map_err(in_file)?;
        let here = std::env::current_dir().unwrap_or_default();
        config.settle_paths(path.map_or(&*here, files::folder_of));

        config.exec.port = self.exec_port.map_or(config.exec.port, Port);
        config.vm.port = self.vm_port.map_or(config.vm.port, Port);
        config.host = self.host.clone().unwrap_or(config.host);
        config.name = self.name.clone().unwrap_or(config.name);
        config.logging.level = self.log_level.unwrap_or(config.logging.level);
        if let Some(url) = &self.nats {
            config.nats.get_or_insert_default().url.clone_from(url);
        }
        if let Some(folder) = &self.log_dir {
            config.logging.folder = here.join(folder);
        } else if config.logging.folder.as_os_str().is_empty() {
            let usual = home::state_file(&format!("logs/{}", config.exec.port.0));
            config.logging.folder = here.join(usual.unwrap_or("logs".into()));
        }

        let checked =
            config.check().and_then(|()| if checks_files { config.check_files() } else { Ok(()) });
        checked.map(|()| config).map_err(|(key, why)| {
            match self.given().find(|(overridden, ..)| *overridden == key) {
                Some((_, flag, _)) => invalid(format!("{flag}: {why}")),
                None if path.is_some() => in_file(places.blame(&key, &why)),
                None => invalid(why),
            }
        })
    }
}

impl Config {
    fn settle_paths(&mut self, folder: &Path) {
        let Self { vm, paths, logging, nats, .. } = self;
        let of_nats = nats.iter_mut().flat_map(|it| {
            let Nats {
                credentials,
                nkey_file,
                password_file,
                token_file,
                ca,
                certificate,
                key,
                ..
            } = it;
            [credentials, nkey_file, password_file, token_file, ca, certificate, key]
                .into_iter()
                .flatten()
        });
        let log_folder = Some(&mut logging.folder).filter(|folder| !folder.as_os_str().is_empty());
        let all = vm.programs.iter_mut().chain(&mut paths.sources).chain(&mut paths.store);
        for path in all.chain([&mut paths.working_folder]).chain(log_folder).chain(of_nats) {
            let whole = match (path.strip_prefix("~"), std::env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => files::locate(folder, &path.to_string_lossy()).unwrap_or(folder.join(&path)),
            };
            *path = whole.components().collect();
        }
    }

    fn check(&self) -> std::result::Result<(), Mistake> {
        let Self { vm, exec, restart, .. } = self;
        hsx_routes::check_node_name(&self.name).or_else(|why| ensure(false, "name", why))?;
        let why =
            format!("'{}' is not a loopback address; 'hsx relay' serves other machines", self.host);
        ensure(self.ip().is_some_and(|ip| ip.is_loopback()), "host", why)?;
        let key = if exec.port == file::Exec::default().port { "vm.port" } else { "exec.port" };
        let why = format!("the VM and the executive cannot both have port {}", vm.port.0);
        ensure(vm.port != exec.port, key, why)?;
        let why = "first_delay is longer than longest_delay";
        ensure(restart.first_delay.0 <= restart.longest_delay.0, "restart.first_delay", why)?;
        let alert = match &self.health.alert {
            Some(CommandLine::Words(words)) => Some(words),
            _ => None,
        };
        let commands =
            [("vm.command", vm.command.as_ref()), ("exec.command", exec.command.as_ref())];
        for (key, words) in commands.into_iter().chain([("health.alert", alert)]) {
            ensure(words.is_none_or(|words| !words.is_empty()), key, "the list needs a program")?;
        }
        let Some(Nats { url, .. }) = &self.nats else { return Ok(()) };
        ensure(!url.is_empty(), "nats", "[nats] needs a url")?;
        let why =
            "a url holds no password or token, as it is shown; use password_file or token_file";
        ensure(!url.contains('@'), "nats.url", why)
    }

    fn check_files(&self) -> std::result::Result<(), Mistake> {
        let missing = |kind: &str, path: &Path| format!("there is no {kind} {}", path.display());
        for (index, path) in self.vm.programs.iter().enumerate() {
            ensure(path.is_file(), &format!("vm.programs.{index}"), missing("file", path))?;
        }
        let folder = &self.paths.working_folder;
        ensure(folder.is_dir(), "paths.working_folder", missing("folder", folder))?;
        let Some(nats) = &self.nats else { return Ok(()) };
        for (key, path) in [
            ("credentials", &nats.credentials),
            ("nkey_file", &nats.nkey_file),
            ("password_file", &nats.password_file),
            ("token_file", &nats.token_file),
            ("ca", &nats.ca),
            ("certificate", &nats.certificate),
            ("key", &nats.key),
        ] {
            let Some(path) = path else { continue };
            ensure(path.is_file(), &format!("nats.{key}"), missing("file", path))?;
        }
        nats.broker()
            .and_then(|broker| broker.check())
            .or_else(|why| ensure(false, "nats.url", why))
    }

    fn ip(&self) -> Option<IpAddr> {
        let is_named = self.host.eq_ignore_ascii_case("localhost");
        if is_named { Some(Ipv4Addr::LOCALHOST.into()) } else { self.host.parse().ok() }
    }

    /// The shell has none.
    pub fn address_of(&self, component: Component) -> Option<SocketAddr> {
        match component {
            Component::Vm => Some((self.ip()?, self.vm.port.0).into()),
            Component::Exec => Some(self.executive()),
            Component::Shell => None,
        }
    }

    pub fn executive(&self) -> SocketAddr {
        (self.ip().expect("the host has been checked"), self.exec.port.0).into()
    }

    pub fn to_toml(&self) -> Result<String> {
        toml_edit::ser::to_string_pretty(self).map_err(invalid)
    }
}

impl Nats {
    /// What the file does not say comes from the environment.
    pub fn broker(&self) -> Result<Broker> {
        let secret =
            |path: &Option<PathBuf>| path.as_deref().map(token::read).transpose().map_err(invalid);
        let mut broker = Broker::from_environment();
        broker.url.clone_from(&self.url);
        broker.credentials = self.credentials.clone().or(broker.credentials);
        broker.nkey = self.nkey_file.clone().or(broker.nkey);
        broker.user = self.user.clone().or(broker.user);
        broker.password = secret(&self.password_file)?.or(broker.password);
        broker.token = secret(&self.token_file)?.or(broker.token);
        broker.ca = self.ca.clone().or(broker.ca);
        broker.certificate = self.certificate.clone().or(broker.certificate);
        broker.key = self.key.clone().or(broker.key);
        broker.insecure |= self.insecure;
        Ok(broker)
    }
}

#[cfg(test)]
mod tests;
