//! The ways to debug a Lua file: as a script, and in a host of the test's own.

use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;

use hsx_lua::{Launch, ScriptTarget};
use hsx_mlua::Debugger;
use hsxdbg::{Client, Options, Pid, StopReason};
use mlua::{Function, Lua};

use super::relay::Relay;
use super::{HSX, PATIENCE};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Script,
    Recorded,
    /// A script, as a build without the patched Lua debugs it.
    Hooked,
    Embedded,
    EmbeddedOverTcp,
    EmbeddedBehindRelay,
}

pub const TOKEN: &str = "the tests' token";

pub fn options(debugger: &Debugger) -> Options {
    Options::new("127.0.0.1", debugger.port().unwrap()).token(TOKEN).timeout(PATIENCE).lossless()
}

/// A thread that runs Lua. Dropping this ends whatever that runs.
pub struct Hosting {
    client: Client,
    pid: Pid,
    leave: Option<mpsc::Sender<()>>,
    thread: Option<JoinHandle<()>>,
    _debugger: Arc<Debugger>,
    _relay: Option<Relay>,
}

impl Drop for Hosting {
    fn drop(&mut self) {
        let _ = self.client.terminate(self.pid);
        self.leave = None;
        let outcome = self.thread.take().unwrap().join();
        assert!(outcome.is_ok() || std::thread::panicking(), "the host has panicked");
    }
}

/// Gives a client whose program is stopped at its entry. `work` gives the exit code.
pub fn host(
    mode: Mode,
    lua: Lua,
    work: impl FnOnce(&Lua) -> i32 + Send + 'static,
) -> (Client, Pid, Option<Hosting>) {
    let builder = Debugger::builder().token(TOKEN).capture_output();
    let mut relay = None;
    let (debugger, client) = match mode {
        Mode::EmbeddedBehindRelay => {
            let debugger = builder.listen(0).unwrap();
            let options = relay.insert(Relay::to_host(debugger.port().unwrap(), TOKEN)).options();
            (debugger, Client::connect(options.lossless()).unwrap())
        }
        Mode::EmbeddedOverTcp => {
            let debugger = builder.listen(0).unwrap();
            let client = Client::connect(options(&debugger)).unwrap();
            (debugger, client)
        }
        _ => builder.in_process().unwrap(),
    };
    let pid = debugger.add(&lua, "host").unwrap();
    if let Ok(remote) = client.remote() {
        // The Lua is idle, so this stop has no place.
        remote.attach(pid).unwrap();
        assert_eq!(client.wait_for_stop(drop).unwrap().reason, StopReason::Pause);
        client.resume(pid, hsxdbg::Motion::Continue).unwrap();
    }
    hsx_mlua::stop_on_entry(&lua);
    let (leave, left) = mpsc::channel();
    let thread = std::thread::spawn(move || {
        hsx_mlua::report_exit(&lua, work(&lua));
        let _ = left.recv();
    });
    assert_eq!(client.wait_for_stop(drop).unwrap().reason, StopReason::Entry);
    let hosting = Hosting {
        client: client.clone(),
        pid,
        leave: Some(leave),
        thread: Some(thread),
        _debugger: debugger.into(),
        _relay: relay,
    };
    (client, pid, Some(hosting))
}

/// If `HSX_TEST_VALGRIND` names a copy of hsx, that runs under Valgrind, and dies of the first error.
pub fn launch(mode: Mode, path: &Path) -> Launch {
    // Snapshots compare the padding in Lua's structures too.
    let undefined =
        if mode == Mode::Recorded { "--undef-value-errors=no" } else { "--undef-value-errors=yes" };
    let valgrind =
        ["valgrind", "--quiet", "--exit-on-first-error=yes", "--error-exitcode=99", undefined];
    let copy = std::env::var("HSX_TEST_VALGRIND").ok();
    let (valgrind, hsx) =
        (valgrind.into_iter().filter(|_| copy.is_some()), copy.as_deref().unwrap_or(HSX));
    Launch {
        runner: valgrind.chain([hsx, "lua-process", "--"]).map(Into::into).collect(),
        script: path.into(),
        folder: path.parent().map(Into::into),
        environment: vec![("HSX_LUA_HOOKS".into(), (mode == Mode::Hooked).then(|| "1".into()))],
        history_budget: (mode == Mode::Recorded).then_some(32 << 20),
        ..Launch::default()
    }
}

pub fn start(mode: Mode, path: &Path) -> (Client, Pid, Option<Hosting>) {
    if matches!(mode, Mode::Script | Mode::Recorded | Mode::Hooked) {
        let launch = launch(mode, path);
        let client = Client::new(
            hsx_engine::spawn(Default::default(), ScriptTarget::launch(launch).unwrap()).unwrap(),
        );
        let entry = client.wait_for_stop(|event| panic!("{event:?}")).unwrap();
        assert_eq!(entry.reason, StopReason::Entry);
        return (client, entry.pid, None);
    }
    let (lua, code) = (Lua::new(), Arc::new(Mutex::new(0)));
    let noted = code.clone();
    let exit = lua
        .create_function(move |_, code: i32| {
            Ok(std::mem::replace(&mut *noted.lock().unwrap(), code))
        })
        .unwrap();
    lua.globals().get::<mlua::Table>("os").unwrap().set("exit", exit).unwrap();
    let main: Function = lua.globals().get::<Function>("loadfile").unwrap().call(path).unwrap();
    host(mode, lua, move |_| main.call::<()>(()).map_or(1, |()| *code.lock().unwrap()))
}
