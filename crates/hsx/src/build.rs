//! `hsx cc`, `hsx asm`, `hsx link` and `hsx disasm`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use hsx_image::Format;
use hsx_support::{files, text};
use hsx_toolchain::{
    BuildError, CompileOptions, LinkOptions, Program, Unit, compile, link, listing,
};

use crate::terminal;

#[derive(Args)]
#[command(mut_arg("inputs", |it| it.help("C sources, and any assembly (.mvasm) or objects (.hxo) that go with them")))]
pub struct Cc {
    /// How much to optimise; s and z are for size
    #[arg(short = 'O', value_name = "LEVEL", default_value = "0", value_parser = ["0", "1", "2", "3", "s", "z", "g"], overrides_with = "level")]
    level: String,

    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<String>,

    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,

    /// One of clang's warning options, such as -Wall or -Werror
    #[arg(short = 'W', value_name = "WARNING")]
    warning: Vec<String>,

    /// The language standard
    #[arg(long, value_name = "NAME", default_value = "gnu17")]
    std: String,

    /// Accepted, as symbols are always written
    #[arg(short = 'g', hide = true)]
    debug: bool,

    /// Do not report the sizes
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    link: Link,
}

#[derive(Args)]
pub struct Asm {
    /// Assemble one source into a .hxo object and its .dbg, without linking
    #[arg(short = 'c', conflicts_with_all = ["format", "app_name", "single_instance", "req_cap"])]
    object_only: bool,

    #[command(flatten)]
    link: Link,
}

#[derive(Args)]
pub struct Link {
    /// Sources (.mvasm) and objects (.hxo), in the order in which they are joined
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The file to write [default: the first input's name, with .hxe or .hxo]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The image's format version; 1 has no app name and no metadata
    #[arg(long, value_name = "VERSION", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=2))]
    format: u8,

    /// The name of its task [default: the output's stem]
    #[arg(long, value_name = "NAME")]
    app_name: Option<String>,

    /// Let an executive load only one instance of it
    #[arg(long)]
    single_instance: bool,

    /// The mask of capabilities to state in the header
    #[arg(long, value_name = "MASK", default_value = "0", value_parser = mask)]
    req_cap: u16,
}

#[derive(Args)]
pub struct Disasm {
    /// An image, or a source or object to build first
    program: PathBuf,

    /// Take names and lines from this file instead of the .sym beside the image
    #[arg(long, value_name = "FILE")]
    symbols: Option<PathBuf>,
}

fn mask(text: &str) -> Result<u16, &'static str> {
    text::integer(text)
        .and_then(|number| number.try_into().ok())
        .ok_or("expected a number from 0 to 0xffff")
}

impl Cc {
    pub fn execute(mut self) -> Result<()> {
        let output = self.link.output("hxe")?;
        let sources = Vec::from_iter(
            self.link.inputs.extract_if(.., |input| files::has_extension(input, "c")),
        );
        if sources.is_empty() {
            bail!("none of the inputs is a .c file; 'hsx asm' builds assembly alone");
        }
        let mut flags = vec![format!("-O{}", self.level), format!("-std={}", self.std)];
        for (flag, values) in [("-I", &self.include), ("-D", &self.define), ("-W", &self.warning)] {
            flags.extend(
                values
                    .iter()
                    .filter(|value| !value.is_empty())
                    .map(|value| format!("{flag}{value}")),
            );
        }
        let compiled = compile(&sources, self.link.units()?, &CompileOptions { flags })?;
        compiled.warnings.iter().for_each(terminal::warning);
        let linked = link(&compiled.units, &output, &self.link.options())?;
        linked.write()?;
        if self.quiet {
            return Ok(());
        }
        let (name, image) = (output.to_string_lossy(), &linked.image);
        let more = if compiled.is_stack_bounded {
            ""
        } else {
            ", without recursion and calls through pointers"
        };
        Ok(terminal::print(&format!(
            "{}: {} bytes of code, {} of data, and up to {} of stack{more}\n",
            text::printable(&name),
            image.code.len(),
            image.data.len(),
            compiled.stack_bytes
        ))?)
    }
}

impl Asm {
    pub fn execute(self) -> Result<()> {
        let names_object =
            self.link.output.as_ref().is_some_and(|output| files::has_extension(output, "hxo"));
        if !self.object_only && !names_object {
            return self.link.execute();
        }
        if self.link.inputs.len() > 1 {
            bail!("an object is made from one source; assemble them one at a time");
        }
        let output = self.link.output("hxo")?;
        Ok(self.link.units()?[0].write(&output)?)
    }
}

impl Link {
    fn options(&self) -> LinkOptions {
        LinkOptions {
            format: if self.format == 1 { Format::V1 } else { Format::V2 },
            app_name: self.app_name.clone(),
            single_instance: self.single_instance,
            required_capabilities: self.req_cap,
        }
    }

    pub fn execute(self) -> Result<()> {
        let output = self.output("hxe")?;
        Ok(link(&self.units()?, &output, &self.options())?.write()?)
    }

    fn output(&self, extension: &str) -> Result<PathBuf> {
        let output =
            self.output.clone().unwrap_or_else(|| self.inputs[0].with_extension(extension));
        let identity = |path: &Path| path.canonicalize().ok();
        if identity(&output).is_some_and(|existing| {
            self.inputs.iter().any(|input| identity(input).as_ref() == Some(&existing))
        }) {
            bail!("{} is an input, and would be overwritten", output.display());
        }
        Ok(output)
    }

    /// Reports the errors of every input, not just the first's.
    fn units(&self) -> Result<Vec<Unit>> {
        let (mut units, mut errors) = (Vec::new(), Vec::new());
        for input in &self.inputs {
            match Unit::load(input) {
                Ok(unit) => units.push(unit),
                Err(BuildError(more)) => errors.extend(more),
            }
        }
        units.iter().flat_map(|unit| &unit.warnings).for_each(terminal::warning);
        if errors.is_empty() { Ok(units) } else { Err(BuildError(errors).into()) }
    }
}

impl Disasm {
    pub fn execute(self) -> Result<()> {
        let mut program = Program::load(&self.program)?;
        match &self.symbols {
            Some(path) => program.choose_symbols(path)?,
            None => program.find_symbols(),
        }
        program.warnings.iter().for_each(terminal::warning);
        Ok(terminal::print(&listing(&program.image, program.symbols.as_ref()))?)
    }
}
