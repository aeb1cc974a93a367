//! What the readers of imports make.

use std::sync::Arc;

use iortop_profile::model::{Builder, Field, Figures, Metric, Profile, RowKey, Source};
use iortop_profile::{Origin, SourceId, Span, StackId, build};

/// A file that has been read to its end, and waits for the id that its content gives it.
pub(super) struct Imported {
    pub source: Source,
    pub rows: Builder,
    /// The rows by the first weights of folded stacks that have two.
    pub before: Option<Builder>,
    pub warnings: Vec<String>,
}

impl Imported {
    /// Gives back `before` as a profile, and the warnings.
    pub fn add_to(self, profile: &mut Profile, id: SourceId) -> (Option<Profile>, Vec<String>) {
        let source = Arc::new(build!(Source { id, ..self.source }));
        let seal = |rows: Builder| Arc::new(rows.seal(source.clone(), Span::default()));
        profile.push(seal(self.rows));
        (self.before.map(|rows| Profile::from_iter([seal(rows)])), self.warnings)
    }
}

/// A source that knows only `fields` and `metrics`.
pub(super) fn source(origin: Origin, fields: &[Field], metrics: &[Metric]) -> Source {
    build!(Source {
        origin,
        lacks_fields: Field::ALL.iter().copied().filter(|f| !fields.contains(f)).collect(),
        lacks_metrics: Metric::ALL.iter().copied().filter(|m| !metrics.contains(m)).collect()
    })
}

/// The rows of a flame graph: a count for each stack.
pub(super) struct Stacks {
    pub rows: Builder,
    /// Its syscall and actor are the only ones, so their ids outlast folding.
    key: RowKey,
}

impl Stacks {
    pub fn new() -> Self {
        let mut rows = Builder::default();
        let (syscall, actor) = (rows.syscall(b""), rows.actor(&Arc::default()));
        Self { rows, key: build!(RowKey { syscall, actor }) }
    }

    pub fn add(&mut self, stack: StackId, count: u64) {
        if count > 0 {
            let row = self.rows.row(build!(RowKey { stack, ..self.key }));
            self.rows.add(row, &build!(Figures { count }));
        }
    }

    pub fn finish(self, warnings: impl IntoIterator<Item = String>) -> Imported {
        Imported {
            source: source(Origin::FlameGraph, &[Field::Stack], &[Metric::Count]),
            rows: self.rows,
            before: None,
            warnings: warnings.into_iter().collect(),
        }
    }
}
