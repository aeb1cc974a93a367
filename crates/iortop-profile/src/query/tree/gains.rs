//! The widths of frames by growth, which can be negative where a width cannot.

use super::{Node, Tree};
use crate::model::{Metric, Subject};
use crate::store::narrow;

impl Tree {
    /// For each frame, what grew in it and below it.
    ///
    /// A file that one call fills and another empties has not grown. So the frames of calls and code
    /// share the net growth of the file or process above them, in proportion to what each added.
    pub(super) fn weigh_gains(&self) -> Vec<u64> {
        let nodes = || (0..narrow(self.frames.len())).map(|at| Node { tree: self, at });
        let net = Vec::from_iter(nodes().map(|node| {
            let totals = self.packed.totals(self.figures[node.at as usize], false);
            totals.net(Metric::Growth).unwrap_or(0)
        }));
        let mut own = Vec::from_iter(nodes().map(|node| {
            let below: i128 = node.children().map(|child| net[child.at as usize]).sum();
            u64::try_from(net[node.at as usize] - below).unwrap_or(0)
        }));
        let gross = self.sum_upwards(own.clone());

        let is_call = |node: Node| {
            node.field().is_some_and(|it| matches!(it.subject(), Subject::Call | Subject::Code))
        };
        let mut scales = vec![1.0; own.len()];
        for node in nodes().skip(1) {
            let at = node.at as usize;
            scales[at] = scales[self.frames[at].parent as usize];
            if gross[at] > 0 && !is_call(node) && node.children().all(is_call) {
                scales[at] *= net[at].max(0) as f64 / gross[at] as f64;
            }
            own[at] = (own[at] as f64 * scales[at]).round() as u64;
        }
        self.sum_upwards(own)
    }

    /// Adds each frame's weight to those above it.
    fn sum_upwards(&self, mut weights: Vec<u64>) -> Vec<u64> {
        for (at, frame) in self.frames.iter().enumerate().skip(1).rev() {
            let parent = frame.parent as usize;
            weights[parent] = weights[parent].saturating_add(weights[at]);
        }
        weights
    }
}
