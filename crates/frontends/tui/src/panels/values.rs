//! The numbers that tasks publish, each with a plot of what it has been at each look.

use std::collections::HashMap;
use std::time::Instant;

use hsx_cli::group_and_id;
use hsxdbg::{Oid, PublishedValue, Result};

use super::{Hints, Panel, or_blank, or_note, steer};
use crate::actions::Action;
use crate::config::Role;
use crate::desk::Job;
use crate::effect::{Effect, Question};
use crate::lookout::{Life, Reading};
use crate::widgets::{Canvas, Cursor, Line, Table, gauges};
use crate::world::{Reader, World};

const MAX_SAMPLES: usize = 60;
/// What the other columns usually take.
const OTHER_COLUMNS: usize = 52;
const TABLE: Table<6> = Table::new(["Name", ">Value", "", "Plot", "Seen", ">Owner"]);

fn read(reader: &mut Reader, (): ()) -> Result<(Instant, Vec<PublishedValue>)> {
    Ok((Instant::now(), reader.client.values()?))
}

#[derive(Default)]
pub struct Values {
    cursor: Cursor,
    values: Reading<(), (Instant, Vec<PublishedValue>)>,
    samples: HashMap<Oid, Vec<f64>>,
    sampled_at: Option<Instant>,
}

impl Values {
    /// While time stands still, only a change is a sample.
    fn sample(&mut self, values: &[PublishedValue], is_live: bool) {
        self.samples.retain(|oid, _| values.iter().any(|value| value.entry.oid == *oid));
        for value in values {
            let (samples, number) = (
                self.samples.entry(value.entry.oid).or_default(),
                value.value.parse().unwrap_or(f64::NAN),
            );
            if is_live || samples.last().is_none_or(|last: &f64| last.to_bits() != number.to_bits())
            {
                samples.drain(..(samples.len() + 1).saturating_sub(MAX_SAMPLES));
                samples.push(number);
            }
        }
    }
}

impl Panel for Values {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        let Some(read) = or_note(world.read(&mut self.values, Life::Live, (), read), canvas, world)
        else {
            return;
        };
        let (at, values) = &*read;
        if values.is_empty() {
            canvas.note("No value is published.");
        }
        if self.sampled_at.replace(*at) != Some(*at) {
            self.sample(
                values,
                world.is_moving()
                    || world.overview.clock.as_ref().is_some_and(|clock| clock.running),
            );
        }
        let plotted = canvas.width().saturating_sub(OTHER_COLUMNS).clamp(8, MAX_SAMPLES);
        TABLE.draw(canvas, &mut self.cursor, values.len(), |index| {
            let (value, entry) = (&values[index], &values[index].entry);
            let samples = self.samples.get(&entry.oid)?;
            let recent = &samples[samples.len().saturating_sub(plotted)..];
            let name = entry
                .group_name
                .iter()
                .chain(&entry.name)
                .cloned()
                .reduce(|group, name| format!("{group}:{name}"));
            let seen = gauges::extremes(recent).filter(|(least, greatest)| least < greatest);
            Some([
                Line::of(
                    Role::Name,
                    name.filter(|_| entry.name.is_some())
                        .unwrap_or_else(|| group_and_id(entry.oid)),
                ),
                Line::plain(&value.value),
                Line::faint(value.unit.as_deref().unwrap_or("")),
                Line::of(Role::Number, format!("{:>plotted$}", gauges::plot(recent))),
                Line::faint(
                    seen.map_or(String::new(), |(least, greatest)| format!("{least}..{greatest}")),
                ),
                or_blank(Some(entry.owner)),
            ])
        });
    }

    fn act(&mut self, action: Action, _: &mut World) -> Option<Effect> {
        let read = self.values.value()?;
        let value = read.1.get(self.cursor.index)?;
        match action {
            Action::Move(movement) => steer(&mut self.cursor, movement),
            Action::Copy => Some(Effect::Copy(value.value.clone())),
            Action::Edit | Action::Open => {
                let id = group_and_id(value.entry.oid);
                let label = format!("Set {} to", value.entry.name.as_ref().unwrap_or(&id));
                Some(
                    Question::new(label, move |number| {
                        Job::command(format!("val.set {id} {number}"))
                    })
                    .starting_as(&value.value)
                    .into(),
                )
            }
            _ => None,
        }
    }

    fn click(&mut self, _: usize, y: usize, _: &mut World) -> Option<Effect> {
        self.cursor.click(y).then_some(Effect::Nothing)
    }

    fn hints(&self, world: &World) -> Hints {
        if world.is_observer() { &[] } else { &[(Action::Edit, "set")] }
    }
}
