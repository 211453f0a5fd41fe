//! Where each function lies, and so which jumps and calls are far ones.
//!
//! A jump reaches only the first 4 KiB, so that goes to the functions whose jumps run most.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use hsx_image::isa::{FIELD_MASK, Instruction, Opcode, Reg, SIGNED_FIELD};

use super::emit::{Code, Target};
use super::flow::Flow;
use super::ir::{FunctionId, Label};
use super::stubs::Stub;
use super::translate::Translated;

/// Where all is that the C functions refer to beside themselves.
pub struct Outside<'a> {
    /// The first address after it.
    pub code_end: u32,
    pub stubs: &'a BTreeMap<Stub, u32>,
    pub imports: &'a HashMap<FunctionId, u32>,
    /// Where the tables of `switch` statements go.
    pub data_end: u32,
}

pub struct Placed {
    pub id: FunctionId,
    /// Of each piece of its listing, and then its end.
    pub addresses: Vec<u32>,
    labels: HashMap<Label, usize>,
    is_far: Vec<bool>,
    tables: Vec<u32>,
}

pub struct Layout<'a> {
    functions: &'a BTreeMap<FunctionId, Translated>,
    outside: Outside<'a>,
    pub placed: Vec<Placed>,
    starts: HashMap<FunctionId, u32>,
}

pub fn stubs_for(function: &Translated) -> impl Iterator<Item = Stub> {
    function.listing.code.iter().filter_map(|it| match it.code {
        Code::Jump(_, Target::Stub(stub, _)) | Code::Call(Target::Stub(stub, _)) => Some(stub),
        _ => None,
    })
}

fn size_of(code: Code, is_far: bool) -> u32 {
    match code {
        Code::Label(_) => 0,
        Code::Plain(instruction) => instruction.size(),
        Code::Address(..) => 8,
        Code::Jump(..) | Code::Call(_) if is_far => 12,
        _ => 4,
    }
}

/// What it gains from near jumps, for each of its bytes.
fn hunger(function: &Translated) -> u64 {
    let flow = Flow::bare(&function.body);
    let jumps = flow
        .blocks
        .iter()
        .zip(flow.loop_depths())
        .filter(|(block, _)| !function.body.steps[block.steps.end - 1].targets().is_empty());
    let bytes: u32 = function.listing.code.iter().map(|it| size_of(it.code, false)).sum();
    (jumps.map(|(_, depth)| 1u64 << (2 * depth.min(3))).sum::<u64>() << 16)
        / u64::from(bytes.max(1))
}

impl<'a> Layout<'a> {
    /// `first` are those that assembly calls, as it can only call what is near.
    pub fn of(
        functions: &'a BTreeMap<FunctionId, Translated>,
        outside: Outside<'a>,
        first: &BTreeSet<FunctionId>,
    ) -> Self {
        let mut order = Vec::from_iter(functions.keys().copied());
        let bytes: u32 = functions
            .values()
            .flat_map(|it| &it.listing.code)
            .map(|it| size_of(it.code, false))
            .sum();
        if outside.code_end + bytes > FIELD_MASK {
            order.sort_by_cached_key(|id| {
                (!first.contains(id), std::cmp::Reverse(hunger(&functions[id])))
            });
        }
        let mut table_end = outside.data_end;
        let place = |id| {
            let listing = &functions[&id].listing;
            let labels = listing.code.iter().enumerate().filter_map(|(index, it)| match it.code {
                Code::Label(label) => Some((label, index)),
                _ => None,
            });
            let tables = listing.tables.iter().map(|table| {
                table_end += 2 * table.len() as u32;
                table_end - 2 * table.len() as u32
            });
            Placed {
                id,
                addresses: Vec::new(),
                labels: labels.collect(),
                is_far: vec![false; listing.code.len()],
                tables: tables.collect(),
            }
        };
        let placed = order.into_iter().map(place).collect();
        let mut layout = Self { functions, outside, placed, starts: HashMap::new() };
        layout.assign_addresses();
        while layout.lengthen() {
            layout.assign_addresses();
        }
        layout
    }

    fn assign_addresses(&mut self) {
        let mut address = self.outside.code_end;
        for placed in &mut self.placed {
            self.starts.insert(placed.id, address);
            placed.addresses = vec![address];
            for (emitted, &is_far) in
                self.functions[&placed.id].listing.code.iter().zip(&placed.is_far)
            {
                address += size_of(emitted.code, is_far);
                placed.addresses.push(address);
            }
        }
    }

    /// Tells whether any has turned out to be far. None ever becomes near again, so this ends.
    fn lengthen(&mut self) -> bool {
        let mut found = Vec::new();
        for (number, placed) in self.placed.iter().enumerate() {
            for (index, emitted) in self.functions[&placed.id].listing.code.iter().enumerate() {
                let is_far = match emitted.code {
                    Code::Jump(_, target) => self.address(placed, target) > FIELD_MASK,
                    Code::Call(target) => {
                        !SIGNED_FIELD.contains(&self.words_to(placed, index, target))
                    }
                    _ => false,
                };
                found.extend((is_far && !placed.is_far[index]).then_some((number, index)));
            }
        }
        found.iter().for_each(|&(number, index)| self.placed[number].is_far[index] = true);
        !found.is_empty()
    }

    fn words_to(&self, placed: &Placed, index: usize, target: Target) -> i64 {
        (i64::from(self.address(placed, target)) - i64::from(placed.addresses[index])) / 4
    }

    pub fn start_of(&self, id: FunctionId) -> u32 {
        self.starts
            .get(&id)
            .or(self.outside.imports.get(&id))
            .copied()
            .expect("all that is named is reached")
    }

    fn address(&self, placed: &Placed, target: Target) -> u32 {
        match target {
            Target::Label(label) => placed.addresses[placed.labels[&label]],
            Target::Function(id) => self.start_of(id),
            Target::Stub(stub, words) => self.outside.stubs[&stub] + 4 * words,
            Target::Table(index) => placed.tables[index],
        }
    }

    pub fn code_end(&self) -> u32 {
        self.placed
            .last()
            .and_then(|last| last.addresses.last().copied())
            .unwrap_or(self.outside.code_end)
    }

    pub fn has_far_jumps(&self) -> bool {
        self.placed.iter().any(|placed| {
            let code = self.functions[&placed.id].listing.code.iter().zip(&placed.is_far);
            code.into_iter()
                .any(|(emitted, &is_far)| is_far && matches!(emitted.code, Code::Jump(..)))
        })
    }

    /// The code, and the tables.
    pub fn encode(&self) -> (Vec<u32>, Vec<u8>) {
        let (mut words, mut tables) = (Vec::new(), Vec::new());
        for placed in &self.placed {
            let listing = &self.functions[&placed.id].listing;
            for (index, (emitted, &is_far)) in listing.code.iter().zip(&placed.is_far).enumerate() {
                let with_field = |opcode, field: u32| Instruction {
                    field: (field & FIELD_MASK) as u16,
                    ..Instruction::new(opcode)
                };
                let loading = |rd, target| Instruction {
                    rd,
                    literal: self.address(placed, target),
                    ..Instruction::new(Opcode::Ldi32)
                };
                let instructions = match emitted.code {
                    Code::Label(_) => vec![],
                    Code::Illegal => {
                        words.push(0);
                        continue;
                    }
                    Code::Plain(instruction) => vec![instruction],
                    Code::Address(register, target) => vec![loading(register, target)],
                    Code::Jump(opcode, target) if is_far => {
                        vec![
                            loading(Reg::R14, target),
                            with_field(opcode, self.outside.stubs[&Stub::Jump]),
                        ]
                    }
                    Code::Jump(opcode, target) => {
                        vec![with_field(opcode, self.address(placed, target))]
                    }
                    Code::Call(target) if is_far => {
                        vec![
                            loading(Reg::R14, target),
                            Instruction { rs1: Reg::R14, ..Instruction::new(Opcode::Call) },
                        ]
                    }
                    Code::Call(target) => {
                        vec![with_field(Opcode::Call, self.words_to(placed, index, target) as u32)]
                    }
                };
                words.extend(instructions.iter().flat_map(Instruction::words));
            }
            let targets = listing.tables.iter().flatten();
            tables.extend(targets.flat_map(|&label| {
                (self.address(placed, Target::Label(label)) as u16).to_le_bytes()
            }));
        }
        (words, tables)
    }
}
