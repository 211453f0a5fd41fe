//! Getting values into registers and out again, through the three that no temporary has.

use hsx_image::isa::Opcode::{self, *};
use hsx_image::isa::{FIELD_MASK, Form, Instruction, Reg, SIGNED_FIELD};

use super::{Code, Emitter, Target};
use crate::cc::allocate::{Place, Registers, bit};
use crate::cc::ir::{Step, Value};

pub const SCRATCH: [Reg; 3] = [Reg::R12, Reg::R13, Reg::R14];

#[derive(Default)]
pub struct Scratch {
    /// No instruction takes a constant, so one that is still there saves one or two.
    constants: [Option<u32>; 3],
    used_at: [u64; 3],
    is_busy: [bool; 3],
    clock: u64,
}

fn fits(number: i32) -> bool {
    SIGNED_FIELD.contains(&number.into())
}

impl Scratch {
    pub fn release_all(&mut self) {
        self.is_busy = [false; 3];
    }

    pub fn forget(&mut self, written: Registers) {
        (0..3)
            .filter(|&index| written & bit(SCRATCH[index]) != 0)
            .for_each(|index| self.constants[index] = None);
    }

    fn claim(&mut self, index: usize) -> Reg {
        self.clock += 1;
        (self.is_busy[index], self.used_at[index]) = (true, self.clock);
        SCRATCH[index]
    }

    pub fn take(&mut self) -> Reg {
        let worth = |&index: &usize| {
            (self.constants[index].map(|it| !fits(it as i32)), self.used_at[index])
        };
        let free = (0..3).filter(|&index| !self.is_busy[index]).min_by_key(worth);
        self.claim(free.expect("no step needs more than three at a time"))
    }

    /// For the result of an instruction that is the last to read `spent`.
    pub fn take_in_place_of(&mut self, spent: Option<Reg>) -> Reg {
        (0..3)
            .filter(|&index| Some(SCRATCH[index]) == spent)
            .for_each(|index| self.is_busy[index] = false);
        self.take()
    }

    fn holder(&self, is_wanted: impl Fn(u32) -> bool) -> Option<(usize, u32)> {
        (0..3).find_map(|index| Some((index, self.constants[index].filter(|&it| is_wanted(it))?)))
    }
}

impl Emitter<'_> {
    pub(super) fn put_field(&mut self, opcode: Opcode, rd: Reg, field: i32) {
        self.add(Code::Plain(Instruction {
            rd,
            field: (field as u32 & FIELD_MASK) as u16,
            ..Instruction::new(opcode)
        }));
    }

    pub(super) fn put_constant(&mut self, to: Reg, bits: u32) {
        match self.scratch.holder(|held| held == bits) {
            _ if fits(bits as i32) => self.put_field(Ldi, to, bits as i32),
            Some((index, _)) => self.put(Mov, to, SCRATCH[index], Reg::R0),
            None => self.add(Code::Plain(Instruction {
                rd: to,
                literal: bits,
                ..Instruction::new(Ldi32)
            })),
        }
        (0..3)
            .filter(|&index| SCRATCH[index] == to)
            .for_each(|index| self.scratch.constants[index] = Some(bits));
    }

    /// A load into `register`, or a store of it.
    pub(super) fn access(&mut self, opcode: Opcode, register: Reg, rs1: Reg, offset: i32) {
        let (rd, rs2) =
            if opcode.form() == Form::Load { (register, Reg::R0) } else { (Reg::R0, register) };
        let field = (offset as u32 & FIELD_MASK) as u16;
        self.add(Code::Plain(Instruction { opcode, rd, rs1, rs2, field, literal: 0 }));
    }

    /// Into a scratch register. The operands' are free again.
    pub(super) fn compute(&mut self, opcode: Opcode, a: Reg, b: Reg) -> Reg {
        self.scratch.release_all();
        let to = self.scratch.take();
        self.put(opcode, to, a, b);
        to
    }

    fn in_frame(&self, offset: i32) -> (Reg, i32) {
        match self.frame.alignment {
            Some(_) => (Reg::R11, offset),
            None => (Reg::FRAME, offset.wrapping_sub(self.frame.upper_bytes as i32)),
        }
    }

    /// It uses no other register.
    pub(super) fn read_into(&mut self, to: Reg, value: Value) {
        match value {
            Value::Temp(temp) => self.fetch(to, self.places[temp as usize]),
            Value::Const(bits) => self.put_constant(to, bits),
            Value::Function(id) => self.add(Code::Address(to, Target::Function(id))),
            Value::Frame(offset) => {
                let (base, offset) = self.in_frame(offset);
                self.put_constant(to, offset as u32);
                self.put(Add, to, base, to);
            }
        }
    }

    pub(super) fn fetch(&mut self, to: Reg, from: Place) {
        match from {
            Place::Register(from) if from == to => {}
            Place::Register(from) => self.put(Mov, to, from, Reg::R0),
            Place::Slot(slot) => self.access(Ld, to, Reg::FRAME, self.frame.slot_offset(slot)),
        }
    }

    pub(super) fn place_of(&self, value: Value) -> Option<Place> {
        value.temp().map(|temp| self.places[temp as usize])
    }

    pub(super) fn read(&mut self, value: Value) -> Reg {
        match (self.place_of(value), self.scratch.holder(|held| value == Value::Const(held))) {
            (Some(Place::Register(register)), _) => register,
            (_, Some((index, _))) => self.scratch.claim(index),
            _ => {
                let register = self.scratch.take();
                self.read_into(register, value);
                register
            }
        }
    }

    pub(super) fn keep(&mut self, to: Place, from: Reg) {
        match to {
            Place::Register(to) => self.fetch(to, Place::Register(from)),
            Place::Slot(slot) => self.access(St, from, Reg::FRAME, self.frame.slot_offset(slot)),
        }
    }

    pub(super) fn copy(&mut self, to: Place, from: Value) {
        match to {
            _ if self.place_of(from) == Some(to) => {}
            Place::Register(to) => self.read_into(to, from),
            Place::Slot(_) => {
                let from = self.read(from);
                self.keep(to, from);
            }
        }
    }

    /// `last` adds the one instruction that gives a step's result.
    pub(super) fn write(&mut self, step: &Step, last: impl FnOnce(&mut Self, Reg)) {
        let place = self.places[step.results[0] as usize];
        self.scratch.release_all();
        let register =
            if let Place::Register(register) = place { register } else { self.scratch.take() };
        last(self, register);
        self.keep(place, register);
    }

    /// A register, and an offset that an instruction can hold. Only an address's low 16 bits count.
    pub(super) fn address(&mut self, base: Value, offset: u32) -> (Reg, i32) {
        let short = |number: u32| i32::from(number as i16);
        let (register, offset) = match base {
            Value::Frame(own) => self.in_frame(own),
            Value::Const(address) => {
                match self.scratch.holder(|held| fits(short(address.wrapping_sub(held)))) {
                    Some((index, held)) => {
                        (self.scratch.claim(index), short(address.wrapping_sub(held)))
                    }
                    None => (self.read(base), 0),
                }
            }
            _ => (self.read(base), short(offset)),
        };
        if fits(offset) {
            return (register, offset);
        }
        let (near, rest) = self.address(Value::Const(offset as u16 as u32), 0);
        (self.compute(Add, register, near), rest)
    }
}
