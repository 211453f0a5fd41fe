//! A host's port, and the example host in a process of its own.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use hsx_mlua::Debugger;
use hsxdbg::*;
use mlua::Lua;
use serde_json::{Value, json};

use crate::harness::code;
use crate::support::lua::{TOKEN, options};
use crate::support::schema::assert_valid;
use crate::support::{HSX, PATIENCE, example};

#[test]
fn nothing_is_served_without_the_token() {
    let (lua, debugger) = (Lua::new(), Debugger::builder().token(TOKEN).listen(0).unwrap());
    debugger.add(&lua, "game").unwrap();
    let mut socket = TcpStream::connect(("127.0.0.1", debugger.port().unwrap())).unwrap();
    let mut replies = BufReader::new(socket.try_clone().unwrap()).lines();
    let mut ask = |request: Value| {
        writeln!(socket, "{request}").unwrap();
        replies.next().unwrap().unwrap()
    };
    for cmd in ["debug.tasks", "session.list", "session.open", "events.poll", "dmesg", "shutdown"] {
        assert!(ask(json!({"cmd": cmd})).contains("unauthorized"), "{cmd}");
    }
    for token in [json!(""), json!(&TOKEN[1..]), json!(format!("{TOKEN} ")), json!(true)] {
        assert!(
            ask(json!({"cmd": "session.open", "token": token})).contains("unauthorized"),
            "{token}"
        );
    }
    assert_eq!(
        Client::connect(options(&debugger).token("wrong")).err().map(|error| error.code),
        Some(ErrorCode::Unauthorized)
    );
    assert!(Debugger::builder().token(" ").listen(0).is_err());

    let session = serde_json::from_str::<Value>(&ask(
        json!({"cmd": "session.open", "token": TOKEN, "capabilities": {"features": ["debug"]}}),
    ))
    .unwrap()["session"]["id"]
        .take();
    let reply: Value =
        serde_json::from_str(&ask(json!({"cmd": "debug.tasks", "session": session}))).unwrap();
    assert_eq!(reply["result"]["tasks"][0]["name"], "game");
    assert!(!ask(json!({"cmd": "dmesg", "session": session})).contains(TOKEN));
    assert!(ask(json!({"cmd": "shutdown", "session": session})).contains("not an HSX executive"));
}

#[test]
fn only_the_session_that_has_attached_can_stop_a_state_or_run_code() {
    let (lua, debugger) = (Lua::new(), Debugger::builder().token(TOKEN).listen(0).unwrap());
    let pid = debugger.add(&lua, "game").unwrap();
    let [owner, rival, observer] = [false, false, true]
        .map(|is_observer| Client::connect(options(&debugger).observer(is_observer)).unwrap());
    assert!(!debugger.wait_for_client_timeout(std::time::Duration::ZERO));
    assert_eq!(code(owner.pause(pid)), ErrorCode::Refused);
    std::thread::scope(|scope| {
        let host = scope.spawn(|| {
            debugger.wait_for_client();
            lua.load("coroutine.wrap(function(n)\nresult = n\nend)(5)").set_name("=chunk").exec()
        });
        owner.remote().unwrap().attach(pid).unwrap();
        owner.wait_for_stop(drop).unwrap();
        owner
            .add_breakpoint(
                BreakpointSpec::at(Location::Line { file: "chunk".into(), line: 2 }),
                None,
            )
            .unwrap();
        owner.resume(pid, Motion::Continue).unwrap();
        let coroutine = owner.wait_for_stop(drop).unwrap().pid;

        let frame = observer.frame(coroutine, 0).unwrap().handle;
        let locals = observer.scopes(frame).unwrap()[0].children.unwrap().handle;
        assert_eq!(observer.variables(locals, Page::ALL, Format::Natural).unwrap()[0].value, "5");
        assert_eq!(code(observer.evaluate(frame, "n = 6", Format::Natural)), ErrorCode::ReadOnly);
        assert_eq!(code(rival.evaluate(frame, "n = 6", Format::Natural)), ErrorCode::Locked);
        assert_eq!(code(rival.remote().unwrap().attach(coroutine)), ErrorCode::Locked);

        owner.remote().unwrap().detach(None).unwrap();
        host.join().unwrap().unwrap();
    });
    assert_eq!(
        (lua.globals().get::<i32>("result").unwrap(), rival.breakpoints().unwrap()),
        (5, vec![])
    );
}

#[test]
fn a_client_that_dies_in_silence_frees_its_host() {
    let (lua, debugger) = (Lua::new(), Debugger::builder().token(TOKEN).listen(0).unwrap());
    let pid = debugger.add(&lua, "game").unwrap();
    let socket = TcpStream::connect(("127.0.0.1", debugger.port().unwrap())).unwrap();
    let mut lines = BufReader::new(&socket)
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    writeln!(&socket, "{}", json!({"cmd": "session.open", "token": TOKEN, "heartbeat_s": 300, "capabilities": {"features": ["debug"]}})).unwrap();
    let session = lines.next().unwrap()["session"]["id"].take();
    writeln!(&socket, "{}", json!({"cmd": "events.subscribe", "session": session})).unwrap();
    writeln!(&socket, "{}", json!({"cmd": "session.attach", "session": session, "pid": pid}))
        .unwrap();
    lines
        .find(|line| line["type"] == "debug.stopped")
        .inspect(|stop| assert_valid("event", stop))
        .unwrap();

    let (tell_done, done) = std::sync::mpsc::channel();
    std::thread::spawn(move || tell_done.send(lua.load("return 1").eval::<i32>().unwrap()));
    // This resets nothing, as closing with unread bytes would.
    socket.shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(done.recv_timeout(PATIENCE), Ok(1));
}

#[test]
fn a_state_has_no_hook_once_its_client_has_left() {
    let (lua, debugger) = (Lua::new(), Debugger::builder().token(TOKEN).listen(0).unwrap());
    let pid = debugger.add(&lua, "game").unwrap();
    // Lua counts a hook's slots against the stack, so a hooked thread overflows sooner.
    let deepest = || {
        lua.load("local n = 0 local function dive() n = n + 1 dive() end pcall(dive) return n")
            .eval::<i32>()
            .unwrap()
    };
    let unhooked = deepest();
    let client = Client::connect(options(&debugger)).unwrap();
    client.remote().unwrap().attach(pid).unwrap();
    client.resume(pid, Motion::Continue).unwrap();
    assert_eq!(deepest(), unhooked);
    client.add_breakpoint(BreakpointSpec::at(Location::Symbol("elsewhere".into())), None).unwrap();
    assert!(deepest() < unhooked);
    client.remote().unwrap().close();
    assert_eq!(deepest(), unhooked);
}

struct Running {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Running {
    fn start(program: &Path, arguments: &[&str], home: &Path) -> Self {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env("HSX_HOME", home)
            .env_remove("HSX_TOKEN")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn line(&mut self) -> String {
        self.lines.next().expect("it has ended").unwrap()
    }

    #[track_caller]
    fn ask(&mut self, command: &str) -> Value {
        writeln!(self.child.stdin.as_ref().unwrap(), "{command}").unwrap();
        let mut reply: Value = serde_json::from_str(&self.line()).unwrap();
        assert_eq!(reply["status"], "ok", "{command}: {reply}");
        reply["result"].take()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn the_example_host_is_debugged_from_another_process_and_outlives_it() {
    let home = tempfile::tempdir().unwrap();
    let mut host = Running::start(&example("host"), &["0", "--wait"], home.path());
    let port = host.line().rsplit(' ').next().unwrap().to_owned();
    let token_file = home.path().join("tokens").join(&port);
    assert_eq!(token_file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let elsewhere = tempfile::tempdir().unwrap();
    let refused = Command::new(HSX)
        .args(["dbg", "--port", &port, "-c", "ps"])
        .env("HSX_HOME", elsewhere.path())
        .env_remove("HSX_TOKEN")
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&refused.stderr).contains("needs a token; set HSX_TOKEN"),
        "{refused:?}"
    );

    let mut first =
        Running::start(Path::new(HSX), &["dbg", "--json", "--port", &port], home.path());
    assert_eq!(first.ask("frame")["line"], 1);
    first.ask("break rules:6");
    let stop = first.ask("continue");
    assert_eq!(
        (&stop["line"], &stop["pid"], &first.ask("print direction")["value"]),
        (&json!(6), &json!(2), &json!("1"))
    );
    assert_eq!(first.ask("list 6, 6")["lines"][0]["text"], "      coroutine.yield(direction)");
    assert_eq!(first.ask("step")["function"], "update");
    first.ask("set player.name = 'renamed'");
    drop(first);
    assert!(host.line().starts_with("frame 20: renamed is at"));

    let flags = ["dbg", "--json", "--port", &port, "--token-file", token_file.to_str().unwrap()];
    let mut second = Running::start(Path::new(HSX), &flags, elsewhere.path());
    second.ask("detach");
    assert_eq!(second.ask("ps")["tasks"]["tasks"][0]["is_stopped"], false);
    second.ask("attach lua");
    second.ask("tbreak update if frame % 20 == 0");
    second.ask("continue");
    second.ask("set player.energy = 0");
    let end = second.ask("continue");
    assert!(
        end["reason"] == "exited" && end["output"].as_str().unwrap().contains("renamed is at"),
        "{end}"
    );
    assert!(host.child.wait().unwrap().success() && !token_file.exists());
}
