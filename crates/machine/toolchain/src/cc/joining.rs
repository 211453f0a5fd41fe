//! Putting a program together: the stubs, then the assembly, then all of the C as one unit.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use hsx_image::object::{Label, Object, Section};
use hsx_image::{DATA_BASE, SPACE_BYTES};

use super::describe::describe;
use super::dwarf::Dwarf;
use super::ir::{Callee, FunctionId, Kind, Value};
use super::layout::{Layout, Outside, stubs_for};
use super::module::Module;
use super::neighbours::Neighbours;
use super::stubs::{FIRST_SP, HIGHEST_SP, Stub};
use super::translate::Program;
use crate::{BuildError, Unit};

/// What is reckoned for recursion, in choosing where the stack is.
const UNKNOWN_STACK_BYTES: u32 = 12 << 10;

pub struct Whole<'a> {
    pub module: &'a Module<'a>,
    pub dwarf: &'a Dwarf,
    pub program: &'a Program,
    pub neighbours: &'a Neighbours,
    /// Unless the assembly has the entry.
    pub main: Option<FunctionId>,
    /// Those that the assembly names.
    pub wanted: BTreeSet<FunctionId>,
    /// The words of data that lld could not fill in.
    pub in_data: Vec<(u32, Value)>,
    pub data_end: u32,
    pub stack_bytes: u32,
}

impl Whole<'_> {
    pub fn join(&self, assembly: Vec<Unit>, sources: &[PathBuf]) -> Result<Vec<Unit>, BuildError> {
        let functions = &self.program.functions;
        let tables = functions.values().flat_map(|it| &it.listing.tables);
        let all_data_end = self.data_end + tables.map(|table| 2 * table.len() as u32).sum::<u32>();
        if all_data_end.saturating_add(self.stack_bytes) > HIGHEST_SP {
            return Err(BuildError::new(format!(
                "{} bytes of data and {} of stack do not fit in {} together",
                all_data_end - DATA_BASE,
                self.stack_bytes,
                HIGHEST_SP - DATA_BASE
            )));
        }
        let mut stubs = BTreeSet::from_iter(functions.values().flat_map(stubs_for));
        let unknown = if self.program.is_stack_bounded { 0 } else { UNKNOWN_STACK_BYTES };
        let needed_top = all_data_end + self.stack_bytes + unknown;
        if self.main.is_some() && needed_top > FIRST_SP {
            stubs.insert(Stub::Start { main: 0 });
        }
        // A handler's address is one too, as 0 would mean that there is none.
        if self.has_function_pointers() || !self.wanted.is_empty() {
            stubs.insert(Stub::Null);
        }
        loop {
            let (mut addresses, mut assembly_start) = (BTreeMap::new(), 0);
            for &stub in &stubs {
                addresses.insert(stub, assembly_start);
                assembly_start += 4 * stub.assemble()?.object.code.len() as u32;
            }
            let (imports, code_start) =
                (self.imports(assembly_start), assembly_start + self.neighbours.code_bytes);
            let outside = Outside {
                code_end: code_start,
                stubs: &addresses,
                imports: &imports,
                data_end: self.data_end,
            };
            let layout = Layout::of(functions, outside, &self.wanted);
            if layout.has_far_jumps() && stubs.insert(Stub::Jump) {
                continue;
            }
            self.check_size(&layout)?;
            let main = self.main.map_or(0, |id| layout.start_of(id));
            let settled = stubs.into_iter().map(|stub| match stub {
                Stub::Start { .. } => Stub::Start { main }.assemble(),
                other => other.assemble(),
            });
            let mut units: Vec<Unit> = settled.collect::<Result<_, _>>()?;
            units.extend(assembly);
            let mut own = Unit {
                path: sources[0].clone(),
                object: self.object(&layout, code_start),
                guards_data: true,
                ..Unit::default()
            };
            describe(self, &layout, &mut own);
            units.push(own);
            return Ok(units);
        }
    }

    fn has_function_pointers(&self) -> bool {
        let is_address = |value: &Value| value.function().is_some();
        let mut steps = self.program.functions.values().flat_map(|it| &it.body.steps);
        self.in_data.iter().any(|(_, value)| is_address(value))
            || steps.any(|step| {
                step.kind == Kind::Call(Callee::Indirect) || step.operands.iter().any(is_address)
            })
    }

    fn imports(&self, assembly_start: u32) -> HashMap<FunctionId, u32> {
        let declared = self.module.functions.iter().enumerate().filter(|(_, it)| it.body.is_none());
        declared
            .filter_map(|(id, it)| Some((id, assembly_start + self.neighbours.code.get(it.name)?)))
            .collect()
    }

    fn check_size(&self, layout: &Layout) -> Result<(), BuildError> {
        let bytes = |placed: &&super::layout::Placed| {
            placed.addresses[placed.addresses.len() - 1] - placed.addresses[0]
        };
        match layout
            .placed
            .iter()
            .max_by_key(bytes)
            .filter(|_| layout.code_end() as usize > SPACE_BYTES)
        {
            None => Ok(()),
            Some(largest) => {
                let why = format!(
                    "the code takes {} bytes, and {SPACE_BYTES} fit. This function is the largest, with {}; -Os may help",
                    layout.code_end(),
                    bytes(&largest)
                );
                Err(BuildError(vec![
                    self.dwarf
                        .blame(self.program.functions[&largest.id].body.steps[0].origin, &why),
                ]))
            }
        }
    }

    fn object(&self, layout: &Layout, code_start: u32) -> Object {
        let ((code, tables), mut data) = (layout.encode(), self.module.data.clone());
        data.resize((self.data_end - DATA_BASE) as usize, 0);
        for &(address, value) in &self.in_data {
            let word = match value {
                Value::Function(id) => layout.start_of(id),
                Value::Const(word) => word,
                _ => unreachable!("it is a reference's value"),
            };
            data[(address - DATA_BASE) as usize..][..4].copy_from_slice(&word.to_le_bytes());
        }
        data.drain(..(self.neighbours.data_end - DATA_BASE) as usize);
        data.extend(tables);

        let mut object = Object { code, data, ..Object::default() };
        let in_code = |id| Label {
            section: Section::Text,
            offset: layout.start_of(id) - code_start,
            abs_addr: None,
        };
        for name in &self.neighbours.wanted {
            let variable =
                self.module.exports.get(&**name).map(|&address| self.data_label(address));
            let label = self.module.function_named(name).map(in_code).or(variable);
            object.exports.extend(label.map(|label| (name.clone(), label)));
        }
        object.exports.extend(self.main.map(|id| ("main".into(), in_code(id))));
        object.entry_symbol = Some("main".into());
        object
    }

    pub fn data_label(&self, address: u32) -> Label {
        Label { section: Section::Data, offset: address - self.neighbours.data_end, abs_addr: None }
    }
}
