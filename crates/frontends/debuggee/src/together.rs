//! Resuming all of a debugger's tasks.
//!
//! A launched program is all-stop by itself. An executive runs and stops one task at a time.

use hsxdbg::{Capability, Client, ErrorCode, Motion, Pid, Result, Task, TaskState, v1};

/// Whether it has neither returned nor faulted.
pub fn can_run(task: &Task) -> bool {
    !matches!(task.state, TaskState::Returned { .. } | TaskState::Faulted { .. })
}

/// The task that a coroutine is attached, run and heard of with.
pub fn leader_of(client: &Client, pid: Pid) -> Pid {
    if client.remote().is_ok_and(|remote| !remote.session().attached.contains(&pid)) {
        let tasks = client.tasks().unwrap_or_default();
        return tasks
            .iter()
            .find(|task| task.pid == pid)
            .and_then(|task| task.leader)
            .unwrap_or(pid);
    }
    pid
}

pub fn is_in_past(client: &Client) -> bool {
    client.timeline().is_ok_and(|timeline| timeline.is_in_past)
}

/// Gives the tasks that it has set off, `pid` first.
pub fn resume(client: &Client, pid: Pid, motion: &Motion, is_solo: bool) -> Result<Vec<Pid>> {
    let (stepped, pid) = (pid, leader_of(client, pid));
    let attached = client.remote().map(|remote| remote.session().attached).unwrap_or_default();
    // An edit runs nothing.
    // In the past one resume moves every task. It may be of any, and its events are of an attached one.
    let is_foreign = !attached.is_empty() && !attached.contains(&pid);
    if matches!(motion, Motion::Travel(_) | Motion::Edit(_))
        || (is_foreign || attached.len() > 1) && is_in_past(client)
    {
        return client
            .resume(stepped, motion.clone())
            .map(|()| vec![if is_foreign { attached[0] } else { pid }]);
    }
    if is_solo {
        return client.resume_alone(stepped, motion.clone()).map(|()| vec![pid]);
    }
    let mut others = Vec::new();
    let mut has_ended = false;
    for task in if attached.len() > 1 { client.tasks()? } else { Vec::new() } {
        let is_alive = can_run(&task);
        has_ended |= task.pid == pid && !is_alive;
        others.extend(
            (task.pid != pid && is_alive && attached.contains(&task.pid)).then_some(task.pid),
        );
    }
    let is_left_out = has_ended && *motion == Motion::Continue && !others.is_empty();
    let first =
        (!is_left_out).then(|| client.resume(stepped, motion.clone()).map(|()| pid)).transpose()?;
    // A step must not start the clock, yet it may wait for what another task has to send.
    let needs_driving = *motion != Motion::Continue
        && !others.is_empty()
        && client.capabilities()?.contains(&Capability::Node)
        && !client.remote()?.request(v1::ClockStatus {})?.clock.running;
    for &pid in &others {
        let outcome = if needs_driving {
            client.resume_alone(pid, Motion::Continue)
        } else {
            client.resume(pid, Motion::Continue)
        };
        match outcome {
            // Version 1 has only steps of one instruction, which need no other task.
            Err(error) if needs_driving && error.code == ErrorCode::Unsupported => {}
            outcome => outcome?,
        }
    }
    Ok(first.into_iter().chain(others).collect())
}
