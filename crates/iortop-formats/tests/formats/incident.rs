//! A database that waits for a disk which a backup keeps busy, in each output.

use std::sync::Arc;

use iortop_formats::diff::ComparisonOptions;
use iortop_formats::export::ExportFormat::{Folded, Html};
use iortop_formats::report::{Report, ReportOptions};
use iortop_formats::text::Ink;
use iortop_profile::model::{
    Builder, Cause, Device, DeviceUser, Field, Figures, Mount, Profile, Resources, RowKey, Source,
};
use iortop_profile::{Actor, Bytes, Cancel, Nanos, Op, Pid, Process, ProcessKey, Span, build};
use serde_json::{Value, json};

use crate::pages::browser;
use crate::support::*;

const MS: u64 = 1_000_000;
const VERDICT: &str =
    "db waits 80% of its time, mostly for the journal of vda, which <b>backup keeps busy (100M/s)";

/// Four seconds. In each, ten syncs take 100 ms of CPU and `journal` ms in the journal.
fn incident(journal: u64) -> Profile {
    let source = Arc::new(build!(Source { host: Some("db1".into()) }));
    let key = ProcessKey { pid: Pid(7), born: Nanos(1) };
    let actor = Arc::new(Actor {
        process: Some(key),
        tid: Some(key.pid),
        comm: Some("db".into()),
        ..Actor::default()
    });
    let second = |second: u64| {
        let mut builder = Builder::default();
        let mount =
            build!(Mount { point: "/".into(), fstype: "ext4".into(), device: Some("vda".into()) });
        for (cause, count, ms) in [(Cause::Journal, 10, journal), (Cause::Cpu, 0, 100)] {
            let key = build!(RowKey {
                path: builder.path(b"/var/db/wal"),
                mount: Some(builder.mount(&mount)),
                syscall: builder.syscall(b"fsync"),
                op: Op::Sync,
                actor: builder.actor(&actor),
                cause: Some(cause),
            });
            let (row, time) = (builder.row(key), Some(Nanos(ms * MS)));
            builder.add(row, &build!(Figures { count, time, blocked: time.filter(|_| count > 0) }));
        }
        let cpu = Some(Nanos(150 * MS));
        builder.process(Process {
            key,
            parent: None,
            comm: "db".into(),
            cmdline: None,
            started: None,
            exited: None,
            cpu,
        });
        let (write, time) = (Bytes(100 << 20), Nanos(4000 * MS));
        let device = build!(Device {
            name: "vda".into(),
            writes: 800,
            write,
            time,
            queued: time,
            busy: Nanos(950 * MS)
        });
        let user = build!(DeviceUser {
            device: "vda".into(),
            comm: "<b>backup".into(),
            pid: Some(Pid(9)),
            requests: 800,
            write
        });
        builder.set_resources(build!(Resources {
            elapsed: Nanos::SECOND,
            devices: vec![device],
            users: vec![user]
        }));
        let start = START + Nanos(second * 1000 * MS);
        Arc::new(builder.seal(source.clone(), Span { start, end: start + Nanos::SECOND }))
    };
    (0..4).map(second).collect()
}

#[test]
fn the_report_has_the_verdict_the_causes_and_the_device_with_its_users() {
    let report =
        Report::new(&open(saved(&incident(700))), &ReportOptions::default(), &Cancel::default())
            .unwrap();
    let json: Value = serde_json::from_str(&written(|out| report.write_json(out))).unwrap();
    assert_eq!(json["verdict"], VERDICT);
    assert_eq!(json["findings"][0]["id"], "noisy-neighbour");
    assert_eq!(json["totals"]["causes"], json!({"cpu": 400 * MS, "journal": 2800 * MS}));
    let device = &json["devices"][0];
    assert_eq!((&device["utilisation"], &device["queue"]), (&json!(0.95), &json!(4.0)));
    assert_eq!((&device["wait_ns"], &device["users"][0]["pid"]), (&json!(5 * MS), &json!(9)));
    assert!(
        written(|out| report.write_text(out, Ink::new(false))).contains("journal 88%, cpu 12%")
    );
}

#[test]
fn grouping_by_cause_splits_the_time_and_changes_no_total() {
    let by_cause = rows(&incident(700), "cause,device");
    let figures = |row: &Value| json!([row["cause"], row["device"], row["count"], row["time_ns"]]);
    assert_eq!(
        Vec::from_iter(by_cause.iter().map(figures)),
        [json!(["journal", "vda", 40, 2800 * MS]), json!(["cpu", "vda", 0, 400 * MS])]
    );
    assert_eq!(rows(&incident(700), "comm")[0]["time_ns"], 3200 * MS);
    let folded = text_of(&incident(700), &options(Folded, "comm,cause"));
    assert!(folded.contains("db;journal 2800000000\n"), "{folded}");
}

#[test]
fn a_source_without_causes_has_them_unknown() {
    let old = open(sample("version-1.ior.zst"));
    for row in rows(&old, "cause,holder,device") {
        assert!(
            ["cause", "holder", "device", "blocked_ns"].iter().all(|key| row[key].is_null()),
            "{row}"
        );
    }
}

#[test]
fn the_diff_has_the_cause_that_shrank_and_the_cpu_time() {
    let diff =
        comparison(&incident(700), &incident(50), &[Field::Path], &ComparisonOptions::default());
    let text = written(|out| diff.write_text(out, Ink::new(false)));
    let words = |label: &str| {
        let line =
            text.lines().find(|line| line.ends_with(label)).unwrap_or_else(|| panic!("{text}"));
        Vec::from_iter(line.split_whitespace().take(2))
    };
    assert_eq!(words("journal"), ["2.8s", "200ms"]);
    assert_eq!(words("CPU time"), ["600ms", "600ms"]);
}

#[test]
fn the_page_tells_all_of_it() {
    let Some(mut browser) = browser() else { return };
    browser.open("incident.html", &bytes_of(&incident(700), &options(Html, "")));
    assert_eq!(browser.texts("#verdict"), [VERDICT]);
    assert!(browser.texts("#findings h2")[0].starts_with("noisy-neighbour"));
    assert_eq!(browser.texts("#legend span"), ["cpu", "journal"]);
    assert_eq!((browser.texts("#bars div").len(), browser.texts("#bars i").len()), (4, 8));
    assert!(browser.place("#bars i", "")[3] > 0.0);
    let (headings, cells) = (browser.texts(".listing th"), browser.texts(".listing td"));
    for heading in ["WAIT", "CPU", "UTIL"] {
        assert!(headings.iter().any(|it| it == heading), "{headings:?}");
    }
    for cell in ["80%", "15%", "95%", "vda", "journal 88%", "<b>backup 9"] {
        assert!(cells.iter().any(|it| it.trim() == cell), "{cell} is not in {cells:?}");
    }
    browser.assert_quiet();
}
