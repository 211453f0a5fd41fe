//! Frames to the debug adapter, with a program launched. An input is a stream of them, or a body on each line.

use std::sync::Arc;

use hsx_dap::{Adapter, Request, read_frame};
use serde_json::{Value, json};

use crate::debugging::{launch_typed, serve};
use crate::repository;

/// Their arguments can name a host, or a file to write.
const WITHHELD: [&str; 3] = ["launch", "attach", "restart"];

fn body(command: &str, arguments: Value) -> String {
    json!({"seq": 1, "type": "request", "command": command, "arguments": arguments}).to_string()
}

/// Tells whether it has succeeded. A request gets exactly one response.
fn handle(adapter: &mut Adapter, request: Request) -> bool {
    adapter.handle(request);
    let responses = adapter.take_messages().into_iter().filter(|it| it["type"] == "response");
    let responses = Vec::from_iter(responses);
    assert_eq!(responses.len(), 1);
    responses[0]["success"] == true
}

pub fn run(bytes: &[u8]) -> bool {
    let mut stream = bytes;
    let bodies = match bytes.starts_with(b"{") {
        true => bytes.split(|&byte| byte == b'\n').map(Vec::from).collect(),
        false => Vec::from_iter(std::iter::from_fn(|| read_frame(&mut stream).ok()?)),
    };
    let requests = bodies.iter().filter_map(|body| Request::parse(body).ok()?);
    let requests = Vec::from_iter(requests.filter(|it| !WITHHELD.contains(&it.command.as_str())));
    if requests.is_empty() {
        return false;
    }

    let program = repository("fuzz/programs/typed.c");
    let opening = [
        body("initialize", json!({"adapterID": "hsx"})),
        body("launch", json!({"program": program, "stopOnEntry": true})),
        body("configurationDone", json!({})),
        body("stackTrace", json!({"threadId": 1})),
    ];
    let mut adapter =
        Adapter::new(Arc::new(|_| Ok(serve(launch_typed()))), Default::default(), || {});
    for body in opening {
        assert!(handle(&mut adapter, Request::parse(body.as_bytes()).unwrap().unwrap()), "{body}");
    }
    requests.into_iter().fold(false, |is_well, request| handle(&mut adapter, request) | is_well)
}

pub fn seeds() -> Vec<Vec<u8>> {
    let source = json!({"path": "typed.c", "sourceReference": 0});
    let (thread, memory) = (json!({"threadId": 1, "granularity": "instruction"}), "0x4000");
    let line = json!({"line": 23, "column": 1, "condition": "depth", "hitCondition": ">= 2", "logMessage": "{sum}"});
    let requests = [
        ("setBreakpoints", json!({"source": source, "breakpoints": [line], "lines": [24]})),
        (
            "setFunctionBreakpoints",
            json!({"breakpoints": [{"name": "visit", "hitCondition": "%2"}]}),
        ),
        (
            "setInstructionBreakpoints",
            json!({"breakpoints": [{"instructionReference": "0x10", "offset": -4}]}),
        ),
        ("setExceptionBreakpoints", json!({"filters": ["uncaught"]})),
        (
            "dataBreakpointInfo",
            json!({"name": "head", "frameId": 1, "bytes": 4, "asAddress": false}),
        ),
        (
            "setDataBreakpoints",
            json!({"breakpoints": [{"dataId": "head.mode", "accessType": "write"}]}),
        ),
        ("breakpointLocations", json!({"source": source, "line": 20, "endLine": 30})),
        ("scopes", json!({"frameId": 1})),
        (
            "variables",
            json!({"variablesReference": 3, "start": 1, "count": 2, "format": {"hex": true}}),
        ),
        ("setVariable", json!({"variablesReference": 3, "name": "ratio", "value": "2"})),
        ("setExpression", json!({"frameId": 1, "expression": "wide", "value": "-1"})),
        ("evaluate", json!({"frameId": 1, "expression": "head.next", "context": "watch"})),
        ("completions", json!({"frameId": 1, "text": "é head.n", "column": 9, "line": 1})),
        ("readMemory", json!({"memoryReference": memory, "offset": -2, "count": 16})),
        (
            "writeMemory",
            json!({"memoryReference": memory, "offset": 2, "data": "AAE=", "allowPartial": true}),
        ),
        (
            "disassemble",
            json!({"memoryReference": "0x20", "offset": 4, "instructionOffset": -9, "instructionCount": 20}),
        ),
        ("stackTrace", json!({"threadId": 1, "startFrame": 0, "levels": 2})),
        ("source", json!({"source": source, "sourceReference": 1})),
        ("gotoTargets", json!({"source": source, "line": 32})),
        ("goto", json!({"threadId": 1, "targetId": 1})),
        ("traceRecords", json!({"limit": 5})),
        ("readRegisters", json!({})),
        ("stepIn", thread.clone()),
        ("stepBack", thread.clone()),
        ("restartFrame", json!({"frameId": 1})),
        ("continue", thread),
    ];
    let bodies = requests.map(|(command, arguments)| body(command, arguments));
    let framed = |body: &String| format!("Content-Length: {}\r\n\r\n{body}", body.len());
    let few = bodies.windows(3).map(|few| few.join("\n"));
    few.chain([bodies[..2].iter().map(framed).collect()]).map(String::into_bytes).collect()
}
