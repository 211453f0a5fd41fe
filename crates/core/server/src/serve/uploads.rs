//! Programs and their sources, from clients on other machines.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use hsx_protocol::v1::{self, Serve, Upload, Uploaded};
use hsx_protocol::{ErrorCode, Result};

use crate::service::Call;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// Of the whole folder, where each file and folder counts as at least a block.
const MAX_BYTES: u64 = 1 << 30;
const BLOCK_BYTES: u64 = 64 << 10;
const MAX_DEPTH: usize = 64;

pub struct Uploads {
    folder: PathBuf,
    /// No less than the folder holds. It is counted at first, and again before anything is refused.
    reckoned_bytes: u64,
}

fn bytes_under(path: &Path) -> u64 {
    let of_entry = |entry: fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => BLOCK_BYTES + bytes_under(&entry.path()),
        found => found.map_or(0, |found| found.len()).max(BLOCK_BYTES),
    };
    fs::read_dir(path).into_iter().flatten().flatten().map(of_entry).sum()
}

impl Uploads {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, reckoned_bytes: MAX_BYTES }
    }

    fn store(
        &mut self,
        Upload { name, data, offset, more }: &Upload,
        sender: u64,
    ) -> io::Result<PathBuf> {
        let refuse = |why: &str| Err(io::Error::other(why));
        let (offset, length) = (offset.unwrap_or(0), data.0.len() as u64);
        let depth = Path::new(name).components().count();
        let is_inside = Path::new(name).components().all(|it| matches!(it, Component::Normal(_)));
        if !is_inside || !(1..=MAX_DEPTH).contains(&depth) {
            return refuse("a name is a relative path of up to 64 parts, without '..'");
        }
        if offset.saturating_add(length) > MAX_FILE_BYTES {
            return refuse("a file is limited to 64 MiB");
        }
        let growth = length + depth as u64 * BLOCK_BYTES;
        if self.reckoned_bytes + growth > MAX_BYTES {
            self.reckoned_bytes = bytes_under(&self.folder);
        }
        if self.reckoned_bytes + growth > MAX_BYTES {
            return refuse(&format!("{} holds 1 GiB; remove some of it", self.folder.display()));
        }
        self.reckoned_bytes += growth;

        let path = self.folder.join(name);
        // Several executives may share the folder, and get the same file at once.
        let partial = path.with_added_extension(format!("{}-{sender}.partial", std::process::id()));
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        if offset > 0 && fs::metadata(&partial).map_or(0, |so_far| so_far.len()) != offset {
            return refuse("the offset is not where its last piece ended");
        }
        let mut file = match offset {
            0 => File::create(&partial),
            _ => File::options().append(true).open(&partial),
        }?;
        file.write_all(&data.0)?;
        if *more != Some(true) {
            fs::rename(partial, &path)?;
        }
        std::path::absolute(path)
    }
}

impl Serve<Upload> for Call<'_, '_> {
    fn serve(&mut self, upload: Upload) -> Result<Uploaded> {
        self.require_additions("upload")?;
        let nowhere = || ErrorCode::Unsupported.because("this port takes no files");
        let stored = self
            .service
            .uploads
            .as_mut()
            .ok_or_else(nowhere)?
            .store(&upload, self.session.unwrap_or(0));
        let path = stored.map_err(|why| {
            ErrorCode::Refused
                .because(format!("cannot store '{}': {why}", v1::excerpt(&upload.name)))
        })?;
        Ok(Uploaded { path: path.to_string_lossy().into() })
    }
}
