//! What ties an observer to one Lua, from its installation until either ends.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use mlua_sys::{self as ffi, lua_State};

use crate::calling::{Budget, protect};
use crate::keeping::Kept;
use crate::layout::{self, State};
use crate::{Console, Halt, Interest, Interrupter, library, masks};

#[derive(Clone, Copy)]
pub enum Event {
    /// An [`Interrupter`] has rung.
    Summoned,
    /// The innermost frame has just been called.
    Call { is_tail: bool },
    /// The innermost frame is about to return.
    Return,
    /// It is about to run, or a loop has jumped back within it.
    Line { line: u32, may_be_under_way: bool },
    /// The innermost frame is a message handler's, and the one below has raised [`Halt::error`].
    Error,
    /// The innermost frame is a native function's, which waits for input.
    Blocked,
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

const MAX_PROBES: usize = 16_384;
/// The first stays empty, for masks that name none.
static SLOTS: [AtomicPtr<Probe>; MAX_PROBES + 1] =
    [const { AtomicPtr::new(null_mut()) }; MAX_PROBES + 1];
/// Its address is the key of the probe's anchor in the registry.
static ANCHOR: u8 = 0;

pub(crate) struct Probe {
    pub attention: AtomicU8,
    pub slot: c_int,
    /// The main thread, until the Lua is closed or let go. Whoever changes a hook holds this.
    door: Mutex<Option<*mut State>>,
    pub answered: Condvar,

    // The rest is for whichever thread runs the Lua.
    pub interest: UnsafeCell<Interest>,
    observer: RefCell<Option<Box<dyn Observer>>>,
    console: UnsafeCell<Option<Arc<dyn Console>>>,
    /// A thread for evaluations.
    helper: Cell<*mut State>,
    pub budget: Budget,
    pub kept: Kept,
    pub last_thread: Cell<*mut State>,
    pub returns_until_look: Cell<u32>,
    pub wants_rearming: Cell<bool>,
}

// SAFETY: Other threads use only the first four fields, and the helper's address. The rest moves
// between threads only as the Lua itself does.
unsafe impl Send for Probe {}
// SAFETY: As above.
unsafe impl Sync for Probe {}

impl Probe {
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
            Self::in_mask(masks::read(state)).or_else(|| {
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
                // A ring that is not yet answered must not lose its hook.
                if self.is_rung() {
                    masks::poke(self, state)
                } else {
                    masks::want(self, state, events)
                }
            }
        }
    }

    /// # Safety
    /// The thread has to be the one that runs, and the probe not busy.
    pub unsafe fn tell(&self, state: *mut State, event: Event) {
        self.attention.fetch_or(attention::BUSY, Ordering::SeqCst);
        // SAFETY: The caller vouches for the thread, and being busy keeps the hook from the interest.
        let (mut halt, interest) = unsafe { (Halt::begin(self, state), &mut *self.interest.get()) };
        halt.is_in_handler = matches!(event, Event::Error);
        let mut observer = self.observer.borrow_mut();
        let observe =
            || observer.iter_mut().for_each(|observer| observer.observe(&halt, event, interest));
        // A fault of the debugger's must not take a host with it.
        if catch_unwind(AssertUnwindSafe(observe)).is_err() {
            (*observer, *interest) = (None, Interest::default());
        }
        drop(observer);
        halt.finish_rearming(interest);
        let is_collection_due = halt.is_collection_due();
        drop(halt);
        if is_collection_due {
            // SAFETY: The helper is idle, and a step protects the finalizers that it runs.
            unsafe { ffi::lua_gc(self.helper().cast(), ffi::LUA_GCSTEP, 1) };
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
                self.tell(state, Event::Summoned);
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
            if self.is_rung() || self.is_busy() {
                masks::poke(self, state)
            } else {
                masks::arm(self, &*self.interest.get(), state)
            }
        }
    }
}

/// A Lua that is not running, or that has called out to the holder of this.
pub struct Vm<'a>(*mut lua_State, PhantomData<&'a mut ()>);

impl Vm<'_> {
    /// # Safety
    /// `state` is such a Lua's current thread, and no other thread of the system uses it meanwhile.
    pub unsafe fn from_raw(state: *mut lua_State) -> Self {
        Self(state, PhantomData)
    }

    /// The observer is first called once the interrupter rings. It is dropped when the Lua is closed.
    pub fn install(
        &self,
        observer: Box<dyn Observer>,
        console: Arc<dyn Console>,
    ) -> Result<Interrupter, String> {
        layout::check_release()?;
        let state = self.0.cast::<State>();
        // SAFETY: The Lua is ours for now.
        if unsafe { ffi::lua_checkstack(self.0, 8) == 0 || Probe::of(state).is_some() } {
            return Err("this Lua state has a debugger already".into());
        }
        static CLAIMING: Mutex<()> = Mutex::new(());
        let _claiming = CLAIMING.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = (1..=MAX_PROBES).find(|&slot| SLOTS[slot].load(Ordering::SeqCst).is_null());
        let slot = slot.ok_or_else(|| format!("the limit is {MAX_PROBES} Lua states"))?;
        let probe = Arc::new(Probe {
            attention: AtomicU8::new(attention::UNSIFTED),
            slot: slot as c_int,
            // SAFETY: As above.
            door: Mutex::new(Some(unsafe { (*(*state).global).main })),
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
        });
        let mut anchor = null_mut();
        // SAFETY: As above. The closure holds nothing to drop.
        unsafe {
            if protect(self.0, |lua| anchor = make_anchor(lua, &probe)).is_err() {
                return Err("Lua has no memory left for the debugger".into());
            }
            *anchor = Arc::into_raw(probe.clone());
            SLOTS[slot].store((*anchor).cast_mut(), Ordering::SeqCst);
        }
        Ok(Interrupter(probe))
    }

    /// Leaves the Lua as if it had had no observer. It does nothing while that is running.
    pub fn uninstall(&self) {
        // SAFETY: The Lua is ours for now, and nothing here allocates.
        unsafe {
            if ffi::lua_checkstack(self.0, 2) != 0
                && Probe::of(self.0.cast()).is_some_and(|probe| !probe.is_busy())
            {
                ffi::lua_rawgetp(self.0, ffi::LUA_REGISTRYINDEX, (&raw const ANCHOR).cast());
                let anchor = ffi::lua_touserdata(self.0, -1);
                ffi::lua_pop(self.0, 1);
                let_go(self.0.cast(), anchor);
            }
        }
    }
}

/// A userdata that keeps the helper and its tables alive, and whose finalizer tells that the Lua is being closed.
unsafe fn make_anchor(lua: *mut lua_State, probe: &Probe) -> *mut *const Probe {
    unsafe extern "C-unwind" fn finalize(lua: *mut lua_State) -> c_int {
        // SAFETY: Only the anchor has this finalizer.
        unsafe { let_go(lua.cast(), ffi::lua_touserdata(lua, 1)) };
        0
    }
    // SAFETY: It runs protected, with the stack of a native function.
    unsafe {
        let anchor =
            ffi::lua_newuserdatauv(lua, size_of::<*const Probe>(), 3).cast::<*const Probe>();
        anchor.write(std::ptr::null());
        let helper = ffi::lua_newthread(lua);
        ffi::lua_sethook(helper, None, 0, 0);
        probe.kept.make_tables(lua);
        (1..=3).rev().for_each(|above| _ = ffi::lua_setiuservalue(lua, -1 - above, above));
        probe.helper.set(helper.cast());

        ffi::lua_newtable(lua);
        ffi::lua_pushcfunction(lua, finalize);
        ffi::lua_setfield(lua, -2, c"__gc".as_ptr());
        ffi::lua_setmetatable(lua, -2);
        ffi::lua_rawsetp(lua, ffi::LUA_REGISTRYINDEX, (&raw const ANCHOR).cast());
        library::wrap(lua);
        anchor
    }
}

unsafe fn let_go(state: *mut State, anchor: *mut c_void) {
    // SAFETY: The anchor holds one count of its probe, or nothing. Its Lua is run by the caller.
    unsafe {
        let raw = anchor.cast::<*const Probe>().replace(std::ptr::null());
        let Some(probe) = (!raw.is_null()).then(|| Arc::from_raw(raw)) else { return };
        let mut door = probe.lock_door();
        *door = None;
        Halt::begin(&probe, state)
            .census()
            .threads
            .iter()
            .for_each(|thread| masks::want(&probe, thread.0, 0));
        SLOTS[probe.slot as usize].store(null_mut(), Ordering::SeqCst);
        drop(door);
        probe.answered.notify_all();
        *probe.console.get() = None;
        // `os.exit` may close the Lua from within an evaluation.
        drop(probe.observer.try_borrow_mut().map(|mut observer| observer.take()));
    }
}
