//! A frame's variables as the rows of a tree.
//!
//! Only the rows in view and the nodes that are open are read, so a table's size does not matter.

use std::collections::BTreeMap;
use std::ops::Range;

use hsx_debuggee::syntax::as_parent;
use hsxdbg::{Children, Pid, Result, Variable};

use crate::world::{Reader, VARIABLES_PAGE};

/// A node's name, which keeps it open from stop to stop, and its index, where it is sought first.
pub type Step = (String, usize);

/// The children that are open.
#[derive(Clone, Default, PartialEq)]
pub struct Open(BTreeMap<String, (usize, Open)>);

impl Open {
    /// Opens each node of the path, and gives the last.
    pub fn open(&mut self, path: &[Step]) -> &mut Self {
        path.iter().fold(self, |node, (name, index)| {
            let child = node.0.entry(name.clone()).or_default();
            child.0 = *index;
            &mut child.1
        })
    }

    pub fn close(&mut self, path: &[Step]) {
        if let Some(((name, _), parents)) = path.split_last() {
            self.open(parents).0.remove(name);
        }
    }
}

pub struct Row {
    /// From its scope down to itself.
    pub path: Vec<Step>,
    pub variable: Variable,
    pub expression: Option<String>,
    pub is_open: bool,
    /// The number of its parent's row.
    pub parent: Option<usize>,
}

pub struct Rows {
    pub function: Option<String>,
    /// Those that were asked for, by number.
    pub shown: BTreeMap<usize, Row>,
    pub total: usize,
}

#[derive(Clone, PartialEq)]
pub struct Wanted {
    pub pid: Pid,
    pub frame: usize,
    pub open: Open,
    pub rows: Range<usize>,
    pub is_hex: bool,
}

pub fn read(reader: &mut Reader, wanted: Wanted) -> Result<Rows> {
    let frame = reader.client.frame(wanted.pid, wanted.frame)?;
    // Registers have a panel of their own.
    let is_shown = |scope: &Variable| {
        scope.name != "Registers" && scope.children.is_some_and(|it| it.count > 0)
    };
    let scopes = reader.client.scopes(frame.handle)?.into_iter().filter(is_shown);
    let rows = Rows { function: frame.place.function, shown: BTreeMap::new(), total: 0 };
    let mut walk = Walk { reader, wanted: &wanted, rows };
    for (index, scope) in scopes.enumerate() {
        let open = wanted.open.0.get(&scope.name).map(|(_, open)| open);
        walk.node(None, index, scope, open)?;
    }
    Ok(walk.rows)
}

struct Walk<'a> {
    reader: &'a mut Reader,
    wanted: &'a Wanted,
    rows: Rows,
}

struct Parent {
    row: usize,
    path: Vec<Step>,
    expression: Option<String>,
}

impl Walk<'_> {
    /// Adds its row, and if it is open those below it.
    fn node(
        &mut self,
        parent: Option<&Parent>,
        index: usize,
        variable: Variable,
        open: Option<&Open>,
    ) -> Result<()> {
        let expression = parent.zip(variable.accessor.as_ref()).and_then(|(parent, accessor)| {
            match &parent.expression {
                _ if parent.path.len() == 1 => Some(accessor.clone()),
                whole => Some(as_parent(whole.as_ref()?) + accessor),
            }
        });
        let path =
            [parent.map_or(&[][..], |parent| &parent.path), &[(variable.name.clone(), index)]]
                .concat();
        let (this, below) =
            (Parent { row: self.rows.total, path, expression }, variable.children.zip(open));
        if self.wanted.rows.contains(&this.row) {
            let (path, expression, parent) =
                (this.path.clone(), this.expression.clone(), parent.map(|it| it.row));
            self.rows.shown.insert(
                this.row,
                Row { path, variable, expression, is_open: below.is_some(), parent },
            );
        }
        self.rows.total += 1;
        below.map_or(Ok(()), |(children, open)| self.children(&this, children, open))
    }

    fn children(&mut self, parent: &Parent, children: Children, open: &Open) -> Result<()> {
        let mut opened = BTreeMap::new();
        for (name, (hint, open)) in &open.0 {
            opened.extend(
                self.find(children, name, *hint)?
                    .map(|(index, variable)| (index, (variable, open))),
            );
        }
        let mut next = 0;
        for (index, (variable, open)) in opened {
            self.closed(parent, children, next..index)?;
            self.node(Some(parent), index, variable, Some(open))?;
            next = index + 1;
        }
        self.closed(parent, children, next..children.count)
    }

    /// Counts them all, and reads those in view.
    fn closed(&mut self, parent: &Parent, children: Children, indices: Range<usize>) -> Result<()> {
        let (first, end) = (self.rows.total, self.rows.total + indices.len());
        for row in first.max(self.wanted.rows.start)..end.min(self.wanted.rows.end) {
            let index = indices.start + row - first;
            let page =
                self.reader.page(children.handle, index / VARIABLES_PAGE, self.wanted.is_hex)?;
            self.rows.total = row;
            page.get(index % VARIABLES_PAGE)
                .map_or(Ok(()), |it| self.node(Some(parent), index, it.clone(), None))?;
        }
        self.rows.total = end;
        Ok(())
    }

    /// Where it was, or else near there.
    fn find(
        &mut self,
        children: Children,
        name: &str,
        hint: usize,
    ) -> Result<Option<(usize, Variable)>> {
        let own = hint.min(children.count.saturating_sub(1)) / VARIABLES_PAGE;
        for number in [own, own + 1, own.saturating_sub(1)]
            .into_iter()
            .filter(|number| number * VARIABLES_PAGE < children.count)
        {
            let page = self.reader.page(children.handle, number, self.wanted.is_hex)?;
            let named = (number * VARIABLES_PAGE..)
                .zip(page.iter())
                .filter(|(_, variable)| variable.name == name);
            if let Some((index, variable)) = named.min_by_key(|(index, _)| index.abs_diff(hint)) {
                return Ok(Some((index, variable.clone())));
            }
        }
        Ok(None)
    }
}
