//! What outlives a debugger or an executive.

mod breakpoints;
mod file;
mod records;
#[path = "../support/mod.rs"]
mod support;

/// It publishes the persistent value 0x101, and doubles it when it is run.
const GAUGE: &str = r#".value {"group":1,"id":1,"name":"gain","flags":"PERSIST","init":1.5,"persist_key":7}
main:
    CALL double
    RET
double:
    LDI R1, 0x101
    SVC 0x702
    FADD R2, R0, R0
    LDI32 R3, doubled
    ST [R3], R2
    SVC 0x703
    RET
.data
doubled: .word 0
"#;
