//! Whether another user could have put a link, a FIFO or a device in the way of output.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io;
use std::os::unix::ffi::OsStrExt;

use iortop_profile::Name;
use iortop_profile::error::Failure;
use rustix::fs::{FileType, Mode, Stat};
use rustix::io::Errno;
use rustix::process::{getegid, geteuid};

/// Why iortop will not write where the system would let it.
pub fn refusal(why: impl Display) -> io::Error {
    let remedy = "a directory that only you can write to, or the real name of what you meant";
    io::Error::other(Failure::destination(why, remedy))
}

/// The writer, root, and the owner of `/`, which is what a user namespace calls the machine's root.
fn is_trusted(uid: u32) -> bool {
    [0, geteuid().as_raw()].contains(&uid)
        || rustix::fs::stat("/").is_ok_and(|root| root.st_uid == uid)
}

fn mode(stat: &Stat) -> Mode {
    Mode::from_raw_mode(stat.st_mode)
}

/// Refuses the link, FIFO or device `entry` unless it is ours and no other user can have placed it.
pub fn check(directory: &Stat, name: &OsStr, entry: &Stat) -> io::Result<()> {
    // Many systems give each user a group of their own, and a umask that lets it write.
    let is_shared = mode(directory).contains(Mode::WOTH)
        || mode(directory).contains(Mode::WGRP) && directory.st_gid != getegid().as_raw();
    let is_private = is_trusted(directory.st_uid) && !is_shared;
    // In a sticky directory others cannot move our entries, but they may add a hard link to one.
    let is_only_name = entry.st_nlink == 1;
    let is_pinned =
        is_trusted(directory.st_uid) && mode(directory).contains(Mode::SVTX) && is_only_name;
    let (kind, is_in_place) = match FileType::from_raw_mode(entry.st_mode) {
        FileType::Symlink => ("link", is_private || is_pinned),
        // Only root makes devices, so one in `/dev` is in order even if it is a user's terminal.
        FileType::CharacterDevice if is_private => return Ok(()),
        FileType::CharacterDevice => ("device", is_pinned),
        // Wherever our own FIFO is, its mode says who can read it.
        FileType::Fifo => ("FIFO", is_private || is_only_name),
        _ => ("socket", true),
    };
    let (name, owner) = (Name::from(name.as_bytes()), entry.st_uid);
    if !is_trusted(owner) {
        return Err(refusal(format!("the {kind} {name} belongs to another user (uid {owner})")));
    }
    if !is_in_place {
        return Err(refusal(format!(
            "the {kind} {name} lies where another user could have put it"
        )));
    }
    Ok(())
}

pub fn require_no_disk(stat: &Stat) -> io::Result<()> {
    match FileType::from_raw_mode(stat.st_mode) {
        FileType::BlockDevice => Err(io::Error::other(Failure::destination(
            "it is a block device, and writing would destroy what is on it",
            "the name of a file",
        ))),
        _ => Ok(()),
    }
}

/// In a sticky directory such as `/tmp`, only the last step would fail on another user's file.
pub fn may_replace(directory: &Stat, file: &Stat) -> Result<(), Errno> {
    let is_ours = [0, file.st_uid, directory.st_uid].contains(&geteuid().as_raw());
    if mode(directory).contains(Mode::SVTX) && !is_ours { Err(Errno::PERM) } else { Ok(()) }
}
