//! `cargo xtask test`: everything that CI runs, with the set-up for a fresh Debian machine.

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
    /// Run only these steps [default: all, in this order]
    steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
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

pub fn run(args: &Args) -> Result<()> {
    install::c_compiler()?;
    let steps = if args.steps.is_empty() { Step::value_variants() } else { &args.steps };
    let mut times = Vec::new();
    for step in steps {
        let name = format!("{step:?}").to_lowercase();
        let start = Instant::now();
        step.run().with_context(|| format!("`cargo xtask test {name}` failed"))?;
        times.push(format!("{name} {} s", start.elapsed().as_secs()));
    }
    shell::say(format!("passed: {}", times.join(", ")));
    Ok(())
}

impl Step {
    fn run(self) -> Result<()> {
        match self {
            Self::Lint => lint::run(),
            Self::Licences => licences::check(),
            Self::Host => on_this_kernel(),
            Self::Vm => vm::run(&vm::Args::default()),
            Self::Probe => probe::check(),
            Self::Package => shipping::packages_build(),
            Self::Install => shipping::installed_binary_traces(),
        }
    }
}

fn on_this_kernel() -> Result<()> {
    install::debian(DEBIAN)?;
    install::pip(PYTHON)?;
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
