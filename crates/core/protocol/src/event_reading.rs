//! Reads an event in one pass. `#[serde(flatten)]` would first copy all of it, which halves the rate
//! at which a client can follow a trace.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::{Event, EventKind, Pid};

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Keeps the fields that every event has, and passes the others on to [`EventKind`].
struct Sieve<A> {
    fields: A,
    seq: Option<u64>,
    ts: f64,
    pid: Option<Pid>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Sieve<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(Key(key)) = self.fields.next_key()? {
            match &*key {
                "seq" => self.seq = self.fields.next_value()?,
                "ts" => self.ts = self.fields.next_value()?,
                "pid" => self.pid = self.fields.next_value()?,
                other => return seed.deserialize(other.into_deserializer()).map(Some),
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.fields.next_value_seed(seed)
    }
}

struct EventVisitor;

impl<'de> Visitor<'de> for EventVisitor {
    type Value = Event;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Event, A::Error> {
        let mut sieve = Sieve { fields, seq: None, ts: 0.0, pid: None };
        let kind = EventKind::deserialize(MapAccessDeserializer::new(&mut sieve))?;
        let seq = sieve.seq.ok_or_else(|| de::Error::missing_field("seq"))?;
        Ok(Event { seq, ts: sieve.ts, pid: sieve.pid, kind })
    }
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EventVisitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_may_come_in_any_order() {
        let fields = [
            r#""seq":7"#,
            r#""ts":1.5"#,
            r#""pid":2"#,
            r#""type":"stdout""#,
            r#""later":[]"#,
            r#""d\u0061ta":{"text":"hi"}"#,
        ];
        let expected = Event::new(7, 1.5, Some(2), EventKind::Stdout { text: "hi".into() });
        for (turn, is_reversed) in (0..fields.len()).flat_map(|turn| [(turn, false), (turn, true)])
        {
            let mut fields = fields;
            fields.rotate_left(turn);
            if is_reversed {
                fields.reverse();
            }
            let line = format!("{{{}}}", fields.join(","));
            assert_eq!(serde_json::from_str::<Event>(&line).unwrap(), expected, "{line}");
        }
    }
}
