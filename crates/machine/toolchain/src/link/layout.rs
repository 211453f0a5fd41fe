//! Where each unit lies in the image, and what its names mean there.

use std::collections::HashMap;

use hsx_image::object::{Label, Section};
use hsx_image::{DATA_BASE, SPACE_BYTES};
use hsx_support::suggest::did_you_mean;

use crate::asm::MAX_DATA_BYTES;
use crate::diagnostic::{MAX_ERRORS, Site};
use crate::{BuildError, Diagnostic, Unit};

pub struct Placed<'a> {
    pub unit: &'a Unit,
    /// Offsets in the image's code and data.
    pub code_start: usize,
    pub data_start: usize,
}

#[derive(Clone, Copy)]
pub struct Symbol {
    pub label: Label,
    pub address: u32,
}

impl Placed<'_> {
    pub fn symbol(&self, label: Label) -> Symbol {
        let base = match label.section {
            Section::Text => self.code_start as u32,
            Section::Data => DATA_BASE + self.data_start as u32,
        };
        Symbol { label, address: base.saturating_add(label.offset) }
    }

    /// `site` is absent if the unit was read from an object.
    pub fn error_at(&self, site: Option<&Site>, message: String) -> Diagnostic {
        site.map_or_else(|| self.error(&message), |site| Diagnostic::at(site, &message))
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(format!("{}: {message}", self.unit.path.display()))
    }
}

pub struct Layout<'a> {
    pub units: Vec<Placed<'a>>,
    /// With the index of the unit that exports each.
    exports: HashMap<&'a str, (Symbol, usize)>,
}

impl<'a> Layout<'a> {
    /// Joins the units in order, without padding.
    pub fn new(units: &'a [Unit]) -> Result<Self, BuildError> {
        let mut layout = Self { units: Vec::new(), exports: HashMap::new() };
        let (mut code_end, mut data_end) = (0, 0);
        let mut errors = Vec::new();
        for (index, unit) in units.iter().enumerate() {
            let placed = Placed { unit, code_start: code_end, data_start: data_end };
            code_end += unit.object.code.len() * 4;
            data_end += unit.object.data.len();
            for (part, end, room) in
                [("code", code_end, SPACE_BYTES), ("data", data_end, MAX_DATA_BYTES)]
            {
                if end > room {
                    let complaint = format!("with it the {part} takes {end} bytes, and {room} fit");
                    return Err(BuildError(vec![placed.error(complaint)]));
                }
            }
            for (name, &label) in &unit.object.exports {
                if let Some((_, first)) = layout.exports.insert(name, (placed.symbol(label), index))
                {
                    let first = units[first].path.display();
                    errors.push(placed.error(format!("'{name}' is already exported by {first}")));
                }
            }
            layout.units.push(placed);
        }
        for placed in &layout.units {
            let missing =
                placed.unit.object.imports.iter().filter(|name| layout.export(name).is_none());
            for name in missing.take(MAX_ERRORS.saturating_sub(errors.len())) {
                errors.push(placed.error(layout.not_exported(name)));
            }
        }
        BuildError::unless_empty(errors).map(|()| layout)
    }

    pub fn export(&self, name: &str) -> Option<Symbol> {
        self.exports.get(name).map(|&(symbol, _)| symbol)
    }

    /// A unit's own label wins over another's export.
    pub fn resolve(&self, from: &Placed, name: &str) -> Result<Symbol, String> {
        let own = from.unit.object.labels.get(name).map(|&label| from.symbol(label));
        own.or_else(|| self.export(name)).ok_or_else(|| self.not_exported(name))
    }

    fn not_exported(&self, name: &str) -> String {
        let exports = self.units.iter().flat_map(|placed| placed.unit.object.exports.keys());
        format!("no object exports '{name}'{}", did_you_mean(name, exports.map(String::as_str)))
    }
}
