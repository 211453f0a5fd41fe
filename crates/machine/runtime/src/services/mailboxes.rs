//! Module 5: mailboxes.

use hsx_image::isa::Reg::*;

use super::Request;
use crate::mailbox::{Endpoint, Failure, Message, Namespace};
use crate::{Executive, Micros, Receipt, Receive, Report, Stream, TaskState};

const POLL: u16 = 0;
const FOR_EVER: u16 = 0xFFFF;

impl Executive {
    /// Fills the registers and buffers of a receive, at once or when its wait ends.
    pub(crate) fn complete_receive(
        &mut self,
        index: usize,
        receive: &Receive,
        outcome: Result<Message, Failure>,
    ) {
        let mut request = Request::new(self, index);
        // Status, length, flags, channel and sender: in R0..R4, and in the info block.
        let (results, registers_set) = match outcome {
            Ok(Message { payload, flags, channel, sender, sent }) => {
                request.tally().receives += 1;
                request.executive.tasks[index].last_received = Some(Receipt { sender, sent });
                let wanted = &payload[..payload.len().min(receive.max_length.into())];
                let length = request.write(receive.buffer, wanted);
                ([0, length, flags.into(), channel.into(), sender], 5)
            }
            Err(failure @ Failure::Timeout) => ([failure as u32, 0, 0, 0, 0], 5),
            Err(failure @ Failure::NoData) => ([failure as u32, 0, 0, 0, 0], 2),
            Err(failure) => return request.fail(failure),
        };
        for (register, result) in [R0, R1, R2, R3, R4].into_iter().zip(results).take(registers_set)
        {
            request.set(register, result);
        }
        if receive.info != 0 {
            request.write(receive.info, results.map(u32::to_le_bytes).as_flattened());
        }
    }
}

impl Request<'_> {
    pub(super) fn mailbox_service(&mut self, function: u8) {
        let endpoint = (self.pid, self.short(R1));
        let outcome = match function {
            0 => self.open_mailbox(),
            1 => self.bind_mailbox(),
            2 => self.send_message(endpoint),
            3 => match self.receive_message(endpoint) {
                Ok(()) => return,
                failed => failed,
            },
            4 => self.peek(endpoint),
            5 => self.executive.mailboxes.set_tap(endpoint, self.word(R2) & 1 != 0),
            6 => self.executive.mailboxes.close(endpoint),
            _ => Err(Failure::Invalid),
        };
        let Err(failure) = outcome else { return self.set(R0, 0u32) };
        if failure == Failure::NoDescriptor {
            let target = String::from_utf8_lossy(self.memory().string(self.short(R1))).into_owned();
            self.executive.report(self.pid, || Report::Exhausted { target });
        }
        if failure != Failure::WouldBlock {
            self.executive.report(self.pid, || Report::MailboxCallFailed { function, failure });
        }
        self.fail(failure);
    }

    fn fail(&mut self, failure: Failure) {
        let is_known_standalone = matches!(failure, Failure::WouldBlock | Failure::NoData);
        let is_known = is_known_standalone || !self.executive.config.standalone;
        self.set(R0, if is_known { failure } else { Failure::Invalid } as u32);
    }

    fn open_mailbox(&mut self) -> Result<(), Failure> {
        let target = self.text(R1);
        let handle = self.executive.mailboxes.open(self.pid, &target)?;
        self.set(R1, handle);
        Ok(())
    }

    fn bind_mailbox(&mut self) -> Result<(), Failure> {
        let (target, capacity, mode) = (self.text(R1), self.short(R2), self.short(R3));
        let id = self.executive.mailboxes.bind(self.pid, &target, capacity, mode)?;
        self.set(R1, id);
        Ok(())
    }

    fn send_message(&mut self, endpoint: Endpoint) -> Result<(), Failure> {
        let address = &self.executive.mailboxes.behind(endpoint)?.address;
        let stream = match (address.namespace, address.name.as_str()) {
            (Namespace::Svc, "stdio.out") => Some(Stream::Stdout),
            (Namespace::Svc, "stdio.err") => Some(Stream::Stderr),
            _ => None,
        };
        let payload = self.buffer(R2, R3);
        let (flags, channel) = (self.short(R4), self.short(R5));
        self.executive
            .send(endpoint, Message { flags, channel, ..Message::new(self.pid, &payload) })?;
        self.set(R1, payload.len() as u32);
        self.tally().sends += 1;
        // The existing C library prints by sending to these mailboxes itself.
        if let Some(stream) = stream {
            self.output(stream, payload);
        }
        Ok(())
    }

    fn receive_message(&mut self, endpoint: Endpoint) -> Result<(), Failure> {
        let standalone = self.executive.config.standalone;
        let may_wait = !standalone && !self.executive.work.must_not_wait;
        let timeout = if may_wait { self.short(R4) } else { POLL };
        let receive = Receive {
            mailbox: self.executive.mailboxes.behind(endpoint)?.id,
            handle: endpoint.1,
            timeout_ms: timeout,
            deadline: (timeout != FOR_EVER)
                .then(|| self.executive.now + Micros::from(timeout) * 1000),
            buffer: self.short(R2),
            max_length: self.short(R3),
            info: if standalone { 0 } else { self.short(R5) },
        };
        match self.executive.mailboxes.receive(endpoint) {
            Err(Failure::NoData) if timeout != POLL => {
                self.executive.mailboxes.behind(endpoint)?.waiters.push(self.pid);
                self.executive.set_state(self.index, TaskState::Receiving(receive));
                self.tally().blocks += 1;
                self.executive.report(self.pid, || Report::Waiting(receive));
            }
            outcome => {
                if let Ok(message) = &outcome {
                    let Receive { mailbox, handle, .. } = receive;
                    let received =
                        || Report::Received { mailbox, handle, message: message.clone() };
                    self.executive.report(self.pid, received);
                }
                self.executive.complete_receive(self.index, &receive, outcome);
            }
        }
        Ok(())
    }

    fn peek(&mut self, endpoint: Endpoint) -> Result<(), Failure> {
        let mailbox = self.executive.mailboxes.behind(endpoint)?;
        let next_length = mailbox.next_for(endpoint).map_or(0, |message| message.payload.len());
        let results = [mailbox.queue.messages().len(), mailbox.queue.bytes_used(), next_length];
        for (register, result) in [R1, R2, R3].into_iter().zip(results) {
            self.set(register, result as u32);
        }
        Ok(())
    }
}
