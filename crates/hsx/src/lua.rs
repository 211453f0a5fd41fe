//! Lua scripts: their arguments, and the process that one is debugged in.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use hsx_lua::{Launch, ScriptTarget, is_script};

const USUAL_HISTORY_BYTES: usize = 256_000_000;

/// What a script's history may take, if it has one.
pub fn history_budget(is_recorded: bool, chosen: Option<usize>) -> Option<usize> {
    Some(chosen.unwrap_or(USUAL_HISTORY_BYTES)).filter(|&bytes| is_recorded && bytes > 0)
}

/// Whatever follows the script in `hsx run SCRIPT` is the script's, as with `lua`.
pub fn shield_arguments(mut words: Vec<OsString>) -> Vec<OsString> {
    let is_flag = |word: &&OsString| word.len() > 2 && word.as_encoded_bytes().starts_with(b"--");
    let first = 2 + words.iter().skip(2).take_while(is_flag).count();
    if let Some([_, command, flags @ .., program]) = words.get(..=first)
        && command == "run"
        && program != "--"
        && (program == "-"
            || flags.iter().any(|flag| flag == "--lua")
            || is_script(Path::new(program)))
    {
        words.insert(first, "--".into());
    }
    words
}

/// The command that a script is debugged in.
pub fn runner() -> hsxdbg::Result<Vec<OsString>> {
    let own = hsx_support::home::own_program().map_err(|why| {
        hsxdbg::ErrorCode::LoadFailed.because(format!("cannot find hsx itself: {why}"))
    })?;
    Ok(vec![own.into(), "lua-process".into(), "--".into()])
}

pub fn launch(
    script: &Path,
    arguments: &[OsString],
    history_budget: Option<usize>,
) -> hsxdbg::Result<ScriptTarget> {
    ScriptTarget::launch(Launch {
        runner: runner()?,
        script: script.into(),
        arguments: arguments.into(),
        history_budget,
        ..Launch::default()
    })
}

#[derive(Args)]
pub struct LuaProcess {
    script: PathBuf,
    arguments: Vec<OsString>,
}

impl LuaProcess {
    pub fn execute(self) -> Result<u8> {
        match hsx_lua::serve_script(&self.script, &self.arguments)? {}
    }
}
