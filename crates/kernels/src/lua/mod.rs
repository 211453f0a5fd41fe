//! One Lua state in the kernel's own process, with the debugger of any host.
//!
//! The Lua files here give it its streams and `display`, and answer what is asked about its values.

mod capture;
mod chunk;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::anyhow;
use hsx_engine::Connector;
use hsx_jupyter::plain::{Bundle, Interpreter, Plain, Remote, Speaker};
use hsx_jupyter::{Cell, Cells, Description, Failure, Outlet, Stream};
use hsx_lua::{Host, KERNEL_CHUNK, Listening, State, Vm};
use hsxdbg::Client;
use mlua::{FromLuaMulti, Function, IntoLuaMulti, Lua, LuaSerdeExt, MultiValue, Table};
use rustix::process::{Signal, getpgrp, getpid, kill_current_process_group};
use serde_json::{Value, json};

use capture::Capture;

pub fn start(outlet: Outlet, cells: Cells) -> anyhow::Result<Plain> {
    let describe = || Description {
        banner: format!("Lua 5.4, in hsx {}", env!("CARGO_PKG_VERSION")),
        language: json!({"name": "lua", "version": "5.4", "mimetype": "text/x-lua", "file_extension": ".lua"}),
        has_subshells: false,
    };
    Plain::start(outlet, describe, move |speaker| {
        let (notebook, connector) =
            Notebook::new(speaker, cells).map_err(|why| anyhow!("cannot start Lua: {why}"))?;
        let remote = Handle {
            state: notebook.state.clone(),
            connector,
            has_signalled: notebook.has_signalled.clone(),
        };
        Ok((notebook, Box::new(remote) as _))
    })
}

struct Handle {
    state: State,
    connector: Connector,
    /// In this cell.
    has_signalled: Arc<AtomicBool>,
}

impl Remote for Handle {
    fn interrupt(&self) {
        // A command has to end first. This process hears the signal too, and must not send it again.
        let is_in_native_code = self.state.interrupt();
        if is_in_native_code
            && getpgrp() == getpid()
            && !self.has_signalled.swap(true, Ordering::SeqCst)
        {
            let _ = kill_current_process_group(Signal::INT);
        }
    }

    fn attach(&self) -> hsxdbg::Result<Option<Client>> {
        Ok(Some(Client::new(self.connector.connect())))
    }
}

struct Notebook {
    lua: Lua,
    state: State,
    bundle: Function,
    questions: Table,
    speaker: Speaker,
    capture: Arc<Capture>,
    cells: Cells,
    has_signalled: Arc<AtomicBool>,
    /// Each cell's file, without its folder, and its count.
    names: Vec<(String, u64)>,
}

impl Notebook {
    fn new(speaker: Speaker, cells: Cells) -> mlua::Result<(Self, Connector)> {
        // SAFETY: Cells are trusted as a script is, with the debug library and native modules.
        let lua = unsafe { Lua::unsafe_new() };
        let capture = Capture::start(speaker.clone())?;
        let (write, publish, ask) = natives(&lua, &speaker, &capture)?;
        lua.globals().get::<Table>("os")?.set("execute", lua.create_function(execute)?)?;
        let own = |text: &'static str| lua.load(text).set_name(KERNEL_CHUNK);
        let values: Table = own(include_str!("values.lua")).call(())?;
        own(include_str!("streams.lua")).call::<()>((write, ask))?;
        let bundle = own(include_str!("display.lua")).call((&values, publish))?;
        let questions: Table = own(include_str!("questions.lua")).call(values)?;

        let (host, target) = Host::new(Listening::No, false);
        // SAFETY: mlua holds its lock meanwhile, and gives the thread that is current.
        let added =
            lua.exec_raw_lua(|raw| host.add(&unsafe { Vm::from_raw(raw.state()) }, "notebook"));
        questions.get::<Function>("note_stock")?.call::<()>(())?;
        let (state, connector) =
            (added.map_err(mlua::Error::runtime)?, hsx_engine::spawn_shared(target)?);
        Ok((
            Self {
                lua,
                state,
                bundle,
                questions,
                speaker,
                capture,
                cells,
                has_signalled: Arc::default(),
                names: Vec::new(),
            },
            connector,
        ))
    }

    fn ask<T: FromLuaMulti>(&self, name: &str, arguments: impl IntoLuaMulti) -> mlua::Result<T> {
        self.state.settle();
        self.questions.get::<Function>(name)?.call(arguments)
    }

    fn run(&mut self, cell: &Cell) -> mlua::Result<Option<Bundle>> {
        let path = self.cells.save(&cell.code)?;
        let name = format!("@{path}");
        self.names.push((path[self.cells.prefix().len()..].into(), cell.count));
        let (function, text) = chunk::compile(&self.lua, &name, &cell.code)?;
        self.state.add_source(name.as_bytes(), text.as_bytes());
        let results: MultiValue = function.call(())?;
        if results.is_empty() || cell.code.trim_end().ends_with(';') {
            return Ok(None);
        }
        self.state.end_step();
        json_of(&self.lua, self.bundle.call(results)?).map(Some)
    }

    /// With `In[3]` for a cell's file, of which Lua may have kept only the end.
    fn with_counts(&self, text: &str) -> String {
        let rename = |word: &str| {
            let (folder, rest) = word.rsplit_once('/')?;
            let (name, count) = self.names.iter().rev().find(|(name, _)| rest.starts_with(name))?;
            let opening = &folder[..folder.find(['/', '.']).unwrap_or(0)];
            Some(format!("{opening}In[{count}]{}", &rest[name.len()..]))
        };
        let text = text.replace(&self.cells.prefix(), "/");
        text.split_inclusive(char::is_whitespace)
            .map(|word| rename(word).unwrap_or(word.into()))
            .collect()
    }

    fn explain(&self, error: &mlua::Error) -> Failure {
        let (name, text) = match error {
            _ if self.speaker.is_interrupted() => return Failure::interrupted(),
            mlua::Error::SyntaxError { message, .. } => ("SyntaxError", message.clone()),
            mlua::Error::RuntimeError(message) => ("Error", message.clone()),
            mlua::Error::CallbackError { cause, .. } => return self.explain(cause),
            other => ("Error", other.to_string()),
        };
        let text = self.with_counts(&text);
        let (message, traceback) = text.rsplit_once("\nstack traceback:\n").unwrap_or((&text, ""));
        let frames = traceback
            .lines()
            .filter(|line| !line.contains(&KERNEL_CHUNK[1..]) && !line.ends_with("[C]: in ?"));
        let name =
            if message.ends_with("takes no input") { "StdinNotImplementedError" } else { name };
        Failure {
            details: frames.map(|line| line.replace('\t', "  ")).collect(),
            ..Failure::new(name, message)
        }
    }
}

/// `os.execute`. The C library's `system` would have the whole kernel ignore interrupts meanwhile.
fn execute(lua: &Lua, command: Option<mlua::LuaString>) -> mlua::Result<MultiValue> {
    let Some(command) = command else { return true.into_lua_multi(lua) };
    hsx_lua::flush_files();
    let status =
        Command::new("/bin/sh").arg("-c").arg(OsStr::from_bytes(&command.as_bytes())).status()?;
    let (how, number) =
        status.signal().map_or(("exit", status.code()), |signal| ("signal", Some(signal)));
    (status.success().then_some(true), how, number).into_lua_multi(lua)
}

fn json_of(lua: &Lua, value: mlua::Value) -> mlua::Result<Value> {
    lua.from_value(value)
}

fn natives(
    lua: &Lua,
    speaker: &Speaker,
    capture: &Arc<Capture>,
) -> mlua::Result<(Function, Function, Function)> {
    let [writer, publisher, asker] = [(); 3].map(|()| (speaker.clone(), capture.clone()));
    let write = move |_: &Lua, (is_error, text): (bool, mlua::LuaString)| {
        writer.1.write(if is_error { Stream::Stderr } else { Stream::Stdout }, &text.as_bytes());
        Ok(())
    };
    let publish = move |lua: &Lua, (kind, content): (String, mlua::Value)| {
        publisher.1.drain();
        json_of(lua, content).map(|content| publisher.0.publish(&kind, &content))
    };
    let ask = move |_: &Lua, prompt: String| {
        asker.1.drain();
        asker.0.ask(&prompt).map_err(|failure| mlua::Error::runtime(failure.message))
    };
    Ok((lua.create_function(write)?, lua.create_function(publish)?, lua.create_function(ask)?))
}

impl Interpreter for Notebook {
    fn execute(&mut self, cell: &Cell) -> Result<Option<Bundle>, Failure> {
        if !self.speaker.is_interrupted() {
            self.state.settle();
            self.has_signalled.store(false, Ordering::SeqCst);
        }
        let outcome = self.run(cell);
        self.capture.drain();
        self.state.end_step();
        match outcome {
            // It may have been waiting for a command or for input, and have had no line left.
            Ok(_) if self.speaker.is_interrupted() => Err(Failure::interrupted()),
            outcome => outcome.map_err(|error| self.explain(&error)),
        }
    }

    fn complete(&mut self, before_cursor: &str) -> (usize, Vec<(String, String)>) {
        let (start, words, kinds): (usize, Vec<String>, Vec<String>) = self
            .ask("complete", before_cursor)
            .unwrap_or((before_cursor.len(), Vec::new(), Vec::new()));
        (start, words.into_iter().zip(kinds).collect())
    }

    fn inspect(&mut self, code: &str, cursor: usize, is_detailed: bool) -> Option<String> {
        let text: Option<mlua::LuaString> =
            self.ask("inspect", (code, cursor, is_detailed)).ok()?;
        Some(self.with_counts(&text?.to_string_lossy()))
    }

    fn judge(&mut self, code: &str) -> &'static str {
        chunk::judge(&self.lua, code)
    }

    fn variables(&mut self, parent: Option<u32>, start: usize, count: usize) -> Value {
        let listed = self
            .ask("variables", (parent, start, count))
            .and_then(|listed| json_of(&self.lua, listed));
        listed.ok().filter(Value::is_array).unwrap_or(json!([]))
    }
}
