//! A recorded Lua's heap: one stretch of memory that holds its allocator too.
//!
//! So a copy of it is the whole heap, and after that is put back the same requests get the same
//! addresses. Those decide the order of `pairs` and what `tostring` shows.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;

use dlmalloc::{Allocator, Dlmalloc};

pub const PAGE: usize = 4096;
/// Of addresses. Only what is used takes memory.
const MOST_BYTES: usize = 1 << 38;
const FEWEST_BYTES: usize = 1 << 26;
/// Of a freed block, so that nothing takes it for the object that it was.
const WIPED_BYTES: usize = 48;

struct Break {
    start: *mut u8,
    used: Cell<usize>,
    size: usize,
}

// SAFETY: Only the script's thread uses it.
unsafe impl Send for Break {}

// SAFETY: It hands out each part of its own mapping once.
unsafe impl Allocator for Break {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let used = self.used.get();
        if size > self.size - used {
            return (null_mut(), 0, 0);
        }
        self.used.set(used + size);
        (self.start.wrapping_add(used), size, 0)
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        null_mut()
    }

    fn free_part(&self, start: *mut u8, old: usize, new: usize) -> bool {
        // SAFETY: That is the end of the one segment, which is free.
        unsafe { start.add(new).write_bytes(0, old - new) };
        self.used.set(self.used.get() - (old - new));
        true
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        true
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        PAGE
    }
}

#[derive(Clone, Copy)]
pub struct Arena(*mut Dlmalloc<Break>);

impl Arena {
    pub fn reserve() -> Option<Self> {
        let mut sizes = std::iter::successors(Some(MOST_BYTES), |size| {
            (*size > FEWEST_BYTES).then_some(size / 2)
        });
        let (start, size) = sizes.find_map(|size| Some((map(size)?, size)))?;
        let used = Cell::new(size_of::<Dlmalloc<Break>>().next_multiple_of(PAGE));
        let allocator = start.cast::<Dlmalloc<Break>>();
        // SAFETY: The mapping is fresh, and is never unmapped.
        unsafe { allocator.write(Dlmalloc::new_with_allocator(Break { start, used, size })) };
        Some(Self(allocator))
    }

    /// What Lua is to pass to [`allocate`].
    pub fn data(self) -> *mut c_void {
        self.0.cast()
    }

    /// All that is in use, in whole pages. What lies beyond is zero.
    ///
    /// # Safety
    /// Lua must not run while it is held.
    pub unsafe fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: The caller vouches for it.
        unsafe { std::slice::from_raw_parts(self.0.cast(), (*self.0).allocator().used.get()) }
    }

    /// Puts back what [`Arena::bytes`] once gave.
    ///
    /// # Safety
    /// Nothing may use what is on the heap now.
    pub unsafe fn overwrite<'a>(self, pieces: impl Iterator<Item = &'a [u8]>) {
        // SAFETY: The caller vouches for it.
        unsafe {
            let (start, used, mut length) = (self.0.cast::<u8>(), self.bytes().len(), 0);
            for piece in pieces {
                start.add(length).copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                length += piece.len();
            }
            start.add(length).write_bytes(0, used.saturating_sub(length));
        }
    }
}

/// In huge pages where it can be, as faults would otherwise be most of a snapshot's cost.
#[cfg(unix)]
pub fn map(size: usize) -> Option<*mut u8> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
    // SAFETY: The system chooses the place.
    let start =
        unsafe { libc::mmap(null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    #[cfg(target_os = "linux")]
    // SAFETY: It is only advice.
    unsafe {
        libc::madvise(start, size, libc::MADV_HUGEPAGE)
    };
    (start != libc::MAP_FAILED).then_some(start.cast())
}

#[cfg(not(unix))]
pub fn map(_: usize) -> Option<*mut u8> {
    None
}

/// A `lua_Alloc`.
pub unsafe extern "C" fn allocate(
    data: *mut c_void,
    block: *mut c_void,
    old: usize,
    new: usize,
) -> *mut c_void {
    // SAFETY: Lua gives the arena's data, and a block of that size or none.
    unsafe {
        let (allocator, block) = (&mut *data.cast::<Dlmalloc<Break>>(), block.cast::<u8>());
        if new > 0 {
            return allocator.c_realloc(block, new).cast();
        } else if !block.is_null() {
            block.write_bytes(0, old.min(WIPED_BYTES));
            allocator.c_free(block);
        }
        null_mut()
    }
}
