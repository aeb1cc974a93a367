//! Reading files that others control: the runtimes' state, and the binaries of traced programs.
//!
//! Such a path may lead to a FIFO, a device or a hung mount, and iortop is root.

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags};

/// Opens `path` only if it is a regular file.
pub(crate) fn open(path: &Path) -> Option<File> {
    // Opening a device can itself do harm (it arms a watchdog); an `O_PATH` handle opens nothing.
    reopen(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?)
}

/// Opens the regular file behind an `O_PATH` handle.
pub(crate) fn reopen(handle: impl AsFd) -> Option<File> {
    let stat = rustix::fs::fstat(&handle).ok()?;
    // Files of `/proc` and tracefs pass for regular, and reading one can drain it. They have no size.
    if FileType::from_raw_mode(stat.st_mode) != FileType::RegularFile || stat.st_size == 0 {
        return None;
    }
    let again = format!("/proc/self/fd/{}", handle.as_fd().as_raw_fd());
    // Without `O_NONBLOCK`, the holder of a lease on the file could keep the open waiting.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    rustix::fs::open(again, flags, Mode::empty()).ok().map(File::from)
}

/// The content of a regular file of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    open(path)?.take(limit + 1).read_to_end(&mut content).ok()?;
    (content.len() as u64 <= limit).then_some(content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_regular_files_within_the_limit_are_read() {
        let dir = tempfile::tempdir().unwrap();
        let (file, fifo) = (dir.path().join("file"), dir.path().join("fifo"));
        std::fs::write(&file, "12345").unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, Mode::RWXU).unwrap();

        assert_eq!(read(&file, 5).unwrap(), b"12345");
        assert_eq!(read(&file, 4), None);
        for other in [&fifo, dir.path(), Path::new("/dev/zero"), Path::new("/proc/self/status")] {
            assert!(open(other).is_none(), "{other:?} was opened");
        }
    }
}
