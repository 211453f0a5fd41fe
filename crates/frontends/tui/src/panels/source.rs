//! The program's text. Only the lines around those in view are ever read.

use std::ops::Range;
use std::sync::Arc;

use hsxdbg::{Capability, Client, ErrorCode, Location, Page, Pid, Place, Result, SourceText};

use super::disassembly::Disassembly;
use super::{Follower, Hints, Kind, Panel, file_name, gutter};
use crate::actions::{Action, Move};
use crate::config::Role;
use crate::desk::Job;
use crate::effect::{Effect, Outcome, Question, Spot};
use crate::highlight::Highlighter;
use crate::lookout::{Life, Reading};
use crate::widgets::{Canvas, Cursor, Line, matches};
use crate::world::{Reader, World};

const PAGE_LINES: usize = 64;
/// Up to here, highlighting starts at the top of the file. Further down it starts a page before the
/// view, and so may misjudge the rest of a very long comment.
const EXACT_LINES: usize = 512;
const SIDEWAYS_COLUMNS: usize = 8;
const SEARCHED_AT_ONCE: usize = 4096;

#[derive(PartialEq)]
struct Excerpt {
    file: String,
    start: usize,
    lines: Vec<String>,
    total: usize,
}

impl Excerpt {
    fn line(&self, index: usize) -> Option<&String> {
        self.lines.get(index.checked_sub(self.start)?)
    }
}

/// The file may be another task's, if a breakpoint has led to it.
fn text_of(client: &Client, pid: Pid, file: &str, page: Page) -> Result<SourceText> {
    client.source(pid, file, page).or_else(|error| {
        let mut others =
            client.tasks()?.into_iter().filter(|task| task.pid != pid && task.leader.is_none());
        others.find_map(|task| client.source(task.pid, file, page).ok()).ok_or(error)
    })
}

fn read(reader: &mut Reader, (pid, file, lines): (Pid, String, Range<usize>)) -> Result<Excerpt> {
    let text =
        text_of(&reader.client, pid, &file, Page { start: lines.start, count: lines.len() })?;
    Ok(Excerpt { file, start: lines.start, lines: text.lines, total: text.total })
}

fn is_in(place: &Place, file: &str) -> bool {
    place.path.as_deref() == Some(file) || place.file.as_deref() == Some(file)
}

#[derive(Default)]
pub struct Source {
    file: Option<String>,
    cursor: Cursor,
    /// The line that the next draw brings into view.
    destination: Option<usize>,
    /// Where jumps have come from.
    origins: Vec<Spot>,
    left: usize,
    needle: String,
    /// The stop at which the search began. It ends with the next.
    searched_at: u64,
    follower: Follower,
    excerpt: Reading<(Pid, String, Range<usize>), Excerpt>,
    colours: Reading<Arc<Excerpt>, (Arc<Excerpt>, Vec<Line>)>,
    gutter_width: usize,
    /// It stands in where there is no text, below so many rows that say why.
    code: Disassembly,
    code_below: Option<usize>,
}

impl Source {
    fn go(&mut self, file: String, line: u32) {
        if self.file.as_ref() != Some(&file) {
            (self.cursor, self.left) = Default::default();
        }
        (self.file, self.destination) = (Some(file), Some((line as usize).saturating_sub(1)));
    }

    fn here(&self) -> Option<Location> {
        Some(Location::Line { file: self.file.clone()?, line: self.cursor.index as u32 + 1 })
    }

    fn draw_text(&mut self, canvas: &mut Canvas, world: &mut World, excerpt: Arc<Excerpt>) {
        let language = if world.can(Capability::Machine) { "c" } else { "lua" };
        let highlight = move |highlighter: &mut Highlighter, excerpt: Arc<Excerpt>| {
            let lines = highlighter.highlight(&excerpt.file, language, &excerpt.lines);
            Ok((excerpt, lines))
        };
        self.colours.get(&mut world.highlighter, Life::Lasting, excerpt.clone(), highlight);
        let colours = self.colours.value();
        let digits = excerpt.total.to_string().len().max(3);
        self.gutter_width = digits + 3;
        let current =
            world.place().filter(|place| is_in(place, &excerpt.file)).and_then(|place| place.line);
        let marks = Vec::from_iter(world.marks().filter(|(place, _)| is_in(place, &excerpt.file)));

        for (y, index) in self.cursor.fit(excerpt.total, canvas.height()).enumerate() {
            let number = Some(index as u32 + 1);
            let enabled = marks
                .iter()
                .filter(|(place, _)| place.line == number)
                .map(|&(_, is_enabled)| is_enabled);
            canvas.put(
                0,
                y,
                &gutter(enabled, current == number, world)
                    .and(Role::Faint, format!("{:>digits$}", index + 1)),
            );
            if let Some(text) = excerpt.line(index) {
                let coloured = colours
                    .as_deref()
                    .filter(|(of, _)| of.file == excerpt.file && of.line(index) == Some(text));
                let line = coloured.and_then(|(of, lines)| lines.get(index - of.start).cloned());
                let line = line.unwrap_or_else(|| Line::plain(text)).marking(&self.needle);
                canvas.put(self.gutter_width, y, &line.past_column(self.left));
            }
            if current == number && !world.is_moving() {
                canvas.rows(y, 1).tint(Role::CurrentLine);
            }
        }
        canvas.part(2, self.cursor.row(), digits, 1).tint_as_cursor();
    }

    fn draw_without_text(&mut self, canvas: &mut Canvas, world: &mut World, why: &str) {
        let rows = canvas.note(why);
        if world.can(Capability::Machine) {
            self.code_below = Some(rows);
            self.code.draw(&mut canvas.rows(rows, usize::MAX), world);
        }
    }

    fn search(&self, is_forwards: bool) -> Option<Effect> {
        let (file, needle, from) = (self.file.clone()?, self.needle.clone(), self.cursor.index);
        let job = Job::request(move |session, client| {
            let index = find(client, session.pid()?, &file, &needle, from, is_forwards)?;
            Ok(Outcome::Spot(Spot::Line { file, line: index as u32 + 1 }))
        });
        Some(job.into())
    }

    fn ask_for_place(&self) -> Option<Effect> {
        let file = self.file.clone();
        let go = move |text: String| match file.zip(text.trim().parse().ok()) {
            Some((file, line)) => Effect::Reveal(Spot::Line { file, line }),
            None => Effect::Run(Job::call(move |session, console| {
                let (file, line) = session.line_of(text.trim(), console)?;
                Ok(Outcome::Spot(Spot::Line { file: full_name(session, file), line }))
            })),
        };
        Some(Question::new("Go to line, function or file", go).completing_as("list").into())
    }
}

/// As places have it, since the user may have typed only its end.
fn full_name(session: &hsx_cli::Session, file: String) -> String {
    let known = session.pid().and_then(|pid| session.client().0.sources(pid)).unwrap_or_default();
    let names = known.into_iter().map(|source| source.path.unwrap_or(source.file));
    let fitting = Vec::from_iter(names.filter(|name| std::path::Path::new(name).ends_with(&file)));
    <[String; 1]>::try_from(fitting).map_or(file, |[only]| only)
}

/// The next line after `from` that has the text, going round the file's end.
fn find(
    client: &Client,
    pid: Pid,
    file: &str,
    needle: &str,
    from: usize,
    is_forwards: bool,
) -> Result<usize> {
    let total = text_of(client, pid, file, Page::first(0))?.total;
    let after = total.min(from + usize::from(is_forwards));
    let pages = |lines: Range<usize>| {
        lines
            .clone()
            .step_by(SEARCHED_AT_ONCE)
            .map(move |start| Page { start, count: SEARCHED_AT_ONCE.min(lines.end - start) })
    };
    let mut pages = Vec::from_iter(pages(after..total).chain(pages(0..after)));
    if !is_forwards {
        pages.reverse();
    }
    for page in pages {
        let lines = text_of(client, pid, file, page)?.lines;
        let has_it = |line: &String| !matches(line, needle).is_empty();
        if let Some(at) =
            if is_forwards { lines.iter().position(has_it) } else { lines.iter().rposition(has_it) }
        {
            return Ok(page.start + at);
        }
    }
    Err(ErrorCode::NotFound.because(format!("'{needle}' is not in {}", file_name(file))))
}

impl Panel for Source {
    fn draw(&mut self, canvas: &mut Canvas, world: &mut World) {
        match self.follower.news(world).map(Spot::of) {
            Some(Some(Spot::Line { file, line })) => {
                self.origins.clear();
                self.go(file, line)
            }
            Some(Some(_)) => self.file = None,
            _ => {}
        }
        if self.searched_at != world.stops {
            self.needle.clear();
        }
        self.code_below = None;
        let Some((pid, file)) = world.standing.pid.zip(self.file.clone()) else {
            let why = match () {
                _ if world.is_moving() => "The task is running.",
                _ if world.has_ended() => "The program has ended.",
                _ => "This place has no source line.",
            };
            return self.draw_without_text(canvas, world, why);
        };
        self.destination.into_iter().for_each(|index| self.cursor.jump(index, canvas.height()));
        let wanted = self.cursor.pages(canvas.height(), PAGE_LINES);
        let start = if wanted.start < EXACT_LINES { 0 } else { wanted.start - PAGE_LINES };
        match world.read(
            &mut self.excerpt,
            Life::Lasting,
            (pid, file.clone(), start..wanted.end),
            read,
        ) {
            Some(Ok(excerpt)) if excerpt.file == file => {
                self.destination = None;
                let is_beyond_the_end = self.cursor.index >= excerpt.total.max(1);
                self.draw_text(canvas, world, excerpt);
                if is_beyond_the_end {
                    canvas.fill(" ", Role::Plain);
                    self.draw(canvas, world);
                }
            }
            Some(Err(error)) => self.draw_without_text(canvas, world, &error.message),
            _ => {}
        }
    }

    fn act(&mut self, action: Action, world: &mut World) -> Option<Effect> {
        if self.code_below.is_some() && action != Action::GoTo {
            return self.code.act(action, world);
        }
        let is_searching = !self.needle.is_empty();
        match action {
            Action::Move(Move::Left) => self.left = self.left.saturating_sub(SIDEWAYS_COLUMNS),
            Action::Move(Move::Right) => self.left += SIDEWAYS_COLUMNS,
            Action::Move(movement) => _ = self.cursor.go(movement),
            Action::Breakpoint | Action::Toggle => {
                return Some(super::breakpoints::toggle_at(self.here()?));
            }
            Action::RunToCursor => return Some(super::breakpoints::run_to(self.here()?)),
            Action::Jump => return Some(super::breakpoints::jump_to(self.here()?)),
            Action::Edit => {
                let (label, location) =
                    (format!("Break at line {} if", self.cursor.index + 1), self.here()?);
                return Some(super::breakpoints::ask_for_conditional(label, location));
            }
            Action::GoTo => return self.ask_for_place(),
            Action::Search => {
                return Some(
                    Question::new("Search", |text| Effect::Reveal(Spot::Text(Kind::Source, text)))
                        .into(),
                );
            }
            Action::NextMatch | Action::PreviousMatch if is_searching => {
                return self.search(action == Action::NextMatch);
            }
            Action::Back if is_searching => self.needle.clear(),
            Action::Back => match self.origins.pop() {
                Some(Spot::Line { file, line }) => self.go(file, line),
                _ => world.pick(None),
            },
            Action::Copy => {
                return Some(Effect::Copy(self.excerpt.value()?.line(self.cursor.index)?.clone()));
            }
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    fn click(&mut self, x: usize, y: usize, world: &mut World) -> Option<Effect> {
        match self.code_below {
            Some(rows) => self.code.click(x, y.checked_sub(rows)?, world),
            None => (self.cursor.click(y) && x < self.gutter_width)
                .then(|| self.act(Action::Breakpoint, world))?,
        }
    }

    fn hints(&self, world: &World) -> Hints {
        match () {
            _ if self.code_below.is_some() => self.code.hints(world),
            _ if !self.needle.is_empty() => &[
                (Action::NextMatch, "next match"),
                (Action::PreviousMatch, "previous"),
                (Action::Back, "end search"),
            ],
            _ => &[
                (Action::Search, "search"),
                (Action::GoTo, "go to"),
                (Action::RunToCursor, "run to"),
                (Action::Edit, "break if"),
            ],
        }
    }

    fn caption(&self) -> String {
        self.file.as_deref().map_or("", file_name).to_owned()
    }

    fn reveal(&mut self, spot: Spot, world: &mut World) -> Effect {
        // If it has been hidden, it must not now go where the program has gone.
        self.follower.news(world);
        match spot {
            Spot::Line { file, line } => {
                if let Some(Location::Line { file, line }) =
                    self.here().filter(|_| self.needle.is_empty())
                {
                    self.origins.push(Spot::Line { file, line });
                }
                self.go(file, line);
                Effect::Nothing
            }
            Spot::Text(_, needle) => {
                (self.needle, self.searched_at) = (needle, world.stops);
                self.search(true).unwrap_or(Effect::Nothing)
            }
            _ => Effect::Nothing,
        }
    }
}
