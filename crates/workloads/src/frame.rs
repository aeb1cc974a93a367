//! What every workload shares: its arguments, and the way that it keeps step with a test.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::str::FromStr;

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
