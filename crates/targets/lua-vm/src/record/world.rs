//! A recorded script's dealings with the world: what `patch/journal.c` calls, and native modules.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;

use mlua_sys::{self as ffi, lua_State};

use super::{Changes, recording};
use crate::Event;
use crate::patched::bridge::Recorder;
use crate::patched::probe;

pub static RECORDER: Recorder =
    Recorder { admit, note, recall, opened, is_interrupted, attend, barrier, native };

/// As `journal.c` numbers them.
const PERFORM: c_int = 0;
const RECALL: c_int = 1;
const REFUSE: c_int = 2;
const NOTHING: c_int = 0;
const ITS_FILE: c_int = 1;

unsafe extern "C" fn admit(file: *const c_void, effect: c_int) -> c_int {
    // SAFETY: The script's thread calls this, as it does all below.
    let Some(recording) = (unsafe { recording() }) else { return PERFORM };
    match (&recording.changes, effect) {
        (Changes::Unmade, _) if recording.journal.has_more() => return RECALL,
        (_, NOTHING) => {}
        (Changes::Tentative, _) => return REFUSE,
        (_, ITS_FILE) if file.is_null() => {}
        (_, ITS_FILE) => recording.journal.note_use(file as usize),
        _ => recording.journal.note_change_of_the_world(),
    }
    PERFORM
}

unsafe extern "C" fn note(data: *const u8, size: usize) {
    // SAFETY: As above, with that many bytes.
    unsafe {
        if let Some(recording) = recording().filter(|it| it.changes != Changes::Tentative) {
            recording.journal.note(std::slice::from_raw_parts(data, size));
        }
    }
}

unsafe extern "C" fn recall(data: *mut u8, size: usize) {
    // SAFETY: As above.
    let is_there = unsafe {
        recording().is_some_and(|it| it.journal.recall(std::slice::from_raw_parts_mut(data, size)))
    };
    assert!(is_there, "replay has asked for what was never noted");
}

unsafe extern "C" fn opened(file: *const c_void) {
    // SAFETY: As above.
    unsafe { recording() }.into_iter().for_each(|it| it.journal.note_opening(file as usize));
}

unsafe extern "C" fn is_interrupted() -> c_int {
    // SAFETY: As above.
    unsafe { recording() }.is_some_and(|it| !it.blocked.is_null()).into()
}

unsafe extern "C-unwind" fn attend() {
    // SAFETY: As above. That thread is still in the read.
    unsafe {
        let state = recording().map(|it| std::mem::take(&mut it.blocked)).unwrap_or_default();
        if let Some(probe) = probe().filter(|_| !state.is_null()) {
            probe.run_errands(state, Event::Blocked);
            probe.arm(state);
        }
    }
}

unsafe extern "C" fn barrier(what: *const c_char, name: *const c_char) {
    // SAFETY: As above, with two strings.
    unsafe {
        let [what, name] = [what, name].map(|text| CStr::from_ptr(text).to_string_lossy());
        recording()
            .into_iter()
            .for_each(|it| it.raise_barrier(format!("{what}{}", file_name(&name)).into()));
    }
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

/// Before any native function is called, once a module has been loaded.
///
/// # Safety
/// It has to be the script's running thread, with nothing to drop above Lua.
pub unsafe extern "C-unwind" fn native(lua: *mut lua_State, function: *const c_void) {
    // SAFETY: The caller vouches for it.
    unsafe {
        let Some(recording) = recording() else { return };
        let Some(name) = recording.module_of(function as usize) else { return };
        if recording.changes == Changes::Tentative {
            drop(name);
            ffi::luaL_error(
                lua,
                c"a native module cannot be called here, as that could not be undone".as_ptr(),
            );
        } else {
            recording.journal.note_change_of_the_world();
            recording.raise_barrier(name);
        }
    }
}

/// Words for a call of a function, unless it is this program's own.
#[cfg(unix)]
pub fn describe_foreign(function: usize) -> Option<String> {
    let holder = |address: usize| {
        // SAFETY: It only fills in the structure, whose name lasts as long as the module.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            let is_known = libc::dladdr(address as *const c_void, &mut info) != 0;
            is_known.then(|| (info.dli_fbase, CStr::from_ptr(info.dli_fname).to_string_lossy()))
        }
    };
    match (holder(function), holder(native as *const () as usize)) {
        (Some((base, _)), Some((own, _))) if base == own => None,
        (Some((_, path)), _) => Some(format!("a call of the native module {}", file_name(&path))),
        (None, _) => Some("a call of native code".into()),
    }
}

#[cfg(not(unix))]
pub fn describe_foreign(_: usize) -> Option<String> {
    None
}
