use std::sync::Arc;

use iortop_profile::model::generate::Generator;
use iortop_profile::model::*;
use iortop_profile::{Bytes, Detail, Direction, Nanos, SourceId, Span, build};
use proptest::prelude::*;

use crate::model;
use crate::scene::*;

fn merged(mut first: Profile, second: &Profile) -> Profile {
    first.merge(second);
    first
}

/// What a snapshot of some seconds holds, once it has been compacted to some budget.
fn snapshot(whole: &Profile, (from, to, budget): (u64, u64, u64)) -> Profile {
    whole.within(Some(seconds(from, to))).cloned().collect::<Profile>().compact(Bytes(budget))
}

fn cut() -> impl Strategy<Value = (u64, u64, u64)> {
    (0..30u64, 1..40u64, 0..80_000u64)
        .prop_map(|(from, length, budget)| (from, from + length, budget))
}

proptest! {
    #![proptest_config(model::config(100))]

    #[test]
    fn overlapping_snapshots_count_once_however_they_were_compacted(calls in model::calls(), cuts in [cut(), cut(), cut()]) {
        let whole = model::profile(&calls);
        let [a, b, c] = cuts.map(|cut| snapshot(&whole, cut));
        let all = merged(merged(a.clone(), &b), &c);
        let holds = |call: &&Call| cuts.iter().any(|cut| (seconds(0, cut.0).end..seconds(0, cut.1).end).contains(&call.began));
        model::assert_sums_up(&totals(&all, ""), calls.iter().filter(holds));
        prop_assert!(all.overview(None).notes.is_empty());
        prop_assert_eq!(all.memory(), all.segments().iter().map(|it| it.memory()).sum::<usize>());
        prop_assert!(all == merged(a, &merged(b, &c)), "merging is associative");
    }

    #[test]
    fn different_captures_add_up_in_any_order(first in model::calls(), second in model::calls()) {
        let mut scene = Scene::lasting(40);
        scene.source.id = SourceId(2);
        second.iter().for_each(|call| scene.call(call));
        let (a, b) = (model::profile(&first), scene.profile());
        let both = merged(a.clone(), &b);
        model::assert_sums_up(&totals(&both, ""), first.iter().chain(&second));
        prop_assert!(both == merged(b, &a));
    }
}

fn segment(span: Span, calls: u64) -> Arc<Segment> {
    let mut scene = Scene::lasting(1);
    scene.repeat(calls, &write("/f", 1));
    Arc::new(scene.builders.remove(0).seal(Arc::new(scene.source), span))
}

#[test]
fn a_snapshot_that_ends_in_a_part_of_a_second_counts_once() {
    let lengths = (0..90).map(|at| Nanos(if at % 7 < 2 { 500_000_000 } else { Nanos::SECOND.0 }));
    let spans = lengths.scan(EPOCH, |now, length| {
        Some(Span { start: std::mem::replace(now, *now + length), end: *now })
    });
    let segments: Vec<_> = spans.map(|span| segment(span, 1)).collect();
    let whole = segments.iter().cloned().collect::<Profile>().compact(Bytes(30_000));
    for flushed in (1..90).step_by(7) {
        let early = segments[..flushed].iter().cloned().collect::<Profile>().compact(Bytes(0));
        assert_eq!(totals(&merged(early, &whole), "").figures.count, 90);
    }
}

#[test]
fn an_import_counts_once_and_its_parts_all_count() {
    let import: Profile = [3, 4].map(|calls| segment(Span::default(), calls)).into_iter().collect();
    let twice = merged(import.compact(Bytes(0)), &import);
    assert_eq!((totals(&twice, "").figures.count, twice.span()), (7, None));
}

#[test]
fn an_overlap_that_cannot_be_split_is_kept_and_said() {
    let profile: Profile =
        [segment(seconds(0, 5), 1), segment(seconds(3, 8), 1)].into_iter().collect();
    assert_eq!(totals(&profile, "").figures.count, 2);
    assert!(profile.overview(None).notes[0].contains("2.0s counts twice"));
}

#[test]
fn two_hundred_hosts_merge_within_a_budget_and_stay_apart() {
    let (mut fleet, mut expected, budget) = (Profile::default(), Vec::new(), Bytes(8 << 20));
    for host in 0..200 {
        let host = format!("host{host:03}");
        let one = build!(Generator { host, seconds: 8, rows: 20 }).profile();
        expected.push(totals(&one, "").figures);
        fleet.merge(&one);
        fleet.fit(budget);
        assert!(fleet.memory() as u64 <= budget.0);
    }
    assert!(fleet.overview(None).detail > Detail::Whole);
    let mut hosts = table(&fleet, &[Field::Host]);
    hosts.sort_by_key(0, Direction::Rising);
    assert!(hosts.groups().map(|host| host.totals.figures).eq(expected));
}
