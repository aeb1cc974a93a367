//! Exact totals, in bounded memory, when iortop cannot keep up or cannot keep everything.

use rustix::process::Signal;

use crate::common::{MIB, status, suspend};
use crate::support::{Recorder, Scratch, emulated, needs, shell};

#[test]
fn calls_made_while_iortop_is_stopped_are_all_counted() {
    needs!(Root);
    let dir = Scratch::in_memory();
    // Either number is more than the rings of so small a budget hold.
    let count: u64 = if emulated() { 300_000 } else { 1_000_000 };
    let script = shell(&format!("$W pause-then $W write f {count} 3; $W steps pause"));
    let mut recorder = Recorder::around(&dir, &["--max-memory", "32MiB"], &script);
    let iortop = &mut recorder.process;
    iortop.await_pause();
    suspend(iortop);
    iortop.resume();
    iortop.await_pause();
    iortop.signal(Signal::CONT);

    let recording = recorder.finish();
    let writes = recording.by("path,op,comm").on(dir.join("f")).with("op", "write");
    assert_eq!((writes.count(), writes.written()), (count, 3 * count));
    assert_eq!(writes.values("comm"), ["workloads"]);
    let row = writes.only();
    assert!(
        row.p50_ns > Some(0) && row.p50_ns <= row.max_ns && row.max_ns < row.time_ns,
        "{row:?}"
    );
    assert_eq!(recording.report()["lost"], 0);
}

#[test]
fn a_million_temporary_files_fit_the_budget_and_their_directory_is_exact() {
    needs!(Root);
    let dir = Scratch::in_memory();
    let temporary = dir.dir("temporary");
    let count: u64 = if emulated() { 30_000 } else { 1_000_000 };
    let script = shell(&format!("$W churn-files temporary {count}; $W steps pause"));
    let mut recorder = Recorder::around(&dir, &["--max-memory", "32MiB"], &script);
    recorder.process.await_pause();
    let peak = status(&recorder.process, "VmHWM:");
    let peak = peak.trim_end_matches(" kB").parse::<u64>().unwrap() << 10;
    assert!(peak <= (32 + 64) * MIB, "{} MiB were resident", peak / MIB);

    let recording = recorder.finish();
    let rows = recording.by("dir,op").with("dir", temporary.display());
    for op in ["create", "write", "close", "delete"] {
        assert_eq!(rows.with("op", op).count(), count, "{op}");
    }
    assert_eq!(rows.written(), (0..count).map(|n| n % 97 + 1).sum::<u64>());
    assert_eq!(recording.report()["lost"], 0);
}
