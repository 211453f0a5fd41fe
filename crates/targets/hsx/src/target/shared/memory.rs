//! Registers and memory.

use hsx_image::isa::{self, Reg};
use hsx_image::{DATA_BASE, SPACE_BYTES};
use hsx_protocol::v1::*;
use hsx_protocol::{Bytes, ErrorCode, Result};
use hsx_runtime::{Input, Register};
use hsx_support::text;
use serde_json::Value;

use super::HsxTarget;
use super::loading::base_name;
use super::symbols::decode;
use super::tasks::{REGISTERS_BYTES, context_of, layout_of};

const DEFAULT_LENGTH: usize = 16;
const MAX_ITEMS: usize = 4096;

/// Reads a number from 0 to 15, or a name, and gives what the reply calls it too.
fn register_named(name: &str) -> Result<(Register, Value)> {
    let name = name.trim().trim_start_matches('$').to_lowercase();
    let general = match text::integer(&name) {
        Some(number) => Reg::from_name(&format!("r{number}")),
        None => Reg::from_name(&name),
    };
    Ok(match (general, name.as_str()) {
        (Some(general), _) => (Register::General(general), (general as u8).into()),
        (_, "pc") => (Register::Pc, name.into()),
        (_, "sp") => (Register::Sp, name.into()),
        (_, "flags" | "psw") => (Register::Flags, name.into()),
        _ => {
            let why = format!(
                "there is no register '{}'; there are 0 to 15, pc, sp and flags",
                excerpt(&name)
            );
            return Err(ErrorCode::InvalidArgument.because(why));
        }
    })
}

impl Serve<DumpRegisters> for HsxTarget {
    fn serve(&mut self, DumpRegisters { pid }: DumpRegisters) -> Result<RegistersReply> {
        let (task, _) = self.task(pid)?;
        let cpu = &task.cpu;
        let registers = Registers {
            pc: cpu.pc,
            regs: cpu.regs.0,
            sp: cpu.sp,
            sp_effective: cpu.sp,
            flags: cpu.flags.into(),
            running: task.is_runnable(),
            steps: cpu.steps,
            cycles: cpu.steps,
            layout: layout_of(task),
            context: context_of(task),
        };
        Ok(RegistersReply { registers })
    }
}

impl Serve<GetRegister> for HsxTarget {
    fn serve(&mut self, GetRegister { pid, reg }: GetRegister) -> Result<RegisterReply> {
        let ((register, reg), cpu) = (register_named(&reg)?, &self.task(pid)?.0.cpu);
        let value = match register {
            Register::General(general) => cpu.regs[general],
            Register::Pc => cpu.pc,
            Register::Sp => cpu.sp,
            Register::Flags => cpu.flags.into(),
        };
        Ok(RegisterReply { pid, reg, value })
    }
}

impl Serve<SetRegister> for HsxTarget {
    fn serve(&mut self, SetRegister { pid, reg, value }: SetRegister) -> Result<RegisterReply> {
        if !(i32::MIN.into()..=u32::MAX.into()).contains(&value) {
            return Err(
                ErrorCode::InvalidArgument.because(format!("{value} does not fit in 32 bits"))
            );
        }
        self.write(Input::WriteRegister {
            pid,
            register: register_named(&reg)?.0,
            value: value as u32,
        })?;
        self.serve(GetRegister { pid, reg })
    }
}

impl Serve<Peek> for HsxTarget {
    fn serve(&mut self, Peek { pid, addr, length }: Peek) -> Result<DataReply> {
        let bytes = self.task(pid)?.0.memory.read(addr as u16, length.unwrap_or(DEFAULT_LENGTH));
        Ok(DataReply { data: Bytes(bytes.into()) })
    }
}

impl Serve<Poke> for HsxTarget {
    fn serve(&mut self, Poke { pid, addr, data }: Poke) -> Result<Done> {
        self.task(pid)?;
        self.write(Input::WriteMemory { pid, address: addr as u16, bytes: data.0 }).map(|_| Done {})
    }
}

impl Serve<ReadItems> for HsxTarget {
    fn serve(
        &mut self,
        ReadItems { pid, address, count, format, width }: ReadItems,
    ) -> Result<ItemsReply> {
        let (address, count, width) =
            (address & 0xFFFF, count.unwrap_or(DEFAULT_LENGTH).min(MAX_ITEMS), width.unwrap_or(4));
        let (task, debugged) = self.task(pid)?;
        let (data, bytes) = match (format.as_deref().unwrap_or("x"), width) {
            ("s", _) => {
                let text = task.memory.string(address as u16);
                (Items::Text(String::from_utf8_lossy(text).into()), text.into())
            }
            ("i", _) => {
                let starts = isa::boundaries(&task.image.code, address & !3).take(count);
                let code: Vec<Decoded> = starts.map(|pc| decode(&debugged.info, 0, pc)).collect();
                let lines = code.iter().map(|it| {
                    format!("{:#06x}: {} {}", it.pc, it.mnemonic, it.operands).trim_end().into()
                });
                (
                    Items::Lines(lines.collect()),
                    code.into_iter().flat_map(|it| it.bytes.0).collect(),
                )
            }
            (format @ ("x" | "d"), 1 | 2 | 4 | 8) => {
                let bytes = task.memory.read(address as u16, count * width);
                let item = |(address, bytes): (u32, &[u8])| {
                    let number =
                        bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
                    let (hex, spare) =
                        (format!("{number:#0digits$x}", digits = 2 + 2 * width), 64 - 8 * width);
                    Item {
                        address,
                        value: if format == "x" {
                            hex.into()
                        } else {
                            ((number as i64) << spare >> spare).into()
                        },
                    }
                };
                (
                    Items::Numbers(
                        (address..)
                            .step_by(width)
                            .zip(bytes.chunks_exact(width))
                            .map(item)
                            .collect(),
                    ),
                    bytes.into(),
                )
            }
            _ => {
                return Err(ErrorCode::InvalidArgument.because(
                    "memory read takes the format x, d, i or s, and the width 1, 2, 4 or 8",
                ));
            }
        };
        Ok(ItemsReply { pid, address, data, data_hex: Bytes(bytes) })
    }
}

impl Serve<DumpMemory> for HsxTarget {
    fn serve(&mut self, DumpMemory { pid, start, end }: DumpMemory) -> Result<DumpReply> {
        let backwards =
            || ErrorCode::InvalidArgument.because("memory dump end lies before its start");
        let data = self
            .serve(Peek {
                pid,
                addr: start,
                length: Some(end.checked_sub(start).ok_or_else(backwards)? as usize),
            })?
            .data;
        Ok(DumpReply {
            pid,
            start: start & 0xFFFF,
            end: (start & 0xFFFF) + data.0.len() as u32,
            data,
        })
    }
}

impl Serve<ListRegions> for HsxTarget {
    fn serve(&mut self, ListRegions { pid }: ListRegions) -> Result<RegionsReply> {
        let (task, debugged) = self.task(pid)?;
        let (image, Layout { reg_base, stack_base, stack_size, .. }) =
            (&task.image, layout_of(task));
        let data_length = image.data.len() as u32;
        let region = |(name, start, length, permissions, source): (&str, u32, u32, &str, &str)| {
            let end = (start + length).min(SPACE_BYTES as u32);
            (start < end).then(|| Region {
                name: name.into(),
                r#type: name.into(),
                start,
                end,
                length: end - start,
                permissions: permissions.into(),
                source: source.into(),
                details: (name == "code")
                    .then(|| [("entry".to_owned(), image.entry.into())].into_iter().collect()),
            })
        };
        let all = [
            ("code", 0, image.code.len() as u32, "rx", "hxe"),
            ("rodata", DATA_BASE, data_length, "r", "hxe"),
            ("bss", DATA_BASE + data_length, image.bss_size, "rw", "hxe"),
            ("registers", reg_base, REGISTERS_BYTES, "rw", "vm"),
            ("stack", stack_base, stack_size, "rw", "vm"),
        ];
        let mut regions: Vec<Region> = all.into_iter().filter_map(region).collect();
        regions.sort_by_key(|region| region.start);
        let layout = ImageLayout {
            entry: image.entry,
            code_len: image.code.len(),
            ro_len: image.data.len(),
            bss: image.bss_size,
            app_name: task.name.clone(),
            app_name_base: base_name(task).to_owned(),
            meta_count: debugged.info.header.sections.len(),
            allow_multiple: !image.single_instance,
            version: image.format as u16,
        };
        let program = debugged.info.path.to_string_lossy().into_owned();
        Ok(RegionsReply { memory: MemoryMap { pid, program, regions, layout } })
    }
}

impl Serve<ListWatches> for HsxTarget {
    fn serve(&mut self, ListWatches { pid }: ListWatches) -> Result<WatchListReply> {
        let watches = self.task(pid)?.1.probes.byte_watches().values();
        let watches: Vec<Watch> = watches.map(|watch| watch.described.clone()).collect();
        Ok(WatchListReply { watch: WatchList { pid, count: watches.len(), watches } })
    }
}
