//! The requests that Jupyter adds to the Debug Adapter Protocol.

use hsxdbg::{ErrorCode, Pid, Result, Variable};
use serde_json::{Value, json};

use super::{Debugger, not_started};
use crate::Question;
use crate::cells::HASH_SEED;

/// References from here on are the notebook's own, and hold while it runs.
const FIRST_REFERENCE: u32 = 1 << 30;
/// For a client that does not page.
const USUAL_COUNT: usize = 1000;

fn text(arguments: &Value, key: &str) -> Result<String> {
    let missing =
        || ErrorCode::InvalidArgument.because(format!("the request needs the text '{key}'"));
    arguments[key].as_str().map(str::to_owned).ok_or_else(missing)
}

fn number(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

impl Debugger {
    /// `None` for any other request.
    pub(super) fn extra(&mut self, command: &str, arguments: &Value) -> Option<Result<Value>> {
        Some(match command {
            "debugInfo" => Ok(self.debug_info()),
            "dumpCell" => text(arguments, "code").and_then(|code| {
                let path = self.cells.save(&code).map_err(|why| ErrorCode::Refused.because(why))?;
                Ok(json!({"sourcePath": path}))
            }),
            "source" => {
                Ok(json!({"content": self.saved_cell(arguments["source"]["path"].as_str()?)?}))
            }
            "inspectVariables" => self.variables(None, &Value::Null),
            "variables" => self.variables(
                Some(number(&arguments["variablesReference"])?.checked_sub(FIRST_REFERENCE)?),
                arguments,
            ),
            "richInspectVariables" => self.render(arguments),
            "copyToGlobals" => self.copy_to_globals(arguments),
            "modules" => self.language.ask(Question::Modules).map(|all| {
                let all = all.as_array().map_or(&[][..], Vec::as_slice);
                let [start, count] = ["startModule", "moduleCount"]
                    .map(|key| number(&arguments[key]).unwrap_or(0) as usize);
                let page = all.iter().skip(start).take(if count == 0 { usize::MAX } else { count });
                json!({"modules": Vec::from_iter(page), "totalModules": all.len()})
            }),
            _ => return None,
        })
    }

    fn debug_info(&mut self) -> Value {
        self.attend();
        let breakpoints =
            self.breakpoints.iter().map(|(path, set)| json!({"source": path, "breakpoints": set}));
        json!({
            // JupyterLab may ask between `initialize` and `attach`, and gives up on a no.
            "isStarted": self.adapter.is_some(),
            "hashMethod": "Murmur2",
            "hashSeed": HASH_SEED,
            "tmpFilePrefix": self.cells.prefix(),
            "tmpFileSuffix": self.cells.suffix,
            "breakpoints": Vec::from_iter(breakpoints),
            "stoppedThreads": self.stopped_threads,
            "richRendering": self.language.is_python(),
            "exceptionPaths": ["Exceptions"],
            "exceptionFilters": self.exception_filters,
            "copyToGlobals": self.language.is_python(),
        })
    }

    /// As it is, since the client finds its cell by that text.
    fn saved_cell(&self, path: &str) -> Option<String> {
        let name = path.strip_prefix(&self.cells.prefix())?.strip_suffix(self.cells.suffix)?;
        name.parse::<u32>().ok().and_then(|_| std::fs::read_to_string(path).ok())
    }

    fn variables(&self, parent: Option<u32>, paging: &Value) -> Result<Value> {
        let start = number(&paging["start"]).unwrap_or(0) as usize;
        let count = number(&paging["count"])
            .filter(|&count| count > 0)
            .map_or(USUAL_COUNT, |count| count as usize);
        let listed = self.language.ask(Question::Variables { parent, start, count })?;
        let listed: Vec<Variable<(Pid, u32)>> =
            serde_json::from_value(listed).map_err(|why| ErrorCode::Malformed.because(why))?;
        let describe = |variable: Variable<(Pid, u32)>| {
            json!({
                "evaluateName": variable.name,
                "name": variable.name,
                "value": variable.value,
                "type": variable.type_name.unwrap_or_default(),
                "variablesReference": variable.children.map_or(0, |children| FIRST_REFERENCE + children.handle.1),
            })
        };
        Ok(json!({"variables": Vec::from_iter(listed.into_iter().map(describe))}))
    }

    fn frame(&self, id: &Value) -> Result<(Pid, usize)> {
        self.adapter.as_ref().ok_or_else(not_started)?.frame(number(id))
    }

    fn render(&self, arguments: &Value) -> Result<Value> {
        // While it runs, the client names a frame of the last stop, or none.
        let frame = (!self.stopped_threads.is_empty())
            .then(|| self.frame(&arguments["frameId"]))
            .transpose()?;
        self.language.ask(Question::Render { name: text(arguments, "variableName")?, frame })
    }

    fn copy_to_globals(&self, arguments: &Value) -> Result<Value> {
        let (name, to) = (text(arguments, "srcVariableName")?, text(arguments, "dstVariableName")?);
        self.language.ask(Question::CopyToGlobals {
            name,
            to,
            frame: self.frame(&arguments["srcFrameId"])?,
        })
    }
}
