//! Whom the relay lets in. It keeps only a digest of each token.

use std::path::{Path, PathBuf};

use hsx_protocol::{Error, ErrorCode, Result};
use hsx_support::files;
use hsx_support::suggest::did_you_mean;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Of the file's format.
const VERSION: u32 = 1;
const MAX_TOKENS: usize = 1000;
const MAX_NAME_CHARACTERS: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub name: String,
    pub read_only: bool,
    pub(super) sha256: String,
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    #[serde(default)]
    tokens: Vec<Grant>,
}

pub struct Tokens(PathBuf);

fn digest(token: &str) -> String {
    hex::encode(Sha256::digest(token.trim()))
}

fn failed(why: impl std::fmt::Display) -> Error {
    ErrorCode::StoreFailed.because(why)
}

impl Grant {
    /// How long this takes tells something of the digest, which is of no help towards the token.
    pub(super) fn is_for(&self, token: &str) -> bool {
        self.sha256 == digest(token)
    }
}

impl Tokens {
    pub fn of(folder: &Path) -> Self {
        Self(folder.join("tokens.json"))
    }

    /// Whether none has ever been issued.
    pub fn is_new(&self) -> bool {
        !self.0.exists()
    }

    pub fn list(&self) -> Result<Vec<Grant>> {
        if self.is_new() {
            return Ok(Vec::new());
        }
        let (text, path) = (files::read_text(&self.0).map_err(failed)?, self.0.display());
        match serde_json::from_str(&text).map_err(|why| failed(format!("{path}: {why}")))? {
            File { version: VERSION, tokens } => Ok(tokens),
            _ => Err(failed(format!("{path}: this hsx reads only version {VERSION}"))),
        }
    }

    fn change(&self, edit: impl FnOnce(&mut Vec<Grant>) -> Result<()>) -> Result<()> {
        let _turn = files::take_turn(&self.0).map_err(failed)?;
        let mut tokens = self.list()?;
        edit(&mut tokens)?;
        let text = serde_json::to_string_pretty(&File { version: VERSION, tokens });
        files::write_private(&self.0, (text.map_err(failed)? + "\n").as_bytes()).map_err(failed)
    }

    /// The token counts only if `hand_over` has succeeded, as it can never be had again.
    pub fn issue(
        &self,
        name: &str,
        read_only: bool,
        hand_over: impl FnOnce(&str) -> Result<()>,
    ) -> Result<()> {
        let refuse = |why: String| Err(ErrorCode::InvalidArgument.because(why));
        self.change(|grants| {
            if !(1..=MAX_NAME_CHARACTERS).contains(&name.chars().count())
                || name.contains(char::is_control)
            {
                return refuse(format!(
                    "a token's name is one line of 1 to {MAX_NAME_CHARACTERS} characters"
                ));
            } else if grants.iter().any(|grant| grant.name == name) {
                return refuse(format!(
                    "there is a token for '{name}' already; 'hsx relay revoke' removes it"
                ));
            } else if grants.len() >= MAX_TOKENS {
                return refuse(format!("the limit is {MAX_TOKENS} tokens"));
            }
            let token = format!("hsx_{}", hsx_support::token::random());
            grants.push(Grant { name: name.into(), read_only, sha256: digest(&token) });
            hand_over(&token)
        })
    }

    pub fn revoke(&self, name: &str) -> Result<()> {
        self.change(|grants| {
            let hint = did_you_mean(name, grants.iter().map(|grant| &*grant.name));
            match grants.extract_if(.., |grant| grant.name == name).count() {
                0 => {
                    Err(ErrorCode::NotFound
                        .because(format!("there is no token for '{name}'{hint}")))
                }
                _ => Ok(()),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_version_1_still_lets_its_tokens_in() {
        let sample = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../../../tests/samples/relay-tokens-1.json");
        let grants = Tokens(sample).list().unwrap();
        let holder =
            |token| grants.iter().find(|it| it.is_for(token)).map(|it| (&*it.name, it.read_only));
        assert_eq!(holder("sample-full"), Some(("owner", false)));
        assert_eq!(holder("sample-read-only"), Some(("dashboard", true)));
        assert_eq!(holder(""), None);
    }

    #[test]
    fn a_token_that_cannot_be_handed_over_is_not_issued() {
        let folder = tempfile::tempdir().unwrap();
        let tokens = Tokens::of(folder.path());
        assert!(tokens.issue("desk", false, |_| Err(failed("the disk is full"))).is_err());
        assert_eq!(tokens.list().unwrap(), []);
    }
}
