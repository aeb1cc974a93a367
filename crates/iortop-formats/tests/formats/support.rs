//! Shorthands, and profiles whose figures are written out here.

use std::io::Write;
use std::process::Command;
use std::sync::Arc;

use iortop_formats::diff::{Comparison, ComparisonOptions};
use iortop_formats::export::{Export, ExportFormat, export};
use iortop_formats::input::{Extras, read};
use iortop_formats::snapshot::write_snapshot;
use iortop_profile::model::{Builder, Field, Metric, Profile, RowKey, Sample, Source};
use iortop_profile::query::Query;
use iortop_profile::{
    Actor, Bytes, Cancel, Errno, Nanos, Op, Pid, ProcessKey, SourceId, Span, Timestamp, build,
};

pub const BUDGET: Bytes = Bytes(256 << 20);
/// 2026-12-25 14:03:59 UTC.
pub const START: Timestamp = Timestamp(1_798_207_439_000_000_000);

pub fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn try_open(file: &[u8]) -> Result<(Profile, Extras), String> {
    let mut profile = Profile::default();
    let extras = read(file, &mut profile, BUDGET).map_err(|error| error.to_string())?;
    Ok((profile, extras))
}

#[track_caller]
pub fn open(file: impl AsRef<[u8]>) -> Profile {
    try_open(file.as_ref()).unwrap().0
}

#[track_caller]
pub fn refusal(file: impl AsRef<[u8]>) -> String {
    try_open(file.as_ref()).map(drop).expect_err("it opened")
}

pub fn saved(profile: &Profile) -> Vec<u8> {
    let mut file = Vec::new();
    write_snapshot(&mut file, profile, &Vec::new()).unwrap();
    file
}

pub fn postcard(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).unwrap()
}

pub fn zstd(content: &[u8]) -> Vec<u8> {
    zstd::encode_all(content, 1).unwrap()
}

pub fn gzip(content: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(content).unwrap();
    gzip.finish().unwrap()
}

/// `by` is fields joined by commas, or empty for the default.
pub fn options(format: ExportFormat, by: &str) -> Export {
    let by = by.split_terminator(',').map(|field| field.parse().unwrap()).collect();
    build!(Export { format, by })
}

#[track_caller]
pub fn bytes_of(profile: &Profile, options: &Export) -> Vec<u8> {
    let mut out = Vec::new();
    export(&mut out, profile, options).unwrap();
    out
}

#[track_caller]
pub fn text_of(profile: &Profile, options: &Export) -> String {
    String::from_utf8(bytes_of(profile, options)).unwrap()
}

#[track_caller]
pub fn folded(profile: &Profile) -> String {
    text_of(profile, &options(ExportFormat::Folded, ""))
}

#[track_caller]
pub fn written<E: std::fmt::Debug>(write: impl FnOnce(&mut Vec<u8>) -> Result<(), E>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

pub fn comparison(
    before: &Profile,
    after: &Profile,
    by: &[Field],
    options: &ComparisonOptions,
) -> Comparison {
    let query = Query::by(by);
    Comparison::new((before, &query), (after, &query), options, &Cancel::default()).unwrap()
}

pub fn rows(profile: &Profile, by: &str) -> Vec<serde_json::Value> {
    let lines = text_of(profile, &options(ExportFormat::Jsonl, by));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Who, on which path, with which syscall, how many calls, and the nanoseconds and bytes of each.
pub type Calls<'a> = (&'a [u8], &'a [u8], &'a str, u64, u64, u64);

/// Two seconds of `host`. An `openat` fails with ENOENT. Disk figures and stacks are unknown.
pub fn capture(host: &str, calls: &[Calls<'_>]) -> Profile {
    let mut builder = Builder::default();
    for &(comm, path, syscall, count, nanos, bytes) in calls {
        let pid = Pid(100 + comm.len() as u32);
        let process = Some(ProcessKey { pid, born: Nanos(1) });
        let actor = Actor { process, tid: Some(pid), comm: Some(comm.into()), ..Actor::default() };
        let op = match syscall {
            "read" => Op::Read,
            "write" => Op::Write,
            "fsync" => Op::Sync,
            _ => Op::Open,
        };
        let key = build!(RowKey {
            path: builder.path(path),
            syscall: builder.syscall(syscall.as_bytes()),
            op,
            actor: builder.actor(&Arc::new(actor)),
            errno: (op == Op::Open).then_some(Errno(2))
        });
        let moved = |direction| Bytes(if op == direction { bytes } else { 0 });
        let (read, write) = (moved(Op::Read), moved(Op::Write));
        let (latency, gap) = (Some(Nanos(nanos)), Some(Nanos(10)));
        let row = builder.row(key);
        for _ in 0..count {
            builder.record(row, &build!(Sample { latency, gap, read, write }));
        }
    }
    let source = build!(Source {
        id: SourceId(host.bytes().fold(0, |id, byte| id << 8 | u128::from(byte))),
        host: Some(host.into()),
        lacks_fields: vec![Field::Stack],
        lacks_metrics: vec![Metric::DiskRead, Metric::DiskWrite]
    });
    let span = Span { start: START, end: START + Nanos(2_000_000_000) };
    [Arc::new(builder.seal(Arc::new(source), span))].into_iter().collect()
}

/// 137 calls, 5 errors, 2 syncs, 1,000,000 ns, 409,600 bytes read and 1,500 written.
pub fn shop(host: &str) -> Profile {
    capture(
        host,
        &[
            (b"shopd", b"/var/db/orders", "read", 100, 2000, 4096),
            (b"shopd", b"/var/db/orders", "fsync", 2, 300_000, 0),
            (b"logger", b"/var/log/shop.log", "write", 30, 5000, 50),
            (b"sh", b"/etc/missing", "openat", 5, 10_000, 0),
        ],
    )
}

/// Names that would act if they were not escaped, and how each must read.
pub const HOSTILE: [(&[u8], &str); 10] = [
    (b"not\xffutf8", r"not\xffutf8"),
    (b"two\nlines", r"two\x0alines"),
    (b"\x1b[2Jclear", r"\x1b[2Jclear"),
    (b"<script>window.ran=1</script>", "<script>window.ran=1</script>"),
    (b"<img src=x onerror=window.ran=1>", "<img src=x onerror=window.ran=1>"),
    (b"]]>--><!--&amp;\"'", "]]>--><!--&amp;\"'"),
    (b"=1+1", "=1+1"),
    (b"# worker 12", "# worker 12"),
    (b"/** @options_json **/", "/** @options_json **/"),
    ("日本語🦀".as_bytes(), "日本語🦀"),
];

/// A process for each hostile name, which writes once to a file named `a;b`.
pub fn hostile() -> Profile {
    capture("<b>host</b>", &HOSTILE.map(|(name, _)| (name, &b"/a;b"[..], "write", 1, 1000, 1)))
}

/// Whether `command` fails. If so it says that the test is skipped, or with `CI=true` fails it.
pub fn lacks(what: &str, command: &[&str]) -> bool {
    let output = Command::new(command[0]).args(&command[1..]).output();
    if output.is_ok_and(|output| output.status.success()) {
        return false;
    }
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{test} needs {what}");
    // Not `eprintln!`, which the harness hides for a test that passes.
    let _ = writeln!(std::io::stderr(), "SKIPPED: {test} needs {what}; try: cargo xtask test");
    true
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
