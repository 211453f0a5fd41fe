//! Points in a recorded run.

use hsx_lua_vm::{Event, Frame, Halt};

/// Of a position, for the way through the function that runs.
const PARTS: u64 = 1000;

/// Between two ticks of Lua's clock, one call runs, and only forwards. So the clock and that call's
/// instruction name a point, the same in every replay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub tick: u64,
    /// In thousandths of the function's code.
    part: u64,
    /// From 1, with two for each instruction: before it, and while it waits for input.
    step: usize,
}

impl Moment {
    pub fn start_of(tick: u64) -> Self {
        Self { tick, ..Self::default() }
    }

    /// What a user sees. Lines of a long function may share one.
    pub fn position(self) -> u64 {
        self.tick * PARTS + self.part
    }

    /// The earliest with that position.
    pub fn at(position: u64) -> Self {
        Self { tick: position / PARTS, part: position % PARTS, step: 0 }
    }

    fn in_frame(halt: &Halt, frame: &Frame, is_waiting: bool) -> Option<Self> {
        let part = PARTS * frame.pc as u64 / u64::from(frame.proto()?.span().instructions);
        Some(Self { tick: halt.clock(), part, step: 1 + 2 * frame.pc + usize::from(is_waiting) })
    }

    /// Of a halt at which the program can be shown as stopped.
    pub fn of(halt: &Halt) -> Option<Self> {
        let (top, last) = (
            || halt.current().top_frame(),
            |step| Self { tick: halt.clock(), part: PARTS - 1, step },
        );
        match halt.cause() {
            Event::Line { may_be_under_way: false, .. } => Self::in_frame(halt, &top()?, false),
            Event::Blocked => {
                let mut frames =
                    halt.resumers().into_iter().rev().flat_map(|thread| thread.frames(usize::MAX));
                frames.find_map(|frame| Self::in_frame(halt, &frame, true))
            }
            // A tick follows each of these. A watch can stop at the end of a chunk.
            Event::Error => Some(last(usize::MAX - 1)),
            Event::Return if top()?.proto()?.span().first_line == 0 => Some(last(usize::MAX - 1)),
            Event::Ended { .. } => Some(last(usize::MAX)),
            _ => None,
        }
    }
}
