//! What the linker has to be told.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        // A native Lua module finds Lua's functions in the program that loads it.
        Ok("linux") => println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=lua*"),
        Ok("macos") => println!("cargo::rustc-link-arg-bins=-Wl,-export_dynamic"),
        // The limits on nesting count on the 8 MiB of stack that the others give.
        Ok("windows") if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|it| it == "msvc") => {
            println!("cargo::rustc-link-arg-bins=/STACK:8388608")
        }
        Ok("windows") => println!("cargo::rustc-link-arg-bins=-Wl,--stack,8388608"),
        _ => {}
    }
}
