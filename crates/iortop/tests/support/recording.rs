//! Running `iortop record`, and asking its snapshot questions.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use iortop_profile::Bytes;
use iortop_profile::model::Profile;
use rustix::process::Signal;

use super::{Finished, Process, Rows, Scratch, iortop, run};

const SNAPSHOT: &str = "test.ior.zst";

impl Scratch {
    /// Records a command, which must succeed, in this directory. `scope` is iortop's further flags.
    #[track_caller]
    pub fn record(&self, scope: &[&str], command: &Command) -> Recording {
        Recorder::around(self, scope, command).finish()
    }
}

/// An `iortop record` whose probe is attached.
#[derive(Debug)]
pub struct Recorder {
    /// iortop itself. It shares its streams with the command, so a workload is paced through it.
    pub process: Process,
    home: Scratch,
}

impl Recorder {
    /// `iortop record SCOPE`. With no process in the scope, use it only inside `isolated`.
    pub fn start(scope: &[&str]) -> Self {
        Self::launch(iortop(), scope, &[])
    }

    /// `iortop record SCOPE -- COMMAND` in `dir`, with the variables set on `command`.
    pub fn around(dir: impl AsRef<Path>, scope: &[&str], command: &Command) -> Self {
        let mut iortop = iortop();
        iortop.current_dir(dir);
        iortop.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let words = ["--".as_ref(), command.get_program()].into_iter().chain(command.get_args());
        Self::launch(iortop, scope, &words.collect::<Vec<_>>())
    }

    /// Appends `record SCOPE -o FILE TAIL` to a command line that ends in iortop.
    pub fn launch(mut iortop: Command, scope: &[&str], tail: &[&OsStr]) -> Self {
        let home = Scratch::in_memory();
        // The command line may run iortop as another user.
        std::fs::set_permissions(&home, Permissions::from_mode(0o1777)).unwrap();
        iortop.arg("record").args(scope).arg("-o").arg(home.join(SNAPSHOT)).args(tail);
        let mut process = Process::spawn(&mut iortop);
        process.await_stderr("iortop: recording");
        Self { process, home }
    }

    /// The file that grows while it records.
    pub fn partial(&self) -> PathBuf {
        self.home.join(format!("{SNAPSHOT}.partial"))
    }

    /// Ends it as Ctrl-C would.
    #[track_caller]
    pub fn stop(self) -> Recording {
        self.process.signal(Signal::INT);
        self.finish()
    }

    /// Waits until it ends by itself, with status 0.
    #[track_caller]
    pub fn finish(self) -> Recording {
        let Finished { stdout, stderr, .. } = self.process.finish().succeeded();
        let file = self.home.join(SNAPSHOT);
        Recording { file, stdout, stderr, last_read: RefCell::default(), _home: self.home }
    }
}

/// A finished recording. When its test fails, it prints the rows that were last read from it.
#[derive(Debug)]
pub struct Recording {
    pub file: PathBuf,
    /// What the command printed.
    pub stdout: String,
    pub stderr: String,
    last_read: RefCell<Rows>,
    _home: Scratch,
}

impl Recording {
    /// `iortop export --format jsonl --by FIELDS`.
    #[track_caller]
    pub fn by(&self, fields: &str) -> Rows {
        let rows = Rows::parse(&self.ask(&["export", "--format", "jsonl", "--by", fields]));
        self.last_read.replace(rows.clone());
        rows
    }

    /// `iortop report --format json`.
    #[track_caller]
    pub fn report(&self) -> serde_json::Value {
        serde_json::from_str(&self.ask(&["report", "--format", "json"])).expect("a JSON report")
    }

    /// For what no command prints.
    pub fn profile(&self) -> Profile {
        let (file, mut profile) = (std::fs::File::open(&self.file).unwrap(), Profile::default());
        iortop_formats::input::read(file, &mut profile, Bytes(u64::MAX)).unwrap();
        profile
    }

    /// The output of `iortop WORDS… SNAPSHOT`, which must succeed.
    #[track_caller]
    pub fn ask(&self, words: &[&str]) -> String {
        run(iortop().args(words).arg(&self.file))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}{}", self.stderr, self.last_read.borrow());
        }
    }
}
