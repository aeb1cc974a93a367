//! The one metric that can be negative.

use iortop_profile::diff::{Diff, DiffOptions};
use iortop_profile::model::*;
use iortop_profile::query::*;
use iortop_profile::{Cancel, FileKind, Growth, Op, build};
use proptest::prelude::*;

use crate::scene::*;

const GROWTH: Column = Column::Metric(Metric::Growth);

fn changes(changes: &[(Op, &str, i64)]) -> Profile {
    let mut scene = Scene::lasting(1);
    for &(op, path, bytes) in changes {
        let sample = build!(Sample { growth: Some(Growth(bytes)) });
        scene.repeat_as(1, &call(op, path), FileKind::Regular, sample);
    }
    scene.profile()
}

fn mixed() -> Profile {
    changes(&[
        (Op::Write, "/log", 5 << 20),
        (Op::Write, "/scratch", 30 << 20),
        (Op::Delete, "/scratch", -30 << 20),
        (Op::Delete, "/old", -9 << 20),
        (Op::Delete, "/small", -4096),
    ])
}

#[test]
fn files_are_ranked_and_shown_with_their_sign() {
    let mut files = table(&mixed(), &[Field::Path]);
    files.sort(Metric::Growth);
    assert_eq!(keys(&files), ["/log", "/scratch", "/small", "/old"]);
    let shown: Vec<_> = files.groups().map(|group| GROWTH.text(&group.totals)).collect();
    assert_eq!(shown, ["+5.0M", "0", "-4.0K", "-9.0M"]);
    assert_eq!(files.totals().net(Metric::Growth), Some((-4 << 20) - 4096));
}

#[test]
fn a_flame_graph_has_only_the_files_that_grew() {
    let query = Query::by(&[Field::Comm, Field::Path, Field::Syscall]);
    let tree = mixed().tree(&query, &Cancel::default()).unwrap();
    assert_eq!(tree.root().value(Metric::Growth), Some(5 << 20));
    let files = tree.root().children().flat_map(Node::children);
    let grown = files.filter(|file| file.value(Metric::Growth) > Some(0)).map(Node::label);
    assert_eq!(Vec::from_iter(grown), [b"/log"]);
}

#[test]
fn a_diff_counts_from_below_zero() {
    let (before, after) = (changes(&[(Op::Delete, "/a", -3)]), changes(&[(Op::Write, "/a", 4)]));
    let (query, options) =
        (Query::by(&[Field::Path]), build!(DiffOptions { metric: Metric::Growth }));
    let diff = Diff::new((&before, &query), (&after, &query), options, &Cancel::default()).unwrap();
    assert_eq!(diff.rows[0].delta, Some(7.0));
}

proptest! {
    #![proptest_config(crate::model::config(100))]

    #[test]
    fn totals_are_net_and_no_frame_is_wider_than_its_parent(
        calls in prop::collection::vec((any::<bool>(), 0..4usize, -1i64 << 50..1 << 50), 1..12),
    ) {
        let (ops, paths) = ([Op::Write, Op::Delete], ["/a/x", "/a/y", "/a", "/b"]);
        let calls = Vec::from_iter(calls.iter().map(|it| (ops[usize::from(it.0)], paths[it.1], it.2)));
        let query = Query::by(&[Field::Path, Field::Syscall]);
        let tree = changes(&calls).tree(&query, &Cancel::default()).unwrap();
        let net: i64 = calls.iter().map(|it| it.2).sum();
        prop_assert_eq!(tree.root().totals().figures.growth, Some(Growth(net)));
        let mut pending = vec![tree.root()];
        while let Some(node) = pending.pop() {
            let below: u64 = node.children().filter_map(|it| it.value(Metric::Growth)).sum();
            prop_assert!(Some(below) <= node.value(Metric::Growth));
            pending.extend(node.children());
        }
    }
}
