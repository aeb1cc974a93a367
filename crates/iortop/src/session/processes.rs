//! Watching processes end, and ending the command's.

use std::fs;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, PidfdFlags, Signal};

/// A process or thread whose end can be seen without sending it any signal.
#[derive(Debug)]
pub struct Watched {
    pid: Option<Pid>,
    /// It tells of a process that nobody has reaped, too. A thread has none before Linux 6.9.
    pidfd: Option<OwnedFd>,
}

impl Watched {
    pub fn process(pid: u32) -> Self {
        let pid = Self::thread(pid).pid;
        Self { pid, pidfd: pid.and_then(|pid| process::pidfd_open(pid, PidfdFlags::empty()).ok()) }
    }

    pub fn thread(tid: u32) -> Self {
        Self { pid: i32::try_from(tid).ok().and_then(Pid::from_raw), pidfd: None }
    }

    pub fn has_ended(&self) -> bool {
        match &self.pidfd {
            Some(pidfd) => {
                poll(&mut [PollFd::new(pidfd, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
            }
            None => {
                self.pid.is_none() || process::getpriority_process(self.pid) == Err(Errno::SRCH)
            }
        }
    }
}

/// Sends `signal` to iortop's own child `command` and to all that descend from it, parents first.
pub fn signal_family(command: u32, signal: Signal) {
    let parents = parents();
    let mut family = Vec::from_iter(Watched::thread(command).pid);
    while let Some(member) = family.pop() {
        // It may have ended since, or belong to another user.
        let _ = process::kill_process(member, signal);
        family.extend(parents.iter().filter(|(_, parent)| *parent == member).map(|(pid, _)| *pid));
    }
}

/// Has a panic end the command, for where it exits at once and nothing is dropped.
pub fn end_on_panic(command: u32) {
    let (watched, report) = (Watched::process(command), std::panic::take_hook());
    std::panic::set_hook(Box::new(move |panic| {
        // Once it has ended, its pid may be another's.
        if !watched.has_ended() {
            signal_family(command, Signal::TERM);
        }
        report(panic);
    }));
}

/// Each process with its parent. Empty where `/proc` has the numbers of another PID namespace.
pub fn parents() -> Vec<(Pid, Pid)> {
    let me = std::process::id().to_string();
    let status = fs::read("/proc/self/status").unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    if !status.lines().any(|line| line.strip_prefix("NSpid:").is_some_and(|ids| ids.trim() == me)) {
        return Vec::new();
    }
    let pid = |text: &str| Pid::from_raw(text.parse().ok()?);
    let pair = |dir: &Path| {
        let child = pid(dir.file_name()?.to_str()?)?;
        let stat = fs::read(dir.join("stat")).ok()?;
        // The name, in brackets, may hold anything; after it come the state and the parent.
        let parent = pid(String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)?)?;
        Some((child, parent))
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| pair(&entry.path())).collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;
    use std::thread;

    use super::*;

    #[test]
    fn a_panic_on_any_thread_ends_the_command() {
        let mut command = Command::new("sleep").arg("60").spawn().unwrap();
        end_on_panic(command.id());
        assert!(thread::spawn(|| panic!("on purpose")).join().is_err());
        assert_eq!(command.wait().unwrap().signal(), Some(libc::SIGTERM));
    }
}
