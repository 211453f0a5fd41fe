//! `hsx dbg` and `hsx tui` on a Python script. The conformance suite and the manual show the rest.

use crate::harness::{Debugger, Folder};
use crate::support::{eventually, python};

fn debugger(text: &str) -> Debugger {
    Debugger::start(Folder::with(&[("a.py", text)]), &["a.py"])
}

#[test]
fn it_runs_as_python_would_run_it() {
    let script = "\u{feff}import sys, shop.til\r\nif __name__ == '__main__':\r\n\tprint(sys.argv, shop.til.add(1))\r\n";
    let folder = Folder::with(&[
        ("é 1/A.PY", script),
        ("é 1/shop/til.py", "def add(n):\n    'Doc.'\n    return n + 1\n"),
    ]);
    let mut debugger = Debugger::start(folder, &["é 1/A.PY", "x y"]);
    assert_eq!(debugger.ok("break til.add")["line"], 3);
    assert_eq!(debugger.ok("continue")["function"], "add");
    assert_eq!(debugger.exits("continue", 0)["output"], "['é 1/A.PY', 'x y'] 2\n");
    // The code is still known, and the next run has the breakpoints.
    assert_eq!(debugger.ok("break a.py:2")["line"], 2);
    assert_eq!([debugger.ok("run")["line"].take(), debugger.ok("continue")["line"].take()], [2, 3]);
}

#[test]
fn a_named_interpreter_goes_before_the_active_one() {
    let folder = Folder::with(&[("a.py", "import sys; print(sys.prefix)")]);
    let environment = python().ancestors().nth(2).unwrap().to_string_lossy().into_owned();
    let mut command = folder.command(&["dbg", "--python", &environment, "a.py", "-c", "continue"]);
    let output = command.env("VIRTUAL_ENV", "/nowhere").env("PATH", "").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(&environment));
    folder.fails(&["dbg", "--python", "no/python", "a.py"], "there is no Python at no/python");
    folder.fails(&["dbg", "--python", "/bin/true", "a.py"], "it is not a Python");
}

#[test]
fn a_script_that_does_not_compile_is_refused_with_its_line() {
    let folder = Folder::with(&[("a.py", "x = 1\ndef f(:\n"), ("b.py", "\0")]);
    folder.fails(&["dbg", "a.py"], "a.py:2: ");
    folder.fails(&["dbg", "b.py"], "b.py:1: ");
    folder.fails(&["dbg", "c.py"], "cannot read c.py: no such file or folder");
    folder.fails(&["run", "a.py"], "hsx dbg");
}

#[test]
fn lists_run_none_of_the_programs_code() {
    let mut debugger = debugger(
        "class Loud:\n    def __repr__(self): print('repr'); return 'loud'\n    @property\n    def p(self): print('p')\n\
         def f():\n    it = Loud(); it.n = [1, it]; big = list(range(10**6))\n    breakpoint()\nf()",
    );
    assert_eq!(debugger.ok("continue")["reason"], "brk");
    let listed = debugger.ok("locals");
    assert_eq!(listed["locals"][0]["value"], "Loud(n=[1, Loud(n=[...])])");
    assert!(
        listed["locals"][1]["value"].as_str().unwrap().ends_with(", ...]")
            && listed["output"].is_null()
    );
    let asked = debugger.ok("print it");
    assert_eq!([&asked["value"], &asked["output"]], ["loud", "repr\n"]);
    assert_eq!(debugger.ok("print/x 255")["value"], "0xff");
    assert_eq!(debugger.print("[n + len(big) for n in (1,)]"), "[1000001]");
    debugger.refuses("print nothing", "bad_expression", "NameError");
    debugger.refuses("eval raise SystemExit", "bad_expression", "SystemExit");
    debugger.refuses("watch it", "unsupported", "cannot watch");
}

#[test]
fn threads_stop_together_and_each_evaluates_for_itself() {
    let mut debugger = debugger(
        "import threading\ndef work(n):\n    1 / n\nthread = threading.Thread(target=work, args=[0], name='side')\nthread.start(); thread.join()",
    );
    let stop = debugger.ok("continue");
    assert_eq!([&stop["fault"], &stop["function"]], ["uncaught_error", "work"]);
    assert_eq!(debugger.print("threading.current_thread().name"), "'side'");
    assert_eq!(debugger.print("type(_ERROR).__name__"), "'ZeroDivisionError'");
    assert_eq!(debugger.tasks("name"), "a side");
    debugger.ok("task 1");
    assert!(debugger.column("bt", "frames", "function").ends_with("<module>"));
    debugger.exits("continue", 0);
}

#[test]
fn a_step_enters_a_library_only_on_request() {
    for (flags, function) in [(&["a.py"][..], "<module>"), (&["a.py", "--library-code"], "dedent")]
    {
        let folder = Folder::with(&[("a.py", "import textwrap\ntextwrap.dedent('a')\npass")]);
        let mut debugger = Debugger::start(folder, flags);
        debugger.ok("next");
        assert_eq!(debugger.ok("step")["function"], function);
    }
}

#[test]
fn a_crash_shows_its_stack() {
    let stop =
        debugger("import ctypes\ndef fatal(): ctypes.string_at(0)\nfatal()").exits("continue", 139);
    assert!(
        stop.to_string().contains("line 2 in fatal")
            && stop.to_string().contains("Segmentation fault"),
        "{stop}"
    );
}

#[test]
fn killing_it_ends_its_children() {
    let mut debugger =
        debugger("import subprocess\nchild = subprocess.Popen(['sleep', '600'])\npass");
    debugger.ok("next 2");
    let status = format!("/proc/{}/status", debugger.print("child.pid"));
    debugger.ok("kill");
    eventually(|| {
        std::fs::read_to_string(&status).map_or(true, |it| it.contains("zombie")).then_some(())
    });
}

#[test]
fn a_breakpoint_can_be_limited_to_one_thread() {
    let mut debugger = debugger(
        "import threading\ngate = threading.Event()\ndef work(n):\n    pass\ndef side():\n    breakpoint(); gate.wait(); work(2)\n\
         thread = threading.Thread(target=side); thread.start()\nwhile thread.is_alive(): work(1); gate.set()",
    );
    let pid = debugger.ok("continue")["pid"].take();
    debugger.ok(&format!("break work task {pid}"));
    assert_eq!(debugger.ok("continue")["pid"], pid);
    assert_eq!(debugger.print("n"), "2");
    debugger.exits("continue", 0);
}

const ADDER: &str = "def add(price):\n    fee = 1\n    return price + fee\nadd(1)\nadd(2)\n";

#[test]
fn an_edited_file_keeps_its_text_and_a_restart_moves_its_breakpoints() {
    for script in ["b.py", "a.py"] {
        let folder = Folder::with(&[("a.py", "import b"), ("b.py", ADDER)]);
        let mut debugger = Debugger::start(folder, &[script]);
        debugger.ok("break b.py:2");
        debugger.ok("continue");
        debugger.folder.write("b.py", format!("# new\n# lines\n{ADDER}"));
        let listed = debugger.ok("list b.py:1").to_string();
        assert!(listed.contains("fee = 1") && !listed.contains("# new"), "{listed}");
        debugger.ok("restart");
        assert_eq!(debugger.ok("continue")["line"], 4);

        // Also when the process that had the text is gone.
        debugger.ok("continue");
        debugger.exits("continue", 0);
        debugger.folder.write("b.py", format!("# three\n# new\n# lines\n{ADDER}"));
        debugger.ok("restart");
        assert_eq!(debugger.ok("continue")["line"], 5);
    }
}

#[test]
fn a_breakpoint_on_a_def_stops_in_its_body() {
    let mut debugger = debugger(ADDER);
    debugger.ok("next");
    assert_eq!(debugger.ok("break 1")["line"], 2);
    assert_eq!(debugger.ok("continue")["function"], "add");
}

#[test]
fn misspelt_names_are_pointed_out() {
    let mut debugger = debugger(ADDER);
    debugger.refuses("break ad", "not_found", "did you mean 'add'?");
    debugger.refuses("break aa.py:2", "not_found", "did you mean 'a.py'?");
    debugger.refuses("break a.py:99", "not_found", "no code at or after line 99");
    debugger.ok("break add");
    debugger.ok("continue");
    assert!(debugger.ok("set fee = 3")["notices"].is_null());
    assert_eq!(
        debugger.ok("set prise = 3")["notices"][0],
        "There was no variable 'prise', so this has made one; did you mean 'price'?"
    );
}

#[test]
fn odd_objects_spoil_neither_lists_nor_searches() {
    let mut debugger = debugger(
        "import sys\nclass Empty(tuple): pass\ndef f():\n    it = Empty()\n    breakpoint()\n\
         globals()[1] = 2; sys.modules['odd'] = 5\nf()",
    );
    debugger.ok("continue");
    assert_eq!(debugger.ok("locals")["locals"][0]["value"], "Empty()");
    assert!(debugger.ok("globals").to_string().contains("Empty"));
    assert_eq!(debugger.ok("break f")["line"], 4);
}

#[test]
fn a_stop_in_an_edited_file_warns_once() {
    let script =
        "with open(__file__, 'a') as file: file.write('# new')\nbreakpoint()\npass\npass\n";
    let folder = Folder::with(&[("a.py", script)]);
    let stderr = folder.hsx(&["dbg", "a.py", "-c", "continue", "-c", "next"]).stderr;
    assert_eq!(stderr.matches("a.py has changed since it was loaded").count(), 1, "{stderr}");
}

#[test]
fn an_evaluation_that_never_ends_leaves_the_session_as_it_was() {
    let mut debugger = debugger("x = 1");
    debugger.refuses("eval while True: pass", "refused", "has not answered in 20 seconds");
    assert_eq!(debugger.ok("print 1 + 1")["value"], "2");
}
