//! The cells that have run in this kernel.

use std::collections::{HashSet, VecDeque};

use serde_json::{Value, json};
use wildmatch::WildMatch;

const MAX_ENTRIES: usize = 100_000;
const SESSION: i64 = 1;

struct Entry {
    line: u64,
    code: String,
    output: Value,
}

#[derive(Default)]
pub struct History(VecDeque<Entry>);

impl History {
    pub fn add(&mut self, line: u64, code: &str, output: Value) {
        if self.0.len() == MAX_ENTRIES {
            self.0.pop_front();
        }
        self.0.push_back(Entry { line, code: code.into(), output });
    }

    /// For the content of a `history_request`.
    pub fn query(&self, asked: &Value) -> Vec<Value> {
        let number = |key: &str| asked[key].as_u64();
        let (pattern, mut seen) =
            (WildMatch::new(asked["pattern"].as_str().unwrap_or("*")), HashSet::new());
        let is_this_session = matches!(asked["session"].as_i64(), None | Some(0 | SESSION));
        let lines = number("start").unwrap_or(0)
            ..number("stop").filter(|&stop| stop > 0).unwrap_or(u64::MAX);
        let kind = asked["hist_access_type"].as_str();
        let newest_first = self.0.iter().rev().filter(|entry| match kind {
            Some("range") => is_this_session && lines.contains(&entry.line),
            Some("search") => {
                pattern.matches(&entry.code)
                    && (asked["unique"] != true || seen.insert(&entry.code))
            }
            _ => true,
        });
        let count = number("n")
            .filter(|_| kind != Some("range"))
            .map_or(usize::MAX, |count| count as usize);
        let describe = |entry: &Entry| {
            let text = if asked["output"] == true {
                json!([entry.code, entry.output])
            } else {
                json!(entry.code)
            };
            json!([SESSION, entry.line, text])
        };
        Vec::from_iter(newest_first.take(count)).into_iter().rev().map(describe).collect()
    }
}
