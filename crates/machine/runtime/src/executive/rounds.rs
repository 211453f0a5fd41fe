//! Runs many rounds of turns at once.
//!
//! By default tasks alternate after every instruction, which would leave the fast path nothing to
//! work with. But quiet instructions touch only their own task, so their order across tasks cannot
//! be seen. Each task therefore runs its share of many rounds in one go. If one meets an
//! instruction that is not quiet, the rounds are cut to those before it, and the tasks that have
//! gone further are undone and run again. The result is exactly that of taking turns.

use super::Executive;
use crate::Monitor;
use crate::cpu::Cpu;
use crate::fast::UndoLog;

/// Fewer rounds are not worth a checkpoint.
const MIN_ROUNDS: u64 = 24;
/// Bounds the undo logs, and the work that one wrong guess wastes.
const MAX_INSTRUCTIONS: u64 = 1 << 17;

#[derive(Default)]
pub struct RunAhead {
    /// Instructions since the last one that was not quiet, and the streak before that which was
    /// worth running ahead in. Going no further than these wastes at most as much work as was done.
    quiet_streak: u64,
    earlier_streak: u64,
    attempts: Vec<Attempt>,
}

#[derive(Default)]
struct Attempt {
    start: Cpu,
    undo: UndoLog,
    ran: u64,
}

impl RunAhead {
    pub fn saw_quiet(&mut self, count: u64) {
        self.quiet_streak += count;
    }

    pub fn saw_loud(&mut self, round_length: u64) {
        if self.quiet_streak >= round_length {
            self.earlier_streak = self.quiet_streak;
        }
        self.quiet_streak = 0;
    }
}

impl Executive {
    /// Runs whole rounds, which leave the turn where it was. Tells whether it ran any.
    pub(super) fn run_rounds(&mut self, budget: u64, monitor: &impl Monitor) -> bool {
        let rotation = &mut self.work.rotation;
        let ahead = &mut rotation.run_ahead;
        let reach = ahead.quiet_streak.max(ahead.earlier_streak).min(budget).min(MAX_INSTRUCTIONS);
        // Tasks that run the same code reach their services together, so wait for one quiet round.
        if ahead.quiet_streak < rotation.round_length || reach / MIN_ROUNDS < rotation.round_length
        {
            return false;
        }
        let planned = reach / rotation.round_length;
        ahead.attempts.resize_with(rotation.seats.len(), Attempt::default);

        let mut rounds = planned;
        for (seat, attempt) in rotation.seats.iter().zip(&mut ahead.attempts) {
            let task = &mut self.tasks[seat.task];
            attempt.start.copy_from(&task.cpu);
            attempt.undo.clear();
            attempt.ran = task.run_quietly(rounds * seat.share, monitor, Some(&mut attempt.undo));
            rounds = attempt.ran / seat.share;
        }
        for (seat, attempt) in rotation.seats.iter().zip(&mut ahead.attempts) {
            if attempt.ran > rounds * seat.share {
                let task = &mut self.tasks[seat.task];
                attempt.undo.roll_back(&mut task.memory);
                task.cpu.copy_from(&attempt.start);
                task.run_quietly(rounds * seat.share, monitor, None);
            }
        }

        let count = rounds * rotation.round_length;
        ahead.saw_quiet(count);
        if rounds < planned {
            ahead.saw_loud(rotation.round_length);
        }
        self.position += count;
        count > 0
    }
}
