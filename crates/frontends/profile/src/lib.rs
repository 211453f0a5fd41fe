//! A profile as people and other tools read it. Internal to hsx: the files are stable, this API is not.
//!
//! It knows no target: HSX's counts and Lua's samples take the same way.

mod chrome;
mod flame;
mod lcov;
mod summary;
mod tree;

use std::path::Path;

use hsx_support::files;
use hsxdbg::{CostUnit, ErrorCode, Profile, Result};

pub use summary::{FunctionCost, LineCost, Summary};
use tree::Tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Export {
    FlameGraph,
    FoldedStacks,
    ChromeTrace,
    Lcov,
}

impl Export {
    /// By the file's extension.
    pub fn of(path: &Path) -> Result<Self> {
        let known = [
            ("svg", Self::FlameGraph),
            ("folded", Self::FoldedStacks),
            ("json", Self::ChromeTrace),
            ("lcov", Self::Lcov),
            ("info", Self::Lcov),
        ];
        let unknown = || {
            ErrorCode::InvalidArgument.because(format!(
                "{}: the extension chooses the format: .svg is a flame graph, .folded folded stacks, .json a Chrome trace, and .lcov or .info line coverage",
                path.display()
            ))
        };
        known
            .into_iter()
            .find(|(extension, _)| files::has_extension(path, extension))
            .map(|(_, export)| export)
            .ok_or_else(unknown)
    }

    pub fn needs_spans(self) -> bool {
        self == Self::ChromeTrace
    }

    /// Writes all of the file or nothing, and gives a sentence that says so.
    pub fn write(self, profile: &Profile, path: &Path) -> Result<String> {
        let tree = Tree::of(profile).ok_or_else(|| {
            ErrorCode::Malformed.because("the profile refers to parts that it lacks")
        })?;
        let (what, text) = match self {
            Self::FlameGraph => ("a flame graph", flame::svg(&tree)),
            Self::FoldedStacks => ("folded stacks", tree.folded()),
            Self::ChromeTrace => ("a trace for Perfetto", chrome::trace(&tree)),
            Self::Lcov if !profile.has_coverage => {
                return Err(ErrorCode::InvalidArgument.because(
                    "samples cannot tell which lines ran; start the profile with coverage",
                ));
            }
            Self::Lcov if profile.files.is_empty() => {
                return Err(ErrorCode::NotFound
                    .because("there are no lines to cover: the program has no line information"));
            }
            Self::Lcov => ("line coverage", lcov::report(profile)),
        };
        files::write_together(&[(path, text.as_bytes())])
            .map_err(|why| ErrorCode::Refused.because(why))?;
        let mut said = format!("Wrote {what} to {}.", path.display());
        if self.needs_spans() && profile.shortest_span_us > 1 {
            said += &format!(
                " Calls and waits shorter than {} µs are left out.",
                grouped(profile.shortest_span_us)
            );
        }
        if self.needs_spans() && profile.omitted_messages > 0 {
            said +=
                &format!(" The last {} messages are left out.", grouped(profile.omitted_messages));
        }
        Ok(caveat(profile).map_or(said.clone(), |caveat| format!("{said} {caveat}")))
    }
}

/// Why a profile has less than its reader may expect.
pub fn caveat(profile: &Profile) -> Option<String> {
    let is_unsampled =
        profile.unit == CostUnit::Samples && profile.stacks.is_empty() && !profile.has_coverage;
    match profile.partial {
        Some(progress) => Some(format!(
            "It was interrupted, and covers only the first {} of the run.",
            share(progress.done, progress.total)
        )),
        None => is_unsampled.then(|| {
            "It has no samples, as the program has run for less than a millisecond.".to_owned()
        }),
    }
}

pub fn unit_name(unit: CostUnit) -> &'static str {
    if unit == CostUnit::Samples { "samples" } else { "instructions" }
}

/// `1,234,567`
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `12.3%`
pub fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// For formats in which a line is a record.
fn on_one_line(text: &str) -> String {
    hsx_support::text::printable(text).replace(['\n', '\r', '\t'], " ")
}
