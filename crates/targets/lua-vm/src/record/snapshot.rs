//! A copy of a running Lua: its heap, the C stack that it runs on, and its place in the journal.

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use super::arena::PAGE;

/// What all snapshots hold.
static BYTES: AtomicUsize = AtomicUsize::new(0);

pub fn bytes_held() -> usize {
    BYTES.load(Ordering::Relaxed)
}

struct Page([u8; PAGE]);

impl Page {
    /// With what the system's allocator and the counts take.
    const COST: usize = PAGE + 32;

    fn of(bytes: &[u8; PAGE]) -> Arc<Self> {
        BYTES.fetch_add(Self::COST, Ordering::Relaxed);
        Arc::new(Self(*bytes))
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        BYTES.fetch_sub(Self::COST, Ordering::Relaxed);
    }
}

pub(super) struct Contents {
    pages: Vec<Arc<Page>>,
    pub stack: Box<[u8]>,
    /// The addresses of the stack's lowest byte, and of the registers on it.
    pub low: usize,
    pub registers: usize,
    pub cursor: usize,
}

impl Contents {
    fn own_bytes(&self) -> usize {
        size_of_val(&*self.pages) + self.stack.len()
    }

    pub fn heap(&self) -> impl Iterator<Item = &[u8]> {
        self.pages.iter().map(|page| &page.0[..])
    }
}

impl Drop for Contents {
    fn drop(&mut self) {
        BYTES.fetch_sub(self.own_bytes(), Ordering::Relaxed);
    }
}

/// The run can go on from it any number of times.
#[derive(Clone)]
pub struct Snapshot(pub(super) Arc<Contents>);

impl Snapshot {
    /// It shares the pages that are as in an `earlier` one.
    pub(super) fn new(
        heap: &[u8],
        stack: &[u8],
        registers: *mut c_void,
        cursor: usize,
        earlier: &Weak<Contents>,
    ) -> Self {
        let earlier = earlier.upgrade();
        let page = |(index, bytes): (usize, &[u8; PAGE])| {
            let known = earlier.as_ref().and_then(|earlier| earlier.pages.get(index));
            known.filter(|known| known.0 == *bytes).cloned().unwrap_or_else(|| Page::of(bytes))
        };
        let pages = heap.as_chunks().0.iter().enumerate().map(page).collect();
        let (low, registers) = (stack.as_ptr() as usize, registers as usize);
        let contents = Contents { pages, stack: stack.into(), low, registers, cursor };
        BYTES.fetch_add(contents.own_bytes(), Ordering::Relaxed);
        Self(Arc::new(contents))
    }
}
