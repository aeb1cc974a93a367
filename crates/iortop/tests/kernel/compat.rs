//! A program that was written for version 0.1 of `iortop-capture`.

#![expect(deprecated, reason = "that interface is what is tested")]

use std::sync::mpsc;

use iortop_capture::{Capture, Error, Event, Options, Scope};
use iortop_profile::{Bytes, Filter, Op, Origin, Pid, Profile};

use crate::support::{Process, Scratch, needs, workload, workloads_path};

fn options(pid: u32) -> Options {
    let scope = Scope { pids: vec![Pid(pid)], ..Scope::default() };
    let (scope_text, memory) = ("mine".into(), Bytes(16 << 20));
    Options { scope, scope_text, stacks: false, no_cmdline: false, each_call: true, memory }
}

#[test]
fn it_gets_segments_and_single_calls() {
    needs!(Root);
    let dir = Scratch::new();
    let mut command = workload("pause-then");
    command.arg(workloads_path()).args(["write", "f", "3", "100"]).current_dir(&dir);
    let writer = Process::paused(&mut command);
    let (sender, events) = mpsc::channel();
    let capture =
        Capture::start(&options(writer.pid()), move |it| sender.send(it).unwrap()).unwrap();
    assert_eq!(
        (capture.source().origin, &*capture.source().scope),
        (Origin::Capture, &b"mine"[..])
    );
    writer.finish().succeeded();
    capture.flush();
    capture.stop().unwrap();

    let (mut profile, mut written, mut flushes) = (Profile::default(), Vec::new(), 0);
    for event in events {
        match event {
            Event::Segment(segment) => profile.push(segment),
            Event::Calls { calls, dropped: _ } => {
                written.extend(calls.iter().filter(|it| it.op == Op::Write).map(|it| it.write));
            }
            Event::Flushed => flushes += 1,
        }
    }
    assert_eq!((written, flushes), (vec![Bytes(100); 3], 1));
    let writes = Filter::parse("op=write").unwrap();
    assert_eq!(
        profile.segments().iter().map(|it| it.totals(&writes).figures.count).sum::<u64>(),
        3
    );
}

#[test]
fn it_gets_the_cause_and_the_remedy_of_an_error() {
    needs!(Root);
    let error = Capture::start(&options(1 << 30), drop).unwrap_err();
    let Error { cause, remedy } = &error;
    assert_eq!(cause, "there is no process 1073741824");
    assert_eq!(error.to_string(), format!("{cause}\n  try: {remedy}"));
}
