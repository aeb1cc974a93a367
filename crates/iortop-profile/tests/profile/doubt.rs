//! A diff of runs that have lost detail reports no change that it cannot know.

use iortop_profile::diff::*;
use iortop_profile::model::generate::Generator;
use iortop_profile::model::*;
use iortop_profile::query::*;
use iortop_profile::{Bytes, Cancel, Detail, FileKind, Name, Op, OpenFlags, build};
use proptest::prelude::*;

use crate::model;
use crate::scene::*;

fn compare(before: &Profile, after: &Profile, query: &Query, metric: Metric) -> Diff {
    let options = build!(DiffOptions { metric, rate: false });
    Diff::new((before, query), (after, query), options, &Cancel::default()).unwrap()
}

fn folded(whole: &Profile, percent: u64) -> Profile {
    whole.compact(Bytes(whole.memory() as u64 * percent / 100))
}

#[track_caller]
fn assert_unchanged(whole: &Profile, percents: [u64; 2], query: &Query, metric: Metric) {
    let [before, after] = percents.map(|percent| folded(whole, percent));
    let diff = compare(&before, &after, query, metric);
    let changed = diff.rows.iter().find(|row| row.delta.is_some_and(|delta| delta != 0.0));
    assert_eq!(changed, None);
    assert_eq!((&diff.gone, &diff.came), (&Vec::new(), &Vec::new()));
    if !metric.is_additive() {
        return;
    }
    assert_eq!(diff.changed_rows().next(), None);
    if diff.notes().iter().all(|note| !note.contains("totals can be off")) {
        let total = whole.totals(query, &Cancel::default()).unwrap().get(metric).unwrap();
        assert_eq!(diff.stacks().find(|(_, before, after)| before != after), None);
        assert_eq!(diff.stacks().map(|(_, before, _)| before).sum::<u64>(), total);
    }
}

fn metric() -> impl Strategy<Value = Metric> {
    prop::sample::select(&[Metric::Count, Metric::Time, Metric::Write, Metric::P99][..])
}

fn query(filters: &'static [&'static str]) -> impl Strategy<Value = Query> {
    let span = prop::option::weighted(0.2, (0..4u64, 5..30u64));
    (model::fields(), prop::sample::select(filters), span).prop_map(|(by, filter, span)| {
        build!(Query { by, span: span.map(|(from, to)| seconds(from, to)), ..filtered(filter) })
    })
}

proptest! {
    #![proptest_config(model::config(400))]

    #[test]
    fn any_calls_folded_at_two_budgets_have_no_changed_row(
        calls in model::calls(), percents in [0..100u64, 0..10u64], metric in metric(),
        query in query(&["", "", "", "path=/a", "!path=/a/b", "name=a", "b", "pid=7", "stack=a"]),
    ) {
        assert_unchanged(&model::profile(&calls), percents, &query, metric);
    }
}

proptest! {
    #![proptest_config(model::config(60))]

    #[test]
    fn a_busy_host_folded_at_two_budgets_has_no_changed_row(
        seed: u64, percents in [0..120u64, 0..60u64], metric in metric(),
        query in query(&["", "", "", "path=/usr/include", "ext=h", "comm=cc1"]),
    ) {
        let busy = build!(Generator { seed, seconds: 6, rows: 300, start: EPOCH, stacks: true });
        assert_unchanged(&busy.profile(), percents, &query, metric);
    }
}

#[test]
fn whatever_there_is_too_much_of_is_folded_without_a_change() {
    type Nth = fn(u32) -> Call;
    let kinds: [(Field, Nth); 4] = [
        (Field::Comm, |n| by(&format!("app{n}"), n, write("/f", 1))),
        (Field::Dir, |n| write(&format!("/d/{n}x/f"), 1)),
        (Field::Flags, |n| build!(Call { flags: Some(OpenFlags(n << 8)), ..write("/f", 1) })),
        (Field::Stack, |n| {
            build!(Call { stack: [Name::from(&*n.to_string())].into(), ..write("/f", 1) })
        }),
    ];
    for (field, kind) in kinds {
        let whole = profile_of((0..3000).map(|n| (1, kind(n))));
        assert!(folded(&whole, 20).memory() <= whole.memory() / 5, "{field}");
        assert_unchanged(&whole, [100, 20], &Query::by(&[field]), Metric::Count);
    }
}

/// A second in which these files were written so many times.
fn run(files: &[(&str, u64)], prepare: impl FnOnce(&mut Scene)) -> Profile {
    let mut scene = Scene::lasting(1);
    files.iter().for_each(|&(path, times)| scene.repeat(times, &write(path, 1)));
    prepare(&mut scene);
    scene.profile()
}

fn as_folded(scene: &mut Scene) {
    scene.builders[0].set_detail(Detail::PathsFolded);
}

fn as_overloaded(scene: &mut Scene) {
    scene.source.notes.push(Source::loss_note("of a flood").as_str().into());
}

fn changes(before: &Profile, after: &Profile, filter: &str) -> Vec<(String, Option<f64>)> {
    let query = build!(Query { by: vec![Field::Path], ..filtered(filter) });
    let diff = compare(before, after, &query, Metric::Count);
    diff.changed_rows().map(|row| (row.key[0].to_string(), row.delta)).collect()
}

#[test]
fn only_a_change_that_lost_names_cannot_explain_is_reported() {
    let after = [("/tmp/hot", 10), ("/tmp/warm", 8), ("/tmp/sub/f", 2), ("/tmp/new", 50)];
    let after = run(&[&after[..], &[("/var/new", 2)]].concat(), |_| ());
    let certain = [("/tmp/hot", Some(-90.0)), ("/tmp/new", None), ("/var/new", Some(2.0))];
    let certain = certain.map(|(path, delta)| (path.to_owned(), delta));
    let before = |stand_in, prepare: fn(&mut Scene)| {
        run(&[("/tmp/hot", 100), ("/tmp/warm", 4), (stand_in, 5)], prepare)
    };
    assert_eq!(changes(&before("/tmp/[other]", as_folded), &after, ""), certain);
    assert_eq!(changes(&before("/tmp/[unnamed]", as_overloaded), &after, ""), certain);
    assert_eq!(changes(&before("[unnamed]", |_| ()), &after, ""), certain[..2]);
    assert_eq!(changes(&before("/tmp/[other]", as_folded), &after, "path=/var"), certain[2..]);
    assert_eq!(changes(&before("/tmp/[other]", as_folded), &after, "path=/tmp/warm"), []);
}

#[test]
fn a_file_that_is_called_other_or_unnamed_is_an_ordinary_file() {
    for name in ["/tmp/[other]", "/tmp/[unnamed]"] {
        let (before, after) = (run(&[(name, 5)], |_| ()), run(&[("/tmp/f", 2)], |_| ()));
        let expected = [(name.to_owned(), Some(-5.0)), ("/tmp/f".to_owned(), Some(2.0))];
        assert_eq!(changes(&before, &after, ""), expected);
    }
}

#[test]
fn a_finding_is_not_gone_because_its_file_was_folded() {
    let opens = |path, prepare: fn(&mut Scene)| {
        let mut scene = Scene::lasting(1);
        scene.repeat(5000, &call(Op::Open, path));
        prepare(&mut scene);
        scene.profile()
    };
    let (named, folded) = (opens("/tmp/[other]", |_| ()), opens("/tmp/[other]", as_folded));
    let findings = |profile: &Profile| profile.findings(&Query::default(), &Cancel::default());
    assert_eq!([&named, &folded].map(|it| findings(it).unwrap().len()), [1, 0]);
    let diff = compare(&named, &folded, &Query::default(), Metric::Count);
    assert_eq!(diff.gone, []);
    assert!(diff.notes()[0].starts_with("1 finding cannot be compared"), "{:?}", diff.notes());
}

#[test]
fn a_run_that_ended_before_its_writeback_gets_a_note() {
    let run = |sent: u64| {
        let mut scene = Scene::lasting(1);
        let sample = build!(Sample { disk_write: Some(Bytes(sent << 20)) });
        scene.repeat_as(1, &write("/db", 125 << 20), FileKind::Regular, sample);
        scene.profile()
    };
    let notes =
        |after| compare(&run(125), &run(after), &Query::default(), Metric::Time).notes().concat();
    assert!(notes(1).starts_with("after: 124M of the 125M written had not reached the disk"));
    assert_eq!(notes(120), "");
}
