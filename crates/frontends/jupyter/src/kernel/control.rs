//! The requests that the kernel answers by itself, whatever its cells are doing.

use serde_json::{Value, json};

use super::{Kernel, Request};
use crate::debugger::Errand;
use crate::sockets::Channel;
use crate::wire::PROTOCOL_VERSION;

impl Kernel {
    pub(super) fn route(&mut self, request: Request) {
        let content = match &*request.message.kind {
            "debug_request" => {
                self.set_status(&request, "busy");
                return self.outlet.errand(Errand::Request(request.into()));
            }
            "interrupt_request" => {
                self.interrupt();
                json!({"status": "ok"})
            }
            "shutdown_request" => {
                let content = json!({"status": "ok", "restart": request.message.content()["restart"] == true});
                self.set_status(&request, "busy");
                self.publish(
                    Some(request.message.header()),
                    crate::wire::Draft::new("shutdown_reply", &content),
                );
                self.ending = Some(0);
                return self.conclude(&request, &content);
            }
            "create_subshell_request" => self.create_subshell(),
            "delete_subshell_request" => {
                self.delete_subshell(&request.message.content()["subshell_id"])
            }
            "list_subshell_request" => self.list_subshells(),
            // On the shell they keep their turn, so that a client is not shown an idle kernel too early.
            kind => match self.fact(kind).filter(|_| request.channel == Channel::Control) {
                Some(content) => content,
                None => return self.enqueue(request),
            },
        };
        self.settle(&request, &content);
    }

    /// The answer to a request about the kernel itself.
    pub(super) fn fact(&self, kind: &str) -> Option<Value> {
        if kind == "connect_request" {
            return Some(self.ports.clone());
        }
        let description = (kind == "kernel_info_request").then(|| self.language.describe())?;
        let features =
            ["debugger"].into_iter().chain(description.has_subshells.then_some("kernel subshells"));
        Some(json!({
            "status": "ok",
            "protocol_version": PROTOCOL_VERSION,
            "implementation": "hsx",
            "implementation_version": env!("CARGO_PKG_VERSION"),
            "language_info": description.language,
            "banner": description.banner,
            "help_links": [],
            "debugger": true,
            "supported_features": Vec::from_iter(features),
        }))
    }
}
