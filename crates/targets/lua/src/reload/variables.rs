//! Finding the variables that a function's new code uses, without running its file again.

use std::collections::{HashMap, HashSet};

use hsx_lua_vm::{Cell, Definition, Frame, Function, Halt, Proto, Table, Value};

use super::matching::{Fate, Revision};
use super::outline::{Declaration, Upvalue, declared};
use crate::code::lexer::{Token, tokens};
use crate::text_of;

/// A clause that says why a function cannot have its new code.
pub type Refusal = String;

const NO_MEMORY: &str = "Lua has no memory for it";
pub const NEEDS_A_RUN: &str = "only running the file again would define it";

/// A variable's cells, each with a closure that has it. Each run of the chunk has made its own.
type Cells<'h> = Vec<(Cell<'h>, Function<'h>)>;

pub struct Variables<'a, 'h> {
    halt: &'h Halt<'h>,
    revision: &'a Revision<'a, 'h>,
    old_code: Option<&'a [u8]>,
    /// The chunk's own variables that closures have.
    kept: HashMap<(&'h [u8], Declaration), Cells<'h>>,
    /// The calls of its main function that are under way.
    pub running: Vec<Frame<'h>>,
    /// One closure of each function that has any, by its index in the new text.
    samples: HashMap<usize, Function<'h>>,
    has_run_once: bool,
    /// The functions that have been made for local names.
    pub added: Vec<usize>,
}

fn cells(function: Function<'_>) -> impl Iterator<Item = (&[u8], Cell<'_>)> {
    let names = function.proto().into_iter().flat_map(|proto| proto.upvalue_names());
    names.enumerate().filter_map(move |(index, name)| Some((name, function.cell(index)?)))
}

impl<'a, 'h> Variables<'a, 'h> {
    pub fn new(
        halt: &'h Halt<'h>,
        revision: &'a Revision<'a, 'h>,
        old_code: Option<&'a [u8]>,
        fates: &HashMap<Proto<'h>, Fate>,
        closures: &[Function<'h>],
        frames: &[Frame<'h>],
    ) -> Self {
        let (mut kept, mut samples) = (HashMap::<_, Cells>::new(), HashMap::new());
        let (mut origins, mut seen, mut has_run_once) = (HashMap::new(), HashSet::new(), true);
        for (&closure, proto) in
            closures.iter().filter_map(|closure| Some((closure, closure.proto()?)))
        {
            let index = fates[&proto].index();
            samples.extend(index.map(|index| (index, closure)));
            let written = *origins.entry(proto).or_insert_with(|| {
                revision.origin(proto).or(index.map(|index| &revision.new[index]))
            });
            for (name, cell) in cells(closure).filter(|&(_, cell)| seen.insert((cell, proto))) {
                if let Some(&Upvalue { declaration: Some(declaration), is_lasting, .. }) =
                    written.and_then(|it| it.upvalue(name))
                {
                    let known = kept.entry((name, declaration)).or_default();
                    has_run_once &=
                        !is_lasting || known.first().is_none_or(|(first, _)| *first == cell);
                    known.push((cell, closure));
                }
            }
        }
        let is_main = |proto: Proto<'h>| fates.contains_key(&proto) && proto.span().first_line == 0;
        let running = Vec::from_iter(
            frames.iter().filter(|frame| frame.proto().is_some_and(is_main)).copied(),
        );
        has_run_once &= running.len() <= 1;
        Self { halt, revision, old_code, kept, running, samples, has_run_once, added: Vec::new() }
    }

    /// A closure of a new function, with the variables of the `old` one that it is to replace.
    pub fn closure(
        &mut self,
        index: usize,
        old: Option<Function<'h>>,
    ) -> Result<Function<'h>, Refusal> {
        let made = self.halt.instantiate(self.revision.new[index].proto).map_err(|_| NO_MEMORY)?;
        self.fill(made, index, old).map(|()| made)
    }

    fn fill(
        &mut self,
        made: Function<'h>,
        index: usize,
        old: Option<Function<'h>>,
    ) -> Result<(), Refusal> {
        let revision = self.revision;
        let origin = old.and_then(|old| revision.origin(old.proto()?));
        for (slot, upvalue) in revision.new[index].upvalues.iter().enumerate() {
            let is_same = origin
                .and_then(|it| it.upvalue(upvalue.name))
                .is_none_or(|earlier| earlier.is_still(upvalue));
            let own =
                old.into_iter().flat_map(cells).find(|(name, _)| *name == upvalue.name && is_same);
            let cell = match (own, upvalue.declaration) {
                (Some((_, cell)), _) => Ok(cell),
                (None, Some(declaration)) => self.of_the_chunk(upvalue.name, declaration, old),
                (None, None) => {
                    Err("which its closures have not kept of the function that made them".into())
                }
            };
            self.halt.bind(
                made,
                slot,
                cell.map_err(|why| format!("it now uses {}, {why}", text_of(upvalue.name)))?,
            );
        }
        Ok(())
    }

    /// `user` tells which, if there are several. A refusal goes on from the variable's name.
    fn of_the_chunk(
        &mut self,
        name: &'h [u8],
        declaration: Declaration,
        user: Option<Function<'h>>,
    ) -> Result<Cell<'h>, Refusal> {
        const SEVERAL: &str = "of which there are several, as the file or a loop has made it again";
        let is_environment = declaration.namesakes == 0;
        if let Some(kept) = self.kept.get(&(name, declaration)) {
            let own: HashSet<_> = user
                .into_iter()
                .flat_map(cells)
                .filter(|(name, _)| *name != b"_ENV")
                .map(|(_, cell)| cell)
                .collect();
            let is_kin = |(_, holder): &&(Cell, Function<'h>)| {
                cells(*holder).any(|(_, cell)| own.contains(&cell))
            };
            let is_same = |(cell, _): &(Cell, _)| {
                *cell == kept[0].0
                    || is_environment && cell.value().identity() == kept[0].0.value().identity()
            };
            let mut kin = kept.iter().filter(is_kin).map(|(cell, _)| *cell);
            let only_kin = || kin.next().filter(|first| kin.all(|cell| cell == *first));
            return kept
                .iter()
                .all(is_same)
                .then(|| kept[0].0)
                .or_else(only_kin)
                .ok_or(SEVERAL.into());
        } else if !self.has_run_once && !is_environment {
            return Err(SEVERAL.into());
        }
        let in_frame = self.running.iter().find_map(|frame| {
            let main = frame
                .proto()
                .filter(|&main| declared(main, name, frame.pc).declaration == Some(declaration))?;
            let visible = main.locals_at(frame.pc);
            let register = visible.enumerate().filter(|(_, local)| local.name == name).last()?.0;
            Some(self.halt.capture(frame, register).ok_or("which is local to a block".into()))
        });
        in_frame.unwrap_or_else(|| self.define(name, declaration))
    }

    /// For one that nothing has kept, or that is new.
    fn define(&mut self, name: &'h [u8], declaration: Declaration) -> Result<Cell<'h>, Refusal> {
        let (halt, main) = (self.halt, self.revision.new[0].proto);
        let local = main.locals().find(|local| local.name == name && declaration.namesakes == 1);
        let is_named = |token| matches!(token, Token::Name(known) if known.as_bytes() == name);
        let is_new = self.old_code.is_some_and(|code| !tokens(code).any(is_named));
        let (value, function) = match local.as_ref().and_then(|local| main.definition(local)) {
            _ if declaration.namesakes == 0 => (Some(halt.globals()), None),
            Some(Definition::Function(proto)) => (
                halt.instantiate(proto).ok().map(Value::Function),
                self.revision.new.iter().position(|known| known.proto == proto),
            ),
            Some(Definition::Constant(value)) if is_new => (Some(value), None),
            Some(Definition::EmptyTable) if is_new => (self.make("{}"), None),
            _ => (local.and_then(|_| self.module_called(name)), None),
        };
        let value = value.ok_or("which only running the file again would set")?;
        // The main function has one upvalue, so a closure of it makes a cell.
        let holder = halt.instantiate(main).ok().and_then(|holder| Some((holder.cell(0)?, holder)));
        let (cell, holder) = holder.ok_or("for which Lua has no memory")?;
        halt.set_upvalue(holder, 0, value);
        // First, as a function may call itself.
        self.kept.insert((name, declaration), vec![(cell, holder)]);
        if let (Some(index), Value::Function(made)) = (function, value) {
            let filled = self
                .fill(made, index, None)
                .inspect_err(|_| _ = self.kept.remove(&(name, declaration)));
            filled.map_err(|why| format!("and {why}"))?;
            self.added.push(index);
        }
        Ok(cell)
    }

    fn make(&self, expression: &str) -> Option<Value<'h>> {
        let maker = self.halt.compile(&format!("return {expression}")).ok()?;
        self.halt.call(maker, &[]).ok()?.first().copied()
    }

    /// The loaded module that holds a function which the file defines as a field of that name.
    fn module_called(&self, name: &[u8]) -> Option<Value<'h>> {
        let holds_one = |module: &Value<'h>| {
            self.samples.iter().any(|(&index, &closure)| {
                let path =
                    self.revision.new[index].name().and_then(|path| path.split_once(['.', ':']));
                let field =
                    path.filter(|(table, _)| table.as_bytes() == name).map(|(_, field)| field);
                let held = module.as_table().zip(field).map(|(module, field)| module.field(field));
                held.is_some_and(|held| held.identity() == Value::Function(closure).identity())
            })
        };
        self.halt.modules()?.entries().map(|(_, module)| module).find(holds_one)
    }

    /// Stores a function that is new under its name, such as `M.tag` or a global's. `pc` is where the main function makes it.
    pub fn install(
        &mut self,
        index: usize,
        pc: usize,
        traversed: &[Table<'h>],
    ) -> Result<(), Refusal> {
        let (main, name) =
            (self.revision.new[0].proto, self.revision.new[index].name().unwrap_or_default());
        let mut path = Vec::from_iter(name.split(['.', ':']));
        let field = path.pop().unwrap_or_default();
        let is_root = |name: &&[u8]| path.first().is_some_and(|first| *name == first.as_bytes());
        let local = main.locals_at(pc).map(|local| local.name).find(is_root);
        let root = declared(main, local.unwrap_or(b"_ENV"), pc);
        let root = self
            .of_the_chunk(root.name, root.declaration.unwrap_or_default(), None)
            .ok()
            .and_then(|cell| cell.value().as_table());
        let table = root.and_then(|root| {
            path.iter()
                .skip(local.iter().len())
                .try_fold(root, |table, field| table.field(field).as_table())
        });
        let table = table.ok_or(NEEDS_A_RUN)?;
        if table.field(field).is_true() {
            return Err(format!("{name} has another value already"));
        } else if traversed
            .iter()
            .any(|&it| Value::Table(it).identity() == Value::Table(table).identity())
        {
            return Err("a loop is going through its table, which a new key would upset".into());
        }
        let (made, key) =
            (self.closure(index, None)?, self.make(&format!("'{field}'")).ok_or(NO_MEMORY)?);
        self.halt.set_raw(table, key, Value::Function(made)).map_err(|_| NO_MEMORY.into())
    }
}
