//! Rows of typed cells, as JSON Lines, CSV or Parquet. Both `export` and `trace` write through this.

mod parquet;
mod text;

use std::io::{self, Write};

use iortop_profile::{Name, Timestamp, Value};

use self::parquet::Parquet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Number,
    Time,
    Flag,
}

pub(crate) type Column = (&'static str, Kind);

#[derive(Clone, Debug)]
pub(crate) enum Cell {
    Unknown,
    /// Already escaped.
    Text(String),
    Number(i128),
    Time(Timestamp),
    Flag(bool),
}

impl Cell {
    pub(crate) fn text(value: Option<impl ToString>) -> Self {
        value.map_or(Self::Unknown, |value| Self::Text(value.to_string()))
    }

    pub(crate) fn number(value: Option<impl Into<i128>>) -> Self {
        value.map_or(Self::Unknown, |value| Self::Number(value.into()))
    }

    pub(crate) fn stack(frames: &[Name]) -> Self {
        (&Value::Frames(frames.to_vec())).into()
    }
}

impl From<&Value> for Cell {
    fn from(value: &Value) -> Self {
        match value {
            Value::Unknown => Self::Unknown,
            Value::Number(number) => Self::Number((*number).into()),
            text => Self::Text(text.to_string()),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum RowFormat {
    Jsonl,
    Csv,
    Parquet,
}

enum Encoder {
    Jsonl,
    Csv,
    Parquet(Box<Parquet>),
}

pub(crate) struct RowWriter {
    columns: Vec<Column>,
    encoder: Encoder,
}

impl RowWriter {
    pub(crate) fn new(
        out: &mut dyn Write,
        format: RowFormat,
        columns: Vec<Column>,
    ) -> io::Result<Self> {
        let encoder = match format {
            RowFormat::Jsonl => Encoder::Jsonl,
            RowFormat::Csv => {
                let names: Vec<_> =
                    columns.iter().map(|(name, _)| Cell::text(Some(name))).collect();
                text::csv(out, &names)?;
                Encoder::Csv
            }
            RowFormat::Parquet => Encoder::Parquet(Parquet::new(&columns)?.into()),
        };
        Ok(Self { columns, encoder })
    }

    /// `cells` has one of the right kind for each column.
    pub(crate) fn write(&mut self, out: &mut dyn Write, cells: Vec<Cell>) -> io::Result<()> {
        debug_assert_eq!(cells.len(), self.columns.len());
        match &mut self.encoder {
            Encoder::Jsonl => text::jsonl(out, &self.columns, &cells),
            Encoder::Csv => text::csv(out, &cells),
            Encoder::Parquet(parquet) => parquet.write(out, cells),
        }
    }

    /// Only Parquet has a place for `about`, which is pairs of a key and a value.
    pub(crate) fn finish(self, out: &mut dyn Write, about: &[(&str, String)]) -> io::Result<()> {
        match self.encoder {
            Encoder::Parquet(parquet) => parquet.finish(out, about),
            Encoder::Jsonl | Encoder::Csv => Ok(()),
        }
    }
}
