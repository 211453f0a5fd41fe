//! The examples of `docs/protocol.md` are real conversations.

use serde_json::Value;

use crate::support::{Execd, repository};
use crate::wire::assert_has;

#[test]
fn every_example_is_what_the_executive_answers() {
    let page = std::fs::read_to_string(repository().join("docs/protocol.md")).unwrap();
    let examples =
        Vec::from_iter(page.split("```").filter_map(|block| block.strip_prefix("jsonl\n")));
    assert!(examples.len() >= 4);
    let folder = format!("{}/examples/mailbox/", repository().display());
    for example in examples {
        let execd = Execd::start();
        let (mut wire, mut reply, mut session) = (execd.wire(), Value::Null, String::new());
        for (direction, text) in example.lines().map(|line| line.split_at(2)) {
            let text = text.replace("/apps/", &folder).replace("\"S\"", &session);
            let line: Value = serde_json::from_str(&text).unwrap();
            match (direction, line["type"].as_str()) {
                ("> ", _) => {
                    reply = wire.ask(line);
                    session = reply.pointer("/session/id").map_or(session, Value::to_string);
                }
                (_, Some(kind)) => assert_has(&wire.expect(kind), line),
                (_, None) => assert_has(&reply, line),
            }
        }
    }
}
