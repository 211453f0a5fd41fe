//! Text that is safe to draw. All that reaches the screen passes through here.

use std::ops::Range;

use hsx_support::text::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::config::Role;

const TAB_COLUMNS: usize = 4;
const TERMINAL_TAB_COLUMNS: usize = 8;
/// No more of one piece of text is shown.
const MAX_CHARACTERS: usize = 4096;

/// It holds no character that a terminal would act on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    spans: Vec<(Role, String)>,
    width: usize,
}

/// Where `needle` is in `text`. Case counts only if the needle has a capital.
pub fn matches(text: &str, needle: &str) -> Vec<Range<usize>> {
    // Only a letter whose small form is as long is folded, so that offsets hold.
    let small = |letter: char| {
        letter
            .to_lowercase()
            .next()
            .filter(|it| it.len_utf8() == letter.len_utf8())
            .unwrap_or(letter)
    };
    let find =
        |text: &str| text.match_indices(needle).map(|(at, _)| at..at + needle.len()).collect();
    match needle {
        "" => Vec::new(),
        _ if needle.contains(char::is_uppercase) => find(text),
        _ => find(&String::from_iter(text.chars().map(small))),
    }
}

/// As many of them as fit, one after another.
pub fn fitting(lines: &[Line], width: usize) -> Line {
    let mut used = 0;
    let fits = |line: &&Line| {
        used += line.width();
        used <= width
    };
    lines.iter().take_while(fits).fold(Line::default(), Line::then)
}

impl Line {
    pub fn of(role: Role, text: impl AsRef<str>) -> Self {
        Self::default().and(role, text)
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::of(Role::Plain, text)
    }

    pub fn faint(text: impl AsRef<str>) -> Self {
        Self::of(Role::Faint, text)
    }

    /// With tabs as wide as the program that wrote it expects.
    pub fn printed(role: Role, text: &str) -> Self {
        Self::default().with_tabs(role, text, TERMINAL_TAB_COLUMNS)
    }

    pub fn and(self, role: Role, text: impl AsRef<str>) -> Self {
        self.with_tabs(role, text.as_ref(), TAB_COLUMNS)
    }

    fn with_tabs(mut self, role: Role, text: &str, tab: usize) -> Self {
        let cut = text.char_indices().nth(MAX_CHARACTERS).map(|(end, _)| &text[..end]);
        for (index, piece) in
            printable(cut.unwrap_or(text)).replace('\n', "\\n").split('\t').enumerate()
        {
            if index > 0 {
                self.push(role, &" ".repeat(tab - self.width % tab));
            }
            self.push(role, piece);
        }
        self.push(Role::Faint, cut.map_or("", |_| "…"));
        self
    }

    pub fn then(mut self, other: &Self) -> Self {
        other.spans().for_each(|(role, text)| self.push(role, text));
        self
    }

    fn push(&mut self, role: Role, safe: &str) {
        self.width += safe.width();
        match self.spans.last_mut() {
            _ if safe.is_empty() => {}
            Some((last, text)) if *last == role => text.push_str(safe),
            _ => self.spans.push((role, safe.to_owned())),
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn spans(&self) -> impl Iterator<Item = (Role, &str)> {
        self.spans.iter().map(|(role, text)| (*role, text.as_str()))
    }

    pub fn text(&self) -> String {
        self.spans().map(|(_, text)| text).collect()
    }

    /// Each with its role and its offset in [`Line::text`].
    fn characters(&self) -> impl Iterator<Item = (usize, (Role, char))> {
        let all = self
            .spans()
            .flat_map(|(role, text)| text.chars().map(move |character| (role, character)));
        all.scan(0, |offset, it| Some((std::mem::replace(offset, *offset + it.1.len_utf8()), it)))
    }

    fn push_character(&mut self, role: Role, character: char) {
        self.push(role, character.encode_utf8(&mut [0; 4]));
    }

    /// With each match of a search shown as such.
    pub fn marking(&self, needle: &str) -> Self {
        let mut found = matches(&self.text(), needle).into_iter().peekable();
        if found.peek().is_none() {
            return self.clone();
        }
        let mut marked = Self::default();
        for (offset, (role, character)) in self.characters() {
            found.next_if(|range| range.end <= offset);
            let is_match = found.peek().is_some_and(|range| range.contains(&offset));
            marked.push_character(if is_match { Role::Match } else { role }, character);
        }
        marked
    }

    /// Without its first `columns`.
    pub fn past_column(self, columns: usize) -> Self {
        if columns == 0 {
            return self;
        }
        let (mut rest, mut column) = (Self::default(), 0);
        for (_, (role, character)) in self.characters() {
            let start = column;
            column += character.width().unwrap_or(0);
            match start >= columns {
                true => rest.push_character(role, character),
                false if column > columns => rest.push(role, " "),
                false => {}
            }
        }
        rest
    }

    /// At least one line. Each ends after a blank, if there is one in its second half.
    pub fn wrapped(&self, width: usize) -> Vec<Self> {
        if self.width <= width {
            return vec![self.clone()];
        }
        let all = Vec::from_iter(self.characters().map(|(_, it)| it));
        let (mut lines, mut rest) = (Vec::new(), &all[..]);
        while !rest.is_empty() {
            let mut used = 0;
            let fitting = rest.iter().take_while(|(_, character)| {
                used += character.width().unwrap_or(0);
                used <= width
            });
            let most = fitting.count().max(1);
            let blank = rest[..most].iter().rposition(|(_, character)| *character == ' ');
            let end =
                blank.filter(|&at| most < rest.len() && at >= most / 2).map_or(most, |at| at + 1);
            let mut line = Self::default();
            rest[..end].iter().for_each(|&(role, character)| line.push_character(role, character));
            lines.push(line);
            rest = &rest[end..];
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn tabs_and_wide_characters_take_their_columns() {
        let line = Line::plain("漢\ta").and(Role::Number, "\tb\x1b[2J");
        assert_eq!((line.text().as_str(), line.width()), ("漢  a   b\\x1b[2J", 16));
        assert_eq!(line.past_column(1).text(), "   a   b\\x1b[2J");
    }

    #[test]
    fn a_search_minds_case_only_for_capitals() {
        assert_eq!(
            (matches("Ærlig ær", "ær"), matches("Ærlig ær", "Ær").len()),
            (vec![0..3, 7..10], 1)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_stays_harmless_and_whole(text in "(?s)(.|[ \\x00-\\x1f\\x7f-\\x9f漢İ]){0,60}", width in 0..20usize) {
            let line = Line::plain(&text);
            prop_assert!(!line.text().contains(char::is_control));
            prop_assert_eq!(String::from_iter(line.wrapped(width).iter().map(Line::text)), line.text());
            prop_assert_eq!(line.marking(" ").text(), line.text());
        }
    }
}
