//! Loads a program into a running executive, and shows each of its calls of one function.
//!
//! ```sh
//! hsx execd &
//! cargo run -p hsxdbg --example follow -- examples/mailbox/sensor.mvasm wait
//! ```

use std::error::Error;

use hsxdbg::{BreakpointSpec, Cache, Client, EventKind, Location, Motion, Options, StopReason};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [program, function, port @ ..] = &arguments[..] else {
        return Err("usage: follow PROGRAM FUNCTION [PORT]".into());
    };
    let options = Options::default()
        .at(None, port.first().map(|port| port.parse()).transpose()?)
        .name("follow")
        .only_attached_tasks()
        .lossless()
        .on_state(|state| eprintln!("{state:?}"));
    let client = Client::connect(options)?;
    let mut cache = Cache::new(&client)?;

    // The executive has a working folder of its own.
    let pid = client.load(&std::path::absolute(program)?.to_string_lossy())?.pid;
    client.add_breakpoint(BreakpointSpec::at(Location::Symbol(function.clone())), None)?;
    loop {
        client.resume(pid, Motion::Continue)?;
        let stop = client.wait_for_stop(|event| {
            if let EventKind::Stdout { text, .. } = event.kind {
                println!("output: {text:?}");
            }
        })?;
        if !matches!(stop.reason, StopReason::Breakpoint { .. }) {
            println!("{:?}", stop.reason);
            return Ok(client.terminate(pid)?);
        }
        let first_argument = cache.registers(pid)?[1].value.unwrap_or(0);
        let places: Vec<String> =
            cache.backtrace(pid)?.frames.iter().map(|frame| frame.place.to_string()).collect();
        println!("r1 = {first_argument} in {}", places.join(", from "));
    }
}
