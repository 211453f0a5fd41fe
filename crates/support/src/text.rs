//! Decoding text on its way in, and disarming it on its way to a terminal.

use std::borrow::Cow;
use std::fmt::Write;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// Decodes UTF-8, UTF-16 with a byte order mark, or else Windows-1252. Lines come out ending in
/// `\n`, and the mark is dropped.
pub fn decode(bytes: &[u8]) -> String {
    let unmarked: &Encoding = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let (text, _, _) = unmarked.decode(bytes);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() }
}

/// Whether a terminal would act on the character instead of showing it.
fn is_active(character: char) -> bool {
    let reorders_text = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    reorders_text || character.is_control() && !matches!(character, '\n' | '\t')
}

/// Spells out control characters, except newline and tab, so that the text cannot drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\r' if characters.peek() == Some(&'\n') => {}
            _ if is_active(character) => push_escaped(&mut shown, character),
            _ => shown.push(character),
        }
    }
    Cow::Owned(shown)
}

/// The same for compact JSON, whose writer leaves some control characters as they are. Those can
/// only stand inside strings, where an escape means the same.
pub fn printable_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for character in json.chars() {
        if is_active(character) {
            let _ = write!(shown, "\\u{:04x}", character as u32);
        } else {
            shown.push(character);
        }
    }
    shown
}

fn push_escaped(out: &mut String, character: char) {
    let _ = match character {
        '\r' => write!(out, "\\r"),
        '\0'..='\x7f' => write!(out, "\\x{:02x}", character as u32),
        _ => write!(out, "\\u{:04x}", character as u32),
    };
}

/// Shows bytes as a C string literal between `quote`s.
pub fn quoted(bytes: &[u8], quote: char) -> String {
    let mut shown = String::from(quote);
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\n' => shown.push_str("\\n"),
                '\t' => shown.push_str("\\t"),
                _ if character == quote || character == '\\' => shown.extend(['\\', character]),
                _ if is_active(character) => push_escaped(&mut shown, character),
                _ => shown.push(character),
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(shown, "\\x{byte:02x}");
        }
    }
    shown.push(quote);
    shown
}

/// Turns C escapes into bytes: `\n \r \t \0 \xHH`; any other escaped character stands for itself.
/// The error is the offset of the escape that is incomplete.
pub fn unescape(text: &str) -> Result<Vec<u8>, usize> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.bytes().enumerate();
    while let Some((at, byte)) = rest.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        bytes.push(match rest.next().ok_or(at)?.1 {
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'0' => 0,
            b'x' => {
                let mut digit = || rest.next().and_then(|(_, d)| char::from(d).to_digit(16));
                (digit().ok_or(at)? * 16 + digit().ok_or(at)?) as u8
            }
            other => other,
        });
    }
    Ok(bytes)
}

/// Reads an integer as HSX tools write it: decimal (`010` is ten), `0x` or `0b`, with any sign.
pub fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (digits, radix) = match unsigned.get(..2) {
        Some("0x" | "0X") => (&unsigned[2..], 16),
        Some("0b" | "0B") => (&unsigned[2..], 2),
        _ => (unsigned, 10),
    };
    if digits.starts_with(['-', '+']) {
        return None;
    }
    let magnitude = i64::from_str_radix(digits, radix).ok()?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// Decodes a stream of bytes whose pieces may end in the middle of a UTF-8 character.
#[derive(Debug, Default)]
pub struct Utf8Stream {
    unfinished: Vec<u8>,
}

impl Utf8Stream {
    pub fn push(&mut self, bytes: &[u8]) -> String {
        self.unfinished.extend_from_slice(bytes);
        let tail = self.unfinished.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let may_continue = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let held = if may_continue { tail.len() } else { 0 };
        let held = self.unfinished.split_off(self.unfinished.len() - held);
        String::from_utf8_lossy(&std::mem::replace(&mut self.unfinished, held)).into_owned()
    }

    /// What is still held back, once nothing more can come.
    pub fn finish(self) -> String {
        String::from_utf8_lossy(&self.unfinished).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_decodes_alike() {
        let utf16: Vec<u8> =
            "\u{feff}æ\r\nb\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in ["æ\nb\n".as_bytes(), "\u{feff}æ\r\nb\r".as_bytes(), b"\xe6\nb\n", &utf16] {
            assert_eq!(decode(saved), "æ\nb\n");
        }
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\u{9b}\rb\r\n\tæ"), "a\\x1b[2J\\u009b\\rb\n\tæ");
        assert_eq!(printable_json("[\"\x7f\u{9b}æ\"]"), r#"["\u007f\u009bæ"]"#);
        assert_eq!(quoted(b"\"a\n\xff\x00", '"'), r#""\"a\n\xff\x00""#);
    }

    #[test]
    fn escapes_give_one_byte_each() {
        assert_eq!(unescape(r"a\nb\x41\0\\\q"), Ok(b"a\nbA\0\\q".to_vec()));
        assert_eq!(unescape(r"ab\x4"), Err(2));
    }

    #[test]
    fn integers_take_a_base_and_one_sign() {
        let read = ["010", "-0x10", "+0b11", "--1", "0x", "0x-1", "æ"].map(integer);
        assert_eq!(read, [Some(10), Some(-16), Some(3), None, None, None, None]);
    }

    #[test]
    fn a_character_split_over_two_writes_stays_whole() {
        let mut stream = Utf8Stream::default();
        assert_eq!(stream.push(b"\xffa\xc3"), "\u{fffd}a");
        assert_eq!(stream.push(b"\xa6\xe2"), "æ");
        assert_eq!(stream.finish(), "\u{fffd}");
    }
}
