//! Breakpoints on lines and functions, bound to the chunks that are loaded.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use hsx_engine::BreakpointNews;
use hsx_lua_vm::{Frame, Halt, Interest, Proto, ThreadId};
use hsx_protocol::{BreakpointId, EventKind, Location, Pid, Place, Result, StopReason};

use super::takes_effect;
use crate::code::{Source, Spot, Wanted};
use crate::inspect::Routines;
use crate::link::Link;
use crate::lock;
use crate::point::Point;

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
        std::mem::take(self)
            .by_line
            .into_values()
            .flatten()
            .for_each(|site| site.routines.release(halt));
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
        let placed: BTreeMap<_, _> = sources
            .iter()
            .flat_map(|source| self.bind(source))
            .map(|point| (point.id, point))
            .collect();
        placed.values().for_each(|point| tell_places(link, point));
    }

    /// Before a chunk's main function runs, and so before any of its others can.
    pub fn add_chunk(&mut self, link: &Link, halt: &Halt, main: Proto, interest: &mut Interest) {
        let Some(source) = lock(&link.catalog).add_chunk(main) else { return };
        match self.bound.get(&source.chunk_name) {
            Some(known) if Arc::ptr_eq(known, &source) => return,
            // Closures of the earlier text may live on, so its sites stay but where the new one has the same.
            Some(_) => {
                let is_replaced = |site: &mut Site| {
                    site.source.chunk_name == source.chunk_name
                        && source.seen.iter().any(|shape| shape.span == site.spot.span)
                };
                self.by_line
                    .values_mut()
                    .flat_map(|sites| sites.extract_if(.., is_replaced))
                    .for_each(|site| site.routines.release(halt));
            }
            None => {}
        }
        let placed = self.bind(&source);
        for point in
            self.points.iter().filter(|point| !placed.iter().any(|known| known.id == point.id))
        {
            if let Some(wanted) = point.wanted.as_ref().filter(|wanted| {
                matches!(wanted.location, Location::Line { .. }) && wanted.is_in(&source)
            }) && let Err(why) = places_of(link, wanted)
                && self.warned.insert(point.id)
            {
                link.emit(EventKind::Warning {
                    message: format!("breakpoint {} is not set: {why}", point.id),
                });
            }
        }
        if !placed.is_empty() {
            self.mark(interest);
        }
        placed.iter().for_each(|point| tell_places(link, point));
    }

    /// Gives the breakpoints that have a place in it.
    fn bind(&mut self, source: &Arc<Source>) -> Vec<Arc<Point>> {
        let mut placed = Vec::new();
        for point in &self.points {
            let spots =
                point.wanted.as_ref().map(|wanted| wanted.spots_in(source)).unwrap_or_default();
            placed.extend((!spots.is_empty()).then(|| point.clone()));
            for spot in spots {
                let site = Site {
                    point: point.clone(),
                    source: source.clone(),
                    spot,
                    routines: Routines::default(),
                };
                self.by_line.entry(spot.line).or_default().push(site);
            }
        }
        if !placed.is_empty() {
            self.bound.insert(source.chunk_name.clone(), source.clone());
        }
        placed
    }

    pub fn mark(&self, interest: &mut Interest) {
        interest.clear_lines();
        interest.chunks = !self.points.is_empty();
        self.by_line
            .values()
            .flatten()
            .for_each(|site| interest.add_line(site.spot.span, site.spot.line));
    }

    pub fn check<'h>(
        &mut self,
        link: &Link,
        pids: &HashMap<ThreadId, Pid>,
        halt: &'h Halt,
        frame: &Frame<'h>,
        line: u32,
    ) -> Option<StopReason> {
        let mut breakpoints = Vec::new();
        for Site { point, source, spot, routines } in self.by_line.get_mut(&line)? {
            if is_at(source, *spot, frame, line)
                && (!spot.is_entry || halt.is_at_entry())
                && takes_effect(link, Some(pids), halt, point, routines, Some(frame))
            {
                breakpoints.push(point.id);
            }
        }
        breakpoints.sort_unstable();
        (!breakpoints.is_empty()).then_some(StopReason::Breakpoint { breakpoints })
    }
}

fn places_of(link: &Link, wanted: &Wanted) -> Result<Vec<Place>> {
    lock(&link.catalog).places(wanted)
}

fn tell_places(link: &Link, point: &Point) {
    let places = point.wanted.as_ref().and_then(|wanted| places_of(link, wanted).ok());
    link.tell(BreakpointNews::Placed(point.id, places.unwrap_or_default()));
}
