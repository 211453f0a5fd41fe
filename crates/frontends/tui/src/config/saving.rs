//! Writing a layout into the configuration, and leaving all else there as it is.

use std::path::PathBuf;

use hsx_support::files;
use toml_edit::{DocumentMut, Item, Table, value};

use super::{AUTO, Config, Node, VERSION, parse};

fn with_layout(text: &str, name: &str, node: &Node) -> Result<String, String> {
    parse(text)?;
    let read = |text: &str| text.parse::<DocumentMut>().map_err(|error| error.message().to_owned());
    let mut document = read(text)?;
    // A file of comments alone has them all at its end, where they would follow the new keys.
    let opening = if document.is_empty() { text } else { "" };
    if document.is_empty() {
        document.set_trailing("");
    }
    document.entry("version").or_insert(value(VERSION));
    document.entry("layout").or_insert(value(name));
    let layouts = document.entry("layouts").or_insert_with(|| {
        let mut table = Table::new();
        table.set_implicit(true);
        Item::Table(table)
    });
    let written = read(&node.to_toml(0))?;
    match layouts.get_mut(name).and_then(Item::as_table_mut) {
        // Its heading keeps its comments.
        Some(earlier) => {
            earlier.clear();
            earlier.extend(written.iter().map(|(key, item)| (key, item.clone())));
        }
        None => {
            let table = Table::from_iter(written.iter().map(|(key, item)| (key, item.clone())));
            layouts[name] = if layouts.is_table() {
                Item::Table(table)
            } else {
                value(table.into_inline_table())
            };
        }
    }
    let gap = if opening.is_empty() || opening.ends_with('\n') { "" } else { "\n" };
    let changed = format!("{opening}{gap}{document}");
    parse(&changed).map(|_| changed)
}

/// With the byte order mark and the line ends that the file had.
fn saved_like(file: &[u8], text: String) -> String {
    const BOM: &str = "\u{feff}";
    let has_crlf = file.windows(2).any(|pair| pair == b"\r\n");
    let text = if has_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text };
    if file.starts_with(BOM.as_bytes()) { BOM.to_owned() + &text } else { text }
}

impl Config {
    /// It becomes the one to start with, unless the file names one. Gives the file.
    pub fn save_layout(&mut self, name: &str, node: Node) -> Result<PathBuf, String> {
        if [AUTO, "save", "reload"].contains(&name) {
            return Err(format!("'{name}' cannot name a layout"));
        }
        let path = self
            .path
            .clone()
            .ok_or("there is no home folder to save it in; --config names a file")?;
        let text = if path.exists() {
            files::read_text(&path).map_err(|error| error.to_string())?
        } else {
            String::new()
        };
        let changed = with_layout(&text, name, &node)
            .map_err(|why| format!("{}:{why}; nothing is saved", path.display()))?;
        let changed = saved_like(&std::fs::read(&path).unwrap_or_default(), changed);
        // If this fails, so does the write, which says why.
        let _ = std::fs::create_dir_all(files::folder_of(&path));
        files::write_together(&[(&path, changed.as_bytes())]).map_err(|error| error.to_string())?;
        self.layouts.insert(name.to_owned(), node);
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_layout_reads_back_and_comments_stay() {
        let starts = [
            "",
            "# mine",
            "# mine\ntheme = 'dark'\n[keys]\nnext = 'n'\n",
            "# mine\n[layouts.\"æ ø\"]\npanels = ['log']\n",
            "layouts = { other = { panels = ['log'] } } # mine\n",
        ];
        for (start, node) in starts.iter().zip(Config::built_in(None).layouts.values()) {
            let saved = with_layout(start, "æ ø", node).unwrap();
            assert_eq!(&parse(&saved).unwrap().layouts["æ ø"], node, "{saved}");
            assert_eq!(saved.contains("# mine"), !start.is_empty(), "{saved}");
        }
    }
}
