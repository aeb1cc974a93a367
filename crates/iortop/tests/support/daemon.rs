//! Running `iortop daemon`, and asking its directory questions.

use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;

use super::{Finished, Process, Rows, iortop, run};

/// An `iortop daemon` whose probe is attached.
#[derive(Debug)]
pub struct Daemon {
    pub process: Process,
}

impl Daemon {
    /// `iortop daemon --dir DIR OPTIONS`. With no process in the scope, use it only inside `isolated`.
    pub fn start(dir: impl AsRef<Path>, options: &[&str]) -> Self {
        Self::launch(iortop(), dir, options)
    }

    /// The same with a command line that ends in iortop.
    pub fn launch(mut iortop: Command, dir: impl AsRef<Path>, options: &[&str]) -> Self {
        iortop.arg("daemon").arg("--dir").arg(dir.as_ref()).args(options);
        let mut process = Process::spawn(&mut iortop);
        process.await_stderr("iortop: recording");
        Self { process }
    }

    /// Ends it as a service manager would, and returns all that it has said.
    #[track_caller]
    pub fn stop(self) -> String {
        self.end(Signal::TERM).succeeded().stderr
    }

    pub fn end(self, signal: Signal) -> Finished {
        self.process.signal(signal);
        self.process.finish()
    }
}

/// `iortop export PATH --format jsonl --by FIELDS`, of a directory or a file.
#[track_caller]
pub fn rows(path: impl AsRef<Path>, fields: &str) -> Rows {
    let words = ["export", "--format", "jsonl", "--by", fields];
    Rows::parse(&run(iortop().args(words).arg(path.as_ref())))
}

/// `iortop report PATH --format json`.
#[track_caller]
pub fn report(path: impl AsRef<Path>) -> serde_json::Value {
    let json = run(iortop().args(["report", "--format", "json"]).arg(path.as_ref()));
    serde_json::from_str(&json).expect("a JSON report")
}

/// The files of a directory, sorted.
pub fn files(dir: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = dir.as_ref().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.filter(|path| path.is_file()).collect();
    files.sort();
    files
}
