//! One frame: the panes, and the rows below them.

use hsx_debuggee::together::can_run;
use hsxdbg::Capability;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::{App, Modal, bars};
use crate::actions::{self, Action};
use crate::config::Role;
use crate::desk::Connection;
use crate::effect::Purpose;
use crate::panels::Kind;
use crate::widgets::{Canvas, Line, fitting};

const LEAST_WIDTH: usize = 24;
const LEAST_HEIGHT: usize = 6;
/// A lower window has no legend and no timeline.
const HEIGHT_FOR_ALL_BARS: usize = 14;

/// A long message grows upwards, over the panes. The log has all of it.
const MAX_MESSAGE_ROWS: usize = 4;

/// Where the last frame put what can be clicked.
#[derive(Default)]
pub struct Places {
    pub panes: Rect,
    pub track: Rect,
    pub legend: Vec<(Rect, Action)>,
}

impl App {
    pub(super) fn draw(&mut self, frame: &mut Frame) {
        self.world.begin_frame(self.workspace.is_in_view(Kind::Tasks));
        let area = frame.area();
        let mut canvas = Canvas::new(frame.buffer_mut(), &self.config.theme, area);
        self.places = Places::default();
        if canvas.width() < LEAST_WIDTH || canvas.height() < LEAST_HEIGHT {
            canvas.note(&format!("hsx needs {LEAST_WIDTH}x{LEAST_HEIGHT}"));
            return;
        }
        let (is_roomy, mut bottom) = (canvas.height() >= HEIGHT_FOR_ALL_BARS, canvas.height());
        let mut take_row = |is_wanted: bool| {
            bottom -= usize::from(is_wanted);
            is_wanted.then_some(bottom)
        };
        let has_timeline = !self.is_monitor
            && self.world.can(Capability::Timeline)
            && self.world.overview.timeline.is_some();
        let [status, legend, message, timeline] =
            [true, is_roomy, true, is_roomy && has_timeline].map(&mut take_row);
        self.places.panes = Rect::new(0, 0, area.width, bottom as u16);

        if self.world.standing.connection != Connection::Opening {
            self.workspace.draw(&mut canvas.rows(0, bottom), &mut self.world, &self.config);
        }
        status
            .into_iter()
            .for_each(|y| bars::draw_status(&mut canvas.rows(y, 1), &self.world, self.progress));
        if let Some(y) = legend {
            self.places.legend = self.draw_legend(&mut canvas.rows(y, 1), y);
        }
        let y = message.unwrap_or(0);
        let height = (y + 1).min(if is_roomy { MAX_MESSAGE_ROWS } else { 1 });
        let (rows, column) = self.draw_message(&mut canvas.rows(y + 1 - height, height));
        if let Some(timeline) = self.world.overview.timeline.as_ref().filter(|_| timeline.is_some())
        {
            let mut row = canvas.rows(y - rows, 1);
            row.fill(" ", Role::Plain);
            let track =
                bars::draw_timeline(&mut row, timeline, self.world.can(Capability::Machine));
            self.places.track =
                Rect::new(track.start as u16, (y - rows) as u16, track.len() as u16, 1);
        }
        if let Some(Modal::Help(help)) = &mut self.modal {
            help.draw(
                &mut canvas.rows(0, status.unwrap_or(0)),
                &self.config.keymap,
                &self.world,
                self.is_monitor,
            );
        }
        column.into_iter().for_each(|x| frame.set_cursor_position((x as u16, y as u16)));
    }

    /// At the bottom of the canvas. Gives the rows that it took, and the cursor's column if there is something to type.
    fn draw_message(&self, canvas: &mut Canvas) -> (usize, Option<usize>) {
        let line = match (&self.modal, &self.world.standing.connection) {
            (Some(Modal::Prompt(prompt)), _) => {
                return (1, Some(prompt.draw(&mut canvas.rows(canvas.height() - 1, 1))));
            }
            (Some(Modal::Confirm(question, _)), _) => {
                Line::of(Role::Key, question).and(Role::Plain, " y or n")
            }
            (_, Connection::Lost { address }) => {
                Line::of(Role::Error, format!("No connection to {address}. Trying again... "))
                    .then(&self.message)
            }
            _ if self.message.width() > 0 => self.message.clone(),
            _ if let Some(picked) = self.world.picked() => {
                let step = hsx_profile::grouped(picked.record.steps.unwrap_or(picked.record.seq));
                Line::of(
                    Role::Past,
                    format!("The code and the registers are those of step {step}. Esc returns."),
                )
            }
            // What stays has one row, so that it hides nothing.
            _ => {
                let line = self.workspace.detail().or(self.alarm.clone()).unwrap_or_default();
                canvas.put(1, canvas.height() - 1, &line);
                return (1, None);
            }
        };
        let rows = line.wrapped(canvas.width() - 1);
        let shown = rows.len().min(canvas.height());
        for (y, row) in (canvas.height() - shown..).zip(&rows[..shown]) {
            canvas.rows(y, 1).fill(" ", Role::Plain);
            canvas.put(1, y, row);
        }
        (shown.max(1), None)
    }

    fn legend(&self) -> Vec<(Action, &'static str)> {
        let world = &self.world;
        let mut legend = match () {
            _ if !world.is_reachable() => return vec![(Action::NextPanel, "panel")],
            _ if self.is_monitor && self.workspace.is_zoomed => Vec::new(),
            _ if self.is_monitor => vec![(Action::NextPanel, "panel"), (Action::Zoom, "zoom")],
            _ if world.wants_input => vec![(Action::Open, "input"), (Action::Pause, "pause")],
            _ if world.standing.pid.is_none() || world.is_observer() => {
                vec![(Action::NextPanel, "panel")]
            }
            _ if world.is_moving() => vec![(Action::Pause, "pause"), (Action::Breakpoint, "break")],
            _ if world.has_ended() => vec![(Action::Run, "run")],
            _ if world.task().is_some_and(|task| !can_run(task)) => {
                vec![(actions::CONTINUE, "continue")]
            }
            _ => vec![
                (actions::CONTINUE, "continue"),
                (actions::STEP, "step"),
                (actions::NEXT, "next"),
                (actions::FINISH, "out"),
                (Action::Breakpoint, "break"),
            ],
        };
        if self.workspace.is_zoomed {
            legend.insert(0, (Action::Zoom, "all panes"));
        }
        let (can_change, is_stopped) =
            (!world.is_observer(), world.standing.pid.is_some() && !world.is_moving());
        let can_go_back = can_change && is_stopped && world.can(Capability::Timeline);
        let others = [
            (can_go_back, actions::STEP_BACK, "back"),
            (can_change && world.can(Capability::Node), Action::Clock, "clock"),
            (can_go_back, actions::RUN_BACK, "run back"),
            (
                can_change && is_stopped && world.can(Capability::Machine),
                actions::INSTRUCTION,
                "instruction",
            ),
            (
                !legend.iter().any(|(action, _)| *action == Action::NextPanel),
                Action::NextPanel,
                "panel",
            ),
        ];
        legend.extend(
            others
                .into_iter()
                .filter(|(applies, ..)| *applies)
                .map(|(_, action, word)| (action, word)),
        );
        legend
    }

    fn draw_legend(&self, canvas: &mut Canvas, y: usize) -> Vec<(Rect, Action)> {
        if let Some(Modal::Prompt(prompt)) = &self.modal {
            let words = match prompt.purpose() {
                _ if !prompt.candidates.is_empty() => prompt
                    .candidates
                    .iter()
                    .take(canvas.width())
                    .cloned()
                    .collect::<Vec<_>>()
                    .join("  "),
                Purpose::Command => {
                    "Tab completes  ↑ earlier commands  'help' lists them  Esc cancels".into()
                }
                Purpose::ArgumentOf(_) | Purpose::OptionalArgumentOf(_) => {
                    "Tab completes  Esc cancels".into()
                }
                Purpose::ProgramInput => {
                    "Enter sends the line  Ctrl+D ends the input  Ctrl+C pauses  Esc leaves".into()
                }
                Purpose::Other => "Esc cancels".into(),
            };
            canvas.put(
                1,
                0,
                &Line::of(
                    if prompt.candidates.is_empty() { Role::Faint } else { Role::Plain },
                    words,
                ),
            );
            return Vec::new();
        }
        let hinted =
            |entries: &[(Action, &str)]| {
                Vec::from_iter(entries.iter().filter_map(|&entry| {
                    Some((entry.0, self.config.keymap.hints(&[entry]).pop()?))
                }))
            };
        let last = hinted(
            &[(Action::Prompt, "command"), (Action::Help, "help"), (Action::Quit, "quit")]
                [self.is_monitor.into()..],
        );
        let end = canvas.width().saturating_sub(
            fitting(&Vec::from_iter(last.iter().map(|(_, line)| line.clone())), usize::MAX).width(),
        );
        let mut targets = Vec::new();
        for (mut x, limit, entries) in
            [(0, end, hinted(&self.legend())), (end, canvas.width(), last)]
        {
            for (action, line) in entries {
                if x + line.width() > limit {
                    break;
                }
                canvas.put(x, 0, &line);
                targets.push((Rect::new(x as u16, y as u16, line.width() as u16, 1), action));
                x += line.width();
            }
        }
        targets
    }
}
