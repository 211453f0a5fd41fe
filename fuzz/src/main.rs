//! libFuzzer on the target that `HSX_FUZZ` names. It writes that one's seeds to the folder `HSX_FUZZ_SEEDS`.
#![no_main]

use std::sync::LazyLock;

use hsx_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("HSX_FUZZ").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("HSX_FUZZ names no target")
});

fn write_seeds() {
    let Some(folder) = std::env::var_os("HSX_FUZZ_SEEDS") else { return };
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        std::fs::write(std::path::Path::new(&folder).join(format!("seed-{number}")), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |bytes: &[u8]| {
    (TARGET.run)(bytes);
});
