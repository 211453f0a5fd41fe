//! What each side can do.

use hsx_debuggee::Debuggee;
use hsxdbg::Capability;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::breakpoints::{ALL_ERRORS, UNCAUGHT_ERRORS};

/// The client, as its `initialize` describes it.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Peer {
    lines_start_at1: Option<bool>,
    columns_start_at1: Option<bool>,
    path_format: Option<String>,
    pub supports_invalidated_event: bool,
    pub supports_memory_event: bool,
    pub supports_progress_reporting: bool,
}

impl Peer {
    /// A line as the client counts.
    pub fn line_out(&self, line: u32) -> u32 {
        line.saturating_sub(u32::from(self.lines_start_at1 == Some(false)))
    }

    pub fn line_in(&self, line: u32) -> u32 {
        line.saturating_add(u32::from(self.lines_start_at1 == Some(false)))
    }

    pub fn first_column(&self) -> usize {
        usize::from(self.columns_start_at1 != Some(false))
    }

    pub fn wants_uris(&self) -> bool {
        self.path_format.as_deref() == Some("uri")
    }
}

/// Before there is a program, all that any can do.
pub fn capabilities(debuggee: Option<&Debuggee>) -> Value {
    let can = |capability| debuggee.is_none_or(|debuggee| debuggee.can(capability));
    let (is_machine, is_owner) =
        (can(Capability::Machine), !debuggee.is_some_and(Debuggee::is_observer));
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsRestartRequest": true,
        "supportsTerminateRequest": is_owner,
        "supportTerminateDebuggee": is_owner,
        "supportsTerminateThreadsRequest": is_machine && is_owner,
        "supportsCancelRequest": true,

        "supportsFunctionBreakpoints": true,
        "supportsConditionalBreakpoints": true,
        "supportsHitConditionalBreakpoints": true,
        "supportsLogPoints": true,
        "supportsBreakpointLocationsRequest": true,
        "supportsInstructionBreakpoints": is_machine,
        "supportsDataBreakpoints": can(Capability::Watches),
        "supportsDataBreakpointBytes": is_machine && can(Capability::Watches),
        "supportsExceptionFilterOptions": true,
        "supportsExceptionInfoRequest": true,
        "exceptionBreakpointFilters": [
            {
                "filter": UNCAUGHT_ERRORS,
                "label": "Faults and uncaught errors",
                "description": "Stop where an HSX task faults, or where a script raises an error that nothing will catch.",
                "default": true,
            },
            {
                "filter": ALL_ERRORS,
                "label": "All errors",
                "description": "Stop at every error, also one that the script will catch.",
                "default": false,
                "supportsCondition": true,
                "conditionDescription": "_ERROR is what was raised, as in _ERROR.code == 404",
            },
        ],

        "supportsStepBack": can(Capability::Timeline) && is_owner,
        "supportsRestartFrame": can(Capability::Frames) && is_owner,
        "supportsGotoTargetsRequest": can(Capability::Jump) && is_owner,
        "supportsSteppingGranularity": is_machine,
        "supportsSingleThreadExecutionRequests": is_machine,

        "supportsDelayedStackTraceLoading": true,
        "supportsEvaluateForHovers": true,
        "supportsClipboardContext": true,
        "supportsValueFormattingOptions": true,
        "supportsSetVariable": is_owner,
        "supportsSetExpression": is_owner,
        "supportsCompletionsRequest": true,
        "completionTriggerCharacters": [".", ":"],
        "supportsLoadedSourcesRequest": true,
        "supportsReadMemoryRequest": is_machine,
        "supportsWriteMemoryRequest": is_machine && is_owner,
        "supportsDisassembleRequest": is_machine,
    })
}
