//! A flame graph as a flat list, which every writer can walk without recursion.

pub mod colour;
pub mod picture;

use std::cmp::Reverse;

use iortop_profile::model::{Field, Metric};
use iortop_profile::query::Node;

/// Stands for the calls that have no frame at all, as most formats cannot weigh the root itself.
pub const NO_FRAMES: &[u8] = b"[no stack]";

pub struct Frame<'a> {
    /// If this is the root, the frame is [`NO_FRAMES`], and has only the root's own weight.
    node: Node<'a>,
    depth: u32,
    /// False where `--top` has left out the stack that ends here.
    counts: bool,
}

impl<'a> Frame<'a> {
    /// 0 for a child of the root.
    pub fn depth(&self) -> usize {
        self.depth as usize
    }

    pub fn field(&self) -> Option<Field> {
        self.node.field()
    }

    pub fn label(&self) -> &'a [u8] {
        if self.field().is_some() { self.node.label() } else { NO_FRAMES }
    }

    /// What it weighs without the frames below it.
    pub fn own(&self, metric: Metric) -> u64 {
        if self.counts { self.node.own(metric).unwrap_or(0) } else { 0 }
    }
}

pub struct Flame<'a> {
    /// Each frame is followed by those below it. The root is not among them.
    pub frames: Vec<Frame<'a>>,
    /// The metrics that can weigh it.
    pub metrics: Vec<Metric>,
    /// Says what `--top` left out, if it left out anything.
    pub note: Option<String>,
}

impl<'a> Flame<'a> {
    pub fn new(root: Node<'a>, metric: Metric, top: Option<usize>) -> Self {
        let weighs = |m: Metric| m == metric || m.is_additive() && root.value(m).is_some();
        let metrics: Vec<_> = Metric::ALL.iter().copied().filter(|&m| weighs(m)).collect();
        let mut frames = Vec::new();
        if metrics.iter().any(|&metric| root.own(metric) > Some(0)) {
            frames.push(Frame { node: root, depth: 0, counts: true });
        }
        let mut levels = vec![root.children()];
        while let Some(level) = levels.last_mut() {
            if let Some(node) = level.next() {
                frames.push(Frame { node, depth: levels.len() as u32 - 1, counts: true });
                levels.push(node.children());
            } else {
                levels.pop();
            }
        }
        let note = top.and_then(|top| keep_heaviest(&mut frames, metric, top));
        Self { frames, metrics, note }
    }

    /// What each frame weighs with those below it.
    pub fn totals(&self, metric: Metric) -> Vec<u64> {
        let frames = self.frames.iter();
        if self.note.is_some() {
            return sum_up(
                frames.clone().map(Frame::depth),
                frames.map(|f| f.own(metric)).collect(),
            );
        }
        let total =
            |frame: &Frame<'_>| frame.field().map(|_| frame.node.value(metric).unwrap_or(0));
        frames.map(|frame| total(frame).unwrap_or_else(|| frame.own(metric))).collect()
    }
}

/// Adds each of `values` to the frames above it.
pub fn sum_up(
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
pub struct Line {
    text: String,
    ends: Vec<usize>,
}

impl Line {
    pub fn enter(&mut self, depth: usize, label: &str) -> &str {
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
