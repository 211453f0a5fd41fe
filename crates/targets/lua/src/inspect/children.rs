//! Scopes and the insides of values, a page at a time.

use std::collections::HashMap;
use std::rc::Rc;

use hsx_engine::{ChildrenKey, FrameRef, TargetVariable};
use hsx_lua_vm::{Frame, Function, Table, Value};
use hsx_protocol::{Children, ErrorCode, Format, Page, Pid, Result};

use super::routine::{Vantage, visible_locals};
use super::viewer::{
    BRIEF_STRING_BYTES, MAX_SORTED_NODES, is_in_sequence, key_order, literal, sequence_length,
    type_name,
};
use super::{Parked, Viewer};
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
enum Container<'h> {
    Locals(Frame<'h>),
    /// Varargs, or the results of an expression.
    List(Rc<[Value<'h>]>),
    /// The standard library's, or the others.
    Globals(Table<'h>, bool),
    Error(Value<'h>),
    /// A table's entries, a function's upvalues or a long string's pieces, and any metatable.
    Inside(Value<'h>),
}

/// The kind of a container and what it is of, so that asking twice gives the same handle.
type Identity = (u8, (u8, u64), usize);

impl Container<'_> {
    fn identity(&self) -> Identity {
        match self {
            Self::Locals(frame) => (0, Value::Thread(frame.thread).identity(), frame.position),
            Self::List(values) => (1, (0, 0), values.as_ptr() as usize),
            Self::Globals(table, are_standard) => {
                (2, Value::Table(*table).identity(), usize::from(*are_standard))
            }
            Self::Error(_) => (3, (0, 0), 0),
            Self::Inside(value) => (4, value.identity(), 0),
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

    fn order_of(&mut self, table: Table<'h>) -> Rc<[u32]> {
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
    fn count(&mut self, container: &Container<'h>) -> (usize, usize) {
        match *container {
            Container::List(ref values) => (values.len(), 0),
            Container::Inside(value @ Value::Table(table)) => {
                let (indexed, named) = self.size_of(table);
                (indexed, named + usize::from(value.metatable().is_some()))
            }
            Container::Inside(Value::String(text)) if text.bytes().len() > BRIEF_STRING_BYTES => {
                (text.bytes().len().div_ceil(BRIEF_STRING_BYTES), 0)
            }
            Container::Globals(table, are_standard) => {
                let standard = table.entries().filter(|(key, _)| is_standard(*key)).count();
                (0, if are_standard { standard } else { table.used_node_count() - standard })
            }
            _ => (0, few_children(container).len()),
        }
    }
}

fn is_standard(key: Value) -> bool {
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
fn few_children<'h>(container: &Container<'h>) -> Vec<(String, Value<'h>)> {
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
        Container::Inside(Value::Function(function)) => upvalues(*function),
        Container::Inside(value) => Vec::from_iter(
            value.metatable().map(|metatable| ("[metatable]".into(), Value::Table(metatable))),
        ),
        Container::List(_) | Container::Globals(..) => Vec::new(),
    }
}

impl<'h> Parked<'_, 'h> {
    fn share(&mut self, pid: Pid, container: Container<'h>) -> Children<ChildrenKey> {
        let (indexed, named) = self.containers.count(&container);
        let Containers { all, indices, .. } = &mut self.containers;
        let index = *indices.entry(container.identity()).or_insert_with(|| {
            all.push(container);
            all.len() - 1
        });
        Children { handle: ChildrenKey(pid, index), count: indexed + named, indexed }
    }

    pub(super) fn variable(
        &mut self,
        pid: Pid,
        name: String,
        value: Value<'h>,
        shown: String,
    ) -> TargetVariable {
        let inside = Container::Inside(value);
        let children = (self.containers.count(&inside) != (0, 0)).then(|| self.share(pid, inside));
        TargetVariable {
            name,
            value: shown,
            type_name: Some(type_name(value)),
            address: None,
            children,
        }
    }

    pub(super) fn several(
        &mut self,
        pid: Pid,
        name: String,
        values: Vec<Value<'h>>,
        shown: String,
    ) -> TargetVariable {
        let children =
            (!values.is_empty()).then(|| self.share(pid, Container::List(values.into())));
        TargetVariable { name, value: shown, type_name: None, address: None, children }
    }

    pub fn scopes(&mut self, at: FrameRef) -> Result<Vec<TargetVariable>> {
        let frame = self.frame(at)?;
        let globals = Vantage::of(&frame).environment(self.halt, Some(&frame)).as_table();
        let scopes = [
            ("Locals", Some(Container::Locals(frame))),
            (
                "Varargs",
                frame
                    .proto()
                    .filter(|proto| proto.is_vararg())
                    .map(|_| Container::List(frame.varargs().collect())),
            ),
            ("Upvalues", Some(Container::Inside(Value::Function(frame.function)))),
            ("Error", self.halt.error().map(Container::Error)),
            ("Globals", globals.map(|table| Container::Globals(table, false))),
            ("Standard library", globals.map(|table| Container::Globals(table, true))),
        ];
        let scope = |(name, container): (&str, Option<_>)| {
            Some(TargetVariable {
                name: name.into(),
                value: String::new(),
                type_name: None,
                address: None,
                children: Some(self.share(at.pid, container?)),
            })
        };
        Ok(scopes.into_iter().filter_map(scope).collect())
    }

    pub fn children(
        &mut self,
        ChildrenKey(pid, index): ChildrenKey,
        page: Page,
        format: Format,
    ) -> Result<Vec<TargetVariable>> {
        let stale = || ErrorCode::StaleHandle.because("that handle is not from the current stop");
        let container = self.containers.all.get(index).cloned().ok_or_else(stale)?;
        let (link, (indexed, named)) =
            (self.session.link.clone(), self.containers.count(&container));
        let (viewer, range) =
            (Viewer::new(&link, self.halt).sharing(&self.library), page.within(indexed + named));
        let entry = |table: Table<'h>, node: &u32| {
            table.entry(*node as usize).map(|(key, value)| (viewer.key(key), value))
        };

        let mut children: Vec<(String, Value)> = Vec::new();
        let (elements, rest) = (
            range.start.min(indexed)..range.end.min(indexed),
            range.start.saturating_sub(indexed)..range.end.saturating_sub(indexed),
        );
        match container {
            Container::Inside(Value::String(text)) => {
                return Ok(elements.map(|piece| string_piece(text.bytes(), piece)).collect());
            }
            Container::List(values) => {
                children.extend(elements.map(|index| (format!("[{}]", index + 1), values[index])))
            }
            Container::Inside(Value::Table(table)) => {
                children
                    .extend(elements.map(|index| {
                        (format!("[{}]", index + 1), table.element(index as i64 + 1))
                    }));
                let order =
                    if rest.is_empty() { Rc::default() } else { self.containers.order_of(table) };
                children.extend(
                    order
                        .iter()
                        .take(rest.end)
                        .skip(rest.start)
                        .filter_map(|node| entry(table, node)),
                );
                children.extend(
                    few_children(&container).into_iter().filter(|_| rest.contains(&order.len())),
                );
            }
            Container::Globals(table, are_standard) => {
                let order = self.containers.order_of(table);
                let is_wanted = |node: &&u32| {
                    table
                        .entry(**node as usize)
                        .is_some_and(|(key, _)| is_standard(key) == are_standard)
                };
                children.extend(
                    order
                        .iter()
                        .filter(is_wanted)
                        .take(rest.end)
                        .skip(rest.start)
                        .filter_map(|node| entry(table, node)),
                );
            }
            _ => children.extend(few_children(&container).drain(rest)),
        }
        Ok(children
            .into_iter()
            .map(|(name, value)| self.variable(pid, name, value, viewer.briefly(value, format)))
            .collect())
    }
}

fn string_piece(bytes: &[u8], piece: usize) -> TargetVariable {
    let start = piece * BRIEF_STRING_BYTES;
    let end = bytes.len().min(start + BRIEF_STRING_BYTES);
    TargetVariable {
        name: format!("[{}..{end}]", start + 1),
        value: literal(&bytes[start..end]),
        type_name: Some("string".into()),
        address: None,
        children: None,
    }
}
