use std::sync::Arc;

use iortop_profile::compact::*;
use iortop_profile::model::generate::{Generator, unique_files};
use iortop_profile::model::*;
use iortop_profile::query::*;
use iortop_profile::{Bytes, Cancel, Detail, Name, Nanos, PathId, Process, SourceId, Span, build};
use proptest::prelude::*;

use crate::model;
use crate::scene::*;

/// Every directory that `compact` still has must have its whole total.
fn assert_directories_are_exact(whole: &Profile, compact: &Profile) {
    let [whole, compact] =
        [whole, compact].map(|it| it.tree(&Query::by(&[Field::Path]), &Cancel::default()).unwrap());
    let mut pending = vec![compact.root()];
    while let Some(node) = pending.pop() {
        assert_eq!(node.totals().figures, whole.find(&node.trail()).totals().figures, "{node:?}");
        pending.extend(node.children().filter(|child| child.children().len() > 0));
    }
}

proptest! {
    #![proptest_config(model::config(100))]

    #[test]
    fn compaction_keeps_every_total(calls in model::calls(), percent in 0..100u64) {
        let whole = model::profile(&calls);
        let compact = whole.compact(Bytes(whole.memory() as u64 * percent / 100));
        let fields = [Field::Syscall, Field::Errno, Field::Flags];
        let table = table(&compact, &fields);
        for (key, members) in model::groups(&calls, &fields) {
            model::assert_sums_up(&table.totals_of(table.find(&key).unwrap()), members);
        }
        prop_assert_eq!(compact.overview(None).elapsed, whole.overview(None).elapsed);
        assert_directories_are_exact(&whole, &compact);
    }
}

proptest! {
    #![proptest_config(model::config(12))]

    #[test]
    fn compaction_meets_its_budget(seed: u64, seconds in 1..60u64, stacks: bool, budget in 100_000..600_000u64) {
        let whole = build!(Generator { seed, seconds, stacks, rows: 6000 / seconds as usize }).profile();
        let compact = whole.compact(Bytes(budget));
        prop_assert!(compact.memory() as u64 <= budget);
        prop_assert_eq!(totals(&compact, ""), totals(&whole, ""));
        assert_directories_are_exact(&whole, &compact);
    }
}

#[test]
fn time_is_merged_before_any_name_goes() {
    let whole = profile_of((0..500).map(|second| (1, at(second, write("/log", 1)))));
    assert!(whole.compact(Bytes(whole.memory() as u64)) == whole);
    let compact = whole.compact(Bytes(whole.memory() as u64 / 3));
    assert_eq!(compact.overview(None).detail, Detail::TimeFolded);
    assert_eq!(compact.segments().last().unwrap().span(), seconds(499, 500));
}

#[test]
fn the_dead_go_before_any_file_does() {
    let mut scene = Scene::lasting(1);
    for pid in 0..1000 {
        let (key, exited) = (process(pid), Some(EPOCH));
        scene.builders[0].process(Process { key, exited, comm: "cc".into(), ..Process::default() });
        scene.call(&by("cc", pid, write(&format!("/out/{}", pid % 50), 1)));
    }
    scene.call(&by("make", 5000, write("/log", 1)));
    let whole = scene.profile();
    let compact = whole.compact(Bytes(whole.memory() as u64 / 4));
    assert_eq!(compact.overview(None).detail, Detail::ProcessesFolded);
    assert_eq!(table(&compact, &[Field::Path]).len(), 51);
    assert_eq!(
        [totals(&compact, "comm=cc"), totals(&compact, "pid=5000")].map(|it| it.figures.count),
        [1000, 1]
    );
}

#[test]
fn a_flood_of_names_is_folded_before_the_colder_names_of_a_quiet_process() {
    let mut scene = Scene::lasting(1);
    for file in 0..5000 {
        scene.call(&by("flood", 1, write(&format!("/flood/{}/{file}", file / 2), 100)));
    }
    scene.call(&by("quiet", 2, write("/quiet/log", 1)));
    let compact = scene.profile().compact(Bytes(20_000));
    assert_eq!(compact.overview(None).detail, Detail::PathsFolded);
    assert_eq!(totals(&compact, "comm=quiet path=/quiet/log").figures.count, 1);
}

#[test]
fn cold_files_fold_into_their_directory_and_hot_ones_stay() {
    let cold = (0..5000).map(|file| (1, write(&format!("/tmp/t{file}"), 1)));
    let hot = [
        (1, taking("1s", write("/tmp/slow", 1))),
        (1, write("/tmp/large", 1 << 30)),
        (1, failing("EIO", write("/tmp/bad", 0))),
    ];
    let compact = profile_of(cold.chain(hot)).compact(Bytes(20_000));
    assert_eq!(compact.overview(None).detail, Detail::PathsFolded);
    assert_eq!(totals(&compact, "name=slow,large,bad").figures.count, 3);
    assert_eq!(totals(&compact, "dir=/tmp").figures.count, 5003);
    assert!(totals(&compact, "path==/tmp/[other]").figures.count > 4000);
}

#[test]
fn a_budget_is_met_whatever_there_is_too_much_of() {
    let kinds: [fn(u32) -> Call; 5] = [
        |n| write(&format!("/d{n}/e/f"), 1),
        |n| by("app", n, write("/f", 1)),
        |n| by(&format!("app{n}"), n, write("/f", 1)),
        |n| build!(Call { actor: actor("app", 1, n), ..write("/f", 1) }),
        |n| build!(Call { stack: [Name::from(&*n.to_string())].into(), ..write("/f", 1) }),
    ];
    for kind in kinds {
        let compact = profile_of((0..3000).map(|n| (1, kind(n)))).compact(Bytes(30_000));
        assert!((3_000..30_000).contains(&compact.memory()), "{}", compact.memory());
        assert_eq!(totals(&compact, "").figures.count, 3000);
    }
    assert!(unique_files(3000).compact(Bytes(0)).memory() < 3000);
}

#[test]
fn a_capture_with_gaps_meets_its_budget_too() {
    let whole = profile_of((0..600).map(|second| (1, at(second, write("/f", 1)))));
    let compact =
        whole.segments().iter().step_by(2).cloned().collect::<Profile>().compact(Bytes(50_000));
    assert!(compact.memory() <= 50_000);
    assert_eq!(totals(&compact, "").figures.count, 300);
}

#[test]
fn a_day_stays_within_its_budget_and_can_be_stepped_through() {
    let (source, budget, mut day) =
        (Arc::new(Source::default()), Bytes(16 << 20), Profile::default());
    for second in 0..86_400 {
        let mut scene = Scene::lasting(1);
        let call = write(&format!("/tmp/t{second}"), 1);
        scene.call(&call);
        let mut builder = scene.builders.remove(0);
        builder.lose(2);
        builder.keep(build!(KeptCalls { latest: vec![call] }));
        day.push(Arc::new(builder.seal(source.clone(), seconds(second, second + 1))));
        day.fit(budget);
        assert!(day.memory() as u64 <= budget.0);
    }
    assert_eq!(day.overview(None).lost, 2 * 86_400);
    assert!(day.segments().iter().all(|it| it.calls().latest.len() == 1));
    let intervals =
        IntervalCache::default().get(&day, &Filter::default(), None, &Cancel::default());
    for (span, totals) in intervals.unwrap() {
        let age = seconds(0, 86_400).end.since(span.end);
        assert!(span.length() <= Nanos::SECOND.max(Nanos(age.0 / 16)));
        assert_eq!(totals.figures.count * Nanos::SECOND.0, span.length().0);
    }
}

#[test]
fn a_budget_that_cannot_be_met_is_not_tried_for_after_every_segment() {
    let mut fleet = Profile::default();
    for id in 0..100 {
        let mut scene = Scene::lasting(1);
        scene.source.id = SourceId(id);
        scene.call(&write("/f", 1));
        fleet.merge(&scene.profile());
        fleet.fit(Bytes(1));
    }
    assert_eq!(totals(&fleet, "").figures.count, 100);
    assert!((1..30).contains(&totals(&fleet, "path==/f").figures.count));
}

fn counted(key: RowKey, count: u64) -> Row {
    build!(Row { key, figures: build!(Figures { count }) })
}

fn counts(builder: Builder, filters: [&str; 2]) -> [u64; 2] {
    let profile = [Arc::new(builder.seal(Arc::default(), Span::default()))].into_iter().collect();
    filters.map(|filter| totals(&profile, filter).figures.count)
}

#[test]
fn a_builder_that_is_kept_within_a_limit_keeps_its_total_and_its_hottest() {
    let (mut builder, limit) = (Builder::default(), Bytes(100_000));
    for n in 0..5000 {
        let key = build!(RowKey { path: builder.path(format!("/d/{n}").as_bytes()) });
        let row = builder.row(key);
        builder.add(row, &counted(key, if n == 7 { 1000 } else { 1 }).figures);
        assert!(builder.fit(limit) && builder.memory() as u64 <= limit.0);
    }
    assert_eq!(counts(builder, ["path=/d", "name=7"]), [5999, 1000]);
}

#[test]
fn rows_that_outgrow_a_bounded_builder_are_folded_coldest_first() {
    let mut builder = BoundedBuilder::new(Bytes(400_000));
    let directory = builder.child(PathId(0), b"/d");
    let paths: Vec<_> =
        (0..2000).map(|n| builder.child(directory, format!("/{n}").as_bytes())).collect();
    let syscall = builder.syscall(b"read");
    let actors: Vec<_> = (0..20).map(|pid| builder.actor(&actor("app", pid, pid))).collect();
    for (n, path) in paths.into_iter().enumerate() {
        for &actor in &actors {
            let key = build!(RowKey { path, actor, syscall });
            assert!(builder.add(&counted(key, if n == 1999 { 1000 } else { 1 })));
        }
    }
    let builder = builder.finish();
    assert!(builder.memory() <= 400_000);
    assert_eq!(counts(builder, ["path=/d", "name=1999"]), [20 * 2999, 20_000]);
}

#[test]
fn condensing_a_long_profile_changes_no_row_of_a_table() {
    let source = Arc::new(Source::default());
    let second = |second: u64| {
        let mut builder = Builder::default();
        for file in 0..500 {
            let key = build!(RowKey { path: builder.path(format!("/data/{file}").as_bytes()) });
            let row = builder.row(key);
            builder.record(row, &build!(Sample { latency: Some(Nanos(second * file)) }));
        }
        let start = iortop_profile::Timestamp(second * Nanos::SECOND.0);
        Arc::new(builder.seal(source.clone(), Span { start, end: start + Nanos::SECOND }))
    };
    // There is a gap in the middle.
    let profile: Profile = (1..150).chain(200..300).map(second).collect();
    let condensed = profile.condensed(None).expect("it has over 100,000 rows");
    assert!(condensed.segments().len() < 10);
    let query = Query::by(&[Field::Comm, Field::Path, Field::Errno]);
    let [all, fewer] = [&profile, &condensed].map(|profile| {
        let table = profile.table(&query, &Default::default()).unwrap();
        let rows = table.groups().map(|group| (format!("{:?}", group.key), group.totals));
        (rows.collect::<std::collections::BTreeMap<_, _>>(), profile.overview(None).elapsed)
    });
    assert!(all == fewer);
}
