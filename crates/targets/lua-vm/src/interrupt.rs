//! Getting the attention of a Lua that runs without a hook, from another thread.
//!
//! A signal would need the system thread that runs it, which an async host changes at will, and would
//! cut the host's own system calls short. So the hook is set from here, as Lua allows for its hook
//! fields. The main thread's are always there. Coroutines and call records can be freed at any moment,
//! so Lua's allocator is first swapped for one that waits: until it is put back, none goes away.

use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, Ordering, fence};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mlua_sys::{LUA_OK, lua_Alloc};

use crate::layout::{CALL_IS_C, Global, Object, State, tag};
use crate::masks;
use crate::probe::{Probe, attention};

/// For Lua to answer, and for what it was in the middle of to be over.
const MOMENT: Duration = Duration::from_micros(200);
/// For a main thread that is known to be running Lua code.
const WHILE: Duration = Duration::from_millis(2);

/// What a Lua was doing when it was rung. Unless it has answered, it does so before its next line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    /// Its host is not running it, or it is closed.
    Idle,
    /// It is in a native function or a finalizer, which may take any time.
    Native,
    /// It runs Lua code, so it answers once its thread has a turn. Ring again if it does not.
    Running,
    Answered,
}

#[derive(Clone)]
pub struct Interrupter(pub(crate) Arc<Probe>);

type Door<'a> = MutexGuard<'a, Option<*mut State>>;

impl Interrupter {
    /// Has the observer called with [`crate::Event::Summoned`]. It takes a few milliseconds at most,
    /// or where a coroutine or nothing runs, as long as a walk of the heap.
    pub fn ring(&self) -> Presence {
        let probe = &*self.0;
        let door = probe.lock_door();
        let Some(main) = *door else { return Presence::Idle };
        probe.attention.fetch_or(attention::RUNG, Ordering::SeqCst);
        // SAFETY: The Lua cannot be closed while the door is locked.
        unsafe { masks::poke(probe, main) };
        let Some(mut door) = self.unless_answered(door, MOMENT) else { return Presence::Answered };

        // A loop without calls looks only at its own call's trap.
        // SAFETY: As above, and the main thread has been poked.
        if unsafe { Freeze::of(main).trap(main) } == Presence::Running {
            let Some(again) = self.unless_answered(door, WHILE) else { return Presence::Answered };
            door = again;
        }

        // SAFETY: As above. Each thread is poked well before its trap is set.
        let presence = unsafe {
            let freeze = Freeze::of(main);
            std::thread::sleep(MOMENT);
            // An object that is given a finalizer moves to another list, and may lead the walk astray.
            let mut walks = std::iter::repeat_with(|| freeze.threads(probe));
            let threads = walks.find(|threads| threads.last() == Some(&main)).unwrap_or_default();
            threads.iter().for_each(|&thread| masks::poke(probe, thread));
            std::thread::sleep(MOMENT);
            threads.into_iter().map(|thread| freeze.trap(thread)).max()
        };
        drop(door);
        presence.unwrap_or(Presence::Idle)
    }

    /// Whether the last ring has yet to be answered.
    pub fn is_ringing(&self) -> bool {
        self.0.is_rung()
    }

    fn unless_answered<'a>(&self, door: Door<'a>, patience: Duration) -> Option<Door<'a>> {
        let is_awaited = |main: &mut Option<*mut State>| main.is_some() && self.0.is_rung();
        let waited = self.0.answered.wait_timeout_while(door, patience, is_awaited);
        let (mut door, _) = waited.unwrap_or_else(PoisonError::into_inner);
        is_awaited(&mut door).then_some(door)
    }
}

/// Held for as long as some Lua's allocator is swapped.
static FROZEN: Mutex<()> = Mutex::new(());
/// Each allocator that has been swapped out, by its data. A call may arrive after the freeze has ended.
static ALLOCATORS: Mutex<Vec<(usize, lua_Alloc)>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

unsafe extern "C" fn waiting_allocator(
    data: *mut c_void,
    block: *mut c_void,
    old: usize,
    new: usize,
) -> *mut c_void {
    drop(lock(&FROZEN));
    let real =
        lock(&ALLOCATORS).iter().find(|(known, _)| *known == data as usize).map(|&(_, real)| real);
    // SAFETY: These are the arguments that Lua meant for it.
    real.map_or(std::ptr::null_mut(), |real| unsafe { real(data, block, old, new) })
}

/// While it lasts, a Lua frees nothing but what it had already unlinked.
struct Freeze {
    global: *mut Global,
    real: lua_Alloc,
    _frozen: MutexGuard<'static, ()>,
}

impl Freeze {
    /// # Safety
    /// The Lua must outlive it.
    unsafe fn of(main: *mut State) -> Self {
        let frozen = lock(&FROZEN);
        // SAFETY: The caller vouches for it. The allocator is one word, which Lua reads at each use.
        unsafe {
            let (global, mut data) = ((*main).global, std::ptr::null_mut());
            let real = mlua_sys::lua_getallocf(main.cast(), &mut data);
            let mut known = lock(&ALLOCATORS);
            known.retain(|(known, _)| *known != data as usize);
            known.push((data as usize, real));
            (&raw mut (*global).allocator).write_volatile(waiting_allocator);
            fence(Ordering::SeqCst);
            Self { global, real, _frozen: frozen }
        }
    }

    /// Those that are complete. One that is being made gets its hook from the thread that makes it.
    unsafe fn threads(&self, probe: &Probe) -> Vec<*mut State> {
        // SAFETY: Lua links an object in only once its head is set, and unlinks it with one store.
        unsafe {
            let load = |link: *mut *mut Object| AtomicPtr::from_ptr(link).load(Ordering::Acquire);
            let (mut threads, mut object) = (Vec::new(), load(&raw mut (*self.global).objects));
            while !object.is_null() {
                let thread = object.cast::<State>();
                let is_complete = || {
                    (*thread).global == self.global
                        && !(*thread).call.is_null()
                        && (*thread).base_call.status == CALL_IS_C
                };
                if (*object).tag == tag::THREAD && thread != probe.helper() && is_complete() {
                    threads.push(thread);
                }
                object = load(&raw mut (*object).next);
            }
            threads
        }
    }

    /// # Safety
    /// The thread has to have been poked, with the door locked: it then stops in the hook before its
    /// innermost call's record can become that of a native function.
    unsafe fn trap(&self, thread: *mut State) -> Presence {
        // SAFETY: The caller vouches for it, and the record cannot be freed.
        unsafe {
            let call = (&raw const (*thread).call).read_volatile();
            if (*thread).error_jump.is_null() || i32::from((*thread).status) != LUA_OK {
                return Presence::Idle;
            }
            masks::set_trap(call);
            if (*call).is_lua() && (*thread).allows_hook != 0 {
                Presence::Running
            } else {
                Presence::Native
            }
        }
    }
}

impl Drop for Freeze {
    fn drop(&mut self) {
        // SAFETY: As in `of`.
        unsafe { (&raw mut (*self.global).allocator).write_volatile(self.real) };
    }
}
