//! Files: a row for each path, directory, name, extension, mount or device.
//!
//! ```text
//!  PATH                                TIME▼ CALLS/s  READ/s  WRITE/s  CACHED    P99  TOP PROCESS
//!  /var/lib/pg/wal/0000000100A7    ███▌ 61%     1.9k       0      15M       -  4.2ms  postgres 912
//! ```

mod tree;

use iortop_profile::model::{Field, Metric};
use iortop_profile::query::{Column as Figure, Node, Table};
use iortop_profile::words::Percent;

use crate::action::{Action, ViewId};
use crate::data::{Cache, Cancellable, Context};
use crate::draw::text;
use crate::widgets::{TREE, TableBody, TableKind, TableView};

pub const ID: ViewId = ViewId("Files");

#[derive(Clone, Debug, PartialEq)]
pub struct Files;

impl TableKind for Files {
    const ID: ViewId = ID;
    const GROUPINGS: &[Field] = &[
        Field::Path,
        Field::Dir,
        Field::Name,
        Field::Ext,
        Field::Mount,
        Field::Device,
        Field::Hostpath,
        Field::Volume,
    ];
    const HAS_TREE: bool = true;

    fn label(table: &TableView<Self>) -> (String, usize) {
        let is_short = matches!(table.group, Field::Ext | Field::Mount | Field::Device);
        (table.group.heading(), if is_short { 28 } else { usize::MAX })
    }

    fn build(
        table: &TableView<Self>,
        context: &Context,
        cache: &mut Cache,
    ) -> Cancellable<TableBody> {
        if table.tree && table.group == Field::Path {
            return tree::build(table, context, cache);
        }
        let mut body = table.flat(context, cache)?;
        if table.group == Field::Path && is_diffuse(&cache.table(context, &[Field::Path])?.now) {
            body.footnote = Some((cache.footnote(context, busy_directories)?, Action::Own(TREE)));
        }
        Ok(body)
    }
}

/// Whether no file has half of the time, as in a build or a backup.
fn is_diffuse(files: &Table) -> bool {
    let half = files.totals().get(Metric::Time).unwrap_or(0) / 2;
    half > 0
        && (0..files.len())
            .all(|file| files.figure(file, Figure::Metric(Metric::Time)) < Some(half))
}

/// Names the deepest directories that each have a fifth of the time.
fn busy_directories(context: &Context) -> Cancellable<String> {
    let tree = context.profile.tree(&context.query(&[Field::Dir]), context.cancel)?;
    let time = |node: &Node| node.value(Metric::Time).unwrap_or(0);
    let whole = time(&tree.root());
    let (mut busy, mut pending) = (Vec::new(), vec![tree.root()]);
    while let Some(node) = pending.pop() {
        let heavy: Vec<_> = node.children().filter(|child| time(child) > whole / 5).collect();
        // Its subdirectories stand for it only if they have most of its time.
        if node.parent().is_none()
            || heavy.iter().map(|child| time(child) as f64).sum::<f64>() > time(&node) as f64 * 0.6
        {
            pending.extend(heavy);
        } else {
            busy.push(node);
        }
    }
    busy.sort_by_key(|node| std::cmp::Reverse(time(node)));
    let room = (context.width().saturating_sub(34) / busy.len().max(1)).saturating_sub(6).max(12);
    let named = busy.iter().map(|node| {
        let path: Vec<u8> =
            node.trail().iter().flat_map(|(_, part)| part.iter().copied()).collect();
        let path = text::cut_middle(&text::show(&path), room);
        format!("{path} {}", Percent(time(node) as f64 / whole as f64))
    });
    let named = named.collect::<Vec<_>>().join(", ");
    Ok(if named.is_empty() { named } else { format!("most time in {named}") })
}
