//! What Tab offers in the shell.

use hsxdbg::Client;

use super::{Offers, Shell, registry};
use crate::completion::Completion;
use crate::entries::Named;

impl Shell {
    pub(super) fn completions(&mut self, line: &str) -> Completion {
        let start = line.trim_end_matches(|character: char| !character.is_whitespace()).len();
        let (before, partial) = line.split_at(start);
        let command = before.split_whitespace().next().map(super::find);
        let forms = command.iter().flatten().flat_map(|command| command.forms);
        let mut words: Vec<String> = forms
            .flat_map(|form| form.split([' ', '|', '[', ']']))
            .filter(|word| word.starts_with(|first: char| first.is_lowercase() || first == '-'))
            .map(str::to_owned)
            .collect();
        let offers = match command {
            None => Offers::Commands,
            Some(command) => command.map_or(Offers::Nothing, |command| command.offers),
        };
        match offers {
            _ if partial.starts_with('-') => {}
            Offers::Paths => return Completion::Path,
            Offers::PathsAfter(keywords)
                if before.split_whitespace().any(|word| keywords.contains(&word)) =>
            {
                return Completion::Path;
            }
            Offers::Commands => words.extend(super::all().map(|it| it.names[0].to_owned())),
            Offers::Values => words = self.published(registry::values, partial),
            Offers::PublishedCommands => words = self.published(registry::commands, partial),
            Offers::Nothing | Offers::PathsAfter(_) => {}
        }
        Completion::among(words, line, start)
    }

    /// Full names, or bare ones where no group starts with what has been typed.
    fn published(&mut self, list: registry::Lister, partial: &str) -> Vec<String> {
        let entries = self.client().and_then(Client::remote).and_then(list).unwrap_or_default();
        let full_names: Vec<String> = entries.iter().map(Named::full_name).collect();
        if full_names.iter().any(|name| name.starts_with(partial)) {
            return full_names;
        }
        entries.into_iter().filter_map(|entry| entry.name).collect()
    }
}
