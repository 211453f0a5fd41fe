//! The assembler: one pass over the lines, leaving every reference to a label to the linker.

mod cursor;
mod debug;
mod directive;
mod instruction;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hsx_image::isa::Opcode;
use hsx_image::object::{Label, Object, Part, Place, Relocation, Section};
use hsx_image::{DATA_BASE, SPACE_BYTES};
use hsx_support::files;
use hsx_support::suggest::did_you_mean;

use crate::diagnostic::{MAX_ERRORS, Site, Source};
use crate::{BuildError, Diagnostic, Unit};
pub(crate) use cursor::is_name;
use cursor::{Cursor, Parsed};
use debug::DebugBuilder;

pub(crate) const MAX_DATA_BYTES: usize = SPACE_BYTES - DATA_BASE as usize;
const MAX_INCLUDE_DEPTH: usize = 64;
/// Files that include each other twice over would otherwise take for ever.
const MAX_INCLUDES: usize = 10_000;
const MAX_LABELS: usize = 100_000;

#[derive(Default)]
struct Assembler {
    object: Object,
    section: Section,
    /// Where each of the object's relocations was written.
    sites: Vec<Site>,
    handler_sites: HashMap<String, Site>,
    debug: DebugBuilder,

    // Names that can only be checked once every label is known.
    entry: Option<(String, Site)>,
    exports: Vec<(String, Site)>,
    register_calls: Vec<Site>,

    /// The files being read, outermost first.
    open_files: Vec<PathBuf>,
    inputs: Vec<PathBuf>,
    includes: usize,
    included_bytes: u64,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    /// A limit has been passed, so that further lines would only repeat the error.
    is_hopeless: bool,
}

pub(crate) fn assemble(path: &Path, text: String) -> Result<Unit, BuildError> {
    let mut assembler = Assembler::default();
    assembler.file(path, text);
    if assembler.errors.is_empty() {
        assembler.resolve_names();
    }
    let Assembler { object, sites, handler_sites, debug, inputs, errors, mut warnings, .. } =
        assembler;
    BuildError::unless_empty(errors)?;
    warnings.truncate(MAX_ERRORS);
    Ok(Unit {
        guards_data: false,
        inputs,
        path: path.to_owned(),
        debug: debug.finish(&object),
        object,
        warnings,
        sites,
        handler_sites,
    })
}

fn identity(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

impl Assembler {
    fn file(&mut self, path: &Path, text: String) {
        let source = Arc::new(Source { path: path.to_owned(), text });
        self.debug.source(&source);
        self.inputs.push(path.to_owned());
        self.open_files.push(identity(path));
        let mut start = 0;
        for (number, text) in (1..).zip(source.text.split('\n')) {
            if self.is_hopeless || self.errors.len() >= MAX_ERRORS {
                break;
            }
            if let Err(error) =
                self.line(&mut Cursor::new(&source, number, start..start + text.len()))
            {
                self.errors.push(error);
            }
            start += text.len() + 1;
        }
        self.open_files.pop();
    }

    fn line(&mut self, line: &mut Cursor) -> Parsed<()> {
        while let Some(name) = line.label() {
            self.define(name, line)?;
        }
        let ordinal = self.debug.next_ordinal();
        if !line.at_end() {
            match line.name("an instruction, a directive or a label")? {
                directive if directive.starts_with('.') => self.directive(directive, line)?,
                mnemonic => self.emit(mnemonic, line)?,
            }
            line.finish()?;
        }
        // It is only a comment, which other assemblers accept whatever it says.
        if let Err(warning) = self.debug.annotations(line, ordinal)
            && self.warnings.len() < MAX_ERRORS
        {
            self.warnings.push(warning);
        }
        Ok(())
    }

    fn define(&mut self, name: &str, line: &Cursor) -> Parsed<()> {
        let (offset, base) = match self.section {
            Section::Text => (self.object.code.len() as u32 * 4, 0),
            Section::Data => (self.object.data.len() as u32, DATA_BASE),
        };
        if self.object.labels.contains_key(name) {
            return Err(line.error(format!("the label '{name}' is already defined")));
        }
        if self.object.labels.len() == MAX_LABELS {
            self.is_hopeless = true;
            return Err(line.error(format!("there are more than {MAX_LABELS} labels")));
        }
        let label = Label { section: self.section, offset, abs_addr: Some(base + offset) };
        self.object.labels.insert(name.to_owned(), label);
        self.debug.label(name, self.section, offset, line.site());
        Ok(())
    }

    fn emit(&mut self, mnemonic: &str, line: &mut Cursor) -> Parsed<()> {
        let opcode = Opcode::from_mnemonic(mnemonic).ok_or_else(|| {
            let hint = did_you_mean(mnemonic, Opcode::ALL.iter().map(|opcode| opcode.mnemonic()));
            line.error(format!("unknown instruction '{mnemonic}'{hint}"))
        })?;
        self.require(Section::Text, line)?;
        let site = line.site();
        let instruction = self.instruction(opcode, line)?;
        let offset = self.object.code.len() as u32 * 4;
        if (offset + instruction.size()) as usize > SPACE_BYTES {
            self.is_hopeless = true;
            return Err(Diagnostic::at(&site, "the code exceeds 64 KiB"));
        }
        self.object.code.extend(instruction.words());
        self.debug.instruction(offset, site);
        Ok(())
    }

    fn require(&self, section: Section, line: &Cursor) -> Parsed<()> {
        match section {
            _ if section == self.section => Ok(()),
            Section::Text => Err(line.error("this belongs in the code; put .text before it")),
            Section::Data => Err(line.error("this belongs in the data; put .data before it")),
        }
    }

    fn relocate(&mut self, place: Place, symbol: String, kind: Part, site: Site) {
        let section = place.section_name().to_owned();
        self.object.relocations.push(Relocation {
            place,
            symbol,
            kind,
            section,
            pc_relative: false,
        });
        self.sites.push(site);
    }

    fn include(&mut self, line: &mut Cursor) -> Parsed<()> {
        // Raw, so that a Windows path keeps its backslashes.
        let name = line.raw_string()?;
        let site = line.site();
        // A notebook's cell has its file in a temporary folder.
        let folders = [files::folder_of(&site.source.path), Path::new(".")];
        let Some(path) = folders.into_iter().find_map(|folder| files::locate(folder, name)) else {
            return Err(
                line.error(format!("cannot find '{name}' beside {}", site.source.path.display()))
            );
        };
        let wanted = identity(&path);
        if let Some(first) = self.open_files.iter().position(|open| *open == wanted) {
            let cycle = self.open_files[first..].iter().chain([&wanted]);
            let names: Vec<_> =
                cycle.filter_map(|path| Some(path.file_name()?.to_string_lossy())).collect();
            return Err(line.error(format!("include cycle: {}", names.join(" -> "))));
        }
        let text = files::read_text(&path).map_err(|error| line.error(error))?;
        self.includes += 1;
        self.included_bytes += text.len() as u64;
        let excess = if self.open_files.len() > MAX_INCLUDE_DEPTH {
            format!("includes are nested more than {MAX_INCLUDE_DEPTH} deep")
        } else if self.includes > MAX_INCLUDES {
            format!("there are more than {MAX_INCLUDES} includes")
        } else if self.included_bytes > files::MAX_FILE_BYTES {
            format!("the included text exceeds {} MiB", files::MAX_FILE_BYTES >> 20)
        } else {
            self.file(&path, text);
            return Ok(());
        };
        self.is_hopeless = true;
        Err(line.error(excess))
    }

    /// Fills the object's exports and entry, and reports names that nothing defines.
    fn resolve_names(&mut self) {
        let object = &self.object;
        let is_foreign =
            |name: &String| object.imports.contains(name) || object.externs.contains(name);
        let referenced = object.relocations.iter().map(|r| &r.symbol).zip(&self.sites);
        let named = self.entry.iter().map(|(name, site)| (name, site));
        let exported = self.exports.iter().map(|(name, site)| (name, site));
        let wanted_here =
            referenced.chain(named).filter(|(name, _)| !is_foreign(name)).chain(exported);
        for (name, site) in
            wanted_here.filter(|(name, _)| !object.labels.contains_key(*name)).take(MAX_ERRORS)
        {
            let message = if hsx_image::isa::Reg::from_name(name).is_some() {
                format!("expected a number or a label, found the register {name}")
            } else {
                let hint = did_you_mean(name, object.labels.keys().map(String::as_str));
                format!("unknown label '{name}'{hint}")
            };
            self.errors.push(Diagnostic::at(site, message));
        }
        for site in &self.register_calls {
            if object.labels.contains_key(&site.source.text[site.span.clone()]) {
                self.errors.push(Diagnostic::at(
                    site,
                    "this is both a register and a label; rename the label",
                ));
            }
        }

        let entry = self.entry.iter().map(|(name, _)| name);
        let exports = self.exports.iter().map(|(name, _)| name).chain(entry).chain(&object.externs);
        let exports: HashSet<&String> = exports.collect();
        let labels = object.labels.iter().filter(|(name, _)| exports.contains(name));
        let exports =
            labels.map(|(name, &label)| (name.clone(), Label { abs_addr: None, ..label }));
        self.object.exports = exports.collect();
        if let Some((name, site)) = self.entry.take() {
            match self.object.labels.get(&name) {
                Some(label) if label.section == Section::Text => self.object.entry = label.offset,
                Some(_) => {
                    self.errors.push(Diagnostic::at(&site, "the entry must be a code label"))
                }
                None => {}
            }
            self.object.entry_symbol = Some(name);
        }
    }
}
