//! Real cgroups, below one of a test's own.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Scratch, wait_until};

/// A cgroup named after a scratch directory. It limits nothing until it is told to.
pub struct Cgroups {
    /// As `/proc/PID/cgroup` would give it.
    pub name: String,
    pub dir: PathBuf,
}

impl Cgroups {
    pub fn of(scratch: &Scratch) -> Self {
        let mounts = fs::read_to_string("/proc/mounts").unwrap();
        let hierarchy = mounts.lines().find_map(|line| {
            let words: Vec<_> = line.split(' ').collect();
            (words[2] == "cgroup2").then(|| PathBuf::from(words[1]))
        });
        let leaf = scratch.file_name().unwrap().to_str().unwrap();
        let dir = hierarchy.expect("cgroup2 is mounted").join(leaf);
        fs::create_dir(&dir).unwrap();
        Self { name: format!("/{leaf}"), dir }
    }

    /// Sets one of its limits, such as `io.max`. Only in a guest: it turns the controller on.
    pub fn limit(&self, file: &str, value: &str) {
        let controller = file.split('.').next().unwrap();
        let control = self.dir.with_file_name("cgroup.subtree_control");
        fs::write(control, format!("+{controller}")).unwrap();
        fs::write(self.dir.join(file), value).unwrap();
    }

    /// A script that moves its shell into this cgroup, and goes on with `script`.
    pub fn around(&self, script: &str) -> String {
        format!("set -e; echo $$ >{}/cgroup.procs; {script}", self.dir.display())
    }

    /// Makes a cgroup below it, and returns the step that moves a workload there.
    pub fn enter(&self, path: &str) -> String {
        let dir = self.dir.join(path);
        fs::create_dir_all(&dir).unwrap();
        format!("cgroup {}", dir.display())
    }
}

impl Drop for Cgroups {
    fn drop(&mut self) {
        // A failed test may have left a process in it.
        let _ = fs::write(self.dir.join("cgroup.kill"), "1");
        remove(&self.dir);
    }
}

fn remove(dir: &Path) {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|entry| entry.is_dir()).for_each(|child| remove(&child));
    wait_until("the cgroup is empty", || fs::remove_dir(dir).ok());
}
