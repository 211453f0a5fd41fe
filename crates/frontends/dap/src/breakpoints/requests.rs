//! The requests that set breakpoints on code and on errors.

use hsx_debuggee::syntax;
use hsxdbg::{Action, BreakpointSpec, Location, Result, Trigger};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Group, Wish};
use crate::Adapter;
use crate::message::invalid;
use crate::sources::Source;

pub const UNCAUGHT_ERRORS: &str = "uncaught";
pub const ALL_ERRORS: &str = "all";

/// What every kind may have. Editors send an empty text for none.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Clauses {
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
}

impl Clauses {
    pub(super) fn added_to(self, mut spec: BreakpointSpec) -> Result<BreakpointSpec> {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        spec.condition = given(self.condition);
        spec.hit_filter = given(self.hit_condition).map(|text| text.parse()).transpose()?;
        spec.action = given(self.log_message).map_or(Action::Stop, Action::Log);
        Ok(spec)
    }

    fn wish(self, key: impl ToString, spec: Result<BreakpointSpec>) -> Wish {
        Wish { key: key.to_string(), spec: spec.and_then(|spec| self.added_to(spec)), frame: None }
    }
}

#[derive(Deserialize)]
pub struct Several<T> {
    pub(super) breakpoints: Vec<T>,
}

#[derive(Deserialize)]
pub struct SourceBreakpoints {
    source: Source,
    breakpoints: Option<Vec<OnLine>>,
    lines: Option<Vec<u32>>,
}

#[derive(Deserialize)]
struct OnLine {
    line: u32,
    #[serde(flatten)]
    clauses: Clauses,
}

#[derive(Deserialize)]
pub struct OnFunction {
    name: String,
    #[serde(flatten)]
    clauses: Clauses,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OnInstruction {
    instruction_reference: String,
    offset: Option<i64>,
    #[serde(flatten)]
    clauses: Clauses,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExceptionBreakpoints {
    filters: Option<Vec<String>>,
    filter_options: Option<Vec<OnErrors>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OnErrors {
    filter_id: String,
    #[serde(flatten)]
    clauses: Clauses,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BreakpointLocations {
    source: Source,
    line: u32,
    end_line: Option<u32>,
}

impl Adapter {
    pub(crate) fn set_source_breakpoints(&mut self, asked: SourceBreakpoints) -> Result<Value> {
        let file = self.sources.file_of(&asked.source)?;
        let bare = || {
            asked
                .lines
                .into_iter()
                .flatten()
                .map(|line| OnLine { line, clauses: Clauses::default() })
                .collect()
        };
        let wish = |OnLine { line, clauses }| {
            let line = self.peer.line_in(line);
            let spec = BreakpointSpec::at(Location::Line { file: file.clone(), line });
            clauses
                .wish(line, if line == 0 { Err(invalid("lines count from 1")) } else { Ok(spec) })
        };
        let wishes = asked.breakpoints.unwrap_or_else(bare).into_iter().map(wish).collect();
        self.breakpoints.set_at.insert(file.clone(), std::time::SystemTime::now());
        Ok(self.replace(Group::Source(file), wishes))
    }

    pub(crate) fn set_function_breakpoints(&mut self, asked: Several<OnFunction>) -> Result<Value> {
        let wish = |OnFunction { name, clauses }| {
            clauses.wish(&name, Ok(BreakpointSpec::at(syntax::location(&name))))
        };
        Ok(self.replace(Group::Function, asked.breakpoints.into_iter().map(wish).collect()))
    }

    pub(crate) fn set_instruction_breakpoints(
        &mut self,
        asked: Several<OnInstruction>,
    ) -> Result<Value> {
        let wish = |OnInstruction { instruction_reference, offset, clauses }| {
            let spec =
                Self::parse_reference(&instruction_reference, offset).and_then(|(pid, address)| {
                    let address = u32::try_from(address)
                        .map_err(|_| invalid(format!("{address} is not an address")))?;
                    let mut spec = BreakpointSpec::at(Location::Address(address));
                    spec.pid = pid;
                    Ok(spec)
                });
            clauses.wish(format!("{instruction_reference}+{}", offset.unwrap_or(0)), spec)
        };
        Ok(self.replace(Group::Instruction, asked.breakpoints.into_iter().map(wish).collect()))
    }

    pub(crate) fn set_exception_breakpoints(
        &mut self,
        asked: ExceptionBreakpoints,
    ) -> Result<Value> {
        let bare = asked
            .filters
            .into_iter()
            .flatten()
            .map(|filter_id| OnErrors { filter_id, clauses: Clauses::default() });
        let wish = |OnErrors { filter_id, clauses }| {
            let trigger = match &*filter_id {
                UNCAUGHT_ERRORS | ALL_ERRORS => {
                    Ok(Trigger::Errors { caught: filter_id == ALL_ERRORS })
                }
                // As debugpy's clients have them.
                "raised" | "userUnhandled" => Ok(Trigger::Errors { caught: filter_id == "raised" }),
                _ => Err(invalid(format!(
                    "the filters are '{UNCAUGHT_ERRORS}' and '{ALL_ERRORS}', and not '{filter_id}'"
                ))),
            };
            clauses.wish(filter_id, trigger.map(BreakpointSpec::new))
        };
        Ok(self.replace(
            Group::Exception,
            bare.chain(asked.filter_options.into_iter().flatten()).map(wish).collect(),
        ))
    }

    /// A file that is not the program's has none.
    pub(crate) fn breakpoint_locations(&mut self, asked: BreakpointLocations) -> Result<Value> {
        let file = self.sources.file_of(&asked.source)?;
        let wanted =
            self.peer.line_in(asked.line)..=self.peer.line_in(asked.end_line.unwrap_or(asked.line));
        let lines = self.debuggee().into_iter().flat_map(|debuggee| {
            debuggee
                .pids()
                .iter()
                .flat_map(|&pid| debuggee.client().code_lines(pid, &file).unwrap_or_default())
        });
        let lines =
            std::collections::BTreeSet::from_iter(lines.filter(|line| wanted.contains(line)));
        Ok(
            json!({"breakpoints": Vec::from_iter(lines.into_iter().map(|line| json!({"line": self.peer.line_out(line)})))}),
        )
    }
}
