//! The table of tools. A tool is the struct of its arguments, whose comments are its description.

mod breakpoints;
mod editing;
mod history;
mod inspecting;
mod running;
mod starting;
mod status;

use std::time::{Duration, Instant};

use hsxdbg::{Error, ErrorCode, Page, Result};
use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::report::Report;
use crate::session::{Program, Session};
use crate::sessions::Sessions;

pub const ALL: &[Entry] = &[
    entry::<starting::Launch>(),
    entry::<starting::Attach>(),
    entry::<starting::Restart>(),
    entry::<breakpoints::SetBreakpoint>(),
    entry::<breakpoints::ClearBreakpoint>(),
    entry::<running::Run>(),
    entry::<running::Step>(),
    entry::<running::Pause>(),
    entry::<history::Reverse>(),
    entry::<history::Goto>(),
    entry::<history::Bookmark>(),
    entry::<history::History>(),
    entry::<editing::Reload>(),
    entry::<editing::EditFrame>(),
    entry::<inspecting::Stack>(),
    entry::<inspecting::Variables>(),
    entry::<inspecting::Evaluate>(),
    entry::<inspecting::Source>(),
    entry::<inspecting::ReadOutput>(),
    entry::<status::Status>(),
    entry::<starting::End>(),
];

const USUAL_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT_SECONDS: f64 = 300.0;
const MAX_PAGE: usize = 100;

trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const ONLY_READS: bool = false;
    type Reply: Serialize + JsonSchema;

    fn run(self, call: &Call) -> Result<Self::Reply>;
}

pub struct Entry {
    pub name: &'static str,
    pub describe: fn() -> rmcp::model::Tool,
    pub call: fn(Value, &Call) -> Result<Value>,
}

const fn entry<T: Tool>() -> Entry {
    let describe = || {
        let mut input = schema_of::<T>();
        let description =
            input.remove("description").and_then(|text| text.as_str().map(str::to_owned));
        rmcp::model::Tool::new(T::NAME, description.unwrap_or_default(), input)
            .with_raw_output_schema(schema_of::<T::Reply>().into())
            .with_annotations(ToolAnnotations::new().read_only(T::ONLY_READS))
    };
    let call = |arguments: Value, call: &Call| {
        let tool: T = serde_path_to_error::deserialize(arguments).map_err(invalid)?;
        let mut reply = serde_json::to_value(tool.run(call)?).expect("a reply is plain data");
        omit_nulls(&mut reply);
        Ok(reply)
    };
    Entry { name: T::NAME, describe, call }
}

/// Without references, nulls and Rust's number formats, which some clients cannot read.
fn schema_of<T: JsonSchema>() -> Map<String, Value> {
    let plain = RecursiveTransform(|schema: &mut schemars::Schema| {
        ["format", "title"].into_iter().for_each(|key| _ = schema.remove(key));
        if let Some(Value::String(comment)) = schema.get_mut("description") {
            *comment = comment.replace('\n', " ");
        }
        if let Some(Value::Array(values)) = schema.get_mut("enum") {
            values.retain(|value| !value.is_null());
        }
        if let Some(only) = schema.get("type").and_then(|types| types.as_array()?.first().cloned())
        {
            schema.insert("type".into(), only);
        }
    });
    let settings = SchemaSettings::draft2020_12()
        .with(|it| (it.inline_subschemas, it.meta_schema) = (true, None));
    let mut schema = settings.with_transform(plain).into_generator().into_root_schema_for::<T>();
    std::mem::take(schema.ensure_object())
}

fn omit_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            omit_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(omit_nulls),
        _ => {}
    }
}

fn invalid(why: impl std::fmt::Display) -> Error {
    ErrorCode::InvalidArgument.because(why)
}

fn deadline(seconds: Option<f64>) -> Result<Instant> {
    match seconds {
        None => Ok(Instant::now() + USUAL_TIMEOUT),
        Some(seconds @ 0.0..=MAX_TIMEOUT_SECONDS) => {
            Ok(Instant::now() + Duration::from_secs_f64(seconds))
        }
        Some(_) => Err(invalid(format!("`timeout_seconds` is from 0 to {MAX_TIMEOUT_SECONDS}"))),
    }
}

/// A longer one is cut, and its reply says how to go on.
fn page(start: Option<usize>, count: Option<usize>) -> Page {
    Page { start: start.unwrap_or(0), count: count.unwrap_or(MAX_PAGE / 2).clamp(1, MAX_PAGE) }
}

pub struct Call<'a> {
    pub sessions: &'a Sessions,
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl Call<'_> {
    fn with<T>(
        &self,
        session: Option<u32>,
        work: impl FnOnce(&mut Program) -> Result<T>,
    ) -> Result<T> {
        self.sessions.find(session)?.1.with(work)
    }

    fn await_report(&self, session: &Session, deadline: Instant) -> Result<Report> {
        session.wait(deadline, self.is_cancelled);
        // Its reply will not be read, so the output is left for the next.
        if (self.is_cancelled)() {
            return Err(ErrorCode::Refused.because("the call was cancelled."));
        }
        session.with(|program| Ok(program.report()))
    }
}
