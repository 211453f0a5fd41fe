//! The licences of the libraries in the binary, most of which ask to be passed on with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::files_in;
use crate::{cargo, output};

fn is_licence(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
    ["LICENSE", "LICENCE", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start))
        && !name.ends_with(".RS")
}

fn sources_of(name: &str) -> Result<PathBuf> {
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(std::env::home_dir()?.join(".cargo"))).context("no home")?;
    let registries = fs::read_dir(home.join("registry/src"))?.flatten();
    let mut folders = registries.map(|registry| registry.path().join(name));
    folders.find(|folder| folder.is_dir()).with_context(|| format!("{name} is not fetched"))
}

/// Build dependencies count, as Lua's and ZeroMQ's sources come in them.
pub fn of_libraries(platform: &str) -> Result<String> {
    let tree =
        "tree --locked --edges no-dev,no-proc-macro --prefix none --no-dedupe --format {l}|{p}";
    let tree = output(cargo(tree).args(["--target", platform]))?;
    // Ours have their folder after their version.
    let libraries =
        BTreeSet::from_iter(tree.lines().filter(|line| !line.ends_with(')')).filter_map(|line| {
            line.split_once('|').map(|(licence, name)| (name.replace(" v", "-"), licence))
        }));
    let mut notices =
        "hsx is built from these libraries. Their sources are at crates.io.\n\n".to_owned();
    let mut holders = BTreeMap::<String, BTreeSet<&str>>::new();
    for (name, licence) in &libraries {
        notices += &format!("{name}: {licence}\n");
        let folder = sources_of(name)?;
        for file in files_in(&folder)?.iter().filter(|file| is_licence(file)) {
            let text = String::from_utf8_lossy(&fs::read(folder.join(file))?).trim().to_owned();
            holders.entry(text).or_default().insert(name);
        }
        // Lua's licence ends its header.
        for file in files_in(&folder)?.iter().filter(|file| is_header_of_lua_54(file)) {
            let header = fs::read_to_string(folder.join(file))?;
            let start = header.rfind("* Copyright").context("lua.h has no licence")?;
            let text = header[start..].split("\n**").next().unwrap_or_default();
            holders.entry(text.into()).or_default().insert(name);
        }
    }
    for (text, names) in holders {
        notices += &format!("\n{:-<80}\n{}\n\n{text}\n", "", Vec::from_iter(names).join(", "));
    }
    Ok(notices)
}

fn is_header_of_lua_54(file: &Path) -> bool {
    file.ends_with("lua.h") && file.to_string_lossy().starts_with("lua-5.4")
}
