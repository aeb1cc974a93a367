//! `diff`

use iortop_profile::Op;

use crate::fixture::{Calls, Fixture, calls, crowd, eager_syncs, with_shop};
use crate::support::Scratch;
use crate::{assert_has, attempt, fails, json, output, words_by};

/// `before` syncs each write. `after`, as another process, syncs once, and also reads.
fn before_and_after() -> Scratch {
    let dir = Scratch::new();
    eager_syncs(b"/srv/db/wal").save(dir.join("before"));
    let after = [
        Calls { bytes: 100, ..calls(800, "write", Op::Write, "/srv/db/wal") },
        Calls { micros: 2000, ..calls(1, "fsync", Op::Sync, "/srv/db/wal") },
        Calls { bytes: 4096, ..calls(100, "read", Op::Read, "/srv/db/index") },
    ];
    Fixture::new(9, "db1")
        .second(&after.map(|calls| Calls { pid: 99, ..calls }))
        .save(dir.join("after"));
    dir
}

#[test]
fn it_leads_with_the_time_saved_and_the_finding_that_went() {
    let text = output(before_and_after(), "iortop diff before after");
    assert_eq!(words_by(&text, "elapsed"), ["2.0s", "1.0s", "-1.0s", "-50%", "elapsed"]);
    assert_eq!(words_by(&text, "syncs")[..3], ["1.6k", "1", "-1.6k"]);
    let (head, changes) = text.split_once("Changes in time\n").unwrap();
    assert_has(head, &["gone  sync-per-write: db on /srv/db/wal"]);
    let rows: Vec<Vec<_>> =
        changes.lines().skip(1).map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(rows[0], ["1.6s", "10ms", "-1.6s", "1/162", "3.2k", "->", "801", "/srv/db/wal"]);
    assert_eq!(rows[1], ["0", "1.0ms", "+1.0ms", "new", "0", "->", "100", "/srv/db/index"]);
}

#[test]
fn the_other_way_round_the_finding_is_new() {
    let dir = before_and_after();
    assert_has(&output(&dir, "iortop diff after before"), &["new   sync-per-write"]);
    assert_has(&output(&dir, "iortop diff after after"), &["No row changed in time."]);
}

#[test]
fn rate_compares_figures_per_second() {
    let dir = before_and_after();
    let text = output(&dir, "iortop diff before after --rate --by syscall --metric count");
    let (_, changes) = text.split_once("Changes in count\n").unwrap();
    assert_eq!(words_by(changes, "fsync"), ["800/s", "1/s", "-799/s", "1/800", "fsync"]);
    assert!(!changes.contains("write"), "{changes}");
}

#[test]
fn the_json_has_both_sides_of_each_row() {
    let diff = json(before_and_after(), "iortop diff before after --format json --top 1");
    assert_eq!(diff["before"]["duration_ns"], 2_000_000_000);
    assert_eq!(diff["after"]["totals"]["count"], 901);
    assert_eq!(diff["findings_gone"][0]["id"], "sync-per-write");
    let [row] = &diff["rows"].as_array().unwrap()[..] else { panic!("{diff}") };
    assert_eq!(row["path"], "/srv/db/wal");
    assert_eq!([&row["before"]["syncs"], &row["after"]["syncs"]], [1600, 1]);
    assert_eq!(row["change"], -1_606_000_000.0);
}

#[test]
fn the_svg_is_a_flame_graph_of_both() {
    let dir = before_and_after();
    let graph = output(&dir, "iortop diff before after --format svg");
    assert_has(&graph, &["<svg", "fsync", "/index"]);
    assert_eq!(output(&dir, "iortop diff before after -o change.svg; cat change.svg"), graph);
    fails(&dir, "iortop diff before after --format svg --metric p99", 1, &["flame graph"]);
}

#[test]
fn folded_stacks_with_two_weights_are_both_sides() {
    let dir = before_and_after();
    dir.file("stacks", "main;load 30 10\nmain;save 5 5\n");
    assert_eq!(words_by(&output(&dir, "iortop diff stacks"), "load")[..3], ["30", "10", "-20"]);
    fails(&dir, "iortop diff stacks --rate", 1, &["needs times"]);
    fails(&dir, "iortop diff before", 2, &["BEFORE AFTER"]);
}

#[test]
fn two_weights_get_no_warning() {
    let dir = Scratch::new();
    dir.file("stacks", "main;load 30 10\n");
    assert_eq!(attempt(&dir, "iortop diff stacks").succeeded().stderr, "");
}

#[test]
fn a_folded_side_invents_no_change_in_any_format() {
    let dir = Scratch::new();
    crowd(20_000).save(dir.join("whole"));
    output(&dir, "iortop merge whole --max-memory 1MiB -o folded");
    let diff =
        |format| format!("iortop diff whole folded --metric count --by path --format {format}");
    let text = output(&dir, &diff("text"));
    assert_has(&text, &["cannot be compared", "No row is known to have changed in count."]);
    assert_has(&output(&dir, &diff("svg")), &["count by path: 20.0k → 20.0k"]);
    let diff = json(&dir, &diff("json"));
    assert!(diff["rows"].as_array().unwrap().iter().all(|row| row["change"].is_null()), "{diff}");
}

#[test]
fn errors_misses_and_failed_calls_are_the_same_figures_everywhere() {
    let dir = with_shop();
    assert_has(&output(&dir, "iortop report shop.ior.zst"), &["3 errors, 4 misses"]);
    let diff = output(&dir, "iortop diff shop.ior.zst shop.ior.zst --metric errors");
    let figures = ["failed calls", "errors", "misses"].map(|label| words_by(&diff, label)[0]);
    assert_eq!(figures, ["7", "3", "4"]);
    assert_has(&diff, &["No row changed in failed calls."]);
    let export = |format| {
        output(&dir, &format!("iortop export shop.ior.zst --metric errors --format {format}"))
    };
    assert_has(
        &export("html"),
        &[r#""failed":["3 errors","4 misses"]"#, r#""label":"failed calls""#],
    );
    assert_has(&export("svg"), &["failed calls by comm", "7 failed calls"]);
    assert_has(export("jsonl").lines().next().unwrap(), &["/etc/web.conf", r#""errors":4"#]);
}
