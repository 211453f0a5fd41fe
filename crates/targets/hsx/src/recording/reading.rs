//! Opening a recording, as far as it is whole.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use hsx_image::Header;
use hsx_image::symbols::SymbolFile;
use hsx_runtime::timeline::{Snapshot, Timeline};
use hsx_support::files;
use hsx_toolchain::Program;

use super::framing::{MAGIC, Reader, Trouble, VERSION};
use super::{Mark, Part};
use crate::USUAL_HISTORY_BYTES;
use crate::info::{ProgramInfo, Sources};

/// Of all parts, unpacked: about four hours of running flat out.
const MAX_BYTES: usize = 2 << 30;

pub struct Recording {
    pub(crate) timeline: Timeline,
    /// By the input that loads them.
    pub(crate) programs: BTreeMap<u64, ProgramInfo>,
    pub(crate) bookmarks: BTreeMap<String, Mark>,
    /// Why it ends early.
    pub warning: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct RecordingError {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("it is not a recording, or is damaged: it does not start with HSXR")]
    Foreign,
    #[error("the recording has format version {0}, or is damaged; this hsx reads {VERSION}")]
    Version(u32),
    #[error("the recording is cut short before its first state, so it holds nothing to open")]
    Empty,
    #[error("the recording is damaged at byte {at}: {why}{}", if *.has_start { "; the bytes before that open as a shorter one" } else { "" })]
    Damaged { at: u64, why: String, has_start: bool },
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] io::Error),
}

/// By its name or its first bytes.
pub fn is_recording(path: &Path) -> bool {
    files::has_extension(path, "hsxr") || files::starts_with(path, MAGIC)
}

impl Recording {
    /// Its checkpoints may take `budget` bytes.
    pub fn open(path: &Path, budget: usize) -> Result<Self, RecordingError> {
        let file = File::open(path)
            .map_err(|why| RecordingError { path: path.into(), problem: why.into() })?;
        Self::read(BufReader::new(file), path, budget)
    }

    pub fn read(from: impl Read, path: &Path, budget: usize) -> Result<Self, RecordingError> {
        let budget = if budget == 0 { USUAL_HISTORY_BYTES } else { budget };
        Self::read_parts(Reader::new(from), path, budget)
            .map_err(|problem| RecordingError { path: path.into(), problem })
    }

    fn read_parts(
        mut reader: Reader<impl Read>,
        path: &Path,
        budget: usize,
    ) -> Result<Self, Problem> {
        let head = reader.take(MAGIC.len() + 4)?;
        match head
            .strip_prefix(MAGIC)
            .and_then(|version| version.try_into().ok())
            .map(u32::from_be_bytes)
        {
            Some(VERSION) => reader.offset = head.len() as u64,
            Some(other) => return Err(Problem::Version(other)),
            None if head.starts_with(MAGIC) || MAGIC.starts_with(&head) => {
                return Err(Problem::Empty);
            }
            None => return Err(Problem::Foreign),
        }

        let (mut timeline, mut programs) = (None::<Timeline>, BTreeMap::new());
        let ending = loop {
            let (at, has_start) = (reader.offset, timeline.is_some());
            let damaged = |why: String| Problem::Damaged { at, why, has_start };
            match (reader.part::<Part<Snapshot>>(), &mut timeline) {
                _ if reader.unpacked > MAX_BYTES => {
                    break Err("is longer than the limit of 2 GiB, unpacked");
                }
                (Err(Trouble::Cut), _) => break Err("is cut short"),
                (Err(Trouble::Damaged(why)), _) => return Err(damaged(why)),
                (Err(Trouble::Unreadable(why)), _) => return Err(why.into()),
                (Ok(Part::Program { loaded_by, path, image, symbols, sources }), _) => {
                    let symbols =
                        symbols.map(|text| SymbolFile::parse(&text, path.as_ref())).transpose();
                    let header = image.to_bytes().map(|file| Header::of(&file)).unwrap_or_default();
                    let program = Program {
                        symbols: symbols.map_err(|why| damaged(why.to_string()))?,
                        ..Program::without_symbols(path.into(), image, header)
                    };
                    programs.insert(
                        loaded_by,
                        ProgramInfo::with_sources(program, Sources::from_kept(sources)),
                    );
                }
                (Ok(Part::Start(snapshot)), None) => {
                    let impossible =
                        || damaged("its first state is none that an executive can be in".into());
                    timeline = Some(Timeline::whole(
                        &mut snapshot.restore().ok_or_else(impossible)?,
                        budget,
                    ));
                }
                (Ok(Part::Run { inputs, position }), Some(timeline)) => {
                    timeline
                        .extend(inputs, position)
                        .then_some(())
                        .ok_or_else(|| damaged("its inputs are out of order".into()))?;
                }
                (Ok(Part::End { mut bookmarks }), Some(timeline)) => {
                    bookmarks.retain(|_, mark| timeline.contains(mark.moment));
                    break Ok(bookmarks);
                }
                (Ok(_), _) => return Err(damaged("its parts are out of order".into())),
            }
        };
        let timeline = timeline.ok_or(Problem::Empty)?;
        let warning = ending.as_ref().err().map(|why| {
            format!(
                "{} {why}; it is opened up to its last whole part, at position {}",
                path.display(),
                timeline.end().position
            )
        });
        Ok(Self { timeline, programs, bookmarks: ending.unwrap_or_default(), warning })
    }
}
