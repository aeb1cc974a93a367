use std::sync::Arc;

use iortop_profile::diff::*;
use iortop_profile::model::generate::{Generator, unique_files};
use iortop_profile::model::*;
use iortop_profile::query::*;
use iortop_profile::{
    Bytes, Cancel, Direction, FileKind, Glance, Name, Nanos, Op, Origin, SourceId, Span, Value,
    build,
};
use proptest::prelude::*;

use crate::model;
use crate::scene::*;

/// The frames that a call lies under.
fn frames(call: &Call, fields: &[Field]) -> Vec<(Field, Name)> {
    let labels = |field| match model::value(call, field) {
        Value::Unknown => vec![],
        Value::Frames(frames) => frames,
        Value::Text(text) if matches!(field, Field::Path | Field::Dir) => {
            text.chunk_by(|_, next| *next != b'/').map(Name::from).collect()
        }
        Value::Text(text) => [text].into_iter().filter(|text| !text.is_empty()).collect(),
        Value::Number(number) => vec![number.to_string().as_str().into()],
    };
    fields.iter().flat_map(|&field| labels(field).into_iter().map(move |it| (field, it))).collect()
}

proptest! {
    #![proptest_config(model::config(200))]

    #[test]
    fn a_table_has_each_group_with_its_totals(calls in model::many_calls(), fields in model::fields()) {
        let (table, expected) = (table(&model::profile(&calls), &fields), model::groups(&calls, &fields));
        prop_assert_eq!(table.len(), expected.len());
        model::assert_sums_up(table.totals(), &calls);
        for (key, members) in expected {
            let group = table.group(table.find(&key).unwrap());
            prop_assert_eq!(group.key, key);
            model::assert_sums_up(&group.totals, members);
        }
    }

    #[test]
    fn sorting_puts_the_largest_first_and_breaks_ties_by_key(calls in model::calls(), fields in model::fields()) {
        let mut table = table(&model::profile(&calls), &fields);
        table.sort(Metric::Count);
        let place = |group: Group| {
            let parts = fields.iter().zip(group.key).map(|(field, value)| match value {
                Value::Text(path) if matches!(field, Field::Path | Field::Dir) => {
                    Value::Frames(path.chunk_by(|_, next| *next != b'/').map(Name::from).collect())
                }
                other => other,
            });
            (std::cmp::Reverse(group.totals.figures.count), parts.collect::<Vec<_>>())
        };
        prop_assert!(table.groups().map(place).is_sorted());
    }

    #[test]
    fn each_frame_of_a_tree_sums_the_calls_below_it(calls in model::many_calls(), fields in model::fields()) {
        let tree = model::profile(&calls).tree(&Query::by(&fields), &Cancel::default()).unwrap();
        let stacks: Vec<_> = calls.iter().map(|call| (frames(call, &fields), call)).collect();
        let (mut pending, mut placed) = (vec![tree.root()], 0);
        while let Some(node) = pending.pop() {
            let trail = node.trail();
            let below = stacks.iter().filter(|(frames, _)| frames.starts_with(&trail));
            model::assert_sums_up(&node.totals(), below.map(|(_, call)| *call));
            let own = stacks.iter().filter(|(frames, _)| *frames == trail).count();
            prop_assert_eq!(node.own(Metric::Count), Some(own as u64));
            prop_assert_eq!(tree.find(&trail).id(), node.id());
            prop_assert!(node.children().map(|child| child.label()).is_sorted());
            placed += own;
            pending.extend(node.children());
        }
        prop_assert_eq!(placed, calls.len());
    }

    #[test]
    fn a_span_counts_the_seconds_within_it(calls in model::calls(), from in 0..40u64, length in 1..9u64) {
        let (profile, span) = (model::profile(&calls), seconds(from, from + length));
        let query = build!(Query { span: Some(span) });
        let within = calls.iter().filter(|call| (span.start..span.end).contains(&call.began));
        model::assert_sums_up(&profile.totals(&query, &Cancel::default()).unwrap(), within);
        prop_assert_eq!(profile.overview(Some(span)).elapsed, Some(span.overlap(seconds(0, 40))));
    }

    #[test]
    fn packing_keeps_any_figures(
        numbers in any::<[u64; 3]>(),
        sums in any::<[Option<u64>; 7]>(),
        buckets in prop::collection::vec((any::<u16>().prop_map(|b| b % 600), prop_oneof![0..3u64, any::<u64>()]), 0..9),
    ) {
        let mut figures = build!(Figures {
            count: numbers[0], sequential: numbers[1], file_size: Bytes(numbers[2]),
            time: sums[0].map(Nanos), max: sums[1].map(Nanos), gap: sums[2].map(Nanos),
            read: sums[3].map(Bytes), write: sums[4].map(Bytes),
            disk_read: sums[5].map(Bytes), disk_write: sums[6].map(Bytes) });
        buckets.iter().for_each(|&(bucket, count)| figures.latencies.add(bucket, count));
        buckets.iter().skip(2).for_each(|&(bucket, count)| figures.gaps.add(bucket, count));
        let mut builder = Builder::default();
        let row = builder.row(RowKey::default());
        builder.add(row, &figures);
        let segment = builder.seal(Arc::default(), Span::default());
        prop_assert_eq!(segment.rows().next().unwrap().figures, figures);
    }
}

#[test]
fn a_segment_rebuilt_from_its_accessors_is_equal() {
    let profile = build!(Generator { seconds: 20, stacks: true }).profile();
    for segment in profile.segments().iter().chain(profile.compact(Bytes(60_000)).segments()) {
        let mut builder = Builder::default();
        segment.paths().for_each(|(parent, component)| _ = builder.child(parent, component));
        segment.frames().for_each(|(caller, function)| _ = builder.frame(caller, function));
        segment.syscalls().iter().for_each(|name| _ = builder.syscall(name));
        segment.mounts().iter().for_each(|mount| _ = builder.mount(mount));
        segment.actors().iter().for_each(|actor| _ = builder.actor(actor));
        segment.processes().iter().for_each(|process| builder.process(process.clone()));
        for row in segment.rows() {
            let id = builder.row(row.key);
            builder.add(id, &row.figures);
        }
        builder.keep(segment.calls().clone());
        builder.set_detail(segment.detail());
        assert!(builder.seal(segment.source().clone(), segment.span()) == **segment);
    }
}

#[test]
fn a_row_on_a_path_of_its_own_takes_under_sixty_bytes() {
    assert!(unique_files(20_000).memory() < 20_000 * 60);
}

#[test]
fn very_deep_paths_and_stacks_need_no_deep_stack() {
    let deep = build!(Call {
        stack: vec![Name::from("f"); 20_000].into(),
        ..write(&"/d".repeat(20_000), 1)
    });
    let work = move || {
        let (profile, query) = (profile_of([(1, deep)]), Query::by(&[Field::Stack, Field::Path]));
        let tree = profile.tree(&query, &Cancel::default()).unwrap();
        let leaf = std::iter::successors(Some(tree.root()), |node| node.children().next()).last();
        assert_eq!(leaf.unwrap().depth(), 40_000);
        let options = build!(DiffOptions { metric: Metric::Count, rate: false });
        let diff = Diff::new(
            (&profile, &query),
            (&profile.compact(Bytes(0)), &query),
            options,
            &Cancel::default(),
        );
        assert_eq!(diff.unwrap().after.totals.figures.count, 1);
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn sums_saturate() {
    let huge = build!(Call { latency: Some(Nanos(u64::MAX)), ..write("/f", u64::MAX) });
    let totals = totals(&profile_of([(2, huge.clone()), (1, at(1, huge))]), "");
    assert_eq!(
        [Metric::Time, Metric::Bytes, Metric::P99].map(|it| totals.get(it)),
        [Some(u64::MAX); 3]
    );
}

#[test]
fn what_a_source_lacks_is_unknown_and_not_zero() {
    let mut scene = Scene::lasting(1);
    scene.source.origin = Origin::FlameGraph;
    scene.source.lacks_fields =
        Field::ALL.iter().copied().filter(|it| *it != Field::Stack).collect();
    scene.source.lacks_metrics =
        Metric::ALL.iter().copied().filter(|it| *it != Metric::Count).collect();
    scene.repeat(3, &build!(Call { stack: [Name::from("main")].into(), ..write("/f", 9) }));
    let profile = scene.profile();
    assert_eq!(
        table(&profile, &[Field::Name, Field::Errno]).key(0),
        [Value::Unknown, Value::Unknown]
    );
    for (filter, count) in [("", 3), ("main", 3), ("nothing", 0)] {
        let known = Metric::ALL
            .iter()
            .map(|&metric| totals(&profile, filter).get(metric))
            .collect::<Vec<_>>();
        assert_eq!(known.into_iter().flatten().collect::<Vec<_>>(), [count]);
    }
    assert_eq!(profile.flame_defaults(), (vec![Field::Stack], Metric::Count));
}

#[test]
fn derived_figures_count_only_the_calls_that_they_are_about() {
    let mut scene = Scene::lasting(1);
    let cold = build!(Sample { disk_read: Some(Bytes(250)) });
    scene.repeat_as(1, &read("/local", 1000), FileKind::Regular, cold);
    scene.repeat(3, &read("/nfs", 3000));
    scene.repeat(5, &failing("ENOENT", call(Op::Stat, "/gone")));
    scene.repeat(2, &failing("EIO", read("/bad", 0)));
    let profile = scene.profile();
    let all = totals(&profile, "");
    assert_eq!(
        (all.size(), all.sequential(), all.cached()),
        (Some(Bytes(2500)), Some(1.0), Some(0.75))
    );
    assert_eq!((all.failures(), all.misses, all.op), (Some(2), Some(5), Some(Op::Read)));
    let mut files = table(&profile, &[Field::Path]);
    for direction in [Direction::Rising, Direction::Falling] {
        files.sort_by(Column::Cached, direction);
        assert_eq!(keys(&files), ["/local", "/bad", "/gone", "/nfs"]);
    }
    files.sort_by_key(0, Direction::Falling);
    assert_eq!(keys(&files), ["/nfs", "/local", "/gone", "/bad"]);
}

#[test]
fn a_glance_gives_the_trend_and_the_top_process() {
    let profile = profile_of([
        (5, write("/log/a", 1)),
        (2, at(2, write("/log/a", 1))),
        (1, at(2, by("slow", 7, taking("1ms", write("/log/b", 1))))),
    ]);
    let query = build!(Query { span: Some(seconds(2, 3)), ..Query::by(&[Field::Path]) });
    let (keys, spans) = (
        ["/log/a", "/log", "/none"].map(|it| vec![it.into()]),
        [0, 1, 2].map(|at| seconds(at, at + 1)),
    );
    let glance = |below| {
        profile.glances(&query, &keys, below, Metric::Count, &spans, &Cancel::default()).unwrap()
    };
    let top = |comm: &str, pid| Some((comm.into(), Value::Number(pid)));
    let nothing = Glance { trend: vec![0; 3], top: None, processes: 0 };
    let file = Glance { trend: vec![5, 0, 2], top: top("app", 100), processes: 1 };
    let directory = Glance { trend: vec![5, 0, 3], top: top("slow", 7), processes: 2 };
    assert_eq!(glance(false), [file.clone(), nothing.clone(), nothing.clone()]);
    assert_eq!(glance(true), [file, directory, nothing]);
}

#[test]
#[allow(deprecated, reason = "only the first interface has `timeline`")]
fn a_timeline_has_one_interval_a_second_however_many_hosts() {
    let mut profile =
        profile_of([(5, write("/a", 1)), (2, at(2, write("/a", 1))), (9, at(2, read("/a", 1)))]);
    let mut other = Scene::lasting(3);
    other.source.id = SourceId(2);
    other.repeat(1, &at(1, write("/a", 1)));
    profile.merge(&other.profile());
    let old = iortop_profile::Profile::from(profile.clone());
    let timeline = old.timeline(&filtered("op=write").into(), &Cancel::default()).unwrap();
    let counts: Vec<_> =
        timeline.iter().map(|(span, totals)| (*span, totals.figures.count)).collect();
    assert_eq!(counts, [(seconds(0, 1), 5), (seconds(1, 2), 1), (seconds(2, 3), 2)]);
    assert_eq!(profile.overview(None).elapsed, Some(seconds(0, 3).length()));
}

#[test]
fn kept_calls_are_filtered_and_only_the_last_second_has_calls_in_flight() {
    let mut scene = Scene::lasting(2);
    let (quick, slow) = (write("/a", 1), at(1, taking("5ms", write("/b", 1))));
    for (builder, call) in scene.builders.iter_mut().zip([&quick, &slow]) {
        let stuck = build!(InFlight {
            call: build!(Call { latency: None, ..call.clone() }),
            age: Nanos::SECOND
        });
        builder.keep(build!(KeptCalls {
            latest: vec![call.clone()],
            slowest: vec![call.clone()],
            in_flight: vec![stuck],
        }));
    }
    let profile = scene.profile();
    let calls = |filter| profile.calls(&filtered(filter), &Cancel::default()).unwrap();
    assert_eq!(calls("").latest, [quick.clone(), slow.clone()]);
    assert_eq!(calls("").slowest, [slow.clone(), quick]);
    assert_eq!(calls("latency>1ms").latest, [slow]);
    assert_eq!([calls("latency>=1s"), calls("name=a")].map(|it| it.in_flight.len()), [1, 0]);
}

#[test]
fn touched_files_leave_out_failures_and_mere_looks() {
    let calls = [
        read("/in", 1),
        write("/out.tmp", 1),
        call(Op::Create, "/out.tmp"),
        call(Op::Rename, "/out.tmp"),
        call(Op::Create, "/out"),
        call(Op::Stat, "/seen"),
        failing("ENOENT", call(Op::Delete, "/never")),
    ];
    let touched = profile_of(calls.map(|call| (1, call)))
        .touched(&Query::default(), &Cancel::default())
        .unwrap();
    let lists = [&touched.read, &touched.written, &touched.created, &touched.deleted]
        .map(|it| keys(it).join(" "));
    assert_eq!(lists, ["/in", "/out.tmp", "/out /out.tmp", "/out.tmp"]);
}

#[test]
fn a_cancelled_query_gives_no_result() {
    let (profile, query, cancel) =
        (Generator::default().profile(), Query::default(), Cancel::default());
    cancel.clone().cancel();
    assert!(profile.table(&query, &cancel).is_err());
    assert!(profile.tree(&query, &cancel).is_err());
    assert!(profile.processes(&query, &cancel).is_err());
    assert!(profile.findings(&query, &cancel).is_err());
    assert!(profile.calls(&query, &cancel).is_err());
    assert!(IntervalCache::default().get(&profile, &query.filter, None, &cancel).is_err());
}
