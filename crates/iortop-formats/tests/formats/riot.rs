//! I/O Riot's recordings. The expected figures are those that the samples were written from.

use iortop_formats::export::notes;
use serde_json::{Value, json};

use crate::support::*;

const NAMED: [&str; 2] = ["ior-v1.ior.zst", "ior-v2-sampled.ior.zst"];
const HEADERLESS: [&str; 2] = ["ior-headerless-flat.ior.zst", "ior-headerless-nested.ior.zst"];

fn totals(name: &str) -> Value {
    let [totals] = rows(&open(sample(name)), "host").try_into().unwrap();
    totals
}

fn content(name: &str) -> Vec<u8> {
    zstd::decode_all(&*sample(name)).unwrap()
}

fn replaced(content: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = content.windows(old.len()).position(|bytes| bytes == old).unwrap();
    [&content[..at], new, &content[at + old.len()..]].concat()
}

#[test]
fn all_four_layouts_hold_the_same_records() {
    let records = |name| {
        let rows = rows(&open(sample(name)), "path,comm,pid,tid,flags");
        let columns = ["path", "comm", "pid", "tid", "flags", "count", "time_ns", "gap_ns"];
        rows.iter().map(|row| columns.map(|column| row[column].clone())).collect::<Vec<_>>()
    };
    for name in [NAMED, HEADERLESS].concat() {
        let totals = totals(name);
        assert_eq!(totals["count"], 1850, "{name}");
        assert_eq!(totals["time_ns"], 5_405_960_000u64, "{name}");
        assert_eq!(totals["gap_ns"], 137_512_000, "{name}");
        for unknown in ["host", "errors", "p99_ns", "max_ns", "disk_read_bytes"] {
            assert_eq!(totals[unknown], Value::Null, "{name}: {unknown}");
        }
        assert_eq!(records(name), records(NAMED[0]), "{name}");
    }
    let records = json!(records(NAMED[0]));
    let has = |record| records.as_array().unwrap().contains(&record);
    assert!(has(json!([
        r"logs/a;b\x0ac.log",
        "logger",
        900,
        900,
        "O_WRONLY|O_APPEND",
        40,
        200_000,
        7_000_000
    ])));
    assert!(has(json!(["/etc/hosts", "curl", 77, 77, "O_RDONLY", 1, 9000, 0])));
    assert!(has(json!(["", "sh", 12, 12, null, 6, 6000, 12_000])));
}

#[test]
fn named_syscalls_tell_reads_from_writes() {
    for name in NAMED {
        let totals = totals(name);
        assert_eq!(totals["read_bytes"], 4_915_260);
        assert_eq!(totals["write_bytes"], 1_232_800);
        assert_eq!(totals["syncs"], 300);
        let syscalls = rows(&open(sample(name)), "syscall");
        let names: Vec<_> = syscalls.iter().map(|row| &row["syscall"]).collect();
        assert_eq!(names, ["fsync", "read", "write", "openat"]);
    }
}

#[test]
fn without_a_header_no_name_is_guessed() {
    for name in HEADERLESS {
        let profile = open(sample(name));
        let row = &rows(&profile, "syscall,op")[3];
        assert_eq!(row["syscall"], "ior#809");
        for unknown in ["op", "syncs", "read_bytes", "write_bytes"] {
            assert_eq!(row[unknown], Value::Null, "{unknown}");
        }
        assert!(notes(&profile)[0].contains("the 6148060 bytes"));
    }
}

#[test]
fn sampling_is_said_and_survives_saving() {
    assert!(notes(&open(sample(NAMED[0]))).is_empty());
    let notes = notes(&open(saved(&open(sample(NAMED[1])))));
    assert_eq!(
        notes,
        ["I/O Riot sampled read 1 in 10: the figures hold only the 1206 calls it traced"]
    );
}

#[test]
fn a_field_that_is_not_known_is_skipped_and_one_that_is_missing_is_unknown() {
    let renamed = replaced(&content(NAMED[1]), b"\x08Sampling", b"\x08Whatever");
    let profile = open(replaced(&renamed, b"\x05Bytes", b"\x05Other"));
    let totals = &rows(&profile, "host")[0];
    assert_eq!((&totals["count"], &totals["read_bytes"]), (&json!(1850), &Value::Null));
}

#[test]
fn a_newer_version_says_so() {
    let newer = replaced(&content(NAMED[1]), b"\xff\x80\x01\x02", b"\xff\x80\x01\x03");
    assert!(refusal(newer).ends_with("a newer release of I/O Riot: its format is version 3"));
}

#[test]
fn cut_at_any_byte_it_is_refused() {
    for name in [NAMED[1], HEADERLESS[1]] {
        for file in [sample(name), content(name)] {
            for cut in 8..file.len() {
                let message = refusal(&file[..cut]);
                assert!(message.ends_with("it is cut short"), "{name} at {cut}: {message}");
            }
        }
    }
}
