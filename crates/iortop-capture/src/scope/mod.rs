//! Checks a [`Scope`] against the machine, and puts it in the probe's terms.

mod cgroups;
mod path;
mod resolver;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use iortop_abi::{ABSENT, Config, Layout, Verdict, root_key};
use iortop_profile::error::Failure;
use iortop_profile::{Name, Pid};
use rustix::io::Errno;
use rustix::process::PidfdFlags;

pub(crate) use self::cgroups::CgroupScope;
pub(crate) use self::path::PathScope;
use crate::machine::users;
use crate::options::Scope;

/// The kernel keeps this much of a process's name.
const COMM_MAX: usize = 15;

#[derive(Debug)]
pub(crate) struct ResolvedScope {
    pub roots: Vec<(u32, Verdict)>,
    pub cgroups: Option<CgroupScope>,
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
        let cgroups = CgroupScope::new(scope)?;
        let path = scope
            .path
            .as_deref()
            .map(|path| PathScope::find(path, scope.wait))
            .transpose()?
            .flatten();
        let comm = scope.comm.as_deref().map(|comm| {
            let mut padded = [0; 16];
            let kept = &comm.as_bytes()[..comm.len().min(COMM_MAX)];
            padded[..kept.len()].copy_from_slice(kept);
            padded
        });
        let is_by_process = uid.is_none() && comm.is_none() && cgroups.is_none() && path.is_none();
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

    pub fn configure(&self, config: &mut Config) -> Result<(), Failure> {
        config.all = self.all.into();
        config.has_roots = (!self.roots.is_empty()).into();
        config.follow = self.follow.into();
        config.has_uid = self.uid.is_some().into();
        config.uid = self.uid.unwrap_or_default();
        config.has_cgroups = self.cgroups.is_some().into();
        let Layout { task_cgroups, cgroups_unified, cgroup_node, node_id, .. } = config.layout;
        let lacks_cgroups = [task_cgroups, cgroups_unified, cgroup_node, node_id].contains(&ABSENT);
        if lacks_cgroups && self.cgroups.is_some() {
            let cause = "iortop cannot tell the cgroup of a process on this kernel";
            return Err(Failure::new(cause, "--pid, or a newer release of iortop"));
        }
        config.has_comm = self.comm.is_some().into();
        config.comm = bytemuck::cast(self.comm.unwrap_or_default());
        let Some(path) = &self.path else { return Ok(()) };
        (config.has_path, config.path_has_label) = (1, path.container.is_some().into());
        config.path_inode = path.inode.unwrap_or_default();
        let components = path.real.rsplit(|&byte| byte == b'/').filter(|name| !name.is_empty());
        for (to, byte) in
            config.path.iter_mut().zip(components.flat_map(|name| name.iter().chain(&[0])))
        {
            *to = *byte;
            config.path_len += 1;
        }
        Ok(())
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
    user.to_str().and_then(|name| users::uid_of(name).or_else(|| name.parse().ok())).ok_or_else(
        || {
            Failure::new(
                format!("there is no user {}", Name::from(user)),
                "a name that `id` knows, or a uid",
            )
        },
    )
}
