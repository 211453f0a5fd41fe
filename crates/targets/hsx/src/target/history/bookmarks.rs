//! Names for points of history.

use std::collections::BTreeMap;

use hsx_protocol::{Bookmark, ErrorCode, Result};
use hsx_runtime::Moment;
use hsx_support::suggest::did_you_mean;

use crate::recording::Mark;

const MAX_BOOKMARKS: usize = 1000;
const MAX_NAME_BYTES: usize = 256;

#[derive(Default)]
pub struct Bookmarks(pub BTreeMap<String, Mark>);

impl Bookmarks {
    pub fn set(&mut self, name: String, mark: Mark) -> Result<()> {
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            return Err(ErrorCode::InvalidArgument
                .because(format!("a bookmark's name has 1 to {MAX_NAME_BYTES} bytes")));
        }
        if self.0.len() >= MAX_BOOKMARKS && !self.0.contains_key(&name) {
            return Err(
                ErrorCode::Refused.because(format!("the limit is {MAX_BOOKMARKS} bookmarks"))
            );
        }
        self.0.insert(name, mark);
        Ok(())
    }

    pub fn get(&self, name: &str) -> Result<Mark> {
        self.0.get(name).copied().ok_or_else(|| {
            let hint = did_you_mean(name, self.0.keys().map(String::as_str));
            ErrorCode::NotFound.because(format!("there is no bookmark '{name}'{hint}"))
        })
    }

    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.get(name).map(|_| _ = self.0.remove(name))
    }

    /// Those that history still reaches.
    pub fn listed(&self, start: Moment) -> Vec<Bookmark> {
        let mut kept = Vec::from_iter(self.0.iter().filter(|(_, mark)| mark.moment >= start));
        kept.sort_by_key(|(_, mark)| mark.moment);
        kept.into_iter()
            .map(|(name, mark)| Bookmark { name: name.clone(), position: mark.moment.position })
            .collect()
    }

    /// Gives the end of a sentence about those that it has removed.
    pub fn forget_after(&mut self, moment: Moment) -> String {
        let lost = Vec::from_iter(
            self.0.extract_if(.., |_, mark| mark.moment > moment).map(|(name, _)| name),
        );
        match &lost[..] {
            [] => String::new(),
            [only] => format!(", with the bookmark '{only}'"),
            several => format!(", with {} bookmarks", several.len()),
        }
    }
}
