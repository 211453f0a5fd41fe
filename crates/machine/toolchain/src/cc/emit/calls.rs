//! The calling convention: entering, leaving and calling.

use hsx_image::isa::Opcode::*;
use hsx_image::isa::Reg::{self, *};

use super::{Code, Emitter, Target};
use crate::cc::allocate::{ARGUMENTS, Place, RESULTS, argument_registers, bit, clobbered_by};
use crate::cc::ir::{Callee, Step, Temp, Value};
use crate::cc::stubs::{RUNGS, Stub};

/// A larger frame is made and left by shared code.
const MAX_INLINE_WORDS: u32 = 2;
const SAVED_BASE_OFFSET: i32 = -4;

impl Emitter<'_> {
    /// As if all at once.
    fn shuffle(&mut self, mut moves: Vec<(Reg, Reg)>) {
        moves.retain(|(to, from)| to != from);
        while let Some(&(blocked, _)) = moves.first() {
            match moves.iter().position(|(to, _)| moves.iter().all(|(_, from)| from != to)) {
                Some(index) => {
                    let (to, from) = moves.remove(index);
                    self.put(Mov, to, from, R0);
                }
                None => {
                    self.put(Mov, R12, blocked, R0);
                    moves
                        .iter_mut()
                        .filter(|(_, from)| *from == blocked)
                        .for_each(|(_, from)| *from = R12);
                }
            }
        }
    }

    fn pass(&mut self, values: &[Value], registers: &[Reg]) {
        let (mut moves, mut others) = (Vec::new(), Vec::new());
        for (&to, &value) in registers.iter().zip(values) {
            match self.place_of(value) {
                Some(Place::Register(from)) => moves.push((to, from)),
                _ => others.push((to, value)),
            }
        }
        self.shuffle(moves);
        others.into_iter().for_each(|(to, value)| self.read_into(to, value));
    }

    fn receive(&mut self, temps: &[Temp], registers: &[Reg]) {
        let mut moves = Vec::new();
        for (&temp, &from) in temps.iter().zip(registers) {
            match self.places[temp as usize] {
                Place::Register(to) => moves.push((to, from)),
                slot => self.keep(slot, from),
            }
        }
        self.shuffle(moves);
    }

    fn rung(&self) -> u32 {
        (self.frame.bytes / 4).wrapping_neg() % RUNGS
    }

    fn find_aligned_frame(&mut self) {
        let Some(alignment) = self.frame.alignment else { return };
        self.put_constant(R11, self.frame.upper_bytes.wrapping_neg());
        self.put(Add, R11, Reg::FRAME, R11);
        self.put_constant(R12, alignment.wrapping_neg());
        self.put(And, R11, R11, R12);
    }

    pub(super) fn enter(&mut self, parameters: &[Temp]) {
        if self.frame.exists {
            self.put(Push, R0, Reg::FRAME, R0);
            self.put(Mov, Reg::FRAME, Reg::SP_COPY, R0);
            self.listing.clobbered &= !bit(Reg::FRAME);
        }
        match self.frame.bytes / 4 {
            words @ ..=MAX_INLINE_WORDS => (0..words).for_each(|_| self.put(Push, R0, R12, R0)),
            // Its return address is the first word.
            words => {
                self.put_constant(R13, self.frame.bytes);
                self.add(Code::Call(Target::Stub(Stub::Grow, (words - 1).wrapping_neg() % RUNGS)));
            }
        }
        if self.frame.alignment.is_some() {
            self.access(St, R11, Reg::FRAME, SAVED_BASE_OFFSET);
        }
        self.find_aligned_frame();
        self.receive(parameters, &ARGUMENTS);
        for (offset, &temp) in (8..).step_by(4).zip(parameters.iter().skip(ARGUMENTS.len())) {
            let place = self.places[temp as usize];
            let register = if let Place::Register(register) = place { register } else { R12 };
            self.access(Ld, register, Reg::FRAME, offset);
            self.keep(place, register);
        }
    }

    /// Its first instruction is still the source's, as the line may have no other.
    pub(super) fn leave(&mut self, results: &[Value]) {
        let length = self.listing.code.len();
        self.pass(results, &RESULTS);
        let start = self.listing.code.len().max(length + 1);
        if self.frame.alignment.is_some() {
            self.access(Ld, R11, Reg::FRAME, SAVED_BASE_OFFSET);
        }
        match self.frame.bytes / 4 {
            words @ ..=MAX_INLINE_WORDS => {
                (0..words).for_each(|_| self.put(Pop, R12, R0, R0));
                self.frame.exists.then(|| self.put(Pop, Reg::FRAME, R0, R0));
                self.put(Ret, R0, R0, R0);
            }
            _ => self.add(Code::Jump(Jmp, Target::Stub(Stub::Leave, self.rung()))),
        }
        self.listing.clobbered &= !bit(Reg::FRAME);
        self.listing.code[start..].iter_mut().for_each(|it| it.is_setup = true);
    }

    pub(super) fn call(&mut self, callee: Callee, step: &Step) {
        let (arguments, target) =
            step.operands.split_at(step.operands.len() - usize::from(callee == Callee::Indirect));
        let registers = argument_registers(callee);
        let stacked = arguments.get(registers.len()..).unwrap_or_default();
        for &argument in stacked.iter().rev() {
            let register = self.read(argument);
            self.put(Push, R0, register, R0);
            self.scratch.release_all();
        }
        target.iter().for_each(|&address| self.read_into(R14, address));
        self.pass(arguments, registers);
        match callee {
            Callee::Function(id) => self.add(Code::Call(Target::Function(id))),
            Callee::Indirect => self.put(Call, R0, R14, R0),
            Callee::Service { number, .. } => self.put_field(Svc, R0, number.into()),
            Callee::Break(code) => self.put_field(Brk, R0, code.into()),
        }
        let clobbered = clobbered_by(step, self.of_function);
        self.scratch.forget(clobbered);
        self.listing.clobbered |= clobbered;
        // A step out of the callee ends after these, where the frame is whole again.
        self.is_setup = true;
        stacked.iter().for_each(|_| self.put(Pop, R12, R0, R0));
        if clobbered & bit(R11) != 0 {
            self.find_aligned_frame();
        }
        self.is_setup = false;
        self.receive(&step.results, &RESULTS);
    }
}
