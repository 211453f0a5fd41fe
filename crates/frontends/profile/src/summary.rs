//! The functions and lines that cost most.

use std::cmp::Reverse;

use hsxdbg::{CostUnit, Profile};
use serde::Serialize;

use crate::tree::Tree;

#[derive(Default, Serialize)]
pub struct Summary {
    pub unit: CostUnit,
    pub total: u64,
    pub is_partial: bool,
    /// Both dearest first, and without those that cost nothing.
    pub functions: Vec<FunctionCost>,
    pub lines: Vec<LineCost>,
    /// How many lines ran, and how many have code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<(usize, usize)>,
}

#[derive(Serialize)]
pub struct FunctionCost {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(rename = "self")]
    pub own: u64,
    /// With its callees'. A recursion counts once.
    pub total: u64,
    pub calls: Option<u64>,
}

#[derive(Serialize)]
pub struct LineCost {
    pub file: String,
    pub line: u32,
    pub function: Option<String>,
    pub cost: u64,
}

impl Summary {
    pub fn of(profile: &Profile) -> Self {
        let Some(tree) = Tree::of(profile) else { return Self::default() };
        let mut functions = Vec::from_iter(profile.functions.iter().map(|it| {
            let place = it.place.clone();
            FunctionCost {
                function: place.function,
                file: place.file,
                line: place.line,
                own: 0,
                total: 0,
                calls: it.calls,
            }
        }));
        let mut callers = Vec::new();
        for (node, depth, _) in tree.walk() {
            callers.truncate(depth);
            if let Some(cost) = node.function.map(|function| &mut functions[function]) {
                cost.own += node.own;
                cost.total += if callers.contains(&node.function) { 0 } else { node.total };
            }
            callers.push(node.function);
        }
        functions.retain(|function| function.total > 0);
        functions.sort_by_key(|function| Reverse((function.own, function.total)));

        let all_lines = || {
            profile.files.iter().flat_map(|file| file.lines.iter().map(move |line| (file, line)))
        };
        let mut lines =
            Vec::from_iter(all_lines().filter(|(_, line)| line.cost > 0).map(|(file, line)| {
                let function = line
                    .function
                    .and_then(|function| profile.functions[function].place.function.clone());
                LineCost { file: file.file.clone(), line: line.line, function, cost: line.cost }
            }));
        lines.sort_by_key(|line| Reverse(line.cost));
        let coverage = (all_lines().filter(|(_, line)| line.hits > 0).count(), all_lines().count());
        let coverage = Some(coverage).filter(|&(_, all)| profile.has_coverage && all > 0);
        Self {
            unit: profile.unit,
            total: tree.nodes[0].total,
            is_partial: profile.partial.is_some(),
            functions,
            lines,
            coverage,
        }
    }
}
