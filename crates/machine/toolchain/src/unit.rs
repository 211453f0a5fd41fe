//! One input to the linker: an object, with its debug information if it has any.

use std::collections::HashMap;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use hsx_image::Image;
use hsx_image::debug_info::{DebugInfo, File};
use hsx_image::object::Object;
use hsx_support::{files, text};

use crate::diagnostic::Site;
use crate::{BuildError, Diagnostic, asm};

#[derive(Debug, Default)]
pub struct Unit {
    pub path: PathBuf,
    pub object: Object,
    pub warnings: Vec<Diagnostic>,
    /// The files that were assembled for it.
    pub(crate) inputs: Vec<PathBuf>,
    /// Compiled code counts on a stack that stays out of the data.
    pub(crate) guards_data: bool,
    /// Its folders are absolute, or relative to the working folder.
    pub(crate) debug: DebugInfo,
    /// Where each relocation was written, if the source is at hand.
    pub(crate) sites: Vec<Site>,
    /// The same for each command handler's name.
    pub(crate) handler_sites: HashMap<String, Site>,
}

impl Unit {
    /// Reads a `.hxo` with the `.dbg` beside it, or assembles any other file.
    pub fn load(path: &Path) -> Result<Self, BuildError> {
        if files::has_extension(path, "hxo") {
            return Self::read_object(path);
        }
        Self::assemble(path, &files::read(path).map_err(BuildError::new)?)
    }

    /// Assembles `bytes` as if they were the file at `path`.
    pub fn assemble(path: &Path, bytes: &[u8]) -> Result<Self, BuildError> {
        let refuse = |why: &str| Err(BuildError::new(format!("{} is {why}", path.display())));
        if files::has_extension(path, "c") {
            return refuse("C, not assembly; 'hsx cc' builds it");
        }
        if let Some(language) = ["lua", "py"].iter().find(|e| files::has_extension(path, e)) {
            return refuse(&format!(
                "a .{language} file, and hsx builds only MVASM assembly and C"
            ));
        }
        let source = text::decode(bytes);
        if Image::has_magic(bytes) && source.contains('\0') {
            return refuse("an image, not assembly");
        }
        if source.contains('\0') {
            return refuse("neither an HSX image nor assembly text");
        }
        if ["sym", "dbg"].iter().any(|extension| files::has_extension(path, extension)) {
            return refuse("debug information, not a program");
        }
        let mut unit = asm::assemble(path, source)?;
        // Assembly that a compiler wrote is debugged by the compiler's lines.
        if let Some(debug) = compilers_debug_info(path) {
            let debug = with_folders(debug, |folder| files::folder_of(path).join(folder));
            unit.debug = DebugInfo { globals: unit.debug.globals, ..debug };
        }
        Ok(unit)
    }

    fn read_object(path: &Path) -> Result<Self, BuildError> {
        let object = Object::read(path).map_err(BuildError::new)?;
        let mut unit = Self { path: path.to_owned(), object, ..Self::default() };
        match files::sibling(path, "dbg").map(|debug| DebugInfo::read(&debug)) {
            Some(Ok(debug)) => {
                unit.debug = with_folders(debug, |folder| files::folder_of(path).join(folder));
            }
            Some(Err(error)) => {
                unit.warnings.push(Diagnostic::new(format!("{error}; ignoring it")))
            }
            None => {}
        }
        Ok(unit)
    }

    /// Writes the object to `output`, and its debug information beside it unless a compiler's is there.
    pub fn write(&self, output: &Path) -> Result<(), BuildError> {
        let debug = DebugInfo {
            producer: Some("hsx".into()),
            ..self.debug_seen_from(files::folder_of(output))
        };
        let debug = compilers_debug_info(output).is_none().then(|| debug.to_bytes());
        write_with_companion(output, &self.object.to_bytes(), "dbg", debug.as_deref())
    }

    /// The debug information with folders relative to `home`, so that a project can be moved.
    pub(crate) fn debug_seen_from(&self, home: &Path) -> DebugInfo {
        let resolved = |folder: &Path| dunce::canonicalize(Path::new(".").join(folder)).ok();
        let home = resolved(home);
        with_folders(self.debug.clone(), |folder| {
            let relative = || pathdiff::diff_paths(resolved(folder)?, home.as_ref()?);
            relative().unwrap_or_else(|| folder.to_owned())
        })
    }
}

/// A source, as debug information names it.
pub(crate) fn name_and_folder(path: &Path) -> (Option<String>, Option<String>) {
    let text = |part: &Path| part.to_string_lossy().into_owned();
    (path.file_name().map(|name| text(name.as_ref())), Some(text(files::folder_of(path))))
}

fn compilers_debug_info(beside: &Path) -> Option<DebugInfo> {
    DebugInfo::read(&files::sibling(beside, "dbg")?).ok().filter(|debug| debug.producer.is_none())
}

fn with_folders(mut debug: DebugInfo, change: impl Fn(&Path) -> PathBuf) -> DebugInfo {
    let functions = debug.functions.iter_mut().map(|function| &mut function.file);
    let files = functions.chain(debug.variables.iter_mut().map(|local| &mut local.file));
    let described = files.filter_map(|file| match file {
        Some(File::Described { directory, .. }) => Some(directory),
        _ => None,
    });
    let lines = debug.line_map.iter_mut().map(|line| &mut line.source_directory);
    let mut changed = HashMap::new();
    for folder in described.chain(lines).flatten() {
        let new = changed.entry(folder.clone()).or_insert_with(|| {
            // Every system reads forward slashes, so the files can go to another.
            let new = change(Path::new(folder)).to_string_lossy().replace(MAIN_SEPARATOR, "/");
            if new.is_empty() { ".".to_owned() } else { new }
        });
        folder.clone_from(new);
    }
    debug
}

/// Writes `output` and the file beside it that has `extension`: both, or neither.
pub(crate) fn write_with_companion(
    output: &Path,
    bytes: &[u8],
    extension: &str,
    companion_bytes: Option<&[u8]>,
) -> Result<(), BuildError> {
    if files::has_extension(output, extension) {
        let complaint =
            format!("the output cannot be a .{extension} file: one is written beside it");
        return Err(BuildError::new(complaint));
    }
    let companion = output.with_extension(extension);
    // A device such as /dev/null has no "beside".
    let is_device = output.exists() && !output.is_file();
    let mut outputs = vec![(output, bytes)];
    outputs
        .extend(companion_bytes.filter(|_| !is_device).map(|bytes| (companion.as_path(), bytes)));
    files::write_together(&outputs).map_err(BuildError::new)
}
