//! Lines to an executive, which is a new one for each input.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::time::Duration;

use hsx_server::Server;
use hsx_target::HsxTarget;
use serde_json::{Value, json};

use crate::{folder_with, read_all, repository};

/// A request may ask for a run of any length.
const PATIENCE: Duration = Duration::from_millis(500);
const PROGRAMS: [&str; 3] = ["counter", "motor", "echo"];
const FEATURES: [&str; 5] = ["events", "request_ids", "error_codes", "debug", "pacing"];

/// Whatever names a file names one in `folder`.
fn confine(value: &mut Value, folder: &Path) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| confine(item, folder)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), &*field) {
                    ("path" | "symbols", Value::Null) => {}
                    ("path" | "symbols", name) => {
                        let name = Path::new(name.as_str().unwrap_or_default()).file_name();
                        *field = json!(folder.join(name.unwrap_or_default()));
                    }
                    _ => confine(field, folder),
                }
            }
        }
        _ => {}
    }
}

struct Connection(BufReader<TcpStream>);

impl Connection {
    /// Every line that comes is JSON.
    fn ask(&mut self, line: &[u8]) -> Option<Value> {
        self.0.get_mut().write_all(&[line, b"\n"].concat()).ok()?;
        let start = std::time::Instant::now();
        let lines = (&mut self.0)
            .lines()
            .map_while(Result::ok)
            .take_while(|_| start.elapsed() < 4 * PATIENCE);
        lines
            .map(|line| serde_json::from_str::<Value>(&line).unwrap())
            .find(|it| it.get("status").is_some())
    }

    fn converse(&mut self, lines: &[u8], folder: &Path) -> Option<bool> {
        let mut ask = |request: Value| self.ask(request.to_string().as_bytes());
        ask(json!({"cmd": "load", "path": folder.join("counter.hxe")}))?;
        let opened = ask(json!({"cmd": "session.open", "capabilities": {"features": FEATURES}}))?;
        let mut is_well = false;
        for line in lines.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty())
        {
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            let line = serde_json::from_slice(text).map_or(line.into(), |mut request: Value| {
                confine(&mut request, folder);
                if let Some(session) = request.get_mut("session").filter(|it| *it == "S") {
                    session.clone_from(&opened["session"]["id"]);
                }
                request.to_string().into_bytes()
            });
            is_well |= self.ask(&line)?["status"] == "ok";
        }
        Some(is_well)
    }
}

pub fn run(bytes: &[u8]) -> bool {
    let folder = folder_with(&[]);
    for name in PROGRAMS.iter().flat_map(|name| [format!("{name}.hxe"), format!("{name}.sym")]) {
        std::fs::copy(repository("tests/vectors/protocol").join(&name), folder.path().join(name))
            .unwrap();
    }
    let server = Server::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let (socket, stopper) =
        (TcpStream::connect(server.address().unwrap()).unwrap(), server.stopper());
    let serving = std::thread::spawn(|| {
        server.run(&mut HsxTarget::node(Default::default(), 1), Default::default()).map(drop)
    });
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.set_nodelay(true).unwrap();
    // Otherwise the ports run out.
    socket2::SockRef::from(&socket).set_linger(Some(Duration::ZERO)).unwrap();
    let is_well = Connection(BufReader::new(socket)).converse(bytes, folder.path());
    stopper.stop();
    serving.join().unwrap().unwrap();
    is_well.unwrap_or(false)
}

/// The requests of the recorded conversations and of the manual, a few at a time.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut requests = Vec::new();
    for file in read_all("tests/vectors/protocol", ".jsonl") {
        let steps = serde_json::Deserializer::from_slice(&file).into_iter::<Value>();
        requests.extend(steps.filter_map(|step| step.unwrap().get("send").map(Value::to_string)));
    }
    let manual = std::fs::read_to_string(repository("docs/protocol.md")).unwrap();
    requests.extend(manual.lines().filter_map(|line| line.strip_prefix("> ")).map(String::from));
    let filled = |text: String| {
        text.replace("\"$PID1\"", "1")
            .replace("\"$PID2\"", "2")
            .replace("$SESSION", "S")
            .into_bytes()
    };
    let debugging = std::fs::read_to_string(repository("fuzz/programs/requests.jsonl")).unwrap();
    let attached =
        |request| format!("{}\n{request}", r#"{"cmd":"session.attach","session":"S","pid":1}"#);
    let few = requests.chunks(4).map(|few| few.join("\n"));
    few.chain(debugging.split("\n\n").map(attached)).map(filled).collect()
}
