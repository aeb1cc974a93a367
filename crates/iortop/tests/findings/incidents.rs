//! Slow programs whose cause is easily mistaken.

use crate::findings;
use crate::support::{
    Process, Recorder, Scratch, Waits, needs, on_slow_disk, on_slow_disk_with, shell, workload,
};

/// Looks up keys in a cold database, with a line of log for every tenth. It prints its major faults and
/// the nanoseconds that the lookups took.
const LMDB: &str = "
import lmdb, os, random, resource, sys, time
def key(number): return b'%08d' % number
with lmdb.open('db', subdir=False, lock=False, map_size=1 << 28) as db, db.begin(write=True) as writer:
    for number in range(40000): writer.put(key(number), bytes(900), append=True)
os.posix_fadvise(os.open('db', os.O_RDONLY), 0, 0, os.POSIX_FADV_DONTNEED)
reader = lmdb.open('db', subdir=False, lock=False, readonly=True, readahead=False).begin()
log = open('log', 'w', buffering=1)
def faults(): return resource.getrusage(resource.RUSAGE_SELF).ru_majflt
print('ready', flush=True); sys.stdin.read(1)
before, spent = faults(), 0
for round, number in enumerate(random.Random(1).sample(range(40000), 1500)):
    began = time.monotonic_ns()
    reader.get(key(number))
    spent += time.monotonic_ns() - began
    if round % 10 == 0: print('served', round, file=log)
print(faults() - before, spent)
";

#[test]
fn lmdb_on_a_cold_cache_waits_for_its_mapping_and_not_for_its_log() {
    needs!(Root, Program("python3"));
    on_slow_disk(|dir| {
        dir.file("app.py", LMDB);
        let app = Process::paused(shell("exec python3 app.py").current_dir(dir));
        let recorder = Recorder::start(&["--pid", &app.pid().to_string()]);
        let waits = Waits::watch();
        let printed = app.finish().succeeded().stdout;
        let (recording, mut own) = (recorder.finish(), printed.split_whitespace().skip(1));
        let faults = recording.by("path,syscall").on(dir.join("db")).with("syscall", "fault");
        for found in [faults.count(), faults.sum(|row| row.time_ns)] {
            let ratio = found as f64 / own.next().unwrap().parse::<f64>().unwrap();
            assert!((0.85..1.15).contains(&ratio), "{found}, and it says {printed}");
        }
        recording.assert_cause(dir.join("db"), "disk");
        waits.agree_with(&recording, &[dir.join("db")]).finding("cache-miss", &["page faults"]);
        let report = recording.report();
        assert_eq!(report["files"][0]["path"].as_str(), dir.join("db").to_str());
        assert!(report["processes"][0]["wait"].as_f64() > Some(0.5), "{}", report["processes"]);
        recording.finding("cache-miss", &[]);
        recording.assert_first_screen(&["python3 waits", "for the disk"]);
    });
}

fn sqlite_waits_for_the_journal(mkfs: &'static str, options: &str) {
    needs!(Root, Program("sqlite3"));
    on_slow_disk_with(mkfs, options, |dir| {
        dir.file(
            "script.sql",
            format!("CREATE TABLE t (a);\n{}", "INSERT INTO t VALUES (1);\n".repeat(60)),
        );
        let _other = Process::spawn(workload("make-files other 600").current_dir(dir));
        let waits = Waits::watch();
        let recording = dir.record(&[], &shell("exec sqlite3 db <script.sql"));
        waits.agree_with(&recording, &["db", "db-journal"].map(|name| dir.join(name)));
        recording.assert_explained();
        // A sync writes its data first, which is the disk's part, and on XFS about as long.
        let times = recording.by("op,cause").with("op", "sync").tally("cause", |row| row.time_ns);
        assert!(times["journal"] > times.values().sum::<u64>() / 4, "{times:?}");
        recording.assert_first_screen(&["sqlite3 waits", " journal "]);
    });
}

#[test]
fn sqlite_beside_the_making_of_files_waits_for_the_journal_of_ext4() {
    sqlite_waits_for_the_journal("mkfs.ext4", "-E lazy_itable_init=0");
}

#[test]
fn sqlite_beside_the_making_of_files_waits_for_the_journal_of_xfs() {
    needs!(Filesystem("xfs"));
    sqlite_waits_for_the_journal("mkfs.xfs", "");
}

#[test]
fn sqlite_beside_the_making_of_files_waits_for_the_journal_of_btrfs() {
    needs!(Filesystem("btrfs"));
    sqlite_waits_for_the_journal("mkfs.btrfs", "");
}

#[test]
fn a_slow_fuse_server_is_remote() {
    needs!(Root);
    on_slow_disk(|dir| {
        let image = dir.with_file_name("image");
        let waits = Waits::watch();
        let recording = dir.record(&[], &workload("random-reads ../image 1.5 4"));
        waits.agree_with(&recording, &[&image]);
        recording.assert_cause(image, "remote");
        recording.assert_first_screen(&["workloads waits", "remote server"]);
    });
}

#[test]
fn polling_a_missing_name_is_no_finding_while_it_costs_next_to_nothing() {
    needs!(Root, Program("perl"));
    let dir = Scratch::new();
    let poll = "exec perl -e 'for (1..3000) { -e q(flag); select undef, undef, undef, 0.001 }'";
    let recording = dir.record(&[], &shell(poll));
    assert_eq!(recording.by("name").with("name", "flag").errors(), 3000);
    assert!(findings(&recording).is_empty(), "{}", recording.ask(&["report"]));
    recording.assert_first_screen(&["I/O is not the problem"]);
}

#[test]
fn a_server_that_is_mostly_idle_is_still_told_of_its_tiny_syncs() {
    needs!(Root, Program("perl"));
    on_slow_disk(|dir| {
        // It rests for half as long again as each sync took.
        let server = "open F, q(>f); for (1..500) { syswrite F, q(x); $t = time; F->sync; sleep 1.5 * (time - $t) }";
        let recording = dir.record(
            &[],
            &shell(&format!("exec perl -MIO::Handle -MTime::HiRes=time,sleep -e '{server}'")),
        );
        recording.finding("sync-per-write", &["of its time in calls"]);
    });
}

#[test]
fn a_finding_has_a_stack_that_was_taken_though_most_of_its_calls_have_none() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&["--stacks"], &workload("write f 300000 16"));
    let writes = recording.by("syscall,stack").with("syscall", "write");
    let without = writes.filter(|row| row.text("stack").contains("[not sampled]"));
    assert!(without.count() > 150_000, "{writes}");
    let stack = recording.finding("small-writes", &[])["stack"].to_string();
    assert!(stack.contains("write") && !stack.contains("[not sampled]"), "{stack}");
}
