//! One row of a table, ready to draw.

use iortop_profile::model::{Field, InFlight, Totals};
use iortop_profile::query::Filter;
use iortop_profile::{Pid, Value};

use crate::column::{LifeShares, RowFigures};
use crate::draw::text;
use crate::view::{ItemId, Topic};

#[derive(Clone, Debug, Default)]
pub struct TableRow {
    pub id: ItemId,
    /// The lines and the arrow before the label, in a tree.
    pub guides: String,
    pub label: String,
    /// A long label is cut at its end, where a path is cut in the middle.
    pub keeps_start: bool,
    pub deleted: bool,
    /// It stands for several entries of a directory that are not shown.
    pub is_rest: bool,
    pub totals: Totals,
    pub before: Option<Totals>,
    pub process: Option<ProcessCells>,
    /// The oldest of its calls that has not returned.
    pub in_flight: Option<Box<InFlight>>,
}

#[derive(Clone, Debug, Default)]
pub struct ProcessCells {
    pub pid: Option<Pid>,
    pub shares: LifeShares,
    pub command: String,
    pub exited: bool,
}

impl TableRow {
    pub fn figures(&self) -> RowFigures<'_> {
        let process = self.process.as_ref().map(|process| process.shares);
        RowFigures { totals: &self.totals, before: self.before.as_ref(), process }
    }
}

/// A field's value as the label of a row.
pub fn label(field: Field, value: &Value) -> String {
    match value {
        Value::Text(name) if name.is_empty() => {
            if field == Field::Errno { "(success)" } else { "(none)" }.into()
        }
        Value::Text(name) => text::show(name),
        Value::Frames(frames) if frames.is_empty() => "(no stack)".into(),
        Value::Frames(frames) => text::stack(frames, usize::MAX),
        Value::Number(_) | Value::Unknown => value.to_string(),
    }
}

/// The label of the group that has the values `key` in `fields`.
pub fn group_label(fields: &[Field], key: &[Value]) -> String {
    fields.iter().zip(key).map(|(field, value)| label(*field, value)).collect::<Vec<_>>().join(" ")
}

/// The calls of that group.
pub fn group_topic(fields: &[Field], key: &[Value]) -> Topic {
    let filter = fields.iter().zip(key).map(|(field, value)| Filter::exactly(*field, value));
    Topic {
        title: group_label(fields, key),
        filter: filter.collect(),
        fixed: fields.to_vec(),
        call: None,
    }
}
