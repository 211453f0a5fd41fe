//! Builds Lua from the sources in its crate, with our changes.
//!
//! A Cargo patch would reach only this workspace, and cannot depend on the crate that it replaces. So
//! this library is linked whole and ahead of mlua's, of which the linker then needs nothing.

#[cfg(feature = "patched")]
mod edits;

fn main() {
    println!("cargo::rerun-if-changed=patch");
    println!("cargo::rustc-check-cfg=cfg(patched)");
    #[cfg(feature = "patched")]
    if let Ok(system @ ("linux" | "macos")) = std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        patched::build(system).unwrap_or_else(|why| panic!("cannot build Lua: {why}"));
        println!("cargo::rustc-cfg=patched");
    }
}

#[cfg(feature = "patched")]
mod patched {
    use std::error::Error;
    use std::path::{Path, PathBuf};
    use std::{env, fs};

    use crate::edits::EDITS;

    const RELEASE: &str = "lua-5.4.9";

    pub fn build(system: &str) -> Result<(), Box<dyn Error>> {
        let out = PathBuf::from(env::var("OUT_DIR")?);
        let (stock, copy) = (find_sources(&out.join("probe"))?, out.join(RELEASE));
        fs::create_dir_all(&copy)?;
        let mut sources = Vec::from(
            ["hsx.c", "interpreters.c", "journal.c"].map(|name| Path::new("patch").join(name)),
        );
        for entry in fs::read_dir(&stock)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            fs::write(copy.join(&name), edited(&name, fs::read_to_string(stock.join(&name))?)?)?;
            sources.extend((name.ends_with(".c") && name != "lvm.c").then(|| copy.join(name)));
        }
        sources.sort();

        let mut build = cc::Build::new();
        if env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some() {
            build.define("LUA_USE_APICHECK", None);
        }
        build
            .define(if system == "linux" { "LUA_USE_LINUX" } else { "LUA_USE_MACOSX" }, None)
            .define("LUA_COMPAT_5_3", None)
            .define("LUA_USER_H", "\"hsx.h\"")
            .includes([Path::new("patch"), &copy])
            .files(sources)
            .link_lib_modifier("+whole-archive")
            .try_compile("hsx-lua")?;
        Ok(())
    }

    fn edited(name: &str, mut text: String) -> Result<String, String> {
        for &(_, count, old, new) in EDITS.iter().filter(|(file, ..)| *file == name) {
            if text.matches(old).count() != count {
                return Err(format!("{name} does not have `{old}` {count} times"));
            }
            text = text.replace(old, &new.replace('@', old));
        }
        Ok(text)
    }

    /// The crate builds its sources and does not say where they are. With `-M` each "object" that it
    /// builds is a make rule, which does.
    fn find_sources(folder: &Path) -> Result<PathBuf, Box<dyn Error>> {
        let flags = env::var("CFLAGS").unwrap_or_default();
        // SAFETY: The build script has one thread.
        let set_flags = |flags: &str| unsafe { env::set_var("CFLAGS", flags) };
        set_flags(&format!("{flags} -M"));
        // An archiver may refuse such objects.
        let outcome = lua_src::Build::new().out_dir(folder).try_build(lua_src::Lua54);
        set_flags(&flags);

        let objects = fs::read_dir(folder.join("lib")).into_iter().flatten().flatten();
        let rule = objects
            .filter(|entry| entry.file_name().to_string_lossy().ends_with("lzio.o"))
            .find_map(|entry| fs::read_to_string(entry.path()).ok());
        let source = rule.as_ref().and_then(|rule| {
            let (_, inputs) = rule.split_once("lzio.o:")?;
            let (folder, _) = inputs.trim_start_matches([' ', '\\', '\n']).split_once("/lzio.c")?;
            Some(PathBuf::from(folder.replace("\\ ", " ").replace("\\#", "#").replace("$$", "$")))
        });
        match (source, outcome) {
            (Some(source), _) if source.ends_with(RELEASE) => Ok(source),
            (Some(source), _) => Err(format!("{} is not {RELEASE}", source.display()).into()),
            (None, Err(why)) => Err(why),
            (None, Ok(_)) => Err("the C compiler does not take -M".into()),
        }
    }
}
