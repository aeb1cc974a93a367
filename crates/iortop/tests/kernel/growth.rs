//! The change in the space that files take, against what `du` says.

use std::collections::BTreeMap;

use crate::common::{MIB, assert_near, prepare};
use crate::support::{Recorder, Rows, Scratch, needs, run, shell, steps, workload};

const OLD_FILES: &str = "overwritten punched shortened truncated emptied deleted moved replaced \
    linked held unlinked opened";

/// The bytes that each file in `dir` takes.
fn du(dir: &Scratch) -> BTreeMap<String, i64> {
    let size = |line: &str| {
        let (kibibytes, name) = line.split_once('\t').unwrap();
        (name.to_owned(), 1024 * kibibytes.parse::<i64>().unwrap())
    };
    run(shell("du -k *").current_dir(dir)).lines().map(size).collect()
}

fn growth(rows: &Rows) -> i64 {
    rows.iter().map(|row| row.value("growth_bytes").as_i64().expect("known growth")).sum()
}

pub fn assert_growth_agrees_with_du(dir: &Scratch) {
    prepare(
        dir,
        &format!(
            "for name in {OLD_FILES}; do $W fill old-$name 1; done
             $W fill async.in 1; $W fill 0.in 1; sync -f ."
        ),
    );
    let before = du(dir);
    let script = "set -e; $W resize; $W uring-resize; $W uring async; $W aio-batch 1";
    let rows = dir.record(&[], &shell(script)).by("path");
    let after = du(dir);
    let names = before.keys().chain(after.keys()).map(String::as_str).chain(["new", "link"]);
    let wrong = names.filter_map(|name| {
        let [old, new] = [&before, &after].map(|sizes| sizes.get(name).copied().unwrap_or(0));
        let (found, expected) = (growth(&rows.on(dir.join(name))), new - old);
        let is_near = found.abs_diff(expected) <= expected.unsigned_abs() / 20;
        (!is_near).then(|| format!("{name}: {found}, not {expected}"))
    });
    assert_eq!(Vec::from_iter(wrong), [""; 0]);
}

#[test]
fn growth_agrees_with_du_however_a_file_changes() {
    needs!(Root);
    assert_growth_agrees_with_du(&Scratch::new());
}

#[test]
fn the_files_that_fill_a_disk_rank_first_and_the_busiest_do_not_grow() {
    needs!(Root);
    const UNIT: u64 = MIB / 8;
    let dir = Scratch::new();
    prepare(&dir, "$W fill table 1");
    let recording = dir.record(&[], &workload(&format!("five-writers {UNIT}")));
    let words = ["export", "--format", "jsonl", "--metric", "growth", "--filter"];
    let rows =
        Rows::parse(&recording.ask(&[&words[..], &[&format!("dir={}", dir.display())]].concat()));
    assert_eq!(rows.iter().count(), 5);
    let expected = [("image", 200), ("mapped", 20), ("log", 5), ("scratch", 0), ("table", 0)];
    for (row, (name, units)) in rows.iter().zip(expected) {
        assert_eq!(row.value("path").as_str(), dir.join(name).to_str());
        assert_near(row.value("growth_bytes").as_u64().unwrap(), units * UNIT, name);
    }
}

#[test]
fn what_others_add_to_a_file_is_not_the_growth_of_a_process_in_scope() {
    needs!(Root);
    let dir = Scratch::new();
    let script = "open log WRONLY|CREATE|APPEND; write 65536; pause; write 65536";
    let mut recorder = Recorder::around(&dir, &[], &steps(script));
    recorder.process.await_pause();
    prepare(&dir, "$W steps 'open log WRONLY|APPEND; write 1048576'");
    assert_eq!(growth(&recorder.finish().by("path").on(dir.join("log"))), 2 * 65536);
}
