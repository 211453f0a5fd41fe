//! All that is known about one program, indexed for the questions that a debugger asks.

mod functions;
mod lines;
mod locations;
mod sources;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use hsx_image::symbols::{SymbolFile, Symbols, TypeId};
use hsx_image::{Header, Image, SPACE_BYTES, isa};
use hsx_protocol::Place;
use hsx_toolchain::Program;

use crate::expr::{Type, Types};
pub use functions::Function;
pub use lines::Line;
use lines::LineTable;
pub use sources::{KeptSource, Sources};

#[derive(Debug)]
pub struct Global {
    pub name: String,
    pub address: u32,
    pub ty: Type,
    pub type_id: Option<TypeId>,
    /// In C, and so hidden from other sources.
    pub is_static: bool,
}

#[derive(Debug)]
pub struct ProgramInfo {
    pub path: PathBuf,
    pub image: Arc<Image>,
    pub header: Header,
    /// As they were read, for a recording.
    pub symbols: Option<SymbolFile>,
    /// The file of their own that they were read from.
    pub symbols_path: Option<PathBuf>,
    /// Every file that loading it has read.
    pub inputs: Vec<PathBuf>,
    pub lines: LineTable,
    pub sources: Sources,
    /// The names of those that have changed since the build.
    pub edited_sources: Vec<String>,
    /// The address of each instruction.
    pub starts: Vec<u32>,
    /// Both by address.
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    pub types: Types,
    /// Every name of a code address, functions included.
    pub labels: BTreeMap<String, Vec<u32>>,
    label_at: BTreeMap<u32, String>,
    /// The names of the sources that our assembler read.
    assembled: HashSet<String>,
    global_named: BTreeMap<String, Vec<usize>>,
}

impl ProgramInfo {
    /// `source_roots` are further folders to seek sources in.
    pub fn new(mut program: Program, source_roots: Vec<PathBuf>) -> Self {
        let sources = Sources::new(std::mem::take(&mut program.sources), source_roots);
        Self::with_sources(program, sources)
    }

    pub fn with_sources(program: Program, mut sources: Sources) -> Self {
        let Program { path, image, header, symbols, symbols_path, mut inputs, .. } = program;
        inputs.extend([&path].into_iter().chain(&symbols_path).cloned());
        let mut file = symbols.clone().unwrap_or_default();
        let code_length = image.code.len() as u32;
        let lines = LineTable::new(&file.instructions, image.code.len(), &mut sources);

        let variables: HashSet<&str> =
            file.symbols.variables.iter().map(|v| v.name.as_str()).collect();
        let (exported_code, exported_data): (Vec<_>, Vec<_>) = file
            .symbols
            .exports()
            .filter(|(_, name)| !variables.contains(name))
            .map(|(address, name)| (address, name.to_owned()))
            .partition(|(address, _)| *address < code_length);
        let types = Types::new(&file.types, &file.first_type_ids);
        let globals = globals(&file.symbols, &types, exported_data);
        let functions = functions::collect(&mut file.symbols, &exported_code, &lines, code_length);

        let (mut labels, mut label_at) = (BTreeMap::<String, Vec<u32>>::new(), BTreeMap::new());
        let private = file.symbols.code_labels.into_iter().map(|label| (label.address, label.name));
        let named = functions
            .iter()
            .map(|f| (f.code.start, f.name.clone()))
            .chain(exported_code)
            .chain(private);
        let mut seen = HashSet::new();
        for (address, name) in
            named.filter(|named| named.0 < code_length && seen.insert(named.clone()))
        {
            label_at.entry(address).or_insert_with(|| name.clone());
            labels.entry(name).or_default().push(address);
        }
        let mut global_named = BTreeMap::<_, Vec<_>>::new();
        globals
            .iter()
            .enumerate()
            .for_each(|(index, it)| global_named.entry(it.name.clone()).or_default().push(index));
        let edited_sources = sources.edited_since(&file.sources);
        let is_c = |pc| {
            functions::containing(&functions, pc)
                .is_some_and(|index| functions[index].return_type_id.is_some())
        };
        let compiled: HashSet<_> = file
            .instructions
            .iter()
            .filter(|it| is_c(it.pc))
            .filter_map(|it| it.file.as_ref())
            .collect();
        let assembled = file
            .sources
            .into_iter()
            .map(|digest| digest.file)
            .filter(|name| !compiled.contains(name))
            .collect();
        let starts = isa::boundaries(&image.code, 0).collect();
        Self {
            path,
            types,
            image,
            header,
            symbols,
            symbols_path,
            inputs,
            lines,
            sources,
            edited_sources,
            starts,
            functions,
            globals,
            labels,
            label_at,
            assembled,
            global_named,
        }
    }

    /// For a task of which a recording has nothing else.
    pub fn bare(task: &hsx_runtime::Task) -> Self {
        Self::new(
            Program::without_symbols(
                task.name.clone().into(),
                task.image.clone(),
                Header::default(),
            ),
            Vec::new(),
        )
    }

    /// The program as it is loaded, ready to be given other symbols.
    pub fn without_symbols(&self) -> Program {
        Program::without_symbols(self.path.clone(), self.image.clone(), self.header.clone())
    }

    pub fn function_at(&self, pc: u32) -> Option<&Function> {
        functions::containing(&self.functions, pc).map(|index| &self.functions[index])
    }

    /// Whether the code at `pc` is a compiler's.
    pub fn is_compiled(&self, pc: u32) -> bool {
        let name = self.line_at(pc).map(|line| self.sources.name(line.file));
        name.is_some_and(|name| {
            ["c", "h"].iter().any(|end| hsx_support::files::has_extension(name.as_ref(), end))
        })
    }

    pub fn global(&self, name: &str) -> Option<&Global> {
        self.globals_named(name).min_by_key(|global| global.is_static)
    }

    pub fn globals_named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Global> + use<'a> {
        self.global_named.get(name).into_iter().flatten().map(|&index| &self.globals[index])
    }

    pub fn label_at(&self, pc: u32) -> Option<&str> {
        self.label_at.get(&pc).map(String::as_str)
    }

    /// The line to show for `pc`. Frame set-up has none of its own: a prologue shows the function's
    /// first line, and anything later the line before it.
    pub fn line_at(&self, pc: u32) -> Option<Line> {
        self.lines.at(pc)?.line.or_else(|| {
            let function = self.function_at(pc)?;
            if pc >= function.body {
                return self.lines.within(function.body..pc).iter().rev().find_map(|row| row.line);
            }
            let first = self.lines.at(function.body)?.line?;
            Some(Line { number: function.line.unwrap_or(first.number), ..first })
        })
    }

    pub fn place(&self, pc: u32) -> Place {
        let line = self.line_at(pc);
        Place {
            is_tail_call: false,
            file: line.map(|line| self.sources.name(line.file).to_owned()),
            line: line.map(|line| line.number),
            function: self.function_at(pc).map(|function| function.name.clone()),
            address: Some(pc),
            path: line
                .and_then(|line| self.sources.path(line.file))
                .map(|path| path.to_string_lossy().into_owned()),
        }
    }

    /// `main+8`, for an address in a function.
    pub fn code_symbol(&self, pc: u32) -> Option<String> {
        let in_function = || self.function_at(pc).map(|f| with_offset(&f.name, pc - f.code.start));
        self.label_at(pc).map(str::to_owned).or_else(in_function)
    }

    /// `table+4`, for an address in a global.
    pub fn data_symbol(&self, address: u32) -> Option<String> {
        let index =
            self.globals.partition_point(|global| global.address <= address).checked_sub(1)?;
        let (global, offset) = (&self.globals[index], address - self.globals[index].address);
        (offset < global.ty.size()).then(|| with_offset(&global.name, offset))
    }
}

fn with_offset(name: &str, offset: u32) -> String {
    if offset == 0 { name.to_owned() } else { format!("{name}+{offset}") }
}

fn globals(symbols: &Symbols, types: &Types, exported_data: Vec<(u32, String)>) -> Vec<Global> {
    let listed = symbols.variables.iter().map(|variable| Global {
        name: variable.name.clone(),
        address: variable.address,
        type_id: variable.type_id,
        is_static: variable.type_id.is_some() && variable.scope.as_deref() == Some("static"),
        ty: types.of(variable.type_id, variable.type_name.as_deref(), variable.size),
    });
    let unlisted = exported_data.into_iter().map(|(address, name)| Global {
        name,
        address,
        ty: Type::INT,
        type_id: None,
        is_static: false,
    });
    let mut globals: Vec<Global> =
        listed.chain(unlisted).filter(|g| (g.address as usize) < SPACE_BYTES).collect();
    globals.sort_by_key(|global| global.address);
    globals
}
