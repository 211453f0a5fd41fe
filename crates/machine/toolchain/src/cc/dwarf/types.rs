//! The types of variables, as a symbol file has them.

use std::collections::HashMap;

use gimli::{AttributeValue, UnitOffset, constants::*};
use hsx_image::symbols::{Bits, Enumerator, Member, TypeId, TypeRecord};

use super::{Entry, Reading};

const POINTER_BYTES: u32 = 4;

#[derive(Default)]
pub struct Types {
    pub records: Vec<TypeRecord>,
    /// Of each unit.
    pub firsts: Vec<TypeId>,
    /// Of the unit that is being read. `None` is void.
    known: HashMap<Option<UnitOffset>, TypeId>,
    /// Those that have an id, and no record yet. A type may name itself, and a chain be of any length.
    pending: Vec<(UnitOffset, TypeId)>,
}

fn number_named(encoding: DwAte, bytes: u64, name: Option<&str>) -> Option<String> {
    let bits = 8 * bytes;
    match (encoding, bytes) {
        _ if matches!(name, Some("char" | "int")) => name.map(String::from),
        (gimli::DW_ATE_signed | gimli::DW_ATE_signed_char, ..=8) => Some(format!("int{bits}_t")),
        (gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_boolean, ..=8) => {
            Some(format!("uint{bits}_t"))
        }
        (gimli::DW_ATE_float, 2) => Some("half".into()),
        (gimli::DW_ATE_float, 4) => Some("float".into()),
        (gimli::DW_ATE_float, 8) => Some("double".into()),
        _ => None,
    }
}

impl Types {
    fn add(&mut self, record: TypeRecord) -> TypeId {
        self.records.push(record);
        self.records.len() - 1
    }

    pub(super) fn id_of(&mut self, offset: Option<UnitOffset>) -> TypeId {
        if let Some(&id) = self.known.get(&offset) {
            return id;
        }
        let id = self.add(TypeRecord::Void);
        self.known.insert(offset, id);
        self.pending.extend(offset.map(|offset| (offset, id)));
        id
    }

    /// For tools that know no more than a number or an array of them, with the size.
    pub fn spelled(&self, id: TypeId) -> (String, u32) {
        let opaque = |bytes| (format!("uint8_t[{bytes}]"), bytes);
        match &self.records[id] {
            TypeRecord::Number { name } => {
                let digits = name.trim_matches(|c: char| !c.is_ascii_digit());
                let named = [("half", 2), ("int", 4), ("float", 4), ("double", 8)]
                    .into_iter()
                    .find(|it| it.0 == name);
                (
                    name.clone(),
                    digits.parse().map_or(named.map_or(1, |it| it.1), |bits: u32| bits / 8),
                )
            }
            TypeRecord::Pointer { target } => match self.spelled(*target).0 {
                target if target.contains('[') => ("void *".into(), POINTER_BYTES),
                target => (format!("{target} *"), POINTER_BYTES),
            },
            TypeRecord::Array { element, count } => match self.spelled(*element) {
                (element, each) if element.contains('[') => opaque(each.saturating_mul(*count)),
                (element, each) => (format!("{element}[{count}]"), each.saturating_mul(*count)),
            },
            TypeRecord::Struct { size, .. } => opaque(*size),
            TypeRecord::Enum { number: target, .. } | TypeRecord::Typedef { target, .. } => {
                self.spelled(*target)
            }
            TypeRecord::Void => ("void".into(), 0),
            TypeRecord::Function | TypeRecord::Unknown => opaque(0),
        }
    }
}

impl<'a> Reading<'a, '_> {
    /// That of the type which an entry has, without its qualifiers.
    pub(super) fn type_of(&self, entry: &Entry<'a>, types: &mut Types) -> TypeId {
        types.id_of(self.unqualified_type(entry).map(|ty| ty.offset()))
    }

    fn unqualified_type(&self, entry: &Entry<'a>) -> Option<Entry<'a>> {
        let ty = self.entry_at(self.attribute(entry, DW_AT_type)?)?;
        let is_qualifier =
            [DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type, DW_TAG_atomic_type]
                .contains(&ty.tag());
        if is_qualifier { self.unqualified_type(&ty) } else { Some(ty) }
    }

    /// Gives a record to each type that the unit has named.
    pub(super) fn finish_types(&self, types: &mut Types) -> gimli::Result<()> {
        while let Some((offset, id)) = types.pending.pop() {
            types.records[id] = self.record(&self.unit.entry(offset)?, types)?;
        }
        types.known.clear();
        Ok(())
    }

    fn record(&self, ty: &Entry<'a>, types: &mut Types) -> gimli::Result<TypeRecord> {
        let (name, bytes) = (self.name(ty), self.number(ty, DW_AT_byte_size).unwrap_or(0));
        let tagged = |kind: &str| format!("{kind} {}", name.as_deref().unwrap_or("{...}"));
        Ok(match ty.tag() {
            gimli::DW_TAG_base_type => {
                let encoding = DwAte(self.number(ty, DW_AT_encoding).unwrap_or(0) as u8);
                let opaque = || TypeRecord::Struct {
                    name: name.clone().unwrap_or_default(),
                    size: bytes as u32,
                    members: Vec::new(),
                };
                number_named(encoding, bytes, name.as_deref())
                    .map_or_else(opaque, |name| TypeRecord::Number { name })
            }
            gimli::DW_TAG_pointer_type => TypeRecord::Pointer { target: self.type_of(ty, types) },
            gimli::DW_TAG_typedef => TypeRecord::Typedef {
                name: name.unwrap_or_default(),
                target: self.type_of(ty, types),
            },
            gimli::DW_TAG_subroutine_type => TypeRecord::Function,
            gimli::DW_TAG_array_type => {
                let (mut element, dimensions) = (self.type_of(ty, types), self.children(ty)?);
                let mut counts =
                    dimensions.iter().map(|it| self.number(it, DW_AT_count).unwrap_or(0) as u32);
                let count = counts.next().unwrap_or(0);
                counts
                    .rev()
                    .for_each(|count| element = types.add(TypeRecord::Array { element, count }));
                TypeRecord::Array { element, count }
            }
            gimli::DW_TAG_enumeration_type => {
                let value = |entry: &Entry<'a>| match entry.attr_value(DW_AT_const_value)? {
                    AttributeValue::Sdata(value) => Some(value),
                    other => other.udata_value().map(|value| value as i64),
                };
                let values = self
                    .children(ty)?
                    .iter()
                    .filter_map(|it| Some(Enumerator { name: self.name(it)?, value: value(it)? }))
                    .collect();
                TypeRecord::Enum { name: tagged("enum"), number: self.type_of(ty, types), values }
            }
            tag @ (gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type) => {
                let name = tagged(if tag == DW_TAG_union_type { "union" } else { "struct" });
                TypeRecord::Struct {
                    name,
                    size: bytes as u32,
                    members: self.members(ty, 0, types)?,
                }
            }
            _ => TypeRecord::Unknown,
        })
    }

    fn members(
        &self,
        record: &Entry<'a>,
        start: u32,
        types: &mut Types,
    ) -> gimli::Result<Vec<Member>> {
        let mut members = Vec::new();
        for entry in self.children(record)?.iter().filter(|it| it.tag() == DW_TAG_member) {
            let signed = |name| {
                entry
                    .attr_value(name)
                    .and_then(|it| it.udata_value().map(|it| it as i64).or(it.sdata_value()))
            };
            let (byte, width) =
                (signed(DW_AT_data_member_location).unwrap_or(0), signed(DW_AT_bit_size));
            // The older attribute counts from the top of the field's whole word.
            let from_the_top =
                || Some(8 * signed(DW_AT_byte_size)? - signed(DW_AT_bit_offset)? - width?);
            let bit = 8 * byte + signed(DW_AT_data_bit_offset).or_else(from_the_top).unwrap_or(0);
            let (offset, bits) = (
                start + (bit / 8) as u32,
                width.map(|width| Bits { shift: (bit % 8) as u8, width: width as u8 }),
            );
            match (self.name(entry), self.unqualified_type(entry)) {
                (Some(name), _) => {
                    members.push(Member { name, type_id: self.type_of(entry, types), offset, bits })
                }
                (None, Some(inner)) => members.extend(self.members(&inner, offset, types)?),
                (None, None) => {}
            }
        }
        Ok(members)
    }

    fn children(&self, parent: &Entry<'a>) -> gimli::Result<Vec<Entry<'a>>> {
        let (mut tree, mut all) = (self.unit.entries_tree(Some(parent.offset()))?, Vec::new());
        let mut children = tree.root()?.children();
        while let Some(child) = children.next()? {
            all.push(child.entry().clone());
        }
        Ok(all)
    }
}
