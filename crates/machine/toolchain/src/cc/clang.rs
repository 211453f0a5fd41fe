//! Running clang and lld, and passing on what they say.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hsx_image::metadata::Metadata;
use hsx_support::files;

use super::marker::Marker;
use super::neighbours::Neighbours;
use super::{MAIN_NAMES, library, pragmas};
use crate::diagnostic::MAX_ERRORS;
use crate::{BuildError, Diagnostic};

/// The names that Debian gives them beside the plain ones.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=30;
/// LLVM counts on it for any variable.
const DATA_ALIGNMENT: u32 = 16;

const TARGET_FLAGS: &str = "--target=wasm32 -mcpu=mvp -mnontrapping-fptoint -nostdlibinc -D__HSX__ \
    -Xclang -mlong-double-64 -D_Float16=__fp16 -Xclang -fnative-half-arguments-and-returns \
    -fno-color-diagnostics -fdebug-compilation-dir=.";
/// SP moves only by words, and our pragmas are read apart.
const WARNING_FLAGS: &str =
    "-Werror=vla -Werror=alloca -Werror=implicit-function-declaration -Wno-unknown-pragmas";
/// lld only warns of a function that is called with another signature than it has.
const LINKER_FLAGS: &str = "--no-entry --allow-undefined --emit-relocs --fatal-warnings --no-color-diagnostics \
    --export=__data_end --export=__wasm_call_ctors";

pub struct Tools {
    pub clang: PathBuf,
    linker: PathBuf,
}

/// The program's and the library's.
pub struct Objects {
    scratch: tempfile::TempDir,
    paths: Vec<PathBuf>,
    /// By pragmas.
    pub declared: Metadata,
    /// The sources, and the headers of their own that they include.
    pub inputs: BTreeSet<PathBuf>,
    pub warnings: Vec<Diagnostic>,
}

fn locate(variable: &str, name: &str) -> Result<PathBuf, BuildError> {
    if let Some(given) = std::env::var_os(variable).filter(|it| !it.is_empty()) {
        return which::which(&given).map_err(|_| {
            BuildError::new(format!("{variable} names {}, which is no program", given.display()))
        });
    }
    let mut names = [name.to_owned()]
        .into_iter()
        .chain(VERSIONS.rev().map(|version| format!("{name}-{version}")));
    names.find_map(|name| which::which(name).ok()).ok_or_else(|| {
        let how = match std::env::consts::OS {
            "macos" => "brew install llvm lld",
            "windows" => "winget install LLVM.LLVM",
            _ => "sudo apt-get install clang lld",
        };
        BuildError::new(format!("compiling C needs {name}, which is not on the PATH; install it with '{how}', or set {variable}"))
    })
}

/// Gives the warnings. Each message loses its `error:` or `warning:`, which whoever prints it adds.
pub fn run(command: &mut Command) -> Result<Vec<Diagnostic>, BuildError> {
    let program = Path::new(command.get_program()).display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|why| BuildError::new(format!("cannot run {program}: {why}")))?;
    let (said, mut messages) =
        (String::from_utf8_lossy(&output.stderr), Vec::<(bool, String)>::new());
    for line in said.lines().filter(|line| !line.ends_with(" generated.")) {
        let label = [": fatal error: ", ": error: ", ": warning: "]
            .into_iter()
            .find(|label| line.contains(label));
        match (label, messages.last_mut()) {
            (Some(label), _) => {
                messages.push((label.contains("error"), line.replacen(label, ": ", 1)))
            }
            (None, Some((_, text))) if !line.starts_with("In file included from") => {
                *text += &format!("\n{line}")
            }
            _ => {}
        }
    }
    let wanted = messages.into_iter().filter(|(is_error, _)| *is_error != output.status.success());
    let wanted = Vec::from_iter(wanted.take(MAX_ERRORS).map(|(_, text)| Diagnostic::quoted(&text)));
    match output.status.success() {
        true => Ok(wanted),
        false if wanted.is_empty() => {
            Err(BuildError::new(format!("{program} has failed with {}: {said}", output.status)))
        }
        false => Err(BuildError(wanted)),
    }
}

/// clang advises including a standard function's header, even if ours does not declare it.
fn about_missing_function(complaint: &Diagnostic, headers: &Path) -> Option<Diagnostic> {
    let text = complaint.to_string();
    let (before, advice) = text.split_once("include the header <")?;
    let (header, name) = (advice.split_once('>')?.0, advice.split('\'').nth(1)?);
    let declared = files::read_text(&headers.join(header)).unwrap_or_default();
    let is_declared = declared.match_indices(&format!("{name}(")).any(|(at, _)| {
        !declared[..at].ends_with(|last: char| last.is_alphanumeric() || last == '_')
    });
    (!is_declared).then(|| Diagnostic::quoted(&format!("{before}hsx's library has no '{name}'")))
}

/// So that it is not taken for a flag, or a file of flags.
fn as_operand(path: &Path) -> PathBuf {
    if path.to_string_lossy().starts_with(['-', '@']) {
        Path::new(".").join(path)
    } else {
        path.into()
    }
}

impl Tools {
    pub fn find() -> Result<Self, BuildError> {
        Ok(Self { clang: locate("HSX_CLANG", "clang")?, linker: locate("HSX_WASM_LD", "wasm-ld")? })
    }

    pub fn compiler(&self, headers: &Path) -> Command {
        let mut command = Command::new(&self.clang);
        command.args(TARGET_FLAGS.split_whitespace()).arg("-isystem").arg(headers);
        command
    }

    /// It reports the errors of every source, not just the first's.
    pub fn compile(&self, sources: &[PathBuf], flags: &[String]) -> Result<Objects, BuildError> {
        let scratch = tempfile::tempdir()
            .map_err(|why| BuildError::new(format!("cannot make a temporary folder: {why}")))?;
        let library = library::provide(self, scratch.path())?;
        let (mut paths, mut declared, mut warnings, mut errors) =
            (Vec::new(), Metadata::default(), Vec::new(), Vec::new());
        let (mut has_floats, mut inputs) = (false, BTreeSet::new());
        for (number, source) in sources.iter().enumerate() {
            files::read(source).map_err(BuildError::new)?;
            let mut name = source.file_name().unwrap_or_default().to_owned();
            if scratch.path().join(&name).exists() {
                name.push(format!(" (input {})", number + 1));
            }
            let (object, preprocessed) =
                (scratch.path().join(name), scratch.path().join("preprocessed"));
            let clang = |mode: &str, output: &Path| {
                let mut command = self.compiler(&library.headers());
                command.args(flags).args(WARNING_FLAGS.split(' ')).args([
                    mode,
                    "-gdwarf-4",
                    "-x",
                    "c",
                ]);
                run(command.arg(as_operand(source)).arg("-o").arg(output))
            };
            let outcome = clang("-c", &object).and_then(|more| {
                warnings.extend(more);
                clang("-E", &preprocessed)?;
                let text = files::read_text(&preprocessed).map_err(BuildError::new)?;
                has_floats |= library::formats_floats(&text);
                let own = text.lines().filter_map(Marker::parse).filter(|marker| marker.is_own);
                inputs.extend(own.map(|marker| PathBuf::from(marker.file)));
                pragmas::read(&text, &mut declared)
            });
            let complaints = outcome.err().into_iter().flat_map(|BuildError(more)| more);
            errors.extend(
                complaints.map(|it| about_missing_function(&it, &library.headers()).unwrap_or(it)),
            );
            paths.push(object);
        }
        BuildError::unless_empty(errors)?;
        paths.extend(library.objects(has_floats));
        Ok(Objects { scratch, paths, declared, inputs, warnings })
    }

    pub fn link(
        &self,
        Objects { scratch, paths, .. }: &Objects,
        neighbours: &Neighbours,
    ) -> Result<Vec<u8>, BuildError> {
        let mut command = Command::new(&self.linker);
        command.current_dir(scratch.path()).args(LINKER_FLAGS.split(' ')).args(["-o", "all.wasm"]);
        command
            .arg(format!("--global-base={}", neighbours.data_end.next_multiple_of(DATA_ALIGNMENT)));
        let names = MAIN_NAMES.into_iter().chain(neighbours.wanted.iter().map(String::as_str));
        command.args(names.map(|name| format!("--export-if-defined={name}")));
        // Its messages name the objects, which are called after their sources.
        run(command.args(
            paths.iter().map(|path| as_operand(path.strip_prefix(scratch.path()).unwrap_or(path))),
        ))?;
        files::read(&scratch.path().join("all.wasm")).map_err(BuildError::new)
    }
}
