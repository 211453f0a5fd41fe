//! Subscribers, their queues, and resumption.

use std::time::Duration;

use hsxdbg::EventType::{Stdout, Stopped, TraceStep};
use hsxdbg::*;

use crate::network::Proxy;
use crate::support::shorthand::{Shorthand, at_function, next, steps_in};
use crate::support::{Execd, eventually, image};

fn is_empty(subscription: &Subscription) -> bool {
    subscription.next_event(Duration::ZERO).unwrap().is_none()
}

#[test]
fn each_subscriber_gets_what_its_filter_admits() {
    let execd = Execd::start();
    let client = execd.client();
    let [first, second, echo] = ["spin", "spin", "echo"].map(|program| client.start(program));
    let filters =
        [Filter::new([TraceStep]), Filter::new([TraceStep]).pids([second]), Filter::new([Stdout])];
    let [both, one, output] = filters.map(|filter| client.subscribe(filter).unwrap());
    for pid in [first, second] {
        client.trace(pid);
        client.step(pid, 1);
    }
    client.step(echo, 4);

    assert_eq!(next(&output).kind, EventKind::Stdout { text: "ready\n".into() });
    assert_eq!([&both, &both, &one].map(|queue| next(queue).pid.unwrap()), [first, second, second]);
    assert!([both, one, output].iter().all(is_empty));
}

#[test]
fn a_full_queue_marks_one_gap_and_keeps_the_stop() {
    let execd = Execd::start();
    let client = execd.client();
    let pid = client.load(&image("counter")).unwrap().pid;
    client.trace(pid);
    client.run(pid, Motion::Instruction);
    let small = client.subscribe(Filter::new([TraceStep, Stopped]).capacity(3)).unwrap();
    let stop = client.run(pid, Motion::Continue);

    assert_eq!([(); 3].map(|()| steps_in(&next(&small))), [2, 3, 4]);
    let EventKind::Delivery(gap) = next(&small).kind else { panic!() };
    assert_eq!(gap.count, client.task(pid).steps.map(|steps| steps - 4));
    assert_eq!(next(&small).kind, EventKind::Stopped(stop));
}

#[test]
fn subscribers_on_several_threads_all_get_every_event() {
    let execd = Execd::start();
    let client = Client::connect(execd.options().lossless()).unwrap();
    let pid = client.load(&image("spin")).unwrap().pid;
    let queues = [1, 7, 5000].map(|capacity| {
        client.subscribe(Filter::new([TraceStep]).capacity(capacity).lossless()).unwrap()
    });
    client.trace(pid);
    client.resume(pid, Motion::Continue).unwrap();
    std::thread::scope(|scope| {
        for queue in queues {
            scope.spawn(move || {
                (1..=6000).for_each(|steps| assert_eq!(steps_in(&next(&queue)), steps))
            });
        }
    });
}

#[test]
fn no_event_is_lost_or_repeated_when_connections_break() {
    let execd = Execd::start();
    let proxy = Proxy::to(&execd);
    let client = Client::connect(proxy.options.clone().lossless()).unwrap();
    let pid = client.load(&image("spin")).unwrap().pid;
    let trace = client.subscribe(Filter::new([TraceStep]).lossless()).unwrap();
    client.trace(pid);
    client.resume(pid, Motion::Continue).unwrap();
    for steps in 1..=20_000 {
        assert_eq!(steps_in(&next(&trace)), steps);
        if steps % 997 == 0 {
            proxy.cut();
        }
    }
    assert!(proxy.count("events.subscribe") > 3 && proxy.count("session.open") == 1);
}

#[test]
fn a_stop_during_an_outage_arrives_once() {
    let execd = Execd::start();
    let (proxy, other) = (Proxy::to(&execd), execd.client());
    let client = Client::connect(proxy.options.clone()).unwrap();
    let pid = client.load(&image("counter")).unwrap().pid;
    client.run(pid, Motion::Instruction);
    client.add_breakpoint(at_function("bump"), None).unwrap();
    client.ask(v1::Resume { pid });
    proxy.cut();
    other.ask(v1::StartClock {});
    eventually(|| other.task(pid).is_stopped.then_some(()));

    assert_eq!(client.wait_for_stop(drop).unwrap().place.function.as_deref(), Some("bump"));
    proxy.cut();
    client.tasks().unwrap();
    assert_eq!(client.next_event(Duration::ZERO).unwrap(), None);
}

#[test]
fn a_client_that_is_not_lossless_hears_how_much_it_has_missed() {
    let execd = Execd::start();
    let client = execd.client();
    let pid = client.load(&image("spin")).unwrap().pid;
    let trace = client.subscribe(Filter::new([TraceStep])).unwrap();
    client.trace(pid);
    client.step(pid, 20_000);

    let (mut accounted_for, mut gaps) = (0, 0);
    while accounted_for < 20_000 {
        match next(&trace) {
            Event { kind: EventKind::Delivery(gap), .. } => {
                (accounted_for, gaps) = (accounted_for + gap.count.unwrap(), gaps + 1)
            }
            step => accounted_for = steps_in(&step).min(accounted_for + 1),
        }
    }
    assert!(accounted_for == 20_000 && gaps > 0 && is_empty(&trace), "{accounted_for} {gaps}");
}
