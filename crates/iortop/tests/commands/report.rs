//! `report`

use iortop_profile::model::{Call, InFlight, KeptCalls, Source};
use iortop_profile::{Nanos, Op, build};
use serde_json::json;

use crate::fixture::{Calls, Fixture, actor, calls, eager_syncs, with_shop};
use crate::support::{Scratch, needs};
use crate::{HOSTILE, INERT, assert_has, assert_inert, attempt, fails, json, output, words_by};

#[test]
fn the_text_has_the_totals_and_a_table_for_each_question() {
    let text = output(with_shop(), "iortop report shop.ior.zst");
    assert_has(&text, &["db1", "3.0s from 2026-12-25 14:00:00 UTC", "502ms in calls", "400K"]);
    assert_has(&text, &["167 (56/s), 25 syncs, 3 errors, 4 misses, 0 lost"]);
    assert_has(&text, &["No findings, but db spends 17% of its time in file calls."]);
    let titles: Vec<_> =
        text.split("\n\n").skip(1).filter_map(|part| part.lines().next()).collect();
    let expected = ["Processes", "Directories", "Files", "Syscalls", "Errors", "Misses"];
    assert_eq!(titles[..6], expected);
    // 501 ms of its 3 s went on I/O.
    assert_eq!(words_by(&text, "db --serve")[..3], ["501ms", ">99%", "150"]);
    assert!(words_by(&text, "db --serve").contains(&"17%"), "{text}");
    assert_eq!(words_by(&text, "/srv/db/wal")[..3], ["500ms", ">99%", "50"]);
    assert_eq!(words_by(&text, "EACCES"), ["3", "EACCES", "openat", "/etc/secret"]);
    assert_eq!(words_by(&text, "ENOENT"), ["4", "ENOENT", "openat", "web.conf"]);
}

#[test]
fn the_json_has_the_same_figures_as_numbers() {
    let report = json(with_shop(), "iortop report shop.ior.zst --format json");
    assert_eq!(report["duration_ns"], 3_000_000_000u64);
    assert_eq!(report["start"], "2026-12-25T14:00:00Z");
    assert_eq!((&report["lost"], &report["findings"]), (&json!(0), &json!([])));
    for (column, value) in [
        ("count", json!(167)),
        ("errors", json!(7)),
        ("misses", json!(4)),
        ("time_ns", json!(502_000_000)),
        ("read_bytes", json!(409_600)),
        ("write_bytes", json!(6000)),
        ("max_ns", json!(20_000_000)),
        ("disk_read_bytes", json!(null)),
    ] {
        assert_eq!(report["totals"].get(column), Some(&value), "{column}");
    }
    assert_eq!(report["processes"][0]["pid"], 10);
    assert_eq!(report["directories"][0]["dir"], "/srv/db");
    assert_eq!(report["files"][0]["path"], "/srv/db/wal");
    assert_eq!(report["syscalls"][0]["syscall"], "fsync");
    assert_eq!(report["errors"][0]["errno"], "EACCES");
}

#[test]
fn the_view_chooses_its_rows_and_the_head_says_so() {
    let dir = with_shop();
    let report = |view| output(&dir, &format!("iortop report shop.ior.zst {view}"));
    let text = report("--by comm,op --metric count --top 1");
    assert_has(&text, &["Rows (top 1 of 5)"]);
    assert_eq!(words_by(&text, "db    read")[..2], ["100", "60%"]);
    assert!(!text.contains("Files"));
    assert_has(
        &report("--from 2 --filter op=write"),
        &["1.0s from 2026-12-25 14:00:02", "op=write", "10 (10/s)"],
    );
    assert_has(&report("--filter comm=nobody"), &["No call matches the filter."]);
    fails(&dir, "iortop report shop.ior.zst --filter 'latency>1ms'", 2, &["iortop trace"]);
}

#[test]
fn what_limits_the_figures_is_shown_with_them() {
    let dir = Scratch::new();
    let source = build!(Source { notes: vec!["io_uring is not traced".into()] });
    let call = build!(Call {
        actor: actor(b"cat", 30),
        syscall: "read".into(),
        path: "/mnt/nfs/f".into()
    });
    let in_flight = vec![build!(InFlight { call, age: Nanos(10 * Nanos::SECOND.0) })];
    Fixture::of(source)
        .second_with(&[], |second| {
            second.lose(1234);
            second.keep(build!(KeptCalls { in_flight }));
        })
        .save(dir.join("a"));
    let text = output(&dir, "iortop report a");
    assert_has(&text, &["1,234 lost", "io_uring is not traced"]);
    assert_eq!(words_by(&text, "/mnt/nfs/f"), ["10s", "30", "cat", "read", "/mnt/nfs/f"]);
    let report = json(&dir, "iortop report a --format json");
    assert_eq!(
        (&report["lost"], &report["notes"]),
        (&json!(1234), &json!(["io_uring is not traced"]))
    );
    assert_eq!(report["in_flight"][0]["age_ns"], 10_000_000_000u64);
}

#[test]
fn an_import_shows_what_it_has_and_leaves_the_rest_unknown() {
    let dir = Scratch::new();
    dir.file("stacks", "main;load 30\nmain;save 10\n");
    let text = output(&dir, "iortop report stacks");
    assert_eq!(words_by(&text, "load"), ["30", "75%", "load", "<", "main"]);
    assert!(!text.contains("Read") && !text.contains("Files"), "{text}");
    let report = json(&dir, "iortop report stacks --format json");
    assert_eq!(report["totals"]["count"], 40);
    assert!(report["duration_ns"].is_null() && report["totals"]["time_ns"].is_null());
    fails(&dir, "iortop report stacks --metric time", 1, &["--metric with count"]);
    fails(&dir, "iortop report stacks --touched", 1, &["needs paths"]);
}

#[test]
fn fail_on_exits_with_3_for_the_findings_that_it_names() {
    let dir = with_shop();
    eager_syncs(b"/srv/db/wal").save(dir.join("eager"));
    for (line, status) in [
        ("eager", 0),
        ("eager --fail-on any", 3),
        ("eager --fail-on reopen,sync-per-write", 3),
        ("eager --fail-on any --format json", 3),
        ("eager --fail-on any --touched", 3),
        ("eager --fail-on reopen", 0),
        ("eager --fail-on any --filter comm=web", 0),
        ("shop.ior.zst --fail-on any", 0),
    ] {
        let ended = attempt(&dir, &format!("iortop report {line}"));
        assert_eq!(ended.status.code(), Some(status), "{line}: {}", ended.stderr);
        assert_eq!(ended.stderr.contains("sync-per-write"), status == 3, "{line}");
    }
    assert_has(
        &output(&dir, "iortop report eager"),
        &["sync-per-write: db on /srv/db/wal", "try: "],
    );
    let finding = &json(&dir, "iortop report eager --format json")["findings"][0];
    assert_eq!(
        [&finding["id"], &finding["path"], &finding["comm"]],
        ["sync-per-write", "/srv/db/wal", "db"]
    );
    assert!(finding["message"].is_string() && finding["advice"].is_string());
}

#[test]
fn hostile_names_stay_inert_wherever_they_appear() {
    let dir = Scratch::new();
    let path = [b"/", HOSTILE, b"/", HOSTILE].concat();
    let source = build!(Source {
        host: Some(HOSTILE.into()),
        scope: HOSTILE.into(),
        notes: vec![HOSTILE.into()]
    });
    Fixture::of(source)
        .second(&[Calls { comm: HOSTILE, path: &path, ..calls(1, "\x1b[31m", Op::Read, "") }])
        .save(dir.join("names"));
    eager_syncs(&path).save(dir.join("eager"));
    for line in [
        "report names eager",
        "report names --touched",
        "report names --by cmdline",
        "diff names eager",
    ] {
        let ended = attempt(&dir, &format!("iortop {line}")).succeeded();
        assert_has(&ended.stdout, &[INERT]);
        assert_inert(&(ended.stdout + &ended.stderr));
    }
    let report = json(&dir, "iortop report names --format json");
    assert_eq!(report["files"][0]["path"], format!("/{INERT}/{INERT}"));
}

#[test]
fn touched_lists_what_a_script_read_wrote_created_and_deleted() {
    needs!(Root);
    let dir = Scratch::new();
    ["input", "log", "stale", "looked-at"].iter().for_each(|name| _ = dir.file(name, "x"));
    let build = "cat input > draft; echo >> log; mv draft result; rm stale; test -e looked-at; ! cat missing";
    output(&dir, &format!("iortop record -o a -- sh -c '{build}'"));
    let report = "iortop report a --touched --filter \"path=$PWD\"";
    let touched = json(&dir, &format!("{report} --format json"));
    let paths = |names: &[&str]| json!(names.iter().map(|name| dir.join(name)).collect::<Vec<_>>());
    assert_eq!(touched["read"], paths(&["input"]));
    assert_eq!(touched["written"], paths(&["draft", "log"]));
    assert_eq!(touched["created"], paths(&["draft", "result"]));
    assert_eq!(touched["deleted"], paths(&["draft", "stale"]));
    let start = format!("Read (1)\n  {}/input\n\nWritten (2)\n", dir.display());
    assert!(output(&dir, report).starts_with(&start));
}
