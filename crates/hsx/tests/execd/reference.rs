//! What the protocol reference lists, so that a new command or event cannot go untested.

use hsxdbg::v1::About;
use serde_json::{Value, json};

use crate::programs::RPM;
use crate::support::{image, repository};

/// The cells of the table under a heading.
pub fn rows(heading: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(repository().join("docs/protocol-reference.md")).unwrap();
    let section = text.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let cells =
        |row: &str| row.split('|').skip(1).map(|cell| cell.trim().replace('`', "")).collect();
    section.lines().filter(|line| line.starts_with("| `")).map(cells).collect()
}

/// A well-formed request with a command's required fields.
pub fn sample(about: &About, pid: u32) -> Value {
    let (cmd, op) = about.spelling();
    let mut request = json!({"cmd": cmd, "op": op, "pid": pid, "data": "00"});
    for field in about.fields.iter().filter(|field| field.is_required) {
        request[field.name] = match field.name {
            "pid" => json!(pid),
            "path" => json!(image("counter")),
            "op" => json!("attach"),
            "data" => json!("00"),
            "expr" => json!("0x4000"),
            "name" | "target" => json!("app:sample"),
            "stream" => json!("out"),
            "records" => json!([]),
            "filters" => json!({}),
            "oid" => json!(RPM),
            _ => json!(1),
        };
    }
    request
}
