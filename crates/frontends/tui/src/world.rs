//! What all panels know of the program, and their way to read more.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hsx_debuggee::together::can_run;
use hsxdbg::v1::TraceRecord;
use hsxdbg::{
    BreakpointId, Cache, Capability, Client, ErrorCode, Format, Handle, Page, Pid, Place, Result,
    Task, Variable,
};

use crate::actions::Action;
use crate::desk::{Connection, Job, Standing};
use crate::highlight::Highlighter;
use crate::lookout::{Life, Lookout, Reading, Seen};
use crate::overview::{self, Overview};
use crate::waker::Waker;
use crate::widgets::Scrollback;

/// How long a frame waits for what it has asked for.
const READING_BUDGET: Duration = Duration::from_millis(15);
/// Colours may come a frame later than their text.
const HIGHLIGHTING_BUDGET: Duration = Duration::from_millis(5);
const MAX_TRAIL: usize = 64;
pub const VARIABLES_PAGE: usize = 64;
const MAX_KEPT_PAGES: usize = 64;

/// What a lookout reads with.
pub struct Reader {
    pub client: Client,
    cache: Option<Cache>,
    /// Each reading of a page costs the engine new handles, so those of one edition are kept.
    pages: HashMap<(Handle, usize, bool), Arc<Vec<Variable>>>,
    edition: u64,
}

impl Reader {
    fn new(client: Client) -> Self {
        Self { client, cache: None, pages: HashMap::new(), edition: 0 }
    }

    pub fn cache(&mut self) -> Result<&mut Cache> {
        let cache = self.cache.take().map_or_else(|| Cache::new(&self.client), Ok)?;
        Ok(self.cache.insert(cache))
    }

    /// The children from `number * VARIABLES_PAGE` on.
    pub fn page(
        &mut self,
        parent: Handle,
        number: usize,
        is_hex: bool,
    ) -> Result<Arc<Vec<Variable>>> {
        if let Some(kept) = self.pages.get(&(parent, number, is_hex)) {
            return Ok(kept.clone());
        }
        if self.pages.len() >= MAX_KEPT_PAGES {
            self.pages.clear();
        }
        let page = Page { start: number * VARIABLES_PAGE, count: VARIABLES_PAGE };
        let read = Arc::new(self.client.variables(parent, page, format(is_hex))?);
        self.pages.insert((parent, number, is_hex), read.clone());
        Ok(read)
    }
}

pub fn format(is_hex: bool) -> Format {
    if is_hex { Format::Hex } else { Format::Natural }
}

/// A row of the trace, which the other panels show in place of the present.
pub struct Picked {
    pub record: TraceRecord,
    pub place: Place,
}

#[derive(Default)]
struct Readings {
    overview: Reading<overview::Wanted, Overview>,
    place: Reading<(Pid, usize), Place>,
    has_source: Reading<(Pid, Option<String>), bool>,
}

pub struct World {
    pub standing: Standing,
    /// A command of this debugger runs the program.
    pub is_waiting: bool,
    pub wants_input: bool,
    pub overview: Arc<Overview>,
    /// Of the selected frame.
    place: Option<Place>,
    /// It is where the task was last seen, and the task has gone on.
    is_place_left: bool,
    pub has_source: bool,
    picked: Option<Picked>,
    /// How many stops there have been.
    pub stops: u64,
    pub jobs_done: u64,
    /// Rises whenever the panels should show [`World::place`] again, wherever they have been scrolled to.
    pub arrivals: u64,
    pub is_hex: bool,
    pub output: Scrollback,
    pub log: Scrollback,
    /// The values that each watch has had, oldest first.
    pub trails: BTreeMap<BreakpointId, VecDeque<String>>,
    /// Jobs that drawing has found a need for.
    pub errands: Vec<Job>,
    pub highlighter: Lookout<Highlighter>,
    lookout: Option<Lookout<Reader>>,
    readings: Readings,
    waker: Waker,
}

impl World {
    pub fn new(waker: &Waker) -> io::Result<Self> {
        Ok(Self {
            standing: Standing::default(),
            is_waiting: false,
            wants_input: false,
            overview: Arc::default(),
            place: None,
            is_place_left: false,
            has_source: false,
            picked: None,
            stops: 0,
            jobs_done: 0,
            arrivals: 0,
            is_hex: false,
            output: Scrollback::default(),
            log: Scrollback::default(),
            trails: BTreeMap::new(),
            errands: Vec::new(),
            highlighter: Lookout::start(waker, Highlighter::default)?,
            waker: waker.clone(),
            lookout: None,
            readings: Readings::default(),
        })
    }

    pub fn stand(&mut self, standing: Standing) -> io::Result<()> {
        let number = |standing: &Standing| standing.client.as_ref().map(|(_, number)| *number);
        if let Some((client, _)) =
            standing.client.clone().filter(|_| number(&standing) != number(&self.standing))
        {
            match &mut self.lookout {
                Some(lookout) => lookout.replace_reader(&self.waker, || Reader::new(client))?,
                none => *none = Some(Lookout::start(&self.waker, || Reader::new(client))?),
            }
        }
        if (standing.pid, standing.frame) != (self.standing.pid, self.standing.frame) {
            self.pick(None);
        }
        if standing.pid != self.standing.pid {
            self.readings.place = Reading::default();
        }
        if standing.client.is_none() {
            (self.readings, self.overview) = Default::default();
        }
        self.outdate(if standing.restarts == self.standing.restarts {
            Life::Live
        } else {
            Life::Lasting
        });
        self.standing = standing;
        Ok(())
    }

    pub fn outdate(&mut self, life: Life) {
        self.lookout.iter_mut().for_each(|lookout| lookout.outdate(life));
    }

    /// While there is no connection, it gives what was last seen.
    pub fn read<K: Clone + PartialEq + Send + 'static, T: Send + 'static>(
        &mut self,
        reading: &mut Reading<K, T>,
        life: Life,
        key: K,
        read: impl FnOnce(&mut Reader, K) -> Result<T> + Send + 'static,
    ) -> Seen<T> {
        let is_reachable = self.is_reachable();
        let Some(lookout) = self.lookout.as_mut().filter(|_| is_reachable) else {
            return reading.last();
        };
        let edition = lookout.edition();
        reading.get(lookout, life, key, move |reader, key| {
            if std::mem::replace(&mut reader.edition, edition) != edition {
                reader.pages.clear();
            }
            read(reader, key)
        })
    }

    /// Reads what decides which panels there are, and where they look.
    pub fn begin_frame(&mut self, shows_tasks: bool) {
        self.lookout.iter_mut().for_each(|lookout| lookout.begin_frame(READING_BUDGET));
        self.highlighter.begin_frame(HIGHLIGHTING_BUDGET);
        let mut readings = std::mem::take(&mut self.readings);
        let wanted = overview::Wanted {
            capabilities: self.standing.capabilities.clone(),
            only: self.standing.pid.filter(|_| !shows_tasks),
        };
        let last = self.overview.clone();
        let read = move |reader: &mut Reader, wanted| last.read_after(reader, wanted);
        if let Some(Ok(overview)) = self.read(&mut readings.overview, Life::Live, wanted, read) {
            self.overview = overview;
        }
        let is_moving = self.is_moving();
        self.lookout.iter_mut().for_each(|lookout| lookout.is_task_moving = is_moving);

        if let Some(key @ (pid, _)) = self.frame() {
            let read =
                |reader: &mut Reader, (pid, index)| Ok(reader.client.frame(pid, index)?.place);
            self.place = match self.read(&mut readings.place, Life::Still, key, read) {
                Some(place) => place.ok().map(Arc::unwrap_or_clone),
                None => self.task().map(|task| task.place.clone()),
            };
            self.is_place_left = is_moving || readings.place.is_awaited();
            // A script has no sources until it has begun, so the question comes again with each file.
            let key = (pid, self.place.as_ref().and_then(|place| place.file.clone()));
            let found = self.read(&mut readings.has_source, Life::Lasting, key, find_source);
            self.has_source =
                found.map_or(self.has_source, |found| found.is_ok_and(|found| *found));
        } else {
            self.place = None;
        }
        self.readings = readings;
    }

    pub fn has_late_answer(&self) -> bool {
        self.highlighter.has_late_answer()
            || self.lookout.as_ref().is_some_and(Lookout::has_late_answer)
    }

    pub fn silent_since(&self) -> Option<Instant> {
        self.lookout.as_ref()?.silent_since()
    }

    pub fn is_reachable(&self) -> bool {
        matches!(self.standing.connection, Connection::Launched | Connection::Connected { .. })
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.standing.connection, Connection::Connected { .. })
    }

    pub fn is_in_past(&self) -> bool {
        self.overview.timeline.as_ref().is_some_and(|timeline| timeline.is_in_past)
    }

    pub fn is_observer(&self) -> bool {
        matches!(self.standing.connection, Connection::Connected { is_observer: true, .. })
    }

    pub fn can(&self, capability: Capability) -> bool {
        self.standing.capabilities.contains(&capability)
    }

    pub fn allows(&self, action: Action) -> bool {
        action.needs().iter().all(|&capability| self.can(capability))
    }

    /// The current task and its selected frame.
    pub fn frame(&self) -> Option<(Pid, usize)> {
        self.standing.pid.map(|pid| (pid, self.standing.frame))
    }

    pub fn task(&self) -> Option<&Task> {
        self.overview.tasks.iter().find(|task| Some(task.pid) == self.standing.pid)
    }

    /// Whether the current task runs, at this debugger's command or another's.
    pub fn is_moving(&self) -> bool {
        let runs = |task: &Task| !task.is_stopped && can_run(task);
        self.is_waiting || self.is_shared() && self.task().is_some_and(runs)
    }

    /// Whether none of this debugger's tasks can run any more.
    pub fn has_ended(&self) -> bool {
        let is_own = |task: &&Task| !self.is_shared() || self.standing.attached.contains(&task.pid);
        !self.is_moving() && !self.overview.tasks.iter().filter(is_own).any(can_run)
    }

    /// What the panels should show.
    pub fn place(&self) -> Option<&Place> {
        self.picked.as_ref().map(|picked| &picked.place).or(self.place.as_ref())
    }

    /// Whether [`World::place`] is worth scrolling to.
    pub fn is_place_settled(&self) -> bool {
        self.picked.is_some() || !self.is_place_left
    }

    pub fn picked(&self) -> Option<&Picked> {
        self.picked.as_ref()
    }

    pub fn pick(&mut self, picked: Option<Picked>) {
        self.picked = picked;
        self.arrivals += 1;
    }

    /// The places of the breakpoints that could stop the current task, each with whether it is enabled.
    pub fn marks(&self) -> impl Iterator<Item = (&Place, bool)> {
        let own = self
            .overview
            .breakpoints
            .iter()
            .filter(|it| it.spec.pid.is_none_or(|pid| Some(pid) == self.standing.pid));
        own.flat_map(|it| it.places.iter().map(|place| (place, it.spec.enabled)))
    }

    pub fn note_watched(&mut self, id: BreakpointId, value: &str) {
        let trail = self.trails.entry(id).or_default();
        if trail.back().is_none_or(|last| last != value) {
            trail.drain(..(trail.len() + 1).saturating_sub(MAX_TRAIL));
            trail.push_back(value.to_owned());
        }
    }
}

/// Whether the text of any of a task's sources can be had.
fn find_source(reader: &mut Reader, (pid, current): (Pid, Option<String>)) -> Result<bool> {
    const MAX_TRIED: usize = 16;
    let has = |file: &str| reader.client.source(pid, file, Page::first(0)).is_ok();
    if current.as_deref().is_some_and(has) {
        return Ok(true);
    }
    match reader.client.sources(pid) {
        Err(error) if error.code == ErrorCode::Unsupported => Ok(false),
        sources => Ok(sources?
            .iter()
            .enumerate()
            .any(|(tried, it)| it.path.is_some() || tried < MAX_TRIED && has(&it.file))),
    }
}
