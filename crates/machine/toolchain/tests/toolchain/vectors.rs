//! The images and objects of `tests/vectors/hsx`, byte for byte.

use std::path::PathBuf;

use hsx_image::Format;
use hsx_toolchain::{LinkOptions, Program, Unit, link, listing};
use serde_json::Value;

use crate::project::{image, vectors};

fn cases() -> Vec<Value> {
    serde_json::from_slice(&std::fs::read(vectors().join("cases.json")).unwrap()).unwrap()
}

fn path(name: &Value) -> PathBuf {
    vectors().join(name.as_str().unwrap())
}

#[test]
fn every_source_gives_its_image() {
    let cases: Vec<Value> = cases().into_iter().filter(|case| case["sym"].is_null()).collect();
    assert!(cases.len() > 50);
    for case in cases {
        let sources =
            [&case["source"]].into_iter().chain(case["link"].as_array().into_iter().flatten());
        let units: Vec<Unit> = sources.map(|source| Unit::load(&path(source)).unwrap()).collect();
        let format = if case["version"] == 1 { Format::V1 } else { Format::V2 };
        let linked =
            link(&units, &path(&case["image"]), &LinkOptions { format, ..Default::default() })
                .unwrap();
        assert_eq!(linked.bytes, std::fs::read(path(&case["image"])).unwrap(), "{}", case["name"]);
    }
}

#[test]
fn objects_equal_the_samples_and_link_to_the_same_image() {
    let samples = ["asm/link_main.hxo", "asm/link_lib.hxo"].map(|name| vectors().join(name));
    for sample in &samples {
        let ours = Unit::load(&sample.with_extension("mvasm")).unwrap().object.to_bytes();
        assert_eq!(ours.trim_ascii(), std::fs::read(sample).unwrap().trim_ascii());
    }
    let output = vectors().join("asm/link_main.hxe");
    let linked =
        link(&samples.map(|sample| Unit::load(&sample).unwrap()), &output, &LinkOptions::default());
    assert_eq!(linked.unwrap().bytes, std::fs::read(output).unwrap());
}

#[test]
fn every_listing_assembles_to_its_image() {
    for case in cases() {
        let mut program = Program::load(&path(&case["image"])).unwrap();
        program.find_symbols();
        let again = image(&listing(&program.image, program.symbols.as_ref()));
        let original = &*program.image;
        assert_eq!(
            (again.entry, &again.code, &again.data),
            (original.entry, &original.code, &original.data)
        );
        assert_eq!(again.metadata, original.metadata);
    }
}
