//! How sleeps and waiting receives end.

use super::Executive;
use crate::mailbox::{Failure, Handle, MailboxId, Message};
use crate::{Micros, Pid, Report, Task, TaskState};

impl Executive {
    /// When the next sleep or timeout ends.
    pub fn next_deadline(&self) -> Option<Micros> {
        self.tasks.iter().filter_map(Task::deadline).min()
    }

    pub(super) fn advance_clock(&mut self, now: Micros) {
        self.now = self.now.max(now);
        self.registry.save_due(self.now);
        for index in 0..self.tasks.len() {
            match self.tasks[index].deadline() {
                Some(deadline) if deadline <= self.now => {}
                _ => continue,
            }
            if let TaskState::Sleeping { .. } = self.tasks[index].state {
                self.set_state(index, TaskState::Ready);
                self.tasks[index].tally.wakes += 1;
                self.report(self.tasks[index].pid, || Report::Awoke);
            } else {
                self.end_receive(index, Err(Failure::Timeout));
            }
        }
    }

    /// Lets the tasks that wait on a mailbox try again, first come first served.
    pub(crate) fn serve_waiters(&mut self, mailbox: MailboxId) {
        let waiters = self.mailboxes.get(mailbox).map(|mailbox| mailbox.waiters.clone());
        for pid in waiters.unwrap_or_default() {
            if let Some(index) = self.index_of(pid)
                && let TaskState::Receiving(receive) = self.tasks[index].state
            {
                match self.mailboxes.receive((pid, receive.handle)) {
                    Err(Failure::NoData) => {}
                    outcome => self.end_receive(index, outcome),
                }
            }
        }
    }

    pub(super) fn end_receive(&mut self, index: usize, outcome: Result<Message, Failure>) {
        let TaskState::Receiving(receive) = self.tasks[index].state else { return };
        self.leave_waiting_list(index);
        self.set_state(index, TaskState::Ready);
        let task = &mut self.tasks[index];
        let (pid, tally) = (task.pid, &mut task.tally);
        *if outcome == Err(Failure::Timeout) { &mut tally.timeouts } else { &mut tally.wakes } += 1;
        self.report(pid, || Report::WaitEnded { receive, outcome: outcome.clone() });
        self.complete_receive(index, &receive, outcome);
        self.work.notices.push_back((self.tasks[index].pid, None));
    }

    /// Before the host closes a task's handle.
    pub(super) fn end_wait_on(&mut self, pid: Pid, handle: Handle) {
        if let Some(index) = self.index_of(pid)
            && matches!(self.tasks[index].state, TaskState::Receiving(on) if on.handle == handle)
        {
            self.end_receive(index, Err(Failure::InvalidHandle));
        }
    }

    pub(super) fn leave_waiting_list(&mut self, index: usize) {
        let task = &self.tasks[index];
        if let TaskState::Receiving(receive) = task.state
            && let Some(mailbox) = self.mailboxes.get_mut(receive.mailbox)
        {
            mailbox.waiters.retain(|&pid| pid != task.pid);
        }
    }
}
