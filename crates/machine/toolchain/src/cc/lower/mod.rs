//! From a function's WebAssembly to steps: the operand stack, locals and the frame.

mod calls;
mod control;
mod memory;
mod numbers;

use std::collections::{BTreeMap, HashMap};

use hsx_image::isa::Opcode;
use wasmparser::{BlockType, FunctionBody, Operator, ValType};

use super::builder::Builder;
use super::ir::Value::{Const, Frame};
use super::ir::{Body, FunctionId, Kind, Refusal, Temp, Value};
use super::module::{Module, Reference, words_in};

/// What the functions of one program share.
pub struct Surroundings<'a> {
    pub module: &'a Module<'a>,
    /// The functions that others can name.
    pub named: HashMap<&'a str, FunctionId>,
    /// The addresses of the assembly's data.
    pub foreign_data: &'a HashMap<String, u32>,
    /// Says why a function that is only declared cannot be had, if it cannot.
    pub check_import: &'a dyn Fn(&str) -> Result<(), String>,
}

impl Surroundings<'_> {
    pub fn value_of(&self, reference: Reference) -> Result<Value, String> {
        match reference {
            Reference::Function(id) => self.require(id).map(|()| Value::Function(id)),
            Reference::Undefined { name, addend, is_weak } => match self.foreign_data.get(name) {
                Some(address) => Ok(Const(address.wrapping_add(addend))),
                None if is_weak => Ok(Const(addend)),
                None => Err(format!("the variable '{name}' is not defined in any of the sources")),
            },
        }
    }

    fn require(&self, id: FunctionId) -> Result<(), String> {
        let function = self.module.functions.get(id).ok_or("there is no such function")?;
        if function.body.is_some() { Ok(()) } else { (self.check_import)(function.name) }
    }
}

/// A value of WebAssembly's: one word, or a low and a high one.
type Words = Vec<Value>;

struct Local {
    temps: Vec<Temp>,
    is_parameter: bool,
    /// Beside the one that a parameter comes with.
    assignments: u32,
    /// What it is wherever it is read.
    always: Option<Words>,
}

struct Lowering<'a> {
    around: &'a Surroundings<'a>,
    code: Builder,
    locals: Vec<Local>,
    noted: &'a BTreeMap<u32, bool>,
    stack: Vec<Words>,
    blocks: Vec<control::Block>,
    /// While nothing can run: the blocks that have been opened since.
    dead_depth: Option<usize>,
    /// The offsets of the operator in hand.
    span: std::ops::Range<u32>,
    has_read_stack_pointer: bool,
}

type Lowered<T = ()> = Result<T, String>;

fn malformed(why: impl std::fmt::Display) -> String {
    format!("clang has made code that hsx cannot read: {why}")
}

/// `noted` are the locals that debug information refers to, and whether each is to last.
pub fn lower(
    around: &Surroundings,
    id: FunctionId,
    body: &FunctionBody,
    noted: &BTreeMap<u32, bool>,
) -> Result<Body, Refusal> {
    let origin = (body.range().start - around.module.code_start) as u32;
    let (locals, stack, blocks) = Default::default();
    let mut lowering = Lowering {
        around,
        code: Builder::new(origin),
        locals,
        noted,
        stack,
        blocks,
        dead_depth: None,
        span: 0..0,
        has_read_stack_pointer: false,
    };
    match lowering.function(id, body) {
        Ok(()) => Ok(lowering.code.body),
        Err(why) => Err((lowering.code.origin, why)),
    }
}

impl Lowering<'_> {
    fn temps_for(&mut self, types: &[ValType]) -> Vec<Temp> {
        (0..types.iter().copied().map(words_in).sum()).map(|_| self.code.temp()).collect()
    }

    fn function(&mut self, id: FunctionId, body: &FunctionBody) -> Lowered {
        let module = self.around.module;
        let signature = &module.signatures[module.functions[id].signature as usize];
        let mut types = signature.params().to_vec();
        for group in body.get_locals_reader().map_err(malformed)? {
            let (count, ty) = group.map_err(malformed)?;
            types.extend((0..count).map(|_| ty));
        }
        for (index, ty) in types.into_iter().enumerate() {
            let (temps, is_parameter) = (self.temps_for(&[ty]), index < signature.params().len());
            self.locals.push(Local { temps, is_parameter, assignments: 0, always: None });
        }
        let mut operators = Vec::new();
        let mut reader = body.get_operators_reader().map_err(malformed)?;
        while !reader.eof() {
            let start = reader.original_position();
            let operator = reader.read().map_err(malformed)?;
            if let Operator::LocalSet { local_index } | Operator::LocalTee { local_index } =
                operator
            {
                self.local(local_index)?.assignments += 1;
            }
            let [start, end] =
                [start, reader.original_position()].map(|at| (at - module.code_start) as u32);
            operators.push((start..end, operator));
        }

        let parameters = &self.locals[..signature.params().len()];
        let incoming = parameters.iter().flat_map(|parameter| parameter.temps.clone()).collect();
        self.code.push(Kind::Entry, incoming, Vec::new());
        (0..signature.params().len() as u32).for_each(|index| self.note(index, None));
        let results = self.temps_for(signature.results());
        self.open(false, results);
        for (span, operator) in operators {
            (self.code.origin, self.span) = (span.start, span);
            self.operator(operator)?;
        }
        Ok(())
    }

    fn local(&mut self, index: u32) -> Lowered<&mut Local> {
        self.locals.get_mut(index as usize).ok_or_else(|| malformed("there is no such local"))
    }

    fn pop(&mut self) -> Lowered<Words> {
        self.stack.pop().ok_or_else(|| malformed("the stack is empty"))
    }

    fn pop_word(&mut self) -> Lowered<Value> {
        self.pop().map(|words| words[0])
    }

    fn push_word(&mut self, word: Value) {
        self.stack.push(vec![word]);
    }

    /// What the operator in hand refers to, in place of the number that it holds.
    fn reference(&self) -> Lowered<Option<Value>> {
        let found = self.around.module.in_code.range(self.span.clone()).next();
        found.map(|(_, &reference)| self.around.value_of(reference)).transpose()
    }

    fn operator(&mut self, operator: Operator) -> Lowered {
        use Operator::*;
        match (&operator, &mut self.dead_depth) {
            (_, None) | (End, Some(0)) => {}
            (Block { .. } | Loop { .. } | End, Some(depth)) => {
                *depth = if matches!(operator, End) { *depth - 1 } else { *depth + 1 };
                return Ok(());
            }
            _ => return Ok(()),
        }
        match operator {
            Nop => {}
            Unreachable => self.leave(Kind::Trap, Vec::new()),
            Block { blockty } | Loop { blockty } => {
                let results = if let BlockType::Type(ty) = blockty {
                    self.temps_for(&[ty])
                } else {
                    Vec::new()
                };
                self.open(matches!(operator, Loop { .. }), results);
            }
            End => self.close()?,
            Br { relative_depth } => {
                let label = self.aim_at(relative_depth)?;
                self.leave(Kind::Jump(label), Vec::new());
            }
            BrIf { relative_depth } => {
                let (chooser, label) = (self.pop_word()?, self.aim_at(relative_depth)?);
                self.code.branch(chooser, label);
            }
            BrTable { targets } => self.switch(&targets)?,
            Return => {
                let results =
                    if self.blocks[0].results.is_empty() { Vec::new() } else { self.pop()? };
                self.give_back(results);
            }
            Drop => _ = self.pop()?,
            Select | TypedSelect { .. } => {
                let (chooser, otherwise, then) = (self.pop_word()?, self.pop()?, self.pop()?);
                let chosen =
                    then.into_iter().zip(otherwise).map(|(a, b)| self.code.select(chooser, a, b));
                let chosen = chosen.collect();
                self.stack.push(chosen);
            }
            LocalGet { local_index } => self.get(local_index)?,
            LocalSet { local_index } => self.set(local_index)?,
            LocalTee { local_index } => {
                self.set(local_index).and_then(|()| self.get(local_index))?
            }
            GlobalGet { global_index: 0 }
                if !std::mem::replace(&mut self.has_read_stack_pointer, true) =>
            {
                self.push_word(Frame(0))
            }
            // The frame is part of the machine's own, which comes and goes with the call.
            GlobalSet { global_index: 0 } if matches!(self.pop_word()?, Frame(_)) => {}
            GlobalGet { .. } | GlobalSet { .. } => {
                return Err("a frame's size has to be known, and its alignment at most 256".into());
            }
            Call { .. } | CallIndirect { .. } => self.call(operator)?,
            _ => {
                if !self.access(&operator)? {
                    self.calculate(operator)?
                }
            }
        }
        Ok(())
    }

    /// The first arithmetic on the stack pointer makes the frame, and may go on to align it.
    fn note_frame(&mut self, opcode: Opcode, from: Value, to: Value) -> Lowered {
        let body = &mut self.code.body;
        let is_bottom = from == Frame(-(body.frame_bytes as i32));
        match (opcode, to) {
            (Opcode::Sub, Frame(offset)) if is_bottom && body.frame_bytes == 0 => {
                body.frame_bytes = offset.unsigned_abs()
            }
            (Opcode::And, Frame(offset)) if is_bottom => body.frame_bytes = offset.unsigned_abs(),
            (Opcode::And, _)
                if is_bottom
                    && self
                        .code
                        .body
                        .steps
                        .last()
                        .is_some_and(|it| matches!(it.operands[..], [_, Const(0x8000_0000..)])) =>
            {
                return Err("a variable on the stack can be aligned to at most 256 bytes".into());
            }
            _ => {}
        }
        Ok(())
    }

    fn get(&mut self, index: u32) -> Lowered {
        let Local { temps, always, .. } = self.local(index)?;
        let (always, temps) = (always.clone(), temps.clone());
        let current = || temps.iter().map(|&temp| self.code.original(Value::Temp(temp))).collect();
        let words = always.unwrap_or_else(current);
        self.stack.push(words);
        Ok(())
    }

    /// Gives what waits on the stack, and is among these, temporaries of its own.
    fn settle_stack(&mut self, is_unsafe: impl Fn(Temp) -> bool) {
        for word in
            self.stack.iter_mut().flatten().filter(|word| word.temp().is_some_and(&is_unsafe))
        {
            *word = self.code.compute(Kind::Move, vec![*word]);
        }
    }

    fn set(&mut self, index: u32) -> Lowered {
        let temps = self.local(index)?.temps.clone();
        // The value itself is among them, as its high word may be the local's low one.
        self.settle_stack(|temp| temps.contains(&temp));
        let words = self.pop()?;
        for (&temp, &word) in temps.iter().zip(&words) {
            self.code.push(Kind::Move, vec![temp], vec![word]);
        }
        self.note(index, Some(&words));
        let local = self.local(index)?;
        let has_one_value = local.assignments == 1 && !local.is_parameter;
        if has_one_value && words.iter().all(|word| word.temp().is_none()) {
            local.always = Some(words);
        }
        Ok(())
    }

    fn note(&mut self, index: u32, words: Option<&Words>) {
        for (half, &temp) in self.locals[index as usize]
            .temps
            .iter()
            .enumerate()
            .filter(|_| self.noted.contains_key(&index))
        {
            let holders = [Value::Temp(temp)]
                .into_iter()
                .chain(words.and_then(|words| words.get(half).copied()));
            self.code.act(Kind::Note((index, half as u8)), holders.collect());
        }
    }
}
