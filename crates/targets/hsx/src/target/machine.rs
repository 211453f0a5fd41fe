//! Registers, memory, machine code and traces.

use hsx_engine::{FrameRef, MachinePart};
use hsx_image::isa::{self, FetchError, Opcode};
use hsx_image::{DATA_BASE, SPACE_BYTES};
use hsx_protocol::v1::{self, Serve};
use hsx_protocol::{Cell, ErrorCode, Format, Instruction, Page, Pid, Region, Register, Result};
use hsx_runtime::Input;
use hsx_runtime::cpu::flag;
use hsx_support::text::quoted;

use super::HsxTarget;
use crate::expr::{Expr, REGISTER_NAMES, Scalar, Type, show};
use crate::info::ProgramInfo;

fn data_address(address: u32) -> Result<u16> {
    let outside = |_| {
        ErrorCode::InvalidArgument
            .because(format!("{address:#x} is beyond the 64 KiB of data memory"))
    };
    u16::try_from(address).map_err(outside)
}

fn flag_letters(flags: u32) -> String {
    let letters =
        [(flag::ZERO, 'Z'), (flag::CARRY, 'C'), (flag::NEGATIVE, 'N'), (flag::OVERFLOW, 'V')];
    letters.iter().map(|&(bit, letter)| if flags as u8 & bit != 0 { letter } else { '-' }).collect()
}

impl MachinePart for HsxTarget {
    fn registers(&mut self, frame: FrameRef) -> Result<Vec<Register>> {
        let (task, debugged) = self.task(frame.pid)?;
        let scope = debugged.scope(task, frame.index)?;
        let register = |name: &str| {
            let expr = scope.register_named(name).and_then(|expr| expr.ok());
            let value = expr
                .and_then(|expr| expr.into_node().evaluate(task.into()).ok())
                .map(|value| value as u32);
            let meaning = value.and_then(|value| match name {
                "pc" => debugged.info.code_symbol(value),
                "flags" => Some(flag_letters(value)),
                _ => debugged.info.data_symbol(value),
            });
            Register { name: name.to_owned(), value, meaning }
        };
        Ok(REGISTER_NAMES.map(register).into())
    }

    fn regions(&mut self, pid: Pid) -> Result<Vec<Region>> {
        let (task, _) = self.task(pid)?;
        let data_end = (DATA_BASE + task.image.data.len() as u32).min(SPACE_BYTES as u32);
        let regions = [
            ("code", 0, task.image.code.len() as u32),
            ("data", DATA_BASE, data_end),
            ("stack", task.cpu.stack_limit, task.stack_top),
        ];
        let present = regions.into_iter().filter(|(_, start, end)| start < end);
        Ok(present.map(|(name, start, end)| Region { name: name.to_owned(), start, end }).collect())
    }

    fn read_memory(&mut self, pid: Pid, address: u32, length: usize) -> Result<Vec<u8>> {
        Ok(self.task(pid)?.0.memory.read(data_address(address)?, length).to_vec())
    }

    fn write_memory(&mut self, pid: Pid, address: u32, bytes: Vec<u8>) -> Result<()> {
        self.write(Input::WriteMemory { pid, address: data_address(address)?, bytes }).map(drop)
    }

    fn examine(
        &mut self,
        pid: Pid,
        address: u32,
        count: usize,
        width: usize,
        format: Format,
    ) -> Result<Vec<Cell>> {
        let (task, debugged) = self.task(pid)?;
        let scalar = match (format, width) {
            (Format::Half, 2 | 4 | 8) => Scalar::Float(width as u8),
            (Format::Half, _) => {
                return Err(ErrorCode::InvalidArgument.because("a float is 2, 4 or 8 bytes wide"));
            }
            (_, 1 | 2 | 4 | 8) => Scalar::Signed(width as u8),
            _ => {
                return Err(
                    ErrorCode::InvalidArgument.because("an item is 1, 2, 4 or 8 bytes wide")
                );
            }
        };
        let (mut cells, mut next) = (Vec::new(), Some(data_address(address)?));
        while let Some(at) = next.filter(|_| cells.len() < count) {
            let Ok(number) =
                Expr::in_memory(at.into(), Type::Number(scalar)).into_node().evaluate(task.into())
            else {
                break;
            };
            let (value, size) = match format {
                Format::String => {
                    (quoted(task.memory.string(at), '"'), task.memory.string(at).len() + 1)
                }
                Format::Hex => {
                    (format!("{:#0digits$x}", scalar.encode(number), digits = 2 + 2 * width), width)
                }
                _ => (
                    show(number, &Type::Number(scalar), format, &task.memory, &debugged.info)
                        .unwrap_or_default(),
                    width,
                ),
            };
            cells.push(Cell { address: at.into(), value });
            next = u16::try_from(usize::from(at) + size).ok();
        }
        Ok(cells)
    }

    fn disassemble(
        &mut self,
        pid: Pid,
        address: u32,
        before: usize,
        count: usize,
    ) -> Result<Vec<Instruction>> {
        let info = &self.task(pid)?.1.info;
        let code = &info.image.code;
        let earlier = &info.starts[..info.starts.partition_point(|&start| start < address)];
        if address as usize >= code.len() && before == 0 {
            return Err(ErrorCode::NotFound.because(format!(
                "{address:#06x} is beyond the code, which ends at {:#06x}",
                code.len()
            )));
        }
        // Decoding starts afresh at `address`, which a jump may have put inside an LDI32.
        let starts = earlier[earlier.len().saturating_sub(before)..]
            .iter()
            .copied()
            .chain(isa::boundaries(code, address));
        Ok(starts.take(count.min(Page::MAX_COUNT)).map(|pc| annotated(info, pc)).collect())
    }

    fn set_trace(&mut self, pid: Pid, mode: Option<bool>) -> Result<v1::TraceState> {
        Ok(self.serve(v1::SetTrace { pid, mode })?.trace)
    }

    fn trace_records(&mut self, pid: Pid, limit: Option<usize>) -> Result<v1::Trace> {
        Ok(self.serve(v1::TraceRecords { pid, limit })?.trace)
    }
}

fn annotated(info: &ProgramInfo, pc: u32) -> Instruction {
    let code = &info.image.code;
    let (size, text, note) = match isa::Instruction::fetch(code, pc) {
        Ok(it) => match (it.target(pc), it.opcode) {
            (Some(target), opcode) => {
                (4, format!("{} {target:#06x}", opcode.mnemonic()), info.code_symbol(target))
            }
            (_, Opcode::Svc) => (4, it.to_string(), isa::service_name(it.field).map(str::to_owned)),
            (_, Opcode::Ldi32) => (8, it.to_string(), info.data_symbol(it.literal)),
            _ => (4, it.to_string(), local_touched(info, pc, &it)),
        },
        Err(FetchError::Illegal(_)) => (4, "(illegal)".to_owned(), None),
        Err(FetchError::OutOfRange) => (4, "(LDI32 without its value)".to_owned(), None),
    };
    let (bytes, label) =
        (code[pc as usize..][..size].to_vec(), info.label_at(pc).map(str::to_owned));
    Instruction { place: info.place(pc), bytes, text, label, note }
}

/// The local that a load or store relative to the frame pointer reaches.
fn local_touched(info: &ProgramInfo, pc: u32, it: &isa::Instruction) -> Option<String> {
    use hsx_image::symbols::Location::Stack;
    let is_in_frame =
        matches!(it.opcode.form(), isa::Form::Load | isa::Form::Store) && it.rs1 == isa::Reg::FRAME;
    let function = info.function_at(pc).filter(|_| is_in_frame)?;
    let is_touched = |local| matches!(function.location_of(local, pc), Some((Stack { offset, .. }, _)) if *offset == i32::from(it.imm()));
    function.locals.iter().find(|local| is_touched(local)).map(|local| local.name.clone())
}
