//! An executive at one moment, in pages that it shares with its neighbours in time.

use std::collections::BTreeMap;
use std::sync::Arc;

use hsx_image::{Image, SPACE_BYTES};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Executive;

const PAGE_BYTES: usize = 2048;
/// The counts of an `Arc`, and the allocator's own.
const PAGE_OVERHEAD: usize = 32;

#[derive(Default)]
struct Pages(Vec<Arc<[u8]>>);

impl Pages {
    /// `spare` is the last page that was made, which serves runs of zeros.
    fn of(bytes: &[u8], earlier: Option<&Self>, spare: &mut Arc<[u8]>) -> Self {
        let page = |(index, bytes): (usize, &[u8])| {
            if let Some(same) =
                earlier.and_then(|earlier| earlier.0.get(index)).filter(|old| ***old == *bytes)
            {
                return same.clone();
            }
            if **spare != *bytes {
                *spare = bytes.into();
            }
            spare.clone()
        };
        Self(bytes.chunks(PAGE_BYTES).enumerate().map(page).collect())
    }

    fn joined(&self) -> Vec<u8> {
        self.0.concat()
    }
}

impl Serialize for Pages {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.joined())
    }
}

impl<'de> Deserialize<'de> for Pages {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_bytes::deserialize(deserializer)
            .map(|bytes: Vec<u8>| Self::of(&bytes, None, &mut Arc::default()))
    }
}

/// A checkpoint in memory and the start of a recording are both this.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    /// All but what follows, in CBOR.
    state: Pages,
    /// By [`crate::Task::loaded_by`].
    tasks: BTreeMap<u64, (Arc<Image>, Pages)>,
    files: BTreeMap<u32, Pages>,
}

impl Snapshot {
    pub fn of(executive: &Executive, neighbour: Option<&Self>) -> Self {
        let (mut state, spare) = (Vec::new(), &mut Arc::default());
        ciborium::into_writer(executive, &mut state).expect("it is plain data");
        let tasks = executive.tasks.iter().map(|task| {
            let earlier =
                neighbour.and_then(|it| it.tasks.get(&task.loaded_by)).map(|(_, memory)| memory);
            (
                task.loaded_by,
                (task.image.clone(), Pages::of(task.memory.read(0, SPACE_BYTES), earlier, spare)),
            )
        });
        let tasks = tasks.collect();
        let files = executive.files.contents.iter().map(|(id, content)| {
            (*id, Pages::of(content, neighbour.and_then(|it| it.files.get(id)), spare))
        });
        Self {
            files: files.collect(),
            state: Pages::of(&state, neighbour.map(|it| &it.state), spare),
            tasks,
        }
    }

    /// `None` if it came from a file, and is no state that an executive can be in.
    pub fn restore(&self) -> Option<Executive> {
        let mut executive: Executive = ciborium::from_reader(&self.state.joined()[..]).ok()?;
        for task in &mut executive.tasks {
            let (image, memory) = self.tasks.get(&task.loaded_by)?;
            task.image = image.clone();
            task.memory.write(0, &memory.joined());
        }
        executive.files.contents =
            self.files.iter().map(|(id, pages)| (*id, pages.joined())).collect();
        executive.is_consistent().then_some(executive)
    }

    fn pages(&self) -> impl Iterator<Item = &Arc<[u8]>> {
        let memories = self.tasks.values().map(|(_, memory)| memory);
        memories.chain(self.files.values()).chain([&self.state]).flat_map(|pages| &pages.0)
    }

    /// About how many quiet instructions it costs to make.
    pub(super) fn toil(&self) -> u64 {
        ((self.pages().count() / 8 + self.state.0.len() * 4) * PAGE_BYTES) as u64
    }

    /// What dropping it would free.
    pub(super) fn own_bytes(&self) -> usize {
        let mut pages: Vec<_> = self.pages().collect();
        pages.sort_unstable_by_key(|page| page.as_ptr());
        let uses = pages.chunk_by(|one, other| Arc::ptr_eq(one, other));
        let own = uses.filter(|uses| uses.len() == Arc::strong_count(uses[0]));
        size_of_val(&pages[..]) * 2 + own.map(|uses| uses[0].len() + PAGE_OVERHEAD).sum::<usize>()
    }
}
