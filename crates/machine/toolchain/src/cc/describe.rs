//! The debug information of the C code: its functions, its lines, and where its variables are.

use std::collections::BTreeSet;
use std::ops::Range;

use hsx_image::debug_info::{File, Function, Global, Line, Local, LocalRange};
use hsx_image::symbols::{Location, SourceDigest, SourceKind};
use hsx_support::files;

use super::allocate::Place;
use super::dwarf::{self, Spot, Variable};
use super::emit::{Code, Emitted};
use super::joining::Whole;
use super::layout::{Layout, Placed};
use super::translate::Translated;
use super::whereabouts::Holder;
use crate::unit::{Unit, name_and_folder};

/// Of one instruction.
struct Piece<'a> {
    ordinal: u32,
    emitted: &'a Emitted,
    /// An earlier instruction belongs to the same step.
    has_begun: bool,
}

fn pieces<'a>(function: &'a Translated, placed: &Placed, first_ordinal: u32) -> Vec<Piece<'a>> {
    let mut pieces = Vec::<Piece>::new();
    for (emitted, span) in function.listing.code.iter().zip(placed.addresses.windows(2)) {
        let count = match emitted.code {
            Code::Label(_) => 0,
            Code::Jump(..) | Code::Call(_) if span[1] - span[0] > 4 => 2,
            _ => 1,
        };
        for _ in 0..count {
            let has_begun = pieces.last().is_some_and(|last| last.emitted.step == emitted.step);
            pieces.push(Piece { ordinal: first_ordinal + pieces.len() as u32, emitted, has_begun });
        }
    }
    pieces
}

pub fn describe(whole: &Whole, layout: &Layout, unit: &mut Unit) {
    let paths = &whole.dwarf.lines.files;
    let file = |index: Option<usize>| {
        index
            .map(|index| name_and_folder(&paths[index]))
            .map(|(filename, directory)| File::Described { filename, directory })
    };
    let (mut ordinal, mut used_files) = (0, BTreeSet::new());
    for placed in &layout.placed {
        let function = &whole.program.functions[&placed.id];
        let (pieces, source) = (
            pieces(function, placed, ordinal),
            whole.dwarf.function_at(function.body.steps[0].origin),
        );
        // Static functions of several files may share a name.
        let (label, name) = (
            placed.id.to_string(),
            source.map_or(whole.module.functions[placed.id].name, |it| &it.name),
        );
        unit.debug.functions.push(Function {
            function: label.clone(),
            name: Some(name.into()),
            linkage_name: None,
            return_type_id: source.map(|it| it.return_type),
            file: file(source.and_then(|it| it.file)),
            line: source.and_then(|it| it.line),
            mvasm_start_ordinal: Some(ordinal),
            mvasm_end_ordinal: pieces.last().map(|last| last.ordinal),
        });
        ordinal += pieces.len() as u32;
        let Some(source) = source else { continue };
        for piece in &pieces {
            let row = whole.dwarf.lines.at(function.body.steps[piece.emitted.step].origin);
            let (source_file, source_directory) =
                row.map(|row| name_and_folder(&paths[row.file])).unwrap_or_default();
            let is_source = row.is_some_and(|row| {
                !piece.emitted.is_setup && (source.is_optimised || !row.is_prologue)
            });
            used_files.extend(row.map(|row| row.file));
            unit.debug.line_map.push(Line {
                mvasm_line: None,
                mvasm_ordinal: Some(piece.ordinal),
                source_kind: if is_source { SourceKind::Source } else { SourceKind::Compiler },
                source_file,
                source_directory,
                source_line: row.map(|row| row.line),
                source_column: row.and_then(|row| row.column),
            });
        }
        for variable in &source.variables {
            let spelled = whole.dwarf.types.spelled(variable.type_id);
            let is_in_block = variable.scope != std::slice::from_ref(&source.origins);
            unit.debug.variables.push(Local {
                name: variable.name.clone(),
                function: Some(label.clone()),
                file: file(variable.file),
                line: variable.line,
                type_name: Some(spelled.0.clone()),
                type_id: Some(variable.type_id),
                is_parameter: variable.is_parameter,
                block: is_in_block.then(|| block_of(function, variable, &pieces)),
                locations: ranges(&pieces, |piece| {
                    locate(function, source, (variable, &spelled), piece)
                }),
            });
        }
    }
    unit.debug.first_type_ids = whole.dwarf.types.firsts.clone();
    unit.debug.types = whole.dwarf.types.records.clone();
    for (address, variable) in &whole.dwarf.globals {
        add_global(unit, whole, *address, variable);
    }
    unit.debug.sources.extend(used_files.into_iter().filter_map(|index| {
        let (name, text) =
            (name_and_folder(&paths[index]).0?, files::read_text(&paths[index]).ok()?);
        Some(SourceDigest::new(&name, text.lines()))
    }));
}

fn add_global(unit: &mut Unit, whole: &Whole, address: u32, variable: &Variable) {
    // Static ones of several files may share a name. The linker drops what follows the space.
    let apart = if variable.is_external { String::new() } else { format!(" {address}") };
    let (name, label) = (&(variable.name.clone() + &apart), whole.data_label(address));
    unit.object.labels.insert(name.clone(), label);
    unit.object.exports.extend(variable.is_external.then(|| (name.clone(), label)));
    let (type_name, size) = whole.dwarf.types.spelled(variable.type_id);
    unit.debug.globals.push(Global {
        name: name.clone(),
        size,
        type_name,
        type_id: Some(variable.type_id),
    });
}

/// In ordinals.
fn block_of(function: &Translated, variable: &Variable, pieces: &[Piece]) -> Vec<Range<u32>> {
    let is_inside = |piece: &Piece| {
        variable.scope.iter().any(|it| it.contains(&function.body.steps[piece.emitted.step].origin))
    };
    let runs = pieces.split(|piece| !is_inside(piece));
    runs.filter_map(|run| Some(run.first()?.ordinal..run.last()?.ordinal + 1)).collect()
}

fn ranges(pieces: &[Piece], locate: impl Fn(&Piece) -> Option<Location>) -> Vec<LocalRange> {
    let mut ranges = Vec::<LocalRange>::new();
    for piece in pieces {
        let location = locate(piece);
        if ranges.last().map_or(location.is_some(), |last| last.location != location) {
            ranges.last_mut().into_iter().for_each(|last| last.end_ordinal = Some(piece.ordinal));
            ranges.push(LocalRange {
                start_ordinal: Some(piece.ordinal),
                end_ordinal: None,
                location,
            });
        }
    }
    ranges.retain(|range| range.location.is_some());
    ranges
}

fn locate(
    function: &Translated,
    source: &dwarf::Function,
    (variable, (spelled, bytes)): (&Variable, &(String, u32)),
    piece: &Piece,
) -> Option<Location> {
    let (step, frame) = (piece.emitted.step, function.frame);
    let origin = function.body.steps[step].origin;
    let (_, spot) = variable
        .spots
        .iter()
        .find(|(origins, _)| origins.contains(&origin))
        .filter(|_| !piece.emitted.is_setup)?;
    let holder = |local| function.whereabouts.holder((local, 0), step, piece.has_begun);
    let (size, fits_a_word) = (Some(*bytes), *bytes <= 4 && !spelled.contains('['));
    let in_a_word = |local| match holder(local)? {
        Holder::In(Place::Register(register)) => {
            Some(Location::Register { name: register.to_string() })
        }
        Holder::In(Place::Slot(slot)) => {
            Some(Location::Frame { below: 0, alignment: 4, offset: frame.slot_offset(slot) })
        }
        Holder::Const(bits) => Some(Location::Const { value: bits.into() }),
        Holder::Frame(_) => None,
    };
    Some(match *spot {
        Spot::Address(address) => Location::Memory { address },
        Spot::Frame(further) => {
            let Holder::Frame(base) = holder(source.frame_base?)? else { return None };
            let (offset, below) = (base + further, frame.upper_bytes);
            match frame.alignment {
                Some(alignment) => Location::Frame { below, alignment, offset },
                // What no instruction touches is given no room.
                None if below + offset.unsigned_abs() > frame.bytes => return None,
                None => Location::Stack { offset: offset - below as i32, size },
            }
        }
        Spot::Behind(local) => Location::Indirect { pointer: in_a_word(local)?.into() },
        _ if !fits_a_word => return None,
        Spot::Const(bits) => Location::Const { value: bits.into() },
        Spot::Local(local) => in_a_word(local)?,
    })
}
