//! Many nodes, from a desk.

use std::process::Command;

use hsxdbg::{Client, Motion, StopReason, v1};
use serde_json::Value;

use super::{Follower, program};
use crate::harness::{Finished, Folder, column};
use crate::support::bench::{Bench, hsx_in};
use crate::support::nats::Nats;
use crate::support::shorthand::{Shorthand, at_function};
use crate::support::{PATIENCE, Signal, eventually, signal};

pub struct Desk {
    pub folder: Folder,
    pub variables: Vec<(&'static str, String)>,
}

impl Desk {
    pub fn at(nats: &Nats) -> Self {
        Self { folder: Folder::with_example(), variables: vec![("NATS_URL", nats.url())] }
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = hsx_in(&self.folder.path(""));
        command.args(shlex::split(line).unwrap()).envs(self.variables.clone());
        command
    }

    pub fn run(&self, line: &str) -> Finished {
        self.command(line).output().unwrap().into()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let finished = self.run(line);
        assert_eq!((finished.status, &*finished.stderr), (0, ""), "{line}: {}", finished.stdout);
        finished.stdout
    }

    #[track_caller]
    pub fn fails(&self, line: &str, complaint: &str) {
        let Finished { status, stdout, stderr } = self.run(line);
        assert!(
            status != 0 && (stdout.clone() + &stderr).contains(complaint),
            "{line}: {stdout}{stderr}"
        );
    }

    /// Until the nodes and their health are these. From then on a roll call expects them.
    #[track_caller]
    pub fn sees(&self, names: &str, health: &str) {
        eventually(|| {
            let reply: Value = serde_json::from_str(&self.run("cluster --json").stdout).unwrap();
            let nodes = reply.get("result")?.get("nodes")?;
            (column(nodes, "node") == names && column(nodes, "health") == health).then_some(())
        })
    }
}

fn two_nodes() -> (Nats, [Bench; 2], Desk) {
    let nats = Nats::start();
    let (nodes, desk) =
        (["a", "b"].map(|name| Bench::node(&nats, name, "vm.clock = true")), Desk::at(&nats));
    desk.sees("a b", "healthy healthy");
    (nats, nodes, desk)
}

#[test]
fn nodes_are_listed_managed_and_loaded_one_or_all() {
    let (_nats, [a, b], desk) = two_nodes();
    desk.fails("cluster restart", "--node NAME, or --all");
    let before = [a.pid("exec"), b.pid("exec")];
    assert!(
        desk.ok("cluster restart exec --node b").starts_with("b  exec: stopped\nb  exec: started")
    );
    assert_eq!([a.pid("exec") == before[0], b.pid("exec") == before[1]], [true, false]);

    assert_eq!(
        desk.ok("cluster load --all --wait 1m logger.mvasm"),
        "a  loaded logger as task 1\nb  loaded logger as task 1\n"
    );
    assert!(desk.ok("cluster stack 1 --node a").contains("logger.mvasm"));
    assert!(b.client().task(1).program.contains("/uploads/"));
    assert!(
        desk.ok("dbg --host node:b -c 'attach 1' -c 'list print.inc:1'").contains("print_number")
    );

    desk.ok("cluster stop --node a");
    desk.sees("a b", "stopped healthy");
    let partial = desk.run("cluster load --node a,b,c sensor.mvasm --json");
    let nodes = serde_json::from_str::<Value>(&partial.stdout).unwrap()["result"]["nodes"].take();
    assert_eq!((partial.status, &nodes["b"]["result"]["image"]["pid"]), (1, &2.into()));
    assert!(nodes["a"]["error"].as_str().unwrap().ends_with("the node's executive is not running"));
    assert!(nodes["c"]["error"].as_str().unwrap().contains("no node 'c' is registered"));
    desk.ok("cluster start --all --wait 1m");
    assert!(desk.ok("cluster status --node a").contains("a  Node a is registered"));
    desk.fails("cluster start shell --all", "hsx shell --host node:NAME");
}

#[test]
fn a_node_that_is_frozen_or_gone_is_listed_until_it_is_forgotten() {
    let (_nats, [a, b], desk) = two_nodes();
    let frozen = a.pid("supervisor");
    signal(frozen, Signal::STOP);
    desk.sees("a b", "unreachable healthy");
    signal(frozen, Signal::CONT);
    drop(b);
    desk.sees("a b", "healthy unreachable");
    desk.fails("cluster status", "it failed on 1 of 2 nodes");
    desk.ok("cluster forget b");
    desk.sees("a", "healthy");
    desk.fails("cluster forget b", "no node 'b' has been seen");
}

#[test]
fn events_and_logs_are_followed_together_from_nodes_that_come_later_too() {
    let (nats, [a, _b], desk) = two_nodes();
    let (mut all, mut logs) = (
        Follower::of(&mut desk.command("cluster follow")),
        Follower::of(&mut desk.command("cluster logs -f -n 999 --json --node a")),
    );
    logs.sees(&[r#"{"node":"a","log":{"#, "exec: started"]);
    let _c = Bench::node(&nats, "c", "vm.clock = true");
    [" a ", " b ", " c "].iter().for_each(|node| all.sees(&[node, "following its events"]));
    desk.ok(&format!("cluster load --node a,b,c {:?}", program("sums")));
    for node in [" a ", " b ", " c "] {
        all.sees(&[node, "event", "task 1 stdout", "done"]);
        all.sees(&[node, "vm ", "task 1 returned"]);
    }
    signal(a.pid("vm"), Signal::KILL);
    all.sees(&[" a ", "the VM has ended"]);
    logs.sees(&["vm: restarted"]);
    assert_eq!(
        (logs.count(&[r#""node":"a""#]), logs.count(&["exec: started"])),
        (logs.seen.len(), 1)
    );
    assert!(
        desk.ok("cluster logs manager --wait 1m")
            .lines()
            .any(|line| line.contains(" c manager info    exec: started"))
    );
}

#[test]
fn a_debugger_and_its_node_outlast_the_brokers_restart() {
    let mut nats = Nats::start();
    let node = Bench::node(&nats, "a", "");
    let far = Client::connect(nats.options("a").lossless().reconnect(
        1000,
        PATIENCE / 6000,
        PATIENCE / 600,
    ))
    .unwrap();
    let (pid, near) = (far.load(&program("sums")).unwrap().pid, node.client());
    far.add_breakpoint(at_function("sum"), None).unwrap();

    // The request is lost with the broker, and sent again.
    signal(nats.child.id(), Signal::STOP);
    let resuming = far.clone();
    let resume = std::thread::spawn(move || resuming.resume(pid, Motion::Continue));
    near.ask(v1::Ping {});
    nats.kill();
    node.await_status(|status| status["nats"]["registered"] == false);
    nats.revive();
    resume.join().unwrap().unwrap();
    assert!(matches!(far.wait_for_stop(drop).unwrap().reason, StopReason::Breakpoint { .. }));
    assert_eq!((far.breakpoints().unwrap()[0].hits, far.remote().unwrap().renewals()), (1, 0));
    Desk::at(&nats).sees("a", "healthy");
    assert!(node.log("manager").contains("is lost; trying again"));
}

#[test]
fn a_node_waits_for_its_broker_and_for_its_name() {
    let mut nats = Nats::start();
    nats.kill();
    let with_name =
        |nats: &Nats| Bench::with(&format!("name = 'a'\nnats.url = '{}'", nats.url())).started();
    let problem =
        |bench: &Bench, text: &str| {
            drop(bench.await_status(|it| {
                it["nats"]["problem"].as_str().is_some_and(|it| it.contains(text))
            }))
        };
    let (first, desk) = (with_name(&nats), Desk::at(&nats));
    problem(&first, "cannot reach a broker");
    desk.fails("cluster", "cannot reach a broker");
    nats.revive();
    desk.sees("a", "healthy");

    let second = with_name(&nats);
    problem(&second, "another node is registered as 'a'");
    drop(first);
    second.await_status(|status| status["nats"]["registered"] == true);
}

#[test]
fn more_than_a_brokers_largest_message_gets_through() {
    let nats = Nats::start();
    let (_node, desk) = (Bench::node(&nats, "a", ""), Desk::at(&nats));
    desk.folder.write(
        "long.mvasm",
        format!("{}main:\n    RET\n", format!("; {}\n", "x".repeat(97)).repeat(25_000)),
    );
    desk.ok("cluster load --node a long.mvasm");
    let far = Client::connect(nats.options("a")).unwrap();
    assert_eq!(
        far.source(1, "long.mvasm", hsxdbg::Page::ALL).unwrap().lines.last().unwrap(),
        "    RET"
    );
}

#[test]
fn a_namesake_that_got_in_while_the_broker_had_lost_a_node_gives_way_to_it() {
    let mut nats = Nats::start();
    let (elder, desk) = (Bench::node(&nats, "a", ""), Desk::at(&nats));
    let frozen = elder.pid("supervisor");
    signal(frozen, Signal::STOP);
    nats.kill();
    nats.revive();
    let younger = Bench::node(&nats, "a", "");
    signal(frozen, Signal::CONT);
    younger.await_status(|it| {
        it["nats"]["problem"].as_str().is_some_and(|it| it.contains("another node"))
    });
    desk.sees("a", "healthy");
    desk.ok("cluster stop --node a");
    desk.fails("cluster status --check", "the bench is stopped");
    elder.fails("status --check", "the bench is stopped");
    younger.ok("status --check");
    desk.fails("cluster logs --node nobody", "no node 'nobody'");
}
