//! Declarations as JSON objects: the form they have in assembly, in objects and, for mailboxes,
//! in images.

use hsx_support::suggest::did_you_mean;
use hsx_support::text;
use serde_json::{Map, Value, json};

use super::{CommandDecl, MailboxDecl, Oid, ValueDecl};
use super::{command_flags, mailbox_mode, value_flags};
use crate::half;

const AUTH_LEVELS: &[(&str, u16)] = &[("PUBLIC", 0), ("USER", 1), ("ADMIN", 2), ("FACTORY", 3)];

/// Reads the keys of one declaration. Each getter takes a key's spellings, the usual one first.
struct Keys<'a>(&'a Map<String, Value>);

impl<'a> Keys<'a> {
    fn of(declaration: &'a Value) -> Result<Self, String> {
        declaration.as_object().map(Self).ok_or_else(|| "expected a JSON object".to_owned())
    }

    fn find<'k>(&self, spellings: &[&'k str]) -> Option<(&'k str, &'a Value)> {
        spellings.iter().find_map(|&key| Some((key, self.0.get(key).filter(|v| !v.is_null())?)))
    }

    fn number<T: TryFrom<i64>>(&self, spellings: &[&str]) -> Result<Option<T>, String> {
        let Some((key, value)) = self.find(spellings) else { return Ok(None) };
        let number = value.as_i64().or_else(|| text::integer(value.as_str()?.trim()));
        let highest = (1u64 << (8 * size_of::<T>())) - 1;
        match number.and_then(|number| T::try_from(number).ok()) {
            Some(number) => Ok(Some(number)),
            None => Err(format!("'{key}' must be an integer from 0 to {highest}, not {value}")),
        }
    }

    fn text(&self, spellings: &[&str]) -> Result<Option<String>, String> {
        match self.find(spellings) {
            None => Ok(None),
            Some((_, Value::String(text))) if !text.contains('\0') => {
                Ok(Some(text.clone()).filter(|text| !text.is_empty()))
            }
            Some((key, other)) => Err(format!("'{key}' must be a string without NUL, not {other}")),
        }
    }

    /// A number, or names joined by `|` or `,`.
    fn bits<T>(&self, spellings: &[&str], names: &[(&str, u16)]) -> Result<T, String>
    where
        T: TryFrom<i64> + Default,
    {
        let Some((key, Value::String(joined))) = self.find(spellings) else {
            return self.number(spellings).map(Option::unwrap_or_default);
        };
        let mut bits = 0;
        for part in joined.split(['|', ',']).map(str::trim).filter(|part| !part.is_empty()) {
            let named = names.iter().find(|(name, _)| name.eq_ignore_ascii_case(part));
            bits |=
                named.map(|&(_, bits)| bits.into()).or(text::integer(part)).ok_or_else(|| {
                    let hint = did_you_mean(part, names.iter().map(|(name, _)| *name));
                    format!("'{key}' has no name '{part}'{hint}")
                })?;
        }
        T::try_from(bits).map_err(|_| format!("'{key}' is out of range"))
    }

    fn half(&self, spellings: &[&str]) -> Result<u16, String> {
        if let Some(raw) = self.number(&[&format!("{}_raw", spellings[0])])? {
            return Ok(raw);
        }
        let Some((key, value)) = self.find(spellings) else { return Ok(0) };
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        number.map(half::from_f64).ok_or_else(|| format!("'{key}' must be a number, not {value}"))
    }

    fn oid(&self, id_spellings: &[&str]) -> Result<Oid, String> {
        let group = self.number(&["group", "group_id"])?.ok_or("'group' is missing")?;
        let id = self.number(id_spellings)?.ok_or("'id' is missing")?;
        Ok(Oid::from_be_bytes([group, id]))
    }
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(keys) = object.as_object_mut() {
        keys.retain(|_, value| !value.is_null());
    }
    object
}

impl ValueDecl {
    pub fn from_json(declaration: &Value) -> Result<Self, String> {
        let keys = Keys::of(declaration)?;
        Ok(Self {
            oid: keys.oid(&["id", "value", "value_id"])?,
            flags: keys.bits(&["flags"], value_flags::NAMES)?,
            auth: keys.bits(&["auth", "auth_level"], AUTH_LEVELS)?,
            name: keys.text(&["name"])?,
            unit: keys.text(&["unit"])?,
            group_name: keys.text(&["group_name"])?,
            init: keys.half(&["init", "init_value"])?,
            epsilon: keys.half(&["epsilon"])?,
            min: keys.half(&["min"])?,
            max: keys.half(&["max"])?,
            persist_key: keys.number(&["persist_key", "persist"])?.unwrap_or(0),
        })
    }

    pub fn to_json(&self) -> Value {
        let [group, id] = self.oid.to_be_bytes();
        without_nulls(json!({
            "group": group, "value": id, "flags": self.flags, "auth": self.auth,
            "name": self.name, "unit": self.unit, "group_name": self.group_name,
            "init_raw": self.init, "epsilon_raw": self.epsilon,
            "min_raw": self.min, "max_raw": self.max, "persist_key": self.persist_key,
        }))
    }
}

impl CommandDecl {
    pub fn from_json(declaration: &Value) -> Result<Self, String> {
        let keys = Keys::of(declaration)?;
        let label = keys.text(&["handler"]).ok().flatten();
        let handler_label = label.filter(|label| text::integer(label).is_none());
        let address_keys =
            &["handler_offset", "handler"][..if handler_label.is_some() { 1 } else { 2 }];
        Ok(Self {
            oid: keys.oid(&["id", "cmd", "cmd_id"])?,
            flags: keys.bits(&["flags"], command_flags::NAMES)?,
            auth: keys.bits(&["auth", "auth_level"], AUTH_LEVELS)?,
            name: keys.text(&["name"])?,
            help: keys.text(&["help"])?,
            group_name: keys.text(&["group_name"])?,
            handler: keys.number(address_keys)?.unwrap_or(0),
            handler_label,
        })
    }

    pub fn to_json(&self) -> Value {
        let [group, id] = self.oid.to_be_bytes();
        without_nulls(json!({
            "group": group, "cmd": id, "flags": self.flags, "auth": self.auth,
            "name": self.name, "help": self.help, "group_name": self.group_name,
            "handler": self.handler_label,
            "handler_offset": self.handler_label.is_none().then_some(self.handler),
        }))
    }
}

impl MailboxDecl {
    pub fn from_json(declaration: &Value) -> Result<Self, String> {
        let keys = Keys::of(declaration)?;
        let target = keys.text(&["target", "name"])?.ok_or("'target' is missing")?;
        if let Some((_, bindings)) = keys.find(&["bindings"]) {
            for binding in bindings.as_array().ok_or("'bindings' must be a list")? {
                let binding = Keys::of(binding)?;
                binding.number::<u32>(&["pid"])?.ok_or("a binding has no 'pid'")?;
                binding.number::<u32>(&["flags"])?;
            }
        }
        let mode = keys.bits(&["mode_mask", "mode", "flags"], mailbox_mode::NAMES)?;
        let mut as_written = keys.0.clone();
        as_written.insert("target".to_owned(), target.as_str().into());
        Ok(Self {
            target,
            capacity: keys.number(&["capacity", "queue_depth"])?.unwrap_or(0),
            mode: if mode == 0 { mailbox_mode::READ_WRITE } else { mode },
            owner_pid: keys.number(&["owner_pid"])?,
            as_written,
        })
    }

    pub fn to_json(&self) -> Value {
        Value::Object(self.as_written.clone())
    }
}
