//! Modules 0, 1, 2, 6 and 14: step count, exit, console, CAN, sleep and libm.

use hsx_image::half;
use hsx_image::isa::Reg::*;

use super::{NO_SUCH_SERVICE, Request};
use crate::cpu::float::with_half;
use crate::{Effect, Ending, Micros, Report, Stream, TaskState};

const CAN_ID_MASK: u16 = 0x7FF;

impl Request<'_> {
    pub(super) fn system_service(&mut self, number: u16) {
        let pid = self.pid;
        let result = match number {
            0x000 => (self.task().cpu.steps - 1) as u32,
            0x100 => return self.executive.set_state(self.index, TaskState::Ended(Ending::Exited)),
            0x101 => {
                let bytes = self.buffer(R1, R2);
                self.output(Stream::Console, bytes)
            }
            0x200 => {
                let data = self.read(self.short(R2), (self.word(R3) as u8).into());
                let id = self.short(R1) & CAN_ID_MASK;
                self.executive.emit(Effect::CanFrame { pid, id, data });
                0
            }
            0x600 => {
                self.sleep(self.word(R0));
                0
            }
            0xE00..=0xEFF if self.executive.config.libm => self.libm(number as u8),
            _ => NO_SUCH_SERVICE,
        };
        self.set(R0, result);
    }

    /// Gives the length.
    pub(super) fn output(&mut self, stream: Stream, bytes: Vec<u8>) -> u32 {
        let length = bytes.len() as u32;
        if length > 0 {
            self.executive.emit(Effect::Output { pid: self.pid, stream, bytes });
        }
        length
    }

    fn sleep(&mut self, milliseconds: u32) {
        if milliseconds > 0 && !self.executive.work.must_not_wait {
            let until = self.executive.now + Micros::from(milliseconds) * 1000;
            self.executive.set_state(self.index, TaskState::Sleeping { until });
            self.tally().blocks += 1;
            self.executive.report(self.pid, || Report::Sleeping { milliseconds, until });
        }
    }

    /// The `libm` crate gives the same bits on every host, as a replay needs.
    fn libm(&self, function: u8) -> u32 {
        let functions: [fn(f64) -> f64; 3] = [libm::sin, libm::cos, libm::exp];
        let Some(function) = functions.get(usize::from(function)) else { return 0 };
        with_half(self.word(R0), function(half::to_f64(self.short(R1))))
    }
}
