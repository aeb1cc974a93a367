//! The series of one family, of which only so many can have their own labels.
//!
//! Whatever has no room is added to `[other]`. A series that has to make room is *retired*. Its total
//! cannot be dropped, or the family's sum would fall; nor can it be added to a series that exists, or
//! `rate()` would show a spike. So all retired totals are one series, which gets a new label whenever
//! it grows. To Prometheus that is a new series that never changes, and has a rate of zero.

use std::collections::{BTreeMap, BTreeSet};

use super::amount::Amount;
use super::labels::{Labels, OTHER};

/// A newcomer must weigh this many times as much as a series to displace it, so that equals do not take turns.
const SENIORITY: f64 = 4.0;
/// A series is idle once it has had nothing added for this many whole periods between reviews.
const IDLE_PERIODS: u32 = 3;

/// What is added to one series.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub amount: Amount,
    /// Its claim to a series of its own.
    pub weight: f64,
}

impl From<Amount> for Share {
    fn from(amount: Amount) -> Self {
        Self { amount, weight: amount.weight() }
    }
}

/// The shares of one segment.
#[derive(Debug, Default)]
pub struct Batch(BTreeMap<Labels, Share>);

impl Batch {
    pub fn add(&mut self, labels: Labels, share: Share) {
        let sum = self.0.entry(labels).or_default();
        sum.amount += share.amount;
        sum.weight += share.weight;
    }
}

/// How much some labels deserve a series of their own.
#[derive(Clone, Copy, Debug, Default)]
struct Claim {
    /// The weight of its shares, which each review halves.
    weight: f64,
    /// The reviews since its last share.
    quiet_reviews: u32,
}

impl Claim {
    fn with(self, share: Share) -> Self {
        Self { weight: self.weight + share.weight, quiet_reviews: 0 }
    }

    fn is_idle(self) -> bool {
        self.quiet_reviews >= IDLE_PERIODS
    }

    fn age(&mut self) {
        self.weight /= 2.0;
        self.quiet_reviews = self.quiet_reviews.saturating_add(1);
    }
}

#[derive(Debug)]
struct Named {
    total: Amount,
    claim: Claim,
}

#[derive(Debug, Default)]
pub struct Series {
    /// The most that can have their own labels.
    room: usize,
    /// The label that `[other]` keeps.
    kept: Option<&'static str>,
    named: BTreeMap<Labels, Named>,
    other: BTreeMap<Labels, Amount>,
    retired: BTreeMap<Labels, Amount>,
    /// The heaviest of those in `[other]`.
    waiting: BTreeMap<Labels, Claim>,
    /// Those that the last review retired. They stay away until the next, so that no scraper sees one go down.
    resting: BTreeSet<Labels>,
}

impl Series {
    pub fn new(room: usize, kept: Option<&'static str>) -> Self {
        Self { room, kept, ..Self::default() }
    }

    /// The room that is open to all. The rest is for heavy newcomers, so that a stall is named at once.
    fn usual_room(&self) -> usize {
        self.room * 3 / 4
    }

    pub fn add(&mut self, batch: Batch) {
        let mut newcomers = Vec::new();
        for (labels, share) in batch.0 {
            match self.named.get_mut(&labels) {
                Some(named) => {
                    named.total += share.amount;
                    named.claim = named.claim.with(share);
                }
                None => {
                    let claim = self.waiting.remove(&labels).unwrap_or_default().with(share);
                    newcomers.push((claim, labels, share.amount));
                }
            }
        }
        heaviest_first(&mut newcomers, |it| it.0.weight);
        let mut heavy = None;
        for (claim, labels, total) in newcomers {
            let fits = self.named.len() < self.usual_room()
                || self.named.len() < self.room
                    && claim.weight
                        > *heavy.get_or_insert_with(|| SENIORITY * self.median_weight());
            if fits && !self.resting.contains(&labels) {
                self.named.insert(labels, Named { total, claim });
            } else {
                *self.other.entry(labels.summed_as(OTHER, self.kept)).or_default() += total;
                self.waiting.insert(labels, claim);
            }
        }
        if self.waiting.len() > 4 * self.room {
            let mut waiting = Vec::from_iter(std::mem::take(&mut self.waiting));
            heaviest_first(&mut waiting, |it| it.1.weight);
            self.waiting = waiting.into_iter().take(self.room).collect();
        }
    }

    fn median_weight(&self) -> f64 {
        let mut weights: Vec<_> = self.named.values().map(|named| named.claim.weight).collect();
        heaviest_first(&mut weights, |it| *it);
        weights.get(weights.len() / 2).copied().unwrap_or_default()
    }

    /// Ends a period. If room is short, it goes to the heaviest that are not idle. `retired_as` must be
    /// a label value that has never been used.
    pub fn review(&mut self, retired_as: &str) {
        self.resting.clear();
        self.waiting.retain(|_, claim| !claim.is_idle());
        if self.named.len() >= self.usual_room() {
            let chosen = self.choose();
            let leaving = self.named.extract_if(.., |labels, _| !chosen.contains(labels));
            let mut totals: Vec<_> = leaving.map(|(labels, named)| (labels, named.total)).collect();
            self.resting.extend(totals.iter().map(|(labels, _)| labels.clone()));
            if !totals.is_empty() {
                totals.extend(std::mem::take(&mut self.retired));
            }
            for (labels, total) in totals {
                *self.retired.entry(labels.summed_as(retired_as, None)).or_default() += total;
            }
            for (labels, claim) in self.waiting.extract_if(.., |labels, _| chosen.contains(labels))
            {
                self.named.insert(labels, Named { total: Amount::default(), claim });
            }
        }
        let claims = self.named.values_mut().map(|named| &mut named.claim);
        claims.chain(self.waiting.values_mut()).for_each(Claim::age);
    }

    fn choose(&self) -> BTreeSet<Labels> {
        let active = self.named.iter().filter(|(_, named)| !named.claim.is_idle());
        let mut claims: Vec<_> =
            active.map(|(it, named)| (it, SENIORITY * named.claim.weight)).collect();
        claims.extend(self.waiting.iter().map(|(labels, claim)| (labels, claim.weight)));
        heaviest_first(&mut claims, |it| it.1);
        claims.into_iter().take(self.usual_room()).map(|(labels, _)| labels.clone()).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Labels, &Amount)> {
        let named = self.named.iter().map(|(labels, named)| (labels, &named.total));
        named.chain(&self.other).chain(&self.retired)
    }
}

fn heaviest_first<T>(items: &mut [T], weight: impl Fn(&T) -> f64) {
    items.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
}
