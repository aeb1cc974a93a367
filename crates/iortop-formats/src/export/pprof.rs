//! pprof's `profile.proto`, in gzip. A frame is a function, and every metric is a sample type.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use foldhash::HashMap;
use iortop_profile::model::Metric;
use iortop_profile::{Name, Unit};
use prost::Message;
use prost::encoding::{int64, message, string};

use super::error::ExportError;
use super::resolved::ResolvedExport;
use crate::flame::Flame;

/// The fields of the outermost message. They may come in any order, so each is written as it is met.
mod tag {
    pub const SAMPLE_TYPE: u32 = 1;
    pub const SAMPLE: u32 = 2;
    pub const MAPPING: u32 = 3;
    pub const LOCATION: u32 = 4;
    pub const FUNCTION: u32 = 5;
    pub const STRING_TABLE: u32 = 6;
    pub const TIME_NANOS: u32 = 9;
    pub const DURATION_NANOS: u32 = 10;
    pub const PERIOD_TYPE: u32 = 11;
    pub const PERIOD: u32 = 12;
    pub const COMMENT: u32 = 13;
    pub const DEFAULT_SAMPLE_TYPE: u32 = 14;
}

#[derive(Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    name: i64,
    #[prost(int64, tag = "2")]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    /// The leaf first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    /// Keeps pprof from looking for a program to take names from.
    #[prost(bool, tag = "7")]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
}

/// It has no system name: given one, pprof would strip what looks like C++ arguments from a path.
#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: i64,
}

const MAPPING: u64 = 1;

pub(super) fn write(
    out: &mut dyn Write,
    export: &ResolvedExport<'_>,
    flame: &Flame<'_>,
) -> Result<(), ExportError> {
    let mut gzip = GzEncoder::new(out, Compression::fast());
    let mut proto = Proto::default();
    proto.header(export, flame);
    let mut locations = HashMap::default();
    let mut stack = Vec::new();
    for frame in &flame.frames {
        let next = locations.len() as u64 + 1;
        let id =
            *locations.entry(frame.label()).or_insert_with(|| proto.location(next, frame.label()));
        stack.truncate(frame.depth());
        stack.push(id);
        let values: Vec<_> =
            flame.metrics.iter().map(|&metric| signed(frame.own(metric))).collect();
        if values.iter().any(|&value| value > 0) {
            let sample = Sample { locations: stack.iter().rev().copied().collect(), values };
            message::encode(tag::SAMPLE, &sample, &mut proto.bytes);
        }
        if proto.bytes.len() >= 64 << 10 {
            proto.drain_to(&mut gzip)?;
        }
    }
    proto.drain_to(&mut gzip)?;
    gzip.finish()?;
    Ok(())
}

fn signed(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

#[derive(Default)]
struct Proto {
    bytes: Vec<u8>,
    strings: i64,
}

impl Proto {
    fn header(&mut self, export: &ResolvedExport<'_>, flame: &Flame<'_>) {
        self.string("");
        for &metric in &flame.metrics {
            let sample_type = self.value_type(metric);
            message::encode(tag::SAMPLE_TYPE, &sample_type, &mut self.bytes);
            if metric == export.metric {
                self.number(tag::DEFAULT_SAMPLE_TYPE, sample_type.name);
            }
        }
        // Every call is counted. Stores of profiles need the period to name a series.
        let period = self.value_type(Metric::Count);
        message::encode(tag::PERIOD_TYPE, &period, &mut self.bytes);
        self.number(tag::PERIOD, 1);
        message::encode(
            tag::MAPPING,
            &Mapping { id: MAPPING, has_functions: true },
            &mut self.bytes,
        );
        if let Some(span) = export.span() {
            self.number(tag::TIME_NANOS, signed(span.start.0));
            self.number(tag::DURATION_NANOS, signed(span.length().0));
        }
        for remark in [export.context(), export.notes(flame)].concat() {
            let comment = self.string(&remark);
            self.number(tag::COMMENT, comment);
        }
    }

    fn value_type(&mut self, metric: Metric) -> ValueType {
        let unit = match metric.unit() {
            Unit::Calls => "count",
            Unit::Nanos => "nanoseconds",
            Unit::Bytes => "bytes",
        };
        ValueType { name: self.string(&metric.name().replace('-', "_")), unit: self.string(unit) }
    }

    fn location(&mut self, id: u64, label: &[u8]) -> u64 {
        let name = self.string(&Name::escape(label, |_| false));
        message::encode(tag::FUNCTION, &Function { id, name }, &mut self.bytes);
        let location = Location { id, mapping: MAPPING, lines: vec![Line { function: id }] };
        message::encode(tag::LOCATION, &location, &mut self.bytes);
        id
    }

    fn string(&mut self, text: &str) -> i64 {
        string::encode(tag::STRING_TABLE, &text.to_owned(), &mut self.bytes);
        self.strings += 1;
        self.strings - 1
    }

    fn number(&mut self, tag: u32, value: i64) {
        int64::encode(tag, &value, &mut self.bytes);
    }

    fn drain_to(&mut self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&self.bytes)?;
        self.bytes.clear();
        Ok(())
    }
}
