//! The overview of sessions, and of one program.

use hsx_debuggee::words;
use hsxdbg::{Capability, Mailbox, Page, Pid, PublishedValue, Result, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Tool};
use crate::report::State;
use crate::session::Program;
use crate::views::{BreakpointView, PlaceView, clipped, next_page};

const LISTED: usize = 25;

/// Lists the sessions. For one of them it adds the tasks or coroutines, the breakpoints with their hit counts, and an HSX
/// executive's mailboxes and published values.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Status {
    /// Needed only with several programs.
    session: Option<u32>,
    /// The first of each list to give, counting from 0.
    start: Option<usize>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Overview {
    sessions: Vec<SessionView>,
    /// The one that the rest is of.
    session: Option<u32>,
    tasks: Option<Vec<TaskView>>,
    breakpoints: Option<Vec<BreakpointView>>,
    mailboxes: Option<Vec<MailboxView>>,
    values: Option<Vec<ValueView>>,
    more: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
struct SessionView {
    session: u32,
    program: String,
    state: State,
}

#[derive(Serialize, JsonSchema)]
struct TaskView {
    task: Pid,
    name: String,
    /// What it does when the program runs.
    activity: String,
    #[serde(flatten)]
    place: PlaceView,
}

#[derive(Serialize, JsonSchema)]
struct MailboxView {
    name: String,
    messages: usize,
    bytes_used: usize,
    capacity: usize,
    /// The tasks that wait for a message.
    waiters: Vec<Pid>,
}

#[derive(Serialize, JsonSchema)]
struct ValueView {
    name: String,
    value: String,
    unit: Option<String>,
    owner: Pid,
}

impl Tool for Status {
    const NAME: &str = "status";
    const ONLY_READS: bool = true;
    type Reply = Overview;

    fn run(self, call: &Call) -> Result<Overview> {
        let brief = |program: &mut Program| {
            Ok(SessionView {
                session: program.session,
                program: clipped(&program.name, 200),
                state: State::of(program),
            })
        };
        let sessions = call
            .sessions
            .all()
            .iter()
            .filter_map(|(_, session)| session.with(brief).ok())
            .collect();
        let page = Page { start: self.start.unwrap_or(0), count: LISTED };
        let detailed = match call.sessions.find(self.session) {
            Ok((_, session)) => session.with(|program| details(program, page))?,
            Err(_) if self.session.is_none() => Overview::default(),
            Err(why) => return Err(why),
        };
        Ok(Overview { sessions, ..detailed })
    }
}

fn details(program: &Program, page: Page) -> Result<Overview> {
    let (mut overview, mut more) =
        (Overview { session: Some(program.session), ..Overview::default() }, Vec::new());
    let Ok(client) = program.client() else { return Ok(overview) };
    let task = |task: &Task| TaskView {
        task: task.pid,
        name: clipped(&task.name, 100),
        activity: words::activity(task),
        place: (&task.place).into(),
    };
    overview.tasks = listed("tasks", &program.debuggee.tasks()?, task, page, &mut more);
    overview.breakpoints =
        listed("breakpoints", &client.breakpoints()?, |it| it.into(), page, &mut more);
    if program.debuggee.can(Capability::Executive) {
        let mut mailboxes = client.mailboxes()?;
        mailboxes.retain(|mailbox| !mailbox.built_in || !mailbox.waiters.is_empty());
        let mailbox = |it: &Mailbox| MailboxView {
            name: it.target.clone(),
            messages: it.depth,
            bytes_used: it.bytes_used,
            capacity: it.capacity,
            waiters: it.waiters.iter().copied().take(LISTED).collect(),
        };
        let value = |it: &PublishedValue| ValueView {
            name: it
                .entry
                .name
                .as_ref()
                .map_or(format!("{:#06x}", it.entry.oid), |name| clipped(name, 100)),
            value: it.value.clone(),
            unit: it.unit.as_ref().map(|unit| clipped(unit, 40)),
            owner: it.entry.owner,
        };
        overview.mailboxes = listed("mailboxes", &mailboxes, mailbox, page, &mut more);
        overview.values = listed("values", &client.values()?, value, page, &mut more);
    }
    Ok(Overview { more: Some(more).filter(|more| !more.is_empty()), ..overview })
}

fn listed<T, V>(
    what: &str,
    all: &[T],
    view: impl Fn(&T) -> V,
    page: Page,
    more: &mut Vec<String>,
) -> Option<Vec<V>> {
    more.extend(next_page(Status::NAME, page, all.len(), what));
    Some(all[page.within(all.len())].iter().map(view).collect())
}
