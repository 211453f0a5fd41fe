//! The linker: units in, an image and its symbols out.

mod layout;
mod relocate;
mod symbols;

use std::path::{Path, PathBuf};

use hsx_image::metadata::Metadata;
use hsx_image::object::Section;
use hsx_image::symbols::SymbolFile;
use hsx_image::{Format, Image};

use crate::diagnostic::MAX_ERRORS;
use crate::unit::write_with_companion;
use crate::{BuildError, Unit};
use layout::Layout;

const APP_NAME_CHARACTERS: usize = 31;

#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    pub format: Format,
    /// The output's stem if absent.
    pub app_name: Option<String>,
    pub single_instance: bool,
    pub required_capabilities: u16,
}

#[derive(Debug)]
pub struct Linked {
    pub image: Image,
    /// The image as a file.
    pub bytes: Vec<u8>,
    pub symbols: SymbolFile,
    output: PathBuf,
}

impl Linked {
    /// Writes the image, and its symbols beside it.
    pub fn write(&self) -> Result<(), BuildError> {
        write_with_companion(&self.output, &self.bytes, "sym", Some(&self.symbols.to_bytes()))
    }
}

/// `output` names the app, and is the place that source paths are made relative to.
pub fn link(units: &[Unit], output: &Path, options: &LinkOptions) -> Result<Linked, BuildError> {
    let layout = Layout::new(units)?;
    let objects = || units.iter().map(|unit| &unit.object);
    let mut image = Image {
        format: options.format,
        code: objects()
            .flat_map(|object| &object.code)
            .flat_map(|word| word.to_be_bytes())
            .collect(),
        data: objects().flat_map(|object| &object.data).copied().collect(),
        required_capabilities: options.required_capabilities.into(),
        guards_data: units.iter().any(|unit| unit.guards_data),
        metadata: merge_metadata(&layout)?,
        ..Image::default()
    };
    image.entry = entry(&layout, image.code.len())?;
    relocate_all(&layout, &mut image)?;

    if options.format == Format::V2 {
        let stem = output.file_stem().unwrap_or_default().to_string_lossy();
        let ascii = |c: char| if c.is_ascii_graphic() || c == ' ' { c } else { '_' };
        let name = options.app_name.as_deref().unwrap_or(&stem).trim();
        image.app_name = name.chars().map(ascii).take(APP_NAME_CHARACTERS).collect();
        image.single_instance = options.single_instance;
    } else if !image.metadata.is_empty() || options.single_instance || options.app_name.is_some() {
        return Err(BuildError::new(
            "a format 1 image has no room for .value, .cmd, .mailbox, an app name or a single instance",
        ));
    }
    let bytes = image.to_bytes().map_err(BuildError::new)?;
    let symbols = symbols::describe(&layout, &image, Image::stored_checksum(&bytes), output);
    Ok(Linked { image, bytes, symbols, output: output.to_owned() })
}

fn relocate_all(layout: &Layout, image: &mut Image) -> Result<(), BuildError> {
    let numbered = layout.units.iter().flat_map(|placed| {
        placed.unit.object.relocations.iter().enumerate().map(move |numbered| (placed, numbered))
    });
    let errors = numbered.filter_map(|(placed, (number, relocation))| {
        let symbol = layout.resolve(placed, &relocation.symbol);
        let cause =
            symbol.and_then(|symbol| relocate::apply(image, placed, relocation, symbol)).err()?;
        Some(placed.error_at(placed.unit.sites.get(number), cause))
    });
    BuildError::unless_empty(errors.take(MAX_ERRORS).collect())
}

/// The exported `_start`, else the first entry label, else the first unit's entry address.
fn entry(layout: &Layout, code_length: usize) -> Result<u32, BuildError> {
    let first = layout.units.first().ok_or_else(|| BuildError::new("there is nothing to link"))?;
    let named = layout.units.iter().filter_map(|placed| placed.unit.object.entry_symbol.as_deref());
    let symbol = ["_start"].into_iter().chain(named).find_map(|name| layout.export(name));
    let entry = symbol.map_or(first.unit.object.entry, |symbol| symbol.address);
    let complaint = if code_length == 0 {
        "there are no instructions".to_owned()
    } else if symbol.is_some_and(|symbol| symbol.label.section == Section::Data) {
        "the entry is a data label".to_owned()
    } else if entry % 4 != 0 || entry as usize >= code_length {
        format!("there is no instruction at the entry, {entry:#06x}")
    } else {
        return Ok(entry);
    };
    Err(BuildError(vec![first.error(complaint)]))
}

fn merge_metadata(layout: &Layout) -> Result<Metadata, BuildError> {
    let mut merged = Metadata::default();
    for placed in &layout.units {
        let own = &placed.unit.object.metadata;
        merged.values.extend_from_slice(&own.values);
        merged.mailboxes.extend_from_slice(&own.mailboxes);
        for mut command in own.commands.iter().cloned() {
            if let Some(name) = command.handler_label.take() {
                let handler =
                    layout.resolve(placed, &name).and_then(|symbol| match symbol.label.section {
                        Section::Text => Ok(symbol.address),
                        Section::Data => Err(format!("the handler '{name}' is data")),
                    });
                let site = placed.unit.handler_sites.get(&name);
                command.handler =
                    handler.map_err(|cause| BuildError(vec![placed.error_at(site, cause)]))?;
            }
            merged.commands.push(command);
        }
    }
    let oid = |oid: u16| format!("{}:{}", oid >> 8, oid & 0xFF);
    sort_distinct(&mut merged.values, |value| value.oid, |key| format!("value {}", oid(key)))?;
    sort_distinct(
        &mut merged.commands,
        |command| command.oid,
        |key| format!("command {}", oid(key)),
    )?;
    sort_distinct(
        &mut merged.mailboxes,
        |mailbox| mailbox.target.clone(),
        |key| format!("mailbox {key}"),
    )?;
    Ok(merged)
}

fn sort_distinct<T, K: Ord>(
    declarations: &mut [T],
    key: impl Fn(&T) -> K,
    describe: impl Fn(K) -> String,
) -> Result<(), BuildError> {
    declarations.sort_by_key(&key);
    match declarations.windows(2).find(|pair| key(&pair[0]) == key(&pair[1])) {
        Some(pair) => {
            Err(BuildError::new(format!("{} is declared twice", describe(key(&pair[0])))))
        }
        None => Ok(()),
    }
}
