//! Values as text. Each is bounded, and no metamethod runs.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt::Write;
use std::rc::Rc;

use hsx_lua_vm::{Function, Halt, Status, Table, Value};
use hsx_protocol::Format;
use hsx_support::text::printable;

use crate::code::lexer::is_identifier;
use crate::link::Link;
use crate::{lock, text_of};

/// How much of a value is shown.
#[derive(Clone, Copy)]
struct Room {
    /// A table ends at the first item after this many characters.
    width: usize,
    string_bytes: usize,
    levels: usize,
}

/// In a list of variables.
pub const BRIEF_STRING_BYTES: usize = 256;
const BRIEF: Room = Room { width: 60, string_bytes: BRIEF_STRING_BYTES, levels: 1 };
/// For the result of an expression.
const FULL: Room = Room { width: 400, string_bytes: 16 << 10, levels: 3 };
const NESTED_STRING_BYTES: usize = 48;
/// A larger hash part is shown in Lua's own order, as sorting would cost more than a page.
pub const MAX_SORTED_NODES: usize = 16_384;
/// A preview looks at no more of a larger one.
const PREVIEWED_NODES: usize = 256;
/// Of the fields that are searched for a function's name.
const MAX_LIBRARY_FIELDS: usize = 100_000;

pub struct Viewer<'a, 'h> {
    link: Option<&'a Link>,
    halt: &'h Halt<'h>,
    library: Library,
}

/// The names of the loaded modules' functions, by address. It is made when it is first needed.
pub type Library = Rc<OnceCell<HashMap<usize, String>>>;

/// A string as a Lua literal that gives the same bytes.
pub fn literal(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            let _ = match character {
                '"' | '\\' => write!(text, "\\{character}"),
                '\n' | '\r' | '\t' => write!(text, "{}", character.escape_default()),
                ' '..='~' => write!(text, "{character}"),
                '\0'..='\x7F' => write!(text, "\\x{:02X}", character as u32),
                _ if printable(character.encode_utf8(&mut [0; 4])).starts_with(character) => {
                    write!(text, "{character}")
                }
                _ => write!(text, "\\u{{{:X}}}", character as u32),
            };
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02X}"));
    }
    text + "\""
}

fn integer(number: i64, format: Format) -> String {
    match format {
        Format::Hex | Format::Address => format!("{number:#x}"),
        Format::Unsigned => (number as u64).to_string(),
        Format::Octal => format!("0{number:o}"),
        Format::Binary => format!("{number:#b}"),
        Format::Character if (0..256).contains(&number) => {
            format!("{number} {}", literal(&[number as u8]))
        }
        _ => number.to_string(),
    }
}

/// Numbers, then strings, then the rest.
pub fn key_order(one: Value, other: Value) -> std::cmp::Ordering {
    let rank = |key: Value| match key {
        Value::Integer(number) => (0, number as f64),
        Value::Float(number) => (0, number),
        Value::String(_) => (1, 0.0),
        _ => (2, 0.0),
    };
    let ((kind, number), (other_kind, other_number)) = (rank(one), rank(other));
    (kind.cmp(&other_kind).then(number.total_cmp(&other_number)))
        .then(one.as_bytes().cmp(&other.as_bytes()))
        .then(one.identity().cmp(&other.identity()))
}

/// How far the keys 1, 2, 3 reach, counting any holes in the array part, but no further than `most` into the hash part.
pub fn sequence_length(table: Table, most: usize) -> usize {
    let length = table.array_length();
    length
        + (length as i64 + 1..)
            .take(most)
            .take_while(|&key| !matches!(table.element(key), Value::Nil))
            .count()
}

pub fn is_in_sequence(key: Value, length: usize) -> bool {
    matches!(key, Value::Integer(index) if (1..=length as i64).contains(&index))
}

pub fn type_name(value: Value) -> String {
    let named = value.metatable().and_then(|metatable| metatable.field("__name").as_bytes());
    named.map_or(value.type_name().into(), |name| {
        text_of(&name[..name.len().min(BRIEF_STRING_BYTES)])
    })
}

impl<'a, 'h> Viewer<'a, 'h> {
    pub fn new(link: &'a Link, halt: &'h Halt<'h>) -> Self {
        Self { link: Some(link), halt, library: Library::default() }
    }

    pub fn without_sources(halt: &'h Halt<'h>) -> Self {
        Self { link: None, halt, library: Library::default() }
    }

    pub fn sharing(self, library: &Library) -> Self {
        Self { library: library.clone(), ..self }
    }

    pub fn briefly(&self, value: Value<'h>, format: Format) -> String {
        self.show(value, format, BRIEF, &mut Vec::new())
    }

    /// With [`Format::String`], a string is its own text.
    pub fn fully(&self, value: Value<'h>, format: Format) -> String {
        match value.as_bytes() {
            Some(bytes) if format == Format::String && bytes.len() <= FULL.string_bytes => {
                text_of(bytes)
            }
            _ => self.show(value, format, FULL, &mut Vec::new()),
        }
    }

    /// Results, as `return` would list them.
    pub fn list(&self, values: impl Iterator<Item = Value<'h>>, format: Format) -> String {
        const MOST: usize = 16;
        let shown = values.take(MOST + 1).enumerate().map(|(index, value)| {
            if index < MOST { self.briefly(value, format) } else { "...".into() }
        });
        Some(shown.collect::<Vec<_>>().join(", "))
            .filter(|text| !text.is_empty())
            .unwrap_or("nothing".into())
    }

    /// As it would stand in a table constructor.
    pub fn key(&self, key: Value<'h>) -> String {
        match key {
            Value::String(name)
                if name.bytes().len() <= BRIEF_STRING_BYTES && is_identifier(name.bytes()) =>
            {
                text_of(name.bytes())
            }
            Value::Table(_) => format!("[{}: {:#x}]", type_name(key), key.identity().1),
            _ => format!("[{}]", self.briefly(key, Format::Natural)),
        }
    }

    /// `within` are the tables that this one is being shown in.
    fn show(
        &self,
        value: Value<'h>,
        format: Format,
        room: Room,
        within: &mut Vec<(u8, u64)>,
    ) -> String {
        match value {
            Value::Nil => "nil".into(),
            Value::Boolean(truth) => truth.to_string(),
            Value::Integer(number) => integer(number, format),
            // Unlike `tostring`, with every digit that tells it from its neighbours.
            Value::Float(number) => format!("{number:?}").to_lowercase(),
            Value::String(text) => match text.bytes().split_at_checked(room.string_bytes) {
                Some((start, [_, ..])) => {
                    format!("{}... ({} bytes)", literal(start), text.bytes().len())
                }
                _ => literal(text.bytes()),
            },
            Value::Table(table) if format != Format::Address => {
                let name = Some(type_name(value))
                    .filter(|name| name != "table")
                    .map_or(String::new(), |name| name + " ");
                if within.contains(&value.identity()) {
                    return name + "<cycle>";
                }
                within.push(value.identity());
                let items = self.items(table, format, room, within);
                within.pop();
                format!("{name}{{{items}}}")
            }
            Value::Function(function) if format != Format::Address => self.function(function),
            Value::Thread(thread) if format != Format::Address => {
                let status = match thread.status() {
                    Status::Active if thread == self.halt.current() => "running",
                    Status::Active => "normal",
                    Status::Suspended => "suspended",
                    Status::Empty if thread.body().is_some() => "not started",
                    Status::Empty | Status::Failed => "dead",
                };
                format!("thread ({status})")
            }
            _ => format!("{}: {:#x}", type_name(value), value.identity().1),
        }
    }

    fn items(
        &self,
        table: Table<'h>,
        format: Format,
        room: Room,
        within: &mut Vec<(u8, u64)>,
    ) -> String {
        let length = sequence_length(table, PREVIEWED_NODES);
        let mut named: Vec<_> = (0..PREVIEWED_NODES)
            .filter_map(|node| table.entry(node))
            .filter(|(key, _)| !is_in_sequence(*key, length))
            .collect();
        named.sort_by(|(one, _), (other, _)| key_order(*one, *other));
        let elements = (1..=length as i64).map(|key| (None, table.element(key)));

        let (mut items, mut width) = (Vec::new(), 0);
        let mut is_cut = table.node_count() > PREVIEWED_NODES;
        for (key, value) in elements.chain(named.into_iter().map(|(key, value)| (Some(key), value)))
        {
            if width >= room.width || room.levels == 0 {
                is_cut = true;
                break;
            }
            let inner = Room {
                width: (room.width - width) / 2,
                string_bytes: NESTED_STRING_BYTES,
                levels: room.levels - 1,
            };
            let shown = if let Value::Function(_) = value {
                "function".into()
            } else {
                self.show(value, format, inner, within)
            };
            items.push(key.map_or(String::new(), |key| self.key(key) + " = ") + &shown);
            width += items[items.len() - 1].len() + 2;
        }
        items.extend(is_cut.then(|| "...".into()));
        items.join(", ")
    }

    fn function(&self, function: Function<'h>) -> String {
        let source = function
            .proto()
            .and_then(|proto| Some((lock(&self.link?.catalog).source_of(proto)?, proto.span())));
        let defined =
            source.as_ref().and_then(|(source, span)| source.name_of(*span).map(str::to_owned));
        let name = defined
            .or_else(|| self.library_name(function))
            .map_or(String::new(), |name| format!(" {name}"));
        match source {
            Some((source, span)) => {
                format!("function{name} at {}:{}", source.file, span.first_line.max(1))
            }
            None if function.proto().is_none() => format!("native function{name}"),
            None => format!("function{name}"),
        }
    }

    /// Such as `table.sort`: where it is among the loaded modules, as in Lua's own tracebacks.
    pub fn library_name(&self, function: Function<'h>) -> Option<String> {
        let library = self.library.get_or_init(|| {
            let modules = self
                .halt
                .modules()
                .into_iter()
                .flat_map(Table::entries)
                .filter_map(|(name, module)| Some((name.as_bytes()?, module.as_table()?)));
            let fields = modules.flat_map(|(module, table)| {
                table.entries().map(move |(key, value)| (module, key, value))
            });
            let mut names = HashMap::<usize, String>::new();
            for (module, key, value) in fields.take(MAX_LIBRARY_FIELDS) {
                let Some((key, function)) =
                    key.as_bytes().filter(|key| is_identifier(key)).zip(value.as_function())
                else {
                    continue;
                };
                let name = if module == b"_G" {
                    text_of(key)
                } else {
                    format!("{}.{}", text_of(module), text_of(key))
                };
                // Of several, the same is taken in every run.
                let known = names.entry(function.address()).or_insert_with(|| name.clone());
                *known = name.max(std::mem::take(known));
            }
            names
        });
        library.get(&function.address()).cloned()
    }
}
