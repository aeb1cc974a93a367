//! The groups of two tables under one set of keys.

use super::doubt::Doubts;
use super::generated;
use super::run::Run;
use crate::Value;
use crate::basics::path;
use crate::model::{Field, Totals};
use crate::query::Dictionary;
use crate::store::{Buckets, Interner, NodeCopies, narrow};

#[derive(Debug)]
pub(super) struct Joint {
    dictionaries: Vec<Dictionary>,
    /// A value of each dictionary for each group.
    keys: Interner<Box<[u32]>>,
}

/// One run's part in a [`Joint`].
pub(super) struct Part<'a> {
    pub run: &'a Run<'a>,
    /// The groups of its table by joint group.
    members: Buckets,
    /// For each field.
    doubts: Vec<Doubts>,
    records_all_fields: bool,
    nothing: Totals,
}

impl Joint {
    /// Both tables have the same fields.
    pub fn new<'a>(runs: [&'a Run<'a>; 2]) -> (Self, [Part<'a>; 2]) {
        let mut dictionaries: Vec<_> = runs[0].table.fields().map(Dictionary::new).collect();
        let copies = dictionaries.iter_mut().enumerate().map(|(at, joint)| {
            let trees = runs.map(|run| &*run.table.dictionaries[at].values);
            if joint.field.has_components() || matches!(joint.field, Field::Name | Field::Thread) {
                return generated::join(trees, &mut joint.values);
            }
            trees.map(|tree| {
                let mut import = NodeCopies::default();
                (0..narrow(tree.len()))
                    .map(|id| import.copy_into(tree, id, &mut joint.values))
                    .collect()
            })
        });
        let copies: Vec<[Vec<u32>; 2]> = copies.collect();
        let mut keys = Interner::<Box<[u32]>>::default();
        let groups = [0, 1].map(|side| {
            let table = &runs[side].table;
            let copy = |(&id, copies): (&u32, &[Vec<u32>; 2])| {
                *copies[side].get(id as usize).unwrap_or(&id)
            };
            let group =
                |index| keys.intern(&table.ids(index).iter().zip(&copies).map(copy).collect());
            (0..table.len()).map(group).collect::<Vec<_>>()
        });
        let parts = [0, 1].map(|side| {
            let run @ Run { profile, stand_ins, .. } = runs[side];
            let doubts = |(at, joint): (usize, &Dictionary)| {
                Doubts::new(&joint.values, &copies[at][side], &stand_ins[at])
            };
            Part {
                run,
                members: Buckets::new(&groups[side], keys.values().len()),
                doubts: dictionaries.iter().enumerate().map(doubts).collect(),
                records_all_fields: dictionaries.iter().all(|it| profile.records_field(it.field)),
                nothing: Totals::zero(profile.segments().iter().map(|it| &**it.source())),
            }
        });
        (Self { dictionaries, keys }, parts)
    }

    pub fn len(&self) -> usize {
        self.keys.values().len()
    }

    fn ids(&self, group: u32) -> &[u32] {
        &self.keys.values()[group as usize]
    }

    pub fn values(&self, group: u32) -> impl Iterator<Item = (&Dictionary, u32)> {
        self.dictionaries.iter().zip(self.ids(group).iter().copied())
    }

    pub fn key(&self, group: u32) -> Vec<Value> {
        self.values(group).map(|(dictionary, id)| dictionary.value(id)).collect()
    }

    /// In the order of the keys. No group may be added after this.
    pub fn ranks(&self, group: u32) -> impl Iterator<Item = u32> {
        self.values(group).map(|(dictionary, id)| dictionary.rank(id))
    }

    /// The `[other]` group for one that is in doubt. It lies below as much of the key as both runs
    /// have whole, so that every frame above it keeps its true total.
    pub fn other_for(&mut self, group: u32, parts: &[Part<'_>; 2]) -> u32 {
        let mut key = self.ids(group).to_vec();
        let is_doubted = |at: usize, id| parts.iter().any(|it| it.doubts[at].of(id) != [0, 0]);
        let is_covered = |at: usize, id| parts.iter().any(|it| it.doubts[at].of(id)[1] > 0);
        let has_slack = parts.iter().any(|part| part.run.slack > 0);
        let Some(at) = (0..key.len()).find(|&at| has_slack || is_doubted(at, key[at])) else {
            return group;
        };
        let Dictionary { field, values, .. } = &mut self.dictionaries[at];
        let is_known = key[at] != Dictionary::UNKNOWN && !has_slack;
        let whole =
            values.ancestors(if is_known { key[at] } else { 0 }).find(|&it| !is_covered(at, it));
        let is_below_path = whole.is_some() && *field != Field::Stack;
        key[at] = values
            .child(whole.unwrap_or(0), if is_below_path { path::OTHER } else { path::BARE_OTHER });
        key[at + 1..].fill(Dictionary::UNKNOWN);
        self.keys.intern(&key.into())
    }
}

impl Part<'_> {
    /// What the run has under the name of a joint group: zeros if it has no such row, and `None` if
    /// it did not record a field of the name.
    pub fn totals(&self, group: u32) -> Option<Totals> {
        let mut members =
            self.members.of(group).iter().map(|&it| self.run.table.totals_of(it as usize));
        let Some(mut sum) = members.next() else {
            return self.records_all_fields.then(|| self.nothing.clone());
        };
        members.for_each(|more| sum.merge(&more));
        Some(sum)
    }

    pub fn has(&self, group: u32) -> bool {
        !self.members.of(group).is_empty()
    }

    /// By how much its figure for a joint group can be too high, and too low.
    pub fn doubt(&self, joint: &Joint, group: u32) -> [u64; 2] {
        let each = self.doubts.iter().zip(joint.ids(group)).map(|(doubts, &id)| doubts.of(id));
        each.fold([self.run.slack; 2], |sum, more| {
            [0, 1].map(|at| sum[at].saturating_add(more[at]))
        })
    }
}
