//! A profile's stacks as one tree, with names.

use std::collections::{HashMap, HashSet};

use hsxdbg::{Profile, SpanKind};

use crate::on_one_line;

pub struct Node {
    pub name: String,
    /// The root and the tasks have none.
    pub function: Option<usize>,
    pub own: u64,
    pub total: u64,
    /// By name.
    pub children: Vec<usize>,
}

/// Node 0 is the root. With several tasks, each has a node below that.
pub struct Tree<'p> {
    pub profile: &'p Profile,
    pub nodes: Vec<Node>,
    /// Of each function. Namesakes within a task say where they are defined.
    pub names: Vec<String>,
}

/// It may have come over a socket.
fn is_well_formed(Profile { functions, stacks, files, tracks, messages, .. }: &Profile) -> bool {
    let called = tracks.iter().flat_map(|track| &track.spans).filter_map(|span| {
        if let SpanKind::Call(function) = span.kind { Some(function) } else { None }
    });
    let of_lines = files.iter().flat_map(|file| &file.lines).filter_map(|line| line.function);
    let named_tracks =
        messages.iter().flat_map(|message| message.sender.into_iter().chain([message.receiver]));
    stacks
        .iter()
        .map(|node| node.function)
        .chain(called)
        .chain(of_lines)
        .all(|function| function < functions.len())
        && stacks
            .iter()
            .map(|node| node.track)
            .chain(named_tracks)
            .all(|track| track < tracks.len())
        && stacks.iter().enumerate().all(|(index, node)| node.caller < Some(index))
}

fn function_names(profile: &Profile) -> Vec<String> {
    let bare =
        |function: usize| profile.functions[function].place.function.as_deref().unwrap_or("?");
    let (mut first_named, mut ambiguous) = (HashMap::new(), HashSet::new());
    for node in &profile.stacks {
        let first = *first_named.entry((node.track, bare(node.function))).or_insert(node.function);
        ambiguous.extend([first, node.function].into_iter().filter(|_| first != node.function));
    }
    let name = |function: usize| {
        let place = &profile.functions[function].place;
        on_one_line(&match place
            .file
            .as_ref()
            .zip(place.line)
            .filter(|_| ambiguous.contains(&function))
        {
            Some((file, line)) => format!("{} ({file}:{line})", bare(function)),
            None => bare(function).to_owned(),
        })
    };
    (0..profile.functions.len()).map(name).collect()
}

impl<'p> Tree<'p> {
    pub fn of(profile: &'p Profile) -> Option<Self> {
        let names = is_well_formed(profile).then(|| function_names(profile))?;
        let mut tree = Self { profile, nodes: Vec::new(), names };
        let tasks = if profile.tracks.len() > 1 { profile.tracks.len() } else { 0 };
        let of_tasks = (0..tasks).map(|track| (0, tree.track_name(track), None, 0));
        let of_stacks = profile.stacks.iter().map(|node| {
            let parent = node
                .caller
                .map_or(if tasks > 0 { 1 + node.track } else { 0 }, |caller| 1 + tasks + caller);
            (parent, tree.names[node.function].clone(), Some(node.function), node.cost)
        });
        let (parents, mut nodes): (Vec<usize>, Vec<Node>) = [(0, "all".to_owned(), None, 0)]
            .into_iter()
            .chain(of_tasks)
            .chain(of_stacks)
            .map(|(parent, name, function, own)| {
                (parent, Node { name, function, own, total: own, children: Vec::new() })
            })
            .unzip();
        for (index, &parent) in parents.iter().enumerate().skip(1).rev() {
            nodes[parent].total = nodes[parent].total.saturating_add(nodes[index].total);
        }
        let mut by_name = Vec::from_iter((1..nodes.len()).filter(|&index| nodes[index].total > 0));
        by_name.sort_by(|&one, &other| nodes[one].name.cmp(&nodes[other].name));
        by_name.into_iter().for_each(|index| nodes[parents[index]].children.push(index));
        tree.nodes = nodes;
        Some(tree)
    }

    pub fn track_name(&self, track: usize) -> String {
        let track = &self.profile.tracks[track];
        on_one_line(&format!("{} (task {})", track.name, track.pid))
    }

    /// Each node that has any cost, parents first, with its depth and the cost that lies left of it.
    pub fn walk(&self) -> impl Iterator<Item = (&Node, usize, u64)> {
        let mut left = vec![(0, 0, 0u64)];
        std::iter::from_fn(move || {
            let (index, depth, mut offset) = left.pop()?;
            let (node, start, below) = (&self.nodes[index], offset, left.len());
            for &child in &node.children {
                left.push((child, depth + 1, offset));
                offset = offset.saturating_add(self.nodes[child].total);
            }
            left[below..].reverse();
            Some((node, depth, start))
        })
    }

    /// `main;work;add 12`, for each stack.
    pub fn folded(&self) -> String {
        let (mut text, mut stack) = (String::new(), Vec::new());
        for (node, depth, _) in self.walk().skip(1) {
            stack.truncate(depth - 1);
            stack.push(node.name.replace(';', ":"));
            if node.own > 0 {
                text += &format!("{} {}\n", stack.join(";"), node.own);
            }
        }
        text
    }
}
