//! The types of expressions, and how their values are represented.

use std::fmt;
use std::sync::Arc;

use hsx_image::{SPACE_BYTES, half};

use super::records::{Enumeration, Record};

/// How a number is stored. In evaluation every value is an `i64`: an integer extended according
/// to its sign, or the bits of an `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Signed(u8),
    Unsigned(u8),
    Float(u8),
}

impl Scalar {
    pub fn bytes(self) -> u8 {
        let (Self::Signed(bytes) | Self::Unsigned(bytes) | Self::Float(bytes)) = self;
        bytes
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    /// Whether this integer type has every value of another.
    pub fn holds(self, other: Self) -> bool {
        self.bytes() > other.bytes()
            && !matches!((self, other), (Self::Unsigned(_), Self::Signed(_)))
    }

    /// The value that these stored bits mean. Bits beyond its width are ignored.
    #[inline]
    pub fn decode(self, bits: u64) -> i64 {
        let spare = 64 - 8 * u32::from(self.bytes());
        match self {
            Self::Signed(_) => (bits << spare) as i64 >> spare,
            Self::Unsigned(_) => (bits << spare >> spare) as i64,
            Self::Float(bytes) => Self::decode_float(bytes, bits),
        }
    }

    #[inline(never)]
    fn decode_float(bytes: u8, bits: u64) -> i64 {
        match bytes {
            2 => from_real(half::to_f64(bits as u16)),
            4 => from_real(f32::from_bits(bits as u32).into()),
            _ => bits as i64,
        }
    }

    /// The bits that store a value.
    pub fn encode(self, value: i64) -> u64 {
        match self {
            Self::Float(2) => half::from_f64(to_real(value)).into(),
            Self::Float(4) => (to_real(value) as f32).to_bits().into(),
            _ => Self::Unsigned(self.bytes()).decode(value as u64) as u64,
        }
    }

    /// Converts as a C cast does.
    #[inline(never)]
    pub fn convert(self, value: i64, to: Self) -> i64 {
        let value = match (self, to.is_float()) {
            (Self::Float(_), false) => to_real(value) as i64,
            (Self::Signed(_), true) => from_real(value as f64),
            (Self::Unsigned(_), true) => from_real(value as u64 as f64),
            _ => value,
        };
        to.decode(to.encode(value))
    }

    /// The type that C computes in, given two operands.
    pub fn common(self, other: Self) -> Self {
        let promoted = |scalar: Self| if scalar.bytes() < 4 { Self::Signed(4) } else { scalar };
        match (self, other) {
            (Self::Float(a), Self::Float(b)) => Self::Float(a.max(b)),
            (float @ Self::Float(_), _) | (_, float @ Self::Float(_)) => float,
            _ => std::cmp::max_by_key(promoted(self), promoted(other), |scalar| {
                (scalar.bytes(), matches!(scalar, Self::Unsigned(_)))
            }),
        }
    }
}

pub fn to_real(value: i64) -> f64 {
    f64::from_bits(value as u64)
}

pub fn from_real(real: f64) -> i64 {
    real.to_bits() as i64
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Number(Scalar),
    /// An unsigned byte that is shown as text.
    Char,
    /// The `char` of compiled C.
    SignedChar,
    Pointer(Box<Type>),
    Array(Box<Type>, u32),
    /// A structure or a union.
    Record(Arc<Record>),
    Enum(Arc<Enumeration>),
    /// An address in the code space.
    Code,
}

const NAMED: &[(&[&str], Scalar)] = &[
    (&["int", "int32_t", "i32"], Scalar::Signed(4)),
    (&["unsigned", "uint32_t", "u32", "size_t"], Scalar::Unsigned(4)),
    (&["int8_t", "i8"], Scalar::Signed(1)),
    (&["uint8_t", "u8", "bool", "void"], Scalar::Unsigned(1)),
    (&["int16_t", "i16"], Scalar::Signed(2)),
    (&["uint16_t", "u16"], Scalar::Unsigned(2)),
    (&["int64_t", "i64"], Scalar::Signed(8)),
    (&["uint64_t", "u64"], Scalar::Unsigned(8)),
    (&["half", "f16", "_Float16"], Scalar::Float(2)),
    (&["float", "f32"], Scalar::Float(4)),
    (&["double", "f64"], Scalar::Float(8)),
];
const MODIFIERS: &[&str] = &["char", "short", "long", "signed", "const", "volatile"];

impl Type {
    pub const INT: Self = Self::Number(Scalar::Signed(4));
    pub const UNSIGNED: Self = Self::Number(Scalar::Unsigned(4));
    pub const BYTE: Self = Self::Number(Scalar::Unsigned(1));

    pub fn is_type_word(word: &str) -> bool {
        MODIFIERS.contains(&word) || NAMED.iter().any(|(names, _)| names.contains(&word))
    }

    /// The type that words such as `unsigned short` name together.
    pub fn from_words(words: &[&str]) -> Option<Self> {
        let count = |wanted: &str| words.iter().filter(|word| **word == wanted).count();
        let bytes = match (count("char"), count("short"), count("long")) {
            (1, 0, 0) if count("signed") + count("unsigned") == 0 => return Some(Self::Char),
            (1, 0, 0) => 1,
            (0, 1, 0) => 2,
            (0, 0, 1) => 4,
            (0, 0, 2) => 8,
            (0, 0, 0) if count("signed") + count("unsigned") > 0 => 4,
            _ => {
                let named = words
                    .iter()
                    .find_map(|word| NAMED.iter().find(|(names, _)| names.contains(word)));
                return named.map(|&(_, scalar)| Self::Number(scalar));
            }
        };
        Some(Self::Number(if count("unsigned") > 0 {
            Scalar::Unsigned(bytes)
        } else {
            Scalar::Signed(bytes)
        }))
    }

    /// The type of a variable in a `.sym`. Where it has none that is known, its size decides.
    pub fn described(name: Option<&str>, size: u32) -> Self {
        name.and_then(Self::parse).unwrap_or(match size {
            0 | 4 => Self::INT,
            1 | 2 => Self::Number(Scalar::Unsigned(size as u8)),
            _ => Self::Array(Self::BYTE.into(), size.min(SPACE_BYTES as u32)),
        })
    }

    /// Reads `int`, `char *` or `uint8_t[64]`.
    pub(super) fn parse(name: &str) -> Option<Self> {
        if let Some((element, count)) =
            name.trim_end().strip_suffix(']').and_then(|rest| rest.split_once('['))
        {
            let count = count.trim().parse().ok().filter(|&count| count > 0)?;
            return Self::parse(element)?.array(count);
        }
        let base = name.trim_end_matches(['*', ' ']);
        let stars = name[base.len()..].matches('*').count();
        let words: Vec<&str> = base.split_whitespace().collect();
        let base = Self::from_words(&words)
            .filter(|_| stars <= 8 && words.iter().all(|w| Self::is_type_word(w)))?;
        Some((0..stars).fold(base, |ty, _| ty.pointer()))
    }

    pub fn pointer(self) -> Self {
        Self::Pointer(self.into())
    }

    /// `None` if it would not fit in memory.
    pub fn array(self, count: u32) -> Option<Self> {
        (self.size().checked_mul(count)? as usize <= SPACE_BYTES)
            .then(|| Self::Array(self.into(), count))
    }

    pub fn size(&self) -> u32 {
        match self {
            Self::Array(element, count) => element.size() * count,
            Self::Record(record) => record.size,
            _ => self.scalar().bytes().into(),
        }
    }

    /// How its value is represented. An aggregate's value is its address.
    pub fn scalar(&self) -> Scalar {
        match self {
            Self::Number(scalar) => *scalar,
            Self::Char => Scalar::Unsigned(1),
            Self::SignedChar => Scalar::Signed(1),
            Self::Enum(enumeration) => enumeration.scalar,
            Self::Pointer(_) | Self::Array(..) | Self::Record(_) | Self::Code => {
                Scalar::Unsigned(4)
            }
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.element(), Some(Self::Char | Self::SignedChar))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Record(_))
    }

    pub(super) fn depth(&self) -> u32 {
        self.element().map_or(0, |element| 1 + element.depth())
    }

    /// What it points to or consists of.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::Pointer(element) | Self::Array(element, _) => Some(element),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(scalar) => f.write_str(
                NAMED.iter().find(|(_, named)| named == scalar).map_or("?", |(names, _)| names[0]),
            ),
            Self::Char | Self::SignedChar => f.write_str("char"),
            Self::Pointer(target) => write!(f, "{target} *"),
            // The outermost count comes first.
            Self::Array(element, count) => {
                let element = element.to_string();
                let (base, counts) = element.split_at(
                    element.find('[').filter(|_| element.ends_with(']')).unwrap_or(element.len()),
                );
                write!(f, "{base}[{count}]{counts}")
            }
            Self::Record(record) => f.write_str(&record.name),
            Self::Enum(enumeration) => f.write_str(&enumeration.name),
            Self::Code => f.write_str("code"),
        }
    }
}
