//! The screen's loop: take in news and keys, draw, and sleep until there is a reason not to.

mod bars;
mod doing;
mod help;
mod input;
mod news;
mod own_commands;
mod pace;
mod prompt;
mod view;

use std::io;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use crossterm::event::Event;
use hsx_cli::{Session, TypedLines};
use hsxdbg::Progress;

use crate::Options;
use crate::config::{Config, Role};
use crate::desk::{Desk, Job, Manner, Work};
use crate::effect::Effect;
use crate::lookout::Life;
use crate::terminal::{self, Screen, Stopper};
use crate::waker::Waker;
use crate::widgets::Line;
use crate::workspace::{Edge, Workspace};
use crate::world::World;
use help::Help;
use pace::Pace;
use prompt::Prompt;
use view::Places;

/// How long news may keep a key waiting.
const NEWS_BUDGET: Duration = Duration::from_millis(5);

/// What has the keyboard in place of the panels.
enum Modal {
    Prompt(Prompt),
    Confirm(String, Box<Effect>),
    Help(Help),
}

/// What only the terminal can do.
enum Chore {
    Copy(String),
    Wipe,
    Suspend,
}

pub struct App {
    is_monitor: bool,
    config: Config,
    desk: Desk,
    world: World,
    workspace: Workspace,
    pace: Pace,
    places: Places,
    modal: Option<Modal>,
    /// It lasts until the next key.
    message: Line,
    /// Why the program has stopped, if it has failed. That stays until it is somewhere else.
    alarm: Option<Line>,
    progress: Option<Progress>,
    typed: TypedLines,
    /// The number of the log's line with the last command that was typed.
    echoed_at: usize,
    /// What is to run at the start, last first. Each waits for the one before.
    opening: Vec<Job>,
    has_had_input: bool,
    /// Since the last stop. A write that was found on the way back has not happened yet.
    has_travelled: bool,
    dragged: Option<Edge>,
    chores: Vec<Chore>,
    exit_status: Option<u8>,
}

impl App {
    pub fn new(session: Session, mut options: Options, waker: &Waker) -> io::Result<Self> {
        let (is_named, path) = (options.config.is_some(), Config::locate(options.config));
        if let Some(missing) = path.as_ref().filter(|path| is_named && !path.exists()) {
            options.warnings.push(format!(
                "{} does not exist; the built-in settings are used",
                missing.display()
            ));
        }
        let config = match Config::read(path.clone()) {
            Err(why) if is_named => return Err(io::Error::other(why)),
            read => read.unwrap_or_else(|why| {
                options.warnings.push(format!("{why}; the built-in settings are used"));
                Config::built_in(path)
            }),
        };
        let usual = if options.is_monitor { "monitor" } else { &config.layout };
        let layout = config
            .layout_named(options.layout.as_deref().unwrap_or(usual))
            .map_err(io::Error::other)?;
        let attachment = options.pid.map(|pid| Job::command(format!("attach {pid}")));
        let scripts =
            options.scripts.into_iter().map(|path| Job::new(Work::Script(path), Manner::Typed));
        let mut app = Self {
            is_monitor: options.is_monitor,
            desk: Desk::start(session, waker.clone())?,
            world: World::new(waker)?,
            workspace: Workspace::new(&config, layout),
            config,
            pace: Pace::new(),
            places: Places::default(),
            modal: None,
            message: Line::default(),
            alarm: None,
            progress: None,
            typed: TypedLines::open(options.history, options.history_limit),
            echoed_at: 0,
            opening: attachment
                .into_iter()
                .chain(scripts)
                .chain(options.commands.into_iter().map(Job::typed))
                .rev()
                .collect(),
            has_had_input: false,
            has_travelled: false,
            dragged: None,
            chores: Vec::new(),
            exit_status: None,
        };
        options.warnings.iter().for_each(|warning| app.tell(Role::Warning, warning));
        Ok(app)
    }

    pub fn run(mut self, stopper: &Stopper) -> io::Result<u8> {
        // The terminal is given back before the desk is waited for.
        let mut screen = Screen::open(self.config.has_mouse)?;
        let events = terminal::listen(stopper.clone())?;
        while !stopper.is_raised() {
            let is_busy = self.turn(&mut screen, &events)?;
            if let Some(status) = self.exit_status {
                return Ok(status);
            }
            if !is_busy {
                stopper.waker.sleep(self.pace.next_deadline(&self.world));
            }
        }
        Ok(0)
    }

    /// Tells whether more may be waiting.
    fn turn(&mut self, screen: &mut Screen, events: &Receiver<Event>) -> io::Result<bool> {
        let (start, mut is_busy) = (Instant::now(), false);
        while !is_busy && let Some(news) = self.desk.next_news() {
            self.hear(news)?;
            is_busy = start.elapsed() > NEWS_BUDGET;
        }
        if self.pace.is_holding() {
            return Ok(is_busy);
        }
        if self.pace.take_refresh(&self.world) {
            self.world.outdate(Life::Live);
        }
        if self.world.has_late_answer() {
            self.pace.draw_soon();
        }
        // A key acts on what is drawn, so each has a frame before it.
        if self.pace.is_frame_due() {
            let has_changed = screen.draw(|frame| self.draw(frame))?;
            self.pace.note_frame(has_changed);
            std::mem::take(&mut self.world.errands).into_iter().for_each(|job| self.submit(job));
        }
        while !self.pace.is_holding()
            && let Ok(event) = events.try_recv()
        {
            let was_typing = matches!(self.modal, Some(Modal::Prompt(_)));
            self.handle(event);
            self.pace.draw_now();
            is_busy = true;
            if !(was_typing && matches!(self.modal, Some(Modal::Prompt(_)))) {
                break;
            }
        }
        for chore in self.chores.drain(..) {
            match chore {
                Chore::Copy(text) => screen.copy(&text)?,
                Chore::Wipe => screen.wipe()?,
                Chore::Suspend => screen.suspend()?,
            }
        }
        Ok(is_busy)
    }

    fn submit(&mut self, job: Job) {
        if let (Work::Line(line), Manner::Typed) = (&job.work, job.manner) {
            self.echoed_at = self.world.log.numbers().end;
            self.world.log.add(Role::Key, &format!("> {line}"));
        }
        self.pace.note_job();
        self.desk.submit(job);
    }

    /// In the message row and in the log.
    fn tell(&mut self, role: Role, text: &str) {
        self.world.log.add(role, text);
        self.message = Line::of(role, text.lines().next().unwrap_or_default());
    }
}
