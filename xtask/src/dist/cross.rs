//! Building for Windows and macOS, on Linux.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::{cargo, cargo_at, output, root, run, target, tools};

pub const WINDOWS: &str = "x86_64-pc-windows-gnu";
const MACOS: &str = "aarch64-apple-darwin";

/// The Rust in use if it has the platform's library, as after `rustup target add`, and otherwise conda-forge's.
fn cargo_for(platform: &str, arguments: &str) -> Result<Command> {
    let arguments = format!("{arguments} --locked --target {platform}");
    let library =
        output(Command::new("rustc").args(["--print", "target-libdir", "--target", platform]))?;
    let mut cargo = if Path::new(library.trim()).is_dir() {
        cargo(&arguments)
    } else {
        let packages = ["rust=1.96.0", "rust-src", &format!("rust-std-{MACOS}")];
        let programs = tools::conda_programs("rust-cross", &packages)?;
        let mut cargo = cargo_at(programs.join("cargo"), &arguments);
        cargo.env("PATH", tools::path_with(&programs)?).env_remove("RUSTC");
        // conda-forge has no library for MinGW.
        if platform == WINDOWS {
            cargo.arg("-Zbuild-std").env("RUSTC_BOOTSTRAP", "1");
        }
        cargo
    };
    cargo.env("CARGO_TARGET_DIR", target().join("cross"));
    Ok(cargo)
}

/// Gives the folder with the programs.
pub fn build_for_windows() -> Result<PathBuf> {
    tools::provide(&[("x86_64-w64-mingw32-gcc", "gcc-mingw-w64-x86-64-win32")])?;
    run(&mut cargo_for(WINDOWS, "build --release")?)?;
    Ok(target().join("cross").join(WINDOWS).join("release"))
}

/// Zig has the headers and stubs of macOS's C library, so all of the C is compiled, and the programs are linked.
pub fn check_macos() -> Result<()> {
    let (zig, wrappers) =
        (tools::conda_programs("zig", &["zig=0.15"])?, root().join("packaging/macos"));
    let mut cargo = cargo_for(MACOS, "build")?;
    cargo.env("ZIG", zig.join("zig")).env("SDKROOT", &wrappers);
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
    cargo.env("CARGO_TARGET_AARCH64_APPLE_DARWIN_LINKER", wrappers.join("c++"));
    for (variable, tool) in [("CC", "cc"), ("CXX", "c++"), ("AR", "ar")] {
        cargo.env(format!("{variable}_{MACOS}"), wrappers.join(tool));
    }
    run(&mut cargo)
}
