//! The lines that start with a dot.

use hsx_image::SPACE_BYTES;
use hsx_image::metadata::{CommandDecl, MailboxDecl, ValueDecl};
use hsx_image::object::{Place, Section};
use hsx_support::suggest::did_you_mean;
use serde_json::Value;

use super::cursor::{Cursor, Operand, Parsed};
use super::debug::Element;
use super::{Assembler, MAX_DATA_BYTES};

const NAMES: &[&str] = &[
    ".text", ".data", ".entry", ".export", ".import", ".extern", ".include", ".org", ".byte",
    ".half", ".hword", ".word", ".ascii", ".asciz", ".string", ".zero", ".align", ".value", ".cmd",
    ".mailbox",
];

impl Assembler {
    pub(super) fn directive(&mut self, name: &str, line: &mut Cursor) -> Parsed<()> {
        match name.to_ascii_lowercase().as_str() {
            ".text" => self.section = Section::Text,
            ".data" => self.section = Section::Data,
            ".entry" => self.entry(line)?,
            ".export" => self.exports.extend(names(line)?),
            ".import" => self.object.imports.extend(names(line)?.into_iter().map(|(name, _)| name)),
            ".extern" => self.object.externs.extend(names(line)?.into_iter().map(|(name, _)| name)),
            ".include" => self.include(line)?,
            ".org" => {
                self.require(Section::Text, line)?;
                let words = (line.number_in(0..=SPACE_BYTES as i64)? as usize).div_ceil(4);
                let padding = words.saturating_sub(self.object.code.len());
                self.object.code.resize(self.object.code.len() + padding, 0);
                self.debug.skip_words(padding);
            }
            ".byte" => self.numbers(Element::Byte, line)?,
            ".half" | ".hword" => self.numbers(Element::Half, line)?,
            ".word" => self.numbers(Element::Word, line)?,
            directive @ (".ascii" | ".asciz" | ".string") => {
                self.require(Section::Data, line)?;
                let mut bytes = line.string()?;
                bytes.extend((directive != ".ascii").then_some(0));
                self.append(Some(Element::Character), &bytes, line)?;
            }
            ".zero" => {
                self.require(Section::Data, line)?;
                let count = line.number()?;
                line.check(count, 0..=MAX_DATA_BYTES as i64, ", the room for data")?;
                self.append(Some(Element::Unknown), &vec![0; count as usize], line)?;
            }
            ".align" => {
                self.require(Section::Data, line)?;
                let multiple = line.number_in(1..=MAX_DATA_BYTES as i64)? as usize;
                let length = self.object.data.len();
                self.append(None, &vec![0; length.next_multiple_of(multiple) - length], line)?;
            }
            ".value" => {
                self.object.metadata.values.extend(declarations(line, ValueDecl::from_json)?)
            }
            ".cmd" => {
                for command in declarations(line, CommandDecl::from_json)? {
                    self.handler_sites
                        .extend(command.handler_label.clone().map(|name| (name, line.site())));
                    self.object.metadata.commands.push(command);
                }
            }
            ".mailbox" => {
                self.object.metadata.mailboxes.extend(declarations(line, MailboxDecl::from_json)?);
            }
            _ => {
                let hint = did_you_mean(name, NAMES.iter().copied());
                return Err(line.error(format!("unknown directive '{name}'{hint}")));
            }
        }
        Ok(())
    }

    fn entry(&mut self, line: &mut Cursor) -> Parsed<()> {
        let here = Operand::Number(self.object.code.len() as i64 * 4);
        match if line.at_end() { here } else { line.operand()? } {
            Operand::Symbol { name, .. } => self.entry = Some((name, line.site())),
            Operand::Number(address) => {
                self.object.entry = line.check(address, 0..=SPACE_BYTES as i64 - 4, "")? as u32;
                self.entry = None;
            }
        }
        Ok(())
    }

    fn numbers(&mut self, element: Element, line: &mut Cursor) -> Parsed<()> {
        self.require(Section::Data, line)?;
        loop {
            let offset = self.object.data.len();
            let place = match element {
                Element::Word => Place::DataWord { offset },
                Element::Half => Place::DataHalf { offset },
                _ => Place::DataByte { offset },
            };
            let bytes = if element == Element::Byte && line.at_string() {
                line.string()?
            } else {
                self.value(line, place)?.to_le_bytes()[..element.size()].to_vec()
            };
            self.append(Some(element), &bytes, line)?;
            if line.next_operand().at_end() {
                return Ok(());
            }
        }
    }

    /// `element` is `None` for padding, which belongs to no variable.
    fn append(&mut self, element: Option<Element>, bytes: &[u8], line: &Cursor) -> Parsed<()> {
        if self.object.data.len() + bytes.len() > MAX_DATA_BYTES {
            self.is_hopeless = true;
            return Err(line.error("the data exceeds the 48 KiB from 0x4000 to the end of memory"));
        }
        self.object.data.extend(bytes);
        if let Some(element) = element {
            self.debug.data(element, self.object.data.len());
        }
        Ok(())
    }
}

fn names(line: &mut Cursor) -> Parsed<Vec<(String, crate::diagnostic::Site)>> {
    let mut names = Vec::new();
    while names.is_empty() || !line.next_operand().at_end() {
        names.push((line.name("a label")?.to_owned(), line.site()));
    }
    Ok(names)
}

/// A JSON object, or an array of them.
fn declarations<T>(line: &mut Cursor, read: fn(&Value) -> Result<T, String>) -> Parsed<Vec<T>> {
    if line.at_end() {
        return Err(line.expected("a JSON object"));
    }
    let text = line.rest();
    let mut stream = serde_json::Deserializer::from_str(text).into_iter();
    let json: Value = match stream.next().unwrap_or(Ok(Value::Null)) {
        Ok(json) => json,
        Err(error) => {
            line.take(text.floor_char_boundary(error.column().saturating_sub(1)));
            let length = line.rest().chars().next().map_or(0, char::len_utf8);
            line.take(length);
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            return Err(line.error(format!("invalid JSON: {cause}")));
        }
    };
    line.take(stream.byte_offset());
    let all = json.as_array().map_or(std::slice::from_ref(&json), Vec::as_slice);
    if all.is_empty() {
        return Err(line.error("the list declares nothing"));
    }
    all.iter().map(|declaration| read(declaration).map_err(|cause| line.error(cause))).collect()
}
