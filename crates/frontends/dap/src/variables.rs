//! Listing and setting variables.

use std::ops::Range;

use hsx_debuggee::syntax::as_parent;
use hsxdbg::{Capability, ErrorCode, Format, Page, Result, Variable};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Adapter;
use crate::message::invalid;
use crate::references::{Container, FrameRef, Referent};

/// A client that does not page gets groups in place of more children than this.
const GROUP: usize = 1000;

#[derive(Clone, Copy, Default, Deserialize)]
pub struct ValueFormat {
    hex: Option<bool>,
}

pub fn format_of(asked: Option<ValueFormat>) -> Format {
    if asked.and_then(|format| format.hex) == Some(true) { Format::Hex } else { Format::Natural }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Filter {
    Indexed,
    Named,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Variables {
    variables_reference: u32,
    filter: Option<Filter>,
    start: Option<usize>,
    count: Option<usize>,
    format: Option<ValueFormat>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetVariable {
    variables_reference: u32,
    name: String,
    value: String,
    format: Option<ValueFormat>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetExpression {
    expression: String,
    value: String,
    frame_id: Option<u32>,
    format: Option<ValueFormat>,
}

impl Adapter {
    pub(crate) fn variables(&mut self, asked: Variables) -> Result<Value> {
        self.debuggee()?;
        let (number, format) = (asked.variables_reference, format_of(asked.format));
        let container = match self.references.get(number)?.clone() {
            Referent::Container(container) => container,
            Referent::Registers(frame) => return Ok(json!({"variables": self.registers(frame)?})),
            Referent::Frame(_) => {
                return Err(invalid(format!("reference {number} is a frame; ask for its scopes")));
            }
        };
        let Range { start, end } = container.range;
        let border = container.indexed.clamp(start, end);
        let chosen = match asked.filter {
            Some(Filter::Indexed) => start..border,
            Some(Filter::Named) => border..end,
            None => start..end,
        };
        let first = chosen.start.saturating_add(asked.start.unwrap_or(0)).min(chosen.end);

        let mut listed = Vec::new();
        if let Some(count) = asked.count.filter(|&count| count > 0) {
            listed = self.children(
                number,
                &container,
                first..first.saturating_add(count).min(chosen.end),
                format,
            )?;
        } else {
            if let Some(returned) = container
                .returned
                .as_ref()
                .filter(|_| first == start && !matches!(asked.filter, Some(Filter::Indexed)))
            {
                let hint = json!({"kind": "virtual", "attributes": ["readOnly"]});
                listed.push(json!({"name": "(returned)", "value": returned, "variablesReference": 0, "presentationHint": hint}));
            }
            let border = border.clamp(first, chosen.end);
            let may_have_grown =
                !container.is_group && !matches!(asked.filter, Some(Filter::Indexed));
            for (part, is_open) in [(first..border, false), (border..chosen.end, may_have_grown)] {
                listed.extend(match part.len() {
                    ..=GROUP if is_open => {
                        self.children(number, &container, part.start..part.start + GROUP, format)?
                    }
                    0 => Vec::new(),
                    1..=GROUP => self.children(number, &container, part, format)?,
                    _ => self.groups(&container, part),
                });
            }
        }
        Ok(Value::from_iter([("variables", listed)]))
    }

    fn children(
        &mut self,
        number: u32,
        container: &Container,
        range: Range<usize>,
        format: Format,
    ) -> Result<Vec<Value>> {
        let children = self.client()?.variables(
            container.handle,
            Page { start: range.start, count: range.len() },
            format,
        )?;
        let describe = |child: Variable| {
            let expression = container
                .prefix
                .as_ref()
                .zip(child.accessor.as_ref())
                .map(|(prefix, accessor)| format!("{prefix}{accessor}"));
            let mut described = self.describe("value", container.frame, &child, expression.clone());
            described["presentationHint"] = json!(
                child
                    .accessor
                    .as_ref()
                    .is_none_or(|it| it.starts_with('(') || expression.is_none())
                    .then(|| json!({"attributes": ["readOnly"]}))
            );
            (described["name"], described["evaluateName"]) = (json!(child.name), json!(expression));
            self.references.expressions.insert((number, child.name), expression);
            described
        };
        Ok(children.into_iter().map(describe).collect())
    }

    fn groups(&mut self, container: &Container, range: Range<usize>) -> Vec<Value> {
        let size = GROUP.pow((range.len() - 1).ilog(GROUP));
        let group = |start: usize| {
            let range = start..range.end.min(start + size);
            let (kind, before) = if start < container.indexed {
                ("elements", 0)
            } else {
                ("fields", container.indexed)
            };
            let name = format!("{kind} {} to {}", start - before + 1, range.end - before);
            let reference = self.references.issue(Referent::Container(Container {
                range,
                is_group: true,
                returned: None,
                ..container.clone()
            }));
            json!({"name": name, "value": "", "variablesReference": reference, "presentationHint": {"kind": "virtual", "attributes": ["readOnly"]}})
        };
        range.clone().step_by(size).map(group).collect()
    }

    /// The fields that every kind of value has, with its text under `key`.
    pub(crate) fn describe(
        &mut self,
        key: &str,
        frame: FrameRef,
        variable: &Variable,
        prefix: Option<String>,
    ) -> Value {
        let children = variable.children;
        let container =
            children.map(|children| Referent::Container(Container::new(frame, children, prefix)));
        json!({
            key: variable.value,
            "type": variable.type_name,
            "variablesReference": container.map_or(0, |container| self.references.issue(container)),
            "indexedVariables": children.map(|children| children.indexed),
            "namedVariables": children.map(|children| children.count - children.indexed),
            "memoryReference": variable.address.map(|address| self.memory_reference(frame.pid, address)),
        })
    }

    /// The frame and the expression of a container's child.
    pub(crate) fn expression_of(&mut self, number: u32, name: &str) -> Result<(FrameRef, String)> {
        let key = (number, name.to_owned());
        if !self.references.expressions.contains_key(&key) {
            self.variables(Variables { variables_reference: number, ..Variables::default() })?;
        }
        match (self.references.get(number)?, self.references.expressions.get(&key)) {
            (Referent::Container(container), Some(Some(expression)))
                if self.still_leads_to(container) =>
            {
                Ok((container.frame, expression.clone()))
            }
            (Referent::Container(_), None) => {
                Err(ErrorCode::NotFound.because(format!("there is no variable '{name}' here")))
            }
            _ => Err(ErrorCode::Refused.because(format!(
                "no expression reaches '{name}' from this frame without running code"
            ))),
        }
    }

    /// A value may have come from a call, or its variable have been given another since.
    fn still_leads_to(&self, container: &Container) -> bool {
        let look = |prefix: &str| {
            self.client().ok()?.look(container.frame.handle, prefix, Format::Natural).ok()?.children
        };
        container.prefix.as_ref().is_some_and(|prefix| {
            prefix.is_empty() || look(prefix).is_some_and(|found| found.handle == container.handle)
        })
    }

    pub(crate) fn set_variable(&mut self, asked: SetVariable) -> Result<Value> {
        let (frame, expression) = self.expression_of(asked.variables_reference, &asked.name)?;
        self.assign("value", frame, &expression, &asked.value, format_of(asked.format))
    }

    pub(crate) fn set_expression(&mut self, asked: SetExpression) -> Result<Value> {
        self.assign(
            "value",
            self.frame_or_top(asked.frame_id)?,
            &asked.expression,
            &asked.value,
            format_of(asked.format),
        )
    }

    pub(crate) fn assign(
        &mut self,
        key: &str,
        frame: FrameRef,
        target: &str,
        value: &str,
        format: Format,
    ) -> Result<Value> {
        let (client, is_machine) =
            (self.client()?.clone(), self.debuggee()?.can(Capability::Machine));
        let place = || is_machine.then(|| client.frame(frame.pid, 0).map(|top| top.place));
        let (before, assigned) = (place(), client.assign(frame.handle, target, value, format)?);
        if place() != before {
            self.invalidate("stacks");
        }
        if let Some(address) = assigned.address.filter(|_| self.peer.supports_memory_event) {
            // No value is wider.
            self.outbox.event("memory", json!({"memoryReference": self.memory_reference(frame.pid, address), "offset": 0, "count": 8}));
        }
        Ok(self.describe(key, frame, &assigned, Some(as_parent(target))))
    }

    pub(crate) fn invalidate(&mut self, area: &str) {
        if self.peer.supports_invalidated_event {
            self.outbox.event("invalidated", json!({"areas": [area]}));
        }
    }
}
