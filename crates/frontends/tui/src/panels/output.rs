//! What the program writes, and the way to its input.

use hsxdbg::Capability;

use super::pager::Pager;
use super::{Hints, Kind, Panel};
use crate::actions::Action;
use crate::desk::Job;
use crate::effect::{Effect, Outcome, Purpose, Question, Spot};
use crate::widgets::Canvas;
use crate::world::World;

/// An HSX task reads its input from a mailbox.
pub fn ask_for_input(world: &World) -> Question {
    let is_stream = world.can(Capability::Input);
    let give = move |line: String| {
        let job = Job::request(move |session, client| {
            let (pid, bytes) = (session.pid()?, format!("{line}\n").into_bytes());
            if is_stream {
                client.input(pid, &bytes)
            } else {
                client.send(pid, "svc:stdio.in", &bytes)
            }?;
            Ok(Outcome::saying("The program has been given the line."))
        });
        job.quiet()
    };
    Question { purpose: Purpose::ProgramInput, ..Question::new("Input", give) }
}

#[derive(Default)]
pub struct Output {
    pager: Pager,
}

impl Panel for Output {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        if world.output.numbers().is_empty() {
            canvas.note("The program has written nothing.");
        }
        world.output.has_news = false;
        let has_several =
            world.overview.tasks.iter().filter(|task| task.leader.is_none()).count() > 1;
        self.pager.draw(canvas, &world.output, has_several);
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        match action {
            Action::Open | Action::Edit | Action::Add => Some(ask_for_input(world).into()),
            Action::Delete => {
                world.output.clear();
                Some(Effect::Nothing)
            }
            _ => self.pager.act(action, &world.output, Kind::Output),
        }
    }

    fn click(&mut self, _: usize, _: usize, _: &mut World) -> Option<Effect> {
        None
    }

    fn hints(&self, _: &World) -> Hints {
        self.pager.hints(&[
            (Action::Open, "input"),
            (Action::Search, "search"),
            (Action::Hex, "times"),
            (Action::Delete, "clear"),
        ])
    }

    fn reveal(&mut self, spot: Spot, world: &mut World) -> Effect {
        self.pager.reveal(spot, &world.output)
    }
}
