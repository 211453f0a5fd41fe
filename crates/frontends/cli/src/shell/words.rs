//! A shell command's arguments: options anywhere, and the rest in order.

use std::collections::VecDeque;

use hsx_debuggee::syntax::unquoted;
use hsxdbg::{Error, Pid, Result};

use crate::args::{invalid, number};

pub struct Words {
    words: VecDeque<String>,
    usage: String,
}

pub fn split(line: &str) -> Result<Vec<String>> {
    let words =
        if cfg!(windows) { shlex::split(&keeping_backslashes(line)) } else { shlex::split(line) };
    words.ok_or_else(|| invalid("a quote is not closed"))
}

/// Escapes those outside quotes, as on Windows they separate folders.
fn keeping_backslashes(line: &str) -> String {
    let (mut escaped, mut copied) = (String::new(), 0);
    for (at, _) in unquoted(line).filter(|&(_, character)| character == '\\') {
        escaped.extend([&line[copied..at], "\\"]);
        copied = at;
    }
    escaped + &line[copied..]
}

impl Words {
    pub fn new(words: impl IntoIterator<Item = String>, usage: String) -> Self {
        Self { words: words.into_iter().collect(), usage }
    }

    pub fn misused(&self) -> Error {
        invalid(format!("usage: {}", self.usage))
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Takes out a word that has any of these spellings, wherever it stands.
    pub fn flag(&mut self, spellings: &[&str]) -> bool {
        let before = self.words.len();
        self.words.retain(|word| !spellings.contains(&word.as_str()));
        self.words.len() < before
    }

    /// Takes out `name value` or `name=value`, wherever it stands.
    pub fn option(&mut self, spellings: &[&str]) -> Result<Option<String>> {
        let is_named = |word: &String| {
            spellings.contains(&word.split_once('=').map_or(&**word, |(name, _)| name))
        };
        let Some((at, word)) =
            self.words.iter().position(is_named).and_then(|at| Some((at, self.words.remove(at)?)))
        else {
            return Ok(None);
        };
        let value = word
            .split_once('=')
            .map(|(_, value)| value.to_owned())
            .or_else(|| self.words.remove(at));
        value
            .map(Some)
            .ok_or_else(|| invalid(format!("{word} needs a value; usage: {}", self.usage)))
    }

    pub fn number_option<T: TryFrom<i64>>(
        &mut self,
        spellings: &[&str],
        what: &str,
    ) -> Result<Option<T>> {
        self.option(spellings)?.map(|word| number(&word, what)).transpose()
    }

    pub fn pid_option(&mut self) -> Result<Option<Pid>> {
        self.number_option(&["--pid", "-p"], "a pid")
    }

    /// Takes the next word if it is one of these, and gives the first spelling of its group.
    pub fn choice(&mut self, groups: &[&'static str]) -> Option<&'static str> {
        let word = self.words.front()?;
        let group = groups
            .iter()
            .find(|group| group.split('|').any(|known| known.eq_ignore_ascii_case(word)))?;
        self.words.pop_front();
        group.split('|').next()
    }

    pub fn optional(&mut self) -> Option<String> {
        self.words.pop_front()
    }

    pub fn next_if_number(&mut self) -> Option<String> {
        self.words.pop_front_if(|word| hsx_support::text::integer(word).is_some())
    }

    pub fn word(&mut self) -> Result<String> {
        self.optional().ok_or_else(|| self.misused())
    }

    pub fn optional_number<T: TryFrom<i64>>(&mut self, what: &str) -> Result<Option<T>> {
        self.optional()
            .map(|word| {
                number(&word, what).map_err(|why| invalid(format!("{why}; usage: {}", self.usage)))
            })
            .transpose()
    }

    pub fn number<T: TryFrom<i64>>(&mut self, what: &str) -> Result<T> {
        self.optional_number(what)?.ok_or_else(|| self.misused())
    }

    pub fn pid(&mut self) -> Result<Pid> {
        self.number("a pid")
    }

    pub fn switch(&mut self) -> Option<bool> {
        self.choice(&["on|true|1|enable", "off|false|0|disable"]).map(|word| word == "on")
    }

    /// All that is left, joined by blanks.
    pub fn rest(&mut self) -> Result<String> {
        let first = self.word()?;
        Ok(self.words.drain(..).fold(first, |text, word| text + " " + &word))
    }

    /// All that is left, as pairs of hex digits. Each word may start with `0x`.
    pub fn hex_bytes(&mut self) -> Result<Vec<u8>> {
        let text = self.rest()?;
        let digits: String =
            text.split_whitespace().map(|word| word.strip_prefix("0x").unwrap_or(word)).collect();
        hex::decode(digits).map_err(|_| invalid(format!("'{text}' is not pairs of hex digits")))
    }

    /// Takes the next word if more follow, and it passes the test.
    pub fn leading(&mut self, test: impl Fn(&str) -> bool) -> Option<String> {
        let has_more = self.words.len() > 1;
        self.words.pop_front_if(|word| has_more && test(word))
    }

    /// Hands `value` on if no word is left, so that nothing is done with a line that is not understood.
    pub fn end<T>(&self, value: T) -> Result<T> {
        self.words.front().map_or(Ok(value), |word| {
            Err(invalid(format!("unexpected '{word}'; usage: {}", self.usage)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_path_is_kept_whether_typed_or_quoted_by_hsx() {
        let split = |line: &str| shlex::split(&keeping_backslashes(line)).unwrap();
        let words = ["load", r"\\host\a.hxe", r"C:\my dir\a.sym"];
        assert_eq!(split(r#"load \\host\a.hxe "C:\my dir\a.sym""#), words);
        assert_eq!(split(&shlex::try_join(words).unwrap()), words);
    }
}
