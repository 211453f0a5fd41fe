//! Breaks, reloads and edits a frame in a Lua that has none of our changes.

use std::error::Error;
use std::fs;

use hsxdbg::{BreakpointSpec, Capability, Format, FrameEdit, Location, Motion, StopReason};

const RULES: &str = "local calls = 0
local function price(count)
  calls = calls + 1
  return count * 2
end
local total = 0
for count = 1, 3 do
  total = total + price(count)
end
return total, calls
";

fn main() -> Result<(), Box<dyn Error>> {
    // Spelt so that this program does not hold the name itself.
    let patched = std::hint::black_box(["hsx", "interpret"]).join("_");
    let own = fs::read(std::env::current_exe()?)?;
    assert!(!own.windows(patched.len()).any(|it| it == patched.as_bytes()), "this Lua is patched");

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("rules.lua");
    fs::write(&path, RULES)?;
    let (lua, (debugger, client)) = (mlua::Lua::new(), hsx_mlua::Debugger::builder().in_process()?);
    let (pid, chunk) = (debugger.add(&lua, "host")?, lua.load(&*path).into_function()?);
    hsx_mlua::stop_on_entry(&lua);
    let host = std::thread::spawn(move || (chunk.call::<(i64, i64)>(()), lua).0);
    assert_eq!(client.wait_for_stop(drop)?.reason, StopReason::Entry);
    assert!(!client.capabilities()?.contains(&Capability::Timeline));

    let go = |motion| client.resume(pid, motion).and_then(|()| client.wait_for_stop(drop));
    let top = || client.frame(pid, 0).map(|frame| frame.handle);
    let mut spec = BreakpointSpec::at(Location::Line { file: "rules.lua".into(), line: 4 });
    spec.condition = Some("count == 2".into());
    client.add_breakpoint(spec, None)?;
    assert_eq!(go(Motion::Continue)?.place.line, Some(4));

    fs::write(&path, RULES.replace("count * 2", "math.max(count, 0) * 10"))?;
    assert_eq!(client.reload(None)?.changes[0].function, "price");
    assert_eq!(go(Motion::Edit(FrameEdit::Restart(top()?)))?.place.line, Some(3));
    assert_eq!(go(Motion::Continue)?.place.line, Some(4));
    assert_eq!(client.evaluate(top()?, "calls", Format::Natural)?.value, "3");
    go(Motion::Edit(FrameEdit::Return { frame: top()?, values: "100".into() }))?;

    client.resume(pid, Motion::Continue)?;
    assert_eq!(host.join().expect("it does not panic")?, (2 + 100 + 30, 4));
    println!("a stock Lua has been stopped, reloaded and edited");
    Ok(())
}
