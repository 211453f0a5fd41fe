//! The commands that are about the screen, and so never reach the session.

use super::App;
use crate::config::{Config, Palette, Role, Theme, find_named};
use crate::effect::Effect;
use crate::panels::Kind;

/// Each with its arguments and its help.
pub const OWN_COMMANDS: [(&str, &str, &str); 4] = [
    (
        "layout",
        "[NAME|save NAME|reload]",
        "List, choose or save layouts, or read the configuration again",
    ),
    ("panel", "NAME", "Show a panel"),
    ("close", "[NAME]", "Take a panel out of the layout"),
    ("theme", "NAME", "Choose terminal, dark, light or none"),
];

fn split(line: &str) -> (&str, &str) {
    let line = line.trim();
    line.split_once(char::is_whitespace)
        .map_or((line, ""), |(first, rest)| (first, rest.trim_start()))
}

impl App {
    /// Tells whether the line was one of them.
    pub(super) fn run_own(&mut self, line: &str) -> bool {
        let outcome = match split(line) {
            ("layout", rest) => self.layout(rest),
            ("panel", name) => Kind::try_from(name.to_owned()).map(|kind| self.focus_on(kind)),
            ("close", name) => self.close(name),
            ("theme", _) if Theme::is_colour_forbidden() => {
                Err("NO_COLOR is set, so there are no colours".into())
            }
            ("theme", name) => find_named("theme", name, Palette::ALL)
                .map(|it| self.config.theme.set_palette(it))
                .map(|()| Effect::Nothing),
            ("q" | "quit" | "exit", "") => {
                self.exit_status = Some(0);
                Ok(Effect::Nothing)
            }
            _ => return false,
        };
        match outcome {
            Ok(effect) => self.apply(effect),
            Err(why) => self.tell(Role::Error, &why),
        }
        true
    }

    fn close(&mut self, name: &str) -> Result<Effect, String> {
        let kind = self
            .workspace
            .focus()
            .filter(|_| name.is_empty())
            .map_or_else(|| Kind::try_from(name.to_owned()), Ok)?;
        self.workspace
            .close(kind)
            .then_some(Effect::Nothing)
            .ok_or("the last panel has to stay".into())
    }

    fn layout(&mut self, arguments: &str) -> Result<Effect, String> {
        let (chosen, said) = match split(arguments) {
            ("", _) => {
                let names = Vec::from_iter(self.config.layout_names()).join(", ");
                return Ok(Effect::Say(format!(
                    "The layout is {}. There are {names}.",
                    self.workspace.chosen
                )));
            }
            ("save", "") => return Err("usage: layout save NAME".into()),
            ("save", name) => {
                let layout = self.workspace.to_layout().ok_or("there is no layout to save")?;
                let path = self.config.save_layout(name, layout)?;
                (name.to_owned(), format!("Saved the layout {name} in {}.", path.display()))
            }
            ("reload", "") => {
                self.config = Config::read(self.config.path.clone())?;
                let chosen = if self.is_monitor { "monitor" } else { &self.config.layout };
                (chosen.to_owned(), "The configuration has been read again.".into())
            }
            _ => (self.config.layout_named(arguments)?, String::new()),
        };
        self.workspace.reset(&self.config, chosen);
        Ok(Effect::Say(said))
    }

    /// Where the word starts and what it could be, unless the session knows better.
    pub(super) fn complete_own(&self, line: &str) -> Option<(usize, Vec<String>)> {
        let start = line.rfind(' ').map_or(0, |blank| blank + 1);
        let mut words: Vec<String> = match line[..start].trim() {
            "layout" => {
                self.config.layout_names().chain(["save", "reload"]).map(String::from).collect()
            }
            "panel" | "close" => Kind::ALL
                .iter()
                .filter(|kind| kind.lack(&self.world).is_none())
                .map(|kind| kind.name())
                .collect(),
            "theme" => Palette::ALL.iter().map(|(name, _)| name.to_string()).collect(),
            _ => return None,
        };
        words.retain(|word| word.starts_with(&line[start..]));
        Some((start, words))
    }
}
