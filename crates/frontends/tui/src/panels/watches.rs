//! Watched values, each with those that it has had.

use hsxdbg::{Breakpoint, BreakpointId, Format, Pid, Result, Trigger, Variable};

use super::breakpoints::{act_on, mark_of};
use super::{Hints, Panel, expression, steer};
use crate::actions::Action;
use crate::config::Role;
use crate::effect::{Effect, Question, Spot};
use crate::lookout::{Life, Reading};
use crate::widgets::{Canvas, Changes, Cursor, Line, Table, gauges};
use crate::world::{Reader, World};

/// A narrower panel leaves out the type and the address.
const WIDTH_FOR_ALL: usize = 64;
const PLOTTED: usize = 12;
const TABLE: Table<7> = Table::new(["", "", "", "", "", "", ""]);

fn listed(world: &World) -> Vec<(&Breakpoint, &String)> {
    let watches = world.overview.breakpoints.iter().filter_map(|it| match &it.spec.trigger {
        Trigger::Data { expression, .. } | Trigger::Bytes { expression, .. } => {
            Some((it, expression))
        }
        _ => None,
    });
    watches.collect()
}

type Watched = ((Pid, usize), Vec<(BreakpointId, String)>);

/// For their types and addresses. One that the frame cannot see is left out.
fn look(
    reader: &mut Reader,
    ((pid, frame), watches): Watched,
) -> Result<Vec<(BreakpointId, Variable)>> {
    let frame = reader.client.frame(pid, frame)?.handle;
    let look = |(id, expression): (_, String)| {
        Some((id, reader.client.look(frame, &expression, Format::Natural).ok()?))
    };
    Ok(watches.into_iter().filter_map(look).collect())
}

#[derive(Default)]
pub struct Watches {
    cursor: Cursor,
    details: Reading<Watched, Vec<(BreakpointId, Variable)>>,
    changes: Changes<BreakpointId, Option<String>>,
}

impl Watches {
    fn details_of(
        details: &Reading<Watched, Vec<(BreakpointId, Variable)>>,
        id: BreakpointId,
    ) -> Option<Variable> {
        details.value()?.iter().find(|(own, _)| *own == id).map(|(_, variable)| variable.clone())
    }
}

impl Panel for Watches {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        let own =
            listed(world).into_iter().filter(|(watch, _)| watch.spec.pid == world.standing.pid);
        let watched = Vec::from_iter(own.map(|(watch, expression)| (watch.id, expression.clone())));
        if let Some(frame) = world.frame().filter(|_| !watched.is_empty()) {
            world.read(&mut self.details, Life::Still, (frame, watched), look);
        }
        let (watches, is_wide) = (listed(world), canvas.width() >= WIDTH_FOR_ALL);
        if watches.is_empty() {
            canvas.note("Nothing is watched.");
        }
        self.changes.begin(world.stops);
        TABLE.draw(canvas, &mut self.cursor, watches.len(), |index| {
            let (watch, expression) = watches[index];
            // While it runs, events are ahead of the last look.
            let latest = world
                .trails
                .get(&watch.id)
                .and_then(|trail| trail.back())
                .filter(|_| world.is_moving());
            let value = latest.or(watch.value.as_ref()).map_or("?", String::as_str);
            let details = Self::details_of(&self.details, watch.id).filter(|_| is_wide);
            let mut trail = Vec::from_iter(
                world.trails.get(&watch.id).into_iter().flatten().map(String::as_str),
            );
            trail.pop_if(|last| *last == value);
            let recent = trail[trail.len().saturating_sub(PLOTTED - 1)..].iter().chain([&value]);
            let numbers: Option<Vec<f64>> = recent
                .map(|it| hsx_support::text::integer(it).map(|it| it as f64).or(it.parse().ok()))
                .collect();
            let earlier =
                String::from_iter(trail.iter().rev().map(|earlier| format!("← {earlier} ")));
            Some([
                mark_of(watch),
                Line::of(Role::Name, expression),
                Line::of(self.changes.role(watch.id, watch.value.clone()), value),
                Line::faint(details.as_ref().and_then(|it| it.type_name.as_deref()).unwrap_or("")),
                Line::faint(
                    details
                        .and_then(|it| it.address)
                        .map_or(String::new(), |address| format!("{address:#06x}")),
                ),
                Line::of(
                    Role::Number,
                    numbers
                        .filter(|numbers| numbers.len() > 2)
                        .map_or(String::new(), |it| gauges::plot(&it)),
                ),
                Line::faint(earlier.trim_end()),
            ])
        });
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        match action {
            Action::Move(movement) => return steer(&mut self.cursor, movement),
            Action::Add | Action::Watch => {
                return Some(Question::for_command("Watch", "display").into());
            }
            _ => {}
        }
        let (watch, expression) = *listed(world).get(self.cursor.index)?;
        let value = watch.value.clone().unwrap_or_default();
        match action {
            Action::Open => {
                Some(match Self::details_of(&self.details, watch.id).and_then(|it| it.address) {
                    Some(address) => Effect::Reveal(Spot::Data(address)),
                    None => Effect::Refuse(format!("{expression} has no address")),
                })
            }
            Action::Copy => Some(Effect::Copy(value)),
            _ => act_on(watch, action)
                .or_else(|| expression::act(action, expression.clone(), &value, world)),
        }
    }

    fn click(&mut self, x: usize, y: usize, world: &mut World) -> Option<Effect> {
        (self.cursor.click(y) && x < 3).then(|| self.act(Action::Toggle, world))?
    }

    fn hints(&self, _: &World) -> Hints {
        &[
            (Action::Add, "add"),
            (Action::Edit, "edit"),
            (Action::Delete, "delete"),
            (Action::Watchpoint, "stop on write"),
        ]
    }
}
