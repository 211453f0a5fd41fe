//! Undoes the drift in symbol files from the Python linker.
//!
//! That linker places instruction n of an object at `base + 4 * n`, although an LDI32 takes 8
//! bytes, so its code addresses fall 4 bytes further behind with each LDI32.

use std::collections::{BTreeMap, HashMap};

use super::{InstructionRecord, SymbolFile};
use crate::isa::{boundaries, word_at};

/// The true address of each instruction of one object, and of its end.
struct TrueAddresses {
    base: u32,
    by_ordinal: Vec<u32>,
}

impl TrueAddresses {
    /// Gives `None` unless the records have drifted.
    fn of(records: &[InstructionRecord], code: &[u8]) -> Option<Self> {
        let base = records[0].pc.checked_sub(records[0].ordinal?.checked_mul(4)?)?;
        let naive = |ordinal: u32| u64::from(base) + 4 * u64::from(ordinal);
        if !records.iter().all(|record| record.ordinal.map(naive) == Some(record.pc.into())) {
            return None;
        }
        let count = records.last()?.ordinal? as usize + 1;
        let with_end = boundaries(code, base).chain([code.len() as u32]);
        let by_ordinal: Vec<u32> = with_end.take(count + 1).collect();
        // Some tools count a literal as an ordinal, which makes the naive address the true one.
        // Only drift puts a record inside an LDI32.
        let inside_literal = records.iter().any(|r| by_ordinal.binary_search(&r.pc).is_err());
        (inside_literal && by_ordinal.len() > count).then_some(Self { base, by_ordinal })
    }

    /// Whether an instruction of this object has the drifted `address`.
    fn covers(&self, address: u32) -> bool {
        (((address - self.base) / 4) as usize) < self.by_ordinal.len() - 1
    }

    fn map(&self, address: u32) -> u32 {
        let ordinal = (address.saturating_sub(self.base) / 4) as usize;
        self.by_ordinal[ordinal.min(self.by_ordinal.len() - 1)]
    }
}

impl SymbolFile {
    /// Makes every code address true for `code`. A file with true addresses is left as it is.
    ///
    /// The error describes a function that still disagrees with its exported label.
    pub fn repair(&mut self, code: &[u8]) -> Result<(), String> {
        let mut objects = BTreeMap::new();
        // Objects do not overlap, which bounds the work on a damaged file.
        let mut previous_end = 0;
        for records in self.instructions.chunk_by_mut(|a, b| a.ordinal < b.ordinal) {
            let first = &records[0];
            if first.pc.saturating_sub(first.ordinal.unwrap_or(0).saturating_mul(4)) < previous_end
            {
                continue;
            }
            previous_end = records[records.len() - 1].pc;
            let Some(object) = TrueAddresses::of(records, code) else { continue };
            for record in records {
                record.pc = object.map(record.pc);
                record.word = word_at(code, record.pc).unwrap_or(0);
            }
            objects.insert(object.base, object);
        }

        let object_at = |address: u32| {
            let (_, object) = objects.range(..=address).next_back()?;
            object.covers(address).then_some(object)
        };
        for function in &mut self.symbols.functions {
            if let Some(object) = object_at(function.address) {
                let end = object.map(function.address.saturating_add(function.size));
                function.address = object.map(function.address);
                function.size = end - function.address;
            }
        }
        for range in self.symbols.locals.iter_mut().flat_map(|local| &mut local.locations) {
            if let Some(object) = object_at(range.start) {
                (range.start, range.end) = (object.map(range.start), object.map(range.end));
            }
        }
        self.check_functions_against_labels()
    }

    fn check_functions_against_labels(&self) -> Result<(), String> {
        let exported: HashMap<&str, u32> = self.symbols.exports().map(|(at, n)| (n, at)).collect();
        // A private function may share its name with another object's export.
        let mut verdicts: BTreeMap<&str, Option<(u32, u32)>> = BTreeMap::new();
        for function in &self.symbols.functions {
            let Some(&label) = exported.get(function.name.as_str()) else { continue };
            let verdict = verdicts.entry(&function.name).or_insert(Some((function.address, label)));
            if function.address == label {
                *verdict = None;
            }
        }
        match verdicts.into_iter().find_map(|(name, verdict)| Some((name, verdict?))) {
            Some((name, (listed, label))) => {
                Err(format!("it lists '{name}' at {listed:#06x}, but its label at {label:#06x}"))
            }
            None => Ok(()),
        }
    }
}
