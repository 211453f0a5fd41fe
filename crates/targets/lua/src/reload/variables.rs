//! Finding the variables that a function's new code uses, without running its file again.

use std::collections::{HashMap, HashSet};

use hsx_lua_vm::{Cell, Definition, Frame, Function, Halt, Proto, Value};

use super::matching::Written;
use crate::code::lexer::{Token, tokens};
use crate::text_of;

/// A clause that says why a function cannot have its new code.
pub type Refusal = String;

const NO_MEMORY: &str = "Lua has no memory for it";

pub struct Variables<'a, 'h> {
    pub halt: &'h Halt<'h>,
    pub new: &'a [Written],
    pub protos: &'a [Proto<'h>],
    /// The chunk's own variables that closures have, by name. Each time that it has run has made its own.
    pub kept: HashMap<Vec<u8>, Vec<(Cell<'h>, Function<'h>)>>,
    /// The calls of its main function that are under way.
    pub running: Vec<Frame<'h>>,
    /// One closure of each function that has any, by its index in `new`.
    pub samples: HashMap<usize, Function<'h>>,
    pub old_text: Option<&'a [u8]>,
    pub has_run_once: bool,
    /// The functions that have been made for local names.
    pub added: Vec<usize>,
}

fn cells(function: Function<'_>) -> impl Iterator<Item = (&[u8], Cell<'_>)> {
    let names = function.proto().into_iter().flat_map(|proto| proto.upvalue_names());
    names.enumerate().filter_map(move |(index, name)| Some((name, function.cell(index)?)))
}

impl<'h> Variables<'_, 'h> {
    /// A closure of a new function, with the variables of the `old` one that it is to replace.
    pub fn closure(
        &mut self,
        index: usize,
        old: Option<Function<'h>>,
    ) -> Result<Function<'h>, Refusal> {
        let made = self.halt.instantiate(self.protos[index]).map_err(|_| NO_MEMORY)?;
        self.fill(made, index, old).map(|()| made)
    }

    fn fill(
        &mut self,
        made: Function<'h>,
        index: usize,
        old: Option<Function<'h>>,
    ) -> Result<(), Refusal> {
        for (slot, (name, is_chunks)) in self.new[index].is_chunks.iter().enumerate() {
            let cell = match old.into_iter().flat_map(cells).find(|(known, _)| known == name) {
                Some((_, cell)) => cell,
                None if *is_chunks => self.of_the_chunk(name, old)?,
                None => {
                    return Err(format!(
                        "it now uses {}, which its closures have not kept of the function that made them",
                        text_of(name)
                    ));
                }
            };
            self.halt.bind(made, slot, cell);
        }
        Ok(())
    }

    /// `user` tells which, if the chunk has run several times.
    pub fn of_the_chunk(
        &mut self,
        name: &[u8],
        user: Option<Function<'h>>,
    ) -> Result<Cell<'h>, Refusal> {
        let ambiguous = || {
            format!(
                "it now uses {}, and the file has run several times, each with its own",
                text_of(name)
            )
        };
        if let Some(kept) = self.kept.get(name) {
            let own: HashSet<_> = user.into_iter().flat_map(cells).map(|(_, cell)| cell).collect();
            let is_kin = |(_, holder): &&(Cell, Function<'h>)| {
                cells(*holder).any(|(_, cell)| own.contains(&cell))
            };
            let is_same = |(cell, _): &(Cell, _)| {
                *cell == kept[0].0
                    || name == b"_ENV" && cell.value().identity() == kept[0].0.value().identity()
            };
            let found =
                kept.iter().all(is_same).then(|| &kept[0]).or_else(|| kept.iter().find(is_kin));
            return found.map(|(cell, _)| *cell).ok_or_else(ambiguous);
        } else if !self.has_run_once && name != b"_ENV" {
            return Err(ambiguous());
        }
        let in_frame = self.running.iter().find_map(|frame| {
            let visible = frame.proto()?.locals().filter(|local| local.scope.contains(&frame.pc));
            let register = visible.enumerate().filter(|(_, local)| local.name == name).last()?.0;
            Some(
                self.halt.capture(frame, register).ok_or_else(|| {
                    format!("it now uses {}, which is local to a block", text_of(name))
                }),
            )
        });
        in_frame.unwrap_or_else(|| self.define(name))
    }

    /// For one that nothing has kept, or that is new.
    fn define(&mut self, name: &[u8]) -> Result<Cell<'h>, Refusal> {
        let (halt, main) = (self.halt, self.protos[0]);
        let mut declarations = main.locals().filter(|local| local.name == name);
        let definition = declarations
            .next()
            .filter(|_| declarations.next().is_none())
            .and_then(|local| main.definition(&local));
        let is_new = self.old_text.is_some_and(|text| {
            !tokens(text)
                .any(|token| matches!(token, Token::Name(known) if known.as_bytes() == name))
        });
        let (value, function) = match definition {
            _ if name == b"_ENV" => (Some(halt.globals()), None),
            Some(Definition::Function(proto)) => (
                halt.instantiate(proto).ok().map(Value::Function),
                self.protos.iter().position(|known| *known == proto),
            ),
            Some(Definition::Constant(value)) if is_new => (Some(value), None),
            Some(Definition::EmptyTable) if is_new => (
                halt.compile("return {}")
                    .and_then(|maker| halt.call(maker, &[]))
                    .ok()
                    .map(|made| made[0]),
                None,
            ),
            _ => (self.module_called(name), None),
        };
        let value = value.ok_or_else(|| {
            format!("it now uses {}, which only running the file again would set", text_of(name))
        })?;
        // The main function has one upvalue, so a closure of it makes a cell.
        let holder = halt.instantiate(main).map_err(|_| NO_MEMORY)?;
        halt.set_upvalue(holder, 0, value);
        let cell = holder.cell(0).ok_or(NO_MEMORY)?;
        // First, as a function may call itself.
        self.kept.insert(name.to_vec(), vec![(cell, holder)]);
        if let (Some(index), Value::Function(made)) = (function, value) {
            self.fill(made, index, None).inspect_err(|_| _ = self.kept.remove(name))?;
            self.added.push(index);
        }
        Ok(cell)
    }

    /// The loaded module that holds a function which the file defines as a field of that name.
    fn module_called(&self, name: &[u8]) -> Option<Value<'h>> {
        let holds_one = |module: &Value<'h>| {
            self.samples.iter().any(|(&index, &closure)| {
                let path =
                    self.new[index].name.as_deref().and_then(|path| path.split_once(['.', ':']));
                let held = path
                    .filter(|(table, _)| table.as_bytes() == name)
                    .zip(module.as_table())
                    .map(|((_, field), module)| module.field(field));
                held.is_some_and(|held| held.identity() == Value::Function(closure).identity())
            })
        };
        self.halt.modules()?.entries().map(|(_, module)| module).find(holds_one)
    }

    /// Stores a function that is new under its name, such as `M.tag` or a global's.
    pub fn install(&mut self, index: usize, name: &str) -> Result<(), Refusal> {
        let (mut path, unreachable) = (Vec::from_iter(name.split(['.', ':'])), || {
            "only running the file again would define it".to_owned()
        });
        let (field, first) = (path.pop().unwrap_or_default(), path.first().copied());
        let local = first
            .filter(|first| self.protos[0].locals().any(|local| local.name == first.as_bytes()));
        let root = self
            .of_the_chunk(local.unwrap_or("_ENV").as_bytes(), None)
            .map_err(|_| unreachable())?
            .value();
        let table = path
            .iter()
            .skip(local.iter().len())
            .try_fold(root.as_table(), |table, field| Some(table?.field(field).as_table()));
        let table = table.flatten().ok_or_else(unreachable)?;
        if table.field(field).is_true() {
            return Err(format!("{name} has another value already"));
        }
        let made = self.closure(index, None)?;
        let key = self
            .halt
            .compile(&format!("return '{field}'"))
            .and_then(|maker| self.halt.call(maker, &[]))
            .map_err(|_| NO_MEMORY)?;
        self.halt.set_raw(table, key[0], Value::Function(made)).map_err(|_| NO_MEMORY.into())
    }
}
