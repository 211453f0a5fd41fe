//! Random programs stop where a plain line hook says that they should, and compute what they would undebugged.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use hsxdbg::*;
use mlua::debug::DebugEvent;
use mlua::{HookTriggers, Lua, VmState};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::harness::{Debuggee, Mode};
use crate::support::lua::host;

/// In each, `F` is an earlier function.
const STATEMENTS: [&str; 22] = [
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
            "for n = 1, 2 do\nnote(pcall(f{}, n))\nend\nreturn table.concat(notes, '|')",
            functions.len()
        )
    })
}

#[derive(Clone, Copy, Debug)]
struct Seen {
    /// `None` for a call.
    line: Option<u32>,
    is_in_program: bool,
    is_in_main_thread: bool,
    depth: usize,
}

fn plain_trace(text: &str) -> (Vec<Seen>, String) {
    let (lua, trace) = (Lua::new(), Arc::new(Mutex::new(Vec::new())));
    let (noted, main) = (trace.clone(), lua.current_thread().to_pointer() as usize);
    let chunk = lua.load(text).set_name("=program").into_function().unwrap();
    let hook = move |lua: &Lua, debug: &mlua::debug::Debug| {
        noted.lock().unwrap().push(Seen {
            line: debug
                .current_line()
                .filter(|_| debug.event() == DebugEvent::Line)
                .map(|line| line as u32),
            is_in_program: debug.source().source.as_deref() == Some("=program"),
            is_in_main_thread: lua.current_thread().to_pointer() as usize == main,
            depth: (0..).take_while(|&level| lua.inspect_stack(level, |_| ()).is_some()).count(),
        });
        Ok(VmState::Continue)
    };
    lua.set_global_hook(HookTriggers::new().every_line().on_calls(), hook).unwrap();
    let result = chunk.call(()).unwrap();
    (trace.lock().unwrap().clone(), result)
}

/// Where a motion from `trace[from]` ends, by counting the frames at each event.
fn expected_stop(
    trace: &[Seen],
    from: usize,
    motion: &Motion,
    breakpoints: &BTreeSet<u32>,
) -> Option<usize> {
    let mut deepest = trace[from].depth - usize::from(matches!(motion, Motion::Out(_)));
    (from + 1..trace.len()).find(|&index| {
        let seen = trace[index];
        let Some(line) = seen.line else {
            deepest = if seen.is_in_main_thread { deepest.min(seen.depth - 1) } else { deepest };
            return false;
        };
        let is_stepped_to = match motion {
            Motion::Continue => false,
            Motion::Into => true,
            _ => seen.is_in_main_thread && seen.depth <= deepest,
        };
        is_stepped_to || seen.is_in_program && breakpoints.contains(&line)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(4), failure_persistence: None, max_shrink_iters: 200, ..ProptestConfig::default() })]

    /// Each move may first switch a breakpoint, or the catching of errors, on or off.
    #[test]
    fn stops_and_results_are_those_of_a_plain_run(text in program(), moves in prop::collection::vec((0..7u8, 0..3u8, any::<prop::sample::Index>()), 60)) {
        let (trace, result) = plain_trace(&text);
        let lines = Vec::from_iter(BTreeSet::from_iter(trace.iter().filter(|seen| seen.is_in_program).filter_map(|seen| seen.line)));
        let (computed, source) = (Arc::new(Mutex::new(String::new())), text.clone());
        let noted = computed.clone();
        let (client, pid, hosting) = host(Mode::Embedded, Lua::new(), move |lua| {
            *noted.lock().unwrap() = hsx_mlua::load(lua, "=program", &source).call(()).unwrap_or_default();
            0
        });
        let mut program = Debuggee::new("program".into(), client, pid, Box::new(hosting));
        // A breakpoint at the entry is hit there, so this leaves it first.
        program.go(Motion::Into);
        let mut at = (0..trace.len()).filter(|&index| trace[index].line.is_some()).nth(1);
        let mut breakpoints = BTreeSet::new();

        for (motion, change, line) in moves {
            let Some(from) = at else { break };
            let mut spec = BreakpointSpec::at(Location::Line { file: "program".into(), line: *line.get(&lines) });
            if change == 2 {
                spec.trigger = Trigger::Errors { caught: true };
                spec.condition = Some("false".into());
            }
            match program.breakpoints().unwrap().iter().find(|known| known.spec == spec || breakpoints.len() > 2) {
                _ if change == 0 => {}
                Some(known) => program.remove_breakpoint(known.id).unwrap(),
                None => _ = program.add_breakpoint(spec, None).unwrap(),
            }
            breakpoints = program.breakpoints().unwrap().iter().filter_map(|known| known.places.first()?.line).collect();
            program.scope(0, "Locals");

            let motion = match (motion, trace[from].is_in_main_thread) {
                (0..=1, _) if !breakpoints.is_empty() => Motion::Continue,
                (2..=3, true) => Motion::Over,
                (4, true) if trace[from].depth > 1 => Motion::Out(program.handle(0)),
                _ => Motion::Into,
            };
            at = expected_stop(&trace, from, &motion, &breakpoints);
            let stop = program.go(motion.clone());
            prop_assert_eq!(stop.place.line, at.and_then(|at| trace[at].line), "{:?} from {:?} with {:?} in\n{}", motion, trace[from], breakpoints, text);
            program.pid = stop.pid;
        }
        if at.is_some() {
            program.breakpoints().unwrap().iter().for_each(|known| program.remove_breakpoint(known.id).unwrap());
            program.run_to_exit();
        }
        prop_assert_eq!(&*computed.lock().unwrap(), &result);
    }

    /// With nothing to stop it, the hook stays on its fast path.
    #[test]
    fn log_points_see_each_pass_of_a_plain_run(text in program(), chosen in prop::collection::vec(any::<prop::sample::Index>(), 1..4)) {
        let (trace, _) = plain_trace(&text);
        let passes: Vec<u32> = trace.iter().filter(|seen| seen.is_in_program).filter_map(|seen| seen.line).collect();
        let chosen = BTreeSet::from_iter(chosen.iter().map(|index| *index.get(&passes)));
        let source = text.clone();
        let (client, pid, hosting) = host(Mode::Embedded, Lua::new(), move |lua| hsx_mlua::load(lua, "=program", &source).exec().is_err().into());
        let mut program = Debuggee::new("program".into(), client, pid, Box::new(hosting));
        for &line in &chosen {
            let mut spec = BreakpointSpec::at(Location::Line { file: "program".into(), line });
            spec.action = Action::Log(format!("{line} "));
            program.add_breakpoint(spec, None).unwrap();
        }
        prop_assert_eq!(program.run_to_exit(), 0);
        let expected: String = passes.iter().filter(|line| chosen.contains(line)).map(|line| format!("{line} ")).collect();
        prop_assert_eq!(program.transcript(), expected, "{}", text);
    }
}
