//! Every output says when a total of disk bytes has an unknown part.

use iortop_profile::model::{RowKey, Sample};
use iortop_profile::{Bytes, FileKind, Op, build};
use serde_json::json;

use crate::fixture::{Calls, Fixture, calls};
use crate::support::Scratch;
use crate::{assert_has, attempt, json, output, rows, words_by};

/// `/local` has read 4 KiB, 1 KiB of it from its disk. `/remote` has read from who knows where.
fn with_mixed() -> Scratch {
    let dir = Scratch::new();
    let remote = Calls { bytes: 500, ..calls(1, "read", Op::Read, "/remote") };
    let fixture = Fixture::new(1, "db1").second_with(&[remote], |builder| {
        let (path, kind) = (builder.path(b"/local"), FileKind::Regular);
        let row = builder.row(build!(RowKey { path, kind, op: Op::Read }));
        let [disk_read, disk_write] = [1024, 0].map(|bytes| Some(Bytes(bytes)));
        let read = Bytes(4096);
        builder.record(row, &build!(Sample { read, disk_read, disk_write }));
    });
    fixture.save(dir.join("mixed.ior.zst"));
    dir
}

#[test]
fn text_says_at_least() {
    let dir = with_mixed();
    let report = output(&dir, "iortop report mixed.ior.zst");
    assert_has(&report, &["at least 1.0K from disk", "about 75% cached"]);
    let by_host = output(&dir, "iortop report mixed.ior.zst --by host --metric disk-read");
    assert_has(&by_host, &["≥1.0K"]);
    let diff = output(&dir, "iortop diff mixed.ior.zst mixed.ior.zst");
    assert_eq!(words_by(&diff, "read from disk")[..3], ["≥1.0K", "≥1.0K", "~0"]);
    let whole = output(&dir, "iortop report mixed.ior.zst --filter path=/local");
    assert_has(&whole, &[", 1.0K from disk, 75% cached"]);
}

#[test]
fn data_has_a_column_that_says_so() {
    let dir = with_mixed();
    let totals = &json(&dir, "iortop report mixed.ior.zst --format json")["totals"];
    let columns = ["disk_read_bytes", "disk_read_partial", "disk_write_partial"];
    assert_eq!(columns.map(|it| &totals[it]), [&json!(1024), &json!(true), &json!(false)]);
    let host = rows(&dir, "mixed.ior.zst --by host");
    assert_eq!(host.only().value("disk_read_partial"), true);
    let local = rows(&dir, "mixed.ior.zst").on("/local");
    assert_eq!(local.only().value("disk_read_partial"), false);
}

#[test]
fn a_flame_graph_has_a_note() {
    let dir = with_mixed();
    let export = |format| {
        attempt(&dir, &format!("iortop export mixed.ior.zst --metric disk-read --format {format}"))
    };
    for format in ["svg", "html"] {
        assert_has(&export(format).succeeded().stdout, &["lower bounds"]);
    }
    assert_has(&export("folded").succeeded().stderr, &["lower bounds"]);
}
