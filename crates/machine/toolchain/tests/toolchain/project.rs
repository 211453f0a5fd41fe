//! A folder of sources to build.

use std::path::{Path, PathBuf};

use hsx_image::Image;
use hsx_toolchain::{LinkOptions, Linked, Unit, link};

pub fn vectors() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../tests/vectors/hsx")
}

/// Links sources named `0.mvasm`, `1.mvasm`, ... without touching the disk.
pub fn try_link(sources: &[&str]) -> Result<Linked, String> {
    let unit = |(index, source): (usize, &&str)| {
        Unit::assemble(Path::new(&format!("{index}.mvasm")), source.as_bytes())
    };
    let units: Result<Vec<Unit>, _> = sources.iter().enumerate().map(unit).collect();
    units
        .and_then(|units| link(&units, Path::new("app.hxe"), &LinkOptions::default()))
        .map_err(|e| e.to_string())
}

pub fn image(source: &str) -> Image {
    try_link(&[source]).unwrap_or_else(|error| panic!("{error}")).image
}

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            std::fs::create_dir_all(project.path(name).parent().unwrap()).unwrap();
            std::fs::write(project.path(name), text).unwrap();
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn build(&self, input: &str, output: &str) -> Result<Linked, String> {
        let linked = Unit::load(&self.path(input))
            .and_then(|unit| link(&[unit], &self.path(output), &LinkOptions::default()));
        linked.and_then(|linked| linked.write().map(|()| linked)).map_err(|error| error.to_string())
    }
}
