//! Checks a [`Scope`] against the machine, and puts it in the probe's terms.

mod path;

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use iortop_abi::{CGROUPS_MAX, Config, Verdict, root_key};
use iortop_profile::error::Failure;
use iortop_profile::{Name, Pid};
use nix::unistd::User;
use rustix::io::Errno;
use rustix::process::PidfdFlags;

pub(crate) use self::path::PathScope;
use crate::container;
use crate::machine::cgroup;
use crate::options::Scope;
use crate::worker::PathResolver;

/// The kernel keeps this much of a process's name.
const COMM_MAX: usize = 15;

#[derive(Debug)]
pub(crate) struct ResolvedScope {
    pub roots: Vec<(u32, Verdict)>,
    pub cgroups: Vec<File>,
    /// Never `/`.
    pub path: Option<PathScope>,
    pub all: bool,
    /// Whether every process that the probe follows is in scope, whatever it does.
    pub is_by_process: bool,
    follow: bool,
    uid: Option<u32>,
    comm: Option<[u8; 16]>,
}

impl ResolvedScope {
    pub fn new(scope: &Scope) -> Result<Self, Failure> {
        let mut roots = Vec::new();
        for &pid in &scope.pids {
            check_process(pid)?;
            roots.push((root_key(pid.0, false), Verdict::IN));
        }
        for &tid in &scope.tids {
            if !exists(tid) {
                return Err(Failure::new(
                    format!("there is no thread {}", tid.0),
                    "ps -eLo tid,comm",
                ));
            }
            roots.push((root_key(tid.0, true), Verdict::ALONE));
        }
        roots.extend(scope.command.map(|pid| (root_key(pid.0, false), Verdict::WAITING)));

        let uid = scope.user.as_deref().map(find_user).transpose()?;
        let cgroups = open_cgroups(scope)?;
        let path =
            scope.path.as_deref().map(find_path).transpose()?.filter(|path| *path.real != *b"/");
        let comm = scope.comm.as_deref().map(|comm| {
            let mut padded = [0; 16];
            let kept = &comm.as_bytes()[..comm.len().min(COMM_MAX)];
            padded[..kept.len()].copy_from_slice(kept);
            padded
        });
        let is_by_process = uid.is_none() && comm.is_none() && cgroups.is_empty() && path.is_none();
        Ok(Self {
            roots,
            cgroups,
            path,
            all: scope.all,
            is_by_process,
            follow: !scope.no_follow,
            uid,
            comm,
        })
    }

    pub fn configure(&self, config: &mut Config) {
        config.all = self.all.into();
        config.has_roots = (!self.roots.is_empty()).into();
        config.follow = self.follow.into();
        config.has_uid = self.uid.is_some().into();
        config.uid = self.uid.unwrap_or_default();
        config.cgroups = self.cgroups.len() as u32;
        for (id, directory) in config.cgroup_ids.iter_mut().zip(&self.cgroups) {
            *id = directory.metadata().map_or(0, |directory| directory.ino());
        }
        config.has_comm = self.comm.is_some().into();
        config.comm = bytemuck::cast(self.comm.unwrap_or_default());
        let components =
            self.path.iter().flat_map(|path| path.real[1..].rsplit(|&byte| byte == b'/'));
        for (to, byte) in
            config.path.iter_mut().zip(components.flat_map(|name| name.iter().chain(&[0])))
        {
            *to = *byte;
            config.path_len += 1;
        }
    }
}

fn kernel_pid(pid: Pid) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(pid.0.try_into().ok()?)
}

/// Whether there is a thread with this id. `/proc` might be that of another namespace.
fn exists(tid: Pid) -> bool {
    // SAFETY: it takes no pointer.
    kernel_pid(tid).is_some_and(|tid| unsafe { libc::sched_getscheduler(tid.as_raw_pid()) } >= 0)
}

fn check_process(pid: Pid) -> Result<(), Failure> {
    let Some(found) = kernel_pid(pid).filter(|_| exists(pid)) else {
        return Err(Failure::new(
            format!("there is no process {}", pid.0),
            "pgrep -a NAME, in the same container as iortop",
        ));
    };
    match rustix::process::pidfd_open(found, PidfdFlags::empty()) {
        Err(Errno::INVAL | Errno::NOENT) => Err(Failure::new(
            format!("{} is a thread, not a process", pid.0),
            format!("--tid {}", pid.0),
        )),
        _ => Ok(()),
    }
}

fn find_user(user: &OsStr) -> Result<u32, Failure> {
    let named = |name| Some(User::from_name(name).ok()??.uid.as_raw());
    user.to_str().and_then(|name| named(name).or_else(|| name.parse().ok())).ok_or_else(|| {
        Failure::new(
            format!("there is no user {}", Name::from(user)),
            "a name that `id` knows, or a uid",
        )
    })
}

fn find_path(path: &Path) -> Result<PathScope, Failure> {
    let mut resolver = PathResolver::default();
    PathScope::new(path, |path| resolver.real_path(path)).map_err(|error| {
        Failure::new(
            format!("cannot find the path {}: {error}", Name::from(path.as_os_str())),
            "the directory in which it will be made",
        )
    })
}

/// The cgroups below which a task must be.
fn open_cgroups(scope: &Scope) -> Result<Vec<File>, Failure> {
    let cgroup = scope.cgroup.as_deref().map(cgroup::directory).transpose()?;
    let container = scope.container.as_deref().map(container::find).transpose()?;
    let directories: Vec<PathBuf> = match (cgroup, container) {
        (Some(cgroup), Some(container)) => {
            let both = |own: PathBuf| {
                if cgroup.starts_with(&own) {
                    Some(cgroup.clone())
                } else {
                    own.starts_with(&cgroup).then_some(own)
                }
            };
            let shared: Vec<_> = container.into_iter().filter_map(both).collect();
            if shared.is_empty() {
                return Err(Failure::new(
                    "that container is not in that cgroup",
                    "only one of --container and --cgroup",
                ));
            }
            shared
        }
        (cgroup, container) => cgroup.into_iter().chain(container.into_iter().flatten()).collect(),
    };
    if directories.len() > CGROUPS_MAX as usize {
        let cause = format!(
            "that container has {} cgroups, and a scope at most {CGROUPS_MAX}",
            directories.len()
        );
        return Err(Failure::new(cause, "--cgroup, with one that is above them all"));
    }
    let open = |directory: &PathBuf| {
        let shown = Name::from(directory.as_os_str());
        File::open(directory).map_err(|error| {
            Failure::new(format!("cannot open the cgroup {shown}: {error}"), "sudo")
        })
    };
    directories.iter().map(open).collect()
}
