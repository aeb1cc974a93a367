//! Files: a row for each path, directory, name, extension or mount.
//!
//! ```text
//!  PATH                                TIME▼ CALLS/s  READ/s  WRITE/s  CACHED    P99  TOP PROCESS
//!  /var/lib/pg/wal/0000000100A7    ███▌ 61%     1.9k       0      15M       -  4.2ms  postgres 912
//! ```

use iortop_profile::Cancelled;
use iortop_profile::model::{Field, Metric};
use iortop_profile::query::{Column, Node, Table};

use crate::columns::{Column as C, percent};
use crate::engine::Inquiry;
use crate::table::{Columns, ON_DEMAND};
use crate::text;

pub const COLUMNS: Columns = &[
    (C::Time, 0),
    (C::Spent, 8),
    (C::Calls, 2),
    (C::Read, 3),
    (C::Write, 3),
    (C::Cached, 5),
    (C::DiskRead, 11),
    (C::DiskWrite, 11),
    (C::Syncs, 10),
    (C::Size, 12),
    (C::Sequential, 13),
    (C::P50, ON_DEMAND),
    (C::P99, 4),
    (C::Max, 14),
    (C::Errors, 6),
    (C::Misses, 9),
    (C::Trend, 7),
    (C::Who, 1),
];

/// Whether no file has half of the time, as in a build or a backup.
pub fn is_diffuse(files: &Table) -> bool {
    let half = files.totals().get(Metric::Time).unwrap_or(0) / 2;
    half > 0
        && (0..files.len())
            .all(|file| files.figure(file, Column::Metric(Metric::Time)) < Some(half))
}

/// Names the deepest directories that each have a fifth of the time.
pub fn busy_directories(inquiry: &Inquiry) -> Result<String, Cancelled> {
    let tree = inquiry.profile.tree(&inquiry.query(&[Field::Dir]), inquiry.cancel)?;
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
    let room = (inquiry.width().saturating_sub(34) / busy.len().max(1)).saturating_sub(6).max(12);
    let named = busy.iter().map(|node| {
        let path: Vec<u8> =
            node.trail().iter().flat_map(|(_, part)| part.iter().copied()).collect();
        format!(
            "{} {}",
            text::cut_middle(&text::show(&path), room),
            percent(time(node) as f64 / whole as f64)
        )
    });
    let named = named.collect::<Vec<_>>().join(", ");
    Ok(if named.is_empty() { named } else { format!("most time in {named}") })
}
