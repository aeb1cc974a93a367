//! iortop's bytes against fio's own report, for each of fio's engines.

use std::path::Path;
use std::process::Command;

use crate::common::{MIB, assert_near, prepare};
use crate::support::{Scratch, needs};

const ENGINES: [&str; 5] = ["psync", "pvsync2", "libaio", "io_uring", "mmap"];
const SIZE: u64 = 4 * MIB;

/// Makes a cold file for each job, and returns the fio that runs the jobs one by one: each engine
/// reading and writing, and all but `mmap` again with `O_DIRECT`. A job is named as its file is.
pub fn all_engines(dir: &Path) -> Command {
    let mut fio = Command::new("fio");
    fio.args(["--output-format=json", "--bs=32k", "--iodepth=4", "--end_fsync=1", "--stonewall"]);
    fio.args([
        "--thread",
        "--disk_util=0",
        "--clocksource=clock_gettime",
        &format!("--size={SIZE}"),
    ]);
    let mut script = String::new();
    for engine in ENGINES {
        for (pattern, direct) in [("read", 0), ("write", 0), ("randread", 1), ("randwrite", 1)] {
            if direct == 1 && engine == "mmap" {
                continue;
            }
            let job = format!("{engine}-{pattern}");
            script += &format!("{job} ");
            fio.args([format!("--name={job}"), format!("--filename={job}")]);
            fio.args([
                format!("--ioengine={engine}"),
                format!("--rw={pattern}"),
                format!("--direct={direct}"),
            ]);
        }
    }
    prepare(
        dir,
        &format!("for job in {script}; do $W fill $job {}; $W evict $job; done", SIZE / MIB),
    );
    fio
}

/// Checks a recording of [`all_engines`] against the report that fio printed.
pub fn assert_agrees(dir: &Path, recording: &crate::support::Recording) -> crate::support::Rows {
    let json = &recording.stdout[recording.stdout.find("{\n").expect("fio's report")..];
    let report: serde_json::Value = serde_json::from_str(json).unwrap();
    let (rows, jobs) = (recording.by("path"), report["jobs"].as_array().unwrap());
    assert_eq!(jobs.len(), 18);
    for job in jobs {
        let name = job["jobname"].as_str().unwrap();
        let [read, written] = ["read", "write"].map(|way| job[way]["io_bytes"].as_u64().unwrap());
        assert_eq!(read + written, SIZE, "{name}");
        let file = rows.on(dir.join(name));
        let moved = if name.starts_with("mmap") { (0, 0) } else { (read, written) };
        assert_eq!((file.read(), file.written()), moved, "{name}");
        assert_near(file.disk_written(), written, name);
        // Writing to a cold page through a mapping reads it first.
        if name != "mmap-write" {
            assert!(file.disk_read().abs_diff(read) <= SIZE / 20, "{name}: {}", file.disk_read());
        }
    }
    rows
}

#[test]
fn bytes_equal_the_report_of_fio_for_each_engine() {
    needs!(Root, Program("fio"));
    let dir = Scratch::new();
    assert_agrees(&dir, &dir.record(&[], &all_engines(&dir)));
}
