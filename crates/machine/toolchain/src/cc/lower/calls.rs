//! Calls, of which some are single instructions.

use hsx_image::isa::Opcode;
use wasmparser::{FuncType, Operator};

use super::{Lowered, Lowering, Words, malformed};
use crate::cc::ir::Value::{self, Const};
use crate::cc::ir::{Callee, Kind};

impl Lowering<'_> {
    pub(super) fn call(&mut self, operator: Operator) -> Lowered {
        let module = self.around.module;
        let (target, signature) = match operator {
            Operator::Call { function_index } => {
                let function = module
                    .functions
                    .get(function_index as usize)
                    .ok_or_else(|| malformed("no function"))?;
                (Value::Function(function_index as usize), function.signature)
            }
            Operator::CallIndirect { type_index, .. } => (self.pop_word()?, type_index),
            _ => unreachable!("it is a call"),
        };
        let signature =
            module.signatures.get(signature as usize).ok_or_else(|| malformed("no signature"))?;
        let first = self
            .stack
            .len()
            .checked_sub(signature.params().len())
            .ok_or_else(|| malformed("no arguments"))?;
        let mut arguments = self.stack.split_off(first).concat();
        let callee = match target {
            Value::Function(id) => match module.functions[id].name.strip_prefix("__hsx_builtin_") {
                Some(name) => return self.builtin(name, arguments, signature),
                None => self.around.require(id).map(|()| Callee::Function(id))?,
            },
            _ => {
                arguments.push(target);
                Callee::Indirect
            }
        };
        self.invoke(callee, arguments, signature);
        Ok(())
    }

    /// A structure that was passed is found by its parameter, which therefore lasts until here.
    pub(super) fn give_back(&mut self, results: Words) {
        let lasting = self
            .noted
            .iter()
            .filter(|(_, lasts)| **lasts)
            .filter_map(|(&index, _)| self.locals.get(index as usize));
        let parameters = Vec::from_iter(
            lasting
                .filter(|it| it.is_parameter && it.assignments == 0)
                .map(|it| Value::Temp(it.temps[0])),
        );
        if !parameters.is_empty() {
            self.code.act(Kind::Keep, parameters);
        }
        self.leave(Kind::Return, results)
    }

    fn invoke(&mut self, callee: Callee, arguments: Words, signature: &FuncType) {
        let results = self.temps_for(signature.results());
        self.stack.extend(
            (!results.is_empty()).then(|| results.iter().copied().map(Value::Temp).collect()),
        );
        self.code.push(Kind::Call(callee), results, arguments);
    }

    /// One of the library's, for what the machine cannot do.
    pub(super) fn call_helper(&mut self, name: &str, arguments: Words) -> Lowered {
        let (module, name) = (self.around.module, format!("__hsx_{name}"));
        let &id =
            self.around.named.get(&*name).ok_or_else(|| format!("the library has no {name}"))?;
        self.invoke(
            Callee::Function(id),
            arguments,
            &module.signatures[module.functions[id].signature as usize],
        );
        Ok(())
    }

    /// Those that `hsx_builtins.h` declares.
    fn builtin(&mut self, name: &str, mut arguments: Words, signature: &FuncType) -> Lowered {
        let opcode = Opcode::from_mnemonic(name.split('_').next().unwrap_or_default());
        let callee = match (opcode, &arguments[..]) {
            (Some(Opcode::Svc), &[Const(number @ ..0x1000), ref rest @ ..]) if rest.len() <= 5 => {
                Callee::Service { number: number as u16, first: u8::from(name != "svc_r0") }
            }
            (Some(Opcode::Brk), &[Const(code @ ..0x100)]) => Callee::Break(code as u8),
            (Some(Opcode::Svc | Opcode::Brk), _) => {
                return Err("its first argument has to be a small constant".into());
            }
            (Some(opcode @ Opcode::F2i), [_]) | (Some(opcode @ Opcode::Div), [_, _]) => {
                let whole = self.code.compute(Kind::Machine(opcode), arguments);
                self.push_word(whole);
                return Ok(());
            }
            (Some(opcode @ Opcode::I2f), [_])
            | (
                Some(opcode @ (Opcode::Fadd | Opcode::Fsub | Opcode::Fmul | Opcode::Fdiv)),
                [_, _],
            ) => {
                // These leave the upper half of their register as it was.
                let result = self.code.compute(Kind::Machine(opcode), arguments);
                let half = self.code.binary(Opcode::And, result, Const(0xFFFF));
                self.push_word(half);
                return Ok(());
            }
            _ => return Err(format!("there is no builtin '{name}' with these arguments")),
        };
        arguments.remove(0);
        self.invoke(callee, arguments, signature);
        Ok(())
    }
}
