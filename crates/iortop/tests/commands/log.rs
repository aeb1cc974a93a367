//! `-v` and `-vv`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use iortop_profile::build;
use iortop_profile::model::generate::Generator;

use crate::support::{HungMount, Scratch, iortop, isolated, needs, run, wait_until};
use crate::{HOSTILE, INERT, assert_has, assert_inert, attempt, output, rows, script, words_by};

fn log(dir: &Scratch, line: &str) -> String {
    attempt(dir, line).succeeded().stderr
}

#[test]
fn a_recording_logs_its_programs_rings_segments_and_files() {
    needs!(Root);
    let dir = Scratch::new();
    let quiet = log(&dir, "iortop record -o a -- true");
    assert!(!quiet.contains("INFO"), "{quiet}");

    let told = log(&dir, "iortop record -v -o a -- $W write f 3 100");
    assert_has(&told, &["sized the rings", "opened a.partial", "wrote a\n", "reason=Last"]);
    assert_has(
        &words_by(&told, "the program call_entered").join(" "),
        &["loaded", "hook=", "took="],
    );
    assert!(!told.contains("DEBUG"), "{told}");

    let told = log(&dir, "iortop -vv record -o a -d 1500ms -- sleep 600");
    assert_has(
        &told,
        &["DEBUG appended a segment", "reason=Duration", "asking the command to end"],
    );
}

#[test]
fn reading_logs_files_and_compaction_with_inert_names_and_leaves_the_output_alone() {
    let dir = Scratch::new();
    let profile = build!(Generator { seconds: 100 }).profile();
    let file = fs::File::create(dir.join("a")).unwrap();
    iortop_formats::snapshot::write_snapshot(file, &profile, &Vec::new()).unwrap();
    fs::copy(dir.join("a"), dir.dir("odd").join(OsStr::from_bytes(HOSTILE))).unwrap();

    let told = attempt(&dir, "iortop export -v --max-memory 1MiB odd/*").succeeded();
    assert_has(&told.stderr, &[&format!("read odd/{INERT} "), "compacted the profile"]);
    assert_inert(&told.stderr);
    assert!(told.stderr.lines().all(|line| line.starts_with("iortop: ")), "{}", told.stderr);
    assert_eq!(told.stdout, output(&dir, "iortop export --max-memory 1MiB a"));
}

#[test]
fn every_command_takes_it_and_capital_v_is_still_the_version() {
    let dir = Scratch::new();
    for line in ["iortop -v man", "iortop completions bash --verbose"] {
        assert_has(&log(&dir, line), &["INFO started"]);
    }
    assert_eq!(run(iortop().arg("-V")), format!("iortop {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_log_that_nobody_reads_holds_nothing_up() {
    needs!(Root);
    let dir = Scratch::new();
    let (_reader, full) = std::io::pipe().unwrap();
    rustix::io::write(&full, &vec![0; rustix::pipe::fcntl_getpipe_size(&full).unwrap()]).unwrap();
    let mut record = script(&dir, "exec iortop record -vv -o a -- $W write f 3 100");
    let mut record = record.stderr(full).spawn().unwrap();
    assert!(wait_until("iortop exits", || record.try_wait().unwrap()).success());
    assert_eq!(rows(&dir, "a").on(dir.join("f")).written(), 300);
}

#[test]
fn a_worker_that_is_given_up_is_logged() {
    needs!(Root);
    isolated(|dir| {
        let _mount = HungMount::on(dir.join("m"));
        let told = log(dir, "iortop trace -v --path m/data -- true");
        assert_has(&told, &["gave up a worker that reads the links of --path"]);
    });
}
