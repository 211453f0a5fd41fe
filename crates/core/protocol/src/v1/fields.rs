//! Reading a request's fields as leniently as existing clients need, with the errors that they know.

use serde_json::{Map, Value};

use crate::{ErrorCode, Result};

/// How one field of a request is read. In a message, `{cmd}` and `{op}` stand for the request's own,
/// and `{}` for the value.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Rule {
    pub name: &'static str,
    pub is_required: bool,
    pub aliases: &'static [&'static str],
    /// Each of these replaces the usual message, unless it is empty.
    pub missing: &'static str,
    pub invalid: &'static str,
    pub negative: &'static str,
}

impl Rule {
    pub const fn of<T: Field>(name: &'static str) -> Self {
        Self {
            name,
            is_required: T::IS_REQUIRED,
            aliases: &[],
            missing: "",
            invalid: "",
            negative: "",
        }
    }

    /// Without the `r#` of a keyword.
    pub fn key(&self) -> &'static str {
        self.name.trim_start_matches("r#")
    }
}

#[derive(Debug)]
#[doc(hidden)]
pub enum Problem {
    /// It is not this kind of thing.
    IsNot(&'static str),
    Negative,
    TooLarge,
    /// A whole message.
    Because(String),
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::IsNot(kind) => write!(f, "it is not {kind}"),
            Self::Negative => f.write_str("it is negative"),
            Self::TooLarge => f.write_str("it is too large"),
            Self::Because(message) => f.write_str(message),
        }
    }
}

/// What a field of a request can hold.
#[doc(hidden)]
pub trait Field: Sized {
    const IS_REQUIRED: bool = true;

    fn read(value: &Value) -> std::result::Result<Self, Problem>;

    /// What a missing or null field means, if it may be missing.
    fn absent() -> Option<Self> {
        None
    }

    fn is_absent(&self) -> bool {
        false
    }
}

impl<T: Field> Field for Option<T> {
    const IS_REQUIRED: bool = false;

    fn read(value: &Value) -> std::result::Result<Self, Problem> {
        T::read(value).map(Some)
    }

    fn absent() -> Option<Self> {
        Some(None)
    }

    fn is_absent(&self) -> bool {
        self.is_none()
    }
}

/// A number, or a string in C notation.
macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Field for $type {
            fn read(value: &Value) -> std::result::Result<Self, Problem> {
                let whole = |real: &f64| real.fract() == 0.0;
                let number = match value {
                    Value::Number(n) => n.as_i128().or(n.as_f64().filter(whole).map(|real| real as i128)),
                    Value::String(text) => hsx_support::text::integer(text.trim()).map(i128::from),
                    _ => None,
                };
                let number = number.ok_or(Problem::IsNot("an integer"))?;
                number.try_into().map_err(|_| if number < 0 { Problem::Negative } else { Problem::TooLarge })
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i64);

impl Field for f64 {
    fn read(value: &Value) -> std::result::Result<Self, Problem> {
        let written = || value.as_str()?.trim().parse().ok();
        let number =
            value.as_f64().or_else(written).or_else(|| Some(i64::read(value).ok()? as f64));
        number.filter(|number| number.is_finite()).ok_or(Problem::IsNot("a finite number"))
    }
}

impl Field for bool {
    fn read(value: &Value) -> std::result::Result<Self, Problem> {
        match (value, value.as_str().unwrap_or("").trim().to_lowercase().as_str()) {
            (Value::Bool(truth), _) => Ok(*truth),
            (Value::Number(number), _) => Ok(number.as_f64() != Some(0.0)),
            (_, "on" | "true" | "1" | "yes" | "enable" | "enabled") => Ok(true),
            (_, "off" | "false" | "0" | "no" | "disable" | "disabled") => Ok(false),
            _ => Err(Problem::IsNot("true or false")),
        }
    }
}

impl Field for String {
    fn read(value: &Value) -> std::result::Result<Self, Problem> {
        match value {
            Value::String(text) => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(Problem::IsNot("a string")),
        }
    }
}

impl Field for crate::Bytes {
    fn read(value: &Value) -> std::result::Result<Self, Problem> {
        let digits = value.as_str().map(|text| text.split_ascii_whitespace().collect::<String>());
        let bytes = digits.and_then(|digits| hex::decode(digits).ok());
        bytes.map(Self).ok_or(Problem::IsNot("pairs of hex digits"))
    }
}

impl Field for Map<String, Value> {
    fn read(value: &Value) -> std::result::Result<Self, Problem> {
        value.as_object().cloned().ok_or(Problem::IsNot("an object"))
    }
}

/// One item stands for a list of it.
impl<T: Field> Field for Vec<T> {
    fn read(value: &Value) -> std::result::Result<Self, Problem> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().map(T::read).collect()
    }
}

/// A client's text, cut to a length that suits an error.
#[doc(hidden)]
pub fn excerpt(text: &str) -> String {
    const CHARACTERS: usize = 80;
    let cut = text.char_indices().nth(CHARACTERS);
    cut.map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}

/// The fields of one request, or of an object within it.
#[doc(hidden)]
pub struct Fields<'a> {
    pub object: &'a Map<String, Value>,
    /// As errors name the request.
    pub cmd: &'a str,
    pub op: &'a str,
}

impl<'a> Fields<'a> {
    /// For an object within a request.
    pub(super) fn within(value: &'a Value, name: &'a str) -> std::result::Result<Self, Problem> {
        Ok(Self {
            object: value.as_object().ok_or(Problem::IsNot("an object"))?,
            cmd: name,
            op: "",
        })
    }

    pub(super) fn next<'r, T: Field>(
        &self,
        rules: &mut impl Iterator<Item = &'r Rule>,
    ) -> Result<T> {
        let rule = rules.next().expect("each field has a rule");
        self.read(rule).map_err(|message| ErrorCode::InvalidArgument.because(message))
    }

    /// Reads a field of an object within a request.
    pub(super) fn inner<T: Field>(&self, rule: Rule) -> std::result::Result<T, Problem> {
        self.read(&rule).map_err(Problem::Because)
    }

    fn read<T: Field>(&self, rule: &Rule) -> std::result::Result<T, String> {
        let (Self { cmd, op, .. }, name) = (self, rule.key());
        let say = |special: &str, usual: String| match special {
            "" => usual,
            _ => special.replace("{cmd}", cmd).replace("{op}", op),
        };
        let label =
            || if op.is_empty() || name == "pid" { cmd.to_string() } else { format!("{cmd} {op}") };
        let mut keys = [name].into_iter().chain(rule.aliases.iter().copied());
        let Some(value) =
            keys.find_map(|key| self.object.get(key).filter(|value| !value.is_null()))
        else {
            return T::absent()
                .ok_or_else(|| say(rule.missing, format!("{} requires '{name}'", label())));
        };
        T::read(value).map_err(|problem| {
            let (special, complaint) = match problem {
                Problem::Because(message) => return message,
                Problem::IsNot(kind) => (rule.invalid, format!("must be {kind}, not {{}}")),
                Problem::Negative => (rule.negative, "must be non-negative".to_owned()),
                Problem::TooLarge => ("", "is too large: {}".to_owned()),
            };
            let shown = value
                .as_str()
                .filter(|_| !special.is_empty())
                .map_or(value.to_string(), str::to_owned);
            say(special, format!("{} {name} {complaint}", label())).replace("{}", &excerpt(&shown))
        })
    }
}
