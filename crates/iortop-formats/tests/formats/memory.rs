//! Each reader folds one huge input as it loads, and each export keeps to its share.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fmt::Write;
use std::sync::Arc;

use iortop_formats::export::{Export, ExportFormat, export};
use iortop_formats::input::read;
use iortop_formats::text::Ink;
use iortop_profile::model::{Builder, Field, Figures, Metric, Profile, RowKey};
use iortop_profile::query::Query;
use iortop_profile::{Actor, Bytes, Cancel, Detail, Span, build};

use crate::support::*;

/// Counts what each thread has allocated, so that tests which run side by side do not mix.
struct Counting;

thread_local! {
    /// Now, and at the most.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

fn count(bytes: isize) {
    HELD.with(|held| held.update(|(now, most)| (now + bytes, most.max(now + bytes))));
}

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-layout.size().cast_signed());
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size.cast_signed() - layout.size().cast_signed());
        // SAFETY: as above.
        unsafe { System.realloc(block, layout, size) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[track_caller]
fn within<T>(mebibytes: isize, work: impl FnOnce() -> T) -> T {
    HELD.set((0, 0));
    let result = work();
    assert!(HELD.get().1 <= mebibytes << 20, "it took {} MiB", HELD.get().1 >> 20);
    result
}

const SMALL: Bytes = Bytes(2 << 20);

/// The file under a small budget, which it must have outgrown.
#[track_caller]
fn load(file: &[u8]) -> Profile {
    let mut profile = Profile::default();
    within(28, || read(file, &mut profile, SMALL)).unwrap();
    assert!(profile.memory() as u64 <= SMALL.0);
    assert!(profile.overview(None).detail >= Detail::ProcessesFolded);
    profile
}

fn calls(profile: &Profile, filter: &str) -> u64 {
    let query = build!(Query { filter: filter.parse().unwrap() });
    profile.totals(&query, &Cancel::default()).unwrap().figures.count
}

fn long(number: u64) -> String {
    format!("{number}{}", "n".repeat(4000))
}

/// One segment with a call on each of so many rows, and a million on `/hot` last.
fn segment(rows: u64, key: impl Fn(&mut Builder, u64) -> RowKey) -> Profile {
    let mut builder = Builder::default();
    let (hot, actor) = (builder.path(b"/hot"), builder.actor(&Arc::default()));
    for number in 0..=rows {
        let last = build!(RowKey { path: hot, actor });
        let key = if number == rows { last } else { key(&mut builder, number) };
        let (row, count) = (builder.row(key), if number == rows { 1_000_000 } else { 1 });
        builder.add(row, &build!(Figures { count }));
    }
    let source = shop("db1").segments()[0].source().clone();
    [Arc::new(builder.seal(source, Span::default()))].into_iter().collect()
}

fn on(builder: &mut Builder, path: &str) -> RowKey {
    build!(RowKey { path: builder.path(path.as_bytes()) })
}

fn by(builder: &mut Builder, comm: &str) -> RowKey {
    let actor = Actor { comm: Some(comm.into()), ..Actor::default() };
    build!(RowKey { actor: builder.actor(&Arc::new(actor)) })
}

#[test]
fn a_huge_stored_segment_is_folded_as_it_loads() {
    type Key = fn(&mut Builder, u64) -> RowKey;
    let kinds: [(u64, Key); 4] = [
        (2500, |builder, n| on(builder, &format!("/d/{}", long(n)))),
        (200, |builder, n| on(builder, &format!("/{n}{}", "/d".repeat(2000)))),
        (2500, |builder, n| by(builder, &long(n))),
        (2500, |builder, n| {
            build!(RowKey { stack: builder.frame(Default::default(), long(n).as_bytes()) })
        }),
    ];
    for (rows, key) in kinds {
        let whole = segment(rows, key);
        for loaded in [crate::version_1::saved(&whole), saved(&whole)].map(|file| load(&file)) {
            assert_eq!(
                [calls(&loaded, ""), calls(&loaded, "path=/hot")],
                [rows + 1_000_000, 1_000_000]
            );
        }
    }
}

#[test]
fn huge_folded_stacks_keep_their_total_and_their_hottest() {
    for weights in ["", "3 "] {
        let mut text = String::new();
        (0..3000).for_each(|n| writeln!(text, "main;{} {weights}1", long(n)).unwrap());
        let loaded = load(format!("{text}main;hot {weights}500\n").as_bytes());
        assert_eq!([calls(&loaded, "stack=main"), calls(&loaded, "stack=hot")], [3500, 500]);
    }
}

#[test]
fn huge_json_keeps_its_total_and_its_hottest_by_either_convention() {
    let mut cold = String::new();
    (0..1600).for_each(|n| write!(cold, r#"{{"n":"{}","v":1}},"#, long(n)).unwrap());
    for above in [0, 2100] {
        let main = format!(r#"{{"c":[{cold}{{"n":"hot","v":500}}],"n":"main","v":{above}}}"#);
        let loaded = load(format!(r#"{{"c":[{main}],"n":"all","v":{above}}}"#).as_bytes());
        assert_eq!([calls(&loaded, "stack=main"), calls(&loaded, "stack=hot")], [2100, 500]);
    }
}

#[test]
fn a_picture_of_long_names_below_a_deep_path_is_bounded() {
    let deep = "/directory".repeat(1000);
    let mut builder = Builder::default();
    let directory = builder.path(deep.as_bytes());
    for n in 0..5000 {
        let path = builder.child(directory, format!("/{n}-{}", "x".repeat(n % 7 * 700)).as_bytes());
        let row = builder.row(build!(RowKey { path }));
        builder.add(row, &build!(Figures { count: 1 }));
    }
    let profile = [Arc::new(builder.seal(Arc::default(), Span::default()))].into_iter().collect();
    for format in [ExportFormat::Svg, ExportFormat::Html] {
        let options = build!(Export { metric: Some(Metric::Count), ..options(format, "path") });
        within(52, || export(std::io::sink(), &profile, &options)).unwrap();
    }
}

#[test]
fn a_tree_that_multiplies_its_profile_is_folded_to_fit() {
    let deep = "/d".repeat(1000);
    let whole = segment(2000, |builder, n| {
        build!(RowKey { actor: by(builder, &n.to_string()).actor, ..on(builder, &deep) })
    });
    let query = Query::by(&[Field::Comm, Field::Path]);
    let (tree, folded) =
        within(16, || whole.tree_within(SMALL, &query, &Cancel::default())).unwrap();
    assert_eq!((tree.root().value(Metric::Count), folded.is_some()), (Some(1_002_000), true));
    assert!(tree.is_folded_further());
}

#[test]
fn the_diff_of_stacks_and_their_shuffled_copy_has_true_totals_and_no_change() {
    let stacks = |step: u64| {
        let line = |n| format!("f{};{} 1\n", n % 50, long(n));
        load((0..3000).map(|n| line(n * step % 3000)).collect::<String>().as_bytes())
    };
    let diff = comparison(&stacks(1), &stacks(7), &[Field::Stack], &Default::default());
    let text = written(|out| diff.write_text(out, Ink::new(false)));
    // The two kept different stacks, of which the diff can say nothing.
    assert!(text.ends_with("No row is known to have changed in count.\n"), "{text}");
    let picture = written(|out| diff.write_svg(out, &[]));
    assert!(picture.contains("count by stack: 3.0k → 3.0k") && picture.contains("f49  60 → 60"));
}

#[test]
fn zstd_long_opens_unless_its_window_would_break_the_budget() {
    let long_window = |mebibytes: usize| {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.window_log(31).unwrap();
        let comments = format!("#{}\n", "-".repeat((1 << 20) - 2)).repeat(mebibytes);
        std::io::Write::write_all(&mut encoder, format!("a 1\n{comments}").as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    assert_eq!(folded(&open(long_window(1))), "a 1\n");
    let error = read(&*long_window(17), &mut Profile::default(), SMALL).unwrap_err();
    let cause = "it was compressed with zstd --long, and needs more than 16 MiB to decompress";
    assert_eq!(error.to_string(), cause);
    assert!(error.remedy().starts_with("zstd -dc --long=31"));
}
