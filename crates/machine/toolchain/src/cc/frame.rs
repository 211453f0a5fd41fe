//! A function's frame on the machine's stack.
//!
//! Below R7 come the saved R11 if there is one, the slots, and then what clang keeps in memory. The stack
//! is only aligned to a word, while LLVM counts on 16 bytes in any address that it computes with. So a
//! function that lets an address of its frame out aligns that part, and finds it by R11.

use super::allocate::ARGUMENTS;
use super::ir::{Body, Kind, Step, Value};

#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// Whether it sets R7 at all.
    pub exists: bool,
    pub alignment: Option<u32>,
    /// Of the saved R11 and the slots.
    pub upper_bytes: u32,
    /// All that lies below R7.
    pub bytes: u32,
}

fn is_access(step: &Step) -> bool {
    matches!(step.kind, Kind::Load(..) | Kind::Store(..))
}

impl Frame {
    /// With `is_wanted` it has one in any case, for debuggers that follow the chain of R7.
    pub fn of(body: &Body, slots: u32, is_wanted: bool) -> Self {
        let (mut escapes, mut lowest) = (false, 0);
        for step in body.steps.iter().filter(|step| !matches!(step.kind, Kind::Note(_))) {
            for (index, operand) in step.operands.iter().enumerate() {
                match operand {
                    Value::Frame(offset) if index == 0 && is_access(step) => {
                        lowest = lowest.min(*offset)
                    }
                    Value::Frame(_) => escapes = true,
                    _ => {}
                }
            }
        }
        let (alignment, upper_bytes) =
            (escapes.then_some(body.frame_alignment), 4 * (slots + u32::from(escapes)));
        let lower_bytes = match alignment {
            Some(alignment) => body.frame_bytes.saturating_add(alignment - 4),
            None => lowest.unsigned_abs().min(body.frame_bytes).next_multiple_of(4),
        };
        let (bytes, parameters) =
            (upper_bytes.saturating_add(lower_bytes), body.steps[0].results.len());
        Self {
            exists: is_wanted || bytes > 0 || parameters > ARGUMENTS.len(),
            alignment,
            upper_bytes,
            bytes,
        }
    }

    /// From R7.
    pub fn slot_offset(&self, slot: u32) -> i32 {
        -4 * (slot as i32 + 1 + i32::from(self.alignment.is_some()))
    }
}
