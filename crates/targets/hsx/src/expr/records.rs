//! The types that a symbol file describes: structures, unions, enums and their names.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use hsx_image::SPACE_BYTES;
use hsx_image::symbols::{Bits, Enumerator, TypeId, TypeRecord};
use hsx_support::suggest::did_you_mean;

use super::node::{Node, Operator};
use super::typed::{Checked, Expr, Operand};
use super::types::{Scalar, Type};

/// Of pointers, arrays and typedefs within each other.
const MAX_DEPTH: u32 = 32;

/// Its members are in [`Types`], as one may point back to it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Record {
    id: TypeId,
    pub name: String,
    pub size: u32,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Enumeration {
    pub name: String,
    pub scalar: Scalar,
    pub values: Vec<Enumerator>,
}

#[derive(Debug)]
pub struct Member {
    pub name: String,
    pub ty: Type,
    pub offset: u32,
    pub bits: Option<Field>,
}

/// A bit-field, in a word that starts at its member's offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    pub word: Scalar,
    shift: u8,
    width: u8,
}

#[derive(Debug, Default)]
pub struct Types {
    by_id: Vec<Option<Type>>,
    members: HashMap<TypeId, Vec<Member>>,
    /// `struct reading`, or a typedef's name.
    by_name: HashMap<String, Vec<(TypeId, Type)>>,
    constants: HashMap<String, Vec<(TypeId, Expr)>>,
    firsts: Vec<TypeId>,
    voids: HashSet<TypeId>,
}

impl Field {
    fn of(Bits { shift, width }: Bits) -> Option<Self> {
        let bytes = (u32::from(shift) + u32::from(width)).div_ceil(8).next_power_of_two();
        (width > 0 && bytes <= 8).then_some(Self {
            word: Scalar::Unsigned(bytes as u8),
            shift,
            width,
        })
    }

    pub fn taken_from(self, word: Node, scalar: Scalar) -> Node {
        let wide =
            if let Scalar::Signed(_) = scalar { Scalar::Signed(8) } else { Scalar::Unsigned(8) };
        let shifted = |operator, node, count: u8| {
            Node::Binary(operator, wide, [node, Node::Constant(count.into())].into())
        };
        let at_the_top = shifted(Operator::ShiftLeft, word, 64 - self.shift - self.width);
        shifted(Operator::ShiftRight, at_the_top, 64 - self.width)
    }

    pub fn value_in(self, word: i64, scalar: Scalar) -> i64 {
        let (at_the_top, spare) = (word << (64 - self.shift - self.width), 64 - self.width);
        if let Scalar::Signed(_) = scalar {
            at_the_top >> spare
        } else {
            (at_the_top as u64 >> spare) as i64
        }
    }

    pub fn put_into(self, word: u64, bits: u64) -> u64 {
        let mask = u64::MAX >> (64 - self.width) << self.shift;
        word & !mask | bits << self.shift & mask
    }
}

impl Member {
    /// In the record at this address.
    pub fn within(&self, record: Node) -> Expr {
        let address = match record {
            Node::Constant(start) => Node::Constant(start.wrapping_add(self.offset.into())),
            start => Node::Binary(
                Operator::Add,
                Scalar::Unsigned(4),
                [start, Node::Constant(self.offset.into())].into(),
            ),
        };
        let operand = match self.bits {
            Some(field) => Operand::Bits(address, field),
            None => Operand::Memory(address),
        };
        Expr { operand, ty: self.ty.clone() }
    }
}

impl Types {
    /// What makes no sense is left out, and a variable of that type is then known by its `type` alone.
    pub fn new(records: &[TypeRecord], firsts: &[TypeId]) -> Self {
        let mut types =
            Self { by_id: vec![None; records.len()], firsts: firsts.into(), ..Self::default() };
        types.voids.extend((0..records.len()).filter(|&id| records[id] == TypeRecord::Void));
        (0..records.len()).for_each(|id| _ = types.resolve(records, id, 0));
        for (record, (id, ty)) in records.iter().zip(types.by_id.iter().enumerate()) {
            let (
                TypeRecord::Struct { name, .. }
                | TypeRecord::Enum { name, .. }
                | TypeRecord::Typedef { name, .. },
                Some(ty),
            ) = (record, ty)
            else {
                continue;
            };
            // One file may have only declared what another defines.
            if ty.size() > 0 {
                types.by_name.entry(name.clone()).or_default().push((id, ty.clone()));
            }
            match record {
                TypeRecord::Struct { members, .. } => {
                    let members = members
                        .iter()
                        .filter(|it| (it.offset as usize) < SPACE_BYTES)
                        .filter_map(|it| {
                            let ty = types.by_id.get(it.type_id)?.clone()?;
                            let bits = if let Some(bits) = it.bits {
                                Some(Field::of(bits).filter(|_| !ty.is_aggregate())?)
                            } else {
                                None
                            };
                            Some(Member { name: it.name.clone(), ty, offset: it.offset, bits })
                        });
                    types.members.insert(id, members.collect());
                }
                TypeRecord::Enum { values, .. } => {
                    for Enumerator { name, value } in values {
                        types
                            .constants
                            .entry(name.clone())
                            .or_default()
                            .push((id, Expr::constant(*value, ty.clone())));
                    }
                }
                _ => {}
            }
        }
        types
    }

    fn resolve(&mut self, records: &[TypeRecord], id: TypeId, depth: u32) -> Option<Type> {
        if let Some(known) = self.by_id.get(id)? {
            return Some(known.clone());
        }
        let mut inner = |id| {
            (depth < MAX_DEPTH)
                .then(|| self.resolve(records, id, depth + 1))?
                .filter(|ty| ty.depth() < MAX_DEPTH)
        };
        let ty = match &records[id] {
            TypeRecord::Number { name } if name == "char" => Type::SignedChar,
            TypeRecord::Number { name } => Type::parse(name)?,
            TypeRecord::Pointer { target }
                if records.get(*target) == Some(&TypeRecord::Function) =>
            {
                Type::Code
            }
            TypeRecord::Pointer { target } => inner(*target)?.pointer(),
            TypeRecord::Array { element, count } => inner(*element)?.array(*count)?,
            TypeRecord::Struct { name, size, .. } => Type::Record(Arc::new(Record {
                id,
                name: name.clone(),
                size: (*size).min(SPACE_BYTES as u32),
            })),
            TypeRecord::Enum { name, number, values } => Type::Enum(Arc::new(Enumeration {
                name: name.clone(),
                scalar: inner(*number)?.scalar(),
                values: values.clone(),
            })),
            TypeRecord::Typedef { name, target } => match inner(*target)? {
                Type::Record(record) => {
                    Type::Record(Arc::new(Record { name: name.clone(), ..*record }))
                }
                other => other,
            },
            // What a pointer to it reaches is bytes.
            TypeRecord::Void => Type::BYTE,
            TypeRecord::Function | TypeRecord::Unknown => return None,
        };
        Some(self.by_id[id].insert(ty).clone())
    }

    /// That of a variable.
    pub fn of(&self, id: Option<TypeId>, spelled: Option<&str>, size: u32) -> Type {
        id.and_then(|id| self.by_id.get(id)?.clone())
            .unwrap_or_else(|| Type::described(spelled, size))
    }

    /// What a function leaves in its registers. That is an `int` for all that is known, unless `id` says more.
    pub fn returned(&self, id: Option<TypeId>) -> Option<Type> {
        let is_void = id.is_some_and(|id| self.voids.contains(&id));
        Some(self.of(id, None, 0)).filter(|ty| !is_void && !ty.is_aggregate())
    }

    /// Whether two types, and so whatever has them, come from one source file.
    pub fn are_together(&self, one: Option<TypeId>, other: Option<TypeId>) -> bool {
        let source_of = |id| self.firsts.partition_point(|&first| first <= id);
        one.zip(other).is_some_and(|(one, other)| source_of(one) == source_of(other))
    }

    fn nearest<T: Clone>(&self, all: &[(TypeId, T)], here: Option<TypeId>) -> Option<T> {
        let own = all.iter().find(|(id, _)| self.are_together(Some(*id), here));
        own.or(all.first()).map(|(_, it)| it.clone())
    }

    /// `here` is any type of the source in which the name is used.
    pub fn named(&self, name: &str, here: Option<TypeId>) -> Option<Type> {
        self.nearest(self.by_name.get(name)?, here)
    }

    pub fn constant(&self, name: &str, here: Option<TypeId>) -> Option<Expr> {
        self.nearest(self.constants.get(name)?, here)
    }

    pub fn members(&self, record: &Record) -> &[Member] {
        self.members.get(&record.id).map_or(&[], Vec::as_slice)
    }

    /// `.` and `->` both take a record or a pointer to one.
    pub fn member_of(&self, whole: Expr, name: &str) -> Checked<Expr> {
        let Type::Record(record) = whole.ty.element().unwrap_or(&whole.ty) else {
            return Err(format!(
                "a value of type {} has no members; use an index or a cast",
                whole.ty
            ));
        };
        let members = self.members(record);
        let hint = || did_you_mean(name, members.iter().map(|it| it.name.as_str()));
        let member = members.iter().find(|it| it.name == name);
        let member =
            member.ok_or_else(|| format!("{} has no member '{name}'{}", record.name, hint()))?;
        Ok(member.within(whole.into_node()))
    }
}
