//! What could come next on a line.

use hsx_debuggee::members;
use hsx_support::text::printable;
use hsxdbg::{Pid, Result, SymbolKind};
use rustyline::completion::FilenameCompleter;

use crate::args::number;
use crate::commands::{self, Completes};
use crate::session::{Session, split_command};

pub enum Completion {
    /// Each of `words` can replace the text from byte `start` on.
    Words { start: usize, words: Vec<String> },
    /// A file on this machine.
    Path,
}

impl Completion {
    /// Where the words start in `line`, and the words. None would act on a terminal.
    pub fn resolve(self, line: &str) -> (usize, Vec<String>) {
        let (start, mut words) = match self {
            Self::Words { start, words } => (start, words),
            Self::Path => {
                let (start, paths) =
                    FilenameCompleter::new().complete_path(line, line.len()).unwrap_or_default();
                (start, paths.into_iter().map(|path| path.replacement).collect())
            }
        };
        words.retain(|word| printable(word) == *word);
        (start, words)
    }

    /// Those of `words` that go on from what stands at `start`.
    pub fn among(mut words: Vec<String>, line: &str, start: usize) -> Self {
        words.retain(|word| word.starts_with(&line[start..]));
        words.sort();
        words.dedup();
        Self::Words { start, words }
    }
}

impl Session {
    pub(crate) fn completions(&self, line: &str) -> Completion {
        let expanded = self.expand_alias(line);
        let completes = match self.find(split_command(&expanded).0) {
            _ if !line.trim_start().contains(char::is_whitespace) => Completes::Commands,
            Ok(command) if command.completes == Completes::Locations && line.contains(" if ") => {
                Completes::Expressions
            }
            Ok(command) => command.completes,
            Err(_) => Completes::Nothing,
        };
        let is_in_word = |character: char| match completes {
            Completes::Expressions => character.is_alphanumeric() || "_.:".contains(character),
            _ => !character.is_whitespace() && character != '*',
        };
        let start = line.trim_end_matches(is_in_word).len();
        if completes == Completes::Paths {
            return Completion::Path;
        }
        // Without a current task, the line names one.
        let named = || line[..start].split_whitespace().find_map(|word| number(word, "a pid").ok());
        let pid = self.pid().ok().or_else(named);
        Completion::among(
            self.candidates(completes, pid, &line[start..]).unwrap_or_default(),
            line,
            start,
        )
    }

    fn candidates(
        &self,
        completes: Completes,
        pid: Option<Pid>,
        prefix: &str,
    ) -> Result<Vec<String>> {
        let client = &self.client;
        let symbols = |word: fn(String, SymbolKind) -> Option<String>| {
            let found = client.symbols(pid.map_or_else(|| self.pid(), Ok)?, prefix)?;
            Ok(found
                .into_iter()
                .filter_map(|symbol| word(symbol.name, symbol.kind))
                .collect::<Vec<_>>())
        };
        Ok(match completes {
            Completes::Nothing | Completes::Paths => Vec::new(),
            Completes::Commands => {
                let own = commands::ALL
                    .iter()
                    .flat_map(|(_, _, group)| *group)
                    .map(|command| command.name().to_owned());
                own.chain(self.aliases.keys().cloned()).collect()
            }
            // A breakpoint may be meant for any task's program.
            Completes::Locations => {
                let tasks = client.tasks()?;
                let found = tasks
                    .iter()
                    .filter(|task| task.leader.is_none())
                    .flat_map(|task| client.symbols(task.pid, prefix).unwrap_or_default());
                let word = |symbol: hsxdbg::Symbol| match symbol.kind {
                    SymbolKind::Variable => None,
                    SymbolKind::File => Some(symbol.name + ":"),
                    _ => Some(symbol.name),
                };
                found.filter_map(word).collect()
            }
            Completes::Expressions => {
                let mut words = symbols(|name, kind| (kind != SymbolKind::File).then_some(name))?;
                // Only a current task that is stopped has locals to offer.
                let Ok(frame) = self.frame() else { return Ok(words) };
                let mut found = Vec::new();
                for scope in client.scopes(frame.handle)? {
                    found.extend(members::fields(client, &scope)?);
                }
                // Fields are found by looking, as evaluating could run the program's code.
                let path = prefix.rfind(['.', ':']).map(|last| &prefix[..=last]);
                for name in path.into_iter().flat_map(|path| path.split_terminator(['.', ':'])) {
                    let parent = found.into_iter().find(|variable| variable.name == name);
                    found = parent
                        .map_or(Ok(Vec::new()), |parent| members::with_inherited(client, parent))?;
                }
                let names = found
                    .into_iter()
                    .map(|variable| variable.name)
                    .filter(|name| !name.contains(['[', ' ']));
                words.extend(
                    names.map(|name| path.map_or(name.clone(), |path| format!("{path}{name}"))),
                );
                words
            }
            Completes::Mailboxes => {
                client.mailboxes()?.into_iter().map(|mailbox| mailbox.target).collect()
            }
            Completes::Values => {
                client.values()?.into_iter().filter_map(|value| value.entry.name).collect()
            }
            Completes::PublishedCommands => {
                client.commands()?.into_iter().filter_map(|command| command.entry.name).collect()
            }
        })
    }
}
