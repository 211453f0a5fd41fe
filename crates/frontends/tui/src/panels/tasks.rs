//! An executive's tasks, or a script's coroutines.

use hsx_debuggee::together::can_run;
use hsx_debuggee::words::activity;
use hsxdbg::{Task, TaskState};

use super::{Hints, Panel, brief, steer};
use crate::actions::Action;
use crate::config::Role;
use crate::desk::Job;
use crate::effect::Effect;
use crate::widgets::{Canvas, Cursor, Line, Table};
use crate::world::World;

const TABLE: Table<5> = Table::new([">Pid", "Name", "State", "Where", ""]);

/// In an executive each task is paused or not by itself.
pub fn state_of(task: &Task, world: &World) -> Line {
    let is_held = if world.is_shared() { task.is_stopped } else { !world.is_waiting };
    let has_clock =
        world.overview.clock.as_ref().is_none_or(|clock| clock.running) || world.is_waiting;
    match task.state {
        TaskState::Faulted { .. } => Line::of(Role::Error, activity(task)),
        _ if !can_run(task) => Line::faint(activity(task)),
        TaskState::Ready if !is_held && has_clock => Line::of(Role::Current, "running"),
        TaskState::Ready if is_held && world.is_shared() => Line::of(Role::Warning, "paused"),
        TaskState::Waiting { .. } | TaskState::Sleeping { .. } if is_held && world.is_shared() => {
            Line::of(Role::Warning, "paused").and(Role::Plain, format!(", {}", activity(task)))
        }
        _ => Line::plain(activity(task)),
    }
}

/// With a mark if it is the current one.
pub fn pid_of(task: &Task, world: &World) -> Line {
    Line::of(Role::Current, if world.standing.pid == Some(task.pid) { "▶" } else { "" })
        .and(Role::Plain, task.pid.to_string())
}

#[derive(Default)]
pub struct Tasks {
    cursor: Cursor,
}

impl Panel for Tasks {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        let tasks = &world.overview.tasks;
        if tasks.is_empty() {
            canvas.note("There are no tasks. The command 'load PROGRAM' adds one.");
        }
        TABLE.draw(canvas, &mut self.cursor, tasks.len(), |index| {
            let task = &tasks[index];
            let attached = Line::faint(if world.standing.attached.contains(&task.pid) {
                "attached"
            } else {
                ""
            });
            Some([
                pid_of(task, world),
                Line::of(Role::Name, &task.name),
                state_of(task, world),
                brief(&task.place),
                attached,
            ])
        });
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        let task = world.overview.tasks.get(self.cursor.index)?;
        match action {
            Action::Move(movement) => steer(&mut self.cursor, movement),
            Action::Open => Some(Job::command(format!("task {}", task.pid)).into()),
            Action::Delete if world.is_shared() => {
                Some(Job::command(format!("detach {}", task.pid)).into())
            }
            Action::Kill => {
                let job = Job::command(format!("kill {}", task.pid));
                Some(Effect::Confirm(
                    format!("End task {} ({})?", task.pid, task.name),
                    Box::new(job.into()),
                ))
            }
            _ => None,
        }
    }

    fn click(&mut self, _: usize, y: usize, world: &mut World) -> Option<Effect> {
        // Attaching pauses a task, which a mere click should not.
        (self.cursor.click(y) && !world.is_shared()).then(|| self.act(Action::Open, world))?
    }

    fn hints(&self, world: &World) -> Hints {
        if world.is_shared() {
            &[(Action::Open, "attach"), (Action::Delete, "detach")]
        } else {
            &[(Action::Open, "select")]
        }
    }
}
