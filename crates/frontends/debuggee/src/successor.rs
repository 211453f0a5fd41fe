//! Finding the same programs again, in an executive that has been restarted.

use hsxdbg::{Client, Pid, Task, TaskState};

use crate::{Debuggee, Ending, Origin, Status};

/// The task that now runs the program of an earlier one: with the same pid if there is such a one.
pub fn counterpart(tasks: &[Task], earlier: &Task, taken: &[Pid]) -> Option<Pid> {
    let is_same = |task: &&Task| {
        task.leader.is_none() && task.program == earlier.program && !taken.contains(&task.pid)
    };
    let same = || tasks.iter().filter(is_same).map(|task| task.pid);
    same().find(|&pid| pid == earlier.pid).or(same().next())
}

pub(crate) fn instance_of(client: &Client) -> Option<String> {
    client.remote().ok()?.session().instance
}

impl Debuggee {
    /// Whether its client has reconnected to a restarted executive. The news of the loss comes later.
    pub fn has_reached_successor(&self) -> bool {
        instance_of(self.client()) != self.instance
    }

    /// After its connection is lost: where to attach again, and each old pid with its new one.
    ///
    /// The same executive is no successor, as somebody may have ended the session to free its locks.
    pub fn successor(&self) -> Option<(Origin, Vec<(Pid, Pid)>)> {
        let (
            Status::Ended(Ending::Lost(_)),
            Some((Origin::Attached { options, symbols, .. }, earlier)),
        ) = (&self.status, &self.attachment)
        else {
            return None;
        };
        let client = Client::connect(options.clone().events(false)).ok()?;
        if Some(instance_of(&client)?) == self.instance {
            return None;
        }
        let mut tasks = client.tasks().ok()?;
        tasks.retain(|task| !matches!(task.state, TaskState::Returned { .. }));
        let (mut pids, mut moves) = (Vec::new(), Vec::new());
        for task in earlier {
            let Some(pid) = counterpart(&tasks, task, &pids) else { continue };
            pids.push(pid);
            moves.push((task.pid, pid));
        }
        let origin = Origin::Attached { options: options.clone(), pids, symbols: symbols.clone() };
        (!moves.is_empty()).then_some((origin, moves))
    }

    /// Whether it was running when it ended.
    pub fn was_running(&self) -> bool {
        self.was_running
    }
}
