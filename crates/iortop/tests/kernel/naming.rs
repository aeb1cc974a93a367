//! Which file a call is charged to.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::common::{assert_same, calls, overlay, record_from_pause, summary, written};
use crate::support::{Recorder, Scratch, isolated, needs, shell, steps, workload};

#[test]
fn paths_come_out_whole() {
    needs!(Root);
    let dir = Scratch::new();
    let deep = ["d".repeat(12).as_str(); 300].join("/");
    let deep = format!("{deep}/{}", "f".repeat(4000 - dir.as_os_str().len() - deep.len() - 2));
    let many = format!("{}f", "m/".repeat(1900));
    let names = ["a/f", "b/f", &deep, &many, &"n".repeat(255)];
    for name in names {
        dir.dir(Path::new(name).parent().unwrap());
    }
    let rows = dir.record(&[], workload("write-each").args(names)).by("path,syscall");
    for (bytes, name) in (1..).zip(names) {
        let file = rows.on(dir.join(name));
        assert_eq!(file.values("syscall"), ["close", "openat", "write"], "{name}");
        assert_eq!(file.written(), bytes);
    }
    // The standard library's own removal keeps a descriptor open for each level.
    crate::common::prepare(&dir, "rm -r m");
}

#[test]
fn a_path_too_long_to_spell_is_not_taken_for_another() {
    needs!(Root);
    let dir = Scratch::new();
    let down = format!("mkdir {0}; cd {0};", "d".repeat(250)).repeat(20);
    let script = format!("{down} open one; write 1; open two; write 2; stat two");
    let sums = dir.record(&[], &steps(&script)).by("path").tally("path", |row| row.write_bytes);
    assert_eq!(sums.values().sum::<u64>(), 3);
    assert!(sums.keys().all(|path| path.starts_with(['[', '…']) || path.len() > 5000), "{sums:?}");
}

#[test]
fn a_name_is_joined_to_its_directory_and_tidied() {
    needs!(Root);
    let dir = Scratch::new();
    dir.dir("a/b/c");
    dir.dir("a/sub");
    let top = dir.display();
    let script = format!(
        "cd a/b; fail stat ./one; fail stat c//./two; fail stat ../three; fail stat ./.././../four;
         fail stat c/../five; fail stat /{top}/.//six; stat c/; stat .; stat ..; fail stat ..seven;
         fail stat {}{top}/eight; at ../sub; fail stat nine; fail stat ../ten; fail stat {top}/eleven",
        "../".repeat(30)
    );
    let rows = dir.record(&[], &steps(&script)).by("path,op").with("op", "stat");
    // A `..` further in may follow a symbolic link, so it has to stay.
    assert_eq!(
        calls(&rows, &dir),
        "a=1 a/b=1 a/b/..seven=1 a/b/c=1 a/b/c/../five=1 a/b/c/two=1 a/b/one=1 a/sub/nine=1 \
         a/ten=1 a/three=1 eight=1 eleven=1 four=1 six=1"
    );
}

#[test]
fn a_name_in_a_page_never_touched_is_still_read() {
    needs!(Root);
    let dir = Scratch::new();
    dir.file("holder", "missing\0");
    let rows = dir.record(&[], &workload("untouched-name holder")).by("path,syscall,errno");
    assert_eq!(rows.on(dir.join("missing")).only().text("errno"), "ENOENT");
    assert_eq!(rows.on("[unreadable]").only().text("errno"), "EFAULT");
}

#[test]
fn a_file_opened_before_tracing_is_named() {
    needs!(Root);
    let dir = Scratch::new();
    let rows = record_from_pause(&dir, &[], steps("open f; write 50; pause; write 2")).by("path");
    assert_eq!((calls(&rows, &dir), written(&rows, &dir)), ("f=1".into(), "f=2".into()));
}

#[test]
fn a_duplicated_inherited_or_passed_descriptor_is_the_same_file() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&[], &workload("share-fd"));
    let rows = recording.by("path,pid");
    assert_eq!(written(&rows, &dir), "f=300");
    let holders = BTreeMap::from_iter(recording.stdout.lines().map(|pid| (pid.to_owned(), 100)));
    assert_eq!(rows.tally("pid", |row| row.write_bytes), holders);
}

#[test]
fn a_descriptor_closed_by_exec_is_no_file() {
    needs!(Root);
    let dir = Scratch::new();
    dir.file("closed", "12345");
    dir.file("kept", "123");
    let recording = dir.record(&[], &workload("exec-with-fds"));
    assert_eq!(recording.stdout, "Err(Some(9))\nOk(3)\n");
    let reads = recording.by("path,syscall,errno").with("syscall", "read");
    assert_eq!(calls(&reads, &dir), "kept=1");
    assert_eq!(reads.with("errno", "EBADF").only().text("path"), "");
}

/// The kernel reuses inode numbers and dentries at once, which a cache of paths must survive.
fn files_made_and_deleted_in_turn_keep_apart(dir: &Path) {
    let count = if crate::support::emulated() { 2_000 } else { 20_000 };
    let script = format!("$W churn-files . {count} && $W churn-dirs . {count}");
    let rows = Recorder::around(dir, &[], &shell(&script)).finish().by("path");
    let both =
        |n: u64| [format!("f{n}"), format!("d{n}/f")].map(|name| (dir.join(name), n % 97 + 1));
    let expected =
        (0..count).flat_map(both).map(|(path, bytes)| (path.display().to_string(), bytes));
    assert_same(&rows.tally("path", |row| row.write_bytes), &expected.collect());
}

#[test]
fn short_lived_files_each_keep_their_own_bytes() {
    needs!(Root);
    files_made_and_deleted_in_turn_keep_apart(&Scratch::new());
}

#[test]
fn short_lived_files_on_overlayfs_each_keep_their_own_bytes() {
    needs!(Root);
    isolated(|dir| files_made_and_deleted_in_turn_keep_apart(&overlay(dir, "merged")));
}

#[test]
fn a_renamed_file_is_counted_under_each_name() {
    needs!(Root);
    let dir = Scratch::new();
    let script = "mkdir a; open a/f; write 10; rename a/f a/g; write 20; rename a b; write 30;
                  mkdir c; rename b c/b; write 40; rename c d; write 50;
                  mkdir x; open x/one; open x/two; exchange x/one x/two; write 1; use 1; write 2;
                  mkdir y; exchange x y; write 4";
    let rows = dir.record(&[], &steps(script)).by("path,op");
    assert_eq!(
        written(&rows, &dir),
        "a/f=10 a/g=20 b/g=30 c/b/g=40 d/b/g=50 x/one=1 x/two=2 y/two=4"
    );
    assert_eq!(calls(&rows.with("op", "rename"), &dir), "a=1 a/f=1 b=1 c=1 x=1 x/one=1");
}

#[test]
fn a_rename_by_a_process_outside_the_scope_is_seen() {
    needs!(Root);
    let dir = Scratch::new();
    dir.dir("a/b");
    let script =
        "cd a/b; open f; write 1; fail stat s; pause; write 2; fail stat s; pause; write 4";
    let mut recorder = Recorder::around(&dir, &[], &steps(script));
    for (old, new) in [("a", "z"), ("z/b/f", "z/b/g")] {
        recorder.process.await_pause();
        std::fs::rename(dir.join(old), dir.join(new)).unwrap();
        recorder.process.resume();
    }
    let rows = recorder.finish().by("path,op");
    assert_eq!(written(&rows, &dir), "a/b/f=1 z/b/f=2 z/b/g=4");
    assert_eq!(calls(&rows.with("op", "stat"), &dir), "a/b/s=1 z/b/s=1");
}

#[test]
fn a_link_is_counted_under_the_name_that_was_opened() {
    needs!(Root);
    let dir = Scratch::new();
    symlink("first", dir.join("soft")).unwrap();
    symlink("nowhere/f", dir.join("dangling")).unwrap();
    let script = "open first; write 1; link first hard; open hard; write 2; open soft; write 4;
                  fail open dangling";
    let rows = dir.record(&[], &steps(script)).by("path");
    assert_eq!(written(&rows, &dir), "first=5 hard=2");
    assert_eq!(summary(&rows, &dir, |row| row.errors), "dangling=1");
}

#[test]
fn a_deleted_file_keeps_its_path_and_a_nameless_one_says_what_it_is() {
    needs!(Root);
    let dir = Scratch::new();
    let script = "mkdir d; open d/f; write 1; unlink d/f; write 2; rmdir d; write 4;
                  open old; open new; rename new old; use 1; write 8;
                  open . TMPFILE|RDWR; write 16; memfd scratch; write 32";
    let rows = dir.record(&[], &steps(script)).by("path");
    assert_eq!(written(&rows, &dir), "[tmpfile]=16 d/f=7 old=8");
    assert_eq!(rows.on("[memfd:scratch]").written(), 32);
}

#[test]
fn calls_on_a_deleted_file_are_marked() {
    needs!(Root);
    let dir = Scratch::new();
    let script =
        steps("open f; write 1; unlink f; write 2; open f; write 3; link f g; unlink f; write 4");
    let mut trace = crate::support::iortop();
    trace.args(["trace", "--format", "jsonl", "--filter", "op=write", "--"]).current_dir(&dir);
    let lines = crate::support::run(trace.arg(script.get_program()).args(script.get_args()));
    let call = |line| {
        let call: serde_json::Value = serde_json::from_str(line).unwrap();
        assert_eq!(call["path"], dir.join("f").to_str().unwrap());
        (call["ret"].as_u64().unwrap(), call["deleted"].as_bool().unwrap())
    };
    // The last write is to a file that still has a name, but not this one.
    assert_eq!(
        Vec::from_iter(lines.lines().map(call)),
        [(1, false), (2, true), (3, false), (4, true)]
    );
}
