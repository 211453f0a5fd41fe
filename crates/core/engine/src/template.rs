//! Log messages: text with `{expression}` or `{expression:x}` in it. `{{` and `}}` are braces.

use hsx_protocol::{ErrorCode, Format, Result};
use serde::Serialize;

/// `E` is whatever a target compiles an expression to.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Template<E>(Vec<Piece<E>>);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Piece<E> {
    Text(String),
    Value(E, Format),
}

impl<E> Template<E> {
    pub fn compile(mut text: &str, mut compile: impl FnMut(&str) -> Result<E>) -> Result<Self> {
        let mut pieces = Vec::new();
        while let Some(brace) = text.find(['{', '}']) {
            let (plain, rest) = text.split_at(brace);
            if rest.starts_with("{{") || rest.starts_with('}') {
                pieces.push(Piece::Text(text[..=brace].to_owned()));
                text = &rest[if rest[1..].starts_with(&rest[..1]) { 2 } else { 1 }..];
                continue;
            }
            let unclosed = || ErrorCode::BadExpression.because("a '{' in the message has no '}'");
            let mut depth = 0;
            let closes = |character| {
                depth += i32::from(character == '{') - i32::from(character == '}');
                depth < 0
            };
            let (inside, after) = rest[1..].split_once(closes).ok_or_else(unclosed)?;
            let (expression, format) = split_format(inside);
            pieces.extend([
                Piece::Text(plain.to_owned()),
                Piece::Value(compile(expression)?, format),
            ]);
            text = after;
        }
        pieces.push(Piece::Text(text.to_owned()));
        Ok(Self(pieces))
    }

    pub fn render(&self, mut show: impl FnMut(&E, Format) -> String) -> String {
        let render = |piece: &Piece<E>| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(expression, format) => show(expression, *format),
        };
        self.0.iter().map(render).collect()
    }
}

/// The colon of a `?:` is not a format's, although a variable `x` may follow it.
fn split_format(inside: &str) -> (&str, Format) {
    let with_format = inside.rsplit_once(':').and_then(|(expression, letter)| {
        let is_spare = expression.matches('?').count() <= expression.matches(':').count();
        Some((expression, Format::from_letter(letter.parse().ok().filter(|_| is_spare)?)?))
    });
    with_format.unwrap_or((inside, Format::Natural))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(text: &str) -> Result<String> {
        let template = Template::compile(text, |expression| Ok(expression.to_owned()))?;
        Ok(template.render(|expression, format| format!("<{expression} {format:?}>")))
    }

    #[test]
    fn expressions_formats_and_braces_are_told_apart() {
        assert_eq!(rendered("æ={a} {{{b:x}}} }").unwrap(), "æ=<a Natural> {<b Hex>} }");
        assert_eq!(rendered("{a?b:x}{a?b:c:x}").unwrap(), "<a?b:x Natural><a?b:c Hex>");
        assert_eq!(rendered("{#{1, {}}}").unwrap(), "<#{1, {}} Natural>");
        assert_eq!(rendered("{a").unwrap_err().code, ErrorCode::BadExpression);
    }
}
