//! `iortop daemon` on the real kernel: what it keeps, what it survives, and what it tells.

#[expect(dead_code, reason = "no limit is set from here")]
#[path = "../kernel/cgroup.rs"]
mod cgroup;
mod keeping;
mod old;
mod prometheus;
#[path = "../support/mod.rs"]
mod support;
mod surviving;

use std::path::{Path, PathBuf};

use support::daemon::{Daemon, rows};
use support::{Process, Scratch, steps, wait_until};

/// A process that writes 1, 10, 100… bytes to one file, each when it is told to. So the sum shows which
/// of its writes were counted, and how often.
struct Writer {
    process: Process,
    file: PathBuf,
}

impl Writer {
    fn new(dir: &Scratch) -> Self {
        let writes = (0..6).map(|power| format!("; pause; write {}", 10u32.pow(power)));
        let mut command = steps(&format!("open f{}; pause", String::from_iter(writes)));
        Self { process: Process::paused(command.current_dir(dir)), file: dir.join("f") }
    }

    fn pid(&self) -> String {
        self.process.pid().to_string()
    }

    fn daemon(&self, history: &Path, options: &[&str]) -> Daemon {
        Daemon::start(history, &[&["--pid", &self.pid()], options].concat())
    }

    fn write(&mut self) {
        self.process.resume();
        self.process.await_pause();
    }

    #[track_caller]
    fn counted_in(&self, history: &Path) -> u64 {
        rows(history, "path").on(&self.file).written()
    }

    /// Waits until a running daemon has written at least this much of it.
    fn await_count(&self, history: &Path, bytes: u64) {
        let has_segment = |file: &PathBuf| file.metadata().is_ok_and(|it| it.len() > 200);
        wait_until("there is history", || {
            support::daemon::files(history).into_iter().find(has_segment)
        });
        wait_until("the write is on disk", || (self.counted_in(history) >= bytes).then_some(()));
    }
}
