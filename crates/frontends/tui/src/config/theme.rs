//! How each kind of text looks.

use std::collections::BTreeMap;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use super::find_named;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub enum Role {
    Plain,
    Faint,
    Heading,
    Border,
    Focus,
    Cursor,
    Status,
    Key,
    Current,
    CurrentLine,
    Breakpoint,
    Changed,
    Match,
    Past,
    Warning,
    Error,
    Name,
    Keyword,
    Type,
    Function,
    String,
    Number,
    Comment,
}

/// Each role's look in the palettes `terminal`, `dark`, `light` and `none`. The first keeps to those
/// of the terminal's own colours that can be read on any background.
#[rustfmt::skip]
const LOOKS: [(&str, Role, [&str; 4]); 23] = [
    ("plain", Role::Plain, ["", "", "", ""]),
    ("faint", Role::Faint, ["dim", "245", "243", "dim"]),
    ("heading", Role::Heading, ["bold", "bold", "bold", "bold"]),
    ("border", Role::Border, ["dim", "240", "249", "dim"]),
    ("focus", Role::Focus, ["bold reversed cyan", "bold 16 on 75", "bold 231 on 25", "bold reversed"]),
    ("cursor", Role::Cursor, ["reversed", "on 238", "on 253", "reversed"]),
    ("status", Role::Status, ["reversed", "253 on 237", "234 on 252", "reversed"]),
    ("key", Role::Key, ["bold cyan", "bold 75", "bold 25", "bold"]),
    ("current", Role::Current, ["bold green", "bold 114", "bold 28", "bold"]),
    ("current-line", Role::CurrentLine, ["bold", "on 22", "on 194", "bold"]),
    ("breakpoint", Role::Breakpoint, ["red", "203", "160", "bold"]),
    ("changed", Role::Changed, ["bold red", "bold 215", "bold 166", "bold underlined"]),
    ("match", Role::Match, ["black on yellow", "16 on 221", "16 on 221", "bold underlined"]),
    ("past", Role::Past, ["bold magenta", "bold 177", "bold 127", "bold"]),
    ("warning", Role::Warning, ["magenta", "221", "130", "bold"]),
    ("error", Role::Error, ["bold red", "bold 203", "bold 160", "bold"]),
    ("name", Role::Name, ["", "117", "24", ""]),
    ("keyword", Role::Keyword, ["magenta", "176", "90", ""]),
    ("type", Role::Type, ["cyan", "80", "30", ""]),
    ("function", Role::Function, ["bold", "75", "26", ""]),
    ("string", Role::String, ["green", "150", "28", ""]),
    ("number", Role::Number, ["cyan", "216", "130", ""]),
    ("comment", Role::Comment, ["dim", "246", "242", "dim"]),
];

const ATTRIBUTES: [(&str, Modifier); 5] = [
    ("bold", Modifier::BOLD),
    ("dim", Modifier::DIM),
    ("italic", Modifier::ITALIC),
    ("underlined", Modifier::UNDERLINED),
    ("reversed", Modifier::REVERSED),
];

impl TryFrom<String> for Role {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        find_named("kind of text", &name, LOOKS.map(|(name, role, _)| (name, role)))
    }
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub enum Palette {
    #[default]
    Terminal,
    Dark,
    Light,
    None,
}

impl Palette {
    pub const ALL: [(&str, Self); 4] = [
        ("terminal", Self::Terminal),
        ("dark", Self::Dark),
        ("light", Self::Light),
        ("none", Self::None),
    ];
}

impl TryFrom<String> for Palette {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        find_named("theme", &name, Self::ALL)
    }
}

/// `bold red on 254`
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Look(Style);

impl TryFrom<String> for Look {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let colour = |word: &str| {
            word.parse::<Color>()
                .map_err(|_| format!("'{word}' is not a colour: a name, 0 to 255, or #RRGGBB"))
        };
        let (mut style, mut words) = (Style::new(), text.split_whitespace());
        while let Some(word) = words.next() {
            style = match find_named("attribute", word, ATTRIBUTES) {
                Ok(attribute) => style.add_modifier(attribute),
                Err(_) if word == "on" => {
                    style.bg(colour(words.next().ok_or("'on' needs a colour after it")?)?)
                }
                Err(_) => style.fg(colour(word)?),
            };
        }
        Ok(Self(style))
    }
}

pub struct Theme {
    chosen: BTreeMap<Role, Look>,
    styles: BTreeMap<Role, Style>,
}

impl Theme {
    pub(super) fn new(palette: Palette, chosen: BTreeMap<Role, Look>) -> Self {
        let mut theme = Self { chosen, styles: BTreeMap::new() };
        theme.set_palette(palette);
        theme
    }

    pub fn is_colour_forbidden() -> bool {
        std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
    }

    pub fn set_palette(&mut self, palette: Palette) {
        let palette = if Self::is_colour_forbidden() { Palette::None } else { palette };
        let style = |(_, role, looks): (&str, Role, [&str; 4])| {
            let usual = Look::try_from(looks[palette as usize].to_owned())
                .expect("the built-in looks are valid");
            (role, self.chosen.get(&role).filter(|_| palette != Palette::None).unwrap_or(&usual).0)
        };
        self.styles = LOOKS.map(style).into();
    }

    pub fn style(&self, role: Role) -> Style {
        self.styles[&role]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_palette_without_colour_has_none() {
        for (name, _, looks) in LOOKS {
            let [.., Look(none)] = looks.map(|look| Look::try_from(look.to_owned()).unwrap());
            assert_eq!((none.fg, none.bg), (None, None), "{name}");
        }
    }
}
