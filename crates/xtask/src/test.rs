//! `cargo xtask test`: everything that CI runs, with the set-up for a fresh Debian machine.

use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;

use crate::shell::{self, Run};
use crate::{api, install, licences, lint, probe, shipping, vm};

/// The programs that the tests run or compare with.
const DEBIAN: &[&str] = &[
    "chromium",
    "e2fsprogs",
    "fio",
    "g++",
    "gcc",
    "git",
    "golang-go",
    "groff-base",
    "libc6-dev",
    "libnbd-bin",
    "make",
    "nbdkit",
    "perl",
    "postgresql",
    "python3",
    "sqlite3",
    "strace",
    "sudo",
    "sysstat",
    "tar",
    "util-linux",
    "xfsprogs",
    "zstd",
];
/// Programs that are often installed in other ways, and the package to take if they are not.
const DEBIAN_UNLESS_IN_PATH: &[(&str, &str)] =
    &[("jcmd", "default-jdk-headless"), ("node", "nodejs")];
const PYTHON: &[&str] = &["duckdb", "kubernetes-validate", "lmdb"];

/// Starts each test binary. Those that load the probe get root, and the variables that sudo would
/// drop; cargo itself stays unprivileged, so that `target/` remains the user's.
const SUDO_RUNNER: &str = r#"case $CARGO_PKG_NAME in
iortop | iortop-capture) exec sudo env -u SUDO_UID PATH="$PATH" CI="$CI" \
    CARGO_MANIFEST_DIR="$CARGO_MANIFEST_DIR" IORTOP_TEST_WORKLOADS="$IORTOP_TEST_WORKLOADS" "$@" ;;
*) exec "$@" ;;
esac"#;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Run only these steps [default: all]
    steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Step {
    /// Install and download what the other steps need
    #[value(skip)]
    Fetch,
    /// Formatting and clippy
    Lint,
    /// The dependencies' licences are permissive
    Licences,
    /// Programs written for the released libraries still compile
    Api,
    /// Compile what `Host` and `Vm` run
    #[value(skip)]
    Build,
    /// Every crate's tests, on this machine's kernel
    Host,
    /// The kernel tests, on Debian's kernels in QEMU
    Vm,
    /// The committed probe is what its sources give
    Probe,
    /// The published crates build from their packages
    Package,
    /// `cargo install` needs no eBPF toolchain, and its binary traces
    Install,
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}

pub fn run(args: &Args) -> Result<()> {
    install::c_compiler()?;
    let steps = if args.steps.is_empty() { Step::value_variants() } else { &args.steps };
    let plan = Plan { steps, began: Instant::now(), timings: Mutex::default() };
    // Building its tool takes minutes and needs nothing else, so it fills the gaps from the start.
    let outcome = beside(|| plan.run_all_but_api(), || plan.run(Step::Api, api::check));
    plan.print_timings();
    outcome.map(drop)
}

/// Runs both at once. `background` gets only the CPU time that `foreground` leaves.
fn beside<A, B: Send>(
    foreground: impl FnOnce() -> Result<A>,
    background: impl FnOnce() -> Result<B> + Send,
) -> Result<(A, B)> {
    thread::scope(|threads| {
        let background = threads.spawn(|| {
            // On Linux this changes only the thread, and the processes that it starts.
            rustix::process::setpriority_process(None, 19)?;
            background()
        });
        both(foreground(), shell::join(background))
    })
}

fn both<A, B>(first: Result<A>, second: Result<B>) -> Result<(A, B)> {
    match (first, second) {
        (Err(first), Err(second)) => bail!("{first:#}\n{second:#}"),
        (first, second) => Ok((first?, second?)),
    }
}

/// The steps that were asked for, and how those went that have ended.
struct Plan<'a> {
    steps: &'a [Step],
    began: Instant,
    timings: Mutex<Vec<Timing>>,
}

struct Timing {
    step: Step,
    /// Since the plan began.
    start: Duration,
    end: Duration,
    cpu: Duration,
    has_passed: bool,
}

impl Plan<'_> {
    fn has(&self, step: Step) -> bool {
        match step {
            Step::Fetch => true,
            Step::Build => self.has(Step::Host) || self.has(Step::Vm),
            _ => self.steps.contains(&step),
        }
    }

    /// An emulated guest can use only one core, so the way to the guests and through them comes
    /// first. All else is compiling, which fits into any gap.
    fn run_all_but_api(&self) -> Result<()> {
        let vm = vm::Args::for_ci();
        thread::scope(|threads| {
            let fetching = threads.spawn(|| self.run(Step::Fetch, || self.fetch(&vm)));
            self.run(Step::Build, build_tests).and(shell::join(fetching))
        })?;
        let guests = self.has(Step::Vm).then(|| vm::Guests::prepare(&vm)).transpose()?;
        let tests = || {
            // Packaging and installing replace the binary that these run, and so come after them.
            let host = self.run(Step::Host, on_this_kernel);
            let rest = beside(
                || guests.map_or(Ok(()), |guests| self.run(Step::Vm, || guests.run())),
                || {
                    self.run(Step::Package, shipping::packages_build)?;
                    self.run(Step::Install, shipping::installed_binary_traces)
                },
            );
            both(host, rest)
        };
        let checks = || {
            self.run(Step::Licences, licences::check)?;
            // The rest of `lint::run` checks iortop alone, and installing builds it alone.
            let lint = if self.has(Step::Install) { lint::format_and_clippy } else { lint::run };
            self.run(Step::Lint, lint)?;
            self.run(Step::Probe, probe::check)
        };
        beside(tests, checks).map(drop)
    }

    fn run(&self, step: Step, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.has(step) {
            return Ok(());
        }
        let (start, cpu_before) = (self.began.elapsed(), shell::cpu_time());
        let outcome = work();
        let (end, cpu) = (self.began.elapsed(), shell::cpu_time() - cpu_before);
        let timing = Timing { step, start, end, cpu, has_passed: outcome.is_ok() };
        self.timings.lock().expect("nothing panics with it").push(timing);
        outcome.with_context(|| format!("the step `{step}` failed"))
    }

    /// Steps overlap and wait for each other, so only the CPU time says what one costs.
    fn print_timings(&self) {
        let timings = self.timings.lock().expect("nothing panics with it");
        eprintln!("\n{:10}{:>8}{:>8}{:>8}", "step", "from s", "to s", "CPU s");
        for Timing { step, start, end, cpu, has_passed } in &*timings {
            let [start, end, cpu] = [start, end, cpu].map(Duration::as_secs);
            let result = if *has_passed { "ok" } else { "FAILED" };
            eprintln!("{step:10}{start:8}{end:8}{cpu:8}  {result}");
        }
        let cpu: Duration = timings.iter().map(|timing| timing.cpu).sum();
        eprintln!("{:10}{:8}{:8}{:8}", "all", 0, self.began.elapsed().as_secs(), cpu.as_secs());
    }

    /// Downloads and installs what the later steps need, so that none waits for the network.
    fn fetch(&self, vm: &vm::Args) -> Result<()> {
        if self.has(Step::Host) {
            let runtimes: Vec<&str> = (DEBIAN_UNLESS_IN_PATH.iter())
                .filter(|(program, _)| shell::which(program).is_none())
                .map(|&(_, package)| package)
                .collect();
            install::debian(&[DEBIAN, vm::FILESYSTEM_PACKAGES, &runtimes].concat())?;
            install::debian_server(&["prometheus", "promtool"])?;
            install::pip(PYTHON)?;
            install::python_with_perf()?;
        }
        if self.has(Step::Vm) {
            vm::fetch(vm)?;
        }
        if self.has(Step::Probe) {
            install::debian(probe::LLVM)?;
        }
        Ok(())
    }
}

/// The host and the guests run the same binaries.
fn build_tests() -> Result<()> {
    shell::say("building the tests");
    let targets = ["--tests", "--bin", "iortop", "--bin", "workloads"];
    shell::cargo().args(["build", "--locked", "--workspace"]).args(targets).run()
}

fn on_this_kernel() -> Result<()> {
    shell::say("running the tests");
    let mut tests = shell::cargo();
    tests.args(["test", "--locked", "--workspace", "--no-fail-fast"]);
    tests.env("IORTOP_TEST_WORKLOADS", shell::target().join("debug/workloads"));
    if !shell::is_root() {
        shell::say("the tests that load the probe run through sudo");
        let runner = format!("['sh', '-c', '''{SUDO_RUNNER}''', 'runner']");
        tests.args(["--config", &format!("target.'cfg(unix)'.runner = {runner}")]);
    }
    tests.run()
}
