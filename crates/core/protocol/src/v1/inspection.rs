//! Registers, memory, stacks, symbols, code, breakpoints and watches.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::declare::{commands, objects};
use super::{Done, Layout, State};
use crate::{Bytes, Pid};

const NO_ADDRESS: &str = "invalid breakpoint addr '{}'";

commands! {
    /// Gives a task's registers.
    DumpRegisters ["dumpregs|read_regs"] Read -> RegistersReply {
        pid: Pid,
    }
    /// Gives one register.
    GetRegister ["vm_reg_get|reg.get"] Read -> RegisterReply {
        pid: Pid,
        /// 0 to 15, or a name such as `r7`, `pc`, `sp` or `flags`.
        reg: String { aliases: &["register", "name"] },
    }
    /// Sets one register. Setting the `pc` of a faulted task lets it run again.
    SetRegister ["vm_reg_set|reg.set"] Write -> RegisterReply {
        pid: Pid,
        reg: String { aliases: &["register", "name"] },
        value: i64,
    }
    /// Reads data memory, up to its end. Addresses are cut to 16 bits.
    Peek ["peek|mem.read"] Read -> DataReply {
        pid: Pid,
        addr: u32 { aliases: &["address"] },
        /// 16 unless given.
        length: Option<usize> { aliases: &["count"] },
    }
    /// Writes data memory.
    Poke ["poke|mem.write"] Write -> Done {
        pid: Pid,
        addr: u32 { aliases: &["address"] },
        data: Bytes { missing: "poke requires 'data' hex string" },
    }
    /// Lists the regions of a task's memory.
    ListRegions ["memory regions||region|list", "memory.regions"] Read -> RegionsReply {
        pid: Pid,
    }
    /// Reads memory as numbers, instructions or text.
    ReadItems ["memory read"] Read -> ItemsReply {
        pid: Pid,
        address: u32 { aliases: &["addr"] },
        /// 16 items unless given, and up to 4,096.
        count: Option<usize>,
        /// `x` for hex, `d` for decimal, `i` for lines of code, or `s` for the text up to a NUL.
        format: Option<String>,
        /// Bytes in a number: 4 unless it is 1, 2 or 8.
        width: Option<usize>,
    }
    /// Reads data memory from `start` up to `end`.
    DumpMemory ["memory dump"] Read -> DumpReply {
        pid: Pid,
        start: u32,
        end: u32,
    }
    /// Gives a task's frames, innermost first.
    Unwind ["stack info||list", "stack.info"] Read -> StackReply {
        pid: Pid,
        /// 16, or from 1 to 64.
        max: Option<i64> { aliases: &["limit", "frames"], invalid: "stack max must be integer" },
    }
    /// Says whether a task has symbols.
    SymbolInfo ["sym info|"] Read -> SymbolStatusReply {
        pid: Pid,
    }
    /// Replaces a task's symbols. If the file cannot be read, the task is left without any.
    LoadSymbols ["sym load|set"] Write -> SymbolStatusReply {
        pid: Pid,
        /// Relative to the image.
        path: String,
    }
    /// Finds a function or a variable by name.
    SymbolByName ["sym lookup|name|lookup_name"] Read -> SymbolReply {
        pid: Pid,
        name: String,
    }
    /// Finds the nearest symbol at or below an address.
    SymbolByAddress ["sym addr|lookup_addr"] Read -> SymbolReply {
        pid: Pid,
        address: u32 { aliases: &["addr"], invalid: "invalid address {}" },
    }
    /// Finds the nearest source line at or below an address.
    LineByAddress ["sym line|lookup_line"] Read -> LineReply {
        pid: Pid,
        address: u32 { aliases: &["addr"], invalid: "invalid address {}" },
    }
    /// Lists symbols by address.
    ListSymbols ["symbols list|", "symbols.list"] Read -> SymbolsReply {
        pid: Pid,
        /// `all`, `functions` or `variables`.
        r#type: Option<String> { aliases: &["kind"] },
        offset: Option<i64>,
        /// Up to 256. Without it, or with 0, all.
        limit: Option<i64> { aliases: &["count"] },
    }
    /// Decodes instructions.
    Disassemble ["disasm read|", "disasm.read"] Read -> DisassemblyReply {
        pid: Pid,
        /// The pc unless given.
        addr: Option<u32> { aliases: &["address"] },
        /// 8, or from 1 to 64.
        count: Option<i64>,
        /// `from_addr`, or `around_pc` to start half the count earlier.
        view: Option<String>,
        /// `on-demand` or `cached`, which give the same.
        cache: Option<String>,
        /// A `view` or a `cache`.
        mode: Option<String>,
    }
    /// Gives the addresses of a task's breakpoints.
    ListBreakpoints ["bp list||ls", "bp.list"] Read -> BreakpointsReply {
        pid: Pid,
    }
    /// Stops a task before the instruction at an address.
    SetBreakpoint ["bp set|add", "bp.set|bp.add"] Write -> BreakpointsReply {
        pid: Pid,
        addr: u32 { aliases: &["address"], invalid: NO_ADDRESS, negative: NO_ADDRESS },
    }
    /// Removes a task's breakpoints at an address.
    ClearBreakpoint ["bp clear|remove|rm|del|delete", "bp.clear|bp.remove"] Write -> BreakpointsReply {
        pid: Pid,
        addr: u32 { aliases: &["address"], invalid: NO_ADDRESS, negative: NO_ADDRESS },
    }
    /// Removes all of a task's breakpoints.
    ClearBreakpoints ["bp clear_all|clearall|reset"] Write -> BreakpointsReply {
        pid: Pid,
    }
    /// Lists a task's watches, with their values.
    ListWatches ["watch list||ls", "watch.list"] Read -> WatchListReply {
        pid: Pid,
    }
    /// Sends a `watch_update` for each change of some bytes. It never stops the task.
    AddWatch ["watch add|create", "watch.add"] Write -> WatchReply {
        pid: Pid,
        /// An address, a symbol, or `local:` and then `var`, `func::var` or `var@func`.
        expr: String { aliases: &["expression"] },
        /// `address`, `symbol` or `local`.
        r#type: Option<String> { aliases: &["kind"] },
        /// 4 bytes, or a local's size, unless given.
        length: Option<u32> { aliases: &["size"] },
    }
    /// Removes a watch.
    RemoveWatch ["watch remove|del|delete", "watch.remove"] Write -> WatchReply {
        pid: Pid,
        watch: u32 { aliases: &["watch_id", "id"], missing: "watch remove requires 'id'" },
    }
}

/// Memory, in the format that was asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[cfg_attr(not(feature = "construct"), non_exhaustive)]
pub enum Items {
    Numbers(Vec<Item>),
    Lines(Vec<String>),
    Text(String),
}

impl Default for Items {
    fn default() -> Self {
        Self::Numbers(Vec::new())
    }
}

objects! {
    Context {
        pid: Pid,
        state: State,
        priority: u32,
        time_slice_steps: u32,
        time_slice_cycles: u32,
        accounted_steps: u64,
        accounted_cycles: u64,
        #[serde(flatten)]
        layout: Layout,
        wait_kind: Option<String>,
        wait_mailbox: Option<u32>,
        wait_handle: Option<u16>,
        wait_deadline: Option<f64>,
        exit_status: Option<u32>,
    }
    Registers {
        pc: u32,
        regs: [u32; 16],
        sp: u32,
        sp_effective: u32,
        flags: u32,
        running: bool,
        steps: u64,
        cycles: u64,
        #[serde(flatten)]
        layout: Layout,
        context: Context,
    }
    RegistersReply { registers: Registers, }
    RegisterReply {
        pid: Pid,
        /// A general register's number, or another's name.
        reg: Value,
        value: u32,
    }
    DataReply { data: Bytes, }
    #[schemars(rename = "MemoryRegion")]
    Region {
        name: String,
        r#type: String,
        start: u32,
        /// Exclusive.
        end: u32,
        length: u32,
        permissions: String,
        source: String,
        details?: Option<Map<String, Value>>,
    }
    ImageLayout {
        entry: u32,
        code_len: usize,
        ro_len: usize,
        bss: u32,
        app_name: String,
        app_name_base: String,
        meta_count: usize,
        allow_multiple: bool,
        version: u16,
    }
    MemoryMap { pid: Pid, program: String, regions: Vec<Region>, layout: ImageLayout, }
    RegionsReply { memory: MemoryMap, }
    Item { address: u32, value: Value, }
    ItemsReply { pid: Pid, address: u32, data: Items, data_hex: Bytes, }
    DumpReply { pid: Pid, start: u32, end: u32, data: Bytes, }
    #[schemars(rename = "SymbolEntry")]
    Symbol {
        name: String,
        address: u32,
        size: u32,
        /// `function` or `variable`.
        r#type: String,
        file: Option<String>,
        line: Option<u32>,
        /// How far beyond it an address lies that was looked up.
        offset?: Option<u32>,
    }
    Line { address: u32, file: Option<String>, line: Option<u32>, }
    StackFrame {
        index: usize,
        /// In a caller, where it goes on.
        pc: u32,
        sp: u32,
        fp: u32,
        return_pc: Option<u32>,
        symbol?: Option<Symbol>,
        func_name?: Option<String>,
        func_addr?: Option<u32>,
        func_offset?: Option<u32>,
        line?: Option<Line>,
        line_num?: Option<u32>,
    }
    Stack {
        pid: Pid,
        frames: Vec<StackFrame>,
        truncated: bool,
        errors: Vec<String>,
        stack_base: u32,
        stack_limit: u32,
        stack_low: u32,
        stack_high: u32,
        initial_sp: u32,
        initial_fp: u32,
    }
    StackReply { stack: Stack, }
    SymbolStatus { pid: Pid, loaded: bool, path?: Option<String>, count?: Option<usize>, error?: Option<String>, }
    SymbolStatusReply { symbols: SymbolStatus, }
    SymbolReply { symbol: Option<Symbol>, pid: Pid, name?: Option<String>, address?: Option<u32>, }
    LineReply { line: Option<Line>, pid: Pid, address: u32, }
    SymbolList {
        pid: Pid,
        /// Before paging.
        count: usize,
        offset: usize,
        limit: Option<usize>,
        r#type: String,
        symbols: Vec<Symbol>,
    }
    SymbolsReply { symbols: SymbolList, }
    Decoded {
        index: usize,
        pc: u32,
        size: u32,
        word: u32,
        bytes: Bytes,
        mnemonic: String,
        rd: u8,
        rs1: u8,
        rs2: u8,
        imm: i32,
        imm_raw: u32,
        /// For display only.
        operands: String,
        extended_word?: Option<u32>,
        target?: Option<u32>,
        target_symbol?: Option<Symbol>,
        symbol?: Option<Symbol>,
        line?: Option<Line>,
        label?: Option<String>,
    }
    Disassembly {
        pid: Pid,
        address: u32,
        count: usize,
        requested: usize,
        mode: String,
        view: String,
        cached: bool,
        /// Whether the code ran out.
        truncated: bool,
        bytes_read: usize,
        data: Bytes,
        instructions: Vec<Decoded>,
        reference?: Option<u32>,
    }
    DisassemblyReply { disasm: Disassembly, }
    BreakpointsReply { pid: Pid, breakpoints: Vec<u32>, }
    Watch {
        id: u32,
        pid: Pid,
        expr: String,
        /// `address`, `symbol` or `local`.
        r#type: String,
        /// `memory` or `local`.
        mode: String,
        length: u32,
        /// In memory order.
        value: Bytes,
        address?: Option<u32>,
        symbol?: Option<String>,
        description?: Option<String>,
        /// Of a local: `fp-0x4`, `R8` or `const`.
        location?: Option<String>,
    }
    WatchReply { watch: Watch, }
    WatchList { pid: Pid, count: usize, watches: Vec<Watch>, }
    WatchListReply { watch: WatchList, }
}
