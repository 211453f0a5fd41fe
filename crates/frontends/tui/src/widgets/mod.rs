//! What panels are drawn with. None of it knows of a program.

mod canvas;
mod changes;
mod cursor;
pub mod gauges;
mod line;
mod rates;
mod scrollback;
mod table;

pub use canvas::Canvas;
pub use changes::Changes;
pub use cursor::Cursor;
pub use line::{Line, fitting, matches};
pub use rates::Rates;
pub use scrollback::Scrollback;
pub use table::Table;
