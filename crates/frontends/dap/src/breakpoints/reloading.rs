//! The client's breakpoints after a reload.
//!
//! The engine moves a breakpoint with its line. An editor does so too, and says so when it saves. Then
//! the editor is right, as the engine has taken the new number for a line of the old text.

use std::collections::HashMap;

use hsxdbg::{BreakpointSpec, Location, Trigger};

use super::{Standing, Verdict, standing};
use crate::Adapter;

fn line_of(spec: &mut BreakpointSpec) -> Option<(&str, &mut u32)> {
    let Trigger::Code(Location::Line { file, line }) = &mut spec.trigger else { return None };
    Some((file, line))
}

impl Adapter {
    pub(crate) fn follow_reload(&mut self) {
        let Ok(listed) = self.client().and_then(|client| client.breakpoints()) else { return };
        let mut listed = HashMap::<_, _>::from_iter(listed.into_iter().map(|it| (it.id, it)));
        let set_at = self.breakpoints.set_at.clone();
        let is_set_since_save = |file: &str| {
            let saved = std::fs::metadata(file).and_then(|it| it.modified()).ok();
            saved.zip(set_at.get(file)).is_some_and(|(saved, &set)| saved <= set)
        };
        self.revise(|adapter, entry| {
            let now = match (&entry.standing, entry.planted().and_then(|id| listed.remove(&id))) {
                // Its code may be there now.
                (Standing::Failed(_), _) if entry.wish.frame.is_none() => {
                    adapter.plant(&entry.wish)
                }
                (Standing::Planted(..), None) => return Verdict::Removed,
                (_, None) => return Verdict::Same,
                (_, Some(mut planted)) => {
                    let wished = entry.wish.spec.as_mut().ok().and_then(line_of);
                    match wished.zip(line_of(&mut planted.spec)) {
                        Some(((_, line), (_, moved))) if line == moved => standing(Ok(planted)),
                        Some(((file, _), _)) if is_set_since_save(file) => {
                            let _ = adapter.client().map(|it| it.remove_breakpoint(planted.id));
                            adapter.plant(&entry.wish)
                        }
                        Some(((_, line), (_, moved))) => {
                            (*line, entry.wish.key) = (*moved, moved.to_string());
                            standing(Ok(planted))
                        }
                        None => standing(Ok(planted)),
                    }
                }
            };
            if now == entry.standing { Verdict::Same } else { Verdict::Changed(now) }
        });
    }
}
