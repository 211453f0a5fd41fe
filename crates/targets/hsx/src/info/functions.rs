//! Functions and their locals.

use std::collections::HashMap;
use std::ops::Range;

use hsx_image::isa::{Instruction, Opcode, Reg};
use hsx_image::symbols::{self, Location, Symbols};

use super::lines::LineTable;

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub code: Range<u32>,
    /// The first instruction after the prologue.
    pub body: u32,
    /// Where it is declared.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub locals: Vec<symbols::Local>,
    pub return_type_id: Option<symbols::TypeId>,
}

impl Function {
    /// The locals by which a name can be meant on `line`, in order of declaration.
    ///
    /// Only `hsx cc` says which block a local belongs to. Among several of one name, the one declared
    /// last before the line is the best guess.
    pub fn visible_locals(&self, pc: u32, line: Option<u32>) -> Vec<&symbols::Local> {
        let mut visible: Vec<&symbols::Local> = Vec::new();
        let mut positions = HashMap::new();
        let is_in_scope = |local: &&symbols::Local| {
            local.block.as_ref().is_none_or(|block| block.iter().any(|code| code.contains(&pc)))
        };
        for local in self.locals.iter().filter(is_in_scope) {
            let position = *positions.entry(&local.name).or_insert(visible.len());
            match visible.get_mut(position) {
                Some(earlier) if local.line <= line => *earlier = local,
                Some(_) => {}
                None => visible.push(local),
            }
        }
        visible
    }

    /// Where a local is at `pc`, and the code over which that holds.
    pub fn location_of<'a>(
        &self,
        local: &'a symbols::Local,
        pc: u32,
    ) -> Option<(&'a Location, Range<u32>)> {
        let ranges = || {
            local.locations.iter().filter_map(|range| {
                let reaches_the_end =
                    range.end.saturating_add(8) > self.code.end && local.type_id.is_none();
                Some((
                    range.location.as_ref()?,
                    range.start..if reaches_the_end { self.code.end } else { range.end },
                ))
            })
        };
        // The Python compiler's ranges are rough, but a stack slot never moves.
        let slot = || ranges().find(|(location, _)| matches!(location, Location::Stack { .. }));
        match ranges().rfind(|(_, range)| range.contains(&pc)).or_else(slot)? {
            (slot @ Location::Stack { .. }, _) => Some((slot, self.code.clone())),
            other => Some(other),
        }
    }

    /// Whether R7 points to this function's own frame, and its parameters are in place.
    pub fn has_frame_at(&self, pc: u32, code: &[u8]) -> bool {
        let is_changing_frames = Instruction::fetch(code, pc).is_ok_and(|it| match it.opcode {
            Opcode::Ret => true,
            Opcode::Push => it.rs1 == Reg::FRAME && pc == self.code.start,
            Opcode::Mov => (it.rd, it.rs1) == (Reg::FRAME, Reg::SP_COPY),
            _ => false,
        });
        pc >= self.body && !is_changing_frames
    }
}

/// By address, without overlaps. An exported label outside every listed function starts one too,
/// which is all that is known of a hand-written object without debug information.
pub fn collect(
    symbols: &mut Symbols,
    exported_code: &[(u32, String)],
    lines: &LineTable,
    code_length: u32,
) -> Vec<Function> {
    let function = |name: &str, start: u32, size: u32, file: Option<String>, line: Option<u32>| {
        let end = if size == 0 { code_length } else { start.saturating_add(size).min(code_length) };
        Function {
            name: name.to_owned(),
            code: start..end,
            body: start,
            file,
            line,
            locals: Vec::new(),
            return_type_id: None,
        }
    };
    let listed = symbols.functions.iter().filter(|listed| listed.address < code_length);
    let mut functions: Vec<Function> = listed
        .map(|f| Function {
            return_type_id: f.return_type_id,
            ..function(&f.name, f.address, f.size, f.file.clone(), f.line)
        })
        .collect();
    put_in_order(&mut functions);
    let unlisted =
        exported_code.iter().filter(|(address, _)| containing(&functions, *address).is_none());
    let unlisted: Vec<Function> =
        unlisted.map(|(address, name)| function(name, *address, 0, None, None)).collect();
    functions.extend(unlisted);
    put_in_order(&mut functions);

    for function in &mut functions {
        let first_statement = lines.within(function.code.clone()).iter().find(|row| !row.is_setup);
        let has_prologue = lines.at(function.code.start).is_some_and(|row| row.is_setup);
        function.body =
            first_statement.filter(|_| has_prologue).map_or(function.body, |row| row.pc);
    }
    let by_name: HashMap<String, usize> =
        functions.iter().enumerate().map(|(index, f)| (f.name.clone(), index)).collect();
    for local in std::mem::take(&mut symbols.locals) {
        // Private functions of different objects can share a name, so the address decides first.
        let by_address =
            local.locations.first().and_then(|range| containing(&functions, range.start));
        let owner = by_address.filter(|&index| functions[index].name == local.function);
        if let Some(index) = owner.or_else(|| by_name.get(&local.function).copied()) {
            functions[index].locals.push(local);
        }
    }
    functions
}

fn put_in_order(functions: &mut Vec<Function>) {
    functions.sort_by_key(|function| function.code.start);
    functions.dedup_by_key(|function| function.code.start);
    for next in 1..functions.len() {
        functions[next - 1].code.end = functions[next - 1].code.end.min(functions[next].code.start);
    }
}

pub fn containing(functions: &[Function], pc: u32) -> Option<usize> {
    let index = functions.partition_point(|function| function.code.start <= pc).checked_sub(1)?;
    functions[index].code.contains(&pc).then_some(index)
}
