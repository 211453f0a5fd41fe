//! The timeline and the status bar.

use std::ops::Range;

use hsx_debuggee::together::can_run;
use hsx_debuggee::words;
use hsx_profile::grouped;
use hsxdbg::{Progress, TaskState, Timeline};

use super::pace::SILENCE;
use crate::config::Role;
use crate::desk::Connection;
use crate::panels::{program_name, state_of};
use crate::widgets::{Canvas, Line};
use crate::world::World;

/// What the numbers beside the track usually take. With it fixed, the track does not jitter.
const LABEL_COLUMNS: usize = 36;

fn column_of(timeline: &Timeline, position: u64, width: usize) -> usize {
    let (done, whole) =
        (position.saturating_sub(timeline.start), timeline.end.saturating_sub(timeline.start));
    let last = width.saturating_sub(1) as u128;
    (u128::from(done) * last).checked_div(whole.into()).unwrap_or(0).min(last) as usize
}

pub fn position_at(timeline: &Timeline, column: usize, width: usize) -> u64 {
    let whole = u128::from(timeline.end.saturating_sub(timeline.start));
    timeline.start
        + (whole * column as u128).div_ceil(width.saturating_sub(1).max(1) as u128).min(whole)
            as u64
}

/// Gives the columns of the track.
pub fn draw_timeline(canvas: &mut Canvas, timeline: &Timeline, has_time: bool) -> Range<usize> {
    let (role, label) = match timeline.is_in_past {
        true => (
            Role::Past,
            format!("past {} of {}", grouped(timeline.position), grouped(timeline.end)),
        ),
        false => (Role::Current, format!("present {}", grouped(timeline.position))),
    };
    let time = if has_time { format!("  {} ", words::time(timeline.time_us)) } else { " ".into() };
    let label = Line::of(role, label).and(Role::Faint, time);
    let width =
        canvas.width().saturating_sub(3 + label.width().max(LABEL_COLUMNS.min(canvas.width() / 2)));
    canvas.put_last(0, &label);
    let (mut track, here) =
        (canvas.part(1, 0, width, 1), column_of(timeline, timeline.position, width));
    track.fill("─", Role::Border);
    track.put(0, 0, &Line::of(role, "━".repeat(here)));
    for bookmark in timeline.bookmarks.iter().filter(|it| it.position >= timeline.start) {
        track.put(column_of(timeline, bookmark.position, width), 0, &Line::of(Role::Key, "◆"));
    }
    track.put(here, 0, &Line::of(role, "●"));
    1..1 + width
}

fn state(world: &World, progress: Option<Progress>) -> Option<String> {
    Some(match (world.task(), progress) {
        _ if !world.is_reachable() => return None,
        _ if world.wants_input => "waiting for input".into(),
        _ if world.silent_since().is_some_and(|since| since.elapsed() >= SILENCE) => {
            "not answering".into()
        }
        (_, Some(progress)) => format!("reading history, {}%", progress.percent()),
        _ if world.is_waiting => "running".into(),
        (Some(task), _) if world.is_moving() || !can_run(task) => state_of(task, world).text(),
        (Some(task), _) if task.state == TaskState::Ready => "stopped".into(),
        (Some(task), _) => format!("stopped, {}", words::activity(task)),
        (None, _) if world.is_in_past() => "taken into the past".into(),
        (None, _) => return None,
    })
}

pub fn draw_status(canvas: &mut Canvas, world: &World, progress: Option<Progress>) {
    let brief = |address: &str| {
        address.strip_prefix("127.0.0.1:").map_or(address.to_owned(), |port| format!("port {port}"))
    };
    let connection = match &world.standing.connection {
        Connection::Opening => "starting".into(),
        Connection::Launched => "launched".into(),
        Connection::Connected { address, is_observer: true } => {
            format!("observing {}", brief(address))
        }
        Connection::Connected { address, .. } => brief(address),
        Connection::Lost { address } => format!("lost {}", brief(address)),
        Connection::Closed => "disconnected".into(),
    };
    let (task, overview) = (world.task(), &world.overview);
    let who = match (task, world.standing.pid) {
        (Some(task), _) if task.leader.is_some() => Some(format!("pid {} {}", task.pid, task.name)),
        (_, Some(pid)) => Some(format!("pid {pid}")),
        _ => world.is_reachable().then(|| hsx_cli::counted(overview.tasks.len() as u64, "task")),
    };
    let clock = overview.clock.as_ref().map(|clock| match (clock.running, clock.rate_hz) {
        (false, _) => "clock off".to_owned(),
        (true, 0.0) => "clock on".to_owned(),
        (true, rate) => format!("clock {rate} Hz"),
    });
    let all_steps =
        overview.clock.as_ref().map(|clock| clock.auto_total_steps + clock.manual_total_steps);
    let steps = task
        .map_or(all_steps, |task| task.steps)
        .map(|steps| format!("{} {}", grouped(steps), if steps == 1 { "step" } else { "steps" }));
    let parts = [
        Some(connection),
        who,
        state(world, progress),
        steps,
        task.map(|task| program_name(task).to_owned()),
        clock.filter(|_| world.is_reachable()),
    ];
    canvas.put(1, 0, &Line::plain(Vec::from_iter(parts.into_iter().flatten()).join(" │ ")));
    canvas.tint(Role::Status);
}
