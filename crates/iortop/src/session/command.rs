//! The command after `--`: forked first, and held before its `exec` until the probe watches it.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::{env, panic};

use anyhow::Result;
use iortop_profile::Pid;
use rustix::fs::{Access, AtFlags, CWD};

use crate::caller::{Caller, as_caller};
use crate::message::{failure, quoted, reason};
use crate::signals::Ignored;

/// A child that has done everything but `exec`. If this is dropped, or iortop dies, the child
/// exits and the command never runs.
#[derive(Debug)]
pub struct Held {
    pub pid: Pid,
    name: OsString,
    gate: UnixStream,
    /// `Command::spawn` returns only after the `exec`, so it has a thread to itself.
    spawner: JoinHandle<io::Result<Child>>,
}

impl Held {
    /// With a `log`, the command writes there and keeps away from the terminal.
    pub fn fork(name: &OsStr, arguments: &[OsString], log: Option<File>) -> Result<Self> {
        let explain = |error| cannot_run(name, &error);
        let mut command = Command::new(as_caller(|| locate(name)).map_err(explain)?);
        command.arg0(name).args(arguments);
        let detach = log.is_some();
        if let Some(log) = log {
            command.stdin(Stdio::null()).stdout(log.try_clone().map_err(explain)?).stderr(log);
        }
        let caller = Caller::get();
        if let Some(caller) = caller {
            command.env("USER", &caller.name).env("LOGNAME", &caller.name);
            command.env("HOME", caller.home.as_deref().unwrap_or("/".as_ref()));
            for name in ["SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_HOME", "SUDO_COMMAND"] {
                command.env_remove(name);
            }
        }

        let (mut gate, far_side) = UnixStream::pair().map_err(explain)?;
        let (near_side, ignored) = (gate.as_raw_fd(), Ignored::at_start());
        let prepare = move || {
            // SAFETY: this is the child's own copy of the descriptor, which nothing there uses.
            unsafe { rustix::io::close(near_side) };
            ignored.restore();
            if detach {
                rustix::process::setsid()?;
            }
            caller.map_or(Ok(()), Caller::assume)?;
            (&far_side).write_all(&std::process::id().to_ne_bytes())?;
            if (&far_side).read_exact(&mut [0]).is_err() {
                // SAFETY: `_exit` runs none of the parent's code. An error returned from here
                // would abort noisily when no parent is left to take it.
                unsafe { libc::_exit(1) };
            }
            Ok(())
        };
        // SAFETY: `prepare` only makes system calls: it takes no lock and allocates nothing.
        unsafe { command.pre_exec(prepare) };
        let spawner = thread::spawn(move || command.spawn());

        let mut pid = [0; 4];
        match gate.read_exact(&mut pid) {
            Ok(()) => {
                Ok(Self { pid: Pid(u32::from_ne_bytes(pid)), name: name.into(), gate, spawner })
            }
            Err(error) => Err(explain(join(spawner).err().unwrap_or(error))),
        }
    }

    /// Lets it run.
    pub fn release(mut self) -> Result<Child> {
        self.gate
            .write_all(&[1])
            .and_then(|()| join(self.spawner))
            .map_err(|error| cannot_run(&self.name, &error))
    }
}

fn join(spawner: JoinHandle<io::Result<Child>>) -> io::Result<Child> {
    spawner.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// Searches `PATH` as a shell does. Left to the child, the search would be counted as its I/O.
fn locate(name: &OsStr) -> io::Result<PathBuf> {
    let runnable = |path: PathBuf| {
        if path.metadata()?.is_dir() {
            return Err(rustix::io::Errno::ISDIR.into());
        }
        rustix::fs::accessat(CWD, &path, Access::EXEC_OK, AtFlags::EACCESS)?;
        Ok(path)
    };
    if name.as_bytes().contains(&b'/') {
        return runnable(name.into());
    }
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    env::split_paths(&path)
        .find_map(|dir| {
            runnable(if dir == Path::new("") { ".".into() } else { dir }.join(name)).ok()
        })
        .ok_or_else(|| io::Error::new(ErrorKind::NotFound, "no such command on PATH"))
}

fn cannot_run(name: &OsStr, error: &io::Error) -> anyhow::Error {
    let searched = !name.as_bytes().contains(&b'/');
    let remedy = match (error.kind(), Caller::get()) {
        (ErrorKind::NotFound, Some(_)) if searched => {
            "its full path, or `sudo env PATH=\"$PATH\" iortop …`: sudo sets a PATH of its own"
        }
        (ErrorKind::NotFound, _) if searched => "its full path",
        (ErrorKind::NotFound, _) => "checking its path, and a script's #! line",
        (ErrorKind::PermissionDenied, Some(_)) => {
            "checking its mode: under sudo it runs as the user who called sudo"
        }
        (ErrorKind::PermissionDenied, None) => "chmod +x, or naming its interpreter first",
        _ => "running it without iortop",
    };
    failure(format!("cannot run {}: {}", quoted(name), reason(error)), remedy)
}
