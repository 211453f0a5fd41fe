//! What a location asks for.

use std::path::{Path, PathBuf};

use hsx_protocol::{ErrorCode, Location, Result};
use hsx_support::files;

use super::{Source, Spot};

/// A location, with its file sought once.
pub struct Wanted {
    pub location: Location,
    pub(super) found: Option<PathBuf>,
}

/// Windows ignores letter case, which [`Path::ends_with`] does not.
fn has_ending(path: &Path, ending: &str) -> bool {
    if cfg!(windows) {
        Path::new(&path.to_string_lossy().to_lowercase()).ends_with(ending.to_lowercase())
    } else {
        path.ends_with(ending)
    }
}

impl Wanted {
    /// `folder` is where else than in the working folder its file may be.
    pub fn new(location: &Location, folder: &Path) -> Result<Self> {
        let found = match location {
            Location::Line { file, .. } => [Path::new(""), folder]
                .into_iter()
                .find_map(|folder| dunce::canonicalize(files::locate(folder, file)?).ok()),
            Location::Symbol(_) => None,
            _ => {
                return Err(ErrorCode::Unsupported
                    .because("Lua code has no addresses; name a line or a function"));
            }
        };
        Ok(Self { location: location.clone(), found })
    }

    pub fn file(file: &str, folder: &Path) -> Result<Self> {
        Self::new(&Location::Line { file: file.into(), line: 1 }, folder)
    }

    pub fn path(&self) -> Option<&Path> {
        self.found.as_deref()
    }

    pub fn is_in(&self, source: &Source) -> bool {
        let Location::Line { file, .. } = &self.location else { return true };
        let ending = file.replace('\\', "/");
        let ending = ending.trim_start_matches("./");
        self.found.is_some() && self.found == source.path
            || source.file == *file
            || !ending.is_empty()
                && has_ending(source.path.as_deref().unwrap_or(Path::new(&source.file)), ending)
    }

    pub fn spots_in(&self, source: &Source) -> Vec<Spot> {
        match &self.location {
            Location::Line { line, .. } if self.is_in(source) => source.spots_at_line(*line),
            Location::Symbol(name) => source.spots_in_function(name),
            _ => Vec::new(),
        }
    }
}

/// Refuses what no code that is loaded later is likely to call a function.
pub(super) fn check_name(name: &str) -> Result<()> {
    // A module's name and a quoted key may have a hyphen.
    let is_in_name = |it: char| it.is_alphanumeric() || "_.:-".contains(it);
    let advice = match name.split_once(|it| !is_in_name(it)) {
        _ if name.to_lowercase().ends_with(".lua") => {
            format!("a file needs a line, as in {name}:LINE")
        }
        None => return Ok(()),
        Some((start, _)) if !start.is_empty() && name[start.len()..].starts_with('(') => {
            format!("a name stands alone, as '{start}'")
        }
        Some(_) => "a condition comes after 'if', and a line is FILE:LINE".into(),
    };
    Err(ErrorCode::InvalidArgument.because(format!("'{name}' is not a function's name; {advice}")))
}
