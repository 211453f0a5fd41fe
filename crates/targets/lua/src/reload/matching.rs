//! Which function of a file's new text is which of its old.

use std::collections::{HashMap, HashSet};

use hsx_lua_vm::{Proto, Span};

use super::lines::{LineMap, trimmed_lines};
use crate::code::{MAIN, function_names};

/// A function as its text has it.
pub struct Written {
    pub span: Span,
    pub name: Option<String>,
    pub parent: Option<usize>,
    /// For each upvalue: whether it is a variable of the whole chunk, and not of another function.
    pub is_chunks: Vec<(Vec<u8>, bool)>,
}

/// A chunk's functions in the order of their text, each with its prototype.
pub fn outline<'h>(main: Proto<'h>, code: &[u8]) -> (Vec<Written>, Vec<Proto<'h>>) {
    let mut names = [Some(MAIN.into())].into_iter().chain(function_names(code));
    let (mut written, mut protos, mut left) =
        (Vec::<Written>::new(), Vec::new(), vec![(main, None)]);
    while let Some((proto, parent)) = left.pop() {
        let is_chunks = proto.captures().map(|capture| {
            let is_chunks = match parent {
                None | Some(0) => true,
                Some(parent) => {
                    !capture.is_local && {
                        let it: &Written = &written[parent];
                        it.is_chunks[capture.index].1
                    }
                }
            };
            (capture.name.to_vec(), is_chunks)
        });
        let is_chunks = is_chunks.collect();
        left.extend(proto.children().rev().map(|child| (child, Some(written.len()))));
        written.push(Written {
            span: proto.span(),
            name: names.next().flatten(),
            parent,
            is_chunks,
        });
        protos.push(proto);
    }
    (written, protos)
}

/// For each old function, the new one that it has become. A name that only one of each has decides;
/// otherwise it is the nearest of the same name among those that stand where its lines have gone.
pub fn pair(old: &[Written], new: &[Written], lines: &LineMap) -> Vec<Option<usize>> {
    let by_name = |all: &[Written]| {
        let mut groups = HashMap::<_, Vec<usize>>::new();
        all.iter()
            .enumerate()
            .for_each(|(index, it)| groups.entry(it.name.clone()).or_default().push(index));
        groups
    };
    let (namesakes, mut candidates) = (by_name(new), Vec::new());
    for (name, olds) in by_name(old) {
        let news = namesakes.get(&name).map_or(&[][..], Vec::as_slice);
        if let (Some(_), &[one], &[other]) = (&name, &olds[..], news) {
            candidates.push((0, one, other));
            continue;
        }
        for one in olds {
            let Span { first_line, last_line, .. } = old[one].span;
            let (first, last) = (lines.line(first_line), lines.line(last_line));
            // They are in order, and one that starts far from it is some other.
            let near = news.partition_point(|&other| new[other].span.first_line < first);
            let nearby = &news[near.saturating_sub(NEIGHBOURS)..news.len().min(near + NEIGHBOURS)];
            for &other in nearby.iter().filter(|_| lines.has_any_of(first_line, last_line)) {
                let span = new[other].span;
                if span.first_line <= last && first <= span.last_line {
                    candidates.push((
                        span.first_line.abs_diff(first) + span.last_line.abs_diff(last),
                        one,
                        other,
                    ));
                }
            }
        }
    }
    // Those on one line pair off in their order.
    candidates.sort_unstable();
    let (mut pairs, mut taken) = (vec![None; old.len()], HashSet::new());
    for (_, one, other) in candidates {
        if pairs[one].is_none() && taken.insert(other) {
            pairs[one] = Some(other);
        }
    }
    pairs
}

const NEIGHBOURS: usize = 64;

/// The lines that lie in no function but the main one, without comments.
pub fn statements<'t>(text: &'t [u8], written: &[Written]) -> Vec<&'t [u8]> {
    let mut lines = trimmed_lines(text);
    for Written { span, .. } in written.iter().filter(|it| it.parent == Some(0)) {
        lines
            .iter_mut()
            .take(span.last_line as usize)
            .skip(span.first_line as usize - 1)
            .for_each(|line| *line = b"");
    }
    lines.retain(|line| !line.is_empty() && !line.starts_with(b"--"));
    lines
}
