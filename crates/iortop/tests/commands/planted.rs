//! Links, FIFOs and devices that another user has put where root is about to write.

use std::fs;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;

use crate::fixture::{shop, with_shop};
use crate::support::{Scratch, isolated, needs};
use crate::{assert_has, fails, listing, output, rows};

const AS_OTHER: &str = "setpriv --reuid 54321 --regid 54321 --clear-groups";

/// Every command that takes `-o`.
const WRITERS: [&str; 6] = [
    "record -o OUT -- touch ran",
    "trace -o OUT -- touch ran",
    "export shop.ior.zst --format csv -o OUT",
    "merge shop.ior.zst -o OUT",
    "diff shop.ior.zst shop.ior.zst -o OUT",
    "record -o OUT --output-dir new -- touch ran",
];

#[track_caller]
fn all_refuse(dir: &Scratch, place: &str, why: &str) {
    for writer in WRITERS {
        let line = format!("iortop {}", writer.replace("OUT", place));
        fails(dir, &line, 1, &["cannot write", why, "try:"]);
    }
    assert!(!dir.join("ran").exists() && !dir.join("new").exists());
}

/// A loop device on a file of zeros.
struct Disk(String);

impl Drop for Disk {
    fn drop(&mut self) {
        output("/", &format!("/sbin/losetup -d {}", self.0));
    }
}

#[test]
fn a_block_device_is_never_written() {
    needs!(Root, Program("setpriv"), Program("losetup"));
    let dir = with_shop();
    let image = dir.file("image", [0; 1 << 16]);
    let disk = Disk(output(&dir, "/sbin/losetup -f --show image").trim().into());
    let device = &disk.0;
    output(&dir, &format!("mkdir -m 1777 tmp; ln -s {device} own"));
    let plant = format!("ln -s {device} tmp/a; mkdir tmp/d; ln -s {device} tmp/d/profile.ior.zst");
    output(&dir, &format!("{AS_OTHER} sh -c '{plant}'"));

    all_refuse(&dir, "tmp/a", "the link a belongs to another user (uid 54321)");
    fails(&dir, "iortop record --output-dir tmp/d -- true", 1, &["another user"]);
    for place in [device, "own", &format!("/dev/fd/3 3> {device}"), &format!("- > {device}")] {
        all_refuse(&dir, place, "it is a block device");
    }
    assert!(fs::read(device).unwrap() == [0; 1 << 16] && fs::read(image).unwrap() == [0; 1 << 16]);
}

#[test]
fn another_users_fifo_gets_nothing() {
    needs!(Root, Program("setpriv"));
    let dir = with_shop();
    output(&dir, &format!("mkdir -m 1777 tmp; {AS_OTHER} mkfifo tmp/a tmp/report.txt"));
    let mut open = fs::File::options();
    let mut reader =
        open.read(true).custom_flags(libc::O_NONBLOCK).open(dir.join("tmp/a")).unwrap();
    output(&dir, "ln -s tmp/a own");
    for place in ["tmp/a", "own"] {
        all_refuse(&dir, place, "the FIFO a belongs to another user");
    }
    fails(&dir, "iortop record --output-dir tmp -- true", 1, &["the FIFO report.txt"]);
    assert_eq!(reader.read(&mut [0]).unwrap(), 0);
}

#[test]
fn another_users_link_leads_to_no_directory() {
    needs!(Root, Program("setpriv"));
    let dir = with_shop();
    let precious = dir.file("etc/report.txt", "precious");
    output(&dir, &format!("mkdir -m 1777 tmp; {AS_OTHER} ln -s ../etc tmp/a; ln -s tmp/a own"));
    for place in ["tmp/a/report.txt", "own/report.txt", "tmp/a/../etc/report.txt"] {
        all_refuse(&dir, place, "the link a belongs to another user");
    }
    for place in ["tmp/a", "tmp/a/", "tmp/a/new"] {
        fails(&dir, &format!("iortop record --output-dir {place} -- true"), 1, &["the link a"]);
    }
    // A link to a file is replaced, whoever made it.
    output(&dir, &format!("{AS_OTHER} ln -s ../etc/report.txt tmp/b"));
    output(&dir, "iortop merge shop.ior.zst -o tmp/b");
    assert_eq!(fs::read_to_string(precious).unwrap(), "precious");
    assert_eq!(listing(dir.join("etc")), ["report.txt"]);
}

#[test]
fn what_another_user_can_move_or_link_is_not_trusted_for_being_roots() {
    needs!(Root);
    isolated(|dir| {
        shop().save(dir.join("shop.ior.zst"));
        crate::support::mount("tmpfs", dir.join("t"), "mode=1777");
        let theirs = "mkdir t/theirs; chown 54321 t/theirs; ln -s /dev/null t/theirs/link";
        output(dir, &format!("{theirs}; mknod t/theirs/null c 1 3; mkfifo t/f; ln t/f t/g"));
        for place in ["t/theirs/link", "t/theirs/null", "t/g"] {
            all_refuse(dir, place, "where another user could have put it");
        }
    });
}

#[test]
fn ones_own_links_fifos_and_descriptors_are_written_through() {
    let dir = with_shop();
    let expected = output(&dir, "iortop export shop.ior.zst");
    output(&dir, "mkdir -m 1777 tmp; mkdir real; ln -s ../real tmp/link; mkfifo tmp/fifo");
    for line in [
        "iortop export shop.ior.zst -o tmp/link/a; cat real/a",
        "cat tmp/fifo & iortop export shop.ior.zst -o tmp/fifo; wait",
        "ln -s /dev/stdout out; iortop export shop.ior.zst -o out",
        "iortop export shop.ior.zst -o /dev/stderr 2>&1",
        "bash -c 'iortop export shop.ior.zst -o >(cat)'",
    ] {
        assert_eq!(output(&dir, line), expected, "{line}");
    }
    assert_eq!(output(&dir, "iortop export shop.ior.zst -o /dev/null"), "");
    fails(&dir, "ln -s loop loop; iortop export shop.ior.zst -o loop/a", 1, &["Too many levels"]);
}

#[test]
fn a_capture_goes_to_ones_own_fifo_or_descriptor_too() {
    needs!(Root);
    let dir = Scratch::new();
    let work = "-- $W write data 3 100";
    for (command, reader) in [("record", "iortop export -"), ("trace", "cat")] {
        for line in [
            format!(
                "mkfifo {command}; {reader} < {command} & iortop {command} -o {command} {work}; wait"
            ),
            format!("bash -c 'iortop {command} -o >({reader}) {work}'"),
            format!("iortop {command} -o /dev/fd/3 {work} 3> out; {reader} < out"),
        ] {
            assert_has(&output(&dir, &line), &[dir.join("data").to_str().unwrap()]);
        }
        output(&dir, &format!("iortop {command} -o /dev/null {work}"));
    }
}

#[test]
fn a_directory_that_was_made_for_nothing_is_removed() {
    needs!(Root);
    let dir = Scratch::new();
    dir.dir("old");
    for place in ["old", "old/new/newer"] {
        fails(
            &dir,
            &format!("iortop record --output-dir {place} -- ./missing"),
            1,
            &["cannot run"],
        );
    }
    assert_eq!((listing(&dir), listing(dir.join("old"))), (vec!["old".into()], vec![]));
    output(&dir, "iortop record --output-dir old/new/newer -- sh -c 'echo > f'");
    assert_eq!(rows(&dir, "old/new/newer/profile.ior.zst").on(dir.join("f")).written(), 1);
}
