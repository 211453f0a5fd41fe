//! Asking the client that has sent a cell for input.

use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::{Value, json};

use super::Kernel;
use crate::sockets::Channel;
use crate::wire::{self, Draft, END_OF_INPUT, Message};

/// For a client's stdin socket to connect.
const BETWEEN_TRIES: Duration = Duration::from_millis(10);

pub struct Prompt {
    pub number: u32,
    client: Vec<Bytes>,
    parent: Bytes,
    content: Value,
    /// The message's id, once it has been sent.
    id: Option<String>,
}

impl Kernel {
    pub(super) fn prompt(&mut self, origin: u32, number: u32, text: &str, is_secret: bool) {
        // A thread has outlived its cell, so nobody is there to ask.
        let Some((_, running)) = self.running(origin) else {
            return self.language.answer(number, END_OF_INPUT.into());
        };
        let (client, parent) =
            (running.request.message.identities.clone(), running.request.message.header().clone());
        // What has come by now is not the answer to this.
        self.read(Channel::Stdin);
        self.flush();
        self.prompts.push(Prompt {
            number,
            client,
            parent,
            content: json!({"prompt": text, "password": is_secret}),
            id: None,
        });
    }

    pub(super) fn prompt_deadline(&self) -> Option<Instant> {
        self.prompts
            .iter()
            .any(|prompt| prompt.id.is_none())
            .then(|| Instant::now() + BETWEEN_TRIES)
    }

    pub(super) fn send_prompts(&mut self) {
        for prompt in self.prompts.iter_mut().filter(|prompt| prompt.id.is_none()) {
            let draft = Draft::new("input_request", &prompt.content);
            let (id, frames) = self.session.write(&prompt.client, Some(&prompt.parent), draft);
            prompt.id = wire::send(&self.sockets.stdin, frames).ok().map(|()| id);
        }
    }

    /// An answer that names no prompt is to its client's oldest.
    pub(super) fn take_answer(&mut self, answer: &Message) {
        let (parent, content) = (answer.parent(), answer.content());
        let is_meant = |prompt: &Prompt| match (&prompt.id, parent["msg_id"].as_str()) {
            (None, _) => false,
            (Some(id), Some(named)) if parent["msg_type"] != "execute_request" => id == named,
            (Some(_), Some(_)) => {
                wire::read_json(&prompt.parent).is_ok_and(|it| it["msg_id"] == parent["msg_id"])
            }
            (Some(_), None) => prompt.client == answer.identities,
        };
        match (self.prompts.iter().position(is_meant), content["value"].as_str()) {
            (Some(index), Some(text)) if answer.kind == "input_reply" => {
                let number = self.prompts.remove(index).number;
                self.language.answer(number, text.into());
            }
            _ => self.note_drop("it answers no prompt"),
        }
    }
}
