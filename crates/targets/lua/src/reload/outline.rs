//! A chunk's functions as its text has them, and where their variables are declared.

use hsx_lua_vm::{Capture, Proto, Span};

use crate::code::{Label, MAIN, function_names};

/// A local of the main function, or with no `namesakes` the chunk's `_ENV`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Declaration {
    /// Among the `namesakes`, of which it is one.
    pub ordinal: usize,
    pub namesakes: usize,
}

#[derive(Clone)]
pub struct Upvalue<'h> {
    pub name: &'h [u8],
    /// None for a local of another function.
    pub declaration: Option<Declaration>,
    /// Each run of the chunk has just one of it, as it is in no block or loop.
    pub is_lasting: bool,
}

impl Upvalue<'_> {
    /// Whether the same name in a later text means the same variable, as far as can be told.
    pub fn is_still(&self, later: &Upvalue) -> bool {
        match (self.declaration, later.declaration) {
            (Some(one), Some(other)) => one == other || one.namesakes != other.namesakes,
            (one, other) => one == other,
        }
    }
}

pub struct Written<'h> {
    pub proto: Proto<'h>,
    pub label: Label,
    pub children: Vec<usize>,
    pub upvalues: Vec<Upvalue<'h>>,
}

impl<'h> Written<'h> {
    pub fn span(&self) -> Span {
        self.proto.span()
    }

    pub fn name(&self) -> Option<&str> {
        self.label.name()
    }

    pub fn upvalue(&self, name: &[u8]) -> Option<&Upvalue<'h>> {
        self.upvalues.iter().find(|upvalue| upvalue.name == name)
    }
}

fn trimmed_lines(text: &[u8]) -> Vec<&[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).collect()
}

/// The main function's local of that name, as the instruction at `pc` sees it or is about to set it.
pub fn declared<'h>(main: Proto<'h>, name: &'h [u8], pc: usize) -> Upvalue<'h> {
    let namesakes = Vec::from_iter(main.locals().filter(|local| local.name == name));
    let ordinal = namesakes.iter().rposition(|local| local.scope.contains(&pc));
    let is_lasting =
        ordinal.is_some_and(|it| namesakes[it].scope.end + 1 >= main.span().instructions as usize);
    let declaration = ordinal.map(|ordinal| Declaration { ordinal, namesakes: namesakes.len() });
    Upvalue { name, declaration: Some(declaration.unwrap_or_default()), is_lasting }
}

/// In the order of their text, and so with the main function first.
pub fn outline<'h>(main: Proto<'h>, code: &[u8]) -> Vec<Written<'h>> {
    let (mut names, lines) =
        ([Some(MAIN.into())].into_iter().chain(function_names(code)), trimmed_lines(code));
    let (mut all, mut left, made_at) =
        (Vec::<Written>::new(), vec![(main, None::<usize>)], main.closure_pcs());
    while let Some((proto, parent)) = left.pop() {
        let upvalue = |Capture { name, is_local, index }: Capture<'h>| match parent {
            Some(parent) if !is_local => all[parent].upvalues[index].clone(),
            Some(0) => {
                // A local function sees itself, though its scope begins after it is made.
                let pc = made_at.get(all[0].children.len()).copied().unwrap_or(0);
                let is_own = main.locals_at(pc).count() <= index;
                declared(main, name, pc + usize::from(is_own))
            }
            _ => Upvalue {
                name,
                declaration: parent.is_none().then(Declaration::default),
                is_lasting: false,
            },
        };
        let (upvalues, index) = (proto.captures().map(upvalue).collect(), all.len());
        let line = lines
            .get((proto.span().first_line as usize).wrapping_sub(1))
            .copied()
            .unwrap_or_default();
        let heading = line[..memchr::memmem::find(line, b"function").unwrap_or(0)].to_vec();
        let label = names.next().flatten().map_or(Label::Heading(heading), Label::Name);
        parent.into_iter().for_each(|parent| all[parent].children.push(index));
        left.extend(proto.children().rev().map(|child| (child, Some(index))));
        all.push(Written { proto, label, children: Vec::new(), upvalues });
    }
    all
}

/// The lines that lie in no function but the main one, without comments.
pub fn statements<'t>(code: &'t [u8], all: &[Written]) -> Vec<&'t [u8]> {
    let mut lines = trimmed_lines(code);
    for span in all[0].children.iter().map(|&child| all[child].span()) {
        lines
            .iter_mut()
            .take(span.last_line as usize)
            .skip(span.first_line as usize - 1)
            .for_each(|line| *line = b"");
    }
    lines.retain(|line| !line.is_empty() && !line.starts_with(b"--"));
    lines
}
