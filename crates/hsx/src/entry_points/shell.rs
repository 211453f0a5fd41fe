//! `hsx-shell`, which is `hsx shell`.

mod shared;

fn main() -> std::process::ExitCode {
    shared::run("shell")
}
