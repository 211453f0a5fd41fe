//! Every case of `tests/vectors/hsx`.

use std::path::PathBuf;
use std::sync::Arc;

use hsx_image::Image;
use hsx_runtime::cpu::Cpu;
use hsx_runtime::{Config, Effect, Ending, Halt, Pid, Stream, TaskState};
use serde_json::{Value, json};

use crate::bench::Bench;

fn vector(name: &str) -> Vec<u8> {
    std::fs::read(
        PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../../tests/vectors/hsx").join(name),
    )
    .unwrap()
}

fn cases() -> Vec<Value> {
    serde_json::from_slice(&vector("cases.json")).unwrap()
}

fn load(case: &Value) -> (Bench, Pid) {
    let config = Config {
        standalone: case["mode"] == "standalone",
        libm: case["libm"] == true,
        ..Config::default()
    };
    let mut bench = Bench::new(config);
    let images = case["load"].as_array().cloned().unwrap_or(vec![case["image"].clone()]);
    let mut subject = None;
    for name in images {
        let pid = bench
            .try_load(Arc::new(Image::parse(&vector(name.as_str().unwrap())).unwrap()))
            .unwrap();
        subject = subject.or((name == case["image"]).then_some(pid));
    }
    (bench, subject.unwrap())
}

fn check_final_state(case: &Value, bench: &Bench, pid: Pid) {
    let task = bench.task(pid);
    let (stop, fault) = match task.state {
        TaskState::Ended(Ending::Returned) => ("return", None),
        TaskState::Ended(Ending::Exited) => ("exit", None),
        TaskState::Ended(Ending::Faulted { fault, .. }) => ("fault", Some(fault.name())),
        _ => ("brk", None),
    };
    let frames: Vec<Value> = bench
        .effects
        .iter()
        .filter_map(|effect| match effect {
            Effect::CanFrame { id, data, .. } => Some(json!({"id": id, "data": hex::encode(data)})),
            _ => None,
        })
        .collect();
    let actual = json!({
        "stop": stop, "fault": fault, "exit_code": task.cpu.regs.0[0], "steps": task.cpu.steps,
        "regs": task.cpu.regs.0, "flags": task.cpu.flags, "pc": task.cpu.pc, "sp": task.cpu.sp,
        "stdout": bench.output(pid, Stream::Console), "can": (!frames.is_empty()).then_some(frames),
    });
    for (key, value) in actual.as_object().unwrap() {
        assert_eq!(value, &case[key], "{key} of {}", case["name"]);
    }
}

#[test]
fn every_case_ends_in_its_recorded_state() {
    let cases = cases();
    assert!(cases.len() > 60);
    for case in &cases {
        let (mut bench, pid) = load(case);
        bench.settle();
        check_final_state(case, &bench, pid);
    }
}

#[test]
fn every_step_matches_the_recorded_trace_and_flags() {
    let (mut traces, mut flag_logs) = (0, 0);
    for case in cases().iter().filter(|case| case["trace_crc32"].is_number()) {
        let (mut bench, pid) = load(case);
        let (mut trace, mut flags, mut steps) = (crc32fast::Hasher::new(), String::new(), 0);
        loop {
            let halt = bench.run(1);
            let cpu: &Cpu = &bench.task(pid).cpu;
            if std::mem::replace(&mut steps, cpu.steps) != cpu.steps {
                let words =
                    [cpu.pc].into_iter().chain(cpu.regs.0).chain([cpu.sp, cpu.flags.into()]);
                words.for_each(|word| trace.update(&word.to_le_bytes()));
                flags.extend(char::from_digit(cpu.flags.into(), 16));
            }
            if halt != Halt::Yielded {
                break;
            }
        }
        assert_eq!(trace.finalize(), case["trace_crc32"], "trace of {}", case["name"]);
        traces += 1;
        if let Some(expected) = case["flag_log"].as_str() {
            assert_eq!(flags, expected, "flags of {}", case["name"]);
            flag_logs += 1;
        }
        check_final_state(case, &bench, pid);
    }
    assert!(traces > 50 && flag_logs > 10, "{traces} traces, {flag_logs} flag logs");
}
