//! Which function of a file's new text is which of its old, and of the code that runs.

use std::collections::{HashMap, HashSet};

use hsx_engine::{LineFate, LineMap};
use hsx_lua_vm::{Proto, Span};

use super::outline::Written;
use crate::code::{Label, Source};

/// How many functions on either side of a function's place may be its new form.
const NEIGHBOURS: usize = 64;

/// What becomes of some running code, with the index of its new function.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Same(usize),
    Changed(usize),
    Removed,
    /// Nothing tells which of the new functions it is.
    Unknown,
}

impl Fate {
    pub fn index(self) -> Option<usize> {
        if let Self::Same(index) | Self::Changed(index) = self { Some(index) } else { None }
    }
}

/// Two texts of one chunk.
pub struct Revision<'a, 'h> {
    pub source: &'a Source,
    /// Empty if that text is lost.
    pub old: Vec<Written<'h>>,
    pub new: Vec<Written<'h>>,
    pub lines: LineMap,
    /// For each old function, its new one.
    pub pairs: Vec<Option<usize>>,
    by_span: HashMap<Span, Vec<usize>>,
}

fn groups<'w>(all: &'w [Written]) -> HashMap<&'w Label, Vec<usize>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    all.iter().enumerate().for_each(|(index, it)| groups.entry(&it.label).or_default().push(index));
    groups
}

/// A name or a quoted word that only one of each has decides. Otherwise it is the nearest with the same
/// label, among those that stand where its lines have gone.
fn pair(old: &[Written], new: &[Written], lines: &LineMap) -> Vec<Option<usize>> {
    let (namesakes, mut candidates) = (groups(new), Vec::new());
    for (label, olds) in groups(old) {
        let news = namesakes.get(&label).map_or(&[][..], Vec::as_slice);
        if let (&[one], &[other]) = (&olds[..], news)
            && label.is_telling()
        {
            candidates.push((0, one, other));
            continue;
        }
        for one in olds {
            let Span { first_line, last_line, .. } = old[one].span();
            let (first, last) = (lines.line(first_line), lines.line(last_line));
            let near = news.partition_point(|&other| new[other].span().first_line < first);
            let nearby = &news[near.saturating_sub(NEIGHBOURS)..news.len().min(near + NEIGHBOURS)];
            let is_there =
                (first_line..=last_line).any(|line| lines.follow(line).1 != LineFate::Deleted);
            for &other in nearby.iter().filter(|_| is_there) {
                let span = new[other].span();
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
    let (mut pairs, mut taken) = (vec![None; old.len()], HashMap::new());
    for (_, one, other) in candidates {
        if pairs[one].is_none() && *taken.entry(other).or_insert(one) == one {
            pairs[one] = Some(other);
        }
    }
    // A parent whose code is the same makes the same children, wherever their lines have gone.
    for (one, written) in old.iter().enumerate() {
        let same =
            pairs[one].map(|other| &new[other]).filter(|other| written.proto.is_like(other.proto));
        for (&child, &other) in
            written.children.iter().zip(same.into_iter().flat_map(|same| &same.children))
        {
            let rival = taken.insert(other, child).filter(|&rival| pairs[rival] == Some(other));
            rival.into_iter().for_each(|rival| pairs[rival] = None);
            pairs[child] = Some(other);
        }
    }
    pairs
}

impl<'a, 'h> Revision<'a, 'h> {
    pub fn new(
        source: &'a Source,
        old: Vec<Written<'h>>,
        new: Vec<Written<'h>>,
        lines: LineMap,
    ) -> Self {
        let (pairs, mut by_span) = (pair(&old, &new, &lines), HashMap::<_, Vec<_>>::new());
        old.iter()
            .enumerate()
            .for_each(|(index, it)| by_span.entry(it.span()).or_default().push(index));
        Self { source, old, new, lines, pairs, by_span }
    }

    /// The functions of the old text that some running code may be. Several on one line can look alike.
    fn origins(&self, proto: Proto) -> Option<Vec<usize>> {
        if proto.span().first_line == 0 {
            return (!self.old.is_empty()).then(|| vec![0]);
        }
        let written = self.source.survivor(proto).map_or(Some(proto.span()), |it| it.written);
        let Some(span) = written else { return Some(Vec::new()) };
        let all = self.by_span.get(&span)?;
        let alike =
            Vec::from_iter(all.iter().copied().filter(|&one| proto.is_like(self.old[one].proto)));
        Some(if alike.is_empty() { all.clone() } else { alike })
    }

    pub fn origin(&self, proto: Proto) -> Option<&Written<'h>> {
        Some(&self.old[*self.origins(proto)?.first()?])
    }

    pub fn label_of(&self, proto: Proto) -> Option<&Label> {
        self.origin(proto)
            .map(|it| &it.label)
            .or_else(|| self.source.survivor(proto)?.label.as_ref())
    }

    /// A function that an earlier text dropped may be back, as after a cut and a paste.
    fn return_of(&self, proto: Proto) -> Option<usize> {
        let label = self.label_of(proto).filter(|label| label.is_telling())?;
        let mut namesakes = (0..self.new.len()).filter(|&index| self.new[index].label == *label);
        namesakes
            .next()
            .filter(|&index| namesakes.next().is_none() && !self.pairs.contains(&Some(index)))
    }

    fn fate_by_text(&self, proto: Proto) -> Option<Fate> {
        let fate = |one: usize| {
            let Some(index) = self.pairs[one] else { return Fate::Removed };
            let new = &self.new[index];
            let has_its_variables = self.old[one]
                .upvalues
                .iter()
                .zip(&new.upvalues)
                .all(|(old, new)| old.is_still(new));
            if proto.is_like(new.proto) && has_its_variables {
                Fate::Same(index)
            } else {
                Fate::Changed(index)
            }
        };
        Some(match Vec::from_iter(self.origins(proto)?.into_iter().map(fate))[..] {
            [] => self.return_of(proto).map_or(Fate::Removed, Fate::Changed),
            [only] => only,
            ref several @ [first, ..]
                if several.iter().all(|fate| matches!(fate, Fate::Same(_))) =>
            {
                first
            }
            _ => Fate::Unknown,
        })
    }

    /// Where the old text is lost, what has not changed is known by its code.
    fn fate_by_code(&self, proto: Proto) -> Option<Fate> {
        let same = (0..self.new.len()).filter(|&index| proto.is_like(self.new[index].proto));
        let nearest = same.min_by_key(|&index| {
            self.new[index].span().first_line.abs_diff(proto.span().first_line)
        });
        nearest.map(Fate::Same).or((proto.span().first_line == 0).then_some(Fate::Changed(0)))
    }

    pub fn fates(&self, live: &[Proto<'h>]) -> HashMap<Proto<'h>, Fate> {
        let known = live.iter().filter_map(|&proto| {
            Some((proto, self.fate_by_text(proto).or_else(|| self.fate_by_code(proto))?))
        });
        let mut fates: HashMap<_, _> = known.collect();
        // The rest are known by their parameters, if that leaves no choice.
        let taken: HashSet<_> = fates.values().filter_map(|fate| fate.index()).collect();
        let lost = Vec::from_iter(live.iter().copied().filter(|proto| !fates.contains_key(proto)));
        let parameters =
            |proto: Proto<'h>| proto.locals().take(proto.parameter_count()).map(|local| local.name);
        for &proto in &lost {
            let is_alike = |other: Proto<'h>| parameters(other).eq(parameters(proto));
            let mut options = (1..self.new.len())
                .filter(|index| !taken.contains(index) && is_alike(self.new[*index].proto));
            let is_alone =
                lost.iter().all(|&other| other.span() == proto.span() || !is_alike(other));
            let only = options.next().filter(|_| is_alone && options.next().is_none());
            fates.insert(proto, only.map_or(Fate::Unknown, Fate::Changed));
        }
        fates
    }
}
