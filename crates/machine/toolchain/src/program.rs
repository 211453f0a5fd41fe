//! Loading whatever a user names as a program, with whatever is known about its source.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hsx_image::sources::SourceFinder;
use hsx_image::symbols::SymbolFile;
use hsx_image::{Header, Image};
use hsx_support::files;

use crate::{BuildError, CompileOptions, Diagnostic, LinkOptions, Unit, compile, link};

#[derive(Debug)]
pub struct Program {
    pub path: PathBuf,
    pub image: Arc<Image>,
    /// With true addresses.
    pub symbols: Option<SymbolFile>,
    /// The file of their own that they were read from.
    pub symbols_path: Option<PathBuf>,
    /// The sources that it was built from in memory, with what they include.
    pub inputs: Vec<PathBuf>,
    pub sources: SourceFinder,
    pub warnings: Vec<Diagnostic>,
    pub header: Header,
}

impl Program {
    /// Reads an image, or builds C, assembly or an object in memory. An image's symbols are left to
    /// [`Program::find_symbols`], as running needs none.
    pub fn load(path: &Path) -> Result<Self, BuildError> {
        let completed =
            (path.extension().is_none() && !path.exists()).then(|| files::sibling(path, "hxe"));
        let path = completed.flatten().unwrap_or_else(|| path.to_owned());
        let bytes = files::read(&path).map_err(BuildError::new)?;

        if Image::has_magic(&bytes) || files::has_extension(&path, "hxe") {
            let in_file = |error| BuildError::new(format!("{}: {error}", path.display()));
            let image = Arc::new(Image::parse(&bytes).map_err(in_file)?);
            return Ok(Self::without_symbols(path, image, Header::of(&bytes)));
        }
        let (units, warnings, inputs) = if files::has_extension(&path, "c") {
            // As assembly does, it finds includes in the working folder too.
            let options = CompileOptions { flags: vec!["-iquote.".into()] };
            let compiled = compile(std::slice::from_ref(&path), Vec::new(), &options)?;
            (compiled.units, compiled.warnings, Vec::from_iter(compiled.inputs))
        } else {
            let is_object = files::has_extension(&path, "hxo");
            let mut unit =
                if is_object { Unit::load(&path) } else { Unit::assemble(&path, &bytes) }?;
            let warnings = std::mem::take(&mut unit.warnings);
            let inputs = std::mem::take(&mut unit.inputs);
            (vec![unit], warnings, inputs)
        };
        let linked = link(&units, &path, &LinkOptions::default())?;
        let bare = Self::without_symbols(path, Arc::new(linked.image), Header::of(&linked.bytes));
        Ok(Self { symbols: Some(linked.symbols), warnings, inputs, ..bare })
    }

    pub fn without_symbols(path: PathBuf, image: Arc<Image>, header: Header) -> Self {
        let sources = SourceFinder::new(files::folder_of(&path));
        Self {
            path,
            image,
            symbols: None,
            symbols_path: None,
            inputs: Vec::new(),
            sources,
            warnings: Vec::new(),
            header,
        }
    }

    /// The name of its task, unless the image has one.
    pub fn stem(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Reads the `.sym` beside an image, if there is one. Whatever is wrong with it is a warning.
    pub fn find_symbols(&mut self) {
        if self.symbols.is_none()
            && let Some(path) = files::sibling(&self.path, "sym")
            && let Err(error) = self.use_symbols(&path, false)
        {
            self.warnings.push(Diagnostic::new(format!("{error}; going on without symbols")));
        }
    }

    /// Reads symbols that the user has chosen, even if they were made for another image.
    pub fn choose_symbols(&mut self, path: &Path) -> Result<(), BuildError> {
        self.use_symbols(path, true)
    }

    /// Takes the text that a symbol file once had at `path`.
    pub fn adopt_symbols(&mut self, text: &str, path: &Path) -> Result<(), BuildError> {
        self.take_symbols(SymbolFile::parse(text, path).map_err(BuildError::new)?, path, false)
    }

    /// Unless `is_chosen`, symbols that were made for another image are refused.
    pub fn use_symbols(&mut self, path: &Path, is_chosen: bool) -> Result<(), BuildError> {
        self.take_symbols(SymbolFile::read(path).map_err(BuildError::new)?, path, is_chosen)?;
        self.symbols_path = Some(path.to_owned());
        Ok(())
    }

    fn take_symbols(
        &mut self,
        mut symbols: SymbolFile,
        path: &Path,
        is_chosen: bool,
    ) -> Result<(), BuildError> {
        let mut warn = |message: String| self.warnings.push(Diagnostic::new(message));
        if let Some(other) = symbols.hxe_crc.filter(|&crc| crc != self.header.checksum) {
            let complaint = format!(
                "{} belongs to another image: it was made for checksum {other:#010x}, and {} has {:#010x}",
                path.display(),
                self.path.display(),
                self.header.checksum,
            );
            if !is_chosen {
                return Err(BuildError::new(complaint));
            }
            warn(complaint);
        }
        if let Err(doubt) = symbols.repair(&self.image.code) {
            warn(format!("{} may show wrong lines: {doubt}", path.display()));
        }
        self.sources = SourceFinder::new(files::folder_of(path));
        if let Err(error) = self.sources.read_manifest() {
            warn(format!("{error}; ignoring it"));
        }
        self.symbols = Some(symbols);
        Ok(())
    }
}
