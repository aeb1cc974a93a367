//! Who holds the lock that a call waits for. Each holder is outside the scope, and older than the trace.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use crate::causes::{assert_stuck_at, stuck};
use crate::common::{assert_within, waits};
use crate::support::{
    FrozenDisk, Process, Recorder, Recording, Scratch, Waits, needs, on_slow_disk, shell, steps,
    wait_until, workload, workloads_path,
};
use crate::timing::await_blocked;

#[track_caller]
fn assert_held_by(recording: &Recording, file: &std::path::Path, holder: &str) {
    recording.assert_cause(file, "lock");
    recording.finding("lock-wait", &[holder]);
    recording.assert_first_screen(&[&format!("held by {holder}")]);
}

fn wait_for_a_file_lock(step: &str, syscall: libc::c_long) {
    let dir = Scratch::new();
    let start = |script: String| Process::paused(steps(&script).current_dir(&dir));
    let holder = start(format!("name holder; open f; {step}; pause"));
    let name = format!("holder {}", holder.pid());
    let mut waiter = start(format!("name waiter; open f; pause; {step}"));
    let scope = ["--pid", &waiter.pid().to_string()];
    let (whole, waits) = (Recorder::start(&scope), Waits::watch());
    waiter.resume();
    await_blocked(&waiter, syscall);

    // This one did not see the wait begin.
    let (late, call) = stuck(Recorder::start(&scope), "lock", &waiter);
    assert_eq!(call["holder"], *name);
    late.finding("lock-wait", &[&name]);

    holder.finish().succeeded();
    waiter.finish().succeeded();
    let recording = whole.finish();
    waits.agree_with(&recording, &[dir.join("f")]).finding("lock-wait", &[&name]);
    assert_held_by(&recording, &dir.join("f"), &name);
    assert_eq!(recording.by("cause,holder").with("cause", "lock").values("holder"), [name]);
}

#[test]
fn flock() {
    needs!(Root);
    wait_for_a_file_lock("lock", libc::SYS_flock);
}

#[test]
fn fcntl() {
    needs!(Root);
    wait_for_a_file_lock("lock-records", libc::SYS_fcntl);
}

#[test]
fn an_inode() {
    needs!(Root);
    on_slow_disk(|dir| {
        std::os::unix::fs::symlink(workloads_path(), dir.join("holder")).unwrap();
        let holder = Process::spawn(shell("exec ./holder extend-direct f 600").current_dir(dir));
        wait_until("it writes", || dir.join("f").metadata().ok().filter(|it| it.len() > 1 << 17));
        let waits = Waits::watch();
        let recording = dir.record(&[], &workload("overwrite-for f 1.5"));
        waits.agree_with(&recording, &[dir.join("f")]);
        assert_held_by(&recording, &dir.join("f"), &format!("holder {}", holder.pid()));
    });
}

#[test]
fn sqlite_that_polls_a_busy_database() {
    needs!(Root, Program("sqlite3"));
    let dir = Scratch::new();
    let sqlite = |statements: &[&str]| {
        let mut command = Command::new("sqlite3");
        command.arg("db").args(statements).current_dir(&dir);
        command
    };
    let holder = Process::paused(&mut sqlite(&[
        "CREATE TABLE t (a); BEGIN EXCLUSIVE",
        ".shell echo ready; read _",
    ]));
    let name = format!("sqlite3 {}", holder.pid());
    let script = "! sqlite3 db '.timeout 3000' 'INSERT INTO t VALUES (1)'";
    let recording = dir.record(&[], &shell(script));
    recording.finding("lock-wait", &["polled", &name]);
    recording.assert_first_screen(&[&format!("held by {name}")]);
    holder.finish().succeeded();
}

#[test]
fn a_frozen_filesystem() {
    needs!(Root);
    on_slow_disk(|dir| {
        let writer = Process::paused(steps("name writer; open f; pause; write 1").current_dir(dir));
        let screen = ["writer waits", "frozen filesystem", "1 in flight"];
        assert_stuck_at(|| FrozenDisk::of(dir), writer, &dir.join("f"), "lock", &screen);
    });
}

#[test]
fn a_wait_has_its_cause_with_stacks_and_while_iortop_is_overloaded() {
    needs!(Root);
    let dir = Scratch::in_memory();
    // The reads fill the ring, so that the locks are added up in the kernel.
    let script =
        "$W write f 1 1; $W steps pause; $W pread f 40000 1; $W blocked-locks; $W steps pause";
    let mut recorder =
        Recorder::around(&dir, &["--stacks", "--max-memory", "32MiB"], &shell(script));
    recorder.process.await_pause();
    crate::common::suspend(&recorder.process);
    recorder.process.resume();
    wait_until("it has waited", || dir.join("fcntl.held").exists().then_some(()));
    sleep(Duration::from_millis(500));
    recorder.process.signal(rustix::process::Signal::CONT);
    let mut recording = recorder.finish();
    recording.stdout = recording.stdout.replace("ready\n", "");
    recording.assert_parts_add_up();
    let locks = recording.by("path,cause").with("cause", "lock");
    for (name, waited) in ["flock", "fcntl"].into_iter().zip(waits(&recording)) {
        assert_within(locks.on(dir.join(name)).only().time_ns, &waited);
    }
}
