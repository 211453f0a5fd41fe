//! Each mailbox's fill, rate and waiters, and the chosen one's messages. Looking takes none away.

use std::time::Instant;

use hsx_support::text::quoted;
use hsxdbg::{Mailbox, Message, Result};

use super::{Hints, Panel, or_blank, or_note, steer};
use crate::actions::Action;
use crate::config::Role;
use crate::desk::Job;
use crate::effect::{Effect, Outcome, Question};
use crate::lookout::{Life, Reading};
use crate::widgets::{Canvas, Cursor, Line, Rates, Table, gauges};
use crate::world::{Reader, World};

const BAR_COLUMNS: usize = 6;
/// From this share on, a mailbox is shown as nearly full.
const NEARLY_FULL: f64 = 0.8;
/// A narrower panel has only the first columns.
const WIDTH_FOR_ALL: usize = 72;
const TABLE: Table<8> =
    Table::new(["Mailbox", "Fill", ">Bytes", ">Held", ">Sent", ">Per s", "Waiting", "Last"]);
const MESSAGES: Table<4> = Table::new(["", "", "", ""]);

fn read(reader: &mut Reader, lists_all: bool) -> Result<(Instant, Vec<Mailbox>)> {
    let mut mailboxes = reader.cache()?.mailboxes()?;
    mailboxes.retain(|it| {
        lists_all || !it.built_in || it.sent > 0 || it.depth > 0 || !it.waiters.is_empty()
    });
    mailboxes.sort_by_key(|it| it.built_in);
    Ok((Instant::now(), mailboxes))
}

/// As text if it is text, and otherwise in hex.
fn contents(message: &Message) -> String {
    let is_text = str::from_utf8(&message.data)
        .is_ok_and(|text| !text.contains(|it: char| it.is_control() && !it.is_whitespace()));
    if is_text {
        quoted(&message.data, '"')
    } else {
        Vec::from_iter(message.data.iter().map(|byte| format!("{byte:02x}"))).join(" ")
    }
}

fn task_name(pid: u32, world: &World) -> String {
    match world.overview.tasks.iter().find(|task| task.pid == pid) {
        Some(task) => format!("{pid} {}", task.name),
        None if pid == 0 => "host".into(),
        None => pid.to_string(),
    }
}

/// Newest first: those that it still holds, and then those that have been received.
fn draw_messages(canvas: &mut Canvas, mailbox: &Mailbox, world: &World) {
    let received = &mailbox.recent[..mailbox.recent.len().saturating_sub(mailbox.depth)];
    let held = if mailbox.messages.len() == mailbox.depth || mailbox.recent.is_empty() {
        &mailbox.messages
    } else {
        &mailbox.recent
    };
    let messages = Vec::from_iter(
        held.iter()
            .rev()
            .map(|it| ("held", it))
            .chain(received.iter().rev().map(|it| ("taken", it))),
    );
    let title = match messages[..] {
        [] if mailbox.sent > 0 => "has messages that this executive does not show",
        [] => "has had no message",
        _ => "messages, newest first",
    };
    canvas.put(
        1,
        0,
        &Line::of(Role::Heading, &mailbox.target).and(Role::Faint, format!(" {title}")),
    );
    canvas.is_focused = false;
    MESSAGES.draw(
        &mut canvas.rows(1, usize::MAX),
        &mut Cursor::default(),
        messages.len(),
        |index| {
            let (state, message) = messages[index];
            let (sender, length) = (
                format!("from {}", task_name(message.sender, world)),
                format!("{} B", message.data.len()),
            );
            Some([
                Line::faint(state),
                Line::faint(sender),
                Line::faint(length),
                Line::plain(contents(message)),
            ])
        },
    );
}

#[derive(Default)]
pub struct Mailboxes {
    cursor: Cursor,
    /// Whether each task's own four are listed even if unused.
    lists_all: bool,
    mailboxes: Reading<bool, (Instant, Vec<Mailbox>)>,
    rates: Rates,
}

impl Panel for Mailboxes {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        let Some(read) = or_note(
            world.read(&mut self.mailboxes, Life::Live, self.lists_all, read),
            canvas,
            world,
        ) else {
            return;
        };
        let (at, mailboxes) = &*read;
        if mailboxes.is_empty() {
            canvas.note("No mailbox is in use.");
        }
        self.rates.note(*at, mailboxes.iter().map(|it| (it.id, it.sent)));
        let (is_live, is_wide) =
            (world.is_shared() || world.is_moving(), canvas.width() >= WIDTH_FOR_ALL);
        let listed = (mailboxes.len() + 1).clamp(3, (canvas.height() * 3 / 5).max(3));
        let listed = if canvas.height() < listed + 2 { canvas.height() } else { listed };
        TABLE.draw(&mut canvas.rows(0, listed), &mut self.cursor, mailboxes.len(), |index| {
            let it = &mailboxes[index];
            let fill = it.bytes_used as f64 / it.capacity.max(1) as f64;
            // An executive that has only version 1 does not count.
            let is_counted = it.sent > 0 && is_wide;
            Some([
                Line::of(Role::Name, &it.target),
                gauges::bar(
                    fill,
                    BAR_COLUMNS,
                    if fill >= NEARLY_FULL { Role::Error } else { Role::Current },
                ),
                Line::plain(format!("{}/{}", it.bytes_used, it.capacity)),
                Line::plain(it.depth.to_string()),
                or_blank(is_counted.then(|| hsx_profile::grouped(it.sent))),
                or_blank(
                    (is_counted && is_live)
                        .then(|| self.rates.per_second(it.id).map_or("-".into(), gauges::short)),
                ),
                Line::plain(
                    Vec::from_iter(it.waiters.iter().map(|&pid| task_name(pid, world))).join(", "),
                ),
                or_blank(it.recent.last().filter(|_| is_wide).map(contents)),
            ])
        });
        if let Some(mailbox) = mailboxes.get(self.cursor.index) {
            draw_messages(&mut canvas.rows(listed, usize::MAX), mailbox, world);
        }
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        match action {
            Action::Move(movement) => steer(&mut self.cursor, movement),
            Action::Filter => {
                self.lists_all ^= true;
                Some(Effect::Nothing)
            }
            Action::Add | Action::Open => {
                let target = self.mailboxes.value()?.1.get(self.cursor.index)?.target.clone();
                let (label, pid) = (
                    format!("Hex bytes or \"text\" for {target}"),
                    world.standing.pid.or(world.overview.tasks.first().map(|it| it.pid))?,
                );
                let send = move |text: String| {
                    Job::request(move |_, client| {
                        client
                            .send(pid, &target, &hsx_cli::parse_bytes(text.trim())?)
                            .map(|()| Outcome::saying(format!("Sent to {target}.")))
                    })
                };
                Some(Question::new(label, send).into())
            }
            _ => None,
        }
    }

    fn click(&mut self, _: usize, y: usize, _: &mut World) -> Option<Effect> {
        self.cursor.click(y).then_some(Effect::Nothing)
    }

    fn hints(&self, world: &World) -> Hints {
        const ALL: Hints = &[(Action::Filter, "all"), (Action::Add, "send")];
        if world.is_observer() { &ALL[..1] } else { ALL }
    }
}
