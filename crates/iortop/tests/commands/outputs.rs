//! Files that are written: whole or not at all, private, and never at the cost of another.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

use crate::fixture::{crowd, with_shop};
use crate::record::await_saved;
use crate::support::{isolated, mount, needs};
use crate::{assert_has, attempt, fails, is_alive, listing, output, rows, service, started};

#[test]
fn output_is_private_and_replaces_the_file_of_its_name() {
    let dir = with_shop();
    let file = dir.file("out.jsonl", "old");
    output(&dir, "umask 0; iortop export shop.ior.zst -o out.jsonl");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o7777, 0o600);
    assert_eq!(fs::read_to_string(file).unwrap(), output(&dir, "iortop export shop.ior.zst -o -"));
    assert_eq!(listing(&dir), ["out.jsonl", "shop.ior.zst"]);
}

#[test]
fn a_write_that_fails_halfway_leaves_the_earlier_file() {
    let dir = with_shop();
    crowd(2000).save(dir.join("crowd"));
    let file = dir.file("out.csv", "precious");
    let line = "ulimit -f 8; iortop export crowd -o out.csv";
    fails(&dir, line, 1, &["cannot write out.csv: File too large", "try:"]);
    assert_eq!(fs::read_to_string(file).unwrap(), "precious");
    assert_eq!(listing(&dir), ["crowd", "out.csv", "shop.ior.zst"]);
}

#[test]
fn an_export_that_is_killed_as_it_writes_leaves_nothing_behind() {
    needs!(Program("strace"));
    let dir = with_shop();
    let file = dir.file("out.csv", "precious");
    let killer = "strace -f -qq -e trace=write -e inject=write:signal=KILL";
    fails(
        &dir,
        &format!("{killer} iortop export shop.ior.zst -o out.csv; exit $?"),
        137,
        &["path,"],
    );
    assert_eq!(fs::read_to_string(file).unwrap(), "precious");
    assert_eq!(listing(&dir), ["out.csv", "shop.ior.zst"]);
}

#[test]
fn a_link_is_replaced_and_its_target_left_alone() {
    let dir = with_shop();
    let target = dir.file("target", "precious");
    symlink(&target, dir.join("out.csv")).unwrap();
    output(&dir, "iortop export shop.ior.zst -o out.csv");
    assert_eq!(fs::read_to_string(target).unwrap(), "precious");
    assert!(!dir.join("out.csv").is_symlink());
}

#[test]
fn fifos_and_descriptors_are_written_in_place() {
    let dir = with_shop();
    let expected = output(&dir, "iortop export shop.ior.zst");
    let through_fifo = "mkfifo fifo; cat fifo & iortop export shop.ior.zst -o fifo; wait";
    assert_eq!(output(&dir, through_fifo), expected);
    assert!(dir.join("fifo").metadata().unwrap().file_type().is_fifo());
    assert_eq!(output(&dir, "iortop export shop.ior.zst -o /dev/stdout > f; cat f"), expected);
    assert_eq!(output(&dir, "iortop export shop.ior.zst -o /dev/fd/3 3> g; cat g"), expected);
}

#[test]
fn a_device_is_written_in_place() {
    needs!(Root);
    isolated(|dir| {
        mount("tmpfs", dir.join("dev"), "");
        crowd(1).save(dir.join("crowd"));
        output(dir, "mknod dev/null c 1 3; mknod dev/full c 1 7; iortop export crowd -o dev/null");
        fails(dir, "iortop export crowd -o dev/full", 1, &["No space left"]);
        fails(dir, "iortop report crowd > dev/full", 1, &["standard output: No space left"]);
        assert!(dir.join("dev/null").metadata().unwrap().file_type().is_char_device());
    });
}

#[test]
fn a_place_that_cannot_be_written_is_named_before_anything_runs() {
    let dir = with_shop();
    dir.dir("folder");
    for (place, reason) in [
        ("nowhere/out", "No such file"),
        ("folder", "Is a directory"),
        ("new/", "Is a directory"),
        ("shop.ior.zst/out", "Not a directory"),
        (&"n".repeat(300), "too long"),
    ] {
        let words = [&format!("cannot write {place}: "), reason, "try:"];
        fails(&dir, &format!("iortop record -o {place} -- touch ran"), 1, &words);
        fails(&dir, &format!("iortop export shop.ior.zst -o {place}"), 1, &words);
    }
    fails(&dir, "iortop record --output-dir shop.ior.zst/d -- touch ran", 1, &["cannot write"]);
    assert_eq!(listing(&dir), ["folder", "shop.ior.zst"]);
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    let dir = with_shop();
    crowd(5000).save(dir.join("crowd"));
    for line in [
        "export crowd",
        "export crowd --format csv",
        "export crowd --format svg",
        "report crowd --touched",
        "report crowd --format json --top 5000",
        "diff shop.ior.zst crowd --top 5000",
    ] {
        let ended = attempt(&dir, &format!("(iortop {line}; echo status $? >&2) | head -c 1"));
        assert_eq!(ended.stderr, "status 0\n", "{line}");
    }
}

#[test]
fn a_recorder_whose_disk_fills_keeps_what_it_has_and_harms_nothing() {
    needs!(Root);
    isolated(|dir| {
        mount("tmpfs", dir.join("small"), "size=1m");
        let earlier = dir.file("small/a.ior.zst", "precious");
        let service = service(dir, "wal");
        let pid = service.pid();
        let mut recorder = started(dir, &format!("iortop record -o small/a.ior.zst -p {pid}"));
        await_saved(dir, "small/a.ior.zst.partial");
        assert!(fs::write(dir.join("small/filler"), vec![0; 1 << 20]).is_err());
        recorder.await_stderr("cannot write small/a.ior.zst: No space left");
        let ended = recorder.finish();
        assert_eq!(ended.status.code(), Some(1));
        assert_has(&ended.stderr, &["try:", "the data so far is in small/a.ior.zst.partial"]);
        assert_eq!(fs::read_to_string(earlier).unwrap(), "precious");
        assert!(rows(dir, "small/a.ior.zst.partial").on(dir.join("wal")).written() > 0);
        assert!(is_alive(pid));
    });
}

#[test]
fn a_recorder_does_not_start_on_a_full_or_read_only_disk() {
    needs!(Root);
    isolated(|dir| {
        mount("tmpfs", dir.join("full"), "size=4k");
        dir.file("full/filler", [0; 4096]);
        fails(dir, "iortop record -o full/a -- touch ran", 1, &["No space left", "try:"]);
        assert_eq!(listing(dir.join("full")), ["filler"]);
        output(dir, "mount -o remount,ro full");
        fails(dir, "iortop record -o full/a -- touch ran", 1, &["Read-only", "try:"]);
        assert!(!dir.join("ran").exists());
    });
}
