//! Recording a script, so that its run can be taken up again at an earlier point and go the same way.
//!
//! The heap lies in an `arena`, a `snapshot` copies that with the C stack, and the `journal` has every
//! answer of the `world`. The debugger must leave no trace in any of them, as a replay is debugged
//! differently. So whatever an evaluation does to the heap is undone when its halt ends, unless it is
//! [kept](Halt::keep_changes), and then only a snapshot leads past it.

mod arena;
mod journal;
mod snapshot;
pub mod world;

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::{Arc, Weak};

use mlua_sys::{self as ffi, lua_State};

use crate::layout::State;
use crate::patched::bridge::{
    hsx_capture, hsx_extension, hsx_newstate, hsx_reinstate, hsx_this_process,
};
use crate::patched::{self, OnScriptThread};
use crate::probe::Probe;
use crate::{Event, Halt, process};
use arena::Arena;
use journal::Journal;
pub use snapshot::Snapshot;

/// It is run when the halt that asks for it has ended, as no Rust frame that owns anything may be copied.
pub enum Errand {
    /// [`Event::Saved`] follows.
    Save,
    /// [`Event::Landed`] follows, there.
    Restore(Snapshot),
}

/// Those that the debugger has made to the heap in this halt.
#[derive(PartialEq, Eq)]
enum Changes {
    Unmade,
    Tentative,
    Kept,
}

struct Recording {
    arena: Arena,
    journal: Journal,
    changes: Changes,
    /// The heap as it was before tentative changes.
    undone: Vec<u8>,
    errand: Option<Errand>,
    /// The one that has just been made, or is being restored.
    at_hand: Option<Snapshot>,
    latest: Weak<snapshot::Contents>,
    barrier: Option<Arc<str>>,
    modules: HashMap<usize, Option<Arc<str>>>,
    /// The thread whose read has given up for an errand.
    blocked: *mut State,
    /// Once this run has ended, and its finalizers have had their turn.
    exit_code: Option<i32>,
    is_closing: bool,
    lua: *mut lua_State,
}

static RECORDING: OnScriptThread<Option<Recording>> = OnScriptThread::new(None);

/// # Safety
/// In a process that records, it has to be the script's thread. It must not be held while Lua runs.
unsafe fn recording<'a>() -> Option<&'a mut Recording> {
    // SAFETY: The caller vouches for it. Any other process only ever reads that there is none.
    is_on().then(|| unsafe { RECORDING.get().as_mut() }).flatten()
}

pub(crate) fn is_on() -> bool {
    // SAFETY: It is written once, before the script's Lua is made.
    patched::bridge::IS_LINKED && unsafe { (*hsx_this_process()).recorder.is_some() }
}

impl Recording {
    fn module_of(&mut self, function: usize) -> Option<Arc<str>> {
        self.modules
            .entry(function)
            .or_insert_with(|| world::describe_foreign(function).map(Arc::from))
            .clone()
    }

    /// The observer hears of it at the next tick, if not before.
    fn raise_barrier(&mut self, name: Arc<str>) {
        // SAFETY: This is the script's thread.
        let is_observed = unsafe { patched::probe().is_some() };
        if !self.is_closing
            && self.barrier.replace(name).is_none()
            && self.changes == Changes::Unmade
            && is_observed
        {
            // SAFETY: The Lua is alive, as it is not being closed.
            let extension = unsafe { &mut *hsx_extension(self.lua) };
            extension.set(extension.clock(), Some(0));
        }
    }
}

/// Gives the script's Lua, or null if there is no room for its heap.
///
/// # Safety
/// It may be called once, on the script's thread, and only with the patched Lua.
pub(crate) unsafe fn new_state() -> *mut lua_State {
    let Some(arena) = Arena::reserve() else { return std::ptr::null_mut() };
    // Its scratch state must not be taken for the script's.
    crate::Builtin::Print.stock();
    // SAFETY: The caller vouches for it.
    unsafe {
        let lua = hsx_newstate(arena::allocate, arena.data());
        let (journal, undone, errand, at_hand, latest, barrier, modules, blocked) =
            Default::default();
        let (changes, exit_code, is_closing) = (Changes::Unmade, None, false);
        *RECORDING.get() = Some(Recording {
            arena,
            journal,
            changes,
            undone,
            errand,
            at_hand,
            latest,
            barrier,
            modules,
            blocked,
            exit_code,
            is_closing,
            lua,
        });
        (*hsx_this_process()).recorder = Some(&world::RECORDER);
        lua
    }
}

/// Whether output is new, and not a replay's.
///
/// # Safety
/// As for [`recording`].
pub(crate) unsafe fn is_news() -> bool {
    // SAFETY: The caller vouches for it.
    match unsafe { recording() } {
        Some(Recording { changes: Changes::Unmade, journal, .. }) => {
            let is_replayed = journal.recall(&mut [0]);
            (!is_replayed).then(|| journal.note(&[0])).is_some()
        }
        _ => true,
    }
}

/// Tells a read that waits whether to give up, so that an errand can be run outside the C library.
///
/// # Safety
/// As for [`recording`].
pub(crate) unsafe fn interrupts_read_of(state: *mut State) -> bool {
    // SAFETY: The caller vouches for it.
    unsafe { recording() }.filter(|it| it.errand.is_some()).map(|it| it.blocked = state).is_some()
}

/// # Safety
/// As for [`recording`].
pub(crate) unsafe fn is_closing() -> bool {
    // SAFETY: The caller vouches for it.
    unsafe { recording() }.is_some_and(|it| it.is_closing)
}

unsafe extern "C" fn keep(low: *mut u8, size: usize, registers: *mut c_void) {
    // SAFETY: That is the stack above this frame, and the door keeps an interrupter off the heap.
    unsafe {
        let (Some(it), Some(probe)) = (recording(), patched::probe()) else { return };
        let (_door, stack) = (probe.lock_door(), std::slice::from_raw_parts(low, size));
        let snapshot =
            Snapshot::new(it.arena.bytes(), stack, registers, it.journal.cursor, &it.latest);
        (it.latest, it.at_hand) = (Arc::downgrade(&snapshot.0), Some(snapshot));
    }
}

/// The snapshot has to be at hand, since this frame is lost.
unsafe fn restore(probe: &Probe) -> ! {
    // SAFETY: The heap and the stack are put back together, and the door keeps an interrupter out meanwhile.
    unsafe {
        let it = recording().expect("only a recording has snapshots");
        let contents = &it.at_hand.as_ref().expect("it is at hand").0;
        let mut door = probe.lock_door();
        it.arena.overwrite(contents.heap());
        *door = Some(it.lua.cast());
        drop(door);
        (it.latest, it.journal.cursor) = (Arc::downgrade(contents), contents.cursor);
        let (low, registers) = (contents.low as *mut u8, contents.registers as *mut c_void);
        hsx_reinstate(low, contents.stack.as_ptr(), contents.stack.len(), registers)
    }
}

/// Gives the event that tells of it.
///
/// # Safety
/// It has to be the probed Lua's running thread, and no Rust frame above Lua may hold anything to drop.
pub(crate) unsafe fn run_errand(probe: &Probe) -> Option<Event> {
    // SAFETY: The caller vouches for it.
    unsafe {
        let it = recording()?;
        if let Errand::Restore(snapshot) = it.errand.take()? {
            it.at_hand = Some(snapshot);
            restore(probe)
        }
        Some(if hsx_capture(keep) == 0 { Event::Saved } else { Event::Landed })
    }
}

/// Ends a recorded script, and comes back to its last moment, from which the observer can travel.
///
/// # Safety
/// As for [`run_errand`]. It returns only if the script has no debugger.
pub(crate) unsafe fn end(lua: *mut lua_State, code: i32, closes: bool) {
    // SAFETY: The caller vouches for it. Nothing uses the closed Lua but to overwrite it.
    unsafe {
        let (Some(it), Some(probe)) = (recording(), patched::probe()) else { return };
        if probe.is_busy() {
            ffi::luaL_error(lua, c"an evaluation cannot end a recorded script; use kill".as_ptr());
        } else if it.is_closing {
            // A finalizer has the last word.
            it.exit_code = Some(code);
            restore(probe)
        }
        let is_first = it.exit_code.is_none();
        it.exit_code.get_or_insert(code);
        if is_first && closes && hsx_capture(keep) == 0 {
            let extension = &mut *hsx_extension(lua);
            extension.set(extension.clock(), None);
            *probe.lock_door() = None;
            recording().into_iter().for_each(|it| it.is_closing = true);
            ffi::lua_close(lua);
            restore(probe)
        }
        let Some(it) = recording() else { return };
        (it.is_closing, it.at_hand) = (false, None);
        process::flush_files();
        probe.tell(lua.cast(), Event::Ended { code: it.exit_code.unwrap_or(code) });
    }
}

impl Halt<'_> {
    #[allow(clippy::mut_from_ref)]
    fn recording(&self) -> Option<&mut Recording> {
        // SAFETY: A process that records has no other probe, and no method here runs Lua.
        unsafe { recording() }
    }

    pub fn is_recorded(&self) -> bool {
        is_on()
    }

    pub fn request(&self, errand: Errand) {
        if let Some(it) = self.recording() {
            it.errand = Some(errand);
        }
    }

    /// At [`Event::Saved`].
    pub fn take_snapshot(&self) -> Option<Snapshot> {
        self.recording()?.at_hand.take()
    }

    /// What has happened since the last call that cannot be replayed. No earlier snapshot leads here.
    pub fn take_barrier(&self) -> Option<Arc<str>> {
        self.recording()?.barrier.take()
    }

    /// Words for the call of a native module that is under way, into which no snapshot may return.
    pub fn foreign_call(&self) -> Option<Arc<str>> {
        // SAFETY: Only this thread writes it.
        self.recording().filter(|_| unsafe { (*hsx_this_process()).has_modules } != 0)?;
        let frames = self.resumers().into_iter().flat_map(|thread| thread.frames(usize::MAX));
        let mut natives = frames.filter_map(|frame| frame.function.native());
        natives.find_map(|function| self.recording()?.module_of(function as usize))
    }

    /// Whether a new future can start here: files must not have been used since in a way that it would notice.
    pub fn can_keep_changes(&self) -> bool {
        self.recording().is_none_or(|it| it.journal.can_branch())
    }

    /// If so, makes what this halt does part of the run, in place of any future.
    pub fn keep_changes(&self) {
        if let Some(it) = self.recording().filter(|it| it.journal.can_branch()) {
            it.journal.branch();
            (it.changes, it.exit_code) = (Changes::Kept, None);
        }
    }

    /// What the heap takes in a snapshot, what all snapshots hold, and the size of the journal.
    pub fn recorded_bytes(&self) -> (usize, usize, usize) {
        let sizes = |it: &mut Recording| {
            // SAFETY: Lua stands still.
            (unsafe { it.arena.bytes() }.len(), snapshot::bytes_held(), it.journal.size())
        };
        self.recording().map(sizes).unwrap_or_default()
    }

    /// Gets the memory for a snapshot. Its first use can take ten times as long as the copying.
    pub fn prepare_for_snapshot(&self) {
        snapshot::reserve(self.recorded_bytes().0);
    }

    /// No replay will start before that snapshot, or without one before now.
    pub fn forget_before(&self, oldest: Option<&Snapshot>) {
        let place = oldest.map_or(usize::MAX, |snapshot| snapshot.0.cursor);
        self.recording().into_iter().for_each(|it| it.journal.forget_before(place));
    }

    /// Whether that many bytes from an address lie on the heap.
    pub(crate) fn is_on_recorded_heap(&self, address: usize, size: usize) -> bool {
        // SAFETY: Lua stands still.
        let heap = self.recording().map(|it| unsafe { it.arena.bytes() }.as_ptr_range());
        heap.is_some_and(|heap| {
            heap.start as usize <= address && address + size <= heap.end as usize
        })
    }

    pub(crate) fn prepare_for_changes(&self) {
        if let Some(it) = self.recording().filter(|it| it.changes == Changes::Unmade) {
            let _door = self.probe.lock_door();
            it.undone.clear();
            // SAFETY: Lua stands still.
            it.undone.extend_from_slice(unsafe { it.arena.bytes() });
            it.changes = Changes::Tentative;
        }
    }

    /// Tells whether there were any.
    ///
    /// # Safety
    /// No value of this halt may be used afterwards.
    pub(crate) unsafe fn undo_tentative_changes(&self) -> bool {
        let Some(it) = self.recording() else { return false };
        let were_tentative =
            std::mem::replace(&mut it.changes, Changes::Unmade) == Changes::Tentative;
        if were_tentative {
            let _door = self.probe.lock_door();
            // SAFETY: The caller vouches for it, and the C stack is as it was.
            unsafe { it.arena.overwrite(std::iter::once(&it.undone[..])) };
        }
        were_tentative
    }
}
