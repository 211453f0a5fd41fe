//! Components that die, freeze and crash in a loop.

use hsxdbg::v1;

use super::program;
use crate::support::bench::Bench;
use crate::support::shorthand::Shorthand;
use crate::support::{HSX, Signal, eventually, is_alive, signal};

const ALERT: &str =
    r#"health.alert = 'echo "$HSX_NODE $HSX_COMPONENT $HSX_EVENT $HSX_MESSAGE" >> alerts'"#;

/// Those of a component, once the last of them is this.
fn await_alerts(bench: &Bench, component: &str, last: &str) -> Vec<String> {
    eventually(|| {
        let text = bench.read("alerts");
        let words = text.lines().map(|line| Vec::from_iter(line.split(' ')));
        let events = Vec::from_iter(
            words.filter(|words| words.get(1) == Some(&component)).map(|words| words[2].to_owned()),
        );
        (events.last()? == last).then_some(events)
    })
}

#[test]
fn each_killed_component_comes_back_alone() {
    let bench =
        Bench::with(&format!("name = 'left'\nvm.programs = [{:?}]\n{ALERT}", program("spin")))
            .started();
    for (component, other) in [("exec", "vm"), ("vm", "exec")] {
        let (pid, others) = (bench.pid(component), bench.pid(other));
        signal(pid, Signal::KILL);
        assert_eq!(await_alerts(&bench, component, "restarted"), ["exited", "restarted"]);
        assert_eq!((bench.of(component)["restarts"].as_u64(), bench.pid(other)), (Some(1), others));
        assert_eq!(bench.client().tasks().unwrap().len(), 1);
    }
    assert!(
        bench.read("alerts").starts_with(
            "left exec exited exec: was killed by signal 9; restart 1 of 5 in 100ms\n"
        )
    );
    assert_eq!(bench.ok("status")["health"], "healthy");
}

#[test]
fn each_frozen_component_is_caught_and_replaced() {
    for (component, other) in [("exec", "vm"), ("vm", "exec")] {
        let bench = Bench::with(&format!(
            "health.interval = '50ms'\nhealth.timeout = '1s'\nhealth.failures = 2\n{ALERT}"
        ))
        .started();
        let (pid, others) = (bench.pid(component), bench.pid(other));
        eventually(|| {
            bench
                .log("manager")
                .contains(&format!("{component}: 1 health check passed"))
                .then_some(())
        });
        signal(pid, Signal::STOP);
        assert!(
            await_alerts(&bench, component, "restarted")
                .ends_with(&["unhealthy", "exited", "restarted"].map(String::from))
        );
        assert!(!is_alive(pid) && bench.pid(other) == others);
        assert!(bench.log("manager").contains(&format!(
            "{component}: health check 2 of 2 failed: it has not answered in 1s"
        )));
    }
}

#[test]
fn one_that_thaws_in_time_is_left_alone() {
    let bench = Bench::with(&format!(
        "health.interval = '50ms'\nhealth.timeout = '200ms'\nhealth.failures = 10000\n{ALERT}"
    ))
    .started();
    let pid = bench.pid("vm");
    signal(pid, Signal::STOP);
    let status = bench.await_status(|status| status["components"]["vm"]["healthy"] == false);
    assert_eq!(status["health"], "unhealthy");
    signal(pid, Signal::CONT);
    await_alerts(&bench, "vm", "recovered");
    assert_eq!(bench.pid("vm"), pid);
}

#[test]
fn a_zombie_behind_a_living_wrapper_is_caught() {
    let script = r#""$0" vm "$@" & echo $! > inner.pid; exec sleep 1000"#;
    let bench = Bench::with(&format!(
        "vm.command = ['sh', '-c', '{script}', '{HSX}']\nhealth.interval = '20ms'"
    ))
    .started();
    let wrapper = bench.pid("vm");
    signal(eventually(|| bench.read("inner.pid").trim().parse().ok()), Signal::KILL);
    bench.await_successor("vm", wrapper);
    assert!(bench.log("manager").contains("vm: was killed, as it does not listen on"));
}

#[test]
fn a_crash_loop_waits_ever_longer_and_is_given_up_until_somebody_starts_it() {
    let script = r#"[ -e broken ] && { echo out of luck; exit 3; }; exec "$0" vm "$@""#;
    let policy =
        "restart = { first_delay = '10ms', longest_delay = '50ms', limit = 4, reset_after = '1h' }";
    let bench =
        Bench::with(&format!("vm.command = ['sh', '-c', '{script}', '{HSX}']\n{policy}\n{ALERT}"))
            .started();
    bench.write("broken", "");
    signal(bench.pid("vm"), Signal::KILL);
    assert_eq!(
        await_alerts(&bench, "vm", "given_up"),
        ["exited", "exited", "exited", "exited", "given_up"]
    );
    let log = bench.log("manager");
    let plans =
        Vec::from_iter(log.lines().filter_map(|line| Some(line.split_once("; restart ")?.1)));
    assert_eq!(plans, ["1 of 4 in 10ms", "2 of 4 in 20ms", "3 of 4 in 40ms", "4 of 4 in 50ms"]);
    assert!(log.contains("out of luck; given up after 4 restarts, until 'start vm'"), "{log}");
    assert_eq!(
        (bench.ok("status")["health"].take(), bench.of("vm")["state"].take()),
        ("given_up".into(), "given_up".into())
    );
    assert!(bench.text("status").contains("given up"));

    std::fs::remove_file(bench.path("broken")).unwrap();
    assert_eq!(bench.ok("start")["health"], "healthy");
    assert_eq!(bench.client().ask(v1::Ping {}).reply, "pong");
}

#[test]
fn a_run_that_has_lasted_wipes_the_record() {
    let bench =
        Bench::with("restart = { limit = 1, first_delay = '1ms', reset_after = '1ms' }").started();
    for _ in 0..3 {
        let pid = bench.pid("exec");
        signal(pid, Signal::KILL);
        bench.await_successor("exec", pid);
    }
    assert_eq!(bench.of("exec")["restarts"], 3);
}

#[test]
fn the_policy_decides_what_follows_an_end() {
    let shut_down = |bench: &Bench| drop(bench.client().remote().unwrap().request(v1::Shutdown {}));
    let bench = Bench::with("").started();
    shut_down(&bench);
    bench.await_status(|status| status["components"]["exec"]["state"] == "exited");
    assert!(bench.text("status").contains("exited (code 0)"));

    let bench = Bench::with("restart.policy = 'always'").started();
    let pid = bench.pid("exec");
    shut_down(&bench);
    bench.await_successor("exec", pid);

    let bench = Bench::with("restart.policy = 'never'\nhealth.alert = ['false']").started();
    signal(bench.pid("vm"), Signal::KILL);
    eventually(|| {
        bench.log("manager").contains("the alert command exited with code 1").then_some(())
    });
    assert!(bench.text("status").contains("exited (signal 9)"));
}
