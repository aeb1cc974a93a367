//! The live screen, on real workloads under the real probe.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;

use crate::support::pty::{DOWN, ENTER, ESCAPE, Pty};
use crate::support::{
    Process, Scratch, iortop, iortop_path, isolated, mount, needs, run, shell, wait_until,
    workloads_path,
};

/// `iortop ARGS` in `dir`, which also takes the output of its command.
fn watch(dir: &Path, args: &[&str]) -> Pty {
    Pty::spawn(
        iortop().args(args).current_dir(dir).env("TMPDIR", dir).env("W", workloads_path()),
        160,
        40,
    )
}

fn snapshots(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.to_string_lossy().ends_with(".ior.zst")).collect()
}

fn line_with(screen: &Pty, text: &str) -> String {
    screen.lines().into_iter().find(|line| line.contains(text)).unwrap()
}

#[test]
fn what_was_watched_frozen_and_saved_replays_with_the_same_figures() {
    needs!(Root);
    let dir = Scratch::new();
    let script = "echo ready; read _; $W write-sync journal 256 4096; echo ready; read _; $W write later 7 100; echo ready; read _";
    let mut workload = Process::paused(shell(script).current_dir(&dir));
    let mut live = watch(&dir, &["--pid", &workload.pid().to_string()]);
    live.sees("● live").press("ww").sees("everything");
    workload.resume();
    // An open, 256 writes of 4 KiB, as many syncs, and a close.
    let figures = ["/journal ", " 514 ", " 1.0M ", "workloads"];
    live.sees_line(&figures).press("4/fsync\r").sees("1 frame").press("n").sees("/journal › fsync");
    live.press("1 ").sees("frozen");

    workload.await_pause();
    workload.resume();
    workload.await_pause();
    live.press("s").sees("iortop --replay").sees_line(&figures);
    let frozen = line_with(&live, "/journal ");
    assert!(!live.screen().contents().contains("/later"));
    live.press(" ").sees_line(&["/later ", " 700B "]).quit().sees("iortop --replay");

    let [snapshot] = &snapshots(&dir)[..] else { panic!("one snapshot was saved") };
    let mut replay = watch(&dir, &["--replay", snapshot.to_str().unwrap()]);
    replay.sees("replay").sees(frozen.trim_end());
    assert!(!replay.screen().contents().contains("/later"));
    replay.quit();
}

#[test]
fn a_short_command_stays_on_screen_with_its_status_and_its_output() {
    needs!(Root);
    let dir = Scratch::new();
    let mut screen =
        watch(&dir, &["--", "sh", "-c", "$W write data 3 100; echo to the log; exit 7"]);
    screen.sees("exited 7").sees("everything").sees_line(&["/data ", " 300B "]);
    let log = line_with(&screen, "output is in");
    assert_eq!(fs::read_to_string(log.split_whitespace().last().unwrap()).unwrap(), "to the log\n");
    screen.quit();
}

#[test]
fn piped_input_goes_to_the_command_and_the_keys_to_the_screen() {
    needs!(Root);
    let dir = Scratch::new();
    let mut line = shell(r#"printf 'one\ntwo\n' | "$0" -- dd of=copy"#);
    line.arg(iortop_path()).current_dir(&dir).env("TMPDIR", &*dir);
    Pty::spawn(&line, 160, 40).sees("exited 0").quit();
    assert_eq!(fs::read(dir.join("copy")).unwrap(), b"one\ntwo\n");
    // From a terminal it gets nothing, or it would take the screen's keys.
    watch(&dir, &["--", "cat"]).sees("exited 0").quit();
}

#[test]
fn a_save_holds_the_calls_of_the_second_that_is_under_way() {
    needs!(Root);
    let dir = Scratch::new();
    let mut workload = Process::paused(
        shell("echo ready; read _; $W write data 3 100; echo ready; read _").current_dir(&dir),
    );
    let mut screen = watch(&dir, &["--pid", &workload.pid().to_string(), "-o", "now.ior.zst"]);
    screen.sees("● live");
    workload.resume();
    workload.await_pause();
    screen.press("s").quit();
    let export = run(iortop()
        .args(["export", "--format", "folded", "--by", "name", "--metric", "write"])
        .arg(dir.join("now.ior.zst")));
    assert_eq!(export, "data 300\n");
}

#[test]
fn a_signal_ends_the_command_and_leaves_the_snapshot_that_was_asked_for() {
    needs!(Root);
    let dir = Scratch::new();
    let mut screen =
        watch(&dir, &["-o", "out.ior.zst", "--", "sh", "-c", "echo $$ >pid; exec $W steady data"]);
    assert_eq!(screen.sees("/data ").signal(Signal::TERM).exit_code(), 0);
    screen.is_restored();
    let command = Path::new("/proc").join(fs::read_to_string(dir.join("pid")).unwrap().trim());
    wait_until("the command has gone", || (!command.exists()).then_some(()));
    watch(&dir, &["--replay", "out.ior.zst"]).sees("/data ").quit();
}

#[test]
fn hostile_names_are_escaped_aligned_and_inert() {
    needs!(Root);
    let dir = Scratch::new();
    let names: [(&[u8], &str); 8] = [
        (b"a\xff", r"a\xff"),
        (b"new\nline", r"new\x0aline"),
        (b"\x1b[2J\x1b]0;title\x07", r"\x1b[2J\x1b]0;title\x07"),
        (b"a;b", "a;b"),
        (b"<script>", "<script>"),
        (b"=1+1", "=1+1"),
        ("漢字".as_bytes(), "漢字"),
        ("🙂x".as_bytes(), "🙂x"),
    ];
    let mut command = iortop();
    command.args([
        "--by",
        "name",
        "--filter",
        "op=write",
        "--",
        "sh",
        "-c",
        r#"for f; do $W write "$f" 1 777; done"#,
        "sh",
    ]);
    command.args(names.map(|(name, _)| OsStr::from_bytes(name)));
    let mut screen = Pty::spawn(
        command.current_dir(&dir).env("TMPDIR", &*dir).env("W", workloads_path()),
        120,
        30,
    );
    screen.sees("exited 0");
    for (_, shown) in names {
        screen.sees_line(&[&format!(" {shown} "), "777B", "workloads"]);
    }
    let cells = screen.screen();
    let starts = |row, col| cells.contents_between(row, col, row, col + 4) == "777B";
    let columns: Vec<_> =
        (0..30).filter_map(|row| (0..115).find(|col| starts(row, *col))).collect();
    assert_eq!(columns, vec![columns[0]; names.len()]);

    screen
        .press("4/title\r")
        .sees("1 frame")
        .press("n")
        .sees(names[2].1)
        .press("F6")
        .sees("SLOWEST");
    screen
        .press("1/title op=write\r\r")
        .sees("STARTED BY")
        .press(ENTER)
        .sees(r#"workloads write \x1b[2J"#)
        .quit();
    let written = screen.bytes();
    assert!(
        str::from_utf8(&written)
            .is_ok_and(|text| !text.contains("\x1b]") && !text.contains('\x07'))
    );
}

#[test]
fn a_save_to_a_full_or_read_only_disk_says_so_keeps_the_data_and_offers_another_place() {
    needs!(Root);
    isolated(|dir| {
        mount("tmpfs", dir.join("full"), "size=4k");
        dir.file("full/filler", [1; 4096]);
        mount("tmpfs", dir.join("fixed"), "");
        run(Command::new("mount").args(["-o", "remount,ro"]).arg(dir.join("fixed")));
        for (place, why) in
            [("full", "No space left on device"), ("fixed", "Read-only file system")]
        {
            let spare = dir.dir(format!("spare-{place}"));
            let mut command = iortop();
            command
                .arg("--")
                .arg(workloads_path())
                .arg("write")
                .arg(spare.join("data"))
                .args(["3", "100"]);
            let mut screen =
                Pty::spawn(command.current_dir(dir.join(place)).env("TMPDIR", &spare), 160, 40);
            screen
                .sees("exited 0")
                .press("s")
                .sees(why)
                .sees_line(&["save to:", spare.to_str().unwrap()]);
            screen.press(ENTER).sees("iortop --replay").quit();
            assert_eq!(snapshots(&dir.join(place)), [] as [PathBuf; 0]);
            let saved = snapshots(&spare).pop().unwrap();
            watch(dir, &["--replay", saved.to_str().unwrap()])
                .sees_line(&["/data ", " 300B "])
                .quit();
        }
    });
}

#[test]
fn a_read_that_has_been_blocked_for_ten_seconds_shows_with_its_file_and_age() {
    needs!(Root);
    let dir = Scratch::new();
    let mut screen = watch(
        &dir,
        &["--all", "-o", "stuck.ior.zst", "--", "sh", "-c", "mkfifo pipe; exec cat <>pipe"],
    );
    let seconds =
        |line: &str| line.split_once("/pipe ! read ")?.1.split_once('s')?.0.parse::<f64>().ok();
    screen.until("it is 10 s old", |screen| {
        screen.rows(0, 160).any(|line| seconds(&line) >= Some(10.0))
    });
    screen
        .sees("1 in flight")
        .press("6")
        .sees("IN FLIGHT")
        .sees_line(&["cat ", "read", "waiting", "/pipe"]);
    screen.press("s").sees("iortop --replay").quit();
    watch(&dir, &["--replay", "stuck.ior.zst"])
        .sees_line(&["cat ", "read", "waiting", "/pipe"])
        .quit();
}

#[test]
fn a_frozen_picture_keeps_its_totals_while_memory_is_folded() {
    needs!(Root);
    let dir = Scratch::new();
    let script = "$W write first 5 100; echo ready; read _; seq 60000 | xargs rm -f; $W write last 9 100; echo ready; read _";
    let mut workload =
        Process::paused(shell(&format!("echo ready; read _; {script}")).current_dir(&dir));
    let mut screen = watch(
        &dir,
        &["--pid", &workload.pid().to_string(), "--max-memory", "8M", "--metric", "write"],
    );
    screen.sees("● live").press("ww");
    workload.resume();
    screen.sees_line(&["/first ", " 500B "]).press(" ").sees("frozen");
    workload.await_pause();
    workload.resume();
    workload.await_pause();
    screen.press(DOWN).press(ESCAPE).sees_line(&["frozen", "write 500B"]);
    screen.press(" ").sees_line(&["live", "write 1.4K"]).sees("detail folded").quit();
}

#[test]
fn the_log_waits_for_the_screen_to_close_unless_it_goes_elsewhere() {
    needs!(Root);
    let dir = Scratch::new();
    let start = |redirect: &str| {
        let mut command = shell(&format!("exec $0 -v -- $W write f 3 100 {redirect}"));
        Pty::spawn(command.arg(iortop_path()).current_dir(&dir).env("TMPDIR", &*dir), 120, 40)
    };
    // The end of the command has a segment sealed, which is logged while the screen is open.
    const SEALED: &str = "reason=Flush";

    let mut shared = start("");
    shared.sees("exited 0").quit().sees(SEALED);
    let written = String::from_utf8_lossy(&shared.bytes()).into_owned();
    let (_, opened) = written.split_once("\x1b[?1049h").unwrap();
    let (while_open, _) = opened.split_once("\x1b[?1049l").unwrap();
    assert!(!while_open.contains("INFO"), "{while_open:?}");

    let mut apart = start("2> log");
    apart.sees("exited 0");
    let is_logged = || fs::read_to_string(dir.join("log")).unwrap().contains(SEALED);
    wait_until("the log has it", || is_logged().then_some(()));
    apart.quit();
}
