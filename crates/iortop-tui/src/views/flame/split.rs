//! Shares the cells of a frame out among its children.

use std::cmp::Reverse;

/// A child, by its place among its siblings, with its weight.
pub type Child = (usize, u64);

/// The children of one frame.
#[derive(Debug)]
pub struct Split {
    /// Those that get a frame of their own, in their order, each with its cells.
    pub wide: Vec<(Child, usize)>,
    /// Those that are merged into one frame after them, and its cells.
    pub narrow: Vec<Child>,
    pub narrow_cells: usize,
}

fn heaviest_first((place, weight): &Child) -> (Reverse<u64>, usize) {
    (Reverse(*weight), *place)
}

/// All but the `count` heaviest.
pub fn without_heaviest(mut children: Vec<Child>, count: usize) -> Vec<Child> {
    if count >= children.len() {
        return Vec::new();
    }
    children.select_nth_unstable_by_key(count, heaviest_first);
    children.split_off(count)
}

pub fn sum(children: &[Child]) -> u64 {
    children.iter().fold(0, |sum, (_, weight)| sum.saturating_add(*weight))
}

/// Gives `children` their shares of the `cells` of a frame that weighs `weight`. Percentiles can add
/// up to more than their parent's, and then fill it.
pub fn split(children: Vec<Child>, weight: u64, cells: usize) -> Split {
    let all: u128 = children.iter().map(|(_, weight)| u128::from(*weight)).sum();
    let whole = all.max(weight.into()).max(1);
    let edge = |weight: u128| ((weight * cells as u128 + whole / 2) / whole) as usize;
    let (mut wide, mut narrow): (Vec<_>, Vec<_>) =
        children.into_iter().partition(|(_, weight)| u128::from(*weight) * cells as u128 >= whole);
    if !narrow.is_empty() && wide.len() >= cells {
        wide.sort_unstable_by_key(heaviest_first);
        narrow.extend(wide.pop());
    }
    wide.sort_unstable();
    // Rounding the edges, and not the widths, makes the widths add up.
    let mut so_far = 0;
    let mut widths = |child: Child| {
        let start = edge(so_far);
        so_far += u128::from(child.1);
        (child, edge(so_far) - start)
    };
    let mut wide: Vec<_> = wide.into_iter().map(&mut widths).collect();
    let taken = edge(so_far);
    let narrow_cells = if narrow.is_empty() { 0 } else { (edge(all) - taken).max(1) };
    if let Some((_, widest)) =
        wide.iter_mut().max_by_key(|(_, cells)| *cells).filter(|_| taken + narrow_cells > cells)
    {
        *widest -= 1;
    }
    Split { wide, narrow, narrow_cells }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_child_is_dropped_and_the_widths_add_up(
            weights in prop::collection::vec(prop_oneof![1..10_u64, 1..5_000_u64, Just(u64::MAX)], 1..60),
            cells in 1_usize..200,
        ) {
            let children: Vec<Child> = weights.iter().copied().enumerate().collect();
            let split = split(children.clone(), sum(&children), cells);
            prop_assert_eq!(split.wide.len() + split.narrow.len(), children.len());
            prop_assert_eq!(split.wide.iter().map(|(_, cells)| cells).sum::<usize>() + split.narrow_cells, cells);
            prop_assert_eq!(split.narrow.is_empty(), split.narrow_cells == 0);
            prop_assert!(split.wide.is_sorted());
            let all: f64 = weights.iter().map(|weight| *weight as f64).sum();
            for ((_, weight), got) in split.wide {
                prop_assert!(got >= 1 && (got as f64 - weight as f64 / all * cells as f64).abs() <= 2.0);
            }
        }
    }
}
