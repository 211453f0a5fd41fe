//! Splits an expression into tokens.

use hsx_support::text;

use super::typed::Expr;
use super::types::{Scalar, Type};

/// Longer ones first, so that `<<` is not read as two `<`.
const PUNCTUATION: &[&str] = &[
    "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "->", "+", "-", "*", "/", "%", "&", "|", "^",
    "~", "!", "<", ">", "(", ")", "[", "]", "?", ":", "@", "=",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Literal(Expr),
    Name,
    Punctuation,
    End,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Its byte offset.
    pub at: usize,
}

/// A complaint, and the byte offset that it is about.
pub type Mistake = (usize, String);

fn continues_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.' | '$')
}

/// The last token is `End`.
pub fn tokens(source: &str) -> Result<Vec<Token<'_>>, Mistake> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let at = source.len() - rest.len();
        let word = &rest[..rest.find(|c| !continues_word(c)).unwrap_or(rest.len())];
        let (kind, text) = if rest
            .strip_prefix('.')
            .unwrap_or(rest)
            .starts_with(|c: char| c.is_ascii_digit())
        {
            let text = with_exponent(rest, word);
            (
                Kind::Literal(
                    number(text).ok_or_else(|| (at, format!("'{text}' is not a number")))?,
                ),
                text,
            )
        } else if !word.is_empty() {
            (Kind::Name, word)
        } else if first == '\'' {
            character(rest).ok_or((at, "expected one character in single quotes".to_owned()))?
        } else {
            let punctuation =
                PUNCTUATION.iter().find(|punctuation| rest.starts_with(**punctuation));
            (Kind::Punctuation, *punctuation.ok_or_else(|| (at, format!("unexpected '{first}'")))?)
        };
        // Here, as the commas between its arguments would never reach the parser.
        if let (Some(Token { kind: Kind::Name, text: name, at }), "(") = (tokens.last(), text)
            && *name != "sizeof"
        {
            return Err((*at, "functions cannot be called in an HSX program".to_owned()));
        }
        tokens.push(Token { kind, text, at });
        rest = rest[text.len()..].trim_start();
    }
    tokens.push(Token { kind: Kind::End, text: "", at: source.len() });
    Ok(tokens)
}

/// Extends a word such as `1.5e` over its signed exponent.
fn with_exponent<'a>(rest: &'a str, word: &'a str) -> &'a str {
    let is_open = word.ends_with(['e', 'E']) && !word.contains(['x', 'X']);
    match rest[word.len()..].strip_prefix(['+', '-']).filter(|_| is_open) {
        Some(digits) => &rest[..rest.len() - digits.trim_start_matches(continues_word).len()],
        None => word,
    }
}

/// An integer has the first of `int`, `unsigned` and `int64_t` that holds it.
fn number(text: &str) -> Option<Expr> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let Some(value) = text::integer(digits) else {
        let is_real = text.contains(['.', 'e', 'E']);
        return text.trim_end_matches(['f', 'F']).parse().ok().filter(|_| is_real).map(Expr::real);
    };
    let is_unsigned = text[digits.len()..].contains(['u', 'U']);
    let ty = match (i32::try_from(value), u32::try_from(value)) {
        (Ok(_), _) if !is_unsigned => Type::INT,
        (_, Ok(_)) => Type::UNSIGNED,
        _ => Type::Number(Scalar::Signed(8)),
    };
    Some(Expr::constant(value, ty))
}

fn character(rest: &str) -> Option<(Kind, &str)> {
    let first_length = if rest[1..].starts_with('\\') { 2 } else { 1 };
    let end = 1 + first_length + rest.get(1 + first_length..)?.find('\'')?;
    let &[byte] = &text::unescape(&rest[1..end]).ok()?[..] else { return None };
    Some((Kind::Literal(Expr::constant(byte.into(), Type::Char)), &rest[..=end]))
}
