//! Symbols, lines, stacks and disassembly.

use hsx_image::isa::{self, Instruction, Opcode};
use hsx_protocol::v1::*;
use hsx_protocol::{Bytes, ErrorCode, Result};

use super::HsxTarget;
use super::tasks::layout_of;
use crate::info::{Function, Global, ProgramInfo};

fn function_symbol(function: &Function) -> Symbol {
    let Function { name, code, file, line, .. } = function;
    let (name, file, r#type) = (name.clone(), file.clone(), "function".into());
    Symbol {
        name,
        address: code.start,
        size: code.len() as u32,
        r#type,
        file,
        line: *line,
        offset: None,
    }
}

fn variable_symbol(global: &Global) -> Symbol {
    let (name, r#type) = (global.name.clone(), "variable".into());
    Symbol { name, address: global.address, size: global.ty.size(), r#type, ..Symbol::default() }
}

fn with_offset(symbol: Symbol, address: u32) -> Symbol {
    Symbol { offset: Some(address - symbol.address), ..symbol }
}

fn symbol_at(info: &ProgramInfo, pc: u32) -> Option<Symbol> {
    info.function_at(pc).map(|function| with_offset(function_symbol(function), pc))
}

/// The nearest at or below.
fn line_at(info: &ProgramInfo, address: u32) -> Option<Line> {
    let rows = info.lines.within(0..address.saturating_add(1)).iter().rev();
    let (address, line) = rows.map(|row| row.pc).find_map(|pc| Some((pc, info.line_at(pc)?)))?;
    Some(Line {
        address,
        file: Some(info.sources.name(line.file).to_owned()),
        line: Some(line.number),
    })
}

pub(super) fn decode(info: &ProgramInfo, index: usize, pc: u32) -> Decoded {
    let code = &info.image.code;
    let (word, known) = (isa::word_at(code, pc).unwrap_or(0), Instruction::fetch(code, pc).ok());
    let (size, target) = (known.map_or(4, |it| it.size()), known.and_then(|it| it.target(pc)));
    let operands = match (known.map(|it| it.to_string()), target) {
        (_, Some(target)) => format!("{target:#06x}"),
        (text, _) => {
            text.and_then(|text| Some(text.split_once(' ')?.1.to_owned())).unwrap_or_default()
        }
    };
    let [rd, rs1, rs2] = [20, 16, 12].map(|shift| (word >> shift & 0xF) as u8);
    Decoded {
        index,
        pc,
        size,
        word,
        bytes: Bytes(code[pc as usize..][..size as usize].into()),
        mnemonic: known.map_or(format!("0x{:02X}", word >> 24), |it| it.opcode.mnemonic().into()),
        rd,
        rs1,
        rs2,
        imm: (word as i32) << 20 >> 20,
        imm_raw: word & 0xFFF,
        operands,
        extended_word: known.filter(|it| it.opcode == Opcode::Ldi32).map(|it| it.literal),
        target,
        target_symbol: target.and_then(|target| symbol_at(info, target)),
        symbol: symbol_at(info, pc),
        line: line_at(info, pc),
        label: info.label_at(pc).map(str::to_owned),
    }
}

impl Serve<SymbolByName> for HsxTarget {
    fn serve(&mut self, SymbolByName { pid, name }: SymbolByName) -> Result<SymbolReply> {
        let info = &self.task(pid)?.1.info;
        let function =
            info.functions.iter().find(|function| function.name == name).map(function_symbol);
        let label = || {
            let address = info.labels.get(&name)?[0];
            Some(Symbol {
                name: name.clone(),
                address,
                r#type: "label".into(),
                ..Symbol::default()
            })
        };
        let symbol = function.or_else(|| info.global(&name).map(variable_symbol)).or_else(label);
        Ok(SymbolReply { symbol, pid, name: Some(name), address: None })
    }
}

impl Serve<SymbolByAddress> for HsxTarget {
    fn serve(&mut self, SymbolByAddress { pid, address }: SymbolByAddress) -> Result<SymbolReply> {
        let (info, address) = (&self.task(pid)?.1.info, address & 0xFFFF);
        let function = info
            .functions
            .iter()
            .rfind(|function| function.code.start <= address)
            .map(function_symbol);
        let variable =
            info.globals.iter().rfind(|global| global.address <= address).map(variable_symbol);
        let nearest = function.into_iter().chain(variable).max_by_key(|symbol| symbol.address);
        Ok(SymbolReply {
            symbol: nearest.map(|symbol| with_offset(symbol, address)),
            pid,
            name: None,
            address: Some(address),
        })
    }
}

impl Serve<LineByAddress> for HsxTarget {
    fn serve(&mut self, LineByAddress { pid, address }: LineByAddress) -> Result<LineReply> {
        let address = address & 0xFFFF;
        Ok(LineReply { line: line_at(&self.task(pid)?.1.info, address), pid, address })
    }
}

impl Serve<ListSymbols> for HsxTarget {
    fn serve(
        &mut self,
        ListSymbols { pid, r#type, offset, limit }: ListSymbols,
    ) -> Result<SymbolsReply> {
        let (r#type, with_functions, with_variables) =
            match r#type.unwrap_or("all".into()).to_lowercase().as_str() {
                "all" | "" => ("all", true, true),
                "functions" | "function" => ("functions", true, false),
                "variables" | "variable" => ("variables", false, true),
                _ => {
                    return Err(ErrorCode::InvalidArgument
                        .because("symbols.list type must be 'functions', 'variables', or 'all'"));
                }
            };
        let info = &self.task(pid)?.1.info;
        let functions = info.functions.iter().filter(|_| with_functions).map(function_symbol);
        let mut all: Vec<Symbol> = functions
            .chain(info.globals.iter().filter(|_| with_variables).map(variable_symbol))
            .collect();
        all.sort_by_key(|symbol| symbol.address);
        let (count, offset, limit) = (
            all.len(),
            offset.unwrap_or(0).max(0) as usize,
            limit.filter(|&limit| limit > 0).map(|limit| limit.min(256) as usize),
        );
        let symbols = all.into_iter().skip(offset).take(limit.unwrap_or(count)).collect();
        Ok(SymbolsReply {
            symbols: SymbolList { pid, count, offset, limit, r#type: r#type.into(), symbols },
        })
    }
}

impl Serve<Unwind> for HsxTarget {
    fn serve(&mut self, Unwind { pid, max }: Unwind) -> Result<StackReply> {
        let (task, debugged) = self.task(pid)?;
        let (info, max) = (&debugged.info, max.unwrap_or(16).clamp(1, 64) as usize);
        let found: Vec<_> = debugged.frames(task).take(max + 1).collect();
        let describe = |(index, frame): (usize, &crate::frames::Frame)| {
            // A call can be its function's last instruction.
            let function = info.function_at(if index == 0 { frame.pc } else { frame.site });
            let (symbol, line) = (
                function.map(|it| with_offset(function_symbol(it), frame.pc)),
                line_at(info, frame.pc),
            );
            StackFrame {
                index,
                pc: frame.pc,
                sp: frame.sp,
                fp: frame.frame_pointer,
                return_pc: found.get(index + 1).map(|caller| caller.pc),
                func_name: symbol.as_ref().map(|symbol| symbol.name.clone()),
                func_addr: symbol.as_ref().map(|symbol| symbol.address),
                func_offset: symbol.as_ref().and_then(|symbol| symbol.offset),
                symbol,
                line_num: line.as_ref().and_then(|line| line.line),
                line,
            }
        };
        let (Layout { stack_base, stack_limit, .. }, truncated) =
            (layout_of(task), found.len() > max);
        let stack = Stack {
            pid,
            frames: found.iter().enumerate().take(max).map(describe).collect(),
            truncated,
            errors: truncated.then(|| "frame_limit_reached".to_owned()).into_iter().collect(),
            stack_base,
            stack_limit,
            stack_low: stack_base,
            stack_high: task.stack_top,
            initial_sp: task.cpu.sp,
            initial_fp: task.cpu.regs[isa::Reg::FRAME],
        };
        Ok(StackReply { stack })
    }
}

impl Serve<Disassemble> for HsxTarget {
    fn serve(
        &mut self,
        Disassemble { pid, addr, count, view, cache, mode }: Disassemble,
    ) -> Result<DisassemblyReply> {
        let (mut is_around, mut is_cached) = (false, false);
        for word in [mode, view, cache].into_iter().flatten() {
            match word.to_lowercase().replace('-', "_").as_str() {
                "from_addr" => is_around = false,
                "around_pc" => is_around = true,
                "on_demand" => is_cached = false,
                "cached" => is_cached = true,
                _ => {
                    let why = format!(
                        "disasm takes 'from_addr', 'around_pc', 'on-demand' or 'cached', not '{}'",
                        excerpt(&word)
                    );
                    return Err(ErrorCode::InvalidArgument.because(why));
                }
            }
        }
        let (task, debugged) = self.task(pid)?;
        let (info, requested) = (&debugged.info, count.unwrap_or(8).clamp(1, 64) as usize);
        let centre = addr.unwrap_or(task.cpu.pc) & 0xFFFF;
        let earliest =
            if is_around { centre.saturating_sub(requested as u32 / 2 * 4) } else { centre };
        let earlier =
            info.starts.iter().copied().filter(|start| (earliest..centre & !3).contains(start));
        let starts: Vec<u32> =
            earlier.chain(isa::boundaries(&info.image.code, centre & !3)).take(requested).collect();
        let instructions: Vec<Decoded> =
            starts.iter().enumerate().map(|(index, &pc)| decode(info, index, pc)).collect();
        let data: Vec<u8> =
            instructions.iter().flat_map(|decoded| decoded.bytes.0.clone()).collect();
        let disasm = Disassembly {
            pid,
            address: starts.first().copied().unwrap_or(centre),
            count: instructions.len(),
            requested,
            mode: if is_cached { "cached" } else { "on-demand" }.into(),
            view: if is_around { "around_pc" } else { "from_addr" }.into(),
            cached: false,
            truncated: instructions.len() < requested,
            bytes_read: data.len(),
            data: Bytes(data),
            instructions,
            reference: is_around.then_some(centre),
        };
        Ok(DisassemblyReply { disasm })
    }
}
