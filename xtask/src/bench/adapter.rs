//! The debug adapter, beside debugpy on a like program. One client drives both.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::timing::median;
use super::{Scoreboard, hsx};
use crate::python;

const LAUNCHES: usize = 11;
const STEPS: usize = 2000;
/// Each of debugpy's takes tens of milliseconds.
const PEER_STEPS: usize = 40;

/// Each loops for ever in a function with three locals. Line 5 is in the loop.
const PROGRAMS: [(&str, &str); 3] = [
    (
        "loop.py",
        "def work():\n    total, count = 0, 0\n    step = 1\n    while True:\n        total = total + count\n        count = count + step\nwork()\n",
    ),
    (
        "loop.lua",
        "local function work()\n  local total, count = 0, 0\n  local step = 1\n  while true do\n    total = total + count\n    count = count + step\n  end\nend\nwork()\n",
    ),
    (
        "loop.mvasm",
        "main: CALL work\nwork: LDI R1, 0 ;@local total reg R1\nLDI R2, 0 ;@local count reg R2\nLDI R3, 1 ;@local step reg R3\nagain: ADD R1, R1, R2\nADD R2, R2, R3\nJMP again\n",
    ),
];
const LINE: u32 = 5;

struct Editor {
    adapter: Child,
    messages: BufReader<ChildStdout>,
    /// Read while another was awaited.
    early: Vec<Value>,
    last_seq: u64,
}

impl Editor {
    fn send(&mut self, command: &str, arguments: Value) -> Result<u64> {
        self.last_seq += 1;
        let body = json!({"seq": self.last_seq, "type": "request", "command": command, "arguments": arguments}).to_string();
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.adapter.stdin.as_ref().context("no pipe")?.write_all(frame.as_bytes())?;
        Ok(self.last_seq)
    }

    fn await_body(&mut self, key: &str, value: Value) -> Result<Value> {
        loop {
            if let Some(index) = self.early.iter().position(|message| message[key] == value) {
                let mut message = self.early.remove(index);
                ensure!(message["success"] != false, "a request failed: {message}");
                return Ok(message["body"].take());
            }
            let mut header = String::new();
            while !header.ends_with("\r\n\r\n") {
                ensure!(self.messages.read_line(&mut header)? > 0, "the adapter has ended");
            }
            let mut body = vec![0; header.trim_start_matches("Content-Length:").trim().parse()?];
            self.messages.read_exact(&mut body)?;
            self.early.push(serde_json::from_slice(&body)?);
        }
    }

    fn ask(&mut self, command: &str, arguments: Value) -> Result<Value> {
        let seq = self.send(command, arguments)?;
        self.await_body("request_seq", seq.into())
    }

    /// Gives the thread that has stopped, and the seconds since the adapter's start.
    fn run_to_breakpoint(mut adapter: Command, program: &Path) -> Result<(Self, Value, f64)> {
        let start = Instant::now();
        let mut adapter = adapter.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let messages = BufReader::new(adapter.stdout.take().context("no pipe")?);
        let mut editor = Self { adapter, messages, early: Vec::new(), last_seq: 0 };
        editor.ask("initialize", json!({"adapterID": "bench", "pathFormat": "path"}))?;
        editor.send("launch", json!({"program": program, "console": "internalConsole"}))?;
        editor.await_body("event", "initialized".into())?;
        editor.ask(
            "setBreakpoints",
            json!({"source": {"path": program}, "breakpoints": [{"line": LINE}]}),
        )?;
        editor.ask("configurationDone", json!({}))?;
        let stop = editor.await_body("event", "stopped".into())?;
        let seconds = start.elapsed().as_secs_f64();
        ensure!(stop["reason"] == "breakpoint", "{} stopped for {stop}", program.display());
        Ok((editor, stop["threadId"].clone(), seconds))
    }

    /// As an editor does it, each request after the last one's answer. Gives the milliseconds.
    fn step(&mut self, thread: &Value) -> Result<f64> {
        let start = Instant::now();
        self.ask("next", json!({"threadId": thread}))?;
        self.await_body("event", "stopped".into())?;
        self.ask("threads", json!({}))?;
        let stack = self.ask("stackTrace", json!({"threadId": thread, "levels": 20}))?;
        let scopes = self.ask("scopes", json!({"frameId": stack["stackFrames"][0]["id"]}))?;
        let locals = self.ask(
            "variables",
            json!({"variablesReference": scopes["scopes"][0]["variablesReference"]}),
        )?;
        let milliseconds = start.elapsed().as_secs_f64() * 1e3;
        ensure!(locals["variables"].as_array().map(Vec::len) == Some(3), "the locals are {locals}");
        self.early.clear();
        Ok(milliseconds)
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.ask("disconnect", json!({"terminateDebuggee": true}));
        let _ = self.adapter.wait();
    }
}

pub fn measure(board: &mut Scoreboard) -> Result<()> {
    let (folder, python) = (tempfile::tempdir()?, python::environment()?);
    let (mut launches, mut steps) = (<[Vec<f64>; 3]>::default(), <[Vec<f64>; 3]>::default());
    for round in 0..LAUNCHES {
        for (index, (name, text)) in PROGRAMS.into_iter().enumerate() {
            let (program, is_peer) = (folder.path().join(name), index == 0);
            std::fs::write(&program, text)?;
            let mut adapter = if is_peer { Command::new(&python) } else { hsx(["dap"]) };
            if is_peer {
                adapter.args(["-m", "debugpy.adapter"]);
            }
            let (mut editor, thread, seconds) = Editor::run_to_breakpoint(adapter, &program)?;
            launches[index].push(seconds * 1e3);
            for _ in (0..if is_peer { PEER_STEPS } else { STEPS }).filter(|_| round == 0) {
                steps[index].push(editor.step(&thread)?);
            }
        }
    }
    let ([peer_launch, launches @ ..], [peer_step, steps @ ..]) = (launches.map(median), steps);

    println!("| Debug adapter | Measured | Target |\n|---|---|---|");
    board.figure("debugpy, from its start to the first breakpoint, ms", peer_launch, None);
    board.figure("debugpy, a step with its requests, ms", median(peer_step), None);
    for ((name, launch), mut steps) in ["Lua", "HSX"].into_iter().zip(launches).zip(steps) {
        steps.sort_by(f64::total_cmp);
        board.figure(&format!("{name}, to the first breakpoint, ms"), launch, None);
        board.figure(
            &format!("{name}, as a percentage of debugpy's"),
            100.0 * launch / peer_launch,
            Some(10.0),
        );
        board.figure(&format!("{name}, a step with its requests, ms"), steps[STEPS / 2], Some(2.0));
        board.figure(&format!("{name}, its 99th percentile, ms"), steps[STEPS * 99 / 100], None);
    }
    Ok(())
}
