//! Names that a script takes without complaint, although they may be slips of the finger.

use hsxdbg::{
    Breakpoint, Client, ErrorCode, Format, Frame, Location, Page, Pid, Trigger, Variable,
};

const FRAMES_SEARCHED: usize = 16;

/// The target's reason why no code is at a location so far.
pub fn why_not_found(client: &Client, pid: Pid, location: &Location) -> Option<String> {
    let why = client.locate(pid, location.clone()).err()?;
    (why.code == ErrorCode::NotFound).then_some(why.message)
}

/// The same for a breakpoint that waits for its code.
pub fn why_unbound(client: &Client, pid: Pid, breakpoint: &Breakpoint) -> Option<String> {
    match (&breakpoint.spec.trigger, &breakpoint.places[..]) {
        (Trigger::Code(location), []) => why_not_found(client, pid, location),
        _ => None,
    }
}

fn is_a_name(text: &str) -> bool {
    text != "nil" && text.chars().all(|character| character.is_alphanumeric() || character == '_')
}

/// Like [`note_on_nil_global`], for an expression that is about to be watched or assigned to.
pub fn note_on_name(client: &Client, pid: Pid, frame: usize, expression: &str) -> Option<String> {
    let name = Some(expression).filter(|text| is_a_name(text))?;
    let variable =
        client.look(client.frame(pid, frame).ok()?.handle, name, Format::Natural).ok()?;
    note_on_nil_global(client, pid, frame, &variable)
}

/// Lua takes any name that a function cannot see for a global, and makes nothing of that.
pub fn note_on_nil_global(
    client: &Client,
    pid: Pid,
    frame: usize,
    variable: &Variable,
) -> Option<String> {
    let name = Some(&variable.name)
        .filter(|name| variable.type_name.as_deref() == Some("nil") && is_a_name(name))?;
    let has_it = |frame: &&Frame| {
        let scopes = client.scopes(frame.handle).unwrap_or_default();
        let own = scopes
            .iter()
            .filter(|scope| ["Locals", "Upvalues"].contains(&&*scope.name))
            .filter_map(|scope| scope.children);
        own.flat_map(|own| {
            client.variables(own.handle, Page::ALL, Format::Natural).unwrap_or_default()
        })
        .any(|known| known.name == *name)
    };
    let frames = client.backtrace(pid, Page { start: frame, count: FRAMES_SEARCHED }).ok()?.frames;
    let elsewhere = match frames.iter().find(has_it) {
        Some(owner) if owner.index == frame => return None,
        Some(owner) => format!("; frame {} has a local of that name", owner.index),
        None => String::new(),
    };
    Some(format!("This frame has no variable '{name}', so it is taken for a global{elsewhere}."))
}
