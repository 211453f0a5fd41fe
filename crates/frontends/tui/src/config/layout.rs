//! How the screen is shared out.

use serde::Deserialize;

use crate::panels::Kind;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Axis {
    Rows,
    Columns,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(try_from = "Written")]
pub struct Node {
    /// Its share, beside those of its siblings.
    pub size: u16,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Split(Axis, Vec<Node>),
    /// With a tab for each.
    Pane(Vec<Kind>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    size: Option<std::num::NonZeroU16>,
    rows: Option<Vec<Node>>,
    columns: Option<Vec<Node>>,
    panels: Option<Vec<Kind>>,
}

impl TryFrom<Written> for Node {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let content = match (written.rows, written.columns, written.panels) {
            (Some(rows), None, None) => Content::Split(Axis::Rows, rows),
            (None, Some(columns), None) => Content::Split(Axis::Columns, columns),
            (None, None, Some(panels)) => Content::Pane(panels),
            _ => {
                return Err("a part of a layout needs one of 'rows', 'columns' and 'panels'".into());
            }
        };
        let node = Self { size: written.size.map_or(1, u16::from), content };
        let panels = node.panels();
        match panels.iter().enumerate().find(|(at, kind)| panels[..*at].contains(kind)) {
            Some((_, kind)) => Err(format!("the panel '{}' is in this layout twice", kind.name())),
            None if panels.is_empty() => Err("this part of a layout has no panel".into()),
            None => Ok(node),
        }
    }
}

impl Node {
    /// In reading order.
    pub fn panels(&self) -> Vec<Kind> {
        match &self.content {
            Content::Split(_, parts) => parts.iter().flat_map(Self::panels).collect(),
            Content::Pane(panels) => panels.clone(),
        }
    }

    /// The tabs of each pane.
    pub fn panes_mut(&mut self) -> Vec<&mut Vec<Kind>> {
        match &mut self.content {
            Content::Split(_, parts) => parts.iter_mut().flat_map(Self::panes_mut).collect(),
            Content::Pane(panels) => vec![panels],
        }
    }

    /// `path` has the index of a part at each split.
    pub fn part_mut(&mut self, path: &[usize]) -> Option<&mut Self> {
        let Some((first, rest)) = path.split_first() else { return Some(self) };
        let Content::Split(_, parts) = &mut self.content else { return None };
        parts.get_mut(*first)?.part_mut(rest)
    }

    /// `rows = [...]` or the like, without the parts that have no panel left.
    pub(super) fn to_toml(&self, depth: usize) -> String {
        let (key, parts) = match &self.content {
            Content::Split(Axis::Rows, parts) => ("rows", parts),
            Content::Split(Axis::Columns, parts) => ("columns", parts),
            Content::Pane(panels) => {
                return format!(
                    "panels = {:?}",
                    Vec::from_iter(panels.iter().map(|kind| kind.name()))
                );
            }
        };
        let indent = "  ".repeat(depth);
        let line = |part: &Self| {
            format!("{indent}  {{ size = {}, {} }},\n", part.size, part.to_toml(depth + 1))
        };
        let lines =
            String::from_iter(parts.iter().filter(|part| !part.panels().is_empty()).map(line));
        format!("{key} = [\n{lines}{indent}]")
    }
}
