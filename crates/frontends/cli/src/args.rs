//! Reading a command's arguments.

use hsx_debuggee::syntax::unquoted;
use hsx_support::text;
use hsxdbg::{Error, ErrorCode, Format, Result};

use crate::shell::words::{self, Words};

pub fn invalid(why: impl std::fmt::Display) -> Error {
    ErrorCode::InvalidArgument.because(why)
}

pub fn number<T: TryFrom<i64>>(word: &str, what: &str) -> Result<T> {
    let parsed = text::integer(word).and_then(|number| T::try_from(number).ok());
    parsed.ok_or_else(|| invalid(format!("'{word}' is not {what}")))
}

pub fn real(word: &str, what: &str) -> Result<f64> {
    let parsed = word.parse().ok().or(text::integer(word).map(|whole| whole as f64));
    parsed
        .filter(|number| number.is_finite())
        .ok_or_else(|| invalid(format!("'{word}' is not {what}")))
}

/// Splits a modifier such as `4xw` into its count and its letters.
pub fn split_count(modifier: &str, default: usize) -> Result<(usize, &str)> {
    let letters = modifier.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let digits = &modifier[..modifier.len() - letters.len()];
    Ok((if digits.is_empty() { default } else { number(digits, "a count")? }, letters))
}

/// What is between the quotes, if all of `text` is in them.
pub fn inside_quotes(text: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

pub fn without_quotes(text: &str) -> &str {
    inside_quotes(text).unwrap_or(text)
}

/// Text in quotes has its C escapes undone; other text is taken as it is.
pub fn bytes_of(text: &str) -> Result<Vec<u8>> {
    let Some(inside) = inside_quotes(text) else { return Ok(text.into()) };
    text::unescape(inside).map_err(|_| invalid("an escape in the text is incomplete"))
}

#[derive(Clone)]
pub struct Args<'a> {
    /// What followed a slash in the command, as in `x/4xw`.
    pub modifier: &'a str,
    rest: &'a str,
    usage: &'a str,
}

impl<'a> Args<'a> {
    pub fn new(modifier: &'a str, rest: &'a str, usage: &'a str) -> Self {
        Self { modifier, rest: rest.trim(), usage }
    }

    pub fn misused(&self) -> Error {
        invalid(format!("usage: {}", self.usage))
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.clone().next_word()
    }

    /// Up to the next blank outside quotes. It keeps its quotes.
    pub fn next_word(&mut self) -> Option<&'a str> {
        let end = unquoted(self.rest)
            .find(|(_, character)| character.is_whitespace())
            .map_or(self.rest.len(), |(at, _)| at);
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest.trim_start();
        (!word.is_empty()).then_some(word)
    }

    pub fn word(&mut self) -> Result<&'a str> {
        self.next_word().ok_or_else(|| self.misused())
    }

    pub fn eat(&mut self, keyword: &str) -> bool {
        self.peek().is_some_and(|word| word.eq_ignore_ascii_case(keyword))
            && self.next_word().is_some()
    }

    pub fn optional_number<T: TryFrom<i64>>(&mut self, what: &str) -> Result<Option<T>> {
        self.next_word().map(|word| number(word, what)).transpose()
    }

    pub fn number<T: TryFrom<i64>>(&mut self, what: &str) -> Result<T> {
        number(self.word()?, what)
    }

    /// The last argument, which is a count and may be left out.
    pub fn final_count(&mut self, default: usize) -> Result<usize> {
        let count = self.optional_number("a count")?;
        self.finish().map(|()| count.unwrap_or(default))
    }

    /// The text before the first of `keywords` that is not the first word. It may not be empty.
    pub fn until(&mut self, keywords: &[&str]) -> Result<&'a str> {
        let all = self.rest;
        self.word()?;
        while self.peek().is_some_and(|word| !keywords.contains(&word)) {
            self.next_word();
        }
        Ok(all[..all.len() - self.rest.len()].trim_end())
    }

    /// All that is left, which may not be nothing.
    pub fn rest(&mut self) -> Result<&'a str> {
        if self.is_empty() { Err(self.misused()) } else { Ok(std::mem::take(&mut self.rest)) }
    }

    /// All that is left, split as the shell splits it.
    pub fn words(&self) -> Result<Words> {
        Ok(Words::new(words::split(self.rest)?, self.usage.to_owned()))
    }

    pub fn finish(&self) -> Result<()> {
        match self.peek() {
            Some(word) => Err(invalid(format!("unexpected '{word}'; usage: {}", self.usage))),
            None => Ok(()),
        }
    }

    pub fn format(&self) -> Result<Format> {
        if self.modifier.is_empty() {
            return Ok(Format::Natural);
        }
        let format = self.modifier.parse().ok().and_then(Format::from_letter);
        format.ok_or_else(|| {
            invalid(format!("unknown format '/{}'; use one of x d u o t c f s a", self.modifier))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_in_quotes_are_text() {
        let mut args = Args::new("", r#"my file.c:3 "an \" if " if x"#, "");
        assert_eq!(args.until(&["if"]).unwrap(), r#"my file.c:3 "an \" if ""#);
        assert!(args.eat("if"));
    }
}
