//! Reading good, damaged and random files.

use std::path::{Path, PathBuf};

use hsx_image::object::Object;
use hsx_image::sources::SourceFinder;
use hsx_image::symbols::SymbolFile;
use hsx_image::{Image, ImageError, isa};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn vectors() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../tests/vectors/hsx")
}

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir(vectors().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let found: Vec<_> = all.filter(|path| path.extension().unwrap() == extension).collect();
    assert!(!found.is_empty());
    found
}

fn image_with_metadata() -> Vec<u8> {
    std::fs::read(vectors().join("asm/meta_v2.hxe")).unwrap()
}

/// Mends the checksum of a version 2 image, so that the checks behind it are reached.
fn resealed(mut file: Vec<u8>) -> Vec<u8> {
    let crc = crc32fast::hash(&[&file[..0x1C], &file[0x60..]].concat());
    file[0x1C..0x20].copy_from_slice(&crc.to_be_bytes());
    file
}

/// The sample with its three sections replaced by one mailbox section.
fn with_mailbox_section(body: &[u8], count: u32) -> Result<Image, ImageError> {
    let mut file = image_with_metadata();
    let table = file.len() as u32;
    file[0x40..0x48].copy_from_slice([table, 1].map(u32::to_be_bytes).as_flattened());
    file.extend([3, table + 16, body.len() as u32, count].map(u32::to_be_bytes).as_flattened());
    file.extend(body);
    Image::parse(&resealed(file))
}

fn c_program(symbols: &Path) -> (SymbolFile, Image) {
    let image = Image::parse(&std::fs::read(symbols.with_extension("hxe")).unwrap()).unwrap();
    (SymbolFile::read(symbols).unwrap(), image)
}

#[test]
fn every_image_is_written_back_as_it_was_read() {
    for path in ["asm", "c", "bench"].iter().flat_map(|folder| files(folder, "hxe")) {
        let file = std::fs::read(&path).unwrap();
        assert_eq!(Image::parse(&file).unwrap().to_bytes().unwrap(), file, "{path:?}");
    }
}

#[test]
fn every_object_is_written_back_as_it_was_read() {
    for path in files("asm", "hxo") {
        assert_eq!(
            Object::read(&path).unwrap().to_bytes().trim_ascii(),
            std::fs::read(&path).unwrap().trim_ascii()
        );
    }
}

#[test]
fn a_cut_anywhere_is_called_a_cut() {
    let file = image_with_metadata();
    for length in 0..file.len() {
        assert!(matches!(Image::parse(&file[..length]), Err(ImageError::Cut { .. })), "{length}");
    }
}

#[test]
fn each_kind_of_damage_is_named() {
    let cases: &[(usize, &[u8], &str)] = &[
        (0, b"\x7fELF", "not an HSX image"),
        (4, &[0, 3], "format version 3"),
        (0x08, &[0, 0, 0, 2], "entry 0x2 is not a multiple of 4"),
        (0x08, &[0, 0, 0x10, 0], "entry 0x1000 lies beyond the code"),
        (0x0C, &[0, 0, 0, 6], "not whole words"),
        (0x10, &[0, 1, 0, 1], "65537 bytes of data exceed"),
        (0x14, &[1, 0, 0, 0], "of bss exceed"),
        (0x20, "æ".as_bytes(), "not ASCII"),
        (0x40, &[0, 0, 0, 0x60], "overlaps the code or data"),
        (0x44, &[0xFF; 4], "sections exceed the limit"),
        (0x5F, &[1], "reserved bytes"),
        (0x29E, &[0, 0, 0, 8], "starts inside the header"),
        (0x2A6, &[0, 0, 0, 9], "in the value section, its records do not fit"),
        (0x2D0, &[0x7F, 0], "in the value section, the string at 32512 has no end"),
    ];
    for &(at, bytes, expected) in cases {
        let mut file = image_with_metadata();
        file[at..at + bytes.len()].copy_from_slice(bytes);
        let error = Image::parse(&resealed(file)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let mut file = image_with_metadata();
    file[0x70] ^= 1;
    assert!(matches!(Image::parse(&file), Err(ImageError::Checksum { .. })));
}

#[test]
fn the_limit_on_records_holds_for_all_sections_together() {
    let with_sections = |count: u32| {
        let mut file = image_with_metadata();
        let table = file.len() as u32;
        file[0x40..0x48].copy_from_slice([table, count].map(u32::to_be_bytes).as_flattened());
        let entry = [1, table + 16 * count, 512 * 20, 512].map(u32::to_be_bytes);
        file.extend(entry.as_flattened().repeat(count as usize));
        file.extend([0; 512 * 20]);
        Image::parse(&resealed(file))
    };
    assert_eq!(with_sections(2).unwrap().metadata.values.len(), 1024);
    let error = with_sections(64).unwrap_err().to_string();
    assert!(error.contains("1536 records exceed the limit of 1024"), "{error}");
}

#[test]
fn mailboxes_are_read_in_every_form() {
    let old = [&[0, 0, 0, 16, 0, 32, 0, 8][..], &[0; 8], b"app:m\0"].concat();
    let forms: [&[u8]; 3] = [
        &old,
        b" [{\"name\": \"app:m\", \"queue_depth\": 32, \"flags\": 8}]\0\0",
        br#"{"entries": [{"target": "app:m", "capacity": "0x20", "mode_mask": "fanout", "bindings": [{"pid": 1}]}]}"#,
    ];
    for form in forms {
        let mailbox = with_mailbox_section(form, 1).unwrap().metadata.mailboxes.remove(0);
        assert_eq!((mailbox.target.as_str(), mailbox.capacity, mailbox.mode), ("app:m", 32, 8));
    }
    let newer = with_mailbox_section(br#"{"version": 2, "mailboxes": []}"#, 0).unwrap_err();
    assert!(newer.to_string().contains("version 2"), "{newer}");
}

#[test]
fn drifted_symbols_are_repaired_exactly_once() {
    for path in files("c", "sym") {
        let (mut symbols, image) = c_program(&path);
        assert_eq!(symbols.repair(&image.code), Ok(()), "{path:?}");
        let starts: Vec<u32> =
            isa::boundaries(&image.code, 0).take(symbols.instructions.len()).collect();
        assert_eq!(symbols.instructions.iter().map(|record| record.pc).collect::<Vec<_>>(), starts);
        for function in &symbols.symbols.functions {
            assert_eq!(
                isa::word_at(&image.code, function.address + function.size - 4),
                Some(0x2500_0000)
            );
        }
        let repaired = symbols.clone();
        symbols.repair(&image.code).unwrap();
        assert_eq!(symbols, repaired);
    }
    let (mut symbols, image) = c_program(&vectors().join("c/c_sort.sym"));
    let before = symbols.symbols.functions[1].address;
    symbols.repair(&image.code).unwrap();
    assert_eq!((before, symbols.symbols.functions[1].address), (692, 712));
}

#[test]
fn symbols_whose_ordinals_count_literals_are_already_true() {
    let (mut symbols, image) = c_program(&vectors().join("c/c_sort.sym"));
    symbols.repair(&image.code).unwrap();
    symbols.instructions.iter_mut().for_each(|record| record.ordinal = Some(record.pc / 4));
    let before = symbols.clone();
    assert_eq!((symbols.repair(&image.code), symbols), (Ok(()), before));
}

#[test]
fn sources_are_found_after_a_project_has_moved() {
    let root = tempfile::tempdir().unwrap();
    for folder in ["build", "src"] {
        std::fs::create_dir(root.path().join(folder)).unwrap();
    }
    std::fs::write(root.path().join("src/app.c"), "").unwrap();
    let manifest = r#"{"version": 1, "project_root": "/gone", "prefix_map": "/gone=/mapped",
        "sources": [{"file": "src/app.c", "path": "/gone/src/app.c", "relative": "./src/app.c"}]}"#;
    std::fs::write(root.path().join("build/sources.json"), manifest).unwrap();
    let mut finder = SourceFinder::new(&root.path().join("build"));
    finder.read_manifest().unwrap();

    for name in ["src/app.c", "./src/app.c", "/gone/src/app.c", "/mapped/src/app.c"] {
        assert_eq!(
            finder.find(name, None, &[root.path().into()]),
            Some(root.path().join("src/app.c")),
            "{name}"
        );
        assert_eq!(finder.find(name, None, &[]), None);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn whatever_damaged_image_is_accepted_is_consistent(damage in prop::collection::vec((0..894usize, any::<u8>()), 1..6)) {
        let mut file = image_with_metadata();
        damage.into_iter().for_each(|(at, byte)| file[at] = byte);
        if let Ok(image) = Image::parse(&resealed(file)) {
            prop_assert!((image.entry as usize) < image.code.len());
            prop_assert_eq!(Image::parse(&image.to_bytes().unwrap()).unwrap().code, image.code);
        }
    }

    #[test]
    fn repair_keeps_every_record_of_damaged_symbols(damage in prop::collection::vec((0..80usize, 0..4u8, prop_oneof![0..400u32, any::<u32>()]), 1..6)) {
        let (mut symbols, image) = c_program(&vectors().join("c/c_fib.sym"));
        let count = symbols.instructions.len();
        for (at, field, value) in damage {
            match field {
                0 => symbols.instructions[at].pc = value,
                1 => symbols.instructions[at].ordinal = Some(value),
                2 => symbols.symbols.functions[at % 2].address = value,
                _ => symbols.symbols.functions[at % 2].size = value,
            }
        }
        let _ = symbols.repair(&image.code);
        prop_assert_eq!(symbols.instructions.len(), count);
    }
}
