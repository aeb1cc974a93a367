//! A replay of a directory that does not fit in memory. It is made up, so this needs no privileges.

use std::fs::File;
use std::path::PathBuf;

use iortop_profile::model::generate::Generator;
use iortop_profile::{Nanos, build};

use crate::support::pty::{ENTER, Pty};
use crate::support::{Scratch, iortop};

/// Begins this many seconds after 14:03:59 UTC.
fn save(path: PathBuf, host: &str, after: u64, seconds: u64, rows: usize) {
    let start = Generator::default().start + Nanos(after * Nanos::SECOND.0);
    let profile = build!(Generator { host: host.into(), start, seconds, rows }).profile();
    let file = File::create(path).unwrap();
    iortop_formats::snapshot::write_snapshot(file, &profile, &Vec::new()).unwrap();
}

#[test]
fn a_time_and_an_incident_are_loaded_from_disk() {
    let dir = Scratch::new();
    save(dir.join("a.ior.zst"), "db1", 0, 400, 60);
    // It has outlived the history of its time, and is small enough to stay whole.
    save(dir.dir("incidents").join("20261225T150459Z-00000001-1.ior.zst"), "db2", 3600, 70, 5);
    let open = |more: &[&str]| {
        let mut command = iortop();
        command.args([".", "--max-memory", "4MiB"]).args(more).env("TZ", "UTC").current_dir(&dir);
        Pty::spawn(&command, 120, 30)
    };
    let is_whole = |screen: &vt100::Screen| !screen.contents().contains("detail folded");

    let mut screen = open(&[]);
    screen.sees("detail folded").press("T14:04:30").press(ENTER).sees("1 s to 14:04:31");
    screen.until("that second is whole", is_whole);
    screen.press("i").sees("15:04:54 to 15:05:09").sees("2 hosts").sees("TOP PROCESS").quit();

    let mut screen = open(&["--from", "14:04:30", "--to", "14:04:33"]);
    screen.sees("14:04:30 to 14:04:33").sees("TOP PROCESS").until("the window is whole", is_whole);
    screen.press("w").sees("everything").sees("detail folded").quit();
}
