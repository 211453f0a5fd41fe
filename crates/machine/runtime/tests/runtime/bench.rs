//! A test bench: an executive, programs given as assembly text, and a clock that never waits.

use std::path::Path;
use std::sync::Arc;

use hsx_image::Image;
use hsx_runtime::{
    Answer, Config, Effect, Executive, Halt, Input, Pid, Refusal, Stream, Task, Unmonitored,
};
use hsx_toolchain::{LinkOptions, Unit, link};

pub const STANDALONE: Config = Config { standalone: true, ..EXECUTIVE };
pub const EXECUTIVE: Config = Config {
    standalone: false,
    libm: true,
    mailbox_profile: hsx_runtime::mailbox::Profile::DESKTOP,
};

/// `|` separates lines, except in a line that declares metadata.
pub fn assemble(source: &str) -> Arc<Image> {
    let split =
        |line: &str| if line.contains('{') { line.to_owned() } else { line.replace('|', "\n") };
    let text = source.lines().map(split).collect::<Vec<_>>().join("\n");
    let unit =
        Unit::assemble(Path::new("app.mvasm"), text.as_bytes()).unwrap_or_else(|e| panic!("{e}"));
    Arc::new(link(&[unit], Path::new("app.hxe"), &LinkOptions::default()).unwrap().image)
}

pub struct Bench {
    pub executive: Executive,
    pub effects: Vec<Effect>,
}

impl Bench {
    pub fn new(config: Config) -> Self {
        Self { executive: Executive::new(config), effects: Vec::new() }
    }

    /// Loads the programs in order and runs them until nothing more can happen.
    pub fn ran(config: Config, sources: &[&str]) -> Self {
        let mut bench = Self::new(config);
        sources.iter().for_each(|source| _ = bench.load(source));
        bench.settle();
        bench
    }

    pub fn try_load(&mut self, image: Arc<Image>) -> Result<Pid, Refusal> {
        match self.executive.apply(Input::Load { image, name: "unnamed".into() })? {
            Answer::Loaded { pid, .. } => Ok(pid),
            other => panic!("a load answered {other:?}"),
        }
    }

    pub fn load(&mut self, source: &str) -> Pid {
        self.try_load(assemble(source)).unwrap()
    }

    pub fn apply(&mut self, input: Input) -> Answer {
        self.executive.apply(input).unwrap()
    }

    pub fn run(&mut self, budget: u64) -> Halt {
        let halt = self.executive.run(budget, &mut Unmonitored);
        self.effects.extend(self.executive.take_effects());
        halt
    }

    /// Runs, without moving the clock, until no task can or one meets a BRK.
    pub fn run_until_idle(&mut self) -> Halt {
        loop {
            assert!(self.executive.position() < 50_000_000, "the programs do not end");
            if let halt @ (Halt::Idle | Halt::Break { .. }) = self.run(1_000_000) {
                return halt;
            }
        }
    }

    /// The same, but jumps to each deadline.
    pub fn settle(&mut self) -> Halt {
        loop {
            match (self.run_until_idle(), self.executive.next_deadline()) {
                (Halt::Idle, Some(deadline)) => _ = self.apply(Input::Clock(deadline)),
                (halt, _) => return halt,
            }
        }
    }

    pub fn task(&self, pid: Pid) -> &Task {
        self.executive.task(pid).unwrap()
    }

    pub fn regs(&self, pid: Pid) -> [u32; 16] {
        self.task(pid).cpu.regs.0
    }

    pub fn output(&self, from: Pid, wanted: Stream) -> String {
        let pieces = self.effects.iter().filter_map(|effect| match effect {
            Effect::Output { pid, stream, bytes } if (*pid, *stream) == (from, wanted) => {
                Some(&bytes[..])
            }
            _ => None,
        });
        String::from_utf8(pieces.collect::<Vec<_>>().concat()).unwrap()
    }

    /// The payloads waiting in the mailbox that `target` names in full.
    pub fn queued(&self, target: &str) -> Vec<Vec<u8>> {
        let mailbox = self.executive.mailboxes().iter().find(|m| m.address.to_string() == target);
        mailbox.unwrap().queue.messages().map(|message| message.payload.to_vec()).collect()
    }
}
