//! Keys as they are written, and the actions that they stand for.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde::Deserialize;

use super::{Role, find_named};
use crate::actions::{self, Action};
use crate::widgets::Line;

const MODIFIERS: [(&str, KeyModifiers); 3] =
    [("Ctrl", KeyModifiers::CONTROL), ("Alt", KeyModifiers::ALT), ("Shift", KeyModifiers::SHIFT)];

const NAMED: [(&str, KeyCode); 15] = [
    ("Space", KeyCode::Char(' ')),
    ("Enter", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Tab", KeyCode::Tab),
    ("Backspace", KeyCode::Backspace),
    ("Delete", KeyCode::Delete),
    ("Insert", KeyCode::Insert),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("PageUp", KeyCode::PageUp),
    ("PageDown", KeyCode::PageDown),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl Key {
    /// Terminals differ in how they tell Shift, so a character's case stands for it, and with Ctrl or
    /// Alt the case does not count.
    fn new(code: KeyCode, modifiers: KeyModifiers) -> Self {
        let others = modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT);
        let (code, modifiers) = match code {
            KeyCode::BackTab => (KeyCode::Tab, modifiers | KeyModifiers::SHIFT),
            KeyCode::Char(letter) if !modifiers.is_empty() => {
                (KeyCode::Char(letter.to_ascii_uppercase()), others)
            }
            _ => (code, modifiers),
        };
        Self { code, modifiers }
    }

    /// Whether it would type something, and so is easily pressed by mistake.
    pub fn is_character(self) -> bool {
        matches!(self.code, KeyCode::Char(_)) && self.modifiers.is_empty()
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        Self::new(event.code, if cfg!(windows) { without_alt_gr(event) } else { event.modifiers })
    }
}

/// Windows tells AltGr as Ctrl+Alt, and many keyboards need that for `[`, `]`, `{` and `}`.
fn without_alt_gr(event: KeyEvent) -> KeyModifiers {
    let alt_gr = KeyModifiers::CONTROL | KeyModifiers::ALT;
    let is_sign = matches!(event.code, KeyCode::Char(it) if it.is_ascii_punctuation());
    if is_sign && event.modifiers.contains(alt_gr) { KeyModifiers::NONE } else { event.modifiers }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unknown =
            || format!("'{text}' is not a key; write them like n, N, F10, Enter or Ctrl+Shift+F5");
        let (mut rest, mut modifiers) = (text, KeyModifiers::NONE);
        while let Some((name, after)) = rest.split_once('+').filter(|(name, _)| !name.is_empty()) {
            modifiers |= find_named("modifier", name, MODIFIERS).map_err(|_| unknown())?;
            rest = after;
        }
        let function = rest.strip_prefix(['F', 'f']).and_then(|number| number.parse().ok());
        let code = match (rest.parse(), function) {
            (Ok(character), _) => KeyCode::Char(character),
            (_, Some(number @ 1..=24)) => KeyCode::F(number),
            _ => find_named("key", rest, NAMED).map_err(|_| unknown())?,
        };
        Ok(Self::new(code, modifiers))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut held = MODIFIERS.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier));
        held.try_for_each(|(name, _)| write!(f, "{name}+"))?;
        match NAMED.iter().find(|(_, code)| *code == self.code) {
            Some((name, _)) => f.write_str(name),
            None => self.code.fmt(f),
        }
    }
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub(super) struct ActionName(String);

impl TryFrom<String> for ActionName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        find_named(
            "action",
            &name,
            actions::entries().map(|entry| (entry.name, Self(entry.name.into()))),
        )
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a key in quotes, or a list of them")]
enum Written {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub(super) struct Keys(Vec<Key>);

impl TryFrom<Written> for Keys {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::One(key) => Ok(Self(vec![key.parse()?])),
            Written::Several(keys) => {
                keys.iter().map(|key| key.parse()).collect::<Result<_, _>>().map(Self)
            }
        }
    }
}

pub struct Keymap(Vec<(Key, Action)>);

impl Keymap {
    /// A key that the user has given to an action is taken from those that had it.
    pub(super) fn new(chosen: &BTreeMap<ActionName, Keys>) -> Self {
        let is_free = |key: &Key| !chosen.values().any(|keys| keys.0.contains(key));
        let bindings = actions::entries().flat_map(|entry| {
            let usual =
                entry.keys.split(' ').map(|key| key.parse().expect("the built-in keys are valid"));
            let keys = chosen
                .get(&ActionName(entry.name.into()))
                .map_or_else(|| usual.filter(is_free).collect(), |keys| keys.0.clone());
            keys.into_iter().map(|key| (key, entry.action))
        });
        Self(bindings.collect())
    }

    pub fn actions(&self, key: Key) -> Vec<Action> {
        self.0.iter().filter(|(bound, _)| *bound == key).map(|&(_, action)| action).collect()
    }

    /// ` c continue ` for each that has a key.
    pub fn hints(&self, words: &[(Action, &str)]) -> Vec<Line> {
        let hint = |&(action, word)| {
            Some(
                Line::of(Role::Key, format!(" {}", self.keys(action).next()?))
                    .and(Role::Faint, format!(" {word} ")),
            )
        };
        words.iter().filter_map(hint).collect()
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = Key> {
        self.0.iter().filter(move |(_, bound)| *bound == action).map(|&(key, _)| key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_is_shown_as_it_is_written() {
        for written in actions::entries().flat_map(|entry| entry.keys.split(' ')) {
            assert_eq!(written.parse::<Key>().unwrap().to_string(), written);
        }
        let spelled =
            ["alt+s", "shift+n", "CTRL++", "f5"].map(|key| key.parse::<Key>().unwrap().to_string());
        assert_eq!(spelled, ["Alt+S", "N", "Ctrl++", "F5"]);
    }

    #[test]
    fn alt_gr_types_a_sign_and_holds_a_letter() {
        let both = KeyModifiers::CONTROL | KeyModifiers::ALT;
        let held = [']', 'n'].map(|it| without_alt_gr(KeyEvent::new(KeyCode::Char(it), both)));
        assert_eq!(held, [KeyModifiers::NONE, both]);
    }

    #[test]
    fn what_needs_alt_or_a_function_key_also_has_a_character() {
        let keymap = Keymap::new(&BTreeMap::new());
        for entry in actions::entries()
            .filter(|entry| entry.keys.contains("Alt+") || entry.keys.contains(" F"))
        {
            assert!(keymap.keys(entry.action).any(Key::is_character), "{}", entry.name);
        }
    }
}
