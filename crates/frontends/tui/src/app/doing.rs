//! The actions that belong to no panel, and the effects that panels ask for.

use hsxdbg::Capability;

use super::help::Help;
use super::prompt::Prompt;
use super::{App, Chore, Modal};
use crate::actions::{self, Action};
use crate::config::{Key, Role};
use crate::desk::{Job, Work};
use crate::effect::{Effect, Purpose, Question, Spot};
use crate::panels::{Kind, ask_for_input};
use crate::widgets::Line;

/// Ticks a second. Beyond the last, the clock runs flat out.
const CLOCK_RATES: [f64; 9] = [1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10_000.0];
/// Terminals drop or cut a longer one.
const MAX_COPIED_BYTES: usize = 64 << 10;
pub const READ_ONLY: &str = "the monitor only watches; 'hsx tui' can change things";

/// The next faster or slower one, with 0 for flat out.
fn next_rate(rate: f64, is_faster: bool) -> f64 {
    let rate = if rate == 0.0 { f64::INFINITY } else { rate };
    match is_faster {
        true => CLOCK_RATES.into_iter().find(|&next| next > rate).unwrap_or(0.0),
        false => CLOCK_RATES.into_iter().rfind(|&next| next < rate).unwrap_or(rate),
    }
}

impl App {
    /// `key` is what asked for it. Tells whether it means anything here.
    pub(super) fn perform(&mut self, action: Action, key: Option<Key>) -> bool {
        let effect = match action {
            _ if action.is_among(actions::RUNNING) || !action.needs().is_empty() => {
                self.control(action, key)
            }
            Action::Interrupt if self.pace.has_jobs() || self.world.is_moving() => {
                self.control(Action::Pause, key)
            }
            Action::Interrupt if self.is_monitor => return self.perform(Action::Quit, key),
            Action::Interrupt if self.offer(Action::Copy) => Effect::Nothing,
            Action::Interrupt => Effect::Say("Nothing is running. q quits.".into()),
            Action::Open if self.world.wants_input => ask_for_input(&self.world).into(),
            Action::Prompt => {
                Question { purpose: Purpose::Command, ..Question::new("", Job::typed) }.into()
            }
            Action::Print => Question::new("Print", |text| Job::typed(format!("print {text}")))
                .completing_as("print")
                .into(),
            Action::Watch => Question::for_command("Watch", "display").into(),
            Action::Watchpoint => Question::for_command("Stop after a write to", "watch").into(),
            Action::Bookmark if self.world.can(Capability::Timeline) => {
                Question::for_command("Bookmark this moment as", "bookmark").into()
            }
            Action::NextBookmark => self.next_bookmark(),
            Action::Show(kind) => self.focus_on(kind),
            _ => return self.change_view(action),
        };
        self.apply(effect);
        true
    }

    fn change_view(&mut self, action: Action) -> bool {
        match action {
            Action::NextPanel | Action::PreviousPanel => {
                self.workspace.pass_focus(action == Action::NextPanel)
            }
            Action::Zoom => self.workspace.zoom(!self.workspace.is_zoomed),
            Action::Back if self.workspace.is_zoomed => self.workspace.zoom(false),
            Action::Back | Action::Follow => self.world.pick(None),
            Action::Resize(direction) => _ = self.workspace.resize(direction),
            Action::Hex => self.world.is_hex ^= true,
            Action::Help => self.modal = Some(Modal::Help(Help::default())),
            Action::Redraw => self.chores.push(Chore::Wipe),
            Action::Suspend => self.chores.push(Chore::Suspend),
            Action::Quit => self.exit_status = Some(0),
            _ => return false,
        }
        true
    }

    pub(super) fn focus_on(&mut self, kind: Kind) -> Effect {
        match kind.lack(&self.world) {
            Some(why) => {
                return Effect::Refuse(format!("there is no {} panel, as {why}", kind.name()));
            }
            None => self.workspace.give_focus(kind),
        }
        Effect::Nothing
    }

    fn next_bookmark(&self) -> Effect {
        let Some(timeline) = &self.world.overview.timeline else { return Effect::Nothing };
        match timeline
            .bookmarks
            .iter()
            .find(|it| it.position > timeline.position)
            .or(timeline.bookmarks.first())
        {
            Some(bookmark) => Job::motion(format!("goto {}", bookmark.position)).into(),
            None => Effect::Refuse("no moment is bookmarked".into()),
        }
    }

    /// Running the program, either way.
    fn control(&mut self, action: Action, key: Option<Key>) -> Effect {
        let with_care = |question: &str, line: &str| match key.is_some_and(Key::is_character) {
            true => Effect::Confirm(question.into(), Box::new(Job::command(line).into())),
            false => Job::command(line).into(),
        };
        let world = &self.world;
        match (action, &world.overview.clock) {
            _ if self.is_monitor => Effect::Refuse(READ_ONLY.into()),
            (Action::Restart | Action::Kill, _) if world.is_observer() => {
                Effect::Refuse("an observer can only read".into())
            }
            // The engine knows why not, so a command goes to be refused before any question is put.
            (Action::Return, _) if !world.allows(action) => Job::command("return").into(),
            (Action::Jump, _) if !world.allows(action) => Job::command("jump +0").into(),
            (Action::History, _) if !world.allows(action) => Job::command("history 0").into(),
            (Action::LastWrite, _) if !world.can(Capability::Timeline) => {
                Job::command("last 0").into()
            }
            (Action::Return, _) => {
                let answer = |values| Job::motion(format!("return {values}"));
                let purpose = Purpose::OptionalArgumentOf("return");
                Question { purpose, ..Question::new("Return", answer) }.into()
            }
            (Action::Motion(line), _) => Job::motion(line).into(),
            (Action::Command(line), _) => Job::command(line).into(),
            (Action::Run, _) => {
                Job::motion(if world.has_ended() { "run" } else { "continue" }).into()
            }
            (Action::Pause, _) => self.desk.pause().into(),
            (Action::Restart, _) => with_care("Start the program again?", "restart"),
            (Action::Kill, _) => with_care("End the current task?", "kill"),
            (Action::Breakpoint | Action::RunToCursor | Action::Jump, _) => {
                let code = [Kind::Source, Kind::Disassembly]
                    .into_iter()
                    .find(|&kind| self.workspace.is_in_view(kind));
                let effect =
                    code.and_then(|kind| self.workspace.panel(kind).act(action, &mut self.world));
                effect.unwrap_or_else(|| Effect::Refuse("no line or instruction is in view".into()))
            }
            (Action::History, _) => {
                Question::new("History of", |text| Job::typed(format!("history {text}")))
                    .completing_as("print")
                    .into()
            }
            (Action::LastWrite, _) => {
                Question::for_command("Back to the last write to", "last").into()
            }
            (_, None) => Effect::Refuse("only a shared executive has a clock".into()),
            (Action::Clock, Some(clock)) => {
                Job::command(if clock.running { "clock stop" } else { "clock start" }).into()
            }
            (_, Some(clock)) => Job::command(format!(
                "clock rate {}",
                next_rate(clock.rate_hz, action == Action::ClockFaster)
            ))
            .into(),
        }
    }

    pub(super) fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::Nothing => {}
            Effect::Ask(question) if question.purpose == Purpose::Command => {
                self.modal = Some(Modal::Prompt(Prompt::new(question)))
            }
            Effect::Run(Job { work: Work::Line(_) | Work::Call(_), .. }) | Effect::Confirm(..)
                if self.is_monitor =>
            {
                self.apply(Effect::Refuse(READ_ONLY.into()))
            }
            Effect::Run(job) => self.submit(job),
            Effect::Ask(question) => self.modal = Some(Modal::Prompt(Prompt::new(question))),
            Effect::Confirm(question, effect) => {
                self.modal = Some(Modal::Confirm(question, effect))
            }
            Effect::Reveal(spot) => self.reveal(spot),
            Effect::Say(text) => self.message = Line::plain(text),
            Effect::Refuse(why) => self.message = Line::of(Role::Error, why),
            Effect::Copy(text) => self.copy(&text),
        }
    }

    fn copy(&mut self, text: &str) {
        // It may well be pasted into a shell.
        let text = hsx_support::text::printable(text);
        if text.len() > MAX_COPIED_BYTES {
            return self.apply(Effect::Refuse("no more than 64 KiB can be copied".into()));
        }
        let count = text.chars().count();
        self.message = Line::plain(format!("Sent {count} characters to the terminal's clipboard."));
        self.chores.push(Chore::Copy(text.into_owned()));
    }

    fn reveal(&mut self, spot: Spot) {
        let kind = spot.panel();
        let effect = match self.focus_on(kind) {
            Effect::Nothing => self.workspace.panel(kind).reveal(spot, &mut self.world),
            refusal => refusal,
        };
        self.apply(effect);
    }
}
