//! Module 7: values.

use hsx_image::isa::Reg::*;
use hsx_image::metadata::{Oid, ValueDecl, value_flags};

use super::{Request, descriptors};
use crate::mailbox::{Handle, Message};
use crate::registry::{Failure, Value};
use crate::{Executive, Pid, Report};

const ANY_GROUP: u8 = 0xFF;

impl Executive {
    /// Sets a value and tells its subscribers. One whose mailbox has no room is dropped.
    pub(crate) fn set_value(&mut self, caller: Pid, oid: Oid, new: u16) -> Result<(), Failure> {
        let value = self.registry.value_mut(oid)?;
        let Some(old) = value.set(caller, new, self.now)? else { return Ok(()) };
        let mut subscribers = std::mem::take(&mut value.subscribers);
        self.report(caller, || Report::ValueChanged { oid, old, new });
        let payload = [oid, old, new].map(u16::to_le_bytes);
        subscribers.retain(|&endpoint| {
            let is_told =
                self.send(endpoint, Message::new(endpoint.0, payload.as_flattened())).is_ok();
            if !is_told {
                let _ = self.mailboxes.close(endpoint);
            }
            is_told
        });
        self.registry.value_mut(oid)?.subscribers = subscribers;
        self.registry.save_due(self.now);
        Ok(())
    }
}

impl Request<'_> {
    pub(super) fn value_service(&mut self, function: u8) {
        let (pid, oid) = (self.pid, self.short(R1));
        let registry = &self.executive.registry;
        let outcome = match function {
            0 => self.register_value(),
            1 => registry.value(self.group_and_id()).map(|value| Some(value.declared.oid)),
            2 => {
                let bits = registry.value(oid).and_then(|value| value.get(pid));
                return self.set(R0, bits.map_or_else(Failure::status, u32::from));
            }
            3 => self.executive.set_value(pid, oid, self.short(R2)).map(|()| None),
            4 => Ok(Some(self.list_values())),
            5 => self.subscribe(oid).map(Some),
            6 => self.set_persistence(oid).map(|()| None),
            _ => Err(Failure::Invalid),
        };
        self.answer(outcome);
    }

    /// Puts the status in R0, and any result in R1.
    pub(super) fn answer(&mut self, outcome: Result<Option<u16>, Failure>) {
        self.set(R0, outcome.map_or_else(Failure::status, |_| 0));
        if let Ok(Some(result)) = outcome {
            self.set(R1, result);
        }
    }

    pub(super) fn group_and_id(&self) -> Oid {
        Oid::from_be_bytes([self.word(R1) as u8, self.word(R2) as u8])
    }

    fn register_value(&mut self) -> Result<Option<Oid>, Failure> {
        let (oid, flags) = (self.group_and_id(), self.word(R3) as u8);
        let mut value = Value::new(ValueDecl { oid, flags, ..ValueDecl::default() }, self.pid);
        descriptors::describe_value(&mut value, self.memory(), self.short(R4))?;
        self.executive.registry.add_value(value)?;
        let head = Some(self.short(R4));
        self.executive.report(self.pid, || Report::ValueRegistered(oid, head));
        Ok(Some(oid))
    }

    fn list_values(&mut self) -> u16 {
        let group = self.word(R1) as u8;
        let own = self.executive.registry.values().iter().filter(|value| value.owner == self.pid);
        let oids = own.map(|value| value.declared.oid);
        let wanted = oids.filter(|oid| group == ANY_GROUP || oid.to_be_bytes()[0] == group);
        let bytes: Vec<u8> =
            wanted.take(self.short(R3).into()).flat_map(Oid::to_le_bytes).collect();
        (self.write(self.short(R2), &bytes) / 2) as u16
    }

    fn subscribe(&mut self, oid: Oid) -> Result<Handle, Failure> {
        self.executive.registry.value(oid)?;
        let target = self.text(R2);
        let handle =
            self.executive.mailboxes.open(self.pid, &target).map_err(|_| Failure::Invalid)?;
        self.executive.registry.value_mut(oid)?.subscribers.push((self.pid, handle));
        Ok(handle)
    }

    fn set_persistence(&mut self, oid: Oid) -> Result<(), Failure> {
        let mode = self.word(R2) as u8;
        let value = self.executive.registry.value_mut(oid)?;
        match mode {
            _ if value.owner != self.pid => return Err(Failure::NotPermitted),
            0 => value.declared.flags &= !value_flags::PERSIST,
            1 | 2 => value.declared.flags |= value_flags::PERSIST,
            _ => return Err(Failure::Invalid),
        }
        Ok(())
    }
}
