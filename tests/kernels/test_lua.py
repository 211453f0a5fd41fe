"""What the Lua kernel has of its own."""

import base64

import pytest


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("1 + 1", "2"),
        ("x = 4\nx * 2 -- twice\n\n", "8"),
        ("x = 4; x", "4"),
        ("x = -1\nmath.abs(x) -- one; two", "1"),
        ("\ufefflocal y = 3\r\nreturn y, 'a\\n'", '3\t"a\\n"'),
        ("('a'):rep(\n2)", '"aa"'),
        ("t = {1, 2, k = {true}, ['a b'] = 0}\nt.t = t\nt", '{1, 2, ["a b"] = 0, k = {true}, t = <cycle>}'),
        ("setmetatable({}, {__tostring = function() return 'mine' end})", "mine"),
        ("s = [[a\n1 --]]\ns", '"a\\n1 --"'),
        ("'\\xff'", '"\\xFF"'),
    ],
)
def test_an_expression_at_the_end_is_the_result(lua, code, shown):
    assert lua.run(code).result == shown


def test_globals_last_and_statements_show_nothing(lua):
    assert lua.run("function f() return 5 end").outputs == lua.run("f();").outputs == []
    assert lua.run("f()").result == "5"


@pytest.mark.parametrize("code", ["n = 10\n  - 3", "n = select\n(2, 0, 7)", "n = tonumber\n'7'"])
def test_a_line_that_goes_on_with_a_statement_is_no_result(lua, code):
    assert (lua.run(code).outputs, lua.run("n").result) == ([], "7")


@pytest.mark.parametrize("by_signal", [True, False])
def test_an_interrupt_ends_a_command(lua, by_signal):
    assert lua.run("os.execute('exit 3')").result == 'nil\t"exit"\t3'
    request = lua.begin("for _ = 1, 9 do os.execute('echo go; exec sleep 600') end")
    lua.printed(request, "go")
    lua.manager.interrupt_kernel() if by_signal else lua.ask("interrupt", on="control")
    assert lua.outcome(request).reply["ename"] == "KeyboardInterrupt"


def test_output_keeps_its_order(lua):
    code = "print('a', 1) io.stderr:write('b') display(2) os.execute('echo c') io.write('d', 3) display.clear()"
    assert lua.run(code).outputs == [("stdout", "a\t1\n"), ("stderr", "b"), ("display_data", "2"), ("stdout", "c\nd3")]


def test_displays_are_rich_and_can_be_updated(lua):
    outcome = lua.run("""
display.png('\\137PNG', {id = 'i', metadata = {width = 2}})
display.html('<b>', {id = 'i', update = true})
setmetatable({}, {__display = function() return {['text/markdown'] = '*a*'} end})""")
    [picture], [update] = outcome.all("display_data"), outcome.all("update_display_data")
    assert base64.b64decode(picture["data"]["image/png"]) == b"\x89PNG"
    assert (picture["metadata"], update["transient"]) == ({"width": 2}, {"display_id": "i"})
    assert outcome.all("execute_result")[0]["data"]["text/markdown"] == "*a*"


def test_errors_name_the_cell_and_the_line(lua):
    lua.run("\nfunction f() return nil + 1 end")
    reply = lua.run("f()").reply
    assert reply["evalue"].startswith("In[1]:2: attempt to perform arithmetic")
    assert any("In[2]:1: in main chunk" in line for line in reply["traceback"])
    assert lua.run("x = = 1").reply["ename"] == "SyntaxError"
    assert "shut that down" in lua.run("os.exit()").reply["evalue"]
    assert "stack overflow" in lua.run("local function f() return 1 + f() end f()").reply["evalue"]
    assert "by MIME type" in lua.run("display.data('x')").reply["evalue"]
    assert lua.run("warn('@on') warn('a', 'b')").text("stderr") == "Lua warning: ab\n"
    assert lua.run("error({})").reply["status"] == "error"


def test_completion_counts_code_points_and_follows_fields(lua):
    lua.run("alpha_value = 1; object = setmetatable({field = 1}, {__index = {fly = print}})")
    reply = lua.ask("complete", code="s = '😀😀'; alpha_v + 1", cursor_pos=17)
    assert (reply["matches"], reply["cursor_start"], reply["cursor_end"]) == (["alpha_value"], 10, 17)
    for code, words in [
        ("object.f", ["field", "fly"]),
        ("object:f", ["fly"]),
        ("s..string.up", ["upper"]),
        ("no.f", []),
    ]:
        assert lua.ask("complete", code=code, cursor_pos=len(code))["matches"] == words


def test_inspection_shows_a_function_and_its_source(lua):
    lua.run("function area(width, ...)\n  return 77\nend")
    text = lua.ask("inspect", code="area(1, ", cursor_pos=8, detail_level=1)["data"]["text/plain"]
    assert text.startswith("function area(width, ...)\ndefined at In[1]:1") and "77" in text
    assert lua.ask("inspect", code="nothing", cursor_pos=2)["found"] is False


def test_input_is_read_in_any_format(lua):
    request = lua.begin("io.read('n', 'n'), input('name? '), io.read('a')")
    for text in ("1 2", "me", "rest", "\x04"):
        lua.answer(text, lua.prompt())
    assert lua.outcome(request).result == '1\t"me"\t"rest\\n"'
    assert lua.run("io.read()", allow_stdin=False).reply["ename"] == "StdinNotImplementedError"


@pytest.mark.parametrize(
    "code",
    [
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "coroutine.wrap(function() while true do end end)()",
        "while true do print('flood') end",
    ],
)
def test_an_interrupt_cannot_be_caught_and_keeps_the_state(lua, code):
    for _ in range(2):
        request = lua.begin(f"kept = 1 print('go') {code}")
        lua.printed(request, "go")
        lua.manager.interrupt_kernel()
        assert lua.outcome(request).reply["ename"] == "KeyboardInterrupt"
        assert lua.run("kept").result == "1"


def test_a_float_is_written_as_lua_writes_it(lua):
    assert lua.run("io.write(1.0, ' ', 2.5, ' ', 3);").text() == "1 2.5 3"


def test_a_cell_that_ends_in_a_call_is_not_taken_for_changed(lua):
    code = "x = 1 -- <a>\nprint(x)"
    lua.attach().break_at(code, "a")
    request = lua.begin(code)
    assert lua.stop()["line"] == 1
    lua.go("continue")
    assert lua.outcome(request).text() == "1\n"
    assert "has changed" not in str(lua.seen)
