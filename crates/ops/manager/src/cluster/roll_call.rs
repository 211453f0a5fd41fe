//! Which nodes there are.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::StreamExt;
use hsx_cli::{Report, Tone};
use hsx_routes::{Bus, subjects};
use hsxdbg::{Result, unix_time};
use serde_json::json;
use tokio::time::Instant;

use super::{Fleet, roster};
use crate::status::{Component, Status};
use crate::{messages, views};

/// Once all that are expected have answered, a new node still gets this long after the last reply.
const FOR_NEWCOMERS: Duration = Duration::from_millis(150);

pub struct Census {
    pub present: Vec<Status>,
    /// Those that have answered some earlier roll call, and when.
    pub missing: BTreeMap<String, f64>,
}

async fn call(bus: Bus, mut awaited: BTreeSet<String>, wait: Duration) -> Result<Vec<Status>> {
    let mut refusal = std::pin::pin!(bus.refusal_of(subjects::ROLL_CALL));
    let (mut replies, _) = bus.ask(subjects::ROLL_CALL, Vec::new()).await?;
    let (deadline, mut present) = (Instant::now() + wait, Vec::<Status>::new());
    loop {
        let is_complete = awaited.is_empty() && !present.is_empty();
        let until =
            if is_complete { deadline.min(Instant::now() + FOR_NEWCOMERS) } else { deadline };
        let reply = tokio::select! {
            why = &mut refusal => return Err(why),
            reply = tokio::time::timeout_at(until, replies.next()) => reply,
        };
        // A status is the broker's own, which says that nobody listens.
        let Some(reply) = reply.ok().flatten().filter(|reply| reply.status.is_none()) else {
            return Ok(present);
        };
        let status = messages::open::<Status>(&reply.payload).ok();
        // Its name goes into subjects.
        if let Some(status) =
            status.filter(|status| hsx_routes::check_node_name(&status.node).is_ok())
        {
            awaited.remove(&status.node);
            present.push(status);
        }
    }
}

impl Fleet {
    pub(super) fn census(&self) -> Result<Census> {
        let is_meant = |name: &String| self.named.is_empty() || self.named.contains(name);
        let mut missing = roster::read(&self.bus.url)?;
        missing.retain(|name, _| is_meant(name));
        let awaited = missing.keys().chain(&self.named).cloned().collect();
        let mut present = hsx_routes::block_on(call(self.bus.clone(), awaited, self.wait))?;
        roster::note(&self.bus.url, present.iter().map(|status| &status.node));
        present.retain(|status| is_meant(&status.node));
        present.sort_by(|one, other| one.node.cmp(&other.node));
        present.iter().for_each(|status| _ = missing.remove(&status.node));
        Ok(Census { present, missing })
    }
}

impl Census {
    pub fn report(&self, url: &str) -> Report {
        let present = self.present.iter().map(|status| {
            let of = |component| status.components.get(&component).cloned().unwrap_or_default();
            let (vm, exec) = (of(Component::Vm), of(Component::Exec));
            let problem = [(Component::Vm, &vm), (Component::Exec, &exec)].into_iter().find_map(
                |(component, it)| {
                    Some(format!("{component} {}", views::first_line(it.problem.as_ref()?)))
                },
            );
            let cells = [
                status.node.clone(),
                status.health.replace('_', " "),
                views::state(&vm),
                views::state(&exec),
                vm.uptime_s.map_or("-".into(), views::span),
                (vm.restarts.saturating_add(exec.restarts)).to_string(),
                status.version.clone(),
                problem.clone().unwrap_or_default(),
            ];
            (if problem.is_some() { Tone::Alarm } else { Tone::Plain }, cells)
        });
        let missing = self.missing.iter().map(|(name, seen)| {
            let note = format!("last seen {} ago", views::span(unix_time() - seen));
            (Tone::Alarm, [name, "unreachable", "-", "-", "-", "-", "-", &note].map(String::from))
        });
        let mut rows = Vec::from_iter(present.chain(missing));
        rows.sort_by(|one, other| one.1[0].cmp(&other.1[0]));
        let unreachable = self
            .missing
            .iter()
            .map(|(name, seen)| json!({"node": name, "health": "unreachable", "last_seen": seen}));
        let mut nodes =
            Vec::from_iter(self.present.iter().map(|status| json!(status)).chain(unreachable));
        nodes.sort_by(|one, other| one["node"].as_str().cmp(&other["node"].as_str()));
        Report::default()
            .with("nodes", nodes)
            .table(
                Some(["Node", "Health", "VM", "Executive", "Up", "Restarts", "Version", ""]),
                rows,
            )
            .or_line(&format!("No node is registered at {url}."))
    }
}
