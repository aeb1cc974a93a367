//! A workload that a test spells out beside its answer: `open f; write 10; rename f g; write 20`.
//!
//! A step on a file is one syscall. Steps without a name of their own act on the current file,
//! which is the one last opened. Files are never closed unless a step says so.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::{self, AtFlags, CWD, MemfdFlags, Mode, OFlags, RenameFlags};
use rustix::mount::{self, UnmountFlags};
use rustix::process::{self, Uid};
use rustix::thread::{self, UnshareFlags};

use crate::frame::{Args, Workload, fork, moved, pause, reap};

pub const WORKLOADS: &[Workload] = &[("steps", steps)];

/// `STEPS`, separated by `;`.
fn steps(args: &Args) -> io::Result<()> {
    let steps: Vec<Vec<&str>> =
        args.text(0).split(';').map(|step| step.split_whitespace().collect()).collect();
    let mut state = Box::<State>::default();
    let outcome = state.run(&steps);
    Box::leak(state);
    outcome
}

#[derive(Default)]
struct State {
    files: Vec<OwnedFd>,
    current: usize,
    /// What names are relative to, when that is not the working directory.
    dir: Option<OwnedFd>,
}

impl State {
    fn run(&mut self, steps: &[Vec<&str>]) -> io::Result<()> {
        for (index, step) in steps.iter().enumerate() {
            let rest = &steps[index + 1..];
            match step[..] {
                // The remaining steps run in a child, or in a second thread.
                ["fork"] => return reap(fork(|| self.run(rest))?),
                ["thread"] => {
                    return std::thread::scope(|scope| scope.spawn(|| self.run(rest)).join())
                        .expect("steps do not panic");
                }
                ["fail", ref step @ ..] if self.step(step).is_err() => {}
                ["fail", ..] => return Err(io::Error::other(format!("{step:?} did not"))),
                _ => self.step(step).map_err(|why| io::Error::other(format!("{step:?}: {why}")))?,
            }
        }
        Ok(())
    }

    fn step(&mut self, step: &[&str]) -> io::Result<()> {
        let dir = self.dir.as_ref().map_or(CWD, AsFd::as_fd);
        let (mode, none) = (Mode::from(0o777), AtFlags::empty());
        match *step {
            ["open", name] => self.keep(fs::openat(dir, name, flags("RDWR|CREATE"), mode)?),
            ["open", name, how] => self.keep(fs::openat(dir, name, flags(how), mode)?),
            ["memfd", name] => self.keep(fs::memfd_create(name, MemfdFlags::empty())?),
            ["use", index] => self.current = number(index),
            ["close"] => drop(self.files.remove(self.current)),
            ["write", size] => {
                moved(rustix::io::write(self.file(), &vec![b's'; number(size)])?, number(size))?;
            }
            ["read", size] => drop(rustix::io::read(self.file(), &mut vec![0; number(size)])?),
            ["fsync"] => fs::fsync(self.file())?,
            ["fstat"] => drop(fs::fstat(self.file())?),
            ["lock"] => fs::flock(self.file(), fs::FlockOperation::LockExclusive)?,
            ["lock-records"] => fs::fcntl_lock(self.file(), fs::FlockOperation::LockExclusive)?,
            ["setfl", how] => fs::fcntl_setfl(self.file(), flags(how))?,
            ["stat", name] => drop(fs::statat(dir, name, none)?),
            ["mkdir", name] => fs::mkdirat(dir, name, mode)?,
            ["rmdir", name] => fs::unlinkat(dir, name, AtFlags::REMOVEDIR)?,
            ["unlink", name] => fs::unlinkat(dir, name, none)?,
            ["link", old, new] => fs::linkat(dir, old, dir, new, none)?,
            ["rename", old, new] => fs::renameat(dir, old, dir, new)?,
            ["exchange", a, b] => fs::renameat_with(dir, a, dir, b, RenameFlags::EXCHANGE)?,
            ["at", name] => self.dir = Some(fs::openat(dir, name, OFlags::PATH, mode)?),
            ["cd", name] => {
                self.dir = None;
                process::chdir(name)?;
            }
            _ => change_process(step)?,
        }
        Ok(())
    }

    fn keep(&mut self, file: OwnedFd) {
        self.current = self.files.len();
        self.files.push(file);
    }

    fn file(&self) -> BorrowedFd<'_> {
        self.files[self.current].as_fd()
    }
}

/// The steps that change who the caller is, and what it sees.
fn change_process(step: &[&str]) -> io::Result<()> {
    match *step {
        [] => {}
        ["pause"] => pause()?,
        ["tid"] => println!("{}", thread::gettid().as_raw_pid()),
        // The pid in the namespace that `/proc` was mounted in.
        ["self"] => println!("{}", std::fs::read_link("/proc/self")?.display()),
        ["name", name] => thread::set_name(&CString::new(name)?)?,
        ["user", uid] => thread::set_thread_uid(Uid::from_raw(number(uid)))?,
        ["cgroup", dir] => std::fs::write(format!("{dir}/cgroup.procs"), "0")?,
        ["exec", program, ref args @ ..] => return Err(Command::new(program).args(args).exec()),
        ["chroot", root] => {
            process::chroot(root)?;
            process::chdir("/")?;
        }
        // Children then start a PID namespace of their own.
        ["unshare"] => {
            // SAFETY: the table of file descriptors stays shared.
            unsafe { thread::unshare_unsafe(UnshareFlags::NEWNS | UnshareFlags::NEWPID) }?;
        }
        ["pivot", root] => {
            mount::mount_bind_recursive(root, root)?;
            process::chdir(root)?;
            process::pivot_root(".", ".")?;
            mount::unmount(".", UnmountFlags::DETACH)?;
        }
        ["bind", source, target] => mount::mount_bind(source, target)?,
        ["move", source, target] => mount::mount_move(source, target)?,
        ["detach", target] => mount::unmount(target, UnmountFlags::DETACH)?,
        _ => panic!("{step:?} is not a step"),
    }
    Ok(())
}

fn flags(names: &str) -> OFlags {
    let flag = |name| OFlags::from_name(name).unwrap_or_else(|| panic!("{name} is not a flag"));
    names.split('|').map(flag).collect()
}

fn number<T: std::str::FromStr>(word: &str) -> T {
    word.parse().unwrap_or_else(|_| panic!("{word} is not a number"))
}
