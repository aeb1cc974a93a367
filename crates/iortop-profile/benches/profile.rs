//! How fast calls are counted, and how fast and how small a million rows are.

use std::hint::black_box;
use std::time::Instant;

use iortop_profile::model::generate::{Generator, unique_files};
use iortop_profile::model::{Builder, Field, Metric, Profile, RowKey, Sample, Segment};
use iortop_profile::query::{Filter, Query};
use iortop_profile::{Bytes, Cancel, Count, Nanos, build};

const BUDGET: Bytes = Bytes(100 << 20);

/// The quickest of `rounds` rounds, and the last result.
fn timed<T>(rounds: usize, mut work: impl FnMut() -> T) -> (Nanos, T) {
    let mut best = Nanos(u64::MAX);
    for round in 1.. {
        let began = Instant::now();
        let result = black_box(work());
        best = best.min(Nanos(began.elapsed().as_nanos() as u64));
        if round == rounds {
            return (best, result);
        }
    }
    unreachable!()
}

fn row(what: &str, time: Nanos, result: impl std::fmt::Display) {
    println!("| {what} | {time} | {result} |");
}

fn record(rows: u64) {
    const CALLS: u64 = 10_000_000;
    let (time, _) = timed(3, || {
        let mut builder = Builder::default();
        let ids = (0..rows).map(|file| {
            let path = builder.path(format!("/data/{file}").as_bytes());
            builder.row(build!(RowKey { path }))
        });
        let (ids, mut state): (Vec<_>, _) = (ids.collect(), 1u64);
        for _ in 0..CALLS {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let latency = Some(Nanos(700 + (state >> 54)));
            let sample = build!(Sample { latency, gap: latency, read: Bytes(4096) });
            builder.record(ids[((((state >> 20) & 0xffff_ffff) * rows) >> 32) as usize], &sample);
        }
        builder
    });
    let rate = Count((CALLS as f64 / time.seconds()) as u64);
    row(&format!("count 10M calls on {rows} rows"), time, format!("{rate} calls/s"));
}

/// What a reader of a snapshot does with a segment's parts.
fn rebuild(segment: &Segment) -> Segment {
    let mut builder = Builder::default();
    segment.paths().for_each(|(parent, component)| _ = builder.child(parent, component));
    segment.syscalls().iter().for_each(|name| _ = builder.syscall(name));
    segment.actors().iter().for_each(|actor| _ = builder.actor(actor));
    for row in segment.rows() {
        let id = builder.row(row.key);
        builder.add(id, &row.figures);
    }
    builder.seal(segment.source().clone(), segment.span())
}

fn size(profile: &Profile) -> String {
    format!("{} segments in {}", profile.segments().len(), Bytes(profile.memory() as u64))
}

fn main() {
    println!("### The profile\n\n| work | time | result |\n|---|---|---|");
    record(100);
    record(10_000);

    let (profile, cancel) = (unique_files(1_000_000), Cancel::default());
    let (time, segment) = timed(3, || rebuild(&profile.segments()[0]));
    row("build 1M rows on 1M paths", time, Bytes(segment.memory() as u64));
    let by_path = Query::by(&[Field::Path]);
    let (time, groups) = timed(3, || {
        let mut table = profile.table(&by_path, &cancel).unwrap();
        table.sort(Metric::Time);
        table.len()
    });
    row("… table by path, sorted by time", time, format!("{groups} lines"));
    let filtered =
        build!(Query { filter: Filter::parse("file0001 op=write").unwrap(), ..by_path.clone() });
    let (time, table) = timed(3, || profile.table(&filtered, &cancel).unwrap());
    row("… the same under a filter", time, format!("{} lines", table.len()));
    let flame = Query::by(&profile.flame_defaults().0);
    let (time, tree) = timed(3, || profile.tree(&flame, &cancel).unwrap());
    row("… flame graph", time, format!("{} calls", tree.root().totals().figures.count));
    let (time, findings) = timed(3, || profile.findings(&by_path, &cancel).unwrap());
    row("… findings", time, findings.len());
    let (time, compact) = timed(1, || profile.compact(Bytes(8 << 20)));
    row("… compact to 8 MiB", time, size(&compact));

    let day = build!(Generator { seconds: 86_400, rows: 10 });
    let (mut profile, mut time) = (Profile::default(), Nanos(0));
    for segment in day.segments() {
        time += timed(1, || {
            profile.push(segment.clone());
            profile.fit(BUDGET);
        })
        .0;
    }
    row("keep a day of seconds within 100 MiB", time, size(&profile));
}
