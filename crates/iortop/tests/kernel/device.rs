//! Block devices of a test's own, and comparing iortop's disk bytes with their counters.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use crate::common::prepare;
use crate::support::{Recording, Row, Scratch, run, shell};

/// Names the file to which `cargo xtask vm` wants each comparison added, for its table.
const FIGURES: &str = "IORTOP_TEST_FIGURES";

/// A loop device, which goes away once this is dropped and nothing is mounted from it.
pub struct Loop {
    /// As in `/sys/block`.
    pub name: String,
    _open: File,
}

impl Loop {
    pub fn empty(dir: &Scratch, image: &str) -> Self {
        File::create(dir.join(image)).unwrap().set_len(320 << 20).unwrap();
        Self::on(dir, image)
    }

    pub fn on(dir: &Scratch, image: &str) -> Self {
        let path = run(shell(&format!("losetup --find --show {image}")).current_dir(dir));
        let open = File::open(path.trim()).unwrap();
        // While it is open, this only marks it.
        prepare(dir, &format!("losetup --detach {path}"));
        Self { name: path.trim().trim_start_matches("/dev/").to_owned(), _open: open }
    }

    pub fn path(&self) -> String {
        format!("/dev/{}", self.name)
    }
}

/// The bytes that some disks read and wrote, together, during `work`.
pub fn moved_by<T>(disks: &[&str], work: impl FnOnce() -> T) -> (T, [u64; 2]) {
    let sectors = |disk: &&str, column: usize| {
        let stat = fs::read_to_string(format!("/sys/block/{disk}/stat")).unwrap();
        stat.split_whitespace().nth(column).unwrap().parse::<u64>().unwrap()
    };
    let counters = || [2, 6].map(|column| disks.iter().map(|it| sectors(it, column)).sum::<u64>());
    let (before, result, after) = (counters(), work(), counters());
    (result, [0, 1].map(|way| (after[way] - before[way]) * 512))
}

/// Asserts that iortop's figure is known, and within `percent` of the device's.
#[track_caller]
pub fn assert_agrees(storage: &str, what: &str, found: Option<u64>, device: u64, percent: u64) {
    publish(storage, what, found, device);
    let is_near = found.is_some_and(|found| found.abs_diff(device) <= device * percent / 100);
    assert!(is_near && device > 0, "{storage}, {what}: {found:?}, and the device has {device}");
}

/// Asserts that iortop does not claim to know what the device has moved.
#[track_caller]
pub fn assert_unknown(storage: &str, what: &str, found: Option<u64>, device: u64) {
    publish(storage, what, found, device);
    assert_eq!(found, None, "{storage}, {what}");
}

fn publish(storage: &str, what: &str, found: Option<u64>, device: u64) {
    let Some(figures) = std::env::var_os(FIGURES) else { return };
    let found = found.map_or("unknown".into(), |found| found.to_string());
    let mut file = File::options().append(true).create(true).open(figures).unwrap();
    file.write_all(format!("measured|{storage}|{what}|{found}|{device}\n").as_bytes()).unwrap();
}

/// A filesystem that a test has mounted on `m` in its directory.
pub struct Volume<'a> {
    pub dir: &'a Scratch,
    /// What the table calls it.
    pub storage: &'a str,
    /// The disks whose counters are compared.
    pub disks: &'a [&'a str],
    /// How far iortop may be from them.
    pub percent: u64,
}

impl Volume<'_> {
    /// Records a script. Returns it with what the disks read and wrote meanwhile.
    pub fn record(&self, script: &str) -> (Recording, [u64; 2]) {
        rustix::fs::syncfs(File::open(self.dir.join("m")).unwrap()).unwrap();
        moved_by(self.disks, || self.dir.record(&[], &shell(&format!("set -e; {script}"))))
    }

    /// Compares the disk bytes of `m/f`, which `script` writes and syncs.
    #[track_caller]
    pub fn assert_writes_agree(&self, script: &str) -> u64 {
        let (recording, [_, written]) = self.record(script);
        let found = figure(&recording, &self.dir.join("m/f"), |row| row.disk_write_bytes);
        assert_agrees(self.storage, "writes", found, written, self.percent);
        written
    }

    /// Compares the disk bytes of `m/f`, which is cold and which `script` reads.
    #[track_caller]
    pub fn assert_reads_agree(&self, what: &str, script: &str) -> Recording {
        let (recording, [read, _]) = self.record(script);
        let found = figure(&recording, &self.dir.join("m/f"), |row| row.disk_read_bytes);
        assert_agrees(self.storage, what, found, read, self.percent);
        recording
    }
}

/// One figure of a file.
#[track_caller]
pub fn figure(recording: &Recording, path: &Path, column: fn(&Row) -> Option<u64>) -> Option<u64> {
    column(recording.by("path").on(path).only())
}
