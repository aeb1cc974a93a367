//! Running other programs, and the places that tasks share.

use std::cell::Cell;
use std::env;
use std::ffi::OsStr;
use std::fmt::Display;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::ScopedJoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

/// The top of the repository.
pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.ancestors().nth(2).expect("xtask lives in crates/")
}

/// Cargo's build directory. Whatever a task makes or fetches goes below it.
pub fn target() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Where the tools that [`crate::install`] fetches go.
pub fn tools() -> PathBuf {
    target().join("tools")
}

/// `PATH`, with the fetched tools first and the administrator's directories last.
pub fn search_path() -> Vec<PathBuf> {
    let mut path = Vec::from(["bin", "conda/bin", "venv/bin"].map(|dir| tools().join(dir)));
    path.extend(env::var_os("PATH").iter().flat_map(env::split_paths));
    path.extend(["/usr/sbin", "/sbin"].map(PathBuf::from));
    path
}

/// The program that [`command`] would run under this name.
pub fn which(program: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    search_path().into_iter().map(|dir| dir.join(program)).find(runs)
}

/// A command that runs at the top of the repository and finds the fetched tools.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    if let Ok(path) = env::join_paths(search_path()) {
        command.env("PATH", path);
    }
    // `cargo run` describes xtask's own package in these. Build scripts that watch them would run
    // again whenever a build moved between xtask and plain cargo.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

/// The cargo that started xtask.
pub fn cargo() -> Command {
    command(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Like [`command`], through `sudo` unless this is root already.
pub fn as_root(program: impl AsRef<OsStr>) -> Command {
    if is_root() {
        return command(program);
    }
    let mut sudo = command("sudo");
    sudo.arg(program);
    sudo
}

/// Announces a step on standard error.
pub fn say(step: impl Display) {
    eprintln!("==> {step}");
}

/// Waits for a thread, and panics if it did.
pub fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

thread_local! {
    static CPU_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// The CPU time of the programs that this thread has [waited](wait) for, with their children.
pub fn cpu_time() -> Duration {
    CPU_TIME.get()
}

/// Counts CPU time that was spent on this thread's behalf.
pub fn add_cpu_time(time: Duration) {
    CPU_TIME.set(cpu_time() + time);
}

/// [`Child::wait`], which also counts the child's CPU time.
pub fn wait(child: Child) -> io::Result<ExitStatus> {
    let (mut status, mut usage) = (0, MaybeUninit::<libc::rusage>::uninit());
    // SAFETY: both pointers are valid for writing.
    if unsafe { libc::wait4(child.id().cast_signed(), &mut status, 0, usage.as_mut_ptr()) } < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: `wait4` has filled it in.
    let usage = unsafe { usage.assume_init() };
    for time in [usage.ru_utime, usage.ru_stime] {
        add_cpu_time(Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000));
    }
    Ok(ExitStatus::from_raw(status))
}

/// Ways to run a command whose errors name it.
pub trait Run {
    /// Runs it on xtask's own streams. It must succeed.
    fn run(&mut self) -> Result<()>;

    /// Runs it and returns its standard output, trimmed. It must succeed.
    fn read(&mut self) -> Result<String>;

    /// Runs it, and returns how it ended and its standard output.
    fn read_with_status(&mut self) -> Result<(ExitStatus, String)>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = wait(spawn(self)?)?;
        ensure!(status.success(), "`{}` failed ({status})", words(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let (status, output) = self.read_with_status()?;
        ensure!(status.success(), "`{}` failed ({status})", words(self));
        Ok(output.trim().to_owned())
    }

    fn read_with_status(&mut self) -> Result<(ExitStatus, String)> {
        let mut child = spawn(self.stdout(Stdio::piped()).stderr(Stdio::inherit()))?;
        let mut output = Vec::new();
        child.stdout.take().expect("it is piped").read_to_end(&mut output)?;
        Ok((wait(child)?, String::from_utf8_lossy(&output).into_owned()))
    }
}

fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().with_context(|| format!("cannot run `{}`", words(command)))
}

fn words(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
}
