//! A breakpoint or watch, in words and in JSON.

use hsxdbg::{Action, Breakpoint, BreakpointSpec, DataAccess, Location, Place, Trigger};

use crate::report::Report;

/// Whether it was set at `location`, or lies at one of that location's `starts`.
pub fn is_at(breakpoint: &Breakpoint, location: &Location, starts: &[Place]) -> bool {
    let is_there = |place: &Place| match location {
        Location::Line { .. } => {
            starts.iter().any(|start| (&start.file, start.line) == (&place.file, place.line))
        }
        _ => starts.contains(place),
    };
    matches!(&breakpoint.spec.trigger, Trigger::Code(own) if own == location)
        || breakpoint.places.iter().any(is_there)
}

/// The command that sets one like it.
pub fn kind(spec: &BreakpointSpec) -> &'static str {
    match (&spec.trigger, &spec.action) {
        (_, Action::Log(_)) => "log",
        (_, Action::Report) => "display",
        (Trigger::Data { on: DataAccess::Read, .. }, _) => "rwatch",
        (Trigger::Data { on: DataAccess::ReadOrWrite, .. }, _) => "awatch",
        (Trigger::Data { .. }, _) => "watch",
        (Trigger::Errors { .. }, _) => "catch",
        _ if spec.temporary => "tbreak",
        _ => "break",
    }
}

/// Where it is and when it acts, in the words that set it.
pub fn summary(breakpoint: &Breakpoint) -> String {
    let spec = &breakpoint.spec;
    let places: Vec<String> = breakpoint.places.iter().map(ToString::to_string).collect();
    let mut words = vec![match &spec.trigger {
        Trigger::Data { expression, .. } | Trigger::Bytes { expression, .. } => {
            format!("{expression} = {}", breakpoint.value.as_deref().unwrap_or("?"))
        }
        Trigger::Errors { caught } => {
            format!("{} errors", if *caught { "all" } else { "uncaught" })
        }
        Trigger::Code(location) if places.is_empty() => {
            format!("{location} (in no code loaded so far)")
        }
        _ => places.join(" and "),
    }];
    if let Action::Log(message) = &spec.action {
        words.push(format!("{message:?}"));
    }
    words.extend(spec.pid.map(|pid| format!("task {pid}")));
    words.extend(spec.hit_filter.map(|filter| format!("hits {filter}")));
    words.extend(spec.condition.as_ref().map(|condition| format!("if {condition}")));
    words.join(", ")
}

/// The first place's fields stand beside the id, where scripts look for them.
pub fn fields(breakpoint: &Breakpoint) -> Report {
    let spec = &breakpoint.spec;
    let mut report = Report::default().with("id", breakpoint.id).with("kind", kind(spec));
    report.fields.extend(
        breakpoint.places.first().map(|place| Report::of(place).fields).unwrap_or_default(),
    );
    let report = match &spec.trigger {
        Trigger::Data { expression, .. } | Trigger::Bytes { expression, .. } => {
            report.with("expression", expression).with("value", &breakpoint.value)
        }
        Trigger::Errors { caught } => report.with("caught", caught),
        _ => report.with("places", &breakpoint.places),
    };
    let message = if let Action::Log(message) = &spec.action { Some(message) } else { None };
    let hit_filter = spec.hit_filter.map(|filter| filter.to_string());
    let report =
        report.with("enabled", spec.enabled).with("hits", breakpoint.hits).with("pid", spec.pid);
    report
        .with("condition", &spec.condition)
        .with("hit_filter", hit_filter)
        .with("message", message)
}

pub fn describe(breakpoint: &Breakpoint) -> Report {
    let name = match kind(&breakpoint.spec) {
        "break" => "Breakpoint",
        "tbreak" => "Temporary breakpoint",
        "log" => "Log point",
        "display" => "Watch",
        "catch" => "Catchpoint",
        _ => "Watchpoint",
    };
    fields(breakpoint).line(format!("{name} {}: {}", breakpoint.id, summary(breakpoint)))
}
