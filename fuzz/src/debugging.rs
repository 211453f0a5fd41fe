//! Expressions and the commands that take them, and a look around a program that other targets have read.

use std::ops::ControlFlow::{self, Continue};
use std::sync::LazyLock;
use std::time::Duration;

use hsx_cli::{Console, Interpreter, Session, Tone};
use hsx_target::{HsxTarget, Launch, ProgramSpec};
use hsx_toolchain::Program;
use hsxdbg::{Client, Event};
use serde_json::Value;

use crate::{folder_with, repository};

/// Those that neither run the program for long nor name a file or a host.
const COMMANDS: &str = "print expand set whatis locals globals list disasm regs mem x bt frame up down break tbreak \
    log watch rwatch display condition ignore delete clear enable disable breaks return jump last history \
    bookmark send val.get val.set sched mailboxes task help";

struct Unheard;

impl Console for Unheard {
    fn event(&mut self, _: Event) -> ControlFlow<()> {
        Continue(())
    }

    fn show(&mut self, _: Vec<(Tone, String)>) -> ControlFlow<()> {
        Continue(())
    }

    fn json_line(&mut self, _: &Value) -> ControlFlow<()> {
        Continue(())
    }

    fn document(&mut self, _: Value) {}
}

pub fn launch(program: impl Into<ProgramSpec>) -> hsxdbg::Result<HsxTarget> {
    HsxTarget::launch(Launch { programs: vec![program.into()], ..Launch::default() })
}

pub fn serve(target: HsxTarget) -> Client {
    Client::new(hsx_engine::spawn(Default::default(), target).unwrap())
}

/// Tells whether the last line has succeeded. A program may sleep or spin, so one that takes its time is interrupted.
pub fn converse<'a>(target: HsxTarget, lines: impl IntoIterator<Item = &'a str>) -> bool {
    let mut session = Session::launched(serve(target), None);
    let (interrupt, (is_working, work)) = (session.interrupt(), std::sync::mpsc::channel::<()>());
    std::thread::spawn(move || {
        while work.recv_timeout(Duration::from_millis(250))
            == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
        {
            interrupt.raise();
        }
    });
    let mut is_well = session.begin(&mut Unheard, false).is_ok();
    for line in lines {
        session.complete(line);
        is_well = session.execute(line, &mut Unheard).is_ok();
    }
    session.end();
    drop(is_working);
    is_well
}

pub fn look_around(target: HsxTarget) {
    let lines = "list;disasm;stepi 40;bt;locals;globals;up;locals;regs;mem regions;break main;next;\
        values;commands;mailboxes all;reverse-stepi;reverse-next;ps;goto start";
    converse(target, lines.split(';'));
}

/// Only symbols of hsx's own compiler have types.
pub static TYPED: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let program = Program::load(&repository("fuzz/programs/typed.c")).unwrap();
    [program.image.to_bytes().unwrap(), program.symbols.unwrap().to_bytes()]
});

/// Each line is a command, or else an expression to print.
pub fn expression(bytes: &[u8]) -> bool {
    let is_command = |line: &str| {
        let name = line.split([' ', '/']).next();
        COMMANDS.split_whitespace().any(|known| Some(known) == name)
    };
    let text = String::from_utf8_lossy(bytes);
    let lines = text.lines().take(8).map(|line| match is_command(line) {
        true => line.to_owned(),
        false => format!("print {line}"),
    });
    let (lines, folder) =
        (Vec::from_iter(lines), folder_with(&[("t.hxe", &TYPED[0]), ("t.sym", &TYPED[1])]));
    // The steps in between bring conditions and watches to work.
    let steps = lines.iter().flat_map(|line| ["stepi 2", line]);
    converse(
        launch(folder.path().join("t.hxe")).unwrap(),
        ["advance visit"].into_iter().chain(steps),
    )
}

pub fn seeds() -> Vec<Vec<u8>> {
    let text = std::fs::read_to_string(repository("fuzz/programs/commands.txt")).unwrap();
    text.split("\n\n").map(Vec::from).collect()
}
