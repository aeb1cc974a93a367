//! The commands of the real binary, as users run them.

mod daemonset;
mod diff;
mod directories;
mod export;
mod fixture;
mod hung_mount;
mod inputs;
mod log;
mod manual;
mod outputs;
mod partial;
mod planted;
mod record;
mod report;
mod stopping;
mod sudo;
#[path = "../support/mod.rs"]
mod support;
mod trace;
mod typing;
mod usage;
mod windows;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Finished, Process, Rows, Scratch};

/// A name that would act on a terminal or break a line, and its inert form.
const HOSTILE: &[u8] = b"a\xff\n\x1b[2J;\\b";
const INERT: &str = r"a\xff\x0a\x1b[2J;\\b";

/// `sh -c SCRIPT` in `dir`, where `iortop` is the binary under test and `$W` the workloads.
fn script(dir: impl AsRef<Path>, script: &str) -> Command {
    let mut command = support::shell(script);
    let binary = support::iortop_path();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = binary.parent().map(PathBuf::from).into_iter().chain(std::env::split_paths(&path));
    command.current_dir(dir).env("PATH", std::env::join_paths(path).unwrap());
    command.env("TZ", "UTC").env_remove("SUDO_UID").env_remove("NO_COLOR");
    command
}

fn attempt(dir: impl AsRef<Path>, line: &str) -> Finished {
    Process::spawn(&mut script(&dir, line)).finish()
}

/// The standard output of a line that must succeed.
#[track_caller]
fn output(dir: impl AsRef<Path>, line: &str) -> String {
    support::run(&mut script(&dir, line))
}

/// Starts a line whose one command is `iortop record` or `trace`, and waits for its probe.
fn started(dir: impl AsRef<Path>, line: &str) -> Process {
    let mut process = Process::spawn(&mut script(dir, &format!("exec {line}")));
    process.await_stderr("iortop: recording");
    process
}

/// Checks that a line ends with `status` and a message that has each of `words`.
#[track_caller]
fn fails(dir: impl AsRef<Path>, line: &str, status: i32, words: &[&str]) {
    let ended = attempt(dir, line);
    assert_eq!(ended.status.code(), Some(status), "{line}\n{}", ended.stderr);
    assert_has(&ended.stderr, words);
    assert!(!ended.stderr.contains("panicked"), "{line}\n{}", ended.stderr);
}

#[track_caller]
fn assert_has(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "no {word:?} in:\n{text}");
    }
}

#[track_caller]
fn assert_inert(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
}

/// The rows of `iortop export ARGUMENTS`.
#[track_caller]
fn rows(dir: impl AsRef<Path>, arguments: &str) -> Rows {
    Rows::parse(&output(dir, &format!("iortop export {arguments}")))
}

/// The one JSON object that a line prints.
#[track_caller]
fn json(dir: impl AsRef<Path>, line: &str) -> serde_json::Value {
    serde_json::from_str(&output(dir, line)).unwrap()
}

/// The words of the first line of `text` that has `mark`.
#[track_caller]
fn words_by<'a>(text: &'a str, mark: &str) -> Vec<&'a str> {
    let line = text.lines().find(|line| line.contains(mark));
    line.unwrap_or_else(|| panic!("no {mark:?} in:\n{text}")).split_whitespace().collect()
}

/// The names in a directory, sorted.
fn listing(dir: impl AsRef<Path>) -> Vec<String> {
    let names = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

/// A `workloads steady` that writes to `name` until it is dropped.
fn service(dir: &Scratch, name: impl AsRef<OsStr>) -> Process {
    let file = dir.join(name.as_ref());
    let process = Process::spawn(support::workload("steady").arg(&file));
    support::wait_until("the service has started", || file.exists().then_some(()));
    process
}

fn is_alive(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
