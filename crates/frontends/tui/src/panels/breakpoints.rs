//! The breakpoints, or the functions with a mark on those that have one.

use hsx_cli::{describe_breakpoint, kind_of_breakpoint, report_breakpoint};
use hsxdbg::{Breakpoint, BreakpointSpec, Location, Pid, Result, Symbol, SymbolKind, Trigger};

use super::{Hints, Panel, gutter, or_note, steer};
use crate::actions::Action;
use crate::config::Role;
use crate::desk::Job;
use crate::effect::{Effect, Outcome, Question, Spot};
use crate::lookout::{Life, Reading};
use crate::widgets::{Canvas, Cursor, Line, Table};
use crate::world::{Reader, World};

const TABLE: Table<4> = Table::new(["", "", "", ">"]);
const FUNCTIONS: Table<2> = Table::new(["", ""]);

pub fn toggle_at(location: Location) -> Effect {
    Job::call(|session, _| session.toggle_breakpoint(location).map(Outcome::Report)).into()
}

pub fn run_to(location: Location) -> Effect {
    Job::call(|session, console| session.run_to(location, console).map(Outcome::Report))
        .moving()
        .into()
}

pub fn jump_to(location: Location) -> Effect {
    Job::call(|session, console| session.jump_to(location, console).map(Outcome::Report))
        .moving()
        .into()
}

pub fn ask_for_conditional(label: String, location: Location) -> Effect {
    let add = |condition| {
        let mut spec = BreakpointSpec::at(location);
        spec.condition = Some(condition);
        Job::request(|_, client| {
            Ok(Outcome::Report(report_breakpoint(&client.add_breakpoint(spec, None)?)))
        })
    };
    Question::new(label, add).completing_as("print").into()
}

/// What breakpoints and watches have in common.
pub fn act_on(breakpoint: &Breakpoint, action: Action) -> Option<Effect> {
    let (id, verb) = (breakpoint.id, if breakpoint.spec.enabled { "disable" } else { "enable" });
    match action {
        Action::Toggle => Some(Job::command(format!("{verb} {id}")).into()),
        Action::Delete => Some(Job::command(format!("delete {id}")).into()),
        _ => None,
    }
}

pub fn mark_of(breakpoint: &Breakpoint) -> Line {
    Line::of(Role::Breakpoint, if breakpoint.spec.enabled { "● " } else { "○ " })
        .and(Role::Plain, breakpoint.id.to_string())
}

fn read_functions(reader: &mut Reader, (pid, _): (Pid, u64)) -> Result<Vec<Symbol>> {
    let mut symbols = reader.client.symbols(pid, "")?;
    symbols.retain(|symbol| matches!(symbol.kind, SymbolKind::Function | SymbolKind::Label));
    Ok(symbols)
}

#[derive(Default)]
pub struct Breakpoints {
    cursor: Cursor,
    lists_functions: bool,
    /// Read at each stop, as a script defines them when it runs.
    functions: Reading<(Pid, u64), Vec<Symbol>>,
}

/// All but the watches that only report.
fn listed(world: &World) -> Vec<&Breakpoint> {
    world
        .overview
        .breakpoints
        .iter()
        .filter(|it| it.spec.action != hsxdbg::Action::Report)
        .collect()
}

impl Breakpoints {
    fn draw_functions(&mut self, canvas: &mut Canvas, world: &mut World) {
        let key = (world.standing.pid.unwrap_or(0), world.stops);
        let Some(functions) = or_note(
            world.read(&mut self.functions, Life::Lasting, key, read_functions),
            canvas,
            world,
        ) else {
            return;
        };
        FUNCTIONS.draw(canvas, &mut self.cursor, functions.len(), |index| {
            let symbol = &functions[index];
            let own = Trigger::Code(Location::Symbol(symbol.name.clone()));
            let is_there = |it: &&Breakpoint| {
                it.spec.trigger == own
                    || it
                        .places
                        .iter()
                        .any(|place| place.address.is_some() && place.address == symbol.address)
            };
            let enabled = listed(world).into_iter().filter(is_there).map(|it| it.spec.enabled);
            let address = symbol.address.map_or(String::new(), |address| format!("{address:#06x}"));
            Some([
                gutter(enabled, false, world).and(Role::Plain, &symbol.name),
                Line::faint(address),
            ])
        });
    }

    fn act_on_function(&self, action: Action) -> Option<Effect> {
        let location =
            Location::Symbol(self.functions.value()?.get(self.cursor.index)?.name.clone());
        match action {
            Action::Toggle | Action::Breakpoint => Some(toggle_at(location)),
            Action::RunToCursor => Some(run_to(location)),
            Action::Open => Some(Effect::Run(Job::request(|session, client| {
                let places = client.locate(session.pid()?, location)?;
                Ok(places
                    .first()
                    .and_then(Spot::of)
                    .map_or(Outcome::saying("It has no place."), Outcome::Spot))
            }))),
            _ => None,
        }
    }
}

impl Panel for Breakpoints {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        if self.lists_functions {
            return self.draw_functions(canvas, world);
        }
        let all = listed(world);
        if all.is_empty() {
            canvas.note("There are no breakpoints.");
        }
        TABLE.draw(canvas, &mut self.cursor, all.len(), |index| {
            let breakpoint = all[index];
            let kind = Some(kind_of_breakpoint(&breakpoint.spec)).filter(|&kind| kind != "break");
            let hits = if breakpoint.hits > 0 {
                format!("{}×", hsx_profile::grouped(breakpoint.hits))
            } else {
                String::new()
            };
            Some([
                mark_of(breakpoint),
                Line::faint(kind.unwrap_or("")),
                Line::plain(describe_breakpoint(breakpoint)),
                Line::faint(hits),
            ])
        });
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        match action {
            Action::Move(movement) => steer(&mut self.cursor, movement),
            Action::Filter => {
                (self.lists_functions, self.cursor) = (!self.lists_functions, Cursor::default());
                Some(Effect::Nothing)
            }
            Action::Add => Some(Question::for_command("Break at", "break").into()),
            _ if self.lists_functions => self.act_on_function(action),
            Action::Open => listed(world)
                .get(self.cursor.index)?
                .places
                .first()
                .and_then(Spot::of)
                .map(Effect::Reveal),
            Action::Edit => {
                let breakpoint = *listed(world).get(self.cursor.index)?;
                let (id, now) =
                    (breakpoint.id, breakpoint.spec.condition.clone().unwrap_or_default());
                let question = Question::new(format!("Condition of {id}"), move |text| {
                    Job::command(format!("condition {id} {text}"))
                });
                Some(question.starting_as(now).completing_as("print").into())
            }
            _ => act_on(listed(world).get(self.cursor.index)?, action),
        }
    }

    fn click(&mut self, x: usize, y: usize, world: &mut World) -> Option<Effect> {
        (self.cursor.click(y) && x < 3).then(|| self.act(Action::Toggle, world))?
    }

    fn hints(&self, _: &World) -> Hints {
        if self.lists_functions {
            return &[
                (Action::Toggle, "breakpoint"),
                (Action::Filter, "breakpoints"),
                (Action::Open, "go to"),
            ];
        }
        &[
            (Action::Add, "add"),
            (Action::Toggle, "on/off"),
            (Action::Delete, "delete"),
            (Action::Edit, "condition"),
            (Action::Filter, "functions"),
            (Action::Open, "go to"),
        ]
    }
}
