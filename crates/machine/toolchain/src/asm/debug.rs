//! Debug information for assembly: lines, functions, variables, and the `;@` comments that add to them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use hsx_image::debug_info::{DebugInfo, File, Function, Global, Line, Local, LocalRange};
use hsx_image::object::{Object, Place, Section};
use hsx_image::symbols::{Location, SourceDigest, SourceKind};

use super::cursor::{Cursor, Parsed};
use crate::diagnostic::{Site, Source};
use crate::unit::name_and_folder;

/// What a data directive says about its variable's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Byte,
    Character,
    Half,
    Word,
    Unknown,
}

impl Element {
    pub fn size(self) -> usize {
        match self {
            Self::Word => 4,
            Self::Half => 2,
            Self::Byte | Self::Character | Self::Unknown => 1,
        }
    }

    fn type_name(self, bytes: usize) -> String {
        let (name, size) = match (self, bytes) {
            (Self::Word, _) | (Self::Unknown, 4) => ("int", 4),
            (Self::Half, _) | (Self::Unknown, 2) => ("uint16_t", 2),
            (Self::Character, _) => ("char", 1),
            _ => ("uint8_t", 1),
        };
        if bytes == size { name.to_owned() } else { format!("{name}[{}]", bytes / size) }
    }
}

/// The data from one or more labels up to the next.
struct Variable {
    names: Vec<String>,
    start: usize,
    end: usize,
    element: Option<Element>,
    stated_type: Option<String>,
}

struct CodeLabel {
    name: String,
    offset: u32,
    ordinal: u32,
    site: Site,
}

struct DeclaredLocal {
    name: String,
    location: Location,
    type_name: Option<String>,
    /// The first instruction at which it holds, and the one that it was written beside or above.
    start: u32,
    owner: u32,
    site: Site,
}

#[derive(Default)]
pub struct DebugBuilder {
    /// The address, ordinal and line of each instruction.
    instructions: Vec<(u32, u32, Site)>,
    next_ordinal: u32,
    frame_setup: HashSet<u32>,
    labels: Vec<CodeLabel>,
    stated_functions: HashSet<u32>,
    variables: Vec<Variable>,
    locals: Vec<DeclaredLocal>,
    sources: BTreeSet<SourceDigest>,
}

fn described(site: &Site) -> Option<File> {
    let (filename, directory) = name_and_folder(&site.source.path);
    Some(File::Described { filename, directory })
}

impl DebugBuilder {
    pub fn next_ordinal(&self) -> u32 {
        self.next_ordinal
    }

    pub fn source(&mut self, source: &Source) {
        let name = source.path.file_name().unwrap_or_default().to_string_lossy();
        self.sources.insert(SourceDigest::new(&name, source.text.lines()));
    }

    pub fn instruction(&mut self, offset: u32, site: Site) {
        self.instructions.push((offset, self.next_ordinal, site));
        self.next_ordinal += 1;
    }

    pub fn skip_words(&mut self, count: usize) {
        self.next_ordinal += count as u32;
    }

    pub fn label(&mut self, name: &str, section: Section, offset: u32, site: Site) {
        let (name, start) = (name.to_owned(), offset as usize);
        match (section, self.variables.last_mut()) {
            (Section::Text, _) => {
                self.labels.push(CodeLabel { name, offset, ordinal: self.next_ordinal, site });
            }
            (Section::Data, Some(last)) if last.start == start => last.names.push(name),
            (Section::Data, _) => {
                let names = vec![name];
                self.variables.push(Variable {
                    names,
                    start,
                    end: start,
                    element: None,
                    stated_type: None,
                });
            }
        }
    }

    /// The data section has grown to `end` bytes.
    pub fn data(&mut self, element: Element, end: usize) {
        if let Some(variable) = self.variables.last_mut() {
            variable.end = end;
            variable.element = Some(match (variable.element, element) {
                (Some(Element::Character), Element::Byte | Element::Unknown) => Element::Character,
                (Some(first), _) if first != element => Element::Byte,
                _ => element,
            });
        }
    }

    /// Reads the comment at the cursor. `ordinal` is that of its line's instruction, or of the next.
    pub fn annotations(&mut self, line: &mut Cursor, ordinal: u32) -> Parsed<()> {
        while line.eat(";@") {
            self.annotation(line, ordinal)?;
        }
        Ok(())
    }

    fn annotation(&mut self, line: &mut Cursor, ordinal: u32) -> Parsed<()> {
        let stated_type = |line: &mut Cursor| {
            let length = line.rest().split(';').next().map_or(0, str::len);
            let text = line.take(length).trim_end();
            (!text.is_empty()).then(|| text.to_owned())
        };
        match line.maybe_name().map(str::to_ascii_lowercase).as_deref() {
            Some("func") => _ = self.stated_functions.insert(ordinal),
            Some("compiler") => _ = self.frame_setup.insert(ordinal),
            Some("type") => match self.variables.last_mut() {
                Some(variable) => variable.stated_type = stated_type(line),
                None => return Err(line.error("no data label comes before this type")),
            },
            Some("local") => {
                let (name, site) = (line.name("the local's name")?.to_owned(), line.site());
                let location = match line.name("'reg' or 'stack'")?.to_ascii_lowercase().as_str() {
                    "reg" => Location::Register { name: line.register()?.to_string() },
                    "stack" => Location::Stack {
                        offset: line.number_in(-0x8000..=0x7FFF)? as i32,
                        size: None,
                    },
                    _ => return Err(line.error("expected 'reg' or 'stack'")),
                };
                let (type_name, start) = (stated_type(line), self.next_ordinal);
                self.locals.push(DeclaredLocal {
                    name,
                    location,
                    type_name,
                    start,
                    owner: ordinal,
                    site,
                });
            }
            _ => {}
        }
        Ok(())
    }

    pub fn finish(self, object: &Object) -> DebugInfo {
        let functions = self.functions(object);
        let line_map = self.instructions.iter().map(|(_, ordinal, site)| {
            let (source_file, source_directory) = name_and_folder(&site.source.path);
            let is_setup = self.frame_setup.contains(ordinal);
            Line {
                mvasm_line: Some(site.line),
                mvasm_ordinal: Some(*ordinal),
                source_kind: if is_setup { SourceKind::Compiler } else { SourceKind::Source },
                source_file,
                source_directory,
                source_line: Some(site.line),
                source_column: None,
            }
        });
        let globals = self.variables.iter().flat_map(|variable| {
            let size = variable.end - variable.start;
            let implied = || variable.element.unwrap_or(Element::Unknown).type_name(size);
            let type_name = variable.stated_type.clone().unwrap_or_else(implied);
            let global = move |name: &String| Global {
                type_id: None,
                name: name.clone(),
                size: size as u32,
                type_name: type_name.clone(),
            };
            variable.names.iter().map(global)
        });
        DebugInfo {
            line_map: line_map.collect(),
            globals: globals.collect(),
            variables: self.locals(&functions),
            functions: functions.into_values().collect(),
            sources: self.sources.into_iter().collect(),
            ..DebugInfo::default()
        }
    }

    /// By first ordinal. A function starts at the entry, and at each label that is exported, called,
    /// a command's handler, used as a value or marked `;@func`.
    fn functions(&self, object: &Object) -> BTreeMap<u32, Function> {
        let not_jumped_to = object.relocations.iter().filter(|relocation| {
            relocation.pc_relative || !matches!(relocation.place, Place::Jump { .. })
        });
        let handlers = object.metadata.commands.iter().filter_map(|c| c.handler_label.as_ref());
        let named: HashSet<&String> =
            not_jumped_to.map(|r| &r.symbol).chain(handlers).chain(object.exports.keys()).collect();
        let has_own_entry = object.entry_symbol.is_none() && !object.exports.contains_key("_start");

        let mut starts: BTreeMap<u32, (String, &Site)> = BTreeMap::new();
        let labels = || self.labels.iter().filter(|label| label.ordinal < self.next_ordinal);
        for label in
            labels().filter(|label| named.contains(&label.name)).chain(labels().filter(|label| {
                self.stated_functions.contains(&label.ordinal)
                    || label.offset == 0
                    || label.offset == object.entry
            }))
        {
            starts.entry(label.ordinal).or_insert_with(|| (label.name.clone(), &label.site));
        }
        let entry = self.instructions.iter().find(|(offset, ..)| *offset == object.entry);
        if let Some((_, ordinal, site)) =
            entry.filter(|_| has_own_entry && !object.labels.contains_key("_start"))
        {
            starts.entry(*ordinal).or_insert_with(|| ("_start".to_owned(), site));
        }

        let ends = starts.keys().skip(1).copied().chain([self.next_ordinal]);
        let function = |((&start, (name, site)), end): ((&u32, &(String, &Site)), u32)| {
            let function = Function {
                return_type_id: None,
                function: name.clone(),
                name: Some(name.clone()),
                linkage_name: None,
                file: described(site),
                line: Some(site.line),
                mvasm_start_ordinal: Some(start),
                mvasm_end_ordinal: Some(end - 1),
            };
            (start, function)
        };
        starts.iter().zip(ends).map(function).collect()
    }

    /// A local lasts until its function ends, or until another takes its name or its place.
    fn locals(&self, functions: &BTreeMap<u32, Function>) -> Vec<Local> {
        let mut locals: Vec<Local> = Vec::new();
        let mut holders: HashMap<(u32, String), usize> = HashMap::new();
        for declared in &self.locals {
            let Some((&first, function)) = functions.range(..=declared.owner).next_back() else {
                continue;
            };
            for claim in [declared.name.clone(), format!("{:?}", declared.location)] {
                if let Some(earlier) = holders.insert((first, claim), locals.len()) {
                    locals[earlier].locations[0].end_ordinal.get_or_insert(declared.start);
                }
            }
            let location = Some(declared.location.clone());
            locals.push(Local {
                type_id: None,
                block: None,
                is_parameter: false,
                name: declared.name.clone(),
                function: Some(function.function.clone()),
                file: described(&declared.site),
                line: Some(declared.site.line),
                type_name: declared.type_name.clone(),
                locations: vec![LocalRange {
                    start_ordinal: Some(declared.start),
                    end_ordinal: None,
                    location,
                }],
            });
        }
        locals
    }
}
