//! Which directories stay.
//!
//! A directory that was folded in one segment and kept in another would show a part of its total as
//! if it were the whole. So files are folded segment by segment, but directories everywhere at once.

use super::heat::{Scale, hottest_first, include_descendants};
use crate::model::Segment;
use crate::store::{Trie, narrow};

/// What a directory costs a segment besides its name: its node, its `[other]`, and a few rows.
const COST: usize = 120;

/// What becomes of a path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Stays,
    Goes,
    /// A file in a directory that stays: it is kept while there is room.
    Competes,
}

/// Every path that has another below it in any segment.
pub(super) struct Directories {
    tree: Trie,
    hottest: Vec<u32>,
    costs: Vec<usize>,
    kept: Vec<bool>,
}

impl Directories {
    pub fn among<'a>(segments: impl Iterator<Item = &'a Segment> + Clone) -> Self {
        let mut tree = Trie::default();
        for paths in segments.clone().map(|segment| &segment.names.paths) {
            let mut import = crate::store::NodeCopies::default();
            paths.iter().for_each(|(parent, _)| _ = import.copy_into(paths, parent, &mut tree));
        }
        tree.index_all();
        let (mut heat, mut costs) = (vec![0.0; tree.len()], vec![0; tree.len()]);
        let scale = Scale::of(segments.clone());
        for segment in segments {
            let nodes = locate(&tree, segment);
            for &(node, _) in nodes.iter().filter(|(_, is_directory)| *is_directory) {
                costs[node as usize] += COST + tree.label(node).len();
            }
            for (row, more) in scale.heats(segment) {
                heat[nodes[row.path as usize].0 as usize] += more;
            }
        }
        include_descendants(&tree, &mut heat);
        let hottest = hottest_first(&heat, 1..narrow(tree.len()));
        Self { kept: vec![true; tree.len()], tree, hottest, costs }
    }

    /// Keeps the hottest directories that fit in `memory`. One that has gone stays gone.
    pub fn keep_within(&mut self, memory: usize) {
        let mut spent = 0;
        for &node in &self.hottest {
            spent += self.costs[node as usize];
            self.kept[node as usize] &= spent <= memory;
        }
    }

    /// The fate of each of the segment's paths.
    pub fn fates(&self, segment: &Segment) -> Vec<Fate> {
        let fate = |(node, is_directory): (u32, bool)| match self.kept[node as usize] {
            false => Fate::Goes,
            true if is_directory => Fate::Stays,
            true => Fate::Competes,
        };
        locate(&self.tree, segment).into_iter().map(fate).collect()
    }
}

/// For each of the segment's paths: the directory that it is, or else the one that it is in.
fn locate(tree: &Trie, segment: &Segment) -> Vec<(u32, bool)> {
    let mut nodes = vec![(0, true)];
    for (parent, label) in segment.names.paths.iter() {
        let (above, _) = nodes[parent as usize];
        nodes.push(tree.find(above, label).map_or((above, false), |node| (node, true)));
    }
    nodes
}
