//! A line or a row for each call, as `iortop trace` writes them.

mod columns;
mod text;

use std::io::{self, BufWriter, Write};

use iortop_profile::model::{Call, Source};
use iortop_profile::{Name, build};
use jiff::tz::TimeZone;

use self::columns::Content;
use crate::format::formats;
use crate::rows::{RowFormat, RowWriter};

formats! {
    /// How calls are written.
    #[non_exhaustive]
    TraceFormat {
        /// Aligned lines for people, in local time.
        #[default]
        Text = "text", [".txt", ".log"];
        /// A JSON object for each call.
        Jsonl = "jsonl", [".jsonl", ".ndjson"];
        /// A header, and a line for each call.
        Csv = "csv", [".csv"];
        /// A row for each call. The file can be read only once it is finished.
        Parquet = "parquet", [".parquet"];
    }
}

impl TraceFormat {
    /// Whether it must be kept off a terminal.
    pub fn is_binary(self) -> bool {
        self == Self::Parquet
    }
}

enum Lines {
    Text(TimeZone),
    Rows(RowWriter<Content>),
}

/// Writes calls as they come. It buffers, so `flush` whenever the calls at hand have been written.
pub struct TraceWriter<W: Write> {
    out: BufWriter<W>,
    lines: Lines,
    source: Source,
}

impl<W: Write> TraceWriter<W> {
    /// Writes the heading. `source` gives the calls their host, and Parquet its notes.
    pub fn new(out: W, format: TraceFormat, source: &Source) -> io::Result<Self> {
        let mut out = BufWriter::with_capacity(64 << 10, out);
        let mut rows = |format| RowWriter::new(&mut out, format, columns::all()).map(Lines::Rows);
        let lines = match format {
            TraceFormat::Jsonl => rows(RowFormat::Jsonl)?,
            TraceFormat::Csv => rows(RowFormat::Csv)?,
            TraceFormat::Parquet => rows(RowFormat::Parquet)?,
            TraceFormat::Text => {
                text::heading(&mut out)?;
                Lines::Text(TimeZone::system())
            }
        };
        // The fields that `source` lacks must hide nothing: the calls of a merged profile come from
        // several sources, and each call says itself which it does not know.
        let source = build!(Source { lacks_fields: Vec::new(), ..source.clone() });
        Ok(Self { out, lines, source })
    }

    /// Writes the line of one call.
    pub fn write(&mut self, call: &Call) -> io::Result<()> {
        match &mut self.lines {
            Lines::Text(zone) => text::line(&mut self.out, call, zone),
            Lines::Rows(rows) => {
                rows.write(&mut self.out, |content| content.cell(call, &self.source))
            }
        }
    }

    /// Passes on the lines so far.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Ends the output. `dropped` is the number of calls that got no line, for Parquet's metadata.
    pub fn finish(mut self, dropped: u64) -> io::Result<W> {
        if let Lines::Rows(rows) = self.lines {
            let notes: Vec<_> = self.source.notes.iter().map(Name::to_string).collect();
            let metadata =
                [("iortop.lost", dropped.to_string()), ("iortop.notes", notes.join("\n"))];
            rows.finish(&mut self.out, &metadata)?;
        }
        self.out.flush()?;
        self.out.into_inner().map_err(io::IntoInnerError::into_error)
    }
}
