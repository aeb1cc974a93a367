//! The builder, the segment and the profile, whose methods name the copied types.

use std::sync::{Arc, OnceLock};

use super::convert::Convert;
use super::enums::{Field, Metric};
use super::filter::Filter;
use super::structs::{Figures, KeptCalls, Mount, Overview, Row, RowKey, Sample, Source, Totals};
use crate::store::Map;
use crate::{
    Actor, ActorId, Bytes, Detail, MountId, Name, PathId, Process, RowId, Span, StackId, SyscallId,
    model,
};

#[deprecated = "use the one in `model`"]
#[derive(Debug, Default)]
pub struct Builder(model::Builder);

impl Builder {
    pub fn path(&mut self, path: &[u8]) -> PathId {
        self.0.path(path)
    }

    pub fn child(&mut self, parent: PathId, component: &[u8]) -> PathId {
        self.0.child(parent, component)
    }

    pub fn frame(&mut self, caller: StackId, function: &[u8]) -> StackId {
        self.0.frame(caller, function)
    }

    pub fn syscall(&mut self, name: &[u8]) -> SyscallId {
        self.0.syscall(name)
    }

    pub fn mount(&mut self, mount: &Mount) -> MountId {
        self.0.mount(&mount.clone().into())
    }

    pub fn actor(&mut self, actor: &Arc<Actor>) -> ActorId {
        self.0.actor(actor)
    }

    pub fn process(&mut self, process: Process) {
        self.0.process(process);
    }

    pub fn row(&mut self, key: RowKey) -> RowId {
        self.0.row(key.into())
    }

    pub fn record(&mut self, row: RowId, sample: &Sample) {
        self.0.record(row, &(*sample).into());
    }

    pub fn add(&mut self, row: RowId, figures: &Figures) {
        self.0.add(row, &figures.clone().into());
    }

    pub fn lose(&mut self, calls: u64) {
        self.0.lose(calls);
    }

    pub fn keep(&mut self, calls: KeptCalls) {
        self.0.keep(calls.into());
    }

    pub fn set_detail(&mut self, detail: Detail) {
        self.0.set_detail(detail);
    }

    pub fn memory(&self) -> usize {
        self.0.memory()
    }

    pub fn seal(self, source: Arc<Source>, span: Span) -> Segment {
        let current = Arc::new(self.0.seal(Arc::new((*source).clone().into()), span));
        Segment { source: source.into(), ..current.into() }
    }
}

#[deprecated = "use the one in `model`"]
#[derive(Debug)]
pub struct Segment {
    current: Arc<model::Segment>,
    // The copies that its methods lend, made when they are first asked for.
    source: OnceLock<Arc<Source>>,
    mounts: OnceLock<Vec<Mount>>,
    calls: OnceLock<KeptCalls>,
}

impl From<Arc<model::Segment>> for Segment {
    fn from(current: Arc<model::Segment>) -> Self {
        Self { current, source: OnceLock::new(), mounts: OnceLock::new(), calls: OnceLock::new() }
    }
}

impl AsRef<Arc<model::Segment>> for Segment {
    fn as_ref(&self) -> &Arc<model::Segment> {
        &self.current
    }
}

impl PartialEq for Segment {
    fn eq(&self, other: &Self) -> bool {
        self.current == other.current
    }
}

impl Segment {
    pub fn source(&self) -> &Arc<Source> {
        self.source.get_or_init(|| self.current.source().clone().convert())
    }

    pub fn span(&self) -> Span {
        self.current.span()
    }

    pub fn detail(&self) -> Detail {
        self.current.detail()
    }

    pub fn lost(&self) -> u64 {
        self.current.lost()
    }

    pub fn paths(&self) -> impl ExactSizeIterator<Item = (PathId, &[u8])> {
        self.current.paths()
    }

    pub fn frames(&self) -> impl ExactSizeIterator<Item = (StackId, &[u8])> {
        self.current.frames()
    }

    pub fn path(&self, id: PathId) -> Name {
        self.current.path(id)
    }

    pub fn stack(&self, id: StackId) -> Vec<Name> {
        self.current.stack(id)
    }

    pub fn syscalls(&self) -> &[Name] {
        self.current.syscalls()
    }

    pub fn mounts(&self) -> &[Mount] {
        self.mounts.get_or_init(|| self.current.mounts().to_vec().convert())
    }

    pub fn actors(&self) -> &[Arc<Actor>] {
        self.current.actors()
    }

    pub fn processes(&self) -> &[Process] {
        self.current.processes()
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row> + '_ {
        self.current.rows().map(Row::from)
    }

    pub fn calls(&self) -> &KeptCalls {
        self.calls.get_or_init(|| self.current.calls().clone().into())
    }

    pub fn memory(&self) -> usize {
        self.current.memory()
    }

    pub fn totals(&self, filter: &Filter) -> Totals {
        self.current.totals(&filter.0).into()
    }
}

#[deprecated = "use the one in `model`"]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub(super) current: model::Profile,
    /// A wrapper for each segment of `current`.
    segments: Vec<Arc<Segment>>,
}

impl From<model::Profile> for Profile {
    fn from(current: model::Profile) -> Self {
        let mut profile = Self { current, segments: Vec::new() };
        profile.wrap_segments();
        profile
    }
}

impl From<Profile> for model::Profile {
    fn from(old: Profile) -> Self {
        old.current
    }
}

impl AsRef<model::Profile> for Profile {
    fn as_ref(&self) -> &model::Profile {
        &self.current
    }
}

impl Profile {
    /// Brings the wrappers into step with `current`. A segment that has one keeps it.
    fn wrap_segments(&mut self) {
        let by_address = |it: Arc<Segment>| (Arc::as_ptr(&it.current), it);
        let mut known: Map<_, _> = self.segments.drain(..).map(by_address).collect();
        self.segments.extend(self.current.segments().iter().map(|it| {
            known.remove(&Arc::as_ptr(it)).unwrap_or_else(|| Arc::new(it.clone().into()))
        }));
    }

    pub fn push(&mut self, segment: Arc<Segment>) {
        self.current.push(segment.current.clone());
        let is_last =
            self.current.segments().last().is_some_and(|it| Arc::ptr_eq(it, &segment.current));
        self.segments.push(segment);
        if !is_last || self.segments.len() != self.current.segments().len() {
            self.wrap_segments();
        }
    }

    #[must_use]
    pub fn compact(&self, budget: Bytes) -> Profile {
        let mut compact =
            Self { current: self.current.compact(budget), segments: self.segments.clone() };
        compact.wrap_segments();
        compact
    }

    pub fn fit(&mut self, budget: Bytes) {
        if self.memory() as u64 > budget.0 {
            // Wrappers would keep the segments that it frees as it goes.
            self.segments.clear();
            self.current.fit(budget);
            self.wrap_segments();
        }
    }

    pub fn merge(&mut self, other: &Profile) {
        self.extend(other.segments.iter().cloned());
    }

    pub fn segments(&self) -> &[Arc<Segment>] {
        &self.segments
    }

    pub fn within(
        &self,
        span: Option<Span>,
    ) -> impl DoubleEndedIterator<Item = &Arc<Segment>> + Clone {
        self.segments.iter().filter(move |segment| segment.current.is_within(span))
    }

    pub fn span(&self) -> Option<Span> {
        self.current.span()
    }

    pub fn memory(&self) -> usize {
        self.current.memory()
    }

    pub fn overview(&self, span: Option<Span>) -> Overview {
        self.current.overview(span).into()
    }

    pub fn records_field(&self, field: Field) -> bool {
        self.current.records_field(field.into())
    }

    pub fn records_metric(&self, metric: Metric) -> bool {
        self.current.records_metric(metric.into())
    }

    pub fn flame_defaults(&self) -> (Vec<Field>, Metric) {
        let (fields, metric) = self.current.flame_defaults();
        (fields.convert(), metric.try_into().unwrap_or(Metric::Time))
    }
}

impl Extend<Arc<Segment>> for Profile {
    fn extend<I: IntoIterator<Item = Arc<Segment>>>(&mut self, segments: I) {
        for segment in segments {
            self.current.push(segment.current.clone());
            self.segments.push(segment);
        }
        self.wrap_segments();
    }
}

impl FromIterator<Arc<Segment>> for Profile {
    fn from_iter<I: IntoIterator<Item = Arc<Segment>>>(segments: I) -> Self {
        let mut profile = Self::default();
        profile.extend(segments);
        profile
    }
}
