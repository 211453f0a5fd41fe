//! The base protocol: a header with `Content-Length`, an empty line, and that many bytes.

use std::io::{self, BufRead, Read, Write};

const MAX_HEADER_BYTES: u64 = 4096;
const MAX_BODY_BYTES: u64 = 16 << 20;

fn malformed(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.into())
}

/// `None` if the input ends between frames. After an error the next frame cannot be found.
pub fn read_frame(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let Some(length) = read_header(input)? else { return Ok(None) };
    let mut body = Vec::new();
    match input.take(length).read_to_end(&mut body)? as u64 {
        read if read == length => Ok(Some(body)),
        read => {
            Err(malformed(format!("the input ends after {read} of a message's {length} bytes")))
        }
    }
}

fn read_header(input: &mut impl BufRead) -> io::Result<Option<u64>> {
    let (mut header, mut length, mut has_begun) = (input.take(MAX_HEADER_BYTES), None, false);
    loop {
        // Bare JSON may have no line end to wait for.
        if header.fill_buf()?.starts_with(b"{") {
            return Err(malformed(
                "a message has to start with a Content-Length header and an empty line",
            ));
        }
        let mut line = Vec::new();
        if header.read_until(b'\n', &mut line)? == 0 {
            return match (header.limit(), has_begun) {
                (0, _) => {
                    Err(malformed(format!("a header is longer than {MAX_HEADER_BYTES} bytes")))
                }
                (_, true) => Err(malformed("the input ends inside a header")),
                _ => Ok(None),
            };
        }
        let line = String::from_utf8_lossy(&line);
        match line.trim_start_matches('\u{feff}').trim() {
            "" if has_begun => {
                return length.map(Some).ok_or_else(|| malformed("a header has no Content-Length"));
            }
            "" => {}
            field => (length, has_begun) = (content_length(field)?.or(length), true),
        }
    }
}

fn content_length(field: &str) -> io::Result<Option<u64>> {
    let (name, value) =
        field.split_once(':').ok_or_else(|| malformed(format!("{field:.80?} is not a header")))?;
    match value.trim().parse() {
        _ if !name.trim().eq_ignore_ascii_case("Content-Length") => Ok(None),
        Ok(length @ ..=MAX_BODY_BYTES) => Ok(Some(length)),
        Ok(length) => Err(malformed(format!(
            "a message of {length} bytes is over the limit of {} MiB",
            MAX_BODY_BYTES >> 20
        ))),
        Err(_) => Err(malformed(format!("{:?} is not a Content-Length", value.trim()))),
    }
}

pub fn write_frame(output: &mut impl Write, body: &[u8]) -> io::Result<()> {
    write!(output, "Content-Length: {}\r\n\r\n", body.len())?;
    output.write_all(body)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read_all(bytes: &[u8], buffer: usize) -> io::Result<Vec<Vec<u8>>> {
        let mut input = io::BufReader::with_capacity(buffer, bytes);
        std::iter::from_fn(|| read_frame(&mut input).transpose()).collect()
    }

    #[test]
    fn headers_may_differ_in_case_line_ends_and_further_fields() {
        let input = "\u{feff}content-length:2\nContent-Type: x\n\n{}\r\nContent-Length: 0\r\n\r\n";
        assert_eq!(read_all(input.as_bytes(), 64).unwrap(), [&b"{}"[..], b""]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn frames_come_back_however_they_are_cut(bodies: Vec<Vec<u8>>, buffer in 1..40usize, cut: prop::sample::Index) {
            let mut bytes = Vec::new();
            bodies.iter().for_each(|body| write_frame(&mut bytes, body).unwrap());
            prop_assert_eq!(&read_all(&bytes, buffer).unwrap(), &bodies);
            // A part of the stream gives whole frames, or an error.
            if let Ok(some) = read_all(&bytes[..cut.index(bytes.len() + 1)], buffer) {
                prop_assert!(bodies.starts_with(&some));
            }
        }

        #[test]
        fn noise_gives_no_more_than_it_holds(noise in "(Content-Length|[: ]|\r?\n|-?[0-9]{1,22}|\\PC){0,40}") {
            let read = read_all(noise.as_bytes(), 16).unwrap_or_default();
            prop_assert!(read.concat().len() <= noise.len());
        }
    }
}
