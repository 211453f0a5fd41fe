//! A copy of a running Lua: its heap, the C stack that it runs on, and its place in the journal.

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::arena::{PAGE, map};

/// What all snapshots hold.
static BYTES: AtomicUsize = AtomicUsize::new(0);

pub fn bytes_held() -> usize {
    BYTES.load(Ordering::Relaxed)
}

type Block = &'static mut [u8; PAGE];

/// Memory for pages is got in large pieces, and kept.
static SPARE: Mutex<Vec<Block>> = Mutex::new(Vec::new());
const PIECE_BYTES: usize = 2 << 20;

fn spare() -> MutexGuard<'static, Vec<Block>> {
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has that much ready for pages, and touched.
pub fn reserve(bytes: usize) {
    let mut spare = spare();
    while spare.len() * PAGE < bytes {
        let start = map(PIECE_BYTES).expect("there is memory for a snapshot");
        // SAFETY: The mapping is fresh, and is never unmapped.
        let piece = unsafe { std::slice::from_raw_parts_mut(start, PIECE_BYTES) };
        piece.iter_mut().step_by(PAGE).for_each(|byte| *byte = 1);
        spare.extend(piece.as_chunks_mut().0.iter_mut().rev());
    }
}

struct Page(Option<Block>);

impl Page {
    /// With its counts.
    const COST: usize = PAGE + 32;

    fn of(bytes: &[u8; PAGE]) -> Arc<Self> {
        reserve(PAGE);
        let mut block = spare().pop();
        block.iter_mut().for_each(|block| block.copy_from_slice(bytes));
        BYTES.fetch_add(Self::COST, Ordering::Relaxed);
        Arc::new(Self(block))
    }

    fn bytes(&self) -> &[u8] {
        self.0.as_deref().map_or(&[], |block| block)
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        spare().extend(self.0.take());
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
        self.pages.iter().map(|page| page.bytes())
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
            known.filter(|known| known.bytes() == bytes).cloned().unwrap_or_else(|| Page::of(bytes))
        };
        let pages = heap.as_chunks().0.iter().enumerate().map(page).collect();
        let (low, registers) = (stack.as_ptr() as usize, registers as usize);
        let contents = Contents { pages, stack: stack.into(), low, registers, cursor };
        BYTES.fetch_add(contents.own_bytes(), Ordering::Relaxed);
        Self(Arc::new(contents))
    }
}
