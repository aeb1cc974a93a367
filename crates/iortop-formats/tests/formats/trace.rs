use std::sync::Arc;

use iortop_formats::trace::{TraceFormat, TraceWriter};
use iortop_profile::model::{Call, Mount, Source};
use iortop_profile::{Actor, Bytes, Errno, Name, Nanos, Op, OpenFlags, Pid, ProcessKey, build};
use serde_json::{Value, json};

use crate::support::START;

/// A read of 4,096 bytes, a failed open, a rename, and a copy of 10 bytes to a deleted file.
pub fn calls() -> [Call; 4] {
    let actor = Arc::new(Actor {
        process: Some(ProcessKey { pid: Pid(912), born: Nanos(1) }),
        tid: Some(Pid(913)),
        comm: Some("店d".into()),
        ..Actor::default()
    });
    let call = |syscall: &str, op, path: &str, ret| {
        build!(Call {
            began: START + Nanos(1_234_567),
            latency: Some(Nanos(38_000)),
            actor: actor.clone(),
            syscall: syscall.into(),
            op,
            path: path.into(),
            ret: Some(ret)
        })
    };
    let stack = ["main", "fetch"].map(Name::from).into();
    let (errno, flags) = (Some(Errno(2)), Some(OpenFlags(0)));
    let (other_path, copy) = (Some("/b".into()), call("sendfile", Op::Copy, "/a", 10));
    [
        build!(Call {
            fd: Some(5),
            cause: Some(iortop_profile::model::Cause::Disk),
            read: Bytes(4096),
            stack,
            ..call("pread64", Op::Read, "/db", 4096)
        }),
        build!(Call { errno, flags, ..call("openat", Op::Open, "/no\x1b[2J", -2) }),
        build!(Call { other_path: other_path.clone(), ..call("rename", Op::Rename, "/a", 0) }),
        build!(Call { other_path, deleted: true, read: Bytes(10), write: Bytes(10), ..copy }),
    ]
}

pub fn traced(format: TraceFormat, calls: impl IntoIterator<Item = Call>) -> Vec<u8> {
    let source = build!(Source { host: Some("db1".into()) });
    let mut writer = TraceWriter::new(Vec::new(), format, &source).unwrap();
    calls.into_iter().for_each(|call| writer.write(&call).unwrap());
    writer.finish(3).unwrap()
}

#[test]
fn text_has_an_aligned_line_for_each_call() {
    let text = String::from_utf8(traced(TraceFormat::Text, calls())).unwrap();
    // The hour and the minute are those of this machine's zone.
    let lines: Vec<_> = text.lines().map(|line| &line[5..]).collect();
    let expected = [
        "           COMM                PID     TID SYSCALL         LATENCY     RESULT  PATH  (WHY)",
        ":59.001234 店d                 912     913 pread64            38µs       4096  /db  in fetch < main  (disk)",
        r":59.001234 店d                 912     913 openat             38µs     ENOENT  /no\x1b[2J  O_RDONLY",
        ":59.001234 店d                 912     913 rename             38µs          0  /a -> /b",
        ":59.001234 店d                 912     913 sendfile           38µs         10  /b -> /a (deleted)",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn a_json_line_has_typed_values() {
    let lines = traced(TraceFormat::Jsonl, calls());
    let first = serde_json::Deserializer::from_slice(&lines).into_iter::<Value>().next();
    let expected = json!({
        "time": "2026-12-25T14:03:59.001234567Z", "host": "db1", "comm": "店d", "pid": 912,
        "tid": 913, "syscall": "pread64", "op": "read", "path": "/db", "other_path": null,
        "deleted": false, "fd": 5, "flags": null, "ret": 4096, "errno": "", "latency_ns": 38_000,
        "read_bytes": 4096, "write_bytes": 0, "mount": null, "fstype": null, "thread": null,
        "ppid": null, "user": null, "cgroup": null, "container": null, "cmdline": null,
        "stack": "main;fetch", "cause": "disk", "holder": "", "wchan": "", "device": null,
        "hostpath": null, "volume": null,
    });
    assert_eq!(first.unwrap().unwrap(), expected);
}

#[test]
fn a_negative_result_is_a_number_in_csv() {
    let text = traced(TraceFormat::Csv, calls());
    let mut records = csv::Reader::from_reader(&*text).into_deserialize();
    let failed: std::collections::HashMap<String, String> = records.nth(1).unwrap().unwrap();
    assert_eq!((&*failed["ret"], &*failed["errno"]), ("-2", "ENOENT"));
}

#[test]
fn text_gives_the_hosts_path_of_a_file_in_a_volume_and_not_of_one_in_an_image() {
    let [_, _, rename, _] = calls();
    let on = |point: &str| {
        let mount = Some(build!(Mount { point: point.into(), hostpath: Some("/srv".into()) }));
        build!(Call { path: "[db]/vol/a".into(), mount, ..rename.clone() })
    };
    let text = String::from_utf8(traced(TraceFormat::Text, ["[db]/vol", "[db]/"].map(on))).unwrap();
    let paths = Vec::from_iter(text.lines().filter_map(|line| Some(line.split_once("[db]")?.1)));
    assert_eq!(paths, ["/vol/a = /srv/a -> /b", "/vol/a -> /b"]);
}
