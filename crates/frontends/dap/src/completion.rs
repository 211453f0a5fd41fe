//! Names for the console to complete.

use std::collections::BTreeMap;

use hsx_debuggee::members;
use hsxdbg::{Format, Result, SymbolKind, Variable};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Adapter;

/// In one answer.
const MAX_NAMES: usize = 1000;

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
            let fields = owner.and_then(|owner| members::with_inherited(client, owner));
            (fields.unwrap_or_default(), "field")
        } else {
            // A machine's labels are values too.
            let symbols = client.symbols(frame.pid, typed).unwrap_or_default().into_iter();
            let labels = symbols
                .filter(|symbol| symbol.address.is_some() && symbol.kind != SymbolKind::Variable);
            names.extend(labels.map(|label| (label.name, ("function", None))));
            let scopes = client.scopes(frame.handle).unwrap_or_default();
            let inside = |scope| members::fields(client, scope).unwrap_or_default();
            (scopes.iter().flat_map(inside).collect(), "variable")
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
