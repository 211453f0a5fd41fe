//! One file for each source, set aside by size.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::config::Logging;
use crate::messages::Line;

pub const MANAGER: &str = "manager";
pub const SOURCES: [&str; 4] = [MANAGER, "vm", "exec", "shell"];

pub fn now() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

/// A line's time and the rest, if it starts with one as [`now`] writes it.
pub fn split_time(line: &str) -> Option<(&str, &str)> {
    let (time, rest) = line.split_once(' ')?;
    (time.len() == 24 && humantime::parse_rfc3339(time).is_ok()).then_some((time, rest))
}

fn current(folder: &Path, source: &str) -> PathBuf {
    folder.join(format!("{source}.log"))
}

/// Oldest first. Their names are like `vm.20260131T120000.000000Z.log`, and no other file is ever removed.
fn set_aside(folder: &Path, source: &str) -> Vec<PathBuf> {
    let is_own = |entry: &fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        let time = name.strip_prefix(source).and_then(|rest| rest.strip_suffix("Z.log"));
        time.is_some_and(|time| {
            time.replace(|c: char| c.is_ascii_digit(), "0") == ".00000000T000000.000000"
        })
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(entries.filter(is_own).map(|entry| entry.path()));
    paths.sort();
    paths
}

/// It opens the file for each line, so that one which is moved or deleted is simply begun anew.
pub fn append(logging: &Logging, line: &Line) -> io::Result<()> {
    let (folder, text) = (&logging.folder, format!("{} {}\n", line.time, line.text));
    let path = current(folder, &line.source);
    match fs::metadata(&path).map(|found| found.len()) {
        Ok(length) if length > 0 && length + text.len() as u64 > logging.max_size.0 => {
            let time = humantime::format_rfc3339_micros(SystemTime::now())
                .to_string()
                .replace(['-', ':'], "");
            fs::rename(&path, folder.join(format!("{}.{time}.log", line.source)))?;
            for old in set_aside(folder, &line.source).iter().rev().skip(logging.keep.into()) {
                // One that stays is no reason to lose this line.
                let _ = fs::remove_file(old);
            }
        }
        Ok(_) => {}
        Err(_) => fs::create_dir_all(folder)?,
    }
    File::options().create(true).append(true).open(path)?.write_all(text.as_bytes())
}

/// Newest first. It reads only as much of the file's end as that takes.
fn last_lines(path: &Path, count: usize) -> io::Result<Vec<String>> {
    let mut file = File::open(path)?;
    let (length, mut wanted) = (file.metadata()?.len(), 16u64 << 10);
    loop {
        let (start, mut bytes) = (length.saturating_sub(wanted), Vec::new());
        file.seek(SeekFrom::Start(start))?;
        (&file).take(wanted).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        if start == 0 || text.lines().count() > count {
            return Ok(text.lines().rev().take(count).map(str::to_owned).collect());
        }
        wanted *= 4;
    }
}

/// The newest lines of some sources together, or of all, oldest first.
pub fn tail(folder: &Path, sources: &[String], count: usize) -> Vec<Line> {
    let mut all = Vec::new();
    for source in SOURCES
        .into_iter()
        .filter(|it| sources.is_empty() || sources.iter().any(|named| named == it))
    {
        let mut texts = Vec::new();
        for path in [current(folder, source)].iter().chain(set_aside(folder, source).iter().rev()) {
            if texts.len() < count {
                texts.extend(last_lines(path, count - texts.len()).unwrap_or_default());
            }
        }
        all.extend(texts.iter().rev().map(|text| {
            let (time, text) = split_time(text).unwrap_or(("", text));
            Line { time: time.into(), source: source.into(), text: text.into(), is_alert: false }
        }));
    }
    all.sort_by(|one, other| one.time.cmp(&other.time));
    all.split_off(all.len().saturating_sub(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_stay_small_and_few_and_the_tail_spans_them() {
        let folder = tempfile::tempdir().unwrap();
        let mut logging =
            Logging { folder: folder.path().join("new"), keep: 2, ..Default::default() };
        logging.max_size.0 = 1000;
        let line = |number| Line {
            time: now(),
            source: "vm".into(),
            text: format!("line {number}"),
            is_alert: false,
        };
        append(&logging, &line(0)).unwrap();
        fs::write(logging.folder.join("vm.notes.log"), "mine").unwrap();
        (1..500).for_each(|number| append(&logging, &line(number)).unwrap());

        let sizes =
            fs::read_dir(&logging.folder).unwrap().map(|it| it.unwrap().metadata().unwrap().len());
        assert_eq!(sizes.filter(|&size| size <= 1000).count(), 4);
        let texts =
            Vec::from_iter(tail(&logging.folder, &[], 50).into_iter().map(|line| line.text));
        assert_eq!(texts, Vec::from_iter((450..500).map(|number| line(number).text)));
    }
}
