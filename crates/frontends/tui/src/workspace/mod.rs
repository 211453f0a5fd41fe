//! The panes: which panels are in view, and which of them has the focus.

mod geometry;
mod title;

use std::collections::BTreeMap;
use std::ops::Range;

use ratatui::layout::{Position, Rect};

use crate::actions::Move;
use crate::config::{AUTO, Axis, Config, Node, Role};
use crate::panels::{Kind, Panel};
use crate::widgets::{Canvas, Line};
use crate::world::World;
use geometry::{Geometry, Pane};
use title::Title;

/// What lies at a position of the screen.
pub enum Target {
    Tab(Kind),
    /// With the column and the row inside it.
    Panel(Kind, usize, usize),
    Edge(Edge),
}

/// The index of a split, and the position of the part before the edge.
#[derive(Clone, Copy)]
pub struct Edge(usize, usize);

pub struct Workspace {
    panels: BTreeMap<Kind, Box<dyn Panel>>,
    /// As the user has changed them.
    layouts: BTreeMap<String, Node>,
    /// It may be [`AUTO`].
    pub chosen: String,
    /// The one that is in use.
    current: String,
    focus: Option<Kind>,
    /// The latest is last. Each pane shows the latest of its panels, unless the focus is passing through.
    used: Vec<Kind>,
    /// Until the user has moved it, the focus is on the first panel, which may only just have come.
    has_moved_focus: bool,
    pub is_zoomed: bool,
    /// Where the focus returns to when the zoom ends.
    focus_after_zoom: Option<Kind>,
    geometry: Geometry,
    tabs: Vec<(u16, Range<usize>, Kind)>,
}

fn automatic(world: &World, area: Rect) -> &'static str {
    match (area.width, area.height) {
        _ if world.standing.pid.is_none() => "executive",
        (..70, _) => "narrow",
        (110.., _) if Kind::Source.lack(world).is_some() => "machine",
        (110.., 28..) => "wide",
        _ => "compact",
    }
}

impl Workspace {
    pub fn new(config: &Config, chosen: String) -> Self {
        Self {
            panels: Kind::ALL.map(|kind| (kind, kind.open(config.traces))).into(),
            layouts: config.layouts.clone(),
            chosen,
            current: String::new(),
            focus: None,
            used: Vec::new(),
            has_moved_focus: false,
            is_zoomed: false,
            focus_after_zoom: None,
            geometry: Geometry::default(),
            tabs: Vec::new(),
        }
    }

    /// Forgets what the user has changed.
    pub fn reset(&mut self, config: &Config, chosen: String) {
        (self.layouts, self.chosen, self.is_zoomed) = (config.layouts.clone(), chosen, false);
        (self.geometry, self.used) = Default::default();
    }

    pub fn panel(&mut self, kind: Kind) -> &mut dyn Panel {
        self.panels.get_mut(&kind).expect("there is one of each kind").as_mut()
    }

    pub fn focus(&self) -> Option<Kind> {
        self.focus
    }

    pub fn detail(&self) -> Option<Line> {
        self.panels[&self.focus?].detail()
    }

    fn active(&self, pane: &Pane) -> Kind {
        let preferred = self.focus.iter().chain(self.used.iter().rev());
        preferred.copied().find(|kind| pane.tabs.contains(kind)).unwrap_or(pane.tabs[0])
    }

    fn pane_of(&self, kind: Kind) -> Option<&Pane> {
        self.geometry.panes.iter().find(|pane| pane.tabs.contains(&kind))
    }

    /// Brings it into view. If the layout lacks it, it joins the last pane.
    pub fn show(&mut self, kind: Kind) {
        if let Some(layout) =
            self.layouts.get_mut(&self.current).filter(|layout| !layout.panels().contains(&kind))
        {
            layout.panes_mut().pop().into_iter().for_each(|tabs| tabs.push(kind));
        }
        self.used.retain(|other| *other != kind);
        self.used.push(kind);
        let shares_the_focus =
            |focus| self.pane_of(focus).is_some_and(|pane| pane.tabs.contains(&kind));
        if self.is_zoomed || self.focus.is_some_and(shares_the_focus) {
            self.focus = Some(kind);
        }
    }

    /// The focused panel has been given a key, and so stays in view when the focus moves on.
    pub fn note_use(&mut self) {
        self.focus
            .filter(|_| self.focus_after_zoom.is_none())
            .into_iter()
            .for_each(|focus| self.show(focus));
    }

    pub fn give_focus(&mut self, kind: Kind) {
        self.show(kind);
        (self.focus, self.has_moved_focus) = (Some(kind), true);
    }

    /// Shows it. If its pane has fewer rows, or has the source too, it fills the screen for a peek.
    pub fn make_room(&mut self, kind: Kind, rows: usize) {
        let is_fit = |pane: &Pane| {
            usize::from(pane.area.height) > rows && !pane.tabs.contains(&Kind::Source)
        };
        if self.is_zoomed || self.pane_of(kind).or(self.geometry.panes.last()).is_some_and(is_fit) {
            return self.show(kind);
        }
        let (used, focus) = (self.used.clone(), self.focus);
        self.give_focus(kind);
        (self.used, self.focus_after_zoom, self.is_zoomed) = (used, focus, true);
    }

    pub fn end_peek(&mut self) {
        if self.focus_after_zoom.is_some() {
            self.zoom(false);
        }
    }

    pub fn zoom(&mut self, is_zoomed: bool) {
        (self.focus, self.is_zoomed) = (self.focus_after_zoom.take().or(self.focus), is_zoomed);
    }

    pub fn is_in_view(&self, kind: Kind) -> bool {
        self.in_view(Rect::default()).iter().any(|(_, shown)| *shown == kind)
    }

    /// To the next panel or the one before. The pane that it leaves shows what it showed before.
    pub fn pass_focus(&mut self, is_forwards: bool) {
        let all = Vec::from_iter(self.geometry.panes.iter().flat_map(|pane| &pane.tabs));
        if let Some(at) = all.iter().position(|&&kind| Some(kind) == self.focus) {
            self.focus = Some(*all[(at + if is_forwards { 1 } else { all.len() - 1 }) % all.len()]);
            self.has_moved_focus = true;
        }
    }

    /// Tells whether there was another to leave.
    pub fn close(&mut self, kind: Kind) -> bool {
        let has_another =
            self.geometry.panes.iter().flat_map(|pane| &pane.tabs).any(|&other| other != kind);
        let panes = self
            .layouts
            .get_mut(&self.current)
            .filter(|_| has_another)
            .into_iter()
            .flat_map(Node::panes_mut);
        panes.for_each(|tabs| tabs.retain(|&other| other != kind));
        has_another
    }

    /// As it is seen, with each pane's active tab first.
    pub fn to_layout(&self) -> Option<Node> {
        let mut layout = self.layouts.get(&self.current)?.clone();
        let active = Vec::from_iter(self.geometry.panes.iter().map(|pane| self.active(pane)));
        layout
            .panes_mut()
            .into_iter()
            .for_each(|tabs| tabs.sort_by_key(|kind| !active.contains(kind)));
        Some(layout)
    }

    /// Right and down make the focused pane larger.
    pub fn resize(&mut self, direction: Move) -> Option<()> {
        let (axis, by) = match direction {
            Move::Right => (Axis::Columns, 4),
            Move::Left => (Axis::Columns, -4),
            Move::Down => (Axis::Rows, 1),
            _ => (Axis::Rows, -1),
        };
        let corner = self.pane_of(self.focus?)?.area.as_position();
        let split = self
            .geometry
            .splits
            .iter()
            .rfind(|split| split.axis == axis && split.area.contains(corner))?;
        let (position, layout) = (
            split.parts.iter().position(|(_, area)| area.contains(corner))?,
            self.layouts.get_mut(&self.current)?,
        );
        match position + 1 == split.parts.len() {
            true => split.move_edge(layout, position - 1, -by),
            false => split.move_edge(layout, position, by),
        }
        Some(())
    }

    pub fn drag(&mut self, Edge(split, position): Edge, to: Position) -> Option<()> {
        let split =
            self.geometry.splits.get(split).filter(|split| position + 1 < split.parts.len())?;
        let from = split.edge(position);
        let (from, to) = if split.axis == Axis::Rows { (from.y, to.y) } else { (from.x, to.x) };
        split.move_edge(
            self.layouts.get_mut(&self.current)?,
            position,
            i32::from(to) - i32::from(from),
        );
        Some(())
    }

    pub fn target_at(&self, at: Position, screen: Rect) -> Option<Target> {
        let tab =
            self.tabs.iter().find(|(y, columns, _)| *y == at.y && columns.contains(&at.x.into()));
        let splits = self.geometry.splits.iter().enumerate().filter(|_| !self.is_zoomed);
        let mut edges = splits.flat_map(|(index, split)| {
            (1..split.parts.len()).map(move |next| (split.edge(next - 1), Edge(index, next - 1)))
        });
        let inside = |(area, kind): (Rect, Kind)| {
            let y = at.y.checked_sub(area.y + 1).filter(|_| area.contains(at))?;
            Some(Target::Panel(kind, (at.x - area.x).into(), y.into()))
        };
        (tab.map(|(.., kind)| Target::Tab(*kind)))
            .or_else(|| {
                edges.find(|(area, _)| area.contains(at)).map(|(_, edge)| Target::Edge(edge))
            })
            .or_else(|| self.in_view(screen).into_iter().find_map(inside))
    }

    fn in_view(&self, whole: Rect) -> Vec<(Rect, Kind)> {
        match self.focus.filter(|_| self.is_zoomed) {
            Some(focus) => vec![(whole, focus)],
            None => self.geometry.panes.iter().map(|pane| (pane.area, self.active(pane))).collect(),
        }
    }

    fn arrange(&mut self, world: &World, area: Rect) {
        let wanted = if self.chosen == AUTO { automatic(world, area) } else { &self.chosen };
        let is_present = |kind: Kind| kind.lack(world).is_none();
        // A layout that has nothing for this program gives way.
        let has_any = self
            .layouts
            .get(wanted)
            .is_some_and(|layout| layout.panels().into_iter().any(is_present));
        let wanted = if has_any { wanted } else { "executive" }.to_owned();
        if (self.current == "executive") != (wanted == "executive") {
            (self.has_moved_focus, self.used) = Default::default();
        }
        self.current = wanted;
        self.geometry = Geometry::of(&self.layouts[&self.current], area, &is_present);
        if !self.has_moved_focus || self.focus.is_none_or(|focus| self.pane_of(focus).is_none()) {
            self.focus = None;
            self.focus = self.geometry.panes.first().map(|pane| self.active(pane));
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas, world: &mut World, config: &Config) {
        let whole = Rect::new(0, 0, canvas.width() as u16, canvas.height() as u16);
        self.arrange(world, whole);
        self.tabs.clear();
        for split in self
            .geometry
            .splits
            .iter()
            .filter(|split| split.axis == Axis::Columns && !self.is_zoomed)
        {
            for edge in (1..split.parts.len()).map(|next| split.edge(next - 1)) {
                let is_titled = |y, side: fn(&Rect) -> Option<u16>| {
                    self.geometry
                        .panes
                        .iter()
                        .any(|pane| pane.area.y == y && side(&pane.area) == Some(edge.x))
                };
                for y in edge.top()..edge.bottom() {
                    let symbol = match (
                        is_titled(y, |it| Some(it.right())),
                        is_titled(y, |it| it.x.checked_sub(1)),
                    ) {
                        _ if y == edge.y => "┬",
                        (true, true) => "┼",
                        (true, false) => "┤",
                        (false, true) => "├",
                        (false, false) => "│",
                    };
                    canvas.put(edge.x.into(), y.into(), &Line::of(Role::Border, symbol));
                }
            }
        }
        for (area, kind) in self.in_view(whole) {
            let mut pane =
                canvas.part(area.x.into(), area.y.into(), area.width.into(), area.height.into());
            pane.is_focused = self.focus == Some(kind);
            let mut body = pane.rows(1, usize::MAX);
            self.panel(kind).draw(&mut body, world);
            if kind.is_outdated(world) {
                body.tint(Role::Faint);
            }

            let has_news = |kind| {
                kind == Kind::Output && world.output.has_news
                    || kind == Kind::Log && world.log.has_news
            };
            let tabs = Vec::from_iter(
                self.pane_of(kind)
                    .iter()
                    .flat_map(|pane| &pane.tabs)
                    .map(|&kind| (kind, has_news(kind))),
            );
            let panel = &self.panels[&kind];

            let title = Title {
                tabs: &tabs,
                active: tabs.iter().position(|(own, _)| *own == kind).unwrap_or(0),
                caption: panel.caption(),
                hints: if pane.is_focused {
                    config.keymap.hints(panel.hints(world))
                } else {
                    Vec::new()
                },
            };
            let placed = |(columns, kind): (Range<usize>, Kind)| {
                (area.y, columns.start + area.x as usize..columns.end + area.x as usize, kind)
            };
            self.tabs.extend(title.draw(&mut pane.rows(0, 1)).into_iter().map(placed));
        }
    }
}
