//! `cargo xtask vm`: runs the kernel tests, or one command, on Debian's kernels in QEMU.
//!
//! A guest has no network and shares nothing with its host. Its root disk is made afresh from the
//! programs that the tests need, and its writes are thrown away.

mod archive;
mod build;
mod disks;
mod foreign;
mod kernel;
mod modules;
mod qemu;
mod type_tags;

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::arch::Arch;
use crate::{install, shell};
use disks::Disks;
use kernel::{Kernel, Series};
use qemu::Accelerator;

/// The tools that make a guest's disks, and the programs that go on them.
const PACKAGES: &[&str] = &[
    "busybox-static",
    "e2fsprogs",
    "fio",
    "gcc",
    "git",
    "sqlite3",
    "strace",
    "xfsprogs",
    "xz-utils",
    "zstd",
];

#[derive(Debug, Default, clap::Args)]
pub struct Args {
    /// Run only the tests whose names contain this
    #[arg(conflicts_with = "command")]
    filter: Option<String>,
    /// Boot only this kernel
    #[arg(long)]
    kernel: Option<Series>,
    /// The guests' architecture; another than this machine's is slow to build and to emulate
    #[arg(long, value_enum, default_value_t)]
    arch: Arch,
    /// Use this iortop, a static one for example, instead of building one
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Put this program, with its libraries, in the guest's PATH
    #[arg(long, value_name = "PROGRAM")]
    with: Vec<PathBuf>,
    /// Build without optimisation: quicker to compile, far slower to emulate
    #[arg(long)]
    debug: bool,
    /// Run this instead of the tests. `iortop` and `workloads` are in its PATH
    #[arg(last = true)]
    command: Vec<String>,
}

impl Args {
    /// Runs a shell script in both guests, with this `iortop`.
    pub fn script(arch: Arch, iortop: PathBuf, script: &str) -> Self {
        let command = ["sh", "-c", script].map(String::from).into();
        Self { arch, binary: Some(iortop), command, ..Self::default() }
    }
}

pub fn run(args: &Args) -> Result<()> {
    install::debian(&[PACKAGES, &[qemu::package(args.arch)]].concat())?;
    let series = args.kernel.as_ref().map_or(Series::USUAL, std::slice::from_ref);
    let kernels = series
        .iter()
        .map(|series| Kernel::fetch(*series, args.arch))
        .collect::<Result<Vec<_>>>()?;
    let programs = build::programs(args)?;

    let work = tempfile::tempdir_in(home()?)?;
    let disks = Disks::make(work.path(), args.arch, &kernels, &programs, &job(args))?;
    let accelerator = Accelerator::choose(&kernels[0]);
    let mut failed = Vec::new();
    for kernel in &kernels {
        shell::say(format!("booting Linux {} with {}", kernel.release, accelerator.name()));
        let began = Instant::now();
        let outcome = qemu::boot(kernel, &disks, accelerator);
        shell::say(format!("Linux {}: {} s", kernel.release, began.elapsed().as_secs()));
        if let Err(error) = outcome {
            failed.push(format!("on Linux {}, {error:#}", kernel.release));
        }
    }
    ensure!(failed.is_empty(), "{}", failed.join("\n"));
    Ok(())
}

/// Where the kernels are kept between runs.
fn home() -> Result<PathBuf> {
    let home = shell::target().join("vm");
    fs::create_dir_all(&home)?;
    Ok(home)
}

/// The shell script that a guest runs.
fn job(args: &Args) -> String {
    let quoted = |word: &String| format!("'{}'", word.replace('\'', r"'\''"));
    if args.command.is_empty() {
        let filter = args.filter.as_ref().map(quoted).unwrap_or_default();
        format!("set -- {filter}\n{}", include_str!("tests.sh"))
    } else {
        args.command.iter().map(quoted).collect::<Vec<_>>().join(" ")
    }
}
