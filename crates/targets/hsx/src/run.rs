//! Running programs to their end, without a debugger.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use hsx_protocol::Place;
use hsx_runtime::cpu::{Cpu, Fault};
use hsx_runtime::mailbox::MailboxId;
use hsx_runtime::{Answer, Config, Ending, Executive, Halt, Input, Pid, TaskState, Unmonitored};
use hsx_toolchain::{BuildError, Program};

use crate::frames;
use crate::info::ProgramInfo;
use crate::pacer::{Pacer, SLICE};
use crate::recording::{Recorder, is_recording};
pub use hsx_runtime::{Effect, Stream};

/// A recorded run waits in pieces, between which its file is written and an interrupt is noticed.
const LONGEST_RECORDED_WAIT: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error("{}: {why}", path.display())]
    Refused { path: PathBuf, why: hsx_runtime::Refusal },
    #[error("{} is a recording, which 'hsx dbg' and 'hsx profile' open", .0.display())]
    Recording(PathBuf),
    #[error("cannot write the recording: {0}")]
    Unrecorded(io::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Where a run's effects and warnings go.
pub trait Host {
    /// Called about once a millisecond while tasks run, and before each wait.
    fn perform(&mut self, effects: Vec<Effect>) -> io::Result<()>;
    fn warn(&mut self, message: String);
    /// Where the run is to be recorded, if anywhere. It is asked once the programs have loaded.
    fn recording(&mut self) -> io::Result<Option<Box<dyn Write>>>;
    /// Asked several times a second, while a run is recorded.
    fn is_interrupted(&self) -> bool;
    /// Up to `max_length` bytes of standard input, waiting up to `patience` for some. `None` once
    /// it has ended. It is asked only while a task waits for input.
    fn read(&mut self, max_length: usize, patience: Duration) -> Option<Vec<u8>>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Return,
    Exit,
    Brk(u8),
    Fault(Fault),
    /// The run reached its limit of steps.
    Limit,
    Interrupted,
    /// It waits on this mailbox, and nobody is left to send.
    Deadlock(String),
}

/// How one task ended.
#[derive(Debug)]
pub struct Outcome {
    pub pid: Pid,
    pub name: String,
    pub end: End,
    pub cpu: Cpu,
    /// Innermost first. Empty after a return or an exit.
    pub backtrace: Vec<Place>,
}

/// Gives an outcome for each program, in order. A BRK ends its task, as nobody can resume it.
pub fn run(
    paths: &[PathBuf],
    config: Config,
    max_steps: Option<u64>,
    host: &mut impl Host,
) -> Result<Vec<Outcome>, RunError> {
    let mut executive = Executive::new(config);
    let mut programs = Vec::new();
    for path in paths {
        if is_recording(path) {
            return Err(RunError::Recording(path.clone()));
        }
        let mut program = Program::load(path)?;
        let (_, warnings) = load(&mut executive, &mut program, None)
            .map_err(|why| RunError::Refused { path: path.clone(), why })?;
        warnings.into_iter().for_each(|warning| host.warn(warning));
        programs.push(program);
    }

    // Symbols are read only when something needs them.
    let index = |mut program: Program| {
        program.find_symbols();
        ProgramInfo::new(program, Vec::new())
    };
    let file = host.recording()?;
    let indexed = Vec::from_iter(programs.extract_if(.., |_| file.is_some()).map(index));
    let recorder = file.map(|file| Recorder::begin(file, &mut executive, &indexed)).transpose();
    let mut recorder = recorder.map_err(RunError::Unrecorded)?;
    let longest_wait = if recorder.is_some() { LONGEST_RECORDED_WAIT } else { Duration::MAX };

    let mut breaks = std::collections::HashMap::new();
    let mut pacer = Pacer::start();
    let mut limit = max_steps.unwrap_or(u64::MAX);
    while executive.position() < limit && !host.is_interrupted() {
        let halt = executive.run(SLICE.min(limit - executive.position()), &mut Unmonitored);
        if let Some(recorder) = &mut recorder {
            recorder
                .follow(&mut executive, matches!(halt, Halt::Ended(_)))
                .map_err(RunError::Unrecorded)?;
        }
        if let Err(why) = host.perform(executive.take_effects()) {
            // A closed pipe is the usual end of an endless program.
            let _ = recorder.map(|recorder| recorder.finish(&mut executive));
            return Err(why.into());
        }
        match halt {
            Halt::Idle => {
                let wait = pacer.idle(&mut executive);
                match (
                    feed_input(
                        &mut executive,
                        host,
                        wait.unwrap_or(Duration::MAX).min(longest_wait),
                    ),
                    wait,
                ) {
                    (Some(true), _) => pacer.catch_up(&mut executive),
                    (Some(false), _) => {}
                    (None, Some(wait)) => std::thread::sleep(wait.min(longest_wait)),
                    (None, None) => break,
                }
            }
            Halt::Break { pid, at, code } => {
                breaks.insert(pid, (at, code));
                executive.apply(Input::SetPaused { pid, paused: true }).expect("it has just run");
            }
            // The instruction that ends a task takes a position, and seldom counts as a step.
            Halt::Ended(_) if max_steps.is_some() => {
                let steps: u64 = executive.tasks().iter().map(|task| task.cpu.steps).sum();
                limit = max_steps.unwrap_or(0).saturating_add(executive.position() - steps);
            }
            Halt::Ended(_) => {}
            Halt::Yielded | Halt::Monitor => {
                pacer.catch_up(&mut executive);
                feed_input(&mut executive, host, Duration::ZERO);
            }
        }
    }

    recorder
        .map(|recorder| recorder.finish(&mut executive))
        .transpose()
        .map_err(RunError::Unrecorded)?;

    let is_stuck = executive.position() < limit;
    let (mut indexed, mut programs) = (indexed.into_iter(), programs.into_iter());
    let outcome = |task: &hsx_runtime::Task| {
        let (info, program) = (indexed.next(), programs.next());
        let brk = breaks.get(&task.pid);
        let end = match (&task.state, brk) {
            (TaskState::Ended(Ending::Returned), _) => End::Return,
            (TaskState::Ended(Ending::Exited), _) => End::Exit,
            (TaskState::Ended(Ending::Faulted { fault, .. }), _) => End::Fault(*fault),
            (_, Some(&(_, code))) => End::Brk(code),
            _ if host.is_interrupted() => End::Interrupted,
            (TaskState::Receiving(receive), _) if is_stuck => {
                End::Deadlock(mailbox_name(&executive, receive.mailbox))
            }
            _ => End::Limit,
        };
        let mut backtrace = Vec::new();
        if !matches!(end, End::Return | End::Exit)
            && let Some(info) = info.or_else(|| program.map(index))
        {
            let frames = frames::unwind(task, brk.map(|&(at, _)| at));
            backtrace.extend(frames.map(|frame| info.place(frame.site)));
        }
        Outcome { pid: task.pid, name: task.name.clone(), end, cpu: task.cpu.clone(), backtrace }
    };
    Ok(executive.tasks().iter().map(outcome).collect())
}

/// Passes input to the first task that waits on a standard input mailbox, and tells whether any
/// came in time. `None` if no task waits there or no more can come.
fn feed_input(executive: &mut Executive, host: &mut impl Host, patience: Duration) -> Option<bool> {
    let mailbox = executive.tasks().iter().find_map(|task| match &task.state {
        TaskState::Receiving(receive) => executive
            .mailboxes()
            .get(receive.mailbox)
            .filter(|mailbox| mailbox.address.is_standard_input())
            .zip(Some(receive)),
        _ => None,
    });
    // What the receive has no room for would be lost, so it is left unread.
    let (target, room) = mailbox.map(|(mailbox, receive)| {
        (mailbox.address.to_string(), mailbox.room().min(receive.max_length.max(1).into()))
    })?;
    let payload = host.read(Some(room).filter(|&room| room > 0)?, patience)?;
    Some(
        !payload.is_empty() && executive.apply(Input::Send { context: 0, target, payload }).is_ok(),
    )
}

/// Makes a task of a program, and gives its pid and what the user should be warned of. `replaced`
/// is a task that it takes the place of, and whether it takes that one's pid.
pub(crate) fn load(
    executive: &mut Executive,
    program: &mut Program,
    replaced: Option<(Pid, bool)>,
) -> Result<(Pid, Vec<String>), hsx_runtime::Refusal> {
    let (image, name) = (program.image.clone(), program.stem());
    let input = match replaced {
        Some((pid, keeps_pid)) => Input::Reload { pid, image, name, keeps_pid },
        None => Input::Load { image, name },
    };
    let Answer::Loaded { pid, unbound } = executive.apply(input)? else {
        unreachable!("a load is answered as one")
    };
    let unbound = unbound.iter().map(|(target, why)| {
        format!("{}: mailbox {target} is not bound: {why}", program.path.display())
    });
    Ok((
        pid,
        program.warnings.drain(..).map(|warning| warning.to_string()).chain(unbound).collect(),
    ))
}

pub(crate) fn mailbox_name(executive: &Executive, id: MailboxId) -> String {
    executive.mailboxes().get(id).map_or_else(String::new, |mailbox| mailbox.address.to_string())
}

/// A CAN frame, as the existing tools log it.
pub fn describe_frame(id: u16, data: &[u8]) -> String {
    format!("[CAN.tx] id={id:#05x} data={}", hex::encode(data))
}
