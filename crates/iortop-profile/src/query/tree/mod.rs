//! A query's groups as frames.

mod gains;

use std::sync::OnceLock;

use super::{Column, Dictionary, Keys, Query, Rows, Sums};
use crate::model::packed::{Packed, PackedAt};
use crate::model::segment::Tally;
use crate::model::{Field, Metric, Profile, Totals};
use crate::query::Filter;
use crate::store::{Buckets, Pairs, narrow};
use crate::{Cancel, Cancelled, Name, Value};

/// The groups of a query as frames: a level for each field, path component and function.
/// A value that is unknown or empty makes no frame.
#[derive(Debug)]
pub struct Tree {
    dictionaries: Vec<Dictionary>,
    /// The root first, and a parent before its children.
    frames: Vec<StoredNode>,
    children: Buckets,
    figures: Vec<PackedAt>,
    packed: Packed,
    /// What each frame weighs by growth, once that has been asked for.
    gains: OnceLock<Vec<u64>>,
    pub(crate) is_folded_further: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct StoredNode {
    parent: u32,
    /// Which dictionary, and which of its nodes.
    level: u32,
    value: u32,
}

/// One frame of a [`Tree`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    at: u32,
}

/// Names a node within its own tree; the default is the root. To find the same frame in another
/// tree, use [`Node::trail`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl Profile {
    /// The query's groups as the frames of a flame graph.
    pub fn tree(&self, query: &Query, cancel: &Cancel) -> Result<Tree, Cancelled> {
        self.tree_of_at_most(usize::MAX, query, cancel)?.ok_or(Cancelled)
    }

    pub(crate) fn tree_of_at_most(
        &self,
        most_frames: usize,
        query: &Query,
        cancel: &Cancel,
    ) -> Result<Option<Tree>, Cancelled> {
        let (rows, mut keys) = (Rows::within(self, query.span), Keys::new(&query.by));
        let mut assigned = rows
            .assign(&query.filter, cancel, |at, segment, row| Some(keys.group(at, segment, row)))?;
        keys.close();
        let (frames, frame_of_group) = lay_out(&keys, most_frames, cancel)?;
        if frames.len() > most_frames {
            return Ok(None);
        }
        for group in assigned.iter_mut().filter(|group| **group != Buckets::NONE) {
            *group = frame_of_group[*group as usize];
        }
        let Keys { dictionaries, .. } = keys;
        let sums = rows.sums(assigned, frames.len(), cancel)?;
        let parents: Vec<_> = frames.iter().map(|frame| frame.parent).collect();
        let mut children = Buckets::new(&parents, frames.len());
        drop((parents, frame_of_group));
        children.sort_by_label(|at| {
            let frame = frames[at as usize];
            dictionaries[frame.level as usize].values.label(frame.value)
        });
        let figures = vec![PackedAt::default(); frames.len()];
        let mut tree = Tree {
            dictionaries,
            frames,
            children,
            figures,
            packed: Packed::default(),
            gains: OnceLock::new(),
            is_folded_further: false,
        };
        let totals = tree.sum(sums, cancel)?.finish(rows.sources());
        tree.figures[0] = tree.packed.push_totals(&totals);
        tree.packed.shrink();
        Ok(Some(tree))
    }
}

/// The frames, and the one at which each group ends. It stops once there are more than `most`.
fn lay_out(
    keys: &Keys,
    most: usize,
    cancel: &Cancel,
) -> Result<(Vec<StoredNode>, Vec<u32>), Cancelled> {
    let mut frames = vec![StoredNode { parent: Buckets::NONE, level: 0, value: 0 }];
    // For each level, its frames by their numbers as pairs.
    let mut levels: Vec<(Pairs, Vec<u32>)> =
        keys.dictionaries.iter().map(|_| Default::default()).collect();
    // The frames of the previous group: the next mostly starts with the same.
    let (mut trail, mut values) = (Vec::<u32>::new(), Vec::new());
    let mut ends = Vec::with_capacity(keys.groups);
    for group in 0..narrow(keys.groups) {
        cancel.check()?;
        let (mut parent, mut depth) = (0, 0);
        for (level, (dictionary, &value)) in
            (0..).zip(keys.dictionaries.iter().zip(keys.key(group)))
        {
            if value != Dictionary::UNKNOWN {
                values.extend(dictionary.values.ancestors(value));
            }
            while let Some(value) = values.pop() {
                let frame = StoredNode { parent, level, value };
                if trail.get(depth).is_none_or(|&at| frames[at as usize] != frame) {
                    let (pairs, known) = &mut levels[level as usize];
                    // A path has few parents, and a parent has few of anything else.
                    let pair = match dictionary.field.is_of_path() {
                        true => pairs.intern(value, parent),
                        false => pairs.intern(parent, value),
                    };
                    if pair as usize == known.len() {
                        known.push(narrow(frames.len()));
                        frames.push(frame);
                    }
                    trail.truncate(depth);
                    trail.push(known[pair as usize]);
                }
                (parent, depth) = (trail[depth], depth + 1);
            }
        }
        ends.push(parent);
        if frames.len() > most {
            break;
        }
    }
    Ok((frames, ends))
}

impl Tree {
    /// Whether [`Profile::tree_within`] has folded detail that the profile itself still has.
    pub fn is_folded_further(&self) -> bool {
        self.is_folded_further
    }

    /// Packs the totals of every frame, children first, and returns the root's.
    fn sum(&mut self, mut sums: Sums, cancel: &Cancel) -> Result<Tally, Cancelled> {
        // A chain of only children shares one tally, so only the forks above a frame hold one.
        let (mut forks, mut tally) = (Vec::<Tally>::new(), Tally::default());
        let mut open = vec![(0, 0)];
        while let Some((at, next)) = open.pop() {
            let children = self.children.of(at);
            match next {
                0 => {}
                1 if children.len() == 1 => {}
                1 => forks.push(std::mem::take(&mut tally)),
                _ => {
                    forks.last_mut().expect("pushed at 1").merge(&tally);
                    tally.clear();
                }
            }
            if let Some(&child) = children.get(next) {
                open.extend([(at, next + 1), (child, 0)]);
                continue;
            }
            if children.len() > 1 {
                tally = forks.pop().expect("pushed at 1");
            }
            self.figures[at as usize] = match (children, sums.add_to(&mut tally, at, cancel)?) {
                ([only], false) => self.figures[*only as usize],
                _ => self.packed.push_totals(tally.totals()),
            };
        }
        Ok(tally)
    }

    /// The frame that stands for everything.
    pub fn root(&self) -> Node<'_> {
        Node { tree: self, at: 0 }
    }

    /// The node with this id, or the root if there is none.
    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { tree: self, at: if (id.0 as usize) < self.frames.len() { id.0 } else { 0 } }
    }

    /// The frame at the end of `trail`, or the deepest one along it that this tree has.
    pub fn find(&self, trail: &[(Field, Name)]) -> Node<'_> {
        let mut node = self.root();
        for (field, label) in trail {
            let Some(child) = node.child(*field, label) else { break };
            node = child;
        }
        node
    }
}

impl<'a> Node<'a> {
    /// What [`Tree::node`] finds it by.
    pub fn id(self) -> NodeId {
        NodeId(self.at)
    }

    fn frame(self) -> Option<(&'a Dictionary, StoredNode)> {
        let frame = self.tree.frames[self.at as usize];
        (self.at != 0).then(|| (&self.tree.dictionaries[frame.level as usize], frame))
    }

    /// Empty for the root.
    pub fn label(self) -> &'a [u8] {
        self.frame().map_or(&[], |(dictionary, frame)| dictionary.values.label(frame.value))
    }

    /// The field that it is a value or a part of; `None` for the root.
    pub fn field(self) -> Option<Field> {
        self.frame().map(|(dictionary, _)| dictionary.field)
    }

    /// The metric of this frame and all below it. A frame cannot be narrower than nothing, so by growth
    /// it weighs what grew below it, and what shrank is left out. [`Self::totals`] has the net figure.
    pub fn value(self, metric: Metric) -> Option<u64> {
        let figure = self.figure(Column::Metric(metric))?;
        Some(match metric {
            Metric::Growth => {
                self.tree.gains.get_or_init(|| self.tree.weigh_gains())[self.at as usize]
            }
            _ => figure,
        })
    }

    /// A number in the order of the column, as [`Column::figure`] gives it.
    pub fn figure(self, column: Column) -> Option<u64> {
        let at = self.tree.figures[self.at as usize];
        column.figure(&self.tree.packed.totals(at, column.needs_histograms()))
    }

    /// The part of an additive metric that is in no frame below.
    pub fn own(self, metric: Metric) -> Option<u64> {
        let below = self.children().filter_map(|child| child.value(metric));
        Some(below.fold(self.value(metric)?, u64::saturating_sub))
    }

    /// The totals of this frame and all below it.
    pub fn totals(self) -> Totals {
        self.tree.packed.totals(self.tree.figures[self.at as usize], true)
    }

    /// In the order of their labels, so that frames keep their place.
    pub fn children(self) -> impl ExactSizeIterator<Item = Node<'a>> + DoubleEndedIterator + Clone {
        self.tree.children.of(self.at).iter().map(move |&at| Node { at, ..self })
    }

    fn child(self, field: Field, label: &[u8]) -> Option<Self> {
        let children = self.tree.children.of(self.at);
        let first = children.partition_point(|&at| Node { at, ..self }.label() < label);
        let same = self.children().skip(first).take_while(|child| child.label() == label);
        same.into_iter().find(|child| child.field() == Some(field))
    }

    /// `None` for the root.
    pub fn parent(self) -> Option<Self> {
        self.frame().map(|(_, frame)| Node { at: frame.parent, ..self })
    }

    fn upwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.parent())
    }

    /// The root's is 0.
    pub fn depth(self) -> usize {
        self.upwards().count() - 1
    }

    /// The frames from below the root down to this one. It names the frame in any tree.
    pub fn trail(self) -> Vec<(Field, Name)> {
        let steps = self.upwards().filter_map(|node| Some((node.field()?, node.label().into())));
        let mut trail: Vec<_> = steps.collect();
        trail.reverse();
        trail
    }

    /// A value for each field of the query up to this frame's, whose own may be only the start of
    /// a path or a stack. A field that made no frame is unknown.
    pub fn key(self) -> Vec<Value> {
        let mut key = Vec::new();
        for (dictionary, frame) in self.upwards().filter_map(Self::frame) {
            let level = frame.level as usize;
            key.resize(key.len().max(level + 1), Value::Unknown);
            if key[level] == Value::Unknown {
                key[level] = dictionary.value(frame.value);
            }
        }
        key
    }

    /// The filter for the rows of this frame and all below it.
    pub fn filter(self) -> Filter {
        let key = self.key();
        let known = key.iter().enumerate().filter(|(_, value)| **value != Value::Unknown);
        let terms = known.map(|(level, value)| match self.tree.dictionaries[level].field {
            field if level + 1 == key.len() => Filter::below(field, value),
            field => Filter::exactly(field, value),
        });
        terms.collect()
    }
}

impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Node").field(&self.trail()).finish()
    }
}
