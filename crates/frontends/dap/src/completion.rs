//! Names for the console to complete.

use std::collections::BTreeMap;

use hsxdbg::{Children, Client, Format, Page, Result, SymbolKind, Variable};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Adapter;

/// Of each scope or value, and of the answer.
const MAX_NAMES: usize = 1000;
/// Of a chain of `__index` tables.
const MAX_ANCESTORS: usize = 8;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Completions {
    frame_id: Option<u32>,
    text: String,
    column: usize,
    line: Option<u32>,
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn fields(client: &Client, children: Option<Children>) -> Vec<Variable> {
    let page = |it: Children| {
        client
            .variables(it.handle, Page { start: it.indexed, count: MAX_NAMES }, Format::Natural)
            .ok()
    };
    children.and_then(page).unwrap_or_default()
}

/// With those that it inherits.
fn members(client: &Client, mut children: Option<Children>) -> Vec<Variable> {
    let inside =
        |listed: &[Variable], name: &str| listed.iter().find(|field| field.name == name)?.children;
    let mut members = Vec::new();
    for _ in 0..MAX_ANCESTORS {
        let own = fields(client, children);
        children = inside(&fields(client, inside(&own, "[metatable]")), "__index");
        members.extend(own);
    }
    members
}

impl Adapter {
    pub(crate) fn completions(&mut self, asked: Completions) -> Result<Value> {
        // While the program runs there is nothing to offer, and nothing to complain of at each key.
        let Ok(frame) = self.frame_or_top(asked.frame_id) else {
            return Ok(json!({"targets": []}));
        };
        let (client, line) = (self.client()?, asked.line.map_or(1, |line| self.peer.line_in(line)));
        let line = asked.text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default();
        let before =
            line.encode_utf16().take(asked.column.saturating_sub(self.peer.first_column()));
        let before = String::from_utf16_lossy(&Vec::from_iter(before));
        let (lead, typed) = before.split_at(before.trim_end_matches(is_in_name).len());

        let mut names = BTreeMap::new();
        let owner = lead.strip_suffix(['.', ':']).filter(|owner| !owner.ends_with('.'));
        let (variables, kind) = if let Some(owner) = owner {
            let path =
                &owner[owner.trim_end_matches(|it| is_in_name(it) || ".[]".contains(it)).len()..];
            let owner = client.look(
                frame.handle,
                path.rsplit("..").next().unwrap_or(path),
                Format::Natural,
            );
            (members(client, owner.ok().and_then(|owner| owner.children)), "field")
        } else {
            // A machine's labels are values too.
            let symbols = client.symbols(frame.pid, typed).unwrap_or_default().into_iter();
            let labels = symbols
                .filter(|symbol| symbol.address.is_some() && symbol.kind != SymbolKind::Variable);
            names.extend(labels.map(|label| (label.name, ("function", None))));
            let scopes = client.scopes(frame.handle).unwrap_or_default();
            (scopes.iter().flat_map(|scope| fields(client, scope.children)).collect(), "variable")
        };
        // The innermost of a name wins.
        for Variable { name, type_name, .. } in variables.into_iter().rev() {
            names.insert(
                name,
                (
                    if type_name.as_deref() == Some("function") { "function" } else { kind },
                    type_name,
                ),
            );
        }
        let wants_method = owner.is_some() && lead.ends_with(':');
        names.retain(|name, (kind, _)| {
            name.starts_with(typed)
                && name.chars().all(is_in_name)
                && (!wants_method || *kind == "function")
        });
        let (start, length) =
            (lead.encode_utf16().count() + self.peer.first_column(), typed.encode_utf16().count());
        let target = |(name, (kind, detail))| json!({"label": name, "type": kind, "detail": detail, "start": start, "length": length});
        Ok(json!({"targets": Vec::from_iter(names.into_iter().take(MAX_NAMES).map(target))}))
    }
}
