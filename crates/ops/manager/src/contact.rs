//! Finding the supervisors that run for this user, and asking one.
//!
//! A supervisor holds a lock for as long as it lives, and its children's wardens hold another. So no pid
//! is ever trusted that may have been used again.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use hsx_support::{files, home};
use hsxdbg::{ErrorCode, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::messages::{self, Request};
use crate::refused;

/// For a request that starts and stops nothing.
pub const PATIENCE: Duration = Duration::from_secs(5);

/// Only its owner can read it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Contact {
    pub pid: u32,
    pub port: u16,
    pub token: String,
    pub executive: SocketAddr,
    pub log_folder: PathBuf,
    pub config_file: Option<PathBuf>,
    /// As it was when the supervisor started.
    pub config_text: Option<String>,
    pub flags: Vec<String>,
    /// The longest that a change can take.
    pub patience: Duration,
}

#[derive(Serialize, Deserialize)]
pub struct Envelope {
    pub token: String,
    #[serde(flatten)]
    pub request: Request,
}

/// The files of the supervisor for one executive's port.
pub struct Post(PathBuf);

fn folder() -> Result<PathBuf> {
    let folder = home::state_file("supervisors")
        .ok_or_else(|| refused("there is no home folder; set HSX_HOME"))?;
    std::path::absolute(folder).map_err(refused)
}

/// Nothing but polling tells of a lock within a limit of time.
fn lock_within(path: PathBuf, patience: Duration) -> Result<Option<File>> {
    let (file, start) = (files::lock_file_of(&path).map_err(refused)?, Instant::now());
    while file.try_lock().is_err() {
        if start.elapsed() > patience {
            return Ok(None);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(Some(file))
}

impl Post {
    pub fn of(executive_port: u16) -> Result<Self> {
        Ok(Self(folder()?.join(format!("{executive_port}.json"))))
    }

    /// `None` if another supervisor still has it.
    pub fn take(&self, patience: Duration) -> Result<Option<File>> {
        lock_within(self.0.clone(), patience)
    }

    /// `None` if the children of an earlier supervisor are still there.
    pub fn take_nursery(&self, patience: Duration) -> Result<Option<File>> {
        lock_within(self.0.with_extension("children.lock"), patience)
    }

    pub fn publish(&self, contact: &Contact) -> Result<()> {
        files::write_private(&self.0, &serde_json::to_vec(contact).map_err(refused)?)
            .map_err(refused)
    }

    pub fn withdraw(&self) {
        // One that is left is ignored, as its lock is free.
        let _ = fs::remove_file(&self.0);
    }

    fn holder(&self) -> Option<Contact> {
        let is_taken = File::open(self.0.with_extension("lock")).ok()?.try_lock_shared().is_err();
        serde_json::from_slice(&files::read(&self.0).ok().filter(|_| is_taken)?).ok()
    }
}

pub fn living() -> Result<Vec<Contact>> {
    let paths = fs::read_dir(folder()?).into_iter().flatten().flatten().map(|entry| entry.path());
    Ok(paths
        .filter(|path| files::has_extension(path, "json"))
        .filter_map(|path| Post(path).holder())
        .collect())
}

impl Contact {
    pub fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.converse(request).map(|(reply, _)| reply)
    }

    /// With the connection, for what follows the reply.
    pub fn converse<T: DeserializeOwned>(
        &self,
        request: Request,
    ) -> Result<(T, BufReader<TcpStream>)> {
        let patience = if let Request::Change { .. } = request { self.patience } else { PATIENCE };
        let exchange = || {
            let mut socket =
                TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, self.port).into(), PATIENCE)?;
            socket.set_read_timeout(Some(patience))?;
            let line = serde_json::to_string(&Envelope { token: self.token.clone(), request })?;
            socket.write_all((line + "\n").as_bytes())?;
            let (mut socket, mut reply) = (BufReader::new(socket), Vec::new());
            match socket.read_until(b'\n', &mut reply)? {
                0 => Err(io::ErrorKind::UnexpectedEof.into()),
                _ => io::Result::Ok((reply, socket)),
            }
        };
        let (reply, socket) = exchange().map_err(|why| match why.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => ErrorCode::Timeout.because(format!(
                "the supervisor (pid {}) has not answered in {patience:?}; 'stop' ends it by force",
                self.pid
            )),
            _ => ErrorCode::Disconnected.because(format!("the supervisor (pid {}) has gone", self.pid)),
        })?;
        Ok((messages::open(&reply)?, socket))
    }
}
