//! Files that other releases could have written, put together here as `docs/snapshot.md` says.

use iortop_formats::snapshot::SnapshotWriter;
use iortop_profile::model::generate::Generator;
use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::{Bytes, Nanos, Span, Timestamp, build};
use serde::Serialize;
use serde_json::json;

use crate::support::*;

fn part(tag: &str, body: &[u8]) -> Vec<u8> {
    postcard(&(0u8, tag, body))
}

fn column(name: &str, cells: &[impl Serialize]) -> Vec<u8> {
    part(name, &cells.iter().flat_map(postcard).collect::<Vec<_>>())
}

fn block(table: &str, items: u64, columns: &[Vec<u8>]) -> Vec<u8> {
    part(table, &[postcard(&items), columns.concat()].concat())
}

fn record(parts: &[Vec<u8>]) -> Vec<u8> {
    zstd(&[b"IORTOP\0\0\x02\0\0\0".to_vec(), parts.concat(), part("", &[])].concat())
}

fn words(name: &str, words: &[&str]) -> Vec<u8> {
    column(name, &[Vec::from_iter(words.iter().map(|word| (0u8, word)))])
}

/// The head of a segment and its names: the path `/a`, one syscall and one actor.
fn names(second: u64, fields: &[&str], metrics: &[&str]) -> Vec<u8> {
    let start = START.0 + second * Nanos::SECOND.0;
    let span = [column("start", &[start]), column("end", &[start + Nanos::SECOND.0])];
    let source = [column("id", &[[7u8; 16]]), words("fields", fields), words("metrics", metrics)];
    [
        block("segment", 1, &span),
        block("source", 1, &source),
        block("paths", 1, &[column("parent", &[0u8]), column("name", &["/a"])]),
        block("syscalls", 1, &[column("name", &["read"])]),
        block("actors", 1, &[column("process", &[None::<u8>])]),
    ]
    .concat()
}

/// Two rows on `/a`, with 5 calls and 30 ns in all.
fn two_rows(more: &[Vec<u8>]) -> Vec<u8> {
    let known = [
        column("path", &[1i32, 0]),
        column("count", &[2u64, 3]),
        column("time", &[Some(10i64), Some(20)]),
    ];
    block("rows", 2, &[more, &known].concat())
}

fn snapshot(records: &[Vec<u8>], segments: u64) -> Vec<u8> {
    let header = record(&[block("header", 1, &[column("writer", &["iortop 9"])])]);
    [header, records.concat(), record(&[block("end", 1, &[column("count", &[segments])])])].concat()
}

fn plain(second: u64) -> Vec<u8> {
    record(&[names(second, &["path"], &["count", "time"]), two_rows(&[])])
}

const LEFT_OUT: &str =
    "a newer release of iortop recorded more, which an older one did not know and left out";

#[test]
fn what_a_newer_release_added_is_skipped_and_named() {
    let newer_columns = [
        column("peer", &[2u8, 4]),
        column("energy", &[Some(-4096i64), None]),
        column("op", &[14u8, 14]),
    ];
    let segment = record(&[
        names(0, &["path", "op", "peer"], &["count", "time", "energy"]),
        block("sockets", 1, &[column("name", &["vda"])]),
        two_rows(&newer_columns),
        part("\x1b[2J", &vec![0xff; 5 << 20]),
    ]);
    let incident = record(&[part("incident", b"stall"), two_rows(&[])]);
    let (profile, extras) = try_open(&snapshot(&[segment, incident], 1)).unwrap();
    let [row] = &rows(&profile, "path,op")[..] else { panic!("not one row") };
    let known = ["path", "op", "count", "time_ns"].map(|column| row[column].clone());
    assert_eq!(known, [json!("/a"), json!("other"), json!(5), json!(30)]);
    let warning = "it is from a newer release of iortop, and this one leaves out what it does not \
        know, also from what it saves: \\x1b[2J, incident, rows.energy, rows.peer, sockets, some \
        values of op, the field peer, the metric energy; upgrade iortop to keep that";
    assert_eq!(extras.warnings, [warning]);
}

#[test]
fn the_note_on_what_was_skipped_outlasts_folding_and_saving() {
    let newer = record(&[names(0, &["path"], &["count", "time"]), part("sockets", &[])]);
    let notes = |profile: &Profile| profile.overview(None).notes;
    let profile = open(snapshot(&[newer, plain(1), plain(2), plain(3)], 4));
    let (copy, extras) = try_open(&saved(&profile.compact(Bytes(0)))).unwrap();
    assert_eq!(notes(&copy), [LEFT_OUT]);
    assert!(extras.warnings.is_empty());
    assert!(notes(&open(snapshot(&[plain(0)], 1))).is_empty());
}

#[test]
fn a_warning_lists_a_dozen_at_most() {
    let parts = Vec::from_iter((10..99).flat_map(|n| part(&format!("t{n}"), &[])));
    let file = snapshot(&[record(&[names(0, &[], &[]), parts])], 1);
    let warning = try_open(&file).unwrap().1.warnings.remove(0);
    assert!(warning.contains("t20, t21, and more; upgrade"), "{warning}");
}

#[test]
fn what_a_source_does_not_list_is_unknown() {
    let (profile, extras) = try_open(&snapshot(&[plain(0)], 1)).unwrap();
    assert!(extras.warnings.is_empty());
    let source = profile.segments()[0].source();
    assert!(source.records_field(Field::Path) && !source.records_field(Field::Syscall));
    assert!(source.records_metric(Metric::Time) && !source.records_metric(Metric::Errors));
    let row = &rows(&profile, "syscall")[0];
    let shown = ["syscall", "errors", "read_bytes", "count"].map(|column| row[column].clone());
    assert_eq!(shown, [json!(null), json!(null), json!(null), json!(5)]);
}

#[test]
fn a_block_that_cannot_be_is_damage() {
    let path = |cells: &[i32]| [column("path", cells)];
    let late = [two_rows(&[]), block("paths", 1, &[column("parent", &[0u8])])].concat();
    let faults = [
        (block("rows", 2, &path(&[1])), "a part is shorter than what it holds"),
        (block("rows", 1, &path(&[1, 1])), "a column has more cells than its block has items"),
        (block("rows", 1 << 40, &[]), "an item holds a value that it cannot have"),
        (block("rows", 1, &path(&[2])), "it refers to path 2, which is not there"),
        (part("rows", &vec![1; 4 << 20]), "a part is longer than the limit of 3 MiB"),
        (late, "its paths come too late"),
    ];
    for (part, why) in faults {
        let file = snapshot(&[plain(0), record(&[names(1, &[], &[]), part])], 2);
        assert_eq!(refusal(file), format!("segment 2: it is damaged: {why}"));
    }
}

#[test]
fn a_segment_is_found_by_its_time_and_opens_alone() {
    let profile = build!(Generator { seconds: 4, rows: 4 }).profile();
    let file = saved(&profile);
    let mut rest = &file[SnapshotWriter::new(Vec::new(), &Vec::new()).unwrap().get_ref().len()..];
    for segment in profile.segments() {
        let time = |at: usize| Timestamp(u64::from_le_bytes(rest[at..at + 8].try_into().unwrap()));
        assert_eq!(rest[..8], *b"\x59\x2a\x4d\x18\x14\0\0\0");
        assert_eq!(Span { start: time(8), end: time(16) }, segment.span());
        let length = 28 + zstd::zstd_safe::find_frame_compressed_size(&rest[28..]).unwrap();
        assert_eq!(open(&rest[..length]).segments(), std::slice::from_ref(segment));
        rest = &rest[length..];
    }
}
