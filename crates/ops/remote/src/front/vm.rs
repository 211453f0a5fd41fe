//! Whether the VM is there, and taking up with each new one.

use std::cell::Cell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use hsx_protocol::{Error, ErrorCode, Result, v1};
use hsx_server::Level;
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio::task::spawn_local;

use super::Options;
use crate::listening::Stop;
use crate::upstream::{Upstream, in_time};

const BETWEEN_LOOKS: Duration = Duration::from_millis(200);

pub struct Vm {
    options: Options,
    stop: Stop,
    /// It is held while a new VM is given its programs, so that no client finds it without them.
    is_tethered: Mutex<bool>,
    tetherings: Cell<u64>,
}

impl Vm {
    pub fn new(options: Options, stop: Stop) -> Self {
        Self { options, stop, is_tethered: false.into(), tetherings: 0.into() }
    }

    fn address(&self) -> SocketAddr {
        self.options.vm
    }

    /// As a client is told it.
    pub fn unavailable(&self, why: impl std::fmt::Display) -> Error {
        ErrorCode::Disconnected
            .because(format!("vm_unavailable: the VM at {} {why}", self.address()))
    }

    pub fn shut_down(&self) {
        self.stop.stop();
    }

    pub fn note(&self, text: &str) {
        self.options.log.note(Level::Info, text.into());
    }

    pub async fn start(self: &Rc<Self>) -> Result<()> {
        let Err(why) = in_time(self.tether()).await else { return Ok(()) };
        let trouble = format!("the VM at {} {why}", self.address());
        if !self.options.waits_for_vm {
            let port = self.address().port();
            let hint = format!("; start it with 'hsx vm --listen {port}', or give --wait-for-vm");
            let is_missing = why.code == ErrorCode::Disconnected;
            return Err(why.code.because(trouble + if is_missing { &hint } else { "" }));
        }
        self.options.log.note(Level::Warning, format!("{trouble}; waiting for it"));
        spawn_local(self.clone().await_return(why));
        Ok(())
    }

    /// An error goes on from the VM's name.
    pub async fn connect(self: &Rc<Self>, is_read_only: bool) -> Result<TcpStream> {
        in_time(self.tether()).await?;
        Upstream::open(self.address(), is_read_only, || None).await.map(Upstream::into_socket)
    }

    /// It differs for each VM.
    pub fn generation(&self) -> u64 {
        self.tetherings.get()
    }

    /// A VM that is merely slow still has its tasks.
    pub async fn has_ended(&self, generation: u64) -> bool {
        let opened = Upstream::open(self.address(), false, || None).await;
        opened.is_err_and(|why| why.code == ErrorCode::Disconnected)
            || generation != self.generation()
    }

    async fn tether(self: &Rc<Self>) -> Result<()> {
        let mut is_tethered = self.is_tethered.lock().await;
        if *is_tethered {
            return Ok(());
        }
        let mut tether = Upstream::open(self.address(), false, || None).await?;
        if !tether.is_vm {
            return Err(
                ErrorCode::Refused.because("is not 'hsx vm', but an executive or the Python VM")
            );
        }
        self.set_up(&mut tether).await?;
        self.tetherings.update(|count| count + 1);
        *is_tethered = true;
        self.options.log.note(Level::Info, format!("connected to the VM at {}", self.address()));
        self.follow(tether);
        Ok(())
    }

    /// Once for each VM, so that a restart of the executive undoes nothing that a user has done since.
    async fn set_up(&self, tether: &mut Upstream) -> Result<()> {
        let Options { step, programs, starts_clock, .. } = &self.options;
        let setup = Some(format!("{:?}", (step, programs, starts_clock)));
        if tether.request(v1::Tether::default()).await?.setup == setup {
            return Ok(());
        }
        let running = tether.request(v1::Ps {}).await?.tasks.tasks;
        for path in
            programs.iter().filter(|path| !running.iter().any(|task| task.program == **path))
        {
            tether.request(v1::Load { path: path.clone(), symbols: None }).await?;
        }
        tether.request(v1::Tether { step: *step, setup }).await?;
        if *starts_clock {
            tether.request(v1::StartClock {}).await?;
        }
        Ok(())
    }

    fn follow(self: &Rc<Self>, mut tether: Upstream) {
        let vm = self.clone();
        spawn_local(async move {
            if tether.next_line().await.is_some() {
                return vm.shut_down();
            }
            *vm.is_tethered.lock().await = false;
            let news = format!(
                "the VM at {} has ended, and its tasks with it; waiting for another",
                vm.address()
            );
            vm.options.log.note(Level::Error, news);
            vm.await_return(ErrorCode::Disconnected.because("")).await;
        });
    }

    async fn await_return(self: Rc<Self>, mut last: Error) {
        while let Err(why) = in_time(self.tether()).await {
            if why.code != ErrorCode::Disconnected && why != last {
                self.options.log.note(Level::Error, format!("the VM at {} {why}", self.address()));
            }
            last = why;
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }
}
