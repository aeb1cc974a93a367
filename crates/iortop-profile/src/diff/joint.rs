//! The groups of two tables under one set of keys.

use super::generated;
use crate::query::{Dictionary, Import};
use crate::store::{Buckets, Interner, narrow};
use crate::{Detail, Field, Profile, Table, Totals, Value, path};

#[derive(Debug)]
pub(super) struct Joint {
    dictionaries: Vec<Dictionary>,
    /// A value of each dictionary for each group.
    keys: Vec<Box<[u32]>>,
}

/// One table's part in a [`Joint`].
pub(super) struct Run<'a> {
    table: &'a Table,
    /// The table's groups by joint group.
    members: Buckets,
    /// For each field and joint value: the run may have had it without the table showing it.
    hidden: Vec<Vec<bool>>,
    nothing: Totals,
}

impl Joint {
    /// Both tables have the same fields.
    pub fn new<'a>(runs: [(&Profile, &'a Table, Detail); 2]) -> (Self, [Run<'a>; 2]) {
        let mut dictionaries: Vec<_> = runs[0].1.fields().map(Dictionary::new).collect();
        let copies = dictionaries.iter_mut().enumerate().map(|(at, joint)| {
            let trees = runs.map(|(_, table, _)| &*table.dictionaries[at].values);
            if matches!(joint.field, Field::Path | Field::Dir | Field::Name | Field::Thread) {
                return generated::join(trees, &mut joint.values);
            }
            trees.map(|tree| {
                let mut import = Import::default();
                (0..narrow(tree.len()))
                    .map(|id| import.copy_into(tree, id, &mut joint.values))
                    .collect()
            })
        });
        let copies: Vec<[Vec<u32>; 2]> = copies.collect();
        let mut keys = Interner::<Box<[u32]>>::default();
        let groups = [0, 1].map(|side| {
            let table = runs[side].1;
            let copy = |(&id, copies): (&u32, &[Vec<u32>; 2])| {
                *copies[side].get(id as usize).unwrap_or(&id)
            };
            let group =
                |index| keys.intern(&table.ids(index).iter().zip(&copies).map(copy).collect());
            (0..table.len()).map(group).collect::<Vec<_>>()
        });
        let keys = keys.into_values();
        let runs = [0, 1].map(|side| {
            let (profile, table, detail) = runs[side];
            let hidden = dictionaries.iter().zip(&copies).map(|(joint, copies)| {
                hidden(joint, &copies[side], profile.records_field(joint.field), detail)
            });
            Run {
                table,
                members: Buckets::new(&groups[side], keys.len()),
                hidden: hidden.collect(),
                nothing: Totals::zero(profile.segments().iter().map(|it| &**it.source())),
            }
        });
        (Self { dictionaries, keys }, runs)
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn values(&self, group: u32) -> impl Iterator<Item = (&Dictionary, u32)> {
        self.dictionaries.iter().zip(self.keys[group as usize].iter().copied())
    }

    pub fn key(&self, group: u32) -> Vec<Value> {
        self.values(group).map(|(dictionary, id)| dictionary.value(id)).collect()
    }

    /// In the order of the keys.
    pub fn ranks(&self, group: u32) -> impl Iterator<Item = u32> {
        self.values(group).map(|(dictionary, id)| dictionary.rank(id))
    }
}

/// For each value of `joint`, whether a run that has the values `own` may have it out of sight.
fn hidden(joint: &Dictionary, own: &[u32], is_recorded: bool, detail: Detail) -> Vec<bool> {
    let tree = &joint.values;
    let is_folded = match joint.field {
        Field::Path => false,
        Field::Dir | Field::Name | Field::Ext | Field::Stack => detail >= Detail::PathsFolded,
        Field::Thread | Field::Cmdline => detail >= Detail::ProcessesFolded,
        _ => false,
    };
    let mut hidden = vec![is_folded || !is_recorded; tree.len()];
    if joint.field == Field::Path && is_recorded {
        let (mut has, mut has_other) = (vec![false; tree.len()], vec![false; tree.len()]);
        let is_other = |node| path::name(tree.label(node)) == path::name(path::OTHER);
        for &node in own {
            has[node as usize] = true;
            has_other[tree.parent(node) as usize] |= is_other(node);
        }
        for (node, (parent, _)) in (1..).zip(tree.iter()) {
            let parent = parent as usize;
            let is_within_other = has_other[parent] || (hidden[parent] && !has[parent]);
            // What the other run has folded, this one has under its own names.
            hidden[node as usize] = is_within_other || is_other(node);
        }
    }
    hidden
}

impl Run<'_> {
    /// What the run has in a joint group; `None` if it has nothing and that proves nothing.
    pub fn totals(&self, joint: &Joint, group: u32) -> Option<Totals> {
        let mut members =
            self.members.of(group).iter().map(|&it| self.table.totals_of(it as usize));
        let Some(mut sum) = members.next() else {
            let mut values = joint.values(group).zip(&self.hidden);
            let is_hidden =
                values.any(|((_, id), hidden)| *hidden.get(id as usize).unwrap_or(&true));
            return (!is_hidden).then(|| self.nothing.clone());
        };
        members.for_each(|more| sum.merge(&more));
        Some(sum)
    }
}
