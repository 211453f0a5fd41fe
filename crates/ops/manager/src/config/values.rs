//! The kinds of value that TOML lacks.

use std::time::Duration;

use hsx_support::suggest::did_you_mean;
use serde::{Deserialize, Serialize};

/// What stands in the file, before it is known to be right.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or a string with a unit")]
enum Measure {
    Number(f64),
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Measure", into = "String")]
pub struct Span(pub Duration);

impl TryFrom<Measure> for Span {
    type Error = String;

    fn try_from(measure: Measure) -> Result<Self, String> {
        let read = match measure {
            Measure::Number(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Measure::Text(text) => humantime::parse_duration(&text.to_lowercase()).ok(),
        };
        let allowed = Duration::from_millis(1)..=Duration::from_secs(86_400);
        let why =
            "expected a time from 1 ms to a day, such as \"500ms\", \"2s\" or a number of seconds";
        read.filter(|span| allowed.contains(span)).map(Self).ok_or(why.into())
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        humantime::format_duration(span.0).to_string()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Measure", into = "String")]
pub struct Size(pub u64);

const UNITS: [(&str, u64); 7] = [
    ("GB", 1_000_000_000),
    ("GiB", 1 << 30),
    ("MB", 1_000_000),
    ("MiB", 1 << 20),
    ("kB", 1000),
    ("KiB", 1 << 10),
    ("B", 1),
];

impl TryFrom<Measure> for Size {
    type Error = String;

    fn try_from(measure: Measure) -> Result<Self, String> {
        let with_unit = |text: &str| {
            let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
            let (_, bytes) =
                UNITS.iter().find(|(known, _)| known.eq_ignore_ascii_case(unit.trim()))?;
            Some(number.trim().parse::<f64>().ok()? * *bytes as f64)
        };
        let bytes = match measure {
            Measure::Number(bytes) => Some(bytes),
            Measure::Text(text) => with_unit(&text),
        };
        let why = "expected a size from 1 kB to 1000 GB, such as \"10 MB\" or a number of bytes";
        bytes
            .filter(|bytes| (1e3..=1e12).contains(bytes))
            .map(|it| Self(it as u64))
            .ok_or(why.into())
    }
}

impl From<Size> for String {
    fn from(Size(bytes): Size) -> Self {
        let (unit, each) =
            UNITS.into_iter().find(|(_, each)| bytes % each == 0).unwrap_or(("B", 1));
        format!("{} {unit}", bytes / each)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Port(pub u16);

impl TryFrom<i64> for Port {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        let port = u16::try_from(number).ok().filter(|&port| port != 0);
        port.map(Self).ok_or(format!("{number} is not a port, from 1 to 65535"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a line for sh, or a list of a program and its arguments")]
pub enum CommandLine {
    Shell(String),
    Words(Vec<String>),
}

/// Declares an enum that is written as one of some words, in any letter case.
macro_rules! choice {
    ($name:ident, $what:literal: $($variant:ident = $word:literal),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "&str")]
        pub enum $name { $($variant),* }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(word: String) -> Result<Self, String> {
                match &*word.to_lowercase().replace('_', "-") {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(not_among($what, &word, &[$($word),*])),
                }
            }
        }

        impl From<$name> for &str {
            fn from(choice: $name) -> Self {
                match choice { $($name::$variant => $word),* }
            }
        }
    };
}

fn not_among(what: &str, word: &str, known: &[&str]) -> String {
    let hint = Some(did_you_mean(word, known.iter().copied())).filter(|hint| !hint.is_empty());
    format!(
        "there is no {what} '{word}'{}",
        hint.unwrap_or(format!("; there are {}", known.join(", ")))
    )
}

choice!(Level, "level": Debug = "debug", Info = "info", Warning = "warning", Error = "error");
choice!(Policy, "policy": OnFailure = "on-failure", Always = "always", Never = "never");
