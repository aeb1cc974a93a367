//! Findings and diffs of real programs on the real kernel.

mod healthy;
mod incidents;
mod postgres;
mod raised;
mod space;
mod sqlite;
#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use serde_json::Value;

use support::{Recording, Scratch};

/// Without `cpu-starved` and `slow-tail`. Tests run side by side, and can starve each other and the
/// threads of a disk, so those can be true of any of them.
fn findings(recording: &Recording) -> Vec<Value> {
    let mut all = recording.report()["findings"].as_array().expect("a list of findings").clone();
    all.retain(|finding| finding["id"] != "cpu-starved" && finding["id"] != "slow-tail");
    all
}

/// The one finding of a recording, which must have this id and be about this file of `dir`.
#[track_caller]
fn the_finding(recording: &Recording, id: &str, dir: &Scratch, file: &str) -> Value {
    let found = findings(recording);
    assert!(
        found.len() == 1 && found[0]["id"] == id,
        "not just {id}: {found:#?}\n{}",
        recording.ask(&["report"])
    );
    assert_eq!(found[0]["path"].as_str(), dir.join(file).to_str());
    found[0].clone()
}

/// Records a command that must make at least `calls` calls and raise nothing.
#[track_caller]
fn assert_quiet(dir: &Scratch, command: &Command, calls: u64) {
    let recording = dir.record(&[], command);
    let report = recording.report();
    assert!(report["totals"]["count"].as_u64() >= Some(calls), "{}", report["totals"]);
    recording.assert_explained();
    assert!(findings(&recording).is_empty(), "{}", recording.ask(&["report"]));
}
