//! Where measurements run: as root, in a mount namespace of their own, on optimised builds.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;

use crate::shell::{self, Run};

#[derive(Debug, clap::Args)]
#[group(id = "rig")]
pub struct Args {
    /// Measure this iortop instead of building one
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Measure this iortop too, in the same rounds
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The build directory, which [`enter`] passes on because sudo drops the environment.
    #[arg(long, hide = true)]
    inside: Option<PathBuf>,
}

impl Args {
    pub fn has_baseline(&self) -> bool {
        self.baseline.is_some()
    }

    pub fn is_inside(&self) -> bool {
        self.inside.is_some()
    }
}

/// Builds as the user, and runs this same task again as root.
pub fn enter(args: &Args) -> Result<()> {
    let mut cargo = shell::cargo();
    cargo.args(["build", "--release", "--package", "workloads"]);
    cargo.args(args.binary.is_none().then_some("--package=iortop")).run()?;
    let mut again = shell::as_root("unshare");
    again.current_dir(".").arg("--mount").arg(env::current_exe()?).args(env::args_os().skip(1));
    again.arg("--inside").arg(shell::target()).run()
}

const NOBODY: u32 = 65534;

pub struct Rig {
    iortop: PathBuf,
    baseline: Option<PathBuf>,
    pub workloads: PathBuf,
    scratch: TempDir,
    /// For servers, which run as another user and need a short path for their sockets.
    servers: TempDir,
}

impl Rig {
    pub fn new(args: &Args) -> Result<Self> {
        let target = args.inside.as_ref().context("the rig was not entered")?;
        // bpftrace and perf look for their tracepoints there.
        if !Path::new("/sys/kernel/tracing/events").exists() {
            shell::command("mount")
                .args(["-t", "tracefs", "tracefs", "/sys/kernel/tracing"])
                .run()?;
        }
        let servers = tempfile::Builder::new().prefix("bench").tempdir_in("/var/tmp")?;
        std::os::unix::fs::chown(&servers, Some(NOBODY), None)?;
        let built = target.join("release");
        Ok(Self {
            iortop: path::absolute(args.binary.clone().unwrap_or_else(|| built.join("iortop")))?,
            baseline: args.baseline.as_ref().map(path::absolute).transpose()?,
            workloads: built.join("workloads"),
            scratch: tempfile::Builder::new().prefix("bench").tempdir_in(target.canonicalize()?)?,
            servers,
        })
    }

    /// The words of [`Self::record`], given to the baseline.
    pub fn record_with_baseline(&self) -> Command {
        let mut baseline = self.command(self.baseline.as_ref().unwrap_or(&self.iortop));
        baseline.args(self.record().get_args());
        baseline
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Empties the directory that workloads work in.
    pub fn reset(&self) -> Result<()> {
        let counted = self.path("counted");
        if counted.exists() {
            fs::remove_dir_all(&counted)?;
        }
        Ok(fs::create_dir(counted)?)
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = shell::command(program.as_ref());
        command.current_dir(&self.scratch).env("SERVERS", self.servers.path());
        // iortop would start the workload as the user who called sudo, and the others as root.
        for name in ["SUDO_UID", "SUDO_GID", "SUDO_USER"] {
            command.env_remove(name);
        }
        // Cargo's would make every program search the build directory for its libraries.
        command.env_remove("LD_LIBRARY_PATH");
        command
    }

    pub fn iortop(&self) -> Command {
        self.command(&self.iortop)
    }

    /// The command that records into the snapshot that [`Self::counted`] and [`Self::lost`] read.
    pub fn record(&self) -> Command {
        let mut record = self.iortop();
        record.args(["record", "-o", SNAPSHOT]);
        record
    }

    /// The calls of `syscall` that were recorded in the directory that workloads work in.
    pub fn counted(&self, syscall: &str) -> Result<u64> {
        let filter = format!("syscall={syscall} path=\"{}\"", self.path("counted").display());
        let report = self.report(&["--filter", &filter])?;
        report["totals"]["count"].as_u64().context("the report has no count")
    }

    pub fn lost(&self) -> Result<u64> {
        self.report(&[])?["lost"].as_u64().context("the report does not say what was lost")
    }

    pub fn report(&self, more: &[&str]) -> Result<Value> {
        let report =
            self.iortop().args(["report", SNAPSHOT, "--format", "json"]).args(more).read()?;
        Ok(serde_json::from_str(&report)?)
    }
}

pub const SNAPSHOT: &str = "bench.ior.zst";

/// A figure of `/proc/PID/status`, such as `VmRSS`, in MiB. `None` once the process has ended.
pub fn memory(pid: u32, key: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(key))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? / 1024.0)
}
