//! The parts that the JSON of `report` and of `diff` share. Names are escaped as they are in text,
//! and what is unknown is `null`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::LazyLock;

use iortop_profile::findings::Finding;
use iortop_profile::model::{Field, Metric, Totals};
use iortop_profile::{Name, Value};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::rows::{Cell, Column, Figure, Kind, sort_by_edition};

pub fn write(mut out: impl Write, document: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut out, document)?;
    writeln!(out)
}

pub fn text(name: Option<&Name>) -> Option<String> {
    name.map(Name::to_string)
}

/// The figures of an exported row, how many of the errors are routine, and the time by cause.
#[derive(Clone, Copy, Debug)]
pub struct Figures<'a>(pub &'a Totals);

static FIGURES: LazyLock<Vec<Column<Figure>>> = LazyLock::new(|| {
    let mut columns: Vec<_> = Figure::columns(|figure| figure).collect();
    columns.push(Column::new("misses", Kind::Number, Figure::Misses));
    sort_by_edition(&mut columns);
    columns
});

impl Serialize for Figures<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        FIGURES.iter().try_for_each(|it| map.serialize_entry(it.name, &it.content.cell(self.0)))?;
        let causes = self.0.causes.ranked().into_iter().map(|it| (it.cause.name(), it.time.0));
        let causes: BTreeMap<_, _> = causes.collect();
        let is_known = !causes.is_empty() || self.0.get(Metric::Blocked).is_some();
        map.serialize_entry("causes", &is_known.then_some(causes))?;
        map.end()
    }
}

/// A group's value in each field, under the field's name.
#[derive(Clone, Copy, Debug)]
pub struct GroupKey<'a>(pub &'a [Field], pub &'a [Value]);

impl Serialize for GroupKey<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let names = self.0.iter().map(|field| field.name());
        serializer.collect_map(names.zip(self.1.iter().map(Cell::from)))
    }
}

#[derive(Debug, Serialize)]
pub struct FindingObject<'a> {
    id: &'static str,
    path: String,
    comm: String,
    message: &'a str,
    advice: &'a str,
    cost_ns: Option<u64>,
    count: Option<u64>,
    paths: Vec<String>,
    pids: Vec<u32>,
    stack: Vec<String>,
    filter: &'a str,
}

pub fn findings(findings: &[Finding]) -> Vec<FindingObject<'_>> {
    let names = |names: &[Name]| names.iter().map(Name::to_string).collect();
    let objects = findings.iter().map(|finding| FindingObject {
        id: finding.id.name(),
        path: finding.path.to_string(),
        comm: finding.comm.to_string(),
        message: &finding.message,
        advice: &finding.advice,
        cost_ns: finding.cost.map(|cost| cost.0),
        count: (!finding.uncounted).then_some(finding.calls),
        paths: names(&finding.paths),
        pids: finding.pids.iter().map(|pid| pid.0).collect(),
        stack: names(&finding.stack),
        filter: &finding.filter,
    });
    objects.collect()
}
