//! Days of containers that come and go, as a scraper sees them.

use std::collections::BTreeMap;
use std::sync::Arc;

use iortop_profile::model::{
    Builder, Call, Cause, InFlight, KeptCalls, Metric, Mount, RowKey, Sample, Source, Space,
};
use iortop_profile::{Actor, Bytes, Errno, Growth, Nanos, Op, Span, Timestamp, build};
use prometheus_client::encoding::prometheus_text;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::family::{IN_FLIGHT, RECORDED};
use super::ledger::Ledger;
use super::page::Page;

const MOST_LINES: usize = 2000;
const MINUTE: u64 = 60 * Nanos::SECOND.0;
const BYTES: &str = "iortop_bytes_total";

/// One call that fails, and that reads, writes and frees as many bytes as it takes nanoseconds.
#[derive(Clone, Copy, Debug)]
struct Work {
    container: u32,
    op: Op,
    cause: Cause,
    size: u64,
}

fn reads(containers: impl IntoIterator<Item = u32>, size: u64) -> Vec<Work> {
    let read = |container| Work { container, op: Op::Read, cause: Cause::Disk, size };
    containers.into_iter().map(read).collect()
}

struct Host {
    page: Arc<Page>,
    now: Timestamp,
}

/// Each series of a page, with its value.
struct Scrape {
    series: BTreeMap<String, f64>,
    lines: usize,
}

impl Host {
    fn new(source: Source) -> Self {
        let page = Page::new(Ledger::new(Arc::new(source)), Arc::default());
        Self { page, now: Timestamp(1_798_207_439 * Nanos::SECOND.0) }
    }

    /// Records one segment.
    fn pass(&mut self, minutes: u64, done: &[Work], stalled: &[Work]) {
        let mount = build!(Mount { point: "/data".into() });
        let actor = |work: &Work| {
            let container = Some(format!("c{}", work.container).as_str().into());
            Arc::new(Actor { container, ..Actor::default() })
        };
        let mut builder = Builder::default();
        for work @ &Work { op, cause, size, .. } in done {
            let key = build!(RowKey {
                actor: builder.actor(&actor(work)),
                mount: Some(builder.mount(&mount)),
                syscall: builder.syscall(b"read"),
                op,
                cause: Some(cause),
                errno: Some(Errno(libc::EIO as u16)),
            });
            let (row, time, bytes) = (builder.row(key), Some(Nanos(size)), Bytes(size));
            let sample = build!(Sample {
                latency: time,
                blocked: time,
                read: bytes,
                write: bytes,
                disk_read: Some(bytes),
                disk_write: Some(bytes),
                growth: Some(Growth(-size.cast_signed())),
            });
            builder.record(row, &sample);
        }
        let in_flight = |work: &Work| {
            let (mount, cause) = (Some(mount.clone()), Some(work.cause));
            build!(InFlight {
                call: build!(Call { actor: actor(work), op: work.op, mount, cause })
            })
        };
        builder.keep(build!(KeptCalls { in_flight: stalled.iter().map(in_flight).collect() }));
        let span = Span { start: self.now, end: self.now + Nanos(minutes * MINUTE) };
        self.now = span.end;
        let mut ledger = self.page.ledger();
        let segment = Arc::new(builder.seal(Arc::clone(&ledger.source), span));
        ledger.add(&segment);
    }

    fn scrape(&self) -> Scrape {
        let mut text = String::new();
        prometheus_text::encode(&mut text, &self.page.registry()).unwrap();
        let mut series = BTreeMap::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let (name, value) = line.rsplit_once(' ').unwrap();
            assert_eq!(series.insert(name.into(), value.parse().unwrap()), None, "twice: {name}");
        }
        Scrape { series, lines: text.lines().count() }
    }
}

impl Scrape {
    fn of<'a>(
        &'a self,
        name: &'a str,
        with: &'a str,
    ) -> impl Iterator<Item = (&'a String, &'a f64)> {
        let is_it = move |it: &str| it.split('{').next() == Some(name) && it.contains(with);
        self.series.iter().filter(move |(series, _)| is_it(series))
    }

    /// `None` if there is no such series.
    fn sum(&self, name: &str, with: &str) -> Option<f64> {
        self.of(name, with).map(|(_, value)| *value).reduce(|a, b| a + b)
    }
}

#[test]
fn the_shares_of_the_families_fit_the_page() {
    let fixed = Host::new(Source::default()).scrape().lines;
    // An unknown cause can add a line to the host's waits.
    let families: usize = RECORDED.iter().chain([&IN_FLIGHT]).map(|it| it.lines).sum();
    let most = fixed + 1 + Space::LIMIT + families;
    assert!(most <= MOST_LINES, "{most}");
}

/// A stretch of minutes, in which some containers near `first` are busy.
fn stretch() -> impl Strategy<Value = (u64, Vec<Work>)> {
    let work = (0..40u32, 0..Op::ALL.len(), 0..Cause::ALL.len(), 0..12u32);
    let works = (0..200u32, 0..16u32, prop::collection::vec(work, 0..500));
    let works = works.prop_map(|(first, scale, works)| {
        let spell = |(container, op, cause, size): (u32, usize, usize, u32)| {
            let (op, cause) = (Op::ALL[op], Cause::ALL[cause]);
            Work { container: first + container, op, cause, size: 1 << (scale + size) }
        };
        works.into_iter().map(spell).collect()
    });
    (1..6u64, works)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Default::default()
    })]

    #[test]
    fn under_churn_sums_are_exact_and_no_series_falls_or_jumps(
        stretches in prop::collection::vec(stretch(), 16)
    ) {
        let mut host = Host::new(Source::default());
        let (mut before, mut calls, mut size) = (host.scrape(), 0.0, 0.0);
        for (minutes, done) in stretches {
            host.pass(minutes, &done, &done[..done.len().min(KeptCalls::LIMIT)]);
            let added = done.iter().map(|work| work.size as f64).sum::<f64>();
            (calls, size) = (calls + done.len() as f64, size + added);
            let now = host.scrape();
            assert!(now.lines <= MOST_LINES);
            for (name, with, expected) in [
                (BYTES, r#""read"}"#, size),
                ("iortop_disk_bytes_total", r#""write"}"#, size),
                ("iortop_growth_bytes", "", -size),
                ("iortop_calls_total", "", calls),
                ("iortop_failed_calls_total", "", calls),
                ("iortop_call_duration_seconds_bucket", "+Inf", calls),
                ("iortop_call_duration_seconds_sum", "", size / 1e9),
                ("iortop_wait_seconds_total", "", size / 1e9),
                ("iortop_host_wait_seconds_total", "", size / 1e9),
                ("iortop_blocked_seconds_total", "", size / 1e9),
                ("iortop_calls_in_flight", "", done.len().min(KeptCalls::LIMIT) as f64),
            ] {
                let sum = now.sum(name, with).unwrap_or_default();
                assert!((sum - expected).abs() < 1e-9, "{name}: {sum} for {expected}");
            }
            let rise = |(series, value): (&String, &f64)| Some(value - before.series.get(series)?);
            let is_gauge = |series: &str| series.contains("in_flight") || series.contains("growth");
            let counters = now.series.iter().filter(|(series, _)| !is_gauge(series));
            assert!(counters.filter_map(rise).all(|rise| rise >= 0.0));
            assert!(now.of(BYTES, r#""read"}"#).filter_map(rise).sum::<f64>() <= added);
            before = now;
        }
        assert!(before.sum(BYTES, "[retired 2026-") > Some(0.0), "nothing had to make room");
    }
}

#[test]
fn idle_containers_make_room_however_heavy_they_were() {
    let mut host = Host::new(Source::default());
    host.pass(1, &reads(0..300, 1 << 30), &[]);
    host.pass(1, &reads([1000], 1), &[]);
    assert_eq!(host.scrape().sum(BYTES, "c1000"), None);
    (0..4).for_each(|_| host.pass(5, &[], &[]));
    host.pass(1, &reads([1000], 7), &[]);
    assert_eq!(host.scrape().sum(BYTES, "c1000"), Some(14.0));
}

#[test]
fn a_heavy_newcomer_is_named_at_once_and_equals_do_not_take_turns() {
    let mut host = Host::new(Source::default());
    (0..12).for_each(|_| host.pass(5, &reads(0..200, 10), &[]));
    assert_eq!(host.scrape().sum(BYTES, "[retired"), None);
    host.pass(1, &[reads(0..200, 10), reads([1000], 5000)].concat(), &[]);
    assert_eq!(host.scrape().sum(BYTES, "c1000"), Some(10_000.0));
}

#[test]
fn a_stall_opens_its_series_at_zero_so_that_its_rate_is_seen() {
    let (mut host, stall) = (Host::new(Source::default()), reads([1], 2_500_000_000));
    let bucket = |scrape: &Scrape, bound| scrape.sum("iortop_call_duration_seconds_bucket", bound);
    host.pass(1, &[], &stall);
    let during = host.scrape();
    assert_eq!(during.sum("iortop_calls_in_flight", "c1"), Some(1.0));
    assert_eq!(during.sum("iortop_wait_seconds_total", "c1"), Some(0.0));
    assert_eq!(bucket(&during, "+Inf"), Some(0.0));
    host.pass(1, &stall, &[]);
    let after = host.scrape();
    assert_eq!(after.sum("iortop_calls_in_flight", ""), Some(0.0));
    assert_eq!(after.sum("iortop_wait_seconds_total", "c1"), Some(2.5));
    assert_eq!([r#"le="1""#, r#"le="10""#].map(|it| bucket(&after, it)), [Some(0.0), Some(1.0)]);
}

#[test]
fn what_only_the_waits_cannot_tell_is_absent() {
    let mut host = Host::new(build!(Source { lacks_metrics: Metric::OF_CALLS.to_vec() }));
    host.pass(1, &reads([1], 1000), &[]);
    let scrape = host.scrape();
    for name in [BYTES, "iortop_calls_total", "iortop_failed_calls_total", "iortop_growth_bytes"] {
        assert_eq!(scrape.sum(name, ""), None, "{name}");
    }
    assert_eq!(scrape.sum("iortop_host_wait_seconds_total", "cpu"), None);
    assert_eq!(scrape.sum("iortop_host_wait_seconds_total", "lock"), Some(0.0));
    assert_eq!(scrape.sum("iortop_wait_seconds_total", "disk"), Some(1e-6));
    assert_eq!(scrape.sum("iortop_info", "waits-only"), Some(1.0));
}
