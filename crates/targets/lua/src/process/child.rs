//! Inside a script's process. Its standard input and output lead to the debugger at first, and
//! are moved out of the script's reach before that begins.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use hsx_engine::ConcurrentPart;
use hsx_lua_vm::script::Mode;
use hsx_lua_vm::{Listening, Process, Reading, descriptors, flush_files};
use hsx_protocol::ErrorCode;

use super::calls::{Answer, Call, Message, line_of};
use super::parent::HISTORY_VARIABLE;
use super::pipes::Pipes;
use crate::link::{Link, Phase};
use crate::{Host, LuaTarget, lock};

/// For open files to be written out, when the script is ended from outside.
const FOR_FLUSHING: Duration = Duration::from_millis(200);

/// Set, it has a script debugged as a host's Lua is, with hooks alone.
const HOOKS_VARIABLE: &str = "HSX_LUA_HOOKS";

struct Script(Arc<Link>);

impl Process for Script {
    fn read(&self, buffer: &mut [u8], may_wait: bool) -> Reading {
        self.0.read(buffer, may_wait)
    }

    /// The process stays, with the sources and breakpoints that it knows.
    fn exit(&self, code: i32) -> ! {
        flush_files();
        self.0.flush_output();
        let code = code as u32;
        self.0.announce_end(Some(code), Phase::Exited(code));
        loop {
            std::thread::park();
        }
    }
}

/// Runs a script on this thread, for the debugger that has started this process.
pub fn serve_script(script: &Path, arguments: &[OsString]) -> io::Result<Infallible> {
    let [calls, messages] = descriptors::set_aside()?.map(File::from);
    let messages = Mutex::new(messages);
    // If the debugger has gone, its end of `calls` is closed too.
    let send = Arc::new(move |message: Message| _ = lock(&messages).write_all(&line_of(&message)));
    let pipes = Pipes::redirect()?;

    let budget = std::env::var(HISTORY_VARIABLE).ok().and_then(|bytes| bytes.parse().ok());
    let is_patched = Mode::Patched.is_available() && std::env::var_os(HOOKS_VARIABLE).is_none();
    let mode = match (budget, is_patched) {
        (Some(_), true) => Mode::Recorded,
        (None, true) => Mode::Patched,
        (None, false) => Mode::Stock,
        (Some(_), false) => {
            let outcome = Err(ErrorCode::Unsupported.because(
                "a script can be recorded only on Linux and macOS, and not with HSX_LUA_HOOKS",
            ));
            send(Message::Reply(Answer { outcome, events: Vec::new(), news: Vec::new() }));
            std::process::exit(0)
        }
    };
    let (host, mut target) =
        Host::with_script(Listening::Alone, false, Some(script.into()), budget);
    let link = host.new_link(&script.file_stem().unwrap_or_default().to_string_lossy());
    target.set_wake(Arc::new({
        let send = send.clone();
        move || send(Message::Wake)
    }));
    pipes.pass_on_to(link.clone())?;

    let (tell_loaded, loaded) = mpsc::channel::<Result<(), String>>();
    let own_link = link.clone();
    std::thread::Builder::new().name("debugger".into()).spawn(move || {
        let outcome =
            loaded.recv().unwrap_or(Ok(())).map_err(|why| ErrorCode::LoadFailed.because(why));
        let is_starting = |shared: &mut crate::link::Shared| {
            outcome.is_ok() && matches!(shared.phase, Phase::Running { .. })
        };
        drop(own_link.wait_while(own_link.lock(), Duration::MAX, is_starting));
        send(Message::Reply(Answer {
            outcome: outcome.map(|()| ().into()),
            events: Vec::new(),
            news: Vec::new(),
        }));
        answer_calls(calls, &mut target, &*send);
        end(&own_link)
    })?;

    hsx_lua_vm::script::debug(
        script.as_os_str(),
        arguments,
        mode,
        Box::new(Script(link.clone())),
        &mut |vm| {
            let _ = tell_loaded.send(
                vm.and_then(|vm| host.install(&vm, link.clone()))
                    .map(|state| state.stop_on_entry())
                    .map_err(|why| in_own_words(why, script)),
            );
        },
    )
}

/// A file that cannot be read is reported as in any other language. Only `hsx run` keeps Lua's words.
fn in_own_words(why: String, script: &Path) -> String {
    let own = why.starts_with("cannot open").then(|| hsx_support::files::read(script).err());
    own.flatten().map_or(why, |error| error.to_string())
}

fn answer_calls(calls: File, target: &mut LuaTarget, send: &dyn Fn(Message)) {
    for line in BufReader::new(calls).lines().map_while(Result::ok) {
        let Ok(call) = serde_json::from_str::<Call>(&line) else { return };
        send(Message::Reply(call.put_to(target)));
    }
}

/// A script that has not ended by itself takes its child processes with it.
fn end(link: &Link) -> ! {
    if !matches!(link.lock().phase, Phase::Exited(_)) {
        let (tell_flushed, flushed) = mpsc::channel::<()>();
        // The script may be holding one of its files, in a read that never ends.
        let _ = std::thread::Builder::new().spawn(move || {
            flush_files();
            drop(tell_flushed);
        });
        let _ = flushed.recv_timeout(FOR_FLUSHING);
        #[cfg(unix)]
        if rustix::process::getpgrp() == rustix::process::getpid() {
            let _ = rustix::process::kill_current_process_group(rustix::process::Signal::KILL);
        }
    }
    std::process::exit(0)
}
