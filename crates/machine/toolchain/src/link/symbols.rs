//! Making the `.sym` from the units' labels and whatever debug information they have.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use hsx_image::debug_info::{self, DebugInfo};
use hsx_image::isa::{boundaries, word_at};
use hsx_image::object::Section;
use hsx_image::symbols::{CodeLabel, Function, InstructionRecord, Local, LocalRange, Region};
use hsx_image::symbols::{SymbolFile, Variable};
use hsx_image::{DATA_BASE, Image};
use hsx_support::files;

use super::layout::{Layout, Placed};

pub fn describe(layout: &Layout, image: &Image, checksum: u32, output: &Path) -> SymbolFile {
    let region = |name: &str, kind: &str, start: u32, bytes: &[u8]| {
        let end = (start + bytes.len() as u32).checked_sub(1).filter(|&end| end >= start)?;
        Some(Region { name: name.to_owned(), kind: kind.to_owned(), start, end })
    };
    let regions =
        [region("code", "text", 0, &image.code), region("rodata", "data", DATA_BASE, &image.data)];
    let mut file = SymbolFile {
        hxe_path: output.file_name().map(|name| name.to_string_lossy().into_owned()),
        hxe_crc: Some(checksum),
        memory_regions: regions.into_iter().flatten().collect(),
        ..SymbolFile::default()
    };
    for placed in &layout.units {
        let debug = placed.unit.debug_seen_from(files::folder_of(output));
        add_labels(&mut file, placed, &debug);
        add_code(&mut file, placed, &debug, &image.code);
        file.sources.extend(debug.sources);
        file.types.extend(debug.types);
        file.first_type_ids.extend(debug.first_type_ids);
    }
    file.symbols.functions.sort_by_key(|function| function.address);
    file.instructions.sort_by_key(|record| record.pc);
    file
}

fn add_labels(file: &mut SymbolFile, placed: &Placed, debug: &DebugInfo) {
    let object = &placed.unit.object;
    let described: HashMap<&String, _> =
        debug.globals.iter().map(|global| (&global.name, global)).collect();
    let data_labels = object.labels.values().filter(|label| label.section == Section::Data);
    let ends: BTreeSet<u32> =
        data_labels.map(|label| label.offset).chain([object.data.len() as u32]).collect();
    let room_at = |offset: u32| {
        ends.range(offset.saturating_add(1)..).next().map_or(0, |end| end.saturating_sub(offset))
    };
    for (name, &label) in &object.exports {
        file.symbols.export(placed.symbol(label).address, name);
    }
    for (name, &label) in &object.labels {
        let address = placed.symbol(label).address;
        if label.section == Section::Text {
            file.symbols.code_labels.push(CodeLabel { name: name.clone(), address });
            continue;
        }
        let scope = if object.exports.contains_key(name) { "global" } else { "static" };
        file.symbols.variables.push(Variable {
            name: name.split_once(' ').map_or(&**name, |(own, _)| own).into(),
            address,
            size: described.get(name).map_or_else(|| room_at(label.offset), |global| global.size),
            scope: Some(scope.to_owned()),
            type_name: described.get(name).map(|global| global.type_name.clone()),
            type_id: described.get(name).and_then(|global| global.type_id),
        });
    }
}

fn add_code(file: &mut SymbolFile, placed: &Placed, debug: &DebugInfo, code: &[u8]) {
    let code = &code[..placed.code_start + 4 * placed.unit.object.code.len()];
    let starts: Vec<u32> = boundaries(code, placed.code_start as u32).collect();
    let address = |ordinal: u32| starts.get(ordinal as usize).copied();
    let address_or_end = |ordinal: u32| address(ordinal).unwrap_or(code.len() as u32);
    let file_name = |file: &Option<debug_info::File>| Some(file.as_ref()?.name()?.to_owned());

    // Last ordinal and name: by first ordinal, and by label.
    let (mut spans, mut by_label) = (BTreeMap::new(), HashMap::new());
    for function in &debug.functions {
        let Some(first) = function.mvasm_start_ordinal else { continue };
        let Some(start) = address(first) else { continue };
        let last = function.mvasm_end_ordinal.unwrap_or(first).max(first);
        let name = function.name.as_ref().unwrap_or(&function.function);
        spans.insert(first, (last, name));
        by_label.insert(&function.function, (last, name));
        file.symbols.functions.push(Function {
            name: name.clone(),
            linkage_name: function.linkage_name.clone(),
            address: start,
            size: address_or_end(last.saturating_add(1)) - start,
            file: file_name(&function.file),
            line: function.line,
            return_type_id: function.return_type_id,
        });
    }

    file.instructions.extend(debug.line_map.iter().filter_map(|line| {
        let ordinal = line.mvasm_ordinal?;
        let pc = address(ordinal)?;
        let function =
            spans.range(..=ordinal).next_back().filter(|(_, (last, _))| ordinal <= *last);
        Some(InstructionRecord {
            pc,
            word: word_at(code, pc)?,
            ordinal: Some(ordinal),
            mvasm_line: line.mvasm_line,
            function: function.map(|(_, (_, name))| (*name).clone()),
            source_kind: line.source_kind,
            file: line.source_file.clone(),
            directory: line.source_directory.clone(),
            line: line.source_line,
            column: line.source_column,
        })
    }));

    file.symbols.locals.extend(debug.variables.iter().filter_map(|local| {
        let &(last, function) = by_label.get(local.function.as_ref()?)?;
        let ranges = local.locations.iter().filter_map(|range| {
            let start = address(range.start_ordinal?)?;
            let end = address_or_end(range.end_ordinal.unwrap_or(last)).max(start);
            Some(LocalRange { start, end, location: range.location.clone() })
        });
        Some(Local {
            name: local.name.clone(),
            function: function.clone(),
            file: file_name(&local.file),
            directory: local.file.as_ref().and_then(|file| file.directory()).map(str::to_owned),
            line: local.line,
            type_name: local.type_name.clone(),
            type_id: local.type_id,
            is_parameter: local.is_parameter,
            block: local.block.as_ref().map(|block| {
                block.iter().map(|it| address_or_end(it.start)..address_or_end(it.end)).collect()
            }),
            locations: ranges.collect(),
        })
    }));
}
