//! The parts that views are built from.

pub mod call_line;
mod grid;
mod outline;
mod process_list;
mod row;
mod sheet;
mod space;
mod table;
mod table_view;

pub use self::grid::{Columns, EMPTY, ON_DEMAND, TableLayout};
pub use self::outline::{Expansion, Outline};
pub use self::process_list::{ProcessList, process_id, process_name};
pub use self::row::{ProcessCells, TableRow, group_label, group_topic, label};
pub use self::sheet::{Line, Sheet};
pub use self::table::{Groups, RowSource, TableBody};
pub use self::table_view::{TREE, TableKind, TableView, USUAL_COLUMNS};
