//! Variables, and where WebAssembly has them.

use std::ops::Range;

use gimli::{AttributeValue, Expression, Operation, constants::*};

use hsx_image::symbols::TypeId;

use super::types::Types;
use super::{Entry, Reader, Reading, TOMBSTONE};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spot {
    /// Its value is that of the local.
    Local(u32),
    /// It lies at the address that the local holds, as a structure does that is passed or returned.
    Behind(u32),
    /// It lies so far from its function's frame base.
    Frame(i32),
    Address(u32),
    Const(u32),
}

pub struct Variable {
    pub name: String,
    pub file: Option<usize>,
    pub line: Option<u32>,
    pub type_id: TypeId,
    /// The origins of its block or function.
    pub scope: Vec<Range<u32>>,
    pub is_external: bool,
    pub is_parameter: bool,
    /// By origins. Elsewhere it has no value, or one that only a calculation would give.
    pub spots: Vec<(Range<u32>, Spot)>,
}

impl<'a> Reading<'a, '_> {
    fn spot(&self, expression: Expression<Reader<'a>>) -> Option<Spot> {
        let mut operations = expression.operations(self.unit.encoding());
        let operations = Vec::from_iter(std::iter::from_fn(|| operations.next().transpose()));
        match operations.into_iter().collect::<gimli::Result<Vec<_>>>().ok()?[..] {
            [Operation::WasmLocal { index }, Operation::StackValue] => Some(Spot::Local(index)),
            [Operation::WasmLocal { index }] => Some(Spot::Behind(index)),
            [Operation::FrameOffset { offset }] => Some(Spot::Frame(offset as i32)),
            [Operation::Address { address }] if address < TOMBSTONE => {
                Some(Spot::Address(address as u32))
            }
            [Operation::UnsignedConstant { value }, Operation::StackValue] => {
                Some(Spot::Const(value as u32))
            }
            [Operation::SignedConstant { value }, Operation::StackValue] => {
                Some(Spot::Const(value as u32))
            }
            _ => None,
        }
    }

    pub(super) fn spot_of(&self, entry: &Entry<'a>, name: DwAt) -> Option<Spot> {
        self.spot(entry.attr_value(name)?.exprloc_value()?)
    }

    pub(super) fn address_of(&self, entry: &Entry<'a>) -> Option<u32> {
        if let Spot::Address(address) = self.spot_of(entry, DW_AT_location)? {
            Some(address)
        } else {
            None
        }
    }

    pub(super) fn variable(
        &self,
        entry: &Entry<'a>,
        scope: Vec<Range<u32>>,
        types: &mut Types,
    ) -> gimli::Result<Option<Variable>> {
        let Some(name) = self.name(entry) else { return Ok(None) };
        let constant = entry.attr_value(DW_AT_const_value).and_then(|value| match value {
            AttributeValue::Sdata(value) => Some(Spot::Const(value as u32)),
            other => other.udata_value().map(|value| Spot::Const(value as u32)),
        });
        let fixed = self.spot_of(entry, DW_AT_location).or(constant);
        let mut spots =
            Vec::from_iter(scope.iter().filter_map(|range| Some((range.clone(), fixed?))));
        let list = entry.attr_value(DW_AT_location).filter(|_| !scope.is_empty());
        if let Some(mut list) =
            list.map(|value| self.unit.attr_locations(value)).transpose()?.flatten()
        {
            while let Some(it) = list.next()? {
                spots.extend(
                    self.spot(it.data)
                        .map(|spot| (it.range.begin as u32..it.range.end as u32, spot)),
                );
            }
        }
        let ((file, line), type_id) = (self.declared_at(entry), self.type_of(entry, types));
        let is_external = entry.attr_value(DW_AT_external).is_some();
        Ok(Some(Variable {
            name,
            file,
            line,
            type_id,
            scope,
            is_external,
            is_parameter: entry.tag() == DW_TAG_formal_parameter,
            spots,
        }))
    }
}
