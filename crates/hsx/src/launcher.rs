//! Choosing and starting a target, for the front ends that launch programs on request.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hsx_debuggee::{Launch, Launcher};
use hsx_engine::{Engine, Target};
use hsx_image::symbols::SymbolFile;
use hsx_lua::ScriptTarget;
use hsx_support::files;
use hsx_target::{Config, HsxTarget, ProgramSpec};
use hsxdbg::{Client, Error, ErrorCode, Result};

use crate::{lua, python};

pub fn launcher() -> Launcher {
    Arc::new(|launch: &Launch| {
        if let Some(folder) = launch.folder.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(failed(format!("the working folder {} does not exist", folder.display())));
        }
        let is_script = |path: &PathBuf| launch.is_lua || hsx_lua::is_script(path);
        // A device or a pipe could be waited on for ever, or be the client's own stream.
        if let Some(odd) = launch.programs.iter().find(|path| path.exists() && !path.is_file()) {
            return Err(failed(format!("{} is not a file", odd.display())));
        }
        match &launch.programs[..] {
            [script] if is_script(script) => serve(start_script(script, launch)?),
            [script] if python::is_script(script) => {
                let arguments = launch.arguments.iter().map(Into::into).collect();
                python::launch(
                    from_its_folder(script, launch)?,
                    arguments,
                    launch,
                    Engine::default(),
                )
            }
            several if several.iter().any(|path| is_script(path) || python::is_script(path)) => {
                Err(failed("a script runs by itself, and not beside other programs"))
            }
            _ => serve(start_tasks(launch)?),
        }
    })
}

fn failed(why: impl std::fmt::Display) -> Error {
    ErrorCode::LoadFailed.because(why)
}

pub fn serve(target: impl Target + Send + 'static) -> Result<Client> {
    serve_with(Engine::default(), target)
}

pub fn serve_with(engine: Engine, target: impl Target + Send + 'static) -> Result<Client> {
    hsx_engine::spawn(engine, target).map(Client::new).map_err(failed)
}

fn from_its_folder(script: &Path, launch: &Launch) -> Result<PathBuf> {
    if launch.folder.is_some() {
        std::path::absolute(script).map_err(failed)
    } else {
        Ok(script.into())
    }
}

fn start_script(script: &Path, launch: &Launch) -> Result<ScriptTarget> {
    ScriptTarget::launch(hsx_lua::Launch {
        runner: lua::runner()?,
        script: from_its_folder(script, launch)?,
        arguments: launch.arguments.iter().map(Into::into).collect(),
        folder: launch.folder.clone(),
        environment: launch.environment.clone(),
        history_budget: lua::history_budget(launch.is_recorded, launch.history_bytes),
    })
}

/// What follows an HSX program.
pub fn further_program(folder: &Path, word: &Path) -> Result<PathBuf> {
    let why = format!(
        "an HSX program takes no arguments, and '{}' is not a further program",
        word.display()
    );
    let is_meant = |path: &PathBuf| path.is_file() || word.extension().is_some();
    Some(folder.join(word)).filter(is_meant).ok_or_else(|| failed(why))
}

/// An editor names the C file that is open. Its image may have been built with flags, other sources
/// or another compiler, and so is passed over only if it is stale and this one source's alone.
fn image_for(source: &Path) -> Option<PathBuf> {
    let image = files::sibling(source, "hxe").filter(|_| files::has_extension(source, "c"))?;
    let saved = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    let symbols = || SymbolFile::read(&files::sibling(&image, "sym")?).ok();
    let is_unit = |file: &Path| !files::has_extension(file, "h");
    let is_alone = |symbols: SymbolFile| {
        let units = symbols.sources.iter().map(|it| Path::new(&it.file)).filter(|it| is_unit(it));
        units.map(Path::file_name).eq([source.file_name()])
    };
    (saved(&image) >= saved(source) || !symbols().is_some_and(is_alone)).then_some(image)
}

fn start_tasks(launch: &Launch) -> Result<HsxTarget> {
    let folder = launch.folder.clone().unwrap_or_default();
    let further = launch.arguments.iter().map(|word| further_program(&folder, word.as_ref()));
    let built = |path: &PathBuf| image_for(path).unwrap_or(path.clone());
    let paths = launch.programs.iter().map(built).map(Ok).chain(further);
    let mut programs = paths.map(|path| path.map(ProgramSpec::from)).collect::<Result<Vec<_>>>()?;
    if launch.is_standalone && programs.len() > 1 {
        return Err(failed("a standalone machine runs one program"));
    }
    programs.iter_mut().take(1).for_each(|first| first.symbols = launch.symbols.clone());
    let config =
        Config { standalone: launch.is_standalone, libm: launch.has_libm, ..Config::default() };
    HsxTarget::launch(hsx_target::Launch {
        programs,
        config,
        source_roots: launch.source_roots.clone(),
        history_bytes: launch.history_bytes.unwrap_or(hsx_target::USUAL_HISTORY_BYTES),
    })
}
