//! What commands have said and what has happened, or else an executive's own log.

use hsxdbg::{Capability, Result, v1};

use super::pager::Pager;
use super::{Hints, Kind, Panel, or_note};
use crate::actions::Action;
use crate::config::Role;
use crate::effect::{Effect, Spot};
use crate::lookout::{Life, Reading};
use crate::widgets::{Canvas, Scrollback};
use crate::world::{Reader, World};

fn read(reader: &mut Reader, (): ()) -> Result<Scrollback> {
    let mut lines = Scrollback::default();
    for entry in reader.client.remote()?.request(v1::ReadLog::default())?.logs {
        let role = match &*entry.level.to_lowercase() {
            "error" => Role::Error,
            "warning" | "warn" => Role::Warning,
            _ => Role::Plain,
        };
        lines.write(role, entry.ts, None, &format!("{}\n", entry.message));
    }
    Ok(lines)
}

#[derive(Default)]
pub struct Log {
    pager: Pager,
    is_executives: bool,
    executives: Reading<(), Scrollback>,
}

impl Panel for Log {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        if !self.is_executives {
            world.log.has_news = false;
            self.pager.draw(canvas, &world.log, false);
        } else if let Some(lines) =
            or_note(world.read(&mut self.executives, Life::Live, (), read), canvas, world)
        {
            self.pager.draw(canvas, &lines, false);
        }
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        match action {
            Action::Filter if world.can(Capability::Node) => {
                (self.is_executives, self.pager) = (!self.is_executives, Pager::default())
            }
            _ if self.is_executives => {
                return self.pager.act(action, &*self.executives.value()?, Kind::Log);
            }
            Action::Delete => world.log.clear(),
            _ => return self.pager.act(action, &world.log, Kind::Log),
        }
        Some(Effect::Nothing)
    }

    fn click(&mut self, _: usize, _: usize, _: &mut World) -> Option<Effect> {
        None
    }

    fn hints(&self, world: &World) -> Hints {
        const ALL: Hints =
            &[(Action::Filter, "dmesg"), (Action::Search, "search"), (Action::Hex, "times")];
        self.pager.hints(if world.can(Capability::Node) { ALL } else { &ALL[1..] })
    }

    fn caption(&self) -> String {
        if self.is_executives { "dmesg" } else { "" }.into()
    }

    fn reveal(&mut self, spot: Spot, world: &mut World) -> Effect {
        self.is_executives &= !matches!(spot, Spot::Logged(_));
        let executives = self.executives.value().filter(|_| self.is_executives);
        self.pager.reveal(spot, executives.as_deref().unwrap_or(&world.log))
    }
}
