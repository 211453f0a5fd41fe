//! A script's output and input.

use hsxdbg::Motion::*;
use hsxdbg::*;

use crate::harness::*;

/// With what came on standard error in brackets.
fn both_streams(program: &Debuggee) -> String {
    let text = |event: &EventKind| match event {
        EventKind::Stdout { text } => text.clone(),
        EventKind::Stderr { text } => format!("[{text}]"),
        _ => String::new(),
    };
    program.events.iter().map(text).collect::<String>().replace("][", "")
}

#[test]
fn output_keeps_its_order_whoever_writes_it() {
    let mut program = script(
        "io.write 'a' io.stderr:write 'b' print 'c'
        os.execute 'printf d' io.write 'e'
        warn '@on' warn 'f'
        io.output(io.stderr) io.write 'g'
        local direct <close> = io.open('/dev/stdout', 'w')
        direct:write('h'):flush()
        io.stdout:write '\\xC3' io.stdout:write '\\xA9\\xFF\\0'
        print 'not yet' -- <here>",
    );
    program.run_to("here");
    assert_eq!(both_streams(&program), "a[b]c\nde[Lua warning: f\ng]hé\u{FFFD}\0");
}

#[test]
fn a_flood_arrives_whole() {
    for mut program in each_way("for i = 1, 20000 do print(i) end io.write(('x'):rep(3000000))") {
        program.run_to_exit();
        assert_eq!(
            program.transcript(),
            (1..=20_000).map(|i| format!("{i}\n")).collect::<String>() + &"x".repeat(3_000_000)
        );
    }
    let mut program = script("os.execute 'seq 200000'");
    program.run_to_exit();
    assert_eq!(program.transcript(), (1..=200_000).map(|i| format!("{i}\n")).collect::<String>());
}

#[test]
fn a_script_that_waits_for_input_can_be_paused_and_stepped() {
    let mut program = script(
        "coroutine.wrap(function()
          local prompt = 'age? '
          io.write(prompt)
          local age, rest = io.read('n', 'l') -- <read>
          print(age + 1, rest) -- <after>
        end)()",
    );
    program.resume(program.pid, Continue).unwrap();
    while program.event() != EventKind::InputWanted {}
    assert_eq!(program.transcript(), "age? ");
    program.pause(program.pid).unwrap();
    let stop = program.stop();
    program.pid = stop.pid;
    assert_eq!(
        (stop.place.line, program.value("prompt")),
        (Some(program.line("read")), "\"age? \"".into())
    );

    program.resume(program.pid, Over).unwrap();
    while program.event() != EventKind::InputWanted {}
    program.input(program.pid, b"41 years\n").unwrap();
    assert_eq!(program.stop().place.line, Some(program.line("after")));
    assert!(program.value("io.read()").starts_with("nil"));
    program.run_to_exit();
    assert_eq!(program.transcript(), "age? 42\t years\n");
}
