//! The NATS subjects. What a user may do follows from those that the broker lets them use.

/// Every node answers a request here with its status.
pub const ROLL_CALL: &str = "hsx.nodes";

/// What follows a node's own prefix.
pub const STATUS: &str = "status";
pub const LOGS: &str = "logs";
pub const CONTROL: &str = "control";
/// These two go on with the name of a tunnel.
pub const DEBUG: &str = "debug";
pub const OBSERVE: &str = "observe";

pub fn of_node(node: &str, service: &str) -> String {
    format!("hsx.node.{node}.{service}")
}

/// Where a node publishes the lines of its logs.
pub fn log_of(node: &str) -> String {
    format!("hsx.log.{node}")
}

const INBOX: &str = "_INBOX";

/// Where a user's replies come, so that a broker can keep others from reading them.
pub fn inboxes_of(user: Option<&str>) -> String {
    let is_token = |user: &&str| crate::check_node_name(user).is_ok();
    user.filter(is_token).map_or(INBOX.into(), |user| format!("{INBOX}.{user}"))
}

pub fn is_inbox(subject: &str) -> bool {
    subject.split('.').next() == Some(INBOX) && !subject.contains(['*', '>'])
}
