//! A row as a line of JSON or CSV.

use std::io::{self, Write};

use iortop_profile::words::utc;

use super::cell::Cell;

/// The names of columns need no escaping, which spares that work in every line.
pub(super) fn jsonl(
    out: &mut dyn Write,
    cells: impl Iterator<Item = (&'static str, Cell)>,
) -> io::Result<()> {
    for (index, (name, cell)) in cells.enumerate() {
        write!(out, "{}\"{name}\":", if index == 0 { '{' } else { ',' })?;
        serde_json::to_writer(&mut *out, &cell)?;
    }
    out.write_all(b"}\n")
}

/// Unknown is nothing and empty text is `""`, as in PostgreSQL. The `csv` crate can write neither
/// that difference nor quotes around a `;`, at which spreadsheets of many countries split a cell.
pub(super) fn csv(out: &mut dyn Write, cells: impl Iterator<Item = Cell>) -> io::Result<()> {
    for (index, cell) in cells.enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        match cell {
            Cell::Unknown => {}
            Cell::Text(text) => {
                let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
                let guard = if is_formula { "'" } else { "" };
                if text.is_empty() || text.contains([',', '"', ';']) {
                    write!(out, "\"{guard}{}\"", text.replace('"', "\"\""))?;
                } else {
                    write!(out, "{guard}{text}")?;
                }
            }
            Cell::Number(number) => write!(out, "{number}")?,
            Cell::Time(time) => write!(out, "{:.9}", utc(time))?,
            Cell::Flag(flag) => write!(out, "{flag}")?,
        }
    }
    out.write_all(b"\n")
}
