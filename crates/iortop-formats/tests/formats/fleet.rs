//! Parquet files, as the real DuckDB reads them.

use std::path::Path;
use std::process::Command;

use iortop_formats::export::{ExportFormat, SeriesWriter};
use iortop_formats::trace::TraceFormat;
use iortop_profile::model::Profile;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;
use crate::trace::{calls, traced};

const RUN_QUERIES: &str = "
import duckdb, json, sys
db = duckdb.connect(config={'autoinstall_known_extensions': False})
results = [db.execute(query).fetchall() for query in sys.argv[1:]]
print(json.dumps(results, default=str))";

/// The rows of each query.
fn duckdb(directory: &Path, queries: &[&str]) -> Vec<Value> {
    let mut python = Command::new("python3");
    python.current_dir(directory).env("TZ", "UTC").args(["-c", RUN_QUERIES]).args(queries);
    serde_json::from_str(&run(&mut python)).unwrap()
}

fn folder() -> Option<TempDir> {
    (!lacks("DuckDB", &["python3", "-c", "import duckdb"])).then(|| TempDir::new().unwrap())
}

fn put(folder: &TempDir, name: &str, content: Vec<u8>) {
    let path = folder.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

fn parquet(profile: &Profile, by: &str) -> Vec<u8> {
    bytes_of(profile, &options(ExportFormat::Parquet, by))
}

fn manual() -> String {
    std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/fleet.md")).unwrap()
}

#[test]
fn files_made_with_any_options_are_one_table() {
    let Some(folder) = folder() else { return };
    let mut merged = shop("web1");
    merged.merge(&shop("web2"));
    put(&folder, "db1.parquet", parquet(&shop("db1"), ""));
    put(&folder, "web.parquet", parquet(&merged, "pid,syscall,host,pid"));
    put(&folder, "idle.parquet", parquet(&capture("idle", &[]), "comm"));
    put(&folder, "import.parquet", parquet(&open(sample("plain.folded")), ""));
    let results = duckdb(
        folder.path(),
        &["SELECT host, sum(count), sum(errors), sum(syncs), sum(time_ns), sum(read_bytes),
            sum(write_bytes), sum(disk_read_bytes), max(max_ns), count(path), max(pid),
            epoch_us(min(start_time)), epoch_us(max(end_time))
         FROM '*.parquet' GROUP BY host ORDER BY host"],
    );
    let (start, end) = (1_798_207_439_000_000u64, 1_798_207_441_000_000u64);
    let host = |name, paths, pid: Option<u32>| {
        json!([name, 137, 5, 2, 1_000_000, 409_600, 1500, null, 300_000, paths, pid, start, end])
    };
    let import = json!([null, 1600, null, null, null, null, null, null, null, 0, null, null, null]);
    let hosts = [host("db1", 3, None), host("web1", 0, Some(106)), host("web2", 0, Some(106))];
    assert_eq!(results[0], json!([&hosts[..], &[import]].concat()));
}

#[test]
fn a_long_trace_is_whole_across_row_groups() {
    let Some(folder) = folder() else { return };
    put(
        &folder,
        "calls.parquet",
        traced(TraceFormat::Parquet, calls().into_iter().cycle().take(60_000)),
    );
    let results = duckdb(
        folder.path(),
        &[
            "SELECT count(*), sum(read_bytes), sum(write_bytes), min(ret), count(fd),
            count(*) FILTER (deleted), epoch_us(min(time)), min(host) FROM 'calls.parquet'",
            "SELECT max(row_group_id) > 0 FROM parquet_metadata('calls.parquet')",
            "SELECT decode(value) FROM parquet_kv_metadata('calls.parquet') WHERE key = 'iortop.lost'",
        ],
    );
    let began = 1_798_207_439_001_234u64;
    let totals = json!([[60_000, 15_000 * 4106, 150_000, -2, 15_000, 15_000, began, "db1"]]);
    assert_eq!(results, [totals, json!([[true]]), json!([["3"]])]);
}

#[test]
fn the_manual_has_the_schemas_and_its_queries_give_the_known_answers() {
    let Some(folder) = folder() else { return };
    let by = "comm,path,syscall,op,errno";
    let slow = capture("db3", &[(b"shopd", b"/var/db/orders", "fsync", 2, 9_000_000, 0)]);
    for (name, profile) in [("db1", shop("db1")), ("db2", shop("db2")), ("db3", slow)] {
        put(&folder, &format!("fleet/{name}.parquet"), parquet(&profile, by));
        let mut steps =
            profile.segments().iter().map(|segment| Profile::from_iter([segment.clone()]));
        let mut file = Vec::new();
        let options = options(ExportFormat::Parquet, "comm,cause");
        let mut series = SeriesWriter::new(&mut file, &options, &steps.next().unwrap()).unwrap();
        steps.for_each(|step| series.step(&step).unwrap());
        series.finish().unwrap();
        put(&folder, &format!("series/{name}.parquet"), file);
    }
    put(&folder, "calls/db1.parquet", traced(TraceFormat::Parquet, calls()));

    let manual = manual();
    let blocks = manual.split("```sql\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let mut queries: Vec<_> = blocks.collect();
    queries.extend(["DESCRIBE io", "DESCRIBE calls"]);
    let results = duckdb(folder.path(), &queries);
    let [_, files, syncs, errors, days, minutes, slowest, io, calls] = &results[..] else {
        panic!("{results:?}")
    };
    assert_eq!(files[0], json!(["/var/db/orders", 3, 206, 0.0196]));
    assert_eq!(syncs[0], json!(["db3", 2, 9.0, 9.0]));
    assert_eq!(errors, &json!([["ENOENT", "sh", "/etc/missing", 2, 10]]));
    assert_eq!(days[0], json!(["2026-12-25", "db1", 1500]));
    // Two syncs of 9 ms in a step of 2 s.
    assert_eq!((&minutes[0][1], &minutes[0][3]), (&json!("db3"), &json!(0.009)));
    assert_eq!(slowest[0], json!(["db1", "/a", "rename", 1, 0.038]));

    for (heading, schema) in [("## Rows of `export`", io), ("## Rows of `trace`", calls)] {
        let section = manual.split_once(heading).unwrap().1.split("\n## ").next().unwrap();
        for column in schema.as_array().unwrap() {
            let (name, kind) = (column[0].as_str().unwrap(), column[1].as_str().unwrap());
            let kind = kind.replace("VARCHAR", "string").replace("BIGINT", "int64");
            let kind = kind.replace(" WITH TIME ZONE", "").to_lowercase();
            let listed = |line: &str| {
                line.split_once(&format!(" | {kind} | "))
                    .is_some_and(|(names, _)| names.contains(&format!("`{name}`")))
            };
            assert!(section.lines().any(listed), "{heading}: {name} is not listed as {kind}");
        }
    }
}
