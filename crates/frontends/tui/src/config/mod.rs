//! The user's layouts, keys and colours.

mod keys;
mod layout;
mod saving;
mod theme;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hsx_support::suggest::did_you_mean;
use hsx_support::{files, home, settings};
use serde::Deserialize;

pub use keys::{Key, Keymap};
pub use layout::{Axis, Content, Node};
pub use theme::{Palette, Role, Theme};

use keys::{ActionName, Keys};
use theme::Look;

/// Of the file's format.
const VERSION: i64 = 1;
const FILE_NAME: &str = "tui.toml";
const PROJECT_FOLDER: &str = ".hsxdbg";
/// The name of no layout in particular: it is chosen by the window and the program.
pub const AUTO: &str = "auto";

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
struct File {
    #[serde(rename = "version")]
    _version: Option<i64>,
    layout: Option<String>,
    theme: Palette,
    mouse: Option<bool>,
    trace: Option<bool>,
    keys: BTreeMap<ActionName, Keys>,
    colors: BTreeMap<Role, Look>,
    layouts: BTreeMap<String, Node>,
}

pub struct Config {
    /// Where it was read from, or would have been, and where layouts are saved.
    pub path: Option<PathBuf>,
    pub layout: String,
    pub layouts: BTreeMap<String, Node>,
    pub theme: Theme,
    pub keymap: Keymap,
    pub has_mouse: bool,
    /// Whether showing the trace switches it on.
    pub traces: bool,
}

/// The one of `known` with this name, in any case. `what` says what kind of thing it is.
pub fn find_named<T>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = (impl AsRef<str>, T)>,
) -> Result<T, String> {
    let mut known = Vec::from_iter(known);
    let exact = known.iter().position(|(own, _)| own.as_ref() == name);
    if let Some(at) =
        exact.or_else(|| known.iter().position(|(own, _)| own.as_ref().eq_ignore_ascii_case(name)))
    {
        return Ok(known.swap_remove(at).1);
    }
    let names = Vec::from_iter(known.iter().map(|(own, _)| own.as_ref()));
    let hint = match did_you_mean(name, names.iter().copied()) {
        none if none.is_empty() && names.len() <= 16 => format!("; there are {}", names.join(", ")),
        hint => hint,
    };
    Err(format!("there is no {what} '{name}'{hint}"))
}

/// An error starts with the number of its line and a colon.
fn parse(text: &str) -> Result<File, String> {
    settings::parse(text, VERSION).map(|(file, _)| file)
}

impl Config {
    /// The file that is named, or else the project's, or else the user's.
    pub fn locate(named: Option<PathBuf>) -> Option<PathBuf> {
        let project = Path::new(PROJECT_FOLDER).join(FILE_NAME);
        named.or(project.exists().then_some(project)).or_else(|| home::config_file(FILE_NAME))
    }

    pub fn built_in(path: Option<PathBuf>) -> Self {
        Self::of(File::default(), path)
    }

    /// A file that is not there is like an empty one.
    pub fn read(path: Option<PathBuf>) -> Result<Self, String> {
        let Some(found) = path.clone().filter(|path| path.exists()) else {
            return Ok(Self::built_in(path));
        };
        let text = files::read_text(&found).map_err(|error| error.to_string())?;
        let config =
            Self::of(parse(&text).map_err(|why| format!("{}:{why}", found.display()))?, path);
        let line =
            1 + text.lines().position(|line| line.trim_start().starts_with("layout")).unwrap_or(0);
        let layout = config
            .layout_named(&config.layout)
            .map_err(|why| format!("{}:{line}: {why}", found.display()))?;
        Ok(Self { layout, ..config })
    }

    fn of(file: File, path: Option<PathBuf>) -> Self {
        let mut layouts =
            parse(include_str!("layouts.toml")).expect("the built-in layouts are valid").layouts;
        layouts.extend(file.layouts);
        Self {
            path,
            layout: file.layout.unwrap_or(AUTO.into()),
            layouts,
            theme: Theme::new(file.theme, file.colors),
            keymap: Keymap::new(&file.keys),
            has_mouse: file.mouse.unwrap_or(true),
            traces: file.trace.unwrap_or(true),
        }
    }

    pub fn layout_names(&self) -> impl Iterator<Item = &str> {
        [AUTO].into_iter().chain(self.layouts.keys().map(String::as_str))
    }

    /// As it is spelled here.
    pub fn layout_named(&self, name: &str) -> Result<String, String> {
        find_named("layout", name, self.layout_names().map(|own| (own, own.to_owned())))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SAMPLE: &str = include_str!("../../../../../tests/samples/tui-1.toml");

    #[test]
    fn a_mistake_is_told_with_its_line() {
        for (text, complaint) in [
            ("\ntheme = 'drak'", "2: there is no theme 'drak'; did you mean 'dark'?"),
            ("[keys]\nnxet = 'n'", "2: there is no action 'nxet'; did you mean 'next'?"),
            ("[keys]\n\nnext = ['Hyper+N']", "3: 'Hyper+N' is not a key"),
            ("[colors]\nkeyword = 'bold on'", "2: 'on' needs a colour after it"),
            ("[layouts.a]\nrows = [{ panels = ['sauce'] }]", "2: there is no panel 'sauce'"),
            ("[layouts.a]\nsize = 1", "1: a part of a layout needs one of"),
            ("novelty = 1\nversion = 2", "2: this hsx reads only version 1"),
            (&format!("a = {}", "[".repeat(100_000)), "1: "),
        ] {
            let error = parse(text).err().unwrap();
            assert!(error.starts_with(complaint), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_file_is_read_or_refused_with_a_line(at in 0..SAMPLE.len(), lost in 0..20usize, put in "\\PC{0,4}") {
            let text = format!("{}{put}{}", &SAMPLE[..at], &SAMPLE[(at + lost).min(SAMPLE.len())..]);
            match parse(&text) {
                Ok(file) => prop_assert!(Config::of(file, None).layouts.contains_key("wide")),
                Err(why) => prop_assert!(why.split(':').next().unwrap().parse::<usize>().unwrap() <= text.lines().count() + 1),
            }
        }
    }
}
