//! TOML files that people write, with each mistake told by its line.

use std::ops::Range;

use serde::de::DeserializeOwned;
use toml_edit::Document;

const MAX_FILE_BYTES: usize = 1 << 20;

/// Where things stand in a file, for the mistakes that only show once it has been read.
pub struct Places(Document<String>);

fn at(text: &str, span: Option<Range<usize>>, message: &str) -> String {
    let before = &text.as_bytes()[..span.map_or(0, |span| span.start.min(text.len()))];
    format!("{}: {}", 1 + before.iter().filter(|&&byte| byte == b'\n').count(), message.trim())
}

/// Serde names Rust's types.
fn in_plain_words(message: &str) -> String {
    let Some((found, expected)) = message.trim().rsplit_once("expected ") else {
        return message.into();
    };
    let expected = match expected {
        "i64" => "a whole number",
        "u16" => "a whole number from 0 to 65535",
        "u32" => "a whole number of 0 or more",
        "a nonzero u32" => "a whole number of 1 or more",
        "a sequence" => "a list",
        "a boolean" => "true or false",
        other => other,
    };
    format!("{found}expected {expected}")
}

/// An error starts with the number of its line and a colon.
pub fn parse<T: DeserializeOwned>(text: &str, version: i64) -> Result<(T, Places), String> {
    if text.len() > MAX_FILE_BYTES {
        return Err(at(text, None, "the file is longer than 1 MiB"));
    }
    let document = Document::parse(text.to_owned())
        .map_err(|error| at(text, error.span(), error.message()))?;
    // Whatever else is wrong with a later version's file follows from that.
    if let Some(given) = document.get("version").filter(|it| it.as_integer() != Some(version)) {
        let why = match given.as_integer() {
            Some(_) => format!("this hsx reads only version {version} of the configuration"),
            None => format!("the version is a number, such as {version}"),
        };
        return Err(at(text, given.span(), &why));
    }
    let read = toml_edit::de::from_document(document.clone());
    Ok((
        read.map_err(|error| at(text, error.span(), &in_plain_words(error.message())))?,
        Places(document),
    ))
}

impl Places {
    /// As [`parse`] would say it, at as much of a dotted path as the file has. A number picks from a list.
    pub fn blame(&self, path: &str, message: &str) -> String {
        let (mut item, mut span) = (self.0.as_item(), None);
        for key in path.split('.') {
            let inner =
                key.parse::<usize>().map_or_else(|_| item.get(key), |index| item.get(index));
            let Some(inner) = inner else { break };
            (item, span) = (inner, inner.span().or(span));
        }
        at(self.0.raw(), span, message)
    }
}
