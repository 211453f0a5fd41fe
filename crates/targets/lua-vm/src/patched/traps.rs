//! Putting traps into code, and taking them out.

use std::collections::HashMap;

use super::OnScriptThread;
use super::bridge::hsx_this_process;
use super::flow::{self, Trap};
use crate::bytecode::{Instruction, op};
use crate::layout::{self, CallInfo};
use crate::{Census, Interest, Proto};

/// A trap holds its index. None is ever forgotten, as the code in a snapshot has traps too.
#[derive(Default)]
struct Table {
    traps: Vec<Trap>,
    originals: Vec<Instruction>,
    /// By the instruction's address, so that no two places share a guard.
    indices: HashMap<(usize, Instruction, Trap), usize>,
}

static TABLE: OnScriptThread<Option<Table>> = OnScriptThread::new(None);

/// # Safety
/// It has to be the script's thread, and the index that of a trap. Nothing may be planted while it is held.
#[inline(always)]
pub unsafe fn numbered<'a>(index: usize) -> &'a Trap {
    // SAFETY: The caller vouches for it.
    unsafe { TABLE.get().as_ref().unwrap_unchecked().traps.get_unchecked(index) }
}

/// The instruction that is behind a trap, or any other itself.
pub fn plain(instruction: Instruction) -> Instruction {
    // SAFETY: Only the script's code has traps, and only its thread reads that.
    let table = || unsafe { TABLE.get().as_ref() };
    let original = || table()?.originals.get(instruction.ax()).copied();
    (instruction.opcode() == op::TRAP).then(original).flatten().unwrap_or(instruction)
}

/// Whether the instruction that a call is about to run is a trap that will report its line.
///
/// # Safety
/// It has to be a live call of a Lua function, in its line hook.
pub unsafe fn is_about_to_report(call: *mut CallInfo) -> bool {
    // SAFETY: The caller vouches for it.
    unsafe {
        let (instruction, mark) = (*(*call).kind.lua.saved_pc.sub(1), (*call).kind.lua.last_trap);
        instruction.opcode() == op::TRAP && numbered(instruction.ax()).line_after(mark).is_some()
    }
}

pub fn lift(proto: Proto) {
    // SAFETY: Lua stands still, and each instruction gets back its own meaning.
    unsafe { proto.rewrite(|_, instruction| plain(instruction)) };
}

/// Gives a function just the traps that the interest asks for.
pub fn plant(proto: Proto, interest: &Interest) {
    lift(proto);
    // SAFETY: The prototype is alive.
    if proto.chunk_name().is_none() || !interest.has_function(unsafe { &*proto.0 }) {
        return;
    }
    let (code, lines) = (Vec::from_iter(proto.code()), Vec::from_iter(proto.lines_from(0)));
    let mut traps =
        flow::traps(&code, &lines, proto.entry_pc(), |line| interest.has_line(line as i32));
    // SAFETY: Only a script's interest uses traps, and its Lua stands still.
    unsafe {
        let (table, start) = (TABLE.get().get_or_insert_default(), (*proto.0).code);
        proto.rewrite(|pc, original| {
            let Some(trap) = traps.remove(&pc) else { return original };
            let key = (start.add(pc) as usize, original, trap.clone());
            let index = *table.indices.entry(key).or_insert_with(|| {
                table.traps.push(trap);
                table.originals.push(original);
                table.traps.len() - 1
            });
            Instruction::trap(index).unwrap_or(original)
        });
        (*hsx_this_process()).originals = table.originals.as_ptr();
    }
}

/// The same for every function. Calls that are under way get the marks that they would have left.
pub fn plant_everywhere(census: &Census, interest: &Interest) {
    census.protos.iter().for_each(|&proto| plant(proto, interest));
    for thread in &census.threads {
        // SAFETY: The thread is alive and stands still, and in the patched Lua a call has that field.
        unsafe {
            for call in layout::calls(thread.0).filter(|&call| (*call).is_lua()) {
                let (code, frame) = ((*(*call).proto()).code, &mut (*call).kind.lua);
                if let Some(pc) = frame.saved_pc.offset_from_unsigned(code).checked_sub(1) {
                    frame.last_trap = flow::mark_at(|pc| plain(*code.add(pc)), pc);
                }
            }
        }
    }
}
