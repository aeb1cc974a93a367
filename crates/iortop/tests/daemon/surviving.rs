//! Kills, power cuts, bad disks and steps of the clock.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use rustix::process::Signal;

use crate::Writer;
use crate::old::Old;
use crate::support::daemon::{Daemon, files, report, rows};
use crate::support::{
    FrozenDisk, Process, Scratch, iortop, isolated, mount, needs, run, shell, steps, wait_until,
};

/// What the daemon may lose.
const AT_RISK: Duration = Duration::from_secs(5);

fn names(dir: &Path) -> String {
    format!("{:#?}", files(dir))
}

#[test]
fn killed_again_and_again_while_it_folds_it_loses_nothing_old_and_counts_nothing_twice() {
    needs!(Root);
    let dir = Scratch::new();
    let (history, mut writer) = (dir.join("history"), Writer::new(&dir));
    let old: Vec<_> = (1..=40).map(|run| Old::write(&history, run, 2)).collect();
    let calls: u64 = old.iter().map(|it| it.calls).sum();
    let replaced: Vec<_> = old[39].files.iter().map(|file| fs::read(file).unwrap()).collect();

    // The line comes between the new piece and the deletion of the old ones.
    for micros in [0, 300, 1_100, 4_000, 9_000, 23_000] {
        let mut daemon = writer.daemon(&history, &["-v"]);
        if old[0].files[0].exists() {
            daemon.process.await_stderr("folded into");
        }
        sleep(Duration::from_micros(micros));
        daemon.end(Signal::KILL);
        assert_eq!(Old::counted_in(&history), calls, "{}", names(&history));
    }
    // As a crash leaves it just after the oldest run was folded.
    for (file, bytes) in old[39].files.iter().zip(replaced) {
        fs::write(file, bytes).unwrap();
    }
    assert_eq!(Old::counted_in(&history), calls, "{}", names(&history));

    let daemon = writer.daemon(&history, &[]);
    writer.write();
    sleep(AT_RISK);
    daemon.end(Signal::KILL);
    assert_eq!(writer.counted_in(&history), 1);

    let daemon = writer.daemon(&history, &[]);
    let is_tidy = || {
        let is_folded = old.iter().flat_map(|it| &it.files).all(|file| !file.exists());
        is_folded && names(&history).matches(".partial").count() <= 1
    };
    wait_until("all is folded", || is_tidy().then_some(()));
    daemon.stop();
    assert_eq!((Old::counted_in(&history), writer.counted_in(&history)), (calls, 1));
    let alone = |file| rows(file, "host").with("host", "db1").count();
    assert_eq!(files(&history).iter().map(alone).sum::<u64>(), calls, "{}", names(&history));
    assert!(!names(&history).contains(".tmp"), "{}", names(&history));
}

/// Mounts an ext4 of the test's own, which is made unless it is there.
fn mount_disk(dir: &Scratch) -> PathBuf {
    let script = "PATH=$PATH:/usr/sbin; mkdir -p disk
        test -e image || mkfs.ext4 -q image 32m >/dev/null; mount -o loop image disk";
    run(shell(script).current_dir(dir));
    dir.join("disk")
}

#[test]
fn a_power_cut_takes_at_most_five_seconds() {
    needs!(Root, Program("mkfs.ext4"));
    isolated(|dir| {
        let (disk, mut writer) = (mount_disk(dir), Writer::new(dir));
        let history = disk.join("history");
        let daemon = writer.daemon(&history, &[]);
        // After the first sync, which comes at once.
        writer.write();
        writer.await_count(&history, 1);
        writer.write();
        sleep(AT_RISK);

        const SHUTDOWN: libc::Ioctl = 0x8004_587d;
        const WITHOUT_FLUSHING: u32 = 2;
        let root = File::open(&disk).unwrap();
        // SAFETY: the kernel reads one `u32`.
        assert_eq!(unsafe { libc::ioctl(root.as_raw_fd(), SHUTDOWN, &WITHOUT_FLUSHING) }, 0);
        drop(root);
        daemon.end(Signal::KILL);
        let unmount = || rustix::mount::unmount(&disk, rustix::mount::UnmountFlags::empty()).ok();
        wait_until("the disk is free", unmount);
        mount_disk(dir);
        assert_eq!(writer.counted_in(&history), 11);

        let daemon = writer.daemon(&history, &[]);
        writer.write();
        daemon.stop();
        assert_eq!(writer.counted_in(&history), 111);
    });
}

fn fill(disk: &Path) -> PathBuf {
    let filler = disk.join("filler");
    assert!(fs::write(&filler, vec![1; 2 << 20]).is_err());
    filler
}

#[test]
fn on_a_full_disk_it_records_on_in_memory_and_at_worst_saves_elsewhere() {
    needs!(Root);
    isolated(|dir| {
        let (disk, mut writer) = (dir.join("disk"), Writer::new(dir));
        mount("tmpfs", &disk, "size=1m");
        let (history, mut command) = (disk.join("history"), iortop());
        command.env("TMPDIR", dir.dir("elsewhere"));
        let mut daemon =
            Daemon::launch(command, &history, &["--pid", &writer.pid(), "--keep", "1h"]);
        writer.write();
        writer.await_count(&history, 1);

        let filler = fill(&disk);
        daemon.process.await_stderr("No space left on device");
        writer.write();
        daemon.process.await_stderr("has taken nothing for");
        assert_eq!(writer.counted_in(&history), 1);
        fs::remove_file(filler).unwrap();
        daemon.process.await_stderr("takes writes again");
        assert_eq!(writer.counted_in(&history), 11);

        fill(&disk);
        daemon.process.await_stderr("No space left on device");
        writer.write();
        let ended = daemon.end(Signal::TERM);
        assert_eq!(ended.status.code(), Some(1));
        assert!(ended.stderr.contains("what was not written is in"), "{}", ended.stderr);
        let merged = dir.join("merged.ior.zst");
        run(iortop()
            .arg("merge")
            .arg(&history)
            .args(files(dir.join("elsewhere")))
            .arg("-o")
            .arg(&merged));
        assert_eq!(writer.counted_in(&merged), 111);
    });
}

#[test]
fn a_stall_of_its_own_disk_is_one_incident_which_is_told_at_once_and_saved_afterwards() {
    needs!(Root, Program("mkfs.ext4"), Program("fsfreeze"));
    isolated(|dir| {
        let disk = mount_disk(dir);
        let history = disk.join("history");
        let mut victim =
            Process::paused(steps("open db; pause; write 7; pause").current_dir(&disk));
        let pid = victim.pid().to_string();
        let mut daemon =
            Daemon::start(&history, &["--pid", &pid, "--trigger", "op=write latency>2s"]);

        let frozen = FrozenDisk::of(&disk);
        victim.resume();
        daemon.process.await_stderr("recording on in memory");
        daemon.process.await_stderr("incident at");
        drop(frozen);
        victim.await_pause();
        daemon.process.await_stderr("iortop: saved");
        let said = daemon.stop();

        let db = disk.join("db");
        assert_eq!(said.matches("incident at").count(), 1, "{said}");
        let told =
            [&format!("write of {} by workloads {pid}", db.display()), "a frozen filesystem"];
        assert!(told.iter().all(|words| said.contains(words)), "{said}");
        let [incident] = &files(history.join("incidents"))[..] else { panic!("{said}") };
        let notes = report(incident)["notes"].to_string();
        assert!(told.iter().all(|words| notes.contains(words)), "{notes}");
        assert_eq!(rows(&history, "path").on(db).written(), 7);
    });
}

/// Adds the length of the file that `$AHEAD` names, in days, to the time of day.
const SHIFT_CLOCK: &str = r#"
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *time) {
    struct stat ahead;
    int outcome = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME && stat(getenv("AHEAD"), &ahead) == 0) time->tv_sec += ahead.st_size * 86400;
    return outcome;
}"#;

#[test]
fn after_a_step_of_the_clock_it_has_the_new_time_and_all_that_it_had_before() {
    needs!(Root, Program("cc"));
    let dir = Scratch::new();
    let (history, mut writer) = (dir.join("history"), Writer::new(&dir));
    dir.file("shift.c", SHIFT_CLOCK);
    run(Command::new("cc")
        .args(["-shared", "-fPIC", "-o", "shift.so", "shift.c"])
        .current_dir(&dir));
    let mut command = iortop();
    command.env("LD_PRELOAD", dir.join("shift.so")).env("AHEAD", dir.join("ahead"));
    let mut daemon = Daemon::launch(command, &history, &["--pid", &writer.pid(), "-v"]);
    // Ahead by more than is kept, and back again.
    for days in [30, 0] {
        writer.write();
        dir.file("ahead", " ".repeat(days));
        daemon.process.await_stderr("the clock was stepped");
    }
    writer.write();
    daemon.stop();

    assert_eq!(writer.counted_in(&history), 111);
    let tomorrow = jiff::Timestamp::try_from(SystemTime::now() + Duration::from_secs(86_400));
    let later = dir.join("later.ior.zst");
    let from = ["--from", &tomorrow.unwrap().to_string()];
    run(iortop().arg("merge").arg(&history).args(from).arg("-o").arg(&later));
    assert_eq!(writer.counted_in(&later), 10);
}
