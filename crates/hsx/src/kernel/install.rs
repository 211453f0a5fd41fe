//! `hsx kernel install`: the kernelspecs, by which Jupyter finds the kernels.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use clap::Args;
use hsx_support::files;
use serde_json::json;

use super::{Executive, PythonNotebook, ThreadOutput};
use crate::terminal;

/// Prints the packages that are missing.
const SURVEY: &str = "import sys, importlib.util as it
if sys.version_info < (3, 9): sys.exit('hsx needs Python 3.9 or later')
print(*(name.lower() for name in ('IPython', 'comm', 'debugpy') if not it.find_spec(name)))";

#[derive(Args)]
pub struct Install {
    /// Write them under DIR/share/jupyter, as for an environment, and not for this user
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,

    #[command(flatten)]
    notebook: PythonNotebook,

    #[command(flatten)]
    executive: Executive,
}

/// As jupyter_core has it.
fn data_folder() -> Result<PathBuf> {
    let named = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let usual = || match named("XDG_DATA_HOME") {
        _ if cfg!(target_os = "macos") => Some(env::home_dir()?.join("Library/Jupyter")),
        Some(data) => Some(data.join("jupyter")),
        None => Some(env::home_dir()?.join(".local/share/jupyter")),
    };
    named("JUPYTER_DATA_DIR").or_else(usual).context("there is no home folder; give --prefix")
}

fn text_of(path: &Path) -> Result<String> {
    path.to_str()
        .map(str::to_owned)
        .with_context(|| format!("{} is not UTF-8, as a kernelspec has to be", path.display()))
}

/// Gives the command that installs what it lacks, if anything.
fn survey(python: &Path) -> Result<Option<String>> {
    let output = Command::new(python)
        .args(["-c", SURVEY])
        .output()
        .with_context(|| format!("cannot start {}", python.display()))?;
    if !output.status.success() {
        bail!(
            "{} will not do: {}",
            python.display(),
            String::from_utf8_lossy(&output.stderr).trim()
        );
    }
    let (missing, quoted) = (
        String::from_utf8_lossy(&output.stdout),
        shlex::try_quote(&text_of(python)?)?.into_owned(),
    );
    Ok(Some(missing.trim())
        .filter(|it| !it.is_empty())
        .map(|it| format!("{quoted} -m pip install {it}")))
}

impl Install {
    fn python_flags(&self) -> Result<Vec<String>> {
        let PythonNotebook { flags, thread_output } = &self.notebook;
        let mut words = Vec::new();
        match hsx_python::find_interpreter(flags.python.as_deref()) {
            Ok(python) => {
                if let Some(command) = survey(&python)? {
                    terminal::warning(format!("hsx-python needs more packages; run: {command}"));
                }
                words.extend(["--python".into(), text_of(&python)?]);
            }
            // The other two need none, and this one looks again when it starts.
            Err(why) if flags.python.is_none() => terminal::warning(why),
            Err(why) => bail!(why),
        }
        words.extend(flags.library_code.then(|| "--library-code".into()));
        words.extend(
            (*thread_output == ThreadOutput::Current).then(|| "--thread-output=current".into()),
        );
        Ok(words)
    }

    pub fn execute(self) -> Result<()> {
        let data = self
            .prefix
            .as_ref()
            .map_or_else(data_folder, |prefix| Ok(prefix.join("share/jupyter")))?;
        let hsx = text_of(&env::current_exe().context("cannot find hsx itself")?)?;
        let Executive { host, port } = &self.executive;
        let address = host
            .iter()
            .map(|host| format!("--host={host}"))
            .chain(port.map(|port| format!("--port={port}")));
        for (kind, title, language, flags) in [
            ("python", "Python (hsx)", "python", self.python_flags()?),
            ("lua", "Lua (hsx)", "lua", Vec::new()),
            ("machine", "HSX", "mvasm", address.collect()),
        ] {
            let start = [&*hsx, "kernel", kind].into_iter().chain(flags.iter().map(String::as_str));
            let spec = json!({
                "argv": Vec::from_iter(start.chain(["-f", "{connection_file}"])),
                "display_name": title,
                "language": language,
                "interrupt_mode": "signal",
                "kernel_protocol_version": hsx_jupyter::PROTOCOL_VERSION,
                "metadata": {"debugger": true},
            });
            let folder = data.join("kernels").join(format!("hsx-{kind}"));
            std::fs::create_dir_all(&folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
            files::write_together(&[(
                &folder.join("kernel.json"),
                format!("{spec:#}\n").as_bytes(),
            )])?;
            terminal::print(&format!("Installed hsx-{kind} in {}\n", folder.display()))?;
        }
        Ok(())
    }
}
