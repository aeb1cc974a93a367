//! Filesystems that stop answering. Use them only inside [`isolated`](super::isolated).

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use rustix::mount::UnmountFlags;

use super::{find_program, mount, run};

/// A FUSE mount on which `sh1` to `sh9` can be run as shells. Its server takes every other lookup
/// and open, and never answers. The caller sleeps where not even SIGKILL wakes it, until this is
/// dropped.
#[derive(Debug)]
pub struct HungMount(PathBuf);

impl HungMount {
    pub fn on(path: PathBuf) -> Self {
        let mut device = File::options().read(true).write(true).open("/dev/fuse").unwrap();
        let options = format!("fd={},rootmode=40000,user_id=0,group_id=0", device.as_raw_fd());
        mount("fuse", &path, &options);
        let shell = fs::read("/bin/sh").unwrap();
        thread::spawn(move || {
            let mut request = vec![0; 1 << 16];
            while let Ok(length) = device.read(&mut request) {
                let (error, body) = match answer(&request[..length], &shell) {
                    Answer::Never => continue,
                    Answer::Unsupported => (-libc::ENOSYS, Vec::new()),
                    Answer::With(body) => (0, body),
                };
                let header = [16 + body.len() as i32, error].map(i32::to_le_bytes).concat();
                let _ = device.write(&[&header, &request[8..16], &body].concat());
            }
        });
        Self(path)
    }
}

impl Drop for HungMount {
    fn drop(&mut self) {
        let _ = rustix::mount::unmount(&self.0, UnmountFlags::FORCE | UnmountFlags::DETACH);
    }
}

enum Answer {
    With(Vec<u8>),
    Unsupported,
    Never,
}

/// The layouts are those of `linux/fuse.h`, as 64-bit words.
fn answer(request: &[u8], shell: &[u8]) -> Answer {
    const LOOKUP: u32 = 1;
    const GETATTR: u32 = 3;
    const OPEN: u32 = 14;
    const READ: u32 = 15;
    const INIT: u32 = 26;
    /// The kernel's mark on the open that `execve` makes.
    const FOR_EXEC: u32 = 0x20;
    const HOUR: u64 = 3600;

    let number = |at: usize| u32::from_le_bytes(request[at..at + 4].try_into().unwrap());
    let (node, body) = (u64::from(number(16)), &request[40..]);
    let attributes = |node| [node, shell.len() as u64, 0, 0, 0, 0, 0, 0o100_755 << 32, 1, 0, 0];
    let words = match (number(4), body) {
        (INIT, _) => vec![7 | 22 << 32, 1 << 17, 4096 << 32],
        (LOOKUP, [b's', b'h', digit, 0]) => {
            let node = u64::from(*digit);
            [&[node, 0, HOUR, HOUR, 0][..], &attributes(node)].concat()
        }
        (GETATTR, _) if node != 1 => [&[HOUR, 0][..], &attributes(node)].concat(),
        (OPEN, _) if number(40) & FOR_EXEC != 0 => vec![0, 0],
        (READ, _) => {
            let rest = shell.get(number(48) as usize..).unwrap_or_default();
            return Answer::With(rest[..rest.len().min(number(56) as usize)].to_vec());
        }
        (LOOKUP | GETATTR | OPEN, _) => return Answer::Never,
        _ => return Answer::Unsupported,
    };
    Answer::With(words.into_iter().flat_map(u64::to_le_bytes).collect())
}

/// An ext4 of the test's own, which is thawed when this is dropped.
#[derive(Debug)]
pub struct FrozenDisk(PathBuf);

impl FrozenDisk {
    /// Mounts it on `path`, calls `before`, and freezes it.
    pub fn on<T>(path: PathBuf, before: impl FnOnce() -> T) -> (T, Self) {
        let image = path.with_extension("image");
        File::create(&image).unwrap().set_len(8 << 20).unwrap();
        run(tool("mkfs.ext4").arg("-q").arg(&image));
        // This one makes the mount point, and checks that the namespace is the test's own.
        mount("tmpfs", &path, "");
        run(tool("mount").args(["-o", "loop"]).args([&image, &path]));
        (before(), Self::of(&path))
    }

    /// Freezes the filesystem of `dir`, which must be the test's own.
    pub fn of(dir: &Path) -> Self {
        run(&mut fsfreeze("--freeze", dir));
        Self(dir.into())
    }
}

impl Drop for FrozenDisk {
    fn drop(&mut self) {
        let _ = fsfreeze("--unfreeze", &self.0).status();
    }
}

fn tool(name: &str) -> Command {
    Command::new(find_program(name).unwrap_or(name.into()))
}

fn fsfreeze(action: &str, path: &Path) -> Command {
    let mut command = tool("fsfreeze");
    command.arg(action).arg(path);
    command
}
