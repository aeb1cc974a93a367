//! A part of a recording's time: `--from` and `--to`, `--before` and `--after`, and `--step`.

use std::fs;

use iortop_profile::Op;

use crate::fixture::{Fixture, calls, steady, with_history, with_shop};
use crate::support::{Rows, Scratch, unwrapped};
use crate::{assert_has, attempt, fails, json, output, rows};

/// The minute and second of each row's start and end, the seconds that were recorded, and its calls.
fn series(rows: &Rows) -> Vec<String> {
    let row = |row: &crate::support::Row| {
        let [start, end] = ["start_time", "end_time"].map(|name| row.text(name)[14..19].to_owned());
        let seconds = row.value("duration_ns").as_u64().unwrap() / 1_000_000_000;
        format!("{start} {end} {seconds} {}", row.count.unwrap())
    };
    rows.iter().map(row).collect()
}

#[test]
fn a_window_is_cut_out_before_anything_is_folded() {
    let dir = Scratch::new();
    let paths = Vec::from_iter((0..40_000).map(|number| format!("/data/{number}")));
    let all = Vec::from_iter(paths.iter().map(|path| calls(1, "write", Op::Write, path)));
    let all = all.chunks(500).fold(Fixture::new(1, "db1"), Fixture::second);
    all.save(dir.join("all"));
    output(&dir, "gzip -k all");
    for input in ["all", "all.gz", "- < all"] {
        let window = rows(&dir, &format!("--max-memory 1MiB --from 3s --to 4s {input}"));
        assert_eq!(window.values("path"), paths[1500..2000], "{input}");
    }
}

#[test]
fn what_lies_outside_the_window_is_not_decompressed() {
    let dir = Scratch::new();
    steady(1, 0..60, 1).save(dir.join("a"));
    let mut bytes = fs::read(dir.join("a")).unwrap();
    let span_frames = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"\x59\x2a\x4d\x18"));
    // The last byte of the 30th segment's checksum.
    let at = span_frames.collect::<Vec<_>>()[30] - 1;
    bytes[at] ^= 1;
    dir.file("a", bytes);
    assert_eq!(attempt(&dir, "iortop export a --from 30s").succeeded().stderr, "");
    let ended = attempt(&dir, "iortop export a --to 30s").succeeded();
    assert_has(&ended.stderr, &["a: it is damaged at byte"]);
    assert_eq!(Rows::parse(&ended.stdout).count(), 29);
}

#[test]
fn a_gap_is_named_and_thins_no_rate() {
    let dir = with_history();
    let report = unwrapped(&output(&dir, "iortop report history"));
    let gap =
        "3m00s was not recorded, and is in no rate: a gap from 2026-12-25 14:22:00 to 14:25:00";
    assert_has(&report, &[gap, "1,380 (1/s)"]);
    let inside = output(&dir, "iortop report history --from 14:23 --to 14:24");
    assert_has(&inside, &["nothing was recorded from 2026-12-25 14:23:00 to 14:24:00"]);
}

#[test]
fn a_window_that_cuts_a_long_segment_says_what_it_covers() {
    let report =
        json(with_history(), "iortop report history --from 14:12 --to 14:21 --format json");
    assert_eq!(report["totals"]["count"], 660);
    assert_has(
        &report["notes"].to_string(),
        &["up to 10m00s", "of 2026-12-25 14:10:00 to 14:21:00"],
    );
}

#[test]
fn a_time_of_day_is_the_latest_one() {
    let dir = Scratch::new();
    let days = (0..3).fold(Fixture::new(1, "db1"), |fixture, day| {
        fixture.at(day * 86_400).folded(600, &[calls(day + 1, "write", Op::Write, "/wal")])
    });
    days.save(dir.join("days.ior.zst"));
    assert_eq!(rows(&dir, ". --from 14:00 --to 14:10").count(), 3);
    assert_eq!(rows(&dir, ". --from '2026-12-26 14:00' --to 14:10").count(), 2);
}

#[test]
fn merge_cuts_a_window_out_and_folds_nothing() {
    let dir = with_history();
    output(&dir, "iortop merge history --from 14:25:10 --to 14:25:13 -o part.ior.zst");
    let expected = ["25:10 25:11 1 1", "25:11 25:12 1 1", "25:12 25:13 1 1"];
    assert_eq!(series(&rows(&dir, "part.ior.zst --step 1s")), expected);
    fails(&dir, "iortop merge part.ior.zst --to 1s -o part.ior.zst", 2, &["both read and written"]);
}

#[test]
fn diff_compares_two_times_of_one_recording() {
    let dir = with_history();
    output(&dir, "iortop merge history -o all.ior.zst");
    for input in ["history", "all.ior.zst", "- < all.ior.zst", "history all.ior.zst"] {
        let times = "--before 14:00..14:10 --after 14:25:30..";
        let diff = json(&dir, &format!("iortop diff {times} --format json {input}"));
        let counts = ["before", "after"].map(|side| &diff[side]["totals"]["count"]);
        assert_eq!(counts, [600, 30], "{input}");
    }
    for (arguments, status, words) in [
        ("", 2, "--before FROM..TO --after FROM..TO"),
        ("--before 14:00..14:10", 2, "nothing to compare with"),
        ("--before 14:00 --after 14:10", 2, "as in 02:00..02:30"),
        ("--before 10m..5m --after 14:10..", 2, "not later than the start of --before"),
        ("--before ..5m --after 14:23..14:24", 1, "--after: nothing was recorded"),
        ("--before ..5m --after 5m.. --to 1m", 2, "cannot be used with"),
    ] {
        fails(&dir, &format!("iortop diff history {arguments}"), status, &[words]);
    }
}

#[test]
fn a_series_has_a_row_for_each_step_and_group() {
    let dir = with_shop();
    let csv = output(&dir, "iortop export shop.ior.zst --step 2s --by comm --format csv");
    let starts = [
        "start_time,end_time,duration_ns,comm,count,",
        "2026-12-25T14:00:00.000000000Z,2026-12-25T14:00:02.000000000Z,2000000000,db,150,",
        "2026-12-25T14:00:02.000000000Z,2026-12-25T14:00:03.000000000Z,1000000000,web,17,",
    ];
    assert_eq!(csv.lines().count(), starts.len(), "{csv}");
    assert!(csv.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{csv}");
    assert_eq!(rows(&dir, "shop.ior.zst --step 1s --top 1 --metric count --by path").count(), 160);
    assert_eq!(rows(&dir, "shop.ior.zst --step 1s --filter op=sync").only().count, Some(25));
}

#[test]
fn a_series_shows_gaps_and_segments_that_are_longer_than_its_step() {
    let dir = with_history();
    let ended = attempt(&dir, "iortop export history --step 1m").succeeded();
    let expected = [
        "00:00 10:00 600 600",
        "10:00 20:00 600 600",
        "20:00 21:00 60 60",
        "21:00 22:00 60 60",
        "25:00 26:00 60 60",
    ];
    assert_eq!(series(&Rows::parse(&ended.stdout)), expected);
    assert_has(
        &ended.stderr,
        &["14:00:00 to 14:20:00 UTC, time is stored in intervals of up to 10m00s"],
    );
    assert_eq!(series(&rows(&dir, "history --step 10m --from 14:20")), ["20:00 26:00 180 180"]);
}

#[test]
fn a_step_needs_rows_and_times() {
    let dir = with_shop();
    fails(&dir, "iortop export shop.ior.zst --step 1s -o a.svg", 2, &["svg is a flame graph"]);
    fails(&dir, "iortop export shop.ior.zst --step 10ms", 2, &["at least 1s"]);
    fails(&dir, "echo 'main;work 7' | iortop export - --step 1s", 1, &["--step needs times"]);
}
