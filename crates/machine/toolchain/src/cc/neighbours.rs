//! What the assembly in a program offers to its C, and wants of it.

use std::collections::{BTreeSet, HashMap};

use hsx_image::DATA_BASE;
use hsx_image::object::Section;

use crate::Unit;

#[derive(Default)]
pub struct Neighbours {
    /// Offsets from the first unit's code.
    pub code: HashMap<String, u32>,
    pub code_bytes: u32,
    /// Addresses, as their data comes first.
    pub data: HashMap<String, u32>,
    pub data_end: u32,
    /// Names that no assembly has.
    pub wanted: BTreeSet<String>,
    /// One exports `_start` or `main`.
    pub has_entry: bool,
}

impl Neighbours {
    pub fn of(units: &[Unit]) -> Self {
        let mut all = Self { data_end: DATA_BASE, ..Self::default() };
        for Unit { object, .. } in units {
            for (name, label) in &object.exports {
                // A damaged object may have any offset. One beyond memory stays beyond it.
                let offset = label.offset.min(1 << 16);
                match label.section {
                    Section::Text => all.code.insert(name.clone(), all.code_bytes + offset),
                    Section::Data => all.data.insert(name.clone(), all.data_end + offset),
                };
            }
            all.code_bytes += 4 * object.code.len() as u32;
            all.data_end += object.data.len() as u32;
            let handlers =
                object.metadata.commands.iter().filter_map(|it| it.handler_label.as_ref());
            let named = object
                .relocations
                .iter()
                .map(|it| &it.symbol)
                .chain(&object.imports)
                .chain(handlers);
            all.wanted.extend(named.filter(|name| !object.labels.contains_key(*name)).cloned());
        }
        all.wanted.retain(|name| !all.code.contains_key(name) && !all.data.contains_key(name));
        all.has_entry = ["_start", "main"].iter().any(|name| all.code.contains_key(*name));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_offset_does_not_overflow() {
        let source = b".export total\n.data\ntotal: .word 1\n";
        let mut unit = Unit::assemble("a.mvasm".as_ref(), source).unwrap();
        unit.object.exports.values_mut().for_each(|label| label.offset = u32::MAX);
        assert!(Neighbours::of(&[unit]).data["total"] > 0xffff);
    }
}
