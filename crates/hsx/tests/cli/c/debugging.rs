//! Lines, frames and variables of what `hsx cc` has built.

use crate::harness::{Debugger, Folder};

const SOURCE: &str = "#include <string.h>
long long total = -5000000000;
__attribute__((noinline)) int scaled(int value, unsigned char factor) {
    static int calls;
    int result = value * factor;
    calls++;
    return result + calls;
}
int main(void) {
    char name[8];
    double ratio = 0.25;
    strcpy(name, \"probe\");
    for (short index = -1; index < 2; index++)
        total += scaled(index, 200);
    return name[0] * ratio;
}
";

#[test]
fn a_source_is_debugged_as_it_is_and_backwards_too() {
    let mut debugger = Debugger::start(Folder::with(&[("a.c", SOURCE)]), &["a.c"]);
    debugger.ok("break scaled if value == 1");
    assert_eq!(debugger.ok("continue")["line"], 5);
    assert_eq!(debugger.ok("next")["line"], 6);
    assert_eq!(
        ["result", "calls", "total"].map(|it| debugger.print(it)),
        ["200", "2", "-5000000197"]
    );
    assert_eq!(debugger.column("backtrace", "frames", "line"), "6 14");
    debugger.ok("up");
    assert_eq!(["index", "ratio"].map(|it| debugger.print(it)), ["1", "0.25"]);
    assert!(debugger.print("name").contains("probe"));
    debugger.ok("set ratio = 0.5");
    debugger.ok("delete 1");
    debugger.exits("continue", 56);
    debugger.ok("watch total");
    assert_eq!(debugger.ok("reverse-continue")["line"], 14);
}

#[test]
fn optimised_code_shows_a_value_while_it_has_it() {
    let folder = Folder::with(&[("a.c", SOURCE)]);
    folder.succeeds(&["cc", "-O2", "a.c"]);
    let mut debugger = Debugger::start(folder, &["a.hxe"]);
    debugger.ok("break scaled");
    for value in ["-1", "0", "1"] {
        debugger.ok("continue");
        assert_eq!(debugger.print("value"), value);
    }
}

const RECORDS: &str = "#include <stdint.h>
enum mode { IDLE, FILLING = 5, BROKEN = -1 };
typedef struct reading {
    int16_t level;
    enum mode mode;
    unsigned is_valid : 1;
    int trend : 5;
    uint64_t stamp : 40;
    union { char unit[4]; uint32_t word; };
    struct reading *earlier;
} reading_t;
struct reading past[2] = {{7, BROKEN, 1, -3, 1ull << 39, {\"mm\"}}};
int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
void note(reading_t *reading) {
    reading->trend = 9;
    reading->level = 40;
}
void (*handler)(reading_t *) = note;
int main(void) {
    reading_t now = {12, FILLING, .earlier = past};
    int depth = 1;
    {
        int depth = 2;
        handler(&now);
    }
    return now.trend + now.is_valid + depth * grid[0][0];
}
";

fn in_note() -> Debugger {
    let mut debugger = Debugger::start(Folder::with(&[("a.c", RECORDS)]), &["a.c"]);
    debugger.ok("break note if reading->mode == FILLING && reading->earlier->trend < 0");
    assert_eq!(debugger.ok("continue")["line"], 15);
    debugger
}

#[test]
fn structures_enums_and_bit_fields_are_shown_and_named() {
    let mut debugger = in_note();
    for (expression, shown) in [
        ("reading->level", "12"),
        ("(*reading).mode", "FILLING"),
        ("reading->earlier[0].unit", "\"mm\""),
        (
            "past[0]",
            r#"{level = 7, mode = BROKEN, is_valid = 1, trend = -3, stamp = 549755813888, unit = "mm", word = 28013, earlier = 0x0000}"#,
        ),
        ("past->stamp / 2 + past[0].trend", "274877906941"),
        ("((struct reading *)(int)past)->level + ((const reading_t *)reading)->level", "19"),
        ("(enum mode)0", "IDLE"),
        ("sizeof(reading_t) == sizeof *reading", "1"),
        ("grid", "{{1, 2, 3}, {4, 5, 6}}"),
        ("grid[1][2]", "6"),
    ] {
        assert_eq!(debugger.print(expression), shown, "{expression}");
    }
    assert!(debugger.print("handler").ends_with("<note>"));
    debugger.refuses("print reading->levle", "bad_expression", "did you mean 'level'");
    debugger.refuses("print past[0] + 1", "bad_expression", "name one of its members");
    debugger.ok("up");
    assert_eq!(["depth", "now.earlier.level"].map(|it| debugger.print(it)), ["2", "7"]);
    debugger.ok("until 26");
    assert_eq!(debugger.print("depth"), "1");
}

#[test]
fn finish_shows_the_value_in_its_type() {
    let source = "double half_of(int n) { return n / 2.0; }\nvoid rest(void) { half_of(5); }\nint main(void) { rest(); }";
    let shown = Folder::with(&[("a.c", source)]).succeeds(&[
        "dbg",
        "a.c",
        "-c",
        "break half_of",
        "-c",
        "continue",
        "-c",
        "finish",
        "-c",
        "finish",
    ]);
    assert!(
        shown.contains("Returned 2.5, rest") && shown.matches("Returned").count() == 1,
        "{shown}"
    );
}

#[test]
fn members_are_watched_and_assigned() {
    let mut debugger = in_note();
    debugger.ok("up");
    debugger.ok("watch now.trend");
    debugger.ok("continue");
    assert_eq!(debugger.print("reading->trend"), "9");
    debugger.ok("delete 2");
    debugger.ok("set reading->trend = 14");
    debugger.ok("set reading->is_valid = 1");
    debugger.exits("continue", 16);
}

#[test]
fn a_line_stops_once_in_each_pass() {
    let mut debugger = Debugger::start(Folder::with(&[("a.c", SOURCE)]), &["a.c"]);
    debugger.ok("break 14");
    for index in ["-1", "0", "1"] {
        debugger.ok("continue");
        assert_eq!(debugger.print("index"), index);
    }
    debugger.exits("continue", 28);
}

#[test]
fn a_name_means_what_it_does_in_the_frames_own_source() {
    let a = "static char n = -1; enum { OWN = 1 } e; struct s { int x; } one; int g(void);\nint main(void) { return n + e + one.x + g(); }";
    let b = "static char n = 2; enum { OWN = 2 } f; struct s { int x, y; } two = {3, 4};
        struct s turned(struct s given) {
            struct s result = {given.y, given.x};
            two.x = 0;
            return result;
        }
        int g(void) { return n + f + turned(two).x; }";
    let folder = Folder::with(&[("a.c", a), ("b.c", b)]);
    folder.succeeds(&["cc", "a.c", "b.c"]);
    let mut debugger = Debugger::start(folder, &["a.hxe"]);
    debugger.ok("break b.c:5");
    debugger.ok("continue");
    let names = ["n + 0", "OWN + 0", "sizeof(struct s)"];
    assert_eq!(names.map(|it| debugger.print(it)), ["2", "2", "8"]);
    assert_eq!(
        ["given", "result"].map(|it| debugger.print(it)),
        ["{x = 3, y = 4}", "{x = 4, y = 3}"]
    );
    debugger.ok("up 2");
    assert_eq!(names.map(|it| debugger.print(it)), ["-1", "1", "4"]);
}

#[test]
fn a_structure_passed_by_value_lasts_to_the_return() {
    let source = "struct big { int a, b, c, d; };
        int h(int n) { return n + 1; }
        int f(struct big s) {
            int t = s.a;
            t = h(t);
            t = h(t) + 7;
            return t;
        }
        int main(void) { struct big s = {1, 2, 3, 4}; return f(s); }";
    let mut debugger = Debugger::start(Folder::with(&[("a.c", source)]), &["a.c"]);
    debugger.ok("break 7");
    debugger.ok("continue");
    assert_eq!(debugger.print("s"), "{a = 1, b = 2, c = 3, d = 4}");
}

#[test]
fn a_failed_assertion_points_to_its_frame() {
    let source = "#include <assert.h>\nint main(void) {\n int x = 1;\n assert(x == 2);\n}";
    let shown = Folder::with(&[("a.c", source)]).hsx(&["dbg", "a.c", "-c", "continue"]).stdout;
    assert!(shown.contains("Called from main at a.c:4, which 'frame 2' selects."), "{shown}");
}

#[test]
fn a_function_that_is_missing_is_explained() {
    let folder = Folder::with(&[
        ("a.c", "int helper(void);\nint main(void) { return helper(); }"),
        ("b.c", "int helper(void) { return 1; }"),
        ("reads.c", "#include <stdio.h>\nint main(void) { int n; return scanf(\"%d\", &n); }"),
        ("writes.c", "int main(void) { return printf(\"a\"); }"),
    ]);
    folder.fails(&["dbg", "a.c", "b.c"], "a task of its own; 'hsx cc' links several");
    folder.fails(&["cc", "reads.c"], "hsx's library has no 'scanf'");
    folder.fails(&["cc", "writes.c"], "include the header <stdio.h>");
}

#[test]
fn a_restart_says_what_became_of_watches_and_moved_breakpoints() {
    let source = "int prices;\n\nint main(void) {\n int price = 1;\n return price + prices;\n}\n";
    let folder = Folder::with(&[("a.c", source)]);
    let commands = ["break 5", "continue", "watch price", "restart"].map(|line| ["-c", line]);
    let said = folder.hsx(&[&["dbg", "a.c"][..], commands.as_flattened()].concat()).stderr;
    assert!(said.contains("the frame in which it watched price is gone"), "{said}");

    let mut debugger = Debugger::start(Folder::with(&[("a.c", source)]), &["a.c"]);
    assert_eq!(debugger.ok("break 2")["line"], 4);
    debugger.folder.write("a.c", source.replace(" int price =", " prices = 2;\n int price ="));
    debugger.ok("restart");
    assert_eq!(debugger.column("breaks", "breakpoints", "line"), "5");
}
