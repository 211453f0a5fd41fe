//! Reading the words, numbers and strings of one line.

use std::ops::Range;
use std::sync::Arc;

use hsx_image::isa::Reg;
use hsx_image::object::Part;
use hsx_support::text;

use crate::Diagnostic;
use crate::diagnostic::{Site, Source};

pub type Parsed<T> = Result<T, Diagnostic>;

/// A number, or a reference for the linker to fill in.
pub enum Operand {
    Number(i64),
    Symbol { name: String, part: Part },
}

fn continues_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '$')
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit() && first != '$')
        && text.chars().all(continues_name)
}

#[derive(Clone)]
pub struct Cursor<'a> {
    source: &'a Arc<Source>,
    pub line: u32,
    /// What is left of the line, as byte offsets in the whole text.
    rest: Range<usize>,
    /// Where the last thing read starts and ends.
    last: Range<usize>,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a Arc<Source>, line: u32, span: Range<usize>) -> Self {
        Self { source, line, last: span.start..span.start, rest: span }
    }

    /// The rest of the line, from its next character that is not blank.
    pub fn rest(&mut self) -> &'a str {
        let rest = self.source.text[self.rest.clone()].trim_start();
        self.rest.start = self.rest.end - rest.len();
        rest
    }

    pub fn take(&mut self, length: usize) -> &'a str {
        let taken = &self.rest()[..length];
        self.last = self.rest.start..self.rest.start + length;
        self.rest.start += length;
        taken
    }

    /// The last thing read.
    pub fn site(&self) -> Site {
        Site { source: self.source.clone(), line: self.line, span: self.last.clone() }
    }

    /// A complaint about the last thing read.
    pub fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::at(&self.site(), message)
    }

    /// A complaint about what comes next.
    pub fn expected(&mut self, what: &str) -> Diagnostic {
        if self.at_end() {
            self.last = self.last.end..self.last.end;
            return self.error(format!("expected {what}"));
        }
        let length = self.word_length().max(self.rest().chars().next().map_or(0, char::len_utf8));
        let found = self.take(length);
        self.error(format!("expected {what}, found '{found}'"))
    }

    /// Whether only a comment is left.
    pub fn at_end(&mut self) -> bool {
        self.rest().chars().next().is_none_or(|next| next == ';')
    }

    pub fn finish(&mut self) -> Parsed<()> {
        self.eat(",");
        if self.at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    pub fn eat(&mut self, punctuation: &str) -> bool {
        let is_next = self.rest().starts_with(punctuation);
        if is_next {
            self.take(punctuation.len());
        }
        is_next
    }

    pub fn expect(&mut self, punctuation: &str) -> Parsed<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("'{punctuation}'"))) }
    }

    /// Passes the comma between operands, for which a blank will do.
    pub fn next_operand(&mut self) -> &mut Self {
        self.eat(",");
        self
    }

    /// Runs `read`, and moves on only if it succeeds.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = self.clone();
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    fn word_length(&mut self) -> usize {
        let rest = self.rest();
        rest.find(|character| !continues_name(character)).unwrap_or(rest.len())
    }

    pub fn maybe_name(&mut self) -> Option<&'a str> {
        let length = self.word_length();
        is_name(&self.rest()[..length]).then(|| self.take(length))
    }

    pub fn name(&mut self, what: &str) -> Parsed<&'a str> {
        self.maybe_name().ok_or_else(|| self.expected(what))
    }

    pub fn label(&mut self) -> Option<&'a str> {
        self.attempt(|cursor| {
            let (name, span) = (cursor.maybe_name()?, cursor.last.clone());
            let is_label = cursor.eat(":");
            cursor.last = span;
            is_label.then_some(name)
        })
    }

    pub fn maybe_register(&mut self) -> Option<Reg> {
        self.attempt(|cursor| Reg::from_name(cursor.maybe_name()?))
    }

    pub fn register(&mut self) -> Parsed<Reg> {
        self.maybe_register().ok_or_else(|| self.expected("a register from R0 to R15"))
    }

    pub fn at_string(&mut self) -> bool {
        self.rest().starts_with(['"', '\''])
    }

    /// The text between quotes, with its escapes as they are.
    pub fn raw_string(&mut self) -> Parsed<&'a str> {
        if !self.at_string() {
            return Err(self.expected("a string in quotes"));
        }
        let bytes = self.rest().as_bytes();
        let mut end = 1;
        while end < bytes.len() && bytes[end] != bytes[0] {
            end += if bytes[end] == b'\\' { 2 } else { 1 };
        }
        let literal = self.take(bytes.len().min(end + 1));
        if end >= bytes.len() {
            return Err(self.error("the string has no closing quote"));
        }
        Ok(&literal[1..end])
    }

    pub fn string(&mut self) -> Parsed<Vec<u8>> {
        text::unescape(self.raw_string()?).map_err(|_| self.error("\\x needs two hex digits"))
    }

    pub fn number(&mut self) -> Parsed<i64> {
        if self.rest().starts_with('\'') {
            let bytes = self.string()?;
            let mut characters = str::from_utf8(&bytes).unwrap_or("").chars();
            return match (&bytes[..], characters.next(), characters.next()) {
                (&[byte], _, _) => Ok(byte.into()),
                (_, Some(character), None) => Ok(u32::from(character).into()),
                _ => Err(self.error("expected one character")),
            };
        }
        let rest = self.rest();
        let digits = rest.strip_prefix(['-', '+']).unwrap_or(rest);
        if !digits.starts_with(|first: char| first.is_ascii_digit()) {
            return Err(self.expected("a number"));
        }
        let after = digits.trim_start_matches(continues_name);
        let written = self.take(rest.len() - after.len());
        text::integer(written).ok_or_else(|| self.error(format!("'{written}' is not an integer")))
    }

    pub fn number_in(&mut self, range: std::ops::RangeInclusive<i64>) -> Parsed<i64> {
        let number = self.number()?;
        self.check(number, range, "")
    }

    /// Checks the number that was just read. `advice` follows the complaint.
    pub fn check(
        &self,
        number: i64,
        range: std::ops::RangeInclusive<i64>,
        advice: &str,
    ) -> Parsed<i64> {
        if range.contains(&number) {
            return Ok(number);
        }
        Err(self.error(format!("{number} is outside {}..{}{advice}", range.start(), range.end())))
    }

    pub fn operand(&mut self) -> Parsed<Operand> {
        let Some(mut name) = self.maybe_name() else {
            let is_number =
                self.rest().starts_with(|c: char| c.is_ascii_digit() || "+-'".contains(c));
            let number =
                if is_number { self.number() } else { Err(self.expected("a number or a label")) };
            return number.map(Operand::Number);
        };
        let start = self.last.start;
        let parts = [("lo16", Part::Lo16), ("hi16", Part::Hi16), ("off16", Part::Off16)];
        let mut part = Part::Symbol;
        if let Some(&(_, chosen)) = parts.iter().find(|(word, _)| word.eq_ignore_ascii_case(name))
            && self.eat("(")
        {
            (name, part) = (self.name("a label")?, chosen);
            self.expect(")")?;
        }
        self.last.start = start;
        // Objects have no way to carry an addend.
        if self.source.text[self.rest.clone()].starts_with(['+', '-']) {
            self.take(1);
            return Err(
                self.error("a label takes no arithmetic; put the offset in the load or store")
            );
        }
        Ok(Operand::Symbol { name: name.to_owned(), part })
    }
}
