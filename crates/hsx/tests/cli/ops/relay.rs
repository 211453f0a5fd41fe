//! Who gets through a relay, and what they can do there.

use std::io::{Read, Write};
use std::net::TcpStream;

use hsxdbg::*;
use serde_json::json;

use super::program;
use crate::harness::{Finished, Folder};
use crate::support::lua::TOKEN;
use crate::support::relay::Relay;
use crate::support::shorthand::{Shorthand, assert_fails, at_function};
use crate::support::{Execd, PATIENCE, ReservedPort, Signal, eventually, image, signal};

fn relayed(flags: &[&str]) -> (Execd, Relay) {
    let execd = Execd::with(flags);
    let relay = Relay::to(execd.port);
    (execd, relay)
}

fn read_only(relay: &Relay) -> Options {
    relay.options().token(relay.run(&["token", "guest", "--read-only"]))
}

#[test]
fn a_program_from_another_desk_is_sent_with_its_sources_and_debugged() {
    let ((execd, relay), desk) = (relayed(&["--log-level", "debug"]), Folder::with_example());
    desk.write("token.txt", format!("\u{feff}{}\r\n", relay.token));
    desk.succeeds(&["asm", "logger.mvasm", "-o", "logger.hxe"]);
    for program in ["sensor.mvasm", "logger.hxe"] {
        desk.succeeds(&[
            "shell",
            "--host",
            &relay.address,
            "--token-file",
            "token.txt",
            "load",
            program,
        ]);
    }
    drop(desk);

    let (desk, commands) =
        (Folder::with(&[]), ["attach 1", "attach 2", "break print.inc:10", "continue"]);
    let mut debugger = desk.command(&["dbg", "--host", &relay.address]);
    let finished = Finished::from(
        debugger
            .args(commands.map(|it| ["-c", it]).as_flattened())
            .env("HSX_TOKEN", &relay.token)
            .output()
            .unwrap(),
    );
    let line =
        std::fs::read_to_string(crate::support::repository().join("examples/mailbox/print.inc"))
            .unwrap();
    assert!(
        finished.stdout.contains(line.lines().nth(9).unwrap().trim()),
        "{}{}",
        finished.stdout,
        finished.stderr
    );
    assert!(relay.process.log().contains("as 'owner'"));
    for text in [
        relay.process.log(),
        execd.log(),
        std::fs::read_to_string(relay.process.path("relay/tokens.json")).unwrap(),
    ] {
        assert!(!text.contains(&relay.token), "{text}");
    }
}

#[test]
fn a_wrong_missing_or_revoked_token_is_refused() {
    let (_execd, relay) = relayed(&[]);
    let connect = |options| Client::connect(options).map(drop);
    assert_fails(
        connect(relay.options().token("hsx_guess")),
        ErrorCode::Unauthorized,
        "the token is wrong",
    );
    let without = Folder::with(&[])
        .command(&["shell", "--host", &relay.address, "ps"])
        .env_remove("HSX_TOKEN")
        .output()
        .unwrap();
    assert!(Finished::from(without).stderr.contains("it needs a token; set HSX_TOKEN"));
    eventually(|| relay.process.log().contains("the token is wrong").then_some(()));
    assert!(!relay.process.log().contains("hsx_guess"));

    let guest = Client::connect(read_only(&relay)).unwrap();
    assert_eq!(relay.run(&["tokens"]), "Name   Access\nowner  full\nguest  read-only");
    relay.run(&["revoke", "guest"]);
    assert_fails(guest.next_event(PATIENCE), ErrorCode::Unauthorized, "has been revoked");
    assert_fails(guest.tasks(), ErrorCode::Unauthorized, "has been revoked");
    connect(relay.options()).unwrap();
}

#[test]
fn a_changed_certificate_is_refused_and_a_kept_one_is_not() {
    let (execd, port) = (Execd::start(), ReservedPort::new());
    let start = |home| Relay::start_in(home, port.number(), execd.port, &[]);
    let relay = start(tempfile::tempdir().unwrap().into());
    let (options, home, identity) =
        (relay.options(), relay.process.home.clone(), relay.process.path("relay/identity.pem"));
    let client = Client::connect(options.clone()).unwrap();
    drop(relay);
    let relay = start(home.clone());
    client.tasks().unwrap();

    drop(relay);
    std::fs::remove_file(identity).unwrap();
    let relay = start(home);
    let shown = relay.address.rsplit('/').next().unwrap();
    assert_fails(
        client.tasks(),
        ErrorCode::Unauthorized,
        &format!("so no token was sent. It shows {shown}"),
    );
    let unpinned = options.at(Some(&format!("relay://127.0.0.1:{}", port.number())), None);
    assert_fails(
        Client::connect(unpinned).map(drop),
        ErrorCode::Unauthorized,
        "the address has no fingerprint",
    );
    assert!(!relay.process.log().contains("admitted"));
}

#[test]
fn nothing_passes_without_tls_and_idle_strangers_keep_nobody_out() {
    let (mut execd, relay) = relayed(&[]);
    let connect = || TcpStream::connect(("127.0.0.1", relay.process.port)).unwrap();
    let (mut plain, mut reply) = (connect(), Vec::new());
    let _ = plain.write_all(
        format!(
            "{}\n{{\"cmd\":\"shutdown\"}}\n",
            json!({"cmd": "connection.open", "token": relay.token})
        )
        .as_bytes(),
    );
    let _ = plain.read_to_end(&mut reply);
    assert!(!reply.starts_with(b"{"));
    let _strangers = Vec::from_iter((0..140).map(|_| connect()));
    assert_eq!(Client::connect(relay.options()).unwrap().ask(v1::Ping {}).reply, "pong");
    assert!(execd.child.try_wait().unwrap().is_none());
}

#[test]
fn a_read_only_token_can_look_but_change_and_evaluate_nothing() {
    let (execd, relay) = relayed(&[&image("motor"), &program("spin")]);
    let (owner, guest) = (execd.client(), Client::connect(read_only(&relay)).unwrap());
    owner.attach(2).unwrap();
    guest.attach(2).unwrap();
    let (remote, frame) = (guest.remote().unwrap(), guest.frame(2, 0).unwrap().handle);
    assert!(remote.session().observer && remote.options().is_observer());
    assert_eq!(
        guest.registers(frame).unwrap(),
        owner.registers(owner.frame(2, 0).unwrap().handle).unwrap()
    );

    assert_fails(
        guest.evaluate(frame, "1", Format::Natural),
        ErrorCode::ReadOnly,
        "cannot evaluate anything",
    );
    assert_fails(
        guest.look(frame, "1", Format::Natural),
        ErrorCode::ReadOnly,
        "cannot evaluate anything",
    );
    assert_fails(guest.resume(2, Motion::Continue), ErrorCode::ReadOnly, "cannot change anything");
    assert_fails(
        guest.add_breakpoint(at_function("main"), None),
        ErrorCode::ReadOnly,
        "cannot change anything",
    );
    assert_fails(guest.load(&program("sums")), ErrorCode::ReadOnly, "cannot change anything");
    let owners = owner.remote().unwrap().session().id;
    let releases = guest.subscribe(hsxdbg::Filter::new([hsxdbg::EventType::LockReleased])).unwrap();
    owner.remote().unwrap().request(v1::DetachSession { pid: Some(2) }).unwrap();
    assert!(!json!(releases.next_event(PATIENCE).unwrap().unwrap()).to_string().contains(&owners));
    assert!(!json!([remote.request(v1::ListSessions {}).unwrap()]).to_string().contains(&owners));
    assert!(
        !json!([remote.request(v1::ReadLog::default()).unwrap()]).to_string().contains(&owners)
    );
}

/// A client that does not keep to the library's manners.
#[test]
fn the_executive_holds_a_read_only_token_to_reading_whatever_is_sent() {
    let (execd, relay) = relayed(&[&image("motor")]);
    let (owner, token) = (execd.client(), Some(relay.run(&["token", "guest", "--read-only"])));
    let dialling =
        hsx_routes::Dialling { token, broker: None, is_observer: false, timeout: PATIENCE };
    let channel =
        hsx_routes::Channel::open(&hsx_routes::Route::parse(&relay.address).unwrap(), dialling)
            .unwrap();
    let mut channel = std::io::BufReader::new(channel);
    let mut ask = |request: serde_json::Value| {
        let mut reply = String::new();
        channel.get_mut().write_all(format!("{request}\n").as_bytes()).unwrap();
        std::io::BufRead::read_line(&mut channel, &mut reply).unwrap();
        serde_json::from_str::<serde_json::Value>(&reply).unwrap()
    };
    assert_eq!(ask(json!({"cmd": "connection.open", "read_only": false}))["status"], "error");
    assert_eq!(
        ask(json!({"cmd": "session.close", "session": owner.remote().unwrap().session().id}))["error"],
        "session_required"
    );
    assert_eq!(ask(json!({"cmd": "session.open", "pid_lock": 1}))["status"], "error");
    let session = ask(json!({"cmd": "session.open", "observer": false}))["session"].take();
    assert_eq!(session["observer"], true);

    let changes = v1::entries()
        .map(|entry| entry.about)
        .filter(|it| matches!(it.access, v1::Access::Shared | v1::Access::Write));
    let mut tried = 0;
    for (cmd, op) in changes.map(|about| about.spelling()) {
        for session in [&json!(null), &session["id"]] {
            let fields = json!({
                "cmd": cmd, "op": if cmd == "dbg" { "attach" } else { op }, "session": session, "pid": 1, "path": "a", "mode": 1,
                "rate": 1, "reg": "r1", "value": 1, "addr": 0, "data": "00", "expr": "0", "watch": 1, "records": [],
                "name": "a", "target": "a", "handle": 1, "stream": "out", "oid": 1,
            });
            let error = ask(fields)["error"].take();
            assert!(
                error
                    .as_str()
                    .is_some_and(|it| it.starts_with("read_only") || it == "session_required"),
                "{cmd} {op}: {error}"
            );
            tried += 1;
        }
    }
    assert!(tried > 80);

    let refusal = std::iter::repeat_with(|| ask(json!({"cmd": "session.open"}))["error"].take())
        .find(|error| !error.is_null());
    assert_eq!(refusal.unwrap(), "the limit is 1024 read-only sessions");
    assert!(Client::connect(relay.options()).is_ok());
}

#[test]
fn an_executive_of_version_1_is_relayed_but_never_as_read_only() {
    let (_execd, relay) = relayed(&["--version-1-only"]);
    assert_eq!(Client::connect(relay.options()).unwrap().start("spin"), 1);
    assert_fails(
        Client::connect(read_only(&relay)).map(drop),
        ErrorCode::Unsupported,
        "cannot hold anybody to reading",
    );
}

#[test]
fn a_lua_hosts_own_token_stays_with_the_relay_and_a_guest_runs_no_lua() {
    let host = hsx_mlua::Debugger::builder().token(TOKEN).listen(0).unwrap();
    let (lua, port) = (mlua::Lua::new(), host.port().unwrap());
    let pid = host.add(&lua, "host").unwrap();
    assert_fails(
        Client::connect(Relay::to_host(port, "stale").options()).map(drop),
        ErrorCode::Refused,
        "needs a token of its own",
    );

    let relay = Relay::to_host(port, TOKEN);
    let (owner, guest) =
        (Client::connect(relay.options()).unwrap(), Client::connect(read_only(&relay)).unwrap());
    owner.attach(pid).unwrap();
    owner.wait_for_stop(drop).unwrap();
    owner.resume(pid, Motion::Continue).unwrap();
    hsx_mlua::stop_on_entry(&lua);
    let script = std::thread::spawn(move || {
        lua.load("local level = 7\nreturn touched").eval::<Option<bool>>().unwrap()
    });
    owner.wait_for_stop(drop).unwrap();
    guest.attach(pid).unwrap();
    let frame = guest.frame(pid, 0).unwrap().handle;
    assert_fails(
        guest.evaluate(frame, "touched = true", Format::Natural),
        ErrorCode::ReadOnly,
        "cannot evaluate",
    );
    assert!(!guest.scopes(frame).unwrap().is_empty());
    owner.remote().unwrap().close();
    assert_eq!(script.join().unwrap(), None);
}

#[test]
fn a_connection_that_is_cut_in_mid_step_loses_no_stop_and_repeats_no_request() {
    let (execd, port) = (Execd::with(&[&image("spin"), &program("sums")]), ReservedPort::new());
    let start = |home| Relay::start_in(home, port.number(), execd.port, &[]);
    let (relay, near) = (start(tempfile::tempdir().unwrap().into()), execd.client());
    let (far, home) = (
        Client::connect(relay.options().lossless().reconnect(
            1000,
            PATIENCE / 6000,
            PATIENCE / 600,
        ))
        .unwrap(),
        relay.process.home.clone(),
    );
    far.attach(2).unwrap();
    far.wait_for_stop(drop).unwrap();
    far.add_breakpoint(at_function("sum"), None).unwrap();

    // A long step is under way when the relay dies, and so is a stop that its client has not read.
    let stepping = far.clone();
    let step = std::thread::spawn(move || {
        stepping.remote()?.request(v1::Step {
            pid: Some(1),
            steps: Some(u64::MAX / 4),
            source_only: None,
        })
    });
    eventually(|| (near.task(1).steps > Some(0)).then_some(()));
    far.resume(2, Motion::Continue).unwrap();
    signal(relay.process.child.id(), Signal::STOP);
    eventually(|| near.task(2).is_stopped.then_some(()));
    drop(relay);
    assert_fails(step.join().unwrap(), ErrorCode::Uncertain, "may or may not have been done");

    let _relay = start(home);
    assert!(matches!(far.wait_for_stop(drop).unwrap().reason, StopReason::Breakpoint { .. }));
    assert_eq!(
        (near.ask(v1::ClockStatus {}).clock.manual_steps, far.remote().unwrap().renewals()),
        (1, 0)
    );
}

#[test]
fn it_says_when_its_target_is_missing_or_not_on_this_machine() {
    let (port, folder) = (ReservedPort::new(), Folder::with(&[]));
    let relay = Relay::to(port.number());
    assert_fails(
        Client::connect(relay.options()).map(drop),
        ErrorCode::Disconnected,
        "the relay's target, 127.0.0.1",
    );
    folder.fails(
        &["relay", "--listen", "0", "--host", "192.0.2.1"],
        "192.0.2.1 is not a loopback address",
    );
    folder.fails(
        &["relay", "--listen-host", "127.0.0.1", "--listen", &relay.process.port.to_string()],
        "it is in use",
    );
    folder.succeeds(&["relay", "token", "desk", "-o", "desk.token"]);
    folder.fails(&["relay", "token", "desk"], "there is a token for 'desk' already");
    folder.fails(&["relay", "token", "other", "-o", "desk.token"], "exists already");
    folder.fails(&["relay", "revoke", "dsk"], "did you mean 'desk'?");
}
