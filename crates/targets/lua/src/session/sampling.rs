//! What a profile needs from inside the hook: stacks, and for coverage every line.

use hsx_engine::MAX_PROFILED_DEPTH;
use hsx_lua_vm::{Frame, Halt};
use hsx_protocol::Place;

use super::Session;
use crate::inspect::{Parked, keep_shown};
use crate::lock;

impl Session {
    /// A function that is being called has taken no time yet, so the sample is its caller's.
    pub(super) fn take_sample(&mut self, halt: &Halt, is_at_call: bool) {
        let link = self.link.clone();
        let Some(samples) = lock(&link.sampler).as_mut().and_then(|sampler| sampler.take_due())
        else {
            return;
        };
        let (parked, mut stack) = (Parked::new(self, halt), Vec::new());
        for thread in halt.resumers() {
            let mut frames = thread.frames(MAX_PROFILED_DEPTH);
            frames.drain(..usize::from(is_at_call && thread == halt.current()).min(frames.len()));
            keep_shown(&mut frames);
            let with_definition = |(place, frame): (Place, &Frame)| {
                let line = frame.proto().map(|proto| proto.span().first_line.max(1));
                (Place { line, ..place.clone() }, place)
            };
            stack.extend(
                parked.places_of(&frames).into_iter().zip(&frames).map(with_definition).rev(),
            );
        }
        stack.drain(..stack.len().saturating_sub(MAX_PROFILED_DEPTH));
        if let Some(sampler) = lock(&link.sampler).as_mut() {
            sampler.add_sample(stack, samples);
        }
    }

    pub(super) fn count_line(&self, frame: &Frame, line: u32) {
        if self.counts_lines
            && let Some(source) =
                frame.proto().and_then(|proto| lock(&self.link.catalog).source_of(proto))
            && let Some(sampler) = lock(&self.link.sampler).as_mut()
        {
            sampler.count_line(source, line);
        }
    }
}
