//! From a user's name for some code to its addresses.

use std::collections::BTreeSet;

use hsx_image::isa::{Instruction, Opcode};
use hsx_protocol::{ErrorCode, Location, Result};
use hsx_support::suggest::did_you_mean;

use super::{Line, ProgramInfo};

impl ProgramInfo {
    /// Where a location starts: once in each function that has it.
    pub fn starts_of(&self, location: &Location) -> Result<Vec<u32>> {
        match location {
            Location::Line { file, line } => self.starts_of_line(file, *line),
            Location::Symbol(name) => self.labels.get(name).cloned().ok_or_else(|| {
                let hint = match self.global(name) {
                    Some(_) => "; it is a variable, which can be watched".to_owned(),
                    None if self.labels.is_empty() => ": the program has no symbols".to_owned(),
                    None => did_you_mean(name, self.labels.keys().map(String::as_str)),
                };
                ErrorCode::NotFound.because(format!("there is no function or label '{name}'{hint}"))
            }),
            &Location::Address(address) => {
                let end = self.image.code.len();
                if address as usize >= end || address % 4 != 0 {
                    let why = format!(
                        "there is no instruction at {address:#06x}: the code is words from 0 up to {end:#06x}"
                    );
                    return Err(ErrorCode::NotFound.because(why));
                }
                Ok(vec![address])
            }
            _ => Err(ErrorCode::Unsupported.because("this kind of location is unknown to HSX")),
        }
    }

    /// Where to stop for a location, so that locals are in place and each pass stops once.
    pub fn stops_for(&self, location: &Location) -> Result<Vec<u32>> {
        let mut stops = self.starts_of(location)?;
        if !matches!(location, Location::Address(_)) {
            for pc in &mut stops {
                *pc = self.past_loop_entry(
                    self.function_at(*pc).map_or(*pc, |function| function.body.max(*pc)),
                );
            }
        }
        Ok(stops)
    }

    /// A compiled `while` begins with a jump to its own test. Only the test runs on every pass.
    fn past_loop_entry(&self, pc: u32) -> u32 {
        let falls_through = Instruction::fetch(&self.image.code, pc)
            .is_ok_and(|it| it.opcode == Opcode::Jmp && it.target(pc) == Some(pc + 4));
        let line = self.lines.statement_at(pc);
        if falls_through && line.is_some() && line == self.lines.statement_at(pc + 4) {
            pc + 4
        } else {
            pc
        }
    }

    pub fn code_lines(&self, file: &str) -> Result<Vec<u32>> {
        let ids = self.sources.matching(file)?;
        let lines = self.lines.rows().iter().filter_map(|row| row.line);
        let numbers = lines.filter(|line| ids.contains(&line.file)).map(|line| line.number);
        Ok(BTreeSet::from_iter(numbers).into_iter().collect())
    }

    fn starts_of_line(&self, file: &str, number: u32) -> Result<Vec<u32>> {
        if number == 0 {
            return Err(ErrorCode::InvalidArgument.because("lines count from 1"));
        }
        let mut starts = Vec::new();
        for id in self.sources.matching(file)? {
            let lines = self.lines.rows().iter().filter_map(|row| row.line);
            let later = lines.filter(|line| line.file == id && line.number >= number);
            let Some(number) = later.map(|line| line.number).min() else { continue };
            let rows =
                self.lines.rows().iter().filter(|row| row.line == Some(Line { file: id, number }));
            let mut found: Vec<u32> = rows.map(|row| row.pc).collect();
            // A line of assembly is one instruction, so there each address is an inclusion of its own.
            if !self.assembled.contains(self.sources.name(id)) {
                found.dedup_by_key(|pc| self.function_at(*pc).map(|function| function.code.start));
            }
            starts.extend(found);
        }
        if starts.is_empty() {
            return Err(ErrorCode::InvalidArgument
                .because(format!("{file} has no code at or after line {number}")));
        }
        Ok(starts)
    }
}
