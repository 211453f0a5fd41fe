//! A target that starts out in the past of a recording.

use hsx_protocol::{EventKind, StopReason};
use hsx_runtime::Unmonitored;
use hsx_runtime::timeline::Replayed;

use super::Past;
use crate::debugged::Debugged;
use crate::recording::Recording;
use crate::target::{HsxTarget, Launch};

impl HsxTarget {
    /// It is announced as stopped at the recording's start.
    pub fn replaying(
        Recording { mut timeline, programs, bookmarks, warning }: Recording,
        launch: Launch,
    ) -> Self {
        let mut executive = timeline.restore(timeline.start());
        // An executive starts without tasks, and there is nothing to see until it has one.
        let is_empty = executive.tasks().is_empty();
        while is_empty
            && executive.moment() < timeline.end()
            && (executive.tasks().is_empty() || timeline.is_input_next(&executive))
        {
            if let Replayed::Diverged =
                timeline.replay(&mut executive, timeline.end(), 1, &mut Unmonitored)
            {
                break;
            }
        }
        executive.take_effects();
        let mut target = Self::empty(Launch { config: executive.config(), ..launch }, false);
        let history = &mut target.history;
        for (loaded_by, info) in programs {
            let spec = info.path.as_path().into();
            history.absent.insert(loaded_by, Debugged::new(loaded_by, info, spec));
        }
        history.opened_at = executive.moment();
        history.past = (executive.moment() < timeline.end()).then(Past::default);
        (history.heard, history.is_recording, history.bookmarks.0) =
            (Some(Default::default()), true, bookmarks);
        (history.timeline, target.executive) = (Some(timeline), executive);
        target.recast();
        target.events.extend(warning.map(|message| (None, EventKind::Warning { message })));
        let first = target.executive.tasks().first();
        let is_fresh = first.is_some_and(|task| task.cpu.steps == 0);
        target.announce_stop(
            first.map_or(0, |task| task.pid),
            if is_fresh { StopReason::Entry } else { StopReason::HistoryStart },
        );
        target
    }
}
