//! Reloading, editing frames and jumping. A target either proves each here, or refuses it.

use hsxdbg::Motion::*;
use hsxdbg::*;

use crate::debuggee::{Debuggee, code};
use crate::optional::with_part;
use crate::setups::{Setup, Subject};

fn stop_once_at(program: &mut Debuggee, marker: &str, condition: Option<&str>) {
    program.break_at(marker, |spec| {
        (spec.temporary, spec.condition) = (true, condition.map(str::to_owned))
    });
    program.go_to(Continue, marker);
}

#[track_caller]
fn edit(program: &mut Debuggee, edit: FrameEdit) -> (Place, Option<String>) {
    match program.go(Edit(edit)) {
        Stop { reason: StopReason::Step { returned }, place, .. } => (place, returned),
        other => panic!("expected a step's stop: {other:?}"),
    }
}

pub fn a_frame_restarts_and_returns_or_that_is_refused(setup: Setup) {
    let probe = |program: &Debuggee| program.restart_frame(program.pid, program.handle(0));
    let Some(mut program) = with_part(setup, Capability::Frames, probe) else { return };
    stop_once_at(&mut program, "body", Some("n == 1"));
    let (pid, depth, frame) = (program.pid, program.depth(), program.handle(1));

    assert_eq!(code(program.force_return(pid, frame, "1 +")), ErrorCode::BadExpression);
    assert_eq!((program.depth(), &*program.value("n")), (depth, "1"));

    let (place, _) = edit(&mut program, FrameEdit::Restart(frame));
    assert_eq!(place.line, Some(program.line("body")));
    assert_eq!((program.depth(), &*program.value("n")), (depth - 1, "2"));
    assert_eq!(code(program.restart_frame(pid, frame)), ErrorCode::StaleHandle);

    stop_once_at(&mut program, "body", Some("n == 0"));
    let (frame, values) = (program.handle(2), "n * 50".into());
    let (place, returned) = edit(&mut program, FrameEdit::Return { frame, values });
    assert_eq!((place.function.as_deref(), returned.as_deref()), (Some("sum"), Some("100")));
    assert_eq!((program.depth(), &*program.value("n")), (depth - 2, "3"));
    assert_eq!(program.run_to_exit(), 6 + 3 + 100);
}

pub fn a_jump_skips_lines_or_is_refused(setup: Setup) {
    let probe = |program: &Debuggee| program.jump(program.pid, program.location("loop"));
    let Some(mut program) = with_part(setup, Capability::Jump, probe) else { return };
    stop_once_at(&mut program, "loop end", None);
    assert_eq!(code(program.jump(program.pid, program.location("body"))), ErrorCode::Refused);
    let there = program.location("after loop");
    assert_eq!(edit(&mut program, FrameEdit::Jump(there)).0.line, Some(program.line("after loop")));
    assert_eq!(program.run_to_exit(), 3 + 6);
}

/// A copy of `sums` that stands after its loop, with a breakpoint in `sum`. Beside it is a text with
/// that line further down, which ends with 10 more.
fn before_an_edit(setup: Setup, folder: &tempfile::TempDir) -> (Debuggee, String) {
    let original = setup.program("sums");
    let (path, text) = (
        folder.path().join(original.file_name().unwrap()),
        std::fs::read_to_string(original).unwrap(),
    );
    std::fs::write(&path, &text).unwrap();
    let mut program = setup.launch_file(path);
    stop_once_at(&mut program, "after loop", None);
    program.break_at("after recursion", |spec| spec.temporary = true);
    let edited = match setup.subject {
        Subject::Hsx | Subject::StandaloneHsx => {
            text.replace("total: .word 0", "\ntotal: .word 10")
        }
        _ => text.replace("return 0", "\n    return 10"),
    };
    (program, edited)
}

fn runs_the_new_code(mut program: Debuggee) {
    assert!(matches!(program.go_to(Continue, "after recursion"), StopReason::Breakpoint { .. }));
    assert_eq!(program.run_to_exit(), 22);
}

pub fn a_reload_brings_new_code_or_is_refused(setup: Setup) {
    if with_part(setup, Capability::Reload, |program| program.reload(None)).is_none() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (mut program, edited) = before_an_edit(setup, &folder);
    let frame = program.handle(0);
    std::fs::write(&program.path, edited.clone() + "?!\n").unwrap();
    assert!(program.reload(None).unwrap_err().message.contains(&program.file()));
    assert_eq!(program.evaluate(frame, "total", Format::Natural).unwrap().value, "6");

    std::fs::write(&program.path, edited).unwrap();
    let reload = program.reload(None).unwrap();
    assert!(matches!(&reload.files[..], [file] if file.ends_with(&program.file())), "{reload:?}");
    if reload.has_restarted {
        assert_eq!(program.stop().reason, StopReason::Entry);
    }
    assert_eq!(code(program.scopes(frame)), ErrorCode::StaleHandle);
    runs_the_new_code(program);
}

pub fn a_save_brings_a_reload_or_watching_is_refused(setup: Setup) {
    if with_part(setup, Capability::Reload, |program| program.watch_sources(true)).is_none() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (mut program, edited) = before_an_edit(setup, &folder);
    program.watch_sources(true).unwrap();
    // An executive on another machine has a copy, and watches that.
    let mut sources = program.sources(program.pid).unwrap().into_iter();
    let watched = sources.find(|source| source.file.ends_with(&program.file())).unwrap().path;
    std::fs::write(&program.path, &edited).unwrap();
    if let Some(copy) = watched.filter(|path| program.path.canonicalize().unwrap() != **path) {
        std::fs::write(copy, edited).unwrap();
    }
    while program.event() != EventKind::Reloaded {}
    let is_report = |event: &EventKind| matches!(event, EventKind::Notice { message } if message.starts_with("Reloaded"));
    assert!(program.events.iter().any(is_report), "{:?}", program.events);
    if matches!(setup.subject, Subject::Hsx | Subject::StandaloneHsx) {
        assert_eq!(program.stop().reason, StopReason::Entry);
    }
    runs_the_new_code(program);
}
