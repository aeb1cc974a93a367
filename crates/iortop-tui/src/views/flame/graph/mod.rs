//! The frames of the graph. They are laid out on the worker, so that a redraw costs only its cells,
//! however many frames the profile has.

mod draw;

use std::collections::HashMap;
use std::sync::Arc;

use iortop_profile::model::{Field, Metric};
use iortop_profile::query::{Filter, Node, Tree};
use iortop_profile::{NodeId, Value};

use super::search::{Found, Search};
use super::split::{self, Child};
use crate::action::Move;
use crate::column::Scale;
use crate::data::{Cancellable, Compared, Context};
use crate::draw::Canvas;
use crate::view::{Body, Cursor, Destination, DrawState, ItemId, digest};
use crate::views::files;

/// Siblings that are too narrow for a frame each.
#[derive(Clone, Copy)]
struct Merged {
    /// How many heavier siblings are not among them.
    heavier: usize,
    count: usize,
}

struct FlameFrame {
    /// For a merged frame, the parent of what it holds.
    node: NodeId,
    merged: Option<Merged>,
    parent: usize,
    depth: usize,
    x: usize,
    cells: usize,
    weight: u64,
    matches: bool,
}

pub struct Graph {
    trees: Arc<Compared<Tree>>,
    order: Vec<Field>,
    metric: Metric,
    scale: Scale,
    /// By depth, then from left to right.
    frames: Vec<FlameFrame>,
    /// The index of the frame that is zoomed to. It and its ancestors are alone on their lines, so
    /// this is also its depth.
    zoomed: usize,
    /// Frames by the digest of their ids.
    places: HashMap<u64, usize>,
    search: Option<(String, Found)>,
}

fn chain(digest_so_far: u64, step: &Value) -> u64 {
    digest(&(digest_so_far, step))
}

impl Graph {
    pub fn new(
        context: &Context,
        trees: Arc<Compared<Tree>>,
        order: &[Field],
        metric: Metric,
        zoom: &ItemId,
        search: &str,
    ) -> Cancellable<Self> {
        let mut graph = Self {
            trees: trees.clone(),
            order: order.to_vec(),
            metric,
            scale: context.scale,
            frames: Vec::new(),
            zoomed: 0,
            places: HashMap::new(),
            search: None,
        };
        let root = trees.now.root();
        let Some(weight @ 1..) = root.value(metric) else { return Ok(graph) };
        let cells = context.width().max(1);
        graph.frames.push(FlameFrame {
            node: root.id(),
            merged: None,
            parent: 0,
            depth: 0,
            x: 0,
            cells,
            weight,
            matches: false,
        });
        graph.zoom(&trees.now, zoom);

        let finder = Search::new(search);
        let mut at = graph.zoomed;
        while at < graph.frames.len() {
            context.check()?;
            if graph.frames[at].merged.is_none() || at == graph.zoomed {
                graph.add_children(context, &trees.now, at, finder.as_ref())?;
            }
            at += 1;
        }
        if let Some(finder) = finder {
            for frame in graph.frames.iter_mut().filter(|frame| frame.merged.is_none()) {
                frame.matches = finder.matches(trees.now.node(frame.node));
            }
            graph.search =
                Some((search.to_owned(), finder.below(context, [root].into_iter(), metric)?));
        }
        graph.index();
        Ok(graph)
    }

    /// The children that a frame holds, less those that weigh nothing.
    fn children(&self, node: Node, merged: Option<Merged>) -> Vec<Child> {
        let weights = node.children().map(|child| child.value(self.metric).unwrap_or(0));
        let children = weights.enumerate().filter(|(_, weight)| *weight > 0).collect();
        split::without_heaviest(children, merged.map_or(0, |merged| merged.heavier))
    }

    /// Gives a whole line to each frame down to `zoom`, or as far along as this window has it.
    fn zoom(&mut self, tree: &Tree, zoom: &ItemId) {
        for step in zoom {
            let above = &self.frames[self.zoomed];
            let node = tree.node(above.node);
            let (node, merged, weight) = match step {
                Value::Text(label) => match node.children().find(|child| child.label() == &**label)
                {
                    Some(child) => (child, None, child.value(self.metric).unwrap_or(0)),
                    None => return,
                },
                Value::Number(heavier) => {
                    let merged = Merged { heavier: *heavier as usize, count: 0 };
                    let held = self.children(node, Some(merged));
                    (node, Some(Merged { count: held.len(), ..merged }), split::sum(&held))
                }
                _ => return,
            };
            if weight == 0 {
                return;
            }
            let (node, parent, depth) = (node.id(), self.zoomed, self.zoomed + 1);
            self.frames.push(FlameFrame { node, merged, parent, depth, weight, ..*above });
            self.zoomed += 1;
        }
    }

    fn add_children(
        &mut self,
        context: &Context,
        tree: &Tree,
        at: usize,
        search: Option<&Search>,
    ) -> Cancellable<()> {
        let FlameFrame { node, merged, depth, mut x, cells, weight, .. } = self.frames[at];
        let (parent, depth) = (at, depth + 1);
        let node = tree.node(node);
        let siblings: Vec<_> = node.children().collect();
        let split = split::split(self.children(node, merged), weight, cells);
        let heavier = merged.map_or(0, |merged| merged.heavier) + split.wide.len();
        let metric = self.metric;
        let mut add = |node: Node, merged, weight, cells, matches| {
            let node = node.id();
            self.frames.push(FlameFrame { node, merged, parent, depth, x, cells, weight, matches });
            x += cells;
        };
        for ((place, weight), cells) in split.wide {
            add(siblings[place], None, weight, cells, false);
        }
        match split.narrow[..] {
            [] => {}
            [(place, weight)] => add(siblings[place], None, weight, split.narrow_cells, false),
            ref narrow => {
                let held = narrow.iter().map(|(place, _)| siblings[*place]);
                let found = search.map(|search| search.below(context, held, metric)).transpose()?;
                let merged = Merged { heavier, count: narrow.len() };
                let matches = found.is_some_and(|found| found.frames > 0);
                add(node, Some(merged), split::sum(narrow), split.narrow_cells, matches);
            }
        }
        Ok(())
    }

    fn index(&mut self) {
        // The ids of the frames inside a merged one leave it out, so they stay the same on a zoom.
        let mut digests = vec![0];
        self.places.insert(0, 0);
        for (at, frame) in self.frames.iter().enumerate().skip(1) {
            let own = chain(digests[frame.parent], &self.step(frame));
            self.places.insert(own, at);
            digests.push(if frame.merged.is_some() { digests[frame.parent] } else { own });
        }
    }

    fn node(&self, frame: &FlameFrame) -> Node<'_> {
        self.trees.now.node(frame.node)
    }

    fn step(&self, frame: &FlameFrame) -> Value {
        frame.merged.map_or_else(
            || Value::Text(self.node(frame).label().into()),
            |merged| Value::Number(merged.heavier as u64),
        )
    }

    /// The indexes of the frames of one line.
    fn line(&self, depth: usize) -> std::ops::Range<usize> {
        self.frames.partition_point(|frame| frame.depth < depth)
            ..self.frames.partition_point(|frame| frame.depth <= depth)
    }

    /// The heaviest child, which is the way that the time went.
    fn below(&self, index: usize) -> Option<usize> {
        let children =
            self.line(self.frames[index].depth + 1).filter(|at| self.frames[*at].parent == index);
        children.rev().max_by_key(|at| (self.frames[*at].merged.is_none(), self.frames[*at].weight))
    }
}

impl Body for Graph {
    fn len(&self) -> usize {
        self.frames.len()
    }

    /// A frame's labels from the root, and for a merged frame the number of heavier siblings.
    fn id(&self, index: usize) -> ItemId {
        let frame = &self.frames[index];
        let labels = self.node(frame).trail().into_iter().map(|(_, label)| Value::Text(label));
        labels.chain(frame.merged.map(|_| self.step(frame))).collect()
    }

    /// For a frame that has gone or has been merged, its nearest ancestor.
    fn position(&self, id: &ItemId) -> Option<usize> {
        let digests = id.iter().scan(0, |digest, step| {
            *digest = chain(*digest, step);
            Some(*digest)
        });
        [0].into_iter().chain(digests).filter_map(|digest| self.places.get(&digest).copied()).last()
    }

    fn filter(&self, index: usize) -> Option<Filter> {
        let frame = &self.frames[index];
        frame.merged.is_none().then(|| self.node(frame).filter())
    }

    fn open(&self, index: usize) -> Option<Destination> {
        let frame = &self.frames[index];
        match frame.merged {
            _ if index == self.zoomed => None,
            // It fills the screen already, so no zoom can widen its frames. Only a table can show them.
            Some(_) if frame.cells == self.frames[0].cells => {
                Some(Destination::View(files::ID, self.node(frame).filter(), None))
            }
            _ => Some(Destination::Zoom(self.id(index))),
        }
    }

    fn walk(&self, cursor: &Cursor<ItemId>, step: Move) -> usize {
        let downwards = std::iter::successors(Some(cursor.index), |at| self.below(*at));
        let upwards = std::iter::successors(Some(cursor.index), |at| Some(self.frames[*at].parent));
        let found = match step {
            Move::Up => upwards.take(2).last(),
            Move::PageUp => upwards.take(11).last(),
            Move::First => None,
            Move::Down => downwards.take(2).last(),
            Move::PageDown => downwards.take(11).last(),
            Move::Last => downwards.last(),
        };
        found.unwrap_or(0)
    }

    fn beside(&self, index: usize, by: isize) -> Option<usize> {
        index.checked_add_signed(by).filter(|at| self.line(self.frames[index].depth).contains(at))
    }

    fn next_match(&self, index: usize, by: isize) -> Option<usize> {
        let round = (1..=self.len() as isize)
            .map(|steps| (index as isize + steps * by).rem_euclid(self.len() as isize));
        round.map(|at| at as usize).find(|at| self.frames[*at].matches)
    }

    fn draw(&self, canvas: &mut Canvas, state: &mut DrawState) {
        draw::draw(self, canvas, state);
    }
}
