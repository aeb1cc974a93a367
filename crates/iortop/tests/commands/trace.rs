//! `trace`

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use rustix::process::Signal;
use serde_json::Value;

use crate::support::{Process, Scratch, isolated, needs};
use crate::{
    HOSTILE, INERT, assert_has, assert_inert, attempt, listing, output, script, service, started,
};

#[test]
fn each_call_gets_a_line_in_its_order() {
    needs!(Root);
    let dir = Scratch::new();
    let lines = output(&dir, "iortop trace --path . --format jsonl -- $W write-sync f 2 100");
    let calls: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let syscalls: Vec<_> = calls.iter().map(|call| call["syscall"].as_str().unwrap()).collect();
    assert_eq!(syscalls, ["openat", "write", "fsync", "write", "fsync", "close"]);
    assert!(calls.iter().all(|call| call["path"] == dir.join("f").to_str().unwrap()));
}

#[test]
fn a_filter_picks_lines_by_their_own_figures() {
    needs!(Root);
    let dir = Scratch::new();
    let both = "sh -c '$W write small 5 10; $W write large 3 1000'";
    let text = output(&dir, &format!("iortop trace --filter 'op=write bytes>=1000' -- {both}"));
    assert_eq!((text.matches("/large").count(), text.matches("/small").count()), (3, 0), "{text}");
}

#[test]
fn lines_come_while_it_runs() {
    needs!(Root);
    let dir = Scratch::new();
    let mut tracer =
        started(&dir, "iortop trace --filter op=write -- sh -c 'echo > f; read end; true'");
    while !tracer.line().contains(dir.join("f").to_str().unwrap()) {}
    tracer.finish().succeeded();
}

#[test]
fn the_ending_of_o_chooses_the_format() {
    needs!(Root);
    let dir = Scratch::new();
    for name in ["t.csv", "t.parquet", "t.log"] {
        let line = format!("iortop trace --filter op=write -o {name} -- $W write f 4 1");
        assert_eq!(output(&dir, &line), "");
    }
    let csv = fs::read_to_string(dir.join("t.csv")).unwrap();
    assert_eq!((csv.lines().count(), csv.matches(",write,").count()), (5, 4), "{csv}");
    let parquet = fs::read(dir.join("t.parquet")).unwrap();
    assert!(parquet.starts_with(b"PAR1") && parquet.ends_with(b"PAR1"));
    assert_eq!(fs::read_to_string(dir.join("t.log")).unwrap().matches("/f").count(), 4);
    assert_eq!(listing(&dir), ["f", "t.csv", "t.log", "t.parquet"]);
}

#[test]
fn hostile_names_stay_inert_in_lines_and_in_the_summary() {
    needs!(Root);
    let dir = Scratch::new();
    for command in ["trace", "record -o a"] {
        let mut line =
            script(&dir, &format!("iortop {command} --path . -- $W write \"$NAME\" 1 1"));
        let ended = Process::spawn(line.env("NAME", OsStr::from_bytes(HOSTILE))).finish();
        let text = ended.stdout + &ended.stderr;
        assert_has(&text, &[INERT]);
        assert_inert(&text);
    }
}

#[test]
fn a_reader_that_leaves_ends_it_quietly() {
    needs!(Root);
    let dir = Scratch::new();
    let service = service(&dir, "wal");
    let line = format!("(iortop trace -p {}; echo status $? >&2) | head -n 3", service.pid());
    assert!(attempt(&dir, &line).stderr.ends_with("iortop: recording\nstatus 0\n"));
}

#[test]
fn lines_that_a_slow_reader_misses_are_counted() {
    needs!(Root);
    let dir = Scratch::new();
    // Nothing is read until the workload has ended, which it could not if it had to wait.
    let tracer = "iortop trace --max-memory 4MiB --format jsonl --path f";
    let reader = "until [ -e done ]; do sleep 0.1; done; wc -l";
    dir.file("f", "x");
    let line = format!("{tracer} -- sh -c '$W pread f 50000 1; touch done' | ({reader})");
    let ended = attempt(&dir, &line).succeeded();
    let total = ended.stderr.lines().find(|line| line.contains("in all")).expect(&ended.stderr);
    let dropped: u64 = total.replace(|c: char| !c.is_ascii_digit(), "").parse().unwrap();
    let printed: u64 = ended.stdout.trim().parse().unwrap();
    assert!(dropped > 0);
    assert_eq!(printed + dropped, 50_002, "the reads, an open and a close");
}

#[test]
fn the_readers_of_its_lines_are_left_out() {
    needs!(Root);
    isolated(|dir| {
        // The line about `second` comes after the readers have logged that about `first`.
        let readers = "tee log | (grep --line-buffered -v nothing; true) | tee copy";
        let mut pipeline = script(
            dir,
            &format!("sh -c 'echo $$ > pid; exec iortop trace --filter op=write' | {readers}"),
        );
        let mut pipeline = Process::spawn(&mut pipeline);
        pipeline.await_stderr("leaving out the readers of these lines: tee");
        for name in ["first", "second", "third"] {
            let file = dir.file(name, "x");
            while !pipeline.line().contains(file.to_str().unwrap()) {}
        }
        output(dir, "kill $(cat pid)");
        let lines = pipeline.finish().succeeded().stdout;
        assert!(!lines.contains("/log") && !lines.contains("/copy"), "{lines}");
    });
}

#[test]
fn a_signal_finishes_its_file() {
    needs!(Root);
    let dir = Scratch::new();
    let service = service(&dir, "wal");
    let tracer = started(&dir, &format!("iortop trace -p {} -o t.parquet", service.pid()));
    tracer.signal(Signal::TERM);
    tracer.finish().succeeded();
    assert!(fs::read(dir.join("t.parquet")).unwrap().ends_with(b"PAR1"));
}
