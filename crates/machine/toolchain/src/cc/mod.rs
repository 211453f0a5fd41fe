//! The C compiler. clang and lld make WebAssembly with DWARF, and the rest translates that for the machine.
//!
//! `lower` turns a function into steps on words, `tidy` simplifies them, `allocate` gives each value a place,
//! `emit` chooses instructions, `layout` gives them addresses, and `describe` says what they came from.

mod allocate;
mod builder;
mod clang;
mod describe;
mod dwarf;
mod emit;
mod flow;
mod frame;
mod ir;
mod joining;
mod layout;
mod library;
mod lower;
mod marker;
mod module;
mod neighbours;
mod pragmas;
mod stubs;
mod tidy;
mod translate;
mod whereabouts;

use std::collections::BTreeSet;
use std::path::PathBuf;

use hsx_image::SPACE_BYTES;
use hsx_image::object::Object;

use crate::diagnostic::MAX_ERRORS;
use crate::{BuildError, Diagnostic, Unit};
use clang::Tools;
use dwarf::Dwarf;
use ir::{FunctionId, Value};
use lower::Surroundings;
use module::Module;
use neighbours::Neighbours;

/// What clang may call `main`, by its version and the parameters. A later one only calls an earlier one.
const MAIN_NAMES: [&str; 3] = ["__original_main", "__main_argc_argv", "main"];
/// The size of a task's stack under an executive.
const TASK_STACK_BYTES: u32 = 4096;

#[derive(Clone, Debug)]
pub struct CompileOptions {
    /// For clang, such as `-Os`, `-Iinclude` or `-DNDEBUG`.
    pub flags: Vec<String>,
}

#[derive(Debug)]
pub struct Compiled {
    /// To be linked in this order, as the C code's addresses are settled already.
    pub units: Vec<Unit>,
    pub warnings: Vec<Diagnostic>,
    /// The C sources, and the headers of their own that they include.
    pub inputs: BTreeSet<PathBuf>,
    /// Leaving out assembly, and unless it is bounded also recursion and calls through pointers.
    pub stack_bytes: u32,
    pub is_stack_bounded: bool,
}

/// A whole program: its C sources, and the assembly that they call or are called by.
pub fn compile(
    sources: &[PathBuf],
    mut assembly: Vec<Unit>,
    options: &CompileOptions,
) -> Result<Compiled, BuildError> {
    let tools = Tools::find()?;
    let mut objects = tools.compile(sources, &options.flags)?;
    // Its handlers are then wanted like any name that assembly uses.
    let object = Object { metadata: std::mem::take(&mut objects.declared), ..Object::default() };
    assembly.push(Unit { path: sources[0].clone(), object, ..Unit::default() });
    let neighbours = Neighbours::of(&assembly);
    let (wasm, mut warnings) = (tools.link(&objects, &neighbours)?, objects.warnings);

    let module = Module::read(&wasm)?;
    let dwarf = Dwarf::read(&module.custom_sections)?;
    let data_end = module.exports.get("__data_end").copied().unwrap_or(neighbours.data_end);
    if data_end as usize > SPACE_BYTES {
        return Err(dwarf.too_much_data(data_end));
    }
    if module.has_constructors() {
        return Err(BuildError::new(
            "nothing runs before main here; call the constructors from there",
        ));
    }
    let main = MAIN_NAMES.into_iter().find_map(|name| module.function_named(name));
    if main.is_none() && !neighbours.has_entry {
        return Err(BuildError::new("there is no function 'main' in any of the sources"));
    }

    let check_import = |name: &str| match neighbours.code.contains_key(name) {
        true => Ok(()),
        false => Err(format!(
            "the function '{name}' is not defined in any of the sources, or in hsx's library"
        )),
    };
    let named =
        module.functions.iter().enumerate().filter(|(_, it)| !it.is_local && it.body.is_some());
    let named = named.map(|(id, function)| (function.name, id)).collect();
    let around = Surroundings {
        module: &module,
        named,
        foreign_data: &neighbours.data,
        check_import: &check_import,
    };
    let wanted = BTreeSet::from_iter(
        neighbours.wanted.iter().filter_map(|name| module.function_named(name)),
    );
    let in_data = module.in_data.iter().map(|(&address, &it)| Ok((address, around.value_of(it)?)));
    let in_data: Vec<(u32, Value)> =
        in_data.collect::<Result<_, String>>().map_err(BuildError::new)?;
    let pointed_at = in_data.iter().filter_map(|(_, value)| value.function());
    let roots: Vec<FunctionId> =
        main.into_iter().chain(wanted.iter().copied()).chain(pointed_at).collect();

    let program = translate::translate(&around, &dwarf, &roots).map_err(|mut refusals| {
        refusals.dedup_by(|later, earlier| later.1 == earlier.1);
        BuildError(
            refusals
                .into_iter()
                .take(MAX_ERRORS)
                .map(|(origin, why)| dwarf.blame(origin, &why))
                .collect(),
        )
    })?;
    let stack_of = |id| program.functions.get(id).map(|it| it.stack_bytes);
    let stack_bytes = roots.iter().filter_map(stack_of).max().unwrap_or(0);
    if stack_bytes > TASK_STACK_BYTES {
        warnings.push(Diagnostic::new(format!(
            "it can take {stack_bytes} bytes of stack, and under an executive a task has {TASK_STACK_BYTES}"
        )));
    }
    let main = main.filter(|_| !neighbours.has_entry);
    let whole = joining::Whole {
        module: &module,
        dwarf: &dwarf,
        program: &program,
        neighbours: &neighbours,
        main,
        wanted,
        in_data,
        data_end,
        stack_bytes,
    };
    let units = whole.join(assembly, sources)?;
    let (inputs, is_stack_bounded) = (objects.inputs, program.is_stack_bounded);
    Ok(Compiled { units, warnings, inputs, stack_bytes, is_stack_bounded })
}
