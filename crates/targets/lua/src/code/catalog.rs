//! The chunks of one Lua that the debugger has met.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hsx_lua_vm::Proto;
use hsx_protocol::{
    ErrorCode, Location, Page, Place, Result, SourceFile, SourceText, Symbol, SymbolKind,
};
use hsx_support::saves::{Stamp, stamp_of};
use hsx_support::suggest::did_you_mean;

use super::source::Shape;
use super::wanted::check_name;
use super::{Source, Survivor, Wanted, is_hidden, shapes_of};

/// Of the chunks that are not files. A program may load new strings for ever, so the oldest are forgotten.
const MAX_STRINGS: usize = 4096;
const MAX_STRING_BYTES: usize = 64 << 20;

type Edition = (PathBuf, Stamp);

#[derive(Default)]
pub struct Catalog {
    sources: BTreeMap<Arc<[u8]>, Arc<Source>>,
    /// What still runs of those whose reload waits for a line. `sources` has their new text.
    outdated: HashMap<Arc<[u8]>, Arc<Source>>,
    /// What was loaded under a name.
    texts: HashMap<Arc<[u8]>, Arc<[u8]>>,
    /// The names of the chunks that are not files, oldest first, with their sizes.
    strings: VecDeque<(Arc<[u8]>, usize)>,
    string_bytes: usize,
    last_label: usize,
    /// The last file that was asked for before it was loaded, as breakpoints come a file at a time.
    unloaded: Mutex<Option<(Edition, Arc<Source>)>>,
}

impl Catalog {
    pub fn sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.sources.values()
    }

    /// The same, each with the text of the code that runs.
    pub fn running(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.sources().map(|source| self.outdated.get(&source.chunk_name).unwrap_or(source))
    }

    fn revise(
        &mut self,
        old: &Source,
        text: Arc<[u8]>,
        mut seen: Vec<Shape>,
        survivors: Vec<Survivor>,
    ) {
        seen.sort();
        seen.dedup();
        self.texts.get_mut(&old.chunk_name).into_iter().for_each(|kept| *kept = text.clone());
        let mut source = Source::new(old.chunk_name.clone(), Some(text), seen, || old.file.clone());
        source.survivors = survivors;
        self.sources.insert(old.chunk_name.clone(), source.into());
    }

    /// Before a reload that has to wait, so that breakpoints can be moved for it.
    pub fn expect(&mut self, running: &Arc<Source>, text: Arc<[u8]>) {
        self.outdated.insert(running.chunk_name.clone(), running.clone());
        self.revise(running, text, Vec::new(), Vec::new());
    }

    /// After a reload.
    pub fn replace(
        &mut self,
        old: &Source,
        text: Arc<[u8]>,
        main: Proto,
        survivors: Vec<Survivor>,
    ) {
        self.outdated.remove(&old.chunk_name);
        let seen = shapes_of(main).into_iter().chain(survivors.iter().map(|it| it.shape.clone()));
        self.revise(old, text, seen.collect(), survivors);
    }

    pub fn keep_text(&mut self, name: &[u8], text: &[u8]) {
        if text.len() <= MAX_STRING_BYTES && self.texts.get(name).is_none_or(|kept| **kept != *text)
        {
            let name = Arc::<[u8]>::from(name);
            // A name that is used again is as young as its newest text.
            if (self.sources.remove(&name).is_some() || self.texts.contains_key(&name))
                && let Some(at) = self.strings.iter().rposition(|(known, _)| *known == name)
            {
                self.string_bytes -= self.strings.remove(at).map_or(0, |(_, bytes)| bytes);
            }
            self.make_room(name.clone(), text.len());
            self.texts.insert(name, text.into());
        }
    }

    fn make_room(&mut self, name: Arc<[u8]>, bytes: usize) {
        self.string_bytes += bytes;
        while (self.strings.len() >= MAX_STRINGS || self.string_bytes > MAX_STRING_BYTES)
            && let Some((oldest, bytes)) = self.strings.pop_front()
        {
            self.string_bytes -= bytes;
            self.sources.remove(&oldest);
            self.texts.remove(&oldest);
        }
        self.strings.push_back((name, bytes));
    }

    /// The chunk that has these functions. Unless they are `all` that it has, it keeps those that it had.
    fn register(&mut self, name: &[u8], mut shapes: Vec<Shape>, are_all: bool) -> Arc<Source> {
        let known = self.sources.get(name).cloned();
        if let Some(known) = known
            .as_ref()
            .filter(|known| shapes.iter().all(|shape| known.seen.binary_search(shape).is_ok()))
        {
            return known.clone();
        }
        shapes.extend(known.iter().filter(|_| !are_all).flat_map(|known| known.seen.clone()));
        shapes.sort();
        shapes.dedup();
        let label = || {
            self.last_label += usize::from(known.is_none());
            known
                .as_ref()
                .map_or(format!("<string-{}>", self.last_label), |known| known.file.clone())
        };
        let same = known.as_ref().filter(|known| !are_all && known.path.is_some());
        let text = self.texts.get(name).or_else(|| same?.shared_text()).cloned();
        let mut source = Source::new(name.into(), text, shapes, label);
        source.survivors = known.as_ref().map(|known| known.survivors.clone()).unwrap_or_default();
        // A reload has to know what the file held before it was edited.
        source.text();
        let source = Arc::new(source);
        if known.is_none() && source.path.is_none() && !self.texts.contains_key(name) {
            self.make_room(source.chunk_name.clone(), name.len());
        }
        self.sources.insert(source.chunk_name.clone(), source.clone());
        source
    }

    /// When a chunk's main function is called. The same chunk gives the same source.
    pub fn add_chunk(&mut self, main: Proto) -> Option<Arc<Source>> {
        let name = main.chunk_name().filter(|name| !is_hidden(name))?;
        Some(self.register(name, shapes_of(main), true))
    }

    /// With every function on the heap, where chunks were loaded unseen.
    pub fn add_functions(&mut self, protos: &[Proto]) {
        // The functions of a chunk share one copy of its name, which may be a long text.
        let mut by_copy = BTreeMap::<_, (usize, &[u8], Vec<Shape>)>::new();
        for (age, &proto) in protos.iter().enumerate() {
            if let Some(name) = proto.chunk_name().filter(|name| !is_hidden(name)) {
                by_copy
                    .entry(name.as_ptr())
                    .or_insert((age, name, Vec::new()))
                    .2
                    .push(Shape::of(proto));
            }
        }
        let mut chunks = Vec::from_iter(by_copy.into_values());
        chunks.sort_by_key(|(age, ..)| std::cmp::Reverse(*age));
        chunks.into_iter().for_each(|(_, name, shapes)| _ = self.register(name, shapes, false));
    }

    pub fn source_of(&mut self, proto: Proto) -> Option<Arc<Source>> {
        let name = proto.chunk_name().filter(|name| !is_hidden(name))?;
        Some(
            self.sources
                .get(name)
                .cloned()
                .unwrap_or_else(|| self.register(name, shapes_of(proto), false)),
        )
    }

    /// The chunks that a location is in, or else its file as it would be loaded.
    pub fn candidates(&self, wanted: &Wanted) -> Vec<Arc<Source>> {
        let loaded: Vec<_> =
            self.sources().filter(|source| wanted.is_in(source)).cloned().collect();
        let Some(path) = wanted.found.as_ref().filter(|_| loaded.is_empty()) else { return loaded };
        let stamp = (path.clone(), stamp_of(path));
        let mut unloaded = crate::lock(&self.unloaded);
        unloaded.take_if(|(known, _)| *known != stamp);
        let name = format!("@{}", path.display());
        let read = || {
            (stamp, Arc::new(Source::new(name.as_bytes().into(), None, Vec::new(), String::new)))
        };
        vec![unloaded.get_or_insert_with(read).1.clone()]
    }

    /// Where a breakpoint lies, or will. None if its code may yet come.
    pub fn places(&self, wanted: &Wanted) -> Result<Vec<Place>> {
        let (sources, mut places) = (self.candidates(wanted), Vec::new());
        for source in &sources {
            // One place stands for a line that two functions share.
            let mut spots = wanted.spots_in(source);
            spots.dedup_by_key(|spot| spot.line);
            places.extend(spots.into_iter().map(|spot| source.place(spot.span, spot.line)));
        }
        places.dedup();
        match &wanted.location {
            Location::Line { file, line }
                if places.is_empty()
                    && sources.iter().any(|source| !source.spots_at_line(0).is_empty()) =>
            {
                Err(ErrorCode::NotFound
                    .because(format!("{file} has no code at or after line {line}")))
            }
            Location::Symbol(name) if places.is_empty() => check_name(name).map(|()| places),
            _ => Ok(places),
        }
    }

    /// Suggests a loaded file for one that is not.
    fn hint_for(&self, wanted: &Wanted) -> String {
        fn last(file: &str) -> &str {
            file.rsplit(['/', '\\']).next().unwrap_or(file)
        }
        match &wanted.location {
            Location::Line { file, .. } if self.candidates(wanted).is_empty() => {
                did_you_mean(last(file), self.sources().map(|source| last(&source.file)))
            }
            _ => String::new(),
        }
    }

    /// Like [`Catalog::places`], but a function starts at its heading, and there has to be one.
    pub fn starts(&self, wanted: &Wanted) -> Result<Vec<Place>> {
        let Location::Symbol(name) = &wanted.location else {
            let not_loaded = || {
                let (location, hint) = (&wanted.location, self.hint_for(wanted));
                ErrorCode::NotFound.because(format!("no loaded chunk has {location}{hint}"))
            };
            return Some(self.places(wanted)?)
                .filter(|places| !places.is_empty())
                .ok_or_else(not_loaded);
        };
        let in_source = |source: &Arc<Source>| {
            Vec::from_iter(
                wanted
                    .spots_in(source)
                    .into_iter()
                    .map(|spot| source.place(spot.span, spot.span.first_line)),
            )
        };
        let starts: Vec<Place> = self.sources().flat_map(in_source).collect();
        if starts.is_empty() {
            let known = self.sources().flat_map(|source| source.function_names());
            let hint = did_you_mean(
                name,
                known.flat_map(|whole| [whole, whole.rsplit(['.', ':']).next().unwrap_or(whole)]),
            );
            return Err(ErrorCode::NotFound
                .because(format!("no loaded Lua code defines a function '{name}'{hint}")));
        }
        Ok(starts)
    }

    /// Of what the program has loaded, and `with_unloaded` of any Lua file.
    pub fn text(
        &self,
        file: &str,
        folder: &Path,
        page: Page,
        with_unloaded: bool,
    ) -> Result<SourceText> {
        let wanted = Wanted::file(file, folder)?;
        let is_exact = |source: &&Arc<Source>| {
            source.file == file || wanted.found.is_some() && wanted.found == source.path
        };
        let source = self
            .sources()
            .find(is_exact)
            .or_else(|| self.sources().find(|source| wanted.is_in(source)));
        let may_be_loaded = with_unloaded && wanted.found.as_deref().is_some_and(crate::is_script);
        let source = source
            .cloned()
            .or_else(|| self.candidates(&wanted).pop().filter(|_| may_be_loaded))
            .ok_or_else(|| {
                let hint = self.hint_for(&wanted);
                ErrorCode::NotFound.because(format!("the program has not loaded {file}{hint}"))
            })?;
        let lines = source.lines().ok_or_else(|| {
            ErrorCode::NotFound.because(format!("the text of {file} is not known: it is no source file, and Lua keeps only a named chunk's name"))
        })?;
        Ok(SourceText { lines: lines[page.within(lines.len())].to_vec(), total: lines.len() })
    }

    pub fn listed(&self) -> Vec<SourceFile> {
        let describe = |source: &Arc<Source>| SourceFile {
            file: source.file.clone(),
            path: source.path.as_ref().map(|path| path.to_string_lossy().into()),
        };
        self.sources().map(describe).collect()
    }

    pub fn code_lines(&self, wanted: &Wanted) -> Vec<u32> {
        let sources = self.candidates(wanted);
        BTreeSet::from_iter(sources.iter().flat_map(|source| source.code_lines()))
            .into_iter()
            .collect()
    }

    pub fn symbols(&self, prefix: &str) -> Vec<Symbol> {
        let functions = self
            .sources()
            .flat_map(|source| source.function_names())
            .map(|name| (name, SymbolKind::Function));
        let files = self.sources().map(|source| {
            let short =
                source.file.rsplit(['/', '\\']).next().filter(|_| !source.file.starts_with(prefix));
            (short.unwrap_or(&source.file), SymbolKind::File)
        });
        let wanted = functions.chain(files).filter(|(name, _)| name.starts_with(prefix));
        wanted.map(|(name, kind)| Symbol { name: name.into(), kind, address: None }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_used_again_is_as_young_as_its_newest_text() {
        let mut catalog = Catalog::default();
        catalog.keep_text(b"=rule", b"old");
        for number in 0..MAX_STRINGS {
            if number == MAX_STRINGS / 2 {
                catalog.keep_text(b"=rule", b"new");
            }
            catalog.keep_text(format!("={number}").as_bytes(), b"other");
        }
        assert_eq!(&*catalog.texts[&b"=rule"[..]], b"new");
        assert_eq!(catalog.texts.len(), MAX_STRINGS);
    }
}
