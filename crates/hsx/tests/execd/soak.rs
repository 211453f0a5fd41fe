//! An executive among clients that come, stall and die. `cargo xtask soak` makes it last.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Execd, eventually};
use crate::wire::{Wire, items};

/// It stops at 4 in each pass, with the number of that pass in R1.
const COUNTER: &str = "LDI R2, 1\nagain: ADD R1, R1, R2\nLDI R0, 1\nSVC 0x600\nJMP again";
/// Until then history and the lists of events are filling up to their limits.
const SETTLING: Duration = Duration::from_secs(240);
const STALL: Duration = Duration::from_millis(300);

struct Soak {
    execd: Execd,
    program: String,
    end: Instant,
}

impl Soak {
    /// Gives how often it did.
    fn repeat(&self, mut visit: impl FnMut(u64)) -> u64 {
        (0..).take_while(|&round| round < 2 || Instant::now() < self.end).map(&mut visit).count()
            as u64
    }

    fn figure(&self, name: &str) -> u64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.execd.child.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        line.split_whitespace().next().unwrap().parse().unwrap()
    }

    fn threads_and_descriptors(&self) -> (u64, usize) {
        let descriptors = std::fs::read_dir(format!("/proc/{}/fd", self.execd.child.id()));
        (self.figure("Threads:"), descriptors.unwrap().count())
    }

    fn short_session(&self) -> Wire {
        self.execd.session_with(&["debug"], json!({"heartbeat_s": 5}))
    }

    /// It stays throughout, and each of its resumes ends in the stop of the next pass.
    fn debug_every_pass(&self) -> u64 {
        let mut debugger = self.execd.session_with(&["debug"], json!({"heartbeat_s": 300}));
        let pid = debugger.load(&self.program);
        debugger.on(pid, "session.attach");
        let stops = json!({"categories": ["debug.stopped"], "attached": true});
        debugger.ok(json!({"cmd": "events.subscribe", "filters": stops}));
        debugger.debug_break_at(4);
        let mut last_pass = None;
        let stops = self.repeat(|_| {
            debugger.debug_continue(pid);
            let stop = debugger.expect("debug.stopped");
            debugger.ack(&stop);
            let pass = debugger.on(pid, "dumpregs")["registers"]["regs"][1].as_u64().unwrap();
            assert_eq!(stop["data"]["reason"], "breakpoint");
            assert!(last_pass.replace(pass).is_none_or(|last| last + 1 == pass));
            std::thread::sleep(STALL / 30);
        });
        debugger.on(pid, "kill");
        debugger.ok(json!({"cmd": "session.close"}));
        stops
    }

    /// Each takes a task, and dies with its lock and a breakpoint. The next has to get them.
    fn die_with_a_lock(&self, pid: u32) -> u64 {
        self.repeat(|_| {
            let mut debugger = self.short_session();
            eventually(|| {
                let reply = debugger.ask(json!({"cmd": "session.attach", "pid": pid}));
                std::thread::sleep(STALL / 10);
                (reply["status"] == "ok").then_some(())
            });
            debugger.debug_break_at(4);
            debugger.debug_continue(pid);
        })
    }

    /// Each reads nothing while events and replies pile up, and then goes in the middle of a line.
    fn stall(&self) -> u64 {
        self.repeat(|round| {
            let mut staller = self.short_session();
            staller.ok(json!({"cmd": "events.subscribe"}));
            let requests =
                format!("{}\n", json!({"cmd": "peek", "pid": 1, "addr": 0, "length": 16384}));
            staller
                .socket
                .get_mut()
                .write_all(requests.repeat(round as usize % 100).as_bytes())
                .unwrap();
            staller.socket.get_mut().write_all(br#"{"cmd": "pi"#).unwrap();
            std::thread::sleep(STALL * (1 + round as u32 % 8));
        })
    }

    fn come_and_go(&self) -> u64 {
        self.repeat(|_| {
            let mut visitor = self.short_session();
            let pid = visitor.load(&self.program);
            visitor.ok(json!({"cmd": "trace", "pid": pid, "mode": "on"}));
            visitor.ok(json!({"cmd": "watch", "op": "add", "pid": pid, "expr": "0x4000"}));
            visitor.step(pid, 20);
            visitor.on(pid, "stack");
            visitor.on(pid, "kill");
            visitor.ok(json!({"cmd": "session.close"}));
            std::thread::sleep(STALL / 3);
        })
    }

    /// Its resident kilobytes, from when it has settled.
    fn watch_memory(&self) -> Vec<u64> {
        let (start, mut samples) = (Instant::now(), Vec::new());
        self.repeat(|_| {
            std::thread::sleep(STALL);
            samples.extend((start.elapsed() > SETTLING).then(|| self.figure("VmRSS:")));
        });
        samples
    }
}

/// The sleeps set the clients' pace, and wait for nothing.
#[test]
fn nothing_is_lost_or_leaked() {
    let seconds = std::env::var("HSX_SOAK_SECONDS").map_or(1, |seconds| seconds.parse().unwrap());
    let execd = Execd::with(&["--rewind-memory", "1"]);
    let (program, mut keeper) = (execd.write("counter.mvasm", COUNTER), execd.wire());
    let (_free, victim) = (keeper.load(&program), keeper.load(&program));
    keeper.clock("start");
    let soak = Soak { execd, program, end: Instant::now() + Duration::from_secs(seconds) };
    let (at_first, visits) = (soak.threads_and_descriptors(), AtomicU64::new(0));

    let count = |clients| visits.fetch_add(clients, Ordering::Relaxed);
    let (stops, memory) = std::thread::scope(|scope| {
        scope.spawn(|| count(soak.die_with_a_lock(victim)));
        scope.spawn(|| count(soak.stall()));
        scope.spawn(|| count(soak.stall()));
        scope.spawn(|| count(soak.come_and_go()));
        let memory = scope.spawn(|| soak.watch_memory());
        (soak.debug_every_pass(), memory.join().unwrap())
    });

    eventually(|| {
        std::thread::sleep(STALL / 3);
        items(&keeper.ok(json!({"cmd": "session.list"}))["sessions"]).is_empty().then_some(())
    });
    eventually(|| (soak.threads_and_descriptors() == at_first).then_some(()));
    keeper.see_running(victim, 100);
    keeper.on(victim, "pause");
    println!("{visits:?} clients and {stops} stops; threads and descriptors: {at_first:?}");
    // A short run has no samples, as it ends before memory settles.
    let quarters = memory.chunks(memory.len().div_ceil(4).max(1));
    let peaks = Vec::from_iter(quarters.filter_map(|quarter| quarter.iter().max()));
    println!("the peak of each quarter, in kB: {peaks:?}");
    assert!(peaks.iter().all(|&&peak| peak * 100 <= peaks[0] * 105));
}
