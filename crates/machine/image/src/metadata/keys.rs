//! Declarations as JSON objects: the form they have in assembly, in objects and, for mailboxes,
//! in images.

use std::cell::RefCell;

use hsx_support::suggest::did_you_mean;
use hsx_support::text;
use serde_json::{Map, Value, json};

use super::{CommandDecl, MailboxDecl, Oid, ValueDecl};
use super::{command_flags, mailbox_mode, value_flags};
use crate::half;

const AUTH_LEVELS: &[(&str, u16)] = &[("PUBLIC", 0), ("USER", 1), ("ADMIN", 2), ("FACTORY", 3)];

/// Reads the keys of one declaration. Each getter takes a key's spellings, the usual one first.
struct Keys<'a> {
    given: &'a Map<String, Value>,
    asked: RefCell<Vec<String>>,
}

/// `authLevel` is `auth_level`, and `READ_ONLY` is `READONLY`.
fn is_same_name(a: &str, b: &str) -> bool {
    let letters = |name: &str| name.replace('_', "").to_ascii_lowercase();
    letters(a) == letters(b)
}

impl<'a> Keys<'a> {
    fn of(declaration: &'a Value) -> Result<Self, String> {
        let given = declaration.as_object().ok_or("expected a JSON object")?;
        Ok(Self { given, asked: RefCell::default() })
    }

    fn find(&self, spellings: &[&str]) -> Option<(&'a str, &'a Value)> {
        self.asked.borrow_mut().extend(spellings.iter().map(|&spelling| spelling.to_owned()));
        let given = || self.given.iter().filter(|(_, value)| !value.is_null());
        let found = spellings
            .iter()
            .find_map(|spelling| given().find(|(key, _)| is_same_name(key, spelling)));
        found.map(|(key, value)| (key.as_str(), value))
    }

    /// Other keys are ignored, as the Python tools do, unless one is plainly a slip.
    fn refuse_near_misses<T>(&self, declaration: T) -> Result<T, String> {
        let asked = self.asked.borrow();
        let unknown =
            self.given.keys().filter(|key| !asked.iter().any(|known| is_same_name(key, known)));
        let mut hints =
            unknown.map(|key| (key, did_you_mean(key, asked.iter().map(String::as_str))));
        match hints.find(|(_, hint)| !hint.is_empty()) {
            Some((key, hint)) => Err(format!("unknown key '{key}'{hint}")),
            None => Ok(declaration),
        }
    }

    fn number<T: TryFrom<i64>>(&self, spellings: &[&str]) -> Result<Option<T>, String> {
        let Some((key, value)) = self.find(spellings) else { return Ok(None) };
        let number = match value {
            Value::Bool(truth) => Some(i64::from(*truth)),
            Value::String(digits) => text::integer(digits.trim()),
            _ => value.as_f64().filter(|real| real.fract() == 0.0).map(|whole| whole as i64),
        };
        let highest = (1u64 << (8 * size_of::<T>())) - 1;
        match number.and_then(|number| T::try_from(number).ok()) {
            Some(number) => Ok(Some(number)),
            None => Err(format!("'{key}' must be an integer from 0 to {highest}, not {value}")),
        }
    }

    fn text(&self, spellings: &[&str]) -> Result<Option<String>, String> {
        match self.find(spellings) {
            None => Ok(None),
            Some((_, Value::String(text))) if !text.contains('\0') => Ok(Some(text.clone())),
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
            let named = names.iter().find(|(name, _)| is_same_name(name, part));
            bits |=
                named.map(|&(_, bits)| bits.into()).or(text::integer(part)).ok_or_else(|| {
                    let hint = did_you_mean(part, names.iter().map(|(name, _)| *name));
                    format!("'{key}' has no name '{part}'{hint}")
                })?;
        }
        T::try_from(bits).map_err(|_| format!("'{key}' is out of range"))
    }

    fn half(&self, spellings: &[&str]) -> Result<u16, String> {
        let (key, value) =
            match (self.number(&[&format!("{}_raw", spellings[0])])?, self.find(spellings)) {
                (None, Some(found)) => found,
                (raw, _) => return Ok(raw.unwrap_or(0)),
            };
        let number = value
            .as_f64()
            .or(value.as_bool().map(f64::from))
            .or_else(|| value.as_str()?.trim().parse().ok());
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
        keys.refuse_near_misses(Self {
            oid: keys.oid(&["id", "value", "value_id"])?,
            flags: keys.bits(&["flags"], value_flags::NAMES)?,
            auth: keys.bits(&["auth", "auth_level"], AUTH_LEVELS)?,
            name: keys.text(&["name"])?,
            unit: keys.text(&["unit", "unit_name"])?,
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
        let address_keys = &["handler", "handler_offset"][usize::from(handler_label.is_some())..];
        keys.refuse_near_misses(Self {
            oid: keys.oid(&["id", "cmd", "cmd_id", "command_id"])?,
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
        let target = keys.text(&["target", "name"])?.map(|target| target.trim().to_owned());
        let target = target.filter(|target| !target.is_empty()).ok_or("'target' is missing")?;
        if let Some((_, bindings)) = keys.find(&["bindings"]) {
            for binding in bindings.as_array().ok_or("'bindings' must be a list")? {
                let binding = Keys::of(binding)?;
                binding.number::<u32>(&["pid"])?.ok_or("a binding has no 'pid'")?;
                binding.number::<u32>(&["flags"])?;
            }
        }
        let mode = keys.bits(&["mode_mask", "mode", "flags"], mailbox_mode::NAMES)?;
        let mut as_written = keys.given.clone();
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
