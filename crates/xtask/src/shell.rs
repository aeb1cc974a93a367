//! Running other programs, and the places that tasks share.

use std::env;
use std::ffi::OsStr;
use std::fmt::Display;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::ScopedJoinHandle;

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
    let mut path = vec![tools().join("bin"), tools().join("venv/bin")];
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

/// Ways to run a command that fail, naming it, unless it succeeds.
pub trait Run {
    /// Runs it on xtask's own streams.
    fn run(&mut self) -> Result<()>;

    /// Runs it and returns its standard output, trimmed.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot run `{}`", words(self)))?;
        ensure!(status.success(), "`{}` failed ({status})", words(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.stderr(Stdio::inherit()).output();
        let output = output.with_context(|| format!("cannot run `{}`", words(self)))?;
        ensure!(output.status.success(), "`{}` failed ({})", words(self), output.status);
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

fn words(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
}
