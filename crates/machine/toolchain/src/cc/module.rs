//! What lld has linked: functions, data, and the addresses that only we can fill in.

use std::collections::{BTreeMap, HashMap};

use hsx_image::{DATA_BASE, SPACE_BYTES};
use wasmparser::{
    ConstExpr, DataKind, ExternalKind, FuncType, FunctionBody, Linking, LinkingSectionReader,
    Operator, Parser, Payload, RelocSectionReader, RelocationType, SymbolFlags, SymbolInfo,
    TypeRef, ValType,
};

use super::ir::FunctionId;
use crate::BuildError;

const STAND_IN: &str = "undefined_weak:";

pub struct Function<'a> {
    pub name: &'a str,
    pub signature: u32,
    /// An import has none.
    pub body: Option<FunctionBody<'a>>,
    pub is_local: bool,
}

/// What a word stands for whose value lld could not know.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    /// lld has put an index of its table there. We use the address, as assembly does.
    Function(FunctionId),
    Undefined {
        name: &'a str,
        addend: u32,
        is_weak: bool,
    },
}

#[derive(Default)]
pub struct Module<'a> {
    pub signatures: Vec<FuncType>,
    pub functions: Vec<Function<'a>>,
    /// Where the code starts in the file. Origins count from there.
    pub code_start: u64,
    /// From [`DATA_BASE`] on.
    pub data: Vec<u8>,
    /// By origin, and by address.
    pub in_code: BTreeMap<u32, Reference<'a>>,
    pub in_data: BTreeMap<u32, Reference<'a>>,
    /// The addresses of exported data.
    pub exports: HashMap<&'a str, u32>,
    pub custom_sections: HashMap<&'a str, &'a [u8]>,
}

/// How many of the machine's words it takes.
pub fn words_in(ty: ValType) -> usize {
    if matches!(ty, ValType::I64 | ValType::F64) { 2 } else { 1 }
}

fn constant(expression: &ConstExpr) -> wasmparser::Result<u32> {
    Ok(match expression.get_operators_reader().read()? {
        Operator::I32Const { value } => value as u32,
        _ => 0,
    })
}

/// What is only needed until the relocations have been read.
#[derive(Default)]
struct Reading<'a> {
    globals: Vec<u32>,
    data_start: u64,
    /// By its offset in the data section: each segment's address.
    segments: BTreeMap<u32, u32>,
    symbols: Vec<SymbolInfo<'a>>,
    bodies: usize,
}

impl<'a> Module<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, BuildError> {
        let (mut module, mut reading) = (Self::default(), Reading::default());
        let outcome = Parser::new(0)
            .parse_all(bytes)
            .try_for_each(|payload| module.take(payload?, &mut reading));
        outcome
            .map(|()| module)
            .map_err(|why| BuildError::new(format!("cannot read what lld has linked: {why}")))
    }

    pub fn function_named(&self, name: &str) -> Option<FunctionId> {
        self.functions.iter().position(|it| it.name == name && !it.is_local && it.body.is_some())
    }

    pub fn has_constructors(&self) -> bool {
        let caller = self.functions.iter().find(|it| it.name == "__wasm_call_ctors");
        let operators = caller.and_then(|it| it.body.as_ref()?.get_operators_reader().ok());
        operators
            .into_iter()
            .flatten()
            .any(|operator| matches!(operator, Ok(Operator::Call { .. })))
    }

    fn declare(&mut self, name: &'a str, signature: u32) {
        self.functions.push(Function { name, signature, body: None, is_local: true });
    }

    fn take(&mut self, payload: Payload<'a>, reading: &mut Reading<'a>) -> wasmparser::Result<()> {
        match payload {
            Payload::TypeSection(types) => {
                self.signatures = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    match import.ty {
                        TypeRef::Func(signature) => self.declare(import.name, signature),
                        TypeRef::Global(_) => reading.globals.push(0),
                        _ => {}
                    }
                }
                reading.bodies = self.functions.len();
            }
            Payload::FunctionSection(signatures) => signatures
                .into_iter()
                .try_for_each(|signature| signature.map(|it| self.declare("", it)))?,
            Payload::GlobalSection(globals) => {
                for global in globals {
                    reading.globals.push(constant(&global?.init_expr)?);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    let value = reading
                        .globals
                        .get(export.index as usize)
                        .filter(|_| export.kind == ExternalKind::Global);
                    self.exports.extend(value.map(|&address| (export.name, address)));
                }
            }
            Payload::CodeSectionStart { unchecked_range, .. } => {
                self.code_start = unchecked_range.start
            }
            Payload::CodeSectionEntry(body) => {
                self.functions
                    .get_mut(reading.bodies)
                    .into_iter()
                    .for_each(|it| it.body = Some(body.clone()));
                reading.bodies += 1;
            }
            Payload::DataSection(segments) => {
                reading.data_start = segments.range().start;
                for segment in segments {
                    let segment = segment?;
                    let DataKind::Active { offset_expr, .. } = &segment.kind else { continue };
                    let (address, length) = (constant(offset_expr)?, segment.data.len());
                    reading.segments.insert(
                        (segment.range.end - length as u64 - reading.data_start) as u32,
                        address,
                    );
                    let start = address.saturating_sub(DATA_BASE) as usize;
                    // More than fits is refused by its size alone.
                    if start + length <= SPACE_BYTES {
                        self.data.resize(self.data.len().max(start + length), 0);
                        self.data[start..start + length].copy_from_slice(segment.data);
                    }
                }
            }
            Payload::CustomSection(section) => {
                let reader = wasmparser::BinaryReader::new(section.data(), section.data_offset());
                match section.name() {
                    "linking" => self.take_symbols(LinkingSectionReader::new(reader)?, reading)?,
                    name @ ("reloc.CODE" | "reloc.DATA") => self.take_relocations(
                        RelocSectionReader::new(reader)?,
                        name == "reloc.CODE",
                        reading,
                    )?,
                    name => _ = self.custom_sections.insert(name, section.data()),
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn take_symbols(
        &mut self,
        linking: LinkingSectionReader<'a>,
        reading: &mut Reading<'a>,
    ) -> wasmparser::Result<()> {
        for part in linking {
            if let Linking::SymbolTable(symbols) = part? {
                reading.symbols = symbols.into_iter().collect::<Result<_, _>>()?;
            }
        }
        for symbol in &reading.symbols {
            if let SymbolInfo::Func { flags, index, name: Some(name) } = *symbol
                && let Some(function) =
                    self.functions.get_mut(index as usize).filter(|it| it.is_local)
            {
                (function.name, function.is_local) =
                    (name, flags.contains(SymbolFlags::BINDING_LOCAL));
            }
        }
        Ok(())
    }

    fn take_relocations(
        &mut self,
        section: RelocSectionReader,
        is_code: bool,
        reading: &Reading<'a>,
    ) -> wasmparser::Result<()> {
        use RelocationType::*;
        for entry in section.entries() {
            let entry = entry?;
            let reference = match (entry.ty, reading.symbols.get(entry.index as usize)) {
                // One that is missing has a stand-in for calls, but its address is null.
                (TableIndexSleb | TableIndexI32, Some(&SymbolInfo::Func { flags, index, .. }))
                    if !flags.contains(SymbolFlags::UNDEFINED | SymbolFlags::BINDING_WEAK)
                        && !self
                            .functions
                            .get(index as usize)
                            .is_some_and(|it| it.name.starts_with(STAND_IN)) =>
                {
                    Reference::Function(index as usize)
                }
                (
                    MemoryAddrLeb | MemoryAddrSleb | MemoryAddrI32,
                    Some(&SymbolInfo::Data { flags, name, symbol: None }),
                ) => {
                    let is_weak = flags.contains(SymbolFlags::BINDING_WEAK);
                    Reference::Undefined { name, addend: entry.addend as u32, is_weak }
                }
                _ => continue,
            };
            if is_code {
                self.in_code.insert(entry.offset, reference);
            } else if let Some((start, address)) =
                reading.segments.range(..=entry.offset).next_back()
            {
                self.in_data.insert(address + entry.offset - start, reference);
            }
        }
        Ok(())
    }
}
