//! The lines by which the preprocessor says where its output came from: `# 7 "a.c" 2`.

pub struct Marker {
    /// That of the line that follows.
    pub line: u32,
    pub file: String,
    /// Neither a system header nor clang's own text, such as `<built-in>`.
    pub is_own: bool,
}

impl Marker {
    pub fn parse(text: &str) -> Option<Self> {
        let (line, rest) = text.strip_prefix("# ")?.split_once(" \"")?;
        let (name, flags) = rest.rsplit_once('"')?;
        let is_own = !name.starts_with('<') && !flags.contains('3');
        Some(Self { line: line.parse().ok()?, file: unescaped(name), is_own })
    }
}

/// clang doubles Windows' backslashes, and writes each byte beyond ASCII in octal.
fn unescaped(name: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), name.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), 4)
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', other, ..] => (other, 2),
            [plain, ..] => (plain, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_they_are_on_disk() {
        let cases = [
            (r#"# 7 "caf\303\251/a.h" 1"#, (7, "café/a.h", true)),
            (r#"# 1 "C:\\new\\123.c""#, (1, r"C:\new\123.c", true)),
            (r#"# 1 "include/stdio.h" 1 3"#, (1, "include/stdio.h", false)),
            (r#"# 1 "<built-in>" 1"#, (1, "<built-in>", false)),
        ];
        for (text, expected) in cases {
            let marker = Marker::parse(text).unwrap();
            assert_eq!((marker.line, &*marker.file, marker.is_own), expected);
        }
    }
}
