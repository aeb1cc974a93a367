//! The results of costly queries, so that sorting, zooming and resizing do not run them again.

use std::mem;
use std::sync::Arc;

use iortop_profile::findings::Diagnosis;
use iortop_profile::model::{Causes, Field, Profile, Totals};
use iortop_profile::query::{Filter, IntervalCache, IntervalTotals, Query, Table, Tree};
use iortop_profile::{Bytes, Cancel, Span};

use super::{Cancellable, Compared, Context};

/// The last result, for as long as its key stays the same.
pub struct Memo<K, V: ?Sized>(Option<(K, Arc<V>)>);

impl<K, V: ?Sized> Default for Memo<K, V> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: PartialEq, V: ?Sized> Memo<K, V> {
    pub fn get(
        &mut self,
        key: K,
        make: impl FnOnce() -> Cancellable<Arc<V>>,
    ) -> Cancellable<Arc<V>> {
        // The old value is dropped first, so that the two are not in memory together.
        let reused = self.0.take().filter(|(old, _)| *old == key);
        let value = reused.map_or_else(make, |(_, value)| Ok(value))?;
        Ok(self.0.insert((key, value)).1.clone())
    }
}

/// The grouping, the filter, the window and the baseline.
type CacheKey = (Vec<Field>, Filter, Option<Span>, Option<Span>);

fn key(context: &Context, by: &[Field]) -> CacheKey {
    (by.to_vec(), context.filter.clone(), context.span, context.baseline)
}

/// It holds a table or a tree, never both, since either can be as large as the profile.
#[derive(Default)]
pub struct Cache {
    table: Memo<CacheKey, Compared<Table>>,
    tree: Memo<CacheKey, Compared<Tree>>,
    footnote: Memo<CacheKey, str>,
    diagnosis: Memo<(Filter, Option<Span>), Diagnosis>,
    intervals: IntervalCache,
}

impl Cache {
    /// Drops what is out of date once the profile has changed.
    pub fn invalidate(&mut self) {
        *self = Self { intervals: mem::take(&mut self.intervals), ..Self::default() };
    }

    pub fn table(&mut self, context: &Context, by: &[Field]) -> Cancellable<Arc<Compared<Table>>> {
        self.tree.0 = None;
        self.table.get(key(context, by), || context.compare(by, Profile::table).map(Arc::new))
    }

    pub fn tree(&mut self, context: &Context, by: &[Field]) -> Cancellable<Arc<Compared<Tree>>> {
        self.table.0 = None;
        // The screen does not know `--max-memory`, but its profile is at most a quarter of that. The
        // factor is above 4 because `tree_within` charges each node what an export needs, and the
        // screen needs less.
        let memory = Bytes(6 * context.profile.memory() as u64 + (40 << 20));
        let tree = |profile: &Profile, query: &Query, cancel: &Cancel| {
            Ok(profile.tree_within(memory, query, cancel)?.0)
        };
        self.tree.get(key(context, by), || context.compare(by, tree).map(Arc::new))
    }

    /// The line under a table, where it takes a query of its own.
    pub fn footnote(
        &mut self,
        context: &Context,
        make: fn(&Context) -> Cancellable<String>,
    ) -> Cancellable<Arc<str>> {
        self.footnote.get(key(context, &[]), || make(context).map(Arc::from))
    }

    pub fn diagnosis(&mut self, context: &Context) -> Cancellable<Arc<Diagnosis>> {
        self.diagnosis.get((context.user_filter.clone(), context.span), || {
            context.profile.diagnosis(&context.user_query(), context.cancel).map(Arc::new)
        })
    }

    /// The totals of each interval within `span`.
    pub fn intervals(
        &mut self,
        context: &Context,
        filter: &Filter,
        span: Option<Span>,
    ) -> Cancellable<Vec<IntervalTotals>> {
        self.intervals.get(context.profile, filter, span, context.cancel)
    }

    /// The time in calls during each interval, those in flight included.
    pub fn times(&mut self, context: &Context) -> Cancellable<Vec<(Span, Causes)>> {
        self.intervals.times(context.profile, &context.filter, None, context.cancel)
    }

    /// The totals of the window, and of the baseline.
    pub fn totals(&mut self, context: &Context, filter: &Filter) -> Cancellable<Compared<Totals>> {
        let mut sum = |span| {
            let intervals = self.intervals(context, filter, span)?;
            let mut all = intervals.iter().map(|(_, totals)| &**totals);
            let mut sum = all.next().cloned().unwrap_or_default();
            all.for_each(|totals| sum.merge(totals));
            Ok(sum)
        };
        let now = sum(context.span)?;
        Ok(Compared { now, before: context.baseline.map(|span| sum(Some(span))).transpose()? })
    }
}
