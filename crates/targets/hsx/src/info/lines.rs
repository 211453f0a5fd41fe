//! Which source line each instruction belongs to.

use hsx_image::symbols::{InstructionRecord, SourceKind};

use super::sources::{FileId, Sources};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub file: FileId,
    pub number: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub pc: u32,
    pub line: Option<Line>,
    /// Part of a prologue or an epilogue.
    pub is_setup: bool,
}

impl Row {
    /// Its line, if a step may end here.
    pub fn statement(&self) -> Option<Line> {
        self.line.filter(|_| !self.is_setup)
    }
}

/// By address.
#[derive(Debug, Default)]
pub struct LineTable(Vec<Row>);

impl LineTable {
    pub fn new(records: &[InstructionRecord], code_length: usize, sources: &mut Sources) -> Self {
        let mut records: Vec<_> =
            records.iter().filter(|record| (record.pc as usize) < code_length).collect();
        records.sort_by_key(|record| record.pc);
        records.dedup_by_key(|record| record.pc);
        let row = |record: &InstructionRecord| {
            let stated = record.file.as_deref().zip(record.line.filter(|&number| number > 0));
            let line = stated.map(|(name, number)| Line {
                file: sources.intern(name, record.directory.as_deref()),
                number,
            });
            Row { pc: record.pc, line, is_setup: record.source_kind == SourceKind::Compiler }
        };
        Self(records.into_iter().map(row).collect())
    }

    pub fn rows(&self) -> &[Row] {
        &self.0
    }

    pub fn within(&self, code: std::ops::Range<u32>) -> &[Row] {
        let [start, end] =
            [code.start, code.end].map(|pc| self.0.partition_point(|row| row.pc < pc));
        &self.0[start..end.max(start)]
    }

    pub fn at(&self, pc: u32) -> Option<&Row> {
        self.0.binary_search_by_key(&pc, |row| row.pc).ok().map(|index| &self.0[index])
    }

    pub fn statement_at(&self, pc: u32) -> Option<Line> {
        self.at(pc)?.statement()
    }

    /// Whether the line at `start` has statements in `code` beyond the stretch that starts there.
    pub fn has_other_stretches(&self, start: u32, code: std::ops::Range<u32>) -> bool {
        let line = self.statement_at(start);
        let statements = |code| self.within(code).iter().filter_map(Row::statement).map(Some);
        statements(code.start..start)
            .chain(statements(start..code.end).skip_while(|other| *other == line))
            .any(|other| other == line)
    }

    /// The first instruction of the unbroken stretch of one line that `pc` lies in.
    pub fn start_of_stretch(&self, pc: u32) -> Option<u32> {
        let line = self.statement_at(pc)?;
        let earlier = self.within(0..pc + 1).iter().rev().filter(|row| row.statement().is_some());
        earlier.take_while(|row| row.line == Some(line)).last().map(|row| row.pc)
    }
}
