//! `export`, `merge`, and the options of VIEW.

use std::fs;

use iortop_profile::Op;

use crate::fixture::{Fixture, calls, with_shop};
use crate::{assert_has, fails, output, rows};

#[test]
fn the_default_is_a_json_line_for_each_path() {
    let rows = rows(with_shop(), "shop.ior.zst");
    assert_eq!(rows.iter().count(), 5);
    let wal = rows.on("/srv/db/wal");
    assert_eq!((wal.count(), wal.written(), wal.only().syncs), (50, 5000, Some(25)));
}

#[test]
fn the_ending_chooses_the_format_unless_it_is_given() {
    let dir = with_shop();
    for (options, start) in [
        ("-o out.jsonl", &b"{\"path\""[..]),
        ("-o out.csv", b"path,count,"),
        ("-o out.folded", b"db;/srv;/db;"),
        ("-o out.collapsed", b"db;/srv;/db;"),
        ("-o out.svg", b"<?xml"),
        ("-o out.parquet", b"PAR1"),
        ("--format pprof -o out.bin", b"\x1f\x8b"),
        ("--format d3 -o out.txt", b"{"),
        ("--format csv -o out.svg", b"path,count,"),
    ] {
        output(&dir, &format!("iortop export shop.ior.zst {options}"));
        let written = fs::read(dir.join(options.rsplit(' ').next().unwrap())).unwrap();
        assert!(written.starts_with(start), "{options}: {:.80}", String::from_utf8_lossy(&written));
    }
}

#[test]
fn by_metric_filter_and_top_shape_the_rows() {
    let dir = with_shop();
    let folded = |view| output(&dir, &format!("iortop export shop.ior.zst --format folded {view}"));
    assert_eq!(folded("--by comm --metric count"), "db 150\nweb 17\n");
    assert_eq!(folded("--by comm,comm --metric write"), "db 5000\nweb 1000\n");
    assert_eq!(folded("--by tracepoint --metric count --filter errors"), "openat 7\n");
    let top = |view| rows(&dir, &format!("shop.ior.zst --top 1 {view}")).values("path");
    assert_eq!(top(""), ["/srv/db/wal"]);
    assert_eq!(top("--metric read"), ["/srv/db/table"]);
}

#[test]
fn from_and_to_take_durations_and_clock_times() {
    let dir = with_shop();
    for (window, calls) in [
        ("--to 1", 100),
        ("--from 1s", 67),
        ("--from 1000ms --to 2s", 50),
        ("--from 14:00:01 --to 14:00:02", 50),
        ("--from '2026-12-25 14:00:02'", 17),
        ("--from 2026-12-25T15:00:02+01:00 --to 1h", 17),
    ] {
        assert_eq!(rows(&dir, &format!("shop.ior.zst {window}")).count(), calls, "{window}");
    }
    fails(&dir, "iortop export shop.ior.zst --from 15:00", 1, &["2026-12-25 14:00:03"]);
    fails(&dir, "echo 'main 1' | iortop export - --to 5", 1, &["has none"]);
}

#[test]
fn a_template_gets_the_data_at_its_mark() {
    let dir = with_shop();
    dir.file("mine.html", "<h1>Mine</h1><script>draw(/** @flamegraph_json **/)</script>");
    let page = output(&dir, "iortop export shop.ior.zst --template mine.html");
    assert_has(&page, &["<h1>Mine</h1><script>draw({", "fsync"]);
    fails(&dir, "iortop export shop.ior.zst --template lost.html", 1, &["cannot read lost.html"]);
}

#[test]
fn merge_joins_hosts_and_counts_an_overlap_once() {
    let dir = with_shop();
    Fixture::new(7, "db7")
        .second(&[calls(9, "statx", Op::Stat, "/etc/hosts")])
        .save(dir.join("db7"));
    output(&dir, "iortop merge shop.ior.zst db7 -o all; iortop merge all shop.ior.zst -o all");
    let hosts = rows(&dir, "all --by host");
    assert_eq!((hosts.with("host", "db1").count(), hosts.with("host", "db7").count()), (167, 9));
    assert_eq!(rows(&dir, "shop.ior.zst db7 all").count(), 176);
}
