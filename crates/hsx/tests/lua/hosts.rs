//! What hosts do with their Lua states.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use hsx_mlua::Debugger;
use hsxdbg::Motion::*;
use hsxdbg::*;
use mlua::{Function, HookTriggers, Lua, Thread, VmState};

use crate::harness::*;
use crate::support::lua::host;

fn in_process() -> (Debugger, Client) {
    Debugger::builder().capture_output().in_process().unwrap()
}

fn at(file: &str, line: u32) -> BreakpointSpec {
    BreakpointSpec::at(Location::Line { file: file.into(), line })
}

fn value(client: &Client, pid: Pid, text: &str) -> String {
    client.evaluate(client.frame(pid, 0).unwrap().handle, text, Format::Natural).unwrap().value
}

fn hosted(lua: Lua, work: impl FnOnce(&Lua) -> i32 + Send + 'static) -> Debuggee {
    let (client, pid, hosting) = host(Mode::Embedded, lua, work);
    Debuggee::new("chunk".into(), client, pid, Box::new(hosting))
}

#[test]
fn a_coroutine_from_before_the_debugger_stops_when_its_idle_host_resumes_it() {
    let (lua, text) = (Lua::new(), "for n = 1, 9 do\n coroutine.yield(n)\nend");
    let old: Thread =
        lua.create_thread(lua.load(text).set_name("counter").into_function().unwrap()).unwrap();
    assert_eq!(old.resume::<i32>(()).unwrap(), 1);

    let (debugger, client) = in_process();
    let pid = debugger.add(&lua, "game").unwrap();
    let id = client.add_breakpoint(at("counter", 2), None).unwrap().id;
    let host = std::thread::spawn(move || old.resume::<i32>(()).unwrap());
    let stop = client.wait_for_stop(drop).unwrap();
    assert_eq!(
        (stop.reason, value(&client, stop.pid, "n")),
        (StopReason::Breakpoint { breakpoints: vec![id] }, "2".into())
    );
    assert_eq!(client.breakpoints().unwrap()[0].places[0].line, Some(2));
    assert!(client.source(pid, "counter", Page::ALL).unwrap_err().message.contains("is not known"));
    // Nothing but the loss of its client lets it go on.
    drop(client);
    assert_eq!(host.join().unwrap(), 2);
}

#[test]
fn several_states_stop_by_themselves() {
    let (debugger, client) = in_process();
    client.add_breakpoint(at("shared", 2), None).unwrap();
    let mut hosts = Vec::new();
    for name in ["left", "right"] {
        let lua = Lua::new();
        let pid = debugger.add(&lua, name).unwrap();
        hosts.push((
            pid,
            std::thread::spawn(move || {
                hsx_mlua::load(&lua, "=shared", "local name = ...\nreturn name")
                    .call::<String>(name)
                    .unwrap()
            }),
        ));
        assert_eq!(client.wait_for_stop(drop).unwrap().pid, pid);
    }
    assert_eq!(client.breakpoints().unwrap()[0].hits, 2);
    let kept = client.frame(hosts[0].0, 0).unwrap().handle;
    let (right, thread) = hosts.pop().unwrap();
    client
        .assign(client.frame(right, 0).unwrap().handle, "name", "name .. '!'", Format::Natural)
        .unwrap();
    client.resume(right, Continue).unwrap();
    assert_eq!(
        (client.wait_for_stop(drop).unwrap().reason, thread.join().unwrap()),
        (StopReason::Exited { exit_code: 0 }, "right!".into())
    );

    assert_eq!(client.evaluate(kept, "name", Format::Natural).unwrap().value, "\"left\"");
    assert_eq!(Vec::from_iter(client.tasks().unwrap().into_iter().map(|task| task.name)), ["left"]);
    drop(debugger);
    assert_eq!(hosts.pop().unwrap().1.join().unwrap(), "left");
}

#[test]
fn an_async_host_is_stepped_across_its_awaits_and_paused_on_any_thread() {
    let lua = Lua::new();
    let fetch = lua.create_async_function(|_, n: i32| async move {
        tokio::task::yield_now().await;
        Ok(n * 2)
    });
    lua.globals().set("fetch", fetch.unwrap()).unwrap();
    let text = "local first = fetch(1)\nlocal second = fetch(first)\nprint 'spinning'\nwhile second > 0 do end";
    let mut program = hosted(lua, move |lua| {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).build().unwrap();
        let call =
            hsx_mlua::load(lua, "=chunk", text).into_function().unwrap().call_async::<()>(());
        runtime.block_on(runtime.spawn(call)).unwrap().is_err().into()
    });
    program.pid = program.tasks().unwrap()[1].pid;
    assert_eq!([program.go(Over).place.line, program.go(Into).place.line], [Some(2), Some(3)]);
    assert_eq!(program.value("first, second"), "2, 4");

    program.resume(program.pid, Continue).unwrap();
    program.wait_for_output("spinning");
    program.pause(program.pid).unwrap();
    program.stop();
    crate::support::eventually(|| program.frame(program.pid, 0).ok());
    program.value("second = 0");
    assert_eq!(program.run_to_exit(), 0);
}

#[test]
fn a_step_out_of_a_callback_ends_in_the_next() {
    let mut program = hosted(Lua::new(), |lua| {
        let tick: Function =
            hsx_mlua::load(lua, "=chunk", "return function(n)\nassert(n > 1)\nend").eval().unwrap();
        (1..=3).filter(|&n| tick.call::<()>(n).is_err()).count() as i32
    });
    program
        .add_breakpoint(
            {
                let mut once = at("chunk", 2);
                once.temporary = true;
                once
            },
            None,
        )
        .unwrap();
    program.go(Continue);
    // The first call ends with an error, and the second with a return.
    assert_eq!((program.go(Over).place.line, program.value("n")), (Some(2), "2".into()));
    assert_eq!(
        (program.go(Out(program.handle(0))).place.line, program.value("n")),
        (Some(2), "3".into())
    );
    assert_eq!(program.run_to_exit(), 1);
}

#[test]
fn an_error_from_rust_is_shown_and_stops_once() {
    let lua = Lua::new();
    lua.globals()
        .set(
            "fail",
            lua.create_function(|_, ()| Err::<(), _>(mlua::Error::runtime("no disk"))).unwrap(),
        )
        .unwrap();
    lua.globals()
        .set("call", lua.create_function(|_, callback: Function| callback.call::<()>(())).unwrap())
        .unwrap();
    let mut program = hosted(lua, |lua| {
        hsx_mlua::load(lua, "=chunk", "call(function()\nfail()\nend)").exec().is_err().into()
    });
    program.catch(false);
    let stop = program.go(Continue);
    assert_eq!(
        stop.reason,
        StopReason::Fault {
            fault: "uncaught_error".into(),
            message: "runtime error: no disk".into()
        }
    );
    assert_eq!(
        (stop.place.line, program.functions()),
        (Some(2), ["<function 1>", "call", "main chunk"].map(String::from).into())
    );
    assert_eq!(program.run_to_exit(), 1);
}

#[test]
fn a_hosts_own_hook_and_memory_limit_keep_working() {
    const TEXT: &str =
        "local n = 0\nfor i = 1, 1000 do\nn = n + i\nend\nreturn (pcall(string.rep, 'x', 1e7))";
    let counted = |lua: &Lua| {
        let (count, chunk) = (
            Arc::new(AtomicUsize::new(0)),
            hsx_mlua::load(lua, "=chunk", TEXT).into_function().unwrap(),
        );
        let counter = count.clone();
        let hook = move |_: &Lua, _: &mlua::debug::Debug| {
            counter.fetch_add(1, Ordering::Relaxed);
            Ok(VmState::Continue)
        };
        lua.set_memory_limit(1 << 20).unwrap();
        lua.set_hook(HookTriggers::new().every_nth_instruction(7), hook).unwrap();
        hsx_mlua::rearm(lua);
        assert!(!chunk.call::<bool>(()).unwrap());
        count.load(Ordering::Relaxed) as i32
    };
    let mut program = hosted(Lua::new(), counted);
    let mut spec = at("chunk", 3);
    spec.hit_filter = Some(HitFilter::Only(500));
    program.add_breakpoint(spec, None).unwrap();
    program.go(Continue);
    assert_eq!(program.value("i"), "500");
    assert!(program.complaint("('x'):rep(1e7)").contains("out of memory"));
    assert_eq!(program.run_to_exit(), counted(&Lua::new()) as u32);
}

#[test]
fn a_terminated_state_stays_so_until_it_is_removed() {
    let (lua, (debugger, client)) = (Lua::new(), in_process());
    let (tell_entered, entered) = mpsc::channel();
    let (open, gate) = mpsc::channel::<()>();
    let gate = std::sync::Mutex::new(gate);
    let block = lua.create_function(move |_, ()| {
        Ok(tell_entered.send(()).is_ok() && gate.lock().unwrap().recv().is_ok())
    });
    lua.globals().set("block", block.unwrap()).unwrap();
    let pid = debugger.add(&lua, "game").unwrap();
    std::thread::scope(|scope| {
        let host = scope.spawn(|| lua.load("pcall(block) survived = true").exec());
        entered.recv().unwrap();
        client.terminate(pid).unwrap();
        let mut warnings = Vec::new();
        client.wait_for_stop(|event| warnings.push(format!("{event:?}"))).unwrap();
        assert!(warnings[0].contains("ends only when that returns"), "{warnings:?}");
        drop(open);
        assert!(matches!(host.join().unwrap(), Err(mlua::Error::MemoryError(_))));
    });
    assert!(hsx_mlua::is_terminated(&lua) && lua.load("return 1").exec().is_err());
    assert_eq!(lua.globals().get::<Option<bool>>("survived").unwrap(), None);
    lua.create_table().unwrap();

    hsx_mlua::remove(&lua);
    assert!(!hsx_mlua::is_terminated(&lua) && lua.load("return 1").exec().is_ok());
    assert_ne!(debugger.add(&lua, "again").unwrap(), pid);
}
