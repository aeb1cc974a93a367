//! How `record` and `trace` end, and what becomes of the processes that they traced.

use std::io::{Read, Write};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use rustix::process::Signal;

use crate::record::await_saved;
use crate::support::{Process, Scratch, iortop_path, needs, wait_until, workload};
use crate::{assert_has, attempt, is_alive, json, listing, output, rows, script, service, started};

#[test]
fn each_signal_saves_the_snapshot_and_spares_the_traced_process() {
    needs!(Root);
    let dir = Scratch::new();
    // It reports every signal that could be meant for it, and then that it was still there.
    let witness = "for s in HUP INT QUIT TERM USR1 CONT; do trap \"echo got $s\" $s; done
        echo ready; while read line; do echo >> f; echo ready; done; echo done";
    let mut witness = Process::paused(&mut script(&dir, witness));
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let line = format!("env --default-signal iortop record -o a -p {}", witness.pid());
        let recorder = started(&dir, &line);
        witness.resume();
        witness.await_pause();
        recorder.signal(signal);
        recorder.finish().succeeded();
        assert_eq!(rows(&dir, "a").on(dir.join("f")).written(), 1);
    }
    output(&dir, &format!("iortop trace -d 100ms -p {}", witness.pid()));
    assert_eq!(witness.finish().stdout, "ready\n".repeat(4) + "done\n");
    assert_eq!(listing(&dir), ["a", "f"]);
}

#[test]
fn under_nohup_a_hangup_does_not_stop_it() {
    needs!(Root);
    let dir = Scratch::new();
    let mut late = Process::paused(
        workload("pause-then")
            .arg(crate::support::workloads_path())
            .arg("steady")
            .arg(dir.join("wal")),
    );
    let recorder = started(&dir, &format!("nohup iortop record -o a -p {}", late.pid()));
    recorder.signal(Signal::HUP);
    late.resume();
    await_saved(&dir, "a.partial");
    assert!(is_alive(recorder.pid()) && !dir.join("a").exists());
}

#[test]
fn it_ends_when_the_last_process_of_pid_has_gone() {
    needs!(Root);
    let dir = Scratch::new();
    let (first, second) = (service(&dir, "first"), service(&dir, "wal"));
    let recorder =
        started(&dir, &format!("iortop record -o a -p {},{}", first.pid(), second.pid()));
    drop(first);
    await_saved(&dir, "a.partial");
    assert!(is_alive(recorder.pid()));
    drop(second);
    recorder.finish().succeeded();
    assert!(rows(&dir, "a").on(dir.join("wal")).written() > 0);
}

#[test]
fn it_ends_when_the_thread_of_tid_has_gone() {
    needs!(Root);
    let dir = Scratch::new();
    let service = service(&dir, "wal");
    let recorder = started(&dir, &format!("iortop record -o a --tid {}", service.pid()));
    drop(service);
    assert_has(&recorder.finish().succeeded().stderr, &["saved a"]);
}

#[test]
fn at_the_duration_the_command_and_its_children_are_ended() {
    needs!(Root);
    let dir = Scratch::new();
    // `finish` reads the pipes to their end, so it would wait for a `sleep` that was left behind.
    attempt(&dir, "iortop record -o a -d 700ms -- sh -c 'sleep 3600; touch after'").succeeded();
    assert_eq!(listing(&dir), ["a"]);
    let report = json(&dir, "iortop report a --format json");
    assert!(report["duration_ns"].as_u64().unwrap() >= 700_000_000, "{report}");
}

#[test]
fn a_signal_is_passed_on_to_the_command_whose_status_is_kept() {
    needs!(Root);
    let dir = Scratch::new();
    let command = "sh -c 'trap \"exit 9\" TERM; echo ready; while :; do sleep 0.1; done'";
    let mut recorder = started(&dir, &format!("iortop record -o a -- {command}"));
    recorder.await_pause();
    recorder.signal(Signal::TERM);
    assert_eq!(recorder.finish().status.code(), Some(9));
    assert_eq!(listing(&dir), ["a"]);
}

#[test]
fn ctrl_c_reaches_the_command_once() {
    needs!(Root);
    let dir = Scratch::new();
    let terminal = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(iortop_path());
    let counter = "trap 'echo >> interrupts' INT; echo > ready; until [ -e a ]; do sleep 0.1; done; sleep 0.5";
    command.args(["record", "-o", "a", "--", "sh", "-c", counter]);
    command.cwd(&*dir);
    let mut recorder = terminal.slave.spawn_command(command).unwrap();
    drop(terminal.slave);
    wait_until("the command runs", || dir.join("ready").exists().then_some(()));
    let mut keyboard = terminal.master.take_writer().unwrap();
    keyboard.write_all(b"\x03").unwrap();
    let mut screen = Vec::new();
    let _ = terminal.master.try_clone_reader().unwrap().read_to_end(&mut screen);
    assert!(recorder.wait().unwrap().success(), "{}", String::from_utf8_lossy(&screen));
    assert_eq!(std::fs::read(dir.join("interrupts")).unwrap(), b"\n");
}
