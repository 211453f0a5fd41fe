//! One client's connection, which outlasts VMs.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use hsx_protocol::Error;
use hsx_protocol::v1::{AnyRequest, ServerRequest};
use hsx_protocol::wire::{MAX_LINE_BYTES, refusal};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::net::tcp::WriteHalf;

use super::ledger::Ledger;
use super::vm::Vm;
use crate::listening::{first_line, greeting_in, request_in, welcome};

const READ_BYTES: usize = 32 << 10;

pub async fn hold(mut socket: TcpStream, vm: &Rc<Vm>) -> io::Result<()> {
    let (input, mut output) = socket.split();
    let mut input = BufReader::with_capacity(READ_BYTES, input);
    let mut first = first_line(&mut input).await?;
    // It is answered here, as it has to hold for every later VM too.
    let greeting = greeting_in(&first);
    let is_read_only = greeting.as_ref().is_some_and(|it| it.read_only == Some(true));
    if greeting.is_some() {
        output.write_all(welcome(is_read_only).as_bytes()).await?;
        first.clear();
    }
    let mut input = first.as_slice().chain(input);

    while !input.fill_buf().await?.is_empty() {
        let upstream = match vm.connect(is_read_only).await {
            Ok(upstream) => upstream,
            Err(why) => {
                let why = vm.unavailable(why);
                answer_alone(&mut input, &mut output, &why, Some(&**vm).filter(|_| !is_read_only))
                    .await?;
                continue;
            }
        };
        let generation = vm.generation();
        let (ledger, has_said_all) = carry(&mut input, &mut output, upstream).await?;
        let farewell = ledger.farewell();
        let is_over = has_said_all && ledger.unanswered == 0 && farewell.is_none();
        if is_over || ledger.is_mid_line() || !vm.has_ended(generation).await {
            break;
        }
        let answer = refusal(&vm.unavailable("has ended, and its tasks with it"));
        for _ in 0..ledger.unanswered {
            output.write_all(answer.as_bytes()).await?;
        }
        if let Some(farewell) = farewell {
            return output.write_all(&farewell).await;
        }
    }
    Ok(())
}

/// Until the VM closes its end. Also tells whether the client had closed its own. An error is the client's.
async fn carry(
    input: &mut (impl AsyncBufRead + Unpin),
    output: &mut WriteHalf<'_>,
    mut upstream: TcpStream,
) -> io::Result<(Ledger, bool)> {
    let (mut from_vm, mut to_vm) = upstream.split();
    let (ledger, mut has_said_all) = (RefCell::new(Ledger::default()), false);
    let asking = async {
        loop {
            let asked = input.fill_buf().await?;
            let length = asked.len();
            ledger.borrow_mut().note_asked(asked);
            let sent =
                if length == 0 { to_vm.shutdown().await } else { to_vm.write_all(asked).await };
            input.consume(length);
            has_said_all = length == 0;
            if has_said_all || sent.is_err() {
                return std::future::pending().await;
            }
        }
    };
    let telling = async {
        let mut buffer = vec![0; READ_BYTES];
        while let Ok(length @ 1..) = from_vm.read(&mut buffer).await {
            output.write_all(&buffer[..length]).await?;
            ledger.borrow_mut().note_told(&buffer[..length]);
        }
        io::Result::Ok(())
    };
    tokio::select! {
        outcome = asking => outcome,
        outcome = telling => outcome,
    }?;
    Ok((ledger.into_inner(), has_said_all))
}

/// One request, while there is no VM. With `vm`, a `shutdown` is carried out.
async fn answer_alone(
    input: &mut (impl AsyncBufRead + Unpin),
    output: &mut WriteHalf<'_>,
    why: &Error,
    vm: Option<&Vm>,
) -> io::Result<()> {
    let mut line = Vec::new();
    input.take(MAX_LINE_BYTES as u64 + 2).read_until(b'\n', &mut line).await?;
    let is_short = line.len() <= READ_BYTES;
    if let (Some(vm), Some(AnyRequest::Server(ServerRequest::Shutdown(_)))) =
        (vm, is_short.then(|| request_in(&line)).flatten())
    {
        output.write_all(b"{\"version\":1,\"status\":\"ok\"}\n").await?;
        vm.shut_down();
        return Ok(());
    }
    output.write_all(refusal(why).as_bytes()).await?;
    // What follows a web page's first line, or half of a long one, must not be taken for requests.
    let is_request = line.ends_with(b"\n") && line.trim_ascii().ends_with(b"}");
    if is_request { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
}
