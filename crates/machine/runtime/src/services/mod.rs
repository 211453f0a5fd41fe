//! The services behind SVC: registers and buffers in, status and results out.

mod commands;
mod descriptors;
mod files;
mod mailboxes;
mod system;
mod values;

use hsx_image::isa::Reg;

use crate::cpu::{Access, AccessKind, Memory};
use crate::{Executive, Pid, Tally, Task};

const NO_SUCH_SERVICE: u32 = 0xFFFF_FF01;
/// What every value and command call gives on a standalone machine.
const NO_REGISTRY: u32 = 1;

/// A task's SVC, which has just retired.
struct Request<'a> {
    executive: &'a mut Executive,
    index: usize,
    pid: Pid,
}

impl Executive {
    pub(crate) fn serve(&mut self, index: usize, number: u16) {
        let standalone = self.config.standalone;
        let mut request = Request::new(self, index);
        match number.to_be_bytes() {
            [4, function] => request.file_service(function),
            [5, function] => request.mailbox_service(function),
            [7 | 8, _] if standalone => request.set(Reg::R0, NO_REGISTRY),
            [7, function] => request.value_service(function),
            [8, function] => request.command_service(function),
            _ => request.system_service(number),
        }
    }
}

impl<'a> Request<'a> {
    fn new(executive: &'a mut Executive, index: usize) -> Self {
        let pid = executive.tasks[index].pid;
        Self { executive, index, pid }
    }

    fn task(&self) -> &Task {
        &self.executive.tasks[self.index]
    }

    fn tally(&mut self) -> &mut Tally {
        &mut self.executive.tasks[self.index].tally
    }

    fn memory(&self) -> &Memory {
        &self.task().memory
    }

    fn word(&self, register: Reg) -> u32 {
        self.task().cpu.regs[register]
    }

    /// Pointers, lengths, handles and descriptors use the low half of their register.
    fn short(&self, register: Reg) -> u16 {
        self.word(register) as u16
    }

    fn set(&mut self, register: Reg, value: impl Into<u32>) {
        self.executive.tasks[self.index].cpu.regs[register] = value.into();
    }

    /// The buffer that two registers give the address and length of.
    fn buffer(&mut self, address: Reg, length: Reg) -> Vec<u8> {
        self.read(self.short(address), self.short(length).into())
    }

    fn read(&mut self, address: u16, length: usize) -> Vec<u8> {
        let bytes = self.memory().read(address, length).to_vec();
        self.note(AccessKind::Read, address, bytes.len());
        bytes
    }

    fn string(&mut self, address: Reg) -> Vec<u8> {
        let address = self.short(address);
        self.read(address, self.memory().string(address).len())
    }

    fn text(&mut self, address: Reg) -> String {
        String::from_utf8_lossy(&self.string(address)).into_owned()
    }

    /// Stops at the end of memory, and gives the length written.
    fn write(&mut self, address: u16, bytes: &[u8]) -> u32 {
        let length = self.executive.tasks[self.index].memory.write(address, bytes);
        self.note(AccessKind::Write, address, length);
        length as u32
    }

    /// Lets watchpoints see what a service does to memory.
    fn note(&mut self, kind: AccessKind, address: u16, length: usize) {
        let access = Access::new(kind, address, length, self.task().cpu.pc.wrapping_sub(4));
        self.executive.work.toil += length as u64 / 8;
        self.executive.work.notices.push_back((self.pid, Some(access)));
    }
}
