//! Inside a script's process. Its standard input and output lead to the debugger at first, and
//! are moved out of the script's reach before that begins.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use hsx_engine::ConcurrentPart;
use hsx_lua_vm::script::Mode;
use hsx_lua_vm::{Listening, Process, Reading, Stream, flush_files};
use hsx_protocol::ErrorCode;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Signal, kill_current_process_group};

use super::calls::{Answer, Call, Message, line_of};
use super::parent::HISTORY_VARIABLE;
use crate::link::{Link, Phase};
use crate::{Host, LuaTarget, lock};

/// All that a pipe holds, so that one read takes whatever has been written.
const PIPE_BYTES: usize = 64 << 10;
/// For open files to be written out, when the script is ended from outside.
const FOR_FLUSHING: Duration = Duration::from_millis(200);

/// Set, it has a script debugged as a host's Lua is, with hooks alone.
const HOOKS_VARIABLE: &str = "HSX_LUA_HOOKS";

type Pipes = [(Stream, PipeReader); 2];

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
    let calls = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let messages = Arc::new(Mutex::new(File::from(io::stdout().as_fd().try_clone_to_owned()?)));
    // If the debugger has gone, its end of `calls` is closed too.
    let send = Arc::new(move |message: Message| _ = lock(&messages).write_all(&line_of(&message)));
    let pipes = Arc::new(redirect()?);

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
    pass_output_on(&link, pipes)?;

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
                    .map(|state| state.stop_on_entry()),
            );
        },
    )
}

fn redirect() -> io::Result<Pipes> {
    let ((output, to_output), (errors, to_errors)) = (io::pipe()?, io::pipe()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(to_output)?;
    rustix::stdio::dup2_stderr(to_errors)?;
    Ok([(Stream::Output, output), (Stream::Error, errors)])
}

/// Which pipes have something to read, or `None` if nothing can ever write to them again.
fn readable(pipes: &Pipes, timeout: Option<&Timespec>) -> Option<[bool; 2]> {
    let mut polled = pipes.each_ref().map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN));
    let _ = poll(&mut polled, timeout);
    let has_ended = polled.iter().any(|pipe| pipe.revents() == PollFlags::HUP);
    (!has_ended || timeout.is_some())
        .then(|| polled.map(|pipe| pipe.revents().contains(PollFlags::IN)))
}

/// Lua's own output takes what is in the pipes first, which keeps the order. A thread takes the rest.
fn pass_output_on(link: &Arc<Link>, pipes: Arc<Pipes>) -> io::Result<()> {
    let polled = pipes.clone();
    link.streams.foreign.get_or_init(|| {
        Box::new(move |take| {
            let ready = readable(&pipes, Some(&Timespec::default())).unwrap_or_default();
            for ((stream, pipe), _) in pipes.iter().zip(ready).filter(|(_, is_ready)| *is_ready) {
                let mut bytes = vec![0; PIPE_BYTES];
                let length = { pipe }.read(&mut bytes).unwrap_or(0);
                take(*stream, &bytes[..length]);
            }
        })
    });
    let link = link.clone();
    let pump = move || {
        while readable(&polled, None).is_some() {
            link.flush_output_when_there_is_room();
        }
    };
    std::thread::Builder::new().name("output".into()).spawn(pump).map(drop)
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
        if rustix::process::getpgrp() == rustix::process::getpid() {
            let _ = kill_current_process_group(Signal::KILL);
        }
    }
    std::process::exit(0)
}
