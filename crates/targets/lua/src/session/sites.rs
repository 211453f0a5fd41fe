//! Breakpoints on lines and functions, bound to the chunks that are loaded.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use hsx_engine::BreakpointNews;
use hsx_lua_vm::{Frame, Function, Halt, Interest, Value};
use hsx_protocol::{BreakpointId, EventKind, Location, Place, StopReason};

use super::{Pids, passes, takes_effect};
use crate::code::{Source, Spot, Wanted};
use crate::inspect::Routines;
use crate::link::Link;
use crate::lock;
use crate::point::Point;

/// A program that keeps loading strings leaves sites behind, which binding afresh gets rid of.
const CHUNKS_BETWEEN_SWEEPS: usize = 4096;
/// Of those that are told. A breakpoint works in further ones too.
const MAX_PLACES: usize = 100;

struct Site {
    point: Arc<Point>,
    source: Arc<Source>,
    spot: Spot,
    routines: Routines,
}

#[derive(Default)]
pub struct Sites {
    points: Vec<Arc<Point>>,
    by_line: BTreeMap<u32, Vec<Site>>,
    /// The chunks that have sites, by name.
    bound: HashMap<Arc<[u8]>, Arc<Source>>,
    /// How many there were when all were last bound afresh.
    bound_at_first: usize,
    places: HashMap<BreakpointId, Vec<Place>>,
    /// The breakpoints whose file has turned out too short.
    warned: HashSet<BreakpointId>,
}

/// Whether a frame is at a spot, when it is at the start of this line.
pub fn is_at(source: &Source, spot: Spot, frame: &Frame, line: u32) -> bool {
    frame.proto().is_some_and(|proto| {
        (spot.line, spot.span) == (line, proto.span())
            && proto.chunk_name() == Some(&source.chunk_name)
    })
}

impl Sites {
    pub fn follow(&mut self, link: &Link, halt: &Halt, points: &[Arc<Point>]) {
        std::mem::take(&mut self.by_line)
            .into_values()
            .flatten()
            .for_each(|site| site.routines.release(halt));
        (self.bound, self.places) = Default::default();
        self.points = points
            .iter()
            .filter(|point| point.wanted.is_some() && point.is_live())
            .cloned()
            .collect();
        if self.points.is_empty() {
            return;
        }
        let mut catalog = lock(&link.catalog);
        catalog.add_functions(&halt.census().protos);
        let sources: Vec<_> = catalog.sources().cloned().collect();
        drop(catalog);
        sources.iter().for_each(|source| _ = self.bind(source));
        self.places
            .iter()
            .for_each(|(&id, places)| link.tell(BreakpointNews::Placed(id, places.clone())));
        self.bound_at_first = self.bound.len();
    }

    /// Before a chunk's main function runs, and so before any of its others can.
    pub fn add_chunk<'h>(
        &mut self,
        link: &Link,
        halt: &'h Halt,
        main: Function<'h>,
        interest: &mut Interest,
    ) {
        // A host may call the same chunk for every frame that it draws.
        if halt.is_marked(Value::Function(main)) {
            return;
        } else if !halt.is_patched() {
            halt.mark(Value::Function(main));
        }
        if self.bound.len() > 2 * self.bound_at_first + CHUNKS_BETWEEN_SWEEPS {
            self.follow(link, halt, &self.points.clone());
            self.mark(interest);
        }
        let Some(source) = main.proto().and_then(|main| lock(&link.catalog).add_chunk(main)) else {
            return;
        };
        match self.bound.get(&source.chunk_name) {
            Some(known) if Arc::ptr_eq(known, &source) => return,
            Some(_) => self.unbind_what_is_replaced(halt, &source),
            None => {}
        }
        let sites = self.bind(&source);
        sites.iter().for_each(|(_, spot)| interest.add_line(spot.span, spot.line));
        for point in &self.points {
            let is_placed = sites.iter().any(|(id, _)| *id == point.id);
            match (self.places.get(&point.id), &point.wanted) {
                (Some(places), _) if is_placed && places.len() < MAX_PLACES => {
                    link.tell(BreakpointNews::Placed(point.id, places.clone()))
                }
                (None, Some(wanted @ Wanted { location: Location::Line { .. }, .. }))
                    if wanted.is_in(&source) =>
                {
                    let places = lock(&link.catalog).places(wanted);
                    if let Some(why) = places.err().filter(|_| self.warned.insert(point.id)) {
                        link.emit(EventKind::Warning {
                            message: format!("breakpoint {} is not set: {why}", point.id),
                        });
                    }
                }
                _ => {}
            }
        }
    }

    /// Closures of an earlier text may live on, so its sites stay but where the new one has the same function.
    fn unbind_what_is_replaced(&mut self, halt: &Halt, source: &Source) {
        let is_replaced = |site: &mut Site| {
            site.source.chunk_name == source.chunk_name
                && source.seen.iter().any(|shape| shape.span == site.spot.span)
        };
        self.by_line
            .values_mut()
            .flat_map(|sites| sites.extract_if(.., is_replaced))
            .for_each(|site| site.routines.release(halt));
        self.places
            .values_mut()
            .for_each(|places| places.retain(|place| place.file.as_ref() != Some(&source.file)));
    }

    /// Gives the new sites.
    fn bind(&mut self, source: &Arc<Source>) -> Vec<(BreakpointId, Spot)> {
        let mut added = Vec::new();
        for point in &self.points {
            for spot in point.wanted.iter().flat_map(|wanted| wanted.spots_in(source)) {
                let site = Site {
                    point: point.clone(),
                    source: source.clone(),
                    spot,
                    routines: Routines::default(),
                };
                self.by_line.entry(spot.line).or_default().push(site);
                added.push((point.id, spot));
                let (places, place) =
                    (self.places.entry(point.id).or_default(), source.place(spot.span, spot.line));
                if places.len() < MAX_PLACES
                    && places
                        .last()
                        .is_none_or(|last| (&last.file, last.line) != (&place.file, place.line))
                {
                    places.push(place);
                }
            }
        }
        if !added.is_empty() {
            self.bound.insert(source.chunk_name.clone(), source.clone());
        }
        added
    }

    pub fn mark(&self, interest: &mut Interest) {
        interest.clear_lines();
        interest.chunks = !self.points.is_empty();
        self.by_line
            .values()
            .flatten()
            .for_each(|site| interest.add_line(site.spot.span, site.spot.line));
    }

    /// Those at the start of a line for which `goes` holds. Given the interest, it leaves their conditions to the trap.
    fn select<'h>(
        &mut self,
        halt: &'h Halt,
        frame: &Frame<'h>,
        line: u32,
        interest: Option<&mut Interest>,
        mut goes: impl FnMut(&Point, &mut Routines) -> bool,
    ) -> Vec<Arc<Point>> {
        let (mut selected, mut conditions) = (Vec::new(), Vec::new());
        let sites = self.by_line.get_mut(&line).into_iter().flatten();
        for Site { point, spot, routines, .. } in
            sites.filter(|site| site.point.is_live() && is_at(&site.source, site.spot, frame, line))
        {
            if (!spot.is_entry || halt.is_at_entry()) && goes(point, routines) {
                selected.push(point.clone());
            }
            let formula =
                point.spec.condition.as_ref().and_then(|text| routines.formula(frame, text));
            conditions.push(formula);
        }
        if let Some((interest, conditions)) = interest.zip(conditions.into_iter().collect()) {
            interest.guard(halt, conditions);
        }
        selected
    }

    pub fn check<'h>(
        &mut self,
        link: &Link,
        pids: &Pids,
        halt: &'h Halt,
        frame: &Frame<'h>,
        line: u32,
        interest: Option<&mut Interest>,
    ) -> Option<StopReason> {
        let stopping = self.select(halt, frame, line, interest, |point, routines| {
            takes_effect(link, Some(pids), halt, point, routines, Some(frame))
        });
        let mut breakpoints = Vec::from_iter(stopping.iter().map(|point| point.id));
        breakpoints.sort_unstable();
        (!breakpoints.is_empty()).then_some(StopReason::Breakpoint { breakpoints })
    }

    /// For a search, which counts no hit yet.
    pub fn passed<'h>(
        &mut self,
        link: &Link,
        pids: &Pids,
        halt: &'h Halt,
        frame: &Frame<'h>,
        line: u32,
        interest: Option<&mut Interest>,
    ) -> Vec<Arc<Point>> {
        self.select(halt, frame, line, interest, |point, routines| {
            passes(link, Some(pids), halt, point, routines, Some(frame)) != Ok(false)
        })
    }
}
