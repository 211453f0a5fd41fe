//! Breakpoints go with their lines when a source is edited.

use std::collections::BTreeMap;

use hsx_protocol::{BreakpointId, EventKind, Location, Pid, Trigger};

use crate::remembering::{source_lines, to_keep, to_set};
use crate::{Caller, Engine, Kept, LineFate, LineMap, Target};

/// For each task's file that has breakpoints: its lines, and those.
pub(crate) type NotedLines = BTreeMap<(Pid, String), (Vec<String>, Vec<(BreakpointId, Kept)>)>;

impl Engine {
    /// Before a restart or a reload.
    pub(crate) fn note_lines(&self, target: &mut dyn Target, caller: Caller) -> NotedLines {
        let pids = target
            .tasks()
            .into_iter()
            .filter(|task| task.leader.is_none() && caller.debugs(task.pid));
        let pids: Vec<Pid> = pids.map(|task| task.pid).collect();
        let listed = self.breakpoints.list(target, caller).into_iter();
        let at_lines = listed.filter(|known| {
            matches!(known.spec.trigger, Trigger::Code(Location::Line { .. }))
                && known.places.len() == 1
        });
        let mut noted = NotedLines::new();
        for mut known in at_lines {
            // It follows the line that it lies on, which may be later than the one asked for.
            if let (Trigger::Code(Location::Line { line, .. }), Some(bound)) =
                (&mut known.spec.trigger, known.places[0].line)
            {
                *line = bound;
            }
            let kept = pids.iter().find_map(|&pid| Some((pid, to_keep(target, pid, &known.spec)?)));
            if let Some((pid, kept)) = kept
                && let Trigger::Code(Location::Line { file, .. }) = kept.spec.trigger.clone()
            {
                let of_file = noted.entry((pid, file)).or_insert_with_key(|(pid, file)| {
                    (source_lines(target, *pid, file), Vec::new())
                });
                of_file.1.push((known.id, kept));
            }
        }
        noted
    }

    /// After it: each breakpoint whose line an edit has moved goes with that.
    pub(crate) fn follow_lines(&mut self, target: &mut dyn Target, noted: NotedLines) {
        for ((pid, file), (old, breakpoints)) in noted {
            let new = source_lines(target, pid, &file);
            let map = LineMap::new(old.iter().map(String::as_str), new.iter().map(String::as_str));
            for (id, kept) in breakpoints.into_iter().filter(|_| !new.is_empty()) {
                self.follow_line(target, id, pid, kept, &map);
            }
        }
    }

    fn follow_line(
        &mut self,
        target: &mut dyn Target,
        id: BreakpointId,
        pid: Pid,
        kept: Kept,
        map: &LineMap,
    ) {
        let before = kept.spec.trigger.clone();
        let Trigger::Code(Location::Line { file, line }) = before.clone() else { return };
        let after = match map.follow(line) {
            // It may be elsewhere in the file.
            (_, LineFate::Deleted) => to_set(target, pid, kept).trigger,
            (line, _) => Trigger::Code(Location::Line { file, line }),
        };
        if let Trigger::Code(location @ Location::Line { line, .. }) = &after
            && after != before
        {
            self.breakpoints.move_to_line(id, *line);
            self.events.push((
                Some(pid),
                EventKind::Notice {
                    message: format!("Breakpoint {id} has moved with its line to {location}."),
                },
            ));
        }
    }
}
