//! How the tasks share the processor.

use hsx_profile::{grouped, share};

use super::tasks::{pid_of, state_of};
use super::{Hints, Panel, or_blank, steer};
use crate::actions::Action;
use crate::config::Role;
use crate::desk::Job;
use crate::effect::{Effect, Question};
use crate::widgets::{Canvas, Cursor, Line, Rates, Table, gauges};
use crate::world::World;

const BAR_COLUMNS: usize = 10;
/// A narrower panel leaves out the priority and the quantum.
const WIDTH_FOR_ALL: usize = 100;
const TABLE: Table<9> =
    Table::new([">Pid", "Name", ">CPU", "", ">Steps/s", ">Steps", ">Prio", ">Quantum", "State"]);

#[derive(Default)]
pub struct Scheduler {
    cursor: Cursor,
    rates: Rates,
}

impl Panel for Scheduler {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        let tasks = &world.overview.tasks;
        if tasks.is_empty() {
            canvas.note("There are no tasks.");
        }
        self.rates.note(
            world.overview.read_at,
            tasks.iter().filter_map(|task| Some((task.pid, task.steps?))),
        );
        // A program that stands still has no present rate, so the shares are of its whole run.
        let is_live = world.is_shared() || world.is_moving();
        let rate = |task: &hsxdbg::Task| self.rates.per_second(task.pid).filter(|_| is_live);
        let weight = |task| {
            if is_live { rate(task).unwrap_or(0.0).ceil() as u64 } else { task.steps.unwrap_or(0) }
        };
        let (whole, is_wide) =
            (tasks.iter().map(weight).sum::<u64>(), canvas.width() >= WIDTH_FOR_ALL);
        TABLE.draw(canvas, &mut self.cursor, tasks.len(), |index| {
            let task = &tasks[index];
            Some([
                pid_of(task, world),
                Line::of(Role::Name, &task.name),
                Line::plain(format!("{:>6}", share(weight(task), whole))),
                gauges::bar(weight(task) as f64 / whole.max(1) as f64, BAR_COLUMNS, Role::Current),
                or_blank(is_live.then(|| rate(task).map_or("-".into(), gauges::short))),
                or_blank(task.steps.map(grouped)),
                or_blank(task.priority.filter(|_| is_wide)),
                or_blank(task.quantum.filter(|_| is_wide)),
                state_of(task, world),
            ])
        });
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        match action {
            Action::Move(movement) => steer(&mut self.cursor, movement),
            Action::Edit | Action::Open => {
                let task = world.overview.tasks.get(self.cursor.index)?;
                let (pid, now) =
                    (task.pid, format!("priority {} quantum {}", task.priority?, task.quantum?));
                let change = move |text| Job::typed(format!("sched {pid} {text}"));
                Some(Question::new(format!("Schedule task {pid}"), change).starting_as(now).into())
            }
            _ => None,
        }
    }

    fn click(&mut self, _: usize, y: usize, _: &mut World) -> Option<Effect> {
        self.cursor.click(y).then_some(Effect::Nothing)
    }

    fn hints(&self, world: &World) -> Hints {
        if world.is_observer() { &[] } else { &[(Action::Edit, "priority and quantum")] }
    }
}
