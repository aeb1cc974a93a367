//! All that has been recorded since the daemon started, as series.

use std::sync::Arc;

use iortop_profile::model::{Causes, InFlight, Metric, MountSpace, Profile, Segment, Source};
use iortop_profile::query::Query;
use iortop_profile::words::utc;
use iortop_profile::{Cancel, Nanos, Value};

use super::amount::Amount;
use super::family::{FIELDS, Family, IN_FLIGHT, RECORDED};
use super::labels::{Label, text_of};
use super::series::{Batch, Series, Share};

/// How often series can be retired. It is as long as Prometheus looks back for a sample.
const REVIEW_EVERY: Nanos = Nanos(300 * Nanos::SECOND.0);

#[derive(Debug)]
pub struct Ledger {
    pub source: Arc<Source>,
    /// Those that the capture knows.
    pub families: Vec<(&'static Family, Series)>,
    pub in_flight: Series,
    /// As of the latest segment.
    pub mounts: Vec<MountSpace>,
    pub causes: Causes,
    pub lost: u64,
    pub recorded: Nanos,
    next_review: Nanos,
}

impl Ledger {
    pub fn new(source: Arc<Source>) -> Self {
        let known = RECORDED.iter().filter(|family| source.records_metric(family.metric()));
        Self {
            families: known.map(|family| (family, family.series())).collect(),
            source,
            in_flight: IN_FLIGHT.series(),
            mounts: Vec::new(),
            causes: Causes::default(),
            lost: 0,
            recorded: Nanos(0),
            next_review: REVIEW_EVERY,
        }
    }

    pub fn add(&mut self, segment: &Arc<Segment>) {
        let mut batches: Vec<_> = self.families.iter().map(|_| Batch::default()).collect();
        let profile = Profile::from_iter([Arc::clone(segment)]);
        let table = profile.table(&Query::by(&FIELDS), &Cancel::default());
        let table = table.expect("nobody can cancel it");
        for group in table.groups() {
            let labels = labels(group.key);
            for ((family, _), batch) in self.families.iter().zip(&mut batches) {
                family.collect(&labels, &group.totals, batch);
            }
        }
        self.note_in_flight(segment, &mut batches);
        self.families.iter_mut().zip(batches).for_each(|((_, series), batch)| series.add(batch));
        self.mounts.clone_from(&segment.resources().space.mounts);
        self.causes.merge(&table.totals().causes);
        self.lost = self.lost.saturating_add(segment.lost());

        self.recorded += segment.span().length();
        if self.recorded >= self.next_review {
            self.next_review = self.recorded + REVIEW_EVERY;
            let retired_as = format!("[retired {:.0}]", utc(segment.span().end));
            self.families.iter_mut().for_each(|(_, series)| series.review(&retired_as));
        }
    }

    /// A call's time counts only when it returns, and `rate()` misses the first value of a series. So
    /// a call in flight opens its series at zero.
    fn note_in_flight(&mut self, segment: &Segment, batches: &mut [Batch]) {
        let mut calls = Batch::default();
        let opening = Share { weight: segment.span().length().0 as f64, ..Share::default() };
        for InFlight { call, .. } in &segment.calls().in_flight {
            let labels = labels(FIELDS.map(|field| call.value(field, segment.source())));
            calls.add(IN_FLIGHT.labels(&labels), Amount::of(1).into());
            for ((family, _), batch) in self.families.iter().zip(&mut *batches) {
                if matches!(family.metric(), Metric::Time | Metric::Blocked) {
                    batch.add(family.labels(&labels), opening);
                }
            }
        }
        self.in_flight = IN_FLIGHT.series();
        self.in_flight.add(calls);
    }
}

fn labels(values: impl IntoIterator<Item = Value>) -> Vec<Label> {
    FIELDS.iter().zip(values).map(|(field, value)| (field.name(), text_of(&value))).collect()
}
