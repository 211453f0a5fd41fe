//! What has children: how many, in which order, and how an expression reaches each.

use std::collections::HashMap;
use std::rc::Rc;

use hsx_lua_vm::{Frame, Function, Table, Value};

use super::framed::{is_bound, visible_locals};
use super::viewer::{
    BRIEF_STRING_BYTES, MAX_SORTED_NODES, is_in_sequence, key_order, sequence_length,
};
use crate::code::lexer::is_identifier;
use crate::text_of;

const STANDARD_GLOBALS: [&str; 35] = [
    "_G",
    "_VERSION",
    "assert",
    "collectgarbage",
    "coroutine",
    "debug",
    "dofile",
    "error",
    "getmetatable",
    "io",
    "ipairs",
    "load",
    "loadfile",
    "math",
    "next",
    "os",
    "package",
    "pairs",
    "pcall",
    "print",
    "rawequal",
    "rawget",
    "rawlen",
    "rawset",
    "require",
    "select",
    "setmetatable",
    "string",
    "table",
    "tonumber",
    "tostring",
    "type",
    "utf8",
    "warn",
    "xpcall",
];

#[derive(Clone)]
pub(super) enum Container<'h> {
    Locals(Frame<'h>),
    Varargs(Frame<'h>),
    Upvalues(Frame<'h>),
    /// Of an expression.
    Results(Rc<[Value<'h>]>),
    /// The standard library's, or the others.
    Globals(Frame<'h>, Table<'h>, bool),
    Error(Value<'h>),
    /// A table's entries, a function's upvalues or a long string's pieces, and any metatable.
    Inside(Value<'h>),
}

/// The kind of a container and what it is of, so that asking twice gives the same handle.
type Identity = (u8, (u8, u64), usize);

impl Container<'_> {
    fn identity(&self) -> Identity {
        let of_frame =
            |kind, frame: &Frame| (kind, Value::Thread(frame.thread).identity(), frame.position);
        match self {
            Self::Locals(frame) => of_frame(0, frame),
            Self::Varargs(frame) => of_frame(1, frame),
            Self::Upvalues(frame) => of_frame(2, frame),
            Self::Globals(frame, _, are_standard) => of_frame(3 + u8::from(*are_standard), frame),
            Self::Results(values) => (5, (0, 0), values.as_ptr() as usize),
            Self::Error(_) => (6, (0, 0), 0),
            Self::Inside(value) => (7, value.identity(), 0),
        }
    }

    /// How an expression reaches the child that is listed as `name`.
    pub(super) fn accessor(&self, name: &str) -> Option<String> {
        let is_name = is_identifier(name.as_bytes());
        let key = name.strip_prefix('[').and_then(|key| key.strip_suffix(']'));
        let field = || match key {
            _ if is_name => Some(format!(".{name}")),
            Some(key) if is_literal(key) => Some(name.to_owned()),
            _ => None,
        };
        match self {
            Self::Locals(_) | Self::Error(_) => is_name.then(|| name.into()),
            Self::Upvalues(frame) => {
                let is_hidden =
                    visible_locals(frame).iter().any(|local| local.name == name.as_bytes());
                (is_name && !is_hidden).then(|| name.into())
            }
            Self::Varargs(_) => Some(format!("(({{...}})[{}])", key?)),
            Self::Globals(frame, ..) if is_name && !is_bound(frame, name) => Some(name.into()),
            Self::Globals(..) => Some(format!("_ENV{}", field()?)),
            Self::Inside(Value::Table(_)) => field(),
            Self::Inside(_) | Self::Results(_) => None,
        }
    }
}

#[derive(Default)]
pub struct Containers<'h> {
    all: Vec<Container<'h>>,
    indices: HashMap<Identity, usize>,
    /// Of tables, by identity: the length of the sequence, and the number of other entries.
    sizes: HashMap<(u8, u64), (usize, usize)>,
    /// Of the tables whose named entries have been opened: the nodes of those, in order.
    orders: HashMap<(u8, u64), Rc<[u32]>>,
}

impl<'h> Containers<'h> {
    /// Its index, which is the same each time.
    pub(super) fn intern(&mut self, container: Container<'h>) -> usize {
        *self.indices.entry(container.identity()).or_insert_with(|| {
            self.all.push(container);
            self.all.len() - 1
        })
    }

    pub(super) fn get(&self, index: usize) -> Option<Container<'h>> {
        self.all.get(index).cloned()
    }

    /// After code has run.
    pub fn forget_tables(&mut self) {
        (self.sizes, self.orders) = Default::default();
    }

    fn size_of(&mut self, table: Table<'h>) -> (usize, usize) {
        *self.sizes.entry(Value::Table(table).identity()).or_insert_with(|| {
            let length = sequence_length(table, usize::MAX);
            (length, table.used_node_count() - (length - table.array_length()))
        })
    }

    pub(super) fn order_of(&mut self, table: Table<'h>) -> Rc<[u32]> {
        let (length, _) = self.size_of(table);
        let order = self.orders.entry(Value::Table(table).identity()).or_insert_with(|| {
            let key = |node: &u32| table.entry(*node as usize).map(|(key, _)| key);
            let mut nodes: Vec<u32> = (0..table.node_count() as u32)
                .filter(|node| key(node).is_some_and(|key| !is_in_sequence(key, length)))
                .collect();
            if table.node_count() <= MAX_SORTED_NODES {
                nodes.sort_by(|one, other| {
                    key_order(key(one).unwrap_or(Value::Nil), key(other).unwrap_or(Value::Nil))
                });
            }
            nodes.into()
        });
        order.clone()
    }

    /// How many children are indexed, and how many named.
    pub(super) fn count(&mut self, container: &Container<'h>) -> (usize, usize) {
        match *container {
            Container::Results(ref values) => (values.len(), 0),
            Container::Varargs(frame) => (frame.varargs().count(), 0),
            Container::Inside(value @ Value::Table(table)) => {
                let (indexed, named) = self.size_of(table);
                (indexed, named + usize::from(value.metatable().is_some()))
            }
            Container::Inside(Value::String(text)) if text.bytes().len() > BRIEF_STRING_BYTES => {
                (text.bytes().len().div_ceil(BRIEF_STRING_BYTES), 0)
            }
            Container::Globals(_, table, are_standard) => {
                let standard = table.entries().filter(|(key, _)| is_standard(*key)).count();
                (0, if are_standard { standard } else { table.used_node_count() - standard })
            }
            _ => (0, few_children(container).len()),
        }
    }
}

/// Whether a key, as it is shown, reads back as itself.
fn is_literal(shown: &str) -> bool {
    shown.starts_with('"') && shown.ends_with('"')
        || matches!(shown, "true" | "false")
        || shown.parse().is_ok_and(f64::is_finite)
}

pub(super) fn is_standard(key: Value) -> bool {
    key.as_bytes().is_some_and(|name| {
        STANDARD_GLOBALS.binary_search_by(|known| known.as_bytes().cmp(name)).is_ok()
    })
}

fn upvalues(function: Function<'_>) -> Vec<(String, Value<'_>)> {
    let names: Vec<_> =
        function.proto().into_iter().flat_map(|proto| proto.upvalue_names()).collect();
    let name =
        |index: usize| names.get(index).map_or(format!("[{}]", index + 1), |name| text_of(name));
    (0..)
        .map_while(|index| Some((name(index), function.upvalue(index)?)))
        .filter(|(name, _)| name != "_ENV")
        .collect()
}

/// The named children that Lua's own limits keep few.
pub(super) fn few_children<'h>(container: &Container<'h>) -> Vec<(String, Value<'h>)> {
    match container {
        Container::Locals(frame) => {
            let locals = visible_locals(frame);
            let is_shadowed = |register: usize| {
                locals[register + 1..].iter().any(|later| later.name == locals[register].name)
            };
            let name = |register: usize| {
                text_of(locals[register].name)
                    + if is_shadowed(register) { " (shadowed)" } else { "" }
            };
            // Lua's own, such as the state of a `for`, have names in brackets.
            (0..locals.len())
                .filter(|&register| !locals[register].name.starts_with(b"("))
                .map(|register| (name(register), frame.register(register)))
                .collect()
        }
        Container::Error(error) => vec![("_ERROR".into(), *error)],
        Container::Upvalues(frame) => upvalues(frame.function),
        Container::Inside(Value::Function(function)) => upvalues(*function),
        Container::Inside(value) => Vec::from_iter(
            value.metatable().map(|metatable| ("[metatable]".into(), Value::Table(metatable))),
        ),
        Container::Varargs(_) | Container::Results(_) | Container::Globals(..) => Vec::new(),
    }
}
