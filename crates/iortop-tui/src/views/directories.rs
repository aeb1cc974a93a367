//! Files as a tree of directories with totals. It opens by itself down to where the time goes.
//!
//! ```text
//!  ▾ /var/lib/pg/            ████▌ 83%
//!  ├ ▸ wal/                  ███▌  61%
//!  └ base/16384/2619         █▏    22%
//! ```

use std::sync::Arc;

use iortop_profile::model::{Field, Metric, Profile, Totals};
use iortop_profile::query::{Filter, Node, Tree};
use iortop_profile::{Cancelled, NodeId, Value, build};

use crate::body::{Key, Subject, digest};
use crate::columns::{Column, Facts, Sort};
use crate::engine::{Folds, Inquiry, Pair, Results};
use crate::listing::{Groups, Listing, Rows};
use crate::outline::{Fold, Outline};
use crate::row::{Row, subject};
use crate::text;
use crate::view::{Tabulation, View};

/// A directory opens by itself if one entry has a twentieth of the whole, and then shows those
/// that have a hundredth, and at least its first few.
const OPENS_AT: u64 = 20;
const SHOWN_AT: u64 = 100;
const FEW: usize = 3;

struct Item {
    /// For the rest of a directory, that directory.
    node: NodeId,
    digest: u64,
    /// How many entries are not shown, and their totals.
    rest: Option<Box<(usize, Totals)>>,
}

struct Directories {
    trees: Arc<Pair<Tree>>,
    outline: Outline<Item>,
}

fn key(node: Node, is_rest: bool) -> Key {
    node.key().into_iter().chain(is_rest.then_some(Value::Number(0))).collect()
}

/// The same node in the baseline.
pub fn before<'a>(trees: &'a Pair<Tree>, node: Node) -> Option<Node<'a>> {
    let (tree, trail) = (trees.before.as_ref()?, node.trail());
    Some(tree.find(&trail)).filter(|found| found.depth() == trail.len())
}

/// A directory with one entry and no calls of its own shares its line with that entry.
fn entry(mut node: Node) -> Item {
    let sums =
        |node: Node| [Metric::Count, Metric::Time, Metric::Bytes].map(|metric| node.value(metric));
    while let Some(only) = node
        .children()
        .next()
        .filter(|only| node.children().len() == 1 && sums(*only) == sums(node))
    {
        node = only;
    }
    Item { node: node.id(), digest: digest(&key(node, false)), rest: None }
}

fn sorted<'a>(
    inquiry: &Inquiry,
    trees: &Pair<Tree>,
    directory: Node<'a>,
    sort: Sort,
) -> Vec<Node<'a>> {
    let mut entries: Vec<_> = directory.children().collect();
    match sort.column {
        Column::Label if sort.reversed => entries.reverse(),
        Column::Label => {}
        column => entries.sort_by_cached_key(|node| {
            let before = before(trees, *node).map(Node::totals);
            column.rank(
                Facts { totals: &node.totals(), before: before.as_ref(), process: None },
                inquiry.scale,
                sort.reversed,
            )
        }),
    }
    entries
}

pub fn build(
    inquiry: &Inquiry,
    results: &mut Results,
    table: &Tabulation,
    folds: &Folds,
) -> Result<Listing, Cancelled> {
    let trees = results.tree(inquiry, &[Field::Path])?;
    let root = trees.now.root();
    let metrics = table.sort.column.metric().into_iter().chain([Metric::Time, Metric::Count]);
    let metric =
        metrics.filter(|metric| metric.is_additive()).find(|metric| root.value(*metric) > Some(0));
    let weight = |node: Node| metric.and_then(|metric| node.value(metric)).unwrap_or(0);
    let whole = weight(root);

    let open = |item: &Item| {
        inquiry.check()?;
        let node = trees.now.node(item.node);
        if item.rest.is_some() || node.children().len() == 0 {
            return Ok((Fold::Leaf, Vec::new()));
        }
        let chosen = folds.get(&key(node, false)).copied();
        if !chosen.unwrap_or_else(|| node.children().any(|child| weight(child) > whole / OPENS_AT))
        {
            return Ok((Fold::Folded, Vec::new()));
        }
        let entries = sorted(inquiry, &trees, node, table.sort);
        let matters = |(at, child): &(usize, Node)| *at < FEW || weight(*child) > whole / SHOWN_AT;
        let (shown, rest): (Vec<_>, Vec<_>) =
            entries.iter().copied().enumerate().partition(matters);
        if chosen.is_some() || rest.len() < 2 {
            return Ok((Fold::Unfolded, entries.into_iter().map(entry).collect()));
        }
        let mut totals = Totals::default();
        rest.iter().for_each(|(_, child)| totals.merge(&child.totals()));
        let rest = Item {
            node: item.node,
            digest: digest(&key(node, true)),
            rest: Some(Box::new((rest.len(), totals))),
        };
        Ok((Fold::Partly, shown.into_iter().map(|(_, child)| entry(child)).chain([rest]).collect()))
    };
    let outline = Outline::new(
        sorted(inquiry, &trees, root, table.sort).into_iter().map(entry).collect(),
        open,
    )?;
    let shape = super::shape(inquiry, View::Files, table, &root.totals());
    Listing::new(inquiry, shape, &[Field::Path], true, Directories { trees, outline })
}

impl Directories {
    fn node(&self, index: usize) -> Node<'_> {
        self.trees.now.node(self.outline.0[index].item.node)
    }
}

impl Rows for Directories {
    fn len(&self) -> usize {
        self.outline.0.len()
    }

    fn row(&self, index: usize) -> Row {
        let (line, node) = (&self.outline.0[index], self.node(index));
        let row = Row {
            key: key(node, line.item.rest.is_some()),
            guides: self.outline.guides(index),
            ..Row::default()
        };
        if let Some((count, totals)) = line.item.rest.as_deref() {
            // Which of the baseline's entries belong with these is not known, so neither is the change.
            let totals = if self.trees.before.is_some() {
                build!(Totals { uncounted: true })
            } else {
                totals.clone()
            };
            return Row { label: format!("… {count} more"), is_rest: true, totals, ..row };
        }
        let parent = self.outline.parent(index).map(|parent| self.node(parent).id());
        let own = std::iter::successors(Some(node), |node| node.parent())
            .take_while(|node| Some(node.id()) != parent);
        let mut components: Vec<_> = own.map(Node::label).collect();
        components.reverse();
        let name = text::show(&components.concat());
        let name = name.strip_prefix('/').filter(|_| parent.is_some()).unwrap_or(&name);
        let (is_file, totals) = (line.fold == Fold::Leaf, node.totals());
        Row {
            label: if is_file { name.to_owned() } else { format!("{name}/") },
            deleted: is_file && totals.deleted,
            before: before(&self.trees, node).map(Node::totals),
            totals,
            ..row
        }
    }

    fn position(&self, key: &Key) -> Option<usize> {
        let wanted = digest(key);
        self.outline.0.iter().position(|line| line.item.digest == wanted)
    }

    fn subject(&self, index: usize) -> Option<Subject> {
        let (line, key) = (&self.outline.0[index], self.node(index).key());
        let file = subject(&[Field::Path], &key);
        match line.fold {
            _ if line.item.rest.is_some() => None,
            Fold::Leaf => Some(file),
            _ => Some(Subject {
                title: file.title + "/",
                terms: Filter::term_below(Field::Path, key.first()?),
                ..Subject::default()
            }),
        }
    }

    fn branch(&self, index: usize) -> Option<(Key, bool)> {
        self.outline.branch(index).map(|(at, is_open)| (key(self.node(at), false), is_open))
    }

    fn stand_in(&self, call: &Profile) -> Option<(Row, Subject)> {
        Groups::stand_in_by(&[Field::Path], call)
    }
}
