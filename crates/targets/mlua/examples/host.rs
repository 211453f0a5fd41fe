//! A small game loop whose rules are in Lua.
//!
//! ```sh
//! cargo run -p hsx-mlua --example host -- 9998
//! hsx dbg --port 9998
//! ```
//!
//! With `--wait` after the port, it runs nothing until a client has attached.

use std::time::Duration;

use hsx_mlua::Debugger;
use mlua::{Function, Lua};

const RULES: &str = r#"local player = { name = "rover", x = 0, energy = 100 }

local patrol = coroutine.wrap(function()
  while true do
    for _, direction in ipairs { 1, 1, -1 } do
      coroutine.yield(direction)
    end
  end
end)

function update(frame)
  local direction = patrol()
  player.x = player.x + direction
  if frame % 20 == 0 then
    print(("frame %d: %s is at %d"):format(frame, player.name, player.x))
  end
  return player.energy > 0
end
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let port = std::env::args().nth(1).map_or(Ok(9998), |port| port.parse())?;
    let lua = Lua::new();
    let debugger = Debugger::listen(&lua, port)?;
    println!("hsx dbg --port {}", debugger.port().unwrap_or(port));
    if std::env::args().any(|flag| flag == "--wait") {
        debugger.wait_for_client();
    }

    let outcome = play(&lua);
    hsx_mlua::report_exit(&lua, outcome.is_err().into());
    match outcome {
        Err(_) if hsx_mlua::is_terminated(&lua) => println!("the debugger has ended the game"),
        outcome => println!("the game is over after {} frames", outcome?),
    }
    Ok(())
}

fn play(lua: &Lua) -> mlua::Result<u64> {
    hsx_mlua::load(lua, "=rules", RULES).exec()?;
    let update: Function = lua.globals().get("update")?;
    let mut frame = 1;
    while update.call(frame)? {
        std::thread::sleep(Duration::from_millis(20));
        frame += 1;
    }
    Ok(frame)
}
