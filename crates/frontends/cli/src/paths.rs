//! Paths as they are typed, which is also as Tab completes them.

use std::path::Path;

use crate::args::without_quotes;

/// All the rest of a debugger command: in quotes, or with a backslash before each blank.
pub fn typed(text: &str) -> String {
    from_home(without_quotes(text).replace("\\ ", " "))
}

/// With its leading `~` spelled out.
pub fn from_home(path: String) -> String {
    match (Path::new(&path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest).to_string_lossy().into_owned(),
        _ => path,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_tab_completes_is_read_back() {
        assert_eq!([r"my\ dir/a.svg", "'my dir/a.svg'"].map(typed), ["my dir/a.svg"; 2]);
        assert_eq!([r"C:\work\a.svg", "~a"].map(typed), [r"C:\work\a.svg", "~a"]);
        let home = std::env::home_dir().unwrap_or("~".into());
        assert_eq!(Path::new(&typed("~/a.svg")), home.join("a.svg"));
    }
}
