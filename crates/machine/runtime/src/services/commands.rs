//! Module 8: commands.

use hsx_image::isa::Reg::*;
use hsx_image::metadata::{CommandDecl, Oid, command_flags};

use super::{Request, descriptors};
use crate::Report;
use crate::mailbox::Handle;
use crate::registry::{Command, Failure};

impl Request<'_> {
    pub(super) fn command_service(&mut self, function: u8) {
        let oid = self.short(R1);
        let outcome = match function {
            0 => self.register_command().map(Some),
            1 => self.executive.registry.command(self.group_and_id()).map(|c| Some(c.declared.oid)),
            2 => self.call(oid, None).map(|()| None),
            3 => self.call_async(oid).map(Some),
            4 => self.help(oid).map(Some),
            _ => Err(Failure::Invalid),
        };
        self.answer(outcome);
    }

    fn register_command(&mut self) -> Result<Oid, Failure> {
        let (oid, flags) = (self.group_and_id(), self.word(R3) as u8);
        let declared = CommandDecl { oid, flags, ..CommandDecl::default() };
        let mut command = Command { declared, owner: self.pid, handler: None };
        descriptors::describe_command(&mut command, self.memory(), self.short(R4))?;
        self.executive.registry.add_command(command)?;
        let head = Some(self.short(R4));
        self.executive.report(self.pid, || Report::CommandRegistered(oid, head));
        Ok(oid)
    }

    /// `reply` is the handle that an asynchronous call posts its result to.
    fn call(&mut self, oid: Oid, reply: Option<Handle>) -> Result<(), Failure> {
        let command = self.executive.registry.command(oid)?;
        if reply.is_some() && command.declared.flags & command_flags::ASYNC == 0 {
            return Err(Failure::NotAsync);
        }
        command.check_caller(self.pid)?;
        let handler = command.handler;
        if let Some(handler) = handler {
            self.executive.enter_handler(self.index, (oid, handler), reply)?;
        }
        self.executive.report(self.pid, || Report::CommandInvoked(oid));
        if handler.is_none() {
            self.executive.complete_command(self.pid, oid, reply, None);
        }
        Ok(())
    }

    fn call_async(&mut self, oid: Oid) -> Result<Handle, Failure> {
        let target = self.text(R3);
        let handle =
            self.executive.mailboxes.open(self.pid, &target).map_err(|_| Failure::Invalid)?;
        self.call(oid, Some(handle)).map(|()| handle).inspect_err(|_| {
            let _ = self.executive.mailboxes.close((self.pid, handle));
        })
    }

    fn help(&mut self, oid: Oid) -> Result<u16, Failure> {
        let declared = &self.executive.registry.command(oid)?.declared;
        if declared.name.is_none() && declared.help.is_none() {
            return Err(Failure::Missing);
        }
        let Some(room) = self.short(R3).checked_sub(1) else { return Ok(0) };
        let help = declared.help.as_deref().unwrap_or("").bytes();
        let text: Vec<u8> = help.take(room.into()).chain([0]).collect();
        Ok(self.write(self.short(R2), &text).min(text.len() as u32 - 1) as u16)
    }
}
