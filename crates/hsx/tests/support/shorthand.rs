//! Short ways to say what many tests do with a client.

use std::fmt::Debug;

use hsxdbg::*;

use super::{PATIENCE, image};

pub trait Shorthand {
    fn ask<C: v1::Command>(&self, command: C) -> C::Reply;
    /// Loads one of the transcripts' programs, and does not attach it.
    fn start(&self, program: &str) -> Pid;
    fn attach(&self, pid: Pid) -> Result<()>;
    fn step(&self, pid: Pid, steps: u64);
    fn trace(&self, pid: Pid);
    fn task(&self, pid: Pid) -> Task;
    /// Resumes a task, and gives the stop that ends that resume.
    fn run(&self, pid: Pid, motion: Motion) -> Stop;
}

impl Shorthand for Client {
    #[track_caller]
    fn ask<C: v1::Command>(&self, command: C) -> C::Reply {
        self.remote().unwrap().request(command).unwrap()
    }

    fn start(&self, program: &str) -> Pid {
        self.ask(v1::Load { path: image(program), symbols: None }).image.pid
    }

    fn attach(&self, pid: Pid) -> Result<()> {
        self.remote()?.attach(pid)
    }

    fn step(&self, pid: Pid, steps: u64) {
        self.ask(v1::Step { pid: Some(pid), steps: Some(steps), source_only: None });
    }

    fn trace(&self, pid: Pid) {
        self.ask(v1::SetTrace { pid, mode: Some(true) });
    }

    fn task(&self, pid: Pid) -> Task {
        self.tasks().unwrap().into_iter().find(|task| task.pid == pid).unwrap()
    }

    fn run(&self, pid: Pid, motion: Motion) -> Stop {
        self.resume(pid, motion).unwrap();
        while self.next_event(PATIENCE).unwrap().unwrap().kind != EventKind::Resumed {}
        self.wait_for_stop(drop).unwrap()
    }
}

pub fn next(subscription: &Subscription) -> Event {
    subscription.next_event(PATIENCE).unwrap().expect("no event came")
}

/// The task's count of instructions in a `trace_step`.
#[track_caller]
pub fn steps_in(event: &Event) -> u64 {
    match &event.kind {
        EventKind::TraceStep(step) => step.steps,
        other => panic!("{other:?} is no trace_step"),
    }
}

#[track_caller]
pub fn assert_fails<T: Debug>(outcome: Result<T>, code: ErrorCode, complaint: &str) {
    let error = outcome.unwrap_err();
    assert!(error.code == code && error.message.contains(complaint), "{error:?}");
}

pub fn at_function(name: &str) -> BreakpointSpec {
    BreakpointSpec::at(Location::Symbol(name.into()))
}
