//! Which of the user's files are those of a program on another machine, where they have other paths.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use hsx_support::files;
use hsxdbg::{Page, Pid};

use crate::Adapter;

#[derive(Default)]
pub struct FarSources {
    /// Where copies are sought.
    roots: Vec<PathBuf>,
    /// By the path over there.
    copies: RefCell<HashMap<String, Option<PathBuf>>>,
}

impl FarSources {
    pub fn under(roots: impl Iterator<Item = PathBuf>) -> Self {
        // An uploaded file's path ends in the one that it has here.
        Self { roots: roots.chain(["/".into()]).collect(), copies: RefCell::default() }
    }
}

/// Innermost first. The other machine may separate them either way.
fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit(['/', '\\']).filter(|part| !part.is_empty())
}

impl Adapter {
    pub(crate) fn is_far(&self) -> bool {
        self.debuggee
            .as_ref()
            .is_some_and(|it| it.client().remote().is_ok_and(|it| !it.options().is_direct()))
    }

    fn has_same_text(&self, pid: Pid, theirs: &str, ours: &Path) -> bool {
        let compare = || {
            let text = files::read_text(Some(ours).filter(|ours| ours.is_file())?).ok()?;
            let there = self.debuggee.as_ref()?.client().source(pid, theirs, Page::ALL).ok()?;
            Some(
                text.lines().count() == there.total
                    && text.lines().zip(&there.lines).all(|(a, b)| a == b),
            )
        };
        compare() == Some(true)
    }

    /// The path there of one of the user's files. Many programs have a `main.c`, so the name is not
    /// enough: the text has to be the same too, or else the folder's name.
    pub(crate) fn far_path(&self, ours: &str) -> Option<String> {
        let debuggee =
            self.debuggee.as_ref().filter(|_| self.is_far() && Path::new(ours).is_absolute())?;
        let of_task = |&pid: &Pid| {
            let sources = debuggee.client().sources(pid).unwrap_or_default();
            sources.into_iter().filter_map(move |source| Some((pid, source.path?)))
        };
        let likeness = |(pid, theirs): (Pid, String)| {
            let shared = parts(&theirs).zip(parts(ours)).take_while(|(a, b)| a == b).count();
            let is_same = shared > 0 && self.has_same_text(pid, &theirs, ours.as_ref());
            (is_same || shared > 1).then_some((is_same, shared, theirs))
        };
        let (.., theirs) = debuggee.pids().iter().flat_map(of_task).filter_map(likeness).max()?;
        self.far_sources.copies.borrow_mut().insert(theirs.clone(), Some(ours.into()));
        Some(theirs)
    }

    /// Without one, the editor is given the text from there.
    pub(crate) fn near_copy(&self, pid: Pid, theirs: &str) -> Option<PathBuf> {
        let FarSources { roots, copies } = &self.far_sources;
        let seek = || {
            let mut tail = PathBuf::new();
            parts(theirs).find_map(|part| {
                tail = Path::new(part).iter().chain(&tail).collect();
                roots
                    .iter()
                    .map(|root| root.join(&tail))
                    .find(|ours| self.has_same_text(pid, theirs, ours))
            })
        };
        copies.borrow_mut().entry(theirs.into()).or_insert_with(seek).clone()
    }
}
