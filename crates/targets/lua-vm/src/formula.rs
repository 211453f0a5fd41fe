//! Evaluating a plain expression without running Lua: no call, no allocation and no trace.
//!
//! That makes a condition cheap enough for a hot line, and safe in a recorded run. Lua compiles it, in
//! a state of its own, and this follows the instructions. Whatever would take a metamethod or raise
//! an error gives nothing, and is left to Lua.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::ptr::null_mut;

use mlua_sys as ffi;

use crate::bytecode::{Instruction, op};
use crate::internals::{
    luaH_get, luaH_getn, luaO_rawarith, luaS_hash, luaV_equalobj, luaV_lessequal, luaV_lessthan,
};
use crate::layout::{self, Global, State};
use crate::scratch::Scratch;
use crate::{Function, Halt, Table, Value};

const MAX_REGISTERS: usize = 8;
/// Of `__index` tables.
const MAX_CHAIN: usize = 16;
/// A longer one is not interned, and so is sought differently.
const MAX_SHORT_STRING: usize = 40;

/// Where one of an expression's variables is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variable {
    Register(usize),
    Upvalue(usize),
    Globals,
}

pub struct Formula {
    code: Vec<Instruction>,
    constants: Vec<Value<'static>>,
    /// By upvalue.
    variables: Vec<Variable>,
    /// It holds the constants.
    _scratch: Scratch,
}

// SAFETY: Its Lua never runs again, and is only read.
unsafe impl Send for Formula {}
// SAFETY: As above.
unsafe impl Sync for Formula {}

fn is_plain(instruction: Instruction) -> bool {
    matches!(
        instruction.opcode(),
        op::MOVE..=op::LOADK | op::LOADFALSE..=op::GETUPVAL | op::GETTABUP..=op::GETFIELD | op::ADDI..=op::LEN | op::JMP..=op::TESTSET | op::RETURN..=op::RETURN1
    )
}

impl Formula {
    /// `text` is a chunk whose first function returns the expression, and `locate` says what its upvalues stand for.
    pub fn new(text: &str, locate: impl Fn(&[u8]) -> Option<Variable>) -> Option<Self> {
        let mut scratch = Scratch::new();
        let proto = scratch.load(text.as_bytes(), c"=").ok()?.proto()?.children().next()?;
        let code = Vec::from_iter(proto.code().skip(proto.entry_pc()));
        if !code.iter().copied().all(is_plain) || proto.register_count() > MAX_REGISTERS {
            return None;
        }
        let variables = proto.upvalue_names().map(locate).collect::<Option<_>>()?;
        // SAFETY: They last as long as the scratch state, which is kept.
        let constants =
            proto.constants().map(|value| unsafe { Value::from_raw(value.to_raw()) }).collect();
        Some(Self { code, constants, variables, _scratch: scratch })
    }

    /// In a frame of that function, whose registers `register` gives.
    pub fn value<'h>(
        &self,
        halt: &'h Halt,
        function: Option<Function<'h>>,
        register: impl Fn(usize) -> Value<'h>,
    ) -> Option<Value<'h>> {
        // SAFETY: Lua stands still.
        let value = unsafe { self.run(halt.global, function, register)? };
        // One of its own strings must not get into the program.
        let is_own = value.as_bytes().is_some()
            && self.constants.iter().any(|own| own.identity() == value.identity());
        (!is_own).then_some(value)
    }

    /// # Safety
    /// The thread has to stand in a Lua function for which this was made.
    #[inline]
    pub(crate) unsafe fn is_false_in(&self, state: *mut State) -> bool {
        // SAFETY: The caller vouches for it.
        unsafe {
            let slot = (*(*state).call).function;
            let register = |index: usize| Value::from_raw(*slot.add(1 + index));
            self.run((*state).global, Some(Function(*slot, PhantomData)), register)
                .is_some_and(|value| !value.is_true())
        }
    }

    #[inline(always)]
    unsafe fn run<'h>(
        &self,
        global: *mut Global,
        function: Option<Function<'h>>,
        register: impl Fn(usize) -> Value<'h>,
    ) -> Option<Value<'h>> {
        let lua = Reader(global);
        let variable = |index: usize| match *self.variables.get(index)? {
            Variable::Register(index) => Some(register(index)),
            Variable::Upvalue(index) => function?.upvalue(index),
            Variable::Globals => lua.globals(),
        };
        let constant = |index: usize| self.constants.get(index).copied();
        let (mut registers, mut pc) = ([Value::Nil; MAX_REGISTERS], 0);
        loop {
            let it = *self.code.get(pc)?;
            pc += 1;
            let at = |index: usize| registers[index % MAX_REGISTERS];
            let value = match it.opcode() {
                op::GETUPVAL => variable(it.b())?,
                op::RETURN1 => return Some(at(it.a())),
                op::EQ..=op::TESTSET => {
                    if lua.test(it, at, constant)? != it.k() {
                        pc += 1;
                        continue;
                    }
                    pc = self.code.get(pc)?.destination(pc);
                    if it.opcode() != op::TESTSET {
                        continue;
                    }
                    at(it.b())
                }
                op::LFALSESKIP => {
                    pc += 1;
                    Value::Boolean(false)
                }
                op::JMP => {
                    pc = it.destination(pc - 1);
                    continue;
                }
                op::ADDI..=op::SHR => {
                    // The next would call the metamethod.
                    pc += 1;
                    lua.binary(it, at, constant)?
                }
                op::MOVE => at(it.b()),
                op::LOADI => Value::Integer(it.signed_bx()),
                op::LOADF => Value::Float(it.signed_bx() as f64),
                op::LOADK => constant(it.bx())?,
                op::LOADFALSE | op::LOADTRUE => Value::Boolean(it.opcode() == op::LOADTRUE),
                op::LOADNIL if it.b() == 0 => Value::Nil,
                op::GETTABUP => lua.index(variable(it.b())?, constant(it.c())?)?,
                op::GETTABLE => lua.index(at(it.b()), at(it.c()))?,
                op::GETI => lua.index(at(it.b()), Value::Integer(it.c() as i64))?,
                op::GETFIELD => lua.index(at(it.b()), constant(it.c())?)?,
                op::UNM => lua.arithmetic(ffi::LUA_OPUNM, at(it.b()), at(it.b()))?,
                op::BNOT => lua.arithmetic(ffi::LUA_OPBNOT, at(it.b()), at(it.b()))?,
                op::NOT => Value::Boolean(!at(it.b()).is_true()),
                op::LEN => Value::Integer(lua.length(at(it.b()))?),
                _ => return None,
            };
            registers[it.a() % MAX_REGISTERS] = value;
        }
    }
}

/// Lua's operators, where they need no metamethod. Its Lua stands still.
#[derive(Clone, Copy)]
struct Reader(*mut Global);

impl Reader {
    fn globals<'h>(self) -> Option<Value<'h>> {
        // SAFETY: The Lua is alive.
        Some(
            unsafe { Value::from_raw((*self.0).registry) }
                .as_table()?
                .element(ffi::LUA_RIDX_GLOBALS),
        )
    }

    /// By its bytes, as a constant is another Lua's string.
    fn field<'h>(self, table: Table<'h>, name: &[u8]) -> Option<Value<'h>> {
        // SAFETY: The Lua is alive, and hashing only reads.
        let hash = || unsafe { luaS_hash(name.as_ptr().cast(), name.len(), (*self.0).seed) };
        (name.len() <= MAX_SHORT_STRING).then(|| table.short_string(name, hash()))
    }

    fn metamethod<'h>(self, value: Value<'h>, name: &str) -> Option<Value<'h>> {
        self.field(value.metatable()?, name.as_bytes()).filter(|found| !matches!(found, Value::Nil))
    }

    fn index<'h>(self, mut container: Value<'h>, key: Value<'h>) -> Option<Value<'h>> {
        for _ in 0..MAX_CHAIN {
            let table = container.as_table()?;
            let found = match key.as_bytes() {
                Some(name) => self.field(table, name)?,
                // SAFETY: The key is this Lua's, or no object. Seeking a number may leave a hint.
                None => unsafe {
                    without_hints(table, || Value::from_raw(*luaH_get(table.0, &key.to_raw())))
                },
            };
            match (found, || self.metamethod(container, "__index")) {
                (Value::Nil, parent) if let Some(parent) = parent() => container = parent,
                _ => return Some(found),
            }
        }
        None
    }

    fn length(self, value: Value) -> Option<i64> {
        match value {
            Value::String(text) => Some(text.bytes().len() as i64),
            Value::Table(table) if self.metamethod(value, "__len").is_none() => {
                // SAFETY: The table is alive.
                Some(unsafe { without_hints(table, || luaH_getn(table.0)) } as i64)
            }
            _ => None,
        }
    }

    fn arithmetic<'h>(self, operator: c_int, left: Value, right: Value) -> Option<Value<'h>> {
        if matches!((operator, right), (ffi::LUA_OPMOD | ffi::LUA_OPIDIV, Value::Integer(0))) {
            return None;
        }
        let mut result = Value::Nil.to_raw();
        // SAFETY: It takes only numbers, and needs a state only to refuse a division by zero.
        unsafe {
            (luaO_rawarith(null_mut(), operator, &left.to_raw(), &right.to_raw(), &mut result) != 0)
                .then(|| Value::from_raw(result))
        }
    }

    /// The operators have the same order among the opcodes as in Lua's interface.
    fn binary<'h>(
        self,
        it: Instruction,
        at: impl Fn(usize) -> Value<'h>,
        constant: impl Fn(usize) -> Option<Value<'h>>,
    ) -> Option<Value<'h>> {
        let (left, immediate) = (at(it.b()), Value::Integer(it.signed_c()));
        match it.opcode() {
            op::ADDI => self.arithmetic(ffi::LUA_OPADD, left, immediate),
            op::SHRI => self.arithmetic(ffi::LUA_OPSHR, left, immediate),
            op::SHLI => self.arithmetic(ffi::LUA_OPSHL, immediate, left),
            opcode @ op::ADDK..=op::BXORK => {
                self.arithmetic((opcode - op::ADDK).into(), left, constant(it.c())?)
            }
            opcode => self.arithmetic((opcode - op::ADD).into(), left, at(it.c())),
        }
    }

    #[inline(always)]
    fn test<'h>(
        self,
        it: Instruction,
        at: impl Fn(usize) -> Value<'h>,
        constant: impl Fn(usize) -> Option<Value<'h>>,
    ) -> Option<bool> {
        let (left, immediate) = (at(it.a()), Value::Integer(it.signed_b()));
        match it.opcode() {
            op::EQ => self.equal(left, at(it.b())),
            op::EQK => self.equal(left, constant(it.b())?),
            op::EQI => self.equal(left, immediate),
            op::LT | op::LE => self.less(left, at(it.b()), it.opcode() == op::LE),
            op::LTI | op::LEI => self.less(left, immediate, it.opcode() == op::LEI),
            op::GTI | op::GEI => self.less(immediate, left, it.opcode() == op::GEI),
            op::TEST => Some(left.is_true()),
            _ => Some(at(it.b()).is_true()),
        }
    }

    #[inline(always)]
    fn equal(self, left: Value, right: Value) -> Option<bool> {
        match (left, right) {
            (Value::Integer(left), Value::Integer(right)) => Some(left == right),
            (Value::String(left), Value::String(right)) => Some(left.bytes() == right.bytes()),
            (Value::Table(_), Value::Table(_)) | (Value::Userdata(_), Value::Userdata(_))
                if left.identity() != right.identity()
                    && self
                        .metamethod(left, "__eq")
                        .or(self.metamethod(right, "__eq"))
                        .is_some() =>
            {
                None
            }
            // SAFETY: Without a state it compares raw.
            _ => Some(unsafe { luaV_equalobj(null_mut(), &left.to_raw(), &right.to_raw()) } != 0),
        }
    }

    #[inline(always)]
    fn less(self, left: Value, right: Value, or_equal: bool) -> Option<bool> {
        use Value::{Float, Integer, String};
        let compare = if or_equal { luaV_lessequal } else { luaV_lessthan };
        match (left, right) {
            (Integer(left), Integer(right)) => Some(left < right || or_equal && left == right),
            (Integer(_) | Float(_), Integer(_) | Float(_)) | (String(_), String(_)) => {
                // SAFETY: It needs a state only for metamethods.
                Some(unsafe { compare(null_mut(), &left.to_raw(), &right.to_raw()) } != 0)
            }
            _ => None,
        }
    }
}

/// A table remembers where its length was last found, which can change what `#` answers later.
unsafe fn without_hints<T>(table: Table, look: impl FnOnce() -> T) -> T {
    let raw: *mut layout::Table = table.0;
    // SAFETY: The table is alive.
    unsafe {
        let (hints, seen) = (((*raw).flags, (*raw).array_limit), look());
        ((*raw).flags, (*raw).array_limit) = hints;
        seen
    }
}
