//! One line of a table, spelled out.

use iortop_profile::model::{Field, Totals};
use iortop_profile::query::Filter;
use iortop_profile::{Name, Nanos, Pid, Value};

use crate::body::{Key, Subject};
use crate::columns::{Facts, Load};
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub key: Key,
    /// The lines and the fold mark before the label, in a tree.
    pub guides: String,
    pub label: String,
    /// The label says most at its start, unlike a path.
    pub keeps_start: bool,
    pub deleted: bool,
    /// It stands for several lines that are folded away.
    pub is_rest: bool,
    pub totals: Totals,
    pub before: Option<Totals>,
    pub process: Option<ProcessFacts>,
    /// The oldest of its calls that has not returned.
    pub blocked: Option<(Name, Nanos)>,
}

#[derive(Clone, Debug, Default)]
pub struct ProcessFacts {
    pub pid: Option<Pid>,
    pub load: Load,
    pub command: String,
    pub exited: bool,
}

/// What is worked out only for the lines in sight.
#[derive(Clone, Debug, Default)]
pub struct Note {
    pub trend: Vec<f64>,
    /// The process that spent the most time on it, and its pid or how many others there were.
    pub who: (String, String),
    /// Each errno with its count, and whether it is routine.
    pub errnos: Vec<(String, bool)>,
}

impl Row {
    pub fn facts(&self) -> Facts<'_> {
        let process = self.process.as_ref().map(|process| process.load);
        Facts { totals: &self.totals, before: self.before.as_ref(), process }
    }
}

/// A field's value as the label of a line.
pub fn label(field: Field, value: &Value) -> String {
    match value {
        Value::Text(name) if name.is_empty() => {
            if field == Field::Errno { "(success)" } else { "(none)" }.into()
        }
        Value::Text(name) => text::show(name),
        Value::Frames(frames) if frames.is_empty() => "(no stack)".into(),
        Value::Frames(frames) => {
            frames.iter().rev().map(|frame| text::show(frame)).collect::<Vec<_>>().join(" ← ")
        }
        Value::Number(_) | Value::Unknown => value.to_string(),
    }
}

/// The calls that have these values in these fields.
pub fn subject(fields: &[Field], key: &[Value]) -> Subject {
    let pairs = || fields.iter().copied().zip(key);
    Subject {
        title: pairs().map(|(field, value)| label(field, value)).collect::<Vec<_>>().join(" "),
        terms: pairs()
            .map(|(field, value)| Filter::term(field, value))
            .collect::<Vec<_>>()
            .join(" "),
        settled: fields.to_vec(),
        call: None,
    }
}
