//! `--waits-only` beside full tracing, on the same run of a workload.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Recorder, Recording, Rows};

/// Records the waits of all that this test binary starts.
pub struct Waits(Recorder);

impl Waits {
    pub fn watch() -> Self {
        Self(Recorder::start(&["--waits-only", "--pid", &std::process::id().to_string()]))
    }

    /// Stops, and asserts [`Recording::assert_same_waits`] of each of `files`.
    #[track_caller]
    pub fn agree_with(self, full: &Recording, files: &[impl AsRef<Path>]) -> Recording {
        let waits = self.0.stop();
        files.iter().for_each(|file| waits.assert_same_waits(full, file.as_ref()));
        waits
    }
}

/// The nanoseconds asleep for each value of `field`. Only full tracing sees a call being preempted.
fn asleep(rows: &Rows, field: &str) -> BTreeMap<String, u64> {
    let sleeps = rows.filter(|row| row.text("cause") != "runqueue");
    sleeps.tally(field, |row| row.value("blocked_ns").as_u64())
}

impl Recording {
    /// Asserts that the processes that `full` has on `path` sleep as long here, within 10 %: in all, and
    /// for its main process, cause and holder.
    #[track_caller]
    fn assert_same_waits(&self, full: &Recording, path: &Path) {
        const FIELDS: &str = "path,pid,cause,holder";
        let expected = full.by(FIELDS).below(path);
        let pids = expected.values("pid");
        let found = self.by(FIELDS).below(path).filter(|row| pids.contains(&row.text("pid")));
        for field in FIELDS.split(',') {
            let (found, expected) = (asleep(&found, field), asleep(&expected, field));
            let (main, time) = expected.iter().max_by_key(|(_, time)| **time).expect("a sleep");
            let [all, all_found] = [&expected, &found].map(|times| times.values().sum::<u64>());
            let is_near = |found: u64, expected: u64| found.abs_diff(expected) <= expected / 10;
            assert!(
                is_near(all_found, all) && found.get(main).is_some_and(|it| is_near(*it, *time)),
                "--waits-only has {found:?}, and full tracing {expected:?}"
            );
        }
    }
}
