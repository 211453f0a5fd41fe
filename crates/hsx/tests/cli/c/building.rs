//! Several files, assembly beside them, the machine's services, and what is refused.

use crate::harness::{Folder, vector};

fn status_of(files: &[(&str, &str)]) -> i32 {
    let folder = Folder::with(files);
    let sources = files.iter().map(|(name, _)| *name).filter(|name| !name.ends_with(".h"));
    let statuses = ["-O0", "-Os"].map(|level| {
        folder.succeeds(&Vec::from_iter(
            ["cc", level, "-o", "a.hxe"].into_iter().chain(sources.clone()),
        ));
        folder.hsx(&["run", "a.hxe"]).status
    });
    assert_eq!(statuses[0], statuses[1]);
    statuses[0]
}

#[test]
fn files_share_names_and_keep_their_static_ones_however_they_are_saved() {
    let files = [
        (
            "the app.C",
            "\u{feff}#include \"b.h\"\r\nstatic int own = 1;\r\nint main(void) {\r\n\treturn own + twice(shared);\r\n}\r\n",
        ),
        ("b.h", "extern int shared;\nint twice(int);\n"),
        ("bé.c", "static int own = 2;\nint shared = 20;\nint twice(int x) { return own * x; }\n"),
    ];
    assert_eq!(status_of(&files), 41);
}

#[test]
fn c_and_assembly_call_each_other_and_share_data() {
    let c = "extern int base; int bonus = 100; int relay(int, int);
        int minus(int a, int b) { return a - b; }
        int main(void) { int (*volatile call)(int, int) = relay; return call(9, 2) + relay(base, 1); }";
    let assembly =
        ".export relay\n.export base\n.import minus\n.import bonus\n.data\nbase: .word 5\n.text
        relay: CALL minus\n LDI32 R1, bonus\n LD R1, [R1]\n ADD R0, R0, R1\n RET\n";
    assert_eq!(status_of(&[("a.c", c), ("b.mvasm", assembly)]), 211);
}

#[test]
fn data_that_reaches_the_usual_stack_is_not_overwritten() {
    let c = "char big[30000];
        int main(void) { volatile char own[64] = {1}; int sum = own[0]; for (int i = 0; i < 30000; i++) sum += ((volatile char *)big)[i] != 0; return sum; }";
    assert_eq!(status_of(&[("a.c", c)]), 1);
    assert!(
        Folder::with(&[("a.c", c)]).succeeds(&["dbg", "a.c", "-c", "continue"]).contains("code 1")
    );
}

#[test]
fn a_recursion_faults_before_it_reaches_the_data() {
    let c = "int kept = 7; int deep(int n) { return n ? deep(n - 1) + 1 : 0; } int main(void) { deep(1500); return kept; }";
    assert!(Folder::with(&[("a.c", c)]).hsx(&["run", "a.c"]).stderr.contains("stack overflow"));
}

#[test]
fn a_missing_weak_function_is_null_and_a_call_of_null_faults() {
    let c = "__attribute__((weak)) int hook(void); int (*volatile kept)(void) = hook; int main(void) { return hook ? hook() : kept ? 1 : 2; }";
    assert_eq!(status_of(&[("a.c", c)]), 2);
    let folder = Folder::with(&[("a.c", "int (*call)(void); int main(void) { return call(); }")]);
    assert!(folder.hsx(&["run", "a.c"]).stderr.contains("__hsx_null"));
}

#[test]
fn a_format_that_the_optimiser_has_dissolved_still_prints_floats() {
    let folder = Folder::with(&[(
        "a.c",
        "#include <stdio.h>\nint main(void) { char format[4] = \"%g\"; printf(format, 2.5); }",
    )]);
    folder.succeeds(&["cc", "-O2", "a.c"]);
    assert_eq!(folder.succeeds(&["run", "a.hxe"]), "2.5");
}

#[test]
fn halves_are_the_machines_own_and_convert() {
    let c = "#include <hsx_half.h>
        volatile _Float16 scale = 2.5;
        int main(void) {
            hsx_half third = hsx_half_div(hsx_half_from_int(1), hsx_half_from_float(3));
            return third == 0x3555 && hsx_half_to_float(third) == 0.333251953125f ? scale * hsx_half_to_int(0x4400) : 0;
        }";
    assert_eq!(status_of(&[("a.c", c)]), 10);
}

#[test]
fn the_services_are_functions() {
    let c = r#"#include <assert.h>
        #include <hsx.h>
        #include <hsx_stdio.h>
        int main(void) {
            char text[8] = {0};
            hsx_mailbox_recv_info info;
            assert(hsx_mailbox_bind("app:own", 64, HSX_MBX_MODE_RDWR) >= 0);
            int box = hsx_mailbox_open("app:own", 0), file = hsx_file_open("note");
            assert(hsx_mailbox_send(box, "ping", 4, 0, 9) == 4);
            assert(hsx_mailbox_recv(box, text, 7, HSX_MBX_TIMEOUT_POLL, &info) == 0 && info.length == 4 && info.channel == 9);
            assert(hsx_mailbox_recv(box, text, 7, HSX_MBX_TIMEOUT_POLL, 0) == -HSX_MBX_STATUS_NO_DATA);
            assert(hsx_file_write(file, "po", 2) == 2 && hsx_file_close(file) == 0);
            assert(hsx_file_read(hsx_file_open("note"), text, 7) == 2);
            int oid = hsx_value_register(1, 2, 0);
            assert(oid == HSX_OID(1, 2) && hsx_value_set(oid, 0x4000) == 0 && hsx_value_get(oid) == 0x4000);
            hsx_sleep_ms(1);
            return hsx_stdio_puts(text);
        }"#;
    let shown = Folder::with(&[("a.c", c)]).succeeds(&["dbg", "a.c", "-c", "continue"]);
    assert!(shown.contains("pong\n") && shown.contains("code 0"), "{shown}");
}

#[test]
fn pragmas_declare_values_commands_and_mailboxes() {
    let c = r#"#include <hsx.h>
        #pragma hsx_value(speed, group=1, id=0x2, init=1.5, \
                          unit="m, s", flags=PERSIST)
        #pragma hsx_command(reset, group=1, id=3, handler=on_reset)
        #pragma hsx_mailbox(target="app:own", capacity=96)
        #if 0
        #pragma hsx_value(ignored)
        #endif
        int on_reset(void) { return 40; }
        int main(void) {
            int result = 0;
            hsx_command_call(HSX_OID(1, 3), &result);
            return result + 2 * hsx_half_to_float(hsx_value_get(HSX_OID(1, 2)));
        }"#;
    let folder = Folder::with(&[("a.c", c)]);
    folder.succeeds(&["cc", "-Os", "-Wall", "-Werror", "a.c"]);
    let listing = folder.succeeds(&["disasm", "a.hxe"]);
    assert!(["speed", "m, s", "app:own"].iter().all(|it| listing.contains(it)), "{listing}");
    let shown = folder.succeeds(&["dbg", "a.hxe", "-c", "continue"]);
    assert!(shown.contains("code 43"), "{shown}");
}

#[test]
fn what_cannot_be_right_is_refused_at_its_line() {
    for (source, complaint) in [
        ("int main(void) {\n return missing; }", "a.c:2:9: use of undeclared identifier"),
        (
            "int gone(void);\nint main(void) {\n return gone(); }",
            "a.c:3: the function 'gone' is not defined",
        ),
        (
            "extern int gone;\nint main(void) {\n return gone; }",
            "a.c:3: the variable 'gone' is not defined",
        ),
        ("int main(int n, char **v) {\n int a[n]; return a[0]; }", "a.c:2:"),
        ("int main(void) {}\n#pragma hsx_value(speed, group=1)", "a.c:2: in this pragma"),
        (
            "\nchar big[60000];\nint main(void) { return big[1]; }",
            "a.c:2: the data takes 60000 bytes",
        ),
        (
            "\nint main(void) { volatile char big[50000]; return big[1]; }",
            "a.c:2: this function's variables take",
        ),
        (
            "int n;\n__attribute__((constructor)) void early(void) { n = 1; }\nint main(void) { return n; }",
            "nothing runs before main",
        ),
        ("int other(void) { return 1; }", "there is no function 'main'"),
    ] {
        let folder = Folder::with(&[("a.c", source)]);
        folder.fails(&["cc", "a.c"], complaint);
        assert!(!folder.path("a.hxe").exists());
    }
}

#[test]
fn a_missing_clang_says_how_to_install_it() {
    let folder = Folder::with(&[("a.c", "int main(void) {}")]);
    let output =
        folder.command(&["run", "a.c"]).env("PATH", "").env_remove("HSX_CLANG").output().unwrap();
    assert!(
        String::from_utf8(output.stderr)
            .unwrap()
            .contains("needs clang, which is not on the PATH; install it with")
    );
}

#[test]
fn code_for_size_is_no_larger_than_the_python_compilers() {
    let code_bytes = |path: std::path::PathBuf| {
        hsx_image::Image::parse(&std::fs::read(path).unwrap()).unwrap().code.len()
    };
    for name in ["consumer", "fib", "field_offsets", "loops", "print", "producer", "sort", "struct"]
    {
        let (folder, stem) = (Folder::with(&[]), vector(&format!("c/c_{name}")));
        folder.succeeds(&[
            "cc",
            "-Os",
            &format!("{stem}.c"),
            &vector("c/sys.mvasm"),
            "-o",
            "a.hxe",
        ]);
        let (ours, theirs) =
            (code_bytes(folder.path("a.hxe")), code_bytes(format!("{stem}.hxe").into()));
        assert!(ours <= theirs, "{name}: {ours} and {theirs}");
    }
}

#[test]
fn a_build_is_the_same_in_any_folder() {
    let source = std::fs::read_to_string(vector("c/c_sort.c")).unwrap();
    let [first, second] = [(); 2].map(|()| {
        let folder = Folder::with(&[("a.c", &source)]);
        folder.succeeds(&["cc", "-O2", "a.c"]);
        (folder.read("a.hxe"), folder.read("a.sym"))
    });
    assert_eq!(first, second);
}
