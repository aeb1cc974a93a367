//! `cargo xtask test`: everything that CI runs, with the set-up for a fresh Debian machine.

use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::shell::{self, Run};
use crate::{install, licences, lint, probe, shipping, vm};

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
    "make",
    "perl",
    "postgresql",
    "python3",
    "sqlite3",
    "strace",
    "sudo",
    "tar",
    "util-linux",
    "zstd",
];
const PYTHON: &[&str] = &["duckdb"];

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
    /// Formatting and clippy
    Lint,
    /// The dependencies' licences are permissive
    Licences,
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

/// Few steps can keep two cores busy, so they run beside each other. Packaging and installing come
/// after the host's tests, because they replace the binary that those run.
pub fn run(args: &Args) -> Result<()> {
    install::c_compiler()?;
    let steps = if args.steps.is_empty() { Step::value_variants() } else { &args.steps };
    let (plan, vm) = (Plan { steps, times: Mutex::default() }, vm::Args::for_ci());
    let began = Instant::now();
    beside(
        || {
            // The rest of `lint::run` checks iortop alone, and installing builds it alone.
            let lint = if plan.has(Step::Install) { lint::format_and_clippy } else { lint::run };
            plan.run(Step::Lint, lint)?;
            plan.run(Step::Licences, licences::check)
        },
        || plan.fetch(&vm),
    )?;
    let prepare_guests = || plan.has(Step::Vm).then(|| vm::Guests::prepare(&vm)).transpose();
    let (_, (guests, _)) = beside(
        || plan.run(Step::Host, on_this_kernel),
        || beside(prepare_guests, || plan.run(Step::Probe, probe::check)),
    )?;
    beside(
        || guests.map_or(Ok(()), |guests| plan.run(Step::Vm, || guests.run())),
        || {
            plan.run(Step::Package, shipping::packages_build)?;
            plan.run(Step::Install, shipping::installed_binary_traces)
        },
    )?;
    let times = plan.times.into_inner()?.join(", ");
    shell::say(format!("passed in {} s: {times}", began.elapsed().as_secs()));
    Ok(())
}

/// Runs both at once, and `background` at a lower priority.
fn beside<A, B: Send>(
    foreground: impl FnOnce() -> Result<A>,
    background: impl FnOnce() -> Result<B> + Send,
) -> Result<(A, B)> {
    thread::scope(|threads| {
        let background = threads.spawn(|| {
            // On Linux this changes only the thread, and the processes that it starts.
            rustix::process::nice(5)?;
            background()
        });
        Ok((foreground()?, shell::join(background)?))
    })
}

/// The steps that were asked for, and how long those took that have passed.
struct Plan<'a> {
    steps: &'a [Step],
    times: Mutex<Vec<String>>,
}

impl Plan<'_> {
    fn has(&self, step: Step) -> bool {
        self.steps.contains(&step)
    }

    fn run(&self, step: Step, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.has(step) {
            let (name, start) = (format!("{step:?}").to_lowercase(), Instant::now());
            work().with_context(|| format!("`cargo xtask test {name}` failed"))?;
            let time = format!("{name} {} s", start.elapsed().as_secs());
            self.times.lock().expect("nothing panics with it").push(time);
        }
        Ok(())
    }

    /// Downloads and installs what the later steps need, so that none waits for the network.
    fn fetch(&self, vm: &vm::Args) -> Result<()> {
        if self.has(Step::Host) {
            install::debian(&[DEBIAN, vm::FILESYSTEM_PACKAGES].concat())?;
            install::pip(PYTHON)?;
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

fn on_this_kernel() -> Result<()> {
    shell::say("running the tests");
    shell::cargo().args(["build", "--locked", "--package", "workloads"]).run()?;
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
