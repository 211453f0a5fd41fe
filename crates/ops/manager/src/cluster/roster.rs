//! The nodes that this user has seen. A broker knows only who is there, and a node that is not is the news.

use std::collections::BTreeMap;
use std::path::Path;

use hsx_cli::Report;
use hsx_support::{files, home};
use hsxdbg::{ErrorCode, Result, unix_time};
use serde::{Deserialize, Serialize};

/// Of the file's format.
const VERSION: u32 = 1;
const FILE_NAME: &str = "nodes.json";

/// When each last answered, in Unix seconds.
type Seen = BTreeMap<String, f64>;

#[derive(Serialize, Deserialize)]
struct Roster {
    version: u32,
    #[serde(default)]
    brokers: BTreeMap<String, Seen>,
}

fn failed(why: impl std::fmt::Display) -> hsxdbg::Error {
    ErrorCode::StoreFailed.because(why)
}

fn read_file(path: &Path) -> Result<Roster> {
    if !path.exists() {
        return Ok(Roster { version: VERSION, brokers: BTreeMap::new() });
    }
    let damaged = |why: String| {
        failed(format!(
            "{}: {why}; without the file, only unreachable nodes are forgotten",
            path.display()
        ))
    };
    let text = files::read_text(path).map_err(failed)?;
    let roster: Roster = serde_json::from_str(&text).map_err(|why| damaged(why.to_string()))?;
    if roster.version == VERSION {
        Ok(roster)
    } else {
        Err(damaged(format!("this hsx reads only version {VERSION}")))
    }
}

pub fn read(url: &str) -> Result<Seen> {
    let roster = home::state_file(FILE_NAME).map(|path| read_file(&path)).transpose()?;
    Ok(roster.and_then(|mut roster| roster.brokers.remove(url)).unwrap_or_default())
}

fn change(url: &str, edit: impl FnOnce(&mut Seen) -> Result<()>) -> Result<()> {
    let path = home::state_file(FILE_NAME).ok_or_else(|| failed("there is no home folder"))?;
    let _turn = files::take_turn(&path).map_err(failed)?;
    let mut roster = read_file(&path)?;
    edit(roster.brokers.entry(url.into()).or_default())?;
    roster.brokers.retain(|_, seen| !seen.is_empty());
    files::write_private(&path, &serde_json::to_vec_pretty(&roster).map_err(failed)?)
        .map_err(failed)
}

/// A home that cannot be written is no reason not to list the nodes.
pub fn note<'a>(url: &str, names: impl Iterator<Item = &'a String>) {
    let _ = change(url, |seen| {
        seen.extend(names.map(|name| (name.clone(), unix_time())));
        Ok(())
    });
}

pub fn forget(url: &str, names: &[String]) -> Result<Report> {
    change(url, |seen| {
        let unknown =
            |name| ErrorCode::NotFound.because(format!("no node '{name}' has been seen at {url}"));
        names.iter().try_for_each(|name| seen.remove(name).map(drop).ok_or_else(|| unknown(name)))
    })?;
    Ok(Report::default().with("forgotten", names).line(format!("Forgot {}.", names.join(", "))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_version_1_is_read() {
        let sample =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../tests/samples/roster-1.json");
        assert_eq!(
            read_file(&sample).unwrap().brokers["nats://127.0.0.1:4222"]["bench-1"],
            1_798_540_000.5
        );
    }
}
