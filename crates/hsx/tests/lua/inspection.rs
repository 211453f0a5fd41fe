//! Frames, scopes and values.

use hsxdbg::*;

use crate::harness::*;

#[test]
fn frames_have_the_names_of_their_definitions() {
    let text = "local Queue = {}
    function Queue:visit(n)
      return n -- <here>
    end
    local handlers = { on_item = function(n) return 1 + Queue:visit(n) end }
    local function forward(n) return handlers.on_item(n) end
    local function each(callback) callback() end
    each(function()
      pcall(table.sort, { 1, 2 }, function(a) forward(a) end)
    end)";
    for program in each_here(text) {
        assert_eq!(
            program.functions(),
            [
                "Queue:visit",
                "handlers.on_item",
                "<function 9>",
                "table.sort",
                "pcall",
                "callback",
                "each",
                "main chunk"
            ]
        );
        let native = program.frame(program.pid, 3).unwrap();
        assert_eq!(
            (native.place.line, native.place.to_string()),
            (None, "table.sort (no source)".into())
        );
        assert_eq!(program.scope(3, "Locals"), []);
        assert_eq!(program.try_value(3, "type(print), Queue").unwrap().value, "\"function\", nil");
    }
}

#[test]
fn each_kind_of_variable_has_its_scope() {
    let text = "level = 3
    local base, unused = 10, 0
    local function add(n, ...)
      local n = n + base
      for _, extra in ipairs { ... } do
        n = n + extra -- <here>
      end
    end
    add(1, 2, nil)";
    for program in each_here(text) {
        assert_eq!(
            listed(&program.scope(0, "Locals")),
            "n (shadowed) = 1; n = 11; _ = 1; extra = 2"
        );
        assert_eq!(listed(&program.scope(0, "Varargs")), "[1] = 2; [2] = nil");
        assert_eq!(listed(&program.scope(0, "Upvalues")), "base = 10");
        let globals = listed(&program.scope(0, "Globals"));
        assert!(globals.contains("level = 3") && !globals.contains("print"), "{globals}");
        assert!(
            listed(&program.scope(0, "Standard library")).contains("pairs = native function pairs")
        );
    }
}

#[test]
fn values_read_as_lua() {
    let text = "local loop = { name = 'loop' } loop.me = loop
    local Point = { __name = 'Point', __tostring = function(point) return '(' .. point.x .. ')' end }
    local point, count = setmetatable({ x = 1 }, Point), 0
    local function counter() count = count + 1 end
    print() -- <here>";
    for program in each_here(text) {
        for (expression, expected) in [
            (
                "0.1 + 0.2, 1e100, -0.0, 1 / 0, 2 ^ 53, math.mininteger",
                "0.30000000000000004, 1e100, -0.0, inf, 9007199254740992.0, -9223372036854775808",
            ),
            ("'\\0001\\n\\27\\255é\\u{202E}\"'", r#""\x001\n\x1B\xFFé\u{202E}\"""#),
            (
                "{ 1, nil, 3, b = 1, a = { {} }, [2.5] = true, ['end'] = 0, [false] = 0 }",
                r#"{1, nil, 3, [2.5] = true, a = {{}}, b = 1, ["end"] = 0, [false] = 0}"#,
            ),
            ("{ [1] = 'a', [2] = 'b', [4] = 'd' }", r#"{"a", "b", [4] = "d"}"#),
            ("loop", r#"{me = <cycle>, name = "loop"}"#),
            ("point", "Point {x = 1}"),
            ("coroutine.create(print)", "thread (not started)"),
            ("string.rep", "native function string.rep"),
        ] {
            assert_eq!(program.value(expression), expected);
        }
        assert!(
            program.value("counter").starts_with("function counter at ")
                && program.value("io.stdout").starts_with("FILE*: 0x")
        );
        assert_eq!(
            listed(&program.children(&program.try_value(0, "counter").unwrap())),
            "count = 0"
        );
        let fields = program.children(&program.try_value(0, "point").unwrap());
        assert_eq!(
            listed(&fields),
            r#"x = 1; [metatable] = {__name = "Point", __tostring = function}"#
        );
        let formatted =
            |text, format| program.evaluate(program.handle(0), text, format).unwrap().value;
        assert_eq!(
            [formatted("{ 255 }", Format::Hex), formatted("point", Format::String)],
            ["{0xff}", "(1)"]
        );
    }
}

#[test]
fn what_is_huge_comes_in_bounded_pages() {
    let text = "local wide, deep, long = {}, {}, ('ab'):rep(500000) .. 'end'
    for i = 1, 100000 do wide['k' .. i], deep = i, { deep, deep } end
    print() -- <here>";
    for program in each_here(text) {
        let locals = program.scope(0, "Locals");
        assert!(
            listed(&locals).len() < 1000
                && ["wide", "deep"].iter().all(|name| program.value(name).len() < 2000)
        );
        let page = |variable: &Variable, start, count| {
            program
                .variables(
                    variable.children.unwrap().handle,
                    Page { start, count },
                    Format::Natural,
                )
                .unwrap()
        };
        let all: std::collections::HashSet<_> = (0..4)
            .flat_map(|quarter| page(&locals[0], quarter * 25_000, 25_000))
            .map(|entry| entry.name)
            .collect();
        assert_eq!((all.len(), locals[0].children.unwrap().count), (100_000, 100_000));
        assert!(locals[2].value.ends_with("ab\"... (1000003 bytes)"));
        let last = page(&locals[2], locals[2].children.unwrap().count - 1, 5);
        assert!(
            last.len() == 1
                && last[0].name.ends_with("..1000003]")
                && last[0].value.ends_with("abend\"")
        );
    }
}

#[test]
fn looking_runs_no_finalizer_and_moves_no_border() {
    let text = "local finalized, holes = false, {}
    for i = 1, 8 do holes[i] = i end
    holes[8], holes[7] = nil, nil
    setmetatable({}, { __gc = function() finalized = true end })
    holes[8] = 8 -- <here>
    print(finalized, #holes)";
    for mut program in each_here(text) {
        program.children(&program.try_value(0, "holes").unwrap());
        program.value("for i = 1, 200000 do local _ = {} end");
        assert_eq!(program.value("finalized"), "false");
        assert!(program.complaint("collectgarbage()").contains("the collector rests"));
        assert!(program.value("collectgarbage 'count'").parse::<f64>().unwrap() > 10_000.0);
        program.run_to_exit();
        assert!(program.transcript().ends_with("\t8\n"));
    }
}

#[test]
fn code_without_debug_information_is_passed_through() {
    let text = "local stripped = load(string.dump(function(f) local n = f() return n end, true))
    stripped(function()
      return 1 -- <here>
    end)
    print() -- <after>";
    for mut program in each_here(text) {
        assert_eq!(program.functions(), ["<function 2>", "stripped", "main chunk"]);
        assert_eq!(
            (program.scope(1, "Locals"), program.try_value(1, "n").unwrap().value),
            (vec![], "nil".into())
        );
        program.follow(Motion::Into, "after");
    }
}

#[test]
fn thousands_of_coroutines_are_listed_up_to_the_limit() {
    let mut program = script(
        "for i = 1, 2000 do _G['f' .. i] = function() end end\nlocal kept = {}\nfor i = 1, 10050 do kept[i] = coroutine.wrap(function() coroutine.yield() end) kept[i]() end\nprint() -- <here>",
    );
    program.run_to("here");
    assert_eq!(program.tasks().unwrap().len(), 10_001);
}
