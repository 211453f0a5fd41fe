//! The little of locations and expressions that is the same in every language.

use hsxdbg::Location;

/// Reads `FILE:LINE`, `0xADDRESS`, or else the name of a function, which may be a method's with a colon.
pub fn location(text: &str) -> Location {
    let text = text.trim();
    let address = text
        .trim_start_matches('*')
        .strip_prefix("0x")
        .and_then(|digits| u32::from_str_radix(digits, 16).ok());
    let line = text.rsplit_once(':').and_then(|(file, line)| {
        Some(Location::Line { file: file.into(), line: line.trim().parse().ok()? })
    });
    address.map(Location::Address).or(line).unwrap_or_else(|| Location::Symbol(text.into()))
}

/// The start of the expression for a child of `expression`, to which its accessor is added.
pub fn as_parent(expression: &str) -> String {
    let is_path = |character: char| character.is_alphanumeric() || "_$.[]".contains(character);
    let expression = expression.trim();
    if expression.chars().all(is_path) { expression.into() } else { format!("({expression})") }
}

/// The offsets of the characters that lie outside quotes.
pub fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut open, mut is_escaped) = (None, false);
    text.char_indices().filter(move |&(_, character)| {
        let was_open = open.is_some();
        match (open, character) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some(quote), _) if quote == character => open = None,
            (None, '"' | '\'') => open = Some(character),
            _ => {}
        }
        !was_open && open.is_none()
    })
}

/// Splits `target = value` or `target += value`, giving the latter's value in full.
pub fn assignment(text: &str) -> Option<(&str, String)> {
    let mut depth = 0;
    let (at, _) = unquoted(text).find(|&(at, character)| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let is_comparison = before.ends_with(['=', '!', '~', '<', '>'])
            && !before.ends_with("<<")
            && !before.ends_with(">>");
        character == '=' && depth == 0 && !is_comparison && !after.starts_with('=')
    })?;
    let (left, value) = (&text[..at], text[at + 1..].trim());
    let target = left.trim_end_matches(['+', '-', '*', '/', '%', '&', '|', '^', '<', '>', '.']);
    let operator = &left[target.len()..];
    Some((
        target.trim(),
        if operator.is_empty() {
            value.to_owned()
        } else {
            format!("({target}) {operator} ({value})")
        },
    ))
}

/// `start`, `end`, a position, or else a bookmark.
pub fn destination(word: &str) -> hsxdbg::Travel {
    use hsxdbg::Travel;
    let number = hsx_support::text::integer(&word.replace(',', ""))
        .and_then(|number| u64::try_from(number).ok());
    match (&*word.to_lowercase(), number) {
        ("start", _) => Travel::Start,
        ("end", _) => Travel::End,
        (_, Some(position)) => Travel::Position(position),
        _ => Travel::Bookmark(word.into()),
    }
}

/// Refuses one that [`destination`] would take for something else.
pub fn bookmark_name(name: &str) -> hsxdbg::Result<&str> {
    let is_free =
        matches!(destination(name), hsxdbg::Travel::Bookmark(_)) && !name.starts_with(['+', '-']);
    is_free.then_some(name).ok_or_else(|| {
        hsxdbg::ErrorCode::InvalidArgument
            .because(format!("'{name}' cannot name a bookmark, as it means a position"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assignment_is_told_from_a_comparison() {
        assert_eq!(assignment("v[i] = a == b"), Some(("v[i]", "a == b".into())));
        assert_eq!(assignment("n <<= 1 + 1"), Some(("n", "(n ) << (1 + 1)".into())));
        for comparison in
            ["a == b", "a != b", "a <= b", "a >= b", "c == '='", "æ", "a ~= b", "f{x = 1}"]
        {
            assert_eq!(assignment(comparison), None);
        }
    }
}
