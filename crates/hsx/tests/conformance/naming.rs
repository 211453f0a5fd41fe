//! What an editor needs besides: names for what it shows, and the lines that take a breakpoint.

use hsxdbg::*;

use crate::debuggee::code;
use crate::setups::Setup;

pub fn an_accessor_leads_back_to_its_variable(setup: Setup) {
    let mut program = setup.launch("sums");
    program.break_at("loop end", |_| {});
    program.go_to(Motion::Continue, "loop end");
    let frame = program.handle(0);
    let children = |parent: &Variable| {
        let page = |children: Children| {
            program.variables(children.handle, Page::ALL, Format::Natural).unwrap()
        };
        parent.children.map(page).unwrap_or_default()
    };
    let mut reached = Vec::new();
    for variable in program.scopes(frame).unwrap().iter().take(4).flat_map(children) {
        let own = variable.accessor.clone().unwrap();
        let inner = children(&variable)
            .into_iter()
            .filter_map(|child| Some((format!("{own}{}", child.accessor.as_ref()?), child)));
        for (expression, listed) in inner.chain([(own.clone(), variable.clone())]) {
            let found = program.look(frame, &expression, Format::Natural).unwrap();
            assert_eq!(found.type_name, listed.type_name, "{expression}");
            assert!(found.value == listed.value || listed.children.is_some(), "{expression}");
            reached.push(expression);
        }
    }
    assert!(
        ["i", "total", "table[2]"].iter().all(|name| reached.iter().any(|it| it == name)),
        "{reached:?}"
    );
}

pub fn looking_calls_nothing(setup: Setup) {
    let mut program = setup.launch("sums");
    program.break_at("call", |_| {});
    program.go_to(Motion::Continue, "call");
    let look = |text| program.look(program.handle(0), text, Format::Natural);
    assert_eq!(look("total + 1").unwrap().value, "7");
    for text in ["sum(1)", "print(1)", "total = 0"] {
        assert_eq!(code(look(text)), ErrorCode::BadExpression, "{text}");
    }
    assert_eq!(program.run_to_exit(), 12);
}

pub fn sources_and_their_lines_with_code_are_listed(setup: Setup) {
    let program = setup.launch("sums");
    let sources = program.sources(program.pid).unwrap();
    // Another machine has a copy, under `uploads/USER@HOST`.
    let is_far = program.remote().is_ok_and(|remote| !remote.options().is_direct());
    let is_sent = is_far && program.remote().unwrap().request(v1::Ps {}).is_ok();
    let original = |path| match is_sent {
        true => str::split_once(path, "/uploads/").unwrap().1.trim_start_matches(|c| c != '/'),
        false => path,
    };
    assert_eq!(
        Vec::from_iter(sources.iter().map(|source| source.path.as_deref().map(original))),
        [program.path.to_str()]
    );
    let lines = program.code_lines(program.pid, &program.file()).unwrap();
    assert!(lines.is_sorted_by(|one, next| one < next));
    assert!(lines.contains(&program.line("body")) && !lines.contains(&program.line("no code")));
}
