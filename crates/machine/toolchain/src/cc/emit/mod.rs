//! From steps with their places to the machine's instructions.

mod calls;
mod operands;

use hsx_image::isa::Opcode::{self, *};
use hsx_image::isa::{Instruction, Reg};

use super::allocate::{Allocation, Place, Registers, bit};
use super::frame::Frame;
use super::ir::{Body, FunctionId, Kind, Label, Relation, Step, Value};
use super::stubs::Stub;
use operands::Scratch;

const SIGN: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Label(Label),
    Function(FunctionId),
    /// So many instructions into it.
    Stub(Stub, u32),
    /// An index of the function's tables.
    Table(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Code {
    Plain(Instruction),
    Illegal,
    Label(Label),
    Address(Reg, Target),
    /// These two take more instructions if the target is far. Either may overwrite R14 for that.
    Jump(Opcode, Target),
    Call(Target),
}

#[derive(Clone, Copy, Debug)]
pub struct Emitted {
    pub code: Code,
    pub step: usize,
    /// It sets up or takes down the frame.
    pub is_setup: bool,
}

pub struct Listing {
    pub code: Vec<Emitted>,
    pub tables: Vec<Vec<Label>>,
    pub clobbered: Registers,
}

struct Emitter<'a> {
    places: &'a [Place],
    frame: Frame,
    of_function: &'a dyn Fn(FunctionId) -> Registers,
    listing: Listing,
    scratch: Scratch,
    step: usize,
    is_setup: bool,
}

pub fn emit(
    body: &Body,
    allocation: &Allocation,
    frame: Frame,
    of_function: &dyn Fn(FunctionId) -> Registers,
) -> Listing {
    let listing = Listing { code: Vec::new(), tables: Vec::new(), clobbered: 0 };
    let (places, scratch) = (&allocation.places, Scratch::default());
    let mut emitter =
        Emitter { places, frame, of_function, listing, scratch, step: 0, is_setup: false };
    for (index, step) in body.steps.iter().enumerate() {
        (emitter.step, emitter.is_setup) = (index, step.kind == Kind::Entry);
        emitter.scratch.release_all();
        emitter.step(step);
    }
    if frame.alignment.is_some() {
        emitter.listing.clobbered &= !bit(Reg::R11);
    }
    emitter.listing
}

impl Emitter<'_> {
    fn add(&mut self, code: Code) {
        let written = match code {
            Code::Plain(instruction) => instruction.destination().map_or(0, bit),
            Code::Address(register, _) => bit(register),
            Code::Jump(..) => bit(Reg::R14),
            Code::Label(_) | Code::Call(_) => operands::SCRATCH.map(bit).iter().sum(),
            Code::Illegal => 0,
        };
        self.scratch.forget(written);
        self.listing.clobbered |= written;
        self.listing.code.push(Emitted { code, step: self.step, is_setup: self.is_setup });
    }

    fn put(&mut self, opcode: Opcode, rd: Reg, rs1: Reg, rs2: Reg) {
        self.add(Code::Plain(Instruction { rd, rs1, rs2, ..Instruction::new(opcode) }));
    }

    fn step(&mut self, step: &Step) {
        let operands = &step.operands[..];
        match step.kind {
            Kind::Note(_) | Kind::Keep => {}
            Kind::Label(label) => self.add(Code::Label(label)),
            Kind::Jump(label) => self.add(Code::Jump(Jmp, Target::Label(label))),
            Kind::Trap => self.add(Code::Illegal),
            Kind::Entry => self.enter(&step.results),
            Kind::Return => self.leave(operands),
            Kind::Call(callee) => self.call(callee, step),
            Kind::Move => self.copy(self.places[step.results[0] as usize], operands[0]),
            Kind::Machine(opcode) => {
                let a = self.read(operands[0]);
                let b = operands.get(1).map_or(Reg::R0, |&b| self.read(b));
                self.write(step, |it, to| it.put(opcode, to, a, b));
            }
            Kind::Carrying(opcode) => {
                let (a, b) = self.carry_from_low_words(opcode, operands);
                self.write(step, |it, to| it.put(opcode, to, a, b));
            }
            Kind::Load(opcode, offset) => {
                let (base, offset) = self.address(operands[0], offset);
                self.write(step, |it, to| it.access(opcode, to, base, offset));
            }
            Kind::Store(opcode, offset) => {
                let ((base, offset), value) =
                    (self.address(operands[0], offset), self.read(operands[1]));
                self.access(opcode, value, base, offset);
            }
            Kind::Test(relation) => self.test(relation, step),
            Kind::Select(relation) => self.select(relation, step),
            Kind::Branch(relation, label) => {
                let holds_if_zero = self.set_zero_flag(relation, operands);
                self.add(Code::Jump(if holds_if_zero { Jz } else { Jnz }, Target::Label(label)));
            }
            Kind::Switch(ref labels) => {
                let (index, table) =
                    (self.read(operands[0]), Target::Table(self.listing.tables.len()));
                self.listing.tables.push(labels.clone());
                self.put(Add, Reg::R14, index, index);
                self.add(Code::Address(Reg::R13, table));
                self.put(Add, Reg::R14, Reg::R14, Reg::R13);
                self.access(Ldh, Reg::R14, Reg::R14, 0);
                self.add(Code::Jump(Jmp, Target::Stub(Stub::Jump, 0)));
            }
        }
    }

    /// Gives the high words. No load touches the flags.
    fn carry_from_low_words(&mut self, opcode: Opcode, operands: &[Value]) -> (Reg, Reg) {
        let (a, b) = (self.read(operands[0]), self.read(operands[1]));
        if opcode == Adc {
            let unused = self.scratch.take();
            self.put(Add, unused, a, b);
        } else {
            self.put(Cmp, Reg::R0, a, b);
        }
        self.scratch.release_all();
        (self.read(operands[2]), self.read(operands[3]))
    }

    /// The only flag that can be read beside Z is C. This sets it, and tells whether that means that the relation holds.
    fn set_carry(&mut self, relation: Relation, operands: &[Value]) -> bool {
        use Relation::*;
        let mut holds_if_set = matches!(relation, Equal | NotBelow | NotLess);
        match (relation, operands) {
            (Equal | NotEqual, &[a, b]) => {
                let mut difference = self.read(a);
                if b != Value::Const(0) {
                    let b = self.read(b);
                    difference = self.compute(Xor, difference, b);
                }
                let zero = self.read(Value::Const(0));
                self.put(Cmp, Reg::R0, zero, difference);
            }
            (Less | NotLess, &[a, Value::Const(0)]) => {
                let a = self.read(a);
                self.compute(Add, a, a);
                holds_if_set ^= true;
            }
            (Less | NotLess, &[a, b]) => {
                let (a, b) = self.biased(a, b);
                self.put(Cmp, Reg::R0, a, b);
            }
            (_, &[a, b]) => {
                let (a, b) = (self.read(a), self.read(b));
                self.put(Cmp, Reg::R0, a, b);
            }
            _ => {
                let (a, b) = self.carry_from_low_words(Sbc, operands);
                self.compute(Sbc, a, b);
            }
        }
        self.scratch.release_all();
        holds_if_set
    }

    /// With their signs flipped, signed numbers are in the order of unsigned ones.
    fn biased(&mut self, a: Value, b: Value) -> (Reg, Reg) {
        let sign = self.read(Value::Const(SIGN));
        let mut flip = |value| match value {
            Value::Const(bits) => self.read(Value::Const(bits ^ SIGN)),
            _ => {
                let plain = self.read(value);
                let flipped =
                    self.scratch.take_in_place_of(Some(plain).filter(|&plain| plain != sign));
                self.put(Xor, flipped, plain, sign);
                flipped
            }
        };
        (flip(a), flip(b))
    }

    /// All ones if C is clear, and else zero.
    fn mask_of_borrow(&mut self) -> Reg {
        let mask = self.scratch.take();
        self.put(Sbc, mask, mask, mask);
        mask
    }

    /// Tells whether Z then means that the relation holds.
    fn set_zero_flag(&mut self, relation: Relation, operands: &[Value]) -> bool {
        let (Relation::Equal | Relation::NotEqual, &[a, b]) = (relation, operands) else {
            let holds_if_set = self.set_carry(relation, operands);
            self.mask_of_borrow();
            return holds_if_set;
        };
        let a = self.read(a);
        let has_set_flags = |last: &Emitted| matches!(last.code, Code::Plain(Instruction { opcode: Add | Sub | And | Or | Xor | Lsl | Lsr | Asr, rd, .. }) if rd == a);
        if b != Value::Const(0) {
            let b = self.read(b);
            self.put(Cmp, Reg::R0, a, b);
        } else if !self.listing.code.last().is_some_and(has_set_flags) {
            self.compute(Or, a, a);
        }
        relation == Relation::Equal
    }

    fn test(&mut self, relation: Relation, step: &Step) {
        if self.set_carry(relation, &step.operands) {
            let zero = self.read(Value::Const(0));
            self.write(step, |it, to| it.put(Adc, to, zero, zero));
        } else {
            let mask = self.mask_of_borrow();
            self.write(step, |it, to| it.put(Mul, to, mask, mask));
        }
    }

    /// Without a jump, which may be a far one.
    fn select(&mut self, relation: Relation, step: &Step) {
        let (mut if_set, mut if_clear) = (step.operands[0], step.operands[1]);
        if !self.set_carry(relation, &step.operands[2..]) {
            std::mem::swap(&mut if_set, &mut if_clear);
        }
        let (mask, kept, other) = (self.mask_of_borrow(), self.read(if_set), self.read(if_clear));
        if if_set == Value::Const(0) {
            return self.write(step, |it, to| it.put(And, to, other, mask));
        }
        let difference = self.scratch.take_in_place_of(Some(other).filter(|&other| other != kept));
        self.put(Xor, difference, other, kept);
        self.put(And, difference, difference, mask);
        self.write(step, |it, to| it.put(Xor, to, kept, difference));
    }
}
