//! Random opens, dups, closes, renames, links, unlinks, chdirs, forks and writes from several threads.

use crate::common::{assert_same, overlay};
use crate::support::{emulated, isolated, mount, needs, shell};

#[test]
fn each_path_has_the_bytes_that_the_ledger_gives_it() {
    needs!(Root);
    isolated(|dir| {
        overlay(dir, "overlay");
        mount("tmpfs", dir.join("memory"), "");
        let (seeds, steps) = if emulated() { (1..=1, 1000) } else { (1..=4, 4000) };
        let mut script = String::from("set -e\n");
        for (place, offset) in [("disk", 0), ("overlay", 100), ("memory", 200)] {
            for seed in seeds.clone().map(|seed| seed + offset) {
                dir.dir(format!("{place}/{seed}"));
                script += &format!("(cd {place}/{seed}; $W ledger {seed} 4 {steps})\n");
            }
        }
        let recording = dir.record(&[], &shell(&script));
        let entry = |line: &str| {
            let (bytes, path) = line.split_once(' ').unwrap();
            (path.to_owned(), bytes.parse().unwrap())
        };
        let ledger: std::collections::BTreeMap<_, _> =
            recording.stdout.lines().map(entry).collect();
        assert!(ledger.len() > 100);
        assert_same(&recording.by("path").tally("path", |row| row.write_bytes), &ledger);
    });
}
