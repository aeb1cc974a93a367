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
use iortop_profile::{NodeId, Value, build};

use crate::column::{Column, RowFigures};
use crate::data::{Cache, Cancellable, Compared, Context};
use crate::draw::text;
use crate::view::{ItemId, Topic, digest};
use crate::widgets::{
    Expansion, Groups, Outline, RowSource, TableBody, TableKind, TableRow, TableView, group_topic,
};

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
    trees: Arc<Compared<Tree>>,
    outline: Outline<Item>,
}

fn node_id(node: Node, is_rest: bool) -> ItemId {
    node.key().into_iter().chain(is_rest.then_some(Value::Number(0))).collect()
}

/// A directory with one entry and no calls of its own shares its line with that entry.
fn entry(mut node: Node) -> Item {
    let sums =
        |node: Node| [Metric::Count, Metric::Time, Metric::Bytes].map(|metric| node.value(metric));
    while let (1, Some(only)) = (node.children().len(), node.children().next())
        && sums(only) == sums(node)
    {
        node = only;
    }
    Item { node: node.id(), digest: digest(&node_id(node, false)), rest: None }
}

pub fn build(
    table: &TableView<impl TableKind>,
    context: &Context,
    cache: &mut Cache,
) -> Cancellable<TableBody> {
    let trees = cache.tree(context, &[Field::Path])?;
    let root = trees.now.root();
    let metrics = table.sort.column.metric().into_iter().chain([Metric::Time, Metric::Count]);
    let metric =
        metrics.filter(|metric| metric.is_additive()).find(|metric| root.value(*metric) > Some(0));
    let weight = |node: Node| metric.and_then(|metric| node.value(metric)).unwrap_or(0);
    let whole = weight(root);

    let sorted = |directory: NodeId| {
        let mut entries: Vec<_> = trees.now.node(directory).children().collect();
        match table.sort.column {
            Column::Label if table.sort.reversed => entries.reverse(),
            Column::Label => {}
            _ => entries.sort_by_cached_key(|node| {
                let before = trees.node_before(*node).map(Node::totals);
                table.sort.key(RowFigures::new(&node.totals(), before.as_ref()), context.scale)
            }),
        }
        entries
    };
    let open = |item: &Item| {
        context.check()?;
        let node = trees.now.node(item.node);
        if item.rest.is_some() || node.children().len() == 0 {
            return Ok((Expansion::Leaf, Vec::new()));
        }
        let chosen = table.branches.get(&node_id(node, false)).copied();
        if !chosen.unwrap_or_else(|| node.children().any(|child| weight(child) > whole / OPENS_AT))
        {
            return Ok((Expansion::Collapsed, Vec::new()));
        }
        let entries = sorted(item.node);
        let matters = |(at, child): &(usize, Node)| *at < FEW || weight(*child) > whole / SHOWN_AT;
        let (shown, rest): (Vec<_>, Vec<_>) =
            entries.iter().copied().enumerate().partition(matters);
        if chosen.is_some() || rest.len() < 2 {
            return Ok((Expansion::Expanded, entries.into_iter().map(entry).collect()));
        }
        let mut totals = Totals::default();
        rest.iter().for_each(|(_, child)| totals.merge(&child.totals()));
        let rest = Item {
            node: item.node,
            digest: digest(&node_id(node, true)),
            rest: Some(Box::new((rest.len(), totals))),
        };
        let shown = shown.into_iter().map(|(_, child)| entry(child));
        Ok((Expansion::Partial, shown.chain([rest]).collect()))
    };
    let outline = Outline::new(sorted(root.id()).into_iter().map(entry).collect(), open)?;
    let layout = table.layout(context, &root.totals());
    TableBody::new(context, layout, &[Field::Path], true, Directories { trees, outline })
}

impl Directories {
    fn node(&self, index: usize) -> Node<'_> {
        self.trees.now.node(self.outline.item(index).node)
    }
}

impl RowSource for Directories {
    fn len(&self) -> usize {
        self.outline.lines.len()
    }

    fn row(&self, index: usize) -> TableRow {
        let (line, node) = (&self.outline.lines[index], self.node(index));
        let row = TableRow {
            id: node_id(node, line.item.rest.is_some()),
            guides: self.outline.guides(index),
            ..TableRow::default()
        };
        if let Some((count, totals)) = line.item.rest.as_deref() {
            // Which of the baseline's entries belong with these is not known, so neither is the change.
            let totals = if self.trees.before.is_some() {
                build!(Totals { uncounted: true })
            } else {
                totals.clone()
            };
            return TableRow { label: format!("… {count} more"), is_rest: true, totals, ..row };
        }
        let parent = self.outline.parent(index).map(|parent| self.node(parent).id());
        let own = std::iter::successors(Some(node), |node| node.parent())
            .take_while(|node| Some(node.id()) != parent);
        let mut components: Vec<_> = own.map(Node::label).collect();
        components.reverse();
        let name = text::show(&components.concat());
        let name = name.strip_prefix('/').filter(|_| parent.is_some()).unwrap_or(&name);
        let (is_file, totals) = (line.expansion == Expansion::Leaf, node.totals());
        TableRow {
            label: if is_file { name.to_owned() } else { format!("{name}/") },
            deleted: is_file && totals.deleted,
            before: self.trees.node_before(node).map(Node::totals),
            totals,
            ..row
        }
    }

    fn position(&self, id: &ItemId) -> Option<usize> {
        let wanted = digest(id);
        self.outline.lines.iter().position(|line| line.item.digest == wanted)
    }

    fn topic(&self, index: usize) -> Option<Topic> {
        let (line, key) = (&self.outline.lines[index], self.node(index).key());
        let file = group_topic(&[Field::Path], &key);
        match line.expansion {
            _ if line.item.rest.is_some() => None,
            Expansion::Leaf => Some(file),
            _ => Some(Topic {
                title: file.title + "/",
                filter: Filter::below(Field::Path, key.first()?),
                ..Topic::default()
            }),
        }
    }

    fn branch(&self, index: usize) -> Option<(ItemId, bool)> {
        self.outline.branch(index).map(|(at, is_open)| (node_id(self.node(at), false), is_open))
    }

    fn row_of_call(&self, call: &Profile) -> Option<(TableRow, Topic)> {
        Groups::row_of_call_by(&[Field::Path], call)
    }
}
