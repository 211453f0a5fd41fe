//! Servers in processes of their own, and the plainest possible client.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The yardstick: sends back whatever it gets.
pub fn echo() -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("listening on {}", listener.local_addr()?);
    let (mut socket, mut buffer) = (listener.accept()?.0, [0; 4096]);
    socket.set_nodelay(true)?;
    while let length @ 1.. = socket.read(&mut buffer)? {
        socket.write_all(&buffer[..length])?;
    }
    Ok(())
}

pub struct Server {
    child: Child,
    pub port: u16,
}

impl Server {
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut server =
            Self { child: command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?, port: 0 };
        let mut greeting = String::new();
        BufReader::new(server.child.stdout.take().context("no pipe")?).read_line(&mut greeting)?;
        server.port = greeting
            .trim()
            .rsplit(':')
            .next()
            .unwrap_or_default()
            .parse()
            .context("the server did not start")?;
        Ok(server)
    }

    pub fn connect(&self) -> Result<Wire> {
        let socket = TcpStream::connect(("127.0.0.1", self.port))?;
        socket.set_nodelay(true)?;
        Ok(Wire { socket: BufReader::new(socket), line: String::new() })
    }

    /// `VmRSS` or `VmHWM`, where the system tells them.
    pub fn megabytes(&self, field: &str) -> Option<f64> {
        super::timing::megabytes(self.child.id(), field)
    }

    pub fn cpu_seconds(&self) -> Option<f64> {
        super::timing::cpu_seconds(self.child.id())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Wire {
    socket: BufReader<TcpStream>,
    line: String,
}

impl Wire {
    /// `request` has its line end.
    pub fn exchange(&mut self, request: &str) -> Result<&str> {
        self.socket.get_mut().write_all(request.as_bytes())?;
        self.line.clear();
        ensure!(self.socket.read_line(&mut self.line)? > 0, "the server closed the connection");
        Ok(&self.line)
    }

    pub fn ask(&mut self, request: Value) -> Result<Value> {
        let reply: Value = serde_json::from_str(self.exchange(&format!("{request}\n"))?)?;
        ensure!(reply["status"] == "ok", "{request} failed: {reply}");
        Ok(reply)
    }
}
