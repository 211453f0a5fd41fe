//! New code in a running program.

use hsxdbg::*;

use crate::harness::{Debuggee, MODES, Mode, code, debug_files, each_here, script};
use crate::support::lua::host;

impl Debuggee {
    fn rewrite(&self, file: &str, changes: &[(&str, &str)]) {
        let path = self.path.with_file_name(file);
        let mut text = std::fs::read_to_string(&path).unwrap();
        for (old, new) in changes {
            assert!(text.contains(old), "{old}");
            text = text.replacen(old, new, 1);
        }
        std::fs::write(path, text).unwrap();
    }

    /// Gives what has become of each function.
    fn edit(&self, file: &str, changes: &[(&str, &str)]) -> Vec<String> {
        self.rewrite(file, changes);
        let changes = self.reload(None).unwrap().changes;
        changes.iter().map(|change| format!("{} {:?}", change.function, change.outcome)).collect()
    }
}

const SHOP: &str = "local M = {}
local sold, unused = 0, os.time()
local function fee() return 1 end

function M.sell(count)
  sold = sold + count
  return sold + fee() -- <total>
end

function M.counter()
  local calls = 0
  return function()
    calls = calls + 1
    return calls
  end
end

function M.name() return 'shop' end
return M";

const USER: &str = "local shop = dofile(HERE .. '/shop.lua')
package.loaded.shop = shop
local sell, tick = shop.sell, shop.counter()
local held = { [shop.name] = shop.name, wrapped = coroutine.wrap(shop.name) }
sell(5) tick() collectgarbage()
print(sell(1), tick(), shop.counter()()) -- <here>
print(held[shop.name](), held.wrapped(), next(held, 'wrapped') == shop.name or next(held) == shop.name)";

fn shops() -> impl Iterator<Item = Debuggee> {
    MODES.into_iter().map(|mode| {
        let mut program = debug_files(mode, &[("main.lua", USER), ("shop.lua", SHOP)]);
        program.run_to("here");
        // A host's chunks are read when they are first seen.
        program.sources(program.pid).unwrap();
        program
    })
}

#[test]
fn closures_that_are_held_run_the_new_code_with_their_variables() {
    for mut program in shops() {
        let address = program.value("tostring(sell)");
        let changes = program.edit(
            "shop.lua",
            &[
                ("return 1", "return 100"),
                ("calls + 1", "calls + 10"),
                ("sold + count", "sold + 2 * count"),
            ],
        );
        assert_eq!(changes, ["fee Swapped", "M.sell Swapped", "<function 12> Swapped"]);
        assert_eq!(program.value("tostring(sell)"), address);
        program.run_to_exit();
        assert_eq!(program.transcript(), "107\t11\t10\nshop\tshop\ttrue\n");
    }
}

#[test]
fn new_code_can_use_variables_and_functions_that_the_old_did_not() {
    for mut program in shops() {
        let changes = program.edit(
            "shop.lua",
            &[
                ("local function fee", "local MARK = '!'\nlocal function loud(text) return text:upper() .. MARK end\nlocal function fee"),
                ("return 'shop' end", "return loud(M.kind()) .. tostring(sold) end\nfunction M.kind() return 'store' end"),
            ],
        );
        assert_eq!(changes, ["main chunk Refused", "loud Added", "M.name Swapped", "M.kind Added"]);
        program.value("collectgarbage 'count'");
        program.run_to_exit();
        assert_eq!(program.transcript(), "7\t2\t1\nSTORE!6\tSTORE!6\ttrue\n");
    }
}

#[test]
fn what_cannot_be_swapped_is_named_and_keeps_its_code() {
    for mut program in shops() {
        program.rewrite(
            "shop.lua",
            &[
                ("return 1", "return unused"),
                ("function M.name() return 'shop' end", ""),
                ("local calls = 0", "local calls, step = 0, 5"),
                ("calls + 1", "calls + step"),
            ],
        );
        let report = program.reload(Some("shop.lua")).unwrap().to_string();
        for part in [
            "it now uses unused, which only running the file again would set",
            "it now uses step, which its closures have not kept",
            "M.name",
        ] {
            assert!(report.contains(part), "{report}");
        }
        program.run_to_exit();
        assert_eq!(program.transcript(), "7\t2\t5\nshop\tshop\ttrue\n");
    }
}

#[test]
fn a_syntax_error_changes_nothing() {
    for mut program in shops() {
        program.rewrite("main.lua", &[("sell(5)", "sell(6)")]);
        program
            .rewrite("shop.lua", &[("return 1", "return 100"), ("sold + count", "sold + + count")]);
        let error = program.reload(None).unwrap_err();
        assert!(error.message.contains("shop.lua:6: unexpected symbol"), "{error}");
        assert_eq!(code(program.reload(Some("other.lua"))), ErrorCode::NotFound);
        program.run_to_exit();
        assert_eq!(program.transcript(), "7\t2\t1\nshop\tshop\ttrue\n");
    }
}

#[test]
fn breakpoints_and_watches_follow_their_code() {
    for mut program in shops() {
        program
            .add_breakpoint(
                BreakpointSpec::at(Location::Line { file: "shop.lua".into(), line: 7 }),
                None,
            )
            .unwrap();
        assert_eq!(program.edit("shop.lua", &[("local M", "-- A shop.\n\nlocal M")]), [""; 0]);
        assert_eq!(program.go(Motion::Continue).place.line, Some(9));
        assert_eq!(program.reload(None).unwrap().files, [""; 0]);

        let watch = Trigger::Data {
            expression: "sold".into(),
            format: Format::Natural,
            on: DataAccess::Change,
        };
        program.add_breakpoint(BreakpointSpec::new(watch), Some(program.handle(0))).unwrap();
        assert_eq!(
            program.edit(
                "shop.lua",
                &[(
                    "  sold = sold + count",
                    "  local extra = fee()\n  sold = sold + count + extra"
                )]
            ),
            ["M.sell Waiting"]
        );
        assert_eq!(program.frame(program.pid, 0).unwrap().place.line, Some(10));
        assert_eq!(program.go(program.restarting(0)).place.line, Some(8));
        assert_eq!(program.go(Motion::Continue).place.line, Some(10));
        assert_eq!(program.breakpoints().unwrap()[1].value.as_deref(), Some("8"));
        assert_eq!(program.warnings(), "");
    }
}

#[test]
fn a_call_under_way_ends_with_the_old_code_and_calls_the_new() {
    let text = "local function down(n)
  if n == 0 then return 'old' end
  local below = down(n - 1) -- <here>
  return 'old ' .. below
end
local spare = 'new'
for round = 1, 2 do
  print(down(2))
end";
    for mut program in each_here(text) {
        let changes = program.edit(
            "main.lua",
            &[
                ("return 'old' end", "return spare end"),
                ("'old '", "'new '"),
                ("local spare = 'new'\n", ""),
                ("local function", "local spare = 'new'\nlocal function"),
            ],
        );
        assert_eq!(changes, ["down Waiting"]);
        program.value("collectgarbage 'count'");
        program.run_to_exit();
        assert_eq!(
            (&*program.transcript(), &*program.warnings()),
            ("old new new\nnew new new\n", "")
        );
    }
}

#[test]
fn a_running_loop_takes_up_each_save() {
    let text = "local function is_done() return false end\nprint('running')\nwhile not is_done() do collectgarbage 'step' end\nprint('done')";
    for mode in MODES {
        let mut program = debug_files(mode, &[("main.lua", text)]);
        program.watch_sources(true).unwrap();
        program.resume(program.pid, Motion::Continue).unwrap();
        program.wait_for_output("running");
        program.rewrite("main.lua", &[("false", "fal se")]);
        while !program.warnings().contains("nothing is reloaded") {
            program.event();
        }
        program.rewrite("main.lua", &[("fal se", "true")]);
        assert_eq!(program.stop().reason, StopReason::Exited { exit_code: 0 });
        assert_eq!(program.transcript(), "running\ndone\n");
        assert!(program.notices().contains("is_done"), "{}", program.notices());
    }
}

#[test]
fn an_idle_host_is_reloaded_before_its_next_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rules.lua");
    std::fs::write(&path, "local frames = 0\nfunction update()\n  frames = frames + 1\n  return frames -- <result>\nend").unwrap();
    let ((call, calls), (tell, results), own) =
        (std::sync::mpsc::channel(), std::sync::mpsc::channel(), path.clone());
    let (client, pid, hosting) = host(Mode::EmbeddedOverTcp, mlua::Lua::new(), move |lua| {
        lua.load(own).exec().unwrap();
        let update: mlua::Function = lua.globals().get("update").unwrap();
        calls.iter().for_each(|()| tell.send(update.call::<i64>(()).unwrap()).unwrap());
        0
    });
    let mut program = Debuggee::new(path, client, pid, Box::new((hosting, folder)));
    let call = call;
    program.break_at("result", |spec| spec.condition = Some("frames > 1".into()));
    program.resume(pid, Motion::Continue).unwrap();
    call.send(()).unwrap();
    assert_eq!(results.recv().unwrap(), 1);

    program.rewrite("rules.lua", &[("frames + 1", "frames + 10\n  print(frames)")]);
    assert!(program.reload(None).unwrap().is_pending);
    call.send(()).unwrap();
    assert_eq!(program.stop().place.line, Some(program.line("result")));
    assert_eq!(program.value("frames"), "11");
    assert!(program.notices().contains("update"), "{}", program.notices());
    program.resume(pid, Motion::Continue).unwrap();
    assert_eq!(results.recv().unwrap(), 11);
    drop(call);
    program.stop();
}

/// Each is a program, a change, and what it then prints at `<here>`.
#[test]
fn no_closure_gets_another_variable_or_function_than_its_text_means() {
    let shadowed = "local n = 1\nfunction a() return n end\nlocal n = 100\nfunction b() return 0 end\nfunction c() return n end\nprint(a(), b()) -- <here>";
    let in_loop = "local t = {}\nfor i = 1, 3 do t[i] = function() return i end end\nlocal scale = 10\nlocal function f() return 1 end\nprint(f(), t[2]()) -- <here>";
    let renamed = "local x = 'file'\nlocal function make(x)\n  return function() return x end\nend\nlocal made = make('own')\nprint(made(), x) -- <here>";
    let twins = "local function pick(k)\n  if k then\n    return function() return 'A' end\n  end\n  return function() return 'B' end\nend\nprint(pick(true)(), pick(false)()) -- <here>";
    let handlers = "local h = {}\nlocal function on(name, f) h[name] = f end\non('open', function() return 'opening' end)\nprint(h.open()) -- <here>";
    let cases = [
        (shadowed, &[("return 0", "return n")][..], "1\t100\n"),
        (in_loop, &[("return 1 end", "return scale end")], "10\t2\n"),
        (renamed, &[("make(x)", "make(y)")], "file\tfile\n"),
        (twins, &[("'B'", "'A' "), ("'A'", "'B'")], "B\tA\n"),
        (
            handlers,
            &[("'open', function() return 'opening'", "'save', function() return 'saving'")],
            "opening\n",
        ),
    ];
    for (text, changes, expected) in cases {
        let mut program = script(text);
        program.run_to("here");
        program.edit("main.lua", changes);
        program.run_to_exit();
        assert_eq!(program.transcript(), expected, "{text}");
    }
}

#[test]
fn a_loop_over_a_table_is_not_upset() {
    let mut program = script(
        "local M, calls = {}, 0
for i = 1, 20 do M[function() return i end] = true end
for f in pairs(M) do
  calls = calls + 1
  f() -- <here>
end
print(calls)",
    );
    program.break_at("here", |spec| {
        (spec.hit_filter, spec.temporary) = (Some(HitFilter::Only(10)), true)
    });
    program.go(Motion::Continue);
    let changes = program.edit(
        "main.lua",
        &[("return i end", "return i + calls end"), ("for f in", "function M.new() end\nfor f in")],
    );
    assert_eq!(changes, ["<function 2> Refused", "M.new Refused"]);
    program.run_to_exit();
    assert_eq!(program.transcript(), "20\n");
}

#[test]
fn a_function_that_one_save_lacks_takes_the_code_of_the_next() {
    for mut program in shops() {
        assert!(program.edit("shop.lua", &[(SHOP, "")]).contains(&"M.sell Removed".into()));
        let changes = program.edit("shop.lua", &[("", &SHOP.replace("return 1", "return 100"))]);
        assert!(changes.contains(&"fee Swapped".into()), "{changes:?}");
        assert_eq!(
            program.edit("shop.lua", &[("sold + count", "sold + 2 * count")]),
            ["M.sell Swapped"]
        );
        program.run_to_exit();
        assert_eq!(program.transcript().lines().next(), Some("107\t2\t1"));
    }
}

#[test]
fn a_breakpoint_follows_a_line_that_is_edited_and_moved() {
    let mut program = shops().next().unwrap();
    program
        .add_breakpoint(
            BreakpointSpec::at(Location::Line { file: "shop.lua".into(), line: 6 }),
            None,
        )
        .unwrap();
    program.edit(
        "shop.lua",
        &[
            ("local M", "-- A shop.\n\nlocal M"),
            ("  sold = sold + count", "  -- Twice.\n  sold = sold + count * 2"),
        ],
    );
    assert_eq!(program.go(Motion::Continue).place.line, Some(9));
}

#[test]
fn a_script_that_waits_for_input_is_reloaded_and_asks_only_once() {
    let mut program =
        script("local function mark(line)\n  return 'old ' .. line\nend\nprint(mark(io.read()))");
    program.resume(program.pid, Motion::Continue).unwrap();
    while program.event() != EventKind::InputWanted {}
    assert_eq!(program.edit("main.lua", &[("old", "new")]), ["mark Swapped"]);
    program.input(program.pid, b"line\n").unwrap();
    program.stop();
    assert_eq!(program.transcript(), "new line\n");
    assert_eq!(program.events.iter().filter(|event| **event == EventKind::InputWanted).count(), 1);
}
