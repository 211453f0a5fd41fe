//! Taking up the changes to a running Lua's files.

mod matching;
mod outline;
mod swap;
mod variables;

use std::path::Path;
use std::sync::Arc;

use hsx_lua_vm::Frame;
use hsx_protocol::{ErrorCode, EventKind, Reload, Result};
use hsx_support::files;

use crate::code::{Catalog, Source, Wanted, code_in};
use crate::inspect::Parked;
use crate::lock;

/// A chunk as it runs, with its file's text as it is now.
pub type Saved = (Arc<Source>, Arc<[u8]>);

/// Those of one file or of all that have changed. It fails unless each compiles.
pub fn revisions(catalog: &Catalog, file: Option<&str>, folder: &Path) -> Result<Vec<Saved>> {
    let wanted = file.map(|file| Wanted::file(file, folder)).transpose()?;
    let (mut revisions, mut is_found) = (Vec::new(), false);
    for source in
        catalog.running().filter(|source| wanted.as_ref().is_none_or(|wanted| wanted.is_in(source)))
    {
        // A host may have given a file's text a name that is no path.
        let Some(path) = source.path.as_deref().or(wanted.as_ref().and_then(Wanted::path)) else {
            continue;
        };
        is_found = true;
        let text = match files::read(path) {
            Ok(text) => text,
            Err(why) if file.is_some() => return Err(ErrorCode::LoadFailed.because(why)),
            Err(_) => continue,
        };
        if source.text() != Some(&text) || source.has_other_code() {
            hsx_lua_vm::parse_with_line(code_in(&text), |_| ()).map_err(|why| {
                ErrorCode::LoadFailed.because(format!(
                    "{}{}{why}",
                    source.file,
                    if why.starts_with(':') { "" } else { ": " }
                ))
            })?;
            revisions.push((source.clone(), text.into()));
        }
    }
    match file.filter(|_| !is_found) {
        Some(file) => {
            Err(ErrorCode::NotFound.because(format!("the program has loaded no file {file}")))
        }
        None => Ok(revisions),
    }
}

impl Parked<'_, '_> {
    /// Where it is not `at_a_stop`, a call that is about to run its first line starts again with its new code.
    pub fn reload(&mut self, file: Option<&str>, at_a_stop: bool) -> Result<Reload> {
        self.survey();
        let (link, halt) = (self.session.link.clone(), self.halt);
        let revisions = revisions(&lock(&link.catalog), file, link.common.folder())?;
        if revisions.is_empty() {
            return Ok(Reload::default());
        }
        // The collector may have interrupted the start of a call, which has its code in hand.
        if halt.is_in_finalizer() {
            return Err(ErrorCode::Refused.because("nothing can be reloaded inside a __gc"));
        }
        // The swap cannot fail for what is in the files, so in the past this may forget the future first.
        self.edit(false, |_| Ok(()))?;
        let is_fresh = |top: &Frame| !at_a_stop && halt.is_at_entry() && halt.can_edit(top).is_ok();
        let fresh = halt.current().top_frame().filter(is_fresh);
        let has_begun = |frame: &Frame| {
            fresh.is_none_or(|fresh| {
                (fresh.thread.id(), fresh.position) != (frame.thread.id(), frame.position)
            })
        };
        let mut reload = Reload::default();
        for (source, text) in revisions {
            let swapped = swap::swap(halt, &source, &text, has_begun)?;
            lock(&link.catalog).replace(&source, text, swapped.main, swapped.survivors);
            self.session.watches.follow_reload(&link, halt, &swapped.closures);
            reload.files.push(source.file.clone());
            reload.changes.extend(swapped.changes);
        }
        // Its old lines would be shown in the new text.
        if let Some(history) = &mut self.session.history {
            history.raise_barrier(halt, "a reload".into());
            link.emit(EventKind::Notice {
                message: "History starts again here, as no replay can pass a reload.".into(),
            });
            history.publish(&link, halt, false);
        }
        self.forget_what_was_seen();
        let place = self.whereabouts().1;
        if let Some(frame) = fresh.filter(|frame| halt.successor(frame.function).is_some()) {
            self.restart(&frame)?;
        }
        let mut shared = link.lock();
        shared.version += 1;
        if shared.is_parked {
            shared.place = place;
        }
        Ok(reload)
    }
}
