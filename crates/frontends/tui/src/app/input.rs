//! Deciding whose a key or a click is.

use crossterm::event::{Event, KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::prompt::Typed;
use super::{App, Modal, bars};
use crate::actions::{self, Action, Move};
use crate::config::{Key, Role};
use crate::desk::{Job, Manner, Work};
use crate::effect::{Effect, Purpose};
use crate::widgets::Line;
use crate::workspace::Target;

const ROWS_PER_NOTCH: usize = 3;

impl App {
    pub(super) fn handle(&mut self, event: Event) {
        self.has_had_input |= matches!(event, Event::Key(_));
        match (self.modal.take(), event) {
            (Some(Modal::Prompt(mut prompt)), event @ (Event::Key(_) | Event::Paste(_))) => {
                match prompt.handle(&event, &self.typed) {
                    Typed::More => self.modal = Some(Modal::Prompt(prompt)),
                    Typed::Complete(line) => {
                        match self.complete_own(&line) {
                            Some((start, words)) => prompt.complete(&line, start, words),
                            None => self.submit(Job::new(Work::Complete(line), Manner::Quiet)),
                        }
                        self.modal = Some(Modal::Prompt(prompt));
                    }
                    Typed::Cancelled => {}
                    Typed::Interrupted if prompt.purpose() == Purpose::ProgramInput => {
                        _ = self.perform(Action::Pause, None)
                    }
                    Typed::Interrupted => {}
                    Typed::EndOfInput => self.submit(Job::command("input --eof")),
                    Typed::Answered => self.answer(prompt),
                }
            }
            (Some(Modal::Confirm(_, effect)), Event::Key(key)) => {
                if matches!(key.code, KeyCode::Char('y' | 'Y') | KeyCode::Enter) {
                    self.apply(*effect);
                }
            }
            (Some(Modal::Help(mut help)), Event::Key(key)) => {
                if let Some(Action::Move(movement)) = self.config.keymap.actions(key.into()).first()
                {
                    help.scroll(*movement);
                    self.modal = Some(Modal::Help(help));
                }
            }
            (Some(Modal::Help(mut help)), Event::Mouse(mouse))
                if !matches!(mouse.kind, MouseEventKind::Down(_)) =>
            {
                wheel(mouse).into_iter().for_each(|movement| help.scroll(movement));
                self.modal = Some(Modal::Help(help));
            }
            (Some(Modal::Help(_)), Event::Mouse(_)) => {}
            (None, Event::Key(key)) => self.press(key),
            (None, Event::Mouse(mouse)) => self.point(mouse),
            // A resize needs only a frame, and a paste must not be taken for keys.
            (modal, _) => self.modal = modal,
        }
    }

    fn answer(&mut self, prompt: super::Prompt) {
        let (text, question) = prompt.finish();
        match question.purpose {
            Purpose::ProgramInput => {
                self.world.wants_input = false;
                self.world.output.echo(&text);
            }
            Purpose::OptionalArgumentOf(_) => {}
            // Emptying a line that had something is an answer, as when a condition is taken away.
            _ if text.trim().is_empty() && question.text.is_empty() => return,
            Purpose::Command => {
                self.typed
                    .remember(&text)
                    .into_iter()
                    .for_each(|trouble| self.tell(Role::Warning, &trouble));
                if self.run_own(&text) {
                    return;
                }
            }
            _ => {}
        }
        self.apply((question.then)(text));
    }

    fn press(&mut self, event: KeyEvent) {
        let key = Key::from(event);
        self.message = Line::default();
        let actions = self.config.keymap.actions(key);
        if !actions.iter().any(|&action| self.offer(action)) {
            // A long answer fills the screen only until the user turns to something else.
            if !actions
                .iter()
                .all(|action| matches!(action, Action::Zoom | Action::Back | Action::Help))
            {
                self.workspace.end_peek();
            }
            actions.iter().any(|&action| self.perform(action, Some(key)));
        }
    }

    /// To the focused panel. Tells whether it has taken it.
    pub(super) fn offer(&mut self, action: Action) -> bool {
        let Some(focus) = self.workspace.focus() else { return false };
        let Some(effect) = self.workspace.panel(focus).act(action, &mut self.world) else {
            return false;
        };
        self.workspace.note_use();
        self.apply(effect);
        true
    }

    fn point(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        match (mouse.kind, self.workspace.target_at(at, self.places.panes)) {
            (MouseEventKind::Drag(MouseButton::Left), _) => {
                _ = self.dragged.and_then(|edge| self.workspace.drag(edge, at))
            }
            (MouseEventKind::Up(_), _) => self.dragged = None,
            (MouseEventKind::Down(MouseButton::Left), target) => {
                self.message = Line::default();
                self.click(at, target);
            }
            (_, Some(Target::Panel(kind, ..))) => {
                // Only the last has an effect worth having, as each selects another frame or row.
                let moves = wheel(mouse).into_iter();
                let effects = moves.filter_map(|it| {
                    self.workspace.panel(kind).act(Action::Move(it), &mut self.world)
                });
                Vec::from_iter(effects).pop().into_iter().for_each(|effect| self.apply(effect));
            }
            _ => {}
        }
    }

    fn click(&mut self, at: Position, target: Option<Target>) {
        match target {
            Some(Target::Tab(kind)) => self.workspace.give_focus(kind),
            Some(Target::Edge(edge)) => self.dragged = Some(edge),
            Some(Target::Panel(kind, x, y)) => {
                self.workspace.give_focus(kind);
                let effect = self.workspace.panel(kind).click(x, y, &mut self.world);
                self.apply(effect.unwrap_or(Effect::Nothing));
            }
            None if self.places.track.contains(at) => {
                let (column, width) =
                    ((at.x - self.places.track.x).into(), self.places.track.width.into());
                let position = self
                    .world
                    .overview
                    .timeline
                    .as_ref()
                    .map(|it| bars::position_at(it, column, width));
                position.into_iter().for_each(|position| {
                    self.apply(Job::motion(format!("goto {position}")).into())
                });
            }
            None => {
                let clicked = self
                    .places
                    .legend
                    .iter()
                    .find(|(area, _)| area.contains(at))
                    .map(|&(_, action)| action);
                let is_panels = |action: Action| {
                    action.is_among(actions::IN_A_PANEL) || action == Action::Breakpoint
                };
                clicked.into_iter().for_each(|action| {
                    _ = is_panels(action) && self.offer(action) || self.perform(action, None)
                });
            }
        }
    }
}

fn wheel(mouse: MouseEvent) -> Vec<Move> {
    match mouse.kind {
        MouseEventKind::ScrollUp => vec![Move::Up; ROWS_PER_NOTCH],
        MouseEventKind::ScrollDown => vec![Move::Down; ROWS_PER_NOTCH],
        _ => Vec::new(),
    }
}
