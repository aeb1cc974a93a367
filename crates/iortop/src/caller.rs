//! The user who called `sudo` or its like. Root is borrowed for the probe alone: files are made,
//! and commands run, with that user's rights.

use std::env;
use std::ffi::{CString, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use nix::unistd::{self, User};
use rustix::process::{self, Gid, Uid};
use rustix::thread;

#[derive(Debug)]
pub struct Caller {
    uid: Uid,
    gid: Gid,
    groups: Vec<Gid>,
    pub name: OsString,
    pub home: Option<OsString>,
    pub tool: Tool,
}

/// A program that runs another as root, and the variable in which it names its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tool {
    pub name: &'static str,
    pub variable: &'static str,
}

/// `run0` sets the variables of `sudo`.
const SUDO: Tool = Tool { name: "sudo", variable: "SUDO_UID" };
const PKEXEC: Tool = Tool { name: "pkexec", variable: "PKEXEC_UID" };
const DOAS: Tool = Tool { name: "doas", variable: "DOAS_USER" };

impl Caller {
    /// `None` unless this process is root on another user's behalf.
    pub fn get() -> Option<&'static Self> {
        static CALLER: OnceLock<Option<Caller>> = OnceLock::new();
        CALLER.get_or_init(Self::find).as_ref()
    }

    fn find() -> Option<Self> {
        // The largest id means "no change" to the kernel.
        let id = |name| env::var(name).ok()?.parse::<u32>().ok().filter(|id| *id != u32::MAX);
        let named = |name| Some(User::from_name(&env::var(name).ok()?).ok()??.uid.as_raw());
        let (tool, uid) = [SUDO, PKEXEC, DOAS].into_iter().find_map(|tool| {
            Some((tool, if tool == DOAS { named(tool.variable)? } else { id(tool.variable)? }))
        })?;
        if uid == 0 || !process::geteuid().is_root() {
            return None;
        }
        // A static build cannot see accounts that live in LDAP; sudo's variables stand in.
        let account = User::from_uid(uid.into()).ok().flatten();
        let gid = id("SUDO_GID")
            .filter(|_| tool == SUDO)
            .or(account.as_ref().map(|user| user.gid.as_raw()))
            .unwrap_or(uid);
        let (name, home) = match account {
            Some(user) => (Some(user.name.into()), Some(user.dir.into())),
            None => (env::var_os("SUDO_USER"), env::var_os("SUDO_HOME")),
        };
        let name: OsString = name.unwrap_or_else(|| uid.to_string().into());
        let groups = CString::new(name.as_bytes())
            .ok()
            .and_then(|name| unistd::getgrouplist(&name, gid.into()).ok())
            .unwrap_or_else(|| vec![gid.into()]);
        let groups = groups.into_iter().map(|group| Gid::from_raw(group.as_raw())).collect();
        Some(Self { uid: Uid::from_raw(uid), gid: Gid::from_raw(gid), groups, name, home, tool })
    }

    /// Gives up root for good, on this thread. It allocates nothing, so a forked child may call it.
    pub fn assume(&self) -> io::Result<()> {
        thread::set_thread_groups(&self.groups)?;
        thread::set_thread_res_gid(self.gid, self.gid, self.gid)?;
        Ok(thread::set_thread_res_uid(self.uid, self.uid, self.uid)?)
    }
}

/// The home directory of whoever is at the keyboard.
pub fn home() -> Option<PathBuf> {
    let callers = Caller::get().and_then(|caller| caller.home.clone());
    callers.or_else(|| env::var_os("HOME")).map(PathBuf::from)
}

/// What to tell a user who has become root in a way that names no caller, as with `su`.
pub fn ownership_note() -> Option<&'static str> {
    let login = std::fs::read_to_string("/proc/self/loginuid").ok()?.trim().parse::<u32>().ok()?;
    let is_borrowed = process::geteuid().is_root() && ![0, u32::MAX].contains(&login);
    (is_borrowed && Caller::get().is_none())
        .then_some("it belongs to root, and only root can open it")
}

/// Does `work` with the caller's rights and no capabilities. Linux keeps credentials per thread,
/// so the capture goes on as root meanwhile.
pub fn as_caller<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let is_root = process::geteuid().is_root();
    let Some(caller) = Caller::get().filter(|_| is_root) else { return work() };
    let (gid, groups) = (process::getegid(), process::getgroups()?);
    // Only the effective ids change. While the real uid is root's, the caller cannot ptrace us.
    let outcome = thread::set_thread_groups(&caller.groups)
        .and_then(|()| thread::set_thread_res_gid(None, caller.gid, None))
        .and_then(|()| thread::set_thread_res_uid(None, caller.uid, None))
        .map_err(io::Error::from)
        .and_then(|()| work());
    thread::set_thread_res_uid(None, Uid::ROOT, None)?;
    thread::set_thread_res_gid(None, gid, None)?;
    thread::set_thread_groups(&groups)?;
    outcome
}
