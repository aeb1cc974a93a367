//! Each cause of time, from a workload that has it. Those that need a limit are in `limits`.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::common::{MIB, assert_within, prepare, waits};
use crate::support::{
    HungMount, Process, Recorder, Recording, Scratch, Waits, device_of, isolated, needs,
    on_slow_disk, shell, steps, wait_until, workload,
};

#[test]
fn reading_the_cache_is_cpu_and_blocks_nothing() {
    needs!(Root);
    let dir = Scratch::new();
    dir.file("f", [7; 4096]);
    let rows = dir.record(&[], &workload("pread f 2000 4096")).by("path,syscall,cause");
    let reads = rows.on(dir.join("f")).with("syscall", "pread64");
    // A busy machine preempts some.
    assert!(reads.with("cause", "cpu").count() >= 1900);
    assert!(reads.values("cause").iter().all(|cause| ["cpu", "runqueue"].contains(&&**cause)));
    assert_eq!(reads.with("cause", "cpu").only().value("blocked_ns"), 0);
}

#[test]
fn cold_reads_and_faults_wait_for_the_disk_which_is_named() {
    needs!(Root);
    on_slow_disk(|dir| {
        prepare(dir, "$W fill f 16; $W fill mapped 1; $W evict f; $W evict mapped");
        let (device, _) = device_of(dir);
        // With readahead there can be a single fault, which the disk may answer before it sleeps.
        let script = "$W random-reads f 4 4; $W map-read-by-page mapped";
        let waits = Waits::watch();
        let recording = dir.record(&[], &shell(script));
        let waits = waits.agree_with(&recording, &["f", "mapped"].map(|name| dir.join(name)));
        waits.finding("cache-miss", &[]);
        recording.assert_cause(dir.join("f"), "disk");
        let rows = recording.by("path,syscall,cause,device").below(dir);
        assert_eq!(rows.values("device"), [device.as_str()]);
        let faults = rows.on(dir.join("mapped")).with("syscall", "fault");
        assert!(faults.count() > 0 && faults.with("cause", "disk").only().time_ns > Some(0));
        assert_eq!(faults.disk_read(), MIB);
        recording.finding("cache-miss", &[]);
        recording.assert_first_screen(&["workloads waits", &format!("for the disk {device}")]);
    });
}

#[test]
fn a_committer_without_a_cpu_is_not_taken_for_a_slow_disk() {
    needs!(Root);
    on_slow_disk(|dir| {
        let cpu = rustix::thread::sched_getcpu();
        // The crowd yields to the disk's threads, or the true cause would be the journal. It comes once
        // the committer has started, which would otherwise take long.
        let script = "rm -f f; chrt -i 0 $W commits f 600 0 & committer=$!
            until [ -s f ]; do sleep 0.1; done
            for n in 1 2 3 4 5 6; do nice -n 19 sh -c 'while :; do :; done' & crowd=\"$crowd $!\"; done
            sleep 4; cat /proc/$committer/schedstat; kill $crowd $committer; wait";
        dir.file("crowd", script);
        let stage = || dir.record(&[], &shell(&format!("exec taskset -c {cpu} sh crowd")));
        // Other work on the machine can starve the disk's threads as well. The scheduler's own count
        // says whether the committer's wait for a CPU was most of its time.
        let is_starved = |recording: &Recording| {
            let waited: u64 = recording.stdout.split(' ').nth(1).unwrap().parse().unwrap();
            waited > recording.by("path").on(dir.join("f")).sum(|row| row.time_ns) / 10 * 6
        };
        let recording = std::iter::repeat_with(stage).take(20).find(is_starved);
        let recording = recording.expect("the machine is too busy to starve one process alone");
        recording.assert_cause(dir.join("f"), "runqueue");
        recording.finding("cpu-starved", &["a CPU"]);
        recording.assert_first_screen(&["for a CPU", "runqueue"]);
    });
}

#[test]
fn a_sleeper_that_the_scheduler_moves_is_not_taken_to_wait_for_a_cpu() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&[], &workload("moved-asleep"));
    let asleep = recording.by("path,cause").on(dir.join("f")).with("cause", "lock");
    // On a busy machine, it can be preempted just as it falls asleep.
    let (least, most) = waits(&recording).remove(0).into_inner();
    assert_within(Some(asleep.sum(|row| row.time_ns)), &(least / 5 * 4..=most));
}

#[test]
fn syncs_beside_the_making_of_files_wait_for_the_journal() {
    needs!(Root);
    on_slow_disk(|dir| {
        let recording = record_syncs_that_wait_for_the_journal(dir, "$W commits f 1.5 0");
        recording.assert_cause(dir.join("f"), "journal");
        recording.assert_first_screen(&["for the journal of"]);
    });
}

#[test]
#[ignore = "needs a disk of its own: `cargo xtask vm` runs it"]
fn so_they_do_on_xfs() {
    needs!(Guest);
    assert_some_syncs_wait_for_the_journal(&Scratch::under("/mnt/slow-xfs"));
}

/// On a fast disk, a sync's own work can outweigh its waits.
pub fn assert_some_syncs_wait_for_the_journal(dir: &Scratch) {
    // Nothing is to preempt it, which would leave few sleeps to compare.
    record_syncs_that_wait_for_the_journal(dir, "chrt -f 1 $W commits f 3 0");
}

fn record_syncs_that_wait_for_the_journal(dir: &Scratch, committer: &str) -> Recording {
    let _other = Process::spawn(workload("make-files other 600").current_dir(dir));
    let script = format!("$W steps pause; exec {committer}");
    let committer = Process::paused(shell(&script).current_dir(dir));
    // The two sleeps differ by the work of the probe that was attached first. Emulated beside a busy CPU,
    // that of `--waits-only` is a tenth of a sleep, so it comes second.
    let recorder = Recorder::start(&["--pid", &committer.pid().to_string()]);
    let waits = Waits::watch();
    committer.finish().succeeded();
    let recording = recorder.finish();
    waits.agree_with(&recording, &[dir.join("f")]);
    recording.assert_explained();
    let times =
        recording.by("syscall,cause").with("syscall", "fsync").tally("cause", |row| row.time_ns);
    assert!(times.get("journal") >= Some(&(times.get("disk").unwrap_or(&0) / 5)), "{times:?}");
    recording
}

/// The one call in flight, after the recorder has watched it for two seconds. It must be the verdict.
#[track_caller]
pub fn stuck(recorder: Recorder, cause: &str, process: &Process) -> (Recording, Value) {
    sleep(Duration::from_secs(2));
    let recording = recorder.stop();
    let report = recording.report();
    let [call] = &report["in_flight"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!((&call["cause"], &call["pid"]), (&cause.into(), &process.pid().into()), "{call}");
    assert!(report["verdict"].as_str().unwrap().contains(" waits "), "{}", report["verdict"]);
    (recording, call.clone())
}

/// Resumes `process` into an obstacle that goes when it is dropped. Its call on `file` must have
/// `cause` while it lasts and after, and the first screen must have `screen`.
#[track_caller]
pub fn assert_stuck_at<T>(
    obstacle: impl FnOnce() -> T,
    mut process: Process,
    file: &Path,
    cause: &str,
    screen: &[&str],
) {
    let scope = ["--pid", &process.pid().to_string()];
    let (whole, waits) = (Recorder::start(&scope), Waits::watch());
    // It comes last, or the time that the others take to start would thin out the wait.
    let brief = Recorder::start(&scope);
    let obstacle = obstacle();
    process.resume();
    stuck(brief, cause, &process).0.assert_first_screen(screen);
    drop(obstacle);
    process.finish().succeeded();
    let recording = whole.finish();
    recording.assert_cause(file, cause);
    waits.agree_with(&recording, &[file]);
}

#[test]
fn a_fuse_server_that_does_not_answer_is_remote_while_it_lasts_and_after() {
    needs!(Root, Filesystem("fuse"));
    isolated(|dir| {
        let reader = Process::paused(steps("name reader; pause; fail stat m/f").current_dir(dir));
        let screen = ["reader waits", "remote server", "1 in flight"];
        assert_stuck_at(
            || HungMount::on(dir.join("m")),
            reader,
            &dir.join("m/f"),
            "remote",
            &screen,
        );
    });
}

#[test]
fn any_other_sleep_names_the_kernels_function() {
    needs!(Root);
    let dir = Scratch::new();
    let recording = dir.record(&["--all"], &workload("blocked-reads fifo 200"));
    let rows = recording.by("path,op,cause,wchan").on(dir.join("fifo")).with("op", "read");
    let asleep = rows.with("cause", "other");
    assert!(asleep.only().text("wchan").contains("pipe_read"), "{rows}");
    assert_within(asleep.only().time_ns, &waits(&recording)[0]);
    assert_eq!((asleep.count(), rows.count()), (1, 1));
}

#[test]
fn waiting_for_deep_queues_blocks_as_long_as_fio_is_off_the_cpu() {
    needs!(Root, Program("fio"));
    on_slow_disk(|dir| {
        prepare(dir, "$W fill libaio 4; $W fill io_uring 4; sync libaio io_uring");
        let job = |engine| format!("--name={engine} --filename={engine} --ioengine={engine} ");
        // Nothing is to preempt fio: only full tracing would see that, as a part of a request's wait.
        let fio = format!(
            "exec chrt -f 1 fio --output-format=json --thread --disk_util=0 --clocksource=clock_gettime \
             --direct=1 --rw=randread --iodepth=32 --time_based --runtime=2 {} {}",
            job("libaio"),
            job("io_uring"),
        );
        let waits = Waits::watch();
        let recording = dir.record(&[], &shell(&fio));
        waits.agree_with(&recording, &["libaio", "io_uring"].map(|name| dir.join(name)));
        let json = &recording.stdout[recording.stdout.find("{\n").unwrap()..];
        let (report, rows) = (serde_json::from_str::<Value>(json).unwrap(), recording.by("path"));
        for job in report["jobs"].as_array().unwrap() {
            let (file, figure) =
                (dir.join(job["jobname"].as_str().unwrap()), |key| job[key].as_f64().unwrap());
            let off_cpu = figure("job_runtime")
                * 1e6
                * (1.0 - (figure("usr_cpu") + figure("sys_cpu")) / 100.0);
            let blocked = rows.on(&file).only().value("blocked_ns").as_f64().unwrap();
            assert!(
                (0.8..1.2).contains(&(blocked / off_cpu)),
                "{file:?}: {blocked}, and {off_cpu}"
            );
            recording.assert_cause(&file, "async");
        }
        let process = &recording.report()["processes"][0];
        let waited = process["wait"].as_f64().unwrap() * process["life_ns"].as_f64().unwrap();
        assert!((1.5e9..process["life_ns"].as_f64().unwrap()).contains(&waited), "{process}");
        recording.assert_first_screen(&["fio waits", "async"]);
    });
}

#[test]
fn the_device_names_who_loads_it_from_outside_the_scope_and_no_file_of_theirs() {
    needs!(Root);
    on_slow_disk(|dir| {
        std::os::unix::fs::symlink(crate::support::workloads_path(), dir.join("outsider")).unwrap();
        let outsider =
            Process::spawn(shell("exec ./outsider extend-direct secret 600").current_dir(dir));
        wait_until("it writes", || dir.join("secret").exists().then_some(()));
        let recording = dir.record(&[], &workload("commits f 1.5 50"));
        let (report, (name, _)) = (recording.report(), device_of(dir));
        let device = report["devices"].as_array().unwrap().iter().find(|it| it["device"] == *name);
        let users = device.unwrap()["users"].as_array().unwrap();
        let user = users.iter().find(|user| user["comm"] == "outsider").expect("the outsider");
        assert_eq!(user["pid"], outsider.pid());
        let written = user["write_bytes"].as_u64().unwrap();
        assert!((4096..=dir.join("secret").metadata().unwrap().len()).contains(&written), "{user}");
        assert!(!report.to_string().contains("secret"));
    });
}

#[test]
fn without_its_hook_time_has_no_cause_and_a_fault_no_time() {
    needs!(Root);
    let dir = Scratch::new();
    prepare(&dir, "$W fill mapped 1; $W evict mapped");
    let mut command = shell("$W blocked-locks; $W map-read mapped");
    let recording = dir.record(&[], command.env("IORTOP_WITHOUT", "task_switched"));
    let rows = recording.by("path,syscall,cause").below(&dir);
    assert!(
        rows.iter().all(|row| row.value("cause").is_null() && row.value("blocked_ns").is_null())
    );
    assert_within(
        rows.with("syscall", "flock").on(dir.join("flock")).only().time_ns,
        &waits(&recording)[0],
    );
    let faults = rows.with("syscall", "fault");
    assert_eq!((faults.only().time_ns, faults.disk_read()), (None, MIB));
    assert!(recording.stderr.contains("the causes of time"), "{}", recording.stderr);
}
