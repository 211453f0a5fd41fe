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
