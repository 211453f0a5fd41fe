//! Giving a Lua its probe, and taking that away when asked or when the Lua is closed.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use mlua_sys::{self as ffi, lua_State};

use crate::calling::protect;
use crate::layout::{self, State};
use crate::probe::{ANCHOR, MAX_PROBES, Probe, SLOTS};
use crate::{Console, Event, Halt, Interrupter, Observer, library, masks, patched, record, script};

/// A Lua that is not running, or that has called out to the holder of this.
pub struct Vm<'a> {
    lua: *mut lua_State,
    is_script: bool,
    _borrowed: PhantomData<&'a mut ()>,
}

impl Vm<'_> {
    /// # Safety
    /// `state` is such a Lua's current thread, and no other thread of the system uses it meanwhile.
    pub unsafe fn from_raw(state: *mut lua_State) -> Self {
        Self { lua: state, is_script: false, _borrowed: PhantomData }
    }

    /// # Safety
    /// As for [`Vm::from_raw`], and it has to be the one script of this process.
    pub(crate) unsafe fn of_script(lua: *mut lua_State) -> Self {
        Self { lua, is_script: true, _borrowed: PhantomData }
    }

    /// The observer is first called once the interrupter rings. It is dropped when the Lua is closed.
    pub fn install(
        &self,
        observer: Box<dyn Observer>,
        console: Arc<dyn Console>,
    ) -> Result<Interrupter, String> {
        layout::check_release()?;
        let state = self.lua.cast::<State>();
        // SAFETY: The Lua is ours for now.
        if unsafe { ffi::lua_checkstack(self.lua, 8) == 0 || Probe::of(state).is_some() } {
            return Err("this Lua state has a debugger already".into());
        }
        static CLAIMING: Mutex<()> = Mutex::new(());
        let _claiming = CLAIMING.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = (1..=MAX_PROBES).find(|&slot| SLOTS[slot].load(Ordering::SeqCst).is_null());
        let slot = slot.ok_or_else(|| format!("the limit is {MAX_PROBES} Lua states"))?;
        // SAFETY: As above.
        let probe =
            Arc::new(Probe::new(slot, unsafe { (*(*state).global).main }, observer, console));
        let mut anchor = null_mut();
        // SAFETY: As above. The closure holds nothing to drop.
        unsafe {
            if protect(self.lua, |lua| anchor = make_anchor(lua, &probe)).is_err() {
                return Err("Lua has no memory left for the debugger".into());
            }
            *anchor = Arc::into_raw(probe.clone());
            SLOTS[slot].store((*anchor).cast_mut(), Ordering::SeqCst);
            if self.is_script && script::is_patched() {
                patched::adopt(self.lua, &probe);
            }
        }
        Ok(Interrupter(probe))
    }

    /// Leaves the Lua as if it had had no observer. It does nothing while that is running.
    pub fn uninstall(&self) {
        // SAFETY: The Lua is ours for now, and nothing here allocates.
        unsafe {
            if ffi::lua_checkstack(self.lua, 2) != 0
                && Probe::of(self.lua.cast()).is_some_and(|probe| !probe.is_busy())
            {
                ffi::lua_rawgetp(self.lua, ffi::LUA_REGISTRYINDEX, (&raw const ANCHOR).cast());
                let anchor = ffi::lua_touserdata(self.lua, -1);
                ffi::lua_pop(self.lua, 1);
                let_go(self.lua.cast(), anchor);
            }
        }
    }
}

/// A userdata that keeps the helper and its tables alive, and whose finalizer tells that the Lua is being closed.
unsafe fn make_anchor(lua: *mut lua_State, probe: &Probe) -> *mut *const Probe {
    unsafe extern "C-unwind" fn finalize(lua: *mut lua_State) -> c_int {
        // SAFETY: Only the anchor has this finalizer. A recorded Lua comes back after it is closed.
        unsafe { (!record::is_on()).then(|| let_go(lua.cast(), ffi::lua_touserdata(lua, 1))) };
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
        Halt::begin(&probe, state, Event::Return)
            .census()
            .threads
            .iter()
            .for_each(|thread| masks::want(&probe, thread.0, 0));
        patched::release(&probe);
        SLOTS[probe.slot as usize].store(null_mut(), Ordering::SeqCst);
        drop(door);
        probe.answered.notify_all();
        *probe.console.get() = None;
        // `os.exit` may close the Lua from within an evaluation.
        drop(probe.observer.try_borrow_mut().map(|mut observer| observer.take()));
    }
}
