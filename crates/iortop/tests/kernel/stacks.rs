//! `--stacks`, on programs without frame pointers that have exited before the snapshot is saved.

use std::process::Command;

use crate::common::prepare;
use crate::support::{Recording, Scratch, needs, shell, workload};

/// Each stack of the calls that match `filter`, outermost function first, with their number.
fn stacks(recording: &Recording, filter: &str) -> Vec<(String, u64)> {
    let export = ["export", "--format", "folded", "--by", "stack", "--metric", "count", "--filter"];
    let folded = recording.ask(&[&export[..], &[filter]].concat());
    let entry = |line: &str| {
        let (stack, count) = line.rsplit_once(' ').unwrap();
        (stack.to_owned(), count.parse().unwrap())
    };
    folded.lines().map(entry).collect()
}

#[test]
fn a_c_and_a_rust_program_each_give_their_call_chain() {
    needs!(Root);
    let dir = Scratch::new();
    prepare(&dir, "$W unpack chain");
    let recording = dir.record(&["--stacks"], &shell("./chain && $W rust-chain 1"));
    let rust = "workloads::compiled::outer;workloads::compiled::middle;workloads::compiled::inner;";
    for (filter, chain) in [
        ("comm=chain op=write", ";main;load;parse;store;"),
        ("comm=chain op=sync", ";main;load;commit;"),
        ("comm=workloads op=write syscall=write", rust),
    ] {
        let found = stacks(&recording, filter);
        assert!(matches!(&found[..], [(stack, 1)] if stack.contains(chain)), "{filter}: {found:?}");
    }
}

#[test]
fn the_syncs_of_sqlite_are_traced_to_its_functions() {
    needs!(Root, Program("sqlite3"));
    let dir = Scratch::new();
    let mut sqlite = Command::new("sqlite3");
    sqlite.args(["db", "create table t(x); insert into t values (1); insert into t values (2)"]);
    let found = stacks(&dir.record(&["--stacks"], &sqlite), "op=sync");
    assert!(found.iter().map(|(_, count)| count).sum::<u64>() >= 6, "{found:?}");
    for (stack, _) in found {
        assert!(stack.contains(";sqlite3_step;") && stack.contains(";sqlite3VdbeHalt;"), "{stack}");
    }
}

#[test]
fn totals_stay_exact_when_calls_come_faster_than_stacks_can_be_taken() {
    needs!(Root);
    let dir = Scratch::in_memory();
    let count = if crate::support::emulated() { 20_000 } else { 300_000 };
    let recording = dir.record(&["--stacks"], &workload(&format!("rust-chain {count}")));
    let writes = recording.by("path,syscall,stack").on(dir.join("f")).with("syscall", "write");
    assert_eq!((writes.count(), writes.written()), (count, 3 * count));
    assert!(writes.values("stack").iter().any(|stack| stack.contains("compiled::middle")));
}
