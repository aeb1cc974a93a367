//! Machines and users that cannot trace, and the least that can.

use std::path::PathBuf;
use std::process::Command;

use crate::common::{NOBODY, written};
use crate::support::{
    Finished, Process, Recorder, Scratch, iortop_path, isolated, mount, needs, run, steps,
    unwrapped, workload,
};

/// One message with the cause and a remedy, and status 1.
#[track_caller]
pub fn assert_refused(refusal: &Finished, cause: &str) {
    let message = &refusal.stderr;
    let lines: Vec<_> = message.lines().collect();
    assert_eq!(refusal.status.code(), Some(1), "{message}");
    assert_eq!(lines.iter().filter(|line| line.starts_with("iortop: ")).count(), 1, "{message}");
    assert!(lines[0].contains(cause), "{cause:?} is not in:\n{message}");
    assert!(lines.len() <= 4 && lines[1].starts_with("  try: "), "{message}");
}

/// Records, then lets `hinder` give a way to start iortop in which tracing must fail for `cause`.
/// `doctor` must say the same, and the recording must still open.
pub fn cannot_trace_but_reads(dir: &Scratch, cause: &str, hinder: impl FnOnce() -> Vec<String>) {
    let recording = dir.record(&[], &workload("write f 2 21"));
    let (file, program) = (dir.join("earlier.ior.zst"), copy_of_iortop(dir));
    std::fs::write(&file, std::fs::read(&recording.file).unwrap()).unwrap();
    let wrapper = hinder();
    let iortop = |words: &[&str]| {
        let mut command = Command::new("env");
        command.args(["-u", "SUDO_UID"]).args(&wrapper).arg(&program).args(words).current_dir(dir);
        Process::spawn(&mut command).finish()
    };

    assert_refused(&iortop(&["record", "-o", "/dev/null", "--", "echo", "started"]), cause);
    let trace = iortop(&["trace", "--", "echo", "started"]);
    assert_refused(&trace, cause);
    assert_eq!(trace.stdout, "");
    let doctor = iortop(&["doctor"]);
    assert_eq!(doctor.status.code(), Some(1));
    assert!(doctor.stdout.contains(cause) && doctor.stdout.contains("try: "), "{}", doctor.stdout);

    let export = iortop(&["export", "--format", "jsonl", "earlier.ior.zst"]).succeeded();
    assert_eq!(written(&crate::support::Rows::parse(&export.stdout), dir), "f=42");
}

/// The build directory may be closed to other users. Only inside `isolated`, where no other thread
/// can fork while the copy is open for writing.
fn copy_of_iortop(dir: &Scratch) -> PathBuf {
    let copy = dir.join("iortop");
    if std::fs::hard_link(iortop_path(), &copy).is_err() {
        std::fs::copy(iortop_path(), &copy).unwrap();
    }
    copy
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

fn as_nobody(more: &str) -> Vec<String> {
    words(&format!("setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups {more}"))
}

#[test]
fn without_privileges_it_names_the_capabilities() {
    needs!(Root, Program("setpriv"));
    isolated(|dir| cannot_trace_but_reads(dir, "CAP_BPF", || as_nobody("")));
}

#[test]
fn without_btf_it_says_so() {
    needs!(Root);
    isolated(|dir| {
        cannot_trace_but_reads(dir, "BTF", || {
            mount("tmpfs", "/sys/kernel/btf", "");
            Vec::new()
        });
    });
}

#[test]
#[ignore = "sets a sysctl: `cargo xtask vm` runs it"]
fn without_the_bpf_compiler_it_names_the_sysctl() {
    needs!(Guest);
    const JIT: &str = "/proc/sys/net/core/bpf_jit_enable";
    struct Restore;
    impl Drop for Restore {
        fn drop(&mut self) {
            std::fs::write(JIT, "1").unwrap();
        }
    }
    isolated(|dir| {
        let _restore = Restore;
        cannot_trace_but_reads(dir, "bpf_jit_enable", || {
            std::fs::write(JIT, "0").unwrap();
            Vec::new()
        });
    });
}

#[test]
fn cap_bpf_and_cap_perfmon_are_enough() {
    needs!(Root, Program("setpriv"));
    isolated(|dir| {
        let (wrapper, program) = (
            as_nobody("--inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon"),
            copy_of_iortop(dir),
        );
        let iortop = || {
            let mut command = Command::new(&wrapper[0]);
            command.args(&wrapper[1..]).arg(&program).env_remove("SUDO_UID");
            command
        };
        let doctor = run(iortop().arg("doctor"));
        let target = Process::paused(steps("open f; pause; write 5").current_dir(dir));
        let recorder = Recorder::launch(iortop(), &["--pid", &target.pid().to_string()], &[]);
        target.finish().succeeded();
        let recording = recorder.finish();
        assert_eq!(written(&recording.by("path"), dir), "f=5");
        // Debian's kernels let it load that program, but not attach it.
        let is_blind = |said: &str| {
            unwrapped(said).contains("cannot see the count and the time of page faults")
        };
        assert_eq!(is_blind(&doctor), is_blind(&recording.stderr), "{doctor}{}", recording.stderr);
    });
}
