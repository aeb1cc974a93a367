//! A flame graph as a flat list, which every writer can walk without recursion.

use std::cmp::Reverse;

use iortop_profile::{Field, Metric, Node};

/// Stands for the calls that have no frame at all, as most formats cannot weigh the root itself.
pub(super) const NO_FRAMES: &[u8] = b"[no stack]";

pub(super) struct Frame<'a> {
    /// 0 for a child of the root.
    pub depth: usize,
    pub label: &'a [u8],
    pub field: Option<Field>,
    /// What this frame weighs by itself is what `node` does without its children.
    node: Node<'a>,
    /// False where `--top` has left out the stack that ends here.
    counts: bool,
}

impl Frame<'_> {
    /// What it weighs without the frames below it.
    pub(super) fn own(&self, metric: Metric) -> u64 {
        if self.counts { self.node.own(metric).unwrap_or(0) } else { 0 }
    }
}

pub(super) struct Flame<'a> {
    /// Each frame is followed by those below it. The root is not among them.
    pub frames: Vec<Frame<'a>>,
    /// The metrics that can weigh it.
    pub metrics: Vec<Metric>,
    /// What was left out.
    pub note: Option<String>,
}

impl<'a> Flame<'a> {
    pub(super) fn new(root: Node<'a>, metric: Metric, top: Option<usize>) -> Self {
        let weighs = |m: Metric| m == metric || m.is_additive() && root.value(m).is_some();
        let metrics: Vec<_> = Metric::ALL.into_iter().filter(|&m| weighs(m)).collect();
        let mut frames = Vec::new();
        if metrics.iter().any(|&metric| root.own(metric) > Some(0)) {
            frames.push(Frame {
                depth: 0,
                label: NO_FRAMES,
                field: None,
                node: root,
                counts: true,
            });
        }
        let mut levels = vec![root.children()];
        while let Some(level) = levels.last_mut() {
            if let Some(node) = level.next() {
                let (depth, label, field) = (levels.len() - 1, node.label(), node.field());
                frames.push(Frame { depth, label, field, node, counts: true });
                levels.push(node.children());
            } else {
                levels.pop();
            }
        }
        let note = top.and_then(|top| keep_heaviest(&mut frames, metric, top));
        Self { frames, metrics, note }
    }

    pub(super) fn own(&self, metric: Metric) -> Vec<u64> {
        self.frames.iter().map(|frame| frame.own(metric)).collect()
    }

    /// What each frame weighs with those below it.
    pub(super) fn totals(&self, metric: Metric) -> Vec<u64> {
        sum_up(self.frames.iter().map(|frame| frame.depth), self.own(metric))
    }
}

/// Adds each of `values` to the frames above it.
pub(super) fn sum_up(
    depths: impl DoubleEndedIterator<Item = usize> + ExactSizeIterator,
    mut values: Vec<u64>,
) -> Vec<u64> {
    // Going backwards, `pending[depth]` is the sum of the frames that wait for their parent.
    let mut pending: Vec<u64> = Vec::new();
    for (depth, value) in depths.zip(&mut values).rev() {
        pending.resize(depth + 2, 0);
        *value = value.saturating_add(pending.pop().unwrap_or(0));
        pending[depth] = pending[depth].saturating_add(*value);
    }
    values
}

fn keep_heaviest(frames: &mut [Frame<'_>], metric: Metric, top: usize) -> Option<String> {
    let mut order: Vec<_> = frames.iter().map(|f| Reverse(f.own(metric))).zip(0..).collect();
    order.sort_unstable();
    let stacks = order.iter().filter(|(own, _)| own.0 > 0).count();
    if stacks <= top {
        return None;
    }
    for &(_, index) in &order[top..] {
        frames[index as usize].counts = false;
    }
    Some(format!("only the heaviest {top} of {stacks} stacks by {metric} are shown"))
}

/// The frames from the root to the current one, joined by `;`.
#[derive(Default)]
pub(super) struct Line {
    text: String,
    ends: Vec<usize>,
}

impl Line {
    pub(super) fn enter(&mut self, depth: usize, label: &str) -> &str {
        self.ends.truncate(depth);
        self.text.truncate(self.ends.last().copied().unwrap_or(0));
        if depth > 0 {
            self.text.push(';');
        }
        self.text.push_str(label);
        self.ends.push(self.text.len());
        &self.text
    }
}
