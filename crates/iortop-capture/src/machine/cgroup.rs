//! The hierarchies of cgroups: where they are mounted, and the directory of a cgroup.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use iortop_profile::Name;
use iortop_profile::error::Failure;

use crate::machine::host;
use crate::machine::mountinfo::{self, without_parents};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Hierarchy {
    pub mount: PathBuf,
    /// The cgroup that the mount point stands for: `/`, unless only a part is mounted.
    pub root: PathBuf,
}

impl Hierarchy {
    /// That of version 2, in which scopes are.
    pub fn mounted() -> Result<Self, Failure> {
        Self::from_mountinfo(&mounts()).ok_or_else(|| {
            Failure::new(
                "cannot look for cgroups: no cgroup2 file system is mounted",
                "--pid, or boot with systemd.unified_cgroup_hierarchy=1",
            )
        })
    }

    /// That of version 2.
    pub fn from_mountinfo(mounts: &[u8]) -> Option<Self> {
        Self::widest(mounts, |entry| entry.fstype == b"cgroup2")
    }

    /// That of a controller of version 1.
    pub fn of_controller(mounts: &[u8], name: &str) -> Option<Self> {
        Self::widest(mounts, |entry| entry.fstype == b"cgroup" && entry.has_option(name.as_bytes()))
    }

    fn widest(mounts: &[u8], is_it: impl Fn(&mountinfo::Entry) -> bool) -> Option<Self> {
        let all = mountinfo::entries(mounts).filter(is_it);
        let all = all.map(|entry| {
            // From a container's cgroup namespace, the top of the host's is `/../..`.
            let is_top = host::other_root().is_some() && entry.root.ends_with("..");
            Self { mount: entry.point, root: if is_top { "/".into() } else { entry.root } }
        });
        all.min_by_key(|hierarchy| hierarchy.root.as_os_str().len())
    }

    /// The directory of a cgroup, given as `/proc/PID/cgroup` shows it or by its full path.
    pub fn directory(&self, path: &Path) -> Result<PathBuf, Failure> {
        self.place(path).ok().filter(|place| place.is_dir()).ok_or_else(|| self.missing(path))
    }

    /// The same for one that need not exist.
    pub fn place(&self, path: &Path) -> Result<PathBuf, Failure> {
        let below = [&self.mount, &self.root, Path::new("/")]
            .into_iter()
            .find_map(|prefix| path.strip_prefix(prefix).ok())
            .unwrap_or(path);
        let place = without_parents(&self.top().join(below));
        if place.starts_with(self.top()) { Ok(place) } else { Err(self.missing(path)) }
    }

    /// The directory through which iortop reaches it.
    pub fn top(&self) -> PathBuf {
        host::path(&self.mount)
    }

    /// The cgroup that one of its directories stands for.
    pub fn cgroup_at(&self, directory: &Path) -> PathBuf {
        self.root.join(directory.strip_prefix(self.top()).unwrap_or(directory))
    }

    fn missing(&self, path: &Path) -> Failure {
        Failure::new(
            format!("there is no cgroup {} under {}", shown(path), shown(&self.mount)),
            "the path after 0:: in /proc/PID/cgroup (cgroup v1 paths cannot be traced), or --wait",
        )
    }
}

/// The id and the directory of the cgroup at `top` and of all below it, depth first.
pub(crate) fn tree(top: &Path) -> Vec<(u64, PathBuf)> {
    let (mut found, mut pending) = (Vec::new(), vec![top.to_owned()]);
    while let Some(directory) = pending.pop() {
        let Ok(about) = directory.metadata() else { continue };
        // Each has some fifty files, which need no listing where the links say that it is a leaf.
        if about.nlink() != 2 {
            let entries = fs::read_dir(&directory).into_iter().flatten().flatten();
            let inner = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
            pending.extend(inner.map(|entry| entry.path()));
        }
        found.push((about.ino(), directory));
    }
    found
}

/// The text of the `mountinfo` that has the hierarchies: in a container, the host's.
pub(crate) fn mounts() -> Vec<u8> {
    let of_host = host::other_root().and(host::other_mounts());
    fs::read(of_host.unwrap_or(mountinfo::OWN)).unwrap_or_default()
}

fn shown(path: &Path) -> Name {
    path.as_os_str().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_widest_cgroup2_mount_is_chosen_on_a_hybrid_machine() {
        let mounts = b"36 27 0:32 / /sys/fs/cgroup rw - tmpfs tmpfs rw\n\
            37 36 0:33 / /sys/fs/cgroup/cpu rw shared:4 - cgroup cgroup rw,cpu\n\
            45 36 0:42 /a.slice /srv/part rw - cgroup2 cgroup2 rw\n\
            46 36 0:42 / /sys/fs/cgroup/uni\\040fied rw shared:5 master:1 - cgroup2 none rw\n";
        let expected = Hierarchy { mount: "/sys/fs/cgroup/uni fied".into(), root: "/".into() };
        assert_eq!(Hierarchy::from_mountinfo(mounts), Some(expected));
        assert_eq!(Hierarchy::from_mountinfo(b"36 27 0:32 / /cgroup2 rw - tmpfs cgroup2 rw"), None);
    }

    #[test]
    fn a_cgroup_is_found_by_either_path_and_never_outside_the_mount() {
        let dir = tempfile::tempdir().unwrap();
        let mount = dir.path().canonicalize().unwrap().join("unified");
        let service = mount.join("system.slice/x.service");
        fs::create_dir_all(&service).unwrap();
        fs::write(service.join("cgroup.procs"), "").unwrap();
        let hierarchy = Hierarchy { mount, root: "/".into() };
        let find = |path: &str| hierarchy.directory(Path::new(path));

        for path in
            ["/system.slice/x.service", "system.slice/x.service/", service.to_str().unwrap()]
        {
            assert_eq!(find(path).unwrap(), service);
        }
        for path in ["/system.slice/y.service", "/..", "/system.slice/x.service/cgroup.procs"] {
            assert!(
                find(path).unwrap_err().cause.starts_with(&format!("there is no cgroup {path} "))
            );
        }
    }
}
