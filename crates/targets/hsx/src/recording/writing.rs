//! Writing a recording: as a run goes, or from a timeline.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hsx_protocol::Progress;
use hsx_runtime::timeline::{Snapshot, Timeline};
use hsx_runtime::{Executive, Moment};

use super::framing::{write_head, write_part};
use super::{Mark, Part};
use crate::info::ProgramInfo;

/// The most that a kill can cost.
const BETWEEN_PARTS: Duration = Duration::from_millis(100);
const INPUTS_PER_PART: u64 = 4096;

fn write(to: &mut impl Write, part: Part<&Snapshot>) -> io::Result<()> {
    write_part(to, &part)
}

fn write_program(to: &mut impl Write, loaded_by: u64, info: &ProgramInfo) -> io::Result<()> {
    let symbols =
        info.symbols.as_ref().map(|symbols| String::from_utf8_lossy(&symbols.to_bytes()).into());
    let (path, image, sources) =
        (info.path.to_string_lossy().into(), info.image.clone(), info.sources.to_kept());
    write(to, Part::Program { loaded_by, path, image, symbols, sources })
}

/// Follows a live executive.
pub struct Recorder<W> {
    to: W,
    written: (Moment, Instant),
}

impl<W: Write> Recorder<W> {
    /// `programs` are those of its tasks, in order.
    pub fn begin(
        mut to: W,
        executive: &mut Executive,
        programs: &[ProgramInfo],
    ) -> io::Result<Self> {
        write_head(&mut to)?;
        executive
            .tasks()
            .iter()
            .zip(programs)
            .try_for_each(|(task, info)| write_program(&mut to, task.loaded_by, info))?;
        executive.take_log();
        write(&mut to, Part::Start(&Snapshot::of(executive, None)))?;
        Ok(Self { to, written: (executive.moment(), Instant::now()) })
    }

    /// Writes what has happened since the last part, if that is long enough ago or it `is_urgent`.
    pub fn follow(&mut self, executive: &mut Executive, is_urgent: bool) -> io::Result<()> {
        let (moment, at) = self.written;
        if moment != executive.moment() && (is_urgent || at.elapsed() >= BETWEEN_PARTS) {
            write(
                &mut self.to,
                Part::Run { inputs: executive.take_log(), position: executive.position() },
            )?;
            self.written = (executive.moment(), Instant::now());
        }
        Ok(())
    }

    pub fn finish(mut self, executive: &mut Executive) -> io::Result<()> {
        self.follow(executive, true)?;
        write(&mut self.to, Part::End { bookmarks: BTreeMap::new() })
    }
}

/// Copies a timeline a part at a time, up to where that ended when this began.
pub struct Saving {
    file: Vec<u8>,
    programs: BTreeMap<u64, Arc<ProgramInfo>>,
    bookmarks: BTreeMap<String, Mark>,
    start: Moment,
    end: Moment,
    inputs_saved: u64,
}

impl Saving {
    pub fn begin(
        timeline: &Timeline,
        programs: BTreeMap<u64, Arc<ProgramInfo>>,
        bookmarks: BTreeMap<String, Mark>,
    ) -> io::Result<Self> {
        let (mut file, start) = (Vec::new(), timeline.start());
        write_head(&mut file)?;
        write(&mut file, Part::Start(timeline.first_snapshot()))?;
        Ok(Self {
            file,
            programs,
            bookmarks,
            start,
            end: timeline.end(),
            inputs_saved: start.inputs,
        })
    }

    pub fn inputs_saved(&self) -> u64 {
        self.inputs_saved
    }

    pub fn progress(&self) -> Progress {
        Progress {
            done: self.inputs_saved - self.start.inputs,
            total: self.end.inputs - self.start.inputs,
        }
    }

    /// Gives the file once it is whole.
    pub fn advance(&mut self, timeline: &Timeline) -> io::Result<Option<Vec<u8>>> {
        if let Some((loaded_by, info)) = self.programs.pop_first() {
            return write_program(&mut self.file, loaded_by, &info).map(|()| None);
        }
        let numbers = self.inputs_saved..self.end.inputs.min(self.inputs_saved + INPUTS_PER_PART);
        self.inputs_saved = numbers.end;
        let (inputs, is_last) = (
            Vec::from_iter(numbers.filter_map(|count| timeline.input(count))),
            self.inputs_saved == self.end.inputs,
        );
        let position =
            inputs.last().filter(|_| !is_last).map_or(self.end.position, |last| last.position);
        write(&mut self.file, Part::Run { inputs, position })?;
        if !is_last {
            return Ok(None);
        }
        write(&mut self.file, Part::End { bookmarks: std::mem::take(&mut self.bookmarks) })?;
        Ok(Some(std::mem::take(&mut self.file)))
    }
}
