use iortop_profile::diff::*;
use iortop_profile::findings::*;
use iortop_profile::model::*;
use iortop_profile::query::*;
use iortop_profile::{Cancel, Op, build};

use crate::scene::*;

fn compare(before: &Profile, after: &Profile, by: &[Field], metric: Metric, rate: bool) -> Diff {
    let query = Query::by(by);
    Diff::new(
        (before, &query),
        (after, &query),
        build!(DiffOptions { metric, rate }),
        &Cancel::default(),
    )
    .unwrap()
}

fn deltas(diff: &Diff) -> Vec<(String, Option<f64>)> {
    diff.rows.iter().map(|row| (row.key[0].to_string(), row.delta)).collect()
}

/// The rows of two runs that wrote these files, each a list with spaces.
fn rows(before: &str, after: &str) -> String {
    let run = |paths: &str| profile_of(paths.split_whitespace().map(|path| (1, write(path, 1))));
    let mut rows: Vec<_> =
        deltas(&compare(&run(before), &run(after), &[Field::Path], Metric::Count, false));
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    rows.into_iter().map(|row| row.0).collect::<Vec<_>>().join(" ")
}

#[test]
fn it_leads_with_the_finding_that_went_and_the_row_that_changed_most() {
    let run = |pid, syncs| {
        let calls = [
            (syncs, taking("1ms", call(Op::Sync, "/db"))),
            (600, write("/db", 4096)),
            (pid, read("/conf", 99)),
        ];
        profile_of(calls.map(|(times, call)| (times, by("app", pid as u32, call))))
    };
    let diff = compare(&run(10, 600), &run(20, 2), &[Field::Path, Field::Pid], Metric::Time, false);
    assert_eq!((diff.gone[0].id, diff.came.len()), (FindingId::SyncPerWrite, 0));
    assert_eq!(diff.fields, [Field::Path, Field::Comm]);
    assert_eq!(deltas(&diff), [("/db".into(), Some(-598e6)), ("/conf".into(), Some(100e3))]);
    let first = diff.stacks().next().unwrap();
    assert_eq!(first, (vec!["/db".into(), "app".into()], 606_000_000, 8_000_000));
}

#[test]
fn rates_allow_for_the_length_of_each_run() {
    let run = |seconds| profile_of((0..seconds).map(|second| (10, at(second, write("/f", 1)))));
    let diff = |rate| compare(&run(2), &run(6), &[Field::Path], Metric::Count, rate);
    assert_eq!([false, true].map(|rate| diff(rate).rows[0].delta), [Some(40.0), Some(0.0)]);
    assert_eq!(
        diff(true).stacks().map(|(_, before, after)| (before, after)).next(),
        Some((60, 60))
    );
}

#[test]
fn generated_names_make_one_row() {
    assert_eq!(rows("/o/tmp_obj_a8Xk2q /o/tmp_obj_plainx", "/o/tmp_obj_ZZ91bb"), "/o/tmp_obj_*");
    assert_eq!(
        rows("/t/ccAb3xYz.s /t/ccq81LmP.o", "/t/ccfoobar.s /t/cc0PPa1x.o"),
        "/t/cc*.o /t/cc*.s"
    );
    assert_eq!(
        rows("/seg-001.log /seg-002.log /seg-003.log", "/seg-003.log /seg-004.log"),
        "/seg-*.log"
    );
    assert_eq!(rows("/.tmpAb12Cd/app.db", "/.tmpXy98Zw/app.db"), "/.tmp*/app.db");
    assert_eq!(rows("/job.k3Jd9x /job.qwerty", "/job.P0a7Zb"), "/job.*");
    let uuids = [
        "/0b9c4e1a-77fe-4c2d-abcd-0123456789ab.json",
        "/f00dbabe-1234-4bad-9c9c-ba9876543210.json",
    ];
    assert_eq!(rows(uuids[0], uuids[1]), "/*.json");
}

#[test]
fn lasting_names_stay_apart() {
    let tables = "/base/1259 /base/16397 /base/2619 /base/2620";
    assert_eq!(rows(tables, &format!("{tables} /base/9001")), format!("{tables} /base/9001"));
    assert_eq!(
        rows("/libc.so.6 /sha256.c /MyClass.java", "/libc.so.6 /sha512.h"),
        "/MyClass.java /libc.so.6 /sha256.c /sha512.h"
    );
    assert_eq!(rows("/before.db /ccache", "/after.db /ccache"), "/after.db /before.db /ccache");
}
