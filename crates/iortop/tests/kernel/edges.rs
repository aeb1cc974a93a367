//! Things that programs may do, and seldom do.

use crate::common::{calls, prepare, record_from_pause, suspend, written};
use crate::support::{
    Process, Recorder, Scratch, emulated, isolated, needs, run, shell, steps, workload,
};

#[test]
fn odd_descriptors_mean_what_they_mean_to_the_kernel() {
    needs!(Root);
    let dir = Scratch::new();
    let rows = dir.record(&[], &workload("odd-descriptors")).by("path,syscall,errno");
    let file = rows.on(dir.join("f"));
    assert_eq!(file.written(), 3);
    assert_eq!(file.values("syscall"), ["close", "openat", "write"]);
    let bad = rows.with("errno", "EBADF");
    assert_eq!((bad.only().text("path"), bad.errors()), (String::new(), 4));
}

#[test]
fn odd_names_are_never_charged_to_another_file() {
    needs!(Root);
    let dir = Scratch::new();
    let rows =
        dir.record(&[], &workload("odd-names")).by("path,syscall,errno").with("syscall", "statx");
    assert_eq!((rows.count(), rows.errors()), (6, 6));
    for name in ["edge", "found"] {
        assert_eq!(rows.on(dir.join(name)).only().text("errno"), "ENOENT");
    }
    // Without AT_EMPTY_PATH, the empty name is not the directory's.
    assert!(
        rows.on(&dir).is_empty()
            && rows.on(dir.join("lost")).is_empty()
            && rows.on("/lost").is_empty()
    );
}

#[test]
fn a_thread_may_have_its_own_descriptors_and_directory() {
    needs!(Root);
    let dir = Scratch::new();
    let rows = dir.record(&[], &workload("private-thread")).by("path");
    assert_eq!(written(&rows, &dir), "d/g=2 f=1");
    assert_eq!(rows.on(dir.join("d/missing")).errors(), 1);
}

#[test]
fn a_process_whose_first_thread_has_exited_is_still_traced() {
    needs!(Root);
    let dir = Scratch::new();
    let rows = record_from_pause(&dir, &[], workload("leaderless")).by("path,comm");
    assert_eq!(written(&rows.with("comm", "workloads"), &dir), "f=3");
}

#[test]
fn a_write_that_races_a_rename_has_the_old_name_or_the_new() {
    needs!(Root);
    let dir = Scratch::in_memory();
    let count = if emulated() { 20_000 } else { 300_000 };
    let rows = dir.record(&[], &workload(&format!("rename-race {count}"))).by("path");
    let names = [dir.join("here/short"), dir.join("there").join("long".repeat(20))];
    let named = rows.on(&names[0]).written() + rows.on(&names[1]).written();
    // Only PREEMPT_RT can stop a rename half way, when the file has neither name.
    let is_realtime = rustix::system::uname().version().to_string_lossy().contains("PREEMPT_RT");
    let unknown = if is_realtime { rows.below("[cut]").written() } else { 0 };
    assert!(named + unknown == count && unknown < count / 100, "{named} named, {unknown} unknown");
}

#[test]
fn what_is_no_file_has_the_name_that_proc_gives_it() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&["--all"], &shell("$W no-files; $W huge-writes"));
    let rows = recording.by("path");
    assert_eq!(
        Vec::from_iter(recording.stdout.lines().map(|name| rows.on(name).written())),
        [5, 8]
    );
    assert_eq!(rows.on("/dev/null").written(), 9 << 29);
}

#[test]
fn a_file_reopened_through_proc_is_still_that_file() {
    needs!(Root);
    let dir = Scratch::new();
    let script = "open f; open /proc/self/fd/3 WRONLY; write 1; open /proc/self/cwd/g; write 2;
                  cd /proc/self; open fd/3 WRONLY; write 4";
    let rows = dir.record(&[], &steps(script)).by("path,op");
    assert_eq!(written(&rows, &dir), "f=5 g=2");
    assert_eq!(calls(&rows.with("op", "open"), &dir), "f=2");
}

#[test]
fn an_orphan_is_followed_and_a_stranger_that_gets_a_traced_pid_is_not() {
    needs!(Root);
    isolated(|dir| {
        prepare(dir, "mkfifo go");
        let script = "$W steps pause; $W steps 'open go; open orphan; write 1; pause; use 0; read 1; use 1; write 2' &";
        let mut parent = Process::paused(shell(script).current_dir(dir));
        let keeper = Process::paused(&mut steps("pause"));
        let pid = parent.pid();
        let recorder = Recorder::start(&["--pid", &format!("{pid},{}", keeper.pid())]);
        parent.resume();
        parent.await_pause();
        prepare(dir, "echo >go");
        parent.finish().succeeded();

        // This namespace's own counter, so that the next process has the same pid. iortop's threads
        // draw on it too.
        suspend(&recorder.process);
        std::fs::write("/proc/sys/kernel/ns_last_pid", (pid - 1).to_string()).unwrap();
        assert_eq!(
            run(steps("tid; open stranger; write 1").current_dir(dir)).trim(),
            pid.to_string()
        );
        recorder.process.signal(rustix::process::Signal::CONT);
        keeper.finish().succeeded();
        assert_eq!(written(&recorder.stop().by("path"), dir), "orphan=3");
    });
}

#[test]
fn a_wait_that_a_fatal_signal_ends_is_counted() {
    needs!(Root);
    let dir = Scratch::new();
    let holder = std::fs::File::create(dir.join("f")).unwrap();
    rustix::fs::flock(&holder, rustix::fs::FlockOperation::LockExclusive).unwrap();
    let mut waiter = Process::paused(steps("open f; pause; lock").current_dir(&dir));
    let recorder = Recorder::start(&["--pid", &waiter.pid().to_string()]);
    waiter.resume();
    crate::timing::await_blocked(&waiter, libc::SYS_flock);
    drop(waiter);
    let rows = recorder.finish().by("path,syscall,errno").on(dir.join("f"));
    assert_eq!(rows.count(), 1);
    assert!(["", "EINTR"].contains(&rows.only().text("errno").as_str()));
}
