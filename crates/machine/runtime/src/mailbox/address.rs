//! What a target string such as `app:jobs@2` names.

use std::fmt;

use hsx_support::text;
use serde::{Deserialize, Serialize};

use crate::Pid;

const SIGNIFICANT_CHARACTERS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Namespace {
    Pid = 0,
    Svc = 1,
    App = 2,
    Shared = 3,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address {
    pub namespace: Namespace,
    /// Without a prefix, except that a task's own mailbox is named `pid:N`.
    pub name: String,
    pub owner: Option<Pid>,
}

impl Address {
    /// `None` if the target is empty or its owner is not a number.
    pub fn parse(target: &str, caller: Pid) -> Option<Self> {
        let cut = target.char_indices().nth(SIGNIFICANT_CHARACTERS);
        let target = cut.map_or(target, |(end, _)| &target[..end]);
        let pid = |digits: &str| match digits {
            "" => Some(caller),
            _ => Pid::try_from(text::integer(digits.trim())?).ok(),
        };
        let (namespace, rest) = match target.split_once(':') {
            _ if target.is_empty() => return None,
            Some(("pid", owner)) => return pid(owner).map(Self::of_task),
            Some(("app", rest)) => (Namespace::App, rest),
            Some(("shared", rest)) => (Namespace::Shared, rest),
            Some(("svc", rest)) => (Namespace::Svc, rest),
            _ => (Namespace::Svc, target),
        };
        let (name, suffix) = rest.split_once('@').map_or((rest, None), |(n, s)| (n, Some(s)));
        let owner = match (namespace, suffix) {
            (Namespace::Shared, _) | (Namespace::App, None | Some("")) => None,
            (_, suffix) => Some(pid(suffix.unwrap_or(""))?),
        };
        Some(Self { namespace, name: name.to_owned(), owner })
    }

    /// Whether it names one of the mailboxes that every task is given.
    pub fn is_built_in(&self) -> bool {
        self.namespace == Namespace::Pid
            || self.namespace == Namespace::Svc && super::STDIO.contains(&&*self.name)
    }

    pub fn is_standard_input(&self) -> bool {
        self.namespace == Namespace::Svc && self.name == super::STDIO[0]
    }

    pub(crate) fn of_task(pid: Pid) -> Self {
        Self { namespace: Namespace::Pid, name: format!("pid:{pid}"), owner: Some(pid) }
    }
}

/// A target string that names it for any caller.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.namespace {
            Namespace::Pid => return f.write_str(&self.name),
            Namespace::Svc => "svc",
            Namespace::App => "app",
            Namespace::Shared => "shared",
        };
        write!(f, "{prefix}:{}", self.name)?;
        self.owner.map_or(Ok(()), |owner| write!(f, "@{owner}"))
    }
}
