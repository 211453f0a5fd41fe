//! Tables, slot by slot. Even `#` is avoided, as it leaves a hint that can change its later answers.

use crate::Value;
use crate::layout::{self, LIMIT_IS_A_HINT, Node, TValue, tag};
use crate::value::During;

/// Each method looks afresh, as an evaluation may have resized it.
#[derive(Clone, Copy)]
pub struct Table<'h>(pub(crate) *mut layout::Table, pub(crate) During<'h>);

fn is_empty(tag: u8) -> bool {
    tag & 0x0F == tag::NIL
}

impl<'h> Table<'h> {
    /// No Lua code may run while this is held.
    fn parts(&self) -> (&[TValue], &[Node]) {
        // SAFETY: The table is alive, and these are the sizes of its parts.
        unsafe {
            let table = &*self.0;
            let is_hint = table.flags & LIMIT_IS_A_HINT != 0 && table.array_limit > 0;
            let size =
                if is_hint { table.array_limit.next_power_of_two() } else { table.array_limit };
            (
                layout::array(table.array, size as _),
                layout::array(table.nodes, 1 << table.log_nodes),
            )
        }
    }

    /// The keys up to this one are in the array part, where some may be nil. The rest of it is empty.
    pub fn array_length(self) -> usize {
        self.parts().0.iter().rposition(|slot| !is_empty(slot.tag)).map_or(0, |last| last + 1)
    }

    pub fn element(self, key: i64) -> Value<'h> {
        let (array, nodes) = self.parts();
        if let Some(&slot) =
            usize::try_from(key.wrapping_sub(1)).ok().and_then(|index| array.get(index))
        {
            // SAFETY: It is this table's.
            return unsafe { Value::from_raw(slot) };
        }
        let first = (key as u64 % ((nodes.len() as u64 - 1) | 1)) as usize;
        self.in_chain(first, |found| matches!(found, Value::Integer(found) if found == key))
    }

    /// The value of a key that is a short string, with that hash in this Lua.
    pub(crate) fn short_string(self, bytes: &[u8], hash: u32) -> Value<'h> {
        self.in_chain(hash as usize & (self.node_count() - 1), |key| key.as_bytes() == Some(bytes))
    }

    fn in_chain(self, mut index: usize, is_it: impl Fn(Value) -> bool) -> Value<'h> {
        loop {
            match (self.entry(index), self.parts().1[index].next) {
                (Some((key, value)), _) if is_it(key) => return value,
                (_, 0) => return Value::Nil,
                (_, step) => index = index.wrapping_add_signed(step as isize),
            }
        }
    }

    /// Of the hash part.
    pub fn node_count(self) -> usize {
        self.parts().1.len()
    }

    pub fn used_node_count(self) -> usize {
        self.parts().1.iter().filter(|node| !is_empty(node.tag)).count()
    }

    /// The key and value in a node of the hash part, if it is in use.
    pub fn entry(self, node: usize) -> Option<(Value<'h>, Value<'h>)> {
        let node = self.parts().1.get(node).filter(|node| !is_empty(node.tag))?;
        let (key, value) = (
            TValue { payload: node.key, tag: node.key_tag },
            TValue { payload: node.payload, tag: node.tag },
        );
        // SAFETY: Only the key of an empty node can be dead.
        Some(unsafe { (Value::from_raw(key), Value::from_raw(value)) })
    }

    /// Those of the hash part.
    pub fn entries(self) -> impl Iterator<Item = (Value<'h>, Value<'h>)> {
        (0..self.node_count()).filter_map(move |node| self.entry(node))
    }

    /// It searches, and so is for small tables such as metatables.
    pub fn field(self, name: &str) -> Value<'h> {
        let found = self.entries().find(|(key, _)| key.as_bytes() == Some(name.as_bytes()));
        found.map_or(Value::Nil, |(_, value)| value)
    }
}
