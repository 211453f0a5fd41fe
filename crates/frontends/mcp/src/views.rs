//! The pieces of replies. Each is bounded, as a caller pays for every word.

use hsxdbg::{Breakpoint, Client, Frame, Page, Pid, Place, Result, Trigger, Variable};
use schemars::JsonSchema;
use serde::Serialize;

const MAX_NAME: usize = 120;
const MAX_LISTED_VALUE: usize = 200;
const MAX_LINE: usize = 200;

/// At most so many characters, and a mark if there were more.
pub fn clipped(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or(text.into(), |(end, _)| format!("{}...", &text[..end]))
}

/// With a full stop, unless it ends in a mark already.
pub fn as_sentence(text: &str) -> String {
    format!("{text}{}", if text.ends_with(['.', '?']) { "" } else { "." })
}

/// A field without a value is left out of a reply.
#[derive(Default, Serialize, JsonSchema)]
pub struct PlaceView {
    function: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    /// Of the instruction, where there is no line.
    address: Option<String>,
}

impl From<&Place> for PlaceView {
    fn from(place: &Place) -> Self {
        Self {
            function: place.function.as_ref().map(|name| clipped(name, MAX_NAME)),
            file: place.file.as_ref().map(|file| clipped(file, MAX_LINE)),
            line: place.line,
            address: place
                .address
                .filter(|_| place.line.is_none())
                .map(|address| format!("{address:#06x}")),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct FrameView {
    /// 0 is the innermost.
    frame: usize,
    #[serde(flatten)]
    place: PlaceView,
}

impl From<&Frame> for FrameView {
    fn from(frame: &Frame) -> Self {
        Self { frame: frame.index, place: (&frame.place).into() }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct VariableView {
    name: String,
    pub value: String,
    r#type: Option<String>,
    /// How many elements or fields it has. The variables tool lists them.
    children: Option<usize>,
}

impl From<&Variable> for VariableView {
    fn from(variable: &Variable) -> Self {
        Self {
            name: clipped(&variable.name, MAX_NAME),
            value: clipped(&variable.value, MAX_LISTED_VALUE),
            r#type: variable.type_name.as_ref().map(|name| clipped(name, MAX_NAME)),
            children: variable.children.map(|children| children.count),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct BreakpointView {
    id: u32,
    /// Where it lies, or what it watches.
    at: String,
    condition: Option<String>,
    /// How often it has been reached with its condition true.
    hit_count: u64,
    /// A watched expression's.
    value: Option<String>,
}

impl From<&Breakpoint> for BreakpointView {
    fn from(breakpoint: &Breakpoint) -> Self {
        let at = match (&breakpoint.spec.trigger, breakpoint.places.first()) {
            (_, Some(place)) => place.to_string(),
            (Trigger::Code(location), None) => {
                format!("{location}, which is not loaded; if it never will be, check the name")
            }
            (Trigger::Data { expression, .. } | Trigger::Bytes { expression, .. }, _) => {
                format!("changes of {expression}")
            }
            (Trigger::Errors { caught: true }, _) => "all errors".into(),
            _ => "uncaught errors".into(),
        };
        let clip = |text: &String| clipped(text, MAX_LINE);
        Self {
            id: breakpoint.id,
            at: clip(&at),
            condition: breakpoint.spec.condition.as_ref().map(clip),
            hit_count: breakpoint.hits,
            value: breakpoint.value.as_ref().map(clip),
        }
    }
}

/// Numbered lines with `>` at the `current` one, and how many the file has.
pub fn listing(
    client: &Client,
    pid: Pid,
    file: &str,
    page: Page,
    current: Option<u32>,
) -> Result<(String, usize)> {
    let text = client.source(pid, file, page)?;
    let line = |(number, text): (usize, &String)| {
        format!(
            "{}{number:>4}  {}\n",
            if current == Some(number as u32) { '>' } else { ' ' },
            clipped(text, MAX_LINE)
        )
    };
    Ok((
        (page.start.saturating_add(1)..=usize::MAX).zip(&text.lines).map(line).collect(),
        text.total,
    ))
}

/// The source around a place, or without any its instructions.
pub fn surroundings(client: &Client, pid: Pid, place: &Place, reach: usize) -> Option<String> {
    let source = || {
        let (file, line) = place.path.as_ref().or(place.file.as_ref()).zip(place.line)?;
        let page = Page { start: (line as usize).saturating_sub(reach + 1), count: 2 * reach + 1 };
        listing(client, pid, file, page, Some(line)).ok().map(|(text, _)| text)
    };
    let code = || {
        let instructions = client.disassemble(pid, place.address?, reach, 2 * reach + 1).ok()?;
        let line = |it: hsxdbg::Instruction| {
            let (mark, note) = (
                if it.place.address == place.address { '>' } else { ' ' },
                it.note.map(|note| format!("  ; {note}")),
            );
            clipped(
                &format!(
                    "{mark}{:#06x}  {}{}",
                    it.place.address.unwrap_or(0),
                    it.text,
                    note.unwrap_or_default()
                ),
                MAX_LINE,
            ) + "\n"
        };
        Some(instructions.into_iter().map(line).collect())
    };
    source().or_else(code)
}

/// How to get the rest of a list, if a page has not reached its end.
pub fn next_page(tool: &str, page: Page, total: usize, what: &str) -> Option<String> {
    let next = page.within(total).end;
    (next < total).then(|| format!("{} more {what}: call {tool} with start={next}", total - next))
}
