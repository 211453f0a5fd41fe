//! The parts that change a Lua's code and its frames.

use std::sync::Arc;

use hsx_engine::*;
use hsx_protocol::*;

use super::LuaTarget;
use crate::code::Catalog;
use crate::link::Link;
use crate::lock;
use crate::reload::revisions;

impl LuaTarget {
    fn links_of(&self, tasks: Option<&[Pid]>) -> Vec<Arc<Link>> {
        let mut links = self.links();
        links.retain(|link| tasks.is_none_or(|tasks| tasks.contains(&link.pid)));
        links
    }
}

impl ReloadPart for LuaTarget {
    fn reload(&mut self, tasks: Option<&[Pid]>, file: Option<&str>) -> Result<Reload> {
        let links = self.links_of(tasks);
        let is_elsewhere =
            |error: &Error| error.code == ErrorCode::NotFound || error.code == ErrorCode::Ended;
        // No state is changed unless all can be.
        for link in links.iter().filter(|_| links.len() > 1) {
            let checked =
                Self::with_catalog(link, |catalog| revisions(catalog, file, link.common.folder()));
            checked.err().filter(|error| !is_elsewhere(error)).map_or(Ok(()), Err)?;
        }
        let mut all = Err(ErrorCode::InvalidArgument.because("no task is attached"));
        for link in links {
            let outcome = link.reload(file);
            self.gather(&link);
            all = match (all, outcome) {
                (Ok(mut all), Ok::<Reload, _>(own)) => {
                    let Reload { files, changes, is_pending, .. } = &mut all;
                    files.extend(Vec::from_iter(
                        own.files.into_iter().filter(|it| !files.contains(it)),
                    ));
                    changes.extend(Vec::from_iter(
                        own.changes.into_iter().filter(|it| !changes.contains(it)),
                    ));
                    *is_pending |= own.is_pending;
                    Ok(all)
                }
                (Ok(all), Err(error)) if is_elsewhere(&error) => Ok(all),
                (_, outcome) => outcome,
            };
        }
        all
    }

    fn settle(&mut self) {
        self.links().iter().for_each(|link| link.release());
    }

    fn has_saved_sources(&mut self, tasks: Option<&[Pid]>) -> bool {
        let mut links = self.links_of(tasks);
        links.retain(|link| !link.lock().phase.is_over());
        // A host's chunks are found only by a walk of its heap, which is too dear for every look.
        for link in links.iter().filter(|link| self.saves.is_none() && link.common.script.is_none())
        {
            link.visit(Box::new(|parked| parked.survey()));
        }
        let saves = self.saves.get_or_insert_default();
        let paths = |catalog: &Catalog| {
            Vec::from_iter(catalog.sources().filter_map(|source| source.path.clone()))
        };
        for link in links {
            let known = if link.common.script.is_some() {
                paths(&lock(&link.catalog))
            } else {
                Self::with_catalog(&link, paths)
            };
            known.iter().for_each(|path| saves.track(path));
        }
        saves.has_new_save()
    }
}

impl FramePart for LuaTarget {
    fn restart_frame(&mut self, frame: FrameRef) -> Result<()> {
        let link = self.link(frame.pid)?;
        link.resume_with(false, move |parked| parked.plan_restart(frame))
            .map(|()| self.gather(&link))
    }

    fn force_return(&mut self, frame: FrameRef, values: &str) -> Result<()> {
        let (link, values) = (self.link(frame.pid)?, values.to_owned());
        link.resume_with(false, move |parked| parked.plan_return(frame, &values))
            .map(|()| self.gather(&link))
    }
}
