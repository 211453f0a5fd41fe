//! Greetings, and the executive in front of a VM.

use hsx_protocol::v1::*;
use hsx_protocol::{ErrorCode, Result};

use crate::connection::Standing;
use crate::journal::{Level, Note};
use crate::service::{Call, Service};

impl Service<'_> {
    /// What `shutdown` means where the executive is another process. The tasks run on.
    pub fn dismiss_executives(&mut self) {
        self.log(Note::new(Level::Info, "the executive shuts down"));
        self.send_everyone_away("shutdown");
        for (&id, tether) in self.connections.iter_mut().filter(|(_, it)| it.standing.is_tether) {
            tether.outbox.extend(b"{\"type\":\"shutdown\"}\n");
            self.unflushed.push(id);
        }
    }
}

impl Call<'_, '_> {
    fn change_standing(&mut self, change: impl FnOnce(&mut Standing)) {
        change(&mut self.standing);
        if let Some(connection) = self.service.connections.get_mut(&self.connection) {
            connection.standing = self.standing;
        }
    }

    /// After any request but a greeting.
    pub fn settle_standing(&mut self) {
        if !self.standing.is_settled {
            self.change_standing(|standing| standing.is_settled = true);
        }
    }

    pub fn require_additions(&self, cmd: &str) -> Result<()> {
        let unknown = || ErrorCode::UnknownCommand.because(format!("unknown_cmd:{cmd}"));
        self.service.has_additions.then_some(()).ok_or_else(unknown)
    }
}

impl Serve<Greet> for Call<'_, '_> {
    fn serve(&mut self, Greet { read_only, .. }: Greet) -> Result<Greeting> {
        self.require_additions("connection.open")?;
        if self.standing.is_settled {
            return Err(ErrorCode::Refused.because("only a connection's first request can open it"));
        }
        let read_only = read_only == Some(true);
        self.change_standing(|standing| {
            *standing = Standing {
                is_settled: true,
                is_greeted: true,
                is_read_only: read_only,
                is_tether: false,
            }
        });
        // What follows is a client's first line, which may be a web page's.
        self.service.connections.get_mut(&self.connection).into_iter().for_each(|it| it.distrust());
        Ok(Greeting { read_only, vm: self.service.is_vm })
    }
}

impl Serve<Tether> for Call<'_, '_> {
    fn serve(&mut self, Tether { step, setup }: Tether) -> Result<Tethered> {
        self.require_additions("vm.tether")?;
        if !self.service.is_vm {
            return Err(ErrorCode::Refused.because("this is an executive, and not 'hsx vm'"));
        }
        if let Some(step) = step {
            self.node()?.set_step_size(step);
        }
        if !self.standing.is_tether {
            self.change_standing(|standing| standing.is_tether = true);
            self.service.log(Note::new(Level::Info, "an executive has connected"));
        }
        self.service.vm_setup = setup.or(self.service.vm_setup.take());
        Ok(Tethered { setup: self.service.vm_setup.clone() })
    }
}
