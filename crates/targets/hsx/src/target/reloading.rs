//! Taking up changed sources. A machine's code cannot be swapped beneath its data and its stack, so
//! the programs are built again and start afresh.

use std::collections::BTreeSet;
use std::path::Path;

use hsx_engine::ReloadPart;
use hsx_protocol::{ErrorCode, Pid, Reload, Result};

use super::HsxTarget;
use crate::debugged::Debugged;

fn is_among(tasks: Option<&[Pid]>, pid: &Pid) -> bool {
    tasks.is_none_or(|tasks| tasks.contains(pid))
}

fn is_built_from(debugged: &Debugged, file: &str) -> bool {
    let whole = dunce::canonicalize(file).ok();
    let is_meant = |input: &Path| {
        input.ends_with(file) || whole.is_some() && dunce::canonicalize(input).ok() == whole
    };
    debugged.info.inputs.iter().any(|input| is_meant(input))
        || debugged.info.sources.matching(file).is_ok()
}

impl ReloadPart for HsxTarget {
    fn reload(&mut self, tasks: Option<&[Pid]>, file: Option<&str>) -> Result<Reload> {
        if self.launch.is_of_recording() {
            return Err(ErrorCode::Refused.because("a recording holds its programs as they were"));
        }
        let own = || self.debugged.iter().filter(|(pid, _)| is_among(tasks, pid)).map(|(_, it)| it);
        if let Some(file) = file.filter(|file| !own().any(|it| is_built_from(it, file))) {
            return Err(ErrorCode::NotFound.because(format!("the program has no file '{file}'")));
        }
        let changed = own().flat_map(|it| it.saves.changed()).filter_map(Path::file_name);
        let files = BTreeSet::from_iter(changed.map(|name| name.to_string_lossy().into_owned()));
        if self.is_shared {
            self.reload_shared(tasks.unwrap_or_default())?;
        } else {
            self.launch_again()?;
        }
        Ok(Reload { files: Vec::from_iter(files), has_restarted: true, ..Reload::default() })
    }

    fn has_saved_sources(&mut self, tasks: Option<&[Pid]>) -> bool {
        let own = self.debugged.iter_mut().filter(|(pid, _)| is_among(tasks, pid));
        own.fold(false, |is_saved, (_, debugged)| debugged.saves.has_new_save() | is_saved)
    }
}
