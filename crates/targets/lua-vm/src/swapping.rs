//! Giving the closures of a running program other code.

use std::collections::{HashMap, HashSet};
use std::ffi::{CString, c_int};
use std::marker::PhantomData;

use mlua_sys as ffi;

use crate::bytecode::op;
use crate::calling::{protect, push};
use crate::internals::{barrier, luaF_findupval, luaF_initupvals, luaF_newLclosure, luaM_realloc_};
use crate::layout::{
    self, AbsoluteLine, CClosure, LINE_IS_ABSOLUTE, LuaClosure, Object, Payload, State, TValue,
    Udata, Upvalue, tag,
};
use crate::patched::traps;
use crate::value::During;
use crate::{Failure, Frame, Function, Halt, Proto, Table, Value, census};

/// Lua finds an instruction's line quickly only if at most this many lie between two absolute ones.
const MAX_RELATIVE_LINES: usize = 128;

/// A variable that closures share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell<'h>(*mut Upvalue, During<'h>);

impl<'h> Cell<'h> {
    pub fn value(self) -> Value<'h> {
        // SAFETY: It is alive.
        unsafe { Value::from_raw(*(*self.0).value) }
    }
}

impl<'h> Function<'h> {
    fn cell_slot(self, index: usize) -> Option<*mut *mut Upvalue> {
        let closure = self
            .proto()
            .filter(|proto| index < proto.captures().len())
            .map(|_| self.address() as *mut LuaClosure)?;
        // SAFETY: A closure has at least the upvalues of its prototype.
        Some(unsafe { (&raw mut (*closure).upvalues).cast::<*mut Upvalue>().add(index) })
    }

    /// Whether it can be given that code in place.
    pub fn has_room_for(self, proto: Proto) -> bool {
        // SAFETY: A function with a prototype is such a closure.
        self.proto().is_some()
            && proto.captures().len()
                <= unsafe { (*(self.address() as *mut LuaClosure)).upvalue_count }.into()
    }

    pub fn cell(self, index: usize) -> Option<Cell<'h>> {
        // SAFETY: The closure is alive.
        Some(Cell(unsafe { *self.cell_slot(index)? }, PhantomData)).filter(|cell| !cell.0.is_null())
    }
}

fn function_at<'h>(closure: *mut Object) -> Function<'h> {
    Function(
        TValue { payload: Payload { object: closure }, tag: tag::LUA_CLOSURE | tag::COLLECTABLE },
        PhantomData,
    )
}

impl Halt<'_> {
    fn helper_state(&self) -> *mut State {
        self.helper().cast()
    }

    /// Compiles a chunk of the program's.
    pub fn load(&self, text: &[u8], chunk_name: &[u8]) -> Result<Function<'_>, Failure<'_>> {
        self.compile_as(text, &CString::new(chunk_name).unwrap_or_default())
    }

    /// Those that are made from any of these prototypes.
    pub fn closures_of<'h>(&'h self, protos: &[Proto<'h>]) -> Vec<Function<'h>> {
        let wanted: HashSet<_> = protos.iter().map(|proto| proto.0).collect();
        // SAFETY: Lua stands still.
        unsafe {
            let closures = census::every_object(self.global)
                .filter(|&object| (*object).tag == tag::LUA_CLOSURE);
            closures
                .filter(|&object| wanted.contains(&(*object.cast::<LuaClosure>()).proto))
                .map(function_at)
                .collect()
        }
    }

    /// A closure whose upvalues are its own, and nil.
    pub fn instantiate<'h>(&'h self, proto: Proto<'h>) -> Result<Function<'h>, Failure<'h>> {
        let mut made = std::ptr::null_mut();
        // SAFETY: It runs protected, holds nothing to drop, and nothing is collected before it is whole.
        let outcome = unsafe {
            protect(self.helper(), |lua| {
                made = luaF_newLclosure(lua.cast(), (*proto.0).upvalue_count);
                (*made).proto = proto.0;
                luaF_initupvals(lua.cast(), made);
            })
        };
        outcome.map(|()| function_at(made.cast())).map_err(|()| Failure::OutOfMemory)
    }

    pub fn bind<'h>(&'h self, function: Function<'h>, index: usize, cell: Cell<'h>) {
        if let Some(slot) = function.cell_slot(index) {
            // SAFETY: Both are alive.
            unsafe {
                slot.write(cell.0);
                barrier(self.helper_state(), function.address() as *mut Object, cell.0);
            }
        }
    }

    /// The cell of a local that lasts as long as the frame of a chunk's main function does.
    pub fn capture<'h>(&'h self, frame: &Frame<'h>, register: usize) -> Option<Cell<'h>> {
        let proto = frame.proto().filter(|proto| proto.is_vararg())?;
        let local = proto.locals_at(frame.pc).nth(register)?;
        (local.scope.end + 1 >= proto.span().instructions as usize).then_some(())?;
        self.prepare_for_changes();
        traps::lift(proto);
        self.rearm();
        // SAFETY: With that flag each way out of the function closes its upvalues. The slot is a live local's.
        unsafe {
            proto.rewrite(|_, it| {
                if matches!(it.opcode(), op::RETURN | op::TAILCALL) { it.with_k() } else { it }
            });
            let state = frame.thread.0;
            Some(Cell(
                luaF_findupval(state, (*state).stack.add(frame.position + 1 + register)),
                PhantomData,
            ))
        }
    }

    /// From now on, each first function is the second wherever the program holds it. Calls that are
    /// under way end as they began, and [`Halt::successor`] leads on from their function.
    ///
    /// Gives which of the two the program now has, as a closure is changed in place if it can be.
    pub fn supersede<'h>(&'h self, pairs: &[(Function<'h>, Function<'h>)]) -> Vec<Function<'h>> {
        let frames = self.census().threads.into_iter().flat_map(|thread| thread.frames(usize::MAX));
        let busy: HashSet<_> = frames.map(|frame| frame.function.address()).collect();
        let mut successors = HashMap::new();
        for &(old, new) in pairs {
            // The interpreter finds a call's code through its closure, whose size is fixed.
            if busy.contains(&old.address()) || !self.refit(old, new) {
                successors.insert(old.address(), new);
            }
        }
        if !successors.is_empty() {
            // SAFETY: Lua stands still.
            unsafe { self.replace_everywhere(&successors) };
        }
        for &(old, new) in pairs.iter().filter(|(old, _)| busy.contains(&old.address())) {
            self.set_successor(old, new);
        }
        pairs.iter().map(|(old, _)| *successors.get(&old.address()).unwrap_or(old)).collect()
    }

    /// It keeps its address, which a program may have made a name of.
    fn refit<'h>(&'h self, old: Function<'h>, new: Function<'h>) -> bool {
        let Some(proto) = new.proto().filter(|&proto| old.has_room_for(proto)) else {
            return false;
        };
        let closure = old.address() as *mut LuaClosure;
        // SAFETY: No call runs it, and it has the room.
        unsafe {
            (*closure).proto = proto.0;
            barrier(self.helper_state(), closure, proto.0);
        }
        (0..)
            .map_while(|index| Some((index, new.cell(index)?)))
            .for_each(|(index, cell)| self.bind(old, index, cell));
        true
    }

    unsafe fn replace_everywhere<'h>(&'h self, successors: &HashMap<usize, Function<'h>>) {
        // A dead slot may hold anything, so only the bits are looked at.
        let successor = |raw: TValue| {
            let is_closure = raw.tag == tag::LUA_CLOSURE | tag::COLLECTABLE;
            is_closure
                .then(|| successors.get(&Function(raw, PhantomData).address()).copied())
                .flatten()
        };
        let mut entries = Vec::new();
        // SAFETY: Each object is alive, and what is written is told to the collector. Stacks need no barrier.
        unsafe {
            let helper = self.helper_state();
            let replace = |holder: *mut Object, first: *mut TValue, count: usize| {
                for slot in (0..count).map(|index| first.add(index)) {
                    if let Some(new) = successor(*slot) {
                        Value::Function(new).store(slot);
                        barrier(helper, holder, new.address() as *mut Object);
                    }
                }
            };
            for object in census::every_object(self.global) {
                match (*object).tag {
                    tag::TABLE => {
                        let table = Table(object.cast(), PhantomData);
                        let elements = (1..=table.array_length() as i64)
                            .map(|key| (Value::Integer(key), table.element(key)));
                        for (key, value) in elements.chain(table.entries()) {
                            let new_key = successor(key.to_raw())
                                .filter(|_| !self.probe.kept.is_marks(table));
                            let new_value = successor(value.to_raw()).map(Value::Function);
                            entries.extend(new_key.map(|_| (table, key, Value::Nil)));
                            if new_key.is_some() || new_value.is_some() {
                                entries.push((
                                    table,
                                    new_key.map_or(key, Value::Function),
                                    new_value.unwrap_or(value),
                                ));
                            }
                        }
                    }
                    tag::UPVALUE => {
                        let cell = object.cast::<Upvalue>();
                        // An open one's value is on a stack.
                        replace(
                            object,
                            (*cell).value,
                            usize::from((*cell).value.cast() == &raw mut (*cell).next_open),
                        );
                    }
                    tag::C_CLOSURE => {
                        let closure = object.cast::<CClosure>();
                        replace(
                            object,
                            (&raw mut (*closure).upvalues).cast(),
                            (*closure).upvalue_count.into(),
                        );
                    }
                    tag::USERDATA => {
                        let userdata = object.cast::<Udata>();
                        replace(
                            object,
                            object.byte_add(layout::USER_VALUES_AT).cast(),
                            (*userdata).user_values.into(),
                        );
                    }
                    tag::THREAD => {
                        let state = object.cast::<State>();
                        let running: HashSet<_> =
                            layout::calls(state).map(|call| (*call).function).collect();
                        for slot in (1..(*state).top.offset_from_unsigned((*state).stack))
                            .map(|index| (*state).stack.add(index))
                        {
                            successor(*slot)
                                .filter(|_| !running.contains(&slot))
                                .into_iter()
                                .for_each(|new| Value::Function(new).store(slot));
                        }
                    }
                    _ => {}
                }
            }
        }
        // Without memory for a key, the program is about to fail by itself.
        entries.into_iter().for_each(|(table, key, value)| _ = self.set_raw(table, key, value));
    }

    pub fn set_raw<'h>(
        &'h self,
        table: Table<'h>,
        key: Value<'h>,
        value: Value<'h>,
    ) -> Result<(), Failure<'h>> {
        let operands = [Value::Table(table), key, value];
        // SAFETY: The helper is idle, and the closure holds nothing to drop.
        let outcome = unsafe {
            protect(self.helper(), |lua| {
                operands.iter().for_each(|&operand| push(lua, operand));
                ffi::lua_rawset(lua, -3);
            })
        };
        outcome.map_err(|()| Failure::OutOfMemory)
    }

    /// Makes a function's code create closures of another child. It is refused, unless that finds its
    /// variables just where the function has them, and has closed them for the old child.
    pub fn adopt<'h>(
        &'h self,
        parent: Proto<'h>,
        index: usize,
        child: Proto<'h>,
        is_same_code: bool,
    ) -> bool {
        let Some(old) = parent.children().nth(index) else { return false };
        let fits = child.captures().all(|capture| match capture.is_local {
            true => is_same_code || old.captures().any(|known| known == capture),
            false => {
                parent.captures().nth(capture.index).is_some_and(|own| own.name == capture.name)
            }
        });
        if fits {
            // SAFETY: The array has that index.
            unsafe {
                let helper = self.helper_state();
                (*parent.0).children.add(index).write(child.0);
                barrier(helper, parent.0, child.0);
            }
        }
        fits
    }

    /// Gives a function other lines: its heading's and its end's, and one for each instruction.
    pub fn renumber<'h>(&'h self, proto: Proto<'h>, (first, last): (u32, u32), lines: &[u32]) {
        let (mut steps, mut absolutes, mut previous, mut run) =
            (Vec::new(), Vec::new(), first as c_int, 0);
        for (pc, &line) in (0..).zip(lines) {
            let step = i8::try_from(line as c_int - previous)
                .ok()
                .filter(|&step| step != LINE_IS_ABSOLUTE && run < MAX_RELATIVE_LINES);
            absolutes.extend(step.is_none().then_some(AbsoluteLine { pc, line: line as c_int }));
            steps.push(step.unwrap_or(LINE_IS_ABSOLUTE));
            (previous, run) = (line as c_int, if step.is_some() { run + 1 } else { 1 });
        }
        // SAFETY: Lua stands still, and each array gets its size.
        unsafe {
            let (helper, raw) = (self.helper_state(), &mut *proto.0);
            if steps.len() != raw.line_step_count as usize {
                return;
            }
            let old_size = raw.absolute_line_count as usize * size_of::<AbsoluteLine>();
            let block = luaM_realloc_(
                helper,
                raw.absolute_lines.cast(),
                old_size,
                size_of_val(&*absolutes),
            );
            if !block.is_null() || absolutes.is_empty() {
                (raw.absolute_lines, raw.absolute_line_count) =
                    (block.cast(), absolutes.len() as c_int);
                absolutes
                    .into_iter()
                    .enumerate()
                    .for_each(|(index, line)| raw.absolute_lines.add(index).write(line));
                raw.line_steps.copy_from_nonoverlapping(steps.as_ptr(), steps.len());
                (raw.first_line, raw.last_line) = (first as c_int, last as c_int);
            }
        }
    }

    /// For code that can never run again: it belongs to no chunk while it waits to be collected.
    pub fn retire<'h>(&'h self, proto: Proto<'h>) {
        self.prepare_for_changes();
        // SAFETY: Lua takes a function without a source for a stripped one.
        unsafe { (*proto.0).source = std::ptr::null_mut() };
    }
}
