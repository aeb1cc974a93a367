//! `cargo xtask vm`: runs the kernel tests, or one command, on Debian's kernels in QEMU.
//!
//! A guest has no network and shares nothing with its host. Its root disk is made afresh from the
//! programs that the tests need, and its writes are thrown away.

mod archive;
mod build;
mod debian;
mod disks;
mod foreign;
mod guest;
mod kernel;
mod modules;
mod qemu;
mod results;
mod servers;
mod type_tags;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::arch::Arch;
use crate::packages::{Contents, LICENCE, Packages};
use crate::{install, shell};
use build::Program;
use disks::Disks;
use guest::{Guest, Suite};
use kernel::{Kernel, Series};
use qemu::Accelerator;
use results::{Outcome, Tests};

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
/// What makes the filesystems of the tests of storage.
pub const FILESYSTEM_PACKAGES: &[&str] = &["btrfs-progs", "erofs-utils", "squashfs-tools"];

#[derive(Debug, Default, clap::Args)]
pub struct Args {
    /// Run only the tests whose names contain this
    #[arg(conflicts_with = "command")]
    filter: Option<String>,
    /// Run what CI has no time for: PREEMPT_RT, type tags, 64 CPUs, systemd with container
    /// engines, and other filesystems and block devices on each kernel. Ends with a table of the results
    #[arg(long, conflicts_with_all = ["command", "arch"])]
    full: bool,
    /// Boot only the guest with systemd, Docker, Podman and containerd
    #[arg(long, conflicts_with_all = ["full", "arch"])]
    systemd: bool,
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
    /// Use the build of `cargo test`, as CI does, instead of a release build
    #[arg(long)]
    debug: bool,
    /// Run this instead of the tests. `iortop` and `workloads` are in its PATH
    #[arg(last = true)]
    command: Vec<String>,
    /// For the guest with systemd, instead of packages of the guests' own iortop.
    #[arg(skip)]
    packages: Option<Packages>,
}

impl Args {
    /// The tests that CI runs.
    pub fn for_ci() -> Self {
        Self { debug: true, ..Self::default() }
    }

    /// Runs a shell script in the usual guests, with this `iortop`.
    pub fn script(arch: Arch, iortop: PathBuf, script: &str) -> Self {
        let command = ["sh", "-c", script].map(String::from).into();
        Self { arch, binary: Some(iortop), command, ..Self::default() }
    }

    /// Runs the tests of the guest with systemd on these packages of this `iortop`.
    pub fn for_packages(iortop: PathBuf, packages: Packages) -> Self {
        Self { systemd: true, binary: Some(iortop), packages: Some(packages), ..Self::for_ci() }
    }

    fn has_systemd(&self) -> bool {
        self.guests().iter().any(|guest| guest.suite == Suite::Systemd)
    }

    fn guests(&self) -> Vec<Guest> {
        if self.systemd {
            let series = self.kernel.unwrap_or(Guest::SYSTEMD.series);
            return vec![Guest { series, ..Guest::SYSTEMD }];
        }
        match (self.full, self.kernel) {
            (false, None) => {
                // A command is run once on each kernel.
                let is_wanted = |it: &Guest| self.command.is_empty() || it.suite != Suite::Causes;
                Guest::USUAL.iter().copied().filter(is_wanted).collect()
            }
            (false, Some(series)) => vec![Guest { series, suite: Suite::General }],
            (true, only) => {
                let is_wanted = |guest: &Guest| only.is_none_or(|series| series == guest.series);
                Guest::FULL.iter().copied().filter(is_wanted).collect()
            }
        }
    }

    /// The shell script that a guest runs.
    fn job(&self, guest: Guest) -> String {
        if self.command.is_empty() {
            guest.suite.script(self.filter.as_deref().unwrap_or_default())
        } else {
            Vec::from_iter(self.command.iter().map(|word| guest::quoted(word))).join(" ")
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    Guests::prepare(args)?.run()
}

/// Installs and downloads what the guests need, and returns their kernels.
pub fn fetch(args: &Args) -> Result<Vec<Kernel>> {
    let filesystems = if args.full { FILESYSTEM_PACKAGES } else { &[] };
    install::debian(&[PACKAGES, filesystems, &[qemu::package(args.arch)]].concat())?;
    if args.has_systemd() {
        debian::fetch()?;
    }
    let mut kernels = Vec::<Kernel>::new();
    for Guest { series, .. } in args.guests() {
        if kernels.iter().all(|kernel| kernel.series != series) {
            kernels.push(Kernel::fetch(series, args.arch)?);
        }
    }
    Ok(kernels)
}

/// Guests that are ready to boot.
pub struct Guests<'a> {
    args: &'a Args,
    kernels: Vec<Kernel>,
    disks: Disks,
    accelerator: Accelerator,
    _work: TempDir,
}

impl<'a> Guests<'a> {
    /// Builds the programs, and makes the disks.
    pub fn prepare(args: &'a Args) -> Result<Self> {
        let (kernels, programs) = (fetch(args)?, build::programs(args)?);
        let work = tempfile::tempdir_in(home()?)?;
        let jobs = Vec::from_iter(args.guests().into_iter().map(|it| (it, args.job(it))));
        let packages = args.has_systemd().then(|| packages(args, &programs, work.path()));
        let packages = packages.transpose()?;
        let disks =
            Disks::make(work.path(), args.arch, &kernels, &programs, &jobs, packages.as_ref())?;
        let accelerator = Accelerator::choose(&kernels[0]);
        Ok(Self { args, kernels, disks, accelerator, _work: work })
    }

    /// Boots them side by side, and fails unless the job of each succeeds.
    pub fn run(&self) -> Result<()> {
        let waiting = Mutex::new(self.args.guests().into_iter().enumerate());
        let next = || waiting.lock().expect("taking a guest does not panic").next();
        let work = || Vec::from_iter(std::iter::from_fn(next).map(|(at, it)| (at, self.boot(it))));
        // An emulated guest takes one core. With more guests than cores, the slowest would end later.
        let at_once = thread::available_parallelism()?.get();
        let mut outcomes = thread::scope(|threads| {
            let workers = Vec::from_iter((0..at_once).map(|_| threads.spawn(work)));
            Vec::from_iter(workers.into_iter().flat_map(shell::join))
        });
        outcomes.sort_by_key(|(at, _)| *at);
        let outcomes = Vec::from_iter(outcomes.into_iter().map(|(_, outcome)| outcome));
        shell::add_cpu_time(outcomes.iter().map(|outcome| outcome.cpu).sum());
        if self.args.full {
            print!("\n{}", results::tables(&outcomes));
        }

        let failures = Vec::from_iter(outcomes.iter().filter_map(|it| {
            Some(format!("on Linux {}, {:#}", it.release, it.status.as_ref().err()?))
        }));
        ensure!(failures.is_empty(), "{}", failures.join("\n"));
        ensure!(
            !self.args.command.is_empty() || outcomes.iter().any(|it| it.tests.count() > 0),
            "these guests have no test of that name\n  try: --full, for those of storage and systemd"
        );
        Ok(())
    }

    fn boot(&self, guest: Guest) -> Outcome {
        let kernel = self.kernels.iter().find(|kernel| kernel.series == guest.series);
        let kernel = kernel.expect("each guest's kernel was fetched");
        let release = kernel.release.clone();
        shell::say(format!("[{guest}] booting Linux {release} with {}", self.accelerator.name()));
        let is_alone = self.args.guests().len() == 1;
        let prefix = if is_alone { String::new() } else { format!("[{guest}] ") };
        let (began, cpu_before, mut tests) = (Instant::now(), shell::cpu_time(), Tests::default());
        let status = qemu::boot(guest, kernel, &self.disks, self.accelerator, |line| {
            if tests.read(line) {
                println!("{prefix}{line}");
            }
        });
        let (took, cpu) = (began.elapsed(), shell::cpu_time() - cpu_before);
        let [seconds, cpu_seconds] = [took, cpu].map(|time| time.as_secs());
        shell::say(format!("[{guest}] ended after {seconds} s, and {cpu_seconds} s of CPU time"));
        Outcome { guest, release, took, cpu, status, tests }
    }
}

/// What the guest with systemd installs.
fn packages(args: &Args, programs: &[Program], work: &Path) -> Result<Packages> {
    if let Some(packages) = &args.packages {
        return Ok(packages.clone());
    }
    let (_, binary) = programs.iter().find(|(name, _)| name == "iortop").expect("guests have it");
    Packages::build(
        work,
        &Contents { arch: args.arch, binary, notices: LICENCE, is_compressed: false },
    )
}

/// Where the kernels are kept between runs.
fn home() -> Result<PathBuf> {
    let home = shell::target().join("vm");
    fs::create_dir_all(&home)?;
    Ok(home)
}
