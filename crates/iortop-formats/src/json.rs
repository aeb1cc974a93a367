//! The parts that the JSON of `report` and of `diff` share. Names are escaped as they are in text,
//! and what is unknown is `null`.

use std::io::{self, Write};

use iortop_profile::findings::Finding;
use iortop_profile::model::{Field, Metric, Totals};
use iortop_profile::words::zoned;
use iortop_profile::{Name, Timestamp, Value};
use jiff::tz::TimeZone;
use serde::ser::{Serialize, SerializeMap, Serializer};

pub fn write(mut out: impl Write, document: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut out, document)?;
    writeln!(out)
}

pub fn text(name: Option<&Name>) -> Option<String> {
    name.map(Name::to_string)
}

/// RFC 3339, in UTC.
pub fn time(at: Timestamp) -> String {
    zoned(at, &TimeZone::UTC).timestamp().to_string()
}

/// The columns of an exported row, and how many of the errors are routine.
#[derive(Clone, Copy, Debug)]
pub struct Columns<'a>(pub &'a Totals);

impl Serialize for Columns<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (metric, name) in Metric::ALL.iter().filter_map(|&it| Some((it, it.column()?))) {
            map.serialize_entry(name, &self.0.get(metric))?;
        }
        map.serialize_entry("misses", &self.0.misses)?;
        for (metric, name) in Metric::ALL.iter().filter_map(|&it| Some((it, it.partial_column()?)))
        {
            map.serialize_entry(name, &self.0.is_partial(metric))?;
        }
        map.end()
    }
}

/// A group's value in each field, under the field's name.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a>(pub &'a [Field], pub &'a [Value]);

impl Serialize for Key<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (field, value) in self.0.iter().zip(self.1) {
            match value {
                Value::Unknown => map.serialize_entry(field.name(), &())?,
                Value::Number(number) => map.serialize_entry(field.name(), number)?,
                text => map.serialize_entry(field.name(), &text.to_string())?,
            }
        }
        map.end()
    }
}

#[derive(Debug, serde::Serialize)]
pub struct Found<'a> {
    id: &'static str,
    path: String,
    comm: String,
    message: &'a str,
    advice: &'a str,
    cost_ns: Option<u64>,
    count: u64,
    paths: Vec<String>,
    pids: Vec<u32>,
    stack: Vec<String>,
    filter: &'a str,
}

pub fn findings(findings: &[Finding]) -> Vec<Found<'_>> {
    let names = |names: &[Name]| names.iter().map(Name::to_string).collect();
    let found = findings.iter().map(|finding| Found {
        id: finding.id.name(),
        path: finding.path.to_string(),
        comm: finding.comm.to_string(),
        message: &finding.message,
        advice: &finding.advice,
        cost_ns: finding.cost.map(|cost| cost.0),
        count: finding.calls,
        paths: names(&finding.paths),
        pids: finding.pids.iter().map(|pid| pid.0).collect(),
        stack: names(&finding.stack),
        filter: &finding.filter,
    });
    found.collect()
}
