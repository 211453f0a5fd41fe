//! A network that fails when it is told to, between a real client and a real executive.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use hsxdbg::Options;
use serde_json::Value;

use crate::support::Execd;

/// What befalls a reply after the executive has done the request.
#[derive(Clone, Copy)]
pub enum Mishap {
    ConnectionBreaks,
    NeverArrives,
}

#[derive(Default)]
struct Traffic {
    requests: Vec<Value>,
    sockets: Vec<TcpStream>,
    planned: Option<(&'static str, Mishap)>,
}

pub struct Proxy {
    pub options: Options,
    traffic: Arc<Mutex<Traffic>>,
}

impl Proxy {
    pub fn to(execd: &Execd) -> Self {
        let (listener, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), execd.port);
        let options = execd.options().at(None, Some(listener.local_addr().unwrap().port()));
        let proxy = Self { options, traffic: Arc::default() };
        let traffic = proxy.traffic.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { return };
                join(client, server, traffic.clone());
            }
        });
        proxy
    }

    /// Breaks every connection, with whatever is on its way.
    pub fn cut(&self) {
        self.traffic.lock().unwrap().sockets.drain(..).for_each(|socket| close(&socket));
    }

    /// For the next request of this command.
    pub fn plan(&self, cmd: &'static str, mishap: Mishap) {
        self.traffic.lock().unwrap().planned = Some((cmd, mishap));
    }

    pub fn requests(&self) -> Vec<Value> {
        self.traffic.lock().unwrap().requests.clone()
    }

    pub fn count(&self, cmd: &str) -> usize {
        self.requests().iter().filter(|request| request["cmd"] == cmd).count()
    }
}

fn close(socket: &TcpStream) {
    let _ = socket.shutdown(Shutdown::Both);
}

fn join(mut client: TcpStream, mut server: TcpStream, traffic: Arc<Mutex<Traffic>>) {
    let copy =
        |socket: &TcpStream| socket.set_nodelay(true).and_then(|()| socket.try_clone()).unwrap();
    let (from_client, mut from_server) = (copy(&client), copy(&server));
    traffic.lock().unwrap().sockets.extend([copy(&client), copy(&server)]);
    let (doom, doomed) = std::sync::mpsc::channel();
    thread::spawn(move || {
        for line in BufReader::new(from_client).lines().map_while(Result::ok) {
            let Ok(request) = serde_json::from_str::<Value>(&line) else { break };
            let mut traffic = traffic.lock().unwrap();
            if let Some((_, mishap)) = traffic.planned.take_if(|(cmd, _)| request["cmd"] == *cmd) {
                doom.send(mishap).unwrap();
            }
            traffic.requests.push(request);
            drop(traffic);
            let _ = server.write_all((line + "\n").as_bytes());
        }
        close(&server);
    });
    thread::spawn(move || {
        let mut buffer = [0; 1000];
        while let Ok(length @ 1..) = from_server.read(&mut buffer) {
            match doomed.try_recv() {
                Ok(Mishap::ConnectionBreaks) => break,
                Ok(Mishap::NeverArrives) => {}
                Err(_) => _ = client.write_all(&buffer[..length]),
            }
        }
        close(&client);
    });
}
