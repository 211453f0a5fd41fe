//! Scopes and the insides of values, a page at a time.

use std::rc::Rc;

use hsx_engine::{ChildrenKey, FrameRef, TargetVariable};
use hsx_lua_vm::{Table, Value};
use hsx_protocol::{Children, ErrorCode, Format, Page, Pid, Result};

use super::containers::{Container, few_children, is_standard};
use super::framed::Vantage;
use super::viewer::{BRIEF_STRING_BYTES, literal, type_name};
use super::{Parked, Viewer};

impl<'h> Parked<'_, 'h> {
    fn share(&mut self, pid: Pid, container: Container<'h>) -> Children<ChildrenKey> {
        let (indexed, named) = self.containers.count(&container);
        let index = self.containers.intern(container);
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
            type_name: Some(type_name(value)),
            children,
            ..TargetVariable::new(name, shown)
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
            (!values.is_empty()).then(|| self.share(pid, Container::Results(values.into())));
        TargetVariable { children, ..TargetVariable::new(name, shown) }
    }

    pub fn scopes(&mut self, at: FrameRef) -> Result<Vec<TargetVariable>> {
        let frame = self.frame(at)?;
        let globals = Vantage::of(&frame).environment(self.halt, Some(&frame)).as_table();
        let scopes = [
            ("Locals", Some(Container::Locals(frame))),
            (
                "Varargs",
                frame.proto().filter(|proto| proto.is_vararg()).map(|_| Container::Varargs(frame)),
            ),
            ("Upvalues", Some(Container::Upvalues(frame))),
            ("Error", self.halt.error().map(Container::Error)),
            ("Globals", globals.map(|table| Container::Globals(frame, table, false))),
            ("Standard library", globals.map(|table| Container::Globals(frame, table, true))),
        ];
        let scope = |(name, container): (&str, Option<_>)| {
            Some(TargetVariable {
                children: Some(self.share(at.pid, container?)),
                ..TargetVariable::new(name, "")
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
        let container = self.containers.get(index).ok_or_else(stale)?;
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
            Container::Varargs(frame) => children.extend(
                elements
                    .clone()
                    .map(|index| format!("[{}]", index + 1))
                    .zip(frame.varargs().skip(elements.start)),
            ),
            Container::Results(ref values) => {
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
            Container::Globals(_, table, are_standard) => {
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
            .map(|(name, value)| TargetVariable {
                accessor: container.accessor(&name),
                ..self.variable(pid, name, value, viewer.briefly(value, format))
            })
            .collect())
    }
}

fn string_piece(bytes: &[u8], piece: usize) -> TargetVariable {
    let start = piece * BRIEF_STRING_BYTES;
    let end = bytes.len().min(start + BRIEF_STRING_BYTES);
    let (name, shown) = (format!("[{}..{end}]", start + 1), literal(&bytes[start..end]));
    TargetVariable { type_name: Some("string".into()), ..TargetVariable::new(name, shown) }
}
