//! What ties an observer to one Lua, from its installation until either ends.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use mlua_sys as ffi;

use crate::calling::Budget;
use crate::editing::{self, Bend};
use crate::keeping::Kept;
use crate::layout::State;
use crate::patched::{self, bridge::Extension};
use crate::{Console, Halt, Interest, masks, record};

#[derive(Clone, Copy)]
pub enum Event {
    /// An [`crate::Interrupter`] has rung.
    Summoned {
        /// The innermost frame has only just been made.
        is_at_call: bool,
    },
    /// The innermost frame has just been called.
    Call { is_tail: bool },
    /// The innermost frame is about to return.
    Return,
    /// It is about to run, or a loop has jumped back within it.
    Line { line: u32, may_be_under_way: bool },
    /// [`Halt::error`] has been raised, and no frame is unwound yet.
    Error,
    /// The innermost frame is a native function's, which waits for input.
    Blocked,

    // Only a patched Lua has the rest.
    /// [`Halt::loaded`] has just been compiled.
    Loaded,
    /// The clock has got to [`Interest::alarm`].
    Alarm,
    /// The snapshot that was asked for is there to be taken. Lua stands where it did.
    Saved,
    /// A snapshot has been restored. [`Halt::cause`] is the event at which it was made.
    Landed,
    /// A recorded script has ended, and can only go back.
    Ended { code: i32 },
}

pub trait Observer: Send {
    /// The program stands still until this returns.
    fn observe(&mut self, halt: &Halt, event: Event, interest: &mut Interest);
}

/// Bits of [`Probe::attention`], any of which takes the hook off its fast path.
pub(crate) mod attention {
    pub const RUNG: u8 = 1;
    /// The observer runs.
    pub const BUSY: u8 = 2;
    /// The interest is broad, or there is none.
    pub const UNSIFTED: u8 = 4;
}

pub(crate) const MAX_PROBES: usize = 16_384;
/// The first stays empty, for masks that name none.
pub(crate) static SLOTS: [AtomicPtr<Probe>; MAX_PROBES + 1] =
    [const { AtomicPtr::new(null_mut()) }; MAX_PROBES + 1];
/// Its address is the key of the probe's anchor in the registry.
pub(crate) static ANCHOR: u8 = 0;

pub(crate) struct Probe {
    pub attention: AtomicU8,
    pub slot: c_int,
    /// The main thread, until the Lua is closed or let go. Whoever changes a hook holds this.
    door: Mutex<Option<*mut State>>,
    pub answered: Condvar,

    // The rest is for whichever thread runs the Lua.
    pub interest: UnsafeCell<Interest>,
    pub observer: RefCell<Option<Box<dyn Observer>>>,
    pub console: UnsafeCell<Option<Arc<dyn Console>>>,
    /// A thread for evaluations.
    pub helper: Cell<*mut State>,
    pub budget: Budget,
    pub kept: Kept,
    pub last_thread: Cell<*mut State>,
    pub returns_until_look: Cell<u32>,
    pub wants_rearming: Cell<bool>,
    pub edit: Cell<Option<Bend>>,
    /// Null unless the Lua is patched.
    pub extension: Cell<*mut Extension>,
    /// The hook has told of the line whose trap comes next.
    pub has_told_of_trap: Cell<bool>,
}

// SAFETY: Other threads use only the first four fields, and the helper's address. The rest moves
// between threads only as the Lua itself does.
unsafe impl Send for Probe {}
// SAFETY: As above.
unsafe impl Sync for Probe {}

impl Probe {
    pub fn new(
        slot: usize,
        main: *mut State,
        observer: Box<dyn Observer>,
        console: Arc<dyn Console>,
    ) -> Self {
        Self {
            attention: AtomicU8::new(attention::UNSIFTED),
            slot: slot as c_int,
            door: Mutex::new(Some(main)),
            answered: Condvar::new(),
            interest: UnsafeCell::default(),
            observer: RefCell::new(Some(observer)),
            console: UnsafeCell::new(Some(console)),
            helper: Cell::new(null_mut()),
            budget: Budget::default(),
            kept: Kept::new(),
            last_thread: Cell::new(null_mut()),
            returns_until_look: Cell::new(0),
            wants_rearming: Cell::new(false),
            edit: Cell::new(None),
            extension: Cell::new(null_mut()),
            has_told_of_trap: Cell::new(false),
        }
    }

    /// # Safety
    /// The mask has to be that of a live thread.
    #[inline(always)]
    pub unsafe fn in_mask<'a>(mask: c_int) -> Option<&'a Self> {
        // SAFETY: A slot is emptied only once no mask names it.
        unsafe { SLOTS.get((mask >> masks::SLOT_SHIFT) as usize)?.load(Ordering::Relaxed).as_ref() }
    }

    /// # Safety
    /// The thread has to be alive, and its Lua run by the caller.
    pub unsafe fn of<'a>(state: *mut State) -> Option<&'a Self> {
        // SAFETY: The caller vouches for it. A native function or a hook has a slot to spare.
        unsafe {
            // Even a value that is pushed and popped would be a trace in a recorded run.
            Self::in_mask(masks::read(state)).or_else(|| patched::probe()).or_else(|| {
                ffi::lua_rawgetp(state.cast(), ffi::LUA_REGISTRYINDEX, (&raw const ANCHOR).cast());
                let anchor = ffi::lua_touserdata(state.cast(), -1).cast::<*const Self>();
                ffi::lua_pop(state.cast(), 1);
                anchor.as_ref()?.as_ref()
            })
        }
    }

    /// # Safety
    /// It must not be held while Lua code runs, which may let the probe go.
    pub unsafe fn console(&self) -> Option<&dyn Console> {
        // SAFETY: The caller vouches for it.
        unsafe { (*self.console.get()).as_deref() }
    }

    pub fn is_patched(&self) -> bool {
        !self.extension.get().is_null()
    }

    pub fn helper(&self) -> *mut State {
        self.helper.get()
    }

    pub fn lock_door(&self) -> MutexGuard<'_, Option<*mut State>> {
        self.door.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has(&self, bit: u8) -> bool {
        self.attention.load(Ordering::SeqCst) & bit != 0
    }

    pub fn is_rung(&self) -> bool {
        self.has(attention::RUNG)
    }

    pub fn is_busy(&self) -> bool {
        self.has(attention::BUSY)
    }

    /// Tells whether one has rung, and answers it unless the observer is running already.
    pub fn wait_for_interrupter(&self) -> bool {
        if !self.is_rung() {
            return false;
        }
        let _door = self.lock_door();
        if !self.is_busy() {
            self.attention.fetch_and(!attention::RUNG, Ordering::SeqCst);
            self.answered.notify_all();
        }
        true
    }

    /// # Safety
    /// The thread has to be the one that runs.
    pub unsafe fn set_events(&self, state: *mut State, events: c_int) {
        // SAFETY: The caller vouches for it.
        unsafe {
            if masks::read(state) != events | self.slot << masks::SLOT_SHIFT {
                let _door = self.lock_door();
                masks::want(self, state, events);
                self.keep_ringing(state)
            }
        }
    }

    /// # Safety
    /// The thread has to be the one that runs, and the probe not busy.
    /// No Rust frame above Lua may hold anything to drop.
    pub unsafe fn tell(&self, state: *mut State, event: Event) {
        // SAFETY: The caller vouches for it. A read has to leave the C library before any errand.
        unsafe {
            if !record::is_closing() {
                self.halt_for(state, event, event);
            }
            if !matches!(event, Event::Blocked) {
                self.run_errands(state, event);
            }
        }
    }

    /// # Safety
    /// As for [`Probe::tell`].
    pub unsafe fn run_errands(&self, state: *mut State, cause: Event) {
        // SAFETY: The caller vouches for it.
        unsafe {
            while let Some(event) = record::run_errand(self) {
                self.halt_for(state, event, cause);
            }
        }
    }

    /// Its frame, which holds things to drop, must be gone before an errand is run.
    #[inline(never)]
    unsafe fn halt_for(&self, state: *mut State, event: Event, cause: Event) {
        self.attention.fetch_or(attention::BUSY, Ordering::SeqCst);
        // SAFETY: The caller vouches for the thread, and being busy keeps the hook from the interest.
        let (halt, interest) =
            unsafe { (Halt::begin(self, state, cause), &mut *self.interest.get()) };
        // SAFETY: As above. Like Lua for a hook, it puts all of the frame's registers below the top.
        let height = unsafe {
            let (height, call) =
                ((*state).top.offset_from_unsigned((*state).stack), &*(*state).call);
            (*state).top = if call.is_lua() { (*state).top.max(call.top) } else { (*state).top };
            height
        };
        if matches!(event, Event::Landed) {
            drop(halt.take_snapshot());
            halt.rearm();
        }
        let mut observer = self.observer.borrow_mut();
        let observe =
            || observer.iter_mut().for_each(|observer| observer.observe(&halt, event, interest));
        // A fault of the debugger's must not take a host with it.
        if catch_unwind(AssertUnwindSafe(observe)).is_err() {
            (*observer, *interest) = (None, Interest::default());
            interest.uses_traps = self.is_patched();
        }
        drop(observer);
        interest.is_editing = self.edit.get().is_some();
        let is_collection_due = halt.is_collection_due() && !interest.is_editing;
        halt.end(interest);
        // SAFETY: Lua still stands still.
        unsafe { editing::bend(self) };
        if is_collection_due {
            // SAFETY: The helper is idle, and a step protects the finalizers that it runs.
            unsafe { ffi::lua_gc(self.helper().cast(), ffi::LUA_GCSTEP, 1) };
        }
        if !interest.is_editing {
            // SAFETY: The stack may have moved, but is no smaller than its frames need.
            unsafe { (*state).top = (*state).stack.add(height) };
        }
        let unsifted =
            if interest.is_broad() || !interest.needs_hook() { attention::UNSIFTED } else { 0 };
        let _ = self.attention.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |bits| {
            Some(bits & attention::RUNG | unsifted)
        });
    }

    /// Where no hook goes on to set the thread's mask.
    ///
    /// # Safety
    /// As for [`Probe::tell`].
    pub unsafe fn tell_outside_hook(&self, state: *mut State, event: Event) {
        // SAFETY: The caller vouches for it.
        unsafe {
            if self.wait_for_interrupter() {
                self.tell(state, Event::Summoned { is_at_call: false });
            }
            self.last_thread.set(state);
            self.tell(state, event);
            self.arm(state);
        }
    }

    /// # Safety
    /// The thread has to be alive, and its Lua run by the caller.
    pub unsafe fn arm(&self, state: *mut State) {
        let _door = self.lock_door();
        // SAFETY: The caller vouches for it. While the probe is busy, a poke does until the next event.
        unsafe {
            if self.is_busy() {
                return masks::poke(self, state);
            }
            masks::arm(self, &*self.interest.get(), state);
            self.keep_ringing(state)
        }
    }

    /// A ring that is not yet answered must not lose its hook. This comes after the thread is armed, as
    /// a line that only a poke has asked for ends no step.
    ///
    /// # Safety
    /// As for [`masks::poke`].
    pub unsafe fn keep_ringing(&self, state: *mut State) {
        if self.is_rung() {
            // SAFETY: The caller vouches for it.
            unsafe { masks::poke(self, state) }
        }
    }
}
