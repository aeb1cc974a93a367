//! Flame: an icicle graph, root on top. It is laid out on the worker, so a frame of the screen costs
//! only its cells, however many frames the profile has.
//!
//! ```text
//! ▏all
//! ▏postgres                                 ▏tar            ▏+9
//! ▏/var                                     ▏/backup ▏/home
//! ```

mod draw;
mod layout;
mod search;

use std::collections::HashMap;
use std::sync::Arc;

use iortop_profile::model::{Field, Metric};
use iortop_profile::query::{Node, Tree};
use iortop_profile::{Cancelled, NodeId, Value};

use self::layout::Child;
use self::search::{Found, Search};
use crate::body::{Body, Key, Opening, Scene, digest};
use crate::canvas::Canvas;
use crate::columns::Scale;
use crate::cursor::Cursor;
use crate::engine::{Inquiry, Pair};
use crate::keys::Move;
use crate::view::View;

/// Siblings that are too narrow for a frame each.
#[derive(Clone, Copy)]
struct Merged {
    /// How many heavier siblings are not among them.
    heavier: usize,
    count: usize,
}

struct Frame {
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

pub struct Flame {
    trees: Arc<Pair<Tree>>,
    order: Vec<Field>,
    metric: Metric,
    scale: Scale,
    /// By depth, then from left to right.
    frames: Vec<Frame>,
    /// The frame that is zoomed to. It and those above it have a line each, so this is its depth too.
    zoomed: usize,
    /// Frames by the digest of their keys.
    places: HashMap<u64, usize>,
    search: Option<(String, Found)>,
}

fn chain(digest_so_far: u64, step: &Value) -> u64 {
    digest(&(digest_so_far, step))
}

impl Flame {
    /// A frame's key is its labels from the root, and for a merged frame the number of heavier siblings.
    pub fn new(
        inquiry: &Inquiry,
        trees: Arc<Pair<Tree>>,
        order: &[Field],
        metric: Metric,
        zoom: &Key,
        search: &str,
    ) -> Result<Self, Cancelled> {
        let mut flame = Self {
            trees: trees.clone(),
            order: order.to_vec(),
            metric,
            scale: inquiry.scale,
            frames: Vec::new(),
            zoomed: 0,
            places: HashMap::new(),
            search: None,
        };
        let root = trees.now.root();
        let Some(weight @ 1..) = root.value(metric) else { return Ok(flame) };
        let cells = inquiry.width().max(1);
        flame.frames.push(Frame {
            node: root.id(),
            merged: None,
            parent: 0,
            depth: 0,
            x: 0,
            cells,
            weight,
            matches: false,
        });
        flame.zoom(&trees.now, zoom);

        let finder = Search::new(search);
        let mut at = flame.zoomed;
        while at < flame.frames.len() {
            inquiry.check()?;
            if flame.frames[at].merged.is_none() || at == flame.zoomed {
                flame.add_children(inquiry, &trees.now, at, finder.as_ref())?;
            }
            at += 1;
        }
        if let Some(finder) = finder {
            for frame in flame.frames.iter_mut().filter(|frame| frame.merged.is_none()) {
                frame.matches = finder.matches(trees.now.node(frame.node));
            }
            flame.search =
                Some((search.to_owned(), finder.below(inquiry, [root].into_iter(), metric)?));
        }
        flame.index();
        Ok(flame)
    }

    /// The children that a frame holds, less those that weigh nothing.
    fn children(&self, node: Node, merged: Option<Merged>) -> Vec<Child> {
        let weights = node.children().map(|child| child.value(self.metric).unwrap_or(0));
        let children = weights.enumerate().filter(|(_, weight)| *weight > 0).collect();
        layout::without_heaviest(children, merged.map_or(0, |merged| merged.heavier))
    }

    /// Gives a whole line to each frame down to `zoom`, or as far along as this window has it.
    fn zoom(&mut self, tree: &Tree, zoom: &Key) {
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
                    (node, Some(Merged { count: held.len(), ..merged }), layout::sum(&held))
                }
                _ => return,
            };
            if weight == 0 {
                return;
            }
            self.frames.push(Frame {
                node: node.id(),
                merged,
                parent: self.zoomed,
                depth: self.zoomed + 1,
                weight,
                ..*above
            });
            self.zoomed += 1;
        }
    }

    fn add_children(
        &mut self,
        inquiry: &Inquiry,
        tree: &Tree,
        at: usize,
        search: Option<&Search>,
    ) -> Result<(), Cancelled> {
        let Frame { node, merged, depth, mut x, cells, weight, .. } = self.frames[at];
        let node = tree.node(node);
        let siblings: Vec<_> = node.children().collect();
        let split = layout::split(self.children(node, merged), weight, cells);
        let heavier = merged.map_or(0, |merged| merged.heavier) + split.wide.len();
        let metric = self.metric;
        let mut add = |node: Node, merged, weight, cells, matches| {
            self.frames.push(Frame {
                node: node.id(),
                merged,
                parent: at,
                depth: depth + 1,
                x,
                cells,
                weight,
                matches,
            });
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
                let found = search.map(|search| search.below(inquiry, held, metric)).transpose()?;
                let merged = Merged { heavier, count: narrow.len() };
                add(
                    node,
                    Some(merged),
                    layout::sum(narrow),
                    split.narrow_cells,
                    found.is_some_and(|found| found.frames > 0),
                );
            }
        }
        Ok(())
    }

    fn index(&mut self) {
        // What lies in a merged frame is named as if that were not there.
        let mut digests = vec![0];
        self.places.insert(0, 0);
        for (at, frame) in self.frames.iter().enumerate().skip(1) {
            let own = chain(digests[frame.parent], &self.step(frame));
            self.places.insert(own, at);
            digests.push(if frame.merged.is_some() { digests[frame.parent] } else { own });
        }
    }

    fn node(&self, frame: &Frame) -> Node<'_> {
        self.trees.now.node(frame.node)
    }

    fn step(&self, frame: &Frame) -> Value {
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

impl Body for Flame {
    fn len(&self) -> usize {
        self.frames.len()
    }

    fn key(&self, index: usize) -> Key {
        let frame = &self.frames[index];
        let labels = self.node(frame).trail().into_iter().map(|(_, label)| Value::Text(label));
        labels.chain(frame.merged.map(|_| self.step(frame))).collect()
    }

    /// A frame that has gone, or has been merged, gives way to the nearest above it.
    fn position(&self, key: &Key) -> Option<usize> {
        let digests = key.iter().scan(0, |digest, step| {
            *digest = chain(*digest, step);
            Some(*digest)
        });
        [0].into_iter().chain(digests).filter_map(|digest| self.places.get(&digest).copied()).last()
    }

    fn terms(&self, index: usize) -> Option<String> {
        Some(&self.frames[index])
            .filter(|frame| frame.merged.is_none())
            .map(|frame| self.node(frame).terms())
    }

    fn open(&self, index: usize) -> Option<Opening> {
        let frame = &self.frames[index];
        match frame.merged {
            _ if index == self.zoomed => None,
            // It is as wide as it can be, and still each is under a cell: only a list can show them.
            Some(_) if frame.cells == self.frames[0].cells => {
                Some(Opening::Rows(View::Files, self.node(frame).terms()))
            }
            _ => Some(Opening::Zoom(self.key(index))),
        }
    }

    fn walk(&self, cursor: &Cursor<Key>, step: Move) -> usize {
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

    fn draw(&self, canvas: &mut Canvas, scene: &mut Scene) {
        draw::draw(self, canvas, scene);
    }
}
