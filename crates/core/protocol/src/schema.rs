//! The protocol as a JSON Schema, and its tables for the manual. Both come from the types.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::v1::{self, Access};
use crate::wire::{DebugReply, ReplyEnvelope, RequestEnvelope};
use crate::{Event, Request};

/// `docs/protocol.schema.json`, with a line for each definition.
pub fn schema_text() -> String {
    let lines = |object: &Value, indent: &str| {
        let fields = object.as_object().into_iter().flatten().filter(|(key, _)| *key != "$defs");
        fields
            .map(|(key, value)| format!("{indent}{}: {value}", json!(key)))
            .collect::<Vec<_>>()
            .join(",\n")
    };
    let schema = schema();
    format!(
        "{{\n{},\n  \"$defs\": {{\n{}\n  }}\n}}\n",
        lines(&schema, "  "),
        lines(&schema["$defs"], "    ")
    )
}

/// `$defs` has `request.NAME` and `reply.NAME` for each command, where
/// `NAME` is its `cmd`, or its `cmd` and `op` joined by a colon, or `debug` for every `debug.*`.
fn schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let request_envelope = generator.subschema_for::<RequestEnvelope>();
    let reply_envelope = generator.subschema_for::<ReplyEnvelope>();
    let with_status = |status: &str| json!({"properties": {"status": {"const": status}}});

    let mut bodies = Vec::new();
    for entry in v1::entries() {
        let (cmd, op) = entry.about.spelling();
        let mut route = json!({"properties": {"cmd": {"const": cmd}}});
        if !op.is_empty() {
            route["properties"]["op"] = json!({"const": op});
        }
        let request = json!({"allOf": [route, (entry.request_schema)(&mut generator)]});
        bodies.push((name_of(&entry.about), request, (entry.reply_schema)(&mut generator)));
    }
    // These are described as they are read, with the fields that may be left out.
    let as_read = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let debug = as_read.into_generator().subschema_for::<Request>().to_value();
    bodies.push(("debug".to_owned(), debug, generator.subschema_for::<DebugReply>()));
    let event = generator.subschema_for::<Event>();

    let mut definitions = Map::new();
    for (name, request, reply) in bodies {
        definitions
            .insert(format!("request.{name}"), json!({"allOf": [request_envelope, request]}));
        let reply = json!({"allOf": [reply_envelope, with_status("ok"), reply]});
        definitions.insert(format!("reply.{name}"), reply);
    }
    let error = json!({"allOf": [reply_envelope, with_status("error"), {"required": ["error"]}]});
    definitions.extend([("error".to_owned(), error), ("event".to_owned(), event.to_value())]);
    let any: Vec<Value> =
        definitions.keys().map(|name| json!({"$ref": format!("#/$defs/{name}")})).collect();
    definitions.extend(generator.take_definitions(true));
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The HSX executive protocol",
        "description": "One line: a request in its preferred spelling, a reply or an event.",
        "anyOf": any,
        "$defs": definitions,
    })
}

/// What `$defs` calls a command.
pub fn name_of(about: &v1::About) -> String {
    match about.spelling() {
        (cmd, "") => cmd.to_owned(),
        (cmd, op) => format!("{cmd}:{op}"),
    }
}

/// `docs/protocol-reference.md`
pub fn reference() -> String {
    let schema = schema();
    let definitions = &schema["$defs"];
    let resolve = |schema: &'_ Value| match schema["$ref"].as_str() {
        Some(pointer) => definitions[pointer.trim_start_matches("#/$defs/")].clone(),
        None => schema.clone(),
    };
    let mut page = String::from(
        "# Protocol reference\n\n\
         <!-- Generated from the protocol's types. Update it with: cargo xtask docs -->\n\n\
         [The protocol](protocol.md) explains framing, sessions and events, and\n\
         [the schema](protocol.schema.json) has every field's type. A field with `?` may be left out.\n\n\
         ## Commands\n\n\
         An observer is refused those marked W, and those marked L honour locks.\n\n\
         | Command | Also | Fields | Reply | | Effect |\n|---|---|---|---|---|---|\n",
    );
    for v1::Entry { about, .. } in v1::entries() {
        let mut spellings =
            about.spellings().map(|(cmd, op)| format!("`{}`", [cmd, op].join(" ").trim_end()));
        let (first, others) =
            (spellings.next().unwrap_or_default(), spellings.collect::<Vec<_>>().join(", "));
        let properties = &definitions[about.name]["properties"];
        let field = |rule: &v1::Rule| {
            let mark = if rule.is_required { "" } else { "?" };
            let aliases: String =
                rule.aliases.iter().map(|alias| format!(" or `{alias}`")).collect();
            let note = description(&properties[rule.key()]);
            format!(
                "`{}`{mark}{aliases}{}{note}",
                rule.key(),
                if note.is_empty() { "" } else { ": " }
            )
        };
        let fields = about.fields.iter().map(field).collect::<Vec<_>>().join("<br>");
        let reply = field_names(
            &resolve(&definitions[&format!("reply.{}", name_of(about))]["allOf"][2]),
            "",
        );
        let access = match about.access {
            Access::Read | Access::Session => "",
            Access::LockedRead => "L",
            Access::Shared => "W",
            Access::Write => "W L",
        };
        page += &format!(
            "| {first} | {others} | {fields} | {reply} | {access} | {} |\n",
            about.doc.trim()
        );
    }

    page += "\n## Debugging requests\n\nThey need the feature `debug`, and answer in `result`.\n\n\
             | Command | Fields | Effect |\n|---|---|---|\n";
    for variant in variants(&definitions["request.debug"]["allOf"][1]) {
        let cmd = variant["properties"]["cmd"]["const"].as_str().unwrap_or_default();
        page +=
            &format!("| `{cmd}` | {} | {} |\n", field_names(variant, "cmd"), description(variant));
    }
    page += "\n## Events\n\n| Type | Data | When |\n|---|---|---|\n";
    for variant in variants(&definitions["Event"]) {
        let name = variant["properties"]["type"]["const"].as_str().unwrap_or_default();
        let data = field_names(&resolve(&variant["properties"]["data"]), "");
        page += &format!("| `{name}` | {data} | {} |\n", description(variant));
    }
    page
}

fn variants(schema: &Value) -> impl Iterator<Item = &Value> {
    schema["oneOf"].as_array().into_iter().flatten()
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

fn field_names(object: &Value, but: &str) -> String {
    let is_required =
        |key: &str| object["required"].as_array().is_some_and(|all| all.contains(&key.into()));
    let keys = object["properties"].as_object().into_iter().flatten().map(|(key, _)| key);
    let shown = keys
        .filter(|key| *key != but)
        .map(|key| format!("`{key}`{}", if is_required(key) { "" } else { "?" }));
    shown.collect::<Vec<_>>().join(", ")
}
