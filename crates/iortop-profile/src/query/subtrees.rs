//! Directories with all that is below them.

use std::cmp::Reverse;

use super::{Group, Node, Query};
use crate::model::{Field, Metric, Profile};
use crate::{Cancel, Cancelled};

impl Profile {
    /// The directories that have a twentieth of `metric` with all that is below them, the heaviest first.
    /// One is left out if nearly all of that is in a single directory below it. The query's own fields
    /// play no part.
    pub fn subtrees(
        &self,
        query: &Query,
        metric: Metric,
        cancel: &Cancel,
    ) -> Result<Vec<Group>, Cancelled> {
        let tree = self.tree(&Query { by: vec![Field::Dir], ..query.clone() }, cancel)?;
        let weight = |node: &Node| node.value(metric).unwrap_or(0);
        let (least, mut found, mut pending) =
            (weight(&tree.root()) / 20, Vec::new(), vec![tree.root()]);
        while let Some(node) = pending.pop() {
            let heavy: Vec<_> = node.children().filter(|child| weight(child) > least).collect();
            let is_a_way =
                heavy.iter().any(|child| weight(child) as f64 >= 0.9 * weight(&node) as f64);
            found.extend((node.parent().is_some() && !is_a_way).then_some(node));
            pending.extend(heavy);
        }
        found.sort_by_key(|node| Reverse(weight(node)));
        let group = |node: Node| Group { key: node.key(), totals: node.totals(), deleted: false };
        Ok(found.into_iter().map(group).collect())
    }
}
