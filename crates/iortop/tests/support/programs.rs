//! Where the programs under test are.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The iortop that cargo built, or the one named by `IORTOP_TEST_BINARY`.
pub fn iortop_path() -> PathBuf {
    env::var_os("IORTOP_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_iortop").into()).into()
}

/// A command for iortop that behaves the same whether or not the tests were started by `sudo`.
pub fn iortop() -> Command {
    let mut command = Command::new(iortop_path());
    // Cargo's adds hundreds of failed searches to every program that is traced.
    command.env_remove("LD_LIBRARY_PATH");
    for name in ["SUDO_UID", "SUDO_GID", "SUDO_USER", "DOAS_USER", "PKEXEC_UID"] {
        command.env_remove(name);
    }
    command
}

/// The `workloads` binary: the one named by `IORTOP_TEST_WORKLOADS`, or else built on first use.
pub fn workloads_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        env::var_os("IORTOP_TEST_WORKLOADS").map_or_else(build_workloads, PathBuf::from)
    });
    &PATH
}

// Stable cargo cannot make a test depend on another package's binary.
fn build_workloads() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--package", "workloads", "--message-format", "json"]);
    let built = super::run(cargo.current_dir(env!("CARGO_MANIFEST_DIR")));
    built
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .expect("cargo names the workloads binary")
}

/// A workload with its arguments, split at spaces: `workload("write f 3 100")`.
pub fn workload(words: &str) -> Command {
    let mut command = Command::new(workloads_path());
    command.args(words.split_whitespace());
    command
}

/// The workload that takes its steps from the test: `steps("open f; write 10; fsync")`.
pub fn steps(steps: &str) -> Command {
    let mut command = workload("steps");
    command.arg(steps);
    command
}

/// `sh -c SCRIPT`, in which `$W` is the `workloads` binary.
pub fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).env("W", workloads_path());
    command
}

/// Looks in `PATH`, and in the `sbin` directories that an ordinary user's `PATH` leaves out.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .chain(["/usr/sbin", "/sbin"].map(PathBuf::from))
        .map(|dir| dir.join(name))
        .find(|file| file.is_file())
}

/// The oldest Python in `PATH` that has `-X perf`. Each is run, as pyenv has shims that only fail.
pub fn find_python_with_perf() -> Option<&'static Path> {
    static FOUND: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let script = "import sys; sys.activate_stack_trampoline; print(sys.executable, end='')";
        ["python3.12", "python3.13", "python3.14", "python3"].into_iter().find_map(|name| {
            let output = Command::new(name).args(["-c", script]).output().ok()?;
            output.status.success().then(|| String::from_utf8_lossy(&output.stdout).as_ref().into())
        })
    });
    FOUND.as_deref()
}
