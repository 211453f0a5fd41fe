//! Telling keywords, strings and comments in a source.

use std::path::Path;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{
    ParseState, Scope, ScopeStack, SyntaxDefinition, SyntaxSet, SyntaxSetBuilder,
};

use crate::config::Role;
use crate::widgets::Line;

/// A grammar may take very long over a longer one, which is left plain.
const MAX_LINE_BYTES: usize = 1000;

/// The first that fits a scope counts.
const ROLES: &[(&str, Role)] = &[
    ("comment", Role::Comment),
    ("string", Role::String),
    ("constant", Role::Number),
    ("keyword.operator.logical.lua", Role::Keyword),
    ("keyword.operator", Role::Plain),
    ("keyword", Role::Keyword),
    ("storage.type", Role::Type),
    ("storage", Role::Keyword),
    ("support.type", Role::Type),
    ("variable.language", Role::Type),
    ("entity.name", Role::Function),
    ("support.function", Role::Function),
];

/// Grammars are loaded when they are first needed.
#[derive(Default)]
pub struct Highlighter {
    usual: Option<SyntaxSet>,
    assembly: Option<SyntaxSet>,
}

fn assembly() -> SyntaxSet {
    let mut builder = SyntaxSetBuilder::new();
    let grammar = SyntaxDefinition::load_from_str(include_str!("mvasm.sublime-syntax"), true, None);
    builder.add(grammar.expect("the built-in grammar is valid"));
    builder.build()
}

impl Highlighter {
    /// A file of no known kind is taken for the language with the extension `otherwise`.
    pub fn highlight(&mut self, file: &str, otherwise: &str, lines: &[String]) -> Vec<Line> {
        let extension =
            Path::new(file).extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let set = match &*extension {
            "mvasm" => self.assembly.get_or_insert_with(assembly),
            _ => self.usual.get_or_insert_with(SyntaxSet::load_defaults_newlines),
        };
        let syntax = set
            .find_syntax_by_extension(&extension)
            .or_else(|| set.find_syntax_by_extension(otherwise));
        let Some(mut state) = syntax.map(ParseState::new) else { return Vec::new() };
        let roles = Vec::from_iter(
            ROLES.iter().filter_map(|&(name, role)| Some((Scope::new(name).ok()?, role))),
        );
        let role_of = |scope: &Scope| {
            roles.iter().find(|(kind, _)| kind.is_prefix_of(*scope)).map(|&(_, role)| role)
        };

        let mut stack = ScopeStack::new();
        let mut highlight = |text: &String| {
            let ended = Some(text)
                .filter(|text| text.len() <= MAX_LINE_BYTES)
                .map(|text| format!("{text}\n"))?;
            let (changes, mut line) = (state.parse_line(&ended, set).ok()?, Line::default());
            for (range, change) in ScopeRangeIterator::new(&changes, &ended) {
                stack.apply(change).ok()?;
                let role = stack.as_slice().iter().rev().find_map(role_of).unwrap_or(Role::Plain);
                line = line.and(role, ended[range].trim_end_matches('\n'));
            }
            Some(line)
        };
        lines.iter().map(|text| highlight(text).unwrap_or_else(|| Line::plain(text))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roles(file: &str, source: &str) -> Vec<(Role, String)> {
        let lines = Vec::from_iter(source.lines().map(String::from));
        let shown = Highlighter::default().highlight(file, "lua", &lines);
        assert_eq!(Vec::from_iter(shown.iter().map(Line::text)), lines);
        shown
            .iter()
            .flat_map(Line::spans)
            .map(|(role, text)| (role, text.trim().to_owned()))
            .collect()
    }

    #[test]
    fn each_language_has_its_tokens_told() {
        for (file, source, expected) in [
            (
                "A.MVASM",
                "go: LDI R1, ';' ; one",
                [(Role::Function, "go"), (Role::Keyword, "LDI"), (Role::Comment, "; one")],
            ),
            (
                "a.c",
                "/* a\nb */ return 12;",
                [(Role::Comment, "b */"), (Role::Keyword, "return"), (Role::Number, "12")],
            ),
            (
                "script",
                "if x then y = 'æ' end",
                [(Role::Keyword, "if"), (Role::String, "'æ'"), (Role::Keyword, "end")],
            ),
        ] {
            let found = roles(file, source);
            for (role, text) in expected {
                assert!(found.contains(&(role, text.into())), "{text} in {found:?}");
            }
        }
    }
}
