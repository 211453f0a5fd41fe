//! Just enough of Lua's lexical rules to find names. Lua itself has checked the text.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'t> {
    /// Keywords too.
    Name(&'t str),
    /// With its quotes.
    String(&'t [u8]),
    Other(&'t [u8]),
}

const KEYWORDS: [&str; 22] = [
    "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "goto", "if", "in",
    "local", "nil", "not", "or", "repeat", "return", "then", "true", "until", "while",
];

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub fn is_identifier(text: &[u8]) -> bool {
    text.first().is_some_and(|first| !first.is_ascii_digit())
        && text.iter().all(|&byte| is_in_name(byte))
        && !KEYWORDS.iter().any(|keyword| keyword.as_bytes() == text)
}

/// The length of the `[==[ ... ]==]` that `text` starts with, if it does.
fn long_bracket(text: &[u8]) -> Option<usize> {
    let level = text.strip_prefix(b"[")?.iter().take_while(|&&byte| byte == b'=').count();
    let inside = text[1 + level..].strip_prefix(b"[")?;
    let closing = [b"]", &text[1..=level], b"]"].concat();
    Some(memchr::memmem::find(inside, &closing).map_or(text.len(), |at| at + 2 * closing.len()))
}

fn short_string(text: &[u8]) -> usize {
    let mut end = 1;
    while end < text.len() && text[end] != text[0] {
        end += if text[end] == b'\\' { 2 } else { 1 };
    }
    text.len().min(end + 1)
}

pub fn tokens(mut text: &[u8]) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        text = text.trim_ascii_start();
        while let Some(comment) = text.strip_prefix(b"--") {
            let line = || memchr::memchr2(b'\n', b'\r', comment).unwrap_or(comment.len());
            text = comment[long_bracket(comment).unwrap_or_else(line)..].trim_ascii_start();
        }
        let run = |is_part: fn(u8) -> bool| text.iter().take_while(|&&byte| is_part(byte)).count();
        let (length, token): (usize, fn(_) -> _) = match (*text.first()?, long_bracket(text)) {
            (_, Some(length)) => (length, Token::String),
            (b'"' | b'\'', _) => (short_string(text), Token::String),
            (b'0'..=b'9', _) => (run(|byte| is_in_name(byte) || byte == b'.'), Token::Other),
            (b'.', _) => (run(|byte| byte == b'.'), Token::Other),
            (b':', _) => (run(|byte| byte == b':'), Token::Other),
            (b'=' | b'~' | b'<' | b'>', _) if text.get(1) == Some(&b'=') => (2, Token::Other),
            (first, _) if is_in_name(first) => {
                (run(is_in_name), |name| Token::Name(str::from_utf8(name).unwrap_or_default()))
            }
            _ => (1, Token::Other),
        };
        Some(token(text.split_off(..length)?))
    })
}

/// The names in some code that may be variables, each once.
pub fn variables(text: &str) -> Vec<&str> {
    let (mut names, mut is_field) = (Vec::new(), false);
    for token in tokens(text.as_bytes()) {
        match token {
            Token::Name(name) if !is_field && is_identifier(name.as_bytes()) => names.push(name),
            _ => {}
        }
        is_field = matches!(token, Token::Other(b"." | b":"));
    }
    names.sort_unstable();
    names.dedup();
    names
}
