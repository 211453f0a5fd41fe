//! The names inside a value, for completion. They are found by looking, which runs no code.

use hsxdbg::{Children, Client, Format, Page, Result, Variable};

/// Of each scope or value.
const MAX_FIELDS: usize = 4096;
/// Of a chain of `__index` tables.
const MAX_ANCESTORS: usize = 8;

/// The children of a scope or a value that have a name, and not an index.
pub fn fields(client: &Client, parent: &Variable) -> Result<Vec<Variable>> {
    let Some(Children { handle, indexed, .. }) = parent.children else { return Ok(Vec::new()) };
    client.variables(handle, Page { start: indexed, count: MAX_FIELDS }, Format::Natural)
}

/// Its own fields, and then those that a Lua value inherits.
pub fn with_inherited(client: &Client, mut value: Variable) -> Result<Vec<Variable>> {
    let mut all = Vec::new();
    for _ in 0..MAX_ANCESTORS {
        let own = fields(client, &value)?;
        let metatable = own.iter().find(|field| field.name == "[metatable]");
        let handlers = metatable.map_or(Ok(Vec::new()), |it| fields(client, it))?;
        all.extend(own);
        // An `__index` function has children too, but those are its upvalues.
        let is_parent = |it: &Variable| it.name == "__index" && it.value.ends_with('}');
        let Some(parent) = handlers.into_iter().find(is_parent) else { break };
        value = parent;
    }
    Ok(all)
}
