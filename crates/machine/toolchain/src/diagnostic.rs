//! Errors and warnings that point at source text.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use hsx_support::text;

/// A build gives up after this many errors.
pub(crate) const MAX_ERRORS: usize = 20;
/// A message quotes what it complains about, which may be a whole file without a line break.
const MAX_MESSAGE_CHARACTERS: usize = 400;
const MAX_QUOTED_LINES: usize = 20;

#[derive(Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub text: String,
}

/// Some characters on one line of a source.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub source: Arc<Source>,
    pub line: u32,
    /// Byte offsets in the whole text.
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    message: String,
    site: Option<Site>,
}

impl Diagnostic {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        let mut message = message.to_string();
        if let Some((cut, _)) = message.char_indices().nth(MAX_MESSAGE_CHARACTERS) {
            message.replace_range(cut.., "...");
        }
        Self { message, site: None }
    }

    /// Another tool's, with its own excerpt and notes.
    pub(crate) fn quoted(text: &str) -> Self {
        let lines = text.lines().take(MAX_QUOTED_LINES).map(|line| Self::new(line).message);
        Self { message: Vec::from_iter(lines).join("\n"), site: None }
    }

    pub(crate) fn at(site: &Site, message: impl fmt::Display) -> Self {
        Self { site: Some(site.clone()), ..Self::new(message) }
    }
}

/// The message, then the place and a marked excerpt if it has them. It carries no `error:` or
/// `warning:`, which whoever prints it adds.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::printable(&self.message))?;
        let Some(Site { source, line, span }) = &self.site else { return Ok(()) };
        let start = source.text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
        let excerpt = source.text[start..].lines().next().unwrap_or("");
        let marked = AnnotationKind::Primary.span(span.start - start..span.end - start);
        let path = source.path.to_string_lossy();
        let snippet =
            Snippet::source(excerpt).line_start(*line as usize).path(path).annotation(marked);
        let report = [Group::with_level(Level::ERROR).element(snippet)];
        write!(f, "\n{}", text::printable(&Renderer::plain().render(&report)))
    }
}

/// One or more reasons why a file could not be built or loaded.
#[derive(Debug)]
pub struct BuildError(pub Vec<Diagnostic>);

impl BuildError {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self(vec![Diagnostic::new(message)])
    }

    pub(crate) fn unless_empty(mut errors: Vec<Diagnostic>) -> Result<(), Self> {
        errors.truncate(MAX_ERRORS);
        if errors.is_empty() { Ok(()) } else { Err(Self(errors)) }
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.0.iter().enumerate() {
            write!(f, "{}{diagnostic}", if index == 0 { "" } else { "\n\nerror: " })?;
        }
        Ok(())
    }
}

impl std::error::Error for BuildError {}
