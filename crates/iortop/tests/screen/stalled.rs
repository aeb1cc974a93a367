//! Output that hangs: a terminal or a pipe that nobody reads, and a frozen filesystem.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::pty::Pty;
use crate::support::{
    FrozenDisk, Process, Rows, Scratch, iortop, iortop_path, isolated, needs, run, shell,
    wait_until, workloads_path,
};

/// `iortop ARGS -- CMD`, where CMD writes to `NAME` until it is ended, and leaves its pid in
/// `NAME.pid`. `dir` is also where a snapshot goes that cannot go to its own place.
fn tracing(dir: &Path, args: &str, name: &str) -> Command {
    let mut command = iortop();
    command.args(args.split(' ')).args(["--", "sh", "-c"]);
    command.arg(format!("echo $$ > {name}.pid; exec $W steady {name}"));
    command.current_dir(dir).env("TMPDIR", dir).env("W", workloads_path());
    command
}

fn await_command(dir: &Path, name: &str) {
    wait_until("the command writes", || {
        fs::metadata(dir.join(name)).ok().filter(|it| it.len() > 0)
    });
}

#[track_caller]
fn assert_ended(dir: &Path, name: &str) {
    let pid = fs::read_to_string(dir.join(format!("{name}.pid"))).unwrap();
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
    assert!(!stat.is_ok_and(|stat| !stat.contains(") Z ")), "the command of {name} runs on");
}

#[track_caller]
fn assert_saved(dir: &Path, name: &str) {
    let rows = run(iortop().arg("export").arg(dir.join(format!("{name}.ior.zst"))));
    assert!(Rows::parse(&rows).on(dir.join(name)).written() > 0, "{rows}");
    assert_ended(dir, name);
}

fn terminate(child: &Child) {
    kill_process(Pid::from_child(child), Signal::TERM).unwrap();
}

fn status(child: &mut Child) -> ExitStatus {
    wait_until("iortop exits", || child.try_wait().unwrap())
}

// The commands run side by side, so that their time limits pass together.
#[test]
fn when_nobody_reads_a_signal_or_the_duration_still_saves_and_ends_the_command() {
    needs!(Root);
    let dir = Scratch::new();
    let mut screen = Pty::spawn(&tracing(&dir, "-o screen.ior.zst", "screen"), 160, 40);
    let mut record = Pty::spawn(&tracing(&dir, "record -o record.ior.zst", "record"), 160, 40);
    let mut trace = Pty::spawn(&tracing(&dir, "trace", "trace"), 160, 40);
    screen.sees("/screen ").stop_output();
    record.sees("recording").stop_output();
    trace.sees("/trace").stop_output();

    let (_reader, pipe) = std::io::pipe().unwrap();
    let room = rustix::pipe::fcntl_getpipe_size(&pipe).unwrap();
    rustix::io::write(&pipe, &vec![0; room]).unwrap();
    let piped = |args, name| {
        let (out, err) = (pipe.try_clone().unwrap(), pipe.try_clone().unwrap());
        tracing(&dir, args, name).stdout(out).stderr(err).spawn().unwrap()
    };
    let (mut snapshot, mut lines) = (piped("record -o -", "piped"), piped("trace -d 1", "timed"));
    run(Command::new("mkfifo").arg(dir.join("fifo")));
    let unopened = Process::spawn(&mut tracing(&dir, "record -d 1 -o fifo", "unopened"));

    // A person at a pager is waited for. This one starts to read when the others have given up.
    let pager = "ln -s /bin/sh less; $0 trace -d 1 -- $W write paged 3000 1 | \
                 ./less -c 'until [ -e go ]; do sleep 0.1; done; grep -c write.*/paged; true'";
    let paged = Process::spawn(shell(pager).arg(iortop_path()).current_dir(&dir));

    await_command(&dir, "record");
    for terminal in [&mut screen, &mut record, &mut trace] {
        terminal.signal(Signal::TERM);
    }
    await_command(&dir, "piped");
    terminate(&snapshot);

    assert_eq!([screen.exit_code(), record.exit_code(), trace.exit_code()], [0, 128 + 15, 1]);
    assert_eq!([status(&mut snapshot).code(), status(&mut lines).code()], [Some(1); 2]);
    let rescued = fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path());
    let rescued = rescued.filter(|path| path.to_string_lossy().contains("-default-")).last();
    fs::rename(rescued.unwrap(), dir.join("piped.ior.zst")).unwrap();
    ["screen", "record", "piped"].iter().for_each(|name| assert_saved(&dir, name));
    ["trace", "timed"].iter().for_each(|name| assert_ended(&dir, name));
    let unopened = unopened.finish();
    assert!(unopened.stderr.contains("cannot write fifo: nothing has read it"), "{unopened:?}");
    assert!(!dir.join("unopened.pid").exists());
    dir.file("go", "");
    assert_eq!(paged.finish().stdout, "3000\n");
}

#[test]
fn on_a_frozen_filesystem_every_command_ends_and_a_recording_is_saved_elsewhere() {
    needs!(Root, Program("mkfs.ext4"), Program("fsfreeze"));
    isolated(|dir| {
        let start = || {
            let record =
                Process::spawn(&mut tracing(dir, "record -o disk/record.ior.zst", "record"));
            let trace = Process::spawn(&mut tracing(dir, "trace -o disk/lines", "trace"));
            let log = File::create(dir.join("disk/log")).unwrap();
            let logged = tracing(dir, "record -o logged.ior.zst", "logged").stderr(log).spawn();
            let screen = ["quit", "keys"].map(|name| {
                Pty::spawn(&tracing(dir, &format!("-o disk/{name}.ior.zst"), name), 200, 40)
            });
            for name in ["record", "trace", "logged", "quit", "keys"] {
                await_command(dir, name);
            }
            (record, trace, logged.unwrap(), screen)
        };
        let ((record, trace, mut logged, [mut quit, mut keys]), _disk) =
            FrozenDisk::on(dir.join("disk"), start);
        let late = Process::spawn(&mut tracing(dir, "record -d 1 --output-dir disk/new", "late"));
        keys.sees("/keys ").press("s2").sees("WAIT");
        quit.sees("/quit ").signal(Signal::TERM);
        record.signal(Signal::TERM);
        trace.signal(Signal::TERM);
        terminate(&logged);

        assert_eq!(status(&mut logged).code(), Some(128 + 15));
        for line in
            ["export logged.ior.zst", "merge logged.ior.zst", "diff logged.ior.zst logged.ior.zst"]
        {
            let mut command = iortop();
            command.args(line.split(' ')).args(["-o", "disk/out"]).current_dir(dir);
            let mut writer = command.spawn().unwrap();
            wait_until("its write is stuck", || has_stuck_worker(writer.id()).then_some(()));
            terminate(&writer);
            assert_eq!(status(&mut writer).signal(), Some(15), "{line}");
        }
        for (process, words) in
            [(record, "the recording is in"), (trace, "disk/lines"), (late, "disk/new")]
        {
            let ended = process.finish();
            assert_eq!(ended.status.code(), Some(1), "{ended:?}");
            let told = ["its filesystem has not answered", "try: another filesystem", words];
            assert!(told.iter().all(|words| ended.stderr.contains(words)), "{ended:?}");
        }
        keys.sees("has not answered").sees_line(&["save to:", dir.to_str().unwrap()]);
        keys.press(crate::support::pty::ENTER).sees("iortop --replay").quit();
        assert_eq!(quit.sees("elsewhere it was saved").exit_code(), 1);
        ["record", "logged", "quit", "keys"].iter().for_each(|name| assert_saved(dir, name));
        assert_ended(dir, "trace");
    });
}

/// Whether a child of `pid` is in uninterruptible sleep.
fn has_stuck_worker(pid: u32) -> bool {
    let processes = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path());
    let mut stats = processes.filter_map(|process| fs::read_to_string(process.join("stat")).ok());
    stats.any(|stat| stat.contains(&format!(") D {pid} ")))
}
