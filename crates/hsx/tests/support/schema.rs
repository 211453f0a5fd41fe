//! Holding lines to the published schema.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use hsxdbg::{schema, v1};
use jsonschema::Validator;
use serde_json::{Value, json};

use super::repository;

/// Holds a line to one definition of the published schema.
#[track_caller]
pub fn assert_valid(definition: &str, line: &Value) {
    static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
        serde_json::from_slice(
            &std::fs::read(repository().join("docs/protocol.schema.json")).unwrap(),
        )
        .unwrap()
    });
    static VALIDATORS: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> =
        LazyLock::new(Mutex::default);
    let build = || {
        let part = json!({"$schema": SCHEMA["$schema"], "$ref": format!("#/$defs/{definition}"), "$defs": SCHEMA["$defs"]});
        Arc::new(jsonschema::validator_for(&part).unwrap())
    };
    let validator =
        VALIDATORS.lock().unwrap().entry(definition.into()).or_insert_with(build).clone();
    if let Err(error) = validator.validate(line) {
        panic!("{line} is no {definition}: {error}");
    }
}

/// What the schema calls a request's command.
pub fn definition_of(request: &Value) -> String {
    let object = request.as_object().unwrap();
    v1::route(&v1::word(object, "cmd"), object)
        .map_or("debug".into(), |routed| schema::name_of(&routed.entry.about))
}
