//! The headers and the library, which are compiled once for each clang.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use hsx_support::{files, home};
use regex::Regex;

use super::clang::{Tools, run};
use crate::BuildError;

macro_rules! embedded {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../library/", $name)))),*] };
}

const FILES: [(&str, &str); 26] = embedded! {
    "include/assert.h" "include/ctype.h" "include/inttypes.h" "include/math.h" "include/stdio.h" "include/stdlib.h" "include/string.h"
    "include/hsx.h" "include/hsx_builtins.h" "include/hsx_half.h" "include/hsx_mailbox.h" "include/hsx_stdio.h"
    "internal.h" "floats.h" "format.h"
    "ctype.c" "float_arithmetic.c" "float_conversions.c" "format.c" "format_float.c" "heap.c" "integers.c" "services.c" "stdio.c"
    "stdlib.c" "string.c"
};
const FLOAT_FORMATS: &str = "format_float.o";
/// The optimiser must not make a helper call itself, by knowing what its loop is for.
const FLAGS: &str = "-c -Os -fno-builtin -mllvm -disable-loop-idiom-all -Wall -Wextra";

pub struct Library(PathBuf);

fn sources() -> impl Iterator<Item = &'static str> {
    FILES.into_iter().map(|(name, _)| name).filter(|name| name.ends_with(".c"))
}

fn build_in(folder: &Path, tools: &Tools) -> Result<(), BuildError> {
    let write = || -> io::Result<()> {
        fs::create_dir_all(folder.join("include"))?;
        FILES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
    };
    write().map_err(|why| {
        BuildError::new(format!("cannot write the C library in {}: {why}", folder.display()))
    })?;
    run(tools
        .compiler("include".as_ref())
        .current_dir(folder)
        .args(FLAGS.split(' '))
        .args(sources()))
    .map(drop)
}

/// From the cache. If there can be none, it is built in `scratch`.
pub fn provide(tools: &Tools, scratch: &Path) -> Result<Library, BuildError> {
    let (mut hasher, clang) = (DefaultHasher::new(), fs::metadata(&tools.clang).ok());
    let compiler = format!("{:?}", tools.compiler("".as_ref()));
    (FILES, FLAGS, compiler, clang.map(|it| (it.len(), it.modified().ok()))).hash(&mut hasher);
    let cache =
        std::env::var_os("HSX_CC_CACHE").map(PathBuf::from).or_else(|| home::state_file("cc"));
    let cached = cache
        .and_then(|cache| std::path::absolute(cache).ok())
        .map(|cache| cache.join(format!("{:016x}", hasher.finish())));
    if let Some(folder) = cached {
        let partial = || {
            fs::create_dir_all(folder.parent()?)
                .and_then(|()| tempfile::tempdir_in(files::folder_of(&folder)))
                .ok()
        };
        if let Some(partial) = (!folder.is_dir()).then(partial).flatten() {
            build_in(partial.path(), tools)?;
            // Another build may have got there first.
            let _ = fs::rename(partial.path(), &folder);
        }
        if folder.is_dir() {
            return Ok(Library(folder));
        }
    }
    let folder = scratch.join("library");
    build_in(&folder, tools).map(|()| Library(folder))
}

/// `printf` reaches all of its conversions, so those of floats are left out unless some string asks for one.
pub fn formats_floats(preprocessed: &str) -> bool {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r#"'(?:[^'\\\n]|\\.)*'|(?:"(?:[^"\\\n]|\\.)*"[ \n]*)+"#, r#"%[-+ #0-9.*"]*[lL]?[efgEFG]"#]
            .map(|it| Regex::new(it).expect("it is valid"))
    });
    let [literals, conversion] = &*PATTERNS;
    literals.find_iter(preprocessed).any(|literal| conversion.is_match(literal.as_str()))
}

impl Library {
    pub fn headers(&self) -> PathBuf {
        self.0.join("include")
    }

    pub fn objects(&self, has_floats: bool) -> Vec<PathBuf> {
        let objects = sources().map(|name| self.0.join(name).with_extension("o"));
        objects.filter(|path| has_floats || !path.ends_with(FLOAT_FORMATS)).collect()
    }
}
