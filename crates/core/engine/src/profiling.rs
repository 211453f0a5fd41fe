//! Gathering a profile from a target's calls and returns, or from its samples, within bounds.

use std::collections::BTreeMap;

use hsx_protocol::*;
use indexmap::IndexMap;

/// A target reports a deeper frame as if it had replaced the one at this depth.
pub const MAX_PROFILED_DEPTH: usize = 256;
/// Beyond this, a new chain of callers is not told apart: its function counts as the track's own callee.
const MAX_STACKS: usize = 100_000;
/// Trace viewers slow down a great deal beyond these.
const MAX_SPANS: usize = 200_000;
const MAX_MESSAGES: usize = 50_000;

#[derive(Clone, Default)]
pub struct ProfileBuilder {
    /// With how often each was called.
    functions: IndexMap<Place, Option<u64>>,
    /// By track, caller and function: the cost.
    stacks: IndexMap<(usize, Option<usize>, usize), u64>,
    files: BTreeMap<(String, Option<String>), BTreeMap<u32, ProfiledLine>>,
    tracks: Vec<Track>,
    /// For each track, outermost first: each open call's node, and when it began.
    open: Vec<Vec<(usize, u64)>>,
    span_count: usize,
    /// `None` keeps no spans and no messages.
    shortest_span: Option<u64>,
    messages: Vec<Flight>,
    omitted_messages: u64,
}

impl ProfileBuilder {
    pub fn new(with_spans: bool) -> Self {
        Self { shortest_span: with_spans.then_some(1), ..Self::default() }
    }

    pub fn add_track(&mut self, pid: Pid, name: String) -> usize {
        self.tracks.push(Track { pid, name, spans: Vec::new() });
        self.open.push(Vec::new());
        self.tracks.len() - 1
    }

    /// The index of the function that is defined there.
    pub fn function(&mut self, place: Place) -> usize {
        let entry = self.functions.entry(place);
        let index = entry.index();
        entry.or_default();
        index
    }

    pub fn count_calls(&mut self, function: usize, count: u64) {
        *self.functions[function].get_or_insert(0) += count;
    }

    /// `None` for a place without one.
    pub fn line(&mut self, place: Place) -> Option<&mut ProfiledLine> {
        let (line, lines) = (place.line?, self.files.entry((place.file?, place.path)).or_default());
        Some(lines.entry(line).or_insert(ProfiledLine { line, ..Default::default() }))
    }

    pub fn depth(&self, track: usize) -> usize {
        self.open[track].len()
    }

    /// Of an open call; 0 is the outermost.
    pub fn function_at(&self, track: usize, depth: usize) -> Option<usize> {
        let &(node, _) = self.open[track].get(depth)?;
        self.stacks.get_index(node).map(|((.., function), _)| *function)
    }

    pub fn enter(&mut self, track: usize, function: usize, now: u64) {
        let mut key = (track, self.open[track].last().map(|&(node, _)| node), function);
        if self.stacks.len() >= MAX_STACKS && !self.stacks.contains_key(&key) {
            key.1 = None;
        }
        let entry = self.stacks.entry(key);
        self.open[track].push((entry.index(), now));
        entry.or_default();
    }

    /// Ends all but `depth` of the open calls.
    pub fn unwind(&mut self, track: usize, depth: usize, now: u64) {
        while self.depth(track) > depth {
            let function = self.function_at(track, self.depth(track) - 1);
            if let Some((function, (_, began))) = function.zip(self.open[track].pop()) {
                self.add_span(track, SpanKind::Call(function), began, now);
            }
        }
    }

    /// To the innermost open call.
    pub fn charge(&mut self, track: usize, cost: u64) {
        if let Some(&(node, _)) = self.open[track].last() {
            self.stacks[node] += cost;
        }
    }

    pub fn add_span(&mut self, track: usize, kind: SpanKind, start_us: u64, end_us: u64) {
        let duration_us = end_us - start_us;
        let Some(shortest) = self.shortest_span.as_mut().filter(|least| duration_us >= **least)
        else {
            return;
        };
        self.tracks[track].spans.push(Span { kind, start_us, duration_us });
        self.span_count += 1;
        while self.span_count > MAX_SPANS {
            *shortest *= 2;
            self.tracks
                .iter_mut()
                .for_each(|track| track.spans.retain(|span| span.duration_us >= *shortest));
            self.span_count = self.tracks.iter().map(|track| track.spans.len()).sum();
        }
    }

    pub fn add_message(&mut self, flight: impl FnOnce() -> Flight) {
        match self.shortest_span {
            Some(_) if self.messages.len() < MAX_MESSAGES => self.messages.push(flight()),
            Some(_) => self.omitted_messages += 1,
            None => {}
        }
    }

    pub fn finish(mut self, now: u64, unit: CostUnit, has_coverage: bool) -> Profile {
        (0..self.tracks.len()).for_each(|track| self.unwind(track, 0, now));
        let node = |((track, caller, function), cost)| StackNode { track, caller, function, cost };
        let file = |((file, path), lines): (_, BTreeMap<_, _>)| ProfiledFile {
            file,
            path,
            lines: lines.into_values().collect(),
        };
        Profile {
            unit,
            partial: None,
            functions: self
                .functions
                .into_iter()
                .map(|(place, calls)| ProfiledFunction { place, calls })
                .collect(),
            stacks: self.stacks.into_iter().map(node).collect(),
            files: self.files.into_iter().map(file).collect(),
            has_coverage,
            tracks: self.tracks,
            messages: self.messages,
            shortest_span_us: self.shortest_span.unwrap_or(0),
            omitted_messages: self.omitted_messages,
        }
    }
}
