//! The rows of the tables.

use super::WORKLOADS;

/// Prints each figure, and counts those that miss their targets.
#[derive(Default)]
pub struct Scoreboard {
    pub misses: usize,
}

impl Scoreboard {
    /// `judged` is the one figure that the target applies to.
    pub fn row(&mut self, what: &str, each: &[f64], judged: f64, target: Option<f64>) {
        let cells: Vec<String> = (0..WORKLOADS.len())
            .map(|i| each.get(i).map_or(String::new(), |figure| format!("{figure:.2}")))
            .collect();
        self.print(
            what,
            &format!("{} | {judged:.2}", cells.join(" | ")),
            target.map(|most| (most.to_string(), judged > most)),
        );
    }

    /// A row of a table without workloads.
    pub fn figure(&mut self, what: &str, figure: f64, most: Option<f64>) {
        self.print(
            what,
            &format!("{figure:.2}"),
            most.map(|most| (most.to_string(), figure > most)),
        );
    }

    /// A row in which each workload has its own target.
    pub fn each_against(&mut self, what: &str, each: [f64; 3], targets: Option<[f64; 3]>) {
        let is_missed =
            |targets: [f64; 3]| each.iter().zip(targets).any(|(&figure, most)| figure > most);
        let targets = targets
            .map(|targets| (targets.map(|most| most.to_string()).join(" / "), is_missed(targets)));
        self.print(what, &each.map(|figure| format!("{figure:.2}")).join(" | "), targets);
    }

    pub fn at_least(&mut self, what: &str, figure: f64, least: f64) {
        self.print(
            what,
            &format!("{figure:.2}"),
            Some((format!("{least} or more"), figure < least)),
        );
    }

    fn print(&mut self, what: &str, cells: &str, target: Option<(String, bool)>) {
        let (target, is_missed) = target.unwrap_or_default();
        self.misses += usize::from(is_missed);
        println!("| {what} | {cells} | {target}{} |", if is_missed { " MISSED" } else { "" });
    }

    pub fn mean_of(&mut self, what: &str, each: [f64; 3], target: Option<f64>) {
        self.row(what, &each, each.iter().product::<f64>().cbrt(), target);
    }

    pub fn worst_of(&mut self, what: &str, each: [f64; 3], target: f64) {
        self.row(what, &each, each.into_iter().fold(0.0, f64::max), Some(target));
    }
}
