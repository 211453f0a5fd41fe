//! Closures, and the prototypes that they are made from.

use std::marker::PhantomData;
use std::ops::Range;

use mlua_sys::lua_CFunction;

use crate::bytecode::{Instruction, op};
use crate::layout::{self, CClosure, LINE_IS_ABSOLUTE, LuaClosure, TString, TValue, array, tag};
use crate::patched::traps;
use crate::value::During;
use crate::{Str, Value};

#[derive(Clone, Copy)]
pub struct Function<'h>(pub(crate) TValue, pub(crate) During<'h>);

impl<'h> Function<'h> {
    pub fn address(self) -> usize {
        // SAFETY: Each kind of function is a pointer.
        unsafe { self.0.payload.object as usize }
    }

    fn as_closure<T>(self, wanted: u8) -> Option<*mut T> {
        (self.0.tag == wanted | tag::COLLECTABLE).then_some(self.address() as *mut T)
    }

    /// A native function has none.
    pub fn proto(self) -> Option<Proto<'h>> {
        // SAFETY: The closure is alive, and keeps its prototype so.
        self.as_closure::<LuaClosure>(tag::LUA_CLOSURE)
            .map(|closure| Proto(unsafe { (*closure).proto }, PhantomData))
    }

    pub(crate) fn native(self) -> Option<lua_CFunction> {
        // SAFETY: The tag says which it is.
        unsafe {
            match self.as_closure::<CClosure>(tag::C_CLOSURE) {
                Some(closure) => Some((*closure).function),
                None => (self.0.tag == tag::C_FUNCTION).then_some(self.0.payload.function),
            }
        }
    }

    /// They count from 0.
    pub fn upvalue(self, index: usize) -> Option<Value<'h>> {
        // SAFETY: The upvalues follow their closure's head, and the index is checked.
        unsafe {
            if let Some(closure) = self.as_closure::<LuaClosure>(tag::LUA_CLOSURE) {
                let upvalues = array(
                    (&raw const (*closure).upvalues).cast::<*mut layout::Upvalue>(),
                    (*closure).upvalue_count.into(),
                );
                return Some(Value::from_raw(*upvalues.get(index)?.as_ref()?.value));
            }
            let closure = self.as_closure::<CClosure>(tag::C_CLOSURE)?;
            let upvalues = array(
                (&raw const (*closure).upvalues).cast::<TValue>(),
                (*closure).upvalue_count.into(),
            );
            Some(Value::from_raw(*upvalues.get(index)?))
        }
    }
}

/// Tells the functions of a chunk apart, and is the same each time that the chunk is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// Both are 0 for the main function.
    pub first_line: u32,
    pub last_line: u32,
    pub instructions: u32,
}

pub struct Local<'h> {
    pub name: &'h [u8],
    /// The instructions that can see it.
    pub scope: Range<usize>,
}

/// Where a closure gets one of its upvalues from, when it is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Capture<'h> {
    pub name: &'h [u8],
    /// Whether `index` is a register of the enclosing function, or else one of its upvalues.
    pub is_local: bool,
    pub index: usize,
}

/// What a local starts as, where that can be told without running anything.
pub enum Definition<'h> {
    Constant(Value<'h>),
    EmptyTable,
    Function(Proto<'h>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Proto<'h>(pub(crate) *mut layout::Proto, pub(crate) During<'h>);

fn text_of<'h>(name: *mut TString) -> &'h [u8] {
    if name.is_null() { b"?" } else { Str(name, PhantomData).bytes() }
}

impl<'h> Proto<'h> {
    fn raw(self) -> &'h layout::Proto {
        // SAFETY: It is alive, and only the collector writes to one that is complete.
        unsafe { &*self.0 }
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// `@path`, `=label` or the chunk's own text. A stripped function has none.
    pub fn chunk_name(self) -> Option<&'h [u8]> {
        let raw = self.raw();
        (!raw.source.is_null() && !raw.line_steps.is_null()).then(|| text_of(raw.source))
    }

    pub fn span(self) -> Span {
        let raw = self.raw();
        Span {
            first_line: raw.first_line as u32,
            last_line: raw.last_line as u32,
            instructions: raw.code_count as u32,
        }
    }

    pub fn is_vararg(self) -> bool {
        self.raw().is_vararg != 0
    }

    /// The first instruction that a line hook sees. One before it may move the varargs.
    pub fn entry_pc(self) -> usize {
        self.is_vararg().into()
    }

    /// In the order of their text.
    pub fn children(self) -> impl DoubleEndedIterator<Item = Proto<'h>> {
        // SAFETY: That is the array's size.
        let children = unsafe { array(self.raw().children, self.raw().child_count) };
        children.iter().filter(|child| !child.is_null()).map(|&child| Proto(child, PhantomData))
    }

    /// The line of each instruction from `pc` on.
    pub fn lines_from(self, pc: usize) -> impl Iterator<Item = u32> {
        let raw = self.raw();
        // SAFETY: Those are the arrays' sizes.
        let (steps, absolutes) = unsafe {
            (
                array(raw.line_steps, raw.line_step_count),
                array(raw.absolute_lines, raw.absolute_line_count),
            )
        };
        let nearest = absolutes.partition_point(|known| known.pc as usize <= pc).checked_sub(1);
        let start = nearest.map_or(0, |nearest| absolutes[nearest].pc as usize);
        let (mut absolutes, mut line) = (absolutes[nearest.unwrap_or(0)..].iter(), raw.first_line);
        let lines = steps.iter().skip(start).map(move |&step| {
            line = match step {
                LINE_IS_ABSOLUTE => absolutes.next().map_or(line, |known| known.line),
                step => line + i32::from(step),
            };
            line as u32
        });
        lines.skip(pc - start)
    }

    /// In the order of their declarations.
    pub fn locals(self) -> impl Iterator<Item = Local<'h>> {
        // SAFETY: That is the array's size.
        let locals = unsafe { array(self.raw().locals, self.raw().local_count) };
        locals.iter().map(|local| Local {
            name: text_of(local.name),
            scope: local.start as usize..local.end as usize,
        })
    }

    /// Those that the instruction at `pc` can see, by register.
    pub fn locals_at(self, pc: usize) -> impl Iterator<Item = Local<'h>> {
        self.locals().filter(move |local| local.scope.contains(&pc))
    }

    pub fn captures(self) -> impl ExactSizeIterator<Item = Capture<'h>> {
        // SAFETY: That is the array's size.
        let upvalues = unsafe { array(self.raw().upvalues, self.raw().upvalue_count) };
        upvalues.iter().map(|it| Capture {
            name: text_of(it.name),
            is_local: it.is_local != 0,
            index: it.index.into(),
        })
    }

    pub fn upvalue_names(self) -> impl Iterator<Item = &'h [u8]> {
        self.captures().map(|capture| capture.name)
    }

    pub fn constants(self) -> impl ExactSizeIterator<Item = Value<'h>> {
        // SAFETY: That is the array's size, and it keeps them alive.
        unsafe {
            array(self.raw().constants, self.raw().constant_count)
                .iter()
                .map(|&raw| Value::from_raw(raw))
        }
    }

    /// As it was compiled, without traps.
    pub(crate) fn code(self) -> impl ExactSizeIterator<Item = Instruction> {
        // SAFETY: That is the array's size.
        unsafe { array(self.raw().code, self.raw().code_count) }.iter().map(|&it| traps::plain(it))
    }

    /// # Safety
    /// Lua has to stand still, and the code has to stay sound.
    pub(crate) unsafe fn rewrite(self, mut change: impl FnMut(usize, Instruction) -> Instruction) {
        let (code, count) = (self.raw().code, self.raw().code_count as usize);
        // SAFETY: The caller vouches for it.
        (0..count).for_each(|pc| unsafe { code.add(pc).write(change(pc, code.add(pc).read())) });
    }

    pub(crate) fn register_count(self) -> usize {
        self.raw().register_count.into()
    }

    /// Whether they differ only in their lines and in their children's code.
    pub fn is_like(self, other: Proto) -> bool {
        let constant = |value: Value<'_>| {
            (
                value.as_bytes().map(<[u8]>::to_vec),
                value.as_bytes().is_none().then(|| value.identity()),
            )
        };
        (self.span().instructions, self.parameter_count())
            == (other.span().instructions, other.parameter_count())
            && self.code().eq(other.code())
            && self.constants().map(constant).eq(other.constants().map(constant))
            && self.upvalue_names().eq(other.upvalue_names())
            && self.locals().map(|local| local.name).eq(other.locals().map(|local| local.name))
    }

    /// Where it makes a closure of each of its children.
    pub fn closure_pcs(self) -> Vec<usize> {
        self.code()
            .enumerate()
            .filter(|(_, it)| it.opcode() == op::CLOSURE)
            .map(|(pc, _)| pc)
            .collect()
    }

    /// Whether a call that stands at `pc` may yet make a closure of that child.
    pub fn may_make_child(self, index: usize, pc: usize) -> bool {
        let jumps_back = |(at, it): (usize, Instruction)| match it.opcode() {
            op::JMP => Some((it.destination(at), at)),
            op::FORLOOP | op::TFORLOOP => Some(((at + 1).saturating_sub(it.bx()), at)),
            _ => None,
        };
        let loops = self.code().enumerate().filter_map(jumps_back);
        let earliest =
            loops.filter(|&(_, end)| end >= pc).map(|(start, _)| start).fold(pc, usize::min);
        self.code().skip(earliest).any(|it| it.opcode() == op::CLOSURE && it.bx() == index)
    }

    /// Of a local that has a declaration to itself.
    pub fn definition(self, local: &Local) -> Option<Definition<'h>> {
        let register = self
            .locals_at(local.scope.start)
            .position(|other| (other.name, &other.scope) == (local.name, &local.scope))?;
        let before = |count: usize| self.code().nth(local.scope.start.checked_sub(count)?);
        // In `a or 1`, the last instruction is not the only one that sets it.
        let is_jumped_to = self
            .code()
            .enumerate()
            .any(|(pc, it)| it.opcode() == op::JMP && it.destination(pc) == local.scope.start);
        let is_table = |it: &Instruction| it.opcode() == op::NEWTABLE;
        let it = before(2)
            .filter(is_table)
            .or(before(1))
            .filter(|it| it.a() == register && !is_jumped_to)?;
        Some(match it.opcode() {
            op::CLOSURE => Definition::Function(self.children().nth(it.bx())?),
            op::NEWTABLE => Definition::EmptyTable,
            op::LOADI => Definition::Constant(Value::Integer(it.signed_bx())),
            op::LOADF => Definition::Constant(Value::Float(it.signed_bx() as f64)),
            op::LOADK => Definition::Constant(self.constants().nth(it.bx())?),
            op::LOADNIL => Definition::Constant(Value::Nil),
            op::LOADFALSE => Definition::Constant(Value::Boolean(false)),
            // A comparison ends with one too.
            op::LOADTRUE if before(2).is_none_or(|it| it.opcode() != op::LFALSESKIP) => {
                Definition::Constant(Value::Boolean(true))
            }
            _ => return None,
        })
    }

    pub fn parameter_count(self) -> usize {
        self.raw().parameters.into()
    }
}
