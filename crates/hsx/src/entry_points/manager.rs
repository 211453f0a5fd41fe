//! `hsx-manager`, which is `hsx manager`.

mod shared;

fn main() -> std::process::ExitCode {
    shared::run("manager")
}
