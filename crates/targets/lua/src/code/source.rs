//! One chunk.

use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use hsx_lua_vm::{EVALUATION, Proto, Span};
use hsx_protocol::Place;
use hsx_support::saves::{Stamp, stamp_of};
use hsx_support::{files, text};

use super::names::function_names;
use crate::text_of;

pub const MAIN: &str = "main chunk";

/// A function, as far as breakpoints care.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    pub span: Span,
    /// Where a call begins.
    pub entry_line: u32,
    /// Those with code, in order.
    lines: Vec<u32>,
}

/// A function and all that are nested in it, in the order of their text.
pub fn shapes_of(outermost: Proto) -> Vec<Shape> {
    let (mut shapes, mut left) = (Vec::new(), vec![outermost]);
    while let Some(proto) = left.pop() {
        shapes.push(Shape::of(proto));
        left.extend(proto.children().rev());
    }
    shapes
}

impl Shape {
    pub fn of(proto: Proto) -> Self {
        let mut lines: Vec<u32> = proto.lines_from(proto.entry_pc()).collect();
        let entry_line = lines.first().copied().unwrap_or(0);
        lines.sort_unstable();
        lines.dedup();
        Self { span: proto.span(), entry_line, lines }
    }
}

/// The name of the Jupyter kernel's own code.
pub const KERNEL_CHUNK: &str = "=(kernel)";

/// The debugger's evaluations, the kernel and mlua's glue for async functions are no part of the program.
pub fn is_hidden(chunk_name: &[u8]) -> bool {
    [EVALUATION.to_bytes(), KERNEL_CHUNK.as_bytes()].contains(&chunk_name)
        || chunk_name.starts_with(b"=__mlua")
}

/// Where a breakpoint lies.
#[derive(Clone, Copy, PartialEq)]
pub struct Spot {
    pub span: Span,
    pub line: u32,
    /// Only at the start of a call, and not when a loop comes back to that line.
    pub is_entry: bool,
}

/// What a function is known by, from one text of its file to the next.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Label {
    Name(String),
    /// What stands before it on its line, such as `on("open",`.
    Heading(Vec<u8>),
}

impl Label {
    pub fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }

    /// Whether it can tell a function wherever that has gone.
    pub fn is_telling(&self) -> bool {
        !matches!(self, Self::Heading(text) if !text.iter().any(|byte| b"'\"".contains(byte)))
    }
}

/// Code from before a reload that can still run.
#[derive(Clone)]
pub struct Survivor {
    pub address: usize,
    pub shape: Shape,
    /// The function that it stands for in the text, unless that has dropped it.
    pub written: Option<Span>,
    pub label: Option<Label>,
}

struct Outline {
    /// In the order of their spans.
    functions: Vec<(Shape, Option<String>)>,
    /// Some code that was loaded is not in the text.
    is_stale: bool,
    is_warned_of: AtomicBool,
}

pub struct Source {
    /// What Lua calls it.
    pub chunk_name: Arc<[u8]>,
    /// What people call it.
    pub file: String,
    pub path: Option<PathBuf>,
    /// The functions that have been met in the running program, in order.
    pub seen: Vec<Shape>,
    pub survivors: Vec<Survivor>,
    stamp: Stamp,
    text: OnceLock<Option<Arc<[u8]>>>,
    lines: OnceLock<Vec<String>>,
    outline: OnceLock<Outline>,
}

/// Without `.`, `..` and doubled slashes, and from the working folder if it lies there.
fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components() {
        match (component, tidied.components().next_back()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = tidied.pop(),
            _ => tidied.push(component),
        }
    }
    let inside = std::env::current_dir()
        .ok()
        .and_then(|here| Some(tidied.strip_prefix(here).ok()?.to_owned()));
    inside.unwrap_or(tidied)
}

/// As Lua reads a file: without a byte order mark or a first line that starts with `#`, but for its end.
pub fn code_in(text: &[u8]) -> &[u8] {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    if text.starts_with(b"#") {
        &text[memchr::memchr(b'\n', text).unwrap_or(text.len())..]
    } else {
        text
    }
}

impl Source {
    /// `text` is what was loaded under that name, if it is known. A chunk without a name is called `label`.
    pub fn new(
        chunk_name: Arc<[u8]>,
        text: Option<Arc<[u8]>>,
        seen: Vec<Shape>,
        label: impl FnOnce() -> String,
    ) -> Self {
        let (mut path, mut text) = (None, text);
        // A host often gives a bare name, which Lua cannot tell from a text.
        let is_name = || text.is_some() || hsx_lua_vm::parse(&chunk_name, |_| ()).is_err();
        let file = match &*chunk_name {
            [b'@', name @ ..] => {
                let name = PathBuf::from(text_of(name));
                path = dunce::canonicalize(&name).ok().filter(|path| path.is_file());
                tidy(&name).to_string_lossy().into_owned()
            }
            [b'=', name @ ..] => text_of(name),
            name if !name.iter().any(|byte| b" \n(=".contains(byte)) && is_name() => text_of(name),
            name if text.is_some() => text_of(name),
            _ => {
                text = Some(chunk_name.clone());
                label()
            }
        };
        let text = text.map_or_else(OnceLock::new, |text| Some(text).into());
        Self {
            chunk_name,
            file,
            stamp: path.as_deref().and_then(stamp_of),
            path,
            seen,
            survivors: Vec::new(),
            text,
            lines: OnceLock::new(),
            outline: OnceLock::new(),
        }
    }

    /// A file is read when it is first wanted.
    pub fn shared_text(&self) -> Option<&Arc<[u8]>> {
        self.text.get_or_init(|| files::read(self.path.as_ref()?).ok().map(Arc::from)).as_ref()
    }

    pub fn text(&self) -> Option<&[u8]> {
        self.shared_text().map(|text| &**text)
    }

    pub fn lines(&self) -> Option<&[String]> {
        let text = self.text().filter(|text| !code_in(text).starts_with(b"\x1bLua"))?;
        Some(self.lines.get_or_init(|| text::decode(text).lines().map(str::to_owned).collect()))
    }

    fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| {
            let code = code_in(self.text().unwrap_or_default());
            let written = self
                .text()
                .and_then(|_| hsx_lua_vm::parse(code, shapes_of).ok())
                .unwrap_or_default();
            let mut functions: Vec<_> = written
                .into_iter()
                .zip([Some(MAIN.into())].into_iter().chain(function_names(code)))
                .collect();
            functions.sort();
            let is_written = |shape: &&Shape| {
                functions.binary_search_by(|(written, _)| written.cmp(shape)).is_ok()
            };
            let others: Vec<Shape> =
                self.seen.iter().filter(|shape| !is_written(shape)).cloned().collect();
            let is_stale =
                others.iter().any(|shape| self.survivors.iter().all(|it| it.shape != *shape))
                    && !functions.is_empty();
            if others.len() == self.seen.len() && is_stale {
                functions.clear();
            }
            functions.extend(others.into_iter().map(|shape| (shape, None)));
            functions.sort();
            Outline { functions, is_stale, is_warned_of: false.into() }
        })
    }

    /// Whether the text is not what was loaded.
    pub fn has_other_code(&self) -> bool {
        self.outline().is_stale
    }

    /// True once, if that is so or its file has changed.
    pub fn is_newly_known_stale(&self) -> bool {
        let (is_warned_of, path) = (&self.outline().is_warned_of, self.path.as_deref());
        let has_changed =
            |path| stamp_of(path) != self.stamp && files::read(path).ok().as_deref() != self.text();
        !is_warned_of.load(Ordering::Relaxed)
            && (self.has_other_code() || path.is_some_and(has_changed))
            && !is_warned_of.swap(true, Ordering::Relaxed)
    }

    pub fn survivor(&self, proto: Proto) -> Option<&Survivor> {
        self.survivors
            .iter()
            .find(|it| (it.address, it.shape.span) == (proto.address(), proto.span()))
    }

    pub fn name_of(&self, span: Span) -> Option<&str> {
        let functions = &self.outline().functions;
        let found = &functions[functions.partition_point(|(shape, _)| shape.span < span)..];
        let name = found
            .iter()
            .take_while(|(shape, _)| shape.span == span)
            .find_map(|(_, name)| name.as_deref());
        let of_survivor =
            || self.survivors.iter().find(|it| it.shape.span == span)?.label.as_ref()?.name();
        name.or_else(of_survivor).or((span.first_line == 0).then_some(MAIN))
    }

    pub fn place(&self, span: Span, line: u32) -> Place {
        Place {
            file: Some(self.file.clone()),
            line: Some(line.max(1)),
            function: Some(
                self.name_of(span)
                    .map_or_else(|| format!("<function {}>", span.first_line), str::to_owned),
            ),
            address: None,
            is_tail_call: false,
            path: self.path.as_ref().map(|path| path.to_string_lossy().into_owned()),
        }
    }

    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        self.outline()
            .functions
            .iter()
            .filter_map(|(_, name)| name.as_deref())
            .filter(|name| *name != MAIN)
    }

    pub fn code_lines(&self) -> impl Iterator<Item = u32> {
        self.outline().functions.iter().flat_map(|(shape, _)| shape.lines.iter().copied())
    }

    /// Without each function's closing `end`, whose return never runs after one that is written out.
    pub fn coverable_lines(&self) -> impl Iterator<Item = u32> {
        let shapes = self.outline().functions.iter().map(|(shape, _)| shape);
        shapes.flat_map(|shape| {
            shape.lines.iter().copied().filter(|&line| line != shape.span.last_line)
        })
    }

    /// On the first line from this one on that has code, in each function that has some there.
    pub fn spots_at_line(&self, wanted: u32) -> Vec<Spot> {
        let next_in = |(shape, _): &(Shape, _)| {
            let line = *shape.lines.get(shape.lines.partition_point(|&line| line < wanted))?;
            Some(Spot { span: shape.span, line, is_entry: false })
        };
        let mut spots: Vec<Spot> = self.outline().functions.iter().filter_map(next_in).collect();
        let nearest = spots.iter().map(|spot| spot.line).min();
        spots.retain(|spot| Some(spot.line) == nearest);
        spots.dedup();
        spots
    }

    /// `tag`, `M.tag` and `util.tag` all name the `M.tag` or `M:tag` of `util.lua`.
    pub fn spots_in_function(&self, wanted: &str) -> Vec<Spot> {
        let wanted = wanted.replace(':', ".");
        let (module, last) = wanted.rsplit_once('.').unwrap_or(("", &wanted));
        if self.text().is_none_or(|text| memchr::memmem::find(text, last.as_bytes()).is_none()) {
            return Vec::new();
        }
        let ends_with = |whole: &str, end: &str| {
            whole.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with('.'))
        };
        let file = self.file.replace('\\', "/");
        let own_module = file.trim_end_matches(".lua").trim_end_matches("/init").replace('/', ".");
        let is_meant = |name: &str| {
            ends_with(name, &wanted) || ends_with(name, last) && ends_with(&own_module, module)
        };
        let named = self.outline().functions.iter().filter(|(_, name)| {
            name.as_ref().is_some_and(|name| is_meant(&name.replace(':', ".")))
        });
        named
            .map(|(shape, _)| Spot { span: shape.span, line: shape.entry_line, is_entry: true })
            .collect()
    }
}
