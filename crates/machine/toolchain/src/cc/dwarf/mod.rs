//! What clang says of the source: lines, functions and variables, by origin.

mod lines;
mod types;
mod variables;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::PathBuf;

use gimli::{
    AttributeValue, DebuggingInformationEntry, EndianSlice, LittleEndian, UnitRef, constants::*,
};
use hsx_image::symbols::TypeId;
use hsx_image::{DATA_BASE, SPACE_BYTES};

use crate::{BuildError, Diagnostic};
pub use lines::Lines;
pub use variables::{Spot, Variable};

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Entry<'a> = DebuggingInformationEntry<Reader<'a>>;

/// lld gives what it has dropped an address from here on.
const TOMBSTONE: u64 = 0xFFFF_FFFE;

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub origins: Range<u32>,
    /// An index of [`Lines::files`].
    pub file: Option<usize>,
    pub line: Option<u32>,
    pub return_type: TypeId,
    pub is_optimised: bool,
    /// The local that has the address of its frame.
    pub frame_base: Option<u32>,
    pub variables: Vec<Variable>,
}

#[derive(Default)]
pub struct Dwarf {
    pub lines: Lines,
    pub types: types::Types,
    /// By their first origins.
    functions: BTreeMap<u32, Function>,
    /// With their addresses.
    pub globals: Vec<(u32, Variable)>,
}

/// One compilation unit.
struct Reading<'a, 'b> {
    unit: UnitRef<'b, Reader<'a>>,
    /// For each of its own file numbers, an index of [`Lines::files`].
    files: Vec<usize>,
}

impl<'a> Reading<'a, '_> {
    /// A function that is also inlined leaves its name and the like to an abstract entry.
    fn attribute(&self, entry: &Entry<'a>, name: DwAt) -> Option<AttributeValue<Reader<'a>>> {
        entry
            .attr_value(name)
            .or_else(|| self.entry_at(entry.attr_value(DW_AT_abstract_origin)?)?.attr_value(name))
    }

    fn entry_at(&self, reference: AttributeValue<Reader<'a>>) -> Option<Entry<'a>> {
        let AttributeValue::UnitRef(offset) = reference else { return None };
        self.unit.entry(offset).ok()
    }

    fn name(&self, entry: &Entry<'a>) -> Option<String> {
        Some(
            self.unit
                .attr_string(self.attribute(entry, DW_AT_name)?)
                .ok()?
                .to_string_lossy()
                .into(),
        )
    }

    fn number(&self, entry: &Entry<'a>, name: DwAt) -> Option<u64> {
        match self.attribute(entry, name)? {
            AttributeValue::FileIndex(index) => Some(index),
            AttributeValue::Encoding(encoding) => Some(encoding.0.into()),
            other => other.udata_value(),
        }
    }

    fn declared_at(&self, entry: &Entry<'a>) -> (Option<usize>, Option<u32>) {
        let file = self
            .number(entry, DW_AT_decl_file)
            .and_then(|number| self.files.get((number as usize).checked_sub(1)?));
        (file.copied(), self.number(entry, DW_AT_decl_line).map(|line| line as u32))
    }

    fn ranges(&self, entry: &Entry<'a>) -> Vec<Range<u32>> {
        // gimli takes an end beyond the tombstone for an error.
        let Ok(mut all) = self.unit.die_ranges(entry) else { return Vec::new() };
        let living = std::iter::from_fn(|| all.next().ok().flatten())
            .filter(|range| (1..TOMBSTONE).contains(&range.begin));
        living.map(|range| range.begin as u32..range.end as u32).collect()
    }

    fn read_entries(&self, into: &mut Dwarf) -> gimli::Result<()> {
        into.types.firsts.push(into.types.records.len());
        // By depth: where that scope is, and its function. An inlined one has no scope.
        let mut scopes = Vec::<Option<(Vec<Range<u32>>, u32)>>::new();
        let mut entries = self.unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            scopes.truncate(entry.depth() as usize);
            let outer = scopes.last().cloned().flatten();
            scopes.push(match entry.tag() {
                gimli::DW_TAG_subprogram => self.ranges(entry).pop().map(|origins| {
                    into.functions.insert(
                        origins.start,
                        self.function(entry, origins.clone(), &mut into.types),
                    );
                    (vec![origins.clone()], origins.start)
                }),
                gimli::DW_TAG_lexical_block => {
                    outer.map(|(_, function)| (self.ranges(entry), function))
                }
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                    let (scope, function) = outer.unzip();
                    if let Some(variable) =
                        self.variable(entry, scope.unwrap_or_default(), &mut into.types)?
                    {
                        match function.and_then(|start| into.functions.get_mut(&start)) {
                            Some(function) => function.variables.push(variable),
                            None => into
                                .globals
                                .extend(self.address_of(entry).map(|address| (address, variable))),
                        }
                    }
                    None
                }
                // Its constants can be named even if no variable has the type.
                gimli::DW_TAG_enumeration_type => {
                    into.types.id_of(Some(entry.offset()));
                    None
                }
                _ => None,
            });
        }
        self.finish_types(&mut into.types)
    }

    fn function(
        &self,
        entry: &Entry<'a>,
        origins: Range<u32>,
        types: &mut types::Types,
    ) -> Function {
        let (file, line) = self.declared_at(entry);
        Function {
            name: self.name(entry).unwrap_or_default(),
            origins,
            file,
            line,
            return_type: self.type_of(entry, types),
            // clang says so only of optimised code.
            is_optimised: entry.attr_value(DW_AT_GNU_all_call_sites).is_some(),
            frame_base: match self.spot_of(entry, DW_AT_frame_base) {
                Some(Spot::Local(local)) => Some(local),
                _ => None,
            },
            variables: Vec::new(),
        }
    }
}

impl Dwarf {
    pub fn read(sections: &HashMap<&str, &[u8]>) -> Result<Self, BuildError> {
        let read = || -> gimli::Result<Self> {
            let section = |id: gimli::SectionId| {
                Reader::new(sections.get(id.name()).copied().unwrap_or_default(), LittleEndian)
            };
            let (dwarf, mut all) =
                (gimli::Dwarf::load(|id| gimli::Result::Ok(section(id)))?, Self::default());
            let mut headers = dwarf.units();
            while let Some(header) = headers.next()? {
                let unit = dwarf.unit(header)?;
                let unit = unit.unit_ref(&dwarf);
                Reading { files: all.lines.add(unit)?, unit }.read_entries(&mut all)?;
            }
            Ok(all)
        };
        read()
            .map_err(|why| BuildError::new(format!("cannot read clang's debug information: {why}")))
    }

    pub fn function_at(&self, origin: u32) -> Option<&Function> {
        self.functions
            .range(..=origin)
            .next_back()
            .map(|(_, it)| it)
            .filter(|it| it.origins.contains(&origin))
    }

    pub fn is_unoptimised(&self, origin: u32) -> bool {
        self.function_at(origin).is_some_and(|function| !function.is_optimised)
    }

    /// The locals that the function's variables are found by, and whether each has to last until it returns.
    pub fn locals_noted_in(&self, origin: u32) -> BTreeMap<u32, bool> {
        let Some(function) = self.function_at(origin) else { return BTreeMap::new() };
        let spots = function.variables.iter().flat_map(|variable| &variable.spots);
        let locals = spots.filter_map(|(_, spot)| match *spot {
            Spot::Local(local) => Some((local, false)),
            Spot::Behind(local) => Some((local, !function.is_optimised)),
            _ => None,
        });
        locals.chain(function.frame_base.map(|local| (local, false))).collect()
    }

    fn at(&self, (file, line): (Option<usize>, Option<u32>), why: &str) -> Diagnostic {
        let path: Option<&PathBuf> = file.map(|file| &self.lines.files[file]);
        match path.zip(line) {
            Some((path, line)) => Diagnostic::new(format!("{}:{line}: {why}", path.display())),
            None => Diagnostic::new(why),
        }
    }

    pub fn blame(&self, origin: u32, why: &str) -> Diagnostic {
        let of_function = || self.function_at(origin).map(|it| (it.file, it.line));
        let place = self.lines.at(origin).map(|row| (Some(row.file), Some(row.line)));
        self.at(place.or_else(of_function).unwrap_or_default(), why)
    }

    pub fn too_much_data(&self, data_end: u32) -> BuildError {
        let why = format!(
            "the data takes {} bytes, and {} fit",
            data_end - DATA_BASE,
            SPACE_BYTES as u32 - DATA_BASE
        );
        let bytes = |it: &Variable| self.types.spelled(it.type_id).1;
        BuildError(vec![match self.globals.iter().map(|(_, it)| it).max_by_key(|it| bytes(it)) {
            Some(it) => self.at(
                (it.file, it.line),
                &format!("{why}. '{}' is the largest, with {}", it.name, bytes(it)),
            ),
            None => Diagnostic::new(why),
        }])
    }
}
