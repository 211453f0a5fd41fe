//! All that a key can do, with the keys that do it at first.

use hsxdbg::Capability;

use crate::panels::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    First,
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// A command that runs the program.
    Motion(&'static str),
    /// Any other command.
    Command(&'static str),
    Run,
    RunToCursor,
    Pause,
    Restart,
    Kill,
    Clock,
    ClockFaster,
    ClockSlower,
    Return,
    Jump,

    Move(Move),
    Open,
    Back,
    Toggle,
    Breakpoint,
    GoTo,
    Edit,
    Add,
    Delete,
    Search,
    NextMatch,
    PreviousMatch,
    Filter,
    Follow,
    Export,
    Copy,
    Bookmark,
    NextBookmark,
    Refresh,
    Hex,
    Watch,
    Watchpoint,
    History,
    LastWrite,

    Show(Kind),
    NextPanel,
    PreviousPanel,
    Zoom,
    Resize(Move),
    Prompt,
    Print,
    Help,
    Redraw,
    Suspend,
    Interrupt,
    Quit,
}

pub struct Entry {
    pub action: Action,
    /// In the configuration.
    pub name: &'static str,
    /// Separated by blanks. The legend shows the first.
    pub keys: &'static str,
    pub help: &'static str,
}

const fn entry(
    action: Action,
    name: &'static str,
    keys: &'static str,
    help: &'static str,
) -> Entry {
    Entry { action, name, keys, help }
}

pub const CONTINUE: Action = Action::Motion("continue");
pub const STEP: Action = Action::Motion("step");
pub const NEXT: Action = Action::Motion("next");
pub const FINISH: Action = Action::Motion("finish");
pub const INSTRUCTION: Action = Action::Motion("stepi");
pub const STEP_BACK: Action = Action::Motion("reverse-step");
pub const RELOAD: Action = Action::Command("reload");
pub const RESTART_FRAME: Action = Action::Motion("restart-frame");
pub const RUN_BACK: Action = Action::Motion("reverse-continue");

#[rustfmt::skip]
pub const RUNNING: &[Entry] = &[
    entry(CONTINUE, "continue", "c F5 Alt+C", "Continue"),
    entry(Action::Run, "run", "r Alt+R", "Continue, or run again if ended"),
    entry(Action::Pause, "pause", "p F6 Alt+P", "Pause"),
    entry(STEP, "step", "s Alt+S", "Step a line, into calls"),
    entry(NEXT, "next", "n F10", "Step a line, over calls"),
    entry(FINISH, "finish", "o Shift+F11", "Step out"),
    entry(INSTRUCTION, "step-instruction", "i F11 Alt+I", "Step an instruction"),
    entry(Action::RunToCursor, "run-to-cursor", "u F4", "Run to the cursor"),
    entry(Action::Breakpoint, "breakpoint", "b B F9", "Set or delete a breakpoint"),
    entry(Action::Command("up"), "caller", "]", "Select the caller's frame"),
    entry(Action::Command("down"), "callee", "[", "Select the callee's frame"),
    entry(Action::Restart, "restart", "R Ctrl+Shift+F5", "Restart"),
    entry(Action::Kill, "kill", "K Shift+F5", "End the task"),
    entry(Action::Clock, "clock", "t Alt+K", "Start or stop an executive's clock"),
    entry(Action::ClockFaster, "clock-faster", "+", "Speed the clock up"),
    entry(Action::ClockSlower, "clock-slower", "-", "Slow the clock down"),
];

#[rustfmt::skip]
pub const GOING_BACK: &[Entry] = &[
    entry(RUN_BACK, "reverse-continue", "C", "Run backwards"),
    entry(STEP_BACK, "reverse-step", "S", "Back a line, into calls"),
    entry(Action::Motion("reverse-next"), "reverse-next", "N Shift+F10", "Back a line, over calls"),
    entry(Action::Motion("reverse-finish"), "reverse-finish", "O", "Back to the call"),
    entry(Action::Motion("reverse-stepi"), "reverse-instruction", "I", "Back an instruction"),
    entry(Action::Motion("goto start"), "history-start", "<", "Go to the start of history"),
    entry(Action::Motion("goto end"), "history-end", ">", "Go to the present"),
    entry(Action::History, "value-history", "H", "List a variable's past values"),
    entry(Action::LastWrite, "last-write", "L", "Back to a variable's last write"),
];

#[rustfmt::skip]
pub const CHANGING: &[Entry] = &[
    entry(RELOAD, "reload", "Ctrl+R", "Reload the changed sources"),
    entry(RESTART_FRAME, "restart-frame", "A", "Start the selected frame again"),
    entry(Action::Return, "return", "X", "Return from the selected frame"),
    entry(Action::Jump, "jump", "J", "Jump to the cursor"),
];

#[rustfmt::skip]
pub const IN_A_PANEL: &[Entry] = &[
    entry(Action::Move(Move::Up), "up", "Up k", "Up"),
    entry(Action::Move(Move::Down), "down", "Down j", "Down"),
    entry(Action::Move(Move::Left), "left", "Left h", "Left, or fold"),
    entry(Action::Move(Move::Right), "right", "Right l", "Right, or unfold"),
    entry(Action::Move(Move::PageUp), "page-up", "PageUp Ctrl+U", "A page up"),
    entry(Action::Move(Move::PageDown), "page-down", "PageDown Ctrl+D", "A page down"),
    entry(Action::Move(Move::First), "first", "Home ^", "To the start"),
    entry(Action::Move(Move::Last), "last", "End G", "To the end"),
    entry(Action::Open, "open", "Enter", "Open, follow or edit"),
    entry(Action::Back, "back", "Esc Backspace", "Go back, or end a search"),
    entry(Action::Toggle, "toggle", "Space", "Switch on or off"),
    entry(Action::GoTo, "go-to", "g Alt+G", "Go to a line, address or element"),
    entry(Action::Edit, "edit", "e Alt+E", "Edit"),
    entry(Action::Add, "add", "a Alt+A", "Add"),
    entry(Action::Delete, "delete", "d Delete", "Delete"),
    entry(Action::Search, "search", "/ Ctrl+F", "Search"),
    entry(Action::NextMatch, "next-match", "n F3", "Next match, while searching"),
    entry(Action::PreviousMatch, "previous-match", "N Shift+F3", "Previous match, while searching"),
    entry(Action::Filter, "filter", "f", "Change what is listed"),
    entry(Action::Follow, "follow", "F", "Follow the program again"),
    entry(Action::Export, "export", "E Ctrl+E", "Export the trace"),
    entry(Action::Copy, "copy", "y", "Copy"),
    entry(Action::Bookmark, "bookmark", "m Ctrl+B", "Bookmark an address or a moment"),
    entry(Action::NextBookmark, "next-bookmark", "'", "Go to the next bookmark"),
    entry(Action::Refresh, "refresh", "R", "Read memory again"),
    entry(Action::Hex, "hex", "x Alt+X", "Hex or decimal; times in output"),
    entry(Action::Watch, "watch", "w", "Watch a value"),
    entry(Action::Watchpoint, "watchpoint", "W", "Stop when a value is written"),
];

#[rustfmt::skip]
pub const PANELS: &[Entry] = &[
    entry(Action::NextPanel, "next-panel", "Tab", "Next panel"),
    entry(Action::PreviousPanel, "previous-panel", "Shift+Tab", "Previous panel"),
    entry(Action::Show(Kind::Source), "source", "1", "Source"),
    entry(Action::Show(Kind::Variables), "variables", "2 Alt+L", "Variables"),
    entry(Action::Show(Kind::Stack), "stack", "3", "Stack"),
    entry(Action::Show(Kind::Watches), "watches", "4 Alt+W", "Watches"),
    entry(Action::Show(Kind::Breakpoints), "breakpoints", "5 Alt+B", "Breakpoints"),
    entry(Action::Show(Kind::Registers), "registers", "6", "Registers"),
    entry(Action::Show(Kind::Disassembly), "disassembly", "7 Alt+D", "Disassembly"),
    entry(Action::Show(Kind::Trace), "trace", "8 Alt+T", "Trace"),
    entry(Action::Show(Kind::Memory), "memory", "9 Alt+M", "Memory"),
    entry(Action::Show(Kind::Output), "output", "0", "Output"),
    entry(Action::Show(Kind::Log), "log", "!", "Log"),
    entry(Action::Show(Kind::Tasks), "tasks", "T", "Tasks"),
    entry(Action::Show(Kind::Mailboxes), "mailboxes", "M", "Mailboxes"),
    entry(Action::Show(Kind::Values), "values", "V", "Values"),
    entry(Action::Show(Kind::Scheduler), "scheduler", "U", "Scheduler"),
    entry(Action::Zoom, "zoom", "z", "Fill the screen with this pane"),
    entry(Action::Resize(Move::Right), "wider", ") Shift+Right", "Wider"),
    entry(Action::Resize(Move::Left), "narrower", "( Shift+Left", "Narrower"),
    entry(Action::Resize(Move::Down), "taller", "} Shift+Down", "Taller"),
    entry(Action::Resize(Move::Up), "shorter", "{ Shift+Up", "Shorter"),
];

#[rustfmt::skip]
pub const ANYWHERE: &[Entry] = &[
    entry(Action::Prompt, "command", ":", "Type a command"),
    entry(Action::Print, "print", "=", "Print an expression"),
    entry(Action::Help, "help", "? F1 Alt+H", "Help"),
    entry(Action::Interrupt, "interrupt", "Ctrl+C", "Pause if running, or else copy"),
    entry(Action::Redraw, "redraw", "Ctrl+L", "Redraw"),
    entry(Action::Suspend, "suspend", "Ctrl+Z", "Suspend to the shell"),
    entry(Action::Quit, "quit", "q Alt+Q", "Quit"),
];

pub const GROUPS: &[(&str, &[Entry])] = &[
    ("Running", RUNNING),
    ("Going back", GOING_BACK),
    ("Changing the program", CHANGING),
    ("In a panel", IN_A_PANEL),
    ("Panels", PANELS),
    ("Anywhere", ANYWHERE),
];

pub fn entries() -> impl Iterator<Item = &'static Entry> {
    GROUPS.iter().flat_map(|(_, group)| *group)
}

impl Action {
    /// What a target has to have, for one that goes back or changes the program.
    pub fn needs(self) -> &'static [Capability] {
        match self {
            RELOAD => &[Capability::Reload],
            RESTART_FRAME | Self::Return => &[Capability::Frames],
            Self::Jump => &[Capability::Jump],
            Self::History | Self::LastWrite | Self::Motion("reverse-stepi") => {
                &[Capability::Timeline, Capability::Machine]
            }
            _ if self.is_among(GOING_BACK) => &[Capability::Timeline],
            _ => &[],
        }
    }

    pub fn is_among(self, group: &[Entry]) -> bool {
        group.iter().any(|entry| entry.action == self)
    }
}

/// The manual's page of keys.
pub fn reference() -> String {
    let row = |entry: &Entry| {
        let keys = Vec::from_iter(entry.keys.split(' ').map(|key| format!("`{key}`"))).join(" ");
        format!("| {keys} | {} | `{}` |\n", entry.help, entry.name)
    };
    let table = |(title, group): &(&str, &[Entry])| {
        format!(
            "\n## {title}\n\n| Keys | Does | Name |\n|---|---|---|\n{}",
            String::from_iter(group.iter().map(row))
        )
    };
    let opening = "# Keys\n\n\
        These are the keys of [`hsx tui`](tui.md). Where two actions share a key, the focused panel's comes first.\n\
        The names are for [changing them](tui-configuration.md#keys). `cargo xtask docs` generates this page.\n";
    GROUPS.iter().map(table).fold(opening.to_owned(), |page, table| page + &table)
}
