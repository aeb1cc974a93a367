//! SQLite before and after its inserts are put in one transaction.

use serde_json::Value;

use crate::support::{Recording, Scratch, iortop, needs, on_slow_disk, run, shell};
use crate::{assert_quiet, findings};

fn inserts(rows: usize) -> String {
    (0..rows).map(|row| format!("INSERT INTO t VALUES ({row}, randomblob(200));\n")).collect()
}

fn record(dir: &Scratch, statements: &str) -> Recording {
    _ = std::fs::remove_file(dir.join("app.db"));
    dir.file("script.sql", format!("CREATE TABLE t (id, data);\n{statements}"));
    dir.record(&[], &shell("exec sqlite3 app.db <script.sql"))
}

#[test]
fn one_transaction_queries_and_a_vacuum_raise_nothing() {
    needs!(Root, Program("sqlite3"));
    let dir = Scratch::new();
    let queries = "SELECT count(*) FROM t WHERE rowid = 7;\n".repeat(3000);
    dir.file(
        "script.sql",
        format!("CREATE TABLE t (id, data); BEGIN;\n{}COMMIT;\n{queries}VACUUM;", inserts(50_000)),
    );
    assert_quiet(&dir, &shell("exec sqlite3 app.db <script.sql >/dev/null"), 20_000);
}

#[test]
fn the_diff_leads_with_the_time_saved_the_finding_that_went_and_the_synced_file() {
    needs!(Root, Program("sqlite3"));
    on_slow_disk(|dir| {
        let before = record(dir, &inserts(1000));
        let after = record(dir, &format!("BEGIN;\n{}COMMIT;", inserts(1000)));
        let ids: Vec<_> =
            findings(&before).into_iter().map(|finding| finding["id"].clone()).collect();
        assert_eq!(ids, ["sync-per-write"], "{}", before.ask(&["report"]));

        let diff = |format| {
            run(iortop().args(["diff", "--format", format]).args([&before.file, &after.file]))
        };
        let (text, json) = (diff("text"), serde_json::from_str::<Value>(&diff("json")).unwrap());
        let places = ["elapsed", "time in calls", "gone  sync-per-write", "Changes in time"]
            .map(|it| text.find(it));
        assert!(places[0].is_some() && places.is_sorted(), "{text}");
        let syncs = |side: &str| json[side]["totals"]["syncs"].as_u64().unwrap();
        assert!(syncs("before") >= 2000 && syncs("after") <= 10, "{text}");
        assert_eq!(json["findings_new"], Value::Array(Vec::new()));
        // SQLite syncs the database and its journal, and which takes longer is up to the filesystem.
        let first = &json["rows"][0];
        assert!(
            first["path"].as_str().unwrap().starts_with(dir.join("app.db").to_str().unwrap()),
            "{text}"
        );
        assert!(
            first["before"]["syncs"].as_u64() >= Some(1000) && first["change"].as_f64() < Some(0.0),
            "{text}"
        );
    });
}
