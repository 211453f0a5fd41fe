//! Mailboxes and values, as far as version 1 tells of them. It shows no message's contents.

use hsx_protocol::*;
use serde_json::json;

use crate::build;
use crate::remote::Inner;

const OF_A_TASK: u8 = 0;
const OF_A_SERVICE: u8 = 1;
const OF_AN_APP: u8 = 2;

fn target_of(descriptor: &v1::Descriptor) -> String {
    let prefix = match descriptor.namespace {
        OF_A_TASK => return descriptor.name.clone(),
        OF_A_SERVICE => "svc",
        OF_AN_APP => "app",
        _ => "shared",
    };
    let owner = descriptor.owner_pid.map(|owner| format!("@{owner}")).unwrap_or_default();
    format!("{prefix}:{}{owner}", descriptor.name)
}

impl Inner {
    pub(super) fn mailboxes(&self) -> Result<Vec<Mailbox>> {
        let describe = |it: &v1::Descriptor| {
            let is_stdio = it.namespace == OF_A_SERVICE && it.name.starts_with("stdio.");
            build(json!({
                "id": it.descriptor_id, "target": target_of(it), "built_in": it.namespace == OF_A_TASK || is_stdio,
                "capacity": it.capacity, "bytes_used": it.bytes_used, "mode": [], "waiters": it.waiters,
                "taps": it.taps.len(), "depth": it.queue_depth, "messages": [], "sent": it.next_seq,
            }))
        };
        self.request(v1::MailboxSnapshot {})?.descriptors.iter().map(describe).collect()
    }

    pub(super) fn values(&self) -> Result<Vec<PublishedValue>> {
        let describe = |it: &v1::ValueEntry| {
            let range = it.min.zip(it.max).map(|(min, max)| (min.to_string(), max.to_string()));
            build(json!({
                "oid": it.oid, "name": it.name, "group_name": it.group_name, "owner": it.owner_pid, "flags": [],
                "value": it.last_value.unwrap_or(f64::NAN).to_string(), "unit": it.unit, "range": range,
            }))
        };
        self.request(v1::ListValues::default())?.values.iter().map(describe).collect()
    }
}
