//! Messages to the HSX kernel, which has no key. The lines of an input are the frames of one.

use std::net::Ipv4Addr;
use std::sync::{LazyLock, Mutex};

use hsx_server::Server;
use hsx_target::HsxTarget;
use serde_json::{Value, json};

use crate::folder_with;

/// A cell or a debug request can name any file or host, and the other would end the kernel.
const WITHHELD: [&str; 3] = ["execute_request", "debug_request", "shutdown_request"];
const LAST: &str = "the one after the input";

/// The shell's socket and the control one.
static KERNEL: LazyLock<Mutex<([zmq::Socket; 2], tempfile::TempDir)>> = LazyLock::new(|| {
    let server = Server::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let executive = hsxdbg::Options::new("127.0.0.1", server.address().unwrap().port());
    std::thread::spawn(|| {
        server.run(&mut HsxTarget::node(Default::default(), 1), Default::default())
    });

    let folder = folder_with(&[]);
    let (file, base) = (folder.path().join("kernel.json"), folder.path().join("socket"));
    let ports = json!({
        "transport": "ipc", "ip": base,
        "shell_port": 1, "control_port": 2, "stdin_port": 3, "iopub_port": 4, "hb_port": 5,
    });
    std::fs::write(&file, ports.to_string()).unwrap();
    std::thread::spawn(move || {
        let kernel = hsx_jupyter::Kernel::bind(
            &file,
            ".mvasm",
            Box::new(std::io::sink()),
            |outlet, cells| Ok(Box::new(hsx_kernels::machine::start(outlet, cells, executive)?)),
        );
        kernel.unwrap().serve()
    });
    let sockets = [1, 2].map(|port| {
        let socket = zmq::Context::new().socket(zmq::DEALER).unwrap();
        socket.connect(&format!("ipc://{}-{port}", base.display())).unwrap();
        socket
    });
    Mutex::new((sockets, folder))
});

fn message(id: &str, kind: &str, content: Value) -> Vec<u8> {
    format!("<IDS|MSG>\n\n{}\n{{}}\n{{}}\n{content}", json!({"msg_id": id, "msg_type": kind}))
        .into()
}

fn holds(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

fn is_withheld(frame: &[u8]) -> bool {
    // With an escape, only the kernel's own reading could tell.
    holds(frame, "msg_") && holds(frame, "\\") || WITHHELD.iter().any(|kind| holds(frame, kind))
}

/// Whatever it is sent, it answers the next request.
pub fn run(bytes: &[u8]) -> bool {
    let frames = |bytes| <[u8]>::split(bytes, |&byte| byte == b'\n');
    if frames(bytes).any(is_withheld) {
        return false;
    }
    let (last, mut replies) = (message(LAST, "comm_info_request", json!({})), 0);
    let last_of_control = message(LAST, "kernel_info_request", json!({}));
    for (socket, last) in KERNEL.lock().unwrap().0.iter().zip([&last, &last_of_control]) {
        socket.send_multipart(frames(bytes), 0).unwrap();
        socket.send_multipart(frames(last), 0).unwrap();
        // libFuzzer's alarm cuts a wait short.
        let received = std::iter::repeat_with(|| socket.recv_multipart(0)).flatten();
        replies +=
            received.take_while(|reply| !reply.iter().any(|frame| holds(frame, LAST))).count();
    }
    replies > 0
}

pub fn seeds() -> Vec<Vec<u8>> {
    let range =
        json!({"hist_access_type": "range", "session": 0, "start": 1, "stop": 2, "output": true});
    let requests = [
        ("kernel_info_request", json!({})),
        ("complete_request", json!({"code": "é😀\nbreak ma", "cursor_pos": 10})),
        ("complete_request", json!({"code": "main:\n LD", "cursor_pos": 9})),
        ("inspect_request", json!({"code": "LDI R1, 2", "cursor_pos": 2, "detail_level": 0})),
        ("is_complete_request", json!({"code": "int main(void) { /* \" */"})),
        ("history_request", range),
        (
            "history_request",
            json!({"hist_access_type": "search", "pattern": "a*?", "n": 2, "unique": true}),
        ),
        ("comm_info_request", json!({"target_name": "a"})),
        ("comm_open", json!({"comm_id": "a", "target_name": "a", "data": {}})),
        ("list_subshell_request", json!({})),
        ("delete_subshell_request", json!({"subshell_id": "a"})),
        ("interrupt_request", json!({})),
    ];
    requests.map(|(kind, content)| message("1", kind, content)).into()
}
