//! Telling a cell of assembly or C from one of commands, and what its first line may ask for.

use hsx_image::isa::Opcode;
use hsx_support::suggest::did_you_mean;
use hsxdbg::{Error, ErrorCode, Result};

const MARK: &str = ";%";
const MARK_IN_C: &str = "//%";
const DIRECTIVES: [&str; 10] =
    [".asciz", ".byte", ".cmd", ".data", ".entry", ".half", ".mailbox", ".text", ".value", ".word"];
const STARTS_OF_C: [&str; 18] = [
    "bool", "char", "const", "double", "enum", "extern", "float", "inline", "int", "long", "short",
    "signed", "static", "struct", "typedef", "union", "unsigned", "void",
];

pub enum Start {
    /// The cell lasts until the task stops or ends.
    Run,
    Paused,
    Background,
}

pub struct Wishes {
    pub name: String,
    pub start: Start,
}

/// By its `main`, which no command and no instruction has with a parenthesis and a brace.
pub fn is_c(code: &str) -> bool {
    let mut uncommented = code.lines().filter(|line| !line.trim_start().starts_with([';', '#']));
    code.contains('{')
        && uncommented.any(|line| {
            line.split(';').next().is_some_and(|it| it.replace(' ', "").contains("main("))
        })
}

fn first_line(code: &str) -> Option<&str> {
    code.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'))
}

fn mnemonics<'a>() -> impl Iterator<Item = &'a str> {
    (0..=u8::MAX).filter_map(Opcode::from_byte).map(|opcode| opcode.mnemonic())
}

/// A better error for a cell that was taken for commands, if it was meant as C or assembly.
pub fn reconsider(code: &str, error: Error) -> Error {
    let Some(line) = first_line(code).filter(|_| error.code == ErrorCode::UnknownCommand) else {
        return error;
    };
    let (word, operands) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_type = STARTS_OF_C.contains(&word.trim_end_matches('*')) || word.ends_with("_t");
    if is_type || line.starts_with("//") || line.starts_with("/*") {
        return ErrorCode::LoadFailed
            .because("a cell of C is a whole program, and has to define main");
    }
    let hint = did_you_mean(word, mnemonics());
    if hint.is_empty() || operands.is_empty() || word.contains(char::is_lowercase) {
        return error;
    }
    ErrorCode::LoadFailed.because(format!("unknown instruction '{word}'{hint}"))
}

/// By its first word, or by a mnemonic in capitals on any line. Of the commands only `call` is a mnemonic too.
pub fn is_assembly(code: &str) -> bool {
    let mut words = code.lines().filter_map(|line| line.split_whitespace().next());
    words.any(|word| Opcode::from_mnemonic(word).is_some_and(|opcode| opcode.mnemonic() == word))
        || first_line(code).and_then(|line| line.split_whitespace().next()).is_some_and(|word| {
            word.starts_with(['.', ';'])
                || word.contains(':')
                || word != "call" && Opcode::from_mnemonic(word).is_some()
        })
}

/// Reads `;% NAME`, `;% NAME paused` or `;% NAME background`.
pub fn wishes(code: &str) -> Result<Wishes> {
    let asked = code
        .trim_start_matches('\u{feff}')
        .trim_start()
        .lines()
        .next()
        .and_then(|line| line.strip_prefix(MARK).or(line.strip_prefix(MARK_IN_C)));
    let mut words = Vec::from_iter(asked.unwrap_or("cell").split_whitespace());
    if let ["paused" | "background"] = words[..] {
        words.insert(0, "cell");
    }
    let is_name = |word: &str| {
        word.len() <= 32
            && word.starts_with(char::is_alphabetic)
            && word.chars().all(|it| it.is_alphanumeric() || "_-".contains(it))
    };
    let (name, start) = match words[..] {
        [name] if is_name(name) => (name, Start::Run),
        [name, "paused"] if is_name(name) => (name, Start::Paused),
        [name, "background"] if is_name(name) => (name, Start::Background),
        _ => return Err(ErrorCode::InvalidArgument.because(format!(
            "line 1: after {MARK} or {MARK_IN_C} comes the task's name, and then 'paused', 'background' or nothing"
        ))),
    };
    Ok(Wishes { name: name.into(), start })
}

/// Mnemonics and directives start a statement, and the labels so far may follow.
pub fn complete(code: &str, line: &str) -> (usize, Vec<String>) {
    let start = line.trim_end_matches(|it: char| it.is_alphanumeric() || "_.".contains(it)).len();
    let (before, stem) = (line[..start].trim_end(), &line[start..]);
    let mut words = if before.is_empty() || before.ends_with(':') {
        Vec::from_iter(mnemonics().chain(DIRECTIVES))
    } else {
        Vec::from_iter(
            code.lines().filter_map(|line| line.split_whitespace().next()?.strip_suffix(':')),
        )
    };
    words.retain(|word| word.to_lowercase().starts_with(&stem.to_lowercase()));
    words.sort_unstable();
    (start, words.into_iter().map(str::to_owned).collect())
}

pub fn describe(word: &str) -> Option<String> {
    let opcode = Opcode::from_mnemonic(word)?;
    Some(format!(
        "{} {}\nopcode {:#04x}",
        opcode.mnemonic(),
        opcode.form().operands(),
        opcode as u8
    ))
}
