//! Module 4: files, and the three standard descriptors.

use hsx_image::SPACE_BYTES;
use hsx_image::isa::Reg::*;

use super::Request;
use crate::Stream;
use crate::files::OpenError;
use crate::mailbox::Message;

const FAILED: u32 = -1i32 as u32;
const INVALID_PATH: u32 = -22i32 as u32;
const TOO_MANY_FILES: u32 = -24i32 as u32;

impl Request<'_> {
    pub(super) fn file_service(&mut self, function: u8) {
        let status = |succeeded: bool| if succeeded { 0 } else { FAILED };
        let descriptor = self.short(R1);
        let result = match function {
            0x00 => {
                let path = self.string(R1);
                match self.executive.files.open(&path) {
                    Ok(descriptor) => descriptor.into(),
                    Err(OpenError::InvalidPath) => INVALID_PATH,
                    Err(OpenError::Exhausted) => TOO_MANY_FILES,
                }
            }
            0x01 => {
                let room =
                    usize::from(self.short(R3)).min(SPACE_BYTES - usize::from(self.short(R2)));
                let bytes = self.executive.files.read(descriptor, room);
                self.write(self.short(R2), &bytes)
            }
            0x02 => match (descriptor, self.buffer(R2, R3)) {
                (0..=2, bytes) => self.write_standard(descriptor, bytes),
                (_, bytes) => self.executive.files.write(descriptor, &bytes) as u32,
            },
            0x03 => status(self.executive.files.close(descriptor)),
            0x0A => {
                let names = self.executive.files.list(self.short(R3).into());
                self.write(self.short(R2), &names)
            }
            0x0B => {
                let path = self.string(R1);
                status(self.executive.files.delete(&path))
            }
            0x0C => {
                let (old, new) = (self.string(R1), self.string(R2));
                status(self.executive.files.rename(&old, &new))
            }
            0x0D => 0,
            _ => FAILED,
        };
        self.set(R0, result);
    }

    /// Output always reaches the host, so it counts as written even if its mailbox has no room.
    fn write_standard(&mut self, descriptor: u16, bytes: Vec<u8>) -> u32 {
        let (stream, flags) = match descriptor {
            1 => (Some(Stream::Stdout), Message::STDOUT),
            2 => (Some(Stream::Stderr), Message::STDERR),
            _ => (None, 0),
        };
        let message = Message { flags, ..Message::new(self.pid, &bytes) };
        let is_queued = !self.executive.config.standalone
            && self.executive.send((self.pid, descriptor + 1), message).is_ok();
        match stream {
            Some(stream) => self.output(stream, bytes),
            None if is_queued => bytes.len() as u32,
            None => 0,
        }
    }
}
