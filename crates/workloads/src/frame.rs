//! What every workload shares: its arguments, and the way that it keeps step with a test.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::str::FromStr;

use rustix::process::{Pid, WaitOptions};

/// A subcommand's name, and its code.
pub type Workload = (&'static str, fn(&Args) -> io::Result<()>);

/// The words after the workload's name. A missing or malformed one is a bug in the test, and panics.
pub struct Args(Vec<OsString>);

impl Args {
    pub fn new(words: Vec<OsString>) -> Self {
        Self(words)
    }

    pub fn path(&self, index: usize) -> &Path {
        Path::new(self.0.get(index).unwrap_or_else(|| panic!("argument {index} is missing")))
    }

    pub fn text(&self, index: usize) -> &str {
        self.path(index).to_str().unwrap_or_else(|| panic!("argument {index} is not UTF-8"))
    }

    pub fn number<T: FromStr>(&self, index: usize) -> T {
        self.text(index).parse().unwrap_or_else(|_| panic!("argument {index} is not a number"))
    }

    /// The words from `index` on.
    pub fn rest(&self, index: usize) -> &[OsString] {
        &self.0[index..]
    }
}

/// Prints `ready`, and waits for one byte on standard input, or for its end.
pub fn pause() -> io::Result<()> {
    io::stdout().write_all(b"ready\n")?;
    // Unbuffered, so that the next pause, perhaps in another process, gets its own byte.
    rustix::io::retry_on_intr(|| rustix::io::read(rustix::stdio::stdin(), &mut [0]))?;
    Ok(())
}

/// Runs `body` in a forked child, which exits when it returns.
///
/// If the caller has other threads, `body` must neither allocate nor take a lock.
pub fn fork(body: impl FnOnce() -> io::Result<()>) -> io::Result<Pid> {
    // SAFETY: the child runs only `body`, under the rule above, and never returns from here.
    match checked(unsafe { libc::fork() })? {
        0 => {
            let failed = body().inspect_err(|error| eprintln!("in a child: {error}")).is_err();
            // SAFETY: `_exit` has no preconditions.
            unsafe { libc::_exit(failed.into()) }
        }
        pid => Ok(Pid::from_raw(pid).expect("a child's pid is positive")),
    }
}

/// Waits for a child, and fails if that did.
pub fn reap(child: Pid) -> io::Result<()> {
    match rustix::process::waitpid(Some(child), WaitOptions::empty())? {
        Some((_, status)) if status.exit_status() == Some(0) => Ok(()),
        ended => Err(io::Error::other(format!("a child ended with {ended:?}"))),
    }
}

/// The result of a C function that returns a negative number on failure.
pub fn checked<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Fails unless a call moved as many bytes as the tests take for granted.
pub fn moved(bytes: usize, expected: usize) -> io::Result<()> {
    if bytes == expected {
        return Ok(());
    }
    Err(io::Error::other(format!("{bytes} bytes moved, not {expected}")))
}
