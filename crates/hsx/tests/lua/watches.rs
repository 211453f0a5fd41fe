//! Watch expressions.

use hsxdbg::Motion::*;
use hsxdbg::*;

use crate::harness::*;

fn watch(program: &Debuggee, expression: &str, action: Action) -> Breakpoint {
    let mut spec = BreakpointSpec::watching(expression, DataAccess::Change);
    spec.action = action;
    program.add_breakpoint(spec, Some(program.handle(0))).unwrap()
}

/// Each as `new@line`.
fn reports(program: &Debuggee) -> String {
    let report = |event: &EventKind| {
        let EventKind::Watch(seen) = event else { return None };
        Some(format!("{}@{}", seen.new, seen.by.as_ref().and_then(|by| by.line).unwrap_or(0)))
    };
    program.events.iter().filter_map(report).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_change_is_laid_to_the_line_that_made_it() {
    let text = "local state = { n = 0 }
    local function set(n) state.n = n end
    local function five() return 5 end
    set(1) -- <here>
    coroutine.wrap(function() state.n = 2 end)()
    state.n = five()
    state = nil
    state = { n = 6 }";
    for mut program in each_here(text) {
        assert_eq!(watch(&program, "state.n", Action::Report).value.as_deref(), Some("0"));
        program.value("state.n = -1");
        program.run_to_exit();
        assert_eq!(
            reports(&program),
            "-1@0 1@2 2@5 5@6 <attempt to index a nil value (variable 'state')>@7 6@8"
        );
    }
}

#[test]
fn a_watch_on_a_local_belongs_to_its_frame() {
    let text = "local function walk(depth)
      local mine = depth
      if depth == 2 then walk(1) end -- <here>
      mine = mine * 10 -- <change>
      error 'unwound' -- <after>
    end
    local function safely(...) return pcall(walk, ...) end
    safely(1)";
    for mut program in each_here(text) {
        let id = watch(&program, "mine", Action::Stop).id;
        let StopReason::Watchpoint { watchpoints } = program.go_to(Continue, "after") else {
            panic!()
        };
        assert_eq!(
            (watchpoints[0].id, &*watchpoints[0].old, &*watchpoints[0].new),
            (id, "1", "10")
        );
        program.run_to_exit();
        assert!(program.events.iter().any(
            |event| matches!(event, EventKind::Notice { message } if message.contains("is deleted"))
        ));
        assert_eq!(program.breakpoints().unwrap(), []);
    }
}

#[test]
fn tables_change_by_content_or_identity_and_strings_by_content() {
    let text = "list, text = { 1 }, ('x'):rep(50)
    list[2] = 2 -- <here>
    list = { 1, 2 }
    text = ('x'):rep(50)
    print()";
    for mut program in each_here(text) {
        ["list", "text"].iter().for_each(|name| _ = watch(&program, name, Action::Report));
        program.run_to_exit();
        assert_eq!(reports(&program), "{1, 2}@2 {1, 2}@3");
    }
}
