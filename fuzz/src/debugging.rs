//! Expressions and the commands that take them, and a look around a program that other targets have read.

use std::ops::ControlFlow::{self, Continue};
use std::sync::LazyLock;
use std::time::Duration;

use hsx_cli::{Console, Interpreter, Session, Tone};
use hsx_target::{HsxTarget, Launch, ProgramSpec};
use hsx_toolchain::Program;
use hsxdbg::{BreakpointSpec, Client, Event, Format, Handle, Location, Motion};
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

pub fn launch_typed() -> HsxTarget {
    let folder = folder_with(&[("t.hxe", &TYPED[0]), ("t.sym", &TYPED[1])]);
    launch(folder.path().join("t.hxe")).unwrap()
}

/// It changes nothing, so one program serves for all, which is a hundred times as fast.
fn look(expression: &str) -> bool {
    static STOPPED: LazyLock<(Client, Handle)> = LazyLock::new(|| {
        let client = serve(launch_typed());
        client.wait_for_stop(drop).unwrap();
        client.add_breakpoint(BreakpointSpec::at(Location::Symbol("visit".into())), None).unwrap();
        client.resume(1, Motion::Continue).and_then(|()| client.wait_for_stop(drop)).unwrap();
        let frame = client.frame(1, 0).unwrap().handle;
        (client, frame)
    });
    STOPPED.0.look(STOPPED.1, expression, Format::Natural).is_ok()
}

/// Lines of commands, or else one expression.
pub fn expression(bytes: &[u8]) -> bool {
    let is_command = |line: &str| {
        let name = line.split([' ', '/']).next();
        COMMANDS.split_whitespace().any(|known| Some(known) == name)
    };
    let text = String::from_utf8_lossy(bytes);
    if !is_command(&text) {
        return look(&text);
    }
    // The steps in between bring conditions and watches to work.
    let lines =
        text.lines().filter(|line| is_command(line)).take(8).flat_map(|line| ["stepi 2", line]);
    converse(launch_typed(), ["advance visit"].into_iter().chain(lines))
}

pub fn seeds() -> Vec<Vec<u8>> {
    let text = std::fs::read_to_string(repository("fuzz/programs/commands.txt")).unwrap();
    text.split("\n\n").map(Vec::from).collect()
}
