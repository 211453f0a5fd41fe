//! Going back in a recorded script.

use hsxdbg::*;

use crate::harness::{Debuggee, Mode, code, debug_files, recorded, script};

impl Debuggee {
    fn back(&mut self, travel: Travel) -> Stop {
        let stop = self.go(Motion::Travel(travel));
        self.pid = stop.pid;
        stop
    }

    #[track_caller]
    fn back_to(&mut self, travel: Travel, marker: &str) -> StopReason {
        self.follow(Motion::Travel(travel), marker)
    }
}

#[test]
fn the_past_is_exact_and_replay_repeats_nothing() {
    let mut program = recorded(
        "local seen = {}
local function note(...) for _, value in ipairs { ... } do seen[#seen + 1] = tostring(value) end end
math.randomseed()
local keys, weak, list = {}, setmetatable({}, { __mode = 'v' }), {}
for i = 1, 2000 do
  keys[{}], list[i] = i, math.random(1000)
  weak[i] = setmetatable({}, { __gc = function() note('gc' .. i, os.clock()) end })
end
table.sort(list)
for key, value in pairs(keys) do note(key, value) end
local file = io.open(HERE .. '/log.txt', 'a+')
file:write('line ', 1, '\\n'):seek('set')
note(file:read('l'), file:close(), io.read('n'), io.read('a'), #weak, collectgarbage 'count', list[1000], os.time())
note(io.popen('echo $$'):read('a'), os.execute('echo child'), os.tmpname():gsub('.+', os.remove and function(name) os.remove(name) end))
print('once') io.stderr:write('')
local all = table.concat(seen, ' ')
return all -- <end>",
    );
    program.input(1, b"42 rest").unwrap();
    program.close_input(1).unwrap();
    program.run_to("end");
    let digest = "#all, all:sub(1, 3000), all:sub(-3000), tostring({})";
    let first = program.look(program.handle(0), "all", Format::String).unwrap().value;
    assert_eq!(program.back(Travel::Start).reason, StopReason::HistoryStart);
    // The replay is debugged otherwise than the run was.
    program.add_breakpoint(BreakpointSpec::new(Trigger::Errors { caught: true }), None).unwrap();
    let mut spec = BreakpointSpec::at(Location::Line { file: "main.lua".into(), line: 10 });
    spec.condition = Some("#tostring(value):rep(50) < 0".into());
    program.add_breakpoint(spec, None).unwrap();
    (0..20).for_each(|_| _ = program.go(Motion::Into));
    program.run_to("end");
    assert_eq!(program.look(program.handle(0), "all", Format::String).unwrap().value, first);

    let ends = program.value(digest);
    program.run_to_exit();
    program.back_to(Travel::Into, "end");
    assert_eq!(program.value(digest).rsplit_once(',').unwrap().0, ends.rsplit_once(',').unwrap().0);
    assert_eq!(program.transcript(), "child\nonce\n");
    assert_eq!(
        std::fs::read_to_string(program.path.with_file_name("log.txt")).unwrap(),
        "line 1\n"
    );
}

const SUMS: &str = "total = 0
local function add(n)
  total = total + n -- <add>
  if n == 7 then pcall(error, 'seven') end -- <raise>
end
for i = 1, 200000 do -- <loop>
  add(i) -- <call>
end
print(total) -- <print>";

#[test]
fn breakpoints_conditions_catchers_and_watchpoints_work_backwards() {
    let mut program = recorded(SUMS);
    program.run_to_exit();
    let breakpoint = program.break_at("add", |spec| spec.condition = Some("n % 70000 == 0".into()));
    for n in ["140000", "70000"] {
        assert_eq!(
            program.back_to(Travel::Continue, "add"),
            StopReason::Breakpoint { breakpoints: vec![breakpoint.id] }
        );
        assert_eq!(program.value("n"), n);
    }
    let watch = Trigger::Data {
        expression: "total".into(),
        format: Format::Natural,
        on: DataAccess::Change,
    };
    let watch =
        program.add_breakpoint(BreakpointSpec::new(watch), Some(program.handle(0))).unwrap();
    assert!(matches!(program.back_to(Travel::Continue, "add"), StopReason::Watchpoint { .. }));
    assert_eq!(program.value("n"), "69999");
    program.remove_breakpoint(watch.id).unwrap();

    program.catch(true);
    assert!(matches!(program.back_to(Travel::Continue, "raise"), StopReason::Fault { .. }));
    assert_eq!(program.value("_ERROR, total"), "\"seven\", 28");
    assert_eq!(program.back(Travel::Continue).reason, StopReason::HistoryStart);
    assert_eq!(program.back(Travel::End).reason, StopReason::Exited { exit_code: 0 });
    assert_eq!(program.transcript(), "20000100000\n");
}

#[test]
fn the_last_change_of_a_local_is_sought_in_its_own_call() {
    let mut program = recorded(
        "local function scale(n, doubles)\n  if doubles then\n    n = 2 * n -- <double>\n  end\n  return n -- <result>\nend\nscale(1, true)\nscale(5) -- <call>",
    );
    program.break_at("result", |_| {});
    let last = |program: &Debuggee| Travel::Write {
        frame: program.handle(0),
        expression: "n".into(),
        format: Format::Natural,
    };
    program.follow(Motion::Continue, "result");
    program.follow(Motion::Continue, "result");
    program.back_to(last(&program), "call");
    assert_eq!(program.notices(), "n has not changed since its frame was called, here.");
    program.back_to(Travel::Continue, "result");
    assert!(
        matches!(program.back_to(last(&program), "double"), StopReason::Write { write } if (&*write.old, &*write.new) == ("1", "2"))
    );
}

#[test]
fn a_hit_count_counts_through_more_hits_than_a_pass_keeps() {
    let mut program = recorded(SUMS);
    program.run_to("print");
    program.break_at("add", |spec| spec.hit_filter = Some(HitFilter::Only(20000)));
    program.back_to(Travel::Continue, "add");
    assert_eq!(program.value("n"), "180001");
}

#[test]
fn positions_and_bookmarks_lead_back_to_their_stops() {
    let mut program = recorded(SUMS);
    program.break_at("call", |spec| spec.condition = Some("i == 1000".into()));
    program.follow(Motion::Continue, "call");
    program.set_bookmark(program.pid, "thousand").unwrap();
    let position = program.timeline().unwrap().position;
    program.run_to("print");
    for travel in [Travel::Position(position), Travel::Bookmark("thousand".into())] {
        assert_eq!(program.back_to(travel, "call"), StopReason::Arrived);
        assert_eq!((&*program.value("i"), program.timeline().unwrap().is_in_past), ("1000", true));
        assert_eq!(program.back_to(Travel::End, "print"), StopReason::HistoryEnd);
        assert!(!program.timeline().unwrap().is_in_past);
    }
    program.back_to(Travel::Position(position - 1), "loop");
    program.back_to(Travel::Position(position - 1), "call");
    assert_eq!(
        code(program.resume(1, Motion::Travel(Travel::Position(u64::MAX)))),
        ErrorCode::InvalidArgument
    );
    assert_eq!(code(script(SUMS).resume(1, Motion::Travel(Travel::Into))), ErrorCode::Unsupported);
}

const STEPS: &str = "local function double(n)
  return 2 * n -- <double>
end
local a = 1 -- <a>
local b = double(a) -- <b>
local c = a + b -- <c>
print(a, b, c) -- <print>
return -- <end>";

#[test]
fn edits_are_part_of_history() {
    let mut program = recorded(STEPS);
    program.run_to("b");
    program.assign(program.handle(0), "a", "5", Format::Natural).unwrap();
    program.follow(Motion::Into, "double");
    program.follow(program.returning(0, "100"), "c");
    program.run_to("end");
    program.back_to(Travel::Over, "print");
    assert_eq!(program.value("c"), "105");
    ["c", "double", "b", "a"]
        .into_iter()
        .for_each(|marker| _ = program.back_to(Travel::Into, marker));
    program.run_to("print");
    assert_eq!(program.value("a, b, c"), "5, 100, 105");
    program.run_to_exit();
    assert_eq!(program.transcript(), "5\t100\t105\n");
}

#[test]
fn an_edit_in_the_past_starts_a_new_future_and_an_expression_is_undone() {
    let mut program = recorded(STEPS);
    program.run_to_exit();
    program.break_at("c", |spec| spec.temporary = true);
    program.back_to(Travel::Continue, "c");
    assert_eq!(program.value("(function() b = 50 return b end)()"), "50");
    assert!(program.value("io.open('x', 'w')").contains("not permitted"));
    assert!(program.assign(program.handle(0), "b", "nil + 1", Format::Natural).is_err());
    program.follow(Motion::Over, "print");
    assert_eq!((&*program.value("c"), &*program.notices()), ("3", ""));

    program.assign(program.handle(0), "c", "9", Format::Natural).unwrap();
    program.run_to_exit();
    assert!(program.notices().contains("A new future starts here"));
    assert_eq!(program.transcript(), "1\t2\t3\n1\t2\t9\n");
}

#[test]
fn no_new_future_starts_before_what_cannot_be_undone() {
    let mut program = debug_files(
        Mode::Recorded,
        &[
            (
                "main.lua",
                "x = 1 -- <first>\nio.open('out', 'w'):close()\nx = 2 -- <second>\nx = require 'other'",
            ),
            ("other.lua", "return 3"),
        ],
    );
    program.run_to_exit();
    program.back_to(Travel::Start, "first");
    assert!(
        program
            .assign(program.handle(0), "x", "0", Format::Natural)
            .unwrap_err()
            .message
            .contains("has since used files")
    );
    program.run_to("second");
    program.assign(program.handle(0), "x", "0", Format::Natural).unwrap();
    assert_eq!(program.run_to_exit(), 0);
}

#[test]
fn it_can_go_back_from_a_wait_for_input() {
    for read in ["io.read('l')", "io.read(4)"] {
        let mut program = recorded(&format!(
            "local ready = true -- <before>\nlocal text = {read} -- <read>\nprint(text)"
        ));
        program.input(1, b"ab").unwrap();
        program.resume(1, Motion::Continue).unwrap();
        while program.event() != EventKind::InputWanted {}
        program.pause(1).unwrap();
        assert_eq!(program.stop().place.line, Some(2));
        program.back_to(Travel::Into, "read");
        program.input(1, b"cd\n").unwrap();
        program.back_to(Travel::Into, "before");
        program.back_to(Travel::End, "read");
        program.back_to(Travel::Start, "before");
        program.run_to_exit();
        assert_eq!(program.transcript(), "abcd\n");
    }
}

#[test]
fn a_pause_and_an_uncaught_error_can_be_gone_back_from() {
    let mut program = recorded(
        "print('on')\nlocal n = 0\nwhile not stop do\n  n = n + 1 -- <body>\nend\nerror('stopped') -- <fails>",
    );
    program.resume(1, Motion::Continue).unwrap();
    program.wait_for_output("on");
    program.pause(1).unwrap();
    program.stop();
    program.run_to("body");
    let n: u64 = program.value("n").parse().unwrap();
    program.go(Motion::Over);
    program.back_to(Travel::Over, "body");
    assert_eq!(program.value("n"), n.to_string());
    program.value("stop = true");
    assert!(matches!(program.follow(Motion::Continue, "fails"), StopReason::Fault { .. }));
    assert_eq!(program.run_to_exit(), 1);
    program.back_to(Travel::Into, "fails");
    assert_eq!(program.value("n"), (n + 1).to_string());
}

#[test]
fn a_native_module_is_a_named_barrier() {
    let module = "int lua_pushinteger(void *, long long); void lua_pushcclosure(void *, int (*)(void *), int);
static int next(void *lua) { static int count; lua_pushinteger(lua, ++count); return 1; }
int luaopen_counter(void *lua) { lua_pushcclosure(lua, next, 0); return 1; }";
    let main = "local count = require 'counter'\nlocal a = count()\nlocal b = a + 1 -- <after>\nprint(b, count()) -- <last>";
    let mut program = debug_files(Mode::Recorded, &[("main.lua", main), ("counter.c", module)]);
    program.build_module("counter");
    program.run_to("after");
    program.follow(Motion::Over, "last");
    assert_eq!(program.back_to(Travel::Continue, "after"), StopReason::HistoryStart);
    assert_eq!(
        program.notices(),
        "History starts after a call of the native module counter.so, which cannot be replayed."
    );
    assert!(program.complaint("count()").contains("could not be undone"));
    program.run_to_exit();
    assert_eq!(program.transcript(), "2\t2\n");
}

#[test]
fn history_stays_within_its_budget_by_forgetting_its_start() {
    // Each edit needs a snapshot of its own, and each of these changes megabytes.
    let mut program = recorded(
        "local big\nwhile true do\n  big = ('x'):rep(1 << 22) .. math.random() -- <fill>\nend",
    );
    program.break_at("fill", |_| {});
    for round in 0..24 {
        program.follow(Motion::Continue, "fill");
        program.value(&format!("big = string.char({round}):rep(1 << 22)"));
    }
    let timeline = program.timeline().unwrap();
    assert!(timeline.bytes <= timeline.budget && timeline.start > 1000, "{timeline:?}");
    program.back_to(Travel::Continue, "fill");
    assert_eq!(program.value("big:byte()"), "22");
}

#[test]
fn a_hook_of_the_programs_own_moves_no_line_in_time() {
    for hook in ["'l'", "'', 1", "'cr', 3"] {
        let mut program = recorded(&format!(
            "debug.sethook(function() for _ = 1, 2 do pcall(error) end end, {hook}) {STEPS}"
        ));
        let breakpoint = program.break_at("b", |_| {});
        program.follow(Motion::Continue, "b");
        program.assign(program.handle(0), "a", "5", Format::Natural).unwrap();
        program.run_to("print");
        program.remove_breakpoint(breakpoint.id).unwrap();
        ["c", "double", "b", "a"]
            .into_iter()
            .for_each(|marker| _ = program.back_to(Travel::Into, marker));
        program.run_to("print");
        assert_eq!(program.value("c"), "15");
    }
}

#[test]
fn the_end_is_the_same_each_time_and_no_evaluation_brings_it() {
    let mut program = recorded(
        "last = setmetatable({}, { __gc = function() os.exit(3) end })\nprint('once') -- <print>",
    );
    assert!(program.complaint("os.exit(2, true)").contains("cannot end a recorded script"));
    assert_eq!(program.run_to_exit(), 3);
    program.back_to(Travel::Into, "print");
    assert_eq!((program.run_to_exit(), &*program.transcript()), (3, "once\n"));
}
