//! A line for each call.

use std::io::{self, Write};

use iortop_profile::{Call, Source};

use crate::format::formats;
use crate::trace;

formats! {
    #[deprecated = "use the one in `trace`"]
    TraceFormat {
        #[default]
        Text = "text", [".txt", ".log"];
        Jsonl = "jsonl", [".jsonl", ".ndjson"];
        Csv = "csv", [".csv"];
        Parquet = "parquet", [".parquet"];
    }
}

impl TraceFormat {
    pub fn is_binary(self) -> bool {
        trace::TraceFormat::from(self).is_binary()
    }
}

impl From<TraceFormat> for trace::TraceFormat {
    fn from(old: TraceFormat) -> Self {
        match old {
            TraceFormat::Text => Self::Text,
            TraceFormat::Jsonl => Self::Jsonl,
            TraceFormat::Csv => Self::Csv,
            TraceFormat::Parquet => Self::Parquet,
        }
    }
}

#[deprecated = "use the one in `trace`"]
pub struct TraceWriter<W: Write>(trace::TraceWriter<W>);

impl<W: Write> TraceWriter<W> {
    pub fn new(out: W, format: TraceFormat, source: &Source) -> io::Result<Self> {
        trace::TraceWriter::new(out, format.into(), &source.clone().into()).map(Self)
    }

    pub fn write(&mut self, call: &Call) -> io::Result<()> {
        self.0.write(&call.clone().into())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }

    pub fn finish(self, dropped: u64) -> io::Result<W> {
        self.0.finish(dropped)
    }
}
