//! Adding steps, each simplified by what is known of its operands.
//!
//! Unoptimised WebAssembly passes every value through a local. This is where that goes away again.

use hsx_image::isa::Opcode::{self, *};

use super::ir::Value::{Const, Frame};
use super::ir::{Body, Kind, Label, Relation, Step, Temp, Value};

/// What WebAssembly's stack is aligned to, and the most that a variable may ask for.
pub const USUAL_ALIGNMENT: u32 = 16;
const MAX_ALIGNMENT: u32 = 256;

pub type Condition = (Relation, Vec<Value>);

pub struct Builder {
    pub body: Body,
    pub origin: u32,
    /// By temporary: the step that last set it.
    set_at: Vec<Option<usize>>,
    /// The steps from here on always run one after the other.
    straight_from: usize,
}

fn computed(opcode: Opcode, a: u32, b: u32) -> Option<u32> {
    Some(match opcode {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        Div => (a as i32).checked_div(b as i32)? as u32,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Lsl => a.wrapping_shl(b),
        Lsr => a.wrapping_shr(b),
        Asr => (a as i32).wrapping_shr(b) as u32,
        _ => return None,
    })
}

impl Builder {
    pub fn new(origin: u32) -> Self {
        let body = Body { frame_alignment: USUAL_ALIGNMENT, ..Body::default() };
        Self { body, origin, set_at: Vec::new(), straight_from: 0 }
    }

    pub fn temp(&mut self) -> Temp {
        self.set_at.push(None);
        self.body.temps += 1;
        self.body.temps - 1
    }

    pub fn label(&mut self) -> Label {
        self.body.labels += 1;
        self.body.labels - 1
    }

    pub fn push(&mut self, kind: Kind, results: Vec<Temp>, operands: Vec<Value>) {
        let index = self.body.steps.len();
        if let Kind::Label(_) = kind {
            self.straight_from = index;
        }
        results.iter().for_each(|&temp| self.set_at[temp as usize] = Some(index));
        self.body.steps.push(Step { kind, results, operands, origin: self.origin });
    }

    pub fn act(&mut self, kind: Kind, operands: Vec<Value>) {
        self.push(kind, Vec::new(), operands);
    }

    pub fn compute(&mut self, kind: Kind, operands: Vec<Value>) -> Value {
        let temp = self.temp();
        self.push(kind, vec![temp], operands);
        Value::Temp(temp)
    }

    /// The step that has given a value, if its operands still are what they were.
    fn definition(&self, value: Value) -> Option<(&Kind, &[Value])> {
        let index = self.set_at[value.temp()? as usize].filter(|&at| at >= self.straight_from)?;
        let step = &self.body.steps[index];
        let is_current = step.temps().all(|temp| self.set_at[temp as usize] < Some(index));
        is_current.then_some((&step.kind, &step.operands))
    }

    /// What it is a copy of, or else itself.
    pub fn original(&self, value: Value) -> Value {
        match self.definition(value) {
            Some((Kind::Move, &[source])) => source,
            _ => value,
        }
    }

    /// The bits that can be set in it.
    fn possible_bits(&self, value: Value) -> u32 {
        match (value, self.definition(value)) {
            (Const(bits), _) | (_, Some((Kind::Machine(And), &[_, Const(bits)]))) => bits,
            (_, Some((Kind::Machine(Lsr), &[_, Const(count)]))) => u32::MAX.wrapping_shr(count),
            (_, Some((Kind::Load(Ldb, _), _))) => 0xFF,
            (_, Some((Kind::Load(Ldh, _), _))) => 0xFFFF,
            (_, Some((Kind::Test(_), _))) => 1,
            _ => u32::MAX,
        }
    }

    pub fn binary(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let inner = self.definition(a).map(|(kind, operands)| (kind.clone(), operands.to_vec()));
        let inner = inner.as_ref().map(|(kind, operands)| (kind, &operands[..]));
        let alignment = self.body.frame_alignment;
        match (opcode, a, b, inner) {
            (_, Const(a), Const(b), _) if let Some(value) = computed(opcode, a, b) => Const(value),
            (Add | Mul | And | Or | Xor, Const(_), _, _) => self.binary(opcode, b, a),
            (Sub, _, Const(b), _) => self.binary(Add, a, Const(b.wrapping_neg())),
            (Add, Frame(offset), Const(b), _) => Frame(offset.wrapping_add(b as i32)),
            (Sub, Frame(a), Frame(b), _) => Const(a.wrapping_sub(b) as u32),
            // LLVM knows how the frame is aligned, and adds to its addresses by setting bits.
            (Or, Frame(offset), Const(b), _) if b < alignment => Frame(offset | b as i32),
            (And, Frame(offset), Const(b), _) if !b < MAX_ALIGNMENT => {
                self.body.frame_alignment = alignment.max((!b + 1).next_power_of_two());
                Frame(offset & b as i32)
            }
            (Add | Or | Xor | Lsl | Lsr | Asr, _, Const(0), _) | (Mul | Div, _, Const(1), _) => a,
            (Lsl | Lsr | Asr, Const(0), _, _) | (Mul, _, Const(0), _) => Const(0),
            (And, _, Const(mask), _) if self.possible_bits(a) & mask == 0 => Const(0),
            (And, _, Const(mask), _) if self.possible_bits(a) & !mask == 0 => a,
            (Add | And, _, Const(b), Some((&Kind::Machine(same), &[a, Const(earlier)])))
                if same == opcode =>
            {
                let joined = self.binary(opcode, Const(earlier), Const(b));
                self.binary(opcode, a, joined)
            }
            (Xor, _, Const(1), Some((Kind::Test(relation), operands))) => {
                self.compute(Kind::Test(relation.negated()), operands.into())
            }
            (Xor, _, Const(u32::MAX), _) => self.compute(Kind::Machine(Not), vec![a]),
            _ => self.compute(Kind::Machine(opcode), vec![a, b]),
        }
    }

    pub fn sign_extended(&mut self, value: Value, bits: u32) -> Value {
        let shifted = self.binary(Lsl, value, Const(32 - bits));
        self.binary(Asr, shifted, Const(32 - bits))
    }

    pub fn test(&mut self, relation: Relation, a: Value, b: Value) -> Value {
        use Relation::*;
        let is_small = |value| self.possible_bits(value) <= i32::MAX as u32;
        match (relation, a, b) {
            (_, Const(a), Const(b)) => Const(relation.holds(a, b).into()),
            (Equal | NotEqual, Const(_), _) => self.test(relation, b, a),
            (Equal | NotEqual, _, Const(0))
                if let Some((Kind::Test(inner), operands)) = self.definition(a) =>
            {
                let relation = if relation == Equal { inner.negated() } else { *inner };
                self.compute(Kind::Test(relation), operands.into())
            }
            // The machine has to build a signed comparison out of an unsigned one.
            (Less | NotLess, ..) if is_small(a) && is_small(b) => {
                self.test(if relation == Less { Below } else { NotBelow }, a, b)
            }
            (Less | NotLess, Const(u32::MAX), _) => self.test(relation.negated(), b, Const(0)),
            _ => self.compute(Kind::Test(relation), vec![a, b]),
        }
    }

    /// That a value is not 0.
    pub fn condition(&self, value: Value) -> Condition {
        match self.definition(value) {
            Some((Kind::Test(relation), operands)) => (*relation, operands.into()),
            _ => (Relation::NotEqual, vec![value, Const(0)]),
        }
    }

    pub fn select(&mut self, chooser: Value, then: Value, otherwise: Value) -> Value {
        match (chooser, self.condition(chooser)) {
            (Const(0), _) => otherwise,
            _ if then == otherwise || matches!(chooser, Const(_)) => then,
            (_, (relation, compared)) => {
                self.compute(Kind::Select(relation), [vec![then, otherwise], compared].concat())
            }
        }
    }

    pub fn branch(&mut self, chooser: Value, target: Label) {
        match (chooser, self.condition(chooser)) {
            (Const(0), _) => {}
            (Const(_), _) => self.act(Kind::Jump(target), Vec::new()),
            (_, (relation, compared)) => self.act(Kind::Branch(relation, target), compared),
        }
    }

    /// A base, and the offset that an instruction adds by itself.
    fn address(&self, base: Value, offset: u32) -> (Value, u32) {
        match (base, self.definition(base)) {
            (Const(address), _) => (Const(address.wrapping_add(offset)), 0),
            (Frame(own), _) => (Frame(own.wrapping_add(offset as i32)), 0),
            (_, Some((Kind::Machine(Add), &[inner @ Value::Temp(_), Const(added)]))) => {
                (inner, offset.wrapping_add(added))
            }
            _ => (base, offset),
        }
    }

    pub fn load(&mut self, opcode: Opcode, base: Value, offset: u32) -> Value {
        let (base, offset) = self.address(base, offset);
        self.compute(Kind::Load(opcode, offset), vec![base])
    }

    pub fn store(&mut self, opcode: Opcode, base: Value, offset: u32, value: Value) {
        let (base, offset) = self.address(base, offset);
        self.act(Kind::Store(opcode, offset), vec![base, value]);
    }
}
