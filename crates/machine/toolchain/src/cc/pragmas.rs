//! `#pragma hsx_value`, `hsx_command` and `hsx_mailbox`, which are the assembler's declarations.

use hsx_image::metadata::{CommandDecl, MailboxDecl, Metadata, ValueDecl};
use hsx_support::text;
use serde_json::{Map, Value};

use super::marker::Marker;
use crate::{BuildError, Diagnostic};

/// At the commas that are in no string.
fn split(arguments: &str) -> Vec<&str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let is_separator = |c: char| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        c == ',' && !is_quoted
    };
    arguments.split(is_separator).map(str::trim).filter(|it| !it.is_empty()).collect()
}

fn value_of(text: &str) -> Result<Value, String> {
    if text.starts_with('"') {
        return serde_json::from_str(text).map_err(|_| format!("{text} is not one whole string"));
    }
    let real = || text.parse::<serde_json::Number>().ok().map(Value::Number);
    Ok(text::integer(text).map(Value::from).or_else(real).unwrap_or(text.into()))
}

fn declare(pragma: &str, into: &mut Metadata) -> Result<(), String> {
    let parts = pragma.trim_end().strip_suffix(')').and_then(|rest| rest.split_once('('));
    let (kind, arguments) = parts.ok_or("its arguments have to be in parentheses")?;
    let (mut keys, mut name) = (Map::new(), None);
    for (position, argument) in split(arguments).into_iter().enumerate() {
        match argument.split_once('=').filter(|_| !argument.starts_with('"')) {
            Some((key, value)) => _ = keys.insert(key.trim().into(), value_of(value.trim())?),
            None if position == 0 => name = Some(value_of(argument)?),
            None => return Err(format!("expected key=value, and found '{argument}'")),
        }
    }
    name.map(|name| keys.entry("name").or_insert(name));
    let keys = Value::Object(keys);
    match kind.trim() {
        "hsx_value" => into.values.push(ValueDecl::from_json(&keys)?),
        "hsx_command" => into.commands.push(CommandDecl::from_json(&keys)?),
        "hsx_mailbox" => into.mailboxes.push(MailboxDecl::from_json(&keys)?),
        other => {
            return Err(format!(
                "there is no '{other}', only hsx_value, hsx_command and hsx_mailbox"
            ));
        }
    }
    Ok(())
}

/// From the preprocessor's output, which says where each line came from.
pub fn read(preprocessed: &str, into: &mut Metadata) -> Result<(), BuildError> {
    let (mut file, mut number, mut errors) = (String::new(), 0u32, Vec::new());
    for line in preprocessed.lines() {
        if let Some(marker) = Marker::parse(line) {
            (file, number) = (marker.file, marker.line);
            continue;
        }
        let pragma = line.trim_start().strip_prefix("#pragma ").filter(|it| it.starts_with("hsx_"));
        let mistake = pragma.and_then(|pragma| declare(pragma, into).err());
        errors.extend(
            mistake.map(|why| Diagnostic::new(format!("{file}:{number}: in this pragma, {why}"))),
        );
        number = number.saturating_add(1);
    }
    BuildError::unless_empty(errors)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_string_arrives_whatever_is_in_it(unit in r#"[a-zé][a-z ,=()"\\]{0,12}[a-z]"#) {
            let mut declared = Metadata::default();
            read(&format!("#pragma hsx_value(speed, unit={}, group=1, id=2)", Value::from(&*unit)), &mut declared).unwrap();
            prop_assert_eq!((declared.values[0].oid, &declared.values[0].unit), (0x102, &Some(unit)));
        }

        #[test]
        fn a_pragma_declares_something_or_is_refused_at_its_line(arguments in r#"\(?(group=1|id=2|[a-zé0-9 ,=()"\\.-]){0,12}\)?"#) {
            let mut declared = Metadata::default();
            match read(&format!("# 7 \"a.c\"\n\n#pragma hsx_value{arguments}"), &mut declared) {
                Ok(()) => prop_assert_eq!(declared.values.len(), 1),
                Err(why) => prop_assert!(why.to_string().starts_with("a.c:8: ")),
            }
        }
    }
}
