//! The most memory that a command holds.

use std::fs;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use iortop_profile::Bytes;

/// The default of `--max-memory`, and what iortop may hold beyond it.
pub const MOST: Bytes = Bytes((256 + 64) << 20);

/// The most that a living process has held.
pub fn peak(pid: u32) -> Option<Bytes> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(Bytes(kibibytes.parse::<u64>().ok()? << 10))
}

/// Runs a command that must succeed.
pub fn run(command: &mut Command) -> Bytes {
    let (mut child, mut most) = (command.stderr(Stdio::null()).spawn().unwrap(), Bytes(0));
    loop {
        most = peak(child.id()).unwrap_or(most);
        if let Some(status) = child.try_wait().unwrap() {
            assert!(status.success(), "{command:?}: {status}");
            return most;
        }
        thread::sleep(Duration::from_millis(2));
    }
}
