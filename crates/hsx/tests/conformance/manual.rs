//! The manual's table of what each target can do is what that target advertises, and so has proved here.

use hsxdbg::Capability;

use crate::setups::{Setup, Subject, Wire};
use crate::support::{keep_current, repository};

const TARGETS: [(&str, Subject, Wire); 7] = [
    ("HSX or C", Subject::Hsx, Wire::InProcess),
    ("`--standalone`", Subject::StandaloneHsx, Wire::InProcess),
    ("In an executive", Subject::Hsx, Wire::Tcp),
    ("Lua script", Subject::LuaScript, Wire::InProcess),
    ("With `--record`", Subject::RecordedLua, Wire::InProcess),
    ("Lua in a host", Subject::EmbeddedLua, Wire::Tcp),
    ("Python", Subject::Python, Wire::InProcess),
];

/// Each has a scenario that either proves it, or sees it refused.
pub const PROVEN: [(Capability, &str); 12] = [
    (Capability::Watches, "Watchpoints and `display`"),
    (Capability::Errors, "Stopping where an error is raised"),
    (Capability::Input, "Standard input from the debugger"),
    (Capability::Timeline, "[Going back](history.md)"),
    (Capability::Profiler, "[Profiles and coverage](profiles.md)"),
    (Capability::Loader, "Restarting the program"),
    (Capability::Reload, "[Reloading](debugger.md#reloading) changed sources"),
    (Capability::Frames, "[Restarting a frame](debugger.md#editing-frames), and forcing a return"),
    (Capability::Jump, "Jumping to a line"),
    (Capability::Machine, "Registers, memory, disassembly and traces"),
    (Capability::Executive, "Mailboxes, values, commands and scheduling"),
    (Capability::Node, "The clock, the shell and version 1 clients"),
];

#[test]
fn the_table_of_capabilities_is_current() {
    let advertised = TARGETS
        .map(|(_, subject, wire)| Setup { subject, wire }.launch("sums").capabilities().unwrap());
    let row = |cells: Vec<&str>| format!("| {} |\n", cells.join(" | "));
    let mut table =
        row([&["Capability", "Its name"][..], &TARGETS.map(|(name, ..)| name)].concat());
    table += &("|---".repeat(TARGETS.len() + 2) + "|\n");
    for (capability, meaning) in PROVEN {
        let name = serde_json::to_string(&capability).unwrap().replace('"', "`");
        let cells =
            advertised.each_ref().map(|parts| if parts.contains(&capability) { "yes" } else { "" });
        table += &row([&[meaning, &name][..], &cells].concat());
    }
    let page = repository().join("docs/capabilities.md");
    let text = std::fs::read_to_string(&page).unwrap();
    let (before, rest) = text.split_at(text.find("| Capability").unwrap());
    keep_current(&page, &[before, &table, &rest[rest.find("\n\n").unwrap() + 1..]].concat());
}
