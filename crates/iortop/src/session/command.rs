//! The command after `--`: forked first, and held before its `exec` until the probe watches it.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{env, panic};

use iortop_profile::Pid;
use iortop_profile::error::{Failure, Result};
use rustix::fs::{Access, AtFlags, CWD};
use rustix::process::Signal;
use tracing::info;

use super::{processes, signals};
use crate::caller::Caller;
use crate::message::{quoted, reason, warn};
use crate::output::{self, Writer};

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
    /// With a `log`, the command writes there and keeps away from the terminal. It still gets input
    /// that is piped or redirected.
    pub fn fork(name: &OsStr, arguments: &[OsString], log: Option<File>) -> Result<Self> {
        let explain = |error| cannot_run(name, &error);
        let mut command = Command::new(locate_in_time(name).map_err(explain)?);
        command.arg0(name).args(arguments);
        let detach = log.is_some();
        if let Some(log) = log {
            command.stdout(log.try_clone().map_err(explain)?).stderr(log);
            if io::stdin().is_terminal() {
                command.stdin(Stdio::null());
            }
        }
        let caller = Caller::get();
        if let Some(caller) = caller {
            command.env("USER", &caller.name).env("LOGNAME", &caller.name);
            command.env("HOME", caller.home.as_deref().unwrap_or("/".as_ref()));
            for name in ["SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_HOME", "SUDO_COMMAND"] {
                command.env_remove(name);
            }
            command.env_remove(caller.tool.variable);
        }

        let (mut gate, far_side) = UnixStream::pair().map_err(explain)?;
        let near_side = gate.as_raw_fd();
        let prepare = move || {
            // SAFETY: this is the child's own copy of the descriptor, which nothing there uses.
            unsafe { rustix::io::close(near_side) };
            signals::restore_ignored();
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

    /// Lets it run. An `exec` can hang on its filesystem, so its outcome is awaited only briefly.
    pub fn release(mut self) -> Result<Running> {
        self.gate.write_all(&[1]).map_err(|error| cannot_run(&self.name, &error))?;
        let Self { pid, name, spawner, .. } = self;
        let mut command = Running { pid, name, spawner: Some(spawner), child: None, asked: None };
        command.await_exec()?;
        info!(%pid, "started the command {}", quoted(&command.name));
        Ok(command)
    }
}

/// The command, once it has been let go. Dropping this asks it to end.
#[derive(Debug)]
pub struct Running {
    pub pid: Pid,
    name: OsString,
    /// Until the `exec` is done. If that fails, there is never a child.
    spawner: Option<JoinHandle<io::Result<Child>>>,
    child: Option<Child>,
    /// When it was asked to end.
    asked: Option<Instant>,
}

impl Running {
    /// How long iortop waits for a command that it asked to end. It is never killed: it may be a
    /// database that is shutting down.
    const PATIENCE: Duration = Duration::from_secs(5);

    fn await_exec(&mut self) -> Result<()> {
        let began = Instant::now();
        let is_pending = |spawner: &JoinHandle<_>| !spawner.is_finished();
        while self.spawner.as_ref().is_some_and(is_pending) && began.elapsed() < Self::PATIENCE / 5
        {
            thread::sleep(Duration::from_millis(1));
        }
        self.check_exec()
    }

    fn check_exec(&mut self) -> Result<()> {
        if let Some(spawner) = self.spawner.take_if(|spawner| spawner.is_finished()) {
            self.child = Some(join(spawner).map_err(|error| cannot_run(&self.name, &error))?);
        }
        Ok(())
    }

    /// Does not block.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.check_exec().unwrap_or_else(warn);
        match (&mut self.child, &self.spawner) {
            (Some(child), _) => child.try_wait().ok().flatten(),
            (None, Some(_)) => None,
            (None, None) => Some(ExitStatus::from_raw(1 << 8)),
        }
    }

    /// Sends it `signal`, if there is one, it still runs, and it has not been asked before.
    pub fn ask_to_end(&mut self, signal: Option<Signal>) {
        if self.status().is_none() && self.asked.is_none() {
            self.asked = Some(Instant::now());
            info!(pid = %self.pid, ?signal, "asking the command to end");
            signal.inspect(|&signal| processes::signal_family(self.pid.0, signal));
        }
    }

    /// Waits for its status, for what is left of the time that it has to end.
    pub fn await_end(&mut self) -> Option<ExitStatus> {
        while self.status().is_none() && self.asked.is_some_and(|at| at.elapsed() < Self::PATIENCE)
        {
            thread::sleep(Duration::from_millis(2));
        }
        self.status()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.ask_to_end(Some(Signal::TERM));
        if self.await_end().is_none() {
            warn(format_args!("the command (pid {}) has not ended yet", self.pid.0));
        }
    }
}

fn join(spawner: JoinHandle<io::Result<Child>>) -> io::Result<Child> {
    spawner.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}

fn locate_in_time(name: &OsStr) -> io::Result<PathBuf> {
    let name = name.to_owned();
    let search = Writer::spawn(move || output::on_filesystem(name.as_ref(), || locate(&name)));
    let hung = |_| Err(io::Error::new(ErrorKind::TimedOut, "its filesystem does not answer"));
    search.wait().unwrap_or_else(hung)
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

fn cannot_run(name: &OsStr, error: &io::Error) -> Failure {
    let searched = !name.as_bytes().contains(&b'/');
    let remedy = match (error.kind(), Caller::get()) {
        (ErrorKind::NotFound, Some(caller)) if searched && caller.tool.name == "sudo" => {
            "its full path, or `sudo env PATH=\"$PATH\" iortop …`: sudo sets a PATH of its own"
        }
        (ErrorKind::NotFound, _) if searched => "its full path",
        (ErrorKind::NotFound, _) => "checking its path, and a script's #! line",
        (ErrorKind::PermissionDenied, Some(_)) => {
            "checking its mode: it runs as you, and not as root"
        }
        (ErrorKind::PermissionDenied, None) => "chmod +x, or naming its interpreter first",
        (ErrorKind::TimedOut, _) if searched => {
            "its full path: a directory of PATH is on a hung mount"
        }
        (ErrorKind::TimedOut, _) => "a copy on another filesystem",
        _ => "running it without iortop",
    };
    Failure::new(format!("cannot run {}: {}", quoted(name), reason(error)), remedy)
}
