//! The cache never differs from the executive, whoever changes what.

use hsxdbg::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use crate::network::Proxy;
use crate::support::shorthand::Shorthand;
use crate::support::{Execd, PATIENCE, image};

/// Calls, stores across a page's end, sends and receives, for ever.
const BUSY: &str = r#"
.cmd {"group":1,"id":1,"handler":"scribble"}
main:
    LDI32 R1, name
    LDI R2, 48
    LDI R3, 3
    SVC 0x501
    LDI32 R1, name
    LDI R2, 3
    SVC 0x500
    MOV R8, R1
again:
    CALL scribble
    MOV R1, R8
    LDI32 R2, total
    LDI R3, 4
    SVC 0x502
    SVC 0x502
    MOV R1, R8
    LDI32 R2, 0x40FE
    LDI R4, 0
    SVC 0x503
    JMP again
scribble:
    LDI32 R2, total
    LD R0, [R2+0]
    LDI R1, 77
    ADD R0, R0, R1
    PUSH R0
    ST [R2+0], R0
    POP R0
    RET
.data
total: .word 0
name: .asciz "app:box"
"#;

#[derive(Clone, Debug)]
enum Deed {
    Steps(u64),
    NextLine,
    RunAWhile,
    Write(u32, Vec<u8>),
    Poke(u32, u8),
    SetRegister(u32, u8),
    Assign(u8),
    Send,
    Receive,
    CallCommand,
    Watch(&'static str),
    WatchBytes,
    ToggleWatch,
    Unwatch,
    Restart,
    LoseConnections,
    ReadRegisters,
    ReadStack,
    ReadMemory(u32, usize),
    ReadWatches,
    ReadMailboxes,
}

fn deed() -> impl Strategy<Value = Deed> {
    use Deed::*;
    let address =
        || prop_oneof![4 => 0x4000..0x4004u32, 3 => 0x40F8..0x4104u32, 1 => 0xFFF0..0x10004u32];
    let plain = vec![
        NextLine,
        RunAWhile,
        Send,
        Receive,
        CallCommand,
        WatchBytes,
        ToggleWatch,
        Unwatch,
        Restart,
        LoseConnections,
    ];
    prop_oneof![
        3 => (1..12u64).prop_map(Steps),
        2 => (address(), prop::collection::vec(any::<u8>(), 1..9)).prop_map(|(at, data)| Write(at, data)),
        1 => (address(), any::<u8>()).prop_map(|(at, byte)| Poke(at, byte)),
        1 => (9..13u32, any::<u8>()).prop_map(|(register, value)| SetRegister(register, value)),
        1 => any::<u8>().prop_map(Assign),
        1 => prop::sample::select(vec!["total", "r9", "total + r0"]).prop_map(Watch),
        6 => prop::sample::select(plain),
        8 => (address(), 1..300usize).prop_map(|(at, length)| ReadMemory(at, length)),
        20 => prop::sample::select(vec![ReadRegisters, ReadStack, ReadWatches, ReadMailboxes]),
    ]
}

/// Does a deed that changes something. Some are refused, which must leave the cache right too.
fn perform(client: &Client, pid: Pid, deed: &Deed) -> Result<()> {
    let remote = client.remote()?;
    let raw = |request: serde_json::Value| {
        remote.request_json(request.as_object().unwrap().clone()).map(drop)
    };
    let frame = || client.frame(pid, 0).map(|frame| frame.handle);
    let first_watch = || client.breakpoints().map(|all| all.into_iter().next());
    let resume = |motion: Motion| {
        let stops = client.subscribe(Filter::new([EventType::Resumed, EventType::Stopped]))?;
        while stops.next_event(std::time::Duration::ZERO)?.is_some() {}
        client.resume(pid, motion.clone())?;
        if motion == Motion::Continue {
            client.pause(pid)?;
            remote.request(v1::StopClock {})?;
        }
        while !matches!(stops.next_event(PATIENCE)?.unwrap().kind, EventKind::Stopped(_)) {}
        Ok(())
    };
    match *deed {
        Deed::Steps(steps) => raw(json!({"cmd": "step", "pid": pid, "steps": steps})),
        Deed::NextLine => resume(Motion::Over),
        Deed::RunAWhile => resume(Motion::Continue),
        Deed::Write(address, ref data) => client.write_memory(pid, address, data),
        Deed::Poke(addr, byte) => {
            raw(json!({"cmd": "poke", "pid": pid, "addr": addr, "data": format!("{byte:02x}")}))
        }
        Deed::SetRegister(reg, value) => {
            raw(json!({"cmd": "vm_reg_set", "pid": pid, "reg": reg, "value": value}))
        }
        Deed::Assign(value) => {
            client.assign(frame()?, "total", &value.to_string(), Format::Natural).map(drop)
        }
        Deed::Send => client.send(pid, "app:box", b"hi"),
        Deed::Receive => raw(json!({"cmd": "mailbox_recv", "pid": pid, "handle": 5})),
        Deed::CallCommand => client.call_command(0x101).map(drop),
        Deed::Watch(expression) => {
            let mut spec = BreakpointSpec::watching(expression, DataAccess::Change);
            (spec.action, spec.pid) = (Action::Report, Some(pid));
            client.add_breakpoint(spec, Some(frame()?)).map(drop)
        }
        Deed::WatchBytes => raw(json!({"cmd": "watch.add", "pid": pid, "expr": "0x40FE"})),
        Deed::ToggleWatch => first_watch()?.map_or(Ok(()), |mut watch| {
            watch.spec.enabled ^= true;
            client.change_breakpoint(watch.id, watch.spec).map(drop)
        }),
        Deed::Unwatch => first_watch()?.map_or(Ok(()), |watch| client.remove_breakpoint(watch.id)),
        Deed::Restart => {
            remote.attach(pid)?;
            client.restart().and(remote.detach(None))
        }
        _ => Ok(()),
    }
}

/// Holds what the cache says to what `client` is told when it asks.
fn compare(
    cache: &mut Cache,
    client: &Client,
    pid: Pid,
    deed: &Deed,
) -> std::result::Result<(), TestCaseError> {
    match *deed {
        Deed::ReadRegisters => {
            prop_assert_eq!(
                cache.registers(pid),
                client.frame(pid, 0).and_then(|frame| client.registers(frame.handle))
            )
        }
        Deed::ReadStack => {
            let places = |stack: Backtrace| {
                Vec::from_iter(stack.frames.into_iter().map(|frame| frame.place))
            };
            let cached = cache.backtrace(pid).unwrap();
            prop_assert!(client.scopes(cached.frames[0].handle).is_ok(), "a stale handle");
            prop_assert_eq!(places(cached), places(client.backtrace(pid, Page::ALL).unwrap()));
        }
        Deed::ReadMemory(address, length) => {
            prop_assert_eq!(
                cache.read_memory(pid, address, length),
                client.read_memory(pid, address, length)
            )
        }
        Deed::ReadWatches => {
            let cached = cache.watches().unwrap().into_iter().map(|watch| (watch.id, watch.value));
            let asked =
                client.breakpoints().unwrap().into_iter().map(|watch| (watch.id, watch.value));
            prop_assert_eq!(Vec::from_iter(cached), Vec::from_iter(asked));
        }
        Deed::ReadMailboxes => prop_assert_eq!(cache.mailboxes(), client.mailboxes()),
        _ => {}
    }
    Ok(())
}

#[test]
fn it_never_differs_from_the_executive() {
    let execd = Execd::start();
    let (proxy, path) = (Proxy::to(&execd), execd.write("busy.mvasm", BUSY));
    let (other, hits) = (execd.client(), std::cell::Cell::new(0));
    let cases = std::env::var("PROPTEST_CASES").map_or(24, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        max_shrink_iters: 1000,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(
        &prop::collection::vec((deed(), any::<bool>()), 1..150),
        |deeds| {
            other.tasks().unwrap().iter().for_each(|task| other.terminate(task.pid).unwrap());
            let pid = other.ask(v1::Load { path: path.clone(), symbols: None }).image.pid;
            other.pause(pid).unwrap();
            let own = Client::connect(proxy.options.clone()).unwrap();
            let mut cache = Cache::new(&own).unwrap();
            for (deed, is_own) in &deeds {
                let _ = perform(if *is_own { &own } else { &other }, pid, deed);
                if let Deed::LoseConnections = deed {
                    proxy.cut();
                }
                if !is_own || matches!(deed, Deed::LoseConnections) {
                    // The cache is as new as its client's last reply.
                    own.ask(v1::Ping {});
                }
                compare(&mut cache, &own, pid, deed)?;
            }
            hits.set(hits.get() + cache.stats().hits);
            Ok(())
        },
    );
    outcome.unwrap_or_else(|failure| panic!("{failure:?}"));
    assert!(hits.get() > 100, "only {} answers came from the cache", hits.get());
}

#[test]
fn it_asks_once_and_takes_in_another_sessions_write() {
    let execd = Execd::start();
    let (proxy, owner) = (Proxy::to(&execd), execd.client());
    let pid = owner.load(&image("counter")).unwrap().pid;
    let observer = Client::connect(proxy.options.clone().observer(true)).unwrap();
    let mut cache = Cache::new(&observer).unwrap();
    let mut look = || {
        observer.ask(v1::Ping {});
        (
            cache.read_memory(pid, 0x4000, 1).unwrap()[0],
            cache.registers(pid).unwrap()[8].value.unwrap(),
        )
    };
    assert_eq!([look(), look()], [(0, 0); 2]);
    owner.write_memory(pid, 0x4000, &[9]).unwrap();
    assert_eq!((look(), proxy.count("debug.memory.read")), ((9, 0), 1));
    owner.step(pid, 3);
    assert_eq!((look(), proxy.count("debug.memory.read")), ((9, 5), 2));
}

#[test]
fn it_answers_while_another_thread_waits_for_events() {
    let execd = Execd::start();
    let owner = execd.client();
    let pid = owner.load(&image("counter")).unwrap().pid;
    let observer = Client::connect(execd.options().observer(true)).unwrap();
    let mut cache = Cache::new(&observer).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| observer.wait_for_stop(drop).unwrap());
        (0..50).for_each(|_| _ = cache.read_memory(pid, 0x4000, 4).unwrap());
        owner.run(pid, Motion::Instruction);
    });
    assert_eq!(cache.stats().misses, 1);
}
