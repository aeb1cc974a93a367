//! Set-ups and summaries that several kinds of test use.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::mm::{MapFlags, ProtFlags};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

use crate::support::{
    Process, Recorder, Recording, Row, Rows, Scratch, mount, run, shell, wait_until,
};

pub const MIB: u64 = 1 << 20;
pub const NOBODY: u32 = 65534;

/// A column for each path below `dir` that has any of it, as `a/f=10 b=20`.
pub fn summary(rows: &Rows, dir: impl AsRef<Path>, column: fn(&Row) -> Option<u64>) -> String {
    let prefix = format!("{}/", dir.as_ref().display());
    let sums = rows.tally("path", column).into_iter();
    let words =
        sums.filter_map(|(path, sum)| Some(format!("{}={sum}", path.strip_prefix(&prefix)?)));
    words.collect::<Vec<_>>().join(" ")
}

/// The [`summary`] of the bytes written.
pub fn written(rows: &Rows, dir: impl AsRef<Path>) -> String {
    summary(rows, dir, |row| row.write_bytes)
}

/// The [`summary`] of the calls.
pub fn calls(rows: &Rows, dir: impl AsRef<Path>) -> String {
    summary(rows, dir, |row| row.count)
}

/// Like `assert_eq!`, for maps too large to print.
#[track_caller]
pub fn assert_same<K: Ord + std::fmt::Debug, V: PartialEq + std::fmt::Debug>(
    found: &BTreeMap<K, V>,
    expected: &BTreeMap<K, V>,
) {
    let keys = expected.keys().chain(found.keys().filter(|key| !expected.contains_key(key)));
    let wrong: Vec<_> = keys
        .filter(|key| found.get(key) != expected.get(key))
        .map(|key| format!("{key:?}: {:?}, not {:?}", found.get(key), expected.get(key)))
        .collect();
    assert!(
        wrong.is_empty(),
        "{} differ:\n{}",
        wrong.len(),
        wrong[..wrong.len().min(40)].join("\n")
    );
}

/// Asserts that a figure is within 5 % of what it should be.
#[track_caller]
pub fn assert_near(found: u64, expected: u64, what: &str) {
    assert!(found.abs_diff(expected) <= expected / 20, "{what}: {found}, not about {expected}");
}

/// The least and the most nanoseconds of each wait, as the workloads that wait print them.
pub fn waits(recording: &Recording) -> Vec<RangeInclusive<u64>> {
    let bounds = |line: &str| {
        let (least, most) = line.split_once(' ').unwrap();
        least.parse().unwrap()..=most.parse().unwrap()
    };
    recording.stdout.lines().map(bounds).collect()
}

#[track_caller]
pub fn assert_within(found: Option<u64>, bounds: &RangeInclusive<u64>) {
    assert!(found.is_some_and(|found| bounds.contains(&found)), "{found:?} is not in {bounds:?}");
}

/// Starts a workload in `dir`, attaches with `--pid` at its first pause, and records the rest.
pub fn record_from_pause(
    dir: impl AsRef<Path>,
    scope: &[&str],
    mut workload: Command,
) -> Recording {
    let process = Process::paused(workload.current_dir(dir));
    let recorder = Recorder::start(&[&["--pid", &process.pid().to_string()], scope].concat());
    let stdout = process.finish().succeeded().stdout;
    let mut recording = recorder.finish();
    recording.stdout = stdout.replacen("ready\n", "", 1);
    recording
}

/// Runs a script in `dir`, untraced.
pub fn prepare(dir: impl AsRef<Path>, script: &str) {
    run(shell(&format!("set -e; {script}")).current_dir(dir));
}

/// Runs `body` with all of a file locked in the page cache. Some machines reclaim idle pages
/// although memory is free.
pub fn while_in_memory<T>(path: &Path, body: impl FnOnce() -> T) -> T {
    let file = std::fs::File::open(path).unwrap();
    let (anywhere, len) = (std::ptr::null_mut(), file.metadata().unwrap().len() as usize);
    // SAFETY: the kernel chooses an address that nothing uses, and nothing reads it.
    let start = unsafe {
        let start = rustix::mm::mmap(anywhere, len, ProtFlags::READ, MapFlags::SHARED, file, 0);
        start.and_then(|start| rustix::mm::mlock(start, len).map(|()| start)).unwrap()
    };
    let result = body();
    // SAFETY: it is the mapping from above.
    unsafe { rustix::mm::munmap(start, len) }.unwrap();
    result
}

/// Mounts an overlay of `dir/NAME.lower` and a new upper directory on `dir/NAME`.
pub fn overlay(dir: &Scratch, name: &str) -> PathBuf {
    let layer = |part| format!("{part}dir={}", dir.dir(format!("{name}.{part}")).display());
    mount("overlay", dir.join(name), &["lower", "upper", "work"].map(layer).join(","));
    dir.join(name)
}

/// A line of `/proc/PID/status`, without its name.
pub fn status(process: &Process, name: &str) -> String {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.pid())).unwrap();
    status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim().to_owned()
}

/// Stops a process, and waits until all its threads have stopped.
pub fn suspend(process: &Process) {
    process.signal(Signal::STOP);
    let pid = Pid::from_raw(process.pid().cast_signed()).unwrap();
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG;
    wait_until("it stops", || rustix::process::waitid(WaitId::Pid(pid), options).unwrap());
}

/// The notes of a report, a line each.
pub fn notes(report: &serde_json::Value) -> String {
    let notes = report["notes"].as_array().unwrap().iter();
    notes.map(|note| format!("{}\n", note.as_str().unwrap())).collect()
}
