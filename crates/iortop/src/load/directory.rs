//! Opens the snapshots of a directory, while a daemon renames and deletes them.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use iortop_profile::error::{Failure, Result};
use rustix::io::Errno;

use super::{label, unreadable};

/// A daemon changes its directory a few times a minute, so two or three listings are the rule.
const MOST_LISTINGS: usize = 100;

/// Whether a file of this name may still be growing, or was left so by a crash.
pub fn is_partial(path: &Path) -> bool {
    path.as_os_str().as_bytes().ends_with(b".ior.zst.partial")
}

/// The paths in `directory` that are named like snapshots, sorted.
pub fn snapshots(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(directory)? {
        let name = entry?.file_name();
        let is_snapshot = name.as_bytes().ends_with(b".ior.zst") || is_partial(name.as_ref());
        if is_snapshot && !name.as_bytes().starts_with(b".") {
            paths.push(directory.join(name));
        }
    }
    paths.sort();
    Ok(paths)
}

pub fn holds_snapshots(directory: &Path) -> bool {
    snapshots(directory).is_ok_and(|paths| !paths.is_empty())
}

/// Each snapshot of `directory`, open or with the reason why not.
///
/// What replaces a file is in place before that file goes. So once a listing shows nothing new, the
/// open files hold everything, and some of it perhaps twice.
pub fn open_all(directory: &Path) -> Result<Vec<(PathBuf, io::Result<File>)>> {
    let (mut files, mut known, mut listed) = (Vec::new(), HashSet::new(), None);
    for _ in 0..MOST_LISTINGS {
        let paths = snapshots(directory).map_err(|error| unreadable(directory, &error))?;
        let (before, mut refused) = (files.len(), Vec::new());
        for path in &paths {
            // Opening a FIFO would wait for its writer.
            let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path);
            match file.and_then(|file| Ok((file.metadata()?, file))) {
                Ok((about, file))
                    if about.is_file() && known.insert((about.dev(), about.ino())) =>
                {
                    files.push((path.clone(), Ok(file)));
                }
                Ok(_) => {}
                Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {}
                Err(error) if Errno::from_io_error(&error) == Some(Errno::MFILE) => {
                    return Err(unreadable(directory, &error));
                }
                Err(error) => refused.push((path.clone(), Err(error))),
            }
        }
        if files.len() == before && listed.as_ref() == Some(&paths) {
            files.extend(refused);
            return Ok(files);
        }
        listed = Some(paths);
    }
    let cause = format!("cannot read {}: its files keep changing", label(directory));
    Err(Failure::new(cause, "again, once they are all there"))
}
