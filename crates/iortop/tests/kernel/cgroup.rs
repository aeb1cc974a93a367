//! Real cgroups, below one of a test's own.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Scratch, cgroup_of_v1, device_of, wait_until};

pub enum Limit<'a> {
    /// Reads in a second, from the device that the directory is on.
    Reads(&'a Path, u32),
    Memory(u64),
    /// Milliseconds in each 100.
    Cpu(u32),
}

/// A cgroup named after a scratch directory. It limits nothing until it is told to.
pub struct Cgroups {
    /// As iortop should name it.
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

    /// One with `limit`, in whichever version of cgroups has the controller. It needs `Controller`.
    pub fn under(limit: &Limit) -> Self {
        let (controller, v1, v2) = match *limit {
            Limit::Reads(dir, reads) => {
                let device = device_of(dir).1;
                let v1 = ("blkio.throttle.read_iops_device", format!("{device} {reads}"));
                ("blkio", v1, ("io.max", format!("{device} riops={reads}")))
            }
            Limit::Memory(bytes) => {
                let bytes = bytes.to_string();
                ("memory", ("memory.limit_in_bytes", bytes.clone()), ("memory.max", bytes))
            }
            Limit::Cpu(millis) => {
                let v1 = ("cpu.cfs_quota_us", format!("{millis}000"));
                ("cpu", v1, ("cpu.max", format!("{millis}000 100000")))
            }
        };
        let unique = Scratch::new();
        let Some(own) = cgroup_of_v1(controller) else {
            let cgroup = Self::of(&unique);
            cgroup.limit(v2.0, &v2.1);
            return cgroup;
        };
        let path = own.join(unique.file_name().unwrap());
        let dir = PathBuf::from(format!("/sys/fs/cgroup/{controller}{}", path.display()));
        fs::create_dir(&dir).unwrap();
        let cgroup = Self { name: format!("{controller}:{}", path.display()), dir };
        fs::write(cgroup.dir.join(v1.0), v1.1).unwrap();
        cgroup
    }

    /// Sets one of its limits, such as `io.max`. It turns the controller on, which only a guest allows.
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
