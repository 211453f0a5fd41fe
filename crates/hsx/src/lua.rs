//! Lua scripts: their arguments, and the process that one is debugged in.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use hsx_lua::{Launch, ScriptTarget, is_script};

/// Whatever follows the script in `hsx run SCRIPT` is the script's, as with `lua`.
pub fn shield_arguments(mut words: Vec<OsString>) -> Vec<OsString> {
    if words.get(1).is_some_and(|command| command == "run")
        && words.get(2).is_none_or(|word| word != "--")
    {
        let script =
            words.iter().skip(2).position(|word| word == "-" || is_script(Path::new(word)));
        let is_first = |&index: &usize| {
            words[2..2 + index].iter().all(|word| word.as_encoded_bytes().starts_with(b"--"))
        };
        if let Some(index) = script.filter(is_first) {
            words.insert(2 + index, "--".into());
        }
    }
    words
}

pub fn launch(script: &Path, arguments: &[OsString]) -> hsxdbg::Result<ScriptTarget> {
    let own = std::env::current_exe().map_err(|why| {
        hsxdbg::ErrorCode::LoadFailed.because(format!("cannot find hsx itself: {why}"))
    })?;
    let runner = vec![own.into(), "lua-process".into(), "--".into()];
    ScriptTarget::launch(Launch {
        runner,
        script: script.into(),
        arguments: arguments.into(),
        folder: None,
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
