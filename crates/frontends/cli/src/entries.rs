//! Finding a published value or command by what a user calls it.

use hsx_support::suggest::did_you_mean;
use hsx_support::text::integer;
use hsxdbg::{Entry, ErrorCode, Oid, Pid, Result};

use crate::args::invalid;

pub struct Named {
    pub oid: Oid,
    pub owner: Pid,
    pub group_name: Option<String>,
    pub name: Option<String>,
}

impl From<Entry> for Named {
    fn from(Entry { oid, owner, group_name, name, .. }: Entry) -> Self {
        Self { oid, owner, group_name, name }
    }
}

impl Named {
    pub fn full_name(&self) -> String {
        crate::views::sharing::entry_name(self.oid, &self.group_name, &self.name)
    }
}

pub fn group_and_id(oid: Oid) -> String {
    format!("{}:{}", oid >> 8, oid & 0xFF)
}

/// Reads an oid, `group:id`, `group:name` or `name`.
pub fn find(word: &str, entries: &[Named], kind: &str) -> Result<Oid> {
    let is = |text: &str, number: Oid, name: &Option<String>| {
        integer(text) == Some(number.into()) || name.as_deref() == Some(text)
    };
    let mut found = entries.iter().filter(|entry| match word.split_once(':') {
        Some((group, id)) => {
            is(group, entry.oid >> 8, &entry.group_name) && is(id, entry.oid & 0xFF, &entry.name)
        }
        None => is(word, entry.oid, &entry.name),
    });
    match (found.next(), found.next()) {
        (Some(entry), None) => Ok(entry.oid),
        (Some(first), Some(second)) => Err(invalid(format!(
            "'{word}' could be {} or {}",
            group_and_id(first.oid),
            group_and_id(second.oid)
        ))),
        (None, _) => {
            let names: Vec<String> = entries
                .iter()
                .filter_map(|entry| {
                    if word.contains(':') { Some(entry.full_name()) } else { entry.name.clone() }
                })
                .collect();
            Err(ErrorCode::NotFound.because(format!(
                "there is no {kind} '{word}'{}",
                did_you_mean(word, names.iter().map(String::as_str))
            )))
        }
    }
}
