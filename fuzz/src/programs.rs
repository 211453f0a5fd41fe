//! Images, assembly, and the JSON files that describe them.

use std::path::Path;

use hsx_image::{Image, ImageError};
use hsx_target::ProgramSpec;
use hsx_toolchain::{BuildError, LinkOptions, Unit, link, listing};

use crate::debugging::{TYPED, launch, look_around};
use crate::{folder_with, is_one_in, read_all, repository, vectors};

const CHECKSUM: std::ops::Range<usize> = 0x1C..0x20;

pub fn image(bytes: &[u8]) -> bool {
    let mut file = bytes.to_vec();
    if let Err(ImageError::Checksum { actual, .. }) = Image::parse(&file) {
        file[CHECKSUM].copy_from_slice(&actual.to_be_bytes());
    }
    let Ok(image) = Image::parse(&file) else { return false };
    listing(&image, None);
    if let Ok(written) = image.to_bytes() {
        assert_eq!(Image::parse(&written).unwrap().to_bytes().unwrap(), written);
    }
    if !is_one_in(16, bytes) {
        return true;
    }
    let folder = folder_with(&[("a.hxe", &file)]);
    launch(folder.path().join("a.hxe")).map(look_around).is_ok()
}

/// Whatever links is an image.
fn link_alone(unit: Result<Unit, BuildError>) -> Option<Image> {
    let linked = unit.and_then(|unit| link(&[unit], Path::new("a.hxe"), &LinkOptions::default()));
    let linked = linked.inspect_err(|why| drop(why.to_string())).ok()?;
    let (image, _) = (Image::parse(&linked.bytes).unwrap(), linked.symbols.to_bytes());
    listing(&image, Some(&linked.symbols));
    Some(image)
}

/// Its listing assembles to the same code.
pub fn assembly(bytes: &[u8]) -> bool {
    let build = |text| link_alone(Unit::assemble(&repository("examples/mailbox/a.mvasm"), text));
    let Some(image) = build(bytes) else { return false };
    let listed = listing(&image, None);
    assert_eq!(build(listed.as_bytes()).unwrap().code, image.code);
    true
}

pub fn sources() -> Vec<Vec<u8>> {
    [vectors("mvasm"), read_all("examples/mailbox", "mvasm")].concat()
}

/// A first letter says which file it is.
pub fn symbols(bytes: &[u8]) -> bool {
    let sample = |name| read_all("tests/samples", name).remove(0);
    let (name, files): (_, [(_, &[u8]); 2]) = match bytes {
        [b'S', symbols @ ..] => ("a.hxe", [("a.hxe", &TYPED[0]), ("a.sym", symbols)]),
        [b'V', symbols @ ..] => ("a.hxe", [("a.hxe", &sample(".hxe")), ("a.sym", symbols)]),
        [b'O', object @ ..] => ("a.hxo", [("a.hxo", object), ("a.dbg", &sample(".dbg"))]),
        [b'D', debug @ ..] => ("a.hxo", [("a.hxo", &sample(".hxo")), ("a.dbg", debug)]),
        _ => return false,
    };
    let folder = folder_with(&files);
    let path = folder.path().join(name);
    if name == "a.hxo" {
        return link_alone(Unit::load(&path)).is_some();
    }
    launch(ProgramSpec { symbols: Some(path.with_extension("sym")), path }).map(look_around).is_ok()
}

pub fn symbol_files() -> Vec<Vec<u8>> {
    let sample = |name| read_all("tests/samples", name).remove(0);
    let files = [
        (b'S', TYPED[1].clone()),
        (b'V', sample(".sym")),
        (b'O', sample(".hxo")),
        (b'D', sample(".dbg")),
    ];
    // Blanks would take most of the changes.
    let packed =
        |file: &[u8]| serde_json::from_slice::<serde_json::Value>(file).unwrap().to_string();
    files.map(|(kind, file)| [&[kind], packed(&file).as_bytes()].concat()).into()
}
