//! C's rules for combining typed operands.

use hsx_runtime::Register;

use super::node::{Node, Operator};
use super::records::Field;
use super::types::{Scalar, Type, from_real};

/// Why operands cannot be combined.
pub type Checked<T> = Result<T, String>;

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    Value(Node),
    /// Lies in memory at this address.
    Memory(Node),
    /// A bit-field of the word at this address.
    Bits(Node, Field),
    Register(Register),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub operand: Operand,
    pub ty: Type,
}

impl Expr {
    pub fn value(node: Node, ty: Type) -> Self {
        Self { operand: Operand::Value(node), ty }
    }

    pub fn constant(value: i64, ty: Type) -> Self {
        Self::value(Node::Constant(value), ty)
    }

    pub fn real(value: f64) -> Self {
        Self::constant(from_real(value), Type::Number(Scalar::Float(8)))
    }

    pub fn in_memory(address: u32, ty: Type) -> Self {
        Self { operand: Operand::Memory(Node::Constant(address.into())), ty }
    }

    /// The node that gives its value, which for an aggregate is its address.
    pub fn into_node(self) -> Node {
        let scalar = self.ty.scalar();
        match self.operand {
            Operand::Value(node) => node,
            Operand::Memory(address) if self.ty.is_aggregate() => address,
            Operand::Bits(address, field) => {
                field.taken_from(Node::Load(field.word, address.into()), scalar)
            }
            // Only the low 16 bits of an address count, so a cast to a pointer need not be evaluated.
            Operand::Memory(Node::Decode(Scalar::Unsigned(4), address)) => {
                Node::Load(scalar, address)
            }
            Operand::Memory(address) => Node::Load(scalar, address.into()),
            Operand::Register(register @ Register::General(_)) if self.ty != Type::INT => {
                Node::Decode(scalar, Node::Register(register).into())
            }
            Operand::Register(register) => Node::Register(register),
        }
    }

    pub fn converted(self, to: Scalar) -> Node {
        match (self.ty.scalar(), self.into_node()) {
            (from, node) if from == to => node,
            (from, Node::Constant(value)) => Node::Constant(from.convert(value, to)),
            (from, node) if from.is_float() || to.is_float() => {
                Node::Convert(from, to, node.into())
            }
            (from, node) if to.holds(from) => node,
            (_, node) => Node::Decode(to, node.into()),
        }
    }

    pub fn cast(self, ty: Type) -> Self {
        Self::value(self.converted(ty.scalar()), ty)
    }

    /// A node that is not zero if this is true.
    pub fn truth(self) -> Node {
        if self.ty.scalar().is_float() {
            self.compared_with_zero(Operator::NotEqual).into_node()
        } else {
            self.into_node()
        }
    }

    pub fn compared_with_zero(self, operator: Operator) -> Self {
        Self::arithmetic(operator, self, Self::constant(0, Type::INT))
    }

    /// An integer points to an `int`: registers, and locals from the Python compiler, have no types.
    pub fn dereference(self) -> Checked<Self> {
        if self.ty.scalar().is_float() || matches!(self.ty, Type::Code | Type::Record(_)) {
            return Err(format!("a value of type {} does not point into data memory", self.ty));
        }
        if let Operand::Value(Node::Constant(address @ 0x1_0000..)) = self.operand {
            return Err(format!("{address:#x} is beyond the 64 KiB of data memory"));
        }
        let ty = self.ty.element().cloned().unwrap_or(Type::INT);
        Ok(Self { operand: Operand::Memory(self.into_node()), ty })
    }

    pub fn index(self, index: Self) -> Checked<Self> {
        let base =
            if self.ty.element().is_some() { self } else { self.dereference()?.address()? };
        Self::binary(Operator::Add, base, index)?.dereference()
    }

    pub fn address(self) -> Checked<Self> {
        match self.operand {
            Operand::Memory(address) => Ok(Self::value(address, self.ty.pointer())),
            _ if self.ty == Type::Code => Ok(self),
            _ => Err("it is not in memory, and has no address".to_owned()),
        }
    }

    /// `first@count`: an array that starts with this.
    pub fn repeated(self, count: u32) -> Checked<Self> {
        if !matches!(self.operand, Operand::Memory(_)) || matches!(self.ty, Type::Array(..)) {
            return Err("'@' takes one value in memory, as in *r1@8 or table[0]@8".to_owned());
        }
        let ty = self
            .ty
            .array(count)
            .filter(|_| count > 0)
            .ok_or("'@' takes a count that is above 0 and fits in memory")?;
        Ok(Self { ty, ..self })
    }

    pub fn choose(condition: Self, then: Self, otherwise: Self) -> Self {
        let is_pointer = matches!(then.ty, Type::Pointer(_));
        let ty = if is_pointer {
            then.ty.clone()
        } else {
            Type::Number(then.ty.scalar().common(otherwise.ty.scalar()))
        };
        let parts =
            [condition.truth(), then.converted(ty.scalar()), otherwise.converted(ty.scalar())];
        Self::value(Node::Choose(parts.into()), ty)
    }

    pub fn binary(operator: Operator, left: Self, right: Self) -> Checked<Self> {
        use Operator::*;
        if let Some(record) =
            [&left.ty, &right.ty].into_iter().find(|ty| matches!(ty, Type::Record(_)))
        {
            return Err(format!("this operator does not take a {record}; name one of its members"));
        }
        let has_float = left.ty.scalar().is_float() || right.ty.scalar().is_float();
        if has_float && matches!(operator, Remainder | And | Or | Xor | ShiftLeft | ShiftRight) {
            return Err("this operator takes integers".to_owned());
        }
        let size = |element: &Type| Self::constant(element.size().into(), Type::INT);
        Ok(match (operator, left.ty.element().cloned(), right.ty.element().cloned()) {
            (Add | Subtract, Some(_), _) | (Add, _, Some(_)) if has_float => {
                return Err("a pointer moves by whole elements".to_owned());
            }
            (Add, Some(_), Some(_)) => return Err("two pointers cannot be added".to_owned()),
            (Add, None, Some(_)) => return Self::binary(Add, right, left),
            (Subtract, Some(element), Some(_)) => Self::arithmetic(
                Divide,
                Self::arithmetic(Subtract, left, right).cast(Type::INT),
                size(&element),
            ),
            (Add | Subtract, Some(element), None) => {
                let offset = Self::arithmetic(Multiply, right, size(&element));
                Self::arithmetic(operator, left, offset).cast(element.pointer())
            }
            (Add | Subtract, ..) if left.ty == Type::Code && right.ty != Type::Code => {
                Self::arithmetic(operator, left, right).cast(Type::Code)
            }
            _ => Self::arithmetic(operator, left, right),
        })
    }

    fn arithmetic(operator: Operator, left: Self, right: Self) -> Self {
        let is_shift = matches!(operator, Operator::ShiftLeft | Operator::ShiftRight);
        let scalar = left.ty.scalar().common(if is_shift { &left } else { &right }.ty.scalar());
        let operands = [left.converted(scalar), right.converted(scalar)];
        let ty = if operator.is_comparison() { Type::INT } else { Type::Number(scalar) };
        Self::value(Node::Binary(operator, scalar, operands.into()), ty)
    }
}
