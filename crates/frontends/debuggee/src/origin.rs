//! Where a program comes from, and getting hold of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hsx_support::files;
use hsxdbg::{Client, ErrorCode, Options, Pid, Result, TaskState};

/// A program to run under this debugger. Its kind follows from the first file.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub programs: Vec<PathBuf>,
    /// A script's. As on the command line, after an HSX program they are further programs.
    pub arguments: Vec<String>,
    /// Where a script runs, and where relative paths start.
    pub folder: Option<PathBuf>,
    /// For a script. A variable without a value is removed.
    pub environment: Vec<(String, Option<String>)>,
    /// The first program's.
    pub symbols: Option<PathBuf>,
    pub source_roots: Vec<PathBuf>,
    pub is_lua: bool,
    /// For Python: the interpreter if it is not the active environment's, and whether steps enter libraries.
    pub python: Option<PathBuf>,
    pub enters_libraries: bool,
    pub is_standalone: bool,
    pub has_libm: bool,
    /// Whether a Lua script keeps a history, as an HSX program does anyway.
    pub is_recorded: bool,
    /// The memory that history may take, if not the usual. With 0 none is kept.
    pub history_bytes: Option<usize>,
}

/// A bare name is sought on the `PATH`, and not in the folder.
pub fn interpreter_in(folder: &Path, named: PathBuf) -> PathBuf {
    let inside = folder.join(&named);
    if named.components().count() > 1 || inside.is_dir() { inside } else { named }
}

/// Starts an engine with a target, which a front end cannot do by itself.
pub type Launcher = Arc<dyn Fn(&Launch) -> Result<Client> + Send + Sync>;

#[derive(Clone, Debug, Default)]
pub enum Symbols {
    /// Those that the executive has.
    #[default]
    AsFound,
    File(PathBuf),
    /// Those beside this image, if the task has none.
    Beside(PathBuf),
}

#[derive(Clone)]
pub enum Origin {
    Launched(Launch),
    /// To a program in this process that runs already, and goes on afterwards.
    Joined(Client),
    /// Into an executive.
    Loaded {
        options: Options,
        programs: Vec<PathBuf>,
        symbols: Symbols,
    },
    /// Without pids, to the only task that there is.
    Attached {
        options: Options,
        pids: Vec<Pid>,
        symbols: Symbols,
    },
}

/// Its tasks are stopped, unless it only observes them.
pub(crate) struct Opened {
    pub client: Client,
    pub pids: Vec<Pid>,
    pub warning: Option<String>,
}

impl Origin {
    pub(crate) fn open(&self, launcher: &Launcher) -> Result<Opened> {
        let connect = |options: &Options| {
            let options = options.clone().only_attached_tasks();
            Client::connect(if options.is_observer() { options } else { options.lossless() })
        };
        let with_all_tasks = |client: Client| -> Result<_> {
            let leaders = client.tasks()?.into_iter().filter(|task| task.leader.is_none());
            Ok((client, leaders.map(|task| task.pid).collect(), &Symbols::AsFound))
        };
        let (client, pids, symbols) = match self {
            Self::Launched(launch) => with_all_tasks(launcher(launch)?)?,
            Self::Joined(client) => with_all_tasks(client.clone())?,
            Self::Loaded { options, programs, symbols } => {
                let client = connect(options)?;
                let pids = load_all(&client, programs)?;
                (client, pids, symbols)
            }
            Self::Attached { options, pids, symbols } => {
                let client = connect(options)?;
                let pids = choose(&client, pids)?;
                pids.iter().try_for_each(|&pid| client.remote()?.attach(pid))?;
                (client, pids, symbols)
            }
        };
        let &first = pids
            .first()
            .ok_or_else(|| ErrorCode::LoadFailed.because("there is no program to debug"))?;
        let warning = symbols
            .give_to(&client, first)
            .err()
            .map(|why| format!("the symbols were not loaded: {why}"));
        Ok(Opened { client, pids, warning })
    }
}

impl Symbols {
    fn give_to(&self, client: &Client, pid: Pid) -> Result<()> {
        let file = match self {
            Self::File(file) => Some(file.clone()),
            Self::Beside(image) if client.symbols(pid, "")?.is_empty() => {
                files::sibling(image, "sym")
            }
            _ => None,
        };
        file.map_or(Ok(()), |file| client.load_symbols(pid, &absolute(&file)))
    }
}

/// A path for an executive, which has a working folder of its own.
pub fn absolute(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    std::path::absolute(path).unwrap_or(path.into()).to_string_lossy().into()
}

/// All or none.
fn load_all(client: &Client, programs: &[PathBuf]) -> Result<Vec<Pid>> {
    let mut pids = Vec::new();
    for program in programs {
        let undo = |_: &_| pids.iter().for_each(|&pid| _ = client.terminate(pid));
        pids.push(client.load(&absolute(program)).inspect_err(undo)?.pid);
    }
    Ok(pids)
}

fn choose(client: &Client, wanted: &[Pid]) -> Result<Vec<Pid>> {
    let mut tasks = client.tasks()?;
    tasks.retain(|task| task.leader.is_none() && !matches!(task.state, TaskState::Returned { .. }));
    let absent = wanted.iter().find(|&&pid| tasks.iter().all(|task| task.pid != pid));
    let problem = match (absent, wanted, &tasks[..]) {
        (None, [], [only]) => return Ok(vec![only.pid]),
        (None, [], _) => "a pid is needed".into(),
        (None, ..) => return Ok(wanted.into()),
        (Some(pid), ..) => format!("task {pid} is not there, or has ended"),
    };
    const LISTED: usize = 20;
    let listed = tasks.iter().take(LISTED).map(|task| format!("{} ({})", task.pid, task.name));
    let listed = Vec::from_iter(listed.chain((tasks.len() > LISTED).then(|| "more".into())));
    let address = client.remote()?.options().address();
    Err(match listed.join(", ") {
        known if known.is_empty() => ErrorCode::NotFound.because(format!(
            "{address} has no task to attach to. Load one with 'hsx shell load PROGRAM'."
        )),
        known => ErrorCode::UnknownPid.because(format!("{problem}; {address} has {known}")),
    })
}
