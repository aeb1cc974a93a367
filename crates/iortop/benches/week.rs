//! A week of a busy database host in the daemon's directory: its size, how long it takes to open, and
//! what the daemon costs when nothing happens. The daemon needs root, which it gets through `sudo`.

#[path = "common/peak.rs"]
mod peak;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use iortop_formats::snapshot::write_snapshot;
use iortop_profile::model::Profile;
use iortop_profile::model::generate::Generator;
use iortop_profile::words::{grouped, utc};
use iortop_profile::{Bytes, Nanos, Timestamp, build};

const IORTOP: &str = env!("CARGO_BIN_EXE_iortop");
const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;

/// A stretch of the week, by the age at which it begins.
struct Stretch {
    age: u64,
    /// Its segments are made as long as the daemon will have them, since a whole week of seconds would
    /// take an hour to make. They have more names than it keeps, and are named as still to be folded.
    grain: u64,
    named_grain: u64,
    piece: u64,
    rows: usize,
}

const WEEK: [Stretch; 4] = [
    Stretch { age: 7 * DAY, grain: 300, named_grain: 60, piece: 2 * HOUR, rows: 6000 },
    Stretch { age: DAY, grain: 60, named_grain: 10, piece: HOUR / 2, rows: 6000 },
    Stretch { age: 3 * HOUR, grain: 10, named_grain: 1, piece: 300, rows: 5000 },
    Stretch { age: HOUR, grain: 1, named_grain: 1, piece: 300, rows: 500 },
];

fn at(second: u64) -> Timestamp {
    Timestamp(second * Nanos::SECOND.0)
}

/// Returns the calls.
fn generate(dir: &Path, end: u64) -> u64 {
    let (mut calls, mut number) = (0, 0);
    for (index, &Stretch { age, grain, named_grain, piece, rows }) in WEEK.iter().enumerate() {
        let (start, seconds) = (at(end - age), age - WEEK.get(index + 1).map_or(0, |it| it.age));
        let mut segments =
            build!(Generator { start, seconds, grain, rows, files: 2000 }).segments().peekable();
        while let Some(start) = segments.peek().map(|first| first.span().start) {
            let profile: Profile = segments.by_ref().take((piece / grain) as usize).collect();
            let rows = profile.segments().iter().flat_map(|segment| segment.rows());
            calls += rows.map(|row| row.figures.count).sum::<u64>();
            number += 1;
            let start = utc(start).strftime("%Y%m%dT%H%M%SZ");
            let name = format!("{start}-{piece}s-by-{named_grain}s-00000001-{number}-{number}");
            let path = dir.join(name + ".ior.zst");
            write_snapshot(File::create(&path).unwrap(), &profile, &Vec::new()).unwrap();
        }
    }
    calls
}

/// The daemon, for as long as `script` runs.
fn daemon(dir: &Path, options: &[&str], script: &str) -> Command {
    let is_root = rustix::process::geteuid().is_root();
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args([IORTOP, "daemon", "--dir"]).arg(dir).args(options);
    command.args(["--", "sh", "-c", script]).stderr(Stdio::null());
    command
}

fn sizes(dir: &Path) -> impl Iterator<Item = u64> {
    let files = dir.read_dir().into_iter().flatten().filter_map(|it| it.ok()?.metadata().ok());
    files.filter(|file| file.is_file()).map(|file| file.len())
}

/// The daemon makes summaries once it has nothing left to fold.
fn fold(dir: &Path) {
    let mut daemon = daemon(dir, &[], "exec cat").stdin(Stdio::piped()).spawn().unwrap();
    while sizes(&dir.join("summaries")).count() < sizes(dir).filter(|it| *it > 1 << 19).count() {
        assert_eq!(daemon.try_wait().unwrap(), None, "the daemon has ended");
        std::thread::sleep(Duration::from_millis(200));
    }
    drop(daemon.stdin.take());
    assert!(daemon.wait().unwrap().success());
}

/// Prints a row of the table, and returns the calls of the generated host.
fn open(what: &str, dir: &Path, window: Option<u64>) -> u64 {
    let (out, mut report) = (tempfile::NamedTempFile::new().unwrap(), Command::new(IORTOP));
    report.args(["report", "--format", "json", "--filter", "host=db1"]).arg(dir);
    if let Some(start) = window {
        let [from, to] = [start, start + 600].map(|second| utc(at(second)).to_string());
        report.args(["--from", &from, "--to", &to]);
    }
    let began = Instant::now();
    let memory = peak::run(report.stdout(out.reopen().unwrap()));
    println!("| `report` of {what} | {:.2} s, {memory} |", began.elapsed().as_secs_f64());
    assert!(memory <= peak::MOST);
    let json: serde_json::Value = serde_json::from_reader(out).unwrap();
    json["totals"]["count"].as_u64().unwrap()
}

/// The daemon's share of a core over a minute, with its worker processes.
fn idle_cpu(options: &[&str]) -> f64 {
    let script =
        "ticks() { cut -d ' ' -f 14-17 /proc/$PPID/stat; }; sleep 2; ticks; sleep 60; ticks";
    let dir = tempfile::tempdir_in("/var/tmp").unwrap();
    let printed = daemon(dir.path(), options, script).output().unwrap().stdout;
    let sum = |line: &str| line.split(' ').map(|it| it.parse::<f64>().unwrap()).sum::<f64>();
    let ticks: Vec<_> = str::from_utf8(&printed).unwrap().lines().map(sum).collect();
    (ticks[1] - ticks[0]) / rustix::param::clock_ticks_per_second() as f64 / 60.0
}

fn main() {
    // `IORTOP_BENCH_WEEK=DIR` leaves the week there, to be looked at.
    let temporary = tempfile::tempdir().unwrap();
    let dir = std::env::var_os("IORTOP_BENCH_WEEK").map_or(temporary.path().into(), PathBuf::from);
    fs::create_dir_all(&dir).unwrap();
    let end = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 300 * 300;
    let calls = generate(&dir, end);
    fold(&dir);

    println!("### A week of history\n\n| | |\n|---|--:|");
    let size = sizes(&dir).chain(sizes(&dir.join("summaries"))).sum();
    println!("| on disk, with {} calls | {} |", grouped(calls), Bytes(size));
    open("ten minutes of the last hour", &dir, Some(end - 1200));
    open("ten minutes, two hours ago", &dir, Some(end - 2 * HOUR));
    open("ten minutes, five days ago", &dir, Some(end - 5 * DAY));
    assert_eq!(open("the whole week", &dir, None), calls, "calls went missing");
    for options in [&[][..], &["--waits-only", "--trigger", "latency>1s"]] {
        let share = idle_cpu(options) * 100.0;
        println!("| CPU of an idle `daemon {}` | {share:.2} % of a core |", options.join(" "));
    }
}
