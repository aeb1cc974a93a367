//! Real stacks, taken with ptrace from a C program that is built without frame pointers.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::*;

const CHAIN: [&str; 5] = ["commit", "append", "private_step", "stop_here", "kill"];
const COPIED: usize = 32 << 10;
/// Above every real pid.
const NO_PROCESS: Pid = Pid(1 << 30);

pub(super) fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?} failed");
}

pub(super) fn compile(directory: &Path, name: &str, flags: &[&str]) -> PathBuf {
    let (source, program) = (directory.join("chain.c"), directory.join(name));
    fs::write(&source, include_str!("chain.c")).unwrap();
    let mut cc = Command::new("cc");
    run(cc.args(["-O2", "-fomit-frame-pointer"]).args(flags).arg(source).arg("-o").arg(&program));
    program
}

/// The program, stopped at the end of its chain.
struct Stopped {
    directory: tempfile::TempDir,
    child: std::process::Child,
    pid: Pid,
    registers: Registers,
    stack: Vec<u8>,
    mappings: Vec<Mapping>,
}

impl Stopped {
    fn new(flags: &[&str], chain: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let child =
            Command::new(compile(directory.path(), "chain", flags)).arg(chain).spawn().unwrap();
        let pid = Pid(child.id());
        let registers = registers_once_stopped(pid.0 as libc::pid_t);
        let mut stack = vec![0; COPIED];
        let memory = File::open(format!("/proc/{pid}/mem")).unwrap();
        let copied = memory.read_at(&mut stack, registers.sp).unwrap();
        stack.truncate(copied);
        let maps = fs::read(format!("/proc/{pid}/maps")).unwrap();
        let mappings = maps.split(|&byte| byte == b'\n').filter_map(maps::parse).collect();
        Self { directory, child, pid, registers, stack, mappings }
    }

    fn program(&self) -> PathBuf {
        self.directory.path().join("chain")
    }

    fn end(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// An unwinder that has been told of the mappings, as if they were those of `NO_PROCESS`.
    fn told(&self) -> Unwinder {
        let mut unwinder = unwinder();
        unwinder.execed(NO_PROCESS);
        for mapping in &self.mappings {
            unwinder.mapped(NO_PROCESS, mapping.clone());
        }
        unwinder
    }

    fn names(&self, unwinder: &mut Unwinder, pid: Pid) -> Vec<String> {
        unwinder.unwind(pid, self.registers, &self.stack).iter().map(Name::to_string).collect()
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        self.end();
    }
}

fn registers_once_stopped(pid: libc::pid_t) -> Registers {
    let mut words = [0u64; 34];
    let mut buffer =
        libc::iovec { iov_base: words.as_mut_ptr().cast(), iov_len: size_of_val(&words) };
    let null = std::ptr::null_mut::<libc::c_int>();
    // SAFETY: `pid` is this test's child, and the kernel writes at most `iov_len` bytes to `words`.
    unsafe {
        assert_eq!(libc::waitpid(pid, null, libc::WUNTRACED), pid);
        assert_eq!(libc::ptrace(libc::PTRACE_SEIZE, pid, null, null), 0);
        assert_eq!(libc::waitpid(pid, null, 0), pid);
        assert_eq!(
            libc::ptrace(libc::PTRACE_GETREGSET, pid, libc::NT_PRSTATUS as usize, &raw mut buffer),
            0
        );
    }
    // The order of `struct user_regs_struct`.
    if cfg!(target_arch = "aarch64") {
        Registers { ip: words[32], sp: words[31], fp: words[29], lr: words[30] }
    } else {
        Registers { ip: words[16], sp: words[19], fp: words[4], lr: 0 }
    }
}

fn unwinder() -> Unwinder {
    Unwinder::new(Bytes(64 << 20))
}

/// Asserts that the stack is whole, and that below `main` it is `callers` and then the chain.
#[track_caller]
fn assert_chain(names: &[String], callers: &[&str]) {
    let expected = [&["main"], callers, &CHAIN].concat();
    assert_eq!(names[0], "_start", "{names:?}");
    assert_eq!(names[names.len().saturating_sub(expected.len())..], expected, "{names:?}");
}

#[test]
fn a_running_program_gives_its_chain_however_it_is_linked() {
    for flags in [&["-pie"][..], &["-no-pie"], &["-static"]] {
        let stopped = Stopped::new(flags, "plain");
        assert_chain(&stopped.names(&mut unwinder(), stopped.pid), &[]);
    }
}

#[test]
fn a_child_that_has_exited_is_unwound_from_its_parents_mappings_until_it_execs() {
    let mut stopped = Stopped::new(&[], "plain");
    let (mut unwinder, child) = (stopped.told(), Pid(NO_PROCESS.0 + 1));
    stopped.end();
    unwinder.forked(NO_PROCESS, child);
    unwinder.exited(NO_PROCESS);
    assert_chain(&stopped.names(&mut unwinder, child), &[]);
    unwinder.execed(child);
    assert_eq!(stopped.names(&mut unwinder, child), ["[truncated]", "[unknown]"]);
}

#[test]
fn a_program_that_has_exited_is_unwound_through_code_segments_that_the_probe_did_not_tell_of() {
    for kind in ["-pie", "-no-pie"] {
        let mut stopped = Stopped::new(&[kind, "-Wl,--section-start=.text=0x900000"], "plain");
        let is_own = |mapping: &Mapping| mapping.path.ends_with(b"/chain");
        assert!(stopped.mappings[..2].iter().all(is_own), "{:?}", stopped.mappings);
        stopped.mappings.remove(1);
        stopped.end();
        assert_chain(&stopped.names(&mut stopped.told(), NO_PROCESS), &[]);
    }
}

#[test]
fn a_function_without_a_symbol_is_named_for_its_file_and_not_its_neighbour() {
    let stopped = Stopped::new(&["-s", "-rdynamic"], "plain");
    let names = stopped.names(&mut unwinder(), stopped.pid);
    assert_eq!(names[names.len() - 5..], ["commit", "append", "[chain]", "stop_here", "kill"]);
}

#[test]
fn a_stack_deeper_than_its_copy_is_marked_at_the_root() {
    let stopped = Stopped::new(&[], "deep");
    let names = stopped.names(&mut unwinder(), stopped.pid);
    let (recursion, chain) = names[1..].split_at(names.len() - 1 - CHAIN.len());
    assert_eq!(names[0], "[truncated]");
    assert!(recursion.len() > 25 && recursion.iter().all(|name| name == "descend"), "{names:?}");
    assert_eq!(chain, CHAIN);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_signal_handler_leads_back_to_what_it_interrupted() {
    let stopped = Stopped::new(&[], "signal");
    let names = stopped.names(&mut unwinder(), stopped.pid);
    assert_chain(&names, &["interrupted", "kill", "[libc.so.6]", "on_signal"]);
}

#[test]
fn generated_code_is_named_from_the_perf_map() {
    let stopped = Stopped::new(&[], "jit");
    let named = stopped.names(&mut unwinder(), stopped.pid);
    fs::remove_file(format!("/tmp/perf-{}.map", stopped.pid)).unwrap();
    assert_chain(&named, &["generate", "JS:save app.js:3"]);
    assert_chain(&stopped.names(&mut unwinder(), stopped.pid), &["generate", "[unknown]"]);
}

#[test]
fn another_file_or_a_fifo_at_the_programs_path_gives_no_names() {
    let stopped = Stopped::new(&[], "plain");
    let copy = stopped.directory.path().join("copy");
    fs::copy(stopped.program(), &copy).unwrap();
    fs::rename(&copy, stopped.program()).unwrap();
    let names = stopped.names(&mut stopped.told(), NO_PROCESS);
    assert_eq!(names[names.len() - 2..], ["[chain]", "kill"]);

    fs::remove_file(stopped.program()).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, stopped.program(), rustix::fs::Mode::RWXU).unwrap();
    assert_eq!(stopped.names(&mut stopped.told(), NO_PROCESS), names);
}

#[test]
fn damaged_programs_and_stacks_give_some_answer_and_no_panic() {
    let mut stopped = Stopped::new(&[], "plain");
    let sound = fs::read(stopped.program()).unwrap();
    let damaged = stopped.directory.path().join("damaged");
    let inode = File::create(&damaged).unwrap().metadata().unwrap().ino();
    for mapping in stopped.mappings.iter_mut().filter(|mapping| mapping.path.ends_with(b"/chain")) {
        (mapping.path, mapping.inode) = (damaged.to_str().unwrap().into(), inode);
    }
    let mut seed = 1u64;
    let mut random = |below: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % below
    };
    // Most of a small program is padding, where damage would go unread.
    let used: Vec<usize> = (0..sound.len() - 8).filter(|&at| sound[at] != 0).collect();
    let sound_stack = stopped.stack.clone();
    let mut unwinder = stopped.told();
    let mut answers = std::collections::BTreeSet::new();

    for round in 0..300 {
        let mut bytes = sound.clone();
        for _ in 0..30 {
            bytes[used[random(used.len())] + random(8)] =
                [0xff, 0x80, random(256) as u8][random(3)];
        }
        // Each length makes it another file to the cache.
        bytes.resize(if round % 10 == 0 { random(sound.len()) } else { sound.len() + round }, 0);
        fs::write(&damaged, bytes).unwrap();
        stopped.stack.clone_from(&sound_stack);
        stopped.stack[random(256)] = random(256) as u8;
        for mapping in &stopped.mappings {
            unwinder.mapped(NO_PROCESS, mapping.clone());
        }
        let names = stopped.names(&mut unwinder, NO_PROCESS);
        assert_eq!(names.last().unwrap(), "kill");
        answers.insert(names);
    }
    assert!(answers.len() > 10, "the damage did not reach the tables: {answers:?}");
}
