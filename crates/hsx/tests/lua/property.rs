//! Random programs stop where a plain line hook says that they should, and compute what they would undebugged.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex};

use hsxdbg::*;
use mlua::debug::DebugEvent;
use mlua::{HookTriggers, Lua, VmState};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::harness::{Debuggee, MODES, Mode, debug_files, listed};

/// In each, `F` is an earlier function.
const STATEMENTS: [&str; 34] = [
    "n = n + 1",
    "n = n + F(n)",
    "n = F(n) + F(n + 1)",
    "n = F(\nF(n)\n) % 7",
    "if n % 3 == 0 then\nreturn F(n + 1)\nend",
    "if n % 4 == 1 then return math.abs(F(n)) end",
    "if n % 2 == 0 then\nerror('even ' .. n)\nend",
    "if n % 5 == 2 then n = n + box.missing.field end",
    "note(pcall(F, n))",
    "note(xpcall(F, function(why)\nreturn 'handled ' .. why\nend, n))",
    "for i = 1, 2 do\nn = n + i\nend",
    "for i = 1, 2 do n = n + F(i) end",
    "while n % 3 ~= 0 do\nn = n + 1\nend",
    "table.sort({ 2, 1 }, function(a, b)\nreturn F(a) < 0\nend)",
    "note((('x'):gsub('.', function() return F(n) end)))",
    "n = n + setmetatable({}, { __index = function(_, key) return F(key) end })[n]",
    "for value in coroutine.wrap(function()\ncoroutine.yield(F(1))\ncoroutine.yield(2)\nend) do\nn = n + value\nend",
    "note(coroutine.resume(coroutine.create(F), n))",
    "note(kept(F, n))",
    "do\nlocal _ <close> = setmetatable({}, { __close = function()\nnote('closed')\nend })\nn = F(n)\nend",
    "n = n + select('#', (function(...)\nreturn F(...), ...\nend)(n, nil))",
    "repeat\nn = n + 1\nuntil n % 2 == 0 or\nF(n) == 0",
    "repeat n = n + 1 until n % 3 == 0",
    "for i = 1, 3 do\nif i == 2 then goto continue end\nif i == n then break end\nn = n + i\n::continue::\nend",
    "n = n % 2 == 0 and\nF(n) or n > 3 and 1 or\n2",
    "if n % 2 == 0\nand F(n) then n = n + 1 else n = n + 2 end n = n + 1",
    "for _, value in ipairs { 1, 2 } do n = n + value end n = n + 1",
    "for key in next, { 1, 2 }\ndo\nn = n + key end",
    "for i = 1, n % 2 do\nn = n + i end n = n + 1",
    "note(#{ n < 3,\nn == 2, F(n) })",
    "n = n +\nsetmetatable({}, { __add = function(a) return F(a) end })",
    "note((function(left)\nwhile left > 0 do left = left - 1 end\nreturn left end)(2))",
    "note(pcall(function()\nreturn box\n.missing\n.field end))",
    "note(load('return 1 + ...')(n))",
];

const PRELUDE: &str = "local notes, box = {}, {}
local function note(...) notes[#notes + 1] = table.concat({ tostring(...), tostring((select(-1, ...))) }, ' ') end
local worker = coroutine.wrap(function(f, n)
while true do
f, n = coroutine.yield(pcall(f, n))
end
end)
local function kept(f, n) return pcall(worker, f, n) end
local function f0(n) return n + 1 end
";

fn program() -> impl Strategy<Value = String> {
    let statement = (prop::sample::select(&STATEMENTS[..]), any::<prop::sample::Index>());
    prop::collection::vec(prop::collection::vec(statement, 1..4), 2..5).prop_map(|functions| {
        let mut text = PRELUDE.to_owned();
        for (number, body) in (1..).zip(&functions) {
            let body: Vec<_> = body
                .iter()
                .map(|(statement, callee)| {
                    statement.replace('F', &format!("f{}", callee.index(number)))
                })
                .collect();
            text += &format!("local function f{number}(n)\n{}\nreturn n\nend\n", body.join("\n"));
        }
        text + &format!(
            "for n = 1, 2 do\nnote(pcall(f{}, n))\nend\nio.write(table.concat(notes, '|'))",
            functions.len()
        )
    })
}

#[derive(Clone, Copy, Debug)]
struct Seen {
    /// `None` for a call.
    line: Option<u32>,
    is_tail_call: bool,
    is_in_program: bool,
    is_in_main_thread: bool,
    depth: usize,
}

/// The lines and calls of a file, and what it writes.
fn plain_trace(path: &Path) -> (Vec<Seen>, String) {
    let (lua, trace) = (Lua::new(), Arc::new(Mutex::new(Vec::new())));
    let (noted, main) = (trace.clone(), lua.current_thread().to_pointer() as usize);
    let chunk = lua.load(path).into_function().unwrap();
    let write =
        lua.create_function(|lua, text: String| lua.globals().set("written", text)).unwrap();
    lua.globals().get::<mlua::Table>("io").unwrap().set("write", write).unwrap();
    let hook = move |lua: &Lua, debug: &mlua::debug::Debug| {
        noted.lock().unwrap().push(Seen {
            line: debug
                .current_line()
                .filter(|_| debug.event() == DebugEvent::Line)
                .map(|line| line as u32),
            is_tail_call: debug.event() == DebugEvent::TailCall,
            is_in_program: debug.source().source.is_some_and(|name| name.starts_with('@')),
            is_in_main_thread: lua.current_thread().to_pointer() as usize == main,
            depth: (0..).take_while(|&level| lua.inspect_stack(level, |_| ()).is_some()).count(),
        });
        Ok(VmState::Continue)
    };
    lua.set_global_hook(HookTriggers::new().every_line().on_calls(), hook).unwrap();
    chunk.call::<()>(()).unwrap();
    (trace.lock().unwrap().clone(), lua.globals().get("written").unwrap())
}

/// Where a motion from `trace[from]` ends, in either direction, by counting the frames at each event.
fn expected_stop(
    trace: &[Seen],
    from: usize,
    motion: &Motion,
    breakpoints: &BTreeSet<u32>,
) -> Option<usize> {
    let is_out = matches!(motion, Motion::Out(_) | Motion::Travel(Travel::Out(_)));
    let (mut deepest, is_back) =
        (trace[from].depth - usize::from(is_out), matches!(motion, Motion::Travel(_)));
    let ahead = if is_back {
        Vec::from_iter((0..from).rev())
    } else {
        Vec::from_iter(from + 1..trace.len())
    };
    ahead.into_iter().find(|&index| {
        let seen = trace[index];
        let Some(line) = seen.line else {
            if seen.is_in_main_thread && !(is_back && seen.is_tail_call) {
                deepest = deepest.min(seen.depth - 1);
            }
            return false;
        };
        let is_stepped_to = match motion {
            Motion::Continue | Motion::Travel(Travel::Continue) => false,
            Motion::Into | Motion::Travel(Travel::Into) => true,
            _ => seen.is_in_main_thread && seen.depth <= deepest,
        };
        is_stepped_to || seen.is_in_program && breakpoints.contains(&line)
    })
}

fn debug(mode: Mode, text: &str) -> (Debuggee, Vec<Seen>, String) {
    let program = debug_files(mode, &[("main.lua", text)]);
    let (trace, result) = plain_trace(&program.path);
    (program, trace, result)
}

fn at_line(line: u32) -> BreakpointSpec {
    BreakpointSpec::at(Location::Line { file: "main.lua".into(), line })
}

/// A motion, a change of breakpoints and a line, as numbers.
type Move = (u8, u8, prop::sample::Index);

/// Each move may first switch a breakpoint, or the catching of errors, on or off.
fn walk(mode: Mode, text: &str, moves: Vec<Move>) -> std::result::Result<(), TestCaseError> {
    let (mut program, trace, result) = debug(mode, text);
    let lines = Vec::from_iter(BTreeSet::from_iter(
        trace.iter().filter(|seen| seen.is_in_program).filter_map(|seen| seen.line),
    ));
    let entry = trace.iter().position(|seen| seen.line.is_some()).unwrap();
    // A breakpoint at the entry is hit there, so this leaves it first.
    program.go(Motion::Into);
    let mut at = expected_stop(&trace, entry, &Motion::Into, &BTreeSet::new());
    let (mut breakpoints, mut views) = (BTreeSet::new(), HashMap::new());

    for (motion, change, line) in moves {
        let Some(from) = at else { break };
        let mut spec = at_line(*line.get(&lines));
        if change == 2 {
            (spec.trigger, spec.condition) =
                (Trigger::Errors { caught: true }, Some("false".into()));
        }
        match program
            .breakpoints()
            .unwrap()
            .iter()
            .find(|known| known.spec == spec || breakpoints.len() > 2)
        {
            _ if change == 0 => {}
            Some(known) => program.remove_breakpoint(known.id).unwrap(),
            None => _ = program.add_breakpoint(spec, None).unwrap(),
        }
        breakpoints = program
            .breakpoints()
            .unwrap()
            .iter()
            .filter_map(|known| known.places.first()?.line)
            .collect();
        // A new table's address shows that the whole heap is as it was.
        let address = (mode == Mode::Recorded)
            .then(|| program.look(program.handle(0), "{}", Format::Address).unwrap().value);
        let view = (listed(&program.scope(0, "Locals")), address);
        prop_assert_eq!(&*views.entry(from).or_insert(view.clone()), &view, "{}", text);

        let can_finish = trace[from].depth > 1;
        let motion = match (motion, trace[from].is_in_main_thread) {
            (0..=1, _) if !breakpoints.is_empty() => Motion::Continue,
            (2..=3, true) => Motion::Over,
            (4, true) if can_finish => Motion::Out(program.handle(0)),
            (7, _) if !breakpoints.is_empty() => Motion::Travel(Travel::Continue),
            (8, true) => Motion::Travel(Travel::Over),
            (9, true) if can_finish => Motion::Travel(Travel::Out(program.handle(0))),
            (7.., _) => Motion::Travel(Travel::Into),
            _ => Motion::Into,
        };
        at = expected_stop(&trace, from, &motion, &breakpoints).or(matches!(
            motion,
            Motion::Travel(_)
        )
        .then_some(entry));
        let stop = program.go(motion.clone());
        prop_assert_eq!(
            stop.place.line,
            at.and_then(|at| trace[at].line),
            "{:?} from {:?} with {:?} in\n{}",
            motion,
            trace[from],
            breakpoints,
            text
        );
        program.pid = stop.pid;
    }
    if at.is_some() {
        program
            .breakpoints()
            .unwrap()
            .iter()
            .for_each(|known| program.remove_breakpoint(known.id).unwrap());
        program.run_to_exit();
    }
    prop_assert_eq!(program.transcript(), result);
    Ok(())
}

fn moves(kinds: u8) -> impl Strategy<Value = Vec<Move>> {
    prop::collection::vec((0..kinds, 0..3u8, any::<prop::sample::Index>()), 60)
}

/// `PROPTEST_CASES` asks for more.
fn configuration() -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(24, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(configuration())]

    #[test]
    fn stops_and_results_are_those_of_a_plain_run(mode in prop::sample::select(&[Mode::Script, Mode::Embedded]), text in program(), moves in moves(7)) {
        walk(mode, &text, moves)?;
    }

    #[test]
    fn so_are_those_on_the_way_back(text in program(), moves in moves(11)) {
        walk(Mode::Recorded, &text, moves)?;
    }

    /// With nothing to stop it, the hook stays on its fast path, and traps have no hook beside them.
    #[test]
    fn log_points_see_each_pass_of_a_plain_run(mode in prop::sample::select(&MODES), text in program(), chosen in prop::collection::vec(any::<prop::sample::Index>(), 1..12)) {
        let (mut program, trace, result) = debug(mode, &text);
        let passes: Vec<u32> = trace.iter().filter(|seen| seen.is_in_program).filter_map(|seen| seen.line).collect();
        let chosen = BTreeSet::from_iter(chosen.iter().map(|index| *index.get(&passes)));
        for &line in &chosen {
            let mut spec = at_line(line);
            spec.action = Action::Log(format!("{line} "));
            program.add_breakpoint(spec, None).unwrap();
        }
        prop_assert_eq!(program.run_to_exit(), 0);
        let expected: String = passes.iter().filter(|line| chosen.contains(line)).map(|line| format!("{line} ")).collect();
        prop_assert_eq!(program.transcript(), expected + &result, "{}", text);
    }
}
