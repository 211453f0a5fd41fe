//! What a relay, a node or an executive says on behalf of those behind it, and files from afar.

use super::declare::{commands, objects};
use crate::Bytes;

commands! {
    /// Says what holds for this whole connection. Only its first request can be this.
    #[doc(hidden)]
    Greet ["connection.open"] Session -> Greeting {
        /// A relay's or a Lua host's. Sessions on this connection then need none.
        token: Option<String>,
        /// Nothing on this connection can change or evaluate anything, and its sessions are observers.
        read_only: Option<bool>,
    }
    /// Makes this the connection by which `hsx execd --vm-port` follows its VM. A line comes on it when that executive is to shut down.
    #[doc(hidden)]
    Tether ["vm.tether"] Shared -> Tethered {
        /// Instructions in a tick, from now on.
        step: Option<u64>,
        /// What this executive has set up in the VM, so that its successor does not do that again.
        setup: Option<String>,
    }
    /// Stores a file, or a piece of one, in the executive's folder for uploads.
    #[doc(hidden)]
    Upload ["upload"] Shared -> Uploaded {
        /// A relative path, with `/` between its parts.
        name: String,
        data: Bytes,
        /// The bytes that have come before.
        offset: Option<u64>,
        /// Another piece follows. The file takes the place of any earlier one only with its last.
        more: Option<bool>,
    }
}

objects! {
    #[doc(hidden)]
    Greeting {
        read_only: bool,
        /// The port is that of `hsx vm`.
        vm: bool,
    }
    #[doc(hidden)]
    Tethered {
        /// The last that any executive has given.
        setup: Option<String>,
    }
    #[doc(hidden)]
    Uploaded {
        /// What `load` takes.
        path: String,
    }
}
