//! Readers of what other tools wrote. Each file becomes one segment, without times of day.

pub(crate) mod d3;
pub(crate) mod folded;
mod gob;
mod graph;
mod json_text;
pub(crate) mod riot;
mod weight;

use std::sync::Arc;

use iortop_profile::model::{Builder, Field, Figures, Metric, Profile, RowKey, Source};
use iortop_profile::{Origin, SourceId, Span, StackId, build};

use crate::Extras;

/// A file that has been read to its end, and waits for the id that its content gives it.
pub(crate) struct Imported {
    source: Source,
    rows: Builder,
    before: Option<Builder>,
    warnings: Vec<String>,
}

impl Imported {
    pub(crate) fn add_to(self, profile: &mut Profile, id: SourceId) -> Extras {
        let source = Arc::new(build!(Source { id, ..self.source }));
        let seal = |rows: Builder| Arc::new(rows.seal(source.clone(), Span::default()));
        profile.push(seal(self.rows));
        let before = self.before.map(|rows| {
            let mut before = Profile::default();
            before.push(seal(rows));
            before
        });
        Extras { warnings: self.warnings, before, ..Extras::default() }
    }
}

/// A source that knows only `fields` and `metrics`.
fn source(origin: Origin, fields: &[Field], metrics: &[Metric]) -> Source {
    build!(Source {
        origin,
        lacks_fields: Field::ALL.iter().copied().filter(|f| !fields.contains(f)).collect(),
        lacks_metrics: Metric::ALL.iter().copied().filter(|m| !metrics.contains(m)).collect()
    })
}

/// The rows of a flame graph: a count for each stack.
struct Stacks {
    rows: Builder,
    /// Its syscall and actor are the only ones, so their ids outlast folding.
    key: RowKey,
}

impl Stacks {
    fn new() -> Self {
        let mut rows = Builder::default();
        let (syscall, actor) = (rows.syscall(b""), rows.actor(&Arc::default()));
        Self { rows, key: build!(RowKey { syscall, actor }) }
    }

    fn add(&mut self, stack: StackId, count: u64) {
        if count > 0 {
            let row = self.rows.row(build!(RowKey { stack, ..self.key }));
            self.rows.add(row, &build!(Figures { count }));
        }
    }

    fn finish(self, warnings: impl IntoIterator<Item = String>) -> Imported {
        Imported {
            source: source(Origin::FlameGraph, &[Field::Stack], &[Metric::Count]),
            rows: self.rows,
            before: None,
            warnings: warnings.into_iter().collect(),
        }
    }
}
