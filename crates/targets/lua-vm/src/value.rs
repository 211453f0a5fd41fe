//! Lua's values, read where they lie. No metamethod runs, and nothing is allocated.

use std::marker::PhantomData;

use crate::layout::{self, Object, Payload, TValue, tag};
use crate::{Function, Table, Thread};

/// Ties an object to the halt during which it cannot be collected, and to Lua's thread.
pub(crate) type During<'h> = PhantomData<&'h *mut ()>;

#[derive(Clone, Copy)]
pub enum Value<'h> {
    Nil,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    String(Str<'h>),
    Table(Table<'h>),
    Function(Function<'h>),
    Userdata(Userdata<'h>),
    LightUserdata(usize),
    Thread(Thread<'h>),
}

impl<'h> Value<'h> {
    /// # Safety
    /// It has to be a value of Lua's, whose object lasts for `'h`.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(raw @ TValue { payload, tag }: TValue) -> Self {
        // SAFETY: The tag says which field is set.
        unsafe {
            match tag & !tag::COLLECTABLE {
                tag::FALSE | tag::TRUE => Self::Boolean(tag == tag::TRUE),
                tag::INTEGER => Self::Integer(payload.integer),
                tag::FLOAT => Self::Float(payload.float),
                tag::SHORT_STRING | tag::LONG_STRING => {
                    Self::String(Str(payload.object.cast(), PhantomData))
                }
                tag::TABLE => Self::Table(Table(payload.object.cast(), PhantomData)),
                tag::LUA_CLOSURE | tag::C_FUNCTION | tag::C_CLOSURE => {
                    Self::Function(Function(raw, PhantomData))
                }
                tag::USERDATA => Self::Userdata(Userdata(payload.object.cast(), PhantomData)),
                tag::LIGHT_USERDATA => Self::LightUserdata(payload.object as usize),
                tag::THREAD => Self::Thread(Thread(payload.object.cast(), PhantomData)),
                _ => Self::Nil,
            }
        }
    }

    /// Writes it into a stack slot, whose padding is Lua's and stays as it is.
    ///
    /// # Safety
    /// The slot has to be of the same Lua. Unless it is on a stack, the collector has to be told.
    pub(crate) unsafe fn store(self, slot: *mut TValue) {
        let TValue { payload, tag } = self.to_raw();
        // SAFETY: The caller vouches for it.
        unsafe { ((*slot).payload, (*slot).tag) = (payload, tag) };
    }

    pub(crate) fn to_raw(self) -> TValue {
        // SAFETY: The object is alive, and starts with its tag.
        let of_object =
            |object: *mut Object| (Payload { object }, unsafe { (*object).tag } | tag::COLLECTABLE);
        let (payload, tag) = match self {
            Self::Nil => (Payload { integer: 0 }, tag::NIL),
            Self::Boolean(truth) => {
                (Payload { integer: 0 }, if truth { tag::TRUE } else { tag::FALSE })
            }
            Self::Integer(integer) => (Payload { integer }, tag::INTEGER),
            Self::Float(float) => (Payload { float }, tag::FLOAT),
            Self::LightUserdata(address) => {
                (Payload { object: address as *mut Object }, tag::LIGHT_USERDATA)
            }
            Self::Function(Function(raw, _)) => (raw.payload, raw.tag),
            Self::String(text) => of_object(text.0.cast()),
            Self::Table(table) => of_object(table.0.cast()),
            Self::Userdata(userdata) => of_object(userdata.0.cast()),
            Self::Thread(thread) => of_object(thread.0.cast()),
        };
        TValue { payload, tag }
    }

    pub fn is_true(self) -> bool {
        !matches!(self, Self::Nil | Self::Boolean(false))
    }

    /// As `type` gives it.
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Nil => "nil",
            Self::Boolean(_) => "boolean",
            Self::Integer(_) | Self::Float(_) => "number",
            Self::String(_) => "string",
            Self::Table(_) => "table",
            Self::Function(_) => "function",
            Self::Userdata(_) | Self::LightUserdata(_) => "userdata",
            Self::Thread(_) => "thread",
        }
    }

    /// Two values have the same only if they are one and the same, down to a string's copy.
    pub fn identity(self) -> (u8, u64) {
        match self {
            Self::Nil => (tag::NIL, 0),
            Self::Boolean(truth) => (tag::FALSE, truth.into()),
            Self::Integer(integer) => (tag::INTEGER, integer as u64),
            Self::Float(float) => (tag::FLOAT, float.to_bits()),
            Self::String(text) => (tag::SHORT_STRING, text.0 as u64),
            Self::Table(table) => (tag::TABLE, table.0 as u64),
            Self::Function(function) => (function.0.tag, function.address() as u64),
            Self::Userdata(userdata) => (tag::USERDATA, userdata.0 as u64),
            Self::LightUserdata(address) => (tag::LIGHT_USERDATA, address as u64),
            Self::Thread(thread) => (tag::THREAD, thread.0 as u64),
        }
    }

    /// That of a table or a userdata, whatever `__metatable` says.
    pub fn metatable(self) -> Option<Table<'h>> {
        // SAFETY: The object is alive, and so is its metatable.
        let metatable = unsafe {
            match self {
                Self::Table(table) => (*table.0).metatable,
                Self::Userdata(userdata) => (*userdata.0).metatable,
                _ => return None,
            }
        };
        (!metatable.is_null()).then_some(Table(metatable, PhantomData))
    }

    pub fn as_bytes(self) -> Option<&'h [u8]> {
        if let Self::String(text) = self { Some(text.bytes()) } else { None }
    }

    pub fn as_table(self) -> Option<Table<'h>> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    pub fn as_function(self) -> Option<Function<'h>> {
        if let Self::Function(function) = self { Some(function) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct Str<'h>(pub(crate) *mut layout::TString, pub(crate) During<'h>);

impl<'h> Str<'h> {
    pub fn bytes(self) -> &'h [u8] {
        // SAFETY: A string never changes, and its bytes follow its head.
        unsafe {
            let length = match (*self.0).short_length {
                0xFF => (*self.0).long_length,
                short => short.into(),
            };
            std::slice::from_raw_parts((&raw const (*self.0).bytes).cast(), length)
        }
    }
}

#[derive(Clone, Copy)]
pub struct Userdata<'h>(pub(crate) *mut layout::Udata, During<'h>);
