//! Rows of typed cells, as JSON Lines, CSV or Parquet. Both `export` and `trace` write through this.

mod cell;
mod column;
mod parquet;
mod text;

use std::io::{self, Write};

pub use self::cell::Cell;
pub use self::column::{Column, FIRST_EDITION, Figure, Kind, sort_by_edition};
use self::parquet::Parquet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowFormat {
    Jsonl,
    Csv,
    Parquet,
}

enum Encoder {
    Jsonl,
    Csv,
    Parquet(Box<Parquet>),
}

pub struct RowWriter<C> {
    columns: Vec<Column<C>>,
    encoder: Encoder,
}

impl<C: Copy> RowWriter<C> {
    pub fn new(
        out: &mut dyn Write,
        format: RowFormat,
        mut columns: Vec<Column<C>>,
    ) -> io::Result<Self> {
        sort_by_edition(&mut columns);
        let encoder = match format {
            RowFormat::Jsonl => Encoder::Jsonl,
            RowFormat::Csv => {
                text::csv(out, columns.iter().map(|column| Cell::Text(column.name.into())))?;
                Encoder::Csv
            }
            RowFormat::Parquet => Encoder::Parquet(Parquet::new(&columns)?.into()),
        };
        Ok(Self { columns, encoder })
    }

    /// Writes a row. `cell` gives one of the right kind for the content of each column.
    pub fn write(&mut self, out: &mut dyn Write, cell: impl Fn(C) -> Cell) -> io::Result<()> {
        let cells = self.columns.iter().map(|column| cell(column.content));
        match &mut self.encoder {
            Encoder::Jsonl => text::jsonl(out, self.columns.iter().map(|it| it.name).zip(cells)),
            Encoder::Csv => text::csv(out, cells),
            Encoder::Parquet(parquet) => parquet.write(out, cells),
        }
    }

    /// Only Parquet has a place for `metadata`, which is pairs of a key and a value.
    pub fn finish(self, out: &mut dyn Write, metadata: &[(&str, String)]) -> io::Result<()> {
        match self.encoder {
            Encoder::Parquet(parquet) => parquet.finish(out, metadata),
            Encoder::Jsonl | Encoder::Csv => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_of_a_later_edition_comes_after_the_older_ones() {
        let column = |(name, edition)| Column { edition, ..Column::new(name, Kind::Text, name) };
        let columns = [("path", 1), ("newest", 3), ("new", 2), ("count", 1)].map(column);
        let mut out = Vec::new();
        let mut rows = RowWriter::new(&mut out, RowFormat::Csv, columns.into()).unwrap();
        rows.write(&mut out, |name| Cell::Text(name.to_uppercase())).unwrap();
        assert_eq!(out, b"path,count,new,newest\nPATH,COUNT,NEW,NEWEST\n");
    }
}
