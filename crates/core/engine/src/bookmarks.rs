//! Names for points of history.

use std::collections::BTreeMap;

use hsx_protocol::{Bookmark, ErrorCode, Result};
use hsx_support::suggest::did_you_mean;

const MAX_BOOKMARKS: usize = 1000;
const MAX_NAME_BYTES: usize = 256;

/// `M` is the target's own way to name a point.
pub struct Bookmarks<M>(pub BTreeMap<String, M>);

impl<M> Default for Bookmarks<M> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<M: Copy> Bookmarks<M> {
    pub fn set(&mut self, name: String, mark: M) -> Result<()> {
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

    pub fn get(&self, name: &str) -> Result<M> {
        self.0.get(name).copied().ok_or_else(|| {
            let hint = did_you_mean(name, self.0.keys().map(String::as_str));
            ErrorCode::NotFound.because(format!("there is no bookmark '{name}'{hint}"))
        })
    }

    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.get(name).map(|_| _ = self.0.remove(name))
    }

    /// Those that have a position, as history still reaches them, from the earliest.
    pub fn listed(&self, position: impl Fn(M) -> Option<u64>) -> Vec<Bookmark> {
        let kept = self.0.iter().filter_map(|(name, &mark)| {
            Some(Bookmark { name: name.clone(), position: position(mark)? })
        });
        let mut kept = Vec::from_iter(kept);
        kept.sort_by_key(|bookmark| bookmark.position);
        kept
    }

    /// Gives the end of a sentence about those that it has removed.
    pub fn forget(&mut self, is_lost: impl Fn(M) -> bool) -> String {
        let lost =
            Vec::from_iter(self.0.extract_if(.., |_, mark| is_lost(*mark)).map(|(name, _)| name));
        match &lost[..] {
            [] => String::new(),
            [only] => format!(", with the bookmark '{only}'"),
            several => format!(", with {} bookmarks", several.len()),
        }
    }
}
