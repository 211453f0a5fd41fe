//! The targets keep working between runs of the fuzzer, and what it has found stays mended.

use hsx_fuzz::{TARGETS, read_all};

#[test]
fn each_target_accepts_its_seeds_and_survives_its_findings() {
    for target in TARGETS {
        let seeds = (target.seeds)();
        let accepted = seeds.iter().filter(|seed| (target.run)(seed)).count();
        assert!(accepted * 4 > seeds.len() * 3, "{}: {accepted} of {}", target.name, seeds.len());
        assert!(!(target.run)(b"\0\xff"), "{} takes anything", target.name);
        for finding in read_all(&format!("fuzz/findings/{}", target.name), "") {
            (target.run)(&finding);
        }
    }
}
