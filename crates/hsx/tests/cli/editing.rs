//! Reloading HSX programs, and editing their frames, at the prompt.

use crate::harness::{Debugger, Folder};
use crate::site::Site;

const SAVER: &str = "main:
    LDI R8, 7
    LDI R1, 0
    CALL work       ; <call>
    ADD R0, R0, R8  ; <back>
    RET
work:
    PUSH R8         ; <start>
    LDI R8, 100
    DIV R0, R8, R1  ; <divide>
    LDI R0, 1       ; <rest>
    POP R8
    RET             ; <leave>
";

#[test]
fn a_fault_is_mended_by_a_return_a_restart_or_a_jump() {
    let mut dbg = Debugger::of(&[SAVER]);
    dbg.refuses("return", "refused", "no caller");
    dbg.stops("continue", "fault", "<divide>");
    assert_eq!(dbg.stops("return r8 + 1", "step", "<back>")["returned"], "101");
    dbg.exits("continue", 108);
    dbg.refuses("restart-frame", "ended", "has ended");

    dbg.stops("run", "fault", "<divide>");
    dbg.stops("restart-frame", "step", "<start>");
    assert_eq!(["r0", "r8"].map(|it| dbg.print(it)), ["0", "7"]);
    dbg.stops("continue", "fault", "<divide>");
    dbg.refuses("jump <leave>", "refused", "on the stack");
    dbg.refuses("jump <start>", "refused", "on the stack");
    dbg.refuses("jump <back>", "refused", "is not in work");
    dbg.stops("jump <rest>", "step", "<rest>");
    dbg.exits("continue", 8);

    // The edits are part of history.
    dbg.ok("goto start");
    dbg.stops("continue", "fault", "<divide>");
    assert_eq!(dbg.ok("goto end")["exit_code"], 8);
}

#[test]
fn an_edit_in_the_past_starts_a_new_future_unless_it_is_refused() {
    let mut dbg = Debugger::of(&[&SAVER.replace("R1, 0", "R1, 5")]);
    dbg.exits("continue", 8);
    dbg.ok("break <rest>");
    dbg.stops("reverse-continue", "breakpoint", "<rest>");
    dbg.refuses("jump <leave>", "refused", "on the stack");
    assert_eq!(dbg.ok("timeline")["is_in_past"], true);
    dbg.stops("return 30", "step", "<back>");
    dbg.exits("continue", 37);
    dbg.stops("reverse-continue", "history_start", "LDI R8, 7");
    dbg.ok("delete 1");
    dbg.exits("continue", 37);
}

#[test]
fn without_history_a_return_goes_by_the_prologue_and_a_restart_is_refused() {
    let folder = Folder::with(&[("a.mvasm", SAVER)]);
    let mut dbg = Debugger::start(folder, &["--rewind-memory", "0", "a.mvasm"]);
    dbg.ok("continue");
    dbg.refuses("restart-frame", "refused", "no history is kept");
    assert!(dbg.ok("return 1").to_string().contains("Only the registers"));
    dbg.exits("continue", 8);
}

#[test]
fn a_return_ends_a_wait() {
    let source = "main:\n CALL wait\n RET\nwait:\n LDI32 R0, 60000\n SVC 0x600\n RET\n";
    let mut dbg = Debugger::of(&[source, "main:\n LDI R0, 1\n SVC 0x600\n BRK 1\n RET\n"]);
    dbg.ok("continue");
    dbg.ok("task 1");
    assert_eq!(dbg.tasks("state"), "sleeping ready");
    dbg.ok("return 4");
    dbg.exits("next", 4);
}

#[test]
fn a_handler_restarts_but_is_not_cut_short() {
    let declared = r#".cmd {"group": 1, "id": 1, "name": "go", "handler": "go"}"#;
    let code = "main:\n LDI R1, 0x101\n SVC 0x802\n MOV R0, R1\n RET\ngo:\n LDI R0, 3 ; <go>\n RET";
    let mut dbg = Debugger::of(&[&format!("{declared}\n.entry main\n{code}")]);
    for line in ["tbreak go", "continue", "next"] {
        dbg.ok(line);
    }
    dbg.refuses("return 4", "refused", "handler");
    dbg.stops("restart-frame", "step", "<go>");
    dbg.exits("continue", 3);
}

const C: &str = "#include \"limit.h\"
struct pair { int low, high; };
static int total;
static long long widen(struct pair span, int a, int b, int c) {
    span.low += LIMIT;
    c = 0;
    total += a;
    total += b;
    return span.low + c;
}
static double half(int n) {
    return n / 2.0;
}
static void nothing(void) {
    total += 1000;
}
int main(void) {
    struct pair span = {1, 2};
    long long wide = widen(span, 10, 20, 30);
    double real = half(3);
    nothing();
    return (wide >> 32) + real * 4 + total + span.high;
}
";

#[test]
fn c_has_typed_returns_and_its_arguments_back() {
    let folder = Folder::with(&[("a.c", C), ("limit.h", "#define LIMIT 5\n")]);
    let mut dbg = Debugger::start(folder, &["a.c"]);
    for line in ["break a.c:7", "break half", "break nothing", "continue"] {
        dbg.ok(line);
    }
    assert_eq!(["span.low", "c"].map(|it| dbg.print(it)), ["6", "0"]);
    assert_eq!(dbg.ok("restart-frame")["line"], 5);
    assert_eq!(["span.low", "c"].map(|it| dbg.print(it)), ["1", "30"]);
    dbg.ok("continue");
    assert_eq!(dbg.ok("jump 8")["line"], 8);
    dbg.ok("next");
    assert_eq!(dbg.print("total"), "20");
    assert_eq!(dbg.ok("return (long long) 3 << 32")["returned"], "12884901888");
    dbg.ok("continue");
    assert_eq!(dbg.ok("return n")["returned"], "3");
    dbg.ok("continue");
    dbg.refuses("return 1", "refused", "returns nothing");
    dbg.ok("return");
    dbg.exits("continue", 3 + 12 + 20 + 2);

    dbg.folder.write("limit.h", "#define LIMIT 50\n");
    assert_eq!(dbg.ok("reload")["files"], serde_json::json!(["limit.h"]));
    dbg.ok("continue");
    assert_eq!(dbg.print("span.low"), "51");
}

#[test]
fn a_save_restarts_a_program_that_runs() {
    let source = "main:\n.again:\n JMP .again\n.include \"code.inc\"\n";
    let folder = Folder::with(&[("a.mvasm", source), ("code.inc", "; nothing\n")]);
    let mut dbg = Debugger::start(folder, &["--watch", "--record", "a.mvasm"]);
    assert_eq!(dbg.ok("autoreload")["autoreload"], true);
    dbg.refuses("reload other.mvasm", "not_found", "no file");
    dbg.ok("display r0");
    dbg.begin("continue");
    dbg.folder.write("code.inc", "; still nothing\n");
    let stop = dbg.reply();
    assert!(
        stop["result"]["reason"] == "entry" && stop.to_string().contains("Reloaded code.inc"),
        "{stop}"
    );
    assert_eq!(dbg.column("breaks", "breakpoints", "id"), "1");
}

#[test]
fn only_the_owner_of_an_executives_task_changes_it() {
    let site = Site::with(&["logger.mvasm"]);
    let (mut owner, mut other) = (site.debugger(&[]), site.debugger(&[]));
    let mut observer = site.debugger(&["--observer"]);
    owner.ok("attach 1");
    observer.ok("attach 1");
    for line in ["reload", "autoreload on", "return", "restart-frame", "jump main"] {
        observer.refuses(line, "read_only", "only read");
    }
    other.refuses("reload 1", "locked", "");
    assert_eq!(owner.ok("reload")["reason"], "entry");
    owner.ok("detach");
    assert_eq!(other.ok("reload 1")["pid"], 1);
}

#[test]
fn python_is_neither_recorded_nor_watched() {
    let folder = Folder::with(&[("a.py", "pass\n")]);
    folder.fails(&["dbg", "--record", "a.py"], "a Python script cannot be recorded");
    folder.fails(&["dbg", "--watch", "a.py"], "cannot reload");
}
