//! The pids of one Lua's coroutines, which each gets when it is first seen.

use std::collections::HashMap;

use hsx_lua_vm::{Halt, Thread, ThreadId, Value};
use hsx_protocol::Pid;

use crate::link::Link;
use crate::lock;

/// A thread is told from a later one at the same address by its serial number, or else by a mark. Each has whether that was made.
#[derive(Default)]
pub struct Pids(HashMap<(ThreadId, u64), (Pid, bool)>);

fn key(thread: Thread) -> (ThreadId, u64) {
    (thread.id(), thread.serial())
}

impl Pids {
    pub fn known<'h>(&self, halt: &'h Halt, thread: Thread<'h>) -> Option<Pid> {
        let &(pid, is_marked) = self.0.get(&key(thread))?;
        (!is_marked || halt.is_marked(Value::Thread(thread))).then_some(pid)
    }

    pub fn of<'h>(&mut self, link: &Link, halt: &'h Halt, thread: Thread<'h>) -> Pid {
        if thread == halt.main() {
            return link.pid;
        }
        self.known(halt, thread).unwrap_or_else(|| {
            let pid = link.common.new_pid(Some(link.pid));
            let earlier = self.0.insert(key(thread), (pid, halt.mark(Value::Thread(thread))));
            earlier.into_iter().for_each(|(dead, _)| _ = lock(&link.common.leaders).remove(&dead));
            pid
        })
    }

    pub fn thread<'h>(&self, link: &Link, halt: &'h Halt, pid: Pid) -> Option<Thread<'h>> {
        let has_it = |&thread: &Thread<'h>| self.known(halt, thread) == Some(pid);
        let at_hand =
            if pid == link.pid { Some(halt.main()) } else { Some(halt.current()).filter(has_it) };
        at_hand.or_else(|| halt.census().threads.into_iter().find(has_it))
    }

    /// Forgets all but these.
    pub fn keep(&mut self, link: &Link, threads: &[Thread]) {
        let kept = threads.iter().filter_map(|&thread| self.0.remove_entry(&key(thread))).collect();
        let mut leaders = lock(&link.common.leaders);
        std::mem::replace(&mut self.0, kept)
            .into_values()
            .for_each(|(pid, _)| _ = leaders.remove(&pid));
    }
}
