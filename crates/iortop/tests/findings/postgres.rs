//! PostgreSQL under pgbench: alone, and on a disk that fio floods.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::assert_quiet;
use crate::support::daemon::{Daemon, files, report};
use crate::support::{
    Need, Process, Recording, Scratch, Waits, device_of, find_program, lacks, needs, on_slow_disk,
    run, shell, wait_until,
};

/// Debian keeps the server's programs out of `PATH`.
fn programs() -> Option<PathBuf> {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debian = versions
        .map(|version| version.path().join("bin"))
        .filter(|bin| bin.join("initdb").exists());
    debian.max().or_else(|| {
        let found = (!lacks(&[Need::Program("initdb")])).then(|| find_program("initdb"))??;
        Some(found.canonicalize().ok()?.parent()?.into())
    })
}

/// A database with pgbench's tables, on a slow disk.
struct Database<'a> {
    dir: &'a Scratch,
    programs: PathBuf,
}

impl Database<'_> {
    fn with(body: impl FnOnce(&Database)) {
        needs!(Root, Program("setpriv"));
        let Some(programs) = programs() else { return };
        on_slow_disk(|dir| {
            std::os::unix::fs::chown(dir, Some(65534), Some(65534)).unwrap();
            let database = Database { dir, programs };
            run(&mut database.as_nobody("initdb --no-sync -U bench --locale C"));
            run(&mut database.serving("pgbench -q -i -s 2"));
            body(&database);
        });
    }

    fn as_nobody(&self, script: &str) -> Command {
        let mut command =
            shell("exec setpriv --reuid 65534 --regid 65534 --clear-groups sh -c \"$SCRIPT\"");
        command
            .env("SCRIPT", script)
            .env("PATH", format!("{}:/usr/bin:/bin", self.programs.display()));
        command
            .env("PGDATA", self.dir.join("data"))
            .env("PGHOST", &**self.dir)
            .env("PGPORT", "5432");
        command.env("PGUSER", "bench").env("PGDATABASE", "postgres").current_dir(self.dir);
        command
    }

    /// The server listens only on a socket in its own directory, and is stopped however this ends.
    fn serving(&self, work: &str) -> Command {
        self.as_nobody(&format!(
            "pg_ctl -s -w -t 600 -l log -o \"-c listen_addresses= -k $PGHOST\" start || exit
             {work}; status=$?; pg_ctl -s -w -t 600 stop; exit $status"
        ))
    }
}

#[test]
fn alone_it_raises_nothing() {
    Database::with(|database| {
        let work = database.serving("pgbench -c 1 -t 1500 && pgbench -c 4 -t 1000");
        assert_quiet(database.dir, &work, 10_000);
    });
}

const FLOOD: &str = "fio --name=flood --size=16m --rw=randwrite --bs=64k --direct=1 --ioengine=libaio \
    --iodepth=16 --time_based --thread --disk_util=0 --output=/dev/null";

#[track_caller]
fn assert_fio_is_blamed(recording: &Recording, device: &str) {
    recording.assert_explained();
    let finding = recording.finding("noisy-neighbour", &["which fio keeps busy", device]);
    assert_eq!(finding["comm"], "postgres");
    recording.assert_first_screen(&["postgres waits", &format!("{device}, which fio keeps busy")]);
}

#[test]
fn beside_fio_both_are_named_whether_or_not_fio_is_in_the_scope() {
    Database::with(|database| {
        let (dir, (device, _)) = (database.dir, device_of(database.dir));
        let both = database.serving(&format!("{FLOOD} --runtime=5 & pgbench -n -T 5; wait"));
        assert_fio_is_blamed(&dir.record(&[], &both), &device);

        let _flood = Process::spawn(shell(&format!("exec {FLOOD} --runtime=600")).current_dir(dir));
        let waits = Waits::watch();
        let recording = dir.record(&[], &database.serving("pgbench -n -T 4"));
        assert_fio_is_blamed(&recording, &device);
        let waits = waits.agree_with(&recording, &[dir.join("data")]);
        waits.finding("noisy-neighbour", &["postgres", "which fio keeps busy"]);
    });
}

#[test]
fn the_daemon_saves_one_incident_that_names_the_file_the_cause_and_the_culprit() {
    Database::with(|database| {
        let (dir, (device, _), history) = (database.dir, device_of(database.dir), Scratch::new());
        let trigger = "comm=postgres op=sync latency>80ms";
        let mut work =
            database.serving("echo ready; read go; pgbench -n -T 600 & read stop; kill $!");
        let mut server = Process::paused(&mut work);
        let mut daemon = Daemon::start(&history, &["--waits-only", "--trigger", trigger]);
        server.resume();
        let flood = format!("exec {FLOOD} --iodepth=256 --runtime=600");
        let flood = Process::spawn(shell(&flood).current_dir(dir));
        daemon.process.await_stderr("iortop: saved");
        let said = daemon.stop();
        drop(flood);
        server.finish();

        let [incident] = &files(history.join("incidents"))[..] else { panic!("{said}") };
        let (wal, report) = (format!("of {}/data/pg_wal/", dir.display()), report(incident));
        let blame = format!("for the disk {device}, which fio keeps busy");
        for text in [said, report["notes"].to_string()] {
            assert!([&*wal, "postgres waits", &blame].iter().all(|it| text.contains(it)), "{text}");
        }
        assert!(report["verdict"].to_string().contains(&blame), "{}", report["verdict"]);
    });
}

#[test]
fn a_flooded_device_is_as_iostat_has_it() {
    needs!(Root, Program("fio"), Program("iostat"));
    on_slow_disk(|dir| {
        let (device, _) = device_of(dir);
        let _flood = Process::spawn(shell(&format!("exec {FLOOD} --runtime=600")).current_dir(dir));
        let in_flight = format!("/sys/block/{device}/inflight");
        wait_until("the queue is deep", || {
            let writes = std::fs::read_to_string(&in_flight).unwrap();
            writes.split_whitespace().last()?.parse::<u32>().ok().filter(|writes| *writes > 8)
        });
        let recording = dir.record(&[], &shell(&format!("exec iostat -dxy -o JSON {device} 4 1")));
        let iostat: Value = serde_json::from_str(&recording.stdout).unwrap();
        let iostat = &iostat["sysstat"]["hosts"][0]["statistics"][0]["disk"][0];
        let report = recording.report();
        let ours = report["devices"].as_array().unwrap().iter().find(|it| it["device"] == *device);
        let figure = |key| ours.unwrap()[key].as_f64().unwrap();
        let seconds = figure("device_duration_ns") / 1e9;
        for (key, found) in [
            ("util", figure("utilisation") * 100.0),
            ("aqu-sz", figure("queue")),
            ("w_await", figure("wait_ns") / 1e6),
            ("w/s", figure("device_writes") / seconds),
            ("wkB/s", figure("device_write_bytes") / seconds / 1024.0),
        ] {
            let ratio = found / iostat[key].as_f64().unwrap();
            assert!((0.9..1.1).contains(&ratio), "{key} is {found}: {iostat}");
        }
    });
}
