//! Lua scripts.

use super::screen::*;
use crate::harness::{Folder, HSX};
use crate::pty::Terminal;
use crate::support::lua::TOKEN;

#[test]
fn a_whole_session() {
    for size in [SMALL, LARGE] {
        let folder = with_stock();
        let mut screen = Screen::open(&folder, "tui stock.lua", size);
        screen.shows("▶ 2 local Stock").looks_like("lua-entry");

        screen.keys("g11\r").selects(" 11").keys("b").shows("● 11");
        screen.keys("c").shows("●▶ 11").shows("left = 28");
        screen.keys("2").keys(DOWN).selects("self =").keys(RIGHT).shows("sold = 0");
        screen.keys("c").shows("left = 5").shows("sold = 12").looks_like("lua-stopped");

        screen.keys("]").shows("▷ 28").keys("[").shows("▶ 11");
        screen
            .command("set left = 6")
            .shows("left = 6")
            .keys("o")
            .shows("Returned 6")
            .shows("▶ 27");
        screen.keys("c").shows("attempt to perform arithmetic").looks_like("lua-failed");
        screen.keys("c").shows("r run").keys("q").ends_with(0);
    }
}

#[test]
fn what_a_script_cannot_fill_is_absent() {
    let folder = with_stock();
    let mut screen = Screen::open(&folder, "tui --layout machine stock.lua", LARGE);
    screen.shows("▶ 2 local Stock");
    for title in
        ["Registers", "Disassembly", "Memory", "Trace", "Mailboxes", "Scheduler", "present"]
    {
        assert!(!screen.terminal.text().contains(title), "{title}");
    }
    screen
        .keys("6")
        .shows("there is no registers panel, as this program does not run on an HSX machine");
    screen.keys("S").shows("keeps no history");
}

#[test]
fn coroutines_are_tasks() {
    let folder = with_stock();
    let mut screen = Screen::open(&folder, "tui -c 'break 10' -c continue stock.lua", LARGE);
    screen
        .shows("●▶ 10")
        .keys("T")
        .shows("suspended")
        .keys(DOWN)
        .selects("suspended")
        .keys("\r")
        .shows("pid 2");
    screen.keys("3").shows("orders stock.lua:18");
}

#[test]
fn a_script_is_given_its_input() {
    let folder = Folder::with(&[(
        "ask.lua",
        "io.write('Name? ')\nprint('Hello, ' .. io.read())\nprint(io.read())",
    )]);
    let mut screen = Screen::open(&folder, "tui -c continue ask.lua", SMALL);
    screen
        .shows("Name?")
        .shows("Enter sends the line")
        .keys("Åse\r")
        .shows("Name? Åse")
        .shows("Hello, Åse");
    screen.shows("Enter sends the line").keys("\x04").shows("nil").shows("r run");
}

#[test]
fn any_part_of_a_huge_table_or_source_can_be_reached() {
    let padding = "-- padding\n".repeat(99_996);
    let script = format!(
        "local t = {{}}\nfor i = 1, 1e6 do t[i] = 2 * i end\n{padding}print('the needle')\nreturn t"
    );
    let folder = Folder::with(&[("huge.lua", &script)]);
    let mut screen = Screen::open(&folder, "tui -c 'until 100000' huge.lua", SMALL);
    screen.shows("▶100000 return t").keys("^").shows("1 local t").keys(PAGE_DOWN).loses("local t");
    screen.keys("/needle\r").selects("99999");

    screen.keys("2").shows("▸ t = ").keys(DOWN).selects("▸ t = ").keys(RIGHT).shows("[1] = 2");
    screen.keys("g654321\r").selects("[654321] = 1308642").shows("[654322]");
    screen.keys(END).shows("[1000000] = 2000000");
}

#[test]
fn a_host_is_paused_changed_and_let_go() {
    let lua = mlua::Lua::new();
    let debugger = hsx_mlua::Debugger::builder().token(TOKEN).listen(0).unwrap();
    debugger.add(&lua, "game").unwrap();
    let (started, has_started) = std::sync::mpsc::channel();
    lua.globals()
        .set("started", lua.create_function(move |_, ()| Ok(started.send(()).is_ok())).unwrap())
        .unwrap();
    let game = "local lives = 3\nstarted() while lives > 0 do end\nreturn lives";
    let host = std::thread::spawn(move || lua.load(game).set_name(game).eval::<i64>().unwrap());
    has_started.recv().unwrap();

    let (folder, port) = (Folder::with(&[]), debugger.port().unwrap().to_string());
    let words = ["env", &format!("HSX_TOKEN={TOKEN}"), HSX, "tui", "--port", &port];
    let mut screen = Screen { terminal: Terminal::start(&folder, &words, SMALL, "") };
    screen.shows("▶ 2 started()").shows("lives = 3").command("set lives = -1").shows("lives = -1");
    screen.keys("q").ends_with(0);
    assert_eq!(host.join().unwrap(), -1);
}

#[test]
fn running_again_shows_the_edited_script() {
    let folder = Folder::with(&[("a.lua", "local a = 'old'\nerror(a)")]);
    let mut screen = Screen::open(&folder, "tui -c continue a.lua", SMALL);
    screen.shows("▶ 2").shows("1 local a = 'old'").keys("c").shows("r run");
    folder.write("a.lua", "local a = 'new'\nerror(a)");
    screen.keys("r").shows("▶ 2").shows("1 local a = 'new'");
}

#[test]
fn a_key_typed_ahead_does_not_pass_a_breakpoint() {
    let script = "local function slow()\n  print('begun') repeat until io.open('go')\n  return 1\nend\nslow()\nprint('end')";
    let folder = Folder::with(&[("a.lua", script)]);
    let mut screen = Screen::open(&folder, "tui -c 'until 5' -c 'break 3' a.lua", SMALL);
    screen
        .shows("▶ 5")
        .shows("● 3")
        .keys("n")
        .shows("│ running")
        .keys("c")
        .command("break 6")
        .shows("● 6");
    folder.write("go", "");
    screen.shows("●▶ 3").keys("=6 * 7\r").shows("= 42").shows("●▶ 3");
}

#[test]
fn a_line_taller_than_its_pane_can_be_scrolled() {
    let folder =
        Folder::with(&[("a.lua", "print('he' .. 'ad' .. ('.'):rep(1500) .. 'ta' .. 'il')")]);
    let mut screen = Screen::open(&folder, "tui -c continue a.lua", SMALL);
    screen.shows(".tail").keys("0^").shows("head.").loses(".tail").keys(DOWN).loses("head.");
    screen.keys(&PAGE_DOWN.repeat(4)).shows(".tail");
}

#[test]
fn a_recorded_script_goes_back_from_its_error() {
    let folder = with_stock();
    let mut screen = Screen::open(&folder, "tui --record -c continue stock.lua", SMALL);
    screen.shows("attempt to perform arithmetic").command("reverse-finish").shows("▶ 28");
    screen.keys("<").shows("▶ 2 local Stock").keys(">").shows("▶ 10");
    screen.keys("X").shows("Return:").keys("7\r").shows("Returned 7").shows("▶ 27");
}
